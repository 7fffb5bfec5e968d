//! The downward pass: walks a body in reverse postorder with what is known, into a draft.
//!
//! A continuation is walked only if an edge has reached it, and keeps only the parameters on which
//! its edges differ. The fields of local mutable blocks travel along edges as further arguments.

mod call;
mod closures;
mod edges;
mod memory;
mod primitive;
mod references;
mod switch;
mod unfold;

use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;
use windrow_ir::stamp::{Frequency, Stamp};
use windrow_ir::{
    Binding, Body, CodeId, Cont, Destination, EntityRef, Kind, Local, Prim, RaiseKind, Role,
    Simple, Terminator, Trap, Var,
};

use self::edges::{Edge, Target};
use self::memory::Memory;
use self::references::Fields;
use super::cost::{self, Heat};
use super::draft::{Draft, Exit};
use super::outline::Outline;
use super::shared::{Additions, Pattern, Shared};
use crate::Transformation;
use crate::copy::Operands;

/// Where a call's results go.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Onward {
    Target(usize),
    /// Likewise, and nothing else leads there.
    Alone(usize),
    Tail,
    Never,
}

/// A body being walked.
struct Frame<'a> {
    body: &'a Body,
    outline: &'a Outline,
    first_value: usize,
    first_target: usize,
    first_local: usize,
    /// The call that it replaces.
    site: Site<'a>,
}

/// The surroundings of a call.
#[derive(Clone, Copy)]
struct Site<'a> {
    onward: Onward,
    results: &'a [Kind],
    heat: Heat,
    /// How many inlined bodies are around it.
    depth: u32,
    /// Whether a keep may follow it, in this body or one around it.
    precedes_keeps: bool,
}

struct Walker<'a> {
    shared: &'a Shared<'a>,
    additions: &'a mut Additions,
    id: CodeId,
    draft: Draft,
    /// What each variable of each frame has become.
    values: Vec<Simple>,
    targets: Vec<Target>,
    edges: Vec<Edge>,
    memory: Memory,
    /// The current fields of the local mutable blocks, their kinds, and where each block's are.
    fields: Operands,
    field_kinds: Vec<Kind>,
    references: Vec<(Var, Fields)>,
    patterns: HashMap<Var, Pattern>,
    /// The exceptions of the handlers that have become ordinary continuations.
    jumped: HashSet<Simple>,
    /// Where a tail call of the function itself jumps.
    restart: Option<usize>,
    /// How much inlining may still add.
    room: u32,
    stamp: Stamp,
}

pub(super) fn walk<'a>(
    shared: &'a Shared<'a>,
    additions: &'a mut Additions,
    id: CodeId,
    body: &'a Body,
    outline: &'a Outline,
    known: &[(u32, Pattern)],
) -> Draft {
    let mut walker = Walker {
        draft: Draft::sized_for(body),
        values: Vec::new(),
        targets: Vec::new(),
        edges: Vec::with_capacity(body.conts.len() * 2),
        memory: Memory::default(),
        fields: Operands::new(),
        field_kinds: Vec::new(),
        references: Vec::new(),
        patterns: HashMap::new(),
        jumped: HashSet::new(),
        restart: None,
        room: cost::growth_limit(outline.size),
        stamp: Stamp::default(),
        shared,
        additions,
        id,
    };
    walker.take_references(body, outline);

    let kinds: SmallVec<[Kind; 8]> = body
        .params()
        .iter()
        .map(|&param| body.vars[param])
        .collect();
    let entry = walker.draft.declare(Role::Normal);
    walker.draft.start(entry, entry, kinds.iter().copied());
    let mut arguments: Operands = walker
        .draft
        .params(entry)
        .iter()
        .map(|&param| param.into())
        .collect();
    for (at, pattern) in known {
        arguments[*at as usize] = walker.assume(arguments[*at as usize], pattern);
    }
    if let Some(&Simple::Var(my_closure)) = arguments
        .last()
        .filter(|_| shared.program.codes[id].takes_closure)
        && let Pattern::Closure(code, _) = walker
            .patterns
            .entry(my_closure)
            .or_insert(Pattern::Closure(None, Vec::new()))
    {
        *code = Some(id);
    }
    if outline.has_self_tail_call {
        walker.targets.push(Target::default());
        walker.jump(0, &arguments, None);
        arguments = walker.enter(0, &kinds, true).unwrap_or_default();
        walker.restart = Some(0);
    }
    let is_top_level = shared.program.units[shared.program.codes[id].unit].init == id;
    let heat = match (is_top_level, outline.is_recursive) {
        (true, _) => Heat::Cold,
        (false, true) => Heat::Loop,
        (false, false) => Heat::Ordinary,
    };
    let results = &shared.program.codes[id].results;
    walker.body(
        body,
        outline,
        &arguments,
        Site {
            onward: Onward::Tail,
            results,
            heat,
            depth: 0,
            precedes_keeps: false,
        },
    );
    walker.draft
}

impl Walker<'_> {
    fn note(&mut self, transformation: Transformation) {
        self.additions.counts.note(transformation);
    }

    /// Walks a body, starting in the current block.
    fn body(&mut self, body: &Body, outline: &Outline, arguments: &[Simple], site: Site) {
        let call = (site.depth > 0).then_some(self.stamp);
        let import = self.draft.inlined_calls.import(body, call);
        let frame = Frame {
            first_value: self.values.len(),
            first_target: self.targets.len(),
            first_local: self.draft.locals.len(),
            body,
            outline,
            site,
        };
        self.values
            .extend(body.vars.values().map(|&kind| Simple::Poison(kind)));
        self.targets
            .resize(frame.first_target + body.conts.len(), Target::default());
        body.locals
            .values()
            .for_each(|&kind| _ = self.draft.locals.push(kind));
        for &cont in &outline.order {
            let params = &body[body.conts[cont].params];
            let received = if cont == Body::ENTRY {
                Some(Operands::from_slice(arguments))
            } else {
                let kinds: SmallVec<[Kind; 8]> =
                    params.iter().map(|&param| body.vars[param]).collect();
                self.enter(
                    frame.first_target + cont.index(),
                    &kinds,
                    outline.loops.is_header(cont),
                )
            };
            let Some(received) = received else { continue };
            if outline.places[cont.index()].is_demoted {
                self.jumped.insert(received[0]);
            }
            for (param, value) in params.iter().zip(received) {
                self.values[frame.first_value + param.index()] = value;
            }
            if body.conts[cont].role == Role::Cold && cont != Body::ENTRY {
                let current = self.draft.current();
                self.draft.blocks[current].role = Role::Cold;
            }
            for binding in &body[body.conts[cont].bindings] {
                self.stamp = import.apply(body.stamp(binding));
                self.values[frame.first_value + binding.var.index()] =
                    self.binding(&frame, binding);
            }
            self.stamp = import.apply(body.terminator_stamp(cont));
            if let Some(call) = call {
                let own = &mut self.stamp.note.frequency;
                *own = own.share(call.note.frequency, body.frequency(Body::ENTRY));
            }
            self.terminator(&frame, cont);
        }
        for (var, name) in body.var_names.iter().filter(|_| site.depth == 0) {
            let new = self.values[frame.first_value + var.index()].var();
            self.draft.names.extend(new.map(|new| (new, name.clone())));
        }
        let lasting = body
            .lasting()
            .iter()
            .map(|var| self.values[frame.first_value + var.index()]);
        self.draft.lasting.extend(lasting.filter_map(Simple::var));
        self.values.truncate(frame.first_value);
        self.targets.truncate(frame.first_target);
    }

    #[inline]
    fn operands(&self, frame: &Frame, operands: &[Simple]) -> Operands {
        let value = |&operand: &Simple| {
            operand
                .var()
                .map_or(operand, |var| self.values[frame.first_value + var.index()])
        };
        operands.iter().map(value).collect()
    }

    fn binding(&mut self, frame: &Frame, binding: &Binding) -> Simple {
        let (old, kind) = (&frame.body[binding.args], frame.body.vars[binding.var]);
        let mut args = self.operands(frame, old);
        if let Some(result) = self.on_reference(frame, binding, &args) {
            return result;
        }
        let moved = |local: Local| Local::new(frame.first_local + local.index());
        match binding.prim {
            prim if frame.outline.is_keep(prim) => {
                self.keep(&args);
                Simple::UNIT
            }
            Prim::MakeClosures(set) => self.closures(frame.body.sets[set].clone(), &args),
            Prim::LocalLoad(local) => self.emit(kind, Prim::LocalLoad(moved(local)), &args),
            Prim::LocalSet(local) => self.emit(kind, Prim::LocalSet(moved(local)), &args),
            prim => self.primitive(kind, prim, &mut args),
        }
    }

    #[inline]
    fn emit(&mut self, kind: Kind, prim: Prim, args: &[Simple]) -> Simple {
        if self.shared.observers.interrupts && prim.is_safepoint() {
            self.memory.write();
        }
        self.draft.bind(kind, prim, args, self.stamp).into()
    }

    /// Keeps those of some values that can die.
    fn keep(&mut self, values: &[Simple]) {
        for &value in values {
            let is_global = matches!(self.draft.definition(value), Some((Prim::GlobalLoad(_), _)));
            if value.var().is_some()
                && self.draft.kind_of(value) == Kind::Value
                && !is_global
                && !self.is_integer(value)
            {
                let keep = self.draft.keep();
                self.emit(Kind::Value, keep, &[value]);
            }
        }
    }

    fn end(&mut self, exit: Exit, operands: &[Simple]) {
        let (current, operands) = (self.draft.current(), self.draft.pool(operands));
        let block = &mut self.draft.blocks[current];
        (block.exit, block.operands, block.stamp) = (exit, operands, self.stamp);
    }

    fn terminator(&mut self, frame: &Frame, cont: Cont) {
        let (continuation, place) = (&frame.body.conts[cont], frame.outline.places[cont.index()]);
        let operands = self.operands(frame, &frame.body[continuation.operands]);
        let target = |cont: Cont| frame.first_target + cont.index();
        match continuation.terminator {
            Terminator::Jump(to, trap) => {
                let trap = match trap {
                    Some(Trap::Push(handler))
                        if frame.outline.places[handler.index()].is_demoted =>
                    {
                        self.note(Transformation::DemotedHandler);
                        None
                    }
                    Some(Trap::Push(handler)) => {
                        let handler = self.edge(target(handler), &[], None);
                        self.draft.blocks[handler].role = Role::Handler;
                        Some(Trap::Push(handler))
                    }
                    pop => pop.filter(|_| place.demoted_handler.is_none()),
                };
                self.jump(target(to), &operands, trap);
            }
            Terminator::Switch(cases, default) => {
                self.switch(frame, operands[0], &frame.body[cases], default)
            }
            Terminator::Call(callee, destination) => {
                let onward = match destination {
                    Destination::Cont(to) if frame.outline.places[to.index()].predecessors == 1 => {
                        Onward::Alone(target(to))
                    }
                    Destination::Cont(to) => Onward::Target(target(to)),
                    Destination::Tail => frame.site.onward,
                    Destination::Never => Onward::Never,
                };
                let results: SmallVec<[Kind; 4]> = match destination {
                    Destination::Cont(to) => frame.body[frame.body.conts[to].params]
                        .iter()
                        .map(|&p| frame.body.vars[p])
                        .collect(),
                    _ => SmallVec::from_slice(frame.site.results),
                };
                self.stamp.note.is_tail_call |= frame.body.ends_in_tail_call(cont);
                let frequency = self.stamp.note.frequency;
                let heat = match frame.site.heat {
                    _ if frequency.is_hot() => Heat::Hot,
                    _ if frequency == Frequency::NEVER => Heat::Cold,
                    _ if place.is_cold => Heat::Cold,
                    _ if frame.outline.loops.is_inside(cont) => Heat::Loop,
                    Heat::Hot => Heat::Loop,
                    heat => heat,
                };
                self.call(
                    callee,
                    operands,
                    Site {
                        onward,
                        results: &results,
                        heat,
                        depth: frame.site.depth,
                        precedes_keeps: frame.site.precedes_keeps
                            || frame.outline.has_keeps
                                && matches!(destination, Destination::Cont(_)),
                    },
                );
            }
            Terminator::Return => self.deliver(&operands, frame.site.onward),
            Terminator::Raise(kind) => match place.demoted_handler {
                Some(handler) => self.jump(target(handler), &operands, None),
                // No backtrace was started for what a jump has brought here.
                None if kind == RaiseKind::Reraise && self.jumped.contains(&operands[0]) => {
                    self.end(Exit::Raise(RaiseKind::Regular), &operands)
                }
                None => self.end(Exit::Raise(kind), &operands),
            },
            Terminator::Invalid => self.end(Exit::Invalid, &[]),
        }
    }
}

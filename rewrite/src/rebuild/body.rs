//! Rebuilds a body's control flow, and moves values between representations.

use smallvec::SmallVec;
use windrow_analysis::{Analysis, Decisions, Representation, Unboxed};
use windrow_ir::{
    Body, BodyBuilder, Case, CodeId, Cont, EntitySet, Kind, Local, Prim, Program, Role,
    SecondaryMap, Simple, Terminator, Trap, Var,
};
use windrow_rules::Node;
use windrow_runtime::{Intrinsics, Observers};

use super::convention::{Conventions, Place, kinds};
use super::garbage::Garbage;
use crate::copy::Operands;
use crate::keeps::Keeps;
use crate::sections::Sections;
use crate::{Counts, Transformation};

pub(super) type Places<'a> = SmallVec<[Place<'a>; 4]>;

/// What an old variable has become.
#[derive(Clone, Copy)]
pub(super) enum Value<'a> {
    Gone,
    Single(Simple),
    /// An unboxed allocation, whose fields start here in [`Rebuilder::fields`].
    Fields(&'a Unboxed, usize),
}

pub(super) struct Rebuilder<'a> {
    pub(super) program: &'a Program,
    pub(super) decisions: &'a Decisions<'a>,
    pub(super) analysis: &'a Analysis,
    pub(super) conventions: &'a Conventions<'a>,
    pub(super) intrinsics: &'a Intrinsics,
    pub(super) counts: Counts,
    pub(super) is_roomy: bool,
    pub(super) id: CodeId,
    pub(super) old: &'a Body,
    pub(super) out: BodyBuilder,
    pub(super) values: SecondaryMap<Var, Value<'a>>,
    pub(super) fields: Vec<Simple>,
    conts: SecondaryMap<Cont, Option<Cont>>,
    sections: Sections,
    pub(super) keeps: Keeps,
    pub(super) keepers: EntitySet<Local>,
    pub(super) garbage: Garbage,
}

pub(super) fn rebuild(
    program: &Program,
    decisions: &Decisions,
    conventions: &Conventions,
    intrinsics: &Intrinsics,
    observers: Observers,
    is_roomy: bool,
    id: CodeId,
) -> (Body, Counts) {
    let old = &program.codes[id].body;
    let mut out = BodyBuilder::new(conventions[id].params.iter().flat_map(kinds));
    out.reserve_like(old);
    out.inlined_calls().clone_from(old.inlined_calls());
    for &kind in old.locals.values() {
        out.local(kind);
    }
    let order = old.reverse_postorder();
    let mut rebuilder = Rebuilder {
        is_roomy,
        sections: if observers.interrupts {
            Sections::of(old, &order)
        } else {
            Sections::default()
        },
        analysis: decisions.analysis(),
        values: SecondaryMap::with_default(Value::Gone),
        fields: Vec::new(),
        keeps: Keeps::default(),
        keepers: old.keepers(),
        garbage: Garbage::new(program, decisions.analysis(), id, &order),
        conts: SecondaryMap::with_capacity(old.conts.len()),
        program,
        decisions,
        conventions,
        intrinsics,
        counts: Counts::default(),
        id,
        old,
        out,
    };
    rebuilder.values.resize(old.vars.len());
    rebuilder.conts[Body::ENTRY] = Some(Body::ENTRY);
    let keeps = match observers.sees_deaths {
        true => Keeps::new(
            old,
            &order,
            |var| rebuilder.analysis.watcher(rebuilder.node(var)).is_some(),
            |cont| rebuilder.can_run(cont),
            |function| program.externs[function].removable,
        ),
        false => Keeps::default(),
    };
    rebuilder.keeps = keeps;
    for cont in order {
        if let Some(new) = rebuilder.conts[cont] {
            rebuilder.garbage.enter(cont);
            rebuilder.continuation(cont, new);
        }
    }
    for (var, name) in &old.var_names {
        if let Value::Single(Simple::Var(new)) = rebuilder.values[*var] {
            rebuilder.out.name(new, name.clone());
        }
    }
    for &var in old.lasting() {
        rebuilder
            .words(var)
            .into_iter()
            .for_each(|word| rebuilder.out.mark_lasting(word));
    }
    (rebuilder.out.finish(), rebuilder.counts)
}

impl<'a> Rebuilder<'a> {
    pub(super) fn node(&self, operand: impl Into<Simple>) -> Node {
        self.analysis.nodes().operand(self.id, operand.into())
    }

    pub(super) fn value(&self, operand: Simple) -> Value<'a> {
        match operand {
            Simple::Var(var) => self.values[var],
            Simple::Symbol(_) if !self.analysis.is_used(self.node(operand)) => Value::Gone,
            constant => Value::Single(constant),
        }
    }

    /// An operand as one word. Nothing can inspect one that is gone or unboxed.
    pub(super) fn single(&self, operand: Simple) -> Simple {
        match self.value(operand) {
            Value::Single(simple) => simple,
            _ => Simple::Poison(self.old.kind_of(operand)),
        }
    }

    pub(super) fn singles(&self, operands: &[Simple]) -> Operands {
        operands
            .iter()
            .map(|&operand| self.single(operand))
            .collect()
    }

    /// The new variables that hold what an old one did, and may point into the heap.
    fn words(&self, var: Var) -> SmallVec<[Var; 6]> {
        let simples = match &self.values[var] {
            Value::Gone => &[],
            Value::Single(simple) => std::slice::from_ref(simple),
            &Value::Fields(unboxed, start) => &self.fields[start..start + unboxed.kinds().len()],
        };
        let vars = simples.iter().filter_map(|simple| simple.var());
        vars.filter(|&var| self.out.body().vars[var] == Kind::Value)
            .collect()
    }

    pub(super) fn keep(&mut self, cont: Cont, at: usize) {
        let words: SmallVec<[Var; 6]> = self
            .keeps
            .before(cont, at)
            .flat_map(|var| self.words(var))
            .collect();
        words.into_iter().for_each(|word| self.out.keep(word));
    }

    /// Appends the operands that pass `value` to `place`.
    pub(super) fn pass(&mut self, value: Value, place: &Place, operands: &mut Operands) {
        match (value, place.1) {
            (Value::Single(simple), Representation::Kept) => operands.push(simple),
            (
                Value::Single(boxed @ (Simple::Var(_) | Simple::Symbol(_))),
                Representation::Number(n),
            ) => {
                operands.push(self.out.bind(Prim::Unbox(n), &[boxed]).into());
            }
            (Value::Fields(have, start), Representation::Fields(want)) if have == want => {
                operands.extend_from_slice(&self.fields[start..start + want.kinds().len()]);
            }
            _ => operands.extend(kinds(place).map(Simple::Poison)),
        }
    }

    pub(super) fn pass_all(&mut self, operands: &[Simple], places: &[Place]) -> Operands {
        let mut passed = Operands::new();
        for (&operand, place) in operands.iter().zip(places) {
            self.pass(self.value(operand), place, &mut passed);
        }
        passed
    }

    /// The values that the new continuation `cont`, just started, receives in `places`.
    pub(super) fn receive(&mut self, cont: Cont, places: &[Place<'a>]) -> SmallVec<[Value<'a>; 4]> {
        let params: Operands = self
            .out
            .params(cont)
            .iter()
            .map(|&param| param.into())
            .collect();
        let mut next = 0;
        let receive = |place: &Place<'a>| {
            let own = &params[next..next + kinds(place).count()];
            next += own.len();
            match place.1 {
                Representation::Dropped => {
                    self.counts.note(Transformation::RemovedParameter);
                    Value::Gone
                }
                Representation::Kept => Value::Single(own[0]),
                Representation::Number(n) => {
                    self.counts.note(Transformation::UnboxedNumber);
                    Value::Single(self.out.bind(Prim::Box(n), own).into())
                }
                Representation::Fields(unboxed) => {
                    self.fields.extend_from_slice(own);
                    Value::Fields(unboxed, self.fields.len() - own.len())
                }
            }
        };
        places.iter().map(receive).collect()
    }

    /// How an old continuation's parameters are held.
    pub(super) fn places(&self, cont: Cont) -> Places<'a> {
        if cont == Body::ENTRY {
            return self.conventions[self.id].params.iter().copied().collect();
        }
        let continuation = &self.old.conts[cont];
        let place = |&param: &Var| match continuation.role {
            Role::Handler => (self.old.vars[param], Representation::Kept),
            _ => match self.decisions.representation(self.node(param)) {
                // Its box would be made on entry.
                Representation::Number(_) if self.sections.contains(cont, 0) => {
                    (self.old.vars[param], Representation::Kept)
                }
                representation => (self.old.vars[param], representation),
            },
        };
        self.old[continuation.params].iter().map(place).collect()
    }

    /// Whether a continuation can be reached, with all of its parameters.
    pub(super) fn can_run(&self, cont: Cont) -> bool {
        let params = &self.old[self.old.conts[cont].params];
        self.analysis.can_reach(self.id, cont)
            && (params.iter()).all(|&param| self.analysis.can_exist(self.node(param)))
    }

    /// The new continuation for an old one, which is thereby reachable.
    pub(super) fn target(&mut self, cont: Cont) -> Cont {
        self.conts[cont].unwrap_or_else(|| {
            let places = self.places(cont);
            let new = self
                .out
                .declare(self.old.conts[cont].role, places.iter().flat_map(kinds));
            *self.conts[cont].insert(new)
        })
    }

    fn continuation(&mut self, cont: Cont, new: Cont) {
        let continuation = &self.old.conts[cont];
        if cont != Body::ENTRY {
            self.out.start(new);
        }
        if !self.can_run(cont) {
            return self.out.invalid();
        }
        let received = self.receive(new, &self.places(cont));
        for (&param, value) in self.old[continuation.params].iter().zip(received) {
            // A fixed convention passes what is unused too, but nothing may hold on to it.
            if self.analysis.is_used(self.node(param)) {
                self.values[param] = value;
            }
        }
        for (at, binding) in self.old[continuation.bindings].iter().enumerate() {
            self.out.stamp(self.old.stamp(binding));
            self.keep(cont, at);
            self.values[binding.var] = self.binding(binding);
        }
        self.out.stamp(self.old.terminator_stamp(cont));
        self.keep(cont, continuation.bindings.len());
        let operands = &self.old[continuation.operands];
        match continuation.terminator {
            Terminator::Jump(target, trap) => {
                let args = self.pass_all(operands, &self.places(target));
                let trap = match trap {
                    Some(Trap::Push(handler)) => Some(Trap::Push(self.target(handler))),
                    other => other,
                };
                let target = self.target(target);
                self.out.jump(target, &args, trap);
            }
            Terminator::Switch(cases, default) => {
                self.switch(operands[0], &self.old[cases], default)
            }
            Terminator::Call(callee, destination) => self.call(cont, callee, operands, destination),
            Terminator::Return => {
                let results = self.pass_all(operands, &self.conventions[self.id].results);
                self.out.ret(&results);
            }
            Terminator::Raise(kind) => self.out.raise(kind, self.single(operands[0])),
            Terminator::Invalid => self.out.invalid(),
        }
    }

    fn switch(&mut self, scrutinee: Simple, cases: &[Case], default: Option<Cont>) {
        match (self.value(scrutinee), default) {
            (Value::Single(simple), _) if self.analysis.can_exist(self.node(scrutinee)) => {
                let (analysis, id) = (self.analysis, self.id);
                let is_open = |target: &Cont| analysis.can_reach(id, *target);
                let open = cases.iter().filter(|case| is_open(&case.target));
                let open: SmallVec<[Case; 4]> = open
                    .map(|case| Case {
                        target: self.target(case.target),
                        ..*case
                    })
                    .collect();
                let otherwise = default.filter(is_open).map(|default| self.target(default));
                let removed = cases.len() - open.len()
                    + usize::from(default.is_some() && otherwise.is_none());
                self.counts.add(Transformation::RemovedArm, removed);
                let mut targets = open.iter().map(|case| case.target).chain(otherwise);
                match targets.next() {
                    None => self.out.invalid(),
                    Some(only) if targets.all(|other| other == only) => {
                        self.out.jump(only, &[], None)
                    }
                    Some(_) => self.out.switch(simple, open, otherwise),
                }
            }
            (Value::Fields(..), Some(default)) => {
                let default = self.target(default);
                self.out.jump(default, &[], None);
            }
            _ => self.out.invalid(),
        }
    }
}

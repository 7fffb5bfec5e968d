//! Checks finished code against the graph that selection made, with no help from the allocator.
//!
//! The two graphs are walked together. Moves and jumps aside, they must do the same things in the
//! same order. A move or jump of the selected graph gives a value another name, and a move of the
//! allocated one gives it another place. So each use can be checked to read the right value, and
//! each frame descriptor, as emitted, to list just the places that hold live pointers.

mod contents;
mod descriptor;
mod liveness;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use hashbrown::HashMap;
use windrow_ir::{EntitySet, SecondaryMap};

use crate::Runtime;
use crate::cfg::{Cfg, Class, Function, Label, Op, Operand, Order, Point, Terminator, VReg};
use crate::machine::{Frame, Machine, MachineCode};
use crate::value::UNIT;
use contents::Contents;
use descriptor::Descriptor;
use liveness::Liveness;

/// What is wrong at some point of the allocated graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Misstep {
    #[error("it is not what was selected there")]
    Differs,
    #[error("it reads {place:?}, which may not hold {wanted:?}")]
    WrongValue { place: Operand, wanted: Operand },
    #[error("{0:?} cannot serve there")]
    WrongPlace(Operand),
    #[error("the collector can run there, but it has no frame descriptor")]
    NoDescriptor,
    #[error("its descriptor gives a frame of {0} bytes, not {1}")]
    FrameSize(i32, i32),
    #[error("its descriptor lists {0}, twice or though that is no place for a root")]
    BadRoot(u16),
    #[error("its descriptor lists {0:?}, which may hold nothing that is live")]
    DeadRoot(Operand),
    #[error("its descriptor lists {0:?}, which holds the number or address {1}")]
    NumberAsRoot(Operand, VReg),
    #[error("its descriptor omits {0:?}, which holds the live pointer {1}")]
    MissingRoot(Operand, VReg),
    #[error("its descriptor omits an argument that was pushed")]
    MissingArgument,
    #[error("{0} points into a block that the collector may move there")]
    DerivedPointer(VReg),
}

/// A graph before register allocation.
pub(crate) struct Selected {
    pub(crate) cfg: Cfg,
    pub(crate) order: Order,
}

/// A block of the allocated graph, and what the selected one does next when it starts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Meeting {
    /// Of the selected block, so that predecessors are mostly checked first.
    rank: u32,
    source: Point,
    block: Label,
}

struct Checker<'a> {
    source: &'a Cfg,
    order: &'a Order,
    live: Liveness,
    derived: EntitySet<VReg>,
    cfg: &'a Cfg,
    runtime: &'a Runtime,
    machine: &'a Machine,
    shapes: &'a [u8],
    /// By point.
    frames: Vec<Frame>,
    ways_in: SecondaryMap<Label, u32>,
    known: HashMap<Meeting, Contents>,
    pending: BTreeSet<Meeting>,
}

/// Where the walk through one allocated block has got to.
struct Walk {
    at: Point,
    source: Point,
    contents: Contents,
    /// The bytes below the return address.
    depth: i32,
}

/// `cfg` must have passed its own verifier, and `code` be what was emitted for it.
pub(crate) fn check(
    selected: &Selected,
    cfg: &Cfg,
    code: &MachineCode,
    runtime: &Runtime,
) -> Result<(), (Point, Misstep)> {
    let (source, order) = (&selected.cfg, &selected.order);
    let mut frames = code.frames.clone();
    frames.sort_by_key(|frame| frame.point);
    let mut ways_in = SecondaryMap::<Label, u32>::new();
    for &label in &cfg.layout {
        for &next in &cfg[label].successors {
            ways_in[next] += 1;
        }
    }
    let mut checker = Checker {
        source,
        order,
        live: Liveness::new(source, order),
        derived: liveness::derived_pointers(source, order),
        cfg,
        runtime,
        machine: runtime.machine(),
        shapes: &code.shapes,
        frames,
        ways_in,
        known: HashMap::new(),
        pending: BTreeSet::new(),
    };
    let mut contents = Contents::default();
    let locals = source.classes.keys().filter(|&var| source.is_local(var));
    contents.rename(locals.map(|local| (local, Operand::Int(UNIT))));
    checker.receive(Cfg::ENTRY, Cfg::ENTRY, contents);
    while let Some(meeting) = checker.pending.pop_first() {
        let block = &cfg[meeting.block];
        let contents = match block.is_handler || checker.ways_in[meeting.block] > 1 {
            true => checker.known.get(&meeting).cloned(),
            false => checker.known.remove(&meeting),
        };
        let frame = 8 * cfg.slots as i32 + block.stack_offset;
        let mut walk = Walk {
            at: Point::start(meeting.block),
            source: meeting.source,
            contents: contents.unwrap_or_default(),
            depth: if block.framed { frame } else { 0 },
        };
        (checker.block(&mut walk)).map_err(|misstep| (walk.at, misstep))?;
    }
    Ok(())
}

fn require(holds: bool, misstep: Misstep) -> Result<(), Misstep> {
    holds.then_some(()).ok_or(misstep)
}

impl Checker<'_> {
    /// Runs the selected graph's moves and jumps, up to the next thing that must be matched. The
    /// start of a block stands for the poll on a back edge to it.
    fn next_after(&self, mut point: Point, contents: &mut Contents) -> Point {
        let source = self.source;
        loop {
            point = point.next();
            let exit = &source[point.block].exit;
            match source.instruction_at(point) {
                Some(it) if it.op == Op::TailPoll => {}
                Some(it) if it.op == Op::Move => {
                    let name = it.result.var().map(|var| (var, source.args(it.args)[0]));
                    contents.rename(name.into_iter());
                }
                None if exit.terminator.is_jump() => {
                    let (from, to) = (point.block, source[point.block].successors[0]);
                    let args = source.args(exit.args).iter().copied();
                    contents.rename(source[to].params().zip(args));
                    point = Point::start(to);
                    if self.polls(from, to) {
                        return point;
                    }
                }
                _ => return point,
            }
            self.forget_dead(point, contents);
        }
    }

    fn polls(&self, from: Label, to: Label) -> bool {
        self.source[from].polls_back_edge && self.order.is_back_edge(from, to)
    }

    /// A dead local keeps its name, as its value may be on the way to its slot.
    fn forget_dead(&self, after: Point, contents: &mut Contents) {
        contents.retain(|_, name| {
            (name.var())
                .is_none_or(|var| self.source.is_local(var) || self.live.is_live_after(var, after))
        });
    }

    fn arrive(&mut self, source: Point, block: Label, contents: Contents) {
        let rank = self.order.position(source.block);
        let meeting = Meeting {
            rank,
            source,
            block,
        };
        let is_news = match self.known.get_mut(&meeting) {
            Some(known) => known.meet(&contents),
            None => self.known.insert(meeting, contents).is_none(),
        };
        if is_news {
            self.pending.insert(meeting);
        }
    }

    /// Follows an edge of each graph.
    fn cross(&mut self, from: Label, to: Label, block: Label, mut contents: Contents) {
        let mut source = Point::start(to);
        self.bind_received(to, &mut contents);
        if !self.polls(from, to) {
            source = self.next_after(source, &mut contents);
        }
        self.arrive(source, block, contents);
    }

    /// Enters a function or a handler.
    fn receive(&mut self, to: Label, block: Label, mut contents: Contents) {
        self.bind_received(to, &mut contents);
        let source = self.next_after(Point::start(to), &mut contents);
        self.arrive(source, block, contents);
    }

    fn bind_received(&self, label: Label, contents: &mut Contents) {
        let mut registers = self.machine.registers.ocaml;
        for param in self.source[label].params() {
            if let Some(reg) = registers.next(self.source.classes[param] == Class::Float) {
                contents.define(Operand::Reg(reg), param);
            }
        }
        self.forget_dead(Point::start(label), contents);
    }

    /// An exception keeps the frame and loses every register.
    fn raise_to(&mut self, handler: Option<Label>, contents: &Contents) {
        if let Some(handler) = handler {
            let mut contents = contents.clone();
            contents.retain(|place, _| matches!(place, Operand::Slot(_)));
            self.receive(handler, handler, contents);
        }
    }

    fn block(&mut self, walk: &mut Walk) -> Result<(), Misstep> {
        let (cfg, label) = (self.cfg, walk.at.block);
        for instruction in cfg.body(label) {
            walk.at = walk.at.next();
            let (op, result, args) = (
                instruction.op,
                instruction.result,
                cfg.args(instruction.args),
            );
            let is_allowed = match result {
                Operand::Reg(reg) => self.machine.effects.may_write(reg, op, self.runtime),
                _ => true,
            };
            require(is_allowed, Misstep::WrongPlace(result))?;
            match op {
                Op::Move => walk.contents.copy(result, args[0]),
                Op::Prologue => walk.depth = 8 * cfg.slots as i32,
                Op::Epilogue => {
                    walk.depth = 0;
                    (walk.contents).retain(|place, _| !matches!(place, Operand::Slot(_)));
                }
                Op::StackCheck => {}
                _ => {
                    self.instruction(op, result, args, walk)?;
                    continue;
                }
            }
            walk.contents
                .destroy(self.machine.effects.destroyed(op, result, args));
        }
        walk.at = walk.at.next();
        if cfg[label].exit.terminator.is_jump() {
            let contents = std::mem::take(&mut walk.contents);
            self.arrive(walk.source, cfg[label].successors[0], contents);
            return Ok(());
        }
        self.terminator(walk)
    }

    fn instruction(
        &mut self,
        op: Op,
        result: Operand,
        args: &[Operand],
        walk: &mut Walk,
    ) -> Result<(), Misstep> {
        let selected = self.source.instruction_at(walk.source);
        let is_edge_poll = walk.source == Point::start(walk.source.block);
        let expected = selected
            .map(|it| it.op)
            .or(is_edge_poll.then_some(Op::Poll));
        require(expected == Some(op), Misstep::Differs)?;
        if let Some(selected) = selected.filter(|_| !op.is_safepoint()) {
            self.read(self.source.args(selected.args), args, &walk.contents)?;
        }
        walk.contents.forget_constants();
        walk.contents
            .destroy(self.machine.effects.destroyed(op, result, args));
        match selected.and_then(|it| it.result.var()) {
            Some(var) => {
                let suits = matches!(result, Operand::Reg(_)) && self.suits(result, var);
                require(suits, Misstep::WrongPlace(result))?;
                walk.contents.define(result, var);
            }
            None => require(result == Operand::None, Misstep::Differs)?,
        }
        if op.is_safepoint() {
            self.collect(walk, None)?;
            self.raise_to(self.source[walk.source.block].handler, &walk.contents);
        }
        if let Op::PushTrap(handler) = op {
            self.raise_to(Some(handler), &walk.contents);
        }
        walk.depth += op.stack_effect();
        walk.source = self.next_after(walk.source, &mut walk.contents);
        Ok(())
    }

    fn terminator(&mut self, walk: &mut Walk) -> Result<(), Misstep> {
        let (from, block) = (walk.source.block, &self.cfg[walk.at.block]);
        let (selected, terminator) = (&self.source[from], block.exit.terminator);
        let is_same = walk.source == self.source.end_of(from)
            && selected.exit.terminator == terminator
            && selected.successors.len() == block.successors.len();
        require(is_same, Misstep::Differs)?;
        let (wanted, args) = (
            self.source.args(selected.exit.args),
            self.cfg.args(block.exit.args),
        );
        self.read(wanted, args, &walk.contents)?;
        let floats = wanted.iter().map(|&arg| self.source.is_float(arg));
        if let Some(place) = misplaced_argument(self.machine, terminator, args, floats) {
            return Err(Misstep::WrongPlace(place));
        }
        walk.contents.forget_constants();
        (walk.contents).destroy(self.machine.effects.destroyed_by_exit(&block.exit, args));
        if terminator.is_call() && terminator.external().is_none_or(|call| call.allocates) {
            self.collect(walk, Some(terminator))?;
        }
        if terminator.can_raise() {
            self.raise_to(selected.handler, &walk.contents);
        }
        let targets = selected.successors.iter().zip(&block.successors);
        let edges: BTreeSet<_> = targets.collect();
        for (&to, &next) in edges {
            self.cross(from, to, next, walk.contents.clone());
        }
        Ok(())
    }

    fn suits(&self, place: Operand, var: VReg) -> bool {
        let is_float = self.source.classes[var] == Class::Float;
        !matches!(place, Operand::Reg(reg) if reg.is_float() != is_float)
    }

    fn read(
        &self,
        wanted: &[Operand],
        places: &[Operand],
        contents: &Contents,
    ) -> Result<(), Misstep> {
        require(wanted.len() == places.len(), Misstep::Differs)?;
        wanted.iter().zip(places).try_for_each(|(&wanted, &place)| {
            let is_right = contents.holds(place, wanted);
            require(is_right, Misstep::WrongValue { place, wanted })?;
            let suits = wanted.var().is_none_or(|var| self.suits(place, var));
            require(suits, Misstep::WrongPlace(place))
        })
    }

    /// Lets the collector run, during a call or else at an allocation or a poll.
    fn collect(&self, walk: &mut Walk, call: Option<Terminator>) -> Result<(), Misstep> {
        // A local's slot may stay a root from its last use to its next assignment.
        walk.contents.retain(|place, name| {
            name.var().is_none_or(|var| {
                matches!(place, Operand::Slot(_)) && self.source.is_local(var)
                    || self.live.is_live_after(var, walk.source)
            })
        });
        let first = self.frames.partition_point(|frame| frame.point < walk.at);
        let frames = self.frames[first..].iter();
        let mut frames = frames.take_while(|frame| frame.point == walk.at).peekable();
        require(frames.peek().is_some(), Misstep::NoDescriptor)?;
        frames.try_for_each(|frame| {
            let descriptor = Descriptor::read(&self.shapes[frame.shape.range()]);
            let roots = descriptor.roots(walk.depth, call, self.cfg.slots, self.runtime)?;
            self.move_blocks(&roots, walk.source, &mut walk.contents)
        })
    }

    /// Afterwards a pointer is good only in the roots, and a number only elsewhere.
    fn move_blocks(
        &self,
        roots: &[Operand],
        after: Point,
        contents: &mut Contents,
    ) -> Result<(), Misstep> {
        let is_pointer = |var: VReg| self.source.classes[var] == Class::Value;
        let is_root = |place: Operand| roots.binary_search(&place).is_ok();
        for &root in roots {
            let mut names = contents
                .variables()
                .filter(|it| it.0 == root)
                .map(|it| it.1);
            let first = names.next().ok_or(Misstep::DeadRoot(root))?;
            let is_fit = is_pointer(first) || names.any(is_pointer);
            require(is_fit, Misstep::NumberAsRoot(root, first))?;
        }
        for (place, var) in contents.variables() {
            require(!self.derived.contains(var), Misstep::DerivedPointer(var))?;
            if is_pointer(var) && !is_root(place) && self.live.is_live_after(var, after) {
                let has_root = contents.variables().any(|it| it.1 == var && is_root(it.0));
                require(has_root, Misstep::MissingRoot(place, var))?;
            }
        }
        contents.retain(|place, name| name.var().is_some_and(is_pointer) == is_root(place));
        Ok(())
    }
}

/// An argument that is not where the callee, the caller or the handler will look for it.
fn misplaced_argument(
    machine: &Machine,
    terminator: Terminator,
    args: &[Operand],
    floats: impl Iterator<Item = bool>,
) -> Option<Operand> {
    let (mut registers, passed) = match terminator {
        Terminator::Call(Function::Direct(_))
        | Terminator::TailCall(Function::Direct(_))
        | Terminator::Return
        | Terminator::Raise(_) => (machine.registers.ocaml, args),
        Terminator::Call(_) | Terminator::TailCall(_) => {
            (machine.registers.ocaml, args.split_last()?.1)
        }
        Terminator::External(_) | Terminator::CallNoReturn(_) => (machine.registers.c, args),
        _ => return None,
    };
    let mut passed = passed.iter().copied().zip(floats);
    passed
        .find(|&(place, is_float)| registers.next(is_float).map(Operand::Reg) != Some(place))
        .map(|found| found.0)
}

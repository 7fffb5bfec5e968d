//! Translates what moves control: edges, switches, calls and failed checks.

use hashbrown::HashMap;
use smallvec::SmallVec;
use windrow_ir::{
    Body, Callee, Case, Comparison, Cont, Destination, Effect, IntKind, Kind, Prim, RaiseKind,
    Role, Simple, Symbol, Trap,
};

use super::split::{ACCUMULATOR, BlockId};
use super::translate::{Origin, Translator};
use crate::Damage;
use crate::instruction::Op;

/// The continuations that pass arguments on for a switch, whose targets take none.
type Detours = SmallVec<[(Cont, BlockId); 2]>;

impl Translator<'_> {
    /// A block's continuation, which is declared when it is first needed.
    fn cont(&mut self, block: BlockId) -> Cont {
        if self.conts[block as usize] == Body::ENTRY {
            let params = self.ssa.parameters(block).map(|_| Kind::Value);
            self.conts[block as usize] = match self.graph.blocks[block as usize].is_handler {
                true => self.builder.declare(Role::Handler, [Kind::Value]),
                false => self.builder.declare(Role::Normal, params),
            };
        }
        self.conts[block as usize]
    }

    pub(super) fn enter(&mut self, block: BlockId) {
        if block == 0 {
            return;
        }
        for (slot, export) in self.ssa.exported(self.block) {
            self.exported[export] = self.values[slot as usize];
        }
        self.block = block;
        let cont = self.cont(block);
        self.builder.start(cont);
        if self.graph.blocks[block as usize].is_handler {
            self.write(ACCUMULATOR, self.builder.params(cont)[0].into());
        }
        for (index, slot) in self.ssa.parameters(block).enumerate() {
            self.write(slot, self.builder.params(cont)[index].into());
        }
        for (slot, export) in self.ssa.imported(block) {
            self.values[slot as usize] = self.exported[export];
        }
    }

    /// The continuation of `target`, and its arguments.
    fn edge(&mut self, target: BlockId) -> (Cont, SmallVec<[Simple; 4]>) {
        let slots = self.ssa.parameters(target);
        let arguments = slots.map(|slot| self.values[slot as usize]).collect();
        (self.cont(target), arguments)
    }

    pub(super) fn jump(&mut self, target: BlockId, trap: Option<Trap>) {
        let (cont, arguments) = self.edge(target);
        self.builder.jump(cont, &arguments, trap);
    }

    fn arm(&mut self, target: BlockId, detours: &mut Detours) -> Cont {
        let (cont, arguments) = self.edge(target);
        if arguments.is_empty() {
            return cont;
        }
        let detour = self.builder.declare(Role::Normal, []);
        detours.push((detour, target));
        detour
    }

    fn fill(&mut self, detours: Detours) {
        for (detour, target) in detours {
            self.builder.start(detour);
            self.jump(target, None);
        }
    }

    /// Goes to `equal` if `scrutinee` is the integer `value`.
    fn fork(&mut self, scrutinee: Simple, value: i64, equal: BlockId, other: BlockId) {
        let (mut known, mut detours) = (Detours::new(), Detours::new());
        let (target, default) = (self.arm(equal, &mut known), self.arm(other, &mut detours));
        self.builder
            .switch(scrutinee, [Case { value, target }], Some(default));
        self.fill(detours);
        for (detour, target) in known {
            let (cont, mut arguments) = self.edge(target);
            // `a && b` leaves a false `a` as its result.
            for argument in arguments
                .iter_mut()
                .filter(|argument| **argument == scrutinee)
            {
                *argument = Simple::Int(value);
            }
            self.builder.start(detour);
            self.builder.jump(cont, &arguments, None);
        }
    }

    /// Goes to the target at the position that `scrutinee`, or else its tag, gives.
    fn table(&mut self, mut scrutinee: Simple, by_tag: bool, targets: &[BlockId]) {
        if targets.iter().all(|&target| target == targets[0]) {
            return self.jump(targets[0], None);
        }
        if by_tag {
            scrutinee = self.bind(Prim::GetTag, &[scrutinee]);
        }
        let (mut arms, mut detours) = (HashMap::new(), Detours::new());
        let mut arm = |block| {
            *arms
                .entry(block)
                .or_insert_with(|| self.arm(block, &mut detours))
        };
        let cases: Vec<_> = (0..)
            .zip(targets)
            .map(|(value, &block)| Case {
                value,
                target: arm(block),
            })
            .collect();
        self.builder.switch(scrutinee, cases, None);
        self.fill(detours);
    }

    fn switch(&mut self, scrutinee: Simple, ints: &[BlockId], tags: &[BlockId]) {
        match (ints, tags) {
            ([], []) => self.builder.invalid(),
            (_, []) => self.table(scrutinee, false, ints),
            ([], _) => self.table(scrutinee, true, tags),
            _ => {
                let is_int = self.bind(Prim::IsInt, &[scrutinee]);
                let mut detours = Detours::new();
                let sides = [ints, tags].map(|targets| match *targets {
                    [only] => self.arm(only, &mut detours),
                    _ => self.builder.declare(Role::Normal, []),
                });
                self.builder.branch(is_int, sides[0], sides[1]);
                self.fill(detours);
                for (side, by_tag, targets) in [(sides[0], false, ints), (sides[1], true, tags)] {
                    if targets.len() > 1 {
                        self.builder.start(side);
                        self.table(scrutinee, by_tag, targets);
                    }
                }
            }
        }
    }

    /// Translates a block's last instruction. The accumulator is the first of `operands`.
    pub(super) fn terminate(&mut self, op: Op, operands: &mut Vec<Simple>) -> Result<(), Damage> {
        let (accumulator, successors) = (operands[0], self.graph.successors(self.block));
        match (op, successors) {
            (Op::Branch(_), &[target]) => self.jump(target, None),
            (Op::BranchIf(true, _), &[zero, other]) | (Op::BranchIf(false, _), &[other, zero]) => {
                self.fork(accumulator, 0, zero, other);
            }
            (Op::BranchTest(n, Comparison::Eq, ..), &[other, equal])
            | (Op::BranchTest(n, Comparison::Ne, ..), &[equal, other]) => {
                self.fork(accumulator, n.into(), equal, other);
            }
            (Op::BranchTest(n, comparison, sign, _), &[next, target]) => {
                let test = Prim::IntTest(IntKind::Tagged, comparison, sign);
                let holds = self.bind(test, &[Simple::Int(n.into()), accumulator]);
                self.fork(holds, 0, next, target);
            }
            (Op::Switch { ints, .. }, _) => {
                let (ints, tags) = successors.split_at(ints as usize);
                self.switch(accumulator, ints, tags);
            }
            (Op::PushTrap(_), &[body, handler]) => {
                let (handler, _) = self.edge(handler);
                self.jump(body, Some(Trap::Push(handler)));
            }
            (Op::PopTrap, &[next]) => self.jump(next, Some(Trap::Pop)),
            (Op::Raise(kind), _) => self.builder.raise(kind, accumulator),
            (Op::SetGlobal(global), _) => {
                let symbol = self.unit_symbol(global).ok_or(Damage::Operand("global"))?;
                self.bind(Prim::GlobalInit(symbol), operands);
                self.builder.ret(&[Simple::UNIT]);
            }
            _ if self.graph.arity == 0 => return Err(Damage::Misplaced),
            (Op::Return { .. }, _) => self.builder.ret(operands),
            _ => {
                let callee = self.callee(op, operands);
                self.builder.call(callee, operands, Destination::Tail);
            }
        }
        Ok(())
    }

    /// What an application or an effect calls. It puts `operands` in the order that that expects.
    pub(super) fn callee(&mut self, op: Op, operands: &mut Vec<Simple>) -> Callee {
        let Op::Effect { effect, .. } = op else {
            operands.rotate_left(1);
            return self
                .method
                .take()
                .map_or(Callee::UnknownArity, Callee::Method);
        };
        if effect != Effect::Resume {
            return Callee::Effect(effect);
        }
        // One instruction both starts and resumes a stack. A new one has no last fiber.
        let is_new =
            self.origin(operands[0]) == Origin::NewStack || operands.get(3) == Some(&Simple::UNIT);
        operands.resize(if is_new { 3 } else { 4 }, Simple::UNIT);
        Callee::Effect(if is_new {
            Effect::RunStack
        } else {
            Effect::Resume
        })
    }

    /// Goes on if `condition` holds, and otherwise raises `exception`.
    pub(super) fn check(&mut self, condition: Simple, exception: Symbol) {
        let key = (exception, self.graph.blocks[self.block as usize].handler);
        // With locations, each failure needs its own for the backtrace.
        let shared = self
            .failures
            .get(&key)
            .copied()
            .filter(|_| !self.has_locations());
        let next = self.builder.declare(Role::Normal, []);
        let failure = shared.unwrap_or_else(|| self.builder.declare(Role::Cold, []));
        self.builder.branch(condition, next, failure);
        if shared.is_none() {
            self.failures.insert(key, failure);
            self.builder.start(failure);
            self.builder.raise(RaiseKind::Regular, exception.into());
        }
        self.builder.start(next);
    }
}

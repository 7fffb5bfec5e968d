//! Records how long values live, where only the stack says so.

use hashbrown::HashSet;
use windrow_ir::{Kind, Marker, Mutability, Prim, Simple};

use super::split::Step;
use super::translate::Translator;

impl Translator<'_> {
    /// `ignore (Sys.opaque_identity x)` leaves only a load of `x` that nothing uses. That is a use.
    pub(super) fn keep_if_discarded(&mut self, loaded: Simple, rest: &[Step]) {
        if let Simple::Var(var) = loaded
            && self.layout.sees_deaths
            && !self.is_accumulator_used(rest)
        {
            self.builder.keep(var);
        }
    }

    /// `ignore (Sys.opaque_identity (ref 0))` asks for an allocation, at which finalisers may run.
    /// A blank block makes it, so that the fields do not escape.
    pub(super) fn allocate_if_discarded(&mut self, size: u32, rest: &[Step]) {
        if self.layout.sees_deaths && !self.is_accumulator_used(rest) {
            let blank = vec![Simple::UNIT; size as usize];
            let blank = self.bind(Prim::MakeBlock(0, Mutability::Mutable), &blank);
            self.bind(Prim::Marker(Marker::Opaque(Kind::Value)), &[blank]);
        }
    }

    fn is_accumulator_used(&self, rest: &[Step]) -> bool {
        for step in rest {
            let op = step.instruction.op;
            let is_pushed =
                step.instruction.pushes && self.graph.slots[step.pushed as usize].is_read;
            if is_pushed || op.reads_accumulator() {
                return true;
            }
            if op.writes_accumulator() {
                return false;
            }
        }
        (self.graph.successors(self.block).iter()).any(|&next| self.ssa.needs_accumulator(next))
    }

    /// What is still on the stack at the end of a unit is its structure's, exported or not.
    pub(super) fn leave_unit(&mut self, stack: &[Simple], unit: Simple) {
        let body = self.builder.body();
        let block = body.bindings().last().filter(|it| unit == it.var.into());
        let exported: HashSet<Simple> = block
            .iter()
            .flat_map(|it| &body[it.args])
            .copied()
            .collect();
        for var in stack.iter().filter_map(|value| value.var()) {
            self.builder.mark_lasting(var);
            if self.layout.sees_deaths && !exported.contains(&Simple::Var(var)) {
                self.builder.keep(var);
            }
        }
    }
}

//! What earlier code on every path has computed, stored or tested.

use hashbrown::HashMap;
use windrow_ir::{Coeffects, Cont, Prim, Simple, Var};

use super::Walker;

/// Two points with the same epoch, one dominating the other, have no such event between them.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Epochs {
    /// Calls. A value kept over one must be spilled, which costs more than computing it again.
    calls: u32,
    /// Calls, stores, the polls of loops, and any allocation at which other code can run.
    writes: u32,
}

/// A primitive with up to two arguments.
type Expression = (Prim, Option<Simple>, Option<Simple>);

fn expression(prim: Prim, args: &[Simple]) -> Expression {
    (prim, args.first().copied(), args.get(1).copied())
}

#[derive(Default)]
pub(super) struct Memory {
    pub(super) epochs: Epochs,
    last_epoch: u32,
    results: HashMap<Expression, (Simple, Cont, Epochs)>,
    integers: HashMap<Var, (i64, Cont)>,
}

impl Memory {
    pub(super) fn write(&mut self) {
        self.last_epoch += 1;
        self.epochs.writes = self.last_epoch;
    }

    pub(super) fn call(&mut self) {
        self.write();
        self.epochs.calls = self.last_epoch;
    }

    pub(super) fn join(&mut self, mut edges: impl Iterator<Item = Epochs>, is_loop: bool) {
        let first = edges.next().unwrap_or_default();
        self.epochs = first;
        for edge in edges {
            if edge.calls != first.calls {
                self.call();
            } else if edge.writes != first.writes {
                self.write();
            }
        }
        if is_loop {
            self.write();
        }
    }
}

impl Walker<'_> {
    pub(super) fn remember(&mut self, prim: Prim, args: &[Simple], result: Simple) {
        let entry = (result, self.draft.current(), self.memory.epochs);
        self.memory.results.insert(expression(prim, args), entry);
    }

    pub(super) fn recall(&self, prim: Prim, args: &[Simple]) -> Option<Simple> {
        let &(result, block, epochs) = self.memory.results.get(&expression(prim, args))?;
        let is_current = match prim.coeffects() {
            Coeffects::Mutable => epochs.writes == self.memory.epochs.writes,
            _ if self.shared.observers.changes_headers
                && matches!(prim, Prim::GetTag | Prim::ArrayLength) =>
            {
                epochs.writes == self.memory.epochs.writes
            }
            Coeffects::None => epochs.calls == self.memory.epochs.calls || result.var().is_none(),
        };
        (is_current && self.draft.dominates(block, self.draft.current())).then_some(result)
    }

    /// Notes that a variable is this integer in all that the current block dominates.
    pub(super) fn learn(&mut self, var: Var, value: i64) {
        self.memory
            .integers
            .insert(var, (value, self.draft.current()));
        if let Some((prim, args)) = self.draft.definition(var.into())
            && prim.is_eligible_for_cse()
        {
            let entry = (Simple::Int(value), self.draft.current(), self.memory.epochs);
            self.memory.results.insert(expression(prim, args), entry);
        }
    }

    /// The operand, or the integer that a switch has found it to be.
    pub(super) fn refined(&self, operand: Simple) -> Simple {
        match operand.var().and_then(|var| self.memory.integers.get(&var)) {
            Some(&(value, block)) if self.draft.dominates(block, self.draft.current()) => {
                Simple::Int(value)
            }
            _ => operand,
        }
    }
}

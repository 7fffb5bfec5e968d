//! Edges to continuations that are yet to be walked, and what they agree on when they meet.

use smallvec::SmallVec;
use windrow_ir::{Cont, Kind, Role, Simple, Trap, Var};

use super::memory::Epochs;
use super::{Onward, Walker};
use crate::copy::Operands;
use crate::simplify::draft::{Exit, Run};

/// A continuation of the body being walked, or of one being inlined.
#[derive(Clone, Copy, Default)]
pub(super) struct Target {
    block: Option<Cont>,
    last_edge: Option<u32>,
    is_started: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Edge {
    from: Cont,
    /// The arguments, if it is a jump, then the mutable fields.
    values: Run,
    epochs: Epochs,
    /// A variable and the integer that it is, along this edge.
    fact: Option<(Var, i64)>,
    previous: Option<u32>,
}

impl Walker<'_> {
    /// Records an edge from the current block, and gives the block that it leads to.
    pub(super) fn edge(
        &mut self,
        target: usize,
        arguments: &[Simple],
        fact: Option<(Var, i64)>,
    ) -> Cont {
        let values = Run::append(
            &mut self.draft.operands,
            arguments.iter().chain(&self.fields).copied(),
        );
        let target = &mut self.targets[target];
        let previous = target.last_edge.replace(self.edges.len() as u32);
        self.edges.push(Edge {
            from: self.draft.current(),
            values,
            epochs: self.memory.epochs,
            fact,
            previous,
        });
        *target
            .block
            .get_or_insert_with(|| self.draft.declare(Role::Normal))
    }

    /// The operands are filled in when the target is entered. That of a loop takes them all.
    pub(super) fn jump(&mut self, target: usize, arguments: &[Simple], trap: Option<Trap>) {
        let block = self.edge(target, arguments, None);
        self.draft.blocks[block].is_join = true;
        self.end(Exit::Jump(block, trap), &[]);
        if self.targets[target].is_started {
            let edge = self.edges[self.edges.len() - 1];
            self.draft.blocks[edge.from].operands = edge.values;
        }
    }

    /// Starts a target's block if it has been reached, and gives the values of its parameters.
    pub(super) fn enter(
        &mut self,
        target: usize,
        kinds: &[Kind],
        is_loop: bool,
    ) -> Option<Operands> {
        let Target {
            block, last_edge, ..
        } = self.targets[target];
        let (block, last) = (block?, self.edges[last_edge? as usize]);
        self.targets[target].is_started = true;
        if !self.draft.blocks[block].is_join || last.previous.is_none() && !is_loop {
            let is_join = self.draft.blocks[block].is_join;
            self.draft
                .start(block, last.from, kinds.iter().copied().filter(|_| !is_join));
            let mut values: Operands = self
                .draft
                .params(block)
                .iter()
                .map(|&param| param.into())
                .collect();
            values.extend_from_slice(&self.draft[last.values]);
            self.fields = values.drain(kinds.len()..).collect();
            self.memory.epochs = last.epochs;
            if self.draft.blocks[block].role == Role::Handler {
                self.memory.call();
            }
            last.fact
                .into_iter()
                .for_each(|(var, value)| self.learn(var, value));
            return Some(values);
        }

        let earlier = |edge: &Edge| edge.previous.map(|index| self.edges[index as usize]);
        let edges: SmallVec<[Edge; 4]> = std::iter::successors(Some(last), earlier).collect();
        let mut values = Operands::from_slice(&self.draft[last.values]);
        let differs = |&at: &usize| {
            is_loop
                || edges
                    .iter()
                    .any(|edge| self.draft[edge.values][at] != values[at])
        };
        let kept: SmallVec<[usize; 8]> = (0..values.len()).filter(differs).collect();
        let mut parent = last.from;
        for edge in &edges {
            parent = self.draft.common_dominator(parent, edge.from);
            let operands: Operands = kept.iter().map(|&at| self.draft[edge.values][at]).collect();
            self.draft.blocks[edge.from].operands = self.draft.pool(&operands);
        }
        let kind = |&at: &usize| {
            kinds
                .get(at)
                .copied()
                .unwrap_or_else(|| self.field_kinds[at - kinds.len()])
        };
        self.draft.start(block, parent, kept.iter().map(kind));
        (kept.iter().zip(self.draft.params(block)))
            .for_each(|(&at, &param)| values[at] = param.into());
        self.fields = values.drain(kinds.len()..).collect();
        self.memory
            .join(edges.iter().map(|edge| edge.epochs), is_loop);
        Some(values)
    }

    /// Starts a block to which only the current one leads.
    pub(super) fn follow(&mut self, block: Cont, kinds: &[Kind]) -> Operands {
        self.draft
            .start(block, self.draft.current(), kinds.iter().copied());
        self.draft
            .params(block)
            .iter()
            .map(|&param| param.into())
            .collect()
    }

    pub(super) fn deliver(&mut self, results: &[Simple], onward: Onward) {
        match onward {
            Onward::Target(target) | Onward::Alone(target) => self.jump(target, results, None),
            Onward::Tail => self.end(Exit::Return, results),
            Onward::Never => self.end(Exit::Invalid, &[]),
        }
    }
}

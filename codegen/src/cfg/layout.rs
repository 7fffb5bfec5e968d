//! Tidies an allocated graph and fixes the order of its code.

use hashbrown::HashMap;
use windrow_ir::EntityRef;
use windrow_ir::stamp::Stamp;

use super::{Cfg, Label, Op, Operand, Span, Terminator};

/// Blocks longer than this are seldom alike.
const LONGEST_SHARED: usize = 12;

/// Blocks up to this long cost little more than a jump to them.
const LONGEST_COPIED: usize = 4;

/// A block goes after the others if under one call in 16 reaches it.
const RARE_DOUBLINGS: u8 = 4;

/// All that decides the code of a block with no successor.
#[derive(PartialEq, Eq, Hash)]
struct Ending<'a> {
    body: Vec<(Op, Operand, &'a [Operand])>,
    exit: (Terminator, &'a [Operand], &'a [Operand], Stamp),
    frame: (bool, Option<Label>),
}

impl Cfg {
    /// Skips empty blocks, shares equal cold endings, and moves handlers and cold blocks last.
    pub(crate) fn arrange(&mut self) {
        let forward = self.forwarding();
        let mut layout = std::mem::take(&mut self.layout);
        // A call that stands for several has the callees of none of them.
        for &label in &layout {
            if forward[label.index()] != label && self[label].successors.is_empty() {
                self[forward[label.index()]].exit.callees = Span::default();
            }
        }
        layout.retain(|&label| forward[label.index()] == label);
        for &label in &layout {
            for successor in &mut self[label].successors {
                *successor = forward[successor.index()];
            }
        }
        let entry = self[Self::ENTRY].frequency;
        let is_rare = |label: Label| self[label].frequency.is_below(entry, RARE_DOUBLINGS);
        layout.sort_by_key(|&label| (self[label].cold, is_rare(label)));
        self.layout = layout;
        self.copy_short_endings();
    }

    /// A jump to a short block that returns is replaced by a copy of that block.
    fn copy_short_endings(&mut self) {
        let mut is_wanted = vec![false; self.blocks.len()];
        let mut was_copied = vec![false; self.blocks.len()];
        for index in 0..self.layout.len() {
            let label = self.layout[index];
            if let (&[to], true) = (
                &self[label].successors[..],
                self[label].exit.terminator.is_jump(),
            ) && self.layout.get(index + 1) != Some(&to)
                && self[to].exit.terminator == Terminator::Return
                && self.body(to).len() <= LONGEST_COPIED
                && !self.can_raise(to)
                && !self[label].cold
            {
                let start = self.instructions.len();
                for part in [label, to] {
                    self.instructions
                        .extend_from_within(self.blocks[part].body.range());
                }
                self[label].body = Span::new(start, self.instructions.len());
                self[label].exit = self[to].exit;
                self[label].successors.clear();
                was_copied[to.index()] = true;
            }
            self[label]
                .successors
                .iter()
                .for_each(|next| is_wanted[next.index()] = true);
        }
        self.layout
            .retain(|label| is_wanted[label.index()] || !was_copied[label.index()]);
    }

    /// The block that stands for each block.
    fn forwarding(&self) -> Vec<Label> {
        let mut forward: Vec<Label> = self.blocks.keys().collect();
        let mut endings = HashMap::new();
        for &label in self.layout[1..].iter().rev() {
            let block = &self[label];
            let body = self.body(label);
            if block.is_handler {
                continue;
            }
            if body.is_empty() && block.exit.terminator.is_jump() {
                forward[label.index()] = block.successors[0];
            } else if block.cold && block.successors.is_empty() && body.len() <= LONGEST_SHARED {
                let exit = &block.exit;
                let ending = Ending {
                    body: body
                        .iter()
                        .map(|it| (it.op, it.result, self.args(it.args)))
                        .collect(),
                    exit: (
                        exit.terminator,
                        self.args(exit.args),
                        self.args(exit.live),
                        exit.stamp,
                    ),
                    frame: (block.framed, block.handler),
                };
                forward[label.index()] = *endings.entry(ending).or_insert(label);
            }
        }
        // Every loop polls, so no chain of empty blocks is a cycle.
        for &label in self.layout.iter().rev() {
            let mut last = label;
            while forward[last.index()] != last {
                last = forward[last.index()];
            }
            forward[label.index()] = last;
        }
        forward
    }
}

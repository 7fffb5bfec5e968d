//! Keeps a poll on every cycle that does not allocate, so that signals and other domains are heard.

use windrow_ir::EntityRef;

use super::{Cfg, Op, Order};

impl Cfg {
    /// Marks the back edges that need a poll, and confirms the polls before calls that are
    /// needed. The register allocator adds the former and drops what is left of the latter.
    pub(crate) fn place_polls(&mut self, order: &Order) {
        if self.options.never_poll {
            return;
        }
        // Whether every path from the entry, or from the last loop header, has polled.
        let mut polled_after = vec![false; self.blocks.len()];
        for &label in &order.blocks {
            let mut polled = label != Self::ENTRY
                && !order.places[label].is_header
                && order
                    .predecessors(label)
                    .iter()
                    .all(|before| polled_after[before.index()]);
            for instruction in &mut self.instructions[self.blocks[label].body.range()] {
                if instruction.op == Op::TailPoll && !polled {
                    instruction.op = Op::Poll;
                }
                polled |= matches!(instruction.op, Op::Alloc | Op::Poll);
            }
            polled_after[label.index()] = polled;
            self[label].polls_back_edge = !polled;
        }
    }
}

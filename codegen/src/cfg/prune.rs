//! Drops instructions whose results are unused. Selection leaves many on purpose.

use windrow_ir::EntityRef;

use super::{Cfg, Op, Order, Span};

impl Cfg {
    /// One backward pass is enough, since a definition precedes its uses in `order`.
    pub(crate) fn prune(&mut self, order: &Order) {
        let mut used = vec![false; self.classes.len()];
        used[self.locals.range()].fill(true);
        let note = |used: &mut [bool], args: Span| {
            for var in self.operands[args.range()]
                .iter()
                .filter_map(|arg| arg.var())
            {
                used[var.index()] = true;
            }
        };
        for &label in order.blocks.iter().rev() {
            let block = &mut self.blocks[label];
            note(&mut used, block.exit.args);
            let body = block.body.range();
            let (mut first, mut fills_block) = (body.end, false);
            for index in body.clone().rev() {
                let instruction = self.instructions[index];
                let needed = match instruction.op {
                    Op::Alloc => std::mem::take(&mut fills_block),
                    op => {
                        !op.is_pure() || instruction.result.var().is_some_and(|v| used[v.index()])
                    }
                };
                if needed {
                    fills_block |= matches!(instruction.op, Op::Init(_));
                    note(&mut used, instruction.args);
                    first -= 1;
                    self.instructions[first] = instruction;
                }
            }
            block.body = Span::new(first, body.end);
        }
    }
}

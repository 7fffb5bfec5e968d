//! Puts moves on the edges whose two ends disagree, and polls on those that close loops.

use windrow_ir::EntityRef;

use super::Allocator;
use super::moves::Moves;
use crate::cfg::{Class, Label, Op, Operand, Operands, Span};

impl Allocator<'_> {
    /// Also gives the blocks their layout.
    pub(super) fn connect(&mut self) {
        let order = self.order;
        let mut ranked = Vec::with_capacity(2 * order.blocks.len());
        let mut detours: Vec<Label> = self.cfg.blocks.keys().collect();
        for &from in &order.blocks {
            let rank = 3 * order.position(from) + 1;
            ranked.push((rank, from));
            self.position = self.live.extents[from.index()].range().end as u32 - 1;
            let mut has_detours = false;
            for &to in order.successors(from) {
                let first = self.cfg.instructions.len();
                if !self.cfg[to].is_handler {
                    self.cross(from, to);
                }
                let body = Span::new(first, self.cfg.instructions.len());
                detours[to.index()] = to;
                if !body.is_empty() {
                    let detour = self.cfg.split_edge(from, to, body);
                    (detours[to.index()], has_detours) = (detour, true);
                    let follows =
                        self.cfg[from].successors.len() == 1 || order.is_back_edge(from, to);
                    ranked.push((
                        if follows {
                            rank + 1
                        } else {
                            3 * order.position(to)
                        },
                        detour,
                    ));
                }
            }
            if has_detours {
                for successor in &mut self.cfg[from].successors {
                    *successor = detours[successor.index()];
                }
            }
        }
        ranked.sort_unstable();
        self.cfg.layout = ranked.into_iter().map(|(_, label)| label).collect();
        for block in self.cfg.blocks.values_mut() {
            block.params = Span::default();
        }
    }

    fn cross(&mut self, from: Label, to: Label) {
        let params = self.cfg[to].params.range();
        // Such a block starts just as its predecessor ends.
        if params.is_empty() && self.order.predecessors(to).len() == 1 {
            return;
        }
        let polls = self.cfg[from].polls_back_edge && self.order.is_back_edge(from, to);
        let passed = self.passed(from, to);
        let (mut moves, mut roots) = (Moves::new(), Operands::new());
        for index in self.boundaries[to.index()].entry.range() {
            let home = self.homes[index];
            let source = match params.contains(&home.var.index()) {
                true => passed[home.var.index() - params.start],
                false => Operand::Var(home.var),
            };
            let (source, is_in_place) = match source {
                Operand::Var(var) => {
                    let old = self.home_after(from, var);
                    let source = old.reg.map_or_else(|| self.slot(var), Operand::Reg);
                    (source, old.is_saved && var == home.var)
                }
                _ => (source, false),
            };
            let reg = home.reg.map(Operand::Reg);
            let slot = home.is_saved.then(|| self.slot(home.var));
            let wanted = reg.into_iter().chain(slot.filter(|_| !is_in_place));
            moves.extend(wanted.map(|place| (place, source)));
            if polls && self.cfg.classes[home.var] == Class::Value {
                roots.extend(reg.into_iter().chain(slot));
            }
        }
        self.copy_at_once(moves);
        if polls {
            self.emit(Op::Poll, Operand::None, &roots);
        }
    }
}

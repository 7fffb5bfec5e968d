//! Makes the frame, and checks the stack, only on the paths that need them.

use smallvec::SmallVec;
use windrow_ir::EntityRef;

use super::{Cfg, Instruction, Label, Op, Operand, Span, Terminator};
use crate::Runtime;

/// The bytes that a function which calls no other may use without a check. OCaml 5 leaves 256,
/// and the stubs that it may enter need the rest.
const UNCHECKED_BYTES: i32 = 128;

/// The bytes of frame that the shared stack check makes room for.
pub(crate) const SMALL_FRAME: i32 = 96;

/// So many prologues after a branch are replaced by one before it.
const MOST_PROLOGUES: u32 = 3;

#[derive(Clone, Copy, Default)]
struct Needs {
    frame: bool,
    /// Whether every path from here that is not cold needs the frame.
    inevitable: bool,
    /// The prologues that such paths would hold.
    prologues: u32,
    /// Whether some predecessor has made the frame.
    inherits: bool,
    /// Whether some path from here may use the frame, or make a call.
    reaches_use: bool,
    reaches_call: bool,
}

impl Cfg {
    /// Adds prologues, epilogues and stack checks to an allocated graph.
    pub(crate) fn place_frame(&mut self, runtime: &Runtime) {
        if (runtime.machine().frame_alignment)(runtime) == 16 {
            self.slots |= 1;
        }
        self.deepest = 8 * self.slots as i32 + self.set_stack_offsets();
        let mut needs = self.needs();
        self.spread_frame(&mut needs);

        let old_layout = std::mem::take(&mut self.layout);
        let always_checks = self.deepest > UNCHECKED_BYTES;
        let prologue = |needs: Needs| match runtime.fibers {
            Some(_) if always_checks || needs.reaches_call => &[Op::StackCheck, Op::Prologue][..],
            _ => &[Op::Prologue],
        };
        // The block that makes or frees the frame, for the ways into a block that need it done.
        let mut entrances = vec![None; self.blocks.len()];
        for &label in &old_layout {
            for index in 0..self[label].successors.len() {
                let next = self[label].successors[index];
                let (is_framed, theirs) = (needs[label.index()].frame, needs[next.index()]);
                if is_framed != theirs.inherits {
                    self[label].successors[index] =
                        *entrances[next.index()].get_or_insert_with(|| {
                            let entrance = self.split_edge(next, next, Span::default());
                            self[entrance].framed = is_framed;
                            self.insert(
                                entrance,
                                0,
                                if is_framed {
                                    &[Op::Epilogue]
                                } else {
                                    prologue(theirs)
                                },
                            );
                            entrance
                        });
                }
            }
        }
        for label in old_layout {
            self.layout.extend(entrances[label.index()]);
            self.layout.push(label);
            let own = needs[label.index()];
            self[label].framed = own.inherits;
            if own.frame && !own.inherits {
                let before = self
                    .body(label)
                    .iter()
                    .take_while(|it| !self.needs_frame(it));
                self.insert(label, before.count(), prologue(own));
            }
            if own.frame
                && matches!(
                    self[label].exit.terminator,
                    Terminator::Return | Terminator::TailCall(_)
                )
            {
                self.insert(label, self.body(label).len(), &[Op::Epilogue]);
            }
        }
    }

    fn insert(&mut self, label: Label, index: usize, ops: &[Op]) {
        let (old, start) = (self[label].body.range(), self.instructions.len());
        self.instructions
            .extend_from_within(old.start..old.start + index);
        self.instructions.extend(ops.iter().map(|&op| Instruction {
            op,
            result: Operand::None,
            args: Span::default(),
            stamp: None.into(),
        }));
        self.instructions
            .extend_from_within(old.start + index..old.end);
        self[label].body = Span::new(start, self.instructions.len());
    }

    /// Gives the greatest offset. A block's depends only on the handlers around it.
    fn set_stack_offsets(&mut self) -> i32 {
        let mut greatest = 0;
        for index in 0..self.layout.len() {
            let label = self.layout[index];
            let offset = self[label]
                .handler
                .map_or(0, |handler| self[handler].stack_offset + 16);
            self[label].stack_offset = offset;
            if let Some(handler) = self.pushed_handler(label) {
                self[handler].stack_offset = offset;
            }
            let pushed = self[label]
                .exit
                .terminator
                .external()
                .map_or(0, |call| call.pushed);
            greatest = greatest.max(offset + 8 * pushed as i32);
        }
        greatest
    }

    /// An allocation counts, since a stack check may raise and so cannot leave a block unfilled.
    fn needs_frame(&self, instruction: &Instruction) -> bool {
        instruction.op == Op::Alloc || self.touches_frame(instruction)
    }

    fn touches_frame(&self, instruction: &Instruction) -> bool {
        instruction.op.stack_effect() != 0
            || is_slot(&instruction.result)
            || self.args(instruction.args).iter().any(is_slot)
    }

    fn uses_frame(&self, label: Label) -> bool {
        let exit = &self[label].exit;
        matches!(exit.terminator, Terminator::Call(_))
            || self[label].handler.is_some()
            || self
                .args(exit.args)
                .iter()
                .chain(self.args(exit.live))
                .any(is_slot)
            || self
                .body(label)
                .iter()
                .any(|instruction| self.touches_frame(instruction))
    }

    fn next_blocks(&self, label: Label) -> impl Iterator<Item = Label> {
        self[label]
            .successors
            .iter()
            .copied()
            .chain(self.pushed_handler(label))
    }

    fn needs(&self) -> Vec<Needs> {
        let mut needs = vec![Needs::default(); self.blocks.len()];
        let calls = |label: Label| matches!(self[label].exit.terminator, Terminator::Call(_));
        let has_calls = self.layout.iter().any(|&label| calls(label));
        // The last block to count each one, which also says that it has been seen.
        let mut counted_by = vec![None; self.blocks.len()];
        for &label in self.layout.iter().rev() {
            let mut own = Needs {
                reaches_call: calls(label),
                ..Needs::default()
            };
            let mut ways = 0;
            let mut inevitable_ways = 0;
            for next in self.next_blocks(label) {
                let theirs = needs[next.index()];
                let counter = &mut counted_by[next.index()];
                own.reaches_call |= counter.map_or(has_calls, |_| theirs.reaches_call);
                own.reaches_use |= counter.is_none() || theirs.reaches_use;
                let is_new = counter
                    .as_mut()
                    .is_none_or(|by| std::mem::replace(by, label) != label);
                if is_new && (self[label].cold || !self[next].cold) {
                    ways += 1;
                    inevitable_ways += u32::from(theirs.inevitable);
                    // Where ways join, only the first to be seen counts what follows.
                    own.prologues += std::mem::take(&mut needs[next.index()].prologues);
                }
            }
            own.inevitable = ways > 0 && ways == inevitable_ways;
            own.frame = own.prologues >= MOST_PROLOGUES
                || own.inevitable && ways > 1
                || self.uses_frame(label);
            if own.frame {
                (own.inevitable, own.prologues, own.reaches_use) = (true, 1, true);
            }
            needs[label.index()] = own;
            counted_by[label.index()] = Some(label);
        }
        needs
    }

    /// Once made, the frame lasts until the function ends, or joins a path that has no use for it.
    fn spread_frame(&self, needs: &mut [Needs]) {
        let framed = self
            .layout
            .iter()
            .copied()
            .filter(|label| needs[label.index()].frame);
        let mut pending: SmallVec<[Label; 32]> = framed.collect();
        while let Some(label) = pending.pop() {
            for next in self.next_blocks(label) {
                needs[next.index()].inherits = true;
                if !std::mem::replace(&mut needs[next.index()].frame, true) {
                    pending.push(next);
                }
            }
        }
        for &label in &self.layout {
            for next in self.next_blocks(label) {
                if !needs[label.index()].frame && !needs[next.index()].reaches_use {
                    (needs[next.index()].frame, needs[next.index()].inherits) = (false, false);
                }
            }
        }
    }
}

fn is_slot(operand: &Operand) -> bool {
    matches!(operand, Operand::Slot(_))
}

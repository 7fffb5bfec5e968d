//! Makes the frame, and pushes a C function's arguments below it.

use super::Emitter;
use crate::arm64::{ADDRESS, At, Flags, LINK, SP, ZERO};
use crate::cfg::{Instruction, Op, Operand, SMALL_FRAME};
use crate::emit::Errand;
use crate::target::Stub;

impl<'a> Emitter<'a> {
    /// Makes the frame, by pushing what is about to be saved at its top. Gives what is left to do.
    ///
    /// The stack is checked once the return address is safe from the call that grows it.
    pub(super) fn prologue(&mut self, rest: &'a [Instruction], checks: bool) -> &'a [Instruction] {
        let mut saves = self.saves(rest).into_vec();
        let rest = &rest[saves.len()..];
        // Of two saves to one slot, only the later counts.
        saves.reverse();
        saves.dedup_by_key(|save| save.0);
        let mut take = |slot| saves.pop_if(|save| save.0 == slot && !save.1.is_float());
        self.asm.push_pair([take(0).map_or(ZERO, |it| it.1), LINK]);
        if checks {
            self.check_stack();
        }
        while let Some((slot, high)) = take(self.asm.depth() as u32 / 8) {
            let low = take(slot + 1).map_or(ZERO, |it| it.1);
            self.asm.push_pair([low, high]);
        }
        self.asm.move_stack(self.frame_bytes());
        for run in saves.chunk_by(|low, high| low.0 == high.0 + 1) {
            let words: Vec<_> = run.iter().map(|save| Operand::Reg(save.1)).collect();
            self.store_run(SP, self.slot_offset(run[0].0), &words);
        }
        rest
    }

    fn check_stack(&mut self) {
        if self.is_compact() && self.cfg.deepest <= SMALL_FRAME {
            return self.asm.call(Stub::CheckStack);
        }
        self.asm.compare_stack(self.runtime, self.cfg.deepest);
        self.detour_if(Flags::LO.into(), Errand::GrowStack);
    }

    pub(super) fn grow_stack(&mut self) {
        if self.cfg.deepest <= SMALL_FRAME {
            return self.asm.call(Stub::CheckStack);
        }
        (self.asm).load_constant(ADDRESS, (self.cfg.deepest / 8).into());
        self.asm.call(Stub::GrowStack);
    }

    /// A call has an even number of these, and the first of each two makes room for both.
    pub(super) fn push(&mut self, value: Operand, rest: &[Instruction]) {
        let is_first = rest.iter().filter(|it| it.op == Op::Push).count() % 2 == 1;
        if is_first {
            self.asm.move_stack(self.asm.depth() + 16);
        }
        self.store(value, At::Offset(SP, if is_first { 8 } else { 0 }));
    }
}

//! Frames, handlers and the way to the system stack.
//!
//! At a depth of zero the return address is in its register. At any other it is the top word of the
//! frame, where the runtime looks for it, and the stack pointer is a multiple of 16.

use super::jumps::Transfer;
use super::memory::suits_pair;
use super::{Assembler, At, DOMAIN, HANDLER, LINK, Reg, SAVED_SP, SCRATCH, SP, ZERO};
use crate::Runtime;
use crate::machine::Cfa;
use crate::runtime::Fibers;

/// The depth of the least frame.
pub(super) const ONE_SLOT: i32 = 8;

pub(super) fn fibers(runtime: &Runtime) -> Fibers {
    runtime.fibers.expect("only OCaml 5 is supported")
}

impl Assembler<'_> {
    /// The first goes lower. Where there is no frame, the second must be the return address.
    pub(super) fn push_pair(&mut self, pair: [Reg; 2]) {
        self.store_pair(pair, At::Before(SP, -16));
        self.set_depth(match self.depth() {
            0 => ONE_SLOT,
            depth => depth + 16,
        });
    }

    /// Frees the frame, and loads its top slot into a word's register, which may be [`ZERO`].
    pub(super) fn leave_frame(&mut self, top: Reg) {
        if !suits_pair(self.depth() - 8) {
            self.move_stack(ONE_SLOT);
        }
        match self.depth() {
            ONE_SLOT => self.load_pair([top, LINK], At::After(SP, 16)),
            depth => {
                self.load_pair([top, LINK], At::Offset(SP, depth - 8));
                self.add(SP, SP, (depth + 8).into());
            }
        }
        self.set_depth(0);
    }

    /// Moves the stack pointer to so many bytes below the return address.
    pub(super) fn move_stack(&mut self, depth: i32) {
        while self.depth() != depth {
            match (self.depth(), self.depth() - depth) {
                (0, _) => self.push_pair([ZERO, LINK]),
                _ if depth == 0 => self.leave_frame(ZERO),
                (from, step) => {
                    let step = if step.abs() < 0x1000 {
                        step
                    } else {
                        step - step % 0x1000
                    };
                    self.add(SP, SP, step.into());
                    self.set_depth(from - step);
                }
            }
        }
    }

    /// Runs `call` in a frame, since a call overwrites the return address.
    pub(super) fn framed(&mut self, call: impl FnOnce(&mut Self)) {
        let depth = self.depth();
        self.move_stack(depth.max(ONE_SLOT));
        call(self);
        self.move_stack(depth);
    }

    /// Sets the flags to "lower" if the stack lacks room for so many more bytes.
    pub(super) fn compare_stack(&mut self, runtime: &Runtime, bytes: i32) {
        let fibers = fibers(runtime);
        let reserved = 8 * (fibers.threshold_words + fibers.context_words);
        self.load(SCRATCH, At::Offset(DOMAIN, fibers.current_stack));
        self.add(SCRATCH, SCRATCH, (bytes + reserved).into());
        self.compare_stack_pointer(SCRATCH);
    }

    /// Runs `call` on the system stack, from a frame. It overwrites [`SAVED_SP`].
    pub(super) fn on_system_stack(&mut self, runtime: &Runtime, call: impl FnOnce(&mut Self)) {
        let depth = self.depth();
        self.add(SAVED_SP, SP, 0);
        self.set_cfa(Cfa::Saved(depth));
        self.load(SCRATCH, At::Offset(DOMAIN, fibers(runtime).c_stack));
        self.add(SP, SCRATCH, 0);
        call(self);
        self.add(SP, SAVED_SP, 0);
        self.set_depth(depth);
    }

    /// Pops the innermost handler, and leaves its address in the scratch register.
    pub(super) fn unwind_to_handler(&mut self) {
        self.add(SP, HANDLER, 0);
        self.pop_handler();
    }

    pub(super) fn pop_handler(&mut self) {
        self.load_pair([HANDLER, SCRATCH], At::After(SP, 16));
    }

    pub(super) fn raise(&mut self) {
        self.unwind_to_handler();
        self.transfer_through(Transfer::Jump, SCRATCH);
    }
}

//! Ways into the runtime.

use super::barrier::call_preserving;
use crate::Runtime;
use crate::arm64::jumps::Transfer;
use crate::arm64::stack::fibers;
use crate::arm64::{
    ADDRESS, Assembler, At, C_FUNCTION, Condition, DOMAIN, FRAME, Flags, LINK, Reach, SCRATCH, X0,
    X1, X3, YOUNG, ZERO,
};
use crate::cfg::SMALL_FRAME;
use crate::stubs::{STRESS_CALLS_PER_SLICE, UNREACHABLE_MESSAGE};
use crate::target::{Foreign, RuntimeSymbol, Stub, Target};

impl Assembler<'_> {
    /// Moves the allocation pointer down, and compares it with its limit.
    pub(in crate::arm64) fn take_young(&mut self, runtime: &Runtime, bytes: i32) {
        self.load(SCRATCH, At::Offset(DOMAIN, runtime.state.young_limit));
        self.add(YOUNG, YOUNG, (-bytes).into());
        self.compare(YOUNG, SCRATCH);
    }

    fn return_unless(&mut self, flags: Flags) {
        let rest = self.mark();
        self.jump_if(flags.into(), rest);
        self.ret();
        self.bind(rest);
    }
}

pub(super) fn call_c(asm: &mut Assembler<'_>, function: Foreign) {
    asm.load_function(C_FUNCTION, Target::Foreign(function));
    asm.leave_for(RuntimeSymbol::CCall);
}

pub(super) fn call_no_alloc(asm: &mut Assembler<'_>, runtime: &Runtime, function: Foreign) {
    asm.framed(|asm| asm.on_system_stack(runtime, |asm| asm.call(Target::Foreign(function))));
    asm.ret();
}

pub(super) fn allocate(asm: &mut Assembler<'_>, runtime: &Runtime, words: u32) {
    asm.take_young(runtime, 8 * words as i32);
    asm.return_unless(Flags::LO);
    asm.leave_for(RuntimeSymbol::CallGc);
}

pub(super) fn raise_traced(asm: &mut Assembler<'_>, runtime: &Runtime, extends: bool) {
    let traced = asm.mark();
    asm.load(SCRATCH, At::Offset(DOMAIN, runtime.state.backtrace_active));
    asm.jump_if(Condition::IsZero(SCRATCH, false), traced);
    asm.raise();
    asm.bind(traced);
    asm.leave_for(match extends {
        true => RuntimeSymbol::ReraiseExn,
        false => RuntimeSymbol::RaiseExn,
    });
}

pub(super) fn check_stack(asm: &mut Assembler<'_>, runtime: &Runtime) {
    asm.compare_stack(runtime, SMALL_FRAME);
    asm.return_unless(Flags::LO);
    asm.load_constant(ADDRESS, (SMALL_FRAME / 8).into());
    asm.leave_for(Stub::GrowStack);
}

/// The count of words is in [`ADDRESS`].
pub(super) fn grow_stack(asm: &mut Assembler<'_>, runtime: &Runtime) {
    asm.add(ADDRESS, ADDRESS, fibers(runtime).threshold_words.into());
    asm.push_pair([ADDRESS, LINK]);
    asm.call(RuntimeSymbol::CallReallocStack);
    asm.leave_frame(ZERO);
    asm.ret();
}

/// Applies the fourth argument to the first. A runtime with frame pointers follows their chain when it
/// moves a stack, so it ends here, and overwrites the spare word of this frame on each resumption.
pub(super) fn start_fiber(asm: &mut Assembler<'_>) {
    asm.framed(|asm| {
        asm.copy(FRAME, ZERO);
        asm.copy(X1, X3);
        asm.load(SCRATCH, At::Offset(X1, 0));
        asm.transfer_through(Transfer::Call, SCRATCH);
        asm.describe_frame(&[], None, None);
    });
    asm.ret();
}

pub(super) fn stress(asm: &mut Assembler<'_>, runtime: &Runtime) {
    call_preserving(asm, runtime, |asm| {
        asm.load_constant(X0, 1);
        asm.load_constant(X1, STRESS_CALLS_PER_SLICE);
        asm.call(RuntimeSymbol::AdjustGcSpeed);
        asm.call(RuntimeSymbol::RequestMinorGc);
    });
    asm.ret();
}

pub(super) fn invalid(asm: &mut Assembler<'_>, runtime: &Runtime) {
    let message = asm.mark();
    asm.reach(Reach::Address, message);
    asm.copy(X0, SCRATCH);
    call_no_alloc(asm, runtime, Foreign::Runtime(RuntimeSymbol::FatalError));
    asm.bind(message);
    asm.text(UNREACHABLE_MESSAGE);
}

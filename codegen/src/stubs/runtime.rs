//! Ways into the runtime.

use crate::Runtime;
use crate::cfg::SMALL_FRAME;
use crate::emit::{compare_stack, unwind_to_handler};
use crate::runtime::Fibers;
use crate::target::{Foreign, RuntimeSymbol, Stub, Target};
use crate::x86::{
    Alu, Assembler, Cfa, Condition, DOMAIN, RAX, RBP, RBX, RDI, RSI, RSP, Rm, SCRATCH, Size, Unary,
    YOUNG, opcode,
};

pub(super) fn call_c(asm: &mut Assembler<'_>, function: Foreign) {
    asm.load(RAX, Rm::AddressOf(Target::Foreign(function)));
    asm.leave_for(RuntimeSymbol::CCall);
}

/// Moves to the system stack, aligned for C, and keeps the way back in `rbx`.
pub(super) fn enter_c(asm: &mut Assembler<'_>, fibers: Option<Fibers>) {
    asm.push(RBX);
    asm.load(RBX, RSP);
    asm.set_cfa(Cfa::Saved(asm.depth()));
    match fibers {
        Some(fibers) => asm.load(RSP, Rm::At(DOMAIN, fibers.c_stack)),
        None => asm.alu_constant(Alu::And, Size::Quad, RSP, -16),
    }
}

pub(super) fn leave_c(asm: &mut Assembler<'_>) {
    asm.load(RSP, RBX);
    asm.set_depth(asm.depth());
    asm.pop(RBX);
}

pub(super) fn call_no_alloc(asm: &mut Assembler<'_>, fibers: Fibers, function: Foreign) {
    enter_c(asm, Some(fibers));
    asm.call(Target::Foreign(function));
    leave_c(asm);
    asm.ret();
}

pub(super) fn allocate(asm: &mut Assembler<'_>, runtime: &Runtime, words: u32) {
    asm.alu_constant(Alu::Sub, Size::Quad, YOUNG, 8 * words as i32);
    asm.alu(Alu::Cmp, YOUNG, Rm::At(DOMAIN, runtime.state.young_limit));
    asm.leave_if(Condition::Below, RuntimeSymbol::CallGc);
    asm.ret();
}

pub(super) fn raise(asm: &mut Assembler<'_>, runtime: &Runtime) {
    unwind_to_handler(asm, runtime);
    asm.unary(Unary::Jump, SCRATCH);
}

pub(super) fn check_stack(asm: &mut Assembler<'_>, fibers: Fibers) {
    compare_stack(asm, fibers, SMALL_FRAME);
    asm.load_constant(SCRATCH, (SMALL_FRAME / 8).into());
    asm.leave_if(Condition::Below, Stub::GrowStack);
    asm.ret();
}

/// A runtime with frame pointers relocates their chain when it moves a stack. Zero ends it.
pub(super) fn grow_stack(asm: &mut Assembler<'_>, fibers: Fibers) {
    asm.push(RBP);
    asm.op(opcode::ZERO, RBP, RBP);
    asm.add(SCRATCH, fibers.threshold_words);
    asm.push(SCRATCH);
    asm.call(RuntimeSymbol::CallReallocStack);
    asm.pop(SCRATCH);
    asm.pop(RBP);
    asm.ret();
}

/// Applies the closure in `rsi`. A runtime with frame pointers overwrites the first word of a
/// fiber's first frame whenever it is resumed, so that word must be spare.
pub(super) fn start_fiber(asm: &mut Assembler<'_>) {
    asm.push(RBP);
    asm.load(RBX, RSI);
    asm.unary(Unary::Call, Rm::At(RBX, 0));
    asm.describe_frame(&[], None, None);
    asm.pop(RBP);
    asm.ret();
}

pub(super) fn invalid(asm: &mut Assembler<'_>, runtime: &Runtime) {
    let message = asm.mark();
    enter_c(asm, runtime.fibers);
    asm.lea(RDI, Rm::Local(message));
    asm.op(opcode::ZERO, RAX, RAX);
    asm.call(RuntimeSymbol::FatalError);
    asm.bind(message);
    asm.text("reached code that Windrow compiled as unreachable");
}

//! Ways into the runtime.

use super::barrier::call_preserving;
use crate::Runtime;
use crate::cfg::SMALL_FRAME;
use crate::machine::Cfa;
use crate::runtime::Fibers;
use crate::stubs::{STRESS_CALLS_PER_SLICE, UNREACHABLE_MESSAGE};
use crate::target::{Foreign, RuntimeSymbol, Stub, Target};
use crate::x86::emit::{compare_stack, test_backtraces, unwind_to_handler};
use crate::x86::{
    Alu, Assembler, Condition, DOMAIN, RAX, RBP, RBX, RDI, RDX, RSI, RSP, Rm, SCRATCH, Size, Unary,
    YOUNG, opcode,
};

pub(super) fn call_c(asm: &mut Assembler<'_>, runtime: &Runtime, function: Foreign) {
    if runtime.follows_frame_chain() {
        asm.op(opcode::ZERO, RBP, RBP);
    }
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

/// OCaml 4 raises `Stack_overflow` only for a fault in OCaml code, just below the stack pointer.
/// This takes there the fault that a C function would take.
pub(super) fn probe_stack(asm: &mut Assembler<'_>) {
    // It covers the dynamic loader, which saves every vector register to resolve a symbol.
    const ROOM_FOR_C: i32 = 16 << 10;
    let depth = asm.depth();
    asm.add(RSP, -ROOM_FOR_C);
    asm.set_depth(depth + ROOM_FOR_C);
    asm.alu(Alu::Cmp, RAX, Rm::At(RSP, 0));
    asm.add(RSP, ROOM_FOR_C);
    asm.set_depth(depth);
}

pub(super) fn call_no_alloc(asm: &mut Assembler<'_>, fibers: Option<Fibers>, function: Foreign) {
    if fibers.is_none() {
        probe_stack(asm);
        return asm.leave_for(Target::Foreign(function));
    }
    enter_c(asm, fibers);
    asm.call(Target::Foreign(function));
    leave_c(asm);
    asm.ret();
}

/// The caller takes `rbp` back from the scratch register.
fn end_frame_chain(asm: &mut Assembler<'_>) {
    asm.load(SCRATCH, RBP);
    asm.op(opcode::ZERO, RBP, RBP);
}

pub(super) fn collect(asm: &mut Assembler<'_>) {
    end_frame_chain(asm);
    asm.leave_for(RuntimeSymbol::CallGc);
}

pub(super) fn allocate(asm: &mut Assembler<'_>, runtime: &Runtime, words: u32) {
    if runtime.follows_frame_chain() {
        end_frame_chain(asm);
    }
    asm.alu_constant(Alu::Sub, Size::Quad, YOUNG, 8 * words as i32);
    asm.alu(Alu::Cmp, YOUNG, Rm::At(DOMAIN, runtime.state.young_limit));
    asm.leave_if(Condition::Below, RuntimeSymbol::CallGc);
    asm.ret();
}

pub(super) fn raise(asm: &mut Assembler<'_>, runtime: &Runtime) {
    unwind_to_handler(asm, runtime);
    asm.unary(Unary::Jump, SCRATCH);
}

/// The runtime's own raise ends in a `ret` that is always mispredicted, so it runs only to record a backtrace.
pub(super) fn raise_traced(asm: &mut Assembler<'_>, runtime: &Runtime, extends: bool) {
    let traced = asm.mark();
    test_backtraces(asm, runtime);
    asm.jump_if(Condition::NotEqual, traced);
    raise(asm, runtime);
    asm.bind(traced);
    asm.set_depth(0);
    if !extends && runtime.fibers.is_none() {
        asm.store_constant(Size::Quad, Rm::At(DOMAIN, runtime.state.backtrace_pos), 0);
    }
    asm.leave_for(match extends && runtime.fibers.is_some() {
        true => RuntimeSymbol::ReraiseExn,
        false => RuntimeSymbol::RaiseExn,
    });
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

/// OCaml 4.13 raises `Stack_overflow` with the allocation pointer of the last C call, so that later
/// blocks are overwritten. This wraps its signal handler in one that saves the pointer first.
/// Gives the number of private words that it uses.
pub(super) fn guard_overflow(asm: &mut Assembler<'_>, runtime: &Runtime) -> u32 {
    const SIGSEGV: i64 = 11;
    const SIGACTION_BYTES: i32 = 160;
    const R15_IN_CONTEXT: i32 = 96;
    let [wrapped, domain] = [0, 1].map(|word| Rm::Static(Target::OwnCache(word), 0));
    let sigaction = |asm: &mut Assembler<'_>, given, absent| {
        asm.load_constant(RDI, SIGSEGV);
        asm.load(given, RSP);
        asm.load_constant(absent, 0);
        asm.call(RuntimeSymbol::Sigaction);
    };
    let handler = asm.mark();
    enter_c(asm, None);
    asm.add(RSP, -SIGACTION_BYTES);
    sigaction(asm, RDX, RSI);
    asm.load(RAX, Rm::At(RSP, 0));
    asm.store(wrapped, RAX);
    asm.store(domain, DOMAIN);
    asm.lea(RAX, Rm::Local(handler));
    asm.store(Rm::At(RSP, 0), RAX);
    sigaction(asm, RSI, RDX);
    leave_c(asm);
    asm.ret();

    // A fault outside OCaml code ends the process, whatever is saved here.
    asm.bind(handler);
    asm.load(RAX, domain);
    asm.load(SCRATCH, Rm::At(RDX, R15_IN_CONTEXT));
    asm.store(Rm::At(RAX, runtime.state.young_ptr), SCRATCH);
    asm.unary(Unary::Jump, wrapped);
    2
}

pub(super) fn stress(asm: &mut Assembler<'_>, runtime: &Runtime) {
    call_preserving(asm, runtime, |asm| {
        asm.load_constant(RDI, 1);
        asm.load_constant(RSI, STRESS_CALLS_PER_SLICE);
        asm.call(RuntimeSymbol::AdjustGcSpeed);
        asm.call(RuntimeSymbol::RequestMinorGc);
    });
    asm.ret();
}

pub(super) fn invalid(asm: &mut Assembler<'_>, runtime: &Runtime) {
    let message = asm.mark();
    enter_c(asm, runtime.fibers);
    asm.lea(RDI, Rm::Local(message));
    asm.op(opcode::ZERO, RAX, RAX);
    asm.call(RuntimeSymbol::FatalError);
    asm.bind(message);
    asm.text(UNREACHABLE_MESSAGE);
}

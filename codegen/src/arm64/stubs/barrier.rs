//! The write barrier. It does what `caml_modify` does, but keeps every register that is allocated,
//! and stays off the system stack in the common cases. The field's address is in [`ADDRESS`].

use crate::Runtime;
use crate::arm64::{
    ADDRESS, ALLOCATABLE, Access, Assembler, At, Condition, DOMAIN, FLOAT_SCRATCH, Flags, LINK,
    REGISTERS, Reg, SAVED_SP, SCRATCH, SP, SPARE, X0, X1, X2, ZERO,
};
use crate::cfg::{Arith, Chunk};
use crate::machine::Mark;
use crate::runtime::Marking;
use crate::target::{RuntimeSymbol, Stub};
use crate::value::COLOUR_BITS;

const FIELD: At = At::Offset(ADDRESS, 0);

/// Jumps to `old` unless `address` is in a minor heap.
fn unless_young(asm: &mut Assembler<'_>, address: Reg, old: Mark) {
    for (bound, beyond) in [
        (RuntimeSymbol::MinorHeapsEnd, Flags::HS),
        (RuntimeSymbol::MinorHeapsStart, Flags::LS),
    ] {
        asm.load(SPARE, At::Static(bound.into(), 0));
        asm.compare(address, SPARE);
        asm.jump_if(beyond.into(), old);
    }
}

pub(super) fn modify(asm: &mut Assembler<'_>, runtime: &Runtime, value: Reg) {
    let Marking::Unmarked { colour, idle_phase } = runtime.barrier.marking else {
        unreachable!("only OCaml 5 is supported");
    };
    let [old_block, old_pointer, darken, marked, store] = [(); 5].map(|()| asm.mark());
    let old = SCRATCH;
    unless_young(asm, ADDRESS, old_block);
    asm.bind(store);
    asm.publish(value, ADDRESS);
    asm.ret();

    asm.bind(old_block);
    asm.load(old, FIELD);
    asm.jump_if(Condition::HasBit(old, 0, true), marked);
    unless_young(asm, old, old_pointer);
    // The field held a young value, and so is remembered already.
    asm.publish(value, ADDRESS);
    asm.ret();

    asm.bind(old_pointer);
    if let Some(phase) = idle_phase {
        let current = At::Static(RuntimeSymbol::GcPhase.into(), 0);
        asm.access(Access::load(Chunk::U32, SPARE), SPARE, current);
        asm.compare_with(SPARE, phase.into());
        asm.jump_if(Flags::EQ.into(), marked);
    }
    asm.load(old, At::Offset(old, -8));
    asm.op_with(Arith::And, SPARE, old, u8::MAX.into());
    asm.compare_with(SPARE, windrow_ir::tag::INFIX.into());
    asm.jump_if(Flags::EQ.into(), darken);
    asm.op_with(Arith::And, old, old, COLOUR_BITS.into());
    let unmarked = At::Static(RuntimeSymbol::GlobalHeapState.into(), colour);
    asm.load(SPARE, unmarked);
    asm.compare(old, SPARE);
    asm.jump_if(Flags::NE.into(), marked);
    asm.bind(darken);
    asm.framed(|asm| asm.call(Stub::Darken));

    asm.bind(marked);
    asm.jump_if(Condition::HasBit(value, 0, true), store);
    unless_young(asm, value, store);
    asm.publish(value, ADDRESS);
    asm.leave_for(Stub::Remember);
}

/// Runs `call` on the system stack, from code with no frame, and restores every register that C may change.
pub(super) fn call_preserving(
    asm: &mut Assembler<'_>,
    runtime: &Runtime,
    call: impl FnOnce(&mut Assembler<'_>),
) {
    let lost = ALLOCATABLE & !REGISTERS.preserved_by_c & !SAVED_SP.bit() | ADDRESS.bit();
    let lost: Vec<Reg> = Reg::all_in(lost).collect();
    // There are 16 words, so no pair mixes the classes.
    let pairs = lost
        .chunks(2)
        .map(|pair| [pair[0], *pair.get(1).unwrap_or(&FLOAT_SCRATCH)]);
    asm.push_pair([SAVED_SP, LINK]);
    asm.on_system_stack(runtime, |asm| {
        (pairs.clone()).for_each(|pair| asm.store_pair(pair, At::Before(SP, -16)));
        call(asm);
        (pairs.rev()).for_each(|pair| asm.load_pair(pair, At::After(SP, 16)));
    });
    asm.leave_frame(SAVED_SP);
}

/// Marks the field's value.
pub(super) fn darken(asm: &mut Assembler<'_>, runtime: &Runtime) {
    call_preserving(asm, runtime, |asm| {
        asm.copy(X0, DOMAIN);
        asm.load(X1, FIELD);
        asm.copy(X2, ZERO);
        asm.call(RuntimeSymbol::Darken);
    });
    asm.ret();
}

/// Adds the field to the remembered set.
pub(super) fn remember(asm: &mut Assembler<'_>, runtime: &Runtime) {
    let table = At::Offset(DOMAIN, runtime.state.ref_table);
    let next = At::Offset(SPARE, runtime.barrier.table_next);
    let full = asm.mark();
    asm.load(SPARE, table);
    asm.load(SCRATCH, next);
    asm.load(SPARE, At::Offset(SPARE, runtime.barrier.table_limit));
    asm.compare(SCRATCH, SPARE);
    asm.jump_if(Flags::HS.into(), full);
    let has_room = asm.mark_here();
    asm.store(ADDRESS, At::After(SCRATCH, 8));
    asm.load(SPARE, table);
    asm.store(SCRATCH, next);
    asm.ret();

    asm.bind(full);
    call_preserving(asm, runtime, |asm| {
        asm.load(X0, table);
        asm.call(RuntimeSymbol::ReallocRefTable);
    });
    asm.load(SPARE, table);
    asm.load(SCRATCH, next);
    asm.jump(has_room);
}

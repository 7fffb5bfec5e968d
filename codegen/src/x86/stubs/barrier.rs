//! The write barrier. It does what `caml_modify` does, but keeps every register, stays off the
//! system stack in the common cases, and accepts static data on every runtime.

use super::runtime::{enter_c, leave_c, probe_stack};
use crate::Runtime;
use crate::machine::Mark;
use crate::runtime::Marking;
use crate::target::{RuntimeSymbol, Stub};
use crate::value::COLOUR_BITS;
use crate::x86::{
    Alu, Assembler, Condition, DOMAIN, R8, R9, R10, RAX, RCX, RDI, RDX, RSI, RSP, Reg, Rm, SCRATCH,
    Size, opcode,
};

/// Jumps to `old` unless `address` is in a minor heap.
fn unless_young(asm: &mut Assembler<'_>, runtime: &Runtime, address: Reg, old: Mark) {
    let [start, end] = match runtime.fibers {
        Some(_) => [RuntimeSymbol::MinorHeapsStart, RuntimeSymbol::MinorHeapsEnd]
            .map(|bound| Rm::Static(bound.into(), 0)),
        None => [runtime.state.young_start, runtime.state.young_end].map(|at| Rm::At(DOMAIN, at)),
    };
    asm.alu(Alu::Cmp, address, end);
    asm.jump_if(Condition::AboveOrEqual, old);
    asm.alu(Alu::Cmp, address, start);
    asm.jump_if(Condition::BelowOrEqual, old);
}

/// Stores `value` at the address in the scratch register.
pub(super) fn modify(asm: &mut Assembler<'_>, runtime: &Runtime, value: Reg) {
    let [old_block, old_pointer, marked, store] = [(); 4].map(|()| asm.mark());
    let (field, spare) = (Rm::At(SCRATCH, 0), if value == RAX { RCX } else { RAX });
    unless_young(asm, runtime, SCRATCH, old_block);
    asm.bind(store);
    asm.store(field, value);
    asm.ret();

    asm.bind(old_block);
    asm.push(spare);
    asm.load(spare, field);
    asm.test_parity(spare);
    asm.jump_if(Condition::NotEqual, marked);
    unless_young(asm, runtime, spare, old_pointer);
    // The field held a young value, and so is remembered already.
    asm.pop(spare);
    asm.store(field, value);
    asm.ret();

    asm.bind(old_pointer);
    asm.set_depth(8);
    let darken = asm.mark();
    let compare_phase = |asm: &mut Assembler<'_>, phase| {
        asm.alu_constant(
            Alu::Cmp,
            Size::Long,
            Rm::Static(RuntimeSymbol::GcPhase.into(), 0),
            phase,
        );
    };
    match runtime.barrier.marking {
        Marking::InPhase(phase) => compare_phase(asm, phase),
        Marking::Unmarked { colour, idle_phase } => {
            if let Some(phase) = idle_phase {
                compare_phase(asm, phase);
                asm.jump_if(Condition::Equal, marked);
            }
            asm.op(opcode::LOAD_U32, spare, Rm::At(spare, -8));
            asm.alu_constant(Alu::Cmp, Size::Byte, spare, windrow_ir::tag::INFIX.into());
            asm.jump_if(Condition::Equal, darken);
            asm.alu_constant(Alu::And, Size::Long, spare, COLOUR_BITS);
            asm.alu(
                Alu::Cmp,
                spare,
                Rm::Static(RuntimeSymbol::GlobalHeapState.into(), colour),
            );
        }
    }
    asm.jump_if(Condition::NotEqual, marked);
    asm.bind(darken);
    asm.call(Stub::Darken);
    asm.bind(marked);
    asm.pop(spare);

    asm.test_parity(value);
    asm.jump_if(Condition::NotEqual, store);
    unless_young(asm, runtime, value, store);
    if runtime.fibers.is_some() {
        asm.store(field, value);
        return asm.leave_for(Stub::Remember);
    }
    // The system stack can overflow in that call, which must not leave a store unremembered.
    asm.call(Stub::Remember);
    asm.store(field, value);
    asm.ret();
}

/// Runs `call` on the system stack, and restores every register that C may change.
pub(super) fn call_preserving(
    asm: &mut Assembler<'_>,
    runtime: &Runtime,
    call: impl FnOnce(&mut Assembler<'_>),
) {
    let floats = (0..15).map(Reg::float);
    let saved: Vec<Reg> = [RAX, RCX, RDX, RSI, RDI, R8, R9, R10, SCRATCH]
        .into_iter()
        .chain(floats)
        .collect();
    let places = || {
        saved
            .iter()
            .zip(0..)
            .map(|(&reg, index)| (reg, Rm::At(RSP, 8 * index)))
    };
    if runtime.fibers.is_none() {
        probe_stack(asm);
    }
    enter_c(asm, runtime.fibers);
    asm.add(RSP, -8 * saved.len().next_multiple_of(2) as i32);
    places().for_each(|(reg, place)| asm.store(place, reg));
    call(asm);
    places().for_each(|(reg, place)| asm.load(reg, place));
    leave_c(asm);
}

/// Marks the value at the address in the scratch register.
pub(super) fn darken(asm: &mut Assembler<'_>, runtime: &Runtime) {
    call_preserving(asm, runtime, |asm| {
        let (value, unused) = if runtime.fibers.is_some() {
            (RSI, RDX)
        } else {
            (RDI, RSI)
        };
        asm.load(RDI, DOMAIN);
        asm.load(value, Rm::At(SCRATCH, 0));
        asm.op(opcode::ZERO, unused, unused);
        asm.call(RuntimeSymbol::Darken);
    });
    asm.ret();
}

/// Adds the address in the scratch register to the remembered set.
pub(super) fn remember(asm: &mut Assembler<'_>, runtime: &Runtime) {
    let full = asm.mark();
    asm.push(RAX);
    asm.push(RCX);
    asm.load(RAX, Rm::At(DOMAIN, runtime.state.ref_table));
    asm.load(RCX, Rm::At(RAX, runtime.barrier.table_next));
    asm.alu(Alu::Cmp, RCX, Rm::At(RAX, runtime.barrier.table_limit));
    asm.jump_if(Condition::AboveOrEqual, full);
    let has_room = asm.mark_here();
    asm.store(Rm::At(RCX, 0), SCRATCH);
    asm.add(RCX, 8);
    asm.store(Rm::At(RAX, runtime.barrier.table_next), RCX);
    asm.pop(RCX);
    asm.pop(RAX);
    asm.ret();

    asm.bind(full);
    asm.set_depth(16);
    call_preserving(asm, runtime, |asm| {
        asm.load(RDI, RAX);
        asm.call(RuntimeSymbol::ReallocRefTable);
    });
    asm.load(RCX, Rm::At(RAX, runtime.barrier.table_next));
    asm.jump(has_room);
}

//! x86-64.

mod constraints;
#[cfg(test)]
mod disassembly;
mod effects;
mod emit;
mod encode;
mod jumps;
mod registers;
mod stubs;
#[cfg(test)]
mod tests;

use object::elf;

use crate::cfg::{Cfg, Op, Order};
#[cfg(test)]
use crate::machine::listing;
use crate::machine::{Fixup, Machine, ObjectFormat, Reg, Unwinding};
use encode::{Alu, Condition, Rm, Shift, Size, Unary, opcode};
use jumps::Jump;
use registers::*;

struct X86;

type Assembler<'a> = crate::machine::Assembler<'a, Jump>;

mod fixup {
    use super::{Fixup, elf};

    /// The distance to data.
    pub(super) const RELATIVE: Fixup = Fixup(elf::R_X86_64_PC32);
    /// The distance to code, which may be in a shared library.
    pub(super) const BRANCH: Fixup = Fixup(elf::R_X86_64_PLT32);
    /// The distance to a word that holds the address.
    pub(super) const INDIRECT: Fixup = Fixup(elf::R_X86_64_REX_GOTPCRELX);
    /// The offset from the thread pointer.
    pub(super) const THREAD_LOCAL: Fixup = Fixup(elf::R_X86_64_TPOFF32);
}

/// Every load acquires and every store releases, so plain ones keep OCaml's memory model.
fn select(cfg: &mut Cfg, _: &Order) {
    for instruction in &mut cfg.instructions {
        if let Op::Ordered(how, mode) = instruction.op {
            instruction.op = how.plain(mode);
        }
    }
}

pub(crate) static MACHINE: Machine = Machine {
    oldest: (4, 13),
    registers: REGISTERS,
    // OCaml 4 runs C on the same stack.
    frame_alignment: |runtime| if runtime.fibers.is_none() { 16 } else { 8 },
    select,
    hoists_constants: false,
    constraints: &X86,
    effects: &X86,
    emit: |cfg, runtime, listed| emit::Emitter::run(cfg, runtime, listed),
    stub: stubs::assemble,
    reach: i32::MAX as u32,
    object: ObjectFormat {
        architecture: object::Architecture::X86_64,
        filler: 0xcc,
        absolute_64: Fixup(elf::R_X86_64_64),
        absolute_32: Fixup(elf::R_X86_64_32),
        relative_32: fixup::RELATIVE,
        unwind_section: elf::SHT_X86_64_UNWIND,
        link: |_, field, distance| {
            *field = distance.to_le_bytes();
            true
        },
    },
    unwinding: Unwinding {
        code_unit: 1,
        stack_pointer: 7,
        saved_stack_pointer: 3,
        return_address: 16,
        calls_push: true,
    },
};

//! arm64, as far as ARMv8.0 goes, for OCaml 5.

mod constants;
mod constraints;
#[cfg(test)]
mod disassembly;
mod effects;
mod emit;
mod encode;
mod jumps;
mod memory;
mod registers;
mod select;
mod stack;
mod stubs;
#[cfg(test)]
mod tests;

use object::elf;

#[cfg(test)]
use crate::machine::listing;
use crate::machine::{Fixup, Machine, ObjectFormat, Reg, Unwinding};
use encode::{Flags, Operation, Unary};
use jumps::{Condition, Reach};
use memory::{Access, At};
use registers::*;

struct Arm64;

type Assembler<'a> = crate::machine::Assembler<'a, Reach>;

pub(crate) static MACHINE: Machine = Machine {
    oldest: (5, 3),
    registers: REGISTERS,
    frame_alignment: |_| 16,
    select: select::select,
    hoists_constants: true,
    constraints: &Arm64,
    effects: &Arm64,
    emit: |cfg, runtime, listed| emit::Emitter::run(cfg, runtime, listed),
    stub: stubs::assemble,
    // A branch spans 128 MiB. The rest is for the linker's veneers, which follow our code.
    reach: 120 << 20,
    object: ObjectFormat {
        architecture: object::Architecture::Aarch64,
        filler: 0,
        absolute_64: Fixup(elf::R_AARCH64_ABS64),
        absolute_32: Fixup(elf::R_AARCH64_ABS32),
        relative_32: Fixup(elf::R_AARCH64_PREL32),
        unwind_section: elf::SHT_PROGBITS,
        link: jumps::link,
    },
    unwinding: Unwinding {
        code_unit: 4,
        stack_pointer: SP.0,
        saved_stack_pointer: SAVED_SP.0,
        return_address: LINK.0,
        calls_push: false,
    },
};

//! The seam between the code generator and a processor. Each has a folder that fills in a [`Machine`].

mod assembler;
mod code;
#[cfg(test)]
pub(crate) mod listing;
mod registers;

pub(crate) use assembler::{Assembler, Flexible, Mark};
pub(crate) use code::{Cfa, Fixup, Frame, MachineCode, Reference, Site};
pub(crate) use registers::{Convention, FLOATS, Reg, RegSet, Registers, WORDS};

use crate::Runtime;
use crate::cfg::{Cfg, Exit, Op, Operand, Order, Terminator};
use crate::target::{Names, Stub};

/// A processor that code can be generated for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Architecture {
    Amd64,
    Arm64,
}

impl Architecture {
    /// By its name in `ocamlopt -config`.
    pub(crate) fn named(name: &str) -> Option<Self> {
        match name {
            "amd64" => Some(Self::Amd64),
            "arm64" => Some(Self::Arm64),
            _ => None,
        }
    }

    pub(crate) fn machine(self) -> &'static Machine {
        match self {
            Self::Amd64 => &crate::x86::MACHINE,
            Self::Arm64 => &crate::arm64::MACHINE,
        }
    }
}

pub(crate) struct Machine {
    /// The first version of OCaml whose runtime it can work with.
    pub(crate) oldest: (u32, u32),
    pub(crate) registers: Registers,
    /// The multiple of bytes that a frame must have, with its return address.
    pub(crate) frame_alignment: fn(&Runtime) -> u32,
    /// Fits a pruned graph to the instructions that there are, and leaves it pruned.
    pub(crate) select: fn(&mut Cfg, &Order),
    /// Whether loops gain by keeping in registers the constants that instructions cannot hold.
    pub(crate) hoists_constants: bool,
    pub(crate) constraints: &'static (dyn Constraints + Sync),
    pub(crate) effects: &'static (dyn Effects + Sync),
    /// Each makes a listing if it is given names.
    pub(crate) emit: for<'a> fn(&'a Cfg, &'a Runtime, Option<Names<'a>>) -> MachineCode,
    pub(crate) stub: fn(Stub, &Runtime, Option<Names<'_>>) -> MachineCode,
    /// The most bytes of code in one function, and in a program whose calls are all near.
    pub(crate) reach: u32,
    pub(crate) object: ObjectFormat,
    pub(crate) unwinding: Unwinding,
}

/// What the register allocator must know of each instruction.
pub(crate) trait Constraints {
    fn allocatable(&self, runtime: &Runtime) -> RegSet;

    /// Whether an argument cannot be a constant or a word of memory.
    fn needs_register(&self, op: Op, args: &[Operand], index: usize) -> bool;

    /// Likewise for a test or a switch.
    fn exit_needs_register(&self, terminator: Terminator, args: &[Operand], index: usize) -> bool;

    /// The arguments whose register the result should take over, to save a move.
    fn tied_arguments(&self, op: Op) -> &'static [usize];

    /// Whether another register serves the result as well as those.
    fn writes_anywhere(&self, op: Op) -> bool;

    /// The registers that an instruction overwrites, beside its result.
    fn clobbers(&self, _op: Op, _args: &[Operand]) -> RegSet {
        0
    }

    /// The register that the second argument has to pass through.
    fn natural_second(&self, _op: Op, _args: &[Operand]) -> Option<Reg> {
        None
    }

    /// The register that the result has to pass through.
    fn natural_result(&self, _op: Op) -> Option<Reg> {
        None
    }
}

/// What emitted code does to registers. The checker tests the [`Constraints`] against this second account.
pub(crate) trait Effects {
    fn may_write(&self, reg: Reg, op: Op, runtime: &Runtime) -> bool;

    /// The registers that an instruction overwrites, beside its result.
    fn destroyed(&self, op: Op, result: Operand, args: &[Operand]) -> RegSet;

    fn destroyed_by_exit(&self, exit: &Exit, args: &[Operand]) -> RegSet;

    /// The register that the collector updates for a frame descriptor's number.
    fn saved_register(&self, number: u16, runtime: &Runtime) -> Option<Reg>;
}

/// What ELF says for this processor.
pub(crate) struct ObjectFormat {
    pub(crate) architecture: object::Architecture,
    /// The byte between functions, which traps if it runs.
    pub(crate) filler: u8,
    /// The relocations of data.
    pub(crate) absolute_64: Fixup,
    pub(crate) absolute_32: Fixup,
    pub(crate) relative_32: Fixup,
    pub(crate) unwind_section: u32,
    /// Writes the distance to our own code into four bytes, unless only the linker can.
    pub(crate) link: fn(Fixup, &mut [u8; 4], i32) -> bool,
}

/// What `.eh_frame` says for this processor. Registers have DWARF's numbers.
pub(crate) struct Unwinding {
    /// Each instruction's size is a multiple of this.
    pub(crate) code_unit: u8,
    pub(crate) stack_pointer: u8,
    /// That of [`Cfa::Saved`].
    pub(crate) saved_stack_pointer: u8,
    pub(crate) return_address: u8,
    /// Whether the return address is in the stack even where there is no frame.
    pub(crate) calls_push: bool,
}

#[cfg(test)]
impl MachineCode {
    /// Checks that its references ask the linker for just what a disassembler found.
    pub(crate) fn assert_refers_to(&self, found: &[listing::Outside<'_>], names: Names<'_>) {
        assert_eq!(found.len(), self.references.len());
        for (found, it) in found.iter().zip(&self.references) {
            let name = crate::target::Named(it.target, names).to_string();
            assert_eq!(
                (found.at as u32, found.name, found.r_type, found.addend),
                (it.offset, &*name, it.fixup.0, it.addend.into())
            );
        }
    }
}

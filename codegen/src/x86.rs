//! The x86-64 machine: its registers, its encodings and an assembler for one function.

mod assembler;
#[cfg(test)]
mod disassembly;
mod encode;
mod reg;
#[cfg(test)]
mod tests;

pub(crate) use assembler::{Assembler, Cfa, Fixup, Frame, MachineCode, Mark, Site};
pub(crate) use encode::{Alu, Condition, Rm, Shift, Size, Unary, opcode};
pub(crate) use reg::*;

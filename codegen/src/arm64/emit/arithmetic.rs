//! Arithmetic and comparisons. A result may share a register with any argument.

use windrow_ir::{Comparison, Sign};

use super::Emitter;
use crate::arm64::{Flags, Operation, Reg, SCRATCH, Unary};
use crate::cfg::{Arith, Chunk, Operand, Test};
use crate::emit::register;

pub(super) fn flags(comparison: Comparison, sign: Sign) -> Flags {
    match (comparison, sign) {
        (Comparison::Eq, _) => Flags::EQ,
        (Comparison::Ne, _) => Flags::NE,
        (Comparison::Lt, Sign::Signed) => Flags::LT,
        (Comparison::Le, Sign::Signed) => Flags::LE,
        (Comparison::Gt, Sign::Signed) => Flags::GT,
        (Comparison::Ge, Sign::Signed) => Flags::GE,
        (Comparison::Lt, Sign::Unsigned) => Flags::LO,
        (Comparison::Le, Sign::Unsigned) => Flags::LS,
        (Comparison::Gt, Sign::Unsigned) => Flags::HI,
        (Comparison::Ge, Sign::Unsigned) => Flags::HS,
    }
}

impl Emitter<'_> {
    pub(super) fn arith(&mut self, op: Arith, to: Reg, a: Operand, b: Operand) {
        let a = self.in_register(a, SCRATCH);
        match (op, b) {
            (_, Operand::Int(n)) => self.asm.op_with(op, to, a, n),
            (Arith::Mod, _) => {
                self.asm.op(Operation::SDIV, SCRATCH, a, register(b));
                (self.asm).accumulate(Arith::Sub, to, [a, SCRATCH, register(b)]);
            }
            _ => self.asm.op(Operation::of(op), to, a, register(b)),
        }
    }

    pub(super) fn extend(&mut self, chunk: Chunk, to: Reg, from: Reg) {
        match chunk {
            Chunk::U8 => self.asm.op_with(Arith::And, to, from, u8::MAX.into()),
            Chunk::U16 => self.asm.op_with(Arith::And, to, from, u16::MAX.into()),
            Chunk::U32 => self.asm.op_with(Arith::And, to, from, u32::MAX.into()),
            Chunk::I8 => self.asm.unary(Unary::SXTB, to, from),
            Chunk::I16 => self.asm.unary(Unary::SXTH, to, from),
            Chunk::I32 => self.asm.unary(Unary::SXTW, to, from),
            Chunk::Word => self.asm.copy(to, from),
        }
    }

    /// Of words or of floats.
    pub(super) fn compare(&mut self, a: Reg, b: Operand) {
        match b {
            Operand::Int(n) => self.asm.compare_with(a, n),
            Operand::Float(0) => self.asm.compare_floats(a, None),
            _ if a.is_float() => self.asm.compare_floats(a, Some(register(b))),
            _ => self.asm.compare(a, register(b)),
        }
    }

    /// Sets the flags, and gives those under which the test holds.
    pub(super) fn test(&mut self, test: Test, args: &[Operand]) -> Flags {
        match test {
            Test::Odd => self.asm.test_bits(register(args[0]), 1),
            _ => self.compare(register(args[0]), args[1]),
        }
        match test {
            Test::Odd => Flags::NE,
            Test::Int(comparison, sign) => flags(comparison, sign),
            // An unordered pair counts as less if signed, and as higher if not.
            Test::Float(it @ (Comparison::Lt | Comparison::Le)) => flags(it, Sign::Unsigned),
            Test::Float(comparison) => flags(comparison, Sign::Signed),
        }
    }

    pub(super) fn select(&mut self, test: Test, to: Reg, args: &[Operand]) {
        let (holds, then) = (self.test(test, args), self.in_register(args[2], SCRATCH));
        match args[3] {
            Operand::Int(n @ (1 | -1)) => self.asm.choose_or(holds, to, then, n),
            otherwise => {
                let otherwise = self.in_register(otherwise, SCRATCH);
                self.asm.choose(holds, to, then, otherwise);
            }
        }
    }
}

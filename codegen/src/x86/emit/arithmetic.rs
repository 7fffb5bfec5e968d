//! Arithmetic and comparisons. A result may share a register with any argument.

use windrow_ir::{Comparison, FloatOp, FloatUnaryOp, Sign};

use super::Emitter;
use crate::cfg::{Arith, Operand, Test};
use crate::emit::register;
use crate::x86::{
    Alu, Condition, FLOAT_SCRATCH, RAX, RCX, RDX, Reg, Rm, SCRATCH, Shift, Size, Unary, opcode,
};

pub(super) fn condition(comparison: Comparison, sign: Sign) -> Condition {
    match (comparison, sign) {
        (Comparison::Eq, _) => Condition::Equal,
        (Comparison::Ne, _) => Condition::NotEqual,
        (Comparison::Lt, Sign::Signed) => Condition::Less,
        (Comparison::Le, Sign::Signed) => Condition::LessOrEqual,
        (Comparison::Gt, Sign::Signed) => Condition::Greater,
        (Comparison::Ge, Sign::Signed) => Condition::GreaterOrEqual,
        (Comparison::Lt, Sign::Unsigned) => Condition::Below,
        (Comparison::Le, Sign::Unsigned) => Condition::BelowOrEqual,
        (Comparison::Gt, Sign::Unsigned) => Condition::Above,
        (Comparison::Ge, Sign::Unsigned) => Condition::AboveOrEqual,
    }
}

impl Emitter<'_> {
    pub(super) fn arith(&mut self, op: Arith, to: Reg, mut a: Operand, mut b: Operand) {
        let is_constant = matches!(a, Operand::Int(_));
        if op.commutes() && (b == Operand::Reg(to) && a.immediate().is_none() || is_constant) {
            (a, b) = (b, a);
        }
        let alu = match op {
            Arith::Add => Alu::Add,
            Arith::Sub => Alu::Sub,
            Arith::And => Alu::And,
            Arith::Or => Alu::Or,
            Arith::Xor => Alu::Xor,
            Arith::Shl => return self.shift(Shift::Shl, to, a, b),
            Arith::Shr => return self.shift(Shift::Shr, to, a, b),
            Arith::Sar => return self.shift(Shift::Sar, to, a, b),
            Arith::Ror => return self.shift(Shift::Ror, to, a, b),
            Arith::MulHigh | Arith::Div | Arith::Mod => return self.wide(op, to, a, b),
            Arith::Mul => return self.multiply(to, a, b),
        };
        match (alu, a, b, b.immediate()) {
            (Alu::Add, Operand::Reg(a), _, Some(n)) if a != to => self.asm.lea(to, Rm::At(a, n)),
            (Alu::Add, Operand::Reg(a), Operand::Reg(b), _) if a != to => {
                self.asm.lea(to, Rm::Indexed(Some(a), b, 1, 0));
            }
            (Alu::And, _, Operand::Int(0xffff_ffff), _) => {
                let a = self.rm(a);
                self.asm.op(opcode::LOAD_U32, to, a);
            }
            (.., Some(n)) => {
                self.load(to, a);
                self.asm.alu_constant(alu, Size::Quad, to, n);
            }
            (Alu::Sub, _, Operand::Reg(b), _) if b == to && a != Operand::Reg(to) => {
                self.asm.unary(Unary::Neg, to);
                self.arith(Arith::Add, to, Operand::Reg(to), a);
            }
            _ => {
                self.load(to, a);
                let b = self.rm(b);
                self.asm.alu(alu, to, b);
            }
        }
    }

    fn multiply(&mut self, to: Reg, a: Operand, b: Operand) {
        if let Some(n) = b.immediate() {
            let a = self.rm(a);
            return self.asm.multiply_by(to, a, n);
        }
        self.load(to, a);
        let b = self.rm(b);
        self.asm.op(opcode::IMUL, to, b);
    }

    fn shift(&mut self, shift: Shift, to: Reg, a: Operand, count: Operand) {
        if let Operand::Int(count) = count {
            self.load(to, a);
            return self.asm.shift(shift, to, Some(count as u8 & 63));
        }
        let work = if to == RCX || count == Operand::Reg(to) {
            SCRATCH
        } else {
            to
        };
        self.load(work, a);
        self.load(RCX, count);
        self.asm.shift(shift, work, None);
        self.asm.load(to, work);
    }

    /// The operations that use both `rax` and `rdx`.
    fn wide(&mut self, op: Arith, to: Reg, mut a: Operand, mut b: Operand) {
        if op == Arith::MulHigh && a != Operand::Reg(RAX) {
            (a, b) = (b, a);
        }
        if b == Operand::Reg(RAX) || b == Operand::Reg(RDX) && op != Arith::MulHigh {
            self.load(SCRATCH, b);
            b = Operand::Reg(SCRATCH);
        }
        self.load(RAX, a);
        let b = self.rm(b);
        if op == Arith::MulHigh {
            self.asm.unary(Unary::Multiply, b);
        } else {
            self.asm.widen_rax();
            self.asm.unary(Unary::Divide, b);
        }
        self.asm.load(to, if op == Arith::Div { RAX } else { RDX });
    }

    pub(super) fn compare(&mut self, a: Reg, b: Operand) {
        match b.immediate() {
            Some(0) => self.asm.op(opcode::TEST, a, a),
            Some(n) => self.asm.alu_constant(Alu::Cmp, Size::Quad, a, n),
            None => {
                let b = self.rm(b);
                self.asm.alu(Alu::Cmp, a, b);
            }
        }
    }

    /// Sets the flags for a test on words, and gives the condition under which it holds.
    fn test(&mut self, test: Test, a: Operand, b: Operand) -> Condition {
        if let Test::Int(comparison, sign) = test {
            self.compare(register(a), b);
            return condition(comparison, sign);
        }
        let a = self.rm(a);
        self.asm.test_parity(a);
        Condition::NotEqual
    }

    pub(super) fn set(&mut self, test: Test, to: Reg, a: Operand, b: Operand) {
        match test {
            Test::Int(..) => {
                let condition = self.test(test, a, b);
                self.asm.set_if(condition, SCRATCH);
                return self.asm.op(opcode::LOAD_U8, to, SCRATCH);
            }
            Test::Odd => self.load(to, a),
            Test::Float(comparison) => {
                let (predicate, a, b) = match comparison {
                    Comparison::Eq => (0, a, b),
                    Comparison::Lt => (1, a, b),
                    Comparison::Le => (2, a, b),
                    Comparison::Gt => (1, b, a),
                    Comparison::Ge => (2, b, a),
                    Comparison::Ne => (4, a, b),
                };
                self.load(FLOAT_SCRATCH, a);
                let b = self.rm(b);
                self.asm.op_with(opcode::CMPSD, FLOAT_SCRATCH, b, predicate);
                self.asm.load(to, FLOAT_SCRATCH);
            }
        }
        self.asm.alu_constant(Alu::And, Size::Long, to, 1);
    }

    pub(super) fn order(&mut self, to: Reg, a: Reg, b: Operand) {
        self.compare(a, b);
        self.asm.load_constant(to, 0);
        self.asm.set_if(Condition::Greater, to);
        self.asm.load_constant(SCRATCH, -1);
        self.asm.move_if(Condition::Less, to, SCRATCH.into());
    }

    pub(super) fn select(&mut self, test: Test, to: Reg, args: &[Operand]) {
        let holds = self.test(test, args[0], args[1]);
        let (condition, then, otherwise) = match args[2] == Operand::Reg(to) {
            true => (!holds, args[3], args[2]),
            false => (holds, args[2], args[3]),
        };
        self.load(to, otherwise);
        let then = self.rm(then);
        self.asm.move_if(condition, to, then);
    }

    pub(super) fn float_arith(&mut self, op: FloatOp, to: Reg, mut a: Operand, mut b: Operand) {
        let (opcode, commutes) = match op {
            FloatOp::Add => (opcode::ADDSD, true),
            FloatOp::Mul => (opcode::MULSD, true),
            FloatOp::Sub => (opcode::SUBSD, false),
            FloatOp::Div => (opcode::DIVSD, false),
        };
        if commutes && b == Operand::Reg(to) {
            (a, b) = (b, a);
        }
        let work = if b == Operand::Reg(to) && a != b {
            Self::scratch_like(to)
        } else {
            to
        };
        self.load(work, a);
        let b = self.rm(b);
        self.asm.op(opcode, work, b);
        self.asm.load(to, work);
    }

    pub(super) fn float_unary(&mut self, op: FloatUnaryOp, to: Reg, a: Operand) {
        const SIGN: u64 = 1 << 63;
        self.load(to, a);
        let (opcode, mask) = match op {
            FloatUnaryOp::Sqrt => return self.asm.op(opcode::SQRTSD, to, to),
            FloatUnaryOp::Neg => (opcode::XORPS, SIGN),
            FloatUnaryOp::Abs => (opcode::ANDPS, !SIGN),
        };
        self.load(FLOAT_SCRATCH, Operand::Float(mask));
        self.asm.op(opcode, to, FLOAT_SCRATCH);
    }
}

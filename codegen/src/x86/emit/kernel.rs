//! A kernel, in SSE2.

use windrow_ir::{FloatOp, IntOp};

use super::Emitter;
use crate::cfg::{Kernel, Lanes, Operand, Step, VECTOR_BYTES};
use crate::emit::register;
use crate::x86::{Alu, Condition, FIRST_VECTOR, Reg, Rm, SCRATCH, opcode};

impl Emitter<'_> {
    pub(super) fn kernel(&mut self, kernel: &Kernel, args: &[Operand]) {
        let vector = |number: u8| Reg(FIRST_VECTOR.0 + number);
        for (&to, &word) in kernel
            .words
            .iter()
            .zip(&args[args.len() - kernel.words.len()..])
        {
            self.load(vector(to), word);
            self.asm.op(opcode::UNPCKLPD, vector(to), vector(to));
        }
        self.asm.load_constant(SCRATCH, 0);
        self.asm.align(VECTOR_BYTES as u8);
        let (start, at) = (self.asm.mark_here(), |address: usize| {
            Rm::Indexed(Some(register(args[address])), SCRATCH, 1, 0)
        });
        for &step in &kernel.steps {
            match step {
                Step::Load { to, address } => {
                    self.asm.op(opcode::LOAD_VECTOR, vector(to), at(address))
                }
                Step::Store { from, address } => {
                    self.asm
                        .op_into(opcode::STORE_VECTOR, at(address), vector(from))
                }
                Step::Apply {
                    op,
                    to,
                    left,
                    right,
                } => {
                    let opcode = match op {
                        Lanes::Floats(FloatOp::Add) => opcode::ADDPD,
                        Lanes::Floats(FloatOp::Sub) => opcode::SUBPD,
                        Lanes::Floats(FloatOp::Mul) => opcode::MULPD,
                        Lanes::Floats(FloatOp::Div) => opcode::DIVPD,
                        Lanes::Bytes(IntOp::Add) => opcode::PADDB,
                        Lanes::Bytes(IntOp::Sub) => opcode::PSUBB,
                        Lanes::Bytes(IntOp::And) => opcode::ANDPS,
                        Lanes::Bytes(IntOp::Or) => opcode::ORPS,
                        Lanes::Bytes(IntOp::Xor) => opcode::XORPS,
                        Lanes::Bytes(op) => unreachable!("SSE2 has no {op:?} of bytes"),
                    };
                    self.asm.load(vector(to), vector(left));
                    self.asm.op(opcode, vector(to), vector(right));
                }
            }
        }
        self.asm.add(SCRATCH, VECTOR_BYTES as i32);
        self.asm.alu(Alu::Cmp, SCRATCH, register(args[0]));
        self.asm.jump_if(Condition::Below, start);
    }
}

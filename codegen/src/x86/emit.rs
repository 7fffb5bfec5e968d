//! From an allocated graph to machine code. Any one instruction may use the two scratch registers.

mod arithmetic;
mod branch;
mod call;
mod instruction;
mod kernel;
mod runtime;

use windrow_ir::{Comparison, Sign};

use super::{Condition, FLOAT_SCRATCH, Jump, RSP, Reg, Rm, SCRATCH, Size, opcode};
use crate::cfg::{Block, Instruction, Mode, Op, Operand};
use crate::emit::{Emit, Errand, register};
pub(super) use runtime::{compare_stack, test_backtraces, unwind_to_handler};

pub(super) type Emitter<'a> = crate::emit::Emitter<'a, Jump>;

impl<'a> Emit<'a, Jump> for Emitter<'a> {
    const FUNCTION_ALIGNMENT: u8 = 16;
    const LOOP_ALIGNMENT: Option<u8> = Some(16);

    fn instructions(
        &mut self,
        first: &'a Instruction,
        rest: &'a [Instruction],
    ) -> Option<&'a [Instruction]> {
        let (block, args) = (&self.cfg[self.block], self.cfg.args(first.args));
        match first.op {
            Op::Prologue => return Some(self.prologue(rest)),
            Op::Alloc => self.allocate(args, rest),
            Op::Poll if rest.is_empty() && block.exit.terminator.is_jump() => {
                self.poll_and_jump(args, block.successors[0]);
                return None;
            }
            Op::Load(chunk, mode)
                if rest.is_empty()
                    && self.test_memory(block, first.result, chunk, address(mode, args)) =>
            {
                return None;
            }
            op => self.instruction(op, first.result, args),
        }
        Some(rest)
    }

    fn terminator(&mut self, block: &'a Block) {
        self.exit(block);
    }

    fn errand(&mut self, errand: Errand<'a>) {
        self.run_errand(errand);
    }

    fn condition(comparison: Comparison, sign: Sign) -> Condition {
        arithmetic::condition(comparison, sign)
    }
}

impl Emitter<'_> {
    /// An operand as a register or memory. An integer or address goes to the scratch register.
    fn rm(&mut self, operand: Operand) -> Rm {
        match operand {
            Operand::Reg(reg) => Rm::Reg(reg),
            Operand::Slot(slot) => Rm::At(RSP, self.slot_offset(slot)),
            Operand::Cell(target) => Rm::Static(target, 0),
            Operand::Float(bits) => Rm::Local(self.constant(bits)),
            _ => Rm::Reg(self.in_register(operand, SCRATCH)),
        }
    }

    fn in_register(&mut self, operand: Operand, spare: Reg) -> Reg {
        if let Operand::Reg(reg) = operand {
            return reg;
        }
        self.load(spare, operand);
        spare
    }

    /// Leaves the flags alone.
    fn load(&mut self, to: Reg, from: Operand) {
        match (to.is_float(), from) {
            (true, Operand::Int(0) | Operand::Float(0)) => self.asm.op(opcode::XORPS, to, to),
            (false, Operand::Int(n)) => self.asm.load_constant(to, n),
            (false, Operand::Float(bits)) => self.asm.load_constant(to, bits as i64),
            (false, Operand::Address(target)) => self.asm.lea(to, Rm::Static(target, 0)),
            (_, Operand::None | Operand::Var(_)) => unreachable!("{from:?} has no place"),
            _ => {
                let from = self.rm(from);
                self.asm.load(to, from);
            }
        }
    }

    fn store(&mut self, to: Rm, from: Operand) {
        let from = match from {
            Operand::Float(bits) => Operand::Int(bits as i64),
            _ => from,
        };
        match from.immediate() {
            Some(n) => self.asm.store_constant(Size::Quad, to, n),
            None => {
                let from = self.in_register(from, SCRATCH);
                self.asm.store(to, from);
            }
        }
    }

    /// The scratch register of `reg`'s class.
    fn scratch_like(reg: Reg) -> Reg {
        if reg.is_float() {
            FLOAT_SCRATCH
        } else {
            SCRATCH
        }
    }
}

fn address(Mode { scale, offset }: Mode, args: &[Operand]) -> Rm {
    match (args[0], args[1]) {
        (Operand::Address(target), _) => Rm::Static(target, offset),
        (base, Operand::None) => Rm::At(register(base), offset),
        (Operand::None, index) => Rm::Indexed(None, register(index), scale, offset),
        (base, index) => Rm::Indexed(Some(register(base)), register(index), scale, offset),
    }
}

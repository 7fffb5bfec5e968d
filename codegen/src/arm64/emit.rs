//! From an allocated graph to machine code. Any one instruction may use the scratch registers.

mod arithmetic;
mod branch;
mod call;
mod frame;
mod instruction;
mod memory;
mod runtime;

use windrow_ir::{Comparison, Sign};

use super::constants::short_float;
use super::{At, Condition, Reach, Reg, SCRATCH, SP, ZERO};
use crate::cfg::{Block, Instruction, Op, Operand};
use crate::emit::{Emit, Errand};

pub(super) type Emitter<'a> = crate::emit::Emitter<'a, Reach>;

impl<'a> Emit<'a, Reach> for Emitter<'a> {
    const FUNCTION_ALIGNMENT: u8 = 8;
    const LOOP_ALIGNMENT: Option<u8> = None;

    fn instructions(
        &mut self,
        first: &'a Instruction,
        rest: &'a [Instruction],
    ) -> Option<&'a [Instruction]> {
        let (block, args) = (&self.cfg[self.block], self.cfg.args(first.args));
        match (first.op, rest) {
            // A prologue follows each check.
            (Op::StackCheck, _) => return Some(self.prologue(rest.get(1..)?, true)),
            (Op::Prologue, _) => return Some(self.prologue(rest, false)),
            (Op::Alloc, _) => self.allocate(args, rest),
            (Op::Push, _) => self.push(args[0], rest),
            (Op::Poll, []) if block.exit.terminator.is_jump() => {
                self.poll_and_jump(args, block.successors[0]);
                return None;
            }
            (Op::Arith(op), []) if self.test_result(block, op, first.result, args) => return None,
            (_, [next, rest @ ..]) if self.access_together(first, next) => return Some(rest),
            (op, _) => self.instruction(op, first.result, args),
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
        arithmetic::flags(comparison, sign).into()
    }
}

impl Emitter<'_> {
    fn slot(&self, slot: u32) -> At {
        At::Offset(SP, self.slot_offset(slot))
    }

    /// An operand's register, which for anything else is `spare` or [`ZERO`].
    fn in_register(&mut self, operand: Operand, spare: Reg) -> Reg {
        match operand {
            Operand::Reg(reg) => reg,
            Operand::Int(0) | Operand::Float(0) => ZERO,
            _ => {
                self.load(spare, operand);
                spare
            }
        }
    }

    fn load(&mut self, to: Reg, from: Operand) {
        match (to.is_float(), from) {
            (_, Operand::Reg(from)) => self.asm.copy(to, from),
            (_, Operand::Slot(slot)) => self.asm.load(to, self.slot(slot)),
            (_, Operand::Cell(target)) => self.asm.load(to, At::Static(target, 0)),
            (_, Operand::None | Operand::Var(_)) => unreachable!("{from:?} has no place"),
            (false, Operand::Int(n)) => self.asm.load_constant(to, n),
            (false, Operand::Float(bits)) => self.asm.load_constant(to, bits as i64),
            (false, Operand::Address(target)) => self.asm.load_address(to, target, 0),
            (true, Operand::Float(bits)) if short_float(bits).is_some() => {
                self.asm.load_short_float(to, bits)
            }
            (true, Operand::Float(bits @ 1..)) => {
                let constant = self.constant(bits);
                self.asm.reach(Reach::LoadFloat(to), constant);
            }
            (true, _) => {
                let bits = self.in_register(from, SCRATCH);
                self.asm.copy(to, bits);
            }
        }
    }

    fn store(&mut self, from: Operand, to: At) {
        let from = self.in_register(from, SCRATCH);
        self.asm.store(from, to);
    }
}

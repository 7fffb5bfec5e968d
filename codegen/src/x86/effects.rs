//! What emitted code does to registers, for the checker.

use super::{
    DOMAIN, FIRST_VECTOR, FLOAT_SCRATCH, R12, R13, RAX, RBP, RCX, RDX, RSP, Reg, SCRATCH, X86,
    YOUNG,
};
use crate::Runtime;
use crate::cfg::{Arith, Exit, Op, Operand, Terminator};
use crate::machine::{Effects, RegSet};

const SCRATCHES: RegSet = SCRATCH.bit() | FLOAT_SCRATCH.bit();

/// The machine's number of each register that the runtime saves, in the runtime's order.
const SAVED_REGISTERS: [u8; 13] = [0, 3, 7, 6, 2, 1, 8, 9, 12, 13, 10, 11, 5];

fn is_memory(operand: Operand) -> bool {
    matches!(
        operand,
        Operand::Slot(_) | Operand::Cell(_) | Operand::Float(_)
    )
}

impl Effects for X86 {
    fn may_write(&self, reg: Reg, op: Op, runtime: &Runtime) -> bool {
        match reg {
            RSP | DOMAIN | YOUNG => false,
            SCRATCH | FLOAT_SCRATCH => op == Op::Move,
            RBP => !runtime.frame_pointers || runtime.fibers.is_some(),
            _ => true,
        }
    }

    fn destroyed(&self, op: Op, result: Operand, args: &[Operand]) -> RegSet {
        match (op, result, args) {
            (Op::Move, Operand::Reg(SCRATCH), _) | (Op::Move, _, [Operand::Reg(_)]) => 0,
            (Op::Move, Operand::Reg(reg), [from]) if !reg.is_float() || is_memory(*from) => 0,
            (Op::Move, ..) => SCRATCH.bit(),
            (Op::Arith(Arith::Div | Arith::Mod | Arith::MulHigh), ..) => {
                SCRATCHES | RAX.bit() | RDX.bit()
            }
            (Op::Arith(Arith::Shl | Arith::Shr | Arith::Sar | Arith::Ror), _, [_, count])
                if !matches!(count, Operand::Int(_)) =>
            {
                SCRATCHES | RCX.bit()
            }
            (Op::Kernel { .. }, ..) => SCRATCHES | RegSet::MAX << FIRST_VECTOR.0,
            _ => SCRATCHES,
        }
    }

    fn destroyed_by_exit(&self, exit: &Exit, args: &[Operand]) -> RegSet {
        match (exit.terminator, args) {
            (Terminator::External(call), _) if !call.allocates => {
                !(RBP.bit() | R12.bit() | R13.bit())
            }
            (terminator, _) if terminator.is_call() => RegSet::MAX,
            // A test that consumes a load may be made in memory, and leave the register unset.
            (terminator, [Operand::Reg(first), ..])
                if terminator == Terminator::Switch || exit.consumes_first =>
            {
                SCRATCHES | first.bit()
            }
            _ => SCRATCHES,
        }
    }

    /// Where the runtime has frame pointers, it does not update `rbp`. On OCaml 5, our way into the
    /// collector keeps that in the scratch register.
    fn saved_register(&self, number: u16, runtime: &Runtime) -> Option<Reg> {
        match Reg(*SAVED_REGISTERS.get(usize::from(number))?) {
            SCRATCH if runtime.follows_frame_chain() => Some(RBP),
            SCRATCH => None,
            RBP if runtime.frame_pointers => None,
            reg => Some(reg),
        }
    }
}

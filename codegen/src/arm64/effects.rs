//! What emitted code does to registers, for the checker.

use super::{ADDRESS, Arm64, FIRST_VECTOR, FLOAT_SCRATCH, Reg, SCRATCH, SPARE};
use crate::Runtime;
use crate::cfg::{Exit, Op, Operand, Terminator};
use crate::machine::{Effects, RegSet};

const OF_MOVES: RegSet = SCRATCH.bit() | ADDRESS.bit();
const SCRATCHES: RegSet = OF_MOVES | SPARE.bit() | FLOAT_SCRATCH.bit();

impl Effects for Arm64 {
    fn may_write(&self, reg: Reg, op: Op, _: &Runtime) -> bool {
        match reg {
            SPARE | FLOAT_SCRATCH => op == Op::Move,
            _ => !matches!(reg.0, 16..=18 | 26..=31),
        }
    }

    fn destroyed(&self, op: Op, _: Operand, _: &[Operand]) -> RegSet {
        match op {
            Op::Move => OF_MOVES,
            Op::Kernel { .. } => SCRATCHES | RegSet::MAX << FIRST_VECTOR.0,
            _ => SCRATCHES,
        }
    }

    fn destroyed_by_exit(&self, exit: &Exit, args: &[Operand]) -> RegSet {
        match (exit.terminator, args) {
            (Terminator::External(call), _) if !call.allocates => {
                Reg(0).run(20) | Reg::float(0).run(8) | Reg::float(16).run(16)
            }
            (terminator, _) if terminator.is_call() => RegSet::MAX,
            // A test may take in the instruction that it consumes, and leave the register unset.
            (_, [Operand::Reg(first), ..]) if exit.consumes_first => SCRATCHES | first.bit(),
            _ => SCRATCHES,
        }
    }

    fn saved_register(&self, number: u16, _: &Runtime) -> Option<Reg> {
        match number {
            0..=14 => Some(Reg(number as u8)),
            16..=22 => Some(Reg(number as u8 + 3)),
            _ => None,
        }
    }
}

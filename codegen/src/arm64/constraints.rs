//! What each instruction asks of its operands.

use super::constants::{arithmetic_immediate, fits};
use super::{ALLOCATABLE, Arm64, FIRST_VECTOR};
use crate::Runtime;
use crate::cfg::{Arith, Op, Operand, Terminator, VECTORS};
use crate::machine::{Constraints, RegSet};

fn suits_comparison(second: Operand) -> bool {
    match second {
        Operand::Int(n) => arithmetic_immediate(n).is_some(),
        _ => second == Operand::Float(0),
    }
}

impl Constraints for Arm64 {
    fn allocatable(&self, _: &Runtime) -> RegSet {
        ALLOCATABLE
    }

    fn needs_register(&self, op: Op, args: &[Operand], index: usize) -> bool {
        match (op, index, args[index]) {
            (Op::Move | Op::Init(_) | Op::Keep | Op::Push, ..)
            | (Op::StoreOverflow(_) | Op::StoreThreadRoot, ..)
            | (Op::Store(..) | Op::Ordered(..), 2, Operand::Int(0) | Operand::Float(0))
            | (Op::Arith(Arith::Sub), 0, Operand::Int(0))
            | (Op::Select(_), 2, Operand::Int(0))
            | (Op::Select(_), 3, Operand::Int(-1..=1)) => false,
            (_, 0, Operand::Address(_)) if op.has_address() => args[1] != Operand::None,
            (Op::Arith(op), 1, Operand::Int(n)) => !fits(op, n) || args[0] == Operand::Int(0),
            (Op::Set(_) | Op::Select(_) | Op::Order, 1, second) => !suits_comparison(second),
            (Op::Kernel { addresses, .. }, ..) => index <= addresses.into(),
            _ => true,
        }
    }

    fn exit_needs_register(&self, _: Terminator, args: &[Operand], index: usize) -> bool {
        index == 0 || !suits_comparison(args[index])
    }

    fn tied_arguments(&self, op: Op) -> &'static [usize] {
        if op == Op::Move { &[0] } else { &[] }
    }

    fn writes_anywhere(&self, op: Op) -> bool {
        op != Op::Move
    }

    fn clobbers(&self, op: Op, _: &[Operand]) -> RegSet {
        match op {
            Op::Kernel { .. } => FIRST_VECTOR.run(VECTORS),
            _ => 0,
        }
    }
}

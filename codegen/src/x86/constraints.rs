//! What each instruction asks of its operands.

use super::{
    DOMAIN, FIRST_VECTOR, FLOAT_SCRATCH, RAX, RBP, RCX, RDX, RSP, Reg, SCRATCH, X86, XMM0, YOUNG,
};
use crate::Runtime;
use crate::cfg::{Arith, Op, Operand, Single, Terminator, Test, VECTORS};
use crate::machine::{Constraints, RegSet};

impl Constraints for X86 {
    fn allocatable(&self, runtime: &Runtime) -> RegSet {
        // There, the collector can update a root neither in `rbp` nor in the scratch register.
        let loses_rbp = runtime.frame_pointers && runtime.fibers.is_none();
        let fixed = RSP.bit() | SCRATCH.bit() | DOMAIN.bit() | YOUNG.bit() | FLOAT_SCRATCH.bit();
        (RAX.run(16) | XMM0.run(16)) & !(fixed | if loses_rbp { RBP.bit() } else { 0 })
    }

    fn needs_register(&self, op: Op, args: &[Operand], index: usize) -> bool {
        match (op, index) {
            (Op::Address(_) | Op::Load(..) | Op::Store(..) | Op::Modify(..), 0) => {
                !matches!(args, [Operand::Address(_), Operand::None, ..])
            }
            (Op::Address(_) | Op::Load(..) | Op::Store(..), 1) | (Op::Modify(..), _) => true,
            (Op::Set(Test::Int(..)) | Op::Select(_) | Op::Order | Op::Reserve, 0) => true,
            (Op::Kernel { addresses, .. }, _) => index <= addresses.into(),
            _ => false,
        }
    }

    fn exit_needs_register(&self, terminator: Terminator, _: &[Operand], index: usize) -> bool {
        index == 0 && matches!(terminator, Terminator::IntTest(_) | Terminator::Switch)
    }

    fn tied_arguments(&self, op: Op) -> &'static [usize] {
        match op {
            Op::Arith(Arith::Div | Arith::Mod | Arith::MulHigh) => &[],
            Op::Arith(op) if op.commutes() => &[0, 1],
            Op::Arith(_)
            | Op::Move
            | Op::Single(Single::Widen | Single::Narrow)
            | Op::ByteSwap
            | Op::FloatArith(_)
            | Op::FloatUnary(_) => &[0],
            Op::Select(_) => &[3, 2],
            _ => &[],
        }
    }

    /// An addition can be a `lea`.
    fn writes_anywhere(&self, op: Op) -> bool {
        op == Op::Arith(Arith::Add)
    }

    fn clobbers(&self, op: Op, args: &[Operand]) -> RegSet {
        match (op, args) {
            (Op::Arith(Arith::Div | Arith::Mod | Arith::MulHigh), _) => RAX.bit() | RDX.bit(),
            (Op::Kernel { .. }, _) => FIRST_VECTOR.run(VECTORS),
            (_, [_, Operand::Int(_)]) => 0,
            (Op::Arith(Arith::Shl | Arith::Shr | Arith::Sar | Arith::Ror), _) => RCX.bit(),
            _ => 0,
        }
    }

    fn natural_second(&self, op: Op, args: &[Operand]) -> Option<Reg> {
        (self.clobbers(op, args) == RCX.bit()).then_some(RCX)
    }

    fn natural_result(&self, op: Op) -> Option<Reg> {
        match op {
            Op::Arith(Arith::Div) => Some(RAX),
            Op::Arith(Arith::Mod | Arith::MulHigh) => Some(RDX),
            _ => None,
        }
    }
}

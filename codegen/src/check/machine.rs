//! What emitted code does to registers. The allocator has its own account, which this one tests.

use crate::Runtime;
use crate::cfg::{Arith, Exit, Function, Op, Operand, Terminator};
use crate::x86::{
    Convention, DOMAIN, FIRST_VECTOR, FLOAT_SCRATCH, R12, R13, RAX, RBP, RCX, RDX, RSP, SCRATCH,
    YOUNG,
};

const SCRATCHES: u32 = SCRATCH.bit() | FLOAT_SCRATCH.bit();

pub(super) fn may_write(place: Operand, op: Op, runtime: &Runtime) -> bool {
    match place {
        Operand::Reg(RSP | DOMAIN | YOUNG) => false,
        Operand::Reg(SCRATCH | FLOAT_SCRATCH) => op == Op::Move,
        Operand::Reg(RBP) => !runtime.frame_pointers || runtime.fibers.is_some(),
        _ => true,
    }
}

/// The registers that an instruction overwrites, beside its result.
pub(super) fn destroyed(op: Op, result: Operand, args: &[Operand]) -> u32 {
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
        (Op::Kernel { .. }, ..) => SCRATCHES | u32::MAX << FIRST_VECTOR.0,
        _ => SCRATCHES,
    }
}

fn is_memory(operand: Operand) -> bool {
    matches!(
        operand,
        Operand::Slot(_) | Operand::Cell(_) | Operand::Float(_)
    )
}

pub(super) fn destroyed_by_exit(exit: &Exit, args: &[Operand]) -> u32 {
    match (exit.terminator, args) {
        (Terminator::External(call), _) if !call.allocates => !(RBP.bit() | R12.bit() | R13.bit()),
        (terminator, _) if terminator.is_call() => u32::MAX,
        // A test that consumes a load may be made in memory, and leave the register unset.
        (terminator, [Operand::Reg(first), ..])
            if terminator == Terminator::Switch || exit.consumes_first =>
        {
            SCRATCHES | first.bit()
        }
        _ => SCRATCHES,
    }
}

/// An argument that is not where the callee, the caller or the handler will look for it.
pub(super) fn misplaced_argument(
    terminator: Terminator,
    args: &[Operand],
    floats: impl Iterator<Item = bool>,
) -> Option<Operand> {
    let (mut registers, passed) = match terminator {
        Terminator::Call(Function::Direct(_))
        | Terminator::TailCall(Function::Direct(_))
        | Terminator::Return
        | Terminator::Raise(_) => (Convention::OCAML, args),
        Terminator::Call(_) | Terminator::TailCall(_) => (Convention::OCAML, args.split_last()?.1),
        Terminator::External(_) | Terminator::CallNoReturn(_) => (Convention::C, args),
        _ => return None,
    };
    let mut passed = passed.iter().copied().zip(floats);
    passed
        .find(|&(place, is_float)| registers.next(is_float).map(Operand::Reg) != Some(place))
        .map(|found| found.0)
}

//! Which top-level values may be kept for ever, as globals and static data are.

use windrow_ir::{
    ArrayKind, Body, Cont, EntitySet, FieldKind, Mutability, Prim, Simple, Terminator, Var,
};

/// The variables that the source binds for good, and those that they can never let go of.
pub(super) fn lasting(body: &Body, order: &[Cont]) -> EntitySet<Var> {
    let mut lasting = EntitySet::with_capacity(body.vars.len());
    body.lasting()
        .iter()
        .for_each(|&var| _ = lasting.insert(var));
    for continuation in order.iter().rev().map(|&cont| &body.conts[cont]) {
        if let Terminator::Jump(target, _) = continuation.terminator {
            let params = &body[body.conts[target].params];
            for (&param, &operand) in params.iter().zip(&body[continuation.operands]) {
                if let Simple::Var(var) = operand
                    && lasting.contains(param)
                {
                    lasting.insert(var);
                }
            }
        }
        for binding in body[continuation.bindings].iter().rev() {
            let keeps_arguments = match binding.prim {
                Prim::GlobalInit(_) => true,
                Prim::MakeBlock(_, Mutability::Immutable)
                | Prim::MakeClosures(_)
                | Prim::ProjectFunction(..) => lasting.contains(binding.var),
                _ => false,
            };
            let args = body[binding.args].iter().filter_map(|arg| arg.var());
            args.filter(|_| keeps_arguments)
                .for_each(|var| _ = lasting.insert(var));
        }
    }
    lasting
}

/// Whether keeping a primitive's result costs nothing more than keeping those of its arguments
/// that last, and cannot be seen. Nothing watches an immutable block, which has not escaped.
pub(super) fn adds_nothing(prim: Prim, arguments_last: bool) -> bool {
    match prim {
        Prim::BlockLoad(_, FieldKind::Immediate, _)
        | Prim::ArrayLoad(ArrayKind::Of(FieldKind::Immediate))
        | Prim::ArrayLength
        | Prim::BufferLength(_)
        | Prim::IntArith(..)
        | Prim::IntShift(..)
        | Prim::IntTest(..)
        | Prim::Convert(..) => true,
        Prim::MakeBlock(_, Mutability::Immutable)
        | Prim::BlockLoad(_, _, Mutability::Immutable)
        | Prim::ProjectFunction(..)
        | Prim::ProjectValue(..)
        | Prim::GlobalLoad(_) => arguments_last,
        _ => false,
    }
}

//! Which top-level values may be kept for ever, as globals and static data are.

use windrow_ir::{Body, Callee, Cont, EntitySet, Prim, Program, Simple, Terminator, Var};

use crate::intrinsic::{Intrinsic, intrinsics};

/// The ways in which a program can tell when a value dies, or where it is kept.
#[derive(Clone, Copy)]
pub(super) struct Observers {
    pub(super) weak: bool,
    pub(super) finalisers: bool,
    /// A marshalled closure takes along copies of what it captures, but not of globals.
    pub(super) marshal: bool,
}

impl Observers {
    pub(super) fn of(program: &Program) -> Self {
        let intrinsics = intrinsics(program);
        let has = |wanted| intrinsics.values().any(|&found| found == Some(wanted));
        Self {
            weak: has(Intrinsic::Weak),
            finalisers: has(Intrinsic::Finalise),
            marshal: has(Intrinsic::MarshalClosures),
        }
    }

    pub(super) fn any(self) -> bool {
        self.weak || self.finalisers || self.marshal
    }
}

/// The variables of top-level code that a global already keeps alive. Where nothing can tell, it
/// also has the named functions: all closures but those that are only passed to a call.
pub(super) fn lasting(body: &Body, order: &[Cont], observers: Observers) -> EntitySet<Var> {
    let mut lasting = EntitySet::with_capacity(body.vars.len());
    for continuation in order.iter().rev().map(|&cont| &body.conts[cont]) {
        if let Terminator::Call(Callee::Direct(_) | Callee::KnownArity | Callee::UnknownArity, _) =
            continuation.terminator
            && let Some(&Simple::Var(closure)) = body[continuation.operands].last()
            && !observers.any()
        {
            lasting.insert(closure);
        }
        for binding in body[continuation.bindings].iter().rev() {
            let keeps_arguments = match binding.prim {
                Prim::GlobalInit(_) => true,
                Prim::MakeBlock(..) | Prim::MakeClosures(_) | Prim::ProjectFunction(..) => {
                    !observers.any() || lasting.contains(binding.var) && !is_mutable(binding.prim)
                }
                _ => false,
            };
            let args = body[binding.args].iter().filter_map(|arg| arg.var());
            args.filter(|_| keeps_arguments)
                .for_each(|var| _ = lasting.insert(var));
        }
    }
    lasting
}

fn is_mutable(prim: Prim) -> bool {
    matches!(prim, Prim::MakeBlock(_, windrow_ir::Mutability::Mutable))
}

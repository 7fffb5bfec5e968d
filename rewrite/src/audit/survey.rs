//! Where a body's safe points, loads and stores are. Bindings are named by their index in the body.

use hashbrown::HashMap;
use smallvec::SmallVec;
use windrow_ir::{
    Body, Cont, IntOp, Mutability, Prim, Role, SecondaryMap, Simple, Terminator, Var,
};

/// How many operations and tests are followed back from a store.
const LONGEST_SEARCH: usize = 24;

/// No safe point lies between two bindings of one epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Epoch(u32);

/// A block or buffer, and an index into it. Equal addresses are the same place.
pub(super) type Address = (Simple, Simple);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Access {
    Load,
    Store,
}

pub(super) struct Survey {
    /// The reachable bindings, each after those that dominate it.
    pub(super) order: Vec<usize>,
    pub(super) epochs: Vec<Epoch>,
    pub(super) accesses: Vec<Option<(Access, Address)>>,
    homes: Vec<Cont>,
    definitions: SecondaryMap<Var, Option<usize>>,
    /// The one continuation that leads to each, if there is only one.
    before: SecondaryMap<Cont, Option<Cont>>,
}

impl Survey {
    pub(super) fn new(body: &Body) -> Self {
        let (conts, count) = (body.reverse_postorder(), body.bindings().len());
        let mut survey = Self {
            order: Vec::with_capacity(count),
            epochs: vec![Epoch::default(); count],
            accesses: vec![None; count],
            homes: vec![Body::ENTRY; count],
            definitions: SecondaryMap::new(),
            before: SecondaryMap::new(),
        };
        let mut predecessors = SecondaryMap::<Cont, SmallVec<[Cont; 2]>>::new();
        for &cont in &conts {
            body.successors(cont)
                .for_each(|next| predecessors[next].push(cont));
        }
        let mut epochs = (1..).map(Epoch);
        let mut next_epoch = || epochs.next().unwrap_or_default();
        // None for a continuation that ends in a call, or has not been met yet.
        let mut leaving = SecondaryMap::<Cont, Option<Epoch>>::new();
        let (mut first_results, mut equals) =
            (HashMap::new(), SecondaryMap::<Var, Option<Var>>::new());
        for &cont in &conts {
            let (continuation, from) = (&body.conts[cont], &predecessors[cont]);
            let shared = from
                .first()
                .and_then(|&first| leaving[first])
                .filter(|&epoch| {
                    continuation.role != Role::Handler
                        && from.iter().all(|&it| leaving[it] == Some(epoch))
                });
            survey.before[cont] = from.first().copied().filter(|_| from.len() == 1);
            let mut epoch = shared.unwrap_or_else(&mut next_epoch);
            for (index, binding) in continuation
                .bindings
                .range()
                .zip(&body[continuation.bindings])
            {
                let first_equal = |&arg: &Simple| {
                    arg.var()
                        .and_then(|var| equals[var])
                        .map_or(arg, Simple::Var)
                };
                let args: SmallVec<[Simple; 4]> =
                    body[binding.args].iter().map(first_equal).collect();
                survey.order.push(index);
                (survey.epochs[index], survey.homes[index]) = (epoch, cont);
                survey.accesses[index] = access(binding.prim, &args);
                survey.definitions[binding.var] = Some(index);
                if binding.prim.is_safepoint() {
                    epoch = next_epoch();
                } else if binding.prim.is_eligible_for_cse() {
                    let first = *first_results
                        .entry((binding.prim, args))
                        .or_insert(binding.var);
                    equals[binding.var] = Some(first);
                }
            }
            leaving[cont] =
                Some(epoch).filter(|_| !matches!(continuation.terminator, Terminator::Call(..)));
        }
        survey
    }

    /// The mutable load that gives an operand, if one does.
    pub(super) fn load_of(&self, operand: Simple) -> Option<usize> {
        self.definitions[operand.var()?]
            .filter(|&index| matches!(self.accesses[index], Some((Access::Load, _))))
    }

    /// The loads from which a store's value is computed, or which are tested on the way to it. Only
    /// operations that no pass can make independent of an operand are followed.
    pub(super) fn deciders(&self, body: &Body, store: usize) -> Vec<usize> {
        let mut work: Vec<Simple> = body[body.bindings()[store].args]
            .last()
            .copied()
            .into_iter()
            .collect();
        let above =
            std::iter::successors(self.before[self.homes[store]], |&cont| self.before[cont]);
        for continuation in above.take(LONGEST_SEARCH).map(|cont| &body.conts[cont]) {
            if let Terminator::Switch(cases, default) = continuation.terminator
                && cases.len() + usize::from(default.is_some()) > 1
            {
                work.extend(&body[continuation.operands]);
            }
        }
        let (mut loads, mut next) = (Vec::new(), 0);
        while let Some(&operand) = work.get(next).filter(|_| next < 2 * LONGEST_SEARCH) {
            next += 1;
            loads.extend(self.load_of(operand));
            let index = operand.var().and_then(|var| self.definitions[var]);
            if let Some(binding) = index.map(|index| body.bindings()[index])
                && matches!(
                    binding.prim,
                    Prim::IntArith(_, IntOp::Add | IntOp::Sub | IntOp::Xor)
                        | Prim::IntTest(..)
                        | Prim::PhysEqual
                        | Prim::BooleanNot
                        | Prim::FloatArith(_)
                        | Prim::FloatTest(_)
                        | Prim::Unbox(_)
                )
                && !matches!(body[binding.args], [a, b] if a == b && binding.prim == Prim::PhysEqual)
            {
                work.extend(&body[binding.args]);
            }
        }
        loads
    }
}

fn access(prim: Prim, args: &[Simple]) -> Option<(Access, Address)> {
    Some(match prim {
        Prim::BlockLoad(at, _, Mutability::Mutable) => {
            (Access::Load, (args[0], Simple::Int(at.into())))
        }
        Prim::BlockSet(at, _) => (Access::Store, (args[0], Simple::Int(at.into()))),
        Prim::ArrayLoad(_) | Prim::BufferLoad(..) => (Access::Load, (args[0], args[1])),
        Prim::ArraySet(_) | Prim::BufferSet(..) => (Access::Store, (args[0], args[1])),
        _ => return None,
    })
}

//! Which parameters and value slots lead to an indirect call, so that knowing them is worth a copy
//! of the function.

use hashbrown::HashSet;
use rayon::prelude::*;
use windrow_ir::{
    Callee, Code, CodeId, EntityRef, Mutability, Prim, Program, Simple, StaticData, Terminator,
    ValueSlot,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Holder {
    /// Not a holder: the calls themselves.
    Callee,
    Parameter(CodeId, u32),
    Slot(ValueSlot),
}

/// The holders whose value is called, or leads to what is.
pub(super) fn interesting(program: &Program) -> HashSet<Holder> {
    let codes = program.codes.values().as_slice().par_iter().enumerate();
    let mut edges: Vec<_> = codes
        .flat_map_iter(|(index, code)| flows(program, CodeId::new(index), code))
        .collect();
    edges.par_sort_unstable();
    let (mut found, mut work) = (HashSet::new(), vec![Holder::Callee]);
    while let Some(to) = work.pop() {
        let from = edges[edges.partition_point(|edge| edge.0 < to)..].iter();
        let from = from.take_while(|edge| edge.0 == to).map(|edge| edge.1);
        work.extend(from.filter(|&holder| found.insert(holder)));
    }
    found
}

/// `(to, from)` for each way that a function passes on what it was given.
fn flows(program: &Program, id: CodeId, code: &Code) -> Vec<(Holder, Holder)> {
    let body = &code.body;
    let mut holders = vec![None; body.vars.len()];
    (0..)
        .zip(body.params())
        .for_each(|(at, param)| holders[param.index()] = Some(Holder::Parameter(id, at)));
    let holder = |holders: &[Option<Holder>], operand: Simple| holders[operand.var()?.index()];
    let mut flows = Vec::new();
    let mut flow = |to, from: Option<Holder>| flows.extend(from.map(|from| (to, from)));
    for binding in body.bindings() {
        let args = &body[binding.args];
        holders[binding.var.index()] = match binding.prim {
            Prim::ProjectValue(_, slot) => {
                flow(Holder::Slot(slot), holder(&holders, args[0]));
                Some(Holder::Slot(slot))
            }
            Prim::ProjectFunction(..) | Prim::BlockLoad(_, _, Mutability::Immutable) => {
                holder(&holders, args[0])
            }
            Prim::MakeClosures(set) => {
                for (&slot, &captured) in body.sets[set].values.iter().zip(args) {
                    flow(Holder::Slot(slot), holder(&holders, captured));
                }
                None
            }
            _ => None,
        };
    }
    for continuation in body.conts.values() {
        let operands = &body[continuation.operands];
        let target = match (continuation.terminator, operands) {
            (Terminator::Call(Callee::Direct(target), _), _) => target,
            (Terminator::Call(Callee::KnownArity | Callee::UnknownArity, _), &[.., callee]) => {
                match callee {
                    Simple::Symbol(symbol)
                        if let StaticData::Closure(Some(target)) = program.symbols[symbol].data =>
                    {
                        target
                    }
                    _ => {
                        flow(Holder::Callee, holder(&holders, callee));
                        continue;
                    }
                }
            }
            _ => continue,
        };
        for (at, &operand) in (0..).zip(operands) {
            flow(Holder::Parameter(target, at), holder(&holders, operand));
        }
    }
    flows
}

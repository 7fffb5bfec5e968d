//! Which parameters and value slots lead to an indirect call, so that knowing them is worth a copy
//! of the function.

use hashbrown::HashSet;
use rayon::prelude::*;
use windrow_ir::{
    Callee, Code, CodeId, Destination, EntityRef, Mutability, Prim, Program, Simple, StaticData,
    Terminator, ValueSlot,
};

use super::cost::SPECIALISATION_LIMIT;
use crate::copy::rough_size;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Holder {
    /// Not a holder: the calls themselves.
    Callee,
    Parameter(CodeId, u32),
    Slot(ValueSlot),
}

/// A function passes what one holder has to another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Flow {
    from: Holder,
    to: Holder,
    within: CodeId,
}

/// The holders whose value leads to a call, by way of little enough code to copy it all.
pub(super) fn interesting(program: &Program, is_roomy: bool) -> HashSet<Holder> {
    let codes = program.codes.values().as_slice().par_iter().enumerate();
    let mut flows: Vec<_> = codes
        .flat_map_iter(|(index, code)| flows(program, CodeId::new(index), code, is_roomy))
        .collect();
    flows.par_sort_unstable_by_key(|flow| (flow.to, flow.from, flow.within));
    flows.dedup();
    let (mut found, mut work, mut useful) = (HashSet::new(), vec![Holder::Callee], Vec::new());
    while let Some(to) = work.pop() {
        let into = flows[flows.partition_point(|flow| flow.to < to)..].iter();
        for flow in into.take_while(|flow| flow.to == to) {
            useful.push(*flow);
            work.extend(found.insert(flow.from).then_some(flow.from));
        }
    }
    useful.sort_unstable();
    let found = Vec::from_iter(found).into_par_iter();
    let affordable = found.filter(|&holder| is_affordable(program, &useful, holder));
    affordable.collect::<Vec<_>>().into_iter().collect()
}

fn is_affordable(program: &Program, flows: &[Flow], holder: Holder) -> bool {
    let (mut holders, mut codes, mut size, mut next) = (vec![holder], Vec::new(), 0, 0);
    while let Some(&from) = holders.get(next) {
        next += 1;
        let onward = flows[flows.partition_point(|flow| flow.from < from)..].iter();
        for flow in onward.take_while(|flow| flow.from == from) {
            if !codes.contains(&flow.within) {
                codes.push(flow.within);
                size += rough_size(&program.codes[flow.within].body);
            }
            if size > SPECIALISATION_LIMIT {
                return false;
            }
            if !holders.contains(&flow.to) {
                holders.push(flow.to);
            }
        }
    }
    true
}

/// Each way that a function passes on what it was given.
fn flows(program: &Program, id: CodeId, code: &Code, is_roomy: bool) -> Vec<Flow> {
    let body = &code.body;
    let mut holders = vec![None; body.vars.len()];
    (0..)
        .zip(body.params())
        .for_each(|(at, param)| holders[param.index()] = Some(Holder::Parameter(id, at)));
    let holder = |holders: &[Option<Holder>], operand: Simple| holders[operand.var()?.index()];
    let mut flows = Vec::new();
    let mut flow = |to, from: Option<Holder>| {
        flows.extend(from.map(|from| Flow {
            from,
            to,
            within: id,
        }))
    };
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
            (
                Terminator::Call(Callee::KnownArity | Callee::UnknownArity, destination),
                &[.., callee],
            ) => {
                match callee {
                    Simple::Symbol(symbol)
                        if let StaticData::Closure(Some(target)) = program.symbols[symbol].data =>
                    {
                        target
                    }
                    _ => {
                        // A continuation is called once, and last; a copy for each would gain little.
                        // One that gets more than a result is a monad's, and builds what it then runs.
                        if destination != Destination::Tail || is_roomy && operands.len() > 2 {
                            flow(Holder::Callee, holder(&holders, callee));
                        }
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

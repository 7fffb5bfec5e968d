//! What is decided for the whole program before any function is compiled.

use rayon::prelude::*;
use windrow_ir::{Callee, CodeId, Destination, EntityRef, Program, StaticData, Terminator};

use crate::{Error, Options, Runtime, SlotConstraints, SlotOffsets};

pub(crate) struct Plan<'a> {
    pub(crate) program: &'a Program,
    pub(crate) runtime: &'a Runtime,
    pub(crate) options: &'a Options,
    pub(crate) slots: SlotOffsets,
    /// Whether some closure is tupled yet has under two parameters, so that the count of
    /// arguments does not say where a closure's full entry is.
    pub(crate) has_short_tuples: bool,
    /// A postorder of the graph of tail calls. The last node stands for every closure.
    tail_order: Vec<u32>,
}

impl<'a> Plan<'a> {
    pub(crate) fn new(
        program: &'a Program,
        runtime: &'a Runtime,
        options: &'a Options,
    ) -> Result<Self, Error> {
        let (slots, tail_order) = rayon::join(
            || SlotConstraints::of(program).finalize(),
            || postorder(&tail_calls(program)),
        );
        Ok(Self {
            program,
            runtime,
            options,
            slots: slots?,
            has_short_tuples: (program.codes.values())
                .any(|code| code.is_tupled && code.arguments().len() < 2),
            tail_order,
        })
    }

    /// Whether this tail call is one of those that break every cycle of tail calls with a poll.
    pub(crate) fn closes_tail_cycle(&self, caller: CodeId, callee: Callee) -> bool {
        node(self.program, callee)
            .is_some_and(|callee| self.tail_order[callee] >= self.tail_order[caller.index()])
    }
}

/// Effect operations have none: each switch of stack follows an allocation.
fn node(program: &Program, callee: Callee) -> Option<usize> {
    match callee {
        Callee::Direct(code) => Some(code.index()),
        Callee::KnownArity | Callee::UnknownArity | Callee::Method(_) => Some(program.codes.len()),
        Callee::C(_) | Callee::Effect(_) => None,
    }
}

fn tail_calls(program: &Program) -> Vec<Vec<usize>> {
    let mut graph: Vec<Vec<usize>> = (program.codes.values().as_slice().par_iter())
        .map(|code| {
            let callees = code
                .body
                .conts
                .values()
                .filter_map(|cont| match cont.terminator {
                    Terminator::Call(callee, Destination::Tail) => node(program, callee),
                    _ => None,
                });
            callees.collect()
        })
        .collect();
    let sets = program
        .codes
        .values()
        .flat_map(|code| code.body.sets.values());
    let dynamic = sets
        .flat_map(|set| &set.functions)
        .filter_map(|function| function.code);
    let constant = program
        .symbols
        .values()
        .filter_map(|symbol| match symbol.data {
            StaticData::Closure(code) => code,
            _ => None,
        });
    graph.push(dynamic.chain(constant).map(EntityRef::index).collect());
    graph
}

/// Each node's number in a depth-first postorder that starts from the last node.
fn postorder(graph: &[Vec<usize>]) -> Vec<u32> {
    let mut numbers = vec![0; graph.len()];
    let mut seen = vec![false; graph.len()];
    let mut next = 0;
    let mut stack = Vec::new();
    for root in (0..graph.len()).rev() {
        if !std::mem::replace(&mut seen[root], true) {
            stack.push((root, graph[root].iter()));
        }
        while let Some((node, callees)) = stack.last_mut() {
            if let Some(&callee) = callees.find(|&&callee| !seen[callee]) {
                seen[callee] = true;
                stack.push((callee, graph[callee].iter()));
            } else {
                numbers[*node] = next;
                next += 1;
                stack.pop();
            }
        }
    }
    numbers
}

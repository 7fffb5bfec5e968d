//! What is decided for the whole program before any function is compiled.

use rayon::prelude::*;
use windrow_ir::graph::postorder;
use windrow_ir::{
    Callee, Code, CodeId, Destination, EntityRef, Program, SlotId, StaticData, Terminator,
    ValueSlot,
};
use windrow_runtime::Observers;

use crate::target::Names;
use crate::{Error, Options, Runtime, SlotConstraints, SlotOffsets};

pub(crate) struct Plan<'a> {
    pub(crate) program: &'a Program,
    pub(crate) runtime: &'a Runtime,
    pub(crate) options: &'a Options,
    pub(crate) slots: SlotOffsets,
    /// Whether some closure is tupled yet has under two parameters, so that the count of
    /// arguments does not say where a closure's full entry is.
    pub(crate) has_short_tuples: bool,
    /// Whether some function has been checked not to allocate.
    pub(crate) checks_allocation: bool,
    observers: Observers,
    /// A postorder of the graph of the calls that may poll. The last node stands for every closure.
    call_order: Vec<u32>,
}

impl<'a> Plan<'a> {
    pub(crate) fn new(
        program: &'a Program,
        runtime: &'a Runtime,
        options: &'a Options,
    ) -> Result<Self, Error> {
        let observers = Observers::of(program);
        let (slots, call_order) = rayon::join(
            || slot_offsets(program, observers),
            || postorder_numbers(&polling_calls(program, observers)),
        );
        Ok(Self {
            program,
            runtime,
            options,
            slots: slots?,
            has_short_tuples: (program.codes.values())
                .any(|code| code.is_tupled && code.arguments().len() < 2),
            checks_allocation: program.codes.values().any(Code::is_checked),
            observers,
            call_order,
        })
    }

    pub(crate) fn names(&self) -> Names<'a> {
        Names {
            program: self.program,
            machine: self.runtime.machine(),
        }
    }

    /// Whether this call is one of those that break every cycle of calls with a poll.
    pub(crate) fn closes_cycle(&self, caller: CodeId, callee: Callee, to: Destination) -> bool {
        may_poll(self.observers, to)
            && node(self.program, callee)
                .is_some_and(|callee| self.call_order[callee] >= self.call_order[caller.index()])
    }

    /// Whether a signal, a thread or a domain may be waiting for the next safe point.
    pub(crate) fn waits_for_polls(&self) -> bool {
        self.observers.waits_for_polls
    }

    /// Whether a value may point outside the heap, at what has no header.
    pub(crate) fn has_naked_pointers(&self) -> bool {
        self.observers.calls_stubs && self.runtime.fibers.is_none()
    }

    /// Whether every pointer follows a header whose size never changes.
    pub(crate) fn headers_are_fixed(&self) -> bool {
        !self.has_naked_pointers() && !self.observers.changes_headers
    }
}

fn slot_offsets(program: &Program, observers: Observers) -> Result<SlotOffsets, Error> {
    let mut constraints = SlotConstraints::of(program);
    // A slot that nothing projects may still be there to keep its value alive.
    let is_unsettled = |&slot: &ValueSlot| !program.slot_links.contains_key(&SlotId::Value(slot));
    if observers.sees_deaths {
        (program.value_slots.keys().filter(is_unsettled))
            .for_each(|slot| constraints.project(slot));
    }
    constraints.finalize()
}

/// Tail calls can loop for ever. Other recursion ends, so it polls only if something may be waiting.
fn may_poll(observers: Observers, destination: Destination) -> bool {
    destination == Destination::Tail || observers.waits_for_polls
}

/// Effect operations have none: each switch of stack follows an allocation.
fn node(program: &Program, callee: Callee) -> Option<usize> {
    match callee {
        Callee::Direct(code) => Some(code.index()),
        Callee::KnownArity | Callee::UnknownArity | Callee::Method(_) => Some(program.codes.len()),
        Callee::C(_) | Callee::Effect(_) => None,
    }
}

fn polling_calls(program: &Program, observers: Observers) -> Vec<Vec<usize>> {
    let mut graph: Vec<Vec<usize>> = (program.codes.values().as_slice().par_iter())
        .map(|code| {
            let callees = code
                .body
                .conts
                .values()
                .filter_map(|cont| match cont.terminator {
                    Terminator::Call(callee, to) if may_poll(observers, to) => {
                        node(program, callee)
                    }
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
fn postorder_numbers(graph: &[Vec<usize>]) -> Vec<u32> {
    let mut numbers = vec![0; graph.len()];
    let mut seen = vec![false; graph.len()];
    let is_new = |node: usize| !std::mem::replace(&mut seen[node], true);
    let order = postorder((0..graph.len()).rev(), is_new, |node| {
        graph[node].iter().copied()
    });
    (0..)
        .zip(order)
        .for_each(|(number, node)| numbers[node] = number);
    numbers
}

//! Each function's parameters and results after the rebuild.

use std::ops::Index;

use rayon::prelude::*;
use windrow_analysis::{Decisions, Representation};
use windrow_ir::{
    Callee, CodeId, Destination, EntityRef, EntitySet, Kind, PrimaryMap, Program, Terminator,
};

/// One old parameter or result: its old kind, and how it is now held.
pub(super) type Place<'a> = (Kind, Representation<'a>);

/// The kinds of the variables that hold a place.
pub(super) fn kinds<'a>(
    &(kind, representation): &Place<'a>,
) -> impl Iterator<Item = Kind> + use<'a> {
    let (single, fields) = match representation {
        Representation::Dropped => (None, &[][..]),
        Representation::Kept => (Some(kind), &[][..]),
        Representation::Number(number) => (Some(Kind::Naked(number)), &[][..]),
        Representation::Fields(unboxed) => (None, unboxed.kinds()),
    };
    single.into_iter().chain(fields.iter().copied())
}

#[derive(Default)]
pub(super) struct Convention<'a> {
    pub(super) params: Vec<Place<'a>>,
    pub(super) takes_closure: bool,
    pub(super) results: Vec<Place<'a>>,
    pub(super) result_kinds: Vec<Kind>,
}

pub(super) struct Conventions<'a>(PrimaryMap<CodeId, Convention<'a>>);

impl<'a> Index<CodeId> for Conventions<'a> {
    type Output = Convention<'a>;

    fn index(&self, code: CodeId) -> &Self::Output {
        &self.0[code]
    }
}

impl<'a> Conventions<'a> {
    pub(super) fn new(program: &Program, decisions: &'a Decisions) -> Self {
        let keeps_results = keeps_results(program, decisions);
        let codes = program.codes.values().as_slice().par_iter().enumerate();
        let conventions = codes.map(|(index, code)| {
            let id = CodeId::new(index);
            if !decisions.analysis().is_live(id) {
                return Convention::default();
            }
            let function = decisions.analysis().nodes().function(id);
            let is_fixed = decisions.has_fixed_convention(id);
            let arity = code.arguments().len();
            let params = function.params().zip(code.body.params()).enumerate();
            let params: Vec<_> = params
                .map(
                    |(index, (node, &param))| match decisions.representation(node) {
                        // A closure's entry passes the closure last, so any code may ignore it.
                        Representation::Dropped if index == arity => {
                            (Kind::Value, Representation::Dropped)
                        }
                        _ if is_fixed => (code.body.vars[param], Representation::Kept),
                        representation => (code.body.vars[param], representation),
                    },
                )
                .collect();
            let results: Vec<_> = (function.results().zip(&code.results))
                .map(|(node, &kind)| match decisions.representation(node) {
                    _ if is_fixed => (kind, Representation::Kept),
                    Representation::Dropped | Representation::Number(_)
                        if keeps_results.contains(id) =>
                    {
                        (kind, Representation::Kept)
                    }
                    representation => (kind, representation),
                })
                .collect();
            Convention {
                takes_closure: params
                    .get(arity)
                    .is_some_and(|place| place.1 == Representation::Kept),
                result_kinds: results.iter().flat_map(kinds).collect(),
                params,
                results,
            }
        });
        Self(conventions.collect::<Vec<_>>().into())
    }
}

/// The functions that return even unused results, and numbers boxed, so that tail calls stay tail calls.
///
/// Around a cycle of tail calls all results have the same sources and usages, so those that are
/// used agree by themselves. Any other tail call may become an ordinary one, at one frame's cost.
fn keeps_results(program: &Program, decisions: &Decisions) -> EntitySet<CodeId> {
    let mut keeps = EntitySet::new();
    let (mut neighbours, mut work) = (Vec::new(), Vec::new());
    for (id, code) in program
        .codes
        .iter()
        .filter(|&(id, _)| decisions.analysis().is_live(id))
    {
        let mut is_bound = decisions.has_fixed_convention(id);
        for (cont, continuation) in code.body.conts.iter() {
            let target = match continuation.terminator {
                Terminator::Call(Callee::C(_), _) => continue,
                Terminator::Call(Callee::Direct(target), Destination::Tail) => Some(target),
                Terminator::Call(_, Destination::Tail) => {
                    (decisions.call_target(id, cont)).filter(|&t| {
                        program.codes[t].arguments().len() + 1 == continuation.operands.len()
                    })
                }
                _ => continue,
            };
            match target {
                Some(target) => neighbours.extend([(id, target), (target, id)]),
                None => is_bound = true,
            }
        }
        if is_bound {
            keeps.insert(id);
            work.push(id);
        }
    }
    neighbours.sort_unstable();
    while let Some(id) = work.pop() {
        let start = neighbours.partition_point(|edge| edge.0 < id);
        let adjacent = neighbours[start..].iter().take_while(|edge| edge.0 == id);
        work.extend(
            adjacent
                .map(|edge| edge.1)
                .filter(|&next| keeps.insert(next)),
        );
    }
    keeps
}

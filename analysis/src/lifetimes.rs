//! Which places must stay, though nothing reads them, because they keep a watched value alive.
//!
//! A value is *watched* if its death can be seen, and a place *holds* it if it can reach it. Those
//! two relations follow from a solution. Each place that holds then gets a `needs` fact, and the
//! graph is solved again.

mod flows;
mod rules;

use std::ops::Range;

use hashbrown::HashSet;
use windrow_ir::{Callee, Destination, Outcome, Prim, Program, Simple, Terminator};
use windrow_rules::{Function, Graph, Node, Solution, SolveOptions, solve};
use windrow_runtime::{COLLECTION_COUNTS, Intrinsic, Watcher, intrinsics};

use self::flows::Flows;
use crate::nodes::Extra;
use crate::{Builtin, Nodes};

/// A call that lets the program tell when a value dies.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Watch {
    /// The code that makes the call.
    pub(crate) guard: Node,
    pub(crate) watcher: Watcher,
    /// The value, unless it can be any that escapes.
    pub(crate) value: Option<Node>,
}

impl Watch {
    /// A stub that gives nothing back matters only if it gets an unknown value, as custom blocks
    /// and Bigarrays are.
    pub(crate) fn is_active(&self, solution: &Solution) -> bool {
        solution.any_usage(self.guard)
            && (self.watcher != Watcher::Stub
                || self.value.is_none_or(|it| solution.any_source(it)))
    }

    /// Once `guard` is `any_usage`, any value that escapes or is unknown may be watched.
    pub(crate) fn from_outside(guard: Builtin) -> Self {
        Self {
            guard: guard.node(),
            watcher: Watcher::Outside,
            value: None,
        }
    }
}

/// A run of nodes that are places: a function's variables, or static data.
#[derive(Clone, Debug)]
pub(crate) struct Places {
    /// They exist while this is `any_usage`.
    pub(crate) guard: Node,
    pub(crate) nodes: Range<usize>,
    pub(crate) is_static: bool,
}

impl Places {
    /// Those of a unit or program whose symbols start at `first`, and are followed by its
    /// functions' nodes, which stop before `end`.
    pub(crate) fn list(first: usize, functions: &[Function], end: usize) -> Vec<Self> {
        let start = |index: usize| functions.get(index).map_or(end, |it| it.code().index());
        let symbols = Self {
            guard: Builtin::Outside.node(),
            nodes: first..start(0),
            is_static: true,
        };
        let variables = functions.iter().enumerate().map(|(index, function)| Self {
            guard: function.code(),
            nodes: start(index) + function.node_count() - function.params().len()..start(index + 1),
            is_static: false,
        });
        [symbols].into_iter().chain(variables).collect()
    }
}

/// What the rules need to know of a connected graph, beside its facts.
pub(crate) struct Subject<'a> {
    pub(crate) watches: &'a [Watch],
    pub(crate) places: &'a [Places],
    /// The nodes that the traversal made up, in order, each with its record.
    pub(crate) extras: &'a [(Node, Extra)],
    /// For each of the last nodes, the one that it copies, or itself.
    pub(crate) originals: &'a [Node],
}

/// The answer.
#[derive(Clone, Debug, Default)]
pub(crate) struct Lifetimes {
    /// By node: what watches a value that it may hold. It is empty if nothing is watched.
    pub(crate) holds: Vec<Option<Watcher>>,
    /// The places that nothing else needed.
    pub(crate) kept: HashSet<Node>,
    /// Whether live code sets a finaliser, makes a weak pointer or counts collections.
    pub(crate) awaits_collections: bool,
}

impl Lifetimes {
    #[inline]
    pub(crate) fn watcher(&self, node: Node) -> Option<Watcher> {
        *self.holds.get(node.index())?
    }
}

pub(crate) fn watches(program: &Program, nodes: &Nodes) -> Vec<Watch> {
    let (intrinsics, mut watches) = (intrinsics(program), Vec::new());
    if !intrinsics
        .values()
        .any(|it| matches!(it, Some(Intrinsic::Watch(..))))
    {
        return watches;
    }
    for (id, code) in &program.codes {
        let (body, mut mentioned) = (&code.body, None);
        for (at, cont) in &body.conts {
            let guard = nodes.guard(id, at);
            let Terminator::Call(Callee::C(function), destination) = cont.terminator else {
                continue;
            };
            let Some(Intrinsic::Watch(watcher, at)) = intrinsics[function] else {
                continue;
            };
            let operand = |&operand: &Simple| Some(nodes.operand(id, operand));
            let mut watch = |value| {
                watches.push(Watch {
                    guard,
                    watcher,
                    value,
                })
            };
            if watcher != Watcher::Stub {
                watch(at.and_then(|at| operand(&body[cont.operands][at])));
                continue;
            }
            let mentioned =
                mentioned.get_or_insert_with(|| body.operands().iter().collect::<HashSet<_>>());
            let takes_result = match destination {
                Destination::Cont(next) => (body[body.conts[next].params].iter())
                    .any(|&it| mentioned.contains(&Simple::Var(it))),
                _ => destination == Destination::Tail,
            };
            match takes_result && program.externs[function].outcome == Outcome::Unknown {
                true => watch(None),
                false => body[cont.operands].iter().map(operand).for_each(watch),
            }
        }
    }
    watches
}

/// The variables that get a number of collections, which a loop may be waiting to see grow.
pub(crate) fn collection_counts(program: &Program, nodes: &Nodes) -> Vec<Node> {
    let (intrinsics, mut counts) = (intrinsics(program), Vec::new());
    let is_named = intrinsics
        .values()
        .any(|&it| it == Some(Intrinsic::Statistics));
    for (id, code) in program.codes.iter().filter(|_| is_named) {
        let body = &code.body;
        let records = body
            .conts
            .values()
            .filter_map(|cont| match cont.terminator {
                Terminator::Call(Callee::C(function), Destination::Cont(next))
                    if intrinsics[function] == Some(Intrinsic::Statistics) =>
                {
                    body[body.conts[next].params]
                        .first()
                        .map(|&record| Simple::Var(record))
                }
                _ => None,
            });
        let records: HashSet<_> = records.collect();
        for binding in body.bindings().iter().filter(|_| !records.is_empty()) {
            if matches!(binding.prim, Prim::BlockLoad(at, ..) if COLLECTION_COUNTS.contains(&at))
                && records.contains(&body[binding.args][0])
            {
                counts.push(nodes.var(id, binding.var));
            }
        }
    }
    counts
}

/// Adds to `graph` the facts that keep watched values alive, and brings `solution` up to date.
pub(crate) fn settle(
    subject: &Subject,
    graph: &mut Graph,
    solution: &mut Solution,
    options: SolveOptions,
) -> Lifetimes {
    let unknowns = |graph: &Graph, solution: &Solution| {
        let marks =
            |node| usize::from(solution.any_usage(node)) + usize::from(solution.any_source(node));
        graph.nodes().map(marks).sum::<usize>()
    };
    let mut kept = HashSet::new();
    let holds = loop {
        let flows = Flows::new(subject, graph, solution);
        let mut holds = rules::holds(subject, &flows, solution);
        let first_copy = holds.len() - subject.originals.len();
        for (copy, original) in (first_copy..).zip(subject.originals) {
            holds[original.index()] = [holds[original.index()], holds[copy]]
                .into_iter()
                .flatten()
                .min();
        }
        let is_idle = |node: Node| holds[node.index()].is_some() && !solution.has_usage(node);
        let live = subject
            .places
            .iter()
            .filter(|it| solution.any_usage(it.guard));
        let places =
            live.flat_map(|it| it.nodes.clone().map(|at| (it.guard, Node::new(at as u32))));
        let before = kept.len();
        for (owner, place) in places.chain(flows.owned_parts.iter().copied()) {
            if is_idle(place) && kept.insert(place) {
                graph.needs(owner, place);
            }
        }
        if kept.len() == before {
            break holds;
        }
        // Values flow anew only if more has escaped, as the function of a kept lazy value does.
        let known = unknowns(graph, solution);
        *solution = solve(graph, options);
        if unknowns(graph, solution) == known {
            break holds;
        }
    };
    let awaits_collections = subject.watches.iter().any(|watch| {
        matches!(watch.watcher, Watcher::Finaliser | Watcher::Weak) && watch.is_active(solution)
    });
    Lifetimes {
        holds,
        kept,
        awaits_collections,
    }
}

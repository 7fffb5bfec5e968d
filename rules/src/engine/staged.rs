//! The rules in parallel ascent. This is the place to try a new rule.
//!
//! Evaluated as `core.dl` has them, sets outrun the "any" marks that would have made them needless. So here "any"
//! replaces a set, and the program runs in stages: with small sets it finds most marks cheaply, and those seed the
//! exact run.

use std::cmp::Ordering;
use std::sync::Arc;

use ascent::{Lattice, ascent_run_par};

use crate::labels::Labelling;
use crate::solution::Side;
use crate::{Cofield, Field, Graph, Label, Labels, Node, Solution};

/// Sets stop growing beyond this size in the first stage.
const FIRST_CAP: usize = 4;

pub(super) fn solve(graph: &Graph, limit: usize) -> Solution {
    let facts = graph.facts();
    let given = Seeds {
        alias: facts.alias.clone(),
        any_usage: facts.any_usage.clone(),
        any_source: [&facts.any_source[..], &facts.zero_alloc_source].concat(),
    };
    let (seeds, _) = run(graph, &given, FIRST_CAP.min(limit), limit);
    run(graph, &seeds, limit, limit).1
}

/// Facts that hold in the fixpoint, and so may start a stage.
struct Seeds {
    alias: Vec<(Node, Node)>,
    any_usage: Vec<Node>,
    any_source: Vec<Node>,
}

/// One stage. It is exact when `cap` is `limit`; with less it finds only some of the facts.
fn run(graph: &Graph, seeds: &Seeds, cap: usize, limit: usize) -> (Seeds, Solution) {
    let facts = graph.facts();
    let only = |node: &Node| Members::Known {
        nodes: Arc::new([*node]),
        cap,
    };

    let branches: Vec<_> = (graph.branches().iter())
        .map(|it| (it.arm, it.parent, it.subject, it.admitted))
        .collect();

    // In a rule of three atoms the one that grows comes first: ascent joins from the left.
    let solved = ascent_run_par! {
        relation alias(Node, Node) = distinct(&seeds.alias).collect();
        relation opaque_use(Node, Node) = distinct(&facts.opaque_use).collect();
        relation needs(Node, Node) = distinct(&facts.needs).collect();
        relation accessor(Node, Field, Node) = distinct(&facts.accessor).collect();
        relation constructor(Node, Field, Node) = distinct(&facts.constructor).collect();
        relation argument(Node, Cofield, Node) = distinct(&facts.argument).collect();
        relation parameter(Node, Cofield, Node) = distinct(&facts.parameter).collect();
        relation propagate(Node, Node, Node) = distinct(&facts.propagate).collect();
        relation alias_if_any_source(Node, Node, Node) = distinct(&facts.alias_if_any_source).collect();
        relation any_usage(Node) = distinct(&seeds.any_usage).map(|x| (x,)).collect();
        relation any_source(Node) = distinct(&seeds.any_source).map(|x| (x,)).collect();
        relation local_field(Field) = distinct(&facts.local_field).map(|f| (f,)).collect();
        relation label(Node, Label) = distinct(graph.labels()).collect();
        relation branch(Node, Node, Node, Labels) = distinct(&branches).collect();
        relation labelled(Node, Label);
        relation escaping_field(Field, Node);
        relation reading_field(Field, Node);
        relation has_usage(Node);
        relation has_source(Node);
        lattice sources(Node, Members);
        lattice usages(Node, Members);

        sources(x, only(x)) <-- constructor(x, _, _);
        sources(x, only(x)) <-- parameter(x, _, _);
        sources(x, Members::Any) <-- any_source(x);
        sources(to, set.clone()) <-- sources(from, set), alias(to, from);
        usages(x, only(x)) <-- accessor(_, _, x);
        usages(x, only(x)) <-- argument(_, _, x);
        usages(x, Members::Any) <-- any_usage(x);
        usages(from, set.clone()) <-- usages(to, set), alias(to, from);

        // Either end of a flow may be "any", so each looks for the other.
        alias(to, from) <-- sources(u, set), accessor(to, f, u), for s in set.known(), constructor(s, f, from);
        alias(to, from) <-- sources(u, set), argument(from, c, u), for s in set.known(), parameter(s, c, to);
        alias(to, from) <-- usages(s, set), constructor(s, f, from), for u in set.known(), accessor(to, f, u);
        alias(to, from) <-- usages(s, set), parameter(s, c, to), for u in set.known(), argument(from, c, u);
        alias(to, from) <-- any_usage(guard), propagate(guard, to, from);
        alias(to, from) <-- any_source(guard), alias_if_any_source(guard, to, from);

        labelled(x, l) <-- label(x, l);
        labelled(to, l) <-- labelled(from, l), alias(to, from), !label(to, _);
        alias(parent, arm) <-- labelled(x, l), branch(arm, parent, x, admitted), if admitted.contains(*l);
        alias(parent, arm) <-- any_source(x), branch(arm, parent, x, _);

        escaping_field(f, from) <-- any_usage(base), constructor(base, f, from), local_field(f);
        reading_field(f, to) <-- any_source(base), accessor(to, f, base), local_field(f);
        alias(to, from) <-- escaping_field(f, from), reading_field(f, to);

        any_usage(from) <-- has_usage(to), opaque_use(to, from);
        any_usage(from) <-- any_usage(to), alias(to, from);
        any_usage(from) <-- any_usage(base), constructor(base, f, from), !local_field(f);
        any_usage(from) <-- any_source(base), argument(from, _, base);
        any_usage(x) <-- usages(x, set), if set.known().len() > limit;

        any_source(to) <-- has_source(from), opaque_use(to, from);
        any_source(to) <-- any_source(from), alias(to, from);
        any_source(to) <-- any_source(base), accessor(to, f, base), !local_field(f);
        any_source(to) <-- any_usage(base), parameter(base, _, to);
        any_source(x) <-- sources(x, set), if set.known().len() > limit;

        has_usage(x) <-- any_usage(x);
        has_usage(from) <-- has_usage(to), alias(to, from);
        has_usage(from) <-- has_usage(to), needs(to, from);
        has_usage(base) <-- has_usage(to), accessor(to, _, base);
        has_usage(base) <-- has_source(from), argument(from, _, base);

        has_source(x) <-- any_source(x);
        has_source(to) <-- has_source(from), alias(to, from);
        has_source(base) <-- has_source(from), constructor(base, _, from);
        has_source(base) <-- has_usage(to), parameter(base, _, to);
    };

    let seeds = Seeds {
        alias: solved.alias.iter().copied().collect(),
        any_usage: solved.any_usage.iter().map(|fact| fact.0).collect(),
        any_source: solved.any_source.iter().map(|fact| fact.0).collect(),
    };
    let solution = Solution {
        limit,
        hits: None,
        labelling: Labelling::from_relation(graph.node_count(), solved.labelled.iter().copied()),
        sources: Side::from_relations(
            graph.node_count(),
            solved.has_source.iter().map(|fact| fact.0),
            seeds.any_source.iter().copied(),
            pairs(solved.sources.iter()),
        ),
        usages: Side::from_relations(
            graph.node_count(),
            solved.has_usage.iter().map(|fact| fact.0),
            seeds.any_usage.iter().copied(),
            pairs(solved.usages.iter()),
        ),
    };
    (seeds, solution)
}

fn distinct<T: Copy + Ord>(tuples: &[T]) -> impl Iterator<Item = T> {
    let mut tuples = tuples.to_vec();
    tuples.sort_unstable();
    tuples.dedup();
    tuples.into_iter()
}

fn pairs<'a>(
    rows: impl Iterator<Item = &'a std::sync::RwLock<(Node, Members)>>,
) -> Vec<(Node, Node)> {
    let mut pairs = Vec::new();
    for row in rows {
        let (node, set) = &*row.read().expect("no rule panicked");
        pairs.extend(set.known().iter().map(|&member| (*node, member)));
    }
    pairs
}

/// A node's sources or usages.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Members {
    /// Sorted. Stops growing once there are more than `cap`.
    Known {
        nodes: Arc<[Node]>,
        cap: usize,
    },
    Any,
}

impl Members {
    fn known(&self) -> &[Node] {
        match self {
            Self::Known { nodes, .. } => nodes,
            Self::Any => &[],
        }
    }

    fn contains_all(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Any, _) => true,
            (_, Self::Any) => false,
            (Self::Known { nodes: ours, .. }, Self::Known { nodes: theirs, .. }) => {
                Arc::ptr_eq(ours, theirs)
                    || theirs.iter().all(|node| ours.binary_search(node).is_ok())
            }
        }
    }
}

impl PartialOrd for Members {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        match (self.contains_all(other), other.contains_all(self)) {
            (true, true) => Some(Ordering::Equal),
            (true, false) => Some(Ordering::Greater),
            (false, true) => Some(Ordering::Less),
            (false, false) => None,
        }
    }
}

impl Lattice for Members {
    fn join_mut(&mut self, other: Self) -> bool {
        let full = matches!(self, Self::Known { nodes, cap } if nodes.len() > *cap);
        if (full && other != Self::Any) || self.contains_all(&other) {
            return false;
        }
        if other.contains_all(self) {
            *self = other;
        } else if let Self::Known { nodes, .. } = self {
            let mut union = [nodes, other.known()].concat();
            union.sort();
            union.dedup();
            *nodes = union.into();
        }
        true
    }

    fn meet_mut(&mut self, other: Self) -> bool {
        if other.contains_all(self) {
            return false;
        }
        match self {
            Self::Any => *self = other,
            Self::Known { nodes, .. } => {
                *nodes = nodes
                    .iter()
                    .filter(|n| other.known().contains(n))
                    .copied()
                    .collect()
            }
        }
        true
    }
}

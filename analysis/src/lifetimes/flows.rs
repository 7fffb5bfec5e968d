//! The inputs of the rules for lifetimes: where values are made, where they go, and what has them
//! as parts. A solution stores no derived alias, so those are worked out again from its sets.

use rayon::prelude::*;
use windrow_rules::{Cofield, Field, Graph, Node, Solution};

use super::Subject;
use crate::nodes::Extra;
use crate::{Access, Builtin};

/// A binary relation, grouped by its first column.
pub(super) struct Rows<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy + Ord + Send> Rows<T> {
    fn new(node_count: usize, mut pairs: Vec<(Node, T)>) -> Self {
        pairs.par_sort_unstable();
        pairs.dedup();
        let mut starts = vec![0; node_count + 1];
        pairs
            .iter()
            .for_each(|pair| starts[pair.0.index() + 1] += 1);
        (0..node_count).for_each(|index| starts[index + 1] += starts[index]);
        let items = pairs.into_iter().map(|pair| pair.1).collect();
        Self { starts, items }
    }

    fn row(&self, node: Node) -> &[T] {
        &self.items[self.starts[node.index()] as usize..self.starts[node.index() + 1] as usize]
    }

    pub(super) fn of(&self, node: Node) -> impl Iterator<Item = T> {
        self.row(node).iter().copied()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Node, T)> {
        let nodes = (0..self.starts.len() as u32 - 1).map(Node::new);
        nodes.flat_map(|node| self.of(node).map(move |item| (node, item)))
    }
}

impl<L: Copy + Ord + Send> Rows<(L, Node)> {
    fn labelled(&self, node: Node, label: L) -> impl Iterator<Item = Node> {
        let row = self.row(node);
        let rest = row[row.partition_point(|port| port.0 < label)..].iter();
        rest.take_while(move |port| port.0 == label)
            .map(|port| port.1)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    None,
    Float,
    Other,
}

pub(super) struct Flows {
    /// The aliases, from each end. Those into unknown values and integers are left out.
    pub(super) targets: Rows<Node>,
    pub(super) sources: Rows<Node>,
    /// The allocations that have each node as a part.
    pub(super) wholes: Rows<Node>,
    /// `(whole, part)`, where the part must stay for as long as the whole does.
    pub(super) owned_parts: Vec<(Node, Node)>,
    /// By node: whether a value is made there at run time.
    origins: Vec<Origin>,
}

impl Flows {
    pub(super) fn new(subject: &Subject, graph: &Graph, solution: &Solution) -> Self {
        let count = graph.node_count();
        let aliases = aliases(graph, solution);
        let reversed = aliases.iter().map(|&(to, from)| (from, to)).collect();
        let (mut owned_parts, mut wholes) = (partial_applications(subject, graph), Vec::new());
        for &(node, extra) in subject.extras {
            match extra {
                Extra::Cell(whole, _) => owned_parts.push((whole, node)),
                // The closures of a set are one block, whose cells belong to the first.
                Extra::Member(first, _) => {
                    owned_parts.push((node, first));
                    wholes.push((node, first));
                }
                _ => {}
            }
        }
        wholes.extend(owned_parts.iter().map(|&(whole, part)| (part, whole)));
        Self {
            targets: Rows::new(count, reversed),
            sources: Rows::new(count, aliases),
            wholes: Rows::new(count, wholes),
            owned_parts,
            origins: origins(subject, graph),
        }
    }

    pub(super) fn is_origin(&self, node: Node) -> bool {
        self.origins[node.index()] != Origin::None
    }

    pub(super) fn is_float(&self, node: Node) -> bool {
        self.origins[node.index()] == Origin::Float
    }

    pub(super) fn origins(&self) -> impl Iterator<Item = Node> {
        let nodes = (0..self.origins.len() as u32).map(Node::new);
        nodes.filter(|&node| self.is_origin(node))
    }
}

/// `(to, from)`, given and derived.
fn aliases(graph: &Graph, solution: &Solution) -> Vec<(Node, Node)> {
    let (facts, count) = (graph.facts(), graph.node_count());
    let may_point = |node: Node| {
        let is_word = |source: &Node| *source <= Builtin::Int.node();
        (solution.sources(node)).is_some_and(|sources| !sources.iter().all(is_word))
    };
    let guarded = facts.propagate.iter().filter(|it| solution.any_usage(it.0));
    let mut aliases: Vec<_> = (facts.alias.iter().copied())
        .chain(guarded.map(|&(_, to, from)| (to, from)))
        .filter(|&(to, from)| may_point(to) && may_point(from))
        .collect();

    let filled = || facts.constructor.iter().filter(|it| may_point(it.2));
    let fields = Rows::new(count, filled().map(|it| (it.0, (it.1, it.2))).collect());
    let is_slot = |field| matches!(Access::of(field), Access::Value(_) | Access::Function(_));
    let mut slots: Vec<_> = filled()
        .filter(|it| is_slot(it.1))
        .map(|it| (it.1, it.2))
        .collect();
    slots.sort_unstable();
    for &(to, field, base) in facts.accessor.iter().filter(|it| may_point(it.0)) {
        match solution.sources(base) {
            Some(sources) => {
                let read = sources.iter().flat_map(|&it| fields.labelled(it, field));
                aliases.extend(read.map(|from| (to, from)));
            }
            // Only a closure's slot gives a known value from an unknown base.
            None => {
                let rest = slots[slots.partition_point(|slot| slot.0 < field)..].iter();
                aliases.extend(
                    rest.take_while(|slot| slot.0 == field)
                        .map(|slot| (to, slot.1)),
                );
            }
        }
    }

    let sent = facts.argument.iter().filter(|it| may_point(it.0));
    let sent = Rows::new(count, sent.map(|it| (it.2, (it.1, it.0))).collect());
    for &(base, cofield, to) in facts.parameter.iter().filter(|it| may_point(it.2)) {
        let usages = solution.usages(base).unwrap_or_default().iter();
        aliases.extend(
            usages
                .flat_map(|&it| sent.labelled(it, cofield))
                .map(|from| (to, from)),
        );
    }
    aliases
}

/// `(partial application, part)`: each has the closure that was applied, and the argument.
fn partial_applications(subject: &Subject, graph: &Graph) -> Vec<(Node, Node)> {
    let is_witness = |node: Node| {
        let found = subject.extras.binary_search_by_key(&node, |it| it.0);
        found.is_ok_and(|index| matches!(subject.extras[index].1, Extra::Witness(_)))
    };
    let results = graph
        .facts()
        .constructor
        .iter()
        .filter(|it| it.1 == Field::result(0));
    let mut applied: Vec<_> = results
        .filter(|it| is_witness(it.2))
        .map(|it| (it.0, it.2))
        .collect();
    applied.sort_unstable();
    let mut parts = Vec::new();
    for &(closure, cofield, argument) in &graph.facts().parameter {
        if cofield == Cofield::argument(0)
            && let Ok(index) = applied.binary_search_by_key(&closure, |it| it.0)
        {
            parts.extend([closure, argument].map(|part| (applied[index].1, part)));
        }
    }
    parts
}

fn origins(subject: &Subject, graph: &Graph) -> Vec<Origin> {
    let mut origins = vec![Origin::None; graph.node_count()];
    for &(allocation, ..) in &graph.facts().constructor {
        origins[allocation.index()] = Origin::Other;
    }
    // Strings, numbers and copies share their sources, and are made where those are first named.
    for &(to, from) in &graph.facts().alias {
        origins[to.index()] = match Builtin::of(from) {
            None | Some(Builtin::Poison | Builtin::Int | Builtin::Outside) => continue,
            Some(Builtin::Float) => Origin::Float,
            Some(_) => Origin::Other,
        };
    }
    origins[..Builtin::COUNT].fill(Origin::None);
    for places in subject.places.iter().filter(|places| places.is_static) {
        origins[places.nodes.clone()].fill(Origin::None);
    }
    origins
}

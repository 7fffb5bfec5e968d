//! The flow graph: every input relation, declared once with its meaning.

// A relation of one column is a list of ids, which the macro below spells `Vec<(Node)>`.
#![allow(unused_parens)]

use serde::{Deserialize, Serialize};

use crate::relation::{Column, Kind, Relation, Row, row};
use crate::{Branch, Cofield, Field, Label, Labels, Node};

/// A flow graph under construction.
///
/// Sources travel forwards along edges and usages backwards. Adding a fact twice is harmless.
/// Every node that a fact names must have been added by the time the graph is solved.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Graph {
    #[serde(with = "crate::saved::padded_count")]
    pub(crate) node_count: u32,
    pub(crate) facts: Facts,
    pub(crate) tests: Tests,
}

/// The relations that make code wait for a value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Tests {
    labels: Vec<(Node, Label)>,
    branches: Vec<Branch>,
}

/// Declares [`Facts`] and the [`Graph`] method that adds to each of its relations.
macro_rules! relations {
    ($($(#[$doc:meta])* $name:ident($($column:ident: $kind:ident),+) $(as $file:literal)?;)+) => {
        /// The input relations, one list of tuples each, in the order added and possibly with duplicates.
        #[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        pub struct Facts {
            $($(#[$doc])* pub $name: Vec<($($kind),+)>,)+
        }

        /// The input relations, for code that treats them all alike.
        pub const INPUTS: &[Relation<Graph>] = &[$(Relation {
            name: [$($file,)? stringify!($name)][0],
            columns: &[$(Column { name: stringify!($column), kind: Kind::$kind }),+],
            rows: |graph| graph.facts.$name.iter().map(|&($($column),+)| row([$($column.0),+])).collect(),
        }),+];

        /// For each of [`INPUTS`], the way to add a row to it.
        pub(crate) const ADD_ROW: &[fn(&mut Graph, Row)] =
            &[$(|graph, [$($column,)+ ..]| graph.$name($($kind($column)),+)),+];

        impl Facts {
            /// The number of tuples in all relations.
            pub fn len(&self) -> usize {
                0 $(+ self.$name.len())+
            }

            /// Whether every relation is empty.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }
        }

        impl Graph {
            $(
                $(#[$doc])*
                #[inline]
                pub fn $name(&mut self, $($column: $kind),+) {
                    self.facts.$name.push(($($column),+));
                }
            )+

            /// Adds the facts of `other` with its nodes and fields renamed. The caller has added the nodes.
            pub fn append(&mut self, other: &Graph, node: impl Fn(Node) -> Node, field: impl Fn(Field) -> Field) {
                $(self.facts.$name.extend(
                    other.facts.$name.iter().map(|&($($column),+)| ($($column.rename(&node, &field)),+)),
                );)+
                self.append_tests(other, &node);
            }

            /// Adds each of the [`Facts`] to the one of `parts` that `part` names for any of its nodes. A host
            /// can then [`append`](Self::append) a function's facts once for each caller.
            pub fn share_out(&self, parts: &mut [Graph], part: impl Fn(Node) -> Option<usize>) {
                $(for &($($column),+) in &self.facts.$name {
                    let found = std::cell::Cell::new(None);
                    let note = |node| {
                        found.set(found.get().or_else(|| part(node)));
                        node
                    };
                    $($column.rename(note, |field| field);)+
                    if let Some(index) = found.get() {
                        parts[index].$name($($column),+);
                    }
                })+
            }

            /// A node that a fact names but that was never added, if there is one. [`solve`](crate::solve) panics on it.
            pub fn missing_node(&self) -> Option<Node> {
                let highest = std::cell::Cell::new(None);
                let note = |node| {
                    highest.set(highest.get().max(Some(node)));
                    node
                };
                $(for &($($column),+) in &self.facts.$name {
                    $($column.rename(note, |field| field);)+
                })+
                Graph::default().append_tests(self, note);
                highest.get().filter(|node| node.0 >= self.node_count)
            }

            /// Makes room for appending all of `fragments`, so that no relation is copied as it grows.
            pub fn reserve_for<'a>(&mut self, fragments: impl Iterator<Item = &'a Graph> + Clone) {
                $(self.facts.$name.reserve_exact(fragments.clone().map(|other| other.facts.$name.len()).sum());)+
            }
        }
    };
}

relations! {
    /// `(to, from)`: `to = from`. `to` may hold whatever `from` holds.
    alias(to: Node, from: Node);
    /// `(to, from)`: `to = opaque(from)`. If `to` is needed, `from` escapes; if `from` can exist, `to` is unknown.
    /// Fact files call this relation `use`.
    opaque_use(to: Node, from: Node) as "use";
    /// `(to, from)`: if `to` is needed, so is `from`. Nothing escapes and no value flows.
    needs(to: Node, from: Node);
    /// `(to, field, base)`: `to = base.field`.
    accessor(to: Node, field: Field, base: Node);
    /// `(base, field, from)`: `base = { field = from }`.
    constructor(base: Node, field: Field, from: Node);
    /// `(from, cofield, base)`: `from` is sent into `base`.
    argument(from: Node, cofield: Cofield, base: Node);
    /// `(base, cofield, to)`: what is sent into `base` arrives in `to`.
    parameter(base: Node, cofield: Cofield, to: Node);
    /// `(if_used, to, from)`: `alias(to, from)` holds once `if_used` is `any_usage`.
    propagate(if_used: Node, to: Node, from: Node);
    /// `(if_any_source, to, from)`: `alias(to, from)` holds once `if_any_source` is `any_source`.
    alias_if_any_source(if_any_source: Node, to: Node, from: Node);
    /// `x` may be used in any way: it escapes.
    any_usage(x: Node);
    /// `x` may hold any value.
    any_source(x: Node);
    /// `x` may hold any value, because it is an input of code that is checked not to allocate.
    zero_alloc_source(x: Node);
    /// The outside world never builds or reads `field`.
    local_field(field: Field);
}

impl Graph {
    /// The most nodes that a graph can have. The engines keep the top bits of an id for themselves.
    pub const MAX_NODES: usize = 1 << 29;

    /// A graph with nodes `0..count` and no facts.
    pub fn with_nodes(count: usize) -> Self {
        let mut graph = Self::default();
        graph.add_nodes(count);
        graph
    }

    /// Adds one node.
    #[inline]
    pub fn add_node(&mut self) -> Node {
        self.add_nodes(1)
    }

    /// Adds `count` consecutive nodes and returns the first.
    ///
    /// # Panics
    /// If the graph would have more than [`MAX_NODES`](Self::MAX_NODES).
    #[inline]
    pub fn add_nodes(&mut self, count: usize) -> Node {
        let first = Node(self.node_count);
        assert!(
            count <= Self::MAX_NODES - first.index(),
            "the graph has too many nodes"
        );
        self.node_count += count as u32;
        first
    }

    /// The number of nodes.
    #[inline]
    pub fn node_count(&self) -> usize {
        self.node_count as usize
    }

    /// Every node, in order.
    pub fn nodes(
        &self,
    ) -> impl ExactSizeIterator<Item = Node> + DoubleEndedIterator + Clone + use<> {
        (0..self.node_count).map(Node)
    }

    /// The facts added so far, but for [labels](Self::labels) and [branches](Self::branches).
    #[inline]
    pub fn facts(&self) -> &Facts {
        &self.facts
    }

    /// `node` may be a value with this label. Labels travel as sources do, but a node that is given some takes no
    /// others. The host must label every allocation that a branch may test.
    #[inline]
    pub fn label(&mut self, node: Node, label: Label) {
        self.tests.labels.push((node, label));
    }

    /// `alias(parent, arm)` holds once `subject` is `any_source` or has one of the `admitted` labels. So `arm` can
    /// guard the code behind a test, as a function's code guards its body.
    #[inline]
    pub fn branch(&mut self, arm: Node, parent: Node, subject: Node, admitted: Labels) {
        self.tests.branches.push(Branch {
            arm,
            parent,
            subject,
            admitted,
        });
    }

    /// The labels given so far.
    pub fn labels(&self) -> &[(Node, Label)] {
        &self.tests.labels
    }

    /// The branches added so far.
    pub fn branches(&self) -> &[Branch] {
        &self.tests.branches
    }

    pub(crate) fn has_tests(&self) -> bool {
        !(self.labels().is_empty() && self.branches().is_empty())
    }

    fn append_tests(&mut self, other: &Graph, node: impl Fn(Node) -> Node) {
        (other.labels().iter()).for_each(|it| self.label(node(it.0), it.1));
        for it in other.branches() {
            self.branch(node(it.arm), node(it.parent), node(it.subject), it.admitted);
        }
    }
}

/// A column's value under [`Graph::append`]'s renaming.
trait Rename: Sized {
    fn rename(self, node: impl Fn(Node) -> Node, field: impl Fn(Field) -> Field) -> Self;
}

impl Rename for Node {
    fn rename(self, node: impl Fn(Node) -> Node, _: impl Fn(Field) -> Field) -> Self {
        node(self)
    }
}

impl Rename for Field {
    fn rename(self, _: impl Fn(Node) -> Node, field: impl Fn(Field) -> Field) -> Self {
        field(self)
    }
}

impl Rename for Cofield {
    fn rename(self, _: impl Fn(Node) -> Node, _: impl Fn(Field) -> Field) -> Self {
        self
    }
}

//! The input relations as each direction sees them.
//!
//! The rules for usages are those for sources with every edge reversed, constructors in the place of accessors and
//! parameters in the place of arguments. This file says which relation plays which part; the rules are written once.

use hashbrown::HashMap;

use crate::table::Table;
use crate::{Field, Graph, Node};

/// A field or cofield of some base, with the node at its other end.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Port {
    pub(crate) label: u32,
    pub(crate) node: Node,
}

/// An alias, pointing the way that one direction's facts travel.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Edge {
    pub(crate) tail: Node,
    pub(crate) head: Node,
}

impl Edge {
    /// The same alias as the other direction sees it.
    pub(crate) fn reversed(self) -> Self {
        Self {
            tail: self.head,
            head: self.tail,
        }
    }
}

/// What follows for another node once a node has its "has" mark.
#[derive(Clone, Copy)]
pub(crate) enum OnHas {
    /// The other end of a `use` is "any".
    Use(Node),
    /// What it needs gets "has".
    Needs(Node),
    /// The base of its field gets "has".
    Field(Node),
    /// The base of its cofield gets "has" in the opposite direction.
    Cofield(Node),
}

/// The relations that never grow, indexed for both directions.
pub(crate) struct Indexes {
    pub(crate) sources: Index,
    pub(crate) usages: Index,
    pub(crate) locals: LocalFields,
}

impl Indexes {
    pub(crate) fn new(graph: &Graph) -> Self {
        let locals = LocalFields::new(graph);
        let (sources, usages) = rayon::join(
            || Index::for_sources(graph, &locals),
            || Index::for_usages(graph, &locals),
        );
        Self {
            sources,
            usages,
            locals,
        }
    }
}

/// One direction's view of the relations that never grow.
pub(crate) struct Index {
    /// By base: accessors for sources, constructors for usages.
    pub(crate) fields: Table<Port>,
    /// By base: arguments for sources, parameters for usages.
    pub(crate) cofields: Table<Port>,
    pub(crate) on_has: Table<OnHas>,
    /// The aliases that hold once a node is "any".
    pub(crate) guarded: Table<Edge>,
}

impl Index {
    /// Whether `node` is a reader (for sources) or an allocation (for usages).
    #[inline]
    pub(crate) fn has_ports(&self, node: Node) -> bool {
        !self.fields.row(node).is_empty() || !self.cofields.row(node).is_empty()
    }

    fn for_sources(graph: &Graph, locals: &LocalFields) -> Self {
        let (facts, count) = (graph.facts(), locals.node_count());
        let accessors = facts.accessor.iter().map(|&(to, f, base)| {
            (
                base,
                Port {
                    label: f.0,
                    node: to,
                },
            )
        });
        let arguments = facts.argument.iter().map(|&(from, c, base)| {
            (
                base,
                Port {
                    label: c.0,
                    node: from,
                },
            )
        });

        // any_source(to) :- has_source(from), use(to, from).
        let used = facts
            .opaque_use
            .iter()
            .map(|&(to, from)| (from, OnHas::Use(to)));
        // has_source(base) :- has_source(from), constructor(base, _, from).
        let built = facts
            .constructor
            .iter()
            .map(|&(base, _, from)| (from, OnHas::Field(base)));
        // has_usage(base) :- has_source(from), argument(from, _, base).
        let sent = facts
            .argument
            .iter()
            .map(|&(from, _, base)| (from, OnHas::Cofield(base)));

        // alias(to, from) :- any_source(guard), alias_if_any_source(guard, to, from).
        let guarded = facts.alias_if_any_source.iter().map(|&(guard, to, from)| {
            (
                guard,
                Edge {
                    tail: from,
                    head: to,
                },
            )
        });
        // reading_field(f, to) :- any_source(base), accessor(to, f, base), local_field(f).
        let reading = accessors
            .clone()
            .filter_map(|(base, port)| Some((base, locals.edge_to(port)?)));

        Self {
            fields: Table::new(count, accessors).sorted(),
            cofields: Table::new(count, arguments).sorted(),
            on_has: Table::new(count, used.chain(built).chain(sent)),
            guarded: Table::new(count, guarded.chain(reading)),
        }
    }

    fn for_usages(graph: &Graph, locals: &LocalFields) -> Self {
        let (facts, count) = (graph.facts(), locals.node_count());
        let constructors = facts.constructor.iter().map(|&(base, f, from)| {
            (
                base,
                Port {
                    label: f.0,
                    node: from,
                },
            )
        });
        let parameters = facts.parameter.iter().map(|&(base, c, to)| {
            (
                base,
                Port {
                    label: c.0,
                    node: to,
                },
            )
        });

        // any_usage(from) :- has_usage(to), use(to, from).
        let used = facts
            .opaque_use
            .iter()
            .map(|&(to, from)| (to, OnHas::Use(from)));
        // has_usage(from) :- has_usage(to), needs(to, from).
        let needed = facts
            .needs
            .iter()
            .map(|&(to, from)| (to, OnHas::Needs(from)));
        // has_usage(base) :- has_usage(to), accessor(to, _, base).
        let read = facts
            .accessor
            .iter()
            .map(|&(to, _, base)| (to, OnHas::Field(base)));
        // has_source(base) :- has_usage(to), parameter(base, _, to).
        let received = facts
            .parameter
            .iter()
            .map(|&(base, _, to)| (to, OnHas::Cofield(base)));

        // alias(to, from) :- any_usage(guard), propagate(guard, to, from).
        let guarded = facts.propagate.iter().map(|&(guard, to, from)| {
            (
                guard,
                Edge {
                    tail: to,
                    head: from,
                },
            )
        });
        // escaping_field(f, from) :- any_usage(base), constructor(base, f, from), local_field(f).
        let escaping = constructors
            .clone()
            .filter_map(|(base, port)| Some((base, locals.edge_to(port)?)));

        Self {
            fields: Table::new(count, constructors).sorted(),
            cofields: Table::new(count, parameters).sorted(),
            on_has: Table::new(count, used.chain(needed).chain(read).chain(received)),
            guarded: Table::new(count, guarded.chain(escaping)),
        }
    }
}

/// A node of our own for each local field, standing for that field of every block in the outside world.
///
/// `alias(to, from) :- escaping_field(f, from), reading_field(f, to)` is then two aliases through that node, and costs
/// the sum of the two relations instead of their product.
pub(crate) struct LocalFields {
    graph_nodes: usize,
    nodes: HashMap<Field, Node>,
}

impl LocalFields {
    pub(crate) fn new(graph: &Graph) -> Self {
        let mut nodes = HashMap::new();
        for &field in &graph.facts().local_field {
            let next = Node((graph.node_count() + nodes.len()) as u32);
            nodes.entry(field).or_insert(next);
        }
        Self {
            graph_nodes: graph.node_count(),
            nodes,
        }
    }

    /// The graph's nodes and ours.
    pub(crate) fn node_count(&self) -> usize {
        self.graph_nodes + self.nodes.len()
    }

    /// Whether `node` is ours and not the graph's.
    #[inline]
    pub(crate) fn is_stand_in(&self, node: Node) -> bool {
        node.index() >= self.graph_nodes
    }

    #[inline]
    pub(crate) fn contains(&self, port: Port) -> bool {
        self.edge_to(port).is_some()
    }

    #[inline]
    fn edge_to(&self, port: Port) -> Option<Edge> {
        self.nodes.get(&Field(port.label)).map(|&outside| Edge {
            tail: outside,
            head: port.node,
        })
    }
}

/// Visits each pair of ports with the same label. Both rows are sorted.
#[inline]
pub(crate) fn join(ours: &[Port], theirs: &[Port], mut visit: impl FnMut(Port, Port)) {
    #[inline]
    fn matching(row: &[Port], label: u32) -> impl Iterator<Item = Port> {
        let first = row.partition_point(|port| port.label < label);
        row[first..]
            .iter()
            .copied()
            .take_while(move |port| port.label == label)
    }
    if ours.len() <= theirs.len() {
        ours.iter()
            .for_each(|&our| matching(theirs, our.label).for_each(|their| visit(our, their)));
    } else {
        theirs
            .iter()
            .for_each(|&their| matching(ours, their.label).for_each(|our| visit(our, their)));
    }
}

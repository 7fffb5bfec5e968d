//! The input relations as each direction sees them.
//!
//! The rules for usages are those for sources with every edge reversed, constructors in the place of accessors and
//! parameters in the place of arguments. This file says which relation plays which part; the rules are written once.

use hashbrown::HashMap;

use crate::table::Table;
use crate::{Field, Graph, Node};

/// A field or cofield of some base, with the node at its other end. Fields sort first, and then labels.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Port(u64);

impl Port {
    const NODE_BITS: u32 = 31;

    fn new(is_cofield: bool, label: u32, node: Node) -> Self {
        Self(
            (u64::from(is_cofield) << 32 | u64::from(label)) << Self::NODE_BITS | u64::from(node.0),
        )
    }

    #[inline]
    pub(crate) fn is_cofield(self) -> bool {
        self.0 >> 63 == 1
    }

    #[inline]
    pub(crate) fn label(self) -> u32 {
        self.key() as u32
    }

    #[inline]
    pub(crate) fn node(self) -> Node {
        Node(self.0 as u32 & ((1 << Self::NODE_BITS) - 1))
    }

    /// What two ports must share to be connected.
    #[inline]
    fn key(self) -> u64 {
        self.0 >> Self::NODE_BITS
    }
}

/// An alias, pointing the way that one direction's facts travel.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Edge {
    pub(crate) tail: Node,
    pub(crate) head: Node,
}

impl Edge {
    pub(crate) fn new(tail: Node, head: Node) -> Self {
        Self { tail, head }
    }

    /// The same alias as the other direction sees it.
    pub(crate) fn reversed(self) -> Self {
        Self::new(self.head, self.tail)
    }
}

/// What a node's mark does along a [`Trigger`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    /// The other node gets the same mark, and the set too.
    Alias,
    /// The other end of a `use` is "any".
    Use,
    /// What it needs gets "has".
    Needs,
    /// The base of its field gets "has".
    Field,
    /// The base of its cofield gets "has" in the opposite direction.
    Cofield,
    /// If the mark is "any", the alias [`Index::guarded`] by it holds.
    Guard,
}

/// An [`Effect`] and what it acts on, in one word.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Trigger(u32);

impl Trigger {
    fn new(effect: Effect, node: Node) -> Self {
        Self(node.0 << 3 | effect as u32)
    }

    #[inline]
    pub(crate) fn effect(self) -> Effect {
        match self.0 & 7 {
            0 => Effect::Alias,
            1 => Effect::Use,
            2 => Effect::Needs,
            3 => Effect::Field,
            4 => Effect::Cofield,
            _ => Effect::Guard,
        }
    }

    #[inline]
    pub(crate) fn node(self) -> Node {
        Node(self.0 >> 3)
    }
}

/// The relations that never grow, indexed for both directions.
pub(crate) struct Indexes {
    pub(crate) sources: Index,
    pub(crate) usages: Index,
    pub(crate) locals: LocalFields,
}

impl Indexes {
    pub(crate) fn new(graph: &Graph) -> Self {
        let ((sources, locals), usages) = rayon::join(
            || (Index::for_sources(graph), LocalFields::new(graph)),
            || Index::for_usages(graph),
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
    /// By base, sorted: accessors and arguments for sources, constructors and parameters for usages.
    pub(crate) ports: Table<Port>,
    /// Each row starts with its aliases.
    pub(crate) triggers: Table<Trigger>,
    guarded: Vec<Edge>,
}

/// The triggers of one relation. Each tuple gives the marked node, then the other.
fn triggers<T>(
    effect: Effect,
    tuples: &[T],
    ends: impl Fn(&T) -> (Node, Node) + Copy,
) -> impl Iterator<Item = (Node, Trigger)> + Clone {
    // Several fields of one block often hold the same node, one after the other.
    let mut last = None;
    let distinct = tuples
        .iter()
        .map(ends)
        .filter(move |&ends| last.replace(ends) != Some(ends));
    distinct.map(move |(marked, other)| (marked, Trigger::new(effect, other)))
}

fn guards(tuples: &[(Node, Node, Node)]) -> impl Iterator<Item = (Node, Trigger)> + Clone {
    assert!(
        tuples.len() <= Graph::MAX_NODES,
        "the graph has too many guarded aliases"
    );
    (tuples.iter().zip(0..))
        .map(|(&(guard, ..), index)| (guard, Trigger::new(Effect::Guard, Node(index))))
}

impl Index {
    /// Whether `node` is a reader (for sources) or an allocation (for usages).
    #[inline]
    pub(crate) fn has_ports(&self, node: Node) -> bool {
        !self.ports.row(node).is_empty()
    }

    pub(crate) fn fields(&self, node: Node) -> &[Port] {
        let row = self.ports.row(node);
        &row[..row.partition_point(|port| !port.is_cofield())]
    }

    pub(crate) fn cofields(&self, node: Node) -> &[Port] {
        &self.ports.row(node)[self.fields(node).len()..]
    }

    /// The alias of a trigger whose effect is [`Effect::Guard`].
    #[inline]
    pub(crate) fn guarded(&self, trigger: Trigger) -> Edge {
        self.guarded[trigger.node().index()]
    }

    fn for_sources(graph: &Graph) -> Self {
        let (facts, count) = (graph.facts(), graph.node_count());
        let accessors =
            (facts.accessor.iter()).map(|&(to, f, base)| (base, Port::new(false, f.0, to)));
        let arguments =
            (facts.argument.iter()).map(|&(from, c, base)| (base, Port::new(true, c.0, from)));
        let triggers = triggers(Effect::Alias, &facts.alias, |&(to, from)| (from, to))
            // any_source(to) :- has_source(from), use(to, from).
            .chain(triggers(Effect::Use, &facts.opaque_use, |&(to, from)| {
                (from, to)
            }))
            // has_source(base) :- has_source(from), constructor(base, _, from).
            .chain(triggers(
                Effect::Field,
                &facts.constructor,
                |&(base, _, from)| (from, base),
            ))
            // has_usage(base) :- has_source(from), argument(from, _, base).
            .chain(triggers(
                Effect::Cofield,
                &facts.argument,
                |&(from, _, base)| (from, base),
            ))
            // alias(to, from) :- any_source(guard), alias_if_any_source(guard, to, from).
            .chain(guards(&facts.alias_if_any_source));
        let guarded = (facts.alias_if_any_source.iter()).map(|&(_, to, from)| Edge::new(from, to));
        Self {
            ports: Table::new(count, accessors.chain(arguments)).sorted(),
            triggers: Table::new(count, triggers),
            guarded: guarded.collect(),
        }
    }

    fn for_usages(graph: &Graph) -> Self {
        let (facts, count) = (graph.facts(), graph.node_count());
        let constructors =
            (facts.constructor.iter()).map(|&(base, f, from)| (base, Port::new(false, f.0, from)));
        let parameters =
            (facts.parameter.iter()).map(|&(base, c, to)| (base, Port::new(true, c.0, to)));
        let triggers = triggers(Effect::Alias, &facts.alias, |&(to, from)| (to, from))
            // any_usage(from) :- has_usage(to), use(to, from).
            .chain(triggers(Effect::Use, &facts.opaque_use, |&(to, from)| {
                (to, from)
            }))
            // has_usage(from) :- has_usage(to), needs(to, from).
            .chain(triggers(Effect::Needs, &facts.needs, |&(to, from)| {
                (to, from)
            }))
            // has_usage(base) :- has_usage(to), accessor(to, _, base).
            .chain(triggers(
                Effect::Field,
                &facts.accessor,
                |&(to, _, base)| (to, base),
            ))
            // has_source(base) :- has_usage(to), parameter(base, _, to).
            .chain(triggers(
                Effect::Cofield,
                &facts.parameter,
                |&(base, _, to)| (to, base),
            ))
            // alias(to, from) :- any_usage(guard), propagate(guard, to, from).
            .chain(guards(&facts.propagate));
        let (ports, triggers) = rayon::join(
            || Table::new(count, constructors.chain(parameters)).sorted(),
            || Table::new(count, triggers),
        );
        let guarded = (facts.propagate.iter()).map(|&(_, to, from)| Edge::new(to, from));
        Self {
            ports,
            triggers,
            guarded: guarded.collect(),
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
        let fields = &graph.facts().local_field;
        let mut nodes = HashMap::with_capacity(fields.len());
        for &field in fields {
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
    pub(crate) fn contains(&self, field: Port) -> bool {
        self.stand_in(field).is_some()
    }

    #[inline]
    pub(crate) fn stand_in(&self, field: Port) -> Option<Node> {
        self.nodes.get(&Field(field.label())).copied()
    }
}

/// Visits each pair of fields, or of cofields, with the same label. Both rows are sorted.
#[inline]
pub(crate) fn join(ours: &[Port], theirs: &[Port], mut visit: impl FnMut(Port, Port)) {
    let is_ours_short = ours.len() <= theirs.len();
    let (short, mut long) = if is_ours_short {
        (ours, theirs)
    } else {
        (theirs, ours)
    };
    for &port in short {
        long = &long[long.partition_point(|other| other.key() < port.key())..];
        for &other in long.iter().take_while(|other| other.key() == port.key()) {
            let (our, their) = if is_ours_short {
                (port, other)
            } else {
                (other, port)
            };
            visit(our, their);
        }
    }
}

//! What a traversal gathers: plain edges, and the loads, stores, calls and closures whose edges
//! wait until every definition has been seen.

use serde::{Deserialize, Serialize};
use windrow_rules::{Cofield, Field, Function, Graph, Node};

use crate::methods::MethodLabel;
use crate::nodes::Extra;
use crate::values::Range;

/// What is known of a node from the way it is defined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Definition {
    #[default]
    Opaque,
    /// It has exactly the sources of another node.
    Same(Node),
    /// It is loaded from a field of `base`. A load in top-level code is shared with its like.
    Load {
        base: Node,
        field: Field,
        is_top_level: bool,
    },
    /// It is an allocation with consecutive cells.
    Block { cells: Node, size: u32 },
    /// It is a closure of the code with this index in [`Accumulator::codes`]. The first closure of
    /// a set has its siblings, then the cells of its captured values, from `parts` on.
    Closure { code: Option<u32>, parts: Node },
    /// It is the result of a store, which writes this node.
    Store(Node),
    /// It is the code with this index, which a [`Call`] may name as its callee.
    Code(u32),
    /// It gets values from several places, so a call that cannot run must give it none.
    Joined,
}

/// `to = base.field`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Read {
    pub(crate) to: Node,
    pub(crate) field: Field,
    pub(crate) base: Node,
}

/// `base.cofield <- from`, in the code `guard`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Write {
    pub(crate) guard: Node,
    pub(crate) from: Node,
    pub(crate) cofield: Cofield,
    pub(crate) base: Node,
}

/// A call. Its arguments, then its results, are the next in [`Accumulator::call_nodes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Call {
    pub(crate) guard: Node,
    pub(crate) cont: u32,
    pub(crate) callee: Node,
    pub(crate) is_known_arity: bool,
    pub(crate) arguments: u32,
    pub(crate) results: u32,
    pub(crate) exception: Node,
}

/// What calls need to know of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct CodeInterface {
    pub(crate) function: Function,
    /// The parameters, without the closure.
    pub(crate) arity: u32,
    pub(crate) is_tupled: bool,
}

/// `arm` opens with `parent` if `subject` can be in `range`. An arm's ranges are listed together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Test {
    pub(crate) arm: Node,
    pub(crate) parent: Node,
    pub(crate) subject: Node,
    pub(crate) range: Range,
}

/// `arm` opens with `parent` if the operands can be the same block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub(crate) arm: Node,
    pub(crate) parent: Node,
    pub(crate) operands: [Node; 2],
}

/// What only a traversal that tells arms apart gathers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Notes {
    pub(crate) has_arms: bool,
    /// Whether a block that escapes may get another tag.
    pub(crate) changes_headers: bool,
    /// Whether unseen code may call what the program defines.
    pub(crate) is_open: bool,
    /// Each constant and block, with its place among the [values](crate::values).
    pub(crate) values: Vec<(Node, i64)>,
    pub(crate) tests: Vec<Test>,
    pub(crate) identities: Vec<Identity>,
    /// The nodes that escape once a name is sent.
    pub(crate) methods: Vec<(MethodLabel, Node)>,
    /// Once the node is needed, the name is sent, or with none every name.
    pub(crate) sends: Vec<(Node, Option<MethodLabel>)>,
    /// By code, if there is to be context: how much it [conflates](crate::context::conflation), if it may be copied.
    pub(crate) conflation: Vec<Option<u8>>,
    /// The guard of each continuation of each code.
    pub(crate) guards: Vec<Node>,
}

impl Notes {
    fn append(&mut self, part: &Self, node: impl Fn(Node) -> Node) {
        self.has_arms |= part.has_arms;
        self.changes_headers |= part.changes_headers;
        self.values
            .extend(part.values.iter().map(|it| (node(it.0), it.1)));
        self.tests.extend(part.tests.iter().map(|it| Test {
            arm: node(it.arm),
            parent: node(it.parent),
            subject: node(it.subject),
            range: it.range,
        }));
        self.identities
            .extend(part.identities.iter().map(|it| Identity {
                arm: node(it.arm),
                parent: node(it.parent),
                operands: it.operands.map(&node),
            }));
        self.methods
            .extend(part.methods.iter().map(|it| (it.0, node(it.1))));
        self.sends
            .extend(part.sends.iter().map(|it| (node(it.0), it.1)));
        self.conflation.extend(&part.conflation);
        self.guards.extend(part.guards.iter().map(|&it| node(it)));
    }
}

/// A graph in the making.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Accumulator {
    pub(crate) graph: Graph,
    /// One for each node that the traversal made up. They are the graph's last.
    pub(crate) extras: Vec<Extra>,
    pub(crate) definitions: Vec<(Node, Definition)>,
    pub(crate) codes: Vec<CodeInterface>,
    pub(crate) reads: Vec<Read>,
    pub(crate) writes: Vec<Write>,
    /// In the order of their functions, and then of their continuations.
    pub(crate) calls: Vec<Call>,
    pub(crate) call_nodes: Vec<Node>,
    /// `(closure, code)`.
    pub(crate) closures: Vec<(Node, u32)>,
    /// `(slot, cell or closure)`: a place where a slot is filled.
    pub(crate) slots: Vec<(Field, Node)>,
    /// `(array, cell)`: a block of unknown length.
    pub(crate) arrays: Vec<(Node, Node)>,
    pub(crate) notes: Notes,
}

/// How a part's names change when it joins a larger graph.
pub(crate) trait Renaming {
    fn node(&self, node: Node) -> Node;

    fn field(&self, field: Field) -> Field {
        field
    }

    fn code(&self, code: u32) -> u32 {
        code
    }
}

impl Accumulator {
    /// An empty part of a graph whose first `count` nodes are already numbered.
    pub(crate) fn after(count: usize) -> Self {
        Self {
            graph: Graph::with_nodes(count),
            ..Self::default()
        }
    }

    /// Allows for code that has left no notes, which may send any method and change tags.
    pub(crate) fn open(&mut self) {
        (self.notes.is_open, self.notes.changes_headers) = (true, true);
        self.notes
            .sends
            .push((crate::Builtin::Outside.node(), None));
    }

    pub(crate) fn extra(&mut self, extra: Extra) -> Node {
        self.extras.push(extra);
        self.graph.add_node()
    }

    /// The node that [`Self::extra`] will add next.
    pub(crate) fn next_node(&self) -> Node {
        Node::new(self.graph.node_count() as u32)
    }

    pub(crate) fn define(&mut self, node: Node, definition: Definition) {
        self.definitions.push((node, definition));
    }

    /// Adds parts, whose nodes the caller has already added to the graph.
    pub(crate) fn append(&mut self, parts: &[(&Self, &(impl Renaming + Sync))]) {
        let mut graph = std::mem::take(&mut self.graph);
        let edges = || {
            graph.reserve_for(parts.iter().map(|part| &part.0.graph));
            for (part, names) in parts {
                graph.append(&part.graph, |n| names.node(n), |f| names.field(f));
            }
        };
        let deferred = || {
            macro_rules! reserve {
                ($($list:ident),*) => {$(self.$list.reserve(parts.iter().map(|part| part.0.$list.len()).sum());)*};
            }
            reserve!(extras, definitions, reads, calls, call_nodes);
            for &(part, names) in parts {
                self.append_deferred(part, names);
            }
        };
        rayon::join(edges, deferred);
        self.graph = graph;
    }

    fn append_deferred(&mut self, part: &Self, names: &impl Renaming) {
        let (node, field) = (|n| names.node(n), |f| names.field(f));
        self.extras
            .extend(part.extras.iter().map(|extra| extra.renamed(node, field)));
        self.definitions
            .extend(part.definitions.iter().map(|&(defined, definition)| {
                let definition = match definition {
                    Definition::Opaque | Definition::Joined => definition,
                    Definition::Code(code) => Definition::Code(names.code(code)),
                    Definition::Same(other) => Definition::Same(node(other)),
                    Definition::Load {
                        base,
                        field: read,
                        is_top_level,
                    } => Definition::Load {
                        base: node(base),
                        field: field(read),
                        is_top_level,
                    },
                    Definition::Block { cells, size } => Definition::Block {
                        cells: node(cells),
                        size,
                    },
                    Definition::Closure { code, parts } => Definition::Closure {
                        code: code.map(|c| names.code(c)),
                        parts: node(parts),
                    },
                    Definition::Store(stored) => Definition::Store(node(stored)),
                };
                (node(defined), definition)
            }));
        self.notes.append(&part.notes, node);
        self.codes.extend(part.codes.iter().map(|c| CodeInterface {
            function: c.function.renamed(node),
            ..*c
        }));
        self.reads.extend(part.reads.iter().map(|read| Read {
            to: node(read.to),
            field: field(read.field),
            base: node(read.base),
        }));
        self.writes.extend(part.writes.iter().map(|write| Write {
            guard: node(write.guard),
            from: node(write.from),
            base: node(write.base),
            ..*write
        }));
        self.calls.extend(part.calls.iter().map(|call| Call {
            guard: node(call.guard),
            callee: node(call.callee),
            exception: node(call.exception),
            ..*call
        }));
        self.call_nodes
            .extend(part.call_nodes.iter().map(|&n| node(n)));
        self.closures.extend(
            part.closures
                .iter()
                .map(|&(n, code)| (node(n), names.code(code))),
        );
        self.slots
            .extend(part.slots.iter().map(|&(slot, n)| (field(slot), node(n))));
        self.arrays.extend(
            part.arrays
                .iter()
                .map(|&(array, cell)| (node(array), node(cell))),
        );
    }
}

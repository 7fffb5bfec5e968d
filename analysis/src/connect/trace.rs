//! Traces a node back, through globals, captured values and immutable fields, to one with the same sources.

use hashbrown::HashMap;
use windrow_rules::{Field, Node};

use super::offset;
use crate::Access;
use crate::accumulator::{Accumulator, Definition};

const UNTRACED: Node = Node::new(u32::MAX);

pub(crate) struct Tracer {
    /// By node.
    pub(crate) definitions: Vec<Definition>,
    /// What fills each slot that is filled in only one place.
    pub(crate) slots: HashMap<Field, Option<Node>>,
    origins: Vec<Node>,
    stack: Vec<Node>,
}

impl Tracer {
    pub(crate) fn new(parts: &Accumulator) -> Self {
        let mut slots = HashMap::with_capacity(parts.slots.len());
        for &(slot, node) in &parts.slots {
            slots
                .entry(slot)
                .and_modify(|place| *place = None)
                .or_insert(Some(node));
        }
        let mut tracer = Self {
            definitions: Vec::new(),
            slots,
            origins: Vec::new(),
            stack: Vec::new(),
        };
        tracer.restart(parts.graph.node_count(), &parts.definitions);
        tracer
    }

    /// Takes in more nodes, and forgets what was traced.
    pub(crate) fn restart(&mut self, node_count: usize, definitions: &[(Node, Definition)]) {
        self.definitions
            .reserve_exact(node_count - self.definitions.len());
        self.definitions.resize(node_count, Definition::Opaque);
        for &(node, definition) in definitions {
            self.definitions[node.index()] = definition;
        }
        self.origins = vec![UNTRACED; node_count];
    }

    #[inline]
    pub(crate) fn definition(&self, node: Node) -> Definition {
        self.definitions
            .get(node.index())
            .copied()
            .unwrap_or_default()
    }

    /// The earliest node known to have exactly the sources of `node`. `share` may give a node that
    /// stands for a field of another.
    #[inline]
    pub(crate) fn origin(
        &mut self,
        node: Node,
        mut share: impl FnMut(Node, Field) -> Option<Node>,
    ) -> Node {
        if self.origins[node.index()] == UNTRACED {
            // A node stands for itself while it is being traced, which ends any cycle.
            self.origins[node.index()] = node;
            self.stack.push(node);
            while let Some(&top) = self.stack.last() {
                match self.trace(top, &mut share) {
                    Ok(origin) => {
                        self.origins[top.index()] = origin;
                        self.stack.pop();
                    }
                    Err(first) => {
                        self.origins[first.index()] = first;
                        self.stack.push(first);
                    }
                }
            }
        }
        self.origins[node.index()]
    }

    /// The origin of `node`, or a node to trace first.
    fn trace(
        &self,
        node: Node,
        share: impl FnOnce(Node, Field) -> Option<Node>,
    ) -> Result<Node, Node> {
        let traced = |node: Node| match self.origins[node.index()] {
            UNTRACED => Err(node),
            origin => Ok(origin),
        };
        let (base, field, is_top_level) = match self.definition(node) {
            Definition::Same(other) => return traced(other),
            Definition::Load {
                base,
                field,
                is_top_level,
            } => (base, field, is_top_level),
            _ => return Ok(node),
        };
        let Some(position) = Access::of(field).position() else {
            return self
                .slots
                .get(&field)
                .copied()
                .flatten()
                .map_or(Ok(node), traced);
        };
        let origin = traced(base)?;
        if let Definition::Block { cells, size } = self.definition(origin)
            && position < size
            && let Definition::Same(initial) = self.definition(offset(cells, position))
        {
            return traced(initial);
        }
        if origin == base && !is_top_level {
            return Ok(node);
        }
        Ok(share(origin, field).unwrap_or(node))
    }
}

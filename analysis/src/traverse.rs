//! From a program to its flow graph: parts in parallel, then joined and connected.

use rayon::prelude::*;
use windrow_ir::{CodeId, EntityRef, FunctionSlot, Prim, Program, SlotId, StaticData, Symbol};
use windrow_rules::{Field, Graph, Node, SolveOptions};
use windrow_runtime::{Intrinsic, Watcher};

use crate::accumulator::{Accumulator, CodeInterface, Renaming};
use crate::connect::{Callees, Connections, connect};
use crate::lifetimes::{self, Lifetimes, Subject, Watch};
use crate::walk::Context;
use crate::zero_alloc::roots::{self, Checked};
use crate::{Access, Analysis, Builtin, Nodes};

/// How many functions or symbols one task walks. The numbering does not depend on it.
const PART_SIZE: usize = 256;

/// A program's flow graph, with what its nodes stand for.
#[derive(Clone, Debug)]
pub struct FlowGraph {
    pub(crate) graph: Graph,
    pub(crate) nodes: Nodes,
    pub(crate) connections: Connections,
    checked: Vec<Checked>,
    watches: Vec<Watch>,
}

impl FlowGraph {
    /// The input facts.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// What the nodes stand for.
    pub fn nodes(&self) -> &Nodes {
        &self.nodes
    }

    /// Assumes that code beyond the program's imports and exports can tell when values die. A
    /// rebuild of anything less than a whole program needs this.
    #[must_use]
    pub fn watched_from_outside(mut self) -> Self {
        self.watches.push(Watch::from_outside(Builtin::Outside));
        self
    }

    /// Solves it. Code under a zero-alloc check that would be dead becomes a root.
    pub fn solve(mut self, options: SolveOptions) -> Analysis {
        let mut solution = windrow_rules::solve(&self.graph, options);
        while roots::revive(&self.checked, &solution, &mut self.graph) {
            solution = windrow_rules::solve(&self.graph, options);
        }
        let mut lifetimes = Lifetimes::default();
        if self.watches.iter().any(|it| it.is_active(&solution)) {
            let subject = Subject {
                watches: &self.watches,
                places: &self.nodes.places(),
                extras: &self.nodes.numbered_extras().collect::<Vec<_>>(),
            };
            lifetimes = lifetimes::settle(&subject, &mut self.graph, &mut solution, options);
        }
        Analysis {
            solution,
            lifetimes,
            flow: self,
        }
    }
}

/// Builds the flow graph of a verified program. Its exports escape and its imports are unknown.
pub fn traverse(program: &Program) -> FlowGraph {
    let (mut parts, mut nodes) = accumulate(program);
    Builtin::connect(&mut parts.graph);
    for (symbol, definition) in program.symbols.iter() {
        if definition.exported {
            parts.graph.any_usage(nodes.symbol(symbol));
        }
        if definition.data == StaticData::ImportedGlobal {
            parts.graph.any_source(nodes.symbol(symbol));
        }
    }
    let (graph, extras, connections) = connect(parts, Callees::Drop);
    nodes.extras = extras;
    FlowGraph {
        checked: roots::checked(program, &nodes),
        watches: lifetimes::watches(program, &nodes),
        graph,
        nodes,
        connections,
    }
}

/// Moves a part's made-up nodes past those of the parts before it.
struct Shift {
    shared: usize,
    by: u32,
}

impl Renaming for Shift {
    #[inline]
    fn node(&self, node: Node) -> Node {
        let by = if node.index() < self.shared {
            0
        } else {
            self.by
        };
        Node::new(node.index() as u32 + by)
    }
}

/// Everything that follows from the program alone, whatever it is later joined with.
pub(crate) fn accumulate(program: &Program) -> (Accumulator, Nodes) {
    let mut whole = Accumulator::default();
    let nodes = Nodes::number(program, &mut whole.graph);
    let shared = whole.graph.node_count();
    let context = Context {
        program,
        nodes: &nodes,
        projections: projections(program),
        may_await_collections: (program.externs.values().filter_map(Intrinsic::of))
            .any(|it| matches!(it, Intrinsic::Watch(watcher, _) if watcher != Watcher::Stub)),

        shared_slots: program
            .shared_slots()
            .map(|slot| Access::from(slot).field())
            .collect(),
    };
    let symbol_count = program.symbols.len();
    let parts: Vec<_> = (0..symbol_count + program.codes.len())
        .into_par_iter()
        .with_max_len(1)
        .fold_chunks(
            PART_SIZE,
            || Accumulator::after(shared),
            |mut part, index| {
                match index.checked_sub(symbol_count) {
                    None => part.symbol(&context, Symbol::new(index)),
                    Some(index) => part.code(&context, CodeId::new(index)),
                }
                part
            },
        )
        .collect();
    let mut shift = |part: &Accumulator| Shift {
        shared,
        by: (whole.graph.add_nodes(part.extras.len()).index() - shared) as u32,
    };
    let shifts: Vec<_> = parts.iter().map(&mut shift).collect();
    whole.append(&parts.iter().zip(&shifts).collect::<Vec<_>>());
    drop(parts);

    whole
        .codes
        .extend(program.codes.iter().map(|(id, code)| CodeInterface {
            function: nodes.function(id),
            arity: code.arguments().len() as u32,
            is_tupled: code.is_tupled,
        }));
    for unit in program.units.values() {
        let init = nodes.function(unit.init);
        whole.graph.any_usage(init.code());
        whole.graph.any_usage(init.exception());
    }
    let values = program.value_slots.keys().map(SlotId::Value);
    let slots = values.chain(program.function_slots.keys().map(SlotId::Function));
    for slot in slots.filter(|&slot| !program.is_shared(slot)) {
        whole.graph.local_field(Access::from(slot).field());
    }
    (whole, nodes)
}

fn projections(program: &Program) -> Vec<(FunctionSlot, Field)> {
    let codes = program.codes.values().as_slice().par_iter();
    let mut projections: Vec<_> = codes
        .flat_map_iter(|code| code.body.bindings())
        .filter_map(|binding| match binding.prim {
            Prim::ProjectValue(from, slot) => Some((from, Access::Value(slot).field())),
            Prim::ProjectFunction(from, to) => Some((from, Access::Function(to).field())),
            _ => None,
        })
        .collect();
    projections.par_sort_unstable();
    projections.dedup();
    projections
}

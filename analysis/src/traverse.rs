//! From a program to its flow graph: parts in parallel, then joined and connected.

use rayon::prelude::*;
use windrow_ir::{
    CodeId, EntityRef, FunctionSlot, Prim, Program, Simple, SlotId, StaticData, Symbol,
};
use windrow_rules::{Field, Graph, Node, SolveOptions};
use windrow_runtime::{Intrinsic, Observers, Watcher};

use crate::accumulator::{Accumulator, CodeInterface, Definition, Renaming};
use crate::connect::{Callees, Connections, connect};
use crate::lifetimes::{self, Lifetimes, Subject, Watch};
use crate::nodes::Extra;
use crate::walk::Context;
use crate::zero_alloc::roots::{self, Checked};
use crate::{Access, Analysis, Builtin, Nodes, methods};

/// How many functions or symbols one task walks. The numbering does not depend on it.
const PART_SIZE: usize = 256;

/// How much a flow graph tells apart. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Precision {
    /// A function is live as a whole, as soon as it is given an argument.
    Functions,
    /// An arm runs only if a constant, a tag or an exception can lead to it; a thunk only if it is forced; a method
    /// only if its name is sent; and a function only with its last argument.
    ///
    /// A rebuild must then leave out what [cannot be reached](Analysis::can_reach), and keep the arity of dead code
    /// that has a [fixed convention](crate::Decisions::has_fixed_convention).
    Arms,
    /// Small functions that mix up their callers' values get a copy of their nodes for each call. [`Analysis`] merges
    /// the copies' answers. Such an analysis does not allow [`Scope::Reshape`](crate::Scope::Reshape) to unbox what
    /// passes through them.
    Contexts,
    /// For [`Sites`](crate::sites::Sites) alone. What a handler catches is a source of its own, and a lazy value is its thunk.
    #[doc(hidden)]
    Audit,
}

/// A program's flow graph, with what its nodes stand for.
#[derive(Clone, Debug)]
pub struct FlowGraph {
    pub(crate) graph: Graph,
    pub(crate) nodes: Nodes,
    pub(crate) connections: Connections,
    precision: Precision,
    checked: Vec<Checked>,
    watches: Vec<Watch>,
    collection_counts: Vec<Node>,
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

    /// How much it tells apart.
    pub fn precision(&self) -> Precision {
        self.precision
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
                originals: &self.nodes.originals,
            };
            lifetimes = lifetimes::settle(&subject, &mut self.graph, &mut solution, options);
        }
        lifetimes.awaits_collections |= self
            .collection_counts
            .iter()
            .any(|&it| solution.has_usage(it));
        let originals = &self.nodes.originals;
        let merged = (!originals.is_empty()).then(|| solution.merged(originals));
        let (solution, exact) = match merged {
            Some(merged) => (merged, Some(solution)),
            None => (solution, None),
        };
        Analysis {
            solution,
            exact,
            lifetimes,
            flow: self,
        }
    }
}

/// Builds the flow graph of a verified program. Its exports escape and its imports are unknown.
pub fn traverse(program: &Program) -> FlowGraph {
    traverse_with(program, Precision::Functions)
}

/// Like [`traverse`], with a choice of precision.
pub fn traverse_with(program: &Program, precision: Precision) -> FlowGraph {
    let (mut parts, mut nodes) = accumulate(program, precision);
    if Observers::of(program).is_open {
        parts.open();
    }
    Builtin::connect(&mut parts.graph);
    for (symbol, definition) in program.symbols.iter() {
        if definition.exported {
            parts.graph.any_usage(nodes.symbol(symbol));
        }
        if definition.data == StaticData::ImportedGlobal {
            parts.graph.any_source(nodes.symbol(symbol));
        }
    }
    let (graph, connections);
    (graph, nodes.extras, nodes.originals, connections) = connect(parts, Callees::Drop);
    FlowGraph {
        precision,
        checked: roots::checked(program, &nodes),
        watches: lifetimes::watches(program, &nodes),
        collection_counts: lifetimes::collection_counts(program, &nodes),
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
pub(crate) fn accumulate(program: &Program, precision: Precision) -> (Accumulator, Nodes) {
    let mut whole = Accumulator::default();
    let mut nodes = Nodes::number(program, &mut whole.graph);
    let has_arms = precision >= Precision::Arms;
    let (projections, (constants, methods)) = rayon::join(
        || projections(program),
        || match has_arms {
            true => (constants(program), methods::find(program)),
            false => Default::default(),
        },
    );
    let first_constant = whole.next_node();
    for &value in &constants {
        let node = whole.extra(Extra::Constant(value));
        whole.graph.alias(node, Builtin::Int.node());
        whole.notes.values.push((node, value));
    }
    let counts = match has_arms {
        true => lifetimes::collection_counts(program, &nodes),
        false => Default::default(),
    };
    counts
        .iter()
        .for_each(|&count| whole.graph.opaque_use(count, Builtin::Watcher.node()));
    let shared = whole.graph.node_count();
    let context = Context {
        program,
        nodes: &nodes,
        precision,
        constants,
        first_constant,
        methods,
        projections,
        may_await_collections: !counts.is_empty()
            || (program.externs.values().filter_map(Intrinsic::of))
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
    nodes.guards = std::mem::take(&mut whole.notes.guards);
    if has_arms {
        whole.notes.has_arms = true;
        let mut intrinsics = program.externs.values().filter_map(Intrinsic::of);
        whole.notes.changes_headers = intrinsics.any(|it| it == Intrinsic::ChangeHeader);
        for id in program.codes.keys() {
            whole.define(nodes.function(id).code(), Definition::Code(id.as_u32()));
        }
    }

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

/// The integers that the program writes, with the truth values, sorted.
fn constants(program: &Program) -> Vec<i64> {
    let fields = program
        .symbols
        .values()
        .filter_map(|symbol| match &symbol.data {
            StaticData::Block(.., fields) => Some(&fields[..]),
            _ => None,
        });
    let operands = program.codes.values().map(|code| code.body.operands());
    let (mut is_small, mut constants) = ([false; 256], vec![0, 1]);
    for &operand in operands.chain(fields).flatten() {
        if let Simple::Int(value) = operand
            && !u8::try_from(value)
                .is_ok_and(|it| std::mem::replace(&mut is_small[usize::from(it)], true))
        {
            constants.push(value);
        }
    }
    constants.sort_unstable();
    constants.dedup();
    constants
}

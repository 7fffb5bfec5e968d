//! The solution, as questions about the program.

use rayon::prelude::*;
use windrow_ir::{CodeId, Number, Prim, PrimaryMap, Program, UnitId};
use windrow_rules::{Node, Solution};

use crate::accumulator::Definition;
use crate::link::offset;
use crate::{Builtin, FlowGraph, Nodes};

/// A solved flow graph.
#[derive(Clone, Debug)]
pub struct Analysis {
    pub(crate) flow: FlowGraph,
    pub(crate) solution: Solution,
}

/// How many of something there are, and how many of them matter at run time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// All of them.
    pub total: usize,
    /// Those that run or are read.
    pub live: usize,
}

impl Tally {
    fn count(&mut self, is_live: bool) {
        self.total += 1;
        self.live += usize::from(is_live);
    }
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.total += other.total;
        self.live += other.live;
    }
}

/// What is live in a unit. All but the functions are counted in live code only.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct UnitSummary {
    /// Its functions, without its top-level code.
    pub functions: Tally,
    /// The fields of the blocks that it allocates.
    pub fields: Tally,
    /// The parameters of its functions, without their closures.
    pub parameters: Tally,
    /// The values that its closures capture.
    pub slots: Tally,
}

impl std::ops::AddAssign for UnitSummary {
    fn add_assign(&mut self, other: Self) {
        self.functions += other.functions;
        self.fields += other.fields;
        self.parameters += other.parameters;
        self.slots += other.slots;
    }
}

impl Analysis {
    /// The graph that was solved.
    pub fn flow(&self) -> &FlowGraph {
        &self.flow
    }

    /// What the nodes stand for.
    pub fn nodes(&self) -> &Nodes {
        &self.flow.nodes
    }

    /// The solved relations.
    pub fn solution(&self) -> &Solution {
        &self.solution
    }

    /// Whether a function can run.
    #[inline]
    pub fn is_live(&self, code: CodeId) -> bool {
        self.solution.any_usage(self.nodes().function(code).code())
    }

    /// Whether a value must exist at run time.
    #[inline]
    pub fn is_used(&self, node: Node) -> bool {
        self.solution.has_usage(node)
    }

    /// Whether a value can exist at run time.
    #[inline]
    pub fn can_exist(&self, node: Node) -> bool {
        self.solution.has_source(node)
    }

    /// Where a value can come from, poison aside, unless that is anywhere.
    #[inline]
    pub fn sources(&self, node: Node) -> Option<&[Node]> {
        let sources = self.solution.sources(node)?;
        Some(
            sources
                .strip_prefix(&[Builtin::Poison.node()])
                .unwrap_or(sources),
        )
    }

    /// The kind of number that a value always is, boxed or not.
    #[inline]
    pub fn number(&self, node: Node) -> Option<Number> {
        let &[source] = self.solution.sources(node)? else {
            return None;
        };
        match Builtin::of(source)? {
            Builtin::Float => Some(Number::Float),
            Builtin::Int32 => Some(Number::Int32),
            Builtin::Int64 => Some(Number::Int64),
            Builtin::Nativeint => Some(Number::Nativeint),
            _ => None,
        }
    }

    pub(crate) fn definition(&self, node: Node) -> Definition {
        self.flow
            .links
            .definitions
            .get(node.index())
            .copied()
            .unwrap_or_default()
    }

    /// The node of a block's field, unless the block is opaque or has no such field.
    #[inline]
    pub fn cell(&self, block: Node, position: u32) -> Option<Node> {
        match self.definition(block) {
            Definition::Block { cells, size } if position < size => Some(offset(cells, position)),
            _ => None,
        }
    }

    /// Whether a block's field is ever read.
    #[inline]
    pub fn is_field_used(&self, block: Node, position: u32) -> bool {
        self.is_used(self.cell(block, position).unwrap_or(block))
    }

    /// The node of a part of the set whose first closure is given. The parts are its closures,
    /// then the values that it captures.
    #[inline]
    pub fn set_part(&self, first: Node, index: usize) -> Node {
        match self.definition(first) {
            Definition::Closure { parts, .. } if index > 0 => offset(parts, index as u32 - 1),
            _ => first,
        }
    }

    /// Whether anything can read what the store bound to this node writes.
    #[inline]
    pub fn is_store_used(&self, result: Node) -> bool {
        match self.definition(result) {
            Definition::Store(stored) => self.is_used(stored),
            _ => false,
        }
    }

    /// Counts what is live in each unit of the program that was analysed.
    pub fn summary(&self, program: &Program) -> PrimaryMap<UnitId, UnitSummary> {
        let codes: Vec<_> = program.codes.keys().collect();
        let counts: Vec<_> = codes
            .par_iter()
            .map(|&id| self.summarise(program, id))
            .collect();
        let mut units: PrimaryMap<_, _> = program
            .units
            .keys()
            .map(|_| UnitSummary::default())
            .collect();
        for (code, count) in program.codes.values().zip(counts) {
            units[code.unit] += count;
        }
        units
    }

    fn summarise(&self, program: &Program, id: CodeId) -> UnitSummary {
        let (code, mut summary) = (&program.codes[id], UnitSummary::default());
        if program.units[code.unit].init != id {
            summary.functions.count(self.is_live(id));
        }
        if !self.is_live(id) {
            return summary;
        }
        for &param in code.arguments() {
            summary
                .parameters
                .count(self.is_used(self.nodes().var(id, param)));
        }
        for binding in code.body.bindings() {
            let node = self.nodes().var(id, binding.var);
            for index in 0..binding.args.len() {
                match binding.prim {
                    Prim::MakeBlock(..) => {
                        summary.fields.count(self.is_field_used(node, index as u32))
                    }
                    Prim::MakeClosures(set) => {
                        let part = code.body.sets[set].functions.len() + index;
                        summary.slots.count(self.is_used(self.set_part(node, part)));
                    }
                    _ => break,
                }
            }
        }
        summary
    }
}

//! The solution, as questions about the program.

use std::ops::RangeInclusive;

use windrow_ir::{CodeId, Cont, Number};
use windrow_rules::{Branch, Labels, Node, Solution};
use windrow_runtime::Watcher;

use crate::accumulator::Definition;
use crate::connect::{Route, offset};
use crate::lifetimes::Lifetimes;
use crate::values::{BLOCKS, Classes, INTEGERS};
use crate::{Builtin, FlowGraph, Nodes};

/// A solved flow graph.
#[derive(Clone, Debug)]
pub struct Analysis {
    pub(crate) flow: FlowGraph,
    /// With each copy merged into its original.
    pub(crate) solution: Solution,
    /// The graph's own, if it has copies.
    pub(crate) exact: Option<Solution>,
    pub(crate) lifetimes: Lifetimes,
}

/// How many of something there are, and how many of them matter at run time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Tally {
    /// All of them.
    pub total: usize,
    /// Those that run or are read.
    pub live: usize,
}

/// The integers and the tags of blocks that a value may have, as finely as the program's tests tell them apart.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Constants {
    /// In order.
    pub integers: Vec<RangeInclusive<i64>>,
    /// In order.
    pub tags: Vec<RangeInclusive<u8>>,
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

    /// The solved relations of the graph, in which a node and its [copies](Nodes::original) each have their own.
    pub fn solution(&self) -> &Solution {
        self.exact.as_ref().unwrap_or(&self.solution)
    }

    /// What holds of each node in any of its copies. All other questions are answered from this.
    pub fn merged(&self) -> &Solution {
        &self.solution
    }

    /// Whether any node has a [copy](Nodes::original).
    pub fn has_copies(&self) -> bool {
        self.exact.is_some()
    }

    /// Whether a continuation can run, as far as its function and the tests before it say.
    #[inline]
    pub fn can_reach(&self, code: CodeId, cont: Cont) -> bool {
        self.solution.any_usage(self.nodes().guard(code, cont))
    }

    /// What tests can find a value to be, unless that is anything or [arms](crate::Precision::Arms) are not told apart.
    pub fn constants(&self, node: Node) -> Option<Constants> {
        self.labelled(self.solution.labels(node)?)
    }

    /// What passes one of the graph's branches.
    pub fn admitted(&self, branch: &Branch) -> Option<Constants> {
        self.labelled(Classes::narrow(branch.admitted))
    }

    fn labelled(&self, labels: Labels) -> Option<Constants> {
        let classes = Some(&self.flow.connections.classes).filter(|it| it.exist())?;
        let (values, tag) = (classes.values(labels), |place: i64| {
            (place - BLOCKS.0) as u8
        });
        Some(Constants {
            integers: values.within(INTEGERS).map(|it| it.0..=it.1).collect(),
            tags: values
                .within(BLOCKS)
                .map(|it| tag(it.0)..=tag(it.1))
                .collect(),
        })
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

    /// What can see the death of a value that this one may be, or may keep alive.
    #[inline]
    pub fn watcher(&self, node: Node) -> Option<Watcher> {
        self.lifetimes.watcher(node)
    }

    /// Whether the program can wait for a finaliser to run, a weak pointer to be cleared or a count of collections to grow.
    pub fn awaits_collections(&self) -> bool {
        self.lifetimes.awaits_collections
    }

    /// Whether nothing reads a place, which is used only because it has a [`watcher`](Self::watcher).
    pub fn is_only_kept(&self, node: Node) -> bool {
        self.lifetimes.kept.contains(&node) && self.is_used(node)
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
            .connections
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

    pub(crate) fn route(&self, code: CodeId, cont: Cont) -> Option<Route> {
        let calls = &self.flow.connections.calls;
        let site = (self.nodes().function(code).code(), cont.as_u32());
        let index = calls.binary_search_by_key(&site, |call| (call.0, call.1));
        Some(calls[index.ok()?].2)
    }

    /// The code node that the indirect call ending `cont` uses: a function's or a widget's.
    pub fn called_node(&self, code: CodeId, cont: Cont) -> Option<Node> {
        let function = match self.route(code, cont)? {
            Route::Direct(target) => self.nodes().function(CodeId::from_u32(target)),
            Route::Widget(index) => self.flow.connections.widgets[index as usize].0.function,
        };
        Some(function.code())
    }
}

//! The solved relations.

use serde::{Deserialize, Serialize};

use crate::labels::Labelling;
use crate::{Branch, Engine, Graph, Labels, Node, SolveOptions, solve};

/// The least fixpoint of a [`Graph`]. Two solutions are equal when they answer every query alike.
///
/// Queries panic on a node that the graph did not have.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Solution {
    pub(crate) sources: Side,
    pub(crate) usages: Side,
    /// The largest set allowed; `usize::MAX` when there was no limit.
    pub(crate) limit: usize,
    /// Only the tuned engine counts these as it goes.
    pub(crate) hits: Option<SetLimitHits>,
    pub(crate) labelling: Labelling,
}

impl PartialEq for Solution {
    fn eq(&self, other: &Self) -> bool {
        let mut nodes = (0..self.node_count() as u32).map(Node);
        self.sources == other.sources
            && self.usages == other.usages
            && nodes.all(|node| self.labels(node) == other.labels(node))
    }
}

impl Eq for Solution {}

/// How many nodes the set limit made "any", not counting those that the mark then spread to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SetLimitHits {
    /// Nodes with too many sources.
    pub sources: usize,
    /// Nodes with too many usages.
    pub usages: usize,
}

impl Solution {
    /// The number of nodes in the graph that was solved.
    pub fn node_count(&self) -> usize {
        self.sources.marks.len()
    }

    /// Whether `node` may be used in any way: it escapes.
    #[inline]
    pub fn any_usage(&self, node: Node) -> bool {
        self.usages.mark(node) == Mark::Any
    }

    /// Whether `node` may hold any value.
    #[inline]
    pub fn any_source(&self, node: Node) -> bool {
        self.sources.mark(node) == Mark::Any
    }

    /// Whether `node` must exist at run time.
    #[inline]
    pub fn has_usage(&self, node: Node) -> bool {
        self.usages.mark(node) >= Mark::Has
    }

    /// Whether `node` can exist at run time.
    #[inline]
    pub fn has_source(&self, node: Node) -> bool {
        self.sources.mark(node) >= Mark::Has
    }

    /// The allocations that reach `node`, sorted; `None` when it may hold any value.
    #[inline]
    pub fn sources(&self, node: Node) -> Option<&[Node]> {
        self.sources.set(node)
    }

    /// The readers that `node` reaches, sorted; `None` when it may be used in any way.
    #[inline]
    pub fn usages(&self, node: Node) -> Option<&[Node]> {
        self.usages.set(node)
    }

    /// The labels that reach `node`; `None` when it may hold any value.
    #[inline]
    pub fn labels(&self, node: Node) -> Option<Labels> {
        (!self.any_source(node)).then(|| self.labelling.of(node))
    }

    /// Whether a value that passes the test can reach a branch's subject.
    pub fn passes(&self, branch: &Branch) -> bool {
        (self.labels(branch.subject)).is_none_or(|labels| labels & branch.admitted != Labels::NONE)
    }

    /// How often the set limit was met in solving `graph`. Zero means that this is also the answer without a limit.
    ///
    /// The count is the same for every engine and thread count, because it is always the tuned engine's: free if that
    /// engine found this solution, and otherwise a run of it.
    pub fn set_limit_hits(&self, graph: &Graph) -> SetLimitHits {
        let options = SolveOptions {
            engine: Engine::Tuned,
            set_limit: self.limit,
        };
        self.hits
            .or_else(|| solve(graph, options).hits)
            .unwrap_or_default()
    }
}

/// What one direction knows about a node, besides its set. `Any` implies `Has`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Mark {
    #[default]
    None,
    Has,
    Any,
}

/// A set of nodes in one word. Most have one member, which is the word itself; the others number a list, which nodes
/// with equal sets may share. List zero is empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Set(Node);

impl Set {
    const LIST: u32 = 1 << 31;
    pub(crate) const EMPTY: Self = Self::of_list(0);

    pub(crate) fn only(node: Node) -> Self {
        Self(node)
    }

    pub(crate) const fn of_list(list: usize) -> Self {
        Self(Node(Self::LIST | list as u32))
    }

    #[inline]
    pub(crate) fn single(self) -> Option<Node> {
        (self.0.0 < Self::LIST).then_some(self.0)
    }

    /// Its list, if it has several members.
    #[inline]
    pub(crate) fn list(self) -> Option<usize> {
        (self.0.0 > Self::LIST).then_some((self.0.0 ^ Self::LIST) as usize)
    }
}

/// A range of a vector of nodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Span {
    pub(crate) start: u32,
    pub(crate) len: u32,
}

impl Span {
    pub(crate) fn append(members: &mut Vec<Node>, more: impl Iterator<Item = Node>) -> Self {
        let start = members.len() as u32;
        members.extend(more);
        Self {
            start,
            len: members.len() as u32 - start,
        }
    }

    #[inline]
    pub(crate) fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

/// One direction of a solution: sources or usages.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Side {
    pub(crate) marks: Vec<Mark>,
    pub(crate) sets: Vec<Set>,
    /// Where in `members` each list is.
    pub(crate) lists: Vec<Span>,
    pub(crate) members: Vec<Node>,
}

impl Side {
    /// Gathers a Datalog engine's relations. `pairs` are (node, member), in any order.
    pub(crate) fn from_relations(
        node_count: usize,
        has: impl IntoIterator<Item = Node>,
        any: impl IntoIterator<Item = Node>,
        pairs: impl IntoIterator<Item = (Node, Node)>,
    ) -> Self {
        let mut marks = vec![Mark::None; node_count];
        has.into_iter()
            .for_each(|node| marks[node.index()] = Mark::Has);
        any.into_iter()
            .for_each(|node| marks[node.index()] = Mark::Any);
        let mut pairs: Vec<_> = pairs
            .into_iter()
            .filter(|(node, _)| marks[node.index()] != Mark::Any)
            .collect();
        pairs.sort_unstable();
        pairs.dedup();
        let mut sets = vec![Set::EMPTY; node_count];
        let (mut lists, mut members) = (vec![Span::default()], Vec::new());
        for run in pairs.chunk_by(|a, b| a.0 == b.0) {
            sets[run[0].0.index()] = Set::of_list(lists.len());
            lists.push(Span::append(&mut members, run.iter().map(|pair| pair.1)));
        }
        Self {
            marks,
            sets,
            lists,
            members,
        }
    }

    #[inline]
    pub(crate) fn mark(&self, node: Node) -> Mark {
        self.marks[node.index()]
    }

    #[inline]
    pub(crate) fn set(&self, node: Node) -> Option<&[Node]> {
        (self.mark(node) != Mark::Any).then(|| self.held(node))
    }

    /// The stored set, even if "any" has replaced it.
    #[inline]
    pub(crate) fn held(&self, node: Node) -> &[Node] {
        let set = &self.sets[node.index()];
        match set.list() {
            Some(list) => &self.members[self.lists[list].range()],
            None if *set == Set::EMPTY => &[],
            None => std::slice::from_ref(&set.0),
        }
    }

    /// Whether queries about `node_count` nodes stay in bounds and give only such nodes.
    pub(crate) fn is_valid(&self, node_count: usize) -> bool {
        let mut members =
            (self.sets.iter().filter_map(|set| set.single())).chain(self.members.iter().copied());
        (self.marks.len(), self.sets.len()) == (node_count, node_count)
            && (self.sets.iter().filter_map(|set| set.list())).all(|list| list < self.lists.len())
            && self
                .lists
                .iter()
                .all(|span| span.range().end <= self.members.len())
            && members.all(|member| member.index() < node_count)
    }
}

impl PartialEq for Side {
    fn eq(&self, other: &Self) -> bool {
        self.marks == other.marks
            && (0..self.marks.len() as u32)
                .map(Node)
                .all(|node| self.set(node) == other.set(node))
    }
}

impl Eq for Side {}

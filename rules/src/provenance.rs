//! Why a solved fact holds.
//!
//! Solving records nothing. [`Provenance::new`] derives the facts again, breadth first, and keeps the first step that
//! reaches each one, so every proof is well founded and of least depth. The set limit is applied only when no other
//! rule can be, so it is never blamed for what would hold without it. The alias of a [branch](Graph::branch)
//! that [passes](Solution::passes) is taken as given.

mod describe;
mod search;
mod step;

use search::Search;
pub use step::{Fact, Rule, Step};

use crate::{Graph, Solution};

/// A derived fact's place in a [`Provenance`]. Premises come before their conclusions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FactId(u32);

impl FactId {
    /// A number below [`Provenance::ids`]' length, for indexing a table.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A shortest derivation of every solved fact.
///
/// A step can have two derived premises, as when a mark crosses an alias that was itself derived. So there are two
/// forests over the facts: [`parent`](Self::parent) answers "what made this happen?", and leads from a function to its
/// caller; [`flow_parent`](Self::flow_parent) answers "where did this come from?", and leads from a value to the place
/// where it escapes.
pub struct Provenance {
    search: Search,
}

impl Provenance {
    /// Explains `solution`, which is that of `graph` by any engine. This costs a few runs of the tuned engine.
    pub fn new(graph: &Graph, solution: &Solution) -> Self {
        Self {
            search: rayon::scope(|_| Search::run(graph, solution.limit)),
        }
    }

    /// The steps from a root to `fact`, each resting on the one before as its deepest premise. `None` if `fact` is not
    /// derived. A root is a fact of the graph, an allocation, a reader, or a node over the set limit.
    pub fn chain(&self, fact: Fact) -> Option<Vec<Step>> {
        self.steps(fact, Self::parent)
    }

    /// Like [`chain`](Self::chain), but following each step's first premise: the path that a mark or a value travelled,
    /// without the reasons why its aliases exist.
    pub fn flow(&self, fact: Fact) -> Option<Vec<Step>> {
        self.steps(fact, Self::flow_parent)
    }

    fn steps(&self, fact: Fact, parent: fn(&Self, FactId) -> Option<FactId>) -> Option<Vec<Step>> {
        let ids = std::iter::successors(Some(self.id(fact)?), |&id| parent(self, id));
        let mut steps: Vec<_> = ids.map(|id| self.step(id)).collect();
        steps.reverse();
        Some(steps)
    }

    /// Finds a mark, a set member or a derived alias. Other facts of the graph have no id: they need no explanation.
    pub fn id(&self, fact: Fact) -> Option<FactId> {
        let [sources, usages] = &self.search.sides;
        match fact {
            Fact::AnySource(node) => sources.any[node.index()],
            Fact::AnyUsage(node) => usages.any[node.index()],
            Fact::HasSource(node) => sources.has[node.index()],
            Fact::HasUsage(node) => usages.has[node.index()],
            Fact::ReachedBy { node, source } => sources.members[sources.slot(node, source)?],
            Fact::Reaches { node, usage } => usages.members[usages.slot(node, usage)?],
            Fact::Alias { to, from } => self.search.derived_alias(to, from),
            _ => return None,
        }
        .get()
    }

    /// Every derived fact, premises first.
    pub fn ids(&self) -> impl ExactSizeIterator<Item = FactId> + DoubleEndedIterator + use<> {
        (0..self.search.log.len() as u32).map(FactId)
    }

    /// The fact with this id.
    pub fn fact(&self, id: FactId) -> Fact {
        describe::conclusion(&self.search.log[id.index()])
    }

    /// The rule that derives a fact.
    pub fn rule(&self, id: FactId) -> Rule {
        describe::rule(&self.search.log[id.index()])
    }

    /// The whole step that derives a fact.
    pub fn step(&self, id: FactId) -> Step {
        Step {
            rule: self.rule(id),
            premises: describe::premises(&self.search, id),
            conclusion: self.fact(id),
        }
    }

    /// The premise that was derived last, unless the fact is a root.
    pub fn parent(&self, id: FactId) -> Option<FactId> {
        let [first, second] = self.search.log[id.index()].premises;
        first.get().max(second.get())
    }

    /// The first premise, unless the fact is a root.
    pub fn flow_parent(&self, id: FactId) -> Option<FactId> {
        self.search.log[id.index()].premises[0].get()
    }
}

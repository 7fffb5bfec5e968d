//! Labels on their way along the aliases, and the branches that they open. They travel with sources.

use super::agenda::{Agenda, Order};
use crate::index::Edge;
use crate::labels::{LabelStore, Labelling};
use crate::table::Table;
use crate::{Branch, Graph, Labels, Node};

/// A node's word is its set's place in the store, and these flags.
const IS_GIVEN: u32 = 1 << 31;
const IS_TESTED: u32 = 1 << 30;
const PLACE: u32 = IS_TESTED - 1;

pub(super) struct LabelFlow<'a> {
    /// By node. It is empty for a graph with no labels and no branches.
    words: Vec<u32>,
    store: LabelStore,
    branches: &'a [Branch],
    by_subject: Table<u32>,
    is_passed: Vec<bool>,
    pub(super) grown: Agenda,
}

impl<'a> LabelFlow<'a> {
    pub(super) fn none() -> Self {
        Self::with_branches(&[], 0)
    }

    fn with_branches(branches: &'a [Branch], count: usize) -> Self {
        let subjects = branches.iter().map(|branch| branch.subject);
        Self {
            words: vec![LabelStore::EMPTY; count],
            store: LabelStore::new(),
            branches,
            by_subject: Table::new(count, subjects.zip(0..)),
            is_passed: vec![false; branches.len()],
            grown: Agenda::new(count, Order::Rising),
        }
    }

    /// `count` includes the engine's own nodes.
    pub(super) fn new(graph: &'a Graph, count: usize) -> Self {
        if !graph.has_tests() {
            return Self::none();
        }
        let mut this = Self::with_branches(graph.branches(), count);
        let singles: Vec<_> = (0..=u8::MAX).map(|it| this.store.add(it.into())).collect();
        // labelled(x, l) :- label(x, l).
        for &(node, label) in graph.labels() {
            let word = &mut this.words[node.index()];
            *word = this.store.union(*word & PLACE, singles[usize::from(label)]) | IS_GIVEN;
            this.grown.insert(node);
        }
        for branch in graph.branches() {
            this.words[branch.subject.index()] |= IS_TESTED;
        }
        this
    }

    /// The set that `node` passes on, unless it is empty.
    #[inline]
    pub(super) fn held(&self, node: Node) -> Option<u32> {
        Some(self.words.get(node.index())? & PLACE).filter(|&set| set != LabelStore::EMPTY)
    }

    /// `labelled(to, l) :- labelled(from, l), alias(to, from), !label(to, _)`.
    #[inline]
    pub(super) fn flow(&mut self, to: Node, set: u32) {
        let word = &mut self.words[to.index()];
        let old = *word & PLACE;
        if old != set && *word & IS_GIVEN == 0 {
            let new = self.store.union(old, set);
            if new != old {
                *word ^= old ^ new;
                self.grown.insert(to);
            }
        }
    }

    #[inline]
    pub(super) fn is_tested(&self, node: Node) -> bool {
        (self.words.get(node.index())).is_some_and(|word| word & IS_TESTED != 0)
    }

    /// The alias of each branch on `subject` that passes now for the first time.
    pub(super) fn pass(&mut self, subject: Node, is_unknown: bool, aliases: &mut Vec<Edge>) {
        let labels = self.store.sets[(self.words[subject.index()] & PLACE) as usize];
        for &index in self.by_subject.row(subject) {
            let (branch, is_passed) = (
                &self.branches[index as usize],
                &mut self.is_passed[index as usize],
            );
            if !*is_passed && (is_unknown || branch.admitted & labels != Labels::NONE) {
                *is_passed = true;
                aliases.push(Edge::new(branch.arm, branch.parent));
            }
        }
    }

    pub(super) fn finish(mut self, node_count: usize) -> Labelling {
        self.words.truncate(node_count);
        self.words.iter_mut().for_each(|word| *word &= PLACE);
        Labelling {
            places: self.words,
            sets: self.store.sets,
        }
    }
}

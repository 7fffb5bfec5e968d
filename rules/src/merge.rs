//! Folds the copies of a node, which a host made to tell its callers apart, back into it.

use crate::labels::LabelStore;
use crate::solution::{Mark, Set, Side, Span};
use crate::{Node, Solution};

impl Solution {
    /// What holds of each node in any of its copies, with every copy in a set replaced by its original. `originals` has
    /// an entry for each of the graph's last nodes: the node that it is a copy of, which is no copy, or else itself.
    ///
    /// A copy keeps its own marks and labels. The result is no longer a fixpoint, and has no [provenance](crate::provenance).
    ///
    /// # Panics
    /// If `originals` does not fit the nodes.
    #[must_use]
    pub fn merged(&self, originals: &[Node]) -> Self {
        let first = self.node_count() - originals.len();
        let numbered = (first as u32..).map(Node).zip(originals.iter().copied());
        let mut copies: Vec<_> = (numbered.filter(|(copy, original)| copy != original))
            .map(|(copy, original)| (original, copy))
            .collect();
        copies.sort_unstable();
        let original =
            |node: Node| (node.index().checked_sub(first)).map_or(node, |at| originals[at]);
        let (sources, usages) = rayon::join(
            || merge(&self.sources, &copies, original),
            || merge(&self.usages, &copies, original),
        );

        let (mut labelling, mut store) = (self.labelling.clone(), LabelStore::new());
        if !labelling.places.is_empty() {
            for alike in copies.chunk_by(|a, b| a.0 == b.0) {
                let own = self.labelling.of(alike[0].0);
                let all = (alike.iter()).fold(own, |all, it| all | self.labelling.of(it.1));
                labelling.places[alike[0].0.index()] = labelling.sets.len() as u32 + store.add(all);
            }
            labelling.sets.append(&mut store.sets);
        }
        Self {
            sources,
            usages,
            labelling,
            limit: self.limit,
            hits: self.hits,
        }
    }
}

/// `copies` is `(original, copy)`, sorted.
fn merge(side: &Side, copies: &[(Node, Node)], original: impl Fn(Node) -> Node) -> Side {
    let (mut members, mut scratch) = (Vec::with_capacity(side.members.len()), Vec::new());
    let mut append = |scratch: &mut Vec<Node>| {
        scratch.iter_mut().for_each(|it| *it = original(*it));
        scratch.sort_unstable();
        scratch.dedup();
        Span::append(&mut members, scratch.drain(..))
    };
    let renamed = |span: &Span| {
        scratch.extend_from_slice(&side.members[span.range()]);
        append(&mut scratch)
    };
    let mut lists: Vec<_> = side.lists.iter().map(renamed).collect();
    let renamed = |set: &Set| set.single().map_or(*set, |only| Set::only(original(only)));
    let mut sets: Vec<_> = side.sets.iter().map(renamed).collect();
    let mut marks = side.marks.clone();
    for alike in copies.chunk_by(|a, b| a.0 == b.0) {
        let node = alike[0].0;
        let all = || alike.iter().map(|it| it.1).chain([node]);
        marks[node.index()] = all().map(|it| side.mark(it)).max().unwrap_or_default();
        if marks[node.index()] != Mark::Any {
            all().for_each(|it| scratch.extend_from_slice(side.held(it)));
            if !scratch.is_empty() {
                sets[node.index()] = Set::of_list(lists.len());
                lists.push(append(&mut scratch));
            }
        }
    }
    Side {
        marks,
        sets,
        lists,
        members,
    }
}

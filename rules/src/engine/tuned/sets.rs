//! Sets of nodes, shared between their holders and copied on write.

use crate::Node;
use crate::solution::{Set, Span};

#[derive(Default)]
struct List {
    members: Vec<Node>,
    holders: u32,
}

/// The storage of the sets that have several members. Copying a [`Set`] does not count as holding it: see
/// [`Sets::assign`].
pub(super) struct Sets {
    lists: Vec<List>,
    unused: Vec<Set>,
    missing: Vec<Node>,
}

impl Sets {
    pub(super) fn new() -> Self {
        Self {
            lists: vec![List::default()],
            unused: Vec::new(),
            missing: Vec::new(),
        }
    }

    /// The lists that are held, end to end, and where each is.
    pub(super) fn flatten(self) -> (Vec<Span>, Vec<Node>) {
        let mut members = Vec::new();
        let spans = self.lists.into_iter().map(|list| {
            Span::append(
                &mut members,
                list.members.into_iter().filter(|_| list.holders > 0),
            )
        });
        (spans.collect(), members)
    }

    /// Calls `f` with the sorted members.
    #[inline]
    pub(super) fn with_members<R>(&self, set: Set, f: impl FnOnce(&[Node]) -> R) -> R {
        match set.single() {
            Some(node) => f(&[node]),
            None => f(&self.lists[set.list().unwrap_or(0)].members),
        }
    }

    #[inline]
    pub(super) fn len(&self, set: Set) -> usize {
        self.with_members(set, <[Node]>::len)
    }

    /// Makes `slot` hold `set` in place of what it held.
    #[inline]
    pub(super) fn assign(&mut self, slot: &mut Set, set: Set) {
        if let Some(list) = set.list() {
            self.lists[list].holders += 1;
        }
        let old = std::mem::replace(slot, set);
        if let Some(list) = old.list() {
            self.lists[list].holders -= 1;
            if self.lists[list].holders == 0 {
                self.unused.push(old);
            }
        }
    }

    /// Replaces the contents of `out` with the members of `set` that `subset` lacks.
    #[inline]
    pub(super) fn difference(&self, set: Set, subset: Set, out: &mut Vec<Node>) {
        self.with_members(set, |set| {
            self.with_members(subset, |subset| difference(set, subset, out))
        });
    }

    /// Adds `whole` to the set in `slot`, which has all its members except perhaps those in `new`.
    /// Returns whether it grew.
    pub(super) fn include(&mut self, slot: &mut Set, whole: Set, new: &[Node]) -> bool {
        if let [member] = *new {
            let Err(place) = self.with_members(*slot, |held| held.binary_search(&member)) else {
                return false;
            };
            if self.len(*slot) + 1 == self.len(whole) {
                self.assign(slot, whole);
            } else {
                let list = self.own(slot);
                self.lists[list].members.insert(place, member);
            }
            return true;
        }
        let mut missing = std::mem::take(&mut self.missing);
        self.with_members(*slot, |held| difference(new, held, &mut missing));
        let grew = !missing.is_empty();
        if grew && self.len(*slot) + missing.len() == self.len(whole) {
            self.assign(slot, whole);
        } else if grew {
            let list = self.own(slot);
            merge_into(&mut self.lists[list].members, &missing);
        }
        self.missing = missing;
        grew
    }

    /// Makes `slot` the only holder of a list with its members.
    fn own(&mut self, slot: &mut Set) -> usize {
        if let Some(list) = slot.list().filter(|&list| self.lists[list].holders == 1) {
            return list;
        }
        let copy = self.unused.pop().unwrap_or_else(|| {
            self.lists.push(List::default());
            Set::of_list(self.lists.len() - 1)
        });
        let list = copy.list().expect("only lists are made and reused");
        let mut members = std::mem::take(&mut self.lists[list].members);
        members.clear();
        self.with_members(*slot, |held| members.extend_from_slice(held));
        self.lists[list].members = members;
        self.assign(slot, copy);
        list
    }
}

#[inline]
fn difference(set: &[Node], mut removed: &[Node], out: &mut Vec<Node>) {
    out.clear();
    if removed.is_empty() {
        return out.extend_from_slice(set);
    }
    let search = removed.len() > 8 * set.len();
    for &node in set {
        let smaller = if search {
            removed.partition_point(|&other| other < node)
        } else {
            removed.iter().take_while(|&&other| other < node).count()
        };
        removed = &removed[smaller..];
        if removed.first() != Some(&node) {
            out.push(node);
        }
    }
}

/// Both are sorted, and they have no member in common.
fn merge_into(members: &mut Vec<Node>, new: &[Node]) {
    let mut unmoved = members.len();
    members.extend_from_slice(new);
    for (before, &node) in new.iter().enumerate().rev() {
        while unmoved > 0 && members[unmoved - 1] > node {
            members[unmoved + before] = members[unmoved - 1];
            unmoved -= 1;
        }
        members[unmoved + before] = node;
    }
}

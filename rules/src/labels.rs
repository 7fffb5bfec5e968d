//! Labels: the few classes of value that a graph's branches can tell apart.

use std::fmt;
use std::ops::{BitAnd, BitOr, BitOrAssign};

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use crate::Node;

/// A class of values, such as one constant or the blocks of one tag. The numbers are the host's to choose.
pub type Label = u8;

/// A set of [`Label`]s. It prints as runs, such as `0,3-7`.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Labels([u64; 4]);

impl Labels {
    /// The empty set.
    pub const NONE: Self = Self([0; 4]);

    /// The labels from `first` to `last`.
    pub fn between(first: Label, last: Label) -> Self {
        let below = |end: usize, word: usize| match end.saturating_sub(64 * word) {
            64.. => u64::MAX,
            bits => (1 << bits) - 1,
        };
        Self(std::array::from_fn(|word| {
            below(usize::from(last) + 1, word) & !below(first.into(), word)
        }))
    }

    /// Whether it has `label`.
    #[inline]
    pub fn contains(self, label: Label) -> bool {
        self.0[usize::from(label / 64)] >> (label % 64) & 1 == 1
    }

    /// Its labels, in order.
    pub fn iter(self) -> impl Iterator<Item = Label> {
        let bits = |word: u64| {
            let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            (rests.take_while(|&rest| rest != 0)).map(|rest| rest.trailing_zeros() as Label)
        };
        (0..4).flat_map(move |word| bits(self.0[usize::from(word)]).map(move |bit| 64 * word + bit))
    }
}

impl From<Label> for Labels {
    #[inline]
    fn from(label: Label) -> Self {
        let mut words = [0; 4];
        words[usize::from(label / 64)] = 1 << (label % 64);
        Self(words)
    }
}

impl FromIterator<Label> for Labels {
    fn from_iter<I: IntoIterator<Item = Label>>(labels: I) -> Self {
        (labels.into_iter()).fold(Self::NONE, |all, label| all | label.into())
    }
}

impl BitOr for Labels {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }
}

impl BitOrAssign for Labels {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl BitAnd for Labels {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }
}

impl fmt::Display for Labels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let labels: Vec<_> = self.iter().collect();
        let runs = labels.chunk_by(|a, b| b - a == 1).map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        });
        match labels.is_empty() {
            true => f.write_str("none"),
            false => f.write_str(&runs.collect::<Vec<_>>().join(",")),
        }
    }
}

/// `arm` is `any_usage` once `parent` is and `subject` may be unknown or have one of `admitted`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Branch {
    /// The guard of the code that the test leads to.
    pub arm: Node,
    /// The guard of the code that makes the test.
    pub parent: Node,
    /// What is tested.
    pub subject: Node,
    /// The labels that pass.
    pub admitted: Labels,
}

/// The labels of each node. Few sets are different, so each is stored once.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Labelling {
    /// By node, a place in `sets`. It is empty if no node has a label.
    pub(crate) places: Vec<u32>,
    pub(crate) sets: Vec<Labels>,
}

impl Labelling {
    #[inline]
    pub(crate) fn of(&self, node: Node) -> Labels {
        (self.places.get(node.index())).map_or(Labels::NONE, |&place| self.sets[place as usize])
    }

    /// Gathers a Datalog engine's relation.
    pub(crate) fn from_relation(
        node_count: usize,
        pairs: impl IntoIterator<Item = (Node, Label)>,
    ) -> Self {
        let (mut places, mut store) = (Vec::new(), LabelStore::new());
        for (node, label) in pairs {
            places.resize(node_count, LabelStore::EMPTY);
            let place = &mut places[node.index()];
            *place = store.add(store.sets[*place as usize] | label.into());
        }
        let sets = store.sets;
        Self { places, sets }
    }

    pub(crate) fn is_valid(&self, node_count: usize) -> bool {
        [0, node_count].contains(&self.places.len())
            && (self.places.iter()).all(|&place| (place as usize) < self.sets.len())
    }
}

/// Numbers the different sets of labels.
pub(crate) struct LabelStore {
    pub(crate) sets: Vec<Labels>,
    places: HashMap<Labels, u32>,
}

impl LabelStore {
    pub(crate) const EMPTY: u32 = 0;

    pub(crate) fn new() -> Self {
        Self {
            sets: vec![Labels::NONE],
            places: [(Labels::NONE, Self::EMPTY)].into_iter().collect(),
        }
    }

    pub(crate) fn add(&mut self, set: Labels) -> u32 {
        *self.places.entry(set).or_insert_with(|| {
            self.sets.push(set);
            self.sets.len() as u32 - 1
        })
    }

    #[inline]
    pub(crate) fn union(&mut self, first: u32, second: u32) -> u32 {
        let (a, b) = (self.sets[first as usize], self.sets[second as usize]);
        match a | b {
            both if both == a => first,
            both if both == b => second,
            both => self.add(both),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_cross_words() {
        for (first, last) in [(0, 0), (0, 255), (63, 64), (5, 191), (255, 255), (9, 3)] {
            assert_eq!(Labels::between(first, last), (first..=last).collect());
        }
        let labels = Labels::between(60, 70) | 3.into() | 255.into();
        assert_eq!(labels.to_string(), "3,60-70,255");
    }
}

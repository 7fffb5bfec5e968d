//! Sets of numbers that share their equal parts, so that an operation costs only what differs.
//!
//! A set is a binary tree of fixed height over words of bits, and equal trees have equal ids.

use hashbrown::HashMap;

const WORD_BITS: u32 = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Set(u32);

impl Set {
    pub(super) const EMPTY: Self = Self(0);
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Operation {
    Union,
    Difference,
}

pub(super) struct Sets {
    height: u32,
    /// A leaf's bits, or a branch's two halves.
    words: Vec<u64>,
    sizes: Vec<u32>,
    leaves: HashMap<u64, Set>,
    branches: HashMap<[Set; 2], Set>,
    results: HashMap<(Operation, Set, Set), Set>,
}

/// How many numbers each half of a tree of this height covers.
fn half_width(height: u32) -> u32 {
    WORD_BITS << (height - 1)
}

impl Sets {
    /// For members up to and including `bound`.
    pub(super) fn new(bound: usize) -> Self {
        Self {
            height: (bound / WORD_BITS as usize + 1).next_power_of_two().ilog2(),
            words: vec![0],
            sizes: vec![0],
            leaves: HashMap::from([(0, Set::EMPTY)]),
            branches: HashMap::from([([Set::EMPTY; 2], Set::EMPTY)]),
            results: HashMap::new(),
        }
    }

    pub(super) fn len(&self, set: Set) -> usize {
        self.sizes[set.0 as usize] as usize
    }

    fn bits(&self, leaf: Set) -> u64 {
        self.words[leaf.0 as usize]
    }

    fn halves(&self, branch: Set) -> [Set; 2] {
        let word = self.bits(branch);
        [Set(word as u32), Set((word >> 32) as u32)]
    }

    fn leaf(&mut self, bits: u64) -> Set {
        *self.leaves.entry(bits).or_insert_with(|| {
            self.words.push(bits);
            self.sizes.push(bits.count_ones());
            Set(self.words.len() as u32 - 1)
        })
    }

    fn branch(&mut self, [low, high]: [Set; 2]) -> Set {
        let size = (self.len(low) + self.len(high)) as u32;
        *self.branches.entry([low, high]).or_insert_with(|| {
            self.words.push(u64::from(low.0) | u64::from(high.0) << 32);
            self.sizes.push(size);
            Set(self.words.len() as u32 - 1)
        })
    }

    /// The members must be sorted.
    pub(super) fn with(&mut self, set: Set, members: &[u32]) -> Set {
        self.update(Operation::Union, set, members, self.height)
    }

    /// The members must be sorted.
    pub(super) fn without(&mut self, set: Set, members: &[u32]) -> Set {
        self.update(Operation::Difference, set, members, self.height)
    }

    fn update(&mut self, operation: Operation, set: Set, members: &[u32], height: u32) -> Set {
        if members.is_empty() {
            return set;
        }
        if height == 0 {
            let bits = (members.iter()).fold(0, |bits, member| bits | 1 << (member % WORD_BITS));
            return self.combine_bits(operation, set, bits);
        }
        let middle = members.partition_point(|member| member & half_width(height) == 0);
        let old = self.halves(set);
        let new = [
            self.update(operation, old[0], &members[..middle], height - 1),
            self.update(operation, old[1], &members[middle..], height - 1),
        ];
        if new == old { set } else { self.branch(new) }
    }

    fn combine_bits(&mut self, operation: Operation, leaf: Set, bits: u64) -> Set {
        self.leaf(match operation {
            Operation::Union => self.bits(leaf) | bits,
            Operation::Difference => self.bits(leaf) & !bits,
        })
    }

    pub(super) fn union(&mut self, a: Set, b: Set) -> Set {
        self.combine(Operation::Union, a, b, self.height)
    }

    pub(super) fn difference(&mut self, a: Set, b: Set) -> Set {
        self.combine(Operation::Difference, a, b, self.height)
    }

    fn combine(&mut self, operation: Operation, a: Set, b: Set, height: u32) -> Set {
        match operation {
            _ if b == Set::EMPTY => return a,
            Operation::Union if a == b || a == Set::EMPTY => return b,
            Operation::Difference if a == b || a == Set::EMPTY => return Set::EMPTY,
            _ if height == 0 => return self.combine_bits(operation, a, self.bits(b)),
            _ => {}
        }
        if let Some(&result) = self.results.get(&(operation, a, b)) {
            return result;
        }
        let (ours, theirs) = (self.halves(a), self.halves(b));
        let halves = [0, 1].map(|it| self.combine(operation, ours[it], theirs[it], height - 1));
        let result = self.branch(halves);
        self.results.insert((operation, a, b), result);
        result
    }

    /// The leaf for a number, and how many members the leaves before it have.
    fn find_leaf(&self, mut set: Set, number: u32) -> (u64, usize) {
        let mut before = 0;
        for height in (1..=self.height).rev() {
            let [low, high] = self.halves(set);
            set = low;
            if number & half_width(height) != 0 {
                (set, before) = (high, before + self.len(low));
            }
        }
        (self.bits(set), before)
    }

    pub(super) fn contains(&self, set: Set, number: u32) -> bool {
        self.find_leaf(set, number).0 >> (number % WORD_BITS) & 1 == 1
    }

    /// How many members are less than a number.
    pub(super) fn rank(&self, set: Set, number: u32) -> usize {
        let (bits, before) = self.find_leaf(set, number);
        before + (bits & !(u64::MAX << (number % WORD_BITS))).count_ones() as usize
    }

    /// The member of this rank.
    pub(super) fn nth(&self, mut set: Set, mut rank: usize) -> Option<u32> {
        if rank >= self.len(set) {
            return None;
        }
        let mut base = 0;
        for height in (1..=self.height).rev() {
            let [low, high] = self.halves(set);
            set = low;
            if rank >= self.len(low) {
                (set, rank, base) = (high, rank - self.len(low), base + half_width(height));
            }
        }
        let bits = (0..rank).fold(self.bits(set), |bits, _| bits & (bits - 1));
        Some(base + bits.trailing_zeros())
    }

    pub(super) fn members(&self, set: Set) -> impl Iterator<Item = u32> {
        (0..).map_while(move |rank| self.nth(set, rank))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::{Set, Sets};

    #[test]
    fn sets_agree_with_the_standard_ones() {
        let mut rng = fastrand::Rng::with_seed(1);
        for bound in [1, 63, 64, 128, 1000] {
            let mut sets = Sets::new(bound as usize);
            let mut made = vec![(Set::EMPTY, BTreeSet::new())];
            for _ in 0..300 {
                let [(a, in_a), (b, in_b)] = [(); 2].map(|()| &made[rng.usize(..made.len())]);
                let few: BTreeSet<u32> = (0..rng.u32(..40)).map(|_| rng.u32(..bound)).collect();
                let list = Vec::from_iter(few.iter().copied());
                let (set, expected) = match rng.u32(..4) {
                    0 => (sets.with(*a, &list), in_a | &few),
                    1 => (sets.without(*a, &list), in_a - &few),
                    2 => (sets.union(*a, *b), in_a | in_b),
                    _ => (sets.difference(*a, *b), in_a - in_b),
                };
                assert!(sets.members(set).eq(expected.iter().copied()));
                let probe = rng.u32(..=bound);
                assert_eq!(sets.contains(set, probe), expected.contains(&probe));
                assert_eq!(sets.rank(set, probe), expected.range(..probe).count());
                assert!(made.iter().all(|it| (it.0 == set) == (it.1 == expected)));
                made.push((set, expected));
            }
        }
    }
}

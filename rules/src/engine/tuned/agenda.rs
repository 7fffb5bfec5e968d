//! A worklist that sweeps over the nodes in order.
//!
//! Most edges join nodes with close numbers, so a sweep walks every table almost sequentially, where a stack or a queue
//! would wait for memory at each step. It also lets a node's changes gather before they are passed on.

use crate::Node;

/// Which way a sweep goes.
#[derive(Clone, Copy)]
pub(super) enum Order {
    Rising,
    Falling,
}

/// A set of nodes that gives them up in order, starting again when it comes to the end.
pub(super) struct Agenda {
    /// A bit for each place.
    words: Vec<u64>,
    /// Each level has a bit for each word below it that is not zero. The last is one word.
    levels: Vec<Vec<u64>>,
    /// Turns a node's number into its place, and back.
    flip: usize,
    cursor: usize,
    len: usize,
}

impl Agenda {
    pub(super) fn new(node_count: usize, order: Order) -> Self {
        let places = node_count.next_power_of_two().max(64);
        let sizes = std::iter::successors(Some((places / 64).div_ceil(64)), |&words| {
            (words > 1).then(|| words.div_ceil(64))
        });
        Self {
            words: vec![0; places / 64],
            levels: sizes.map(|words| vec![0; words]).collect(),
            flip: match order {
                Order::Rising => 0,
                Order::Falling => places - 1,
            },
            cursor: 0,
            len: 0,
        }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    pub(super) fn insert(&mut self, node: Node) {
        let mut place = node.index() ^ self.flip;
        let word = &mut self.words[place / 64];
        let old = *word;
        *word |= 1 << (place % 64);
        self.len += usize::from(*word != old);
        if old == 0 {
            for level in &mut self.levels {
                place /= 64;
                level[place / 64] |= 1 << (place % 64);
            }
        }
    }

    #[inline(always)]
    pub(super) fn pop(&mut self) -> Option<Node> {
        if self.is_empty() {
            return None;
        }
        // Finishing the cursor's word first settles small loops before the sweep moves on.
        if self.words[self.cursor] == 0 {
            self.advance();
        }
        let word = &mut self.words[self.cursor];
        let place = self.cursor * 64 + word.trailing_zeros() as usize;
        *word &= *word - 1;
        self.len -= 1;
        Some(Node((place ^ self.flip) as u32))
    }

    /// Moves the cursor to the next word that is not zero. A word's bit above is cleared only when the cursor leaves it.
    fn advance(&mut self) {
        let (mut below, mut word, mut is_zero) = (self.levels.len(), self.cursor, true);
        for (height, level) in self.levels.iter_mut().enumerate() {
            let (above, bit) = (&mut level[word / 64], word % 64);
            *above &= !(u64::from(is_zero) << bit);
            is_zero = *above == 0;
            let later = *above & (!1 << bit);
            word /= 64;
            if later != 0 {
                (below, word) = (height, word * 64 + later.trailing_zeros() as usize);
                break;
            }
        }
        for level in self.levels[..below].iter().rev() {
            word = word * 64 + level[word].trailing_zeros() as usize;
        }
        self.cursor = word;
    }
}

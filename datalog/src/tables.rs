//! The relations that a process holds whole: those that are negated, aggregated, printed or explained.

use std::cell::OnceCell;
use std::sync::{Arc, Mutex, OnceLock};

use hashbrown::HashMap;

use crate::dataflow::Chunk;
use crate::evaluate::Registers;
use crate::rows::Sorted;
use crate::rules::{Atom, RelationId, Var};
use crate::steps::Bound;
use crate::values::Word;

/// A relation, an order of its columns, and how many of those are the key.
type Shape = (RelationId, Vec<usize>, usize);

#[derive(Default)]
pub(crate) struct Tables {
    chunks: Mutex<HashMap<RelationId, Vec<Arc<Chunk>>>>,
    indexes: Mutex<HashMap<Shape, Arc<OnceLock<Sorted>>>>,
}

impl Tables {
    pub(crate) fn add(&self, relation: RelationId, chunk: Chunk) {
        self.chunks
            .lock()
            .expect("no holder panics")
            .entry(relation)
            .or_default()
            .push(chunk.into());
    }

    pub(crate) fn chunks(&self, relation: RelationId) -> Vec<Arc<Chunk>> {
        self.chunks
            .lock()
            .expect("no holder panics")
            .get(&relation)
            .cloned()
            .unwrap_or_default()
    }

    /// Each row ends in the round that found it.
    fn index(&self, (relation, order, key): &Shape) -> Sorted {
        let mut words = Vec::new();
        for chunk in self.chunks(*relation) {
            chunk
                .rows()
                .for_each(|row| words.extend(order.iter().map(|&it| row[it]).chain([chunk.round])));
        }
        Sorted::new(words, order.len() + 1, *key)
    }
}

/// A search of a complete relation, by the columns that are bound.
pub(crate) struct Lookup {
    shape: Shape,
    key: Vec<Var>,
    index: OnceCell<Arc<OnceLock<Sorted>>>,
}

impl Lookup {
    pub(crate) fn new(atom: &Atom, bound: &Bound) -> Self {
        let known = |&column: &usize| atom.arguments[column].filter(|&it| bound.has(it));
        let mut order: Vec<_> = (0..atom.arguments.len()).collect();
        order.sort_by_key(|it| known(it).is_none());
        let key: Vec<_> = order.iter().filter_map(known).collect();
        Self {
            shape: (atom.relation, order, key.len()),
            key,
            index: OnceCell::new(),
        }
    }

    /// Each column that is not in the key, after its place in the rows that are found.
    pub(crate) fn rest(&self) -> impl Iterator<Item = (usize, usize)> {
        self.shape
            .1
            .iter()
            .copied()
            .enumerate()
            .skip(self.key.len())
    }

    /// The row in the relation's own order.
    pub(crate) fn restore(&self, found: &[Word]) -> Vec<Word> {
        let mut row = vec![0; self.shape.1.len()];
        self.shape
            .1
            .iter()
            .zip(found)
            .for_each(|(&column, &word)| row[column] = word);
        row
    }

    pub(crate) fn find<'a>(
        &'a self,
        tables: &Tables,
        registers: &Registers,
    ) -> std::slice::ChunksExact<'a, Word> {
        let shared = || {
            tables
                .indexes
                .lock()
                .expect("no holder panics")
                .entry(self.shape.clone())
                .or_default()
                .clone()
        };
        let index = self
            .index
            .get_or_init(shared)
            .get_or_init(|| tables.index(&self.shape));
        let order = |key: &[Word]| {
            key.iter()
                .copied()
                .cmp(self.key.iter().map(|&it| registers[it]))
        };
        let start = index.search(0..index.len(), |it| order(it).is_lt());
        index
            .rows(start..index.seek(start, |it| order(it).is_eq()))
            .chunks_exact(index.width)
    }
}

//! Sends each row to the worker that it belongs to.

use std::sync::Arc;

use timely::communication::Push;
use timely::dataflow::channels::Message;
use timely::dataflow::channels::pact::DistributorPact;
use timely::dataflow::channels::pushers::exchange::Distributor;
use timely::progress::Stamp;

use super::Chunk;
use crate::Type;
use crate::run::Shared;
use crate::values::Word;

#[inline]
pub(crate) fn mix(hash: u64, word: Word) -> u64 {
    (hash.rotate_left(29) ^ u64::from(word)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

#[inline]
fn owner(key: impl Iterator<Item = Word>, workers: usize) -> usize {
    (((key.fold(0, mix) >> 32) * workers as u64) >> 32) as usize
}

/// Inlining it makes a copy for each common width.
#[inline(always)]
fn deal(words: &[Word], width: usize, key: usize, parts: &mut [Vec<Word>]) {
    for row in words.chunks_exact(width) {
        parts[owner(row.iter().copied().take(key), parts.len())].extend_from_slice(row);
    }
}

pub(super) enum Destination {
    /// The owner of a row's first so many columns.
    Owner(usize),
    Workers(Vec<usize>),
}

pub(super) struct Route {
    pub(super) shared: Arc<Shared>,
    destination: Destination,
    /// For each tag, the columns with symbols that another process must have spelled out.
    symbols: Vec<Vec<usize>>,
}

impl Route {
    pub(super) fn new(
        shared: &Arc<Shared>,
        destination: Destination,
        types: Vec<Vec<Type>>,
    ) -> Self {
        let is_spread = shared.options.hosts.len() > 1;
        let columns = |types: Vec<Type>| {
            (0..types.len())
                .filter(|&it| is_spread && types[it] == Type::Symbol)
                .collect()
        };
        Self {
            shared: shared.clone(),
            destination,
            symbols: types.into_iter().map(columns).collect(),
        }
    }

    pub(super) fn pact(self) -> DistributorPact<impl FnOnce(usize) -> Self> {
        DistributorPact(move |_| self)
    }

    fn columns(&self, chunk: &Chunk) -> &[usize] {
        &self.symbols[(chunk.tag as usize).min(self.symbols.len() - 1)]
    }

    fn split(&self, chunk: &Chunk, key: usize, workers: usize) -> Vec<Vec<Word>> {
        let (columns, symbols, key) = (
            self.columns(chunk),
            &self.shared.symbols,
            key.min(chunk.width),
        );
        let mut parts: Vec<_> = (0..workers)
            .map(|_| Vec::with_capacity(chunk.words.len() * 9 / 8 / workers))
            .collect();
        if columns.is_empty() {
            match chunk.width {
                1 => deal(&chunk.words, 1, key, &mut parts),
                2 => deal(&chunk.words, 2, key, &mut parts),
                3 => deal(&chunk.words, 3, key, &mut parts),
                width => deal(&chunk.words, width, key, &mut parts),
            }
            return parts;
        }
        for row in chunk.rows() {
            let portable = |at: usize| match columns.contains(&at) && symbols.is_made(row[at]) {
                true => crc32fast::hash(symbols.text(row[at]).as_bytes()),
                false => row[at],
            };
            parts[owner((0..key).map(portable), workers)].extend_from_slice(row);
        }
        parts
    }
}

impl Distributor<Chunk> for Route {
    fn partition<T: Clone, P: Push<Message<T, Chunk>>>(
        &mut self,
        chunk: &mut Chunk,
        stamp: &Stamp<T>,
        pushers: &mut [P],
    ) {
        let parts: Vec<_> = match &self.destination {
            Destination::Owner(key) => self
                .split(chunk, *key, pushers.len())
                .into_iter()
                .enumerate()
                .collect(),
            Destination::Workers(all) => all.iter().map(|&it| (it, chunk.words.clone())).collect(),
        };
        for (worker, words) in parts.into_iter().filter(|it| !it.1.is_empty()) {
            let mut part = chunk.with_words(words);
            if worker / self.shared.options.threads != self.shared.options.process {
                part.spell(self.columns(chunk), &self.shared.symbols);
            }
            Message::push_at(&mut part, stamp.clone(), &mut pushers[worker]);
        }
    }

    fn flush<T: Clone, P: Push<Message<T, Chunk>>>(&mut self, _: &Stamp<T>, _: &mut [P]) {}
}

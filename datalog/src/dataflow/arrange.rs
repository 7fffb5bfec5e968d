//! Differential dataflow's arrangements, over rows that are sorted by their key.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use differential_dataflow::batcher::{Batcher, Extract};
use differential_dataflow::operators::arrange::arrangement::arrange_core;
use differential_dataflow::operators::arrange::{Arranged, TraceAgent};
use differential_dataflow::trace::implementations::spine_fueled::{Merger, Spine, SpineBatch};
use timely::progress::Antichain;
use timely::progress::frontier::AntichainRef;

use super::route::{Destination, Route};
use super::{Chunk, Round, Rows};
use crate::Type;
use crate::rows::Sorted;
use crate::run::Shared;
use crate::values::Word;

pub(super) type Arrangement<'s> = Arranged<'s, TraceAgent<Spine<Rc<Sorted>>>>;

pub(super) fn arrange<'s>(
    rows: Rows<'s>,
    shared: &Arc<Shared>,
    types: Vec<Type>,
    key: usize,
) -> Arrangement<'s> {
    let sorter = Sorter {
        shared: shared.clone(),
        width: types.len().max(1),
        key,
        rounds: BTreeMap::new(),
        earliest: Antichain::new(),
    };
    let route = Route::new(shared, Destination::Owner(key), vec![types]);
    arrange_core(rows, route.pact(), "Arrange", |_, _| sorter)
}

struct Sorter {
    shared: Arc<Shared>,
    width: usize,
    key: usize,
    rounds: BTreeMap<Round, Vec<Word>>,
    earliest: Antichain<Round>,
}

impl Batcher<Chunk> for Sorter {
    fn insert(&mut self, chunk: &mut Chunk) {
        let mut chunk = chunk.take(&self.shared.symbols);
        self.rounds
            .entry(chunk.round)
            .or_default()
            .append(&mut chunk.words);
    }
}

impl Extract for Sorter {
    type Time = Round;
    type Output = Sorted;

    fn extract<'a>(
        &'a mut self,
        upper: AntichainRef<'_, Round>,
    ) -> (Option<Sorted>, AntichainRef<'a, Round>) {
        let complete = self
            .rounds
            .extract_if(.., |round, _| !upper.less_equal(round))
            .map(|it| it.1);
        let words = complete
            .reduce(|all, more| [all, more].concat())
            .filter(|it| !it.is_empty());
        self.earliest = self.rounds.keys().copied().take(1).collect();
        (
            words.map(|it| Sorted::new(it, self.width, self.key)),
            self.earliest.borrow(),
        )
    }
}

/// A row is never taken back, and no side of a join is a round ahead, so a batch needs no times or counts.
impl SpineBatch for Sorted {
    type Time = Round;
    type Merger = Merged;

    fn len(&self) -> usize {
        Sorted::len(self)
    }
}

pub(crate) struct Merged(Option<Sorted>);

impl Merger<Sorted> for Merged {
    fn new(_: &Sorted, _: &Sorted, _: AntichainRef<Round>) -> Self {
        Self(None)
    }

    fn work(&mut self, first: &Sorted, second: &Sorted, _: &mut isize) {
        self.0.get_or_insert_with(|| first.merge(second));
    }

    fn done(self) -> Option<Sorted> {
        self.0
    }
}

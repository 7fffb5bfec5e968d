//! The default engine: the rules evaluated semi-naively, by priority, over dense ids and shared sets.
//!
//! Sources and usages are solved side by side, each by a [`Direction`] that owns its facts. They work in rounds, and
//! between rounds exchange what each has derived for the other.

mod agenda;
mod direction;
mod labelling;
mod rows;
mod sets;

use std::sync::RwLock;

use agenda::Order;
use direction::{Direction, Inputs};
use labelling::LabelFlow;

use crate::index::Indexes;
use crate::{Graph, SetLimitHits, Solution};

/// The steps that a direction takes in a round. Short rounds bring the other's "any" marks sooner; long ones spend
/// less on meeting.
const ROUND: usize = 32768;

/// The steps that each takes first, on one thread.
const PRELUDE: usize = 256;

/// What becomes of a node's set when "any" replaces it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum AbandonedSets {
    Drop,
    /// The solution's sides hold them, as the evidence for what was derived from them.
    Keep,
}

/// Whichever direction ends first waits awake for the other: waking a thread can take as long as a round.
fn round(sources: &mut Direction, usages: &mut Direction) {
    // Arms open one after another, so many rounds are too short to share.
    if sources.advance(PRELUDE) & usages.advance(PRELUDE) {
        return;
    }
    let busy = RwLock::new(());
    let advance = |direction: &mut Direction| {
        let working = busy.read();
        direction.advance(ROUND);
        drop(working);
        while busy.try_write().is_err() {
            std::thread::yield_now();
        }
    };
    rayon::join(|| advance(sources), || advance(usages));
}

pub(crate) fn solve(
    graph: &Graph,
    indexes: &Indexes,
    limit: usize,
    abandoned: AbandonedSets,
) -> Solution {
    let facts = graph.facts();
    let inputs = |own, opposite| Inputs {
        own,
        opposite,
        locals: &indexes.locals,
        limit,
        abandoned,
    };
    let (forward, backward) = (&indexes.sources, &indexes.usages);
    let unknown = facts.any_source.iter().chain(&facts.zero_alloc_source);
    let (mut sources, mut usages) = rayon::join(
        || {
            let labels = LabelFlow::new(graph, indexes.locals.node_count());
            Direction::new(inputs(forward, backward), unknown, Order::Rising, labels)
        },
        || {
            Direction::new(
                inputs(backward, forward),
                facts.any_usage.iter(),
                Order::Falling,
                LabelFlow::none(),
            )
        },
    );

    while sources.has_work() || usages.has_work() {
        round(&mut sources, &mut usages);
        usages.receive(&mut sources.outbox);
        sources.receive(&mut usages.outbox);
    }

    let hits = Some(SetLimitHits {
        sources: sources.over_limit,
        usages: usages.over_limit,
    });
    let count = graph.node_count();
    let ((sources, labelling), (usages, _)) =
        rayon::join(move || sources.finish(count), move || usages.finish(count));
    Solution {
        sources,
        usages,
        limit,
        hits,
        labelling,
    }
}

//! The default engine: the rules evaluated semi-naively, by priority, over dense ids and shared sets.
//!
//! Sources and usages are solved side by side, each by a [`Direction`] that owns its facts. They work in rounds, and
//! between rounds exchange what each has derived for the other.

mod direction;
mod sets;

use direction::{Direction, Inputs};

use crate::index::{Edge, Indexes};
use crate::{Graph, SetLimitHits, Solution};

/// The steps that a direction takes in a round. Short rounds bring the other's "any" marks sooner; long ones spend
/// less on meeting.
const ROUND: usize = 8192;

/// What becomes of a node's set when "any" replaces it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum AbandonedSets {
    Drop,
    /// The solution's sides hold them, as the evidence for what was derived from them.
    Keep,
}

pub(crate) fn solve(
    graph: &Graph,
    indexes: &Indexes,
    limit: usize,
    abandoned: AbandonedSets,
) -> Solution {
    let facts = graph.facts();
    let Indexes {
        sources: forward,
        usages: backward,
        locals,
    } = indexes;
    let aliases = || {
        facts.alias.iter().map(|&(to, from)| Edge {
            tail: from,
            head: to,
        })
    };
    let (mut sources, mut usages) = rayon::join(
        || {
            let inputs = Inputs {
                own: forward,
                opposite: backward,
                locals,
                limit,
                abandoned,
            };
            let any = facts
                .any_source
                .iter()
                .chain(&facts.zero_alloc_source)
                .copied();
            Direction::new(inputs, aliases(), any, graph.nodes())
        },
        || {
            let inputs = Inputs {
                own: backward,
                opposite: forward,
                locals,
                limit,
                abandoned,
            };
            Direction::new(
                inputs,
                aliases().map(Edge::reversed),
                facts.any_usage.iter().copied(),
                graph.nodes().rev(),
            )
        },
    );

    let (mut to_sources, mut to_usages) = (Vec::new(), Vec::new());
    while !(sources.is_idle() && usages.is_idle() && to_sources.is_empty() && to_usages.is_empty())
    {
        rayon::join(
            || sources.advance(&mut to_sources, ROUND),
            || usages.advance(&mut to_usages, ROUND),
        );
        std::mem::swap(&mut sources.outbox, &mut to_usages);
        std::mem::swap(&mut usages.outbox, &mut to_sources);
    }

    let hits = SetLimitHits {
        sources: sources.over_limit.len(),
        usages: usages.over_limit.len(),
    };
    let count = graph.node_count();
    let (sources, usages) =
        rayon::join(move || sources.finish(count), move || usages.finish(count));
    Solution {
        sources,
        usages,
        limit,
        hits: Some(hits),
    }
}

//! The default engine: the rules evaluated semi-naively, by priority, over dense ids and shared sets.
//!
//! Sources and usages are solved side by side, each by a [`Direction`] that owns its facts. They work in rounds, and
//! between rounds exchange what each has derived for the other.

mod direction;
mod index;
mod sets;
mod table;

use direction::{Direction, Inputs};
use index::{Edge, Index, LocalFields};

use crate::{Graph, Solution};

/// The steps that a direction takes in a round. Short rounds bring the other's "any" marks sooner; long ones spend
/// less on meeting.
const ROUND: usize = 8192;

pub(super) fn solve(graph: &Graph, limit: usize) -> Solution {
    let facts = graph.facts();
    let locals = &LocalFields::new(graph);
    let (forward, backward) = &rayon::join(
        || Index::for_sources(graph, locals),
        || Index::for_usages(graph, locals),
    );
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

    let (sources, usages) = rayon::join(
        || sources.finish(graph.node_count()),
        || usages.finish(graph.node_count()),
    );
    Solution { sources, usages }
}

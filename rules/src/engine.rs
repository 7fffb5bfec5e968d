//! Three engines with one answer.

mod reference;
mod staged;
pub(crate) mod tuned;

use crate::index::Indexes;
use crate::{Graph, Solution};

/// How the rules are evaluated. Every engine gives the same [`Solution`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Engine {
    /// The rules evaluated by priority over dense ids and shared sets. The fastest by far.
    #[default]
    Tuned,
    /// The rules in ascent, staged and parallel. The place to try a new rule.
    Ascent,
    /// The specification in crepe. It is cubic, so it suits only small graphs.
    Reference,
}

/// The choices of [`solve`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SolveOptions {
    /// The engine to run.
    pub engine: Engine,
    /// A node with more sources than this becomes `any_source`, and likewise for usages. Zero is no limit.
    pub set_limit: usize,
}

impl Default for SolveOptions {
    fn default() -> Self {
        Self {
            engine: Engine::default(),
            set_limit: 256,
        }
    }
}

/// Finds the least fixpoint of the rules over `graph`, on the current rayon pool.
///
/// # Panics
/// If a fact names a node that was never added.
pub fn solve(graph: &Graph, options: SolveOptions) -> Solution {
    let limit = if options.set_limit == 0 {
        usize::MAX
    } else {
        options.set_limit
    };
    // Entering the pool once spares every parallel step inside a hand-over between threads.
    rayon::scope(|_| match options.engine {
        Engine::Tuned => tuned::solve(
            graph,
            &Indexes::new(graph),
            limit,
            tuned::AbandonedSets::Drop,
        ),
        Engine::Ascent => staged::solve(graph, limit),
        Engine::Reference => reference::solve(graph, limit),
    })
}

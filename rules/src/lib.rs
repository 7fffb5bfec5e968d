//! Windrow's flow graph and its Datalog engines.

mod engine;
mod graph;
mod ids;
mod solution;

pub use engine::{Engine, SolveOptions, solve};
pub use graph::{Facts, Graph};
pub use ids::{Cofield, Field, Node};
pub use solution::Solution;

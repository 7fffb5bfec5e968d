//! Windrow's flow graph and its Datalog engines.

mod engine;
pub mod fact_files;
mod graph;
mod ids;
mod relation;
mod solution;

pub use engine::{Engine, SolveOptions, solve};
pub use graph::{Facts, Graph, INPUTS};
pub use ids::{Cofield, Field, Node};
pub use relation::{Column, Kind, OUTPUTS, Relation, Row};
pub use solution::Solution;

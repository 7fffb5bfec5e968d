//! Windrow's flow graph and its Datalog engines.
//!
//! Describe how values move through a program as a [`Graph`], [`solve`] it, and ask the [`Solution`] which values are
//! used, field by field, and where each can come from. The crate knows nothing of OCaml: nodes and fields are ids.
//!
//! ```
//! use windrow_rules::provenance::{Fact, Provenance, Rule};
//! use windrow_rules::{Field, Graph, SolveOptions, solve};
//!
//! // let pair = (a, b) in let copy = pair in let first = fst copy in print first
//! let mut graph = Graph::default();
//! let [a, b, pair, copy, first] = std::array::from_fn(|_| graph.add_node());
//! graph.constructor(pair, Field::new(0), a);
//! graph.constructor(pair, Field::new(1), b);
//! graph.alias(copy, pair);
//! graph.accessor(first, Field::new(0), copy);
//! graph.any_usage(first);
//!
//! let solution = solve(&graph, SolveOptions::default());
//! assert!(solution.has_usage(a) && !solution.has_usage(b));
//! assert_eq!(solution.sources(copy), Some(&[pair][..]));
//!
//! let why = Provenance::new(&graph, &solution).flow(Fact::AnyUsage(a)).unwrap();
//! assert_eq!(why.iter().map(|step| step.rule).collect::<Vec<_>>(), [Rule::Given, Rule::EscapesByAlias]);
//! ```
//!
//! [`fact_files`] exchanges graphs and solutions with Soufflé, and [`saved`] stores them compactly.

// ascent gives each `_` a numbered name.
#![allow(clippy::just_underscores_and_digits)]

mod calls;
mod compat;
mod derived;
mod engine;
pub mod fact_files;
mod graph;
mod ids;
mod index;
mod labels;
mod merge;
pub mod provenance;
mod queries;
mod relation;
pub mod saved;
mod solution;
mod table;

pub use calls::{FIRST_CALL_FIELD, Function, Widget};
pub use compat::{Source, derive};
pub use derived::{Derived, Description, Policy, Positions, Reading, Refusal, derive_with};
pub use engine::{Engine, SolveOptions, solve};
pub use graph::{Facts, Graph, INPUTS};
pub use ids::{Cofield, Field, Node};
pub use labels::{Branch, Label, Labels};
pub use queries::Queries;
pub use relation::{Column, Kind, OUTPUTS, Relation, Row};
pub use solution::{SetLimitHits, Solution};

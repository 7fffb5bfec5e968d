//! Builds a program's flow graph and answers questions about its solution.
//!
//! [`traverse`] encodes a verified program as a [`FlowGraph`]. Solving that gives an [`Analysis`],
//! which says what is live and where values come from. [`Decisions`] turn it into the changes
//! that a rebuild may make. [`traverse_with`] makes a sharper graph, in which parts of a live function can be dead.
//!
//! ```
//! use windrow_analysis::traverse;
//! use windrow_rules::SolveOptions;
//!
//! let program = windrow_ir::parse_verified(
//!     "wir 1
//!      unit Main
//!      fn called(x) { return x }
//!      fn stored(x) { return x }
//!      init {
//!        let f = closures[called]()
//!        let g = closures[stored]()
//!        let pair = block[0](f, g)
//!        let first = load[0](pair)
//!        apply first(1)
//!        return
//!      }",
//! )?;
//! let analysis = traverse(&program).solve(SolveOptions::default());
//! let dead = program.codes.iter().filter(|&(id, _)| !analysis.is_live(id));
//! assert_eq!(dead.map(|(_, code)| code.name.to_string()).collect::<Vec<_>>(), ["stored"]);
//! # Ok::<(), windrow_ir::ParseError>(())
//! ```
//!
//! Units can also be traversed apart, as [`UnitGraph`]s, and solved together as a [`JointSolution`].

mod accumulator;
mod analysis;
mod assume;
mod callees;
mod compat;
mod connect;
mod context;
mod decisions;
mod describe;
mod field;
mod join;
mod lifetimes;
mod methods;
mod nodes;
mod order;
#[doc(hidden)]
pub mod sites;
mod tags;
mod traverse;
mod unit_graph;
mod values;
mod walk;
mod zero_alloc;

pub use analysis::{Analysis, Constants, Tally};
pub use assume::{Assumptions, PrimitiveMismatch};
#[doc(hidden)]
pub use compat::FirstUnitGraph;
pub use decisions::{Decisions, Representation, Scope, Unboxed};
pub use field::{Access, Input};
pub use join::{JoinError, JointSolution, UnitSolution, World};
pub use nodes::{Builtin, Meaning, Nodes, Refinement};
pub use order::fixed_arity_continuations;
pub use traverse::{FlowGraph, Precision, traverse, traverse_with};
pub use unit_graph::UnitGraph;
pub use windrow_runtime::Watcher;
pub use zero_alloc::{Action, AllocationStep, check_zero_alloc};

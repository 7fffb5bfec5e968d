//! Builds a program's flow graph and answers questions about its solution.
//!
//! [`traverse`] encodes a verified program as a [`FlowGraph`]. Solving that gives an [`Analysis`],
//! which says what is live and where values come from. [`Decisions`] turn it into the changes
//! that a rebuild may make.

mod accumulator;
mod analysis;
mod decisions;
mod describe;
mod field;
mod link;
mod nodes;
mod traverse;
mod walk;

pub use analysis::{Analysis, Tally, UnitSummary};
pub use decisions::{Decisions, Representation, Scope, Unboxed};
pub use field::{Access, Input};
pub use nodes::{Builtin, Meaning, Nodes};
pub use traverse::{FlowGraph, traverse};

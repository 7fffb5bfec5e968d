//! Rebuilds and simplifies Windrow programs.
//!
//! Each pass takes a verified program and leaves a verified program that behaves the same.

mod prune;
mod rebuild;

pub use prune::prune;
pub use rebuild::rebuild;

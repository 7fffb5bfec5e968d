//! Rebuilds and simplifies Windrow programs.
//!
//! Each pass takes a verified program and leaves a verified program that behaves the same.

mod copy;
mod counts;
mod fast_paths;
mod instantiate;
mod intrinsic;
mod join;
mod lift;
mod loops;
mod mentions;
mod prune;
mod rebuild;
mod simplify;
mod values;

pub use counts::{Counts, Transformation};
pub use fast_paths::add_fast_paths;
pub use instantiate::instantiate;
pub use join::{LinkError, concatenate, link};
pub use lift::lift;
pub use prune::prune;
pub use rebuild::rebuild;
pub use simplify::simplify;

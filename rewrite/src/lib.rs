//! Rebuilds and simplifies Windrow programs.
//!
//! Each pass takes a verified program and leaves a verified program that behaves the same.
//!
//! ```
//! use windrow_analysis::{Decisions, Scope, traverse};
//! use windrow_rewrite::{rebuild, simplify};
//!
//! let mut program = windrow_ir::parse_verified(
//!     r#"wir 1
//!        unit Main
//!        fn first(used, unused) { return used }
//!        init {
//!          let f = closures[first]()
//!          let status = apply f(42, "only passed along")
//!          ccall caml_sys_exit(status)
//!          return
//!        }"#,
//! )?;
//! let analysis = traverse(&program).solve(Default::default());
//! let decisions = Decisions::new(&program, &analysis, Scope::Reshape);
//! rebuild(&mut program, &decisions);
//! simplify(&mut program);
//! let text = windrow_ir::print(&program);
//! assert!(text.contains("caml_sys_exit(42)") && !text.contains("passed along"));
//! # Ok::<(), windrow_ir::ParseError>(())
//! ```

mod audit;
mod copy;
mod counts;
mod fast_paths;
mod instantiate;
mod keeps;
mod lift;
mod link;
mod loops;
mod mentions;
mod profile;
mod prune;
mod rebuild;
mod sections;
mod simplify;
mod values;

pub use audit::{Audit, SafePointError};
pub use counts::{Counts, Transformation};
pub use fast_paths::add_fast_paths;
pub use instantiate::instantiate;
pub use keeps::keep_alive;
pub use lift::lift;
pub use link::{LinkError, concatenate, link};
pub use loops::{tighten_loops, unroll_loops};
pub use profile::{PROFILE_START, Profile, ProfileError, instrument};
pub use prune::prune;
pub use rebuild::rebuild;
pub use simplify::simplify;

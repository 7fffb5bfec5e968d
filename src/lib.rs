//! Whole-program analysis and link-time optimisation for OCaml.
//!
//! [`load`] reads a program, [`analyze`] solves its flow graph, and [`optimise`] rewrites it.
//! The crates behind them are re-exported, for hosts that want single stages.
//!
//! ```
//! use windrow::ir;
//!
//! let mut program = ir::parse_verified(
//!     r#"wir 1
//!        unit Main
//!        init {
//!          let pair = block[0](42, "never read")
//!          let status = load[0](pair)
//!          ccall caml_sys_exit(status)
//!          return
//!        }"#,
//! )?;
//! // The host chooses the threads.
//! let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build()?;
//! pool.install(|| windrow::optimise(&mut program, Default::default(), &mut ()));
//! assert!(!ir::print(&program).contains("never read"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod error;
mod input;
mod pipeline;
pub mod toolchain;

pub use error::{Cause, Error};
pub use input::{
    Batch, Candidate, Input, Member, load, load_batch, load_linked, load_members, select,
};
pub use pipeline::{Observer, Pass, Stage, analyze, analyze_with, optimise};
pub use {
    windrow_analysis as analysis, windrow_bytecode as bytecode, windrow_codegen as codegen,
    windrow_ir as ir, windrow_report as report, windrow_rewrite as rewrite, windrow_rules as rules,
};

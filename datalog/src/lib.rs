//! Rules in Soufflé's language, read at run time and run on differential dataflow.
//!
//! ```
//! use windrow_datalog::{Facts, Options, Rules, Value};
//!
//! let rules = Rules::parse(
//!     "paths.dl",
//!     ".decl edge, path(from: number, to: number)
//!      .input edge
//!      .output path
//!      path(x, y) :- edge(x, y).
//!      path(x, z) :- path(x, y), edge(y, z).",
//!     "",
//! )?;
//! let mut facts = Facts::new(&rules);
//! facts.add("edge", &[Value::Number(1), Value::Number(2)])?;
//! facts.add("edge", &[Value::Number(2), Value::Number(3)])?;
//! let answer = facts.solve(&Options::default())?;
//! assert_eq!(answer.rows("path")?.len(), 3);
//! # Ok::<(), windrow_datalog::Error>(())
//! ```

mod answer;
mod check;
mod cluster;
mod dataflow;
mod error;
mod evaluate;
mod explain;
mod facts;
mod functions;
mod lexer;
mod parser;
mod plan;
mod rows;
mod rules;
mod run;
mod statistics;
mod steps;
mod syntax;
mod tables;
mod values;

pub use answer::{Answer, Cost, Rows};
pub use error::{Error, Place, Problem};
pub use explain::{Derivation, Inference};
pub use facts::Facts;
pub use rules::{File, Relation, Rules};
pub use run::Options;
pub use values::{Type, Value};

//! Graphs and solutions as Soufflé's tab-separated files.
//!
//! ```no_run
//! # use std::path::Path;
//! use windrow_rules::{SolveOptions, fact_files, solve};
//!
//! let (graph, names) = fact_files::read(Path::new("facts"))?;
//! let solution = solve(&graph, SolveOptions::default());
//! fact_files::write_solution(Path::new("solved"), &solution, &names)?;
//! # Ok::<(), fact_files::Error>(())
//! ```

mod names;
mod read;
mod write;

use std::io;
use std::path::{Path, PathBuf};

pub use names::{Names, escape};
pub use read::read;
pub use write::{Writer, schema, write_facts, write_solution};

/// Holds the format's version. Soufflé ignores it, and a folder without it is of version 1.
const VERSION_FILE: &str = "windrow-facts.version";
const VERSION: &str = "1";

/// Why fact files could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The operating system refused.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// The refusal.
        cause: io::Error,
    },
    /// A line has too few or too many columns.
    #[error("{}:{line}: expected {} separated by tabs ({}), found {found}", path.display(), count_columns(expected.len()), expected.join(", "))]
    ColumnCount {
        /// The file.
        path: PathBuf,
        /// The line, from 1.
        line: usize,
        /// The relation's columns.
        expected: Vec<&'static str>,
        /// How many the line has.
        found: usize,
    },
    /// A column holds no name.
    #[error("{}:{line}: the column `{column}` is blank", path.display())]
    BlankName {
        /// The file.
        path: PathBuf,
        /// The line, from 1.
        line: usize,
        /// The column.
        column: &'static str,
    },
    /// The folder was written in a format that this library does not know.
    #[error("{}: fact files of version {found:?}, but this Windrow reads version {VERSION}", path.display())]
    Version {
        /// The version file.
        path: PathBuf,
        /// What it holds.
        found: String,
    },
    /// Two ids were given one name, so that the files would describe another graph.
    #[error("two ids are both named `{0}`")]
    DuplicateName(String),
}

impl Error {
    fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io {
            path: path.to_owned(),
            cause,
        }
    }
}

fn count_columns(count: usize) -> String {
    format!("{count} column{}", if count == 1 { "" } else { "s" })
}

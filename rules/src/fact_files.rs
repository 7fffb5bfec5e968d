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
/// The version of a folder without labels or branches, and that of one with them.
const VERSIONS: [&str; 2] = ["1", "2"];

/// A relation whose columns are not all ids.
type Layout = (&'static str, &'static [&'static str]);
const LABEL: Layout = ("label", &["x", "label"]);
const BRANCH: Layout = ("branch", &["arm", "parent", "subject", "filter"]);
const ADMITS: Layout = ("admits", &["filter", "label"]);
const LABELS: Layout = ("labels", &["x", "label"]);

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
    /// A label is not a number from 0 to 255.
    #[error("{}:{line}: expected a label from 0 to 255, found {found:?}", path.display())]
    Label {
        /// The file.
        path: PathBuf,
        /// The line, from 1.
        line: usize,
        /// The column's text.
        found: String,
    },
    /// The folder was written in a format that this library does not know.
    #[error("{}: fact files of version {found:?}, but this Windrow reads versions {}", path.display(), VERSIONS.join(" and "))]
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

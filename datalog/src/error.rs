//! What can go wrong, and where.

use std::path::PathBuf;
use std::{fmt, io};

/// A line of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The file.
    pub file: PathBuf,
    /// The line, from 1.
    pub line: usize,
    /// The column in characters, from 1.
    pub column: usize,
    /// The line's text.
    pub text: String,
}

impl Place {
    pub(crate) fn new(file: PathBuf, text: &str, offset: usize) -> Self {
        let (before, after) = text.split_at(offset);
        let start = before.rfind('\n').map_or(0, |it| it + 1);
        let end = offset + after.find(['\r', '\n']).unwrap_or(after.len());
        Self {
            file,
            line: before.matches('\n').count() + 1,
            column: before[start..].chars().count() + 1,
            text: text[start..end].replace(char::is_control, " "),
        }
    }

    fn excerpt(&self) -> String {
        const REACH: usize = 100;
        let skipped = self.column.saturating_sub(REACH);
        let shown: String = self.text.chars().skip(skipped).take(2 * REACH).collect();
        format!("  {shown}\n  {:>1$}", "^", self.column - skipped)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.display(), self.line)
    }
}

/// Why there is no answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The rules, or a file of facts, are wrong at a place.
    #[error("{}:{}: {}\n{}", .0, .0.column, .1, .0.excerpt())]
    At(Box<Place>, Problem),
    /// A request does not fit the rules.
    #[error("{0}")]
    Request(Problem),
    /// A file could not be read.
    #[error("{}: {}", .0.display(), .1)]
    Read(PathBuf, io::Error),
    /// The relations grew past this many tuples. The name is that of the last one to grow.
    #[error("`{1}` passed the limit of {0} tuples; rules with arithmetic may never end")]
    Tuples(u64, String),
    /// The process grew past this many megabytes.
    #[error("the run passed the limit of {0} MB of memory")]
    Memory(u64),
    /// A recursive relation was still growing after this many rounds.
    #[error("`{1}` still grew at the limit of {0} rounds; rules with arithmetic may never end")]
    Rounds(u32, String),
    /// The process at this address could not be reached, or this one could not listen there.
    #[error("{0}: {1}")]
    Connect(String, io::Error),
    /// The process at this address was started differently.
    #[error(
        "{0} has other rules, facts, hosts or options; each process needs the same, and as many threads"
    )]
    Mismatch(String),
    /// The process at this address ended too soon.
    #[error("lost the process at {0}")]
    Lost(String),
    /// Threads could not be started.
    #[error("could not start the workers: {0}")]
    Start(String),
}

fn hint(suggestion: &Option<String>) -> String {
    (suggestion
        .iter()
        .map(|it| format!("; did you mean `{it}`?")))
    .collect()
}

fn columns(count: usize) -> String {
    format!("{count} column{}", if count == 1 { "" } else { "s" })
}

/// What is wrong with rules or facts.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each has its message")]
pub enum Problem {
    #[error("expected {0}, found {1}")]
    Expected(&'static str, String),
    #[error("this {0} never ends")]
    Unclosed(&'static str),
    #[error("{0} is not supported")]
    Unsupported(String),
    #[error("this rule is too large or too deeply nested; split it")]
    TooLarge,
    #[error("cannot include {}: {}", .0.display(), .1)]
    Include(PathBuf, io::Error),
    #[error("unknown {} `{}`{}", .0, .1, hint(.2))]
    Unknown(&'static str, String, Option<String>),
    #[error("`{0}` is declared twice")]
    Redeclared(String),
    #[error("the type `{0}` is defined by itself")]
    CyclicType(String),
    #[error("`{}` has {} ({}), not {found}", name, columns(names.len()), names.join(", "))]
    Arity {
        name: String,
        names: Vec<String>,
        found: usize,
    },
    #[error("`{0}` takes {1} arguments")]
    Arguments(String, &'static str),
    #[error("{what} is {found}, where {wanted} is needed")]
    Type {
        what: String,
        found: String,
        wanted: String,
    },
    #[error("`{0}` does not fit a 32-bit {1}")]
    Number(String, crate::Type),
    #[error("`{0}` is unbound; it must be in a positive atom, or equal to something bound")]
    Unbound(String),
    #[error("{0} of `{1}` is in a cycle: {2}")]
    Cycle(&'static str, String, String),
    #[error("this is not a regular expression: {0}")]
    Pattern(String),
    #[error("`{0}` is not kept; make it an output")]
    NotKept(String),
    #[error("{0} does not hold")]
    False(String),
}

impl Problem {
    pub(crate) fn unknown<'a>(
        sort: &'static str,
        name: &str,
        known: impl Iterator<Item = &'a str>,
    ) -> Self {
        let scored = known.map(|it| {
            (
                strsim::damerau_levenshtein(&it.to_lowercase(), &name.to_lowercase()),
                it,
            )
        });
        let nearest = scored.min().filter(|it| it.0 <= 1 + name.len() / 4);
        Self::Unknown(sort, name.into(), nearest.map(|it| it.1.into()))
    }
}

//! What the parser reports.

use thiserror::Error;

use super::VERSION;
use crate::Violation;

/// The first fault in a `.wir` text. It displays as `line:column: cause`.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[error("{line}:{column}: {cause}")]
pub struct ParseError {
    /// The line, from 1.
    pub line: usize,
    /// The column in characters, from 1.
    pub column: usize,
    /// What is wrong there.
    pub cause: ParseCause,
}

impl ParseError {
    pub(super) fn new(text: &str, offset: usize, cause: ParseCause) -> Self {
        let before = &text[..offset];
        let line_start = before.rfind('\n').map_or(0, |index| index + 1);
        Self {
            line: before.matches('\n').count() + 1,
            column: before[line_start..].chars().count() + 1,
            cause,
        }
    }
}

/// Why a text is not a program.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[non_exhaustive]
pub enum ParseCause {
    /// The text does not start as `.wir` does.
    #[error("this is not .wir text, which starts with `wir {VERSION}`")]
    NoHeader,
    /// The header has a version that this parser does not know.
    #[error("this is version {0} of .wir, and only version {VERSION} can be read")]
    Version(u32),
    /// The syntax calls for something else.
    #[error("expected {expected}, found {found}")]
    Expected {
        /// What could stand here.
        expected: String,
        /// What does.
        found: String,
    },
    /// A string or quoted name has a bad backslash.
    #[error(r#"unknown escape: the known ones are \n, \r, \t, \\, \", \` and \xNN"#)]
    BadEscape,
    /// A number is too large or too small for its place.
    #[error("{0} is out of range")]
    OutOfRange(String),
    /// Nothing of this sort has this label.
    #[error("there is no {0} `{1}`")]
    Undefined(&'static str, String),
    /// Two things of this sort have this label.
    #[error("there is already a {0} `{1}`")]
    Redefined(&'static str, String),
    /// A function comes before any unit.
    #[error("a function needs a unit: put `unit NAME` before it")]
    NoUnit,
    /// A unit has no initialiser.
    #[error("this unit has no `init`")]
    NoInit,
    /// A unit has two initialisers.
    #[error("the unit already has an `init`")]
    SecondInit,
    /// The text is well formed, but the program fails [`verify`](crate::verify).
    #[error(transparent)]
    Invalid(Violation),
}

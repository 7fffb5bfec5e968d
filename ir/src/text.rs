//! The `.wir` text form. `docs/wir.md` describes it.

mod error;
mod label;
mod lexer;
mod origin;
mod parse;
mod primitives;
mod print;
#[cfg(feature = "generate")]
mod table;
mod words;

pub use error::{ParseCause, ParseError};
pub use origin::{ocaml_version, print_for_ocaml};
pub use parse::{parse, parse_verified};
pub use print::{print, print_code};

/// The number in the header. It changes when old files would mean something else.
const VERSION: u32 = 1;
#[cfg(feature = "generate")]
pub use primitives::primitives;

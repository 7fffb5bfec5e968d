//! The comment that says which OCaml a text's program was compiled by, and so whose runtime it
//! needs. As a comment it leaves the format's version alone: every reader opens every file.

use super::print;
use crate::Program;

const PREFIX: &str = "// ocaml: ";

/// As [`print`](crate::print()), for a program that this major and minor version of OCaml compiled.
pub fn print_for_ocaml(program: &Program, (major, minor): (u32, u32)) -> String {
    let mut text = print(program);
    let after_header = text.find('\n').map_or(0, |end| end + 1);
    text.insert_str(after_header, &format!("{PREFIX}{major}.{minor}\n"));
    text
}

/// The version that [`print_for_ocaml`] recorded, on the line after the header.
///
/// ```
/// use windrow_ir::{Program, ocaml_version, print, print_for_ocaml};
///
/// let program = Program::default();
/// assert_eq!(ocaml_version(&print_for_ocaml(&program, (4, 13))), Some((4, 13)));
/// assert_eq!(ocaml_version(&print(&program)), None);
/// ```
pub fn ocaml_version(text: &str) -> Option<(u32, u32)> {
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    let mut after_header = lines.skip_while(|line| !line.starts_with("wir")).skip(1);
    let (major, minor) = after_header.next()?.strip_prefix(PREFIX)?.split_once('.')?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}

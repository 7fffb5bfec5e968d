//! Reads OCaml bytecode into Windrow's intermediate language.
//!
//! [`read_executable`] reads a linked program, and [`read_units`] a `.cmo` or `.cma` file. Either
//! gives programs that pass [`windrow_ir::verify`], or an error that says where the file is wrong.
//!
//! ```
//! use windrow_bytecode::{Detail, Error, FileKind, read_executable};
//!
//! let error = read_executable(b"let () = print_endline \"hello\"", Detail::Bare).unwrap_err();
//! assert!(matches!(error, Error::WrongKind { found: FileKind::Text, .. }));
//! ```
//!
//! Bytecode has no types, so the program claims little, and later passes refine it:
//! - every application is of unknown arity, and every function takes its closure;
//! - blocks and loads are mutable, except for the block of a compilation unit;
//! - numbers are boxed, except between the two ends of one operation;
//! - C primitives that are really instructions become primitives behind explicit checks, the
//!   rest of the runtime's are described by a table, and any other may do anything.

mod c;
mod constants;
mod cursor;
mod debug;
mod decompile;
mod error;
mod executable;
mod format;
mod heap;
mod instruction;
mod layout;
mod marshal;
#[doc(hidden)]
pub mod typed;
mod units;

pub use error::{Damage, Error, Part};
#[doc(hidden)]
pub use executable::read_portable;
pub use executable::{Executable, read_executable};
pub use format::{FileKind, Version, identify};
pub use units::{CompiledUnit, read_units};

/// The most arguments that a function or call may have.
pub const MAX_ARGUMENTS: usize = 4096;
/// The most fields that code may build or name in a block or closure.
pub const MAX_FIELDS: usize = 1 << 24;
/// The most bytes in one marshalled value, such as a program's constants or a unit's events.
pub const MAX_MARSHALLED_BYTES: usize = 256 << 20;

/// How much to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// Code, constants and the names of units.
    Bare,
    /// Also the names of functions, if `-g` recorded them.
    Names,
    /// Also source positions, and the names of variables.
    Source,
}

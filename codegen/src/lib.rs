//! Compiles Windrow programs to x86-64 objects for OCaml's runtime.
#![allow(dead_code)]

mod error;
mod runtime;

pub use error::Error;
pub use runtime::{Runtime, RuntimeFacts};
use windrow_ir::Program;

/// What to put in an object beside the program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// Source positions for `Printexc` backtraces.
    pub backtraces: bool,
    /// Function names and unwind tables for gdb and perf.
    pub symbols: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            backtraces: false,
            symbols: true,
        }
    }
}

const PENDING: Error = Error::UnsupportedConfiguration("a code generator that is being written");

/// Compiles a verified, whole program to an ELF object to link with the runtime's archive.
pub fn compile(_: &Program, _: &Runtime, _: &Options) -> Result<Vec<u8>, Error> {
    Err(PENDING)
}

/// The control-flow graph of each function, as text.
pub fn cfg_text(_: &Program, _: &Runtime, _: &Options) -> Result<String, Error> {
    Err(PENDING)
}

/// The machine code of each function, as text.
pub fn asm_text(_: &Program, _: &Runtime, _: &Options) -> Result<String, Error> {
    Err(PENDING)
}

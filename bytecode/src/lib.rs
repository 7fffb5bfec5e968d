//! Reads OCaml bytecode as Windrow programs.

use windrow_ir::Program;

/// How much to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// Only what the program needs to run.
    Bare,
    /// Also names and source positions.
    Source,
}

/// A linked bytecode executable.
#[derive(Debug)]
pub struct Executable {
    /// Its code and data.
    pub program: Program,
}

/// Why a file could not be read.
#[derive(Debug, thiserror::Error)]
#[error("the bytecode reader is being written")]
pub struct Error;

/// Reads a linked executable.
pub fn read_executable(_: &[u8], _: Detail) -> Result<Executable, Error> {
    Err(Error)
}

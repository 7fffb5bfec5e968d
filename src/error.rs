//! What can go wrong with an input.

use std::io;
use std::path::PathBuf;

/// Why a file gave no program.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct Error {
    /// The file.
    pub path: PathBuf,
    /// What is wrong with it.
    pub cause: Cause,
}

/// What is wrong with an input.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// It could not be read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It is not valid `.wir`.
    #[error(transparent)]
    Text(#[from] windrow_ir::ParseError),
    /// It is not valid bytecode.
    #[error(transparent)]
    Bytecode(#[from] windrow_bytecode::Error),
}

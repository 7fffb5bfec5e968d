//! What can go wrong with an input.

use std::io;
use std::path::PathBuf;

use windrow_bytecode::Version;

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
    /// It is a folder with nothing to read.
    #[error("there is no .cmo, .cma or .wir file in this folder")]
    NoUnits,
    /// It is an executable among other inputs.
    #[error("this is a linked executable, which cannot be linked with other inputs")]
    AlreadyLinked,
    /// The first version compiled it, and the second an earlier input.
    #[error("this was compiled by OCaml {0}, but an earlier input by OCaml {1}")]
    MixedVersions(Version, Version),
    /// It does not link with the other inputs.
    #[error(transparent)]
    Link(#[from] windrow_rewrite::LinkError),
}

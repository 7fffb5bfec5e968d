//! Why a program cannot be compiled.

use windrow_ir::Name;

use crate::cfg::{Flaw, Point};
use crate::check::Misstep;

/// Why a program cannot be compiled, or a runtime cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no code generator for this version of OCaml.
    #[error("cannot build for OCaml {0}: versions {oldest} to {newest} are supported", oldest = windrow_runtime::Release::OLDEST, newest = windrow_runtime::Release::NEWEST)]
    UnsupportedVersion(String),
    /// There is no code generator for this processor.
    #[error("cannot build for {0}: only amd64 and arm64 are supported")]
    UnsupportedArchitecture(String),
    /// This version of OCaml is supported, but not on this processor.
    #[error("cannot build for OCaml {version} on {architecture}, which needs {}.{} or later", oldest.0, oldest.1)]
    #[non_exhaustive]
    TooOldForArchitecture {
        /// As `ocamlopt -config` gives it.
        version: String,
        /// Likewise.
        architecture: String,
        /// The first major and minor version that is supported there.
        oldest: (u32, u32),
    },
    /// OCaml was configured in a way that changes the layout of values.
    #[error("cannot build for an OCaml configured with {0}")]
    UnsupportedConfiguration(&'static str),
    /// This file of the runtime lacks this definition.
    #[error("OCaml's {0} does not define {1}")]
    MissingFact(&'static str, &'static str),
    /// The program is not whole.
    #[error("the program uses the global {0}, which none of its units defines")]
    UndefinedGlobal(Name),
    /// This function exceeds this limit of the runtime.
    #[error("cannot compile {0}: {1}")]
    Limit(Name, &'static str),
    /// The fixed offsets of these two slots cannot both hold.
    #[error("the fixed offsets of slots {0} and {1} conflict in a set of closures")]
    SlotConflict(String, String),
    /// This slot's fixed offset does not suit what the program keeps there.
    #[error("the fixed offset of slot {0} leaves no room for what it holds")]
    SlotMisplaced(String),
    /// No unit gave this imported slot an offset.
    #[error("the slot {0} is imported, but no unit that is laid out exports it")]
    UnsettledImport(Name),
    /// The object file could not be laid out.
    #[error("cannot write the object file: {0}")]
    Object(#[from] object::write::Error),
    /// [`Options::verify`](crate::Options::verify) has found a bug in the code generator.
    #[error(transparent)]
    Miscompiled(#[from] Miscompilation),
}

/// Where generated code is wrong, and how. Blocks are named as in [`cfg_text`](crate::cfg_text).
#[derive(Debug, thiserror::Error)]
#[error("wrong code was generated for {function}, at {point}: {cause}")]
pub struct Miscompilation {
    pub(crate) function: Name,
    pub(crate) point: Point,
    pub(crate) cause: Cause,
}

impl Miscompilation {
    /// The function's name, as its symbol has it.
    pub fn function(&self) -> &Name {
        &self.function
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Cause {
    #[error(transparent)]
    Graph(Flaw),
    #[error(transparent)]
    Allocation(Misstep),
}

//! Why a command failed.

use std::io;
use std::path::PathBuf;

use windrow::analysis::{JoinError, PrimitiveMismatch};
use windrow::ir::{Name, VerifyErrors};
use windrow::{Pass, rules};

use windrow::report::accepted::BadLine;
use windrow::report::database::DatabaseError;
use windrow::report::lookup::LookupError;
use windrow::report::text::count;

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error(transparent)]
    Input(#[from] windrow::Error),
    #[error("{}: {}", .0.display(), .1)]
    Bytecode(PathBuf, windrow::bytecode::Error),
    #[error(transparent)]
    Unready(#[from] super::project::Unready),
    #[error(transparent)]
    Datalog(#[from] windrow_datalog::Error),
    #[error(transparent)]
    Hosts(#[from] super::datalog::BadHosts),
    #[error(transparent)]
    FactFiles(#[from] rules::fact_files::Error),
    #[error(transparent)]
    Codegen(#[from] windrow::codegen::Error),
    #[error(transparent)]
    Toolchain(#[from] windrow::toolchain::Error),
    #[error("cannot read what the linker wrote: {0}")]
    Linked(object::Error),
    #[error(transparent)]
    Saved(#[from] rules::saved::Error),
    #[error(transparent)]
    Join(#[from] JoinError),
    #[error("{}: {}; save its graph and link again", .0.display(), .1)]
    Stale(PathBuf, JoinError),
    #[error("{}: {}", .0.display(), .1)]
    Layout(PathBuf, windrow::codegen::Error),
    #[error("{}: {}", .0.display(), .1)]
    Profile(PathBuf, windrow::rewrite::ProfileError),
    #[error("{} is the profile of another program", .0.display())]
    OtherProfile(PathBuf),
    #[error("the analysis calls dead what the run entered: {}", .0.join(", "))]
    Unsound(Vec<String>),
    #[error(transparent)]
    Primitive(#[from] PrimitiveMismatch),
    #[error(
        "the root {0} names no unit, symbol or function; functions have names only if compiled with -g"
    )]
    UnknownRoot(Name),
    #[error("{} could not be read", count(*.0, "input"))]
    BadInputs(usize),
    #[error("{}", .0.join("\nerror: "))]
    ZeroAlloc(Vec<String>),
    #[error("cannot start threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
    #[error("cannot write to standard output: {0}")]
    StandardOutput(io::Error),
    #[error("cannot write {}: {}", .0.display(), .1)]
    Write(PathBuf, io::Error),
    #[error("{} is an input, and would be overwritten; choose another output", .0.display())]
    OverwritesInput(PathBuf),
    #[error("the {0:?} pass left an invalid program, which is a fault in Windrow:\n{1}")]
    BrokenPass(Pass, VerifyErrors),
    #[error("the {0:?} pass changed what other code can see, which is a fault in Windrow: {1}")]
    UnsafePass(Pass, windrow::rewrite::SafePointError),
    #[error("{}: {}", .0.display(), .1)]
    Fault(PathBuf, windrow::ir::Fault),
    #[error(transparent)]
    Lookup(#[from] LookupError),
    #[error("`{0}` has no code; name a function, a unit or a library")]
    NotCode(String),
    #[error("`{0}` is a unit or a library; name a function or a value to draw around")]
    NotNode(String),
    #[error("cannot read {}: {}", .0.display(), .1)]
    Read(PathBuf, io::Error),
    #[error("{}:{}", .0.display(), .1)]
    Accepted(PathBuf, BadLine),
    #[error("{}{}", count(*.0, "new finding"), if *.1 { "; fix, or accept with --update" } else { "" })]
    NewFindings(usize, bool),
    #[error("{}: {}", .0.display(), .1)]
    Database(PathBuf, DatabaseError),
}

impl Failure {
    /// Whether the reader of our output has merely stopped reading.
    pub(super) fn is_closed_pipe(&self) -> bool {
        matches!(self, Self::StandardOutput(cause) if cause.kind() == io::ErrorKind::BrokenPipe)
    }
}

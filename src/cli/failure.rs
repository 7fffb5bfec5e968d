//! Why a command failed.

use std::io;
use std::path::PathBuf;

use windrow::ir::VerifyErrors;
use windrow::{Pass, rules};

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error(transparent)]
    Input(#[from] windrow::Error),
    #[error(transparent)]
    FactFiles(#[from] rules::fact_files::Error),
    #[error(transparent)]
    Codegen(#[from] windrow::codegen::Error),
    #[error(transparent)]
    Toolchain(#[from] windrow::toolchain::Error),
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
    #[error("{}: {}", .0.display(), .1)]
    Fault(PathBuf, windrow::ir::Fault),
}

impl Failure {
    /// Whether the reader of our output has merely stopped reading.
    pub(super) fn is_closed_pipe(&self) -> bool {
        matches!(self, Self::StandardOutput(cause) if cause.kind() == io::ErrorKind::BrokenPipe)
    }
}

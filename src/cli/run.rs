//! `windrow run`.

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use windrow::bytecode::Detail;
use windrow::ir::{self, Exit, FaultCause, RunOptions};

use super::{Failure, output};

#[derive(Args)]
#[command(after_help = "\
Examples:
  windrow run fixtures/wir/hello.wir")]
pub(super) struct Run {
    /// A .wir file
    input: PathBuf,
}

impl Run {
    pub(super) fn execute(self) -> Result<ExitCode, Failure> {
        let input = windrow::load(&self.input, Detail::Source)?;
        let exit = ir::run(input.program(), &mut io::stdout(), RunOptions::default()).map_err(
            |fault| match fault.cause {
                FaultCause::Output(cause) => Failure::StandardOutput(cause),
                _ => Failure::Fault(self.input, fault),
            },
        )?;
        if let Exit::Uncaught(exception) = &exit {
            output::tell(&format!("Fatal error: exception {exception}\n"));
        }
        Ok(exit.code().into())
    }
}

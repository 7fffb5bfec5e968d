//! `windrow diff`.

use std::path::PathBuf;

use clap::Args;
use windrow::bytecode::Detail;

use super::bytes::Measuring;
use super::examine::examine_all;
use super::{Failure, Solving, Stages, output};
use windrow::report;

#[derive(Args)]
#[command(after_help = "\
Examples:
  windrow diff old.bc new.bc           the largest changes first
  windrow diff old.bc new.bc --json    all of them")]
pub(super) struct Diff {
    /// The program before: a bytecode executable or a .wir file
    old: PathBuf,
    /// The program after
    new: PathBuf,
    /// How many libraries, units and functions to show
    #[arg(long, value_name = "N", default_value_t = 15)]
    top: usize,
    /// Leave out the standard library
    #[arg(long)]
    no_stdlib: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    measuring: Measuring,
    #[command(flatten)]
    solving: Solving,
}

impl Diff {
    pub(super) fn execute(self, stages: &mut Stages) -> Result<(), Failure> {
        let mut sizes = |path| {
            examine_all(
                std::slice::from_ref(path),
                Detail::Source,
                Some(&self.measuring),
                &self.solving,
                stages,
                |subject| Ok(subject.sizes(self.no_stdlib)),
            )
        };
        let diff = report::diff::Diff::new(&sizes(&self.old)?, &sizes(&self.new)?);
        output::report(self.json, &diff, |it| it.text(self.top))
    }
}

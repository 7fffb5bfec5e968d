//! `windrow solve`.

use std::path::PathBuf;

use clap::Args;
use windrow::rules::{self, fact_files};
use windrow::{Observer, Stage};

use super::{Failure, Solver, Stages, output};

#[derive(Args)]
#[command(after_help = "\
Examples:
  windrow solve facts -o solved
  windrow solve facts -o solved --engine reference --set-limit 0")]
pub(super) struct Solve {
    /// A folder of NAME.facts files; a missing one is an empty relation
    #[arg(value_name = "DIR")]
    input: PathBuf,
    /// The folder for the NAME.csv files
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    solving: Solver,
}

impl Solve {
    pub(super) fn execute(self, stages: &mut Stages) -> Result<(), Failure> {
        stages.stage(Stage::Read);
        let (graph, names) = fact_files::read(&self.input)?;
        stages.stage(Stage::Solve);
        let solution = rules::solve(&graph, self.solving.options());
        stages.stage(Stage::Report);
        Ok(output::replace_facts(&self.output, |staging| {
            fact_files::write_solution(staging, &solution, &names)
        })?)
    }
}

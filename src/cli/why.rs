//! `windrow why`.

use std::path::PathBuf;

use clap::Args;
use windrow::bytecode::Detail;

use super::examine::examine;
use super::{Failure, Solving, Stages, output};

#[derive(Args)]
#[command(after_help = "\
Examples:
  windrow why app.bc Parser.expr       a function; the end of its name will do
  windrow why app.bc Parser.expr:env   one of its parameters or variables
  windrow why app.bc parser.ml:40      the functions and allocations on a line
  windrow why app.bc Stdlib.Format     a unit or a library
  windrow why app.bc --escapes         the escapes that keep the most code alive")]
pub(super) struct Why {
    /// A bytecode executable, a .cmo, .cma or .wir file, or a folder of those
    input: PathBuf,
    /// A function, a value, FILE:LINE, a unit, a library, or any name that a report gave
    #[arg(required_unless_present = "escapes")]
    name: Option<String>,
    /// Show the rules and facts behind each sentence
    #[arg(long)]
    steps: bool,
    /// Rank the escapes by the code that they keep alive
    #[arg(long, conflicts_with_all = ["name", "steps"])]
    escapes: bool,
    /// How many escapes to show
    #[arg(long, value_name = "N", default_value_t = 10, conflicts_with = "name")]
    top: usize,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    solving: Solving,
}

impl Why {
    pub(super) fn execute(self, stages: &mut Stages) -> Result<(), Failure> {
        examine(
            &self.input,
            Detail::Source,
            &self.solving,
            stages,
            |subject| match &self.name {
                Some(name) => output::report(
                    self.json,
                    &subject.why(&subject.find(name)?, self.steps),
                    |it| it.text(),
                ),
                None => output::report(self.json, &subject.escapes(self.top), |it| it.text()),
            },
        )
    }
}

//! `windrow retained`.

use std::path::PathBuf;

use clap::Args;
use windrow::bytecode::Detail;

use super::bytes::Measuring;
use super::examine::{Filters, examine_all};
use super::{Failure, Solving, Stages, output};

#[derive(Args)]
#[command(after_help = "\
Examples:
  windrow retained app.bc                  the libraries, units and functions that retain the most
  windrow retained app.bc Stdlib.Printf    exactly what would go with this one
  windrow retained app.bc --bytes          the same, in bytes of the built executable")]
pub(super) struct Retained {
    /// A bytecode executable, a .cmo, .cma or .wir file, or a folder of those
    input: PathBuf,
    /// A function, a unit or a library [default: rank them all]
    #[arg(conflicts_with_all = ["units", "no_stdlib"])]
    name: Option<String>,
    /// How many of each to show
    #[arg(long, value_name = "N", default_value_t = 15)]
    top: usize,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    measuring: Measuring,
    #[command(flatten)]
    solving: Solving,
}

impl Retained {
    pub(super) fn execute(self, stages: &mut Stages) -> Result<(), Failure> {
        examine_all(
            std::slice::from_ref(&self.input),
            Detail::Source,
            Some(&self.measuring),
            &self.solving,
            stages,
            |subject| {
                let Some(name) = &self.name else {
                    let ranking = subject.ranking(&self.filters.select(subject)?, self.top);
                    return output::report(self.json, &ranking, |it| it.text());
                };
                let removal = subject
                    .removal(&subject.find(name)?)
                    .ok_or_else(|| Failure::NotCode(name.clone()))?;
                output::report(self.json, &removal, |it| it.text(self.top))
            },
        )
    }
}

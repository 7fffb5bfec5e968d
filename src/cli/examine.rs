//! What the commands that report on a program share.

use std::path::Path;

use clap::Args;
use windrow::bytecode::Detail;
use windrow::{Observer, Stage};

use super::{Failure, Solving, Stages, output};
use crate::report::Subject;
use crate::report::lookup::Selection;

/// Reads and analyses a program, for `report`.
pub(super) fn examine<T>(
    path: &Path,
    detail: Detail,
    solving: &Solving,
    stages: &mut Stages,
    report: impl FnOnce(&Subject) -> Result<T, Failure>,
) -> Result<T, Failure> {
    stages.stage(Stage::Read);
    let input = windrow::load(path, detail)?;
    let analysis = windrow::analyze(input.program(), solving.options(), stages);
    stages.stage(Stage::Report);
    let subject = Subject::new(input.program(), &analysis, solving.options());
    if detail == Detail::Source {
        note_missing_source(path, &subject.units_without_source());
    }
    let result = report(&subject);
    // The process is about to end, which frees all this far faster.
    std::mem::forget(subject);
    std::mem::forget((analysis, input));
    result
}

fn note_missing_source(path: &Path, units: &[&str]) {
    let which = match units {
        [] => return,
        [_] | [_, _] | [_, _, _] => units.join(", "),
        [first, second, rest @ ..] => format!("{first}, {second} and {} other units", rest.len()),
    };
    output::note(&format!(
        "{} has no names or positions for {which}; compile and link with -g to get them",
        path.display()
    ));
}

#[derive(Args)]
#[command(next_help_heading = "Filters")]
pub(super) struct Filters {
    /// Report only on this unit or library; may be repeated
    #[arg(long = "unit", value_name = "NAME", value_delimiter = ',')]
    pub(super) units: Vec<String>,
    /// Leave out the standard library
    #[arg(long)]
    no_stdlib: bool,
}

impl Filters {
    pub(super) fn select(&self, subject: &Subject) -> Result<Selection, Failure> {
        Ok(subject.select(&self.units, self.no_stdlib)?)
    }
}

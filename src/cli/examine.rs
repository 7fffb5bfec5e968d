//! What the commands that report on a program share.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use clap::Args;
use windrow::analysis::Precision;
use windrow::bytecode::Detail;
use windrow::{Observer, Stage};

use super::bytes::Measuring;
use super::{Failure, Solving, Stages, output};
use windrow::report::Subject;
use windrow::report::lookup::Selection;

/// Reads and analyses a program, for `report`.
pub(super) fn examine<T>(
    path: &Path,
    detail: Detail,
    solving: &Solving,
    stages: &mut Stages,
    report: impl FnOnce(&Subject) -> Result<T, Failure>,
) -> Result<T, Failure> {
    examine_all(&[path.into()], detail, None, solving, stages, report)
}

/// Likewise for many files and folders, each unit on its own. A bad file fails the command only
/// after the rest are reported on.
pub(super) fn examine_all<T>(
    paths: &[PathBuf],
    detail: Detail,
    measuring: Option<&Measuring>,
    solving: &Solving,
    stages: &mut Stages,
    report: impl FnOnce(&Subject) -> Result<T, Failure>,
) -> Result<T, Failure> {
    stages.stage(Stage::Read);
    let mut batch = windrow::load_batch(paths, solving.assuming.detail(detail));
    if (batch.files, batch.errors.len()) == (0, 1) {
        return Err(batch.errors.remove(0).into());
    }
    let failure = Failure::BadInputs(batch.errors.len());
    batch.errors.iter().for_each(output::error);
    if batch.files == 0 {
        return Err(failure);
    }
    if batch.executables > 1 {
        output::warning(
            "each executable is analysed by itself, so what only another uses is dead in it, and a shared unit counts more than once; `windrow unused` gives one verdict for them all",
        );
    }
    for version in batch.versions.iter().filter(|version| !version.is_tested()) {
        output::note(&format!(
            "reading the bytecode of OCaml {version} is untested"
        ));
    }
    solving.assuming.apply(&mut batch.program)?;
    let analysis = windrow::analyze_with(
        &batch.program,
        Precision::Contexts,
        solving.options(),
        stages,
    );
    stages.stage(Stage::Report);
    let spare = OnceLock::new();
    let mut subject = Subject::new(&batch.program, &analysis, solving.options()).with_spare(&spare);
    if let Some(measuring) = measuring {
        subject = measuring.apply(subject, paths, solving, stages)?;
    }
    if detail == Detail::Source {
        note_missing_source(paths, &subject.units_without_source());
    }
    let result = report(&subject);
    // The process is about to end, which frees all this far faster.
    std::mem::forget(subject);
    std::mem::forget((spare, analysis, batch.program));
    if batch.errors.is_empty() {
        result
    } else {
        result.and(Err(failure))
    }
}

fn note_missing_source(paths: &[PathBuf], units: &[&str]) {
    let which = match units {
        [] => return,
        [_] | [_, _] | [_, _, _] => units.join(", "),
        [first, second, rest @ ..] => format!("{first}, {second} and {} other units", rest.len()),
    };
    output::note(&format!(
        "{} has no names or positions for {which}; compile and link with -g to get them",
        match paths {
            [path] => path.display().to_string(),
            _ => "the input".into(),
        }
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

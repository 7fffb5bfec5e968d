//! `windrow unused`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use windrow::report::check::{Finding, Kind};
use windrow::{Observer, Stage};

use super::checking::Checking;
use super::project::{Layout, Public};
use super::{Solver, Stages};

#[derive(Args)]
#[command(after_help = "\
It exits with 0 if there is no finding, with 1 if there is one, and with 2 on an error.

Examples:
  dune build && windrow unused                      what this project could delete
  windrow unused --public                           and keep what its installed libraries export
  windrow unused --accepted unused.txt --update     accept today's findings
  windrow unused --accepted unused.txt              in CI: fail on new ones")]
pub(super) struct Unused {
    /// A folder of a built project; or bytecode executables, to count only what those use
    #[arg(value_name = "DIR | FILE", default_value = ".")]
    inputs: Vec<PathBuf>,
    /// Keep all that these libraries export [default: those with a public_name]
    #[arg(long, value_name = "LIBRARY", num_args = 0.., require_equals = true, value_delimiter = ',')]
    public: Option<Vec<String>>,
    #[command(flatten)]
    checking: Checking,
    #[command(flatten)]
    solver: Solver,
}

impl Unused {
    pub(super) fn execute(self, stages: &mut Stages) -> ExitCode {
        self.checking.run(&self.inputs, Kind::ALL, || {
            let layout = match &self.inputs[..] {
                [folder] if folder.is_dir() => Layout::of_folder(folder)?,
                files => Layout::of_files(files)?,
            };
            let public = match self.public.as_deref() {
                Some([]) => Public::Installed,
                names => Public::Named(names.unwrap_or_default()),
            };
            let project = layout.load(&public, self.solver.options(), stages)?;
            stages.stage(Stage::Report);
            let findings = project.unused();
            // The process is about to end, which frees all this far faster.
            std::mem::forget(project);
            Ok((findings, move |it: &Finding<_>| {
                Path::new(&it.range.file).starts_with(&layout.within)
            }))
        })
    }
}

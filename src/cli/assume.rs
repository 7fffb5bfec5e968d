//! The flags by which a user adds roots and describes C functions.

use std::fs;
use std::path::PathBuf;

use clap::Args;
use windrow::analysis::Assumptions;
use windrow::bytecode::Detail;
use windrow::ir::{Name, Program};

use super::Failure;

#[derive(Args)]
#[command(next_help_heading = "Assumptions")]
pub(super) struct Roots {
    /// Assume that the outside uses this unit, symbol or function; may be repeated
    #[arg(long, value_name = "NAME")]
    root: Vec<String>,
    /// Take roots from this file, one on each line
    #[arg(long, value_name = "FILE")]
    roots: Vec<PathBuf>,
}

impl Roots {
    pub(super) fn names(&self) -> Result<Vec<Name>, Failure> {
        let mut names: Vec<Name> = self.root.iter().map(|name| name.as_str().into()).collect();
        for path in &self.roots {
            let text =
                fs::read_to_string(path).map_err(|cause| Failure::Read(path.clone(), cause))?;
            let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
            let lines = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
            names.extend(lines.map(Name::from));
        }
        Ok(names)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Assumptions")]
pub(super) struct Primitives {
    /// Trust the `extern` declarations in this file to say what C functions do
    #[arg(long, value_name = "FILE.wir")]
    primitives: Vec<PathBuf>,
}

impl Primitives {
    pub(super) fn assumptions(&self) -> Result<Assumptions, Failure> {
        let mut assumptions = Assumptions::default();
        for path in &self.primitives {
            let text =
                fs::read_to_string(path).map_err(|cause| Failure::Read(path.clone(), cause))?;
            let declarations =
                windrow::ir::parse_verified(&text).map_err(|cause| windrow::Error {
                    path: path.clone(),
                    cause: cause.into(),
                })?;
            (assumptions.primitives).extend(declarations.externs.values().cloned());
        }
        Ok(assumptions)
    }
}

#[derive(Args)]
pub(super) struct Assuming {
    #[command(flatten)]
    roots: Roots,
    #[command(flatten)]
    primitives: Primitives,
}

impl Assuming {
    /// How much to read, given that roots are found by their names.
    pub(super) fn detail(&self, wanted: Detail) -> Detail {
        match self.roots.root.is_empty() && self.roots.roots.is_empty() {
            true => wanted,
            false => Detail::Source,
        }
    }

    pub(super) fn apply(&self, program: &mut Program) -> Result<(), Failure> {
        let mut assumptions = self.primitives.assumptions()?;
        assumptions.roots = self.roots.names()?;
        let found = assumptions.apply(program)?;
        match assumptions
            .roots
            .into_iter()
            .find(|root| !found.contains(root))
        {
            Some(root) => Err(Failure::UnknownRoot(root)),
            None => Ok(()),
        }
    }
}

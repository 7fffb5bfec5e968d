//! The flags of `windrow build` that make and use profiles.

use std::fs;
use std::path::{Path, PathBuf};

use clap::Args;
use windrow::ir::Program;
use windrow::rewrite::{Profile, instrument};

use super::{Failure, output};

/// A profile gets a warning unless the program still has this share of what it counted.
const GOOD_FIT: f64 = 0.9;
/// Below this share, what it says of the library is likely to be about another program.
const USELESS_FIT: f64 = 0.1;

#[derive(Args)]
#[command(next_help_heading = "Profiles")]
pub(super) struct Profiles {
    /// Make the executable add its counts to EXECUTABLE.profile, or to $WINDROW_PROFILE, when it exits
    #[arg(long, conflicts_with = "profile")]
    instrument: bool,
    /// Optimise for the runs that wrote these files
    #[arg(long, value_name = "FILE", num_args = 1..)]
    pub(super) profile: Vec<PathBuf>,
}

pub(super) fn read(path: &Path) -> Result<Profile, Failure> {
    let bytes = fs::read(path).map_err(|cause| Failure::Read(path.into(), cause))?;
    Profile::parse(&bytes).map_err(|cause| Failure::Profile(path.into(), cause))
}

impl Profiles {
    /// Whether the program must be read with its names, by which profiles know its functions.
    pub(super) fn need_names(&self) -> bool {
        self.instrument || !self.profile.is_empty()
    }

    pub(super) fn apply(&self, program: &mut Program) -> Result<(), Failure> {
        if self.instrument {
            instrument(program);
        }
        let mut all: Option<Profile> = None;
        for path in &self.profile {
            let profile = read(path)?;
            let fit = profile.fit(program);
            if fit < GOOD_FIT {
                let (path, lost) = (path.display(), 100.0 * (1.0 - fit));
                let ignored = if fit < USELESS_FIT {
                    ", so it is ignored"
                } else {
                    ""
                };
                output::warning(&format!(
                    "{path} does not fit this program: {lost:.0}% of its counts are of code that has changed or gone{ignored}; make a new one with --instrument"
                ));
            }
            if fit >= USELESS_FIT {
                all.get_or_insert_default().merge(profile);
            }
        }
        all.iter().for_each(|profile| profile.apply(program));
        Ok(())
    }
}

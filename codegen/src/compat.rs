//! Released interfaces that newer ones have replaced.

use windrow_runtime::{Feature, Release};

use crate::runtime::{Barrier, Marking};
use crate::{Error, Runtime, RuntimeFacts};

impl Runtime {
    /// Like [`read`](Self::read), for OCaml 4.13 to 5.3 on amd64, whose collectors' headers it assumes.
    pub fn new(facts: &RuntimeFacts<'_>) -> Result<Self, Error> {
        Self::describe(facts, "amd64", |release| {
            match release.version() <= (5, 3) {
                true => Ok(Barrier::assumed(release)),
                false => Err(Error::MissingFact(
                    "RuntimeFacts",
                    "the collector's headers",
                )),
            }
        })
    }
}

impl Barrier {
    pub(crate) fn assumed(release: Release) -> Self {
        let marking = match release.has(Feature::Effects) {
            true => Marking::Unmarked {
                colour: 8,
                idle_phase: None,
            },
            false => Marking::InPhase(0),
        };
        Self {
            table_next: 24,
            table_limit: 32,
            marking,
        }
    }
}

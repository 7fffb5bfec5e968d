//! A program is a few scenarios that share only the prelude, so that any can be left out.

use std::fmt;

use fastrand::Rng;
use windrow::bytecode::Version;

use super::writer::{Library, Scenario, Settings, Writer};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Claim {
    Alive,
    Freed,
    NoLostUpdate,
    WellFormedHeap,
    Delivered,
    OwnBacktrace,
}

/// What the seeds' programs claim, in turn. Most keep to one kind of claim, since the optimiser
/// does more to a program that has no finaliser or no handler.
const THEMES: [&[Claim]; 5] = {
    use Claim::{Alive, Delivered, Freed, NoLostUpdate, OwnBacktrace, WellFormedHeap};
    [
        &[Alive],
        &[Freed],
        &[NoLostUpdate],
        &[WellFormedHeap],
        &[Alive, Freed, NoLostUpdate, Delivered, OwnBacktrace],
    ]
};

#[derive(Clone)]
pub(super) struct Program {
    scenarios: Vec<Scenario>,
    set_limit: &'static str,
    is_stressed: bool,
    /// Debug events make a program a third slower to compile and build.
    pub(super) has_debug_events: bool,
}

impl Program {
    pub(super) fn new(seed: u64, version: Version) -> Self {
        let mut rng = Rng::with_seed(seed);
        let theme = THEMES[seed as usize % THEMES.len()];
        let is_stressed = rng.u32(..4) == 0;
        let is_concurrent = theme.contains(&Claim::NoLostUpdate);
        let settings = Settings {
            version,
            // The libraries take longer to build than all the rest.
            library: match rng.u32(..if is_concurrent { 6 } else { 24 }) {
                0 => Library::Threads,
                1 => Library::Unix,
                _ => Library::Standard,
            },
            has_watchers: theme != [Claim::Freed] || rng.u32(..3) > 0,
            is_stressed,
        };
        let count = match theme {
            [Claim::WellFormedHeap] => rng.usize(1..3),
            _ => rng.usize(2..5),
        };
        let set_limit = ["256", "256", "256", "3"][rng.usize(..4)];
        let claims = Vec::from_iter((0..count).map(|_| theme[rng.usize(..theme.len())]));
        let has_debug_events = claims.contains(&Claim::OwnBacktrace) || rng.u32(..20) == 0;
        let mut writer = Writer::new(rng, settings);
        let scenario = |claim| {
            match claim {
                Claim::Alive => writer.alive(),
                Claim::Freed => writer.freed(),
                Claim::NoLostUpdate => writer.no_lost_update(),
                Claim::WellFormedHeap => writer.well_formed_heap(),
                Claim::Delivered => writer.delivered(),
                Claim::OwnBacktrace => writer.own_backtrace(),
            }
            writer.finish()
        };
        Self {
            scenarios: claims.into_iter().map(scenario).collect(),
            set_limit,
            is_stressed,
            has_debug_events,
        }
    }

    pub(super) fn library(&self) -> Library {
        let needed = self.scenarios.iter().map(|scenario| scenario.library);
        needed.max().unwrap_or_default()
    }

    pub(super) fn build_flags(&self) -> Vec<&'static str> {
        let mut flags = vec!["--jobs", "1", "--set-limit", self.set_limit];
        flags.extend(self.is_stressed.then_some("--stress"));
        flags
    }

    /// Leaves out each scenario without which the program `still_fails`.
    pub(super) fn shrink(&mut self, mut still_fails: impl FnMut(&Self) -> bool) {
        for index in (0..self.scenarios.len()).rev() {
            let mut smaller = self.clone();
            smaller.scenarios.remove(index);
            if !smaller.scenarios.is_empty() && still_fails(&smaller) {
                *self = smaller;
            }
        }
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(include_str!("prelude.ml"))?;
        let mut scenarios = self.scenarios.iter();
        scenarios.try_for_each(|scenario| write!(f, "\n{}{}", scenario.types, scenario.items))
    }
}

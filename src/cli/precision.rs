//! `windrow precision`, which the scripts use to measure the analysis. It is no part of the interface.

use std::path::PathBuf;

use clap::Args;
use windrow::analysis::Precision::Contexts;
use windrow::bytecode::Detail;
use windrow::ir::{Body, EntityRef, EntitySet, Terminator};

use super::{Failure, Solver, Stages, output, profile};

#[derive(Args)]
pub(super) struct Precision {
    /// A bytecode executable
    input: PathBuf,
    /// What its build with --instrument and --no-reaper has written
    profile: PathBuf,
    #[command(flatten)]
    solver: Solver,
}

impl Precision {
    /// Prints how many functions are live and entered, then how many arms.
    pub(super) fn execute(self, stages: &mut Stages) -> Result<(), Failure> {
        let input = windrow::load(&self.input, Detail::Source)?;
        let (program, profile) = (input.program(), profile::read(&self.profile)?);
        let analysis = windrow::analyze_with(program, Contexts, self.solver.options(), stages);
        let (mut counts, mut missed) = ([[0; 2]; 2], Vec::new());
        for ((id, code), own) in program.codes.iter().zip(profile.counts(program)) {
            let own = own.ok_or_else(|| Failure::OtherProfile(self.profile.clone()))?;
            let body = &code.body;
            let mut arms = EntitySet::new();
            let tests = body
                .conts
                .iter()
                .filter(|it| matches!(it.1.terminator, Terminator::Switch(..)));
            tests
                .flat_map(|test| body.successors(test.0))
                .for_each(|arm| _ = arms.insert(arm));
            for cont in body.conts.keys() {
                let (is_live, is_entered) = (analysis.can_reach(id, cont), own[cont.index()] != 0);
                if is_entered && !is_live {
                    missed.push(format!("{cont} of {}", code.name));
                }
                let is_function = cont == Body::ENTRY && program.units[code.unit].init != id;
                for ([live, entered], counts) in
                    counts.iter_mut().zip([is_function, arms.contains(cont)])
                {
                    *live += usize::from(counts && is_live);
                    *entered += usize::from(counts && is_entered);
                }
            }
        }
        if !missed.is_empty() {
            return Err(Failure::Unsound(missed));
        }
        let [[a, b], [c, d]] = counts;
        output::print(&format!("{a} {b} {c} {d}\n"))
    }
}

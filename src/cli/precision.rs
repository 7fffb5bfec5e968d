//! `windrow precision`, which the scripts use to measure the analysis. It is no part of the interface.

use std::path::PathBuf;
use std::{fs, io};

use clap::Args;
use windrow::analysis::Precision::Contexts;
use windrow::bytecode::Detail;
use windrow::ir::{Body, EntityRef, EntitySet, Terminator};
use windrow::rewrite::MARK_BYTES;

use super::{Failure, Solver, Stages, output};

#[derive(Args)]
pub(super) struct Precision {
    /// A bytecode executable
    input: PathBuf,
    /// What its build with --mark-entered has noted
    marks: PathBuf,
    #[command(flatten)]
    solver: Solver,
}

impl Precision {
    /// Prints how many functions are live and entered, then how many arms.
    pub(super) fn execute(self, stages: &mut Stages) -> Result<(), Failure> {
        let input = windrow::load(&self.input, Detail::Source)?;
        let (program, failure) = (input.program(), |cause| {
            Failure::Marks(self.marks.clone(), cause)
        });
        let marks = fs::read(&self.marks).map_err(failure)?;
        let conts = program.codes.values().map(|code| code.body.conts.len());
        if marks.len() != conts.sum::<usize>() * MARK_BYTES {
            return Err(failure(io::Error::other(
                "these are the marks of another program",
            )));
        }
        let analysis = windrow::analyze_with(program, Contexts, self.solver.options(), stages);
        let (mut rest, mut counts, mut missed) = (&marks[..], [[0; 2]; 2], Vec::new());
        for (id, code) in &program.codes {
            let (body, own);
            body = &code.body;
            (own, rest) = rest.split_at(body.conts.len() * MARK_BYTES);
            let mut arms = EntitySet::new();
            let tests = body
                .conts
                .iter()
                .filter(|it| matches!(it.1.terminator, Terminator::Switch(..)));
            tests
                .flat_map(|test| body.successors(test.0))
                .for_each(|arm| _ = arms.insert(arm));
            for cont in body.conts.keys() {
                let (is_live, is_entered) = (
                    analysis.can_reach(id, cont),
                    own[cont.index() * MARK_BYTES] != 0,
                );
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

//! Analyses each of a project's programs.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use rayon::prelude::*;
use windrow::analysis::Precision;
use windrow::bytecode::{Detail, read_portable};
use windrow::ir::Name;
use windrow::report::unused::Runs;
use windrow::rules::SolveOptions;

use super::layout::Program;
use super::{Failure, Unready};

pub(super) struct Analysed<'a> {
    pub(super) program: &'a Program,
    pub(super) units: BTreeSet<Name>,
    /// The last that is not the standard library's.
    pub(super) main: Option<Name>,
    /// The source files that it has positions in.
    pub(super) files: BTreeSet<Name>,
    pub(super) runs: Runs,
}

fn is_standard(unit: &Name) -> bool {
    unit.as_bytes().starts_with(b"Stdlib__") || unit.as_bytes() == b"Std_exit"
}

pub(super) fn read(path: &Path) -> Result<Vec<u8>, Failure> {
    fs::read(path).map_err(|cause| Failure::Read(path.into(), cause))
}

pub(super) fn analyse(
    programs: &[Program],
    options: SolveOptions,
) -> Result<Vec<Analysed<'_>>, Failure> {
    // Each is large, so only as many are in memory as there are threads.
    let batches = programs.chunks(rayon::current_num_threads());
    let results = batches.flat_map(|batch| {
        batch
            .par_iter()
            .map(|it| analyse_one(it, options))
            .collect::<Vec<_>>()
    });
    results.collect()
}

fn analyse_one(program: &Program, options: SolveOptions) -> Result<Analysed<'_>, Failure> {
    let path = &program.path;
    let executable = read_portable(&read(path)?, Detail::Source)
        .map_err(|cause| Failure::Bytecode(path.clone(), cause))?;
    if !executable.has_debug_info {
        return Err(Unready::Positions(path.clone()).into());
    }
    let code = &executable.program;
    let analysis = windrow::analyze_with(code, Precision::Contexts, options, &mut ());
    let units = || code.units.values().map(|it| it.name.clone());
    let mut files: Vec<_> = code.locations.values().map(|it| &it.file).collect();
    files.dedup();
    Ok(Analysed {
        program,
        units: units().collect(),
        main: units().rfind(|it| !is_standard(it)),
        files: files.into_iter().cloned().collect(),
        runs: Runs::of(code, &analysis, |it| !is_standard(it)),
    })
}

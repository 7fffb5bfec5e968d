//! Link-time optimisation in steps that a build system can cache: `graph`, `link`, `rebuild` and
//! `slots`.

use std::path::{Path, PathBuf};

use clap::Args;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use windrow::analysis::{
    Decisions, FirstUnitGraph, JointSolution, Precision, Scope, Tally, UnitGraph, World,
};
use windrow::bytecode::Detail;
use windrow::rules::saved::{self, Payload, Problem, Saved};
use windrow::{Candidate, Input, Member, Observer, Stage, codegen, rewrite};

use super::assume::{Primitives, Roots};
use super::{Failure, Solver, Stages, output};
use windrow::report::text::count;

/// The graphs of one input's units, each with whether it is optional.
#[derive(Serialize, Deserialize)]
struct Graphs(Vec<(UnitGraph, bool)>);

impl Saved for Graphs {
    const KIND: &'static str = "set of unit graphs";
    const VERSION: u32 = UnitGraph::VERSION;

    fn migrate(version: u32, payload: Payload) -> Option<Result<Self, Problem>> {
        let upgrade = |units: Vec<(FirstUnitGraph, bool)>| {
            units.into_iter().map(|it| (it.0.into(), it.1)).collect()
        };
        (version == 1).then(|| payload.decode().map(upgrade).map(Self))
    }

    fn validate(&self) -> Result<(), Problem> {
        self.0.iter().try_for_each(|unit| unit.0.validate())
    }
}

/// `graph` and `rebuild` must see the same programs, so both read them here.
fn read_units(
    input: &Path,
    output: &Path,
    primitives: &Primitives,
) -> Result<Vec<Member>, Failure> {
    output::keep_input(input, output)?;
    let assumptions = primitives.assumptions()?;
    let mut members = windrow::load_members(input, Detail::Source)?;
    for member in &mut members {
        assumptions.apply(member.input.program_mut())?;
    }
    Ok(members)
}

#[derive(Args)]
pub(super) struct Graph {
    /// A .cmo, .cma or .wir file
    input: PathBuf,
    /// The file for its graphs
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    primitives: Primitives,
}

impl Graph {
    pub(super) fn execute(self, stages: &mut Stages) -> Result<(), Failure> {
        stages.stage(Stage::Read);
        let members = read_units(&self.input, &self.output, &self.primitives)?;
        stages.stage(Stage::Traverse);
        let graph = |member: &Member| {
            (
                UnitGraph::with_precision(member.input.program(), Precision::Contexts),
                member.is_optional,
            )
        };
        let graphs = Graphs(members.par_iter().map(graph).collect());
        output::write(Some(&self.output), &saved::to_bytes(&graphs))
    }
}

#[derive(Args)]
pub(super) struct Link {
    /// Files from `windrow graph`, in the order of linking
    #[arg(required = true, value_name = "GRAPH")]
    inputs: Vec<PathBuf>,
    /// The file for the solution
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Assume that more units will follow: keep every unit and every export
    #[arg(long)]
    open: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    roots: Roots,
    #[command(flatten)]
    solver: Solver,
}

#[derive(Serialize)]
struct Linked {
    functions: Tally,
    units: Vec<LinkedUnit>,
}

#[derive(Serialize)]
struct LinkedUnit {
    name: String,
    functions: Tally,
}

impl Link {
    pub(super) fn execute(self, stages: &mut Stages) -> Result<(), Failure> {
        stages.stage(Stage::Read);
        let files: Vec<_> = self
            .inputs
            .par_iter()
            .map(|path| saved::load::<Graphs>(path))
            .collect();
        let mut graphs = Vec::new();
        for (path, file) in self.inputs.iter().zip(files) {
            (self.output.iter()).try_for_each(|output| output::keep_input(path, output))?;
            graphs.extend(file?.0);
        }
        let roots = self.roots.names()?;
        let candidate = |(graph, is_optional): &(UnitGraph, bool)| Candidate {
            is_optional: *is_optional
                && !self.open
                && !graph.exports().any(|name| roots.contains(&name)),
            exports: graph.exports().collect(),
            imports: graph.imports().collect(),
        };
        let taken = windrow::select(&graphs.iter().map(candidate).collect::<Vec<_>>());
        let units: Vec<_> = (graphs.iter().zip(taken))
            .filter_map(|(unit, is_taken)| is_taken.then_some(&unit.0))
            .collect();

        stages.stage(Stage::Solve);
        let world = if self.open {
            World::Open
        } else {
            World::Closed
        };
        let solution = JointSolution::solve(&units, world, &roots, self.solver.options())?;
        stages.stage(Stage::Report);
        if let Some(path) = &self.output {
            output::write(Some(path), &saved::to_bytes(&solution))?;
        }
        let mut report = Linked {
            functions: Tally::default(),
            units: Vec::new(),
        };
        for unit in solution.units() {
            let (name, functions) = (unit.name().to_string(), unit.functions());
            report.functions.total += functions.total;
            report.functions.live += functions.live;
            report.units.push(LinkedUnit { name, functions });
        }
        output::report(self.json, &report, |Linked { functions, units }| {
            let (total, units) = (
                count(functions.total, "function"),
                count(units.len(), "unit"),
            );
            format!("Of {total} in {units}, {} can run.\n", functions.live)
        })
    }
}

#[derive(Args)]
pub(super) struct Rebuild {
    /// A .cmo, .cma or .wir file whose graph was linked
    input: PathBuf,
    /// The file from `windrow link`
    #[arg(long, value_name = "FILE")]
    solution: PathBuf,
    /// The file for what is left of it
    #[arg(short, long, value_name = "FILE.wir")]
    output: PathBuf,
    #[command(flatten)]
    primitives: Primitives,
}

impl Rebuild {
    pub(super) fn execute(self, stages: &mut Stages) -> Result<(), Failure> {
        stages.stage(Stage::Read);
        output::keep_input(&self.solution, &self.output)?;
        let mut members = read_units(&self.input, &self.output, &self.primitives)?;
        let solution: JointSolution = saved::load(&self.solution)?;
        let version = members.first().and_then(|member| member.input.version());
        members.retain(|member| !member.is_optional || solution.covers(member.input.program()));
        // Text may have been linked with bytecode, which then reads all that it exports.
        let has_bytecode = version.is_some()
            || solution
                .units()
                .iter()
                .any(|it| it.name().as_bytes() == b"Stdlib");
        let is_kept_whole = solution.is_migrated() && has_bytecode;
        if is_kept_whole {
            output::note(&format!(
                "{} is of an earlier reading of bytecode, so nothing is removed before `build`; run `graph` and `link` again",
                self.solution.display()
            ));
        }
        stages.stage(Stage::Rebuild);
        let rebuild = |mut member: Member| {
            let mut program = std::mem::take(member.input.program_mut());
            if is_kept_whole {
                return Ok(program);
            }
            let analysis = (solution.analysis(&program))
                .map_err(|cause| Failure::Stale(self.solution.clone(), cause))?;
            let decisions = Decisions::new(&program, &analysis, Scope::Prune);
            rewrite::rebuild(&mut program, &decisions);
            Ok(program)
        };
        let programs: Vec<Result<_, Failure>> = members.into_par_iter().map(rebuild).collect();
        let program = rewrite::concatenate(programs.into_iter().collect::<Result<Vec<_>, _>>()?);
        output::write(
            Some(&self.output),
            Input::new(program, version).to_text().as_bytes(),
        )
    }
}

#[derive(Args)]
pub(super) struct Slots {
    /// A .wir unit that exports or imports slots
    input: PathBuf,
    /// A unit, already laid out, whose slots it imports; may be repeated
    #[arg(long, value_name = "FILE.wir")]
    import: Vec<PathBuf>,
    /// Write here, not to standard output
    #[arg(short, long, value_name = "FILE.wir")]
    output: Option<PathBuf>,
}

impl Slots {
    pub(super) fn execute(self) -> Result<(), Failure> {
        for input in self.import.iter().chain([&self.input]) {
            (self.output.iter()).try_for_each(|output| output::keep_input(input, output))?;
        }
        let mut input = windrow::load(&self.input, Detail::Source)?;
        let others = self
            .import
            .iter()
            .map(|path| windrow::load(path, Detail::Bare));
        let others = others.collect::<Result<Vec<_>, _>>()?;
        codegen::settle_offsets(
            input.program_mut(),
            others.iter().map(|other| other.program()),
        )
        .map_err(|cause| Failure::Layout(self.input, cause))?;
        output::write(self.output.as_deref(), input.to_text().as_bytes())
    }
}

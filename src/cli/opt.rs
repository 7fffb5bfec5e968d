//! `windrow opt`, and the optimisation flags that `build` shares with it.

use std::path::PathBuf;

use clap::Args;
use windrow::bytecode::Detail;
use windrow::ir::{self, Code, KnownCallees, Program};
use windrow::rewrite::Audit;
use windrow::{Observer, Pass, Stage};

use super::zero_alloc::{self, Claims};
use super::{Failure, Solving, Stages, output};

#[derive(Args)]
#[command(after_help = "\
Examples:
  windrow opt app.bc -o app.wir
  windrow opt app.wir --skip simplify,resimplify --verify")]
pub(super) struct Opt {
    /// A bytecode executable, or a .cmo, .cma or .wir file
    input: PathBuf,
    /// Write here, not to standard output
    #[arg(short, long, value_name = "FILE.wir")]
    output: Option<PathBuf>,
    #[command(flatten)]
    passes: Passes,
}

impl Opt {
    pub(super) fn execute(self, stages: &mut Stages) -> Result<(), Failure> {
        self.output
            .iter()
            .try_for_each(|path| output::keep_input(&self.input, path))?;
        stages.stage(Stage::Read);
        let mut input = windrow::load(&self.input, Detail::Source)?;
        self.passes.run(input.program_mut(), stages)?;
        stages.stage(Stage::Report);
        output::write(self.output.as_deref(), input.to_text().as_bytes())
    }
}

#[derive(Args)]
#[command(next_help_heading = "Passes")]
pub(super) struct Passes {
    /// Leave out the passes that need the flow analysis
    #[arg(long)]
    no_reaper: bool,
    /// Leave out these passes
    #[arg(long, value_enum, value_name = "PASS", value_delimiter = ',')]
    skip: Vec<Pass>,
    /// Print the program after these passes, on standard error
    #[arg(long, value_enum, value_name = "PASS", value_delimiter = ',')]
    dump: Vec<Pass>,
    /// Verify the program after each pass, and any machine code
    #[arg(long)]
    pub(super) verify: bool,
    #[command(flatten)]
    claims: Claims,
    #[command(flatten)]
    solving: Solving,
}

impl Passes {
    pub(super) fn detail(&self, wanted: Detail) -> Detail {
        match self.claims.is_empty() {
            true => self.solving.assuming.detail(wanted),
            false => Detail::Source,
        }
    }

    pub(super) fn run(&self, program: &mut Program, stages: &mut Stages) -> Result<(), Failure> {
        self.solving.assuming.apply(program)?;
        (self.claims).apply(program, self.solving.options(), stages)?;
        let is_skipped =
            |pass: &Pass| self.skip.contains(pass) || self.no_reaper && pass.is_reaper();
        if is_skipped(&Pass::Reap) {
            windrow::rewrite::keep_alive(program);
        }
        for &pass in Pass::ALL.iter().filter(|pass| !is_skipped(pass)) {
            let audit = self.verify.then(|| Audit::begin(program));
            pass.run(program, self.solving.options(), stages);
            let verdict = audit.map_or(Ok(()), |audit| audit.end(program));
            if self.dump.contains(&pass) {
                output::tell(&ir::print(program));
            }
            if self.verify {
                ir::verify(program).map_err(|errors| Failure::BrokenPass(pass, errors))?;
                verdict.map_err(|error| Failure::UnsafePass(pass, error))?;
            }
        }
        if program.codes.values().any(Code::is_checked) {
            zero_alloc::check(program, &self.known_callees(program, stages))?;
        }
        Ok(())
    }

    /// This takes one more analysis, so it is done only for those who read the answer.
    pub(super) fn known_callees(&self, program: &Program, stages: &mut Stages) -> KnownCallees {
        if self.no_reaper {
            return KnownCallees::default();
        }
        windrow::analyze(program, self.solving.options(), stages).known_callees(program)
    }
}

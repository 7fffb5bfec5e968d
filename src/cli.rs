//! The command line: what every command shares.

mod analyze;
mod build;
mod facts;
mod failure;
mod opt;
mod output;
mod run;
mod solve;
mod stages;

use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand, ValueEnum};
use windrow::rules::{Engine, SolveOptions};

use self::failure::Failure;
use self::stages::Stages;

/// Whole-program analysis and link-time optimisation for OCaml
#[derive(Parser)]
#[command(name = "windrow", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Threads to use [default: one for each core]
    #[arg(
        short = 'j',
        long,
        global = true,
        value_name = "N",
        help_heading = "Global options"
    )]
    jobs: Option<NonZeroUsize>,
    /// Print how long each stage took, on standard error
    #[arg(long, global = true, help_heading = "Global options")]
    timings: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Say what is dead in a program
    Analyze(analyze::Analyze),
    /// Compile a program to a native executable
    Build(build::Build),
    /// Print the optimised program as text
    Opt(opt::Opt),
    /// Run a .wir program in the reference interpreter
    Run(run::Run),
    /// Write a program's flow graph and its solution as facts
    Facts(facts::Facts),
    /// Solve a folder of fact files
    Solve(solve::Solve),
}

#[derive(Clone, Copy, ValueEnum)]
enum EngineName {
    /// Dense ids and compact sets; by far the fastest
    Tuned,
    /// The rules in ascent, staged and parallel
    Ascent,
    /// The rules as specified; for small inputs
    Reference,
}

#[derive(Args)]
#[command(next_help_heading = "Solving")]
struct Solving {
    /// The Datalog engine; all give the same answer
    #[arg(long, value_enum, default_value = "tuned")]
    engine: EngineName,
    /// Treat a node with more sources or usages than this as unknown; 0 is no limit
    #[arg(long, value_name = "N", default_value_t = SolveOptions::default().set_limit)]
    set_limit: usize,
}

impl Solving {
    fn options(&self) -> SolveOptions {
        let engine = match self.engine {
            EngineName::Tuned => Engine::Tuned,
            EngineName::Ascent => Engine::Ascent,
            EngineName::Reference => Engine::Reference,
        };
        SolveOptions {
            engine,
            set_limit: self.set_limit,
        }
    }
}

pub(crate) fn main() -> ExitCode {
    let cli = Cli::parse();
    let mut stages = Stages::default();
    let result = execute(cli.command, cli.jobs, &mut stages);
    if cli.timings {
        eprint!("{}", stages.timings());
    }
    match result {
        Ok(code) => code,
        Err(failure) if failure.is_closed_pipe() => ExitCode::SUCCESS,
        Err(failure) => {
            eprintln!("error: {failure}");
            ExitCode::FAILURE
        }
    }
}

fn execute(
    command: Command,
    jobs: Option<NonZeroUsize>,
    stages: &mut Stages,
) -> Result<ExitCode, Failure> {
    // The main thread is one of the workers, so `-j1` starts no other.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs.map_or(0, NonZeroUsize::get));
    pool.use_current_thread().build_global()?;
    match command {
        Command::Analyze(command) => command.execute(stages)?,
        Command::Build(command) => command.execute(stages)?,
        Command::Opt(command) => command.execute(stages)?,
        Command::Run(command) => return command.execute(),
        Command::Facts(command) => command.execute(stages)?,
        Command::Solve(command) => command.execute(stages)?,
    }
    Ok(ExitCode::SUCCESS)
}

//! The command line: what every command shares.

mod analyze;
mod assume;
mod audit;
mod build;
mod bytes;
mod checking;
mod datalog;
mod diff;
mod examine;
mod facts;
mod failure;
mod link_time;
mod linking;
mod opt;
mod output;
mod precision;
mod profile;
mod project;
mod query;
mod retained;
mod run;
mod scratch;
mod solve;
mod stages;
mod unused;
mod why;
mod zero_alloc;

use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};
use windrow::rules::{Engine, SolveOptions};

use self::failure::Failure;
use self::stages::Stages;

/// Whole-program analysis and link-time optimisation for OCaml
#[derive(Parser)]
#[command(
    name = "windrow",
    version,
    after_help = "\
Examples:
  dune build && windrow unused                 what a project could delete
  cd _build/default
  windrow analyze app.bc --list --no-stdlib    what is dead
  windrow why app.bc Parser.expr               why the rest is not
  windrow build app.bc -o app                  a native executable without it"
)]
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
    /// Say what a project could delete from its own source
    Unused(unused::Unused),
    /// Say which exceptions and effects go unhandled, and what each library can do
    Audit(audit::Audit),
    /// Say why something is live, dead, escaping or boxed
    Why(why::Why),
    /// Say what would go if a function, unit or library were no longer used
    Retained(retained::Retained),
    /// Compare the live code of two programs
    Diff(diff::Diff),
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
    /// Run your own Datalog rules, on a program or on files of facts
    Datalog(datalog::Datalog),
    /// Run SQL on a program's facts
    Query(query::Query),
    /// Save the flow graph of a unit, or of each unit of a library
    Graph(link_time::Graph),
    /// Solve saved graphs as one program
    Link(link_time::Link),
    /// Remove from a unit what a saved solution says is dead
    Rebuild(link_time::Rebuild),
    /// Settle the offsets of the closure slots that a unit shares
    Slots(link_time::Slots),
    /// Compare what the analysis calls live with what a run entered
    #[command(hide = true)]
    Precision(precision::Precision),
    /// Print a shell's completion script
    #[command(after_help = "\
Examples:
  windrow completions bash > ~/.local/share/bash-completion/completions/windrow
  windrow completions fish > ~/.config/fish/completions/windrow.fish")]
    Completions { shell: clap_complete::Shell },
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
struct Solving {
    #[command(flatten)]
    solver: Solver,
    #[command(flatten)]
    assuming: assume::Assuming,
}

impl Solving {
    fn options(&self) -> SolveOptions {
        self.solver.options()
    }
}

#[derive(Args)]
#[command(next_help_heading = "Solving")]
struct Solver {
    /// The Datalog engine; all give the same answer
    #[arg(long, value_enum, default_value = "tuned")]
    engine: EngineName,
    /// Treat a node with more sources or usages than this as unknown; 0 is no limit
    #[arg(long, value_name = "N", default_value_t = SolveOptions::default().set_limit)]
    set_limit: usize,
}

impl Solver {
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
    scratch::end_if_signalled();
    stages::clear_progress();
    if cli.timings {
        output::tell(&stages.timings());
    }
    match result {
        Ok(code) => code,
        Err(failure) if failure.is_closed_pipe() => ExitCode::SUCCESS,
        Err(failure) => {
            output::error(&failure);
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
        Command::Unused(command) => return Ok(command.execute(stages)),
        Command::Audit(command) => return command.execute(stages),
        Command::Datalog(command) => command.execute(stages)?,
        Command::Build(command) => command.execute(stages)?,
        Command::Opt(command) => command.execute(stages)?,
        Command::Run(command) => return command.execute(),
        Command::Facts(command) => command.execute(stages)?,
        Command::Solve(command) => command.execute(stages)?,
        Command::Why(command) => command.execute(stages)?,
        Command::Retained(command) => command.execute(stages)?,
        Command::Precision(command) => command.execute(stages)?,
        Command::Diff(command) => command.execute(stages)?,
        Command::Query(command) => command.execute(stages)?,
        Command::Graph(command) => command.execute(stages)?,
        Command::Link(command) => command.execute(stages)?,
        Command::Rebuild(command) => command.execute(stages)?,
        Command::Slots(command) => command.execute()?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "windrow", &mut script);
            output::write(None, &script)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

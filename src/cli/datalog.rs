//! `windrow datalog`.

mod results;

use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::Args;
use windrow::bytecode::Detail;
use windrow::report::relations::{Relations, schema};
use windrow::report::text::{BOLD, PLAIN, Table, number};
use windrow::{Observer, Stage};
use windrow_datalog::{Answer, Facts, Options, Rules};

use self::results::{Format, Results};
use super::examine::examine_all;
use super::{Failure, Solving, Stages, output};

#[derive(Args)]
#[command(next_help_heading = "Limits")]
pub(super) struct Limits {
    /// Stop with an error once this process holds more tuples
    #[arg(long, value_name = "N", default_value_t = Options::default().max_tuples)]
    max_tuples: u64,
    /// Likewise for its memory
    #[arg(long, value_name = "MB", default_value_t = Options::default().max_memory)]
    max_memory: u64,
    /// Likewise for the rounds of one recursion
    #[arg(long, value_name = "N", default_value_t = Options::default().max_rounds)]
    max_rounds: u32,
}

impl Limits {
    pub(super) fn options(&self) -> Options {
        let mut options = Options::default();
        options.threads =
            NonZeroUsize::new(rayon::current_num_threads()).unwrap_or(NonZeroUsize::MIN);
        (options.max_tuples, options.max_memory, options.max_rounds) =
            (self.max_tuples, self.max_memory, self.max_rounds);
        options
    }
}

#[derive(Args)]
#[command(after_help = "\
Examples:
  windrow datalog mine.dl app.bc                   rules over a program's relations, which need no declaration
  windrow datalog paths.dl -F facts -D results     rules over files, as Soufflé would run them
  windrow datalog paths.dl --explain 'path(1, 3)'  why a tuple holds
  windrow datalog --schema                         a program's relations")]
pub(super) struct Datalog {
    /// Rules in Soufflé's language
    #[arg(value_name = "RULES.dl", required_unless_present = "schema")]
    rules: Option<PathBuf>,
    /// A bytecode executable; or .cmo, .cma and .wir files and folders of them, each unit on its own
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The folder that `.input` reads from [default: this one, for all but a program's relations]
    #[arg(short = 'F', long, value_name = "DIR")]
    fact_dir: Option<PathBuf>,
    /// The folder that `.output` writes to, or - for standard output
    #[arg(short = 'D', long, value_name = "DIR|-", default_value = "-")]
    output_dir: PathBuf,
    /// How to print to standard output
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
    /// Short for --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Print a derivation of this fact, in place of what would be printed; may be repeated
    #[arg(long, value_name = "FACT")]
    explain: Vec<String>,
    /// Print the time and tuples of each rule, on standard error
    #[arg(long)]
    profile: bool,
    /// Print the declarations of a program's relations, and run nothing
    #[arg(long, conflicts_with = "rules")]
    schema: bool,
    /// Share the run with the processes in this file, one HOST:PORT on each line. The link is not authenticated
    #[arg(
        long,
        value_name = "FILE",
        requires = "process",
        help_heading = "Several processes"
    )]
    hosts: Option<PathBuf>,
    /// Which line of that file this one is, from 0. The first writes the results
    #[arg(
        long,
        value_name = "N",
        requires = "hosts",
        help_heading = "Several processes"
    )]
    process: Option<usize>,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    solving: Solving,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum BadHosts {
    #[error("{}:{}: expected HOST:PORT, found `{}`", .0.display(), .1, .2.escape_debug())]
    Line(PathBuf, usize, String),
    #[error("{} has {} hosts, so there is no process {}", .0.display(), .1, .2)]
    Process(PathBuf, usize, usize),
}

fn read_hosts(path: &Path, process: usize) -> Result<Vec<String>, Failure> {
    let text = fs::read_to_string(path).map_err(|cause| Failure::Read(path.into(), cause))?;
    let (lines, mut hosts) = (
        (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim)),
        Vec::new(),
    );
    for (line, host) in lines.filter(|it| !it.1.is_empty() && !it.1.starts_with('#')) {
        match host.rsplit_once(':') {
            Some((name, port))
                if !name.is_empty() && port.parse::<u16>().is_ok_and(|it| it > 0) =>
            {
                hosts.push(host.into())
            }
            _ => return Err(BadHosts::Line(path.into(), line, host.into()).into()),
        }
    }
    match process < hosts.len() {
        true => Ok(hosts),
        false => Err(BadHosts::Process(path.into(), hosts.len(), process).into()),
    }
}

impl Datalog {
    pub(super) fn execute(self, stages: &mut Stages) -> Result<(), Failure> {
        let Some(path) = &self.rules else {
            return output::write(None, schema().as_bytes());
        };
        let mut options = self.limits.options();
        (options.explains, options.process) = (!self.explain.is_empty(), self.process.unwrap_or(0));
        options.hosts = self
            .hosts
            .as_deref()
            .map(|it| read_hosts(it, options.process))
            .transpose()?
            .unwrap_or_default();
        stages.stage(Stage::Read);
        let rules = Rules::read(
            path,
            &if self.inputs.is_empty() {
                String::new()
            } else {
                schema()
            },
        )?;
        let (mut facts, folder) = (
            Facts::new(&rules),
            self.fact_dir.clone().unwrap_or_default(),
        );
        let mut read: Vec<_> = rules
            .files()
            .map(Path::to_owned)
            .chain(self.inputs.iter().cloned())
            .collect();
        for relation in rules.relations() {
            let paths: Vec<_> = relation
                .inputs
                .iter()
                .map(|it| folder.join(&it.name))
                .collect();
            if !relation.is_known || (self.fact_dir.is_some() && paths.iter().all(|it| it.exists()))
            {
                facts.read(&relation.name, &folder)?;
                read.extend(paths);
            }
        }
        let format = if self.json { Format::Json } else { self.format };
        let results = Results::new(
            &rules,
            Some(&*self.output_dir).filter(|it| *it != Path::new("-")),
            format,
            &read,
        )?;
        if !self.inputs.is_empty() {
            examine_all(
                &self.inputs,
                Detail::Source,
                None,
                &self.solving,
                stages,
                |it| Ok(Relations::new(it).fill(&rules, &mut facts)?),
            )?;
        }
        stages.stage(Stage::Solve);
        let answer = facts.solve(&options)?;
        stages.stage(Stage::Report);
        if self.profile {
            output::tell(&anstream::adapter::strip_str(&profile(&answer)).to_string());
        }
        let written = if options.process == 0 {
            results.write(&answer, &self.explain)
        } else {
            Ok(())
        };
        // The process is about to end, which frees all this far faster.
        std::mem::forget(answer);
        written
    }
}

fn profile(answer: &Answer) -> String {
    let (mut costs, mut table) = (answer.costs(), Table::new(">><<"));
    costs.sort_by_key(|it| std::cmp::Reverse(it.time));
    table.row(BOLD, ["ms", "tuples", "relation", "rule"]);
    for cost in costs {
        let rule = cost.rule.map_or("(keeping it)".into(), |it| it.to_string());
        table.row(
            PLAIN,
            [
                format!("{:.1}", cost.time.as_secs_f64() * 1e3),
                number(cost.tuples as usize),
                cost.relation,
                rule,
            ],
        );
    }
    table.render()
}

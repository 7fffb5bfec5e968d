//! `windrow audit`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use windrow::bytecode::Detail;
use windrow::report::audit::{self, Request};
use windrow::report::check::Finding;

use super::checking::Checking;
use super::datalog::Limits;
use super::examine::examine;
use super::{Failure, Solving, Stages, output};

#[derive(Clone, Copy, ValueEnum)]
enum Which {
    /// Which exceptions can reach the top level, a thread's entry or a named function
    Exceptions,
    /// Which effects can be performed with no handler
    Effects,
    /// Which libraries can start a process, use the network or files, and so on
    Capabilities,
}

impl From<Which> for audit::Audit {
    fn from(which: Which) -> Self {
        match which {
            Which::Exceptions => Self::Exceptions,
            Which::Effects => Self::Effects,
            Which::Capabilities => Self::Capabilities,
        }
    }
}

#[derive(Args)]
#[command(after_help = "\
It exits with 0 if there is no finding, with 1 if there is one, and with 2 on an error.

Examples:
  windrow audit app.bc exceptions                         what can end the program, and by which calls
  windrow audit app.bc exceptions --entry Server.handle   and what can leave that function
  windrow audit app.bc capabilities --accepted can.txt    in CI: fail when a library gains one
  windrow audit --print-rules effects > effects.dl        to change, and run with `windrow datalog`")]
pub(super) struct Audit {
    /// A bytecode executable that was linked with -g
    #[arg(required_unless_present = "print_rules")]
    input: Option<PathBuf>,
    /// Which to run [default: all three]
    #[arg(value_enum, value_name = "AUDIT")]
    audits: Vec<Which>,
    /// Also report what can leave this function; may be repeated
    #[arg(long, value_name = "FUNCTION")]
    entry: Vec<String>,
    /// Also report the exceptions that nearly any code can raise: bounds, assertions, stack overflow
    #[arg(long)]
    all: bool,
    /// Print the rules of an audit, and run nothing
    #[arg(long, value_enum, value_name = "AUDIT", conflicts_with = "input")]
    print_rules: Option<Which>,
    #[command(flatten)]
    checking: Checking,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    solving: Solving,
}

impl Audit {
    pub(super) fn execute(self, stages: &mut Stages) -> Result<ExitCode, Failure> {
        let Some(input) = &self.input else {
            let rules = self.print_rules.map(|it| audit::Audit::from(it).rules());
            return output::write(None, rules.unwrap_or_default().as_bytes())
                .map(|()| ExitCode::SUCCESS);
        };
        let chosen = if self.audits.is_empty() {
            Which::value_variants()
        } else {
            &self.audits
        };
        let mut audits: Vec<_> = chosen.iter().map(|&it| audit::Audit::from(it)).collect();
        audits.sort();
        audits.dedup();
        Ok(self.checking.run(std::slice::from_ref(input), &audits, || {
            let findings = examine(input, Detail::Source, &self.solving, stages, |subject| {
                let roots = self
                    .entry
                    .iter()
                    .map(|it| Ok(subject.function(it)?.0))
                    .collect::<Result<_, Failure>>()?;
                let request = Request {
                    roots,
                    everything: self.all,
                    options: self.limits.options(),
                };
                Ok(audit::findings(subject, &audits, &request)?)
            })?;
            Ok((findings, |_: &Finding<_>| true))
        }))
    }
}

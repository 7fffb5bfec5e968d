//! What the checks for CI share: their output, their list of accepted findings and their exit codes.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{fs, io};

use clap::Args;
use serde::Serialize;
use windrow::report::accepted::{self, Accepted, Entry, Key};
use windrow::report::check::{self, Finding, Kind};
use windrow::report::text::count;

use super::{Failure, output};

const FINDINGS: u8 = 1;
const ERROR: u8 = 2;

#[derive(Args)]
#[command(next_help_heading = "Checking")]
pub(super) struct Checking {
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
    /// Also write them as SARIF
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
    /// Leave out the findings in this file
    #[arg(long, value_name = "FILE")]
    accepted: Option<PathBuf>,
    /// Add the new findings to that file
    #[arg(long, requires = "accepted")]
    update: bool,
    /// Remove from that file the entries that match nothing
    #[arg(long, requires = "accepted")]
    prune: bool,
}

#[derive(Serialize)]
struct Report<'a, K> {
    findings: &'a [Finding<K>],
    stale: &'a [Entry<'a>],
}

/// A list that is about to be written need not exist yet.
pub(super) fn read_accepted(path: Option<&Path>, may_be_new: bool) -> Result<String, Failure> {
    let Some(path) = path else {
        return Ok(String::new());
    };
    match fs::read_to_string(path) {
        Err(cause) if may_be_new && cause.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        read => read.map_err(|cause| Failure::Read(path.into(), cause)),
    }
}

fn key<K: Kind>((name, finding): &(String, Finding<K>)) -> Key<'_> {
    (finding.kind.describe().0, name)
}

impl Checking {
    /// `find` gives all the findings of the kinds `sought`, and which of them were asked for.
    pub(super) fn run<K: Kind + Serialize, F: Fn(&Finding<K>) -> bool>(
        &self,
        inputs: &[PathBuf],
        sought: &[K],
        find: impl FnOnce() -> Result<(Vec<Finding<K>>, F), Failure>,
    ) -> ExitCode {
        self.check(inputs, sought, find).unwrap_or_else(|failure| {
            output::error(&failure);
            ERROR.into()
        })
    }

    fn check<K: Kind + Serialize, F: Fn(&Finding<K>) -> bool>(
        &self,
        inputs: &[PathBuf],
        sought: &[K],
        find: impl FnOnce() -> Result<(Vec<Finding<K>>, F), Failure>,
    ) -> Result<ExitCode, Failure> {
        self.sarif
            .iter()
            .chain(&self.accepted)
            .try_for_each(|it| output::keep_inputs(inputs, it))?;
        self.sarif
            .iter()
            .try_for_each(|it| output::keep_inputs(self.accepted.as_slice(), it))?;
        let (file, path) = (
            read_accepted(self.accepted.as_deref(), self.update)?,
            self.accepted.clone().unwrap_or_default(),
        );
        let kinds: Vec<_> = K::ALL.iter().map(|it| it.describe().0).collect();
        let accepted =
            Accepted::parse(&file, &kinds).map_err(|line| Failure::Accepted(path.clone(), line))?;
        let (findings, is_wanted) = find()?;
        let mut named: Vec<_> = findings
            .into_iter()
            .map(|it| (it.accepted_name(), it))
            .collect();
        let mut stale = accepted.stale(named.iter().map(key));
        stale.retain(|entry| sought.iter().any(|it| it.describe().0 == entry.kind));
        named.retain(|it| is_wanted(&it.1));
        let named = accepted.sift(named, key);
        let kept = accepted::pruned(&file, if self.prune { &stale } else { &[] });
        let list = if self.update {
            accepted::extended(&kept, named.iter().map(key))
        } else {
            kept
        };
        let findings: Vec<_> = named.into_iter().map(|it| it.1).collect();

        if let Some(path) = &self.sarif {
            output::write(Some(path), check::sarif(&findings).as_bytes())?;
        }
        if self.update || self.prune {
            output::write(Some(&path), list.as_bytes())?;
        }
        let report = Report {
            findings: &findings,
            stale: &stale,
        };
        match output::report(self.json, &report, |it| check::text(it.findings)) {
            Err(failure) if !failure.is_closed_pipe() => return Err(failure),
            _ => self.summarise(&path, findings.len(), &stale),
        }
        Ok(if findings.is_empty() || self.update {
            ExitCode::SUCCESS
        } else {
            FINDINGS.into()
        })
    }

    fn summarise(&self, path: &Path, new: usize, stale: &[Entry]) {
        let file = path.display();
        for Entry { line, kind, name } in stale {
            let fate = if self.prune {
                "removed"
            } else {
                "remove it, or pass --prune"
            };
            output::warning(&format!(
                "{file}:{line}: `{kind} {}` is stale, as it matches nothing; {fate}",
                name.escape_debug()
            ));
        }
        output::note(&match (new, &self.accepted) {
            _ if self.update => format!("added {} to {file}", count(new, "finding")),
            (0, None) => "no findings".into(),
            (0, Some(_)) => "no new findings".into(),
            (_, None) => format!(
                "{}; fix, or accept with --accepted FILE --update",
                count(new, "finding")
            ),
            (_, Some(_)) => format!(
                "{}; fix, or accept with --update",
                count(new, "new finding")
            ),
        });
    }
}

//! `windrow analyze`.

use std::path::PathBuf;

use clap::{ArgGroup, Args};
use serde::Serialize;
use windrow::bytecode::Detail;

use super::bytes::Measuring;
use super::checking::read_accepted;
use super::examine::{Filters, examine_all};
use super::project::Layout;
use super::{Failure, Solving, Stages, output};
use windrow::report::Subject;
use windrow::report::accepted::{self, Accepted};
use windrow::report::decisions::{Decision, DecisionCounts};
use windrow::report::findings::{self, Finding, Kind};
use windrow::report::summary::Summary;
use windrow::report::text::count;
use windrow::report::unused::{FieldNames, Project};

#[derive(Args)]
#[command(group(ArgGroup::new("named").multiple(true).args(["list", "decisions", "html", "check", "accepted"])))]
#[command(group(ArgGroup::new("measured").arg("bytes").requires("html").conflicts_with_all(["list", "decisions", "json", "check", "accepted"])))]
#[command(after_help = "\
Examples:
  windrow analyze app.bc                                       a summary by library and unit
  windrow analyze app.bc --list --no-stdlib                    each finding, with file and line
  windrow analyze app.bc --html app.html                       a treemap to explore
  windrow analyze app.bc --no-stdlib --accepted dead.txt --update    accept today's findings
  windrow analyze app.bc --no-stdlib --accepted dead.txt             in CI: fail on new ones")]
pub(super) struct Analyze {
    /// A bytecode executable; or .cmo, .cma and .wir files and folders of them, each unit on its own
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// List dead functions, unread fields, and unused parameters and closure slots
    #[arg(long)]
    list: bool,
    /// List what would be unboxed, shrunk or called differently, and what would not
    #[arg(long)]
    decisions: bool,
    /// Show every unit in the summary
    #[arg(long)]
    all_units: bool,
    /// Print the summary and the findings as JSON
    #[arg(long)]
    json: bool,
    /// With --json, give only the summary, which is faster
    #[arg(long, conflicts_with = "named")]
    summary: bool,
    /// Write a treemap of the code, as one page that works offline
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// List the findings, and exit with 1 if there are any
    #[arg(long, help_heading = "Checking")]
    check: bool,
    /// Like --check, but leave out the findings in this file
    #[arg(long, value_name = "FILE", help_heading = "Checking")]
    accepted: Option<PathBuf>,
    /// Add the new findings to that file
    #[arg(
        long,
        requires = "accepted",
        conflicts_with = "check",
        help_heading = "Checking"
    )]
    update: bool,
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    measuring: Measuring,
    #[command(flatten)]
    solving: Solving,
}

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    summary: Summary<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    decision_counts: Option<DecisionCounts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    findings: Option<Vec<Finding>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    decisions: Option<Vec<Decision>>,
}

fn key(finding: &Finding) -> accepted::Key<'_> {
    (finding.kind().into(), finding.name())
}

impl Analyze {
    fn is_check(&self) -> bool {
        self.check || self.accepted.is_some()
    }

    fn has_findings(&self) -> bool {
        self.list || self.is_check() || (self.json && !self.summary)
    }

    pub(super) fn execute(self, stages: &mut Stages) -> Result<(), Failure> {
        for path in self.html.iter().chain(&self.accepted) {
            output::keep_inputs(&self.inputs, path)?;
        }
        let file = read_accepted(self.accepted.as_deref(), self.update)?;
        let accepted = Accepted::parse(&file, &Kind::WORDS)
            .map_err(|line| Failure::Accepted(self.accepted.clone().unwrap_or_default(), line))?;
        let needs_source = self.has_findings() || self.decisions || self.html.is_some();
        let detail = if needs_source {
            Detail::Source
        } else {
            Detail::Bare
        };
        examine_all(
            &self.inputs,
            detail,
            Some(&self.measuring),
            &self.solving,
            stages,
            |subject| {
                let report = self.report(subject, &accepted)?;
                let new = report.findings.as_deref().unwrap_or_default();
                let printed = output::report(self.json, &report, |report| self.text(report));
                match &self.accepted {
                    Some(path) if self.update => {
                        output::write(
                            Some(path),
                            accepted::extended(&file, new.iter().map(key)).as_bytes(),
                        )?;
                        output::note(&format!(
                            "added {} to {}",
                            count(new.len(), "finding"),
                            path.display()
                        ));
                        printed
                    }
                    _ if self.is_check() && !new.is_empty() => {
                        Err(Failure::NewFindings(new.len(), self.accepted.is_some()))
                    }
                    _ => printed,
                }
            },
        )
    }

    /// Typed trees only add names, so a report does without those that cannot be had.
    fn typed_trees(&self, subject: &Subject) -> Project {
        let units = subject.linked_units().collect();
        let layout = Layout::of_files(&self.inputs)
            .ok()
            .filter(|_| self.inputs.iter().all(|it| it.is_file()));
        layout
            .and_then(|it| it.outlines(&units).ok())
            .unwrap_or_default()
    }

    fn report<'a>(&self, subject: &'a Subject, accepted: &Accepted) -> Result<Report<'a>, Failure> {
        let selection = self.filters.select(subject)?;
        if let Some(path) = &self.html {
            let title = self.inputs[0]
                .file_name()
                .unwrap_or_default()
                .to_string_lossy();
            output::write(Some(path), subject.html(&title, &selection).as_bytes())?;
        }
        let (decision_counts, findings) = rayon::join(
            || (self.has_findings() || self.decisions).then(|| subject.decision_counts(&selection)),
            || {
                self.has_findings().then(|| {
                    let project = self.typed_trees(subject);
                    accepted.sift(
                        subject.named_findings(&selection, &FieldNames::of(&project)),
                        key,
                    )
                })
            },
        );
        Ok(Report {
            summary: subject.summary(&selection),
            decisions: self.decisions.then(|| subject.decision_list(&selection)),
            decision_counts,
            findings,
        })
    }

    fn text(&self, report: &Report) -> String {
        let mut parts = Vec::new();
        parts.extend(report.findings.as_deref().map(findings::list));
        parts.extend(report.decisions.as_deref().map(findings::list));
        if !self.is_check() && !self.measuring.bytes {
            let summary = report
                .summary
                .text(self.all_units || !self.filters.units.is_empty());
            parts.push(
                summary
                    + &report
                        .decision_counts
                        .as_ref()
                        .map_or(String::new(), DecisionCounts::text),
            );
        }
        parts.retain(|part| !part.is_empty());
        parts.join("\n")
    }
}

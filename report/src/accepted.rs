//! The file of findings that a project has accepted.

use hashbrown::HashSet;

use super::findings::{Finding, Kind};

/// A line that is not a kind and a name.
#[derive(Debug, thiserror::Error)]
#[error("{line}: expected one of {} and then a name, found `{found}`", Kind::ALL.map(Kind::word).join(", "))]
pub struct BadLine {
    line: usize,
    found: String,
}

/// The entries of the file.
pub struct Accepted<'a>(Vec<(Kind, &'a str)>);

impl<'a> Accepted<'a> {
    pub fn parse(text: &'a str) -> Result<Self, BadLine> {
        let lines = text
            .trim_start_matches('\u{feff}')
            .lines()
            .flat_map(|line| line.split('\r'));
        let lines = (1..).zip(lines.map(str::trim));
        let entries = lines
            .filter(|(_, text)| !text.is_empty() && !text.starts_with('#'))
            .map(|(line, text)| {
                let entry = text
                    .split_once(char::is_whitespace)
                    .and_then(|(word, name)| {
                        Some((
                            Kind::ALL.into_iter().find(|kind| kind.word() == word)?,
                            name.trim_start(),
                        ))
                    });
                entry.ok_or_else(|| BadLine {
                    line,
                    found: text.escape_debug().to_string(),
                })
            });
        Ok(Self(entries.collect::<Result<_, _>>()?))
    }

    /// Removes the accepted findings.
    pub fn sift(&self, mut findings: Vec<Finding>) -> Vec<Finding> {
        let exact: HashSet<_> = self
            .0
            .iter()
            .map(|&(kind, name)| (kind.word(), name))
            .collect();
        let patterns: Vec<_> = self
            .0
            .iter()
            .filter_map(|&(kind, name)| Some((kind, name.strip_suffix("...")?)))
            .collect();
        findings.retain(|Finding { kind, name, .. }| {
            !exact.contains(&(kind.word(), name.trim()))
                && !patterns
                    .iter()
                    .any(|pattern| pattern.0 == *kind && name.starts_with(pattern.1))
        });
        findings
    }
}

/// The file with these findings added. What it had stays as it was.
pub fn extended(file: &str, findings: &[Finding]) -> String {
    let mut text = file.to_owned();
    let newline = if file.contains("\r\n") { "\r\n" } else { "\n" };
    if !file.is_empty() && !file.ends_with('\n') {
        text.push_str(newline);
    }
    text.extend(
        findings
            .iter()
            .flat_map(|finding| [finding.kind.word(), " ", &finding.name, newline]),
    );
    text
}

//! The file of findings that a project has accepted.

use hashbrown::HashSet;

/// A line that is not a kind and a name.
#[derive(Debug, thiserror::Error)]
#[error("{line}: expected one of {kinds} and then a name, found `{found}`")]
pub struct BadLine {
    line: usize,
    kinds: String,
    found: String,
}

#[derive(Clone, Copy, serde::Serialize)]
pub struct Entry<'a> {
    pub line: usize,
    pub kind: &'static str,
    /// One that ends in `...` stands for all that start so.
    pub name: &'a str,
}

/// A finding's kind and name.
pub type Key<'a> = (&'static str, &'a str);

impl Entry<'_> {
    fn is_pattern_for(&self, (kind, name): Key) -> bool {
        self.kind == kind
            && self
                .name
                .strip_suffix("...")
                .is_some_and(|start| name.starts_with(start))
    }
}

pub struct Accepted<'a>(Vec<Entry<'a>>);

/// Each with its ending, of whichever kind.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive('\n').flat_map(|line| {
        let (start, ending) = line.split_at(line.strip_suffix("\r\n").map_or(line.len(), str::len));
        let last = start.rfind('\r').map_or(0, |at| at + 1);
        start[..last]
            .split_inclusive('\r')
            .chain(Some(&line[last..]).filter(|it| !it.is_empty() || !ending.is_empty()))
    })
}

impl<'a> Accepted<'a> {
    pub fn parse(text: &'a str, kinds: &[&'static str]) -> Result<Self, BadLine> {
        let lines = (1..).zip(lines(text.trim_start_matches('\u{feff}')).map(str::trim));
        let entries = lines
            .filter(|(_, text)| !text.is_empty() && !text.starts_with('#'))
            .map(|(line, text)| {
                let entry = text
                    .split_once(char::is_whitespace)
                    .and_then(|(word, name)| {
                        let kind = kinds.iter().find(|&&kind| kind == word)?;
                        Some(Entry {
                            line,
                            kind,
                            name: name.trim_start(),
                        })
                    });
                entry.ok_or_else(|| BadLine {
                    line,
                    kinds: kinds.join(", "),
                    found: text.escape_debug().to_string(),
                })
            });
        Ok(Self(entries.collect::<Result<_, _>>()?))
    }

    /// Removes the accepted findings.
    pub fn sift<T>(&self, mut findings: Vec<T>, key: impl Fn(&T) -> Key) -> Vec<T> {
        let exact: HashSet<_> = self.0.iter().map(|it| (it.kind, it.name)).collect();
        let patterns: Vec<_> = self
            .0
            .iter()
            .filter(|it| it.name.ends_with("..."))
            .collect();
        findings.retain(|finding| {
            let (kind, name) = key(finding);
            !exact.contains(&(kind, name.trim()))
                && !patterns.iter().any(|it| it.is_pattern_for((kind, name)))
        });
        findings
    }

    /// The entries that accept none of these findings.
    pub fn stale<'k>(&self, findings: impl Iterator<Item = Key<'k>>) -> Vec<Entry<'a>> {
        let found: HashSet<_> = findings.collect();
        let is_useful = |entry: &Entry| {
            found.contains(&(entry.kind, entry.name))
                || (entry.name.ends_with("...") && found.iter().any(|&it| entry.is_pattern_for(it)))
        };
        self.0.iter().copied().filter(|it| !is_useful(it)).collect()
    }
}

/// The file with these findings added. What it had stays as it was.
pub fn extended<'a>(file: &str, findings: impl Iterator<Item = Key<'a>>) -> String {
    let mut text = file.to_owned();
    let newline = if file.contains("\r\n") { "\r\n" } else { "\n" };
    if !file.is_empty() && !file.ends_with('\n') {
        text.push_str(newline);
    }
    let mut seen = HashSet::new();
    text.extend(
        findings
            .filter(|&it| seen.insert(it))
            .flat_map(|(kind, name)| [kind, " ", name, newline]),
    );
    text
}

/// The file without the lines of these entries.
pub fn pruned(file: &str, stale: &[Entry]) -> String {
    let stale: HashSet<_> = stale.iter().map(|it| it.line).collect();
    (1..)
        .zip(lines(file))
        .filter(|it| !stale.contains(&it.0))
        .map(|it| it.1)
        .collect()
}

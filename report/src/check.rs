//! The findings of a check that runs in CI, as the compiler would print them and as SARIF.

use std::fmt::{self, Write};

use serde::Serialize;
use serde_json::{Value, json};
use windrow_bytecode::typed::{Point, Span};
use windrow_ir::{LocationId, Program};

use super::text::{BOLD, DIM, PLAIN, Table, YELLOW, styled};

pub trait Kind: Copy + PartialEq + 'static {
    const ALL: &[Self];

    /// Its word, and a sentence on what it means.
    fn describe(self) -> (&'static str, &'static str);
}

/// Lines count from 1, and columns in bytes from 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Range {
    pub file: String,
    line: u32,
    column: u32,
    end_line: u32,
    end_column: u32,
}

pub(crate) fn span(program: &Program, location: LocationId) -> Span {
    let location = &program.locations[location];
    Span {
        file: location.file.clone(),
        start: Point {
            line: location.line,
            column: location.column,
        },
        end: Point {
            line: location.end_line,
            column: location.end_column,
        },
    }
}

impl From<&Span> for Range {
    fn from(Span { file, start, end }: &Span) -> Self {
        Self {
            file: String::from_utf8_lossy(file.as_bytes()).into(),
            line: start.line,
            column: start.column,
            end_line: end.line,
            end_column: end.column,
        }
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            line,
            column,
            end_line,
            end_column,
            ..
        } = self;
        write!(f, "File \"{}\", ", self.file.replace(char::is_control, "?"))?;
        match line == end_line {
            true => write!(f, "line {line}, characters {column}-{end_column}"),
            false => write!(
                f,
                "lines {line}-{end_line}, characters {column}-{end_column}"
            ),
        }
    }
}

/// Another place that a finding concerns.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Related {
    #[serde(flatten)]
    range: Range,
    role: &'static str,
}

impl Related {
    pub(crate) fn new(role: &'static str, span: &Span) -> Self {
        Self {
            range: span.into(),
            role,
        }
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Finding<K> {
    // The order of these fields is the order of a list.
    #[serde(flatten)]
    pub range: Range,
    pub kind: K,
    pub name: String,
    pub(crate) unit: String,
    /// A sentence, less the name that starts it.
    pub(crate) detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) definition: Option<Range>,
    pub(crate) related: Vec<Related>,
    /// The one that has a capability.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) library: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) chain: Vec<Step>,
    /// What the analysis could not see, and had to assume the worst of.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) rests_on: Vec<String>,
}

/// One call on the way to a finding.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Step {
    #[serde(flatten)]
    pub(crate) range: Option<Range>,
    pub(crate) text: String,
}

impl<K> Finding<K> {
    pub(crate) fn new(range: Range, kind: K, name: String, detail: String) -> Self {
        Self {
            range,
            kind,
            name,
            unit: String::new(),
            detail,
            definition: None,
            related: Vec::new(),
            library: None,
            chain: Vec::new(),
            rests_on: Vec::new(),
        }
    }

    /// What an accepted list calls it.
    pub fn accepted_name(&self) -> String {
        self.library
            .iter()
            .flat_map(|it| [it, ":"])
            .chain([&*self.name])
            .collect()
    }
}

pub fn text<K: Kind>(findings: &[Finding<K>]) -> String {
    /// More would bury the next finding, and JSON has them all.
    const SHOWN: usize = 3;
    let mut text = String::new();
    for Finding {
        range,
        kind,
        name,
        detail,
        related,
        chain,
        rests_on,
        ..
    } in findings
    {
        let heading = styled(YELLOW, format_args!("Warning [{}]", kind.describe().0));
        if !range.file.is_empty() {
            let _ = writeln!(text, "{}", styled(BOLD, format_args!("{range}:")));
        }
        let _ = writeln!(text, "{heading}: {} {detail}.", styled(BOLD, name));
        let mut steps = Table::new("<<<");
        for Step { range, text } in chain {
            let place = range
                .as_ref()
                .map(|it| format!("{}:{}", it.file.escape_debug(), it.line));
            steps.row(
                PLAIN,
                [String::new(), place.unwrap_or_default(), text.clone()],
            );
        }
        text += &steps.render();
        for doubt in rests_on {
            let _ = writeln!(
                text,
                "{}",
                styled(DIM, format_args!("  This rests on {doubt}."))
            );
        }
        let places = related.iter().take(SHOWN).map(|it| {
            format!(
                "{} at {}:{}",
                it.role,
                it.range.file.escape_debug(),
                it.range.line
            )
        });
        let more = related
            .len()
            .checked_sub(SHOWN)
            .filter(|&it| it > 0)
            .map(|it| format!("and {it} more"));
        let places: Vec<_> = places.chain(more).collect();
        if !places.is_empty() {
            let _ = writeln!(
                text,
                "{}",
                styled(DIM, format_args!("  With it: {}.", places.join(", ")))
            );
        }
    }
    text
}

fn physical(range: &Range) -> Value {
    let uri = percent_encoding::utf8_percent_encode(&range.file, {
        const RESERVED: &percent_encoding::AsciiSet = &percent_encoding::NON_ALPHANUMERIC
            .remove(b'/')
            .remove(b'.')
            .remove(b'_')
            .remove(b'-');
        RESERVED
    });
    json!({
        "artifactLocation": { "uri": uri.to_string(), "uriBaseId": "SRCROOT" },
        "region": {
            "startLine": range.line,
            "startColumn": range.column + 1,
            "endLine": range.end_line,
            "endColumn": range.end_column + 1,
        },
    })
}

/// Brackets mark a link in a message.
fn message(text: &str) -> String {
    text.replace('[', "\\[").replace(']', "\\]")
}

/// A log in SARIF 2.1.0.
pub fn sarif<K: Kind>(findings: &[Finding<K>]) -> String {
    let rule = |kind: &K| json!({ "id": kind.describe().0, "shortDescription": { "text": kind.describe().1 } });
    let result = |finding: &Finding<K>| {
        let related = finding.related.iter().enumerate().map(|(id, it)| {
            json!({ "id": id, "physicalLocation": physical(&it.range), "message": { "text": it.role } })
        });
        let steps = finding.chain.iter().map(|it| {
            let mut location = json!({ "message": { "text": message(&it.text) } });
            it.range
                .iter()
                .for_each(|it| location["physicalLocation"] = physical(it));
            json!({ "location": location })
        });
        let doubts: String = finding
            .rests_on
            .iter()
            .map(|it| format!(" This rests on {it}."))
            .collect();
        let mut result = json!({
            "ruleId": finding.kind.describe().0,
            "ruleIndex": K::ALL.iter().position(|&it| it == finding.kind),
            "level": "warning",
            "message": { "text": message(&format!("{} {}.{doubts}", finding.name, finding.detail)) },
            "locations": [{
                "logicalLocations": [{ "fullyQualifiedName": finding.name }],
            }],
            "relatedLocations": related.collect::<Vec<_>>(),
            "partialFingerprints": { "name/v1": finding.accepted_name() },
        });
        if !finding.range.file.is_empty() {
            result["locations"][0]["physicalLocation"] = physical(&finding.range);
        }
        if !finding.chain.is_empty() {
            result["codeFlows"] =
                json!([{ "threadFlows": [{ "locations": steps.collect::<Vec<_>>() }] }]);
        }
        result
    };
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "Windrow",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": K::ALL.iter().map(rule).collect::<Vec<_>>(),
            } },
            "results": findings.iter().map(result).collect::<Vec<_>>(),
        }],
    });
    format!("{log:#}\n")
}

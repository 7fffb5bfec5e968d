//! The tables that tie the graph's nodes to the source, for fact files and for SQL.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::io::Write as _;
use std::path::Path;

use windrow_ir::{CodeId, EntityRef};
use windrow_rules::fact_files::{self, Names, Writer};

use super::Subject;
use super::arms::constants_words;
use super::names::{Position, spell};
use super::nodes::cofield_name;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Type {
    Node,
    Text,
    Number,
}

pub(super) enum Cell<'a> {
    Text(Cow<'a, str>),
    Number(usize),
    Missing,
}

impl<'a> From<&'a str> for Cell<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Cell<'_> {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

type Rows<'a> = Box<dyn Iterator<Item = Vec<Cell<'a>>> + 'a>;

pub(super) struct SideTable {
    pub(super) name: &'static str,
    pub(super) columns: &'static [(&'static str, Type)],
    /// It gets the nodes' names if it needs them.
    pub(super) rows: for<'a> fn(&'a Subject, &'a [String]) -> Rows<'a>,
}

impl SideTable {
    #[cfg(any(feature = "sqlite", feature = "datalog"))]
    pub(super) fn names_nodes(&self) -> bool {
        ["node", "arm", "tested", "copy"].contains(&self.name)
    }
}

pub(super) const SIDE_TABLES: [SideTable; 9] = {
    use Type::*;
    [
        SideTable {
            name: "node",
            columns: &[
                ("name", Node),
                ("kind", Text),
                ("function", Node),
                ("unit", Text),
                ("file", Text),
                ("line", Number),
                ("col", Number),
            ],
            rows: nodes,
        },
        SideTable {
            name: "function",
            columns: &[
                ("name", Node),
                ("unit", Text),
                ("parent", Node),
                ("size", Number),
                ("retained", Number),
                ("live", Number),
                ("escapes", Number),
                ("file", Text),
                ("line", Number),
                ("col", Number),
            ],
            rows: functions,
        },
        SideTable {
            name: "unit",
            columns: &[
                ("name", Text),
                ("library", Text),
                ("compiled_name", Text),
                ("link_order", Number),
            ],
            rows: units,
        },
        SideTable {
            name: "call",
            columns: &[("caller", Node), ("callee", Node), ("kind", Text)],
            rows: calls,
        },
        SideTable {
            name: "finding",
            columns: &[
                ("name", Node),
                ("kind", Text),
                ("function", Node),
                ("unit", Text),
                ("file", Text),
                ("line", Number),
                ("col", Number),
            ],
            rows: findings,
        },
        SideTable {
            name: "decision",
            columns: &[
                ("name", Node),
                ("kind", Text),
                ("detail", Text),
                ("function", Node),
                ("unit", Text),
                ("file", Text),
                ("line", Number),
                ("col", Number),
            ],
            rows: decisions,
        },
        SideTable {
            name: "arm",
            columns: &[
                ("guard", Node),
                ("function", Node),
                ("live", Number),
                ("file", Text),
                ("line", Number),
                ("col", Number),
            ],
            rows: arms,
        },
        SideTable {
            name: "tested",
            columns: &[("name", Node), ("constants", Text)],
            rows: tested,
        },
        SideTable {
            name: "copy",
            columns: &[("name", Node), ("original", Node)],
            rows: copies,
        },
    ]
};

fn placed<const N: usize>(cells: [Cell; N], position: Option<Position>) -> Vec<Cell> {
    let place = position.map_or(
        [Cell::Missing, Cell::Missing, Cell::Missing],
        |Position { file, line, column }| {
            [
                file.into(),
                Cell::Number(line as usize),
                Cell::Number(column as usize),
            ]
        },
    );
    cells.into_iter().chain(place).collect()
}

fn function<'a>(subject: &'a Subject, code: Option<CodeId>) -> Cell<'a> {
    code.map_or(Cell::Missing, |code| {
        subject.functions[code].name.as_str().into()
    })
}

fn nodes<'a>(subject: &'a Subject, names: &'a [String]) -> Rows<'a> {
    Box::new(
        subject
            .analysis
            .flow()
            .graph()
            .nodes()
            .zip(names)
            .map(|(node, name)| {
                let unit = subject.node_unit(node).map_or(Cell::Missing, |unit| {
                    subject.units[unit].name.as_str().into()
                });
                let cells = [
                    name.as_str().into(),
                    subject.node_kind(node).into(),
                    function(subject, subject.owner(node)),
                    unit,
                ];
                placed(cells, subject.node_position(node))
            }),
    )
}

fn functions<'a>(subject: &'a Subject, _: &[String]) -> Rows<'a> {
    let retained = subject.retained_sizes();
    Box::new(subject.functions.iter().map(move |(code, about)| {
        let cells = [
            function(subject, Some(code)),
            subject.unit_of(code).name.as_str().into(),
            function(subject, about.creator),
            Cell::Number(about.size),
            Cell::Number(retained[code]),
            Cell::Number(subject.analysis.is_live(code).into()),
            Cell::Number(subject.calls().escaping[code].is_some().into()),
        ];
        placed(cells, subject.function_position(code))
    }))
}

fn units<'a>(subject: &'a Subject, _: &[String]) -> Rows<'a> {
    Box::new(subject.units.iter().map(|(id, unit)| {
        let compiled = spell(&subject.program.units[id].name);
        vec![
            unit.name.as_str().into(),
            unit.library.as_str().into(),
            compiled.into(),
            Cell::Number(id.index()),
        ]
    }))
}

fn calls<'a>(subject: &'a Subject, _: &[String]) -> Rows<'a> {
    Box::new(
        subject
            .calls()
            .edges
            .chunk_by(|a, b| (a.caller, a.callee) == (b.caller, b.callee))
            .map(|calls| {
                let kind = match calls[0].callee {
                    None => "unknown",
                    Some(_) if calls[0].is_shared => "indirect",
                    Some(_) => "direct",
                };
                vec![
                    function(subject, Some(calls[0].caller)),
                    function(subject, calls[0].callee),
                    kind.into(),
                ]
            }),
    )
}

fn findings<'a>(subject: &'a Subject, _: &[String]) -> Rows<'a> {
    let findings = subject.findings(&subject.everything()).into_iter();
    Box::new(findings.map(|it| {
        placed(
            [
                it.name.into(),
                it.kind.word().into(),
                it.function.into(),
                it.unit.into(),
            ],
            it.position,
        )
    }))
}

fn decisions<'a>(subject: &'a Subject, _: &[String]) -> Rows<'a> {
    Box::new(
        subject
            .decision_list(&subject.everything())
            .into_iter()
            .map(|it| {
                let kind: &str = it.kind.into();
                placed(
                    [
                        it.name.into(),
                        kind.into(),
                        it.detail.into(),
                        it.function.into(),
                        it.unit.into(),
                    ],
                    it.position,
                )
            }),
    )
}

fn arms<'a>(subject: &'a Subject, names: &'a [String]) -> Rows<'a> {
    let arms = subject.functions.keys().flat_map(|code| subject.arms(code));
    Box::new(arms.map(|arm| {
        let cells = [
            names[subject.analysis.nodes().guard(arm.code, arm.target).index()]
                .as_str()
                .into(),
            function(subject, Some(arm.code)),
            Cell::Number(subject.analysis.can_reach(arm.code, arm.target).into()),
        ];
        placed(cells, subject.arm_position(arm))
    }))
}

fn tested<'a>(subject: &'a Subject, names: &'a [String]) -> Rows<'a> {
    let branches = subject.analysis.flow().graph().branches().iter();
    let tested: BTreeSet<_> = branches
        .map(|branch| subject.original(branch.subject))
        .collect();
    Box::new(tested.into_iter().filter_map(|node| {
        let constants = constants_words(subject.analysis.constants(node)?);
        Some(vec![names[node.index()].as_str().into(), constants.into()])
    }))
}

fn copies<'a>(subject: &'a Subject, names: &'a [String]) -> Rows<'a> {
    let pairs =
        (subject.analysis.flow().graph().nodes()).map(|node| [node, subject.original(node)]);
    let copies = pairs.filter(|[node, original]| node != original);
    Box::new(copies.map(|pair| pair.map(|node| names[node.index()].as_str().into()).into()))
}

pub(super) fn schema() -> String {
    let mut text = format!(
        "// Loads the files of this folder: souffle -F FOLDER yours.dl, which includes this one.\n\n{}\n",
        fact_files::schema()
    );
    for SideTable { name, columns, .. } in SIDE_TABLES {
        let column = |&(name, ty)| format!("{name}: {}", ["Node", "symbol", "number"][ty as usize]);
        let columns: Vec<_> = columns.iter().map(column).collect();
        let _ = writeln!(
            text,
            ".decl {name}({})\n.input {name}(filename=\"{name}.tsv\")",
            columns.join(", ")
        );
    }
    text
}

impl Subject<'_> {
    /// Writes the graph, its solution, the side tables and their Soufflé schema: all, or nothing.
    #[doc(hidden)]
    pub fn write_facts(&self, folder: &Path) -> Result<(), fact_files::Error> {
        let (graph, mut nodes) = (self.analysis.flow().graph(), self.node_names());
        let mut writer = Writer::create(folder)?;
        for table in SIDE_TABLES {
            writer.file(&format!("{}.tsv", table.name), |out| {
                for row in (table.rows)(self, &nodes) {
                    for (index, (cell, (_, ty))) in row.iter().zip(table.columns).enumerate() {
                        match cell {
                            Cell::Text(text) => out.write_all(text.as_bytes())?,
                            Cell::Number(n) => write!(out, "{n}")?,
                            Cell::Missing => {
                                out.write_all(if *ty == Type::Number { b"0" } else { b"-" })?
                            }
                        }
                        out.write_all(if index + 1 == row.len() { b"\n" } else { b"\t" })?;
                    }
                }
                Ok(())
            })?;
        }
        writer.file("schema.dl", |out| out.write_all(schema().as_bytes()))?;
        let names = Names::spelled(
            graph,
            |node| std::mem::take(&mut nodes[node.index()]),
            |field| self.field_name(field),
            cofield_name,
        )?;
        writer.facts(graph, &names)?;
        writer.solution(self.analysis.solution(), &names)?;
        writer.commit()
    }
}

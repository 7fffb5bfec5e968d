//! A program's relations, for the rules that name them. Only those are made.

mod sites;

use std::cell::OnceCell;
use std::collections::BTreeSet;

use windrow_datalog::{Error, Facts, Rules, Value};
use windrow_rules::{Cofield, Field, INPUTS, Kind, Node, OUTPUTS, Relation};

pub(crate) use self::sites::SiteTables;
use super::Subject;
use super::nodes::cofield_name;
use super::tables::{self, Cell, SIDE_TABLES, Type};

/// The declarations of all of them.
pub fn schema() -> String {
    let declarations = tables::schema();
    let lines = declarations
        .lines()
        .filter(|it| it.starts_with(".decl") || it.starts_with(".type"));
    lines.flat_map(|it| [it, "\n"]).collect::<String>() + "\n" + include_str!("relations/sites.dl")
}

/// Takes each row of one relation.
type Sink<'a> = &'a mut dyn FnMut(&[Value]);

pub struct Relations<'a, 'p> {
    subject: &'a Subject<'p>,
    nodes: OnceCell<Vec<String>>,
    sites: OnceCell<SiteTables<'a, 'p>>,
}

impl<'a, 'p> Relations<'a, 'p> {
    pub fn new(subject: &'a Subject<'p>) -> Self {
        Self {
            subject,
            nodes: OnceCell::new(),
            sites: OnceCell::new(),
        }
    }

    pub(crate) fn sites(&self) -> &SiteTables<'a, 'p> {
        self.sites.get_or_init(|| SiteTables::new(self.subject))
    }

    fn nodes(&self) -> &[String] {
        self.nodes.get_or_init(|| self.subject.node_names())
    }

    /// Gives the rules each known relation that they name.
    pub fn fill(&self, rules: &Rules, facts: &mut Facts) -> Result<(), Error> {
        for name in rules
            .relations()
            .filter(|it| it.is_known)
            .map(|it| &*it.name)
        {
            let mut added = Ok(());
            self.rows(name, &mut |row| {
                added = std::mem::replace(&mut added, Ok(())).and_then(|()| facts.add(name, row))
            });
            added?;
        }
        Ok(())
    }

    fn rows(&self, name: &str, sink: Sink) {
        let (graph, solution) = (
            self.subject.analysis.flow().graph(),
            self.subject.analysis.solution(),
        );
        let node = |it: Node| Value::Symbol(&self.nodes()[it.index()]);
        let label = |it: u8| Value::Number(it.into());
        if let Some(relation) = OUTPUTS.iter().find(|it| it.name == name) {
            return self.of_ids(relation, solution, sink);
        } else if let Some(relation) = INPUTS.iter().find(|it| it.name == name) {
            return self.of_ids(relation, graph, sink);
        } else if let Some(table) = SIDE_TABLES.iter().find(|it| it.name == name) {
            for row in (table.rows)(
                self.subject,
                if table.names_nodes() {
                    self.nodes()
                } else {
                    &[]
                },
            ) {
                let cells = row
                    .iter()
                    .zip(table.columns)
                    .map(|(cell, (_, ty))| match cell {
                        Cell::Text(text) => Value::Symbol(text),
                        Cell::Number(number) => Value::Number(*number as i32),
                        Cell::Missing if *ty == Type::Number => Value::Number(0),
                        Cell::Missing => Value::Symbol("-"),
                    });
                sink(&cells.collect::<Vec<_>>());
            }
            return;
        }
        match name {
            "label" => graph
                .labels()
                .iter()
                .for_each(|&(x, it)| sink(&[node(x), label(it)])),
            "labels" => {
                for x in graph.nodes() {
                    solution
                        .labels(x)
                        .unwrap_or_default()
                        .iter()
                        .for_each(|it| sink(&[node(x), label(it)]));
                }
            }
            "branch" => {
                for it in graph.branches() {
                    sink(&[
                        node(it.arm),
                        node(it.parent),
                        node(it.subject),
                        Value::Symbol(&it.admitted.to_string()),
                    ]);
                }
            }
            "admits" => {
                for filter in graph
                    .branches()
                    .iter()
                    .map(|it| it.admitted)
                    .collect::<BTreeSet<_>>()
                {
                    filter
                        .iter()
                        .for_each(|it| sink(&[Value::Symbol(&filter.to_string()), label(it)]));
                }
            }
            _ => self.sites().rows(name, sink),
        }
    }

    fn of_ids<T>(&self, relation: &Relation<T>, of: &T, sink: Sink) {
        for row in relation.rows(of) {
            let cells = || relation.columns.iter().map(|it| it.kind).zip(row);
            let fields = cells().find_map(|(kind, id)| match kind {
                Kind::Node => None,
                Kind::Field => Some(self.subject.field_name(Field::new(id))),
                Kind::Cofield => Some(cofield_name(Cofield::new(id))),
            });
            let name = |(kind, id)| {
                Value::Symbol(
                    fields
                        .as_ref()
                        .filter(|_| kind != Kind::Node)
                        .unwrap_or_else(|| &self.nodes()[id as usize]),
                )
            };
            sink(&cells().map(name).collect::<Vec<_>>());
        }
    }
}

//! A naive interpreter for the text of `core.dl`. It shares nothing with the engines.

use std::collections::{BTreeMap, BTreeSet};

use windrow_rules::{Graph, INPUTS, Node, Relation};

pub(crate) type Tuples = BTreeSet<Vec<u32>>;
pub(crate) type Database = BTreeMap<&'static str, Tuples>;

struct Atom {
    negated: bool,
    relation: &'static str,
    variables: Vec<&'static str>,
}

struct Rule {
    head: Atom,
    body: Vec<Atom>,
}

fn parse_atom(text: &'static str) -> Atom {
    let (name, variables) = text.trim_end_matches([')', '.']).split_once('(').unwrap();
    Atom {
        negated: name.starts_with('!'),
        relation: name.trim_matches('!'),
        variables: variables.split(", ").collect(),
    }
}

fn rules() -> impl Iterator<Item = Rule> {
    let lines = include_str!("../../core.dl")
        .lines()
        .filter_map(|line| line.split_once(" :- "));
    lines.map(|(head, body)| Rule {
        head: parse_atom(head),
        body: body.split("), ").map(parse_atom).collect(),
    })
}

impl Rule {
    fn conclusions(&self, database: &Database) -> Vec<Vec<u32>> {
        let empty = Tuples::new();
        let value =
            |bound: &[(&str, u32)], name: &str| bound.iter().find(|it| it.0 == name).map(|it| it.1);
        let mut bindings = vec![Vec::new()];
        for atom in &self.body {
            let mut extended = Vec::new();
            for bound in bindings {
                let wanted: Vec<_> = atom
                    .variables
                    .iter()
                    .map(|name| value(&bound, name))
                    .collect();
                let tuples = database.get(atom.relation).unwrap_or(&empty).iter();
                let mut matches = tuples.filter(|it| {
                    it.iter()
                        .zip(&wanted)
                        .all(|(id, w)| w.is_none_or(|w| w == *id))
                });
                if atom.negated {
                    extended.extend(matches.next().is_none().then_some(bound));
                } else {
                    extended.extend(matches.map(|tuple| {
                        let new = atom
                            .variables
                            .iter()
                            .copied()
                            .zip(tuple.iter().copied())
                            .filter(|it| it.0 != "_");
                        bound.iter().copied().chain(new).collect::<Vec<_>>()
                    }));
                }
            }
            bindings = extended;
        }
        let head = |bound: &Vec<_>| {
            self.head
                .variables
                .iter()
                .map(|name| value(bound, name).unwrap())
                .collect()
        };
        bindings.iter().map(head).collect()
    }
}

pub(crate) fn tuples<T>(relation: &Relation<T>, of: &T) -> Tuples {
    relation
        .rows(of)
        .iter()
        .map(|row| row[..relation.columns.len()].to_vec())
        .collect()
}

/// Every relation of `core.dl` at its fixpoint, with the set limit's two rules unless `limit` is zero.
pub(crate) fn evaluate(graph: &Graph, limit: usize) -> Database {
    let mut database: Database = INPUTS
        .iter()
        .map(|relation| (relation.name, tuples(relation, graph)))
        .collect();
    let id = |node: Node| node.index() as u32;
    let labels = graph.labels().iter().map(|it| vec![id(it.0), it.1.into()]);
    database.insert("label", labels.collect());
    for (filter, it) in (0..).zip(graph.branches()) {
        let row = vec![id(it.arm), id(it.parent), id(it.subject), filter];
        database.entry("branch").or_default().insert(row);
        let admitted = it.admitted.iter().map(|label| vec![filter, label.into()]);
        database.entry("admits").or_default().extend(admitted);
    }
    let (reports, recursive): (Vec<_>, Vec<_>) =
        rules().partition(|it| ["sources", "usages", "labels"].contains(&it.head.relation));
    let apply = |rules: &[Rule], database: &mut Database| {
        for rule in rules {
            let conclusions = rule.conclusions(database);
            database
                .entry(rule.head.relation)
                .or_default()
                .extend(conclusions);
        }
    };
    let size = |database: &Database| database.values().map(Tuples::len).sum::<usize>();
    loop {
        let before = size(&database);
        apply(&recursive, &mut database);
        for (set, mark) in [("reached_by", "any_source"), ("reaches", "any_usage")] {
            for node in 0..graph.node_count() as u32 {
                if limit != 0 && database[set].range(vec![node]..vec![node + 1]).count() > limit {
                    database.get_mut(mark).unwrap().insert(vec![node]);
                }
            }
        }
        if size(&database) == before {
            apply(&reports, &mut database);
            return database;
        }
    }
}

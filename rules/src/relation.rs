//! Relations as plain tables, for exports that treat them all alike.

use crate::{Node, Solution};

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A [`Node`].
    Node,
    /// A [`Field`](crate::Field).
    Field,
    /// A [`Cofield`](crate::Cofield).
    Cofield,
}

/// A column of a [`Relation`].
#[derive(Clone, Copy, Debug)]
pub struct Column {
    /// Its name in `core.dl`.
    pub name: &'static str,
    /// What it holds.
    pub kind: Kind,
}

/// The numbers of a tuple's ids, padded with zeros.
pub type Row = [u32; 3];

/// A relation of a `T`, which is a [`Graph`](crate::Graph) or a [`Solution`].
#[derive(Debug)]
pub struct Relation<T> {
    /// Its name in `core.dl` and in fact files.
    pub name: &'static str,
    /// Its columns, in order.
    pub columns: &'static [Column],
    pub(crate) rows: fn(&T) -> Vec<Row>,
}

impl<T> Relation<T> {
    /// The tuples, sorted by id and without duplicates.
    pub fn rows(&self, of: &T) -> Vec<Row> {
        let mut rows = (self.rows)(of);
        rows.sort_unstable();
        rows.dedup();
        rows
    }
}

pub(crate) fn row<const N: usize>(ids: [u32; N]) -> Row {
    std::array::from_fn(|column| ids.get(column).copied().unwrap_or(0))
}

const fn node(name: &'static str) -> Column {
    Column {
        name,
        kind: Kind::Node,
    }
}

/// The solved relations.
pub const OUTPUTS: &[Relation<Solution>] = &[
    Relation {
        name: "any_usage",
        columns: &[node("x")],
        rows: |s| marked(s, Solution::any_usage),
    },
    Relation {
        name: "any_source",
        columns: &[node("x")],
        rows: |s| marked(s, Solution::any_source),
    },
    Relation {
        name: "has_usage",
        columns: &[node("x")],
        rows: |s| marked(s, Solution::has_usage),
    },
    Relation {
        name: "has_source",
        columns: &[node("x")],
        rows: |s| marked(s, Solution::has_source),
    },
    Relation {
        name: "sources",
        columns: &[node("x"), node("source")],
        rows: |s| members(s, Solution::sources),
    },
    Relation {
        name: "usages",
        columns: &[node("x"), node("usage")],
        rows: |s| members(s, Solution::usages),
    },
];

fn marked(solution: &Solution, holds: fn(&Solution, Node) -> bool) -> Vec<Row> {
    (0..solution.node_count() as u32)
        .filter(|&x| holds(solution, Node(x)))
        .map(|x| row([x]))
        .collect()
}

fn members(solution: &Solution, set: fn(&Solution, Node) -> Option<&[Node]>) -> Vec<Row> {
    (0..solution.node_count() as u32)
        .flat_map(|x| {
            set(solution, Node(x))
                .unwrap_or_default()
                .iter()
                .map(move |member| row([x, member.0]))
        })
        .collect()
}

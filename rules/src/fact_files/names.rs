//! How ids are spelled in fact files.

use std::fmt::Write;

use rayon::prelude::*;

use super::Error;
use crate::{Cofield, Field, Graph, Kind, Node};

/// Spells any bytes as one line of UTF-8 that Soufflé reads as one symbol. Different names stay different.
///
/// ```
/// assert_eq!(windrow_rules::fact_files::escape(b"a\tb\\\xff"), r"a\tb\\\xff");
/// ```
pub fn escape(name: &[u8]) -> String {
    fn hex(text: &mut String, bytes: &[u8]) {
        bytes
            .iter()
            .for_each(|byte| write!(text, "\\x{byte:02x}").expect("a string can grow"));
    }
    let mut text = String::with_capacity(name.len());
    for chunk in name.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                '\\' => text.push_str(r"\\"),
                '\t' => text.push_str(r"\t"),
                '\n' => text.push_str(r"\n"),
                '\r' => text.push_str(r"\r"),
                '\0'..='\x1f' | '\x7f' | '\u{feff}' => {
                    hex(&mut text, character.encode_utf8(&mut [0; 4]).as_bytes())
                }
                _ => text.push(character),
            }
        }
        hex(&mut text, chunk.invalid());
    }
    // Blank lines are skipped on reading.
    if text.trim_ascii().is_empty() {
        text.push_str(r"\&");
    }
    text
}

/// The spelling in fact files of each of a graph's nodes, fields and cofields.
#[derive(Clone, Debug)]
pub struct Names {
    pub(super) tables: [Spellings; 3],
}

impl Names {
    /// Names every id of `graph`. A name may be any bytes, and is spelled by [`escape`].
    ///
    /// # Errors
    /// If two ids of one kind get the same name.
    pub fn new<N: AsRef<[u8]>, F: AsRef<[u8]>, C: AsRef<[u8]>>(
        graph: &Graph,
        mut node: impl FnMut(Node) -> N,
        mut field: impl FnMut(Field) -> F,
        mut cofield: impl FnMut(Cofield) -> C,
    ) -> Result<Self, Error> {
        Self::spelled(
            graph,
            |id| escape(node(id).as_ref()),
            |id| escape(field(id).as_ref()),
            |id| escape(cofield(id).as_ref()),
        )
    }

    /// Like [`new`](Self::new), for names that are made of what [`escape`] gave.
    pub fn spelled(
        graph: &Graph,
        mut node: impl FnMut(Node) -> String,
        mut field: impl FnMut(Field) -> String,
        mut cofield: impl FnMut(Cofield) -> String,
    ) -> Result<Self, Error> {
        let facts = graph.facts();
        let fields = facts
            .accessor
            .iter()
            .chain(&facts.constructor)
            .map(|fact| &fact.1)
            .chain(&facts.local_field);
        let cofields = facts
            .argument
            .iter()
            .chain(&facts.parameter)
            .map(|fact| fact.1.0);
        let tables = [
            Spellings::distinct(graph.nodes().map(|id| id.0), |id| node(Node(id)))?,
            Spellings::distinct(fields.map(|id| id.0), |id| field(Field(id)))?,
            Spellings::distinct(cofields, |id| cofield(Cofield(id)))?,
        ];
        Ok(Self { tables })
    }

    /// The spelling of a node.
    ///
    /// # Panics
    /// If the graph does not have it.
    pub fn node(&self, node: Node) -> &[u8] {
        self.spelling(Kind::Node, node.0)
    }

    /// The spelling of the id in a [`Row`](crate::Row).
    ///
    /// # Panics
    /// If the graph does not have it.
    pub fn spelling(&self, kind: Kind, id: u32) -> &[u8] {
        let table = &self.tables[kind as usize];
        &table.sorted[table.rank(id) as usize]
    }
}

/// The spellings of one kind of id, in the order that files list them.
#[derive(Clone, Debug)]
pub(super) struct Spellings {
    pub(super) sorted: Vec<Box<[u8]>>,
    /// Each id with its place in `sorted`, by id.
    ranks: Vec<(u32, u32)>,
}

impl Spellings {
    pub(super) fn new(mut entries: Vec<(Box<[u8]>, u32)>) -> Self {
        // Merging reads names that were allocated together at about the same time.
        entries.par_sort();
        let mut ranks: Vec<_> = entries.iter().map(|entry| entry.1).zip(0..).collect();
        ranks.par_sort_unstable();
        Self {
            sorted: entries.into_iter().map(|entry| entry.0).collect(),
            ranks,
        }
    }

    fn distinct(
        ids: impl Iterator<Item = u32>,
        mut name: impl FnMut(u32) -> String,
    ) -> Result<Self, Error> {
        let mut ids: Vec<_> = ids.collect();
        ids.sort_unstable();
        ids.dedup();
        let table = Self::new(
            ids.into_iter()
                .map(|id| (name(id).into_bytes().into(), id))
                .collect(),
        );
        match table.sorted.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => Err(Error::DuplicateName(
                String::from_utf8_lossy(&pair[0]).into_owned(),
            )),
            None => Ok(table),
        }
    }

    pub(super) fn rank(&self, id: u32) -> u32 {
        match self.ranks.get(id as usize) {
            Some(&(dense, rank)) if dense == id => rank,
            _ => {
                self.ranks[self
                    .ranks
                    .binary_search_by_key(&id, |entry| entry.0)
                    .expect("the id has a name")]
                .1
            }
        }
    }
}

//! Reading a folder of `.facts` files.

use std::hash::BuildHasher;
use std::path::Path;
use std::{fs, io};

use hashbrown::{DefaultHashBuilder, HashMap, HashTable};

use super::names::Spellings;
use super::{ADMITS, BRANCH, Error, LABEL, Names, VERSION_FILE, VERSIONS};
use crate::graph::ADD_ROW;
use crate::{Graph, INPUTS, Kind, Label, Labels, Node, Row};

/// Reads `NAME.facts` for each input relation. A missing file is an empty relation.
///
/// As in Soufflé, a name is the bytes between two tabs, and is written back exactly as it was read.
pub fn read(folder: &Path) -> Result<(Graph, Names), Error> {
    fs::read_dir(folder).map_err(Error::io(folder))?;
    check_version(&folder.join(VERSION_FILE))?;

    let mut graph = Graph::default();
    let mut ids: [Ids; 3] = Default::default();
    for (relation, add_row) in INPUTS.iter().zip(ADD_ROW) {
        let columns: Vec<_> = relation.columns.iter().map(|column| column.name).collect();
        for_each_row(folder, (relation.name, &columns), |names, _| {
            let mut row = Row::default();
            for ((name, column), id) in names.iter().zip(relation.columns).zip(&mut row) {
                *id = ids[column.kind as usize].of(name);
            }
            add_row(&mut graph, row);
            Ok(())
        })?;
    }
    let mut node = |name: &[u8]| Node(ids[Kind::Node as usize].of(name));
    for_each_row(folder, LABEL, |row, place| {
        graph.label(node(row[0]), label(row[1], place)?);
        Ok(())
    })?;
    let mut filters = HashMap::<Box<[u8]>, Labels>::new();
    for_each_row(folder, ADMITS, |row, place| {
        *filters.entry(row[0].into()).or_default() |= label(row[1], place)?.into();
        Ok(())
    })?;
    for_each_row(folder, BRANCH, |row, _| {
        let admitted = filters.get(row[3]).copied().unwrap_or_default();
        graph.branch(node(row[0]), node(row[1]), node(row[2]), admitted);
        Ok(())
    })?;
    graph.add_nodes(ids[Kind::Node as usize].names.len());
    Ok((
        graph,
        Names {
            tables: ids.map(|ids| Spellings::new(ids.names.into_iter().zip(0..).collect())),
        },
    ))
}

/// Calls `take` with the columns of each line, and with the file and the line's number.
fn for_each_row(
    folder: &Path,
    (name, columns): (&str, &[&'static str]),
    mut take: impl FnMut(&[&[u8]], (&Path, usize)) -> Result<(), Error>,
) -> Result<(), Error> {
    let path = folder.join(format!("{name}.facts"));
    let (contents, mut row) = (read_if_present(&path)?, Vec::new());
    for (line, text) in lines(&contents) {
        row.clear();
        row.extend(text.split(|&byte| byte == b'\t'));
        if row.len() != columns.len() {
            let (expected, found) = (columns.to_vec(), row.len());
            return Err(Error::ColumnCount {
                path,
                line,
                expected,
                found,
            });
        }
        if let Some(blank) = row.iter().position(|name| name.trim_ascii().is_empty()) {
            let column = columns[blank];
            return Err(Error::BlankName { path, line, column });
        }
        take(&row, (&path, line))?;
    }
    Ok(())
}

fn label(text: &[u8], (path, line): (&Path, usize)) -> Result<Label, Error> {
    let found = String::from_utf8_lossy(text.trim_ascii());
    found.parse().map_err(|_| Error::Label {
        path: path.to_owned(),
        line,
        found: found.into_owned(),
    })
}

/// Numbers names in the order that they are met.
#[derive(Default)]
struct Ids {
    names: Vec<Box<[u8]>>,
    /// Each id with its name's hash, so that growing the table reads no name.
    table: HashTable<(u32, u32)>,
    hasher: DefaultHashBuilder,
}

impl Ids {
    fn of(&mut self, name: &[u8]) -> u32 {
        let hash = self.hasher.hash_one(name) as u32;
        let widen = |hash| u64::from(hash) << 32 | u64::from(hash);
        let is_same =
            |&(id, other): &(u32, u32)| other == hash && *self.names[id as usize] == *name;
        let entry = self
            .table
            .entry(widen(hash), is_same, |entry| widen(entry.1));
        let entry = entry.or_insert_with(|| {
            self.names.push(name.into());
            (self.names.len() as u32 - 1, hash)
        });
        entry.get().0
    }
}

fn check_version(path: &Path) -> Result<(), Error> {
    match lines(&read_if_present(path)?)
        .next()
        .map(|(_, text)| String::from_utf8_lossy(text.trim_ascii()))
    {
        Some(found) if !VERSIONS.contains(&&*found) => Err(Error::Version {
            path: path.to_owned(),
            found: found.into_owned(),
        }),
        _ => Ok(()),
    }
}

fn read_if_present(path: &Path) -> Result<Vec<u8>, Error> {
    match fs::read(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        result => result.map_err(Error::io(path)),
    }
}

/// The lines that are not blank, numbered from 1.
fn lines(contents: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let contents = contents
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(contents);
    let lines = contents
        .split(|&byte| byte == b'\n')
        .map(|line| line.strip_suffix(b"\r").unwrap_or(line));
    (1..)
        .zip(lines)
        .filter(|(_, line)| !line.trim_ascii().is_empty())
}

//! Writing `.facts` and `.csv` files.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use tempfile::TempDir;

use super::{ADMITS, BRANCH, Error, LABEL, LABELS, Names, VERSION_FILE, VERSIONS};
use crate::{Graph, INPUTS, Kind, Label, Node, OUTPUTS, Relation, Solution};

/// Writes `NAME.facts` for each input relation, creating `folder` if need be.
pub fn write_facts(folder: &Path, graph: &Graph, names: &Names) -> Result<(), Error> {
    let mut writer = Writer::create(folder)?;
    writer.facts(graph, names)?;
    writer.commit()
}

/// Writes `NAME.csv` for each solved relation, creating `folder` if need be.
pub fn write_solution(folder: &Path, solution: &Solution, names: &Names) -> Result<(), Error> {
    let mut writer = Writer::create(folder)?;
    writer.solution(solution, names)?;
    writer.commit()
}

/// Soufflé declarations that load the files of [`write_facts`] and [`write_solution`].
///
/// `any_usage` and `any_source` are both given and solved; the solved ones, which contain the others, are loaded.
pub fn schema() -> String {
    fn declare(name: &str, columns: impl Iterator<Item = String>, extension: &str) -> String {
        let columns = columns.collect::<Vec<_>>().join(", ");
        format!(".decl {name}({columns})\n.input {name}(filename=\"{name}.{extension}\")\n")
    }
    fn of_ids<T>(relation: &Relation<T>, extension: &str) -> String {
        let columns = relation.columns.iter();
        declare(
            relation.name,
            columns.map(|it| format!("{}: {:?}", it.name, it.kind)),
            extension,
        )
    }
    let mut text =
        String::from(".type Node <: symbol\n.type Field <: symbol\n.type Cofield <: symbol\n");
    text.push_str(".type Filter <: symbol\n.type Label <: number\n\n");
    let only_given = INPUTS
        .iter()
        .filter(|input| OUTPUTS.iter().all(|output| output.name != input.name));
    text.extend(only_given.map(|relation| of_ids(relation, "facts")));
    text.extend(OUTPUTS.iter().map(|relation| of_ids(relation, "csv")));
    for ((name, columns), extension) in [
        (LABEL, "facts"),
        (BRANCH, "facts"),
        (ADMITS, "facts"),
        (LABELS, "csv"),
    ] {
        let typed = columns.iter().map(|&column| match column {
            "label" => "label: Label".into(),
            "filter" => "filter: Filter".into(),
            _ => format!("{column}: Node"),
        });
        text += &declare(name, typed, extension);
    }
    text
}

/// A batch of files, none of which appears in its folder until all are complete.
///
/// Dropping it without [`commit`](Self::commit) leaves the folder's files as they were.
#[derive(Debug)]
pub struct Writer {
    folder: PathBuf,
    staging: TempDir,
    files: Vec<String>,
    has_tests: bool,
}

impl Writer {
    /// Starts a batch, creating `folder` if need be.
    pub fn create(folder: &Path) -> Result<Self, Error> {
        fs::create_dir_all(folder).map_err(Error::io(folder))?;
        let staging = TempDir::with_prefix_in(".windrow-", folder).map_err(Error::io(folder))?;
        Ok(Self {
            folder: folder.to_owned(),
            staging,
            files: Vec::new(),
            has_tests: false,
        })
    }

    /// Adds `NAME.facts` for each input relation.
    pub fn facts(&mut self, graph: &Graph, names: &Names) -> Result<(), Error> {
        (INPUTS.iter()).try_for_each(|relation| self.relation(relation, "facts", graph, names))?;
        self.has_tests |= graph.has_tests();
        self.labels(
            &format!("{}.facts", LABEL.0),
            graph.labels().iter().copied(),
            names,
        )?;
        self.branches(graph, names)
    }

    /// Adds `NAME.csv` for each solved relation.
    pub fn solution(&mut self, solution: &Solution, names: &Names) -> Result<(), Error> {
        (OUTPUTS.iter())
            .try_for_each(|relation| self.relation(relation, "csv", solution, names))?;
        let labelled = (0..solution.node_count() as u32)
            .map(Node)
            .flat_map(|node| {
                let labels = solution.labels(node).unwrap_or_default();
                labels.iter().map(move |label| (node, label))
            });
        self.labels(&format!("{}.csv", LABELS.0), labelled, names)
    }

    fn labels(
        &mut self,
        file: &str,
        rows: impl Iterator<Item = (Node, Label)>,
        names: &Names,
    ) -> Result<(), Error> {
        let nodes = &names.tables[Kind::Node as usize];
        let mut rows: Vec<_> = rows
            .map(|(node, label)| (nodes.rank(node.0), label))
            .collect();
        rows.par_sort_unstable();
        rows.dedup();
        self.has_tests |= !rows.is_empty();
        self.file(file, |out| {
            rows.into_iter().try_for_each(|(rank, label)| {
                out.write_all(&nodes.sorted[rank as usize])?;
                writeln!(out, "\t{label}")
            })
        })
    }

    /// A filter is named after the labels that it admits.
    fn branches(&mut self, graph: &Graph, names: &Names) -> Result<(), Error> {
        let (nodes, mut filters) = (&names.tables[Kind::Node as usize], BTreeMap::new());
        let mut rows = Vec::new();
        for it in graph.branches() {
            filters
                .entry(it.admitted)
                .or_insert_with(|| it.admitted.to_string());
            rows.push((
                [it.arm, it.parent, it.subject].map(|node| nodes.rank(node.0)),
                it.admitted,
            ));
        }
        rows.par_sort_unstable();
        rows.dedup();
        self.file(&format!("{}.facts", BRANCH.0), |out| {
            for (ranks, admitted) in rows {
                for rank in ranks {
                    out.write_all(&nodes.sorted[rank as usize])?;
                    out.write_all(b"\t")?;
                }
                writeln!(out, "{}", filters[&admitted])?;
            }
            Ok(())
        })?;
        self.file(&format!("{}.facts", ADMITS.0), |out| {
            filters.iter().try_for_each(|(labels, name)| {
                labels
                    .iter()
                    .try_for_each(|label| writeln!(out, "{name}\t{label}"))
            })
        })
    }

    /// Adds a file of the caller's own.
    pub fn file(
        &mut self,
        name: &str,
        write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
    ) -> Result<(), Error> {
        let destination = self.folder.join(name);
        let stage = || {
            // Found now, this does not stop `commit` half way.
            if destination.is_dir() {
                return Err(io::ErrorKind::IsADirectory.into());
            }
            let mut out = BufWriter::with_capacity(
                1 << 16,
                File::create_new(self.staging.path().join(name))?,
            );
            write(&mut out)?;
            out.flush()
        };
        stage().map_err(Error::io(&destination))?;
        self.files.push(name.to_owned());
        Ok(())
    }

    /// Moves the files into the folder, replacing those of the same names.
    pub fn commit(mut self) -> Result<(), Error> {
        let version = VERSIONS[usize::from(self.has_tests)];
        self.file(VERSION_FILE, |out| writeln!(out, "{version}"))?;
        self.files.iter().try_for_each(|name| {
            let destination = self.folder.join(name);
            fs::rename(self.staging.path().join(name), &destination)
                .map_err(Error::io(&destination))
        })
    }

    /// Rows are sorted by name, so that the file does not depend on how the ids were numbered.
    fn relation<T>(
        &mut self,
        relation: &Relation<T>,
        extension: &str,
        of: &T,
        names: &Names,
    ) -> Result<(), Error> {
        let tables: Vec<_> = relation
            .columns
            .iter()
            .map(|column| &names.tables[column.kind as usize])
            .collect();
        let mut rows = (relation.rows)(of);
        for row in &mut rows {
            row.iter_mut()
                .zip(&tables)
                .for_each(|(id, table)| *id = table.rank(*id));
        }
        rows.par_sort_unstable();
        rows.dedup();
        self.file(&format!("{}.{extension}", relation.name), |out| {
            for row in rows {
                for (column, table) in tables.iter().enumerate() {
                    out.write_all(&table.sorted[row[column] as usize])?;
                    out.write_all(if column + 1 == tables.len() {
                        b"\n"
                    } else {
                        b"\t"
                    })?;
                }
            }
            Ok(())
        })
    }
}

//! Writing `.facts` and `.csv` files.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use tempfile::TempDir;

use super::{Error, Names, VERSION, VERSION_FILE};
use crate::{Graph, INPUTS, OUTPUTS, Relation, Solution};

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
    fn declare<T>(relation: &Relation<T>, extension: &str) -> String {
        let name = relation.name;
        let columns: Vec<_> = relation
            .columns
            .iter()
            .map(|it| format!("{}: {:?}", it.name, it.kind))
            .collect();
        format!(
            ".decl {name}({})\n.input {name}(filename=\"{name}.{extension}\")\n",
            columns.join(", ")
        )
    }
    let mut text =
        String::from(".type Node <: symbol\n.type Field <: symbol\n.type Cofield <: symbol\n\n");
    let only_given = INPUTS
        .iter()
        .filter(|input| OUTPUTS.iter().all(|output| output.name != input.name));
    text.extend(only_given.map(|relation| declare(relation, "facts")));
    text.extend(OUTPUTS.iter().map(|relation| declare(relation, "csv")));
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
}

impl Writer {
    /// Starts a batch, creating `folder` if need be.
    pub fn create(folder: &Path) -> Result<Self, Error> {
        fs::create_dir_all(folder).map_err(Error::io(folder))?;
        let staging = TempDir::with_prefix_in(".windrow-", folder).map_err(Error::io(folder))?;
        let mut writer = Self {
            folder: folder.to_owned(),
            staging,
            files: Vec::new(),
        };
        writer.file(VERSION_FILE, |out| writeln!(out, "{VERSION}"))?;
        Ok(writer)
    }

    /// Adds `NAME.facts` for each input relation.
    pub fn facts(&mut self, graph: &Graph, names: &Names) -> Result<(), Error> {
        INPUTS
            .iter()
            .try_for_each(|relation| self.relation(relation, "facts", graph, names))
    }

    /// Adds `NAME.csv` for each solved relation.
    pub fn solution(&mut self, solution: &Solution, names: &Names) -> Result<(), Error> {
        OUTPUTS
            .iter()
            .try_for_each(|relation| self.relation(relation, "csv", solution, names))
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
    pub fn commit(self) -> Result<(), Error> {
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

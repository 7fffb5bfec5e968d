//! The outputs of rules, as files or on standard output.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use serde_json::json;
use windrow::report::text::{BOLD, DIM, PLAIN, Table, count, styled};
use windrow_datalog::{Answer, Derivation, File, Relation, Rows, Rules, Type, Value};

use super::super::scratch::{Scratch, uninterrupted};
use super::{Failure, output};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum Format {
    /// Columns that line up
    Table,
    /// RFC 4180, with a header, and an empty line between relations
    Csv,
    /// One object
    Json,
}

pub(super) struct Results<'a> {
    rules: &'a Rules,
    format: Format,
    folder: Option<&'a Path>,
    files: Vec<(&'a Relation, &'a File, PathBuf)>,
    printed: Vec<&'a Relation>,
}

fn lines(
    relation: &Relation,
    rows: &Rows,
    has_header: bool,
    delimiter: &str,
    cell: impl Fn(&mut String, Value),
) -> String {
    let mut text = String::new();
    let mut line = |row: &mut dyn Iterator<Item = Value>| {
        for (index, value) in row.enumerate() {
            text.push_str(if index > 0 { delimiter } else { "" });
            cell(&mut text, value);
        }
        text.push_str(if relation.columns.is_empty() {
            "()\n"
        } else {
            "\n"
        });
    };
    if has_header && !relation.columns.is_empty() {
        line(&mut relation.columns.iter().map(|it| Value::Symbol(&it.0)));
    }
    rows.iter().for_each(|mut it| line(&mut it));
    text
}

fn plain(text: &mut String, value: Value) {
    match value {
        Value::Symbol(symbol) => text.push_str(symbol),
        _ => _ = write!(text, "{value}"),
    }
}

fn quoted(text: &mut String, value: Value) {
    match value {
        Value::Symbol(it) if it.is_empty() || it.contains([',', '"', '\r', '\n']) => {
            _ = write!(text, "\"{}\"", it.replace('"', "\"\""))
        }
        _ => plain(text, value),
    }
}

/// Nothing in it can move a terminal's cursor.
fn harmless(text: &str) -> String {
    text.chars()
        .flat_map(|it| {
            it.escape_default()
                .filter(move |_| it.is_control())
                .chain(Some(it).filter(|it| !it.is_control()))
        })
        .collect()
}

fn table(relation: &Relation, rows: &Rows) -> String {
    let mut table = Table::new(
        &relation
            .columns
            .iter()
            .map(|it| if it.1 == Type::Symbol { '<' } else { '>' })
            .collect::<String>(),
    );
    if !relation.columns.is_empty() {
        table.row(DIM, relation.columns.iter().map(|it| &it.0));
        rows.iter()
            .for_each(|row| table.row(PLAIN, row.map(|it| harmless(&it.to_string()))));
    }
    format!(
        "{}: {}\n{}",
        styled(BOLD, &relation.name),
        count(rows.len(), "row"),
        table.render()
    )
}

fn json_of(value: Value) -> serde_json::Value {
    match value {
        Value::Symbol(it) => it.into(),
        // Its shortest spelling is kept. An infinity has no number.
        _ => serde_json::from_str(&value.to_string()).unwrap_or_else(|_| value.to_string().into()),
    }
}

fn json_of_derivation(derivation: &Derivation) -> serde_json::Value {
    let inferences = derivation.inferences.iter().map(|it| {
        let rule = it.rule.as_ref().map(|it| json!({ "file": it.file.display().to_string(), "line": it.line }));
        let row: Vec<_> = it.row.iter().copied().map(json_of).collect();
        json!({ "relation": it.relation, "row": row, "rule": rule, "premises": it.premises, "absences": it.absences })
    });
    inferences.collect()
}

impl<'a> Results<'a> {
    /// `read` are the files that must not be overwritten.
    pub(super) fn new(
        rules: &'a Rules,
        folder: Option<&'a Path>,
        format: Format,
        read: &[PathBuf],
    ) -> Result<Self, Failure> {
        let mut results = Self {
            rules,
            format,
            folder,
            files: Vec::new(),
            printed: Vec::new(),
        };
        for relation in rules.relations() {
            let files = relation
                .outputs
                .iter()
                .filter(|it| !it.is_standard_output)
                .filter_map(|it| Some((relation, it, folder?.join(&it.name))));
            results.files.extend(files);
            results.printed.extend(
                relation
                    .outputs
                    .iter()
                    .any(|it| folder.is_none() || it.is_standard_output)
                    .then_some(relation),
            );
        }
        for (index, (.., path)) in results.files.iter().enumerate() {
            output::keep_inputs(read, path)?;
            if path.is_dir() || results.files[..index].iter().any(|it| it.2 == *path) {
                return Err(Failure::Write(
                    path.clone(),
                    std::io::Error::other("a folder or another output has that name"),
                ));
            }
        }
        Ok(results)
    }

    pub(super) fn write(&self, answer: &Answer, explained: &[String]) -> Result<(), Failure> {
        let derivations: Vec<_> = explained
            .iter()
            .map(|it| answer.explain_text(it))
            .collect::<Result<_, _>>()?;
        self.save(answer)?;
        if self
            .rules
            .relations()
            .all(|it| it.outputs.is_empty() && !it.prints_size)
            && explained.is_empty()
        {
            output::note("the rules have no .output or .printsize");
        }
        let printed = self.printed.iter().filter(|_| explained.is_empty());
        let printed: Vec<_> = printed
            .map(|&it| Ok((it, answer.rows(&it.name)?)))
            .collect::<Result<_, Failure>>()?;
        let sized = self
            .rules
            .relations()
            .filter(|it| it.prints_size && explained.is_empty());
        let sizes: Vec<_> = sized
            .map(|it| Ok((&it.name, answer.size(&it.name)?)))
            .collect::<Result<_, Failure>>()?;
        if self.format == Format::Json {
            let relations = printed.iter().map(|(relation, rows)| {
                let rows: Vec<Vec<_>> = rows.iter().map(|it| it.map(json_of).collect()).collect();
                json!({ "name": relation.name, "columns": relation.columns.iter().map(|it| &it.0).collect::<Vec<_>>(), "rows": rows })
            });
            return output::print_json(&json!({
                "relations": relations.collect::<Vec<_>>(),
                "sizes": sizes.iter().map(|it| json!({ "name": it.0, "size": it.1 })).collect::<Vec<_>>(),
                "derivations": derivations.iter().map(json_of_derivation).collect::<Vec<_>>(),
            }));
        }
        let relations = printed.iter().map(|(relation, rows)| match self.format {
            Format::Csv => lines(relation, rows, true, ",", quoted),
            _ => table(relation, rows),
        });
        let sizes: String = sizes
            .iter()
            .map(|(name, size)| format!("{name}\t{size}\n"))
            .collect();
        let parts = relations
            .chain(derivations.iter().map(Derivation::to_string))
            .chain(Some(sizes).filter(|it| !it.is_empty()));
        let text = parts.collect::<Vec<_>>().join("\n");
        if self.format == Format::Csv {
            output::write(None, text.as_bytes())
        } else {
            output::print(&text)
        }
    }

    /// Every file is complete before any is moved into place.
    fn save(&self, answer: &Answer) -> Result<(), Failure> {
        let Some(folder) = self.folder.filter(|_| !self.files.is_empty()) else {
            return Ok(());
        };
        let scratch = fs::create_dir_all(folder)
            .and_then(|()| Scratch::new(folder))
            .map_err(|cause| Failure::Write(folder.into(), cause))?;
        let staged = |index: usize| scratch.path().join(index.to_string());
        for (index, (relation, file, path)) in self.files.iter().enumerate() {
            let text = lines(
                relation,
                &answer.rows(&relation.name)?,
                file.has_header,
                &file.delimiter,
                plain,
            );
            let written = fs::create_dir_all(path.parent().unwrap_or(folder))
                .and_then(|()| fs::write(staged(index), text));
            written.map_err(|cause| Failure::Write(path.clone(), cause))?;
        }
        let publish = |(index, (.., path)): (_, &(_, _, PathBuf))| {
            fs::rename(staged(index), path).map_err(|cause| Failure::Write(path.clone(), cause))
        };
        uninterrupted(|| self.files.iter().enumerate().try_for_each(publish))
    }
}

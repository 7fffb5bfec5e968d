//! The tuples that a run starts from.

use std::fs;
use std::path::Path;

use cranelift_entity::SecondaryMap;

use crate::functions::Types;
use crate::rules::RelationId;
use crate::run::Shared;
use crate::values::{Interner, Symbols, Word};
use crate::{Answer, Error, File, Options, Place, Problem, Relation, Rules, Value};

/// Rules, with what is given to them.
pub struct Facts {
    rules: Rules,
    symbols: Interner,
    words: SecondaryMap<RelationId, Vec<Word>>,
    /// The relation that was last added to, which saves looking up its name.
    last: Option<RelationId>,
}

impl Relation {
    pub(crate) fn check(&self, row: &[Value]) -> Result<(), Problem> {
        self.check_arity(row.len())?;
        let Some((value, ty)) = row.iter().zip(self.types()).find(|it| it.0.ty() != it.1) else {
            return Ok(());
        };
        let [found, wanted] = [value.ty(), ty].map(|it| Types::of(it).words());
        Err(Problem::Type {
            what: format!("`{}`", value.quoted()),
            found,
            wanted,
        })
    }
}

impl Facts {
    /// Only those that are written among the rules.
    pub fn new(rules: &Rules) -> Self {
        let mut words = SecondaryMap::<_, Vec<_>>::new();
        rules
            .0
            .facts
            .iter()
            .for_each(|(relation, row)| words[*relation].extend(row));
        Self {
            rules: rules.clone(),
            symbols: rules.0.symbols.clone(),
            words,
            last: None,
        }
    }

    /// Adds a tuple to a relation.
    pub fn add(&mut self, relation: &str, row: &[Value]) -> Result<(), Error> {
        let program = &self.rules.0;
        let id = self
            .last
            .filter(|&it| program.relations[it].name == relation)
            .map_or_else(|| program.find(relation), Ok)?;
        self.last = Some(id);
        program.relations[id].check(row).map_err(Error::Request)?;
        self.words[id].extend(
            row.iter()
                .map(|&it| self.symbols.word(it))
                .chain(row.is_empty().then_some(0)),
        );
        Ok(())
    }

    /// Adds what a relation's `.input` files in a folder hold.
    pub fn read(&mut self, relation: &str, folder: &Path) -> Result<(), Error> {
        let program = self.rules.0.clone();
        let relation = &program.relations[program.find(relation)?];
        relation
            .inputs
            .iter()
            .try_for_each(|it| self.read_file(relation, it, &folder.join(&it.name)))
    }

    fn read_file(&mut self, relation: &Relation, file: &File, path: &Path) -> Result<(), Error> {
        let whole = fs::read_to_string(path).map_err(|cause| Error::Read(path.into(), cause))?;
        let text = whole.trim_start_matches('\u{feff}');
        let fault = |part: &str, problem| {
            Error::At(
                Place::new(
                    path.into(),
                    text,
                    part.as_ptr().addr() - text.as_ptr().addr(),
                )
                .into(),
                problem,
            )
        };
        let (mut cells, mut row) = (Vec::new(), Vec::new());
        for line in text
            .lines()
            .filter(|it| !it.trim().is_empty())
            .skip(file.has_header.into())
        {
            cells.clear();
            match file.delimiter.as_bytes() {
                _ if relation.columns.is_empty() && line.trim() == "()" => {}
                &[byte] => cells.extend(line.split(char::from(byte))),
                _ => cells.extend(line.split(&file.delimiter)),
            }
            relation
                .check_arity(cells.len())
                .map_err(|it| fault(line, it))?;
            row.clear();
            for (&cell, ty) in cells.iter().zip(relation.types()) {
                row.push(ty.parse(cell).ok_or_else(|| {
                    fault(cell, Problem::Number(cell.escape_debug().to_string(), ty))
                })?);
            }
            self.add(&relation.name, &row)?;
        }
        Ok(())
    }

    /// Runs the rules, as far as their outputs need.
    pub fn solve(self, options: &Options) -> Result<Answer, Error> {
        Shared::new(
            self.rules.0,
            self.words,
            Symbols::new(self.symbols),
            options.clone(),
        )
        .solve()
    }
}

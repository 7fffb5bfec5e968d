//! From syntax to checked rules.

mod lower;
mod strata;
mod types;
mod variables;

use cranelift_entity::SecondaryMap;
use hashbrown::HashMap;

use self::types::{TypeId, TypeTable};
use crate::rules::{Program, RelationId};
use crate::syntax::{Fault, Item, Name, Storage};
use crate::{File, Problem, Relation};

type Checked<T> = Result<T, Fault>;

struct Checker<'a> {
    program: &'a mut Program,
    types: TypeTable,
    known: HashMap<&'a str, &'a [(Name, Name)]>,
    columns: SecondaryMap<RelationId, Vec<TypeId>>,
}

fn declarations(items: &[Item]) -> impl Iterator<Item = (&Name, &[(Name, Name)])> {
    items.iter().filter_map(|item| match item {
        Item::Relation(name, columns) => Some((name, &columns[..])),
        _ => None,
    })
}

pub(crate) fn program(known: &[Item], items: &[Item], program: &mut Program) -> Checked<()> {
    let mut checker = Checker {
        program,
        types: TypeTable::new(known, items)?,
        known: declarations(known).map(|it| (&*it.0.text, it.1)).collect(),
        columns: SecondaryMap::new(),
    };
    for (name, columns) in declarations(items) {
        checker.declare(name, columns)?;
    }
    for item in items {
        match item {
            Item::Input(name, storage) => checker.input(name, storage)?,
            Item::Output(name, storage) => {
                let (relation, file) = (checker.relation(name)?, storage.file_for(name, "csv"));
                let outputs = &mut checker.program.relations[relation].outputs;
                outputs.extend(Some(file).filter(|it| !outputs.contains(it)));
            }
            Item::PrintSize(name) => {
                let relation = checker.relation(name)?;
                checker.program.relations[relation].prints_size = true;
            }
            Item::Clause(heads, body) => heads
                .iter()
                .try_for_each(|head| checker.clause(head, body))?,
            Item::Type(..) | Item::Relation(..) | Item::Include(_) => {}
        }
    }
    checker.program.strata = strata::of(checker.program)?;
    Ok(())
}

impl Storage {
    fn file_for(&self, relation: &Name, extension: &str) -> File {
        let mut file = self.file.clone();
        if !self.is_named {
            file.name = format!("{}.{extension}", relation.text).into();
        }
        file
    }
}

impl Checker<'_> {
    fn declare(&mut self, name: &Name, columns: &[(Name, Name)]) -> Checked<RelationId> {
        let types: Vec<_> = columns
            .iter()
            .map(|it| self.types.find(&it.1))
            .collect::<Checked<_>>()?;
        let names = columns.iter().map(|it| it.0.text.clone());
        let id = self.program.relations.push(Relation {
            name: name.text.clone(),
            columns: names
                .zip(types.iter().map(|&it| self.types.base(it)))
                .collect(),
            is_known: false,
            inputs: Vec::new(),
            outputs: Vec::new(),
            prints_size: false,
        });
        self.columns[id] = types;
        match self.program.names.insert(name.text.clone(), id) {
            Some(_) => Err((name.at, Problem::Redeclared(name.text.clone()))),
            None => Ok(id),
        }
    }

    fn relation(&mut self, name: &Name) -> Checked<RelationId> {
        if let Some(&id) = self.program.names.get(&name.text) {
            return Ok(id);
        }
        let Some(&columns) = self.known.get(&*name.text) else {
            let names =
                (self.program.names.keys().map(String::as_str)).chain(self.known.keys().copied());
            return Err((name.at, Problem::unknown("relation", &name.text, names)));
        };
        let id = self.declare(name, columns)?;
        self.program.relations[id].is_known = true;
        Ok(id)
    }

    fn input(&mut self, name: &Name, storage: &Storage) -> Checked<()> {
        let id = self.relation(name)?;
        let relation = &mut self.program.relations[id];
        if let Some(columns) = self.known.get(&*name.text).filter(|_| !storage.is_named) {
            let types = columns
                .iter()
                .map(|it| self.types.find(&it.1).ok().map(|it| self.types.base(it)));
            relation.is_known = types.eq(relation.types().map(Some));
        }
        relation.inputs.push(storage.file_for(name, "facts"));
        Ok(())
    }
}

//! What the flow analysis of some executables says, by place in the source.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};
use windrow_analysis::{Analysis, Meaning};
use windrow_bytecode::typed::{Literal, Point, Record, Span};
use windrow_ir::{Body, EntitySet, Name, Prim, Program, Simple, StaticData, Symbol};
use windrow_rules::Node;

use super::Project;
use super::index::Index;
use crate::Subject;
use crate::check::span;

type Literals = Vec<Option<Literal>>;

#[derive(Clone, Default)]
pub struct Runs {
    /// Whether each function can run, by its file, start and name.
    functions: BTreeMap<(Name, Point, Name), bool>,
    /// Which fields are read of the blocks of a size that are built at a place.
    blocks: HashMap<(Span, usize), Vec<bool>>,
    /// The same for constants, which have no place, by their unit and size.
    constants: HashMap<(Name, usize), HashMap<Literals, Vec<bool>>>,
}

fn literals(program: &Program, fields: &[Simple]) -> Literals {
    let literal = |field: &Simple| match *field {
        Simple::Int(number) => Some(Literal::Int(number)),
        Simple::Symbol(symbol) if let StaticData::String(bytes) = &program.symbols[symbol].data => {
            Some(Literal::String(bytes[..].into()))
        }
        _ => None,
    };
    fields.iter().map(literal).collect()
}

fn could_be(record: &Record, constant: &Literals) -> bool {
    (record.fields.iter().zip(constant))
        .all(|((_, written), found)| written.is_none() || written == found)
}

fn include(all: &mut Vec<bool>, more: &[bool]) {
    all.resize(more.len(), false);
    all.iter_mut()
        .zip(more)
        .for_each(|(all, more)| *all |= more);
}

/// The constant blocks that a body names, and those in them.
fn constant_blocks<'a>(program: &'a Program, body: &Body) -> Vec<(Symbol, &'a [Simple])> {
    let lists =
        (body.bindings().iter().map(|it| it.args)).chain(body.conts.values().map(|it| it.operands));
    let mut pending: Vec<Simple> = lists.flat_map(|list| &body[list]).copied().collect();
    let (mut seen, mut blocks) = (HashSet::new(), Vec::new());
    while let Some(operand) = pending.pop() {
        if let Simple::Symbol(symbol) = operand
            && let StaticData::Block(_, _, fields) = &program.symbols[symbol].data
            && seen.insert(symbol)
        {
            pending.extend(fields);
            blocks.push((symbol, &fields[..]));
        }
    }
    blocks
}

impl Runs {
    /// Those of the units that are wanted.
    pub fn of(program: &Program, analysis: &Analysis, is_wanted: impl Fn(&Name) -> bool) -> Self {
        let mut runs = Self::default();
        let mut wanted = EntitySet::new();
        (program.units.iter().filter(|it| is_wanted(&it.1.name)))
            .for_each(|it| _ = wanted.insert(it.0));
        let read = |block, size| -> Vec<_> {
            (0..size as u32)
                .map(|at| analysis.is_field_used(block, at))
                .collect()
        };
        for (id, code) in program.codes.iter().filter(|it| wanted.contains(it.1.unit)) {
            let unit = &program.units[code.unit];
            if let Some(Span { file, start, .. }) = code
                .location
                .filter(|_| unit.init != id)
                .map(|it| span(program, it))
            {
                *runs
                    .functions
                    .entry((file, start, code.name.clone()))
                    .or_default() |= analysis.is_live(id);
            }
            for binding in code.body.bindings() {
                if let (Prim::MakeBlock(..), Some(location)) = (binding.prim, binding.location) {
                    let size = binding.args.len();
                    let known = runs
                        .blocks
                        .entry((span(program, location), size))
                        .or_default();
                    include(known, &read(analysis.nodes().var(id, binding.var), size));
                }
            }
            for (symbol, fields) in constant_blocks(program, &code.body) {
                let alike = runs
                    .constants
                    .entry((unit.name.clone(), fields.len()))
                    .or_default();
                let known = alike.entry(literals(program, fields)).or_default();
                include(known, &read(analysis.nodes().symbol(symbol), fields.len()));
            }
        }
        runs
    }

    pub fn merge(&mut self, other: &Self) {
        for (key, is_live) in &other.functions {
            *self.functions.entry(key.clone()).or_default() |= is_live;
        }
        for (key, read) in &other.blocks {
            include(self.blocks.entry(key.clone()).or_default(), read);
        }
        for (key, alike) in &other.constants {
            let own = self.constants.entry(key.clone()).or_default();
            alike.iter().for_each(|(literals, read)| {
                include(own.entry(literals.clone()).or_default(), read)
            });
        }
    }

    /// The name of each function that is written within a span, and whether it can run.
    fn within(&self, span: &Span) -> impl Iterator<Item = (&Name, bool)> {
        let key = |point| (span.file.clone(), point, Name::default());
        let range = key(span.start)..key(span.end.max(span.start));
        self.functions
            .range(range)
            .map(|(key, &is_live)| (&key.2, is_live))
    }

    pub(super) fn can_run(&self, span: &Span) -> bool {
        self.within(span).any(|it| it.1)
    }

    /// The compiler inlines some local functions, which then have no code of their own.
    pub(super) fn never_runs(&self, span: &Span, name: &Name) -> bool {
        let is_own = |code: &Name| {
            let code = code.as_bytes();
            (code.strip_suffix(b")").unwrap_or(code)).ends_with(name.as_bytes())
        };
        !self.can_run(span) && self.within(span).any(|it| is_own(it.0))
    }

    /// Which fields are read of what a record expression builds, if that can be found.
    pub(super) fn read_fields(&self, unit: &Name, record: &Record) -> Option<Vec<bool>> {
        let size = record.fields.len();
        if let Some(read) = self.blocks.get(&(record.span.clone(), size)) {
            return Some(read.clone());
        }
        let mut read = Vec::new();
        let alike = self
            .constants
            .get(&(unit.clone(), size))
            .filter(|_| record.is_constant)?;
        (alike.iter().filter(|it| could_be(record, it.0))).for_each(|it| include(&mut read, it.1));
        Some(read).filter(|it| !it.is_empty())
    }
}

/// The source names of the fields of each record that a project builds.
#[derive(Default)]
pub struct FieldNames<'a> {
    placed: HashMap<(&'a Span, usize), Vec<Option<String>>>,
    constant: HashMap<(&'a Name, usize), Vec<&'a Record>>,
}

impl<'a> FieldNames<'a> {
    pub fn of(project: &'a Project) -> Self {
        let (index, mut names) = (Index::new(project), Self::default());
        for source in &project.sources {
            for record in &source.outline.records {
                let name = |field: &(Span, _)| Some(index.name(*index.at(&field.0).first()?));
                let size = record.fields.len();
                names.placed.insert(
                    (&record.span, size),
                    record.fields.iter().map(name).collect(),
                );
                if record.is_constant {
                    names
                        .constant
                        .entry((&source.unit, size))
                        .or_default()
                        .push(record);
                }
            }
        }
        names
    }

    /// That of a cell, if its block is a record's and can be no other's.
    pub(crate) fn name(&self, subject: &Subject, cell: Node) -> Option<String> {
        let (program, Meaning::Cell(block, position)) = (subject.program, subject.meaning(cell))
        else {
            return None;
        };
        let name = |span, size| {
            self.placed
                .get(&(span, size))?
                .get(position as usize)?
                .clone()
        };
        match (subject.meaning(block), subject.binding(block)) {
            (_, Some((_, binding))) if matches!(binding.prim, Prim::MakeBlock(..)) => {
                let span = span(program, binding.location?);
                self.placed
                    .get(&(&span, binding.args.len()))?
                    .get(position as usize)?
                    .clone()
            }
            (Meaning::Symbol(symbol), _)
                if let StaticData::Block(_, _, fields) = &program.symbols[symbol].data =>
            {
                let (unit, found) = (
                    &program.units[subject.node_unit(block)?].name,
                    literals(program, fields),
                );
                let records = self.constant.get(&(unit, fields.len()))?.iter();
                let mut names = records
                    .filter(|it| could_be(it, &found))
                    .map(|it| name(&it.span, fields.len()));
                let first = names.next()?;
                first.clone().filter(|_| names.all(|other| other == first))
            }
            _ => None,
        }
    }
}

//! A unit's flow graph on its own, in a form that can be saved and joined with others.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde::{Deserialize, Serialize};
use windrow_ir::{EntityRef, Name, Program, Static, StaticData};
use windrow_rules::saved::{self, Payload, Problem, Saved};
use windrow_rules::{Field, Node};

use crate::accumulator::{Accumulator, Definition, Renaming};
use crate::traverse::accumulate;
use crate::{Access, Builtin, FirstUnitGraph, Precision};

/// What follows from a unit alone, whatever it is later joined with.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnitGraph {
    pub(crate) name: Vec<u8>,
    pub(crate) parts: Accumulator,
    pub(crate) exports: Vec<(Vec<u8>, Node)>,
    pub(crate) imports: Vec<(Vec<u8>, Node)>,
    pub(crate) shared_slots: Vec<(Vec<u8>, Field)>,
    pub(crate) value_slots: u32,
    pub(crate) function_slots: u32,
    /// One for each piece of code. Top-level code has none.
    pub(crate) function_names: Vec<Option<Vec<u8>>>,
    /// Whether it was read from version 1 of the format.
    pub(crate) is_migrated: bool,
}

impl UnitGraph {
    /// Traverses a verified program, which is usually one unit.
    pub fn of(program: &Program) -> Self {
        Self::with_precision(program, Precision::Functions)
    }

    /// Like [`of`](Self::of), with a choice of precision. Graphs of any precision can be joined.
    pub fn with_precision(program: &Program, precision: Precision) -> Self {
        let (parts, nodes) = accumulate(program, precision);
        let symbols = |wanted: fn(&Static) -> bool| {
            (program.symbols.iter())
                .filter(|(_, definition)| wanted(definition))
                .map(|(id, definition)| (definition.name.as_bytes().to_vec(), nodes.symbol(id)))
                .collect()
        };
        let shared_slots = program.shared_slots().map(|slot| {
            let name = program.slot_name(slot).as_bytes().to_vec();
            (name, Access::from(slot).field())
        });
        let function_names = program.codes.iter().map(|(id, code)| {
            (program.units[code.unit].init != id).then(|| code.name.as_bytes().to_vec())
        });
        Self {
            name: Self::name_of(program).as_bytes().to_vec(),
            parts,
            exports: symbols(|it| it.exported && it.data != StaticData::ImportedGlobal),
            imports: symbols(|it| it.data == StaticData::ImportedGlobal),
            shared_slots: shared_slots.collect(),
            value_slots: program.value_slots.len() as u32,
            function_slots: program.function_slots.len() as u32,
            function_names: function_names.collect(),
            is_migrated: false,
        }
    }

    pub(crate) fn name_of(program: &Program) -> Name {
        let last = program.units.values().next_back();
        last.map(|unit| unit.name.clone()).unwrap_or_default()
    }

    /// The name of the program's last unit.
    pub fn name(&self) -> Name {
        self.name[..].into()
    }

    /// The names of what it exports.
    pub fn exports(&self) -> impl Iterator<Item = Name> {
        self.exports.iter().map(|export| export.0[..].into())
    }

    /// The names of what it imports.
    pub fn imports(&self) -> impl Iterator<Item = Name> {
        self.imports.iter().map(|import| import.0[..].into())
    }

    /// How many ids it takes up in a joined graph.
    pub(crate) fn size(&self) -> usize {
        let slots = self.value_slots as usize + self.function_slots as usize;
        self.parts.graph.node_count() + self.parts.call_nodes.len() + slots
    }

    pub(crate) fn checksum(&self) -> u32 {
        // Stored solutions know a graph by the bytes that it had then.
        crc32fast::hash(&match self.parts.notes.has_arms {
            true => saved::to_bytes(self),
            false => saved::to_bytes(&FirstUnitGraph::of(self.clone())),
        })
    }
}

/// A renaming that changes nothing, and notes any id that the unit does not have.
struct Check<'a> {
    unit: &'a UnitGraph,
    is_sound: AtomicBool,
}

impl Check<'_> {
    fn require(&self, holds: bool) {
        if !holds {
            self.is_sound.store(false, Relaxed);
        }
    }

    fn nodes(&self, first: Node, count: usize) {
        self.require(first.index() + count <= self.unit.parts.graph.node_count());
    }
}

impl Renaming for Check<'_> {
    fn node(&self, node: Node) -> Node {
        self.nodes(node, 1);
        node
    }

    fn field(&self, field: Field) -> Field {
        self.require(match Access::checked(field) {
            Some(Access::Value(slot)) => slot.index() < self.unit.value_slots as usize,
            Some(Access::Function(slot)) => slot.index() < self.unit.function_slots as usize,
            other => other.is_some(),
        });
        field
    }

    fn code(&self, code: u32) -> u32 {
        self.require((code as usize) < self.unit.parts.codes.len());
        code
    }
}

impl Saved for UnitGraph {
    const KIND: &'static str = "unit graph";
    const VERSION: u32 = 2;

    fn migrate(version: u32, payload: Payload) -> Option<Result<Self, Problem>> {
        (version == 1).then(|| payload.decode::<FirstUnitGraph>().map(Self::from))
    }

    fn validate(&self) -> Result<(), Problem> {
        let (parts, is_sound) = (&self.parts, AtomicBool::new(true));
        let check = Check {
            unit: self,
            is_sound,
        };
        check.nodes(Node::new(0), Builtin::COUNT);
        Accumulator::default().append(&[(parts, &check)]);
        for (_, node) in self.exports.iter().chain(&self.imports) {
            check.nodes(*node, 1);
        }
        for (_, slot) in &self.shared_slots {
            check.field(*slot);
        }
        for (_, definition) in &parts.definitions {
            if let &Definition::Block { cells, size } = definition {
                check.nodes(cells, size as usize);
            }
        }
        for code in &parts.codes {
            check.nodes(code.function.code(), code.function.node_count());
        }
        check.require(
            parts
                .calls
                .iter()
                .all(|call| call.is_known_arity || call.arguments > 0),
        );
        let passed =
            (parts.calls.iter()).map(|call| call.arguments as usize + call.results as usize);
        check.require(passed.sum::<usize>() == parts.call_nodes.len());
        check.require(self.function_names.len() == parts.codes.len());
        check.require([0, parts.codes.len()].contains(&parts.notes.conflation.len()));
        check.require(!parts.extras.contains(&crate::nodes::Extra::Copy));
        // Symbols come first, then each function's nodes in turn, then those that were made up.
        let mut next = Builtin::COUNT;
        for function in parts.codes.iter().map(|code| code.function) {
            check.require(function.code().index() >= next);
            next = function.code().index() + function.node_count();
        }
        check.require(next + parts.extras.len() <= parts.graph.node_count());
        match check.is_sound.into_inner() {
            true => Ok(()),
            false => Err(Problem::Invalid(
                "a unit's graph names something that it lacks".into(),
            )),
        }
    }
}

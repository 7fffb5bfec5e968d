//! Drops the code, symbols, C functions and slots that nothing names, and renumbers the rest.

use rayon::prelude::*;
use windrow_ir::{
    Code, CodeId, EntityRef, EntitySet, ExternId, FunctionSlot, PrimaryMap, Program, SecondaryMap,
    SlotId, Symbol, ValueSlot,
};

use crate::mentions::{Mention, body_mentions, data_mentions};

#[derive(Clone, Copy)]
enum Item {
    Code(CodeId),
    Symbol(Symbol),
    Extern(ExternId),
    FunctionSlot(FunctionSlot),
    ValueSlot(ValueSlot),
}

impl From<Mention<'_>> for Item {
    fn from(mention: Mention) -> Self {
        match mention {
            Mention::Code(id) => Self::Code(*id),
            Mention::Symbol(id) => Self::Symbol(*id),
            Mention::Extern(id) => Self::Extern(*id),
            Mention::FunctionSlot(id) => Self::FunctionSlot(*id),
            Mention::ValueSlot(id) => Self::ValueSlot(*id),
        }
    }
}

#[derive(Default)]
struct Reached {
    codes: EntitySet<CodeId>,
    symbols: EntitySet<Symbol>,
    externs: EntitySet<ExternId>,
    function_slots: EntitySet<FunctionSlot>,
    value_slots: EntitySet<ValueSlot>,
}

fn reach(program: &mut Program) -> Reached {
    let codes = program.codes.values_mut().into_slice().par_iter_mut();
    let named: Vec<Vec<Item>> = codes
        .map(|code| {
            let mut items = Vec::new();
            body_mentions(&mut code.body, |mention| items.push(mention.into()));
            items
        })
        .collect();
    let exported = program.symbols.iter().filter(|entry| entry.1.exported);
    let mut work: Vec<Item> = exported.map(|entry| Item::Symbol(entry.0)).collect();
    work.extend(program.units.values().map(|unit| Item::Code(unit.init)));
    for mut slot in program.shared_slots() {
        work.push(slot_mention(&mut slot).into());
    }
    let mut reached = Reached::default();
    while let Some(item) = work.pop().or_else(|| lost_check(program, &reached)) {
        match item {
            Item::Code(id) if reached.codes.insert(id) => work.extend(&named[id.index()]),
            Item::Symbol(id) if reached.symbols.insert(id) => {
                data_mentions(&mut program.symbols[id].data, |mention| {
                    work.push(mention.into())
                });
            }
            Item::Code(_) | Item::Symbol(_) => {}
            Item::Extern(id) => _ = reached.externs.insert(id),
            Item::FunctionSlot(id) => _ = reached.function_slots.insert(id),
            Item::ValueSlot(id) => _ = reached.value_slots.insert(id),
        }
    }
    reached
}

/// A checked function of which no copy has been reached.
fn lost_check(program: &Program, reached: &Reached) -> Option<Item> {
    // A rebuild empties the copies that it finds dead.
    let has_check = |(_, code): &(_, &Code)| code.is_checked() && !code.body.conts.is_empty();
    let checked = program.codes.iter().filter(has_check);
    let (kept, lost): (Vec<_>, Vec<_>) = checked.partition(|it| reached.codes.contains(it.0));
    let is_alone = |(_, code): &(_, &Code)| !kept.iter().any(|other| other.1.is_copy_of(code));
    lost.into_iter().find(is_alone).map(|it| Item::Code(it.0))
}

pub(crate) fn slot_mention(slot: &mut SlotId) -> Mention<'_> {
    match slot {
        SlotId::Function(slot) => Mention::FunctionSlot(slot),
        SlotId::Value(slot) => Mention::ValueSlot(slot),
    }
}

/// Keeps the entries in `kept`, and gives each one's new id.
fn compact<K: EntityRef, V>(
    table: &mut PrimaryMap<K, V>,
    kept: &EntitySet<K>,
) -> SecondaryMap<K, K> {
    let mut renamed = SecondaryMap::with_default(K::new(0));
    for (id, entry) in std::mem::replace(table, PrimaryMap::with_capacity(table.len())) {
        if kept.contains(id) {
            renamed[id] = table.push(entry);
        }
    }
    renamed
}

/// Removes all that the units' top-level code, the exported symbols and code under a zero-alloc
/// check do not lead to.
pub fn prune(program: &mut Program) {
    let reached = reach(program);
    let (codes, symbols) = rayon::join(
        || compact(&mut program.codes, &reached.codes),
        || compact(&mut program.symbols, &reached.symbols),
    );
    let externs = compact(&mut program.externs, &reached.externs);
    let function_slots = compact(&mut program.function_slots, &reached.function_slots);
    let value_slots = compact(&mut program.value_slots, &reached.value_slots);
    let rename = |mention: Mention| match mention {
        Mention::Code(id) => *id = codes[*id],
        Mention::Symbol(id) => *id = symbols[*id],
        Mention::Extern(id) => *id = externs[*id],
        Mention::FunctionSlot(id) => *id = function_slots[*id],
        Mention::ValueSlot(id) => *id = value_slots[*id],
    };
    program
        .units
        .values_mut()
        .for_each(|unit| rename(Mention::Code(&mut unit.init)));
    program
        .symbols
        .values_mut()
        .for_each(|symbol| data_mentions(&mut symbol.data, rename));
    for (mut slot, link) in std::mem::take(&mut program.slot_links) {
        let is_kept = match slot {
            SlotId::Function(slot) => reached.function_slots.contains(slot),
            SlotId::Value(slot) => reached.value_slots.contains(slot),
        };
        rename(slot_mention(&mut slot));
        program.slot_links.extend(is_kept.then_some((slot, link)));
    }
    let bodies = program.codes.values_mut().into_slice().par_iter_mut();
    bodies.for_each(|code| body_mentions(&mut code.body, rename));
}

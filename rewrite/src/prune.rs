//! Drops the code, symbols, C functions and slots that nothing names, and renumbers the rest.

use rayon::prelude::*;
use windrow_ir::SlotId;
use windrow_ir::{
    CodeId, EntityRef, EntitySet, ExternId, FunctionSlot, PrimaryMap, Program, SecondaryMap,
    Symbol, ValueSlot,
};

use crate::mentions::{Mention, body_mentions, data_mentions};

#[derive(Default)]
struct Reached {
    codes: EntitySet<CodeId>,
    symbols: EntitySet<Symbol>,
    externs: EntitySet<ExternId>,
    function_slots: EntitySet<FunctionSlot>,
    value_slots: EntitySet<ValueSlot>,
    new_codes: Vec<CodeId>,
    new_symbols: Vec<Symbol>,
}

impl Reached {
    fn reach(&mut self, mention: Mention) {
        match mention {
            Mention::Code(&mut code) => self
                .new_codes
                .extend(self.codes.insert(code).then_some(code)),
            Mention::Symbol(&mut symbol) => {
                self.new_symbols
                    .extend(self.symbols.insert(symbol).then_some(symbol));
            }
            Mention::Extern(&mut function) => drop(self.externs.insert(function)),
            Mention::FunctionSlot(&mut slot) => drop(self.function_slots.insert(slot)),
            Mention::ValueSlot(&mut slot) => drop(self.value_slots.insert(slot)),
        }
    }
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
    for (id, entry) in std::mem::take(table) {
        if kept.contains(id) {
            renamed[id] = table.push(entry);
        }
    }
    renamed
}

/// Removes all that the units' top-level code and the exported symbols do not lead to.
pub fn prune(program: &mut Program) {
    let mut reached = Reached::default();
    program
        .units
        .values_mut()
        .for_each(|unit| reached.reach(Mention::Code(&mut unit.init)));
    for (mut symbol, _) in program
        .symbols
        .iter()
        .filter(|(_, definition)| definition.exported)
    {
        reached.reach(Mention::Symbol(&mut symbol));
    }
    for mut slot in program.shared_slots() {
        reached.reach(slot_mention(&mut slot));
    }
    loop {
        if let Some(code) = reached.new_codes.pop() {
            body_mentions(&mut program.codes[code].body, |mention| {
                reached.reach(mention)
            });
        } else if let Some(symbol) = reached.new_symbols.pop() {
            data_mentions(&mut program.symbols[symbol].data, |mention| {
                reached.reach(mention)
            });
        } else {
            break;
        }
    }

    let codes = compact(&mut program.codes, &reached.codes);
    let symbols = compact(&mut program.symbols, &reached.symbols);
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

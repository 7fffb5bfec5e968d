//! Puts units side by side in one program, and binds their imports to their exports.

use hashbrown::HashMap;
use rayon::prelude::*;
use windrow_ir::{
    EntityRef, Linkage, Name, Prim, Program, SecondaryMap, SlotId, SlotLink, StaticData, Symbol,
};

use crate::mentions::{Mention, body_mentions, data_mentions};
use crate::prune;
use crate::prune::slot_mention;

/// Why units do not make a program.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LinkError {
    /// This name has two exports.
    #[error("two units export {0}")]
    ExportedTwice(Name),
    /// This unit loads this global, which has no export.
    #[error("{0} imports {1}, which no unit exports; link it with the unit that does")]
    Unresolved(Name, Name),
    /// This unit loads this global before it has a value.
    #[error("{0} imports {1}, and so must come after the unit that exports it")]
    Order(Name, Name),
    /// This slot has no export.
    #[error("the slot {0} is imported, but no unit exports it")]
    UnresolvedSlot(Name),
    /// The import and the export of this slot differ.
    #[error("two units disagree on the kind or the offset of the slot {0}")]
    SlotMismatch(Name),
}

impl LinkError {
    /// The unit at fault, if it is known.
    pub fn unit(&self) -> Option<&Name> {
        match self {
            Self::Unresolved(unit, _) | Self::Order(unit, _) => Some(unit),
            _ => None,
        }
    }
}

fn shift<K: EntityRef>(id: &mut K, by: usize) {
    *id = K::new(id.index() + by);
}

fn rename(program: &mut Program, visit: impl Fn(Mention) + Copy + Sync + Send) {
    let codes = program.codes.values_mut().into_slice().par_iter_mut();
    codes.for_each(|code| body_mentions(&mut code.body, visit));
    for symbol in program.symbols.values_mut() {
        data_mentions(&mut symbol.data, visit);
    }
}

/// One program with all the units of `programs`, in order. Nothing connects them: each import is
/// still unknown and each export still escapes, so analysing it analyses each of them alone.
pub fn concatenate(programs: impl IntoIterator<Item = Program>) -> Program {
    let append = |mut whole: Program, mut part: Program| {
        let visit = |mention: Mention| match mention {
            Mention::Code(id) => shift(id, whole.codes.len()),
            Mention::Symbol(id) => shift(id, whole.symbols.len()),
            Mention::Extern(id) => shift(id, whole.externs.len()),
            Mention::FunctionSlot(id) => shift(id, whole.function_slots.len()),
            Mention::ValueSlot(id) => shift(id, whole.value_slots.len()),
        };
        rename(&mut part, visit);
        (part.units.values_mut()).for_each(|unit| visit(Mention::Code(&mut unit.init)));
        let mut links: Vec<_> = part.slot_links.into_iter().collect();
        links
            .iter_mut()
            .for_each(|link| visit(slot_mention(&mut link.0)));
        let owners = part
            .symbols
            .values_mut()
            .flat_map(|symbol| &mut symbol.unit);
        owners.for_each(|unit| shift(unit, whole.units.len()));
        for code in part.codes.values_mut() {
            shift(&mut code.unit, whole.units.len());
            if !part.locations.is_empty() {
                let relocate = |location| shift(location, whole.locations.len());
                let conts = code.body.conts.values_mut().map(|cont| &mut cont.location);
                conts
                    .chain([&mut code.location])
                    .flatten()
                    .for_each(relocate);
                (code.body.inlined_calls_mut().locations_mut())
                    .for_each(|id| shift(id, whole.locations.len()));
                for binding in code.body.bindings_mut() {
                    binding
                        .location
                        .iter_mut()
                        .for_each(|id| shift(id, whole.locations.len()));
                }
            }
        }
        macro_rules! extend {
            ($($table:ident),*) => {$(
                part.$table.into_iter().for_each(|(_, entry)| _ = whole.$table.push(entry));
            )*};
        }
        extend!(
            units,
            codes,
            symbols,
            externs,
            function_slots,
            value_slots,
            locations
        );
        whole.slot_links.extend(links);
        whole
    };
    programs.into_iter().reduce(append).unwrap_or_default()
}

/// Makes a whole program of [concatenated](concatenate) units: each import becomes its export,
/// and nothing is exported any more. Slots keep their settled offsets.
pub fn link(mut program: Program) -> Result<Program, LinkError> {
    let symbols = bind_symbols(&program)?;
    let slots = bind_slots(&mut program)?;
    let mut first = HashMap::new();
    let externs: Vec<_> = (program.externs.iter())
        .map(|(id, function)| *first.entry(function).or_insert(id))
        .collect();
    drop(first);
    rename(&mut program, |mention| match mention {
        Mention::Code(_) => {}
        Mention::Symbol(id) => *id = symbols[*id].unwrap_or(*id),
        Mention::Extern(id) => *id = externs[id.index()],
        Mention::FunctionSlot(id) => {
            if let Some(&SlotId::Function(export)) = slots.get(&SlotId::Function(*id)) {
                *id = export;
            }
        }
        Mention::ValueSlot(id) => {
            if let Some(&SlotId::Value(export)) = slots.get(&SlotId::Value(*id)) {
                *id = export;
            }
        }
    });
    (program.symbols.values_mut()).for_each(|symbol| symbol.exported = false);
    prune(&mut program);
    Ok(program)
}

/// The symbol that replaces each import, and each repeat of a predefined exception.
fn bind_symbols(program: &Program) -> Result<SecondaryMap<Symbol, Option<Symbol>>, LinkError> {
    let (mut exports, mut exceptions) = (HashMap::new(), HashMap::new());
    let mut bound = SecondaryMap::new();
    for (id, symbol) in &program.symbols {
        if let StaticData::Exception(exception) = symbol.data {
            bound[id] = Some(*exceptions.entry(exception).or_insert(id));
        }
        if symbol.exported
            && symbol.data == StaticData::Global
            && exports.insert(&symbol.name, id).is_some()
        {
            return Err(LinkError::ExportedTwice(symbol.name.clone()));
        }
    }
    for code in program.codes.values() {
        for binding in code.body.bindings() {
            if let Prim::GlobalLoad(id) = binding.prim
                && program.symbols[id].data == StaticData::ImportedGlobal
            {
                let (unit, name) = (&program.units[code.unit].name, &program.symbols[id].name);
                let Some(&export) = exports.get(name) else {
                    return Err(LinkError::Unresolved(unit.clone(), name.clone()));
                };
                if program.symbols[export].unit > Some(code.unit) {
                    return Err(LinkError::Order(unit.clone(), name.clone()));
                }
                bound[id] = Some(export);
            }
        }
    }
    Ok(bound)
}

/// The export of each imported slot. Only offsets are left in the program's links.
fn bind_slots(program: &mut Program) -> Result<HashMap<SlotId, SlotId>, LinkError> {
    let links = std::mem::take(&mut program.slot_links);
    let key = |slot| {
        (
            matches!(slot, SlotId::Value(_)),
            program.slot_name(slot).clone(),
        )
    };
    let kind = |slot| match slot {
        SlotId::Value(slot) => Some(program.value_slots[slot].kind),
        SlotId::Function(_) => None,
    };
    let mut exports = HashMap::new();
    for (&slot, _) in links
        .iter()
        .filter(|entry| entry.1.linkage == Linkage::Exported)
    {
        if exports.insert(key(slot), slot).is_some() {
            return Err(LinkError::ExportedTwice(key(slot).1));
        }
    }
    let (mut bound, mut offsets) = (HashMap::new(), HashMap::new());
    for (&slot, link) in &links {
        let owner = match link.linkage {
            Linkage::Imported => {
                *(exports.get(&key(slot))).ok_or_else(|| LinkError::UnresolvedSlot(key(slot).1))?
            }
            _ => slot,
        };
        let agrees = link
            .offset
            .is_none_or(|offset| *offsets.entry(owner).or_insert(offset) == offset);
        if !agrees || kind(slot) != kind(owner) {
            return Err(LinkError::SlotMismatch(key(slot).1));
        }
        bound.insert(slot, owner);
    }
    let settled = |offset| SlotLink {
        linkage: Linkage::Private,
        offset: Some(offset),
    };
    program.slot_links = offsets
        .into_iter()
        .map(|(slot, offset)| (slot, settled(offset)))
        .collect();
    Ok(bound)
}

//! Units, static data and C functions.

use std::iter::{empty, repeat_n};

use super::{Findings, Place, Violation, check_constant, check_kinds, field_kind};
use crate::{
    ArgumentUse, Body, CodeId, EntitySet, Extern, Kind, Offset, Outcome, Program, Simple, SlotId,
    Static, StaticData,
};

/// Also collects the units' initialisers.
pub(super) fn check(program: &Program, initialisers: &mut EntitySet<CodeId>) -> Findings {
    let mut findings = Findings::new();
    let mut note =
        |place, checked: Result<(), Violation>| findings.extend(checked.err().map(|v| (place, v)));
    for (id, unit) in &program.units {
        let body = &program.codes[unit.init].body;
        let params = body.params().iter().map(|&param| body.vars[param]);
        note(Place::Unit(id), check_kinds("parameter", empty(), params));
        if !initialisers.insert(unit.init) {
            note(Place::Unit(id), Err(Violation::InitialiserUsed(unit.init)));
        }
    }
    for (id, symbol) in &program.symbols {
        note(
            Place::Symbol(id),
            check_static(program, initialisers, symbol),
        );
    }
    for (id, function) in &program.externs {
        note(Place::Extern(id), check_extern(function));
    }
    for (&id, link) in &program.slot_links {
        note(Place::Slot(id), check_slot(program, id, link.offset));
    }
    findings
}

fn check_slot(program: &Program, id: SlotId, offset: Option<Offset>) -> Result<(), Violation> {
    // Laying a set out allocates for each of its words, so a forged offset must stay small.
    const LAST_START: u32 = 1 << 20;
    match offset {
        _ if program.is_shared(id) && program.slot_name(id).is_empty() => Err(Violation::Nameless),
        Some(Offset::Live { start, words }) if start > LAST_START || !(1..=3).contains(&words) => {
            Err(Violation::ImpossibleOffset(start, words))
        }
        _ => Ok(()),
    }
}

fn check_static(
    program: &Program,
    initialisers: &EntitySet<CodeId>,
    symbol: &Static,
) -> Result<(), Violation> {
    if symbol.name.is_empty() && (symbol.exported || symbol.data == StaticData::ImportedGlobal) {
        return Err(Violation::Nameless);
    }
    match symbol.data {
        StaticData::Block(tag, _, ref fields) if !fields.is_empty() => {
            let no_variables = Body::default();
            let found = fields.iter().map(|&field| no_variables.kind_of(field));
            check_kinds("field", repeat_n(field_kind(tag)?, fields.len()), found)?;
            fields
                .iter()
                .try_for_each(|&field| check_constant(program, field))
        }
        StaticData::Boxed(number, bits) => check_constant(program, Simple::Naked(number, bits)),
        StaticData::Closure(Some(code)) if initialisers.contains(code) => {
            Err(Violation::InitialiserUsed(code))
        }
        _ => Ok(()),
    }
}

fn check_extern(function: &Extern) -> Result<(), Violation> {
    if function.name.is_empty() {
        return Err(Violation::Nameless);
    }
    if function.result.is_vector() || function.params.iter().any(|param| param.0.is_vector()) {
        return Err(Violation::Rule(
            "a C function takes and gives vectors only in boxes",
        ));
    }
    let gives_value = function.result == Kind::Value;
    let copied = (Kind::Value, ArgumentUse::Copied);
    let fits = match function.outcome {
        Outcome::Unknown | Outcome::Never => true,
        Outcome::Int | Outcome::String | Outcome::Array => gives_value,
        Outcome::Number(number) => gives_value || function.result == Kind::Naked(number),
        Outcome::Copy => gives_value && function.params.contains(&copied),
    };
    fits.then_some(()).ok_or(Violation::OutcomeMismatch)
}

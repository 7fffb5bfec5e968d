//! Ids are in range, so that the other checks can index freely.

use std::fmt::Display;

use super::{Findings, Place, Violation};
use crate::{
    Binding, Body, Callee, Code, CodeId, Cont, EntityRef, LocationId, Prim, PrimaryMap, Program,
    Simple, SlotId, Span, StaticData, Terminator,
};

type Checked = Result<(), Violation>;

fn exist<K: EntityRef + Display, V>(
    table: &PrimaryMap<K, V>,
    ids: impl IntoIterator<Item = K>,
) -> Checked {
    match ids.into_iter().find(|&id| !table.is_valid(id)) {
        Some(id) => Err(Violation::OutOfRange(id.to_string())),
        None => Ok(()),
    }
}

fn list<T>(pool: &[T], span: Span<T>) -> Result<&[T], Violation> {
    pool.get(span.range()).ok_or(Violation::ForeignSpan)
}

pub(super) fn check_tables(program: &Program) -> Findings {
    let units = program.units.iter().filter_map(|(id, unit)| {
        Some((Place::Unit(id), exist(&program.codes, [unit.init]).err()?))
    });
    let symbols = program.symbols.iter().filter_map(|(id, symbol)| {
        let checked = exist(&program.units, symbol.unit).and_then(|()| match &symbol.data {
            StaticData::Closure(code) => exist(&program.codes, *code),
            StaticData::Block(_, _, fields) => fields.iter().try_for_each(|field| match *field {
                Simple::Var(_) => Err(Violation::VariableInStatic),
                Simple::Symbol(other) => exist(&program.symbols, [other]),
                _ => Ok(()),
            }),
            _ => Ok(()),
        });
        Some((Place::Symbol(id), checked.err()?))
    });
    let slots = program.slot_links.keys().filter_map(|&id| {
        let checked = match id {
            SlotId::Function(slot) => exist(&program.function_slots, [slot]),
            SlotId::Value(slot) => exist(&program.value_slots, [slot]),
        };
        Some((Place::Slot(id), checked.err()?))
    });
    units.chain(symbols).chain(slots).collect()
}

pub(super) fn check_code(program: &Program, id: CodeId) -> Findings {
    let code = &program.codes[id];
    let body = &code.body;
    let ranges = Ranges { program, body };
    let mut findings = Findings::new();
    let mut note = |place, checked: Checked| findings.extend(checked.err().map(|v| (place, v)));
    note(Place::Code(id), ranges.code(code));
    for (cont, data) in &body.conts {
        let params = list(&body.params, data.params);
        let params = params.and_then(|params| exist(&body.vars, params.iter().copied()));
        note(Place::Cont(id, cont), params);
        match list(&body.bindings, data.bindings) {
            Ok(bindings) => bindings
                .iter()
                .for_each(|binding| note(Place::Binding(id, binding.var), ranges.binding(binding))),
            Err(violation) => note(Place::Cont(id, cont), Err(violation)),
        }
        note(Place::Terminator(id, cont), ranges.terminator(cont));
    }
    findings
}

struct Ranges<'a> {
    program: &'a Program,
    body: &'a Body,
}

impl Ranges<'_> {
    fn code(&self, code: &Code) -> Checked {
        let Self { program, body } = *self;
        if body.conts.is_empty() {
            return Err(Violation::NoEntry);
        }
        if !body.var_names.is_sorted_by(|a, b| a.0 < b.0) {
            return Err(Violation::UnsortedNames);
        }
        exist(&body.vars, body.var_names.last().map(|entry| entry.0))?;
        exist(&program.units, [code.unit])?;
        exist(&program.locations, code.location)?;
        body.sets.values().try_for_each(|set| {
            exist(&program.value_slots, set.values.iter().copied())?;
            set.functions.iter().try_for_each(|function| {
                exist(&program.function_slots, [function.slot])?;
                exist(&program.codes, function.code)
            })
        })
    }

    fn operands(&self, operands: Span<Simple>, location: Option<LocationId>) -> Checked {
        exist(&self.program.locations, location)?;
        let operands = list(&self.body.operands, operands)?;
        operands.iter().try_for_each(|operand| match *operand {
            Simple::Var(var) => exist(&self.body.vars, [var]),
            Simple::Symbol(symbol) => exist(&self.program.symbols, [symbol]),
            _ => Ok(()),
        })
    }

    fn binding(&self, binding: &Binding) -> Checked {
        let Self { program, body } = *self;
        exist(&body.vars, [binding.var])?;
        self.operands(binding.args, binding.location)?;
        match binding.prim {
            Prim::MakeClosures(set) => exist(&body.sets, [set]),
            Prim::ProjectFunction(from, to) => exist(&program.function_slots, [from, to]),
            Prim::ProjectValue(from, slot) => {
                exist(&program.function_slots, [from])?;
                exist(&program.value_slots, [slot])
            }
            Prim::GlobalLoad(global) | Prim::GlobalInit(global) => {
                exist(&program.symbols, [global])
            }
            Prim::LocalLoad(local) | Prim::LocalSet(local) => exist(&body.locals, [local]),
            _ => Ok(()),
        }
    }

    fn terminator(&self, cont: Cont) -> Checked {
        let Self { program, body } = *self;
        let data = &body.conts[cont];
        self.operands(data.operands, data.location)?;
        match data.terminator {
            Terminator::Switch(cases, _) => list(&body.cases, cases).map(drop),
            Terminator::Call(Callee::Direct(code), _) => exist(&program.codes, [code]),
            Terminator::Call(Callee::C(function), _) => exist(&program.externs, [function]),
            _ => Ok(()),
        }?;
        exist(&body.conts, body.successors(cont))
    }
}

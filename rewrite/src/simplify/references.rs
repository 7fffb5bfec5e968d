//! Finds the mutable blocks that never leave a function, and so can be variables.
//!
//! A handler sees only the variables of its push. So a block that is written under a handler, and
//! read once that has caught something, becomes frame slots.

use smallvec::SmallVec;
use windrow_ir::{
    Body, Cont, EntitySet, Kind, Mutability, Number, Prim, SecondaryMap, Simple, StaticData, Var,
};

use super::outline::Outline;
use super::shared::Shared;
use crate::values::plain_fields;

/// The most fields that one walk takes out of blocks.
const FIELD_LIMIT: usize = 24;

type Handlers = SecondaryMap<Cont, Option<Cont>>;

pub(super) struct Reference {
    pub(super) block: Var,
    /// For one in the frame, each slot's kind. A field that is only ever given floats holds them unboxed.
    pub(super) slots: Option<SmallVec<[Kind; 2]>>,
}

#[derive(Clone, Copy)]
struct Candidate<'a> {
    fields: &'a [Simple],
    home: Cont,
    is_written_under_handler: bool,
}

/// They are in the order of their allocation.
pub(super) fn find(
    shared: &Shared,
    body: &Body,
    outline: &Outline,
    handlers: &Handlers,
) -> Vec<Reference> {
    let mut candidates = SecondaryMap::<Var, Option<Candidate>>::new();
    let mut found = Vec::new();
    for &cont in &outline.order {
        let continuation = &body.conts[cont];
        for binding in &body[continuation.bindings] {
            let args = &body[binding.args];
            for (index, var) in args
                .iter()
                .enumerate()
                .filter_map(|(index, arg)| Some((index, arg.var()?)))
            {
                let Some(mut block) = candidates[var] else {
                    continue;
                };
                let has = |at: u32, kind| {
                    (block.fields.get(at as usize)).is_some_and(|&it| body.kind_of(it) == kind)
                };
                let stays = match binding.prim {
                    Prim::BlockLoad(at, field, _) => has(at, field.kind()),
                    Prim::BlockSet(at, field) => index == 0 && has(at, field.kind()),
                    prim => outline.is_keep(prim),
                };
                block.is_written_under_handler |= matches!(binding.prim, Prim::BlockSet(..))
                    && handlers[cont] != handlers[block.home];
                candidates[var] = stays.then_some(block);
            }
            if matches!(binding.prim, Prim::MakeBlock(tag, Mutability::Mutable) if plain_fields(tag).is_some())
            {
                candidates[binding.var] = Some(Candidate {
                    fields: args,
                    home: cont,
                    is_written_under_handler: false,
                });
                found.push(binding.var);
            }
        }
        for var in body[continuation.operands].iter().filter_map(|it| it.var()) {
            if candidates[var].is_some() {
                candidates[var] = None;
            }
        }
    }
    let mut room = FIELD_LIMIT;
    let reference = |block| {
        let candidate = candidates[block]?;
        room = room.checked_sub(candidate.fields.len())?;
        let is_caught = candidate.is_written_under_handler
            && is_used_after_catch(body, outline, handlers, block, candidate.home);
        let slots = is_caught.then(|| slot_kinds(shared, body, block, candidate.fields));
        Some(Reference { block, slots })
    };
    found.into_iter().filter_map(reference).collect()
}

fn is_used_after_catch(
    body: &Body,
    outline: &Outline,
    handlers: &Handlers,
    block: Var,
    home: Cont,
) -> bool {
    let uses = |cont: Cont| {
        let bindings = body[body.conts[cont].bindings].iter();
        bindings.filter(move |it| body[it.args].first() == Some(&block.into()))
    };
    let (mut seen, mut pending) = (EntitySet::new(), Vec::new());
    // Beyond its allocation, the variable is another block.
    seen.insert(home);
    for &cont in outline
        .order
        .iter()
        .filter(|&&it| uses(it).any(|it| matches!(it.prim, Prim::BlockSet(..))))
    {
        let around = std::iter::successors(handlers[cont], |&handler| handlers[handler]);
        pending.extend(around.take_while(|&handler| seen.insert(handler)));
    }
    while let Some(cont) = pending.pop() {
        if uses(cont).next().is_some() {
            return true;
        }
        // What leaves by an exception goes on in the handler around it.
        pending.extend(
            body.successors(cont)
                .chain(handlers[cont])
                .filter(|&next| seen.insert(next)),
        );
    }
    false
}

fn slot_kinds(shared: &Shared, body: &Body, block: Var, fields: &[Simple]) -> SmallVec<[Kind; 2]> {
    let mut boxes = EntitySet::new();
    (body
        .bindings()
        .iter()
        .filter(|it| it.prim == Prim::Box(Number::Float)))
    .for_each(|it| _ = boxes.insert(it.var));
    let is_float = |value: Simple| match value {
        Simple::Var(var) => boxes.contains(var),
        Simple::Symbol(symbol) => (shared.program.symbols.get(symbol))
            .is_some_and(|it| matches!(it.data, StaticData::Boxed(Number::Float, _))),
        _ => false,
    };
    // Each load then makes a box, which is a new safe point and a new value.
    let may_unbox = !shared.observers.interrupts && !shared.observers.sees_any_death;
    let kind = |(at, &first): (usize, &Simple)| {
        let is_store = |it: &&windrow_ir::Binding| {
            matches!(it.prim, Prim::BlockSet(field, _) if field as usize == at)
                && body[it.args][0] == block.into()
        };
        let mut values = body
            .bindings()
            .iter()
            .filter(is_store)
            .map(|it| body[it.args][1])
            .chain([first]);
        if may_unbox && values.all(is_float) {
            Kind::FLOAT
        } else {
            body.kind_of(first)
        }
    };
    fields.iter().enumerate().map(kind).collect()
}

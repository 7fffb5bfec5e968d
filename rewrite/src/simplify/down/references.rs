//! Does what a body does to a block that has become variables or frame slots.

use std::ops::Range;

use windrow_ir::{Binding, Body, EntityRef, Kind, Local, Number, Prim, Simple, Var};

use super::{Frame, Walker};
use crate::Transformation;
use crate::copy::Operands;
use crate::simplify::outline::Outline;

/// Where a block's fields are.
#[derive(Clone)]
pub(super) enum Fields {
    /// Among those that travel along edges.
    Carried(Range<usize>),
    /// Among the draft's locals.
    Framed(Range<usize>),
}

impl Walker<'_> {
    pub(super) fn take_references(&mut self, body: &Body, outline: &Outline) {
        for binding in body
            .bindings()
            .iter()
            .filter(|_| !outline.references.is_empty())
        {
            let Some(reference) = outline.references.iter().find(|it| it.block == binding.var)
            else {
                continue;
            };
            let kinds = body[binding.args].iter().map(|&field| body.kind_of(field));
            let after = |first: usize| first..first + binding.args.len();
            let fields = match &reference.slots {
                Some(slots) => {
                    let place = after(self.draft.locals.len());
                    slots
                        .iter()
                        .for_each(|&kind| _ = self.draft.locals.push(kind));
                    Fields::Framed(place)
                }
                None => {
                    let place = after(self.field_kinds.len());
                    self.field_kinds.extend(kinds);
                    Fields::Carried(place)
                }
            };
            self.references.push((binding.var, fields));
            self.note(Transformation::UnboxedMutable);
        }
        self.fields = self
            .field_kinds
            .iter()
            .map(|&kind| Simple::Poison(kind))
            .collect();
    }

    /// The binding's result, if it makes or uses such a block.
    pub(super) fn on_reference(
        &mut self,
        frame: &Frame,
        binding: &Binding,
        args: &[Simple],
    ) -> Option<Simple> {
        if frame.site.depth > 0 || self.references.is_empty() {
            return None;
        }
        let block: Var = match binding.prim {
            Prim::MakeBlock(..) => binding.var,
            _ => frame.body[binding.args].first()?.var()?,
        };
        let fields = self.references.iter().find(|it| it.0 == block)?.1.clone();
        match binding.prim {
            Prim::MakeBlock(..) => {
                (args.iter().enumerate())
                    .for_each(|(at, &value)| self.set_field(&fields, at, value));
                return Some(Simple::Poison(Kind::Value));
            }
            Prim::BlockLoad(at, field, _) => {
                let value = self.field(&fields, at as usize);
                return Some(match self.draft.kind_of(value) == field.kind() {
                    true => value,
                    false => self.primitive(Kind::Value, Prim::Box(Number::Float), &mut [value]),
                });
            }
            Prim::BlockSet(at, _) => self.set_field(&fields, at as usize, args[1]),
            _ => {
                let (Fields::Carried(all) | Fields::Framed(all)) = &fields;
                let values: Operands = (0..all.len()).map(|at| self.field(&fields, at)).collect();
                self.keep(&values);
            }
        }
        Some(Simple::UNIT)
    }

    fn field(&mut self, fields: &Fields, at: usize) -> Simple {
        match fields {
            Fields::Carried(all) => self.fields[all.start + at],
            Fields::Framed(all) => {
                let local = Local::new(all.start + at);
                self.emit(self.draft.locals[local], Prim::LocalLoad(local), &[])
            }
        }
    }

    fn set_field(&mut self, fields: &Fields, at: usize, mut value: Simple) {
        match fields {
            Fields::Carried(all) => self.fields[all.start + at] = value,
            Fields::Framed(all) => {
                let local = Local::new(all.start + at);
                if self.draft.kind_of(value) != self.draft.locals[local] {
                    value = self.primitive(Kind::FLOAT, Prim::Unbox(Number::Float), &mut [value]);
                }
                self.emit(Kind::Value, Prim::LocalSet(local), &[value]);
            }
        }
    }
}

//! Patterns and the arms of a match.

use windrow_ir::Name;

use super::outline::*;
use super::walk::{Context, Place, Step, Walk};
use crate::Damage;
use crate::heap::Value;

const VARIABLE: u8 = 0;
const ALIAS: u8 = 1;
const TUPLE: u8 = 3;
const CONSTRUCT: u8 = 4;
const VARIANT: u8 = 5;
const RECORD: u8 = 6;
const ARRAY: u8 = 7;
const LAZY: u8 = 8;
const VALUE: u8 = 9;
const EXCEPTION: u8 = 10;
const OR: u8 = 11;

impl Walk<'_> {
    fn is_wildcard(&self, pattern: Value) -> bool {
        self.heap
            .fields(pattern)
            .is_ok_and(|[kind]| kind.as_int().is_ok())
    }

    /// The identifier and name of a pattern that is only a variable.
    pub(super) fn variable(&mut self, pattern: Value) -> Step<Option<(Value, (Name, Span))>> {
        let [kind] = self.heap.fields(pattern)?;
        let (identifier, name) = match self.variant(kind) {
            Some((VARIABLE, &[identifier, name, ..])) => (identifier, name),
            Some((ALIAS, &[inner, identifier, name, ..])) if self.is_wildcard(inner) => {
                (identifier, name)
            }
            _ => return Ok(None),
        };
        let name = self.located(name)?;
        // A first-class module is unpacked as such a variable, and the compiler makes up others.
        let is_value = !matches!(name.0.as_bytes(), [b'A'..=b'Z', ..] | b"*opt*" | b"*match*");
        Ok(is_value.then_some((identifier, name)))
    }

    pub(super) fn pattern(&mut self, pattern: Value, context: Context) -> Step {
        let [kind, location, extras] = self.heap.fields(pattern)?;
        for extra in self.list(extras)? {
            match self.variant(self.heap.fields::<1>(extra)?[0]) {
                Some((0, &[written])) => self.later(Self::core_type, written, context),
                Some((1 | 2, &[path, ..])) => self.mention(path, Reach::Name, context)?,
                Some((3, &[package])) => self.if_some(Self::package, package, context),
                _ => {}
            }
        }
        match self.variant(kind) {
            Some((VARIABLE, &[identifier, name, ..])) => {
                self.bind_variable(identifier, name, context)?
            }
            Some((ALIAS, &[inner, identifier, name, ..])) => {
                self.bind_variable(identifier, name, context)?;
                self.later(Self::pattern, inner, context);
            }
            Some((TUPLE, &[parts]) | (ARRAY, &[.., parts])) => {
                self.each_part(Self::pattern, parts, context)?
            }
            Some((CONSTRUCT, &[_, description, arguments, annotation])) => {
                // The constructor's module must exist, whether or not the arm can run.
                let owner = &self.out.items[context.owner];
                let around = owner
                    .parent
                    .filter(|_| matches!(owner.kind, Kind::Arm { .. }));
                let place =
                    self.constructor(description, context.inside(around.unwrap_or(context.owner)))?;
                let (is_alternative, span) = (context.place != Place::Arm, self.span(location)?);
                self.note(
                    What::Matches {
                        place,
                        is_alternative,
                    },
                    &span,
                    context,
                );
                self.each(Self::pattern, arguments, context)?;
                if let Some(annotation) = self.some(annotation) {
                    self.later(Self::core_type, self.last::<1>(annotation)?[0], context);
                }
            }
            Some((VARIANT, &[_, argument, _])) => self.if_some(Self::pattern, argument, context),
            Some((RECORD, &[fields, _])) => {
                for field in self.list(fields)? {
                    let [name, description, inner] = self.heap.fields(field)?;
                    let (place, span) = (
                        self.label(description, context)?,
                        self.spanning(name, inner)?,
                    );
                    let what = if self.is_wildcard(inner) {
                        What::Fills
                    } else {
                        What::Reads
                    };
                    self.note(what(place), &span, context);
                    self.later(Self::pattern, inner, context);
                }
            }
            Some((LAZY | VALUE | EXCEPTION, &[inner])) => self.later(Self::pattern, inner, context),
            Some((OR, &[left, right, _])) => {
                [left, right]
                    .into_iter()
                    .for_each(|it| self.later(Self::pattern, it, context.at(Place::Any)));
            }
            _ => {}
        }
        Ok(())
    }

    fn bind_variable(&mut self, identifier: Value, name: Value, context: Context) -> Step {
        if context.place == Place::TopLevel && self.bound(identifier).is_none() {
            let name = self.located(name)?;
            let item = self.item(Kind::Variable, name.clone(), name.1, context);
            self.bind(identifier, item);
        }
        Ok(())
    }

    /// From the start of one node to the end of another. Each has its location second.
    pub(super) fn spanning(&mut self, first: Value, last: Value) -> Step<Span> {
        let ([_, start], [_, end]) = (self.heap.fields(first)?, self.heap.fields(last)?);
        let end = self.span(end)?.end;
        Ok(Span {
            end,
            ..self.span(start)?
        })
    }

    /// A case's pattern, guard and body.
    pub(super) fn case(&self, case: Value) -> Step<[Value; 3]> {
        match *self.heap.block(case)?.1 {
            [pattern, .., guard, body] => Ok([pattern, guard, body]),
            _ => Err(Damage::Shape),
        }
    }

    pub(super) fn arms(&mut self, cases: Value, test: Option<ItemId>, context: Context) -> Step {
        for case in self.list(cases)? {
            let [pattern, guard, body] = self.case(case)?;
            let span = self.spanning(pattern, body)?;
            let arm = self.nameless(Kind::Arm { test }, span, context);
            self.later(Self::pattern, pattern, arm.at(Place::Arm));
            self.if_some(Self::expression, guard, arm);
            self.later(Self::expression, body, arm);
        }
        Ok(())
    }
}

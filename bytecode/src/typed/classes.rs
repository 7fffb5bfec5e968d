//! Classes, objects and their types.

use super::outline::*;
use super::walk::{Context, Step, Visit, Walk};
use crate::Damage;
use crate::heap::Value;

impl<'a> Walk<'a> {
    pub(super) fn class(&mut self, visit: Visit<'a>, class: Value, context: Context) -> Step {
        let ([_, _, name], [body, _, _, location, attributes]) =
            (self.heap.fields(class)?, self.last(class)?);
        let (context, name, span) = (
            self.under(attributes, context)?,
            self.located(name)?,
            self.span(location)?,
        );
        let item = self.item(Kind::Class, name, span, context);
        self.later(visit, body, context.inside(item));
        Ok(())
    }

    pub(super) fn class_expression(&mut self, class: Value, context: Context) -> Step {
        let inner = match self.heap.block(self.heap.fields::<1>(class)?[0])? {
            (0, &[path, _, arguments]) => {
                self.each(Self::core_type, arguments, context)?;
                return self.mention(path, Reach::Name, context);
            }
            (1, &[body]) => return self.class_body(body, context),
            (2, &[_, pattern, _, inner, _]) => {
                self.later(Self::pattern, pattern, context);
                inner
            }
            (3, &[inner, arguments]) => {
                for argument in self.list(arguments)? {
                    self.if_some(Self::expression, self.last::<1>(argument)?[0], context);
                }
                inner
            }
            (4, &[_, bindings, _, inner]) => {
                // Methods see these under other names, so they cannot be told unused.
                let kept = Context {
                    silenced: super::Warnings::ALL,
                    ..context
                };
                self.bindings(bindings, false, kept)?;
                inner
            }
            (5, &[inner, written, ..]) => {
                self.if_some(Self::class_type, written, context);
                inner
            }
            (6, &[open, inner]) => {
                self.open_path(open, context)?;
                inner
            }
            _ => return Err(Damage::Shape),
        };
        self.later(Self::class_expression, inner, context);
        Ok(())
    }

    pub(super) fn class_body(&mut self, body: Value, mut context: Context) -> Step {
        let [this, fields] = self.heap.fields(body)?;
        self.later(Self::pattern, this, context);
        for field in self.list(fields)? {
            let [kind, location, attributes] = self.heap.fields(field)?;
            match self.heap.block(kind)? {
                (0, &[_, inherited, ..]) => self.later(Self::class_expression, inherited, context),
                (1, &[_, _, _, definition, _]) => match *self.heap.block(definition)?.1 {
                    [_, value] => self.later(Self::expression, value, context),
                    _ => self.later(Self::core_type, self.last::<1>(definition)?[0], context),
                },
                (2, &[name, _, definition]) => {
                    let (context, name, span) = (
                        self.under(attributes, context)?,
                        self.located(name)?,
                        self.span(location)?,
                    );
                    self.method(name, span, definition, context)?;
                }
                (3, types) => types
                    .iter()
                    .for_each(|&it| self.later(Self::core_type, it, context)),
                (4, &[initialiser]) => {
                    let span = self.span(location)?;
                    self.note(What::Effect(Effect::Evident), &span, context);
                    self.later(Self::expression, initialiser, context);
                }
                (5, &[attribute]) => context = self.under_one(attribute, context)?,
                _ => return Err(Damage::Shape),
            }
        }
        Ok(())
    }

    fn method(
        &mut self,
        name: (windrow_ir::Name, Span),
        span: Span,
        definition: Value,
        context: Context,
    ) -> Step {
        const OVERRIDES: i64 = 0;
        match *self.heap.block(definition)?.1 {
            [flag, body] => {
                let is_required = flag == Value::int(OVERRIDES);
                let item = self.item(
                    Kind::Method,
                    name,
                    span,
                    Context {
                        is_required,
                        ..context
                    },
                );
                self.later(Self::expression, body, context.inside(item));
            }
            _ => {
                self.note(What::DeclaresMethod(name.0), &span, context);
                self.later(Self::core_type, self.last::<1>(definition)?[0], context);
            }
        }
        Ok(())
    }

    pub(super) fn class_type(&mut self, written: Value, context: Context) -> Step {
        match self.heap.block(self.heap.fields::<1>(written)?[0])? {
            (0, &[path, _, arguments]) => {
                self.mention(path, Reach::Name, context)?;
                self.each(Self::core_type, arguments, context)?;
            }
            (1, &[signature]) => {
                let [this, fields] = self.heap.fields(signature)?;
                self.later(Self::core_type, this, context);
                self.each(Self::class_type_field, fields, context)?;
            }
            (2, &[_, argument, inner]) => {
                self.later(Self::core_type, argument, context);
                self.later(Self::class_type, inner, context);
            }
            (3, &[open, inner]) => {
                self.open_path(open, context)?;
                self.later(Self::class_type, inner, context);
            }
            _ => return Err(Damage::Shape),
        }
        Ok(())
    }

    fn class_type_field(&mut self, field: Value, context: Context) -> Step {
        let [kind, location] = self.heap.fields(field)?;
        match self.heap.block(kind)? {
            (0, &[inherited]) => self.later(Self::class_type, inherited, context),
            (tag @ (1 | 2), &[member]) => {
                let [name, _, _, written] = self.heap.fields(member)?;
                if tag == 2 {
                    let (name, span) = (self.name(name)?, self.span(location)?);
                    self.note(What::DeclaresMethod(name), &span, context);
                }
                self.later(Self::core_type, written, context);
            }
            (3, &[pair]) => self
                .heap
                .fields::<2>(pair)?
                .into_iter()
                .for_each(|it| self.later(Self::core_type, it, context)),
            _ => {}
        }
        Ok(())
    }
}

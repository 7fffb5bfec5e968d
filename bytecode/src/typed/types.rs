//! Types: as they are written, as they are declared, and as the typer found them.

use hashbrown::HashSet;
use windrow_ir::Name;

use super::outline::*;
use super::walk::{Context, Place, Step, Walk};
use crate::Damage;
use crate::heap::Value;

const ARROW: u8 = 1;
const TUPLE: u8 = 2;
const NAMED: u8 = 3;
const LINK: u8 = 6;
const POLYMORPHIC: u8 = 10;
const MODULE_ARROW: u8 = 12;

impl<'a> Walk<'a> {
    /// What the typer found a type to be.
    fn found(&self, mut found: Value) -> Step<Option<(u8, &'a [Value])>> {
        for _ in 0..=self.heap.len() {
            match self.variant(self.heap.fields::<1>(found)?[0]) {
                Some((LINK, &[next]) | (POLYMORPHIC, &[next, _])) => found = next,
                other => return Ok(other),
            }
        }
        Err(Damage::Shape)
    }

    pub(super) fn is_function_typed(&self, expression: Value) -> Step<bool> {
        Ok(matches!(
            self.found(self.heap.fields::<4>(expression)?[3])?,
            Some((ARROW | MODULE_ARROW, _))
        ))
    }

    pub(super) fn is_unit_typed(&self, expression: Value) -> Step<bool> {
        let Some((NAMED, &[path, ..])) = self.found(self.heap.fields::<4>(expression)?[3])? else {
            return Ok(false);
        };
        let name = self
            .identifier(path)
            .and_then(|it| self.heap.fields(it).ok());
        Ok(name.is_some_and(|[name]| self.heap.string(name) == Ok(b"unit")))
    }

    /// Notes that the layout of each type in this one matters.
    pub(super) fn expose(&mut self, found: Value, context: Context) -> Step {
        let (mut pending, mut seen) = (vec![found], HashSet::new());
        while let Some(found) = pending.pop() {
            self.burn(1)?;
            match self.found(found)?.filter(|_| seen.insert(found)) {
                Some((ARROW, &[_, from, to, _])) => pending.extend([from, to]),
                Some((TUPLE, &[parts])) => {
                    let parts = self.list(parts)?.into_iter();
                    pending.extend(parts.map(|part| match self.variant(part) {
                        Some((_, &[_, labelled])) => labelled,
                        _ => part,
                    }));
                }
                Some((NAMED, &[path, arguments, _])) => {
                    self.mention(path, Reach::Exposed, context)?;
                    pending.extend(self.list(arguments)?);
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Only a member's type says through which modules it was named.
    fn mention_result(&mut self, description: Value, context: Context) -> Step {
        match self.found(self.heap.fields::<2>(description)?[1])? {
            Some((NAMED, &[path, ..])) => self.mention(path, Reach::Name, context),
            _ => Ok(()),
        }
    }

    /// The place of the declaration of a constructor that is used.
    pub(super) fn constructor(&mut self, description: Value, context: Context) -> Step<Span> {
        match self.variant(self.heap.fields::<6>(description)?[5]) {
            Some((2, &[path, _])) => self.mention(path, Reach::Name, context)?,
            _ => self.mention_result(description, context)?,
        }
        self.span(self.last::<4>(description)?[0])
    }

    /// Likewise for a field.
    pub(super) fn label(&mut self, description: Value, context: Context) -> Step<Span> {
        self.mention_result(description, context)?;
        self.span(self.last::<3>(description)?[0])
    }

    pub(super) fn core_type(&mut self, written: Value, context: Context) -> Step {
        let visit: super::walk::Visit = Self::core_type;
        let reach = if context.place == Place::Exposed {
            Reach::Exposed
        } else {
            Reach::Name
        };
        match self.variant(self.heap.fields::<1>(written)?[0]) {
            Some((ARROW, &[_, from, to])) => [from, to]
                .into_iter()
                .for_each(|it| self.later(visit, it, context)),
            Some((TUPLE, &[parts])) => self.each_part(visit, parts, context)?,
            Some((NAMED | 5, &[path, _, arguments])) => {
                self.mention(path, reach, context)?;
                self.each(visit, arguments, context)?;
            }
            // An object, or a polymorphic variant.
            Some((4 | 7, &[rows, ..])) => {
                for row in self.list(rows)? {
                    let [kind, location] = self.heap.fields(row)?;
                    match *self.heap.block(kind)?.1 {
                        [inherited] => self.later(visit, inherited, context),
                        [name, method] => {
                            let (name, span) = (self.located(name)?.0, self.span(location)?);
                            self.note(What::DeclaresMethod(name), &span, context);
                            self.later(visit, method, context);
                        }
                        [_, _, arguments] => self.each(visit, arguments, context)?,
                        _ => return Err(Damage::Shape),
                    }
                }
            }
            // An alias, or a quantifier.
            Some((6, &[inner, _]) | (8, &[_, inner])) => self.later(visit, inner, context),
            Some((9, &[package])) => self.package(package, context)?,
            // A local open, or a function of a module.
            Some((10, &[path, _, inner])) => {
                self.mention(path, Reach::Name, context)?;
                self.later(visit, inner, context);
            }
            Some((11, &[_, _, package, inner])) => {
                self.package(package, context)?;
                self.later(visit, inner, context);
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn package(&mut self, package: Value, context: Context) -> Step {
        let [path, constraints] = self.heap.fields(package)?;
        self.mention(path, Reach::Name, context)?;
        self.each_part(Self::core_type, constraints, context)
    }

    pub(super) fn type_declaration(&mut self, declaration: Value, context: Context) -> Step {
        let [
            identifier,
            name,
            _,
            _,
            constraints,
            kind,
            _,
            manifest,
            location,
            attributes,
        ] = self.heap.fields(declaration)?;
        let (context, name, span) = (
            self.under(attributes, context)?,
            self.located(name)?,
            self.span(location)?,
        );
        let item = self.item(Kind::Type, name, span, context);
        self.bind(identifier, item);
        let context = context.inside(item);
        self.if_some(Self::core_type, manifest, context);
        for pair in self.list(constraints)? {
            self.heap
                .fields::<2>(pair)?
                .into_iter()
                .for_each(|it| self.later(Self::core_type, it, context));
        }
        let is_repeated = self.some(manifest).is_some();
        match self.variant(kind) {
            Some((0, &[constructors])) => {
                for (constructor, inside) in
                    self.members(Member::Constructor, constructors, is_repeated, context)?
                {
                    let [arguments, result, _, _] = self.last(constructor)?;
                    self.constructor_arguments(arguments, is_repeated, inside)?;
                    self.if_some(Self::core_type, result, inside);
                }
                Ok(())
            }
            Some((1, &[fields])) => self.fields(fields, is_repeated, context),
            _ => Ok(()),
        }
    }

    fn members(
        &mut self,
        role: Member,
        list: Value,
        is_repeated: bool,
        context: Context,
    ) -> Step<Vec<(Value, Context)>> {
        let members = self.list(list)?;
        let names = members
            .iter()
            .map(|&it| self.located(self.heap.fields::<2>(it)?[1]));
        let names: Vec<_> = names.collect::<Step<_>>()?;
        let shape = Name::from(
            &*names
                .iter()
                .map(|it| it.0.as_bytes())
                .collect::<Vec<_>>()
                .join(&b' '),
        );
        let define = |(member, name)| {
            let [location, attributes] = self.last(member)?;
            let kind = Kind::Member {
                role,
                shape: shape.clone(),
                is_repeated,
            };
            let (context, span) = (self.under(attributes, context)?, self.span(location)?);
            let item = self.item(kind, name, span.clone(), context);
            self.out.keys.push((Key::Place(span), item));
            Ok((member, context.inside(item)))
        };
        members.into_iter().zip(names).map(define).collect()
    }

    fn fields(&mut self, list: Value, is_repeated: bool, context: Context) -> Step {
        for (field, inside) in self.members(Member::Field, list, is_repeated, context)? {
            self.later(Self::core_type, self.last::<3>(field)?[0], inside);
        }
        Ok(())
    }

    fn constructor_arguments(
        &mut self,
        arguments: Value,
        is_repeated: bool,
        context: Context,
    ) -> Step {
        match self.heap.block(arguments)? {
            (0, &[types]) => self.each(Self::core_type, types, context),
            (1, &[fields]) => self.fields(fields, is_repeated, context),
            _ => Err(Damage::Shape),
        }
    }

    pub(super) fn type_extension(&mut self, extension: Value, context: Context) -> Step {
        let [path, _, _, constructors, _, _, attributes] = self.heap.fields(extension)?;
        let context = self.under(attributes, context)?;
        self.mention(path, Reach::Name, context)?;
        (self.list(constructors)?.into_iter())
            .try_for_each(|it| self.extension(it, Member::Constructor, None, context))
    }

    pub(super) fn exception(
        &mut self,
        exception: Value,
        location: Value,
        context: Context,
    ) -> Step {
        let [constructor, _, attributes] = self.heap.fields(exception)?;
        let context = self.under(attributes, context)?;
        self.extension(constructor, Member::Exception, Some(location), context)
    }

    pub(super) fn extension(
        &mut self,
        constructor: Value,
        role: Member,
        whole: Option<Value>,
        context: Context,
    ) -> Step {
        let [identifier, name, _, kind, location, attributes] = self.heap.fields(constructor)?;
        let (mut context, name) = (self.under(attributes, context)?, self.located(name)?);
        let (tag, parts) = self.heap.block(kind)?;
        // Another name for a constructor is not followed, so both are kept.
        context.is_required |= tag == 1;
        let kind = Kind::Member {
            role,
            shape: name.0.clone(),
            is_repeated: false,
        };
        let (place, span) = (self.span(location)?, self.span(whole.unwrap_or(location))?);
        let item = self.item(kind, name, span, context);
        self.bind(identifier, item);
        self.out.keys.push((Key::Place(place), item));
        let context = context.inside(item);
        match (tag, parts) {
            (0, &[.., arguments, result]) => {
                self.if_some(Self::core_type, result, context);
                self.constructor_arguments(arguments, false, context)
            }
            (1, &[path, _]) => self.mention(path, Reach::Exposed, context),
            _ => Err(Damage::Shape),
        }
    }
}

//! Structures, signatures and functors.

use super::Warnings;
use super::outline::*;
use super::walk::{Context, Place, Step, Visit, Walk};
use crate::Damage;
use crate::heap::Value;

impl<'a> Walk<'a> {
    /// An attribute among items applies to those after it.
    fn items(
        &mut self,
        visit: Visit<'a>,
        items: Value,
        attribute: u8,
        mut context: Context,
    ) -> Step {
        for item in self.list(items)? {
            match self.heap.block(self.heap.fields::<1>(item)?[0])? {
                (tag, &[found]) if tag == attribute => context = self.under_one(found, context)?,
                _ => self.later(visit, item, context.at(Place::Any)),
            }
        }
        Ok(())
    }

    pub(super) fn structure(&mut self, structure: Value, context: Context) -> Step {
        let [items, contents] = self.heap.fields(structure)?;
        self.items(
            Self::structure_item,
            items,
            13,
            Context {
                side: Side::Definition,
                ..context
            },
        )?;
        self.each(Self::content, contents, context)
    }

    /// Other files know a value by its description in its structure's type.
    fn content(&mut self, content: Value, _: Context) -> Step {
        match self.heap.block(content)? {
            (0, &[identifier, description, _]) => self
                .bound(identifier)
                .map_or(Ok(()), |it| self.describe(it, description)),
            _ => Ok(()),
        }
    }

    pub(super) fn structure_item(&mut self, item: Value, context: Context) -> Step {
        let [kind, location] = self.heap.fields(item)?;
        match self.heap.block(kind)? {
            (0, &[body, _]) => {
                let span = self.span(location)?;
                let inside = self.nameless(Kind::Statement, span, context);
                self.later(Self::expression, body, inside);
                Ok(())
            }
            (1, &[_, bindings]) => self.bindings(bindings, true, context),
            (2, &[declaration]) => self.declared_value(declaration, context),
            (3, &[_, types]) => self.types(types, context),
            (4, &[extension]) => self.type_extension(extension, context),
            (5, &[exception]) => self.exception(exception, location, context),
            (6, &[module]) => self.named_module(Self::module_expression, module, context),
            (7, &[modules]) => self.named_modules(Self::module_expression, modules, context),
            (8, &[declaration]) => self.named_module_type(declaration, context),
            (9, &[open]) => self.open(open, context),
            (10, &[classes]) => (self.list(classes)?.into_iter()).try_for_each(|it| {
                self.class(
                    Self::class_expression,
                    self.heap.fields::<1>(it)?[0],
                    context,
                )
            }),
            (11, &[types]) => (self.list(types)?.into_iter())
                .try_for_each(|it| self.class(Self::class_type, self.last::<1>(it)?[0], context)),
            (12, &[include]) => self.include(Self::module_expression, include, context),
            (13, _) => Ok(()),
            _ => Err(Damage::Shape),
        }
    }

    pub(super) fn signature(&mut self, signature: Value, context: Context) -> Step {
        self.items(
            Self::signature_item,
            self.heap.fields::<1>(signature)?[0],
            14,
            context,
        )
    }

    fn signature_item(&mut self, item: Value, context: Context) -> Step {
        let [kind, _, location] = self.heap.fields(item)?;
        match self.heap.block(kind)? {
            (0, &[declaration]) => self.declared_value(declaration, context),
            (1 | 2, &[.., types]) => self.types(types, context),
            (3, &[extension]) => self.type_extension(extension, context),
            (4, &[exception]) => self.exception(exception, location, context),
            (5, &[module]) => self.named_module(Self::module_type, module, context),
            (6, &[substitution]) => {
                self.mention(self.last::<4>(substitution)?[0], Reach::Whole, context)
            }
            (7, &[modules]) => self.named_modules(Self::module_type, modules, context),
            (8 | 9, &[declaration]) => self.named_module_type(declaration, context),
            (10, &[open]) => self.open_path(open, context),
            (11, &[include]) => self.include(Self::module_type, include, context),
            (12 | 13, &[classes]) => (self.list(classes)?.into_iter())
                .try_for_each(|it| self.class(Self::class_type, it, context)),
            _ => Err(Damage::Shape),
        }
    }

    fn types(&mut self, types: Value, context: Context) -> Step {
        (self.list(types)?.into_iter()).try_for_each(|it| self.type_declaration(it, context))
    }

    fn include(&mut self, visit: Visit<'a>, include: Value, context: Context) -> Step {
        let [included, _, _, attributes] = self.heap.fields(include)?;
        let context = self.under(attributes, context)?;
        self.later(visit, included, context);
        Ok(())
    }

    /// `val` or `external`.
    fn declared_value(&mut self, declaration: Value, context: Context) -> Step {
        let [
            identifier,
            name,
            written,
            description,
            primitive,
            location,
            attributes,
        ] = self.heap.fields(declaration)?;
        let primitive = self
            .some(primitive)
            .map(|it| self.heap.string(it))
            .transpose()?;
        let kind = if context.side == Side::Definition {
            Kind::External
        } else {
            Kind::Value { arity: 0 }
        };
        let (context, name, span) = (
            self.under(attributes, context)?,
            self.located(name)?,
            self.span(location)?,
        );
        let item = self.item(kind, name, span, context);
        self.bind(identifier, item);
        let sees_layout = primitive.is_some_and(|it| it == b"%identity" || !it.starts_with(b"%"));
        let place = if sees_layout {
            Place::Exposed
        } else {
            Place::Any
        };
        self.later(Self::core_type, written, context.inside(item).at(place));
        self.describe(item, description)
    }

    pub(super) fn module(
        &mut self,
        identifier: Value,
        name: Value,
        span: Span,
        context: Context,
    ) -> Step<Context> {
        let name = self.located(name)?;
        let item = self.item(Kind::Module(Module::default()), name, span, context);
        self.some(identifier)
            .into_iter()
            .for_each(|it| self.bind(it, item));
        Ok(context.inside(item))
    }

    fn named_module(&mut self, visit: Visit<'a>, module: Value, context: Context) -> Step {
        let ([identifier, name], [body, attributes, location]) =
            (self.heap.fields(module)?, self.last(module)?);
        let (context, span) = (self.under(attributes, context)?, self.span(location)?);
        let inside = self.module(identifier, name, span, context)?;
        self.later(visit, body, inside.at(Place::Bound));
        Ok(())
    }

    fn named_modules(&mut self, visit: Visit<'a>, modules: Value, context: Context) -> Step {
        (self.list(modules)?.into_iter()).try_for_each(|it| self.named_module(visit, it, context))
    }

    fn named_module_type(&mut self, declaration: Value, context: Context) -> Step {
        let ([identifier, name], [body, attributes, location]) =
            (self.heap.fields(declaration)?, self.last(declaration)?);
        let context = Context {
            side: Side::Requirement,
            ..self.under(attributes, context)?
        };
        let (name, span) = (self.located(name)?, self.span(location)?);
        let item = self.item(Kind::ModuleType, name, span, context);
        self.bind(identifier, item);
        self.if_some(Self::module_type, body, context.inside(item));
        Ok(())
    }

    pub(super) fn open(&mut self, open: Value, context: Context) -> Step {
        let [module] = self.heap.fields(open)?;
        match self.heap.block(self.heap.fields::<1>(module)?[0])? {
            (0, &[path, _]) => self.mention(path, Reach::Name, context),
            _ => {
                self.later(Self::module_expression, module, context);
                Ok(())
            }
        }
    }

    pub(super) fn open_path(&mut self, open: Value, context: Context) -> Step {
        let [path] = self.heap.fields(self.heap.fields::<1>(open)?[0])?;
        self.mention(path, Reach::Name, context)
    }

    /// Changes the owner, if it is a module.
    fn amend(&mut self, context: Context, change: impl FnOnce(&mut Module)) {
        if let Kind::Module(module) = &mut self.out.items[context.owner].kind {
            change(module);
        }
    }

    fn functor_parameter(&mut self, parameter: Value, context: Context) -> Step {
        self.amend(context, |module| {
            module.is_functor |= context.place == Place::Bound
        });
        if let Some((_, &[identifier, name, signature])) = self.variant(parameter) {
            let span = self.spanning(name, name)?;
            let context = Context {
                side: Side::Requirement,
                is_required: true,
                ..context
            };
            let inside = self.module(identifier, name, span, context)?;
            self.later(
                Self::module_type,
                signature,
                Context {
                    is_required: false,
                    ..inside
                },
            );
        }
        Ok(())
    }

    pub(super) fn module_expression(&mut self, module: Value, context: Context) -> Step {
        let visit: Visit = Self::module_expression;
        let [kind, location, _, _, attributes] = self.heap.fields(module)?;
        let context = self.under(attributes, context)?;
        match self.heap.block(kind)? {
            (0, &[path, _]) => {
                self.amend(context, |module| {
                    module.is_alias |= context.place == Place::Bound && !module.is_functor
                });
                let reach = match (context.place, &self.out.items[context.owner].kind) {
                    (Place::Bound, Kind::Module(Module { is_alias: true, .. })) => Reach::Alias,
                    (Place::Applied, _) => Reach::Applied,
                    _ => Reach::Whole,
                };
                self.mention(path, reach, context)?;
            }
            (1, &[structure]) => self.structure(structure, context)?,
            (2, &[parameter, body]) => {
                self.functor_parameter(parameter, context)?;
                self.later(visit, body, context);
            }
            (3, &[functor, argument, _]) => {
                self.later(visit, functor, context.at(Place::Applied));
                self.later(
                    visit,
                    argument,
                    Context {
                        is_required: true,
                        ..context.at(Place::Any)
                    },
                );
            }
            (4, &[functor]) => self.later(visit, functor, context.at(Place::Applied)),
            (_, &[inner, _, written, _]) => match self.some(written) {
                Some(signature) => {
                    let side = if context.is_required {
                        Side::Requirement
                    } else {
                        Side::Export
                    };
                    let place = if context.place == Place::Applied {
                        Place::Applied
                    } else {
                        Place::Any
                    };
                    self.later(
                        Self::module_type,
                        signature,
                        Context {
                            side,
                            ..context.at(Place::Any)
                        },
                    );
                    self.later(visit, inner, context.at(place));
                }
                None => self.later(visit, inner, context),
            },
            (_, &[unpacked, _]) => {
                let span = self.span(location)?;
                let inside = self.nameless(Kind::Statement, span, context);
                self.later(Self::expression, unpacked, inside);
            }
            _ => return Err(Damage::Shape),
        }
        Ok(())
    }

    fn module_type(&mut self, written: Value, context: Context) -> Step {
        let (tag, parts) = self.heap.block(self.heap.fields::<1>(written)?[0])?;
        self.amend(context, |module| {
            module.has_named_signature |= matches!(tag, 0 | 4)
        });
        match (tag, parts) {
            (0, &[path, _]) => self.mention(path, Reach::Whole, context)?,
            (1, &[signature]) => self.signature(signature, context)?,
            (2, &[parameter, result]) => {
                self.functor_parameter(parameter, context)?;
                self.later(Self::module_type, result, context);
            }
            (3, &[inner, constraints]) => {
                self.later(Self::module_type, inner, context);
                for constraint in self.list(constraints)? {
                    match self.heap.block(self.last::<1>(constraint)?[0])? {
                        (0 | 3, &[declaration]) => {
                            self.if_some(Self::core_type, self.last::<3>(declaration)?[0], context)
                        }
                        (_, &[path, _]) => self.mention(path, Reach::Whole, context)?,
                        (_, &[inner]) => self.later(
                            Self::module_type,
                            inner,
                            Context {
                                side: Side::Requirement,
                                ..context
                            },
                        ),
                        _ => return Err(Damage::Shape),
                    }
                }
            }
            (4, &[module]) => {
                let context = Context {
                    silenced: Warnings::ALL,
                    ..context.at(Place::Any)
                };
                self.later(Self::module_expression, module, context);
            }
            (5, &[path, _]) => {
                self.amend(context, |module| {
                    module.is_alias |= context.place == Place::Bound
                });
                self.mention(path, Reach::Alias, context)?;
            }
            _ => return Err(Damage::Shape),
        }
        Ok(())
    }
}

//! Expressions, but for functions and their applications.

use windrow_runtime::Feature;

use super::outline::*;
use super::walk::{Context, Place, Step, Walk};
use crate::Damage;
use crate::heap::Value;

macro_rules! forms {
    ($($name:ident,)*) => {
        /// The kinds of expression that have parts.
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub(super) enum Form { $($name),* }

        /// In the order of their tags.
        const FORMS: &[Form] = &[$(Form::$name),*];
    };
}

forms! {
    Identifier,
    Constant,
    Let,
    Function,
    Apply,
    Match,
    Try,
    Tuple,
    Construct,
    Variant,
    Record,
    AtomicField,
    Field,
    SetField,
    Array,
    If,
    Sequence,
    While,
    For,
    Send,
    New,
    InstanceVariable,
    SetInstanceVariable,
    Override,
    LetModule,
    LetException,
    Assert,
    Lazy,
    Object,
    Pack,
    LetOperator,
    ExtensionConstructor,
    Open,
    LocalItem,
}

impl<'a> Walk<'a> {
    pub(super) fn form(&self, expression: Value) -> Step<Option<(Form, &'a [Value])>> {
        let [kind] = self.heap.fields(expression)?;
        let Some((tag, parts)) = self.variant(kind) else {
            return Ok(None);
        };
        let mut forms = FORMS.iter().copied().filter(|form| match form {
            Form::AtomicField => self.release.has(Feature::AtomicFields),
            Form::LetModule | Form::LetException | Form::Open => {
                !self.release.has(Feature::LocalItems)
            }
            _ => true,
        });
        Ok(Some((forms.nth(tag.into()).ok_or(Damage::Shape)?, parts)))
    }

    /// Visits the types that are written on an expression, and gives the context that its attributes make.
    pub(super) fn annotations(&mut self, expression: Value, context: Context) -> Step<Context> {
        let [_, _, extras, _, _, attributes] = self.heap.fields(expression)?;
        for extra in self.list(extras)? {
            self.annotation(self.heap.fields::<1>(extra)?[0], context)?;
        }
        self.under(attributes, context.at(Place::Any))
    }

    pub(super) fn annotation(&mut self, extra: Value, context: Context) -> Step {
        match self.heap.block(extra)? {
            (0, &[written]) => self.later(Self::core_type, written, context),
            (1, &[from, to]) => {
                self.if_some(Self::core_type, from, context);
                self.later(Self::core_type, to, context);
            }
            (2, &[written]) => self.if_some(Self::core_type, written, context),
            _ => {}
        }
        Ok(())
    }

    pub(super) fn expression(&mut self, expression: Value, around: Context) -> Step {
        let context = self.annotations(expression, around)?;
        let Some((form, parts)) = self.form(expression)? else {
            return Ok(());
        };
        let [_, location] = self.heap.fields(expression)?;
        let span = self.span(location)?;
        let visit: super::walk::Visit = Self::expression;
        match (form, parts) {
            (Form::Identifier, _) => {
                let role = match around.place {
                    Place::Argument(call, index) => Role::Argument(call, index),
                    _ => Role::Other,
                };
                self.named_value(expression, role, context)?;
            }
            (Form::Constant | Form::InstanceVariable, _) => {}
            (Form::Let, &[_, bindings, body]) => {
                self.bindings(bindings, false, context)?;
                self.later(visit, body, context);
            }
            (Form::Function, _) => {
                let is_argument = match around.place {
                    Place::Argument(call, _) => !self.out.calls[call].gives_function,
                    _ => false,
                };
                let inside = self.nameless(Kind::Delayed { is_argument }, span, context);
                self.function(expression, inside)?;
            }
            (Form::Apply, &[callee, arguments]) => {
                self.application(expression, callee, arguments, context)?
            }
            (Form::Match, &[tested, ref lists @ .., _])
            | (Form::Try, &[tested, ref lists @ ..]) => {
                let test = self.test(tested, span, context);
                lists
                    .iter()
                    .try_for_each(|&cases| self.arms(cases, test, context))?;
            }
            (Form::If, &[tested, then, otherwise]) => {
                let test = self.test(tested, span, context);
                for branch in [then].into_iter().chain(self.some(otherwise)) {
                    self.branch(branch, test, context)?;
                }
            }
            (Form::Tuple, &[all]) | (Form::Array, &[.., all]) => {
                self.each_part(visit, all, context)?
            }
            (Form::Construct, &[_, description, arguments]) => {
                let place = self.constructor(description, context)?;
                self.note(What::Builds(place), &span, context);
                self.each(visit, arguments, context)?;
            }
            (Form::Variant, &[_, argument]) => self.if_some(visit, argument, context),
            (Form::Record, &[fields, _, original]) => {
                self.if_some(visit, original, context);
                self.record(fields, span, context)?;
            }
            (Form::Field | Form::AtomicField, &[record, _, description]) => {
                let place = self.label(description, context)?;
                self.note(What::Reads(place), &span, context);
                self.later(visit, record, context);
            }
            (Form::SetField, &[record, _, description, value]) => {
                let place = self.label(description, context)?;
                self.note(What::Fills(place), &span, context);
                if let Some(effect) = self.change_of(record)? {
                    self.note(What::Effect(effect), &span, context);
                }
                [record, value]
                    .into_iter()
                    .for_each(|it| self.later(visit, it, context));
            }
            (Form::Sequence | Form::While, &[_, _]) => {
                parts.iter().for_each(|&it| self.later(visit, it, context))
            }
            (Form::For, &[_, _, from, to, _, body]) => [from, to, body]
                .into_iter()
                .for_each(|it| self.later(visit, it, context)),
            (Form::Send, &[object, method, ..]) => {
                let [name] = self.heap.fields(method)?;
                let name = self.name(self.heap.fields(name).map_or(name, |[text]| text))?;
                self.note(What::Sends(name), &span, context);
                self.note(What::Effect(Effect::Unknown), &span, context);
                self.later(visit, object, context);
            }
            (Form::New, &[path, ..]) => {
                self.note(What::Effect(Effect::Unknown), &span, context);
                self.mention(path, Reach::Name, context)?;
            }
            (Form::SetInstanceVariable, &[.., inner]) | (Form::Assert, &[inner, ..]) => {
                self.later(visit, inner, context)
            }
            (Form::Override, &[_, changes]) => {
                for change in self.list(changes)? {
                    self.later(visit, self.last::<1>(change)?[0], context);
                }
            }
            (Form::LetModule, &[identifier, name, _, module, body]) => {
                let span = self.spanning(name, module)?;
                let inside = self.module(identifier, name, span, context)?;
                self.later(Self::module_expression, module, inside.at(Place::Bound));
                self.later(visit, body, context);
            }
            (Form::LetException, &[definition, body]) => {
                self.extension(definition, Member::Exception, None, context)?;
                self.later(visit, body, context);
            }
            (Form::Open, &[open, body]) => {
                self.open(open, context)?;
                self.later(visit, body, context);
            }
            (Form::LocalItem, &[item, body]) => {
                self.later(Self::structure_item, item, context);
                self.later(visit, body, context);
            }
            (Form::Lazy, &[inner]) => {
                let inside = self.nameless(Kind::Delayed { is_argument: false }, span, context);
                self.later(visit, inner, inside);
            }
            (Form::Object, &[body, _]) => self.later(Self::class_body, body, context),
            (Form::Pack, &[module]) => self.later(
                Self::module_expression,
                module,
                Context {
                    is_required: true,
                    ..context
                },
            ),
            (Form::LetOperator, &[first, others, _, case, _]) => {
                for operator in [first].into_iter().chain(self.list(others)?) {
                    let [path, _, description, _, operand] = self.heap.fields(operator)?;
                    self.value(path, description, &span, Role::Other, context)?;
                    self.later(visit, operand, context);
                }
                self.note(What::Effect(Effect::Unknown), &span, context);
                let [pattern, _, body] = self.case(case)?;
                let span = self.spanning(pattern, body)?;
                let inside = self.nameless(Kind::Delayed { is_argument: true }, span, context);
                self.later(Self::pattern, pattern, inside);
                self.later(visit, body, inside);
            }
            (Form::ExtensionConstructor, &[_, path]) => {
                self.mention(path, Reach::Exposed, context)?
            }
            _ => return Err(Damage::Shape),
        }
        Ok(())
    }

    pub(super) fn test(&mut self, tested: Value, span: Span, context: Context) -> Option<ItemId> {
        let inside = self.nameless(Kind::Test, span, context);
        self.later(Self::expression, tested, inside);
        Some(inside.owner)
    }

    pub(super) fn branch(&mut self, body: Value, test: Option<ItemId>, context: Context) -> Step {
        let span = self.spanning(body, body)?;
        let inside = self.nameless(Kind::Arm { test }, span, context);
        self.later(Self::expression, body, inside);
        Ok(())
    }

    fn record(&mut self, fields: Value, span: Span, context: Context) -> Step {
        let mut record = Record {
            owner: context.owner,
            span,
            is_constant: true,
            fields: Vec::new(),
        };
        let fields = self.heap.block(fields)?.1;
        self.burn(fields.len())?;
        for &field in fields {
            let [description, content] = self.heap.fields(field)?;
            let (place, mut literal) = (self.label(description, context)?, None);
            if let (1, &[name, value]) = self.heap.block(content)? {
                let span = self.spanning(name, value)?;
                self.note(What::Fills(place.clone()), &span, context);
                self.later(Self::expression, value, context);
                literal = self.literal(value)?;
                record.is_constant &= matches!(
                    self.form(value)?,
                    Some((
                        Form::Constant
                            | Form::Construct
                            | Form::Variant
                            | Form::Tuple
                            | Form::Record,
                        _
                    ))
                );
            } else {
                record.is_constant = false;
            }
            record.fields.push((place, literal));
        }
        self.out.records.push(record);
        Ok(())
    }

    fn literal(&mut self, expression: Value) -> Step<Option<Literal>> {
        let constant = match self.form(expression)? {
            Some((Form::Constant, &[constant])) => constant,
            Some((Form::Construct, &[_, description, arguments])) if arguments == Value::int(0) => {
                self.heap.fields::<6>(description)?[5]
            }
            _ => return Ok(None),
        };
        Ok(match self.variant(constant) {
            Some((0 | 1, &[number])) => Some(Literal::Int(number.as_int()?)),
            Some((2, &[text, _, _])) => Some(Literal::String(self.name(text)?)),
            _ => None,
        })
    }
}

//! Named values: their definitions, parameters and applications.

use windrow_ir::Name;

use super::expressions::Form;
use super::outline::*;
use super::walk::{Context, Place, Step, Walk};
use crate::Damage;
use crate::heap::Value;

const OPTIONAL: u8 = 1;

impl Walk<'_> {
    /// Of local variables, only functions are items.
    pub(super) fn bindings(
        &mut self,
        bindings: Value,
        is_top_level: bool,
        context: Context,
    ) -> Step {
        for binding in self.list(bindings)? {
            let ([pattern, body], [attributes, location]) =
                (self.heap.fields(binding)?, self.last(binding)?);
            let context = self.under(attributes, context.at(Place::Any))?;
            let context = self.under(self.last::<1>(pattern)?[0], context)?;
            let is_function = matches!(self.form(body)?, Some((Form::Function, _)));
            let span = self.span(location)?;
            match self.variable(pattern)? {
                Some((identifier, name)) if is_top_level || is_function => {
                    let item = self.item(Kind::Value { arity: 0 }, name, span, context);
                    self.bind(identifier, item);
                    self.later(Self::pattern, pattern, context.inside(item));
                    self.later(
                        if is_function {
                            Self::function
                        } else {
                            Self::expression
                        },
                        body,
                        context.inside(item),
                    );
                }
                _ if is_top_level => {
                    let inside = self.nameless(Kind::Statement, span, context);
                    self.later(Self::pattern, pattern, inside.at(Place::TopLevel));
                    self.later(Self::expression, body, inside);
                }
                variable => {
                    if self.is_new(body)? {
                        self.fresh.extend(variable.and_then(|it| self.stamp(it.0)));
                    }
                    self.later(Self::pattern, pattern, context);
                    self.later(Self::expression, body, context);
                }
            }
        }
        Ok(())
    }

    /// Takes the parameters of a function, and of each that is all of the last one's body, as the owner's.
    pub(super) fn function(&mut self, mut body: Value, mut context: Context) -> Step {
        let mut arity = 0;
        let cases = loop {
            self.burn(1)?;
            let Some((Form::Function, parts)) = self.form(body)? else {
                break None;
            };
            context = self.annotations(body, context)?;
            match *parts {
                [parameters, rest] => {
                    for parameter in self.list(parameters)? {
                        let [label, _, _, kind] = self.heap.fields(parameter)?;
                        let parts = self.heap.block(kind)?.1;
                        let (&pattern, default) = parts.split_first().ok_or(Damage::Shape)?;
                        self.parameter(arity, label, pattern, context)?;
                        default
                            .iter()
                            .for_each(|&it| self.later(Self::expression, it, context));
                        arity += 1;
                    }
                    match self.heap.block(rest)? {
                        (0, &[inner]) => body = inner,
                        (1, &[cases, _, _, _, annotation, _]) => {
                            self.if_some(Self::annotation, annotation, context);
                            break Some(cases);
                        }
                        _ => return Err(Damage::Shape),
                    }
                }
                [label, _, cases, _] => {
                    let [case] = self.list(cases)?[..] else {
                        break Some(cases);
                    };
                    let [mut pattern, guard, inner] = self.case(case)?;
                    if self.some(guard).is_some() {
                        break Some(cases);
                    }
                    body = inner;
                    if let Some([variable, default, inner]) = self.default(inner)? {
                        self.later(Self::expression, default, context);
                        (pattern, body) = (variable, inner);
                    }
                    self.parameter(arity, label, pattern, context)?;
                    arity += 1;
                }
                _ => return Err(Damage::Shape),
            }
        };
        if let Kind::Value { arity: own } = &mut self.out.items[context.owner].kind {
            *own = arity + usize::from(cases.is_some());
        }
        match cases {
            Some(cases) => self.arms(cases, None, context),
            None => {
                self.later(Self::expression, body, context);
                Ok(())
            }
        }
    }

    /// Earlier releases give an optional parameter its default in a `let`: its pattern, value and body.
    fn default(&mut self, expression: Value) -> Step<Option<[Value; 3]>> {
        let Some((Form::Let, &[_, bindings, body])) = self.form(expression)? else {
            return Ok(None);
        };
        let attributes = self.list(self.last::<1>(expression)?[0])?;
        if !attributes
            .into_iter()
            .any(|it| self.attribute_name(it) == Ok(b"#default"))
        {
            return Ok(None);
        }
        let [pattern, value] = self.heap.fields(self.heap.fields::<1>(bindings)?[0])?;
        Ok(Some([pattern, value, body]))
    }

    fn parameter(&mut self, index: usize, label: Value, pattern: Value, context: Context) -> Step {
        self.later(Self::pattern, pattern, context);
        let optional = match self.variant(label) {
            Some((OPTIONAL, &[name])) => Some(self.name(name)?),
            _ => None,
        };
        let (span, variable) = (self.spanning(pattern, pattern)?, self.variable(pattern)?);
        let name = variable
            .clone()
            .map_or((Name::default(), span.clone()), |it| it.1);
        let context = self.under(self.last::<1>(pattern)?[0], context)?;
        let item = self.item(Kind::Parameter { index, optional }, name, span, context);
        variable.into_iter().for_each(|it| self.bind(it.0, item));
        Ok(())
    }

    fn target(&mut self, path: Value, description: Value) -> Step<Target> {
        match self.identifier(path).and_then(|it| self.bound(it)) {
            Some(item) => Ok(Target::Item(item)),
            None => self
                .span(self.heap.fields::<3>(description)?[2])
                .map(Target::Place),
        }
    }

    pub(super) fn value(
        &mut self,
        path: Value,
        description: Value,
        span: &Span,
        role: Role,
        context: Context,
    ) -> Step {
        let target = self.target(path, description)?;
        self.note(What::Value(target, role), span, context);
        match self.heap.block(path)? {
            (1, &[module, _]) => self.mention(module, Reach::Name, context),
            _ => Ok(()),
        }
    }

    pub(super) fn named_value(&mut self, expression: Value, role: Role, context: Context) -> Step {
        let [kind, location, _, instance] = self.heap.fields(expression)?;
        let ([path, _, description], span) = (self.heap.fields(kind)?, self.span(location)?);
        if self
            .standard(expression)?
            .is_some_and(|it| it.sees_layout())
        {
            self.expose(instance, context)?;
        }
        self.value(path, description, &span, role, context)
    }

    pub(super) fn application(
        &mut self,
        whole: Value,
        callee: Value,
        arguments: Value,
        context: Context,
    ) -> Step {
        let span = self.spanning(whole, whole)?;
        let mut given = Vec::new();
        let mut passed = Vec::new();
        for (index, argument) in self.list(arguments)?.into_iter().enumerate() {
            let [_, value] = self.heap.fields(argument)?;
            let value = self.some(value);
            given.extend(value.map(|it| (index, it)));
            passed.push(value.map_or(Ok(Passed::Later), |it| self.passed(it))?);
        }
        let Some((Form::Identifier, &[path, _, description])) = self.form(callee)? else {
            self.note(What::Effect(Effect::Unknown), &span, context);
            self.later(Self::expression, callee, context);
            given
                .into_iter()
                .for_each(|it| self.later(Self::expression, it.1, context));
            return Ok(());
        };
        let standard = self.standard(callee)?;
        if let (true, &[(_, left), (_, right)]) =
            (standard.is_some_and(|it| it.is_conditional()), &given[..])
        {
            let test = self.test(left, span, context);
            return self.branch(right, test, context);
        }
        let call = Call {
            callee: self.target(path, description)?,
            span,
            arguments: passed,
            gives_function: self.is_function_typed(whole)?,
            effect: self.effect_of(whole, standard, given.iter().map(|it| it.1))?,
        };
        let call = self.out.calls.push(call);
        self.annotations(callee, context)?;
        self.named_value(callee, Role::Callee(call), context)?;
        for (index, argument) in given {
            self.later(
                Self::expression,
                argument,
                context.at(Place::Argument(call, index)),
            );
        }
        Ok(())
    }

    fn passed(&self, argument: Value) -> Step<Passed> {
        let Some((Form::Construct, &[_, description, _])) = self.form(argument)? else {
            return Ok(Passed::Value);
        };
        Ok(
            match self.heap.string(self.heap.fields::<1>(description)?[0])? {
                b"None" => Passed::None,
                b"Some" => Passed::Some,
                _ => Passed::Value,
            },
        )
    }
}

//! Functions.

use std::iter::repeat_n;
use std::mem::take;

use super::{Parser, Pass, store};
use crate::text::ParseCause;
use crate::text::label::Label;
use crate::text::lexer::Parsed;
use crate::text::words::PLAIN_CALLS;
use crate::{
    Binding, Body, Callee, Case, Code, CodeId, Cont, Continuation, Destination, EntityRef, Extern,
    ExternId, Kind, Local, Name, Place, Prim, Role, Simple, Span, Terminator, Trap, Var, ZeroAlloc,
};

/// A variable being bound, unless it is `_`, and its kind if that is written.
type Binder<'a> = (Option<Label<'a>>, Option<Kind>);

type Ending = (Terminator, Vec<Simple>);

impl<'a> Parser<'a> {
    pub(super) fn function(&mut self) -> Parsed {
        let label = self.cursor.label::<CodeId>()?;
        let mut code = self.begin(label.name(), label.offset)?;
        (self.pass).define(&self.cursor, &mut self.codes, &label, self.code)?;
        self.cursor.expect("(")?;
        let mut params = self.list(")", Self::binder)?;
        code.takes_closure = self.cursor.eat("closure");
        if code.takes_closure {
            params.push(self.binder()?);
        }
        code.is_tupled = self.cursor.eat("tupled");
        code.results = vec![Kind::Value];
        let role = self.cursor.eat_word().unwrap_or_default();
        code.zero_alloc = self.zero_alloc()?;
        self.declare(Body::ENTRY, role, params, &[], label.offset)?;
        self.finish(code)
    }

    fn zero_alloc(&mut self) -> Parsed<Option<ZeroAlloc>> {
        if !self.cursor.eat("zero_alloc") {
            return Ok(None);
        }
        let is_checked = self.cursor.eat("check");
        if !is_checked && !self.cursor.eat("assume") {
            return Err(self.cursor.expected("`check` or `assume`"));
        }
        let strict = self.cursor.eat("strict");
        Ok(Some(match is_checked {
            true => ZeroAlloc::Check { strict },
            false => ZeroAlloc::Assume {
                strict,
                never_returns: self.cursor.eat("never_returns"),
            },
        }))
    }

    pub(super) fn initialiser(&mut self) -> Parsed {
        let offset = self.cursor.offset();
        self.cursor.advance();
        let mut code = self.begin(Name::default(), offset)?;
        if self.awaiting_init[code.unit].take().is_none() {
            return Err(self.error_at(offset, ParseCause::SecondInit));
        }
        let unit = &mut self.program.units[code.unit];
        (unit.init, code.name) = (self.code, unit.name.clone());
        self.finish(code)
    }

    fn begin(&mut self, name: Name, offset: usize) -> Parsed<Code> {
        let no_unit = || self.error_at(offset, ParseCause::NoUnit);
        let unit = self.unit.ok_or_else(no_unit)?;
        self.mark(Place::Code(self.code), offset);
        // What has a label comes first; what has none is added as it is met.
        self.scope = self.scopes.get_mut(self.code).map(take).unwrap_or_default();
        self.body.vars = repeat_n(Kind::Value, self.scope.vars.len()).collect();
        self.body.conts = repeat_n(Continuation::default(), self.scope.conts.len() + 1).collect();
        self.body.locals = take(&mut self.scope.local_kinds);
        Ok(Code {
            name,
            unit,
            location: None,
            takes_closure: false,
            is_tupled: false,
            zero_alloc: None,
            results: Vec::new(),
            body: Body::default(),
        })
    }

    /// Reads the results, the location and the body.
    fn finish(&mut self, mut code: Code) -> Parsed {
        if self.cursor.eat("->") {
            code.results = if self.cursor.eat("(") {
                self.list(")", |parser| parser.cursor.word())?
            } else {
                vec![self.cursor.word()?]
            };
        }
        code.location = self.at()?;
        self.cursor.expect("{")?;
        let mut next = Some(Body::ENTRY);
        while let Some(cont) = next {
            next = match self.continuation(cont)? {
                None if !self.cursor.eat("}") => Some(self.heading()?),
                following => following,
            };
        }

        let (mut body, mut scope) = (take(&mut self.body), take(&mut self.scope));
        if self.pass == Pass::Declare {
            scope.vars.renumber(0);
            scope.conts.renumber(1);
            scope.local_kinds = body.locals;
            self.scopes.push(scope);
        } else {
            body.var_names.sort_by_key(|entry| entry.0);
            code.body = body;
        }
        store(&mut self.program.codes, self.code, code);
        self.code = CodeId::new(self.code.index() + 1);
        Ok(())
    }

    fn binder(&mut self) -> Parsed<Binder<'a>> {
        let label = (!self.cursor.eat("_")).then(|| self.cursor.label::<Var>());
        Ok((label.transpose()?, self.annotation()?))
    }

    fn bind(&mut self, (label, written): Binder<'a>, inferred: Kind) -> Parsed<Var> {
        let mut var = self.body.vars.next_key();
        if let Some(label) = label {
            var = (self.pass).define(&self.cursor, &mut self.scope.vars, &label, var)?;
            if label.has_name() && self.pass == Pass::Build {
                self.body.var_names.push((var, label.name()));
            }
        }
        store(&mut self.body.vars, var, written.unwrap_or(inferred));
        Ok(var)
    }

    fn declare(
        &mut self,
        cont: Cont,
        role: Role,
        params: Vec<Binder<'a>>,
        inferred: &[Kind],
        offset: usize,
    ) -> Parsed {
        let start = self.body.params.len();
        for (index, binder) in params.into_iter().enumerate() {
            let var = self.bind(binder, inferred.get(index).copied().unwrap_or_default())?;
            self.body.params.push(var);
        }
        let data = Continuation {
            role,
            params: Span::new(start..self.body.params.len()),
            ..Continuation::default()
        };
        store(&mut self.body.conts, cont, data);
        self.mark(Place::Cont(self.code, cont), offset);
        Ok(())
    }

    /// Reads `label(params) role:`.
    fn heading(&mut self) -> Parsed<Cont> {
        let start = self.cursor.clone();
        let no_heading = || start.expected("`}` or a label, as the continuation has ended");
        let label = self.cursor.label::<Cont>().map_err(|_| no_heading())?;
        let mut params = Vec::new();
        if self.cursor.eat("(") {
            params = self.list(")", Self::binder)?;
        }
        let role = self.cursor.eat_word().unwrap_or_default();
        if !self.cursor.eat(":") {
            return Err(no_heading());
        }
        let next = self.body.conts.next_key();
        let cont = (self.pass).define(&self.cursor, &mut self.scope.conts, &label, next)?;
        self.declare(cont, role, params, &[], label.offset)?;
        Ok(cont)
    }

    /// Fills `cont`. If it ends in a call that goes on at the next line, gives that continuation.
    fn continuation(&mut self, cont: Cont) -> Parsed<Option<Cont>> {
        let first = self.body.bindings.len();
        let mut following = None;
        let (offset, (terminator, operands)) = loop {
            let offset = self.cursor.offset();
            if self.cursor.eat("local") {
                self.local_declaration()?;
                continue;
            }
            let mut binders = Vec::new();
            if self.cursor.eat("let") {
                binders = self.series(Self::binder)?;
                self.cursor.expect("=")?;
            }
            if binders.len() <= 1
                && let Some(prim) = self.primitive()?
            {
                self.binding(binders.pop().unwrap_or_default(), prim, offset)?;
            } else if let Some((callee, operands)) = self.call()? {
                let target = if binders.is_empty() && self.cursor.eat("->") {
                    self.target()?
                } else {
                    *following.insert(self.after_call(callee, binders, offset)?)
                };
                let call = Terminator::Call(callee, Destination::Cont(target));
                break (offset, (call, operands));
            } else {
                match binders.len() {
                    0 => break (offset, self.terminator()?),
                    1 => return Err(self.cursor.expected("a primitive or a call")),
                    _ => return Err(self.cursor.expected("a call, for several results")),
                }
            }
        };
        let location = self.at()?;
        let data = &mut self.body.conts[cont];
        data.bindings = Span::new(first..self.body.bindings.len());
        data.terminator = terminator;
        data.operands = Span::append(&mut self.body.operands, operands);
        data.location = location;
        self.mark(Place::Terminator(self.code, cont), offset);
        Ok(following)
    }

    fn local_declaration(&mut self) -> Parsed {
        let label = self.cursor.label::<Local>()?;
        let next = self.body.locals.next_key();
        let local = (self.pass).define(&self.cursor, &mut self.scope.locals, &label, next)?;
        let kind = self.annotation()?.unwrap_or_default();
        store(&mut self.body.locals, local, kind);
        Ok(())
    }

    fn binding(&mut self, binder: Binder<'a>, prim: Prim, offset: usize) -> Parsed {
        let args = self.arguments()?;
        let kind = match self.pass {
            Pass::Declare => Kind::Value,
            Pass::Build => prim.signature(&self.body, &self.program.value_slots).result,
        };
        let binding = Binding {
            var: self.bind(binder, kind)?,
            prim,
            args: Span::append(&mut self.body.operands, args),
            location: self.at()?,
        };
        self.body.bindings.push(binding);
        self.mark(Place::Binding(self.code, binding.var), offset);
        Ok(())
    }

    /// Declares the continuation that takes a call's results, which are dropped without a `let`.
    fn after_call(
        &mut self,
        callee: Callee,
        mut binders: Vec<Binder<'a>>,
        offset: usize,
    ) -> Parsed<Cont> {
        let results = match (self.pass, callee) {
            (Pass::Build, Callee::Direct(code)) => self.program.codes[code].results.clone(),
            (Pass::Build, Callee::C(function)) => vec![self.program.externs[function].result],
            _ => vec![Kind::Value],
        };
        if binders.is_empty() {
            binders.resize(results.len(), (None, None));
        }
        let cont = self.body.conts.next_key();
        self.declare(cont, Role::Normal, binders, &results, offset)?;
        Ok(cont)
    }

    /// Takes nothing unless a call comes next.
    fn call(&mut self) -> Parsed<Option<(Callee, Vec<Simple>)>> {
        let mut closure = None;
        let callee = if self.cursor.eat("call") {
            Callee::Direct(self.code()?)
        } else if self.cursor.eat("ccall") {
            return self.c_call().map(Some);
        } else if self.cursor.eat("apply") {
            closure = Some(self.operand()?);
            Callee::UnknownArity
        } else if self.cursor.eat("apply_exact") {
            closure = Some(self.operand()?);
            Callee::KnownArity
        } else if let Some(row) = PLAIN_CALLS.iter().find(|row| self.cursor.eat(row.0)) {
            row.1
        } else {
            return Ok(None);
        };
        let mut operands = self.arguments()?;
        operands.extend(closure);
        Ok(Some((callee, operands)))
    }

    /// A C function that is not declared takes values and may do anything.
    fn c_call(&mut self) -> Parsed<(Callee, Vec<Simple>)> {
        let label = self.cursor.label::<ExternId>()?;
        let operands = self.arguments()?;
        let function = match self.externs.get(&label) {
            Some(function) => function,
            None if self.pass == Pass::Declare => ExternId::new(0),
            None => {
                let unknown = Extern::unknown(label.name(), operands.len());
                let id = self.program.externs.push(unknown);
                self.mark(Place::Extern(id), label.offset);
                self.externs.define(&self.cursor, &label, id)?
            }
        };
        Ok((Callee::C(function), operands))
    }

    fn target(&mut self) -> Parsed<Cont> {
        self.pass.refer(&mut self.cursor, &self.scope.conts)
    }

    fn terminator(&mut self) -> Parsed<Ending> {
        if let Some(kind) = self.cursor.eat_word() {
            return Ok((Terminator::Raise(kind), vec![self.operand()?]));
        }
        let read: fn(&mut Self) -> Parsed<Ending> = match self.cursor.text() {
            "jump" => Self::jump,
            "if" => Self::branch,
            "switch" => Self::switch,
            "return" => Self::results,
            "tail" => |parser| parser.last_call(Destination::Tail),
            "noreturn" => |parser| parser.last_call(Destination::Never),
            "invalid" => |_| Ok((Terminator::Invalid, Vec::new())),
            _ => {
                let expected =
                    "`let`, a primitive, a call, or an ending such as `jump` or `return`";
                return Err(self.cursor.expected(expected));
            }
        };
        self.cursor.advance();
        read(self)
    }

    fn jump(&mut self) -> Parsed<Ending> {
        let target = self.target()?;
        let mut operands = Vec::new();
        if self.cursor.is("(") {
            operands = self.arguments()?;
        }
        let trap = if self.cursor.eat_suffix("push") {
            Some(Trap::Push(self.target()?))
        } else {
            self.cursor.eat_suffix("pop").then_some(Trap::Pop)
        };
        Ok((Terminator::Jump(target, trap), operands))
    }

    fn branch(&mut self) -> Parsed<Ending> {
        let condition = self.operand()?;
        self.cursor.expect("then")?;
        let default = self.target()?;
        self.cursor.expect("else")?;
        let target = self.target()?;
        let cases = Span::append(&mut self.body.cases, [Case { value: 0, target }]);
        Ok((Terminator::Switch(cases, Some(default)), vec![condition]))
    }

    fn switch(&mut self) -> Parsed<Ending> {
        let scrutinee = self.operand()?;
        self.cursor.expect("{")?;
        let mut default = None;
        let arms = self.list("}", |parser| {
            let is_default = default.is_none() && parser.cursor.eat("_");
            let value = (!is_default).then(|| parser.cursor.integer()).transpose()?;
            parser.cursor.expect("->")?;
            let target = parser.target()?;
            default = default.or(is_default.then_some(target));
            Ok(value.map(|value| Case { value, target }))
        })?;
        let cases = Span::append(&mut self.body.cases, arms.into_iter().flatten());
        self.body[cases].sort_by_key(|case| case.value);
        Ok((Terminator::Switch(cases, default), vec![scrutinee]))
    }

    fn results(&mut self) -> Parsed<Ending> {
        // `at` may also be a variable.
        let mut ahead = self.cursor.clone();
        let at_location = ahead.eat("at") && ahead.continues() && !ahead.is("#") && !ahead.is(",");
        let mut operands = Vec::new();
        if self.cursor.continues() && !at_location {
            operands = self.series(Self::operand)?;
        }
        Ok((Terminator::Return, operands))
    }

    fn last_call(&mut self, destination: Destination) -> Parsed<Ending> {
        let call = self.call()?;
        let (callee, operands) = call.ok_or_else(|| self.cursor.expected("a call"))?;
        Ok((Terminator::Call(callee, destination), operands))
    }
}

//! Prints one function.

use super::Printer;
use crate::text::words::{PLAIN_CALLS, Word};
use crate::{
    Binding, Body, Callee, Case, Code, CodeId, Cont, Continuation, Destination, EntitySet, Kind,
    LocationId, SetId, Simple, Span, Terminator, Trap, Var, ZeroAlloc,
};

fn slice<T>(pool: &[T], span: Span<T>) -> &[T] {
    pool.get(span.range()).unwrap_or_default()
}

/// Reverse postorder and then the unreachable, or the order of ids if the edges are broken.
fn reading_order(body: &Body) -> Vec<Cont> {
    let has_sound_edges = |(cont, data): (Cont, &Continuation)| match data.terminator {
        Terminator::Switch(cases, _) if cases.range().end > body.cases.len() => false,
        _ => body.successors(cont).all(|next| body.conts.is_valid(next)),
    };
    if body.conts.is_empty() || !body.conts.iter().all(has_sound_edges) {
        return body.conts.keys().collect();
    }
    let mut order = body.reverse_postorder();
    let mut listed = EntitySet::with_capacity(body.conts.len());
    listed.extend(order.iter().copied());
    order.extend(body.conts.keys().filter(|&cont| !listed.contains(cont)));
    order
}

impl Printer<'_> {
    pub(super) fn function(&mut self, id: CodeId, code: &Code) {
        let body = self.body;
        let entry = body.conts.get(Body::ENTRY).copied().unwrap_or_default();
        let params = slice(&body.params, entry.params);
        let closure = params.split_last().filter(|_| code.takes_closure);
        self.put("fn ");
        self.code(id);
        self.params(closure.map_or(params, |(_, arguments)| arguments));
        if let Some((&closure, _)) = closure {
            self.put(" closure ");
            self.param(closure);
        }
        self.put(if code.is_tupled { " tupled" } else { "" });
        self.attribute(entry.role);
        code.zero_alloc
            .into_iter()
            .for_each(|claim| self.zero_alloc(claim));
        match code.results[..] {
            [Kind::Value] => {}
            [kind] => self.show(format_args!(" -> {kind}")),
            _ => {
                self.put(" -> (");
                self.list(&code.results, Self::show);
                self.put(")");
            }
        }
        self.at(code.location);
        self.put(" {\n");
        for (local, &kind) in &body.locals {
            self.show(format_args!("  local {local}"));
            self.annotation(kind);
            self.put("\n");
        }
        for cont in reading_order(body) {
            self.continuation(cont, &body.conts[cont]);
        }
        self.put("}\n");
    }

    fn zero_alloc(&mut self, claim: ZeroAlloc) {
        let (word, strict, never_returns) = match claim {
            ZeroAlloc::Check { strict } => ("check", strict, false),
            ZeroAlloc::Assume {
                strict,
                never_returns,
            } => ("assume", strict, never_returns),
        };
        self.show(format_args!(" zero_alloc {word}"));
        self.put(if strict { " strict" } else { "" });
        self.put(if never_returns { " never_returns" } else { "" });
    }

    fn param(&mut self, var: Var) {
        self.operand(var.into());
        self.annotation(self.body.vars.get(var).copied().unwrap_or_default());
    }

    fn params(&mut self, params: &[Var]) {
        self.put("(");
        self.list(params.iter().copied(), Self::param);
        self.put(")");
    }

    fn at(&mut self, location: Option<LocationId>) {
        if let Some(location) = location {
            self.show(format_args!(" at {location}"));
        }
    }

    fn continuation(&mut self, cont: Cont, data: &Continuation) {
        let body = self.body;
        if cont != Body::ENTRY {
            self.show(cont);
            if !data.params.is_empty() {
                self.params(slice(&body.params, data.params));
            }
            self.attribute(data.role);
            self.put(":\n");
        }
        for binding in slice(&body.bindings, data.bindings) {
            self.binding(binding);
        }
        self.put("  ");
        self.terminator(data.terminator, slice(&body.operands, data.operands));
        self.at(data.location);
        self.put("\n");
    }

    fn binding(&mut self, binding: &Binding) {
        let kind = self.body.vars.get(binding.var);
        self.put("  let ");
        self.param(binding.var);
        let result = binding.prim.fixed_result();
        if kind == Some(&Kind::Value) && result.is_some_and(|result| result != Kind::Value) {
            self.put(": value");
        }
        self.put(" = ");
        self.primitive(binding.prim);
        self.arguments(slice(&self.body.operands, binding.args));
        self.at(binding.location);
        self.put("\n");
    }

    pub(in crate::text) fn closure_set(&mut self, id: SetId) {
        let Some(set) = self.body.sets.get(id) else {
            return self.show(id);
        };
        self.list(&set.functions, |printer, function| {
            printer.function_slot(function.slot);
            printer.put(" = ");
            printer.optional_code(function.code);
        });
        self.put(if set.values.is_empty() { "" } else { "; " });
        self.list(set.values.iter().copied(), Self::value_slot);
    }

    fn keyword(&mut self, word: &str, operands: &[Simple]) {
        self.put(word);
        self.put(if operands.is_empty() { "" } else { " " });
        self.list(operands.iter().copied(), Self::operand);
    }

    fn terminator(&mut self, terminator: Terminator, operands: &[Simple]) {
        match terminator {
            Terminator::Jump(target, trap) => {
                self.show(format_args!("jump {target}"));
                if !operands.is_empty() {
                    self.arguments(operands);
                }
                match trap {
                    Some(Trap::Push(handler)) => self.show(format_args!(" push {handler}")),
                    Some(Trap::Pop) => self.put(" pop"),
                    None => {}
                }
            }
            Terminator::Switch(cases, default) => {
                self.switch(operands, slice(&self.body.cases, cases), default);
            }
            Terminator::Call(callee, destination) => {
                self.put(match destination {
                    Destination::Cont(_) => "",
                    Destination::Tail => "tail ",
                    Destination::Never => "noreturn ",
                });
                self.call(callee, operands);
                if let Destination::Cont(target) = destination {
                    self.show(format_args!(" -> {target}"));
                }
            }
            Terminator::Return => self.keyword("return", operands),
            Terminator::Raise(kind) => self.keyword(kind.word(), operands),
            Terminator::Invalid => self.keyword("invalid", operands),
        }
    }

    fn switch(&mut self, operands: &[Simple], cases: &[Case], default: Option<Cont>) {
        if let ([Case { value: 0, target }], Some(default)) = (cases, default) {
            self.keyword("if", operands);
            return self.show(format_args!(" then {default} else {target}"));
        }
        self.keyword("switch", operands);
        self.put(" { ");
        self.list(cases, |printer, Case { value, target }| {
            printer.show(format_args!("{value} -> {target}"));
        });
        if let Some(default) = default {
            self.put(if cases.is_empty() { "" } else { ", " });
            self.show(format_args!("_ -> {default}"));
        }
        self.put(" }");
    }

    fn call(&mut self, callee: Callee, mut operands: &[Simple]) {
        match callee {
            Callee::Direct(code) => {
                self.put("call ");
                self.code(code);
            }
            Callee::C(function) => {
                self.put("ccall ");
                self.c_function(function);
            }
            Callee::KnownArity | Callee::UnknownArity => {
                let exact = callee == Callee::KnownArity;
                let closure;
                (operands, closure) = operands.split_at(operands.len().saturating_sub(1));
                self.keyword(if exact { "apply_exact" } else { "apply" }, closure);
            }
            Callee::Method(_) | Callee::Effect(_) => {
                let row = PLAIN_CALLS.iter().find(|row| row.1 == callee);
                self.put(row.map_or("?", |row| row.0));
            }
        }
        self.arguments(operands);
    }
}

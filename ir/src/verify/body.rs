//! Scope, kinds and handlers in the reachable part of one function.

use std::fmt::Display;
use std::iter::{empty, once, repeat_n};

use super::{Findings, Place, Violation, check_constant, check_kinds, field_kind, is_global};
use crate::{
    Arguments, Binding, Body, Callee, Code, CodeId, Cont, Destination, Dominators, Effect,
    EntitySet, Kind, Prim, Program, Role, SecondaryMap, SetId, Simple, StaticData, Symbol,
    Terminator, Trap, Var,
};

type Verdict = Result<(), Violation>;

/// What was found in one function.
#[derive(Default)]
pub(super) struct Checked {
    pub(super) findings: Findings,
    pub(super) global_inits: Vec<(Place, Symbol)>,
}

impl Checked {
    fn note(&mut self, place: Place, verdict: Verdict) {
        self.findings.extend(verdict.err().map(|v| (place, v)));
    }
}

struct Checker<'a> {
    program: &'a Program,
    initialisers: &'a EntitySet<CodeId>,
    code: &'a Code,
    body: &'a Body,
    dominators: Dominators,
    /// Where each variable met so far is bound.
    homes: SecondaryMap<Var, Option<Cont>>,
    /// The innermost handler of each continuation that an edge has reached so far.
    handlers: SecondaryMap<Cont, Option<Option<Cont>>>,
    built: EntitySet<SetId>,
}

pub(super) fn check(program: &Program, initialisers: &EntitySet<CodeId>, id: CodeId) -> Checked {
    let code = &program.codes[id];
    let body = &code.body;
    let mut checker = Checker {
        program,
        initialisers,
        code,
        body,
        dominators: Dominators::new(body),
        homes: SecondaryMap::with_capacity(body.vars.len()),
        handlers: SecondaryMap::with_capacity(body.conts.len()),
        built: EntitySet::new(),
    };
    let mut checked = Checked::default();
    checked.note(Place::Code(id), checker.entry());
    // Dominators come first in this order, so a variable in scope has been met before its use.
    for cont in body.reverse_postorder() {
        let data = &body.conts[cont];
        for &param in &body[data.params] {
            checked.note(Place::Cont(id, cont), checker.define(param, cont));
        }
        if data.role == Role::Handler {
            let verdict = check_kinds("parameter", once(Kind::Value), checker.params(cont));
            checked.note(Place::Cont(id, cont), verdict);
        }
        for binding in &body[data.bindings] {
            let place = Place::Binding(id, binding.var);
            checked.note(place, checker.uses(&body[binding.args], cont));
            checked.note(place, checker.binding(binding));
            checked.note(place, checker.define(binding.var, cont));
            if let Prim::GlobalInit(global) = binding.prim {
                checked.global_inits.push((place, global));
            }
        }
        let place = Place::Terminator(id, cont);
        checked.note(place, checker.uses(&body[data.operands], cont));
        checked.note(place, checker.terminator(cont));
        checked.note(place, checker.edges(cont));
    }
    checked
}

fn values(count: usize) -> impl ExactSizeIterator<Item = Kind> {
    repeat_n(Kind::Value, count)
}

fn distinct<T: Ord + Display>(slots: impl Iterator<Item = T>) -> Verdict {
    let mut slots: Vec<T> = slots.collect();
    slots.sort_unstable();
    match slots.windows(2).find(|pair| pair[0] == pair[1]) {
        Some(pair) => Err(Violation::RepeatedSlot(pair[0].to_string())),
        None => Ok(()),
    }
}

impl Checker<'_> {
    fn params(&self, cont: Cont) -> impl ExactSizeIterator<Item = Kind> {
        let params = &self.body[self.body.conts[cont].params];
        params.iter().map(|&param| self.body.vars[param])
    }

    fn kinds(&self, operands: &[Simple]) -> impl ExactSizeIterator<Item = Kind> {
        operands.iter().map(|&operand| self.body.kind_of(operand))
    }

    fn entry(&self) -> Verdict {
        if self.code.takes_closure && self.params(Body::ENTRY).last() != Some(Kind::Value) {
            return Err(Violation::NoClosureParameter);
        }
        self.target(Body::ENTRY)
    }

    fn define(&mut self, var: Var, cont: Cont) -> Verdict {
        match self.homes[var].replace(cont) {
            Some(_) => Err(Violation::BoundTwice(var, self.body.var_name(var).cloned())),
            None => Ok(()),
        }
    }

    fn uses(&self, operands: &[Simple], cont: Cont) -> Verdict {
        operands.iter().try_for_each(|&operand| match operand {
            Simple::Var(var) => match self.homes[var] {
                Some(home) if self.dominators.dominates(home, cont) => Ok(()),
                _ => Err(Violation::OutOfScope(var, self.body.var_name(var).cloned())),
            },
            _ => check_constant(self.program, operand),
        })
    }

    fn runnable(&self, code: CodeId) -> Verdict {
        if self.initialisers.contains(code) {
            return Err(Violation::InitialiserUsed(code));
        }
        Ok(())
    }

    fn binding(&mut self, binding: &Binding) -> Verdict {
        let Self { program, body, .. } = *self;
        let args = &body[binding.args];
        let signature = binding.prim.signature(body, &program.value_slots);
        let count = signature.arguments.count().unwrap_or(args.len().max(1));
        let expected = (0..count).map(|index| signature.arguments.kind(index));
        if !matches!(signature.arguments, Arguments::Free) {
            check_kinds("argument", expected, self.kinds(args))?;
        }
        super::operands::check(binding.prim, self.kinds(args))?;
        let result = body.vars[binding.var];
        check_kinds("result", once(signature.result), once(result))?;
        match binding.prim {
            Prim::MakeBlock(tag, _) => field_kind(tag).map(drop),
            Prim::MakeClosures(set) => self.closures(set),
            Prim::GlobalLoad(global) if !is_global(&program.symbols[global].data) => {
                Err(Violation::NotGlobal(global))
            }
            Prim::GlobalInit(global) if program.symbols[global].data != StaticData::Global => {
                Err(Violation::NotGlobal(global))
            }
            _ => Ok(()),
        }
    }

    fn closures(&mut self, id: SetId) -> Verdict {
        let set = &self.body.sets[id];
        if !self.built.insert(id) {
            return Err(Violation::SetBuiltTwice);
        }
        if set.functions.is_empty() {
            return Err(Violation::EmptySet);
        }
        distinct(set.functions.iter().map(|function| function.slot))?;
        distinct(set.values.iter())?;
        let mut codes = set.functions.iter().filter_map(|function| function.code);
        codes.try_for_each(|code| self.runnable(code))
    }

    fn terminator(&self, cont: Cont) -> Verdict {
        let data = &self.body.conts[cont];
        let operands = &self.body[data.operands];
        let found = self.kinds(operands);
        match data.terminator {
            Terminator::Jump(target, _) => check_kinds("argument", self.params(target), found),
            Terminator::Switch(cases, _) => {
                check_kinds("operand", values(1), found)?;
                let mut previous = i64::MIN;
                for case in &self.body[cases] {
                    check_constant(self.program, Simple::Int(case.value))?;
                    if case.value <= previous {
                        return Err(Violation::UnsortedCase(case.value));
                    }
                    previous = case.value;
                }
                self.body.successors(cont).try_for_each(|target| {
                    check_kinds("target parameter", empty(), self.params(target))
                })
            }
            Terminator::Call(callee, destination) => self.call(callee, operands, destination),
            Terminator::Return => check_kinds("result", self.code.results.iter().copied(), found),
            Terminator::Raise(_) => check_kinds("operand", values(1), found),
            Terminator::Invalid => check_kinds("operand", empty(), found),
        }
    }

    fn call(&self, callee: Callee, operands: &[Simple], destination: Destination) -> Verdict {
        let found = self.kinds(operands);
        let results = match callee {
            Callee::Direct(id) => {
                self.runnable(id)?;
                let Code { body, results, .. } = &self.program.codes[id];
                let expected = body.params().iter().map(|&param| body.vars[param]);
                check_kinds("argument", expected, found)?;
                &results[..]
            }
            Callee::KnownArity => {
                let closure = &operands[operands.len().saturating_sub(1)..];
                return check_kinds("closure", values(1), self.kinds(closure));
            }
            Callee::C(id) => {
                let function = &self.program.externs[id];
                let expected = function.params.iter().map(|param| param.0);
                check_kinds("argument", expected, found)?;
                std::slice::from_ref(&function.result)
            }
            Callee::UnknownArity | Callee::Method(_) | Callee::Effect(_) => {
                let count = match callee {
                    Callee::Effect(Effect::Perform) => 1,
                    Callee::Effect(Effect::Reperform | Effect::RunStack) => 3,
                    Callee::Effect(Effect::Resume) => 4,
                    _ => operands.len().max(2),
                };
                check_kinds("operand", values(count), found)?;
                &[Kind::Value]
            }
        };
        let results = results.iter().copied();
        match destination {
            Destination::Cont(target) => {
                check_kinds("continuation parameter", results, self.params(target))
            }
            Destination::Tail => {
                let expected = self.code.results.iter().copied();
                check_kinds("tail call result", expected, results)
            }
            Destination::Never => Ok(()),
        }
    }

    fn target(&self, cont: Cont) -> Verdict {
        match self.body.conts[cont].role {
            Role::Handler => Err(Violation::HandlerTargeted(cont)),
            Role::Normal | Role::Cold => Ok(()),
        }
    }

    fn reach(&mut self, target: Cont, handler: Option<Cont>) -> Verdict {
        if target == Body::ENTRY {
            return Err(Violation::EntryTargeted);
        }
        if *self.handlers[target].get_or_insert(handler) != handler {
            return Err(Violation::HandlersDiffer(target));
        }
        self.target(target)
    }

    /// Each handler is pushed in one place, so the innermost stands for the whole stack.
    fn edges(&mut self, cont: Cont) -> Verdict {
        let body = self.body;
        let current = self.handlers[cont].flatten();
        match body.conts[cont].terminator {
            Terminator::Jump(target, Some(Trap::Push(handler))) => {
                let pushed_before = self.handlers[handler].replace(current).is_some();
                self.reach(target, Some(handler))?;
                match body.conts[handler].role {
                    Role::Handler if pushed_before => Err(Violation::PushedTwice(handler)),
                    Role::Handler => Ok(()),
                    Role::Normal | Role::Cold => Err(Violation::NotHandler(handler)),
                }
            }
            Terminator::Jump(target, Some(Trap::Pop)) => {
                let popped = current.ok_or(Violation::NothingToPop)?;
                self.reach(target, self.handlers[popped].flatten())
            }
            Terminator::Return | Terminator::Call(_, Destination::Tail) => {
                current.map_or(Ok(()), |handler| Err(Violation::StillPushed(handler)))
            }
            _ => body
                .successors(cont)
                .try_for_each(|target| self.reach(target, current)),
        }
    }
}

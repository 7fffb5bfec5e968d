//! Functions, closures and calls.

use std::mem::replace;

use super::types::{Signature, Ty, Type, kinds};
use super::{Frame, Generator, TOP_RANK, Typed};
use crate::{
    Body, Callee, ClosureFunction, ClosureSet, Code, CodeId, Destination, FunctionSlot, IntOp,
    Kind, Name, Prim, Simple, Slot, ValueSlot,
};

/// What a function's closure holds.
#[derive(Clone, Copy)]
struct Environment<'a> {
    slot: FunctionSlot,
    captured: &'a [(ValueSlot, Typed)],
}

/// A call, without its destination.
struct Call {
    callee: Callee,
    operands: Vec<Simple>,
    results: Vec<Ty>,
}

impl Generator {
    /// Adds a function whose body is yet to come.
    fn declare_code(&mut self, signature: &Signature, is_tupled: bool) -> CodeId {
        self.program.codes.push(Code {
            name: format!("f{}", self.program.codes.len()).into(),
            unit: self.unit,
            location: None,
            takes_closure: false,
            is_tupled,
            zero_alloc: None,
            results: kinds(&signature.results),
            body: Body::default(),
        })
    }

    /// `finish` gets the parameters, with the closure last, and ends the body.
    fn define(
        &mut self,
        id: CodeId,
        signature: &Signature,
        environment: Option<Environment>,
        finish: impl FnOnce(&mut Self, &[Simple]),
    ) {
        let params = kinds(&signature.params)
            .into_iter()
            .chain(environment.map(|_| Kind::Value));
        let outer = replace(&mut self.frame, Frame::new(params, signature.rank));
        let params: Vec<Simple> = self
            .frame
            .out
            .params(Body::ENTRY)
            .iter()
            .map(|&var| var.into())
            .collect();
        if let Some(Environment { slot, captured }) = environment {
            for (value, Typed { ty, .. }) in captured {
                let project = Prim::ProjectValue(slot, *value);
                let var = self
                    .frame
                    .out
                    .bind_as(ty.kind(), project, params.last().copied());
                self.remember(var.into(), ty);
            }
        }
        for (&param, ty) in params.iter().zip(&signature.params) {
            self.remember(param, ty);
        }
        for _ in 0..self.rng.usize(..3) {
            if let Some(found) = self.pick(|_| true) {
                let digest = self.digest(&found, self.budget.min(2));
                self.remember(digest, &Type::int());
            }
        }
        finish(self, &params);
        let code = &mut self.program.codes[id];
        code.takes_closure = environment.is_some();
        code.body = replace(&mut self.frame, outer).out.finish();
    }

    fn code(
        &mut self,
        signature: &Signature,
        is_tupled: bool,
        environment: Option<Environment>,
    ) -> CodeId {
        let id = self.declare_code(signature, is_tupled);
        self.define(id, signature, environment, |this, _| {
            let most = this.choose(&[0, 2, 2, 7]);
            this.statements(most);
            this.conclude(&signature.results);
        });
        id
    }

    /// Ends a body by returning, by a tail call, or by a choice between such endings.
    fn conclude(&mut self, results: &[Ty]) {
        if self.budget > 0 && self.frame.depth < 2 && self.one_in(4) {
            let condition = self.condition();
            for arm in self.fork(condition) {
                self.arm(arm, |this| this.conclude(results));
            }
            return;
        }
        if let Some(call) = self.tail_call(results) {
            return self
                .frame
                .out
                .call(call.callee, &call.operands, Destination::Tail);
        }
        let values = self.values(results);
        self.frame.out.ret(&values);
    }

    fn tail_call(&mut self, results: &[Ty]) -> Option<Call> {
        let rank = self.frame.rank;
        let fits = |ty: &Type| matches!(ty, Type::Arrow { result, .. } if results == std::slice::from_ref(result));
        if let Some(closure) = self.pick(|ty| fits(ty) && ty.is_callable_at(rank)) {
            return Some(self.application(&closure, 1));
        }
        if rank == 0 || self.budget == 0 || !self.one_in(4) {
            return None;
        }
        self.budget -= 1;
        let results = results.to_vec();
        let signature = Signature {
            results,
            ..self.signature(rank, Self::value_type)
        };
        let code = self.code(&signature, false, None);
        Some(self.direct(code, &signature))
    }

    /// Chooses how code of a function type takes its arguments: how many, or whether as a tuple.
    fn convention(&mut self, ty: &Ty) -> (Signature, bool) {
        let (mut rank, mut params, mut rest) = (0, Vec::new(), ty);
        while let Type::Arrow {
            rank: next,
            param,
            result,
        } = &**rest
            && (params.is_empty() || !self.one_in(4))
        {
            (rank, rest) = (*next, result);
            params.push(param.clone());
        }
        let results = vec![rest.clone()];
        match (&**ty, params.first().map(|param| &**param)) {
            (Type::Exact(signature), _) => (signature.clone(), false),
            (_, Some(Type::Record { fields, .. }))
                if params.len() == 1 && fields.len() > 1 && !self.one_in(3) =>
            {
                (
                    Signature {
                        rank,
                        params: fields.clone(),
                        results,
                    },
                    true,
                )
            }
            _ => (
                Signature {
                    rank,
                    params,
                    results,
                },
                false,
            ),
        }
    }

    pub(super) fn closed_code(&mut self, ty: &Ty) -> CodeId {
        let (signature, is_tupled) = self.convention(ty);
        self.code(&signature, is_tupled, None)
    }

    fn capture(&mut self) -> Vec<(ValueSlot, Typed)> {
        let one = |_| {
            let found = self.pick(|_| true)?;
            let (name, kind) = (Name::default(), found.ty.kind());
            Some((self.program.value_slots.push(Slot { name, kind }), found))
        };
        (0..4).filter_map(one).collect()
    }

    fn allocate(
        &mut self,
        functions: Vec<ClosureFunction>,
        captured: &[(ValueSlot, Typed)],
    ) -> Simple {
        let (values, operands): (_, Vec<_>) = captured
            .iter()
            .map(|(slot, value)| (*slot, value.operand))
            .unzip();
        self.frame
            .out
            .closures(ClosureSet { functions, values }, &operands)
            .into()
    }

    pub(super) fn closure(&mut self, ty: &Ty) -> Simple {
        let (signature, is_tupled) = self.convention(ty);
        let mut captured = self.capture();
        captured.truncate(self.rng.usize(..5));
        let slot = self.program.function_slots.push(Name::default());
        let environment = Environment {
            slot,
            captured: &captured,
        };
        let environment = (!captured.is_empty() || self.one_in(2)).then_some(environment);
        let code = Some(self.code(&signature, is_tupled, environment));
        self.allocate(vec![ClosureFunction { slot, code }], &captured)
    }

    /// Functions of a counter and a value, that call each other until the counter is 0.
    pub(super) fn recursive_set(&mut self) {
        let (rank, param, result) = (
            self.rng.u8(..TOP_RANK - 1),
            self.value_type(),
            self.value_type(),
        );
        let ty = Type::arrow(
            rank,
            Type::int(),
            Type::arrow(rank, param.clone(), result.clone()),
        );
        let signature = Signature {
            rank,
            params: vec![Type::int(), param],
            results: vec![result],
        };
        let captured = self.capture();
        let members: Vec<_> = (0..self.rng.usize(1..4))
            .map(|_| {
                (
                    self.program.function_slots.push(Name::default()),
                    self.declare_code(&signature, false),
                )
            })
            .collect();
        for &(slot, code) in &members {
            let (environment, next) = (
                Environment {
                    slot,
                    captured: &captured,
                },
                self.choose(&members),
            );
            self.define(code, &signature, Some(environment), |this, params| {
                this.count_down(&signature, params, slot, next);
            });
        }
        let functions = members.iter().map(|&(slot, code)| ClosureFunction {
            slot,
            code: Some(code),
        });
        let first = self.allocate(functions.collect(), &captured);
        let chosen = self.choose(&members).0;
        let closure = self.bind(Prim::ProjectFunction(members[0].0, chosen), &[first]);
        self.remember(closure, &ty);
    }

    fn count_down(
        &mut self,
        signature: &Signature,
        params: &[Simple],
        own: FunctionSlot,
        (slot, code): (FunctionSlot, CodeId),
    ) {
        let counter = self.tagged(IntOp::And, params[0], Simple::Int(3));
        let [step, base] = self.fork(counter);
        self.arm(base, |this| this.conclude(&signature.results));
        self.arm(step, |this| {
            this.statements(2);
            let operands = vec![
                this.tagged(IntOp::Sub, counter, Simple::Int(1)),
                this.value(&signature.params[1]),
                match slot == own {
                    true => params[2],
                    false => this.bind(Prim::ProjectFunction(own, slot), &params[2..]),
                },
            ];
            let callee = this.choose(&[
                Callee::Direct(code),
                Callee::KnownArity,
                Callee::UnknownArity,
            ]);
            if this.one_in(2) {
                return this.frame.out.call(callee, &operands, Destination::Tail);
            }
            let results = signature.results.clone();
            this.emit(Call {
                callee,
                operands,
                results,
            });
            this.conclude(&signature.results);
        });
    }

    /// Applies a closure to as many as `most` arguments, which may be too few or too many for its code.
    fn application(&mut self, closure: &Typed, most: usize) -> Call {
        let (mut params, mut rest) = (Vec::new(), &closure.ty);
        while let Type::Arrow { param, result, .. } = &**rest
            && params.len() < most
            && rest.is_callable_at(self.frame.rank)
        {
            params.push(param.clone());
            rest = result;
        }
        let (callee, params, results) = match &*closure.ty {
            Type::Exact(exact) => (Callee::KnownArity, &exact.params, exact.results.clone()),
            _ => (Callee::UnknownArity, &params, vec![rest.clone()]),
        };
        let mut operands = self.values(params);
        operands.push(closure.operand);
        Call {
            callee,
            operands,
            results,
        }
    }

    fn direct(&mut self, code: CodeId, signature: &Signature) -> Call {
        Call {
            callee: Callee::Direct(code),
            operands: self.values(&signature.params),
            results: signature.results.clone(),
        }
    }

    /// Top-level code catches what a call raises, or few programs would run to their end.
    fn emit(&mut self, call: Call) -> Vec<Typed> {
        if self.frame.rank == TOP_RANK && !self.frame.is_guarded && !self.exceptions.is_empty() {
            return self.guarded(&call.results.clone(), |this| {
                this.emit(call)
                    .iter()
                    .map(|result| result.operand)
                    .collect()
            });
        }
        let next = self.join(&call.results);
        self.frame
            .out
            .call(call.callee, &call.operands, Destination::Cont(next));
        self.enter(next, &call.results)
    }

    pub(super) fn call(&mut self, closure: &Typed) -> Vec<Typed> {
        let most = self.choose(&[1, 2, 3, 6, 6]);
        let call = self.application(closure, most);
        self.emit(call)
    }

    pub(super) fn call_something(&mut self) {
        let rank = self.frame.rank;
        if let Some(closure) = self.pick(|ty| ty.is_callable_at(rank)) {
            self.call(&closure);
        }
    }

    pub(super) fn call_directly(&mut self) {
        let rank = self.frame.rank;
        let (code, signature) = match self.rng.choice(&self.functions).cloned() {
            _ if rank == 0 => return,
            Some(known) if known.1.rank < rank && self.one_in(2) => known,
            _ => {
                let signature = self.signature(rank, Self::value_type);
                let code = self.code(&signature, false, None);
                self.functions.push((code, signature.clone()));
                (code, signature)
            }
        };
        let call = self.direct(code, &signature);
        let results = self.emit(call);
        if self.one_in(2) {
            let digest = self.digest_all(&results, 2);
            self.print(digest);
        }
    }
}

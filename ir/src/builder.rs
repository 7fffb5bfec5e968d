//! Builds a body one continuation at a time.

use crate::stamp::{InlinedCalls, Note, Stamp};
use crate::{
    Binding, Body, Callee, Case, ClosureSet, Cont, Continuation, Destination, Kind, Local,
    LocationId, Name, Prim, RaiseKind, Role, Simple, Span, Terminator, Trap, Var,
};

/// Builds a [`Body`]. Declare continuations at any time; fill each in one go, from
/// [`start`](Self::start) to a terminator. One that is never filled is `invalid`.
#[derive(Debug)]
pub struct BodyBuilder {
    body: Body,
    current: Option<(Cont, usize)>,
    keeper: Option<Local>,
    stamp: Stamp,
}

impl BodyBuilder {
    /// Starts a function with parameters of these kinds, in its entry continuation.
    pub fn new(params: impl IntoIterator<Item = Kind>) -> Self {
        let mut builder = Self {
            body: Body::default(),
            current: None,
            keeper: None,
            stamp: Stamp::default(),
        };
        let entry = builder.declare(Role::Normal, params);
        builder.start(entry);
        builder
    }

    /// Makes room for about as much as `other` holds.
    pub fn reserve_like(&mut self, other: &Body) {
        self.body.vars.reserve(other.vars.len());
        self.body.conts.reserve(other.conts.len());
        self.body.params.reserve(other.params.len());
        self.body.bindings.reserve(other.bindings.len());
        self.body.operands.reserve(other.operands.len());
        self.body.cases.reserve(other.cases.len());
    }

    /// What has been built so far.
    pub fn body(&self) -> &Body {
        &self.body
    }

    /// Declares a continuation with parameters of these kinds.
    pub fn declare(&mut self, role: Role, params: impl IntoIterator<Item = Kind>) -> Cont {
        let vars = params.into_iter().map(|kind| self.body.vars.push(kind));
        let params = Span::append(&mut self.body.params, vars);
        self.body.conts.push(Continuation {
            role,
            params,
            ..Continuation::default()
        })
    }

    /// A continuation's parameters.
    pub fn params(&self, cont: Cont) -> &[Var] {
        &self.body[self.body.conts[cont].params]
    }

    /// Declares an assignable frame slot.
    pub fn local(&mut self, kind: Kind) -> Local {
        self.body.locals.push(kind)
    }

    /// Gives a variable a source name. The first that it gets stays.
    pub fn name(&mut self, var: Var, name: Name) {
        self.body.var_names.push((var, name));
    }

    /// Adds a variable to those that are [lasting](Body::lasting).
    pub fn mark_lasting(&mut self, var: Var) {
        self.body.lasting.push(var);
    }

    /// Binds a [keep](Body::keepers), so that `value` lives at least until here.
    pub fn keep(&mut self, value: Var) {
        let locals = &mut self.body.locals;
        let keeper = *self.keeper.get_or_insert_with(|| locals.push(Kind::Value));
        self.bind(Prim::LocalSet(keeper), &[value.into()]);
    }

    /// Sets the location of what is built next.
    pub fn locate(&mut self, location: Option<LocationId>) {
        let note = Note::default();
        self.stamp = Stamp { location, note };
    }

    /// Sets all that is noted of what is built next.
    #[doc(hidden)]
    #[inline]
    pub fn stamp(&mut self, stamp: Stamp) {
        self.stamp = stamp;
    }

    /// The calls that stamps refer to.
    #[doc(hidden)]
    pub fn inlined_calls(&mut self) -> &mut InlinedCalls {
        &mut self.body.notes.calls
    }

    /// Starts to fill a continuation.
    ///
    /// # Panics
    /// If another has not been ended.
    pub fn start(&mut self, cont: Cont) {
        assert!(
            self.current.is_none(),
            "a continuation is still being filled"
        );
        self.current = Some((cont, self.body.bindings.len()));
    }

    /// The continuation being filled.
    pub fn current(&self) -> Option<Cont> {
        self.current.map(|(cont, _)| cont)
    }

    /// Binds a primitive's result. For a value slot of unboxed kind, use [`Self::bind_as`].
    #[inline]
    pub fn bind(&mut self, prim: Prim, args: &[Simple]) -> Var {
        let kind = match prim {
            Prim::LocalLoad(local) => self.body.locals[local],
            _ => prim.fixed_result().unwrap_or_default(),
        };
        self.bind_as(kind, prim, args.iter().copied())
    }

    /// Binds a primitive's result, whose kind the caller knows.
    #[inline]
    pub fn bind_as(
        &mut self,
        kind: Kind,
        prim: Prim,
        args: impl IntoIterator<Item = Simple>,
    ) -> Var {
        debug_assert!(self.current.is_some(), "no continuation is being filled");
        let var = self.body.vars.push(kind);
        let args = Span::append(&mut self.body.operands, args);
        self.body.bindings.push(Binding {
            var,
            prim,
            args,
            location: self.stamp.location,
        });
        if self.stamp.note.inlined.is_some() {
            self.body.notes.bindings[var].inlined = self.stamp.note.inlined;
        }
        var
    }

    /// Allocates a set of closures, and gives the first of them.
    pub fn closures(&mut self, set: ClosureSet, captured: &[Simple]) -> Var {
        let set = self.body.sets.push(set);
        self.bind(Prim::MakeClosures(set), captured)
    }

    /// Ends with a jump.
    pub fn jump(&mut self, target: Cont, args: &[Simple], trap: Option<Trap>) {
        self.end(Terminator::Jump(target, trap), args);
    }

    /// Ends with a switch. The cases may come in any order.
    pub fn switch(
        &mut self,
        scrutinee: Simple,
        cases: impl IntoIterator<Item = Case>,
        default: Option<Cont>,
    ) {
        let cases = Span::append(&mut self.body.cases, cases);
        self.body[cases].sort_unstable_by_key(|case| case.value);
        self.end(Terminator::Switch(cases, default), &[scrutinee]);
    }

    /// Ends with a switch between `false`, which is 0, and any other value.
    pub fn branch(&mut self, condition: Simple, if_true: Cont, if_false: Cont) {
        self.switch(
            condition,
            [Case {
                value: 0,
                target: if_false,
            }],
            Some(if_true),
        );
    }

    /// Ends with a call.
    pub fn call(&mut self, callee: Callee, operands: &[Simple], destination: Destination) {
        self.end(Terminator::Call(callee, destination), operands);
    }

    /// Calls a function with one result, and goes on in a new continuation.
    pub fn call_then(&mut self, callee: Callee, operands: &[Simple], result: Kind) -> Var {
        let next = self.declare(Role::Normal, [result]);
        self.call(callee, operands, Destination::Cont(next));
        self.start(next);
        self.params(next)[0]
    }

    /// Ends by returning.
    pub fn ret(&mut self, results: &[Simple]) {
        self.end(Terminator::Return, results);
    }

    /// Ends by raising.
    pub fn raise(&mut self, kind: RaiseKind, exception: Simple) {
        self.end(Terminator::Raise(kind), &[exception]);
    }

    /// Ends with the promise that this point is never reached.
    pub fn invalid(&mut self) {
        self.end(Terminator::Invalid, &[]);
    }

    #[inline]
    fn end(&mut self, terminator: Terminator, operands: &[Simple]) {
        let (cont, first) = self
            .current
            .take()
            .expect("no continuation is being filled");
        if self.stamp.note != Note::default() {
            self.body.notes.terminators[cont] = self.stamp.note;
        }
        let cont = &mut self.body.conts[cont];
        cont.bindings = Span::new(first..self.body.bindings.len());
        cont.terminator = terminator;
        cont.operands = Span::append(&mut self.body.operands, operands.iter().copied());
        cont.location = self.stamp.location;
    }

    /// The finished body. A continuation still being filled ends in `invalid`.
    pub fn finish(mut self) -> Body {
        if self.current.is_some() {
            self.invalid();
        }
        self.body.notes.tidy();
        self.body.var_names.sort_by_key(|entry| entry.0);
        self.body.var_names.dedup_by_key(|entry| entry.0);
        self.body
    }
}

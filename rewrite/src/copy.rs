//! Copies a body into a builder piece by piece, so that a pass can step in where it likes.

use smallvec::SmallVec;
use windrow_ir::stamp::{Import, Stamp};
use windrow_ir::{
    Binding, Body, BodyBuilder, Case, Cont, Destination, EntityRef, Local, Prim, Program,
    RaiseKind, SecondaryMap, Simple, Terminator, Trap, Var,
};

pub(crate) type Operands = SmallVec<[Simple; 8]>;

/// What a copy of a body costs, for budgets.
pub(crate) fn rough_size(body: &Body) -> usize {
    body.bindings().len() + body.conts.len()
}

/// Whether a program is so small beside the runtime that its code can grow wherever that may gain speed.
pub(crate) fn is_roomy(program: &Program) -> bool {
    const LARGEST: usize = 9_000;
    program
        .codes
        .values()
        .map(|code| rough_size(&code.body))
        .sum::<usize>()
        <= LARGEST
}

/// Whether inlining the body would change a backtrace that the program has asked to keep.
pub(crate) fn hides_frame(program: &Program, body: &Body) -> bool {
    program.keeps_frames
        && body.conts.values().any(|cont| {
            matches!(
                cont.terminator,
                Terminator::Call(..) | Terminator::Raise(RaiseKind::Regular | RaiseKind::Reraise)
            )
        })
}

pub(crate) struct Copier<'a> {
    pub(crate) old: &'a Body,
    vars: Vec<Simple>,
    conts: SecondaryMap<Cont, Option<Cont>>,
    first_local: usize,
    import: Import,
    /// Where the body's results go.
    exit: Destination,
}

impl<'a> Copier<'a> {
    /// Starts a new body with the same parameters.
    pub(crate) fn whole(old: &'a Body) -> (Self, BodyBuilder) {
        let mut out = BodyBuilder::new(old.params().iter().map(|&param| old.vars[param]));
        out.reserve_like(old);
        let params = out.params(Body::ENTRY).iter().map(|&param| param.into());
        let params: Operands = params.collect();
        (
            Self::inline(old, &mut out, &params, Destination::Tail, None),
            out,
        )
    }

    /// Goes on in the continuation that `out` is filling, in place of a `call`.
    pub(crate) fn inline(
        old: &'a Body,
        out: &mut BodyBuilder,
        arguments: &[Simple],
        exit: Destination,
        call: Option<Stamp>,
    ) -> Self {
        let mut copier = Self {
            old,
            vars: old.vars.values().map(|&k| Simple::Poison(k)).collect(),
            conts: SecondaryMap::with_capacity(old.conts.len()),
            first_local: out.body().locals.len(),
            import: out.inlined_calls().import(old, call),
            exit,
        };
        for &kind in old.locals.values() {
            out.local(kind);
        }
        (old.params().iter().zip(arguments)).for_each(|(&param, &arg)| copier.define(param, arg));
        copier
    }

    pub(crate) fn define(&mut self, var: Var, value: Simple) {
        self.vars[var.index()] = value;
    }

    pub(crate) fn operand(&self, operand: Simple) -> Simple {
        operand.var().map_or(operand, |var| self.vars[var.index()])
    }

    pub(crate) fn operands(&self, operands: &[Simple]) -> Operands {
        operands.iter().map(|&old| self.operand(old)).collect()
    }

    /// Makes ready for another copy of a continuation.
    pub(crate) fn forget(&mut self, cont: Cont) {
        self.conts[cont] = None;
    }

    pub(crate) fn target(&mut self, out: &mut BodyBuilder, cont: Cont) -> Cont {
        let (old, continuation) = (self.old, &self.old.conts[cont]);
        let kinds = old[continuation.params]
            .iter()
            .map(|&param| old.vars[param]);
        *self.conts[cont].get_or_insert_with(|| out.declare(continuation.role, kinds))
    }

    pub(crate) fn destination(&mut self, out: &mut BodyBuilder, old: Destination) -> Destination {
        match old {
            Destination::Cont(cont) => Destination::Cont(self.target(out, cont)),
            Destination::Tail => self.exit,
            Destination::Never => Destination::Never,
        }
    }

    /// Starts the copy of a continuation. They must come in reverse postorder.
    pub(crate) fn start(&mut self, out: &mut BodyBuilder, cont: Cont) {
        if cont != Body::ENTRY {
            let new = self.target(out, cont);
            out.start(new);
            let params = &self.old[self.old.conts[cont].params];
            (params.iter().zip(out.params(new)))
                .for_each(|(&old, &new)| self.define(old, new.into()));
        }
    }

    pub(crate) fn stamp(&self, binding: &Binding) -> Stamp {
        self.import.apply(self.old.stamp(binding))
    }

    pub(crate) fn terminator_stamp(&self, cont: Cont) -> Stamp {
        let mut stamp = self.import.apply(self.old.terminator_stamp(cont));
        stamp.note.is_tail_call |= stamp.note.inlined.is_some() && self.old.ends_in_tail_call(cont);
        stamp
    }

    /// Copies all of a continuation that has been started.
    pub(crate) fn rest(&mut self, out: &mut BodyBuilder, cont: Cont) {
        self.bindings(out, cont);
        self.terminator(out, cont);
    }

    pub(crate) fn bindings(&mut self, out: &mut BodyBuilder, cont: Cont) {
        for binding in &self.old[self.old.conts[cont].bindings] {
            self.binding(out, binding);
        }
    }

    pub(crate) fn binding(&mut self, out: &mut BodyBuilder, binding: &Binding) -> Var {
        let args = self.operands(&self.old[binding.args]);
        let moved = |local: Local| Local::new(self.first_local + local.index());
        out.stamp(self.stamp(binding));
        let kind = self.old.vars[binding.var];
        let var = match binding.prim {
            Prim::MakeClosures(set) => out.closures(self.old.sets[set].clone(), &args),
            Prim::LocalLoad(local) => out.bind_as(kind, Prim::LocalLoad(moved(local)), args),
            Prim::LocalSet(local) => out.bind_as(kind, Prim::LocalSet(moved(local)), args),
            prim => out.bind_as(kind, prim, args),
        };
        self.define(binding.var, var.into());
        var
    }

    pub(crate) fn terminator(&mut self, out: &mut BodyBuilder, cont: Cont) {
        let (old, continuation) = (self.old, &self.old.conts[cont]);
        let operands = self.operands(&old[continuation.operands]);
        out.stamp(self.terminator_stamp(cont));
        match continuation.terminator {
            Terminator::Jump(target, trap) => {
                let trap = match trap {
                    Some(Trap::Push(handler)) => Some(Trap::Push(self.target(out, handler))),
                    other => other,
                };
                let target = self.target(out, target);
                out.jump(target, &operands, trap);
            }
            Terminator::Switch(cases, default) => {
                let default = default.map(|default| self.target(out, default));
                let cases = old[cases].iter().map(|case| Case {
                    value: case.value,
                    target: self.target(out, case.target),
                });
                let cases: SmallVec<[Case; 4]> = cases.collect();
                out.switch(operands[0], cases, default);
            }
            Terminator::Call(callee, destination) => {
                let destination = self.destination(out, destination);
                out.call(callee, &operands, destination);
            }
            Terminator::Return => deliver(out, &operands, self.exit),
            Terminator::Raise(kind) => out.raise(kind, operands[0]),
            Terminator::Invalid => out.invalid(),
        }
    }

    /// The finished copy, with the old body's names and marks.
    pub(crate) fn finish(self, mut out: BodyBuilder) -> Body {
        for (var, name) in &self.old.var_names {
            if let Simple::Var(new) = self.vars[var.index()] {
                out.name(new, name.clone());
            }
        }
        let lasting = self.old.lasting().iter().map(|var| self.vars[var.index()]);
        lasting
            .filter_map(Simple::var)
            .for_each(|var| out.mark_lasting(var));
        out.finish()
    }
}

/// Ends a continuation as a call to `destination` with these results would.
pub(crate) fn deliver(out: &mut BodyBuilder, results: &[Simple], destination: Destination) {
    match destination {
        Destination::Cont(target) => out.jump(target, results, None),
        Destination::Tail => out.ret(results),
        Destination::Never => out.invalid(),
    }
}

//! Rebuilds a call: direct where its target is known, and in that target's new convention.

use windrow_analysis::{Builtin, Representation, Scope};
use windrow_ir::{
    Callee, CodeId, Cont, Convention, Destination, ExternId, Kind, Prim, Role, Simple,
};

use super::body::{Places, Rebuilder, Value};
use super::convention::{Place, kinds};
use crate::Transformation;
use crate::copy::Operands;

const ONE_VALUE: [Place; 1] = [(Kind::Value, Representation::Kept)];

impl<'a> Rebuilder<'a> {
    pub(super) fn call(
        &mut self,
        cont: Cont,
        callee: Callee,
        operands: &[Simple],
        destination: Destination,
    ) {
        match callee {
            Callee::Direct(target) => self.direct(target, operands, destination),
            Callee::KnownArity | Callee::UnknownArity => {
                self.indirect(cont, callee, operands, destination);
            }
            Callee::C(id) => {
                let function = &self.program.externs[id];
                if function.removable && self.is_ignored(destination) {
                    if function.convention != Convention::NoAlloc {
                        self.garbage.replace(&mut self.out);
                    }
                    return self.deliver(&[Value::Gone], destination);
                }
                if let Some(result) = self.comparison(id, operands) {
                    return self.deliver(&[Value::Single(result)], destination);
                }
                let result = [(function.result, Representation::Kept)];
                self.emit_call(callee, &self.singles(operands), &result, destination);
            }
            Callee::Method(_) | Callee::Effect(_) => {
                self.emit_call(callee, &self.singles(operands), &ONE_VALUE, destination);
            }
        }
    }

    /// Polymorphic comparison of what are only ever numbers of one kind.
    fn comparison(&mut self, function: ExternId, operands: &[Simple]) -> Option<Simple> {
        let kind = |&operand: &Simple| {
            let node = self.node(operand);
            let is_integer = self.decisions.is_only(node, Builtin::Int);
            (self.analysis.number(node).map(Kind::Naked)).or(is_integer.then_some(Kind::Value))
        };
        let (intrinsic, [a, b]) = (self.intrinsics[function]?, operands) else {
            return None;
        };
        let kind = kind(a).filter(|&first| kind(b) == Some(first))?;
        let prim = intrinsic.on_numbers(kind)?;
        let mut args = self.singles(operands);
        if let Kind::Naked(number) = kind {
            args.iter_mut()
                .for_each(|arg| *arg = self.out.bind(Prim::Unbox(number), &[*arg]).into());
        }
        self.counts.note(Transformation::RefinedPrimitive);
        Some(self.out.bind(prim, &args).into())
    }

    fn is_ignored(&self, destination: Destination) -> bool {
        let is_used = |node| self.analysis.is_used(node);
        match destination {
            Destination::Cont(target) => {
                let params = &self.old[self.old.conts[target].params];
                !params.iter().any(|&param| is_used(self.node(param)))
            }
            Destination::Tail => !self
                .analysis
                .nodes()
                .function(self.id)
                .results()
                .any(is_used),
            Destination::Never => false,
        }
    }

    fn direct_operands(&mut self, target: CodeId, operands: &[Simple]) -> Operands {
        let params = self.analysis.nodes().function(target).params();
        let mut passed = Operands::new();
        for ((&operand, place), param) in operands
            .iter()
            .zip(&self.conventions[target].params)
            .zip(params)
        {
            let value = if self.analysis.is_used(param) {
                self.value(operand)
            } else {
                Value::Gone
            };
            self.pass(value, place, &mut passed);
        }
        passed
    }

    fn direct(&mut self, target: CodeId, operands: &[Simple], destination: Destination) {
        let operands = self.direct_operands(target, operands);
        let results = &self.conventions[target].results;
        self.emit_call(Callee::Direct(target), &operands, results, destination);
    }

    fn indirect(
        &mut self,
        cont: Cont,
        callee: Callee,
        operands: &[Simple],
        destination: Destination,
    ) {
        let (arguments, closure) = operands.split_at(operands.len() - 1);
        let Some(target) = self.decisions.call_target(self.id, cont) else {
            if !self.analysis.can_exist(self.node(closure[0])) {
                return self.out.invalid();
            }
            let results = self.receivers(destination);
            let results: Places = results
                .iter()
                .map(|place| (place.0, Representation::Kept))
                .collect();
            if self.decisions.scope() == Scope::Reshape {
                self.guess(cont, operands, |this, closure| {
                    let mut operands = this.singles(arguments);
                    operands.push(closure);
                    this.emit_call(callee, &operands, &results, destination);
                });
            }
            return self.emit_call(callee, &self.singles(operands), &results, destination);
        };
        let (own, rest) = arguments.split_at(self.program.codes[target].arguments().len());
        let is_possible = match rest {
            [] if destination == Destination::Never => self.fits(target, own, None),
            [] => self.fits(target, own, Some(&self.receivers(destination))),
            _ => callee == Callee::UnknownArity && self.fits(target, own, Some(&ONE_VALUE)),
        };
        if !is_possible {
            return self.out.invalid();
        }
        self.counts.note(Transformation::DirectCall);
        let own: Operands = own.iter().chain(closure).copied().collect();
        if rest.is_empty() {
            return self.direct(target, &own, destination);
        }
        let own = self.direct_operands(target, &own);
        let returned = self.call_then(
            Callee::Direct(target),
            &own,
            &self.conventions[target].results,
        );
        let mut operands = self.singles(rest);
        self.pass(
            returned.first().copied().unwrap_or(Value::Gone),
            &ONE_VALUE[0],
            &mut operands,
        );
        self.emit_call(callee, &operands, &ONE_VALUE, destination);
    }

    /// Whether a call has the kinds of `target`. Polymorphic code mixes closures of all types, so
    /// the only one that reaches a call may still not be meant for it. That call never runs.
    fn fits(&self, target: CodeId, arguments: &[Simple], results: Option<&[Place]>) -> bool {
        let code = &self.program.codes[target];
        let params = code.arguments().iter().map(|&param| code.body.vars[param]);
        params.eq(arguments.iter().map(|&argument| self.old.kind_of(argument)))
            && results.is_none_or(|places| places.iter().map(|place| &place.0).eq(&code.results))
    }

    fn receivers(&self, destination: Destination) -> Places<'a> {
        match destination {
            Destination::Cont(target) => self.places(target),
            Destination::Tail => self.conventions[self.id].results.iter().copied().collect(),
            Destination::Never => Places::new(),
        }
    }

    fn call_then(
        &mut self,
        callee: Callee,
        operands: &[Simple],
        results: &[Place<'a>],
    ) -> Vec<Value<'a>> {
        let next = self
            .out
            .declare(Role::Normal, results.iter().flat_map(kinds));
        self.out.call(callee, operands, Destination::Cont(next));
        self.out.start(next);
        self.receive(next, results).into_vec()
    }

    /// Emits a call that gives `results`, and converts them if the destination wants them otherwise.
    fn emit_call(
        &mut self,
        callee: Callee,
        operands: &[Simple],
        results: &[Place<'a>],
        destination: Destination,
    ) {
        let destination = match destination {
            // A call that never returns must still hold what the code after it would have used.
            Destination::Cont(target) if !self.can_run(target) => {
                if self.keeps.before(target, 0).next().is_none() {
                    Destination::Never
                } else {
                    self.call_then(callee, operands, results);
                    self.keep(target, 0);
                    return self.out.invalid();
                }
            }
            Destination::Never => Destination::Never,
            _ if self.receivers(destination)[..] != *results => {
                let values = self.call_then(callee, operands, results);
                return self.deliver(&values, destination);
            }
            Destination::Cont(target) => Destination::Cont(self.target(target)),
            Destination::Tail => Destination::Tail,
        };
        self.out.call(callee, operands, destination);
    }

    fn deliver(&mut self, values: &[Value], destination: Destination) {
        let mut operands = Operands::new();
        for (&value, place) in values.iter().zip(&self.receivers(destination)) {
            self.pass(value, place, &mut operands);
        }
        match destination {
            Destination::Cont(target) => {
                let target = self.target(target);
                self.out.jump(target, &operands, None);
            }
            Destination::Tail => self.out.ret(&operands),
            Destination::Never => self.out.invalid(),
        }
    }
}

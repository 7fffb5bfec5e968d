//! Tries the usual case of a function of the runtime, before its call.

use windrow_ir::{Comparison, Extern, Sign};
use windrow_runtime::{Intrinsic, Routine};

use super::Selector;
use crate::cfg::{Arith, Class, Function, Op, Operand, Return, Test};
use crate::stubs::{COMPARISON_DEPTH, COMPARISON_FUEL, DECLINED};
use crate::target::Stub;
use crate::value::tagged;

impl Selector<'_> {
    /// Leaves the builder in the block that is to call C.
    pub(super) fn try_shortcut(&mut self, function: &Extern, args: &[Operand], to: Return) {
        // Under stress every call of C is to collect.
        if self.is_rare || self.plan.options.stress || matches!(to, Return::Never) {
            return;
        }
        let reads_headers = !self.plan.has_naked_pointers();
        let compared = || [args, &[COMPARISON_FUEL, COMPARISON_DEPTH].map(Operand::Int)].concat();
        match (Routine::of(function), Intrinsic::of(function)) {
            (Some(routine), _) if reads_headers || !routine.inspects() => {
                self.attempt(Stub::Routine(routine), args, to, |_, result| result)
            }
            (_, Some(Intrinsic::Compare)) if reads_headers => self.attempt(
                Stub::Compare { is_total: true },
                &compared(),
                to,
                |_, order| order,
            ),
            (_, Some(Intrinsic::Test(test))) if reads_headers => self.attempt(
                Stub::Compare { is_total: false },
                &compared(),
                to,
                |this, order| {
                    let test = Op::Set(Test::Int(test, Sign::Signed));
                    let truth =
                        this.out
                            .compute(Class::Int, test, &[order, Operand::Int(tagged(0))]);
                    this.exact(truth).0
                },
            ),
            (_, Some(Intrinsic::StringEqual(if_equal))) => {
                self.first_words([args[0], args[1]], if_equal, to)
            }
            _ => {}
        }
    }

    fn attempt(
        &mut self,
        stub: Stub,
        args: &[Operand],
        to: Return,
        finish: impl FnOnce(&mut Self, Operand) -> Operand,
    ) {
        let [done, declined] = [(); 2].map(|()| self.out.block([]));
        let back = self.out.block([Class::Int]);
        (self.out).call(Function::Direct(stub.into()), args, None, Return::To(back));
        self.out.start(back);
        let result = self.out.param(back, 0);
        self.out.branch_if_equal([result, DECLINED], declined, done);
        self.out.start(done);
        let result = finish(self, result);
        self.give(result, to);
        self.out.start_cold(declined);
    }

    /// Equal strings have the same words, padding included. Most differ in the first, or have no other.
    fn first_words(&mut self, strings: [Operand; 2], if_equal: bool, to: Return) {
        let [different, alike, equal, longer] = [(); 4].map(|()| self.out.block([]));
        let words = strings.map(|string| self.out.field(Class::Int, string, 0));
        self.out.branch_if_equal(words, alike, different);
        self.out.start(different);
        self.give(Operand::Int(tagged((!if_equal).into())), to);
        self.out.start(alike);
        let [a, b] = strings.map(|string| self.out.field(Class::Int, string, -1));
        let headers = self.out.arith(Arith::Or, a, b);
        let is_one_word = Test::Int(Comparison::Lt, Sign::Unsigned);
        (self.out).branch(is_one_word, [headers, Operand::Int(2 << 10)], equal, longer);
        self.out.start(equal);
        self.give(Operand::Int(tagged(if_equal.into())), to);
        self.out.start(longer);
    }

    /// Ends the block as a call with this result would.
    pub(super) fn give(&mut self, result: Operand, to: Return) {
        match to {
            Return::To(next) => self.out.jump(next, &[result]),
            Return::Tail | Return::Never => self.out.ret(&[result]),
        }
    }
}

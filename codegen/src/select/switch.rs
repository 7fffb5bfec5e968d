//! Switches, as tests, binary searches and jump tables.

use smallvec::SmallVec;
use windrow_ir::{self as ir, Case, Comparison, Cont, EntityRef, IntOp, Prim, Role, Sign, Simple};

use super::{Condition, Form, Selector, class};
use crate::cfg::{Arith, Class, Label, Op, Operand, Terminator, Test};
use crate::value::tagged;

/// Fewer runs than this are told apart faster by comparisons.
const LEAST_TABLE: usize = 5;
/// A table has at most so many entries for each run.
const SPARSEST_TABLE: u64 = 6;
/// More conditional moves than this cost more than a branch.
const MOST_SELECTS: usize = 2;

/// The integers from `first` up to the next run's all go to `target`.
#[derive(Clone, Copy)]
struct Run {
    first: i64,
    target: Label,
}

/// The word that is searched.
#[derive(Clone, Copy)]
struct Key {
    word: Operand,
    is_tagged: bool,
    sign: Sign,
}

impl Key {
    fn against(self, n: i64) -> [Operand; 2] {
        [
            self.word,
            Operand::Int(if self.is_tagged { tagged(n) } else { n }),
        ]
    }
}

impl<'a> Selector<'a> {
    pub(super) fn switch(&mut self, value: Simple, cases: &[Case], default: Option<Cont>) {
        let Some(fallback) = default.or(cases.last().map(|case| case.target)) else {
            return self.out.end(Terminator::Invalid, &[], &[]);
        };
        let arm = |n: i64| {
            let case = cases.binary_search_by_key(&n, |case| case.value);
            case.map_or(fallback, |index| cases[index].target)
        };
        let mut key = Key {
            word: self.operand(value),
            is_tagged: true,
            sign: Sign::Signed,
        };
        match self.form(value) {
            _ if cases.is_empty() => return self.out.jump(self.label(fallback), &[]),
            Form::Exact(Operand::Int(n)) => return self.out.jump(self.label(arm(n)), &[]),
            Form::Condition(index) => {
                let Condition {
                    test,
                    args,
                    negated,
                    probe,
                } = self.conditions[index as usize];
                let arms = [!negated, negated].map(|truth| arm(truth.into()));
                return match probe {
                    Some(semaphore) => self.probe(semaphore, args[0], arms),
                    None => self.two_ways(test, args, arms),
                };
            }
            Form::Order(pair) => {
                let arms = [-1, 0, 1].map(|n| self.label(arm(n)));
                return self.out.end(
                    Terminator::IntTest(Sign::Signed),
                    &self.orders[pair as usize],
                    &arms,
                );
            }
            Form::Negation(word)
                if matches!((cases, default), ([Case { value: 0, .. }], Some(_))) =>
            {
                let args = [word, Operand::Int(tagged(1))];
                return self
                    .out
                    .branch_if_equal(args, self.label(arm(0)), self.label(fallback));
            }
            Form::Exact(raw) => (key.word, key.is_tagged) = (raw, false),
            _ => {}
        }
        let mut bias = 0;
        if default.is_some() && cases.len() <= 2 {
            return self.try_each(key, cases, self.label(fallback));
        } else if default.is_some() && key.is_tagged && !self.is_integer(key.word) {
            // Rotation untags an integer, and makes a pointer greater than any of them.
            bias = cases[0].value;
            let distance = self
                .out
                .arith_with(Arith::Add, key.word, tagged(bias).wrapping_neg());
            key = Key {
                word: self.out.arith_with(Arith::Ror, distance, 1),
                is_tagged: false,
                sign: Sign::Unsigned,
            };
        }
        let mut runs = SmallVec::<[Run; 8]>::new();
        let mut add = |first: i64, cont: Cont| {
            let target = self.label(cont);
            if runs.last().is_some_and(|last| last.first == first) {
                runs.pop();
            }
            if runs.last().is_none_or(|last| last.target != target) {
                runs.push(Run { first, target });
            }
        };
        if let (Some(default), Sign::Signed) = (default, key.sign) {
            add(i64::MIN >> 1, default);
        }
        for case in cases {
            add(case.value - bias, case.target);
            let is_greatest = key.sign == Sign::Signed && case.value == i64::MAX >> 1;
            if let Some(default) = default.filter(|_| !is_greatest) {
                add((case.value - bias).wrapping_add(1), default);
            }
        }
        self.search(
            key,
            &runs,
            default.is_none().then(|| cases[cases.len() - 1].value),
        );
    }

    /// A probe is nearly always off, so the way to its handler is cold.
    fn probe(&mut self, semaphore: ir::Symbol, count: Operand, arms: [Cont; 2]) {
        let [enabled, disabled] = arms.map(|arm| self.label(arm));
        if enabled != disabled && self.places[arms[0].index()].from.is_some() {
            self.out.cfg[enabled].cold = true;
        }
        let probe = Terminator::Probe(semaphore);
        self.out.end(probe, &[count], &[enabled, disabled]);
    }

    /// Where an arm goes and with what, if that is all it does beside one cheap operation.
    fn as_choice(&self, arm: Cont) -> Option<(Cont, &'a [Simple])> {
        let data = &self.body.conts[arm];
        let ir::Terminator::Jump(join, None) = data.terminator else {
            return None;
        };
        let is_cheap = match self.schedule.bindings(self.body, arm)[..] {
            [] => true,
            [only] => matches!(only.prim, Prim::IntArith(_, IntOp::Add | IntOp::Sub)),
            _ => false,
        };
        let is_own = self.places[arm.index()].from.is_some() && data.role == Role::Normal;
        (is_cheap && is_own).then(|| (join, &self.body[data.operands]))
    }

    /// Orderings are often hard to predict, so one that only picks a word or two does not branch.
    /// Nor does any test that picks between constants.
    fn two_ways(&mut self, test: Test, args: [Operand; 2], [yes, no]: [Cont; 2]) {
        let is_ordering = matches!(test, Test::Int(comparison, _) if !matches!(comparison, Comparison::Eq | Comparison::Ne));
        if matches!(test, Test::Int(..))
            && yes != no
            && let (Some((join, then)), Some((other, otherwise))) =
                (self.as_choice(yes), self.as_choice(no))
            && let differing = then.iter().zip(otherwise).filter(|(a, b)| a != b)
            && join == other
            && (is_ordering
                || differing
                    .clone()
                    .all(|pair| matches!(pair, (Simple::Int(_), Simple::Int(_)))))
            && differing.clone().count() <= MOST_SELECTS
            && differing
                .clone()
                .all(|(&a, _)| class(self.body.kind_of(a)) != Class::Float)
        {
            self.compute_bindings(yes);
            self.compute_bindings(no);
            let mut chosen = self.operands(then);
            for (a, b) in chosen
                .iter_mut()
                .zip(self.operands(otherwise))
                .filter(|(a, b)| **a != *b)
            {
                let class = if self.is_integer(*a) && self.is_integer(b) {
                    Class::Int
                } else {
                    Class::Value
                };
                *a = self
                    .out
                    .compute(class, Op::Select(test), &[args[0], args[1], *a, b]);
            }
            return self.out.jump(self.label(join), &chosen);
        }
        self.out.branch(test, args, self.label(yes), self.label(no));
    }

    fn try_each(&mut self, key: Key, cases: &[Case], default: Label) {
        for (index, case) in cases.iter().enumerate() {
            let is_last = index + 1 == cases.len();
            let next = if is_last { default } else { self.out.block([]) };
            self.out
                .branch_if_equal(key.against(case.value), self.label(case.target), next);
            if !is_last {
                self.out.start(next);
            }
        }
    }

    /// The key is at least the first run's start, and at most `greatest` if that is known.
    fn search(&mut self, key: Key, runs: &[Run], greatest: Option<i64>) {
        let mut pending = SmallVec::<[_; 8]>::new();
        pending.push((None, runs, greatest));
        while let Some((label, runs, greatest)) = pending.pop() {
            label.into_iter().for_each(|label| self.out.start(label));
            let is_dense = |runs: &[Run], last: i64| {
                runs.len() >= LEAST_TABLE
                    && last.abs_diff(runs[0].first) < SPARSEST_TABLE * runs.len() as u64
            };
            let count = runs.len();
            let middle = match (runs, greatest) {
                ([only], _) => {
                    self.out.jump(only.target, &[]);
                    continue;
                }
                ([below, at, above], _) if at.first.wrapping_add(1) == above.first => {
                    let targets = [below.target, at.target, above.target];
                    self.out.end(
                        Terminator::IntTest(key.sign),
                        &key.against(at.first),
                        &targets,
                    );
                    continue;
                }
                (_, Some(last)) if is_dense(runs, last) => {
                    self.table(key, runs, last);
                    continue;
                }
                ([_, rest @ ..], Some(last)) if is_dense(rest, last) => 1,
                ([inner @ .., last], _) if is_dense(&inner[1..], last.first.wrapping_sub(1)) => {
                    count - 1
                }
                _ => count / 2,
            };
            let pivot = runs[middle].first;
            let halves = [
                (&runs[..middle], Some(pivot.wrapping_sub(1))),
                (&runs[middle..], greatest),
            ];
            let [below, above] = halves.map(|(runs, greatest)| match runs {
                [only] => only.target,
                _ => {
                    let label = self.out.block([]);
                    pending.push((Some(label), runs, greatest));
                    label
                }
            });
            let test = Test::Int(Comparison::Lt, key.sign);
            self.out.branch(test, key.against(pivot), below, above);
        }
    }

    fn table(&mut self, key: Key, runs: &[Run], last: i64) {
        let raw = self
            .out
            .arith_with(Arith::Sar, key.word, key.is_tagged.into());
        let index = self
            .out
            .arith_with(Arith::Add, raw, runs[0].first.wrapping_neg());
        let own_copy = self.out.compute(Class::Int, Op::Move, &[index]);
        let ends = runs[1..]
            .iter()
            .map(|run| run.first)
            .chain([last.wrapping_add(1)]);
        let targets: Vec<Label> = (runs.iter().zip(ends))
            .flat_map(|(run, end)| {
                std::iter::repeat_n(run.target, end.wrapping_sub(run.first) as usize)
            })
            .collect();
        self.out.end(Terminator::Switch, &[own_copy], &targets);
    }
}

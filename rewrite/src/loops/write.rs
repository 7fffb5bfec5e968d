//! Writes a loop's first turn, the tests that follow it, and its lean copy.

use hashbrown::HashSet;
use windrow_ir::{
    BodyBuilder, Case, Comparison, Cont, IntKind, IntOp, Prim, Role, Sign, Simple, Terminator,
};

use super::lean::{Lean, Limit};
use super::region::Region;
use crate::copy::{Copier, Operands};

const GREATEST: i64 = i64::MAX >> 1;

struct Writer<'a, 'b> {
    copier: &'a mut Copier<'b>,
    out: &'a mut BodyBuilder,
    region: &'a Region,
    lean: &'a Lean,
}

pub(super) fn write(copier: &mut Copier, out: &mut BodyBuilder, region: &Region, lean: &Lean) {
    copies(copier, out, region, 2, |copier, out, number| {
        let mut writer = Writer {
            copier,
            out,
            region,
            lean,
        };
        match number {
            0 => writer.first_turn(),
            _ => writer.later_turns(),
        }
        number == 0
            || region
                .results
                .iter()
                .any(|it| lean.entries.contains_key(&it.1))
    });
}

/// Has `copy` write a region so many times, and say whether each can leave it.
/// Each leaves by a way of its own, which passes on the variables that later code uses.
pub(super) fn copies(
    copier: &mut Copier,
    out: &mut BodyBuilder,
    region: &Region,
    count: usize,
    mut copy: impl FnMut(&mut Copier, &mut BodyBuilder, usize) -> bool,
) {
    let Some((results, exit)) = &region.results else {
        return (0..count).for_each(|number| _ = copy(copier, out, number));
    };
    let old = copier.old;
    let (params, role) = (&old[old.conts[*exit].params], old.conts[*exit].role);
    let passed = || params.iter().chain(results);
    let join = out.declare(role, passed().map(|&var| old.vars[var]));
    for number in 0..count {
        if copy(copier, out, number) {
            copier.start(out, *exit);
            let values: Operands = passed().map(|&var| copier.operand(var.into())).collect();
            out.jump(join, &values, None);
        }
        copier.forget(*exit);
    }
    out.start(join);
    let values: Operands = out.params(join).iter().map(|&var| var.into()).collect();
    (results.iter().zip(&values[params.len()..]))
        .for_each(|(&var, &value)| copier.define(var, value));
    let exit = copier.target(out, *exit);
    out.jump(exit, &values[..params.len()], None);
}

impl Writer<'_, '_> {
    fn first_turn(&mut self) {
        let region = self.region;
        let header = self.copier.target(self.out, region.header());
        for &cont in &region.conts {
            self.copier.start(self.out, cont);
            self.copier.bindings(self.out, cont);
            if cont != region.latch() {
                self.copier.terminator(self.out, cont);
                continue;
            }
            let old = self.copier.old;
            let passed = self.copier.operands(&old[old.conts[cont].operands]);
            self.out.stamp(self.copier.terminator_stamp(cont));
            let again = self.out.declare(Role::Normal, []);
            self.test_assumptions(again);
            self.lean
                .limit
                .iter()
                .for_each(|limit| self.test_bounds(limit, again));
            self.copier.forget(region.header());
            let lean_header = self.copier.target(self.out, region.header());
            self.out.jump(lean_header, &passed, None);
            self.out.start(again);
            self.out.jump(header, &passed, None);
        }
    }

    fn test_assumptions(&mut self, otherwise: Cont) {
        let old = self.copier.old;
        for cont in &self.lean.assumed {
            let Terminator::Switch(cases, default) = old.conts[*cont].terminator else {
                unreachable!("only a switch has arms")
            };
            let next = self.out.declare(Role::Normal, []);
            let way = |arm| {
                if arm == self.lean.settled[cont] {
                    next
                } else {
                    otherwise
                }
            };
            let cases = old[cases].iter().map(|case| Case {
                target: way(case.target),
                ..*case
            });
            let scrutinee = self.copier.operand(old[old.conts[*cont].operands][0]);
            self.out.switch(scrutinee, cases, default.map(way));
            self.out.start(next);
        }
    }

    fn arith(&mut self, op: IntOp, a: Simple, b: Simple) -> Simple {
        match b {
            Simple::Int(0) => a,
            _ => self
                .out
                .bind(Prim::IntArith(IntKind::Tagged, op), &[a, b])
                .into(),
        }
    }

    fn require(&mut self, test: Comparison, args: [Simple; 2], otherwise: Cont) {
        let holds = self
            .out
            .bind(Prim::IntTest(IntKind::Tagged, test, Sign::Unsigned), &args);
        let next = self.out.declare(Role::Normal, []);
        self.out.branch(holds.into(), next, otherwise);
        self.out.start(next);
    }

    /// The turn just ended has passed every test. Taken as unsigned, no difference here overflows.
    fn test_bounds(&mut self, limit: &Limit, otherwise: Cont) {
        let [now, end] = [limit.counter.value, limit.limit].map(|it| self.copier.operand(it));
        let (distance, extreme) = match limit.counter.rises {
            true => (self.arith(IntOp::Sub, end, now), GREATEST),
            false => (self.arith(IntOp::Sub, now, end), !GREATEST),
        };
        if limit.is_inclusive {
            // No counter passes this.
            self.require(Comparison::Ne, [end, Simple::Int(extreme)], otherwise);
        }
        for check in &self.lean.checks {
            let extra = i64::from(limit.is_inclusive) + i64::from(check.is_early) - 1;
            let turns = self.arith(IntOp::Add, distance, Simple::Int(extra));
            let [index, length] =
                [check.index.value, check.length].map(|it| self.copier.operand(it));
            if check.index.rises {
                let room = self.arith(IntOp::Sub, length, index);
                self.require(Comparison::Lt, [turns, room], otherwise);
            } else {
                self.require(Comparison::Le, [turns, index], otherwise);
            }
        }
    }

    /// What runs straight on becomes one continuation.
    fn later_turns(&mut self) {
        let (region, lean, old) = (self.region, self.lean, self.copier.old);
        region.conts[1..]
            .iter()
            .for_each(|&cont| self.copier.forget(cont));
        let mut merged = HashSet::new();
        for &first in region
            .conts
            .iter()
            .filter(|it| lean.entries.contains_key(*it))
        {
            if merged.contains(&first) {
                continue;
            }
            self.copier.start(self.out, first);
            let mut next = Some(first);
            while let Some(cont) = next {
                merged.insert(cont);
                next = self.lean_copy(cont);
                let operands = self.copier.operands(&old[old.conts[cont].operands]);
                let params = next.iter().flat_map(|&next| &old[old.conts[next].params]);
                params
                    .zip(operands)
                    .for_each(|(&param, value)| self.copier.define(param, value));
            }
        }
    }

    /// Ends the continuation, or else gives the one that it goes on with.
    fn lean_copy(&mut self, cont: Cont) -> Option<Cont> {
        let (old, lean) = (self.copier.old, self.lean);
        let (data, settled) = (&old.conts[cont], lean.settled.get(&cont).copied());
        let is_spent = |var| {
            settled.is_some()
                && old[data.operands] == [Simple::Var(var)]
                && self.region.has_one_use(old, var)
        };
        for binding in &old[data.bindings] {
            let is_test = matches!(binding.prim, Prim::IntTest(..));
            let is_gone = lean.fixed.contains(&binding.var) || (is_test && is_spent(binding.var));
            if !is_gone {
                self.copier.binding(self.out, binding);
            }
        }
        let next = match data.terminator {
            Terminator::Jump(next, _) => Some(next),
            _ => settled,
        };
        match (next, settled) {
            (Some(next), _)
                if lean.entries[&next] == 1 && self.region.members()[1..].contains(&next) =>
            {
                return Some(next);
            }
            (_, Some(only)) => {
                let only = self.copier.target(self.out, only);
                self.out.jump(only, &[], None);
            }
            _ => self.copier.terminator(self.out, cont),
        }
        None
    }
}

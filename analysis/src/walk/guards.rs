//! Gives each continuation a guard, which is `any_usage` once the continuation can run.
//!
//! Only an arm that the analysis might close gets a node of its own. Where all the arms of a test
//! meet again, the test's own guard is back in force.

use std::ops::Range;

use smallvec::SmallVec;
use windrow_ir::graph::Loops;
use windrow_ir::{Body, Case, Cont, SecondaryMap, Simple, Terminator};
use windrow_rules::Node;

use super::Walk;
use super::conditions::Condition;
use crate::accumulator::{Identity, Test};
use crate::nodes::Extra;
use crate::values::Values;

/// How many enclosing tests narrow a test of the same value, and how many ranges each may have.
const NARROWING: usize = 8;

/// An index in [`Guards::all`]. An arm comes after its parent.
type GuardId = u32;

struct Guard {
    node: Node,
    parent: Option<GuardId>,
    /// The arms of its test, if between them they cover the parent.
    siblings: Range<GuardId>,
    known: Option<(Simple, Values)>,
}

pub(super) struct Guards {
    all: Vec<Guard>,
    of_conts: SecondaryMap<Cont, GuardId>,
}

impl Guards {
    /// Every continuation starts with the guard of the function's code.
    pub(super) fn new(code: Node) -> Self {
        let mut guards = Self {
            all: Vec::new(),
            of_conts: SecondaryMap::new(),
        };
        guards.add(code, None, None);
        guards
    }

    #[inline]
    pub(super) fn of(&self, cont: Cont) -> Node {
        self.all[self.of_conts[cont] as usize].node
    }

    fn add(
        &mut self,
        node: Node,
        parent: Option<GuardId>,
        known: Option<(Simple, Values)>,
    ) -> GuardId {
        self.all.push(Guard {
            node,
            parent,
            siblings: 0..0,
            known,
        });
        self.all.len() as GuardId - 1
    }

    /// Shortens a list of guards to one that opens no later.
    fn simplify(&self, any_of: &mut SmallVec<[GuardId; 4]>) {
        any_of.sort_unstable();
        any_of.dedup();
        while let [_, .., last] = any_of[..]
            && let Guard {
                parent: Some(parent),
                siblings,
                ..
            } = &self.all[last as usize]
        {
            let rest = any_of.len().saturating_sub(siblings.len());
            match any_of.binary_search(parent) {
                Ok(_) => any_of.truncate(any_of.len() - 1),
                Err(at)
                    if !siblings.is_empty()
                        && any_of[rest..].iter().copied().eq(siblings.clone()) =>
                {
                    any_of.truncate(rest);
                    any_of.insert(at, *parent);
                }
                Err(_) => break,
            }
        }
    }

    /// What the tests around a guard say of `subject`.
    fn known(&self, guard: GuardId, subject: Simple) -> Option<&Values> {
        let at = |id: GuardId| &self.all[id as usize];
        let around = std::iter::successors(Some(at(guard)), |it| it.parent.map(at));
        let (_, values) = (around.take(NARROWING))
            .find_map(|it| it.known.as_ref().filter(|it| it.0 == subject))?;
        Some(values).filter(|values| values.ranges().len() <= NARROWING)
    }
}

impl Walk<'_> {
    pub(super) fn place_guards(&mut self, order: &[Cont]) {
        let body = self.body;
        let is_switch =
            |&cont: &Cont| matches!(body.conts[cont].terminator, Terminator::Switch(..));
        // Only a loop's one entry can be sure to open before the edges back to it.
        if !order.iter().any(is_switch) || Loops::of(body, order).is_none() {
            return;
        }
        let mut entered_from =
            SecondaryMap::<Cont, SmallVec<[GuardId; 4]>>::with_capacity(body.conts.len());
        entered_from[Body::ENTRY].push(0);
        for &cont in order {
            let guard = self.join(cont, std::mem::take(&mut entered_from[cont]));
            self.guards.of_conts[cont] = guard;
            let Terminator::Switch(cases, default) = body.conts[cont].terminator else {
                body.successors(cont)
                    .for_each(|next| entered_from[next].push(guard));
                continue;
            };
            let (scrutinee, first) = (body[body.conts[cont].operands][0], self.guards.all.len());
            let arms = arms(&body[cases], default);
            let count = arms.len();
            for (target, values) in arms {
                let arm = match count {
                    1 => guard,
                    _ => self.arm(guard, target, scrutinee, values),
                };
                entered_from[target].push(arm);
            }
            if let added = &mut self.guards.all[first..]
                && added.len() == count
            {
                let siblings = first as GuardId..(first + count) as GuardId;
                added
                    .iter_mut()
                    .for_each(|arm| arm.siblings = siblings.clone());
            }
        }
    }

    fn join(&mut self, cont: Cont, mut any_of: SmallVec<[GuardId; 4]>) -> GuardId {
        self.guards.simplify(&mut any_of);
        if let [only] = any_of[..] {
            return only;
        }
        let node = self.out.extra(Extra::Arm(self.code, cont.as_u32()));
        for guard in any_of {
            self.out
                .graph
                .alias(self.guards.all[guard as usize].node, node);
        }
        self.guards.add(node, None, None)
    }

    /// The guard of `cont`, and then of `subject` being among `values`.
    pub(super) fn guard_if(&mut self, cont: Cont, subject: Simple, values: Values) -> Node {
        let arm = self.arm(self.guards.of_conts[cont], cont, subject, values);
        self.guards.all[arm as usize].node
    }

    fn arm(&mut self, outer: GuardId, cont: Cont, scrutinee: Simple, values: Values) -> GuardId {
        let (parent, arm) = (self.guards.all[outer as usize].node, self.out.next_node());
        let known = match self.conditions().of(scrutinee, values) {
            Condition::Always => return outer,
            Condition::Same(..) if self.context.is_audit() => return outer,
            Condition::Same(a, b) => {
                let operands = [self.node(a), self.node(b)];
                self.out.notes.identities.push(Identity {
                    arm,
                    parent,
                    operands,
                });
                None
            }
            Condition::Among(tested, values) => {
                let known = self.guards.known(outer, tested);
                let values = known
                    .map(|known| values.intersection(known))
                    .unwrap_or(values);
                let subject = self.node(tested);
                // An unknown value passes even a test that nothing should.
                let none = (values.ranges().len() == 0).then_some((1, 0));
                let tests = values.ranges().chain(none).map(|range| Test {
                    arm,
                    parent,
                    subject,
                    range,
                });
                self.out.notes.tests.extend(tests);
                Some((tested, values))
            }
        };
        self.out.extra(Extra::Arm(self.code, cont.as_u32()));
        self.guards.add(arm, Some(outer), known)
    }
}

/// Each target of a switch, with the values that lead to it.
fn arms(cases: &[Case], default: Option<Cont>) -> SmallVec<[(Cont, Values); 2]> {
    let point = |case: &Case| (case.value, case.value);
    let others = cases.iter().filter(|case| Some(case.target) != default);
    let mut others: SmallVec<[Case; 4]> = others.copied().collect();
    others.sort_by_key(|case| case.target);
    let alike = others.chunk_by(|a, b| a.target == b.target);
    let rest = default.map(|it| {
        (
            it,
            others.iter().map(point).collect::<Values>().complement(),
        )
    });
    (alike.map(|cases| (cases[0].target, cases.iter().map(point).collect())))
        .chain(rest)
        .collect()
}

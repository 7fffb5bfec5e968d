//! Moves pure bindings down into the branch that uses them.
//!
//! A binding never crosses a call or a join. So it does not enter a loop, and a load does not keep
//! its whole block alive while other code runs.

use smallvec::SmallVec;
use windrow_ir::{Binding, Body, Cont, EntityRef, Role, Simple, Span, Terminator};

use super::Place;

/// The search for a branch that holds two uses gives up after so many steps.
const LONGEST_CLIMB: usize = 16;

/// A continuation's place in the tree of those that follow each other with no call or join.
#[derive(Clone, Copy)]
struct Branch {
    root: Cont,
    depth: u32,
    /// How many real choices are made on the way from the root.
    choices: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Uses {
    None,
    Under(Cont),
    Scattered,
}

/// Which bindings are computed where.
pub(super) struct Schedule<'a> {
    /// Those that move, last first, sorted by where they go.
    moved: Vec<(Cont, &'a Binding)>,
    /// For each variable, whether it is computed elsewhere or not at all.
    is_gone: Vec<bool>,
}

impl<'a> Schedule<'a> {
    pub(super) fn new(body: &'a Body, order: &[Cont], places: &[Place]) -> Self {
        let branches = branches(body, order, places);
        let meet = |uses: Uses, mut a: Cont| {
            let Uses::Under(mut b) = uses else {
                return if uses == Uses::None {
                    Uses::Under(a)
                } else {
                    uses
                };
            };
            for _ in 0..LONGEST_CLIMB {
                if a == b {
                    return Uses::Under(a);
                }
                let deeper = if branches[a.index()].depth > branches[b.index()].depth {
                    &mut a
                } else {
                    &mut b
                };
                let Some(parent) = places[deeper.index()].from else {
                    break;
                };
                *deeper = parent;
            }
            Uses::Scattered
        };
        let mut uses = vec![Uses::None; body.vars.len()];
        let note = |uses: &mut [Uses], args: Span<Simple>, cont| {
            for var in body[args].iter().filter_map(|arg| arg.var()) {
                uses[var.index()] = meet(uses[var.index()], cont);
            }
        };
        let (mut moved, mut is_gone) = (Vec::new(), vec![false; body.vars.len()]);
        for &cont in order.iter().rev() {
            let (data, here) = (&body.conts[cont], branches[cont.index()]);
            note(&mut uses, data.operands, cont);
            for binding in body[data.bindings].iter().rev() {
                let is_pure = binding.prim.is_eligible_for_cse();
                let is_below =
                    |there: Branch| there.root == here.root && there.choices > here.choices;
                match uses[binding.var.index()] {
                    Uses::None if is_pure => is_gone[binding.var.index()] = true,
                    Uses::Under(user) if is_pure && is_below(branches[user.index()]) => {
                        is_gone[binding.var.index()] = true;
                        moved.push((user, binding));
                        note(&mut uses, binding.args, user);
                    }
                    _ => note(&mut uses, binding.args, cont),
                }
            }
        }
        moved.sort_by_key(|entry| entry.0);
        Self { moved, is_gone }
    }

    /// What a continuation computes, in order.
    pub(super) fn bindings(&self, body: &'a Body, cont: Cont) -> SmallVec<[&'a Binding; 16]> {
        let from = self.moved.partition_point(|entry| entry.0 < cont);
        let to = from + self.moved[from..].partition_point(|entry| entry.0 == cont);
        let own = body[body.conts[cont].bindings]
            .iter()
            .filter(|it| !self.is_gone[it.var.index()]);
        self.moved[from..to]
            .iter()
            .rev()
            .map(|entry| entry.1)
            .chain(own)
            .collect()
    }
}

fn branches(body: &Body, order: &[Cont], places: &[Place]) -> Vec<Branch> {
    let root = |root| Branch {
        root,
        depth: 0,
        choices: 0,
    };
    let mut branches = vec![root(Body::ENTRY); body.conts.len()];
    let mut forks = vec![false; body.conts.len()];
    let is_cold = |cont: Cont| {
        let data = &body.conts[cont];
        data.role == Role::Cold || matches!(data.terminator, Terminator::Raise(_))
    };
    for &cont in order {
        forks[cont.index()] = body
            .successors(cont)
            .filter(|&next| !is_cold(next))
            .nth(1)
            .is_some();
        branches[cont.index()] = places[cont.index()].from.map_or(root(cont), |from| {
            let above = branches[from.index()];
            Branch {
                root: above.root,
                depth: above.depth + 1,
                choices: above.choices + u32::from(forks[from.index()] || is_cold(cont)),
            }
        });
    }
    branches
}

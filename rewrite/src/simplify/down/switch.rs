//! Simplifies a switch, and tells each arm what selected it.

use smallvec::SmallVec;
use windrow_ir::{Case, Cont, EntityRef, Role, Simple};

use super::{Frame, Onward, Walker};
use crate::Transformation;
use crate::simplify::draft::{Exit, Run, select};

impl Walker<'_> {
    pub(super) fn switch(
        &mut self,
        frame: &Frame,
        scrutinee: Simple,
        cases: &[Case],
        default: Option<Cont>,
    ) {
        let target = |cont: Cont| frame.first_target + cont.index();
        let chosen = match self.refined(scrutinee) {
            Simple::Int(value) => Some(select(cases, default, Some(value))),
            Simple::Poison(_) => Some(None),
            _ if self.is_pointer(scrutinee) => Some(default),
            _ => {
                let mut targets = cases.iter().map(|case| case.target).chain(default);
                let first = targets.next();
                targets.all(|other| Some(other) == first).then_some(first)
            }
        };
        if let Some(chosen) = chosen {
            self.note(Transformation::PrunedBranch);
            return self.deliver(
                &[],
                chosen.map_or(Onward::Never, |to| Onward::Target(target(to))),
            );
        }

        // Each distinct arm, with the one value that selects it.
        let other = matches!(cases, [Case { value: 0 | 1, .. }] if self.is_boolean(scrutinee))
            .then(|| 1 - cases[0].value);
        let arms = cases.iter().map(|case| (case.target, Some(case.value)));
        let mut arms: SmallVec<[_; 4]> = arms
            .chain(default.map(|default| (default, other)))
            .collect();
        arms.sort_unstable();
        let mut blocks = SmallVec::<[(Cont, Cont); 4]>::new();
        let mut joins = SmallVec::<[(Cont, Cont); 4]>::new();
        for same in arms.chunk_by(|a, b| a.0 == b.0) {
            let (to, value) = same[0];
            let block = if frame.outline.places[to.index()].predecessors == 1 {
                self.edge(
                    target(to),
                    &[],
                    scrutinee.var().zip(value).filter(|_| same.len() == 1),
                )
            } else {
                let block = self.draft.declare(Role::Normal);
                joins.push((to, block));
                block
            };
            blocks.push((to, block));
        }
        let block = |to: Cont| blocks[blocks.partition_point(|entry| entry.0 < to)].1;
        let cases = cases.iter().map(|case| Case {
            target: block(case.target),
            ..*case
        });
        let cases = Run::append(&mut self.draft.cases, cases);
        self.end(Exit::Switch(cases, default.map(block)), &[scrutinee]);
        let from = self.draft.current();
        for (to, block) in joins {
            self.draft.start(block, from, []);
            self.jump(target(to), &[], None);
        }
    }
}

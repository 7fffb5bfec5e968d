//! The arms of live functions, and why some of them can never run.

use std::ops::RangeInclusive;

use hashbrown::HashMap;
use windrow_analysis::{Constants, Refinement};
use windrow_ir::{CodeId, Cont, Prim, SecondaryMap, Terminator, tag};
use windrow_rules::{Branch, Labels};

use crate::Subject;
use crate::names::Position;

/// A way out of a test.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Arm {
    pub(crate) code: CodeId,
    /// The continuation that ends in the test.
    pub(crate) test: Cont,
    pub(crate) target: Cont,
}

/// For the target of each arm that nothing passes, its branch.
pub(crate) struct Refusals(HashMap<(CodeId, Cont), Branch>);

impl Refusals {
    pub(crate) fn new(subject: &Subject) -> Self {
        let (analysis, mut refusals) = (subject.analysis, HashMap::new());
        for branch in analysis.flow().graph().branches() {
            if let Some(Refinement::Arm(code, cont)) = analysis.nodes().refinement(branch.arm)
                && (analysis.merged().any_usage(branch.parent)
                    && !analysis.merged().any_usage(branch.arm))
            {
                refusals.entry((code, cont)).or_insert(*branch);
            }
        }
        Self(refusals)
    }
}

impl Subject<'_> {
    /// One for each continuation that a test leads to.
    pub(crate) fn arms(&self, code: CodeId) -> Vec<Arm> {
        let (body, mut arms) = (&self.program.codes[code].body, Vec::new());
        for (test, cont) in &body.conts {
            if let Terminator::Switch(..) = cont.terminator {
                arms.extend(
                    body.successors(test)
                        .map(|target| Arm { code, test, target }),
                );
            }
        }
        arms.sort_by_key(|arm| arm.target);
        arms.dedup_by_key(|arm| arm.target);
        arms
    }

    pub(crate) fn arm_position(&self, arm: Arm) -> Option<Position> {
        let conts = &self.program.codes[arm.code].body.conts;
        self.position(conts[arm.test].location.or(conts[arm.target].location))
    }

    /// For each dead continuation of a live function, an arm that would lead to it.
    pub(crate) fn closed_arms(&self, code: CodeId) -> Vec<(Cont, Arm)> {
        let (body, is_open) = (&self.program.codes[code].body, |cont| {
            self.analysis.can_reach(code, cont)
        });
        if !self.analysis.is_live(code) || body.conts.keys().all(is_open) {
            return Vec::new();
        }
        let (mut ways, mut closed) = (SecondaryMap::<Cont, Option<Arm>>::new(), Vec::new());
        for test in body.reverse_postorder() {
            let way = ways[test];
            closed.extend(way.map(|arm| (test, arm)));
            for target in body.successors(test).filter(|&it| !is_open(it)) {
                ways[target].get_or_insert(way.unwrap_or(Arm { code, test, target }));
            }
        }
        closed
    }

    /// The test that keeps an arm dead, and what reaches it.
    pub(crate) fn refusal_words(&self, arm: Arm) -> String {
        let refusals = self.refusals.get_or_init(|| Refusals::new(self));
        let Some(branch) = refusals.0.get(&(arm.code, arm.target)) else {
            return "a test that never comes out that way".into();
        };
        if let Some(constructor) = self
            .tested_constructor(arm)
            .filter(|_| branch.admitted == Labels::NONE)
        {
            return format!("a test for {constructor}, which is never raised or passed there");
        }
        let describe =
            |constants: Option<Constants>| constants.map_or("anything".into(), constants_words);
        format!(
            "a test of {} for {}, but all that reaches it is {}",
            self.words(branch.subject),
            describe(self.analysis.admitted(branch)),
            describe(self.analysis.constants(branch.subject)),
        )
    }

    fn tested_constructor(&self, arm: Arm) -> Option<String> {
        let (body, nodes) = (&self.program.codes[arm.code].body, self.analysis.nodes());
        let scrutinee = *body[body.conts[arm.test].operands].first()?;
        let (_, test) = self.binding(nodes.operand(arm.code, scrutinee))?;
        body[test.args].iter().find_map(|&operand| {
            let &only = self
                .analysis
                .sources(nodes.operand(arm.code, operand))?
                .first()?;
            matches!(self.binding(only)?.1.prim, Prim::MakeBlock(tag::OBJECT, _))
                .then(|| self.words(only))
        })
    }
}

pub(crate) fn constants_words(constants: Constants) -> String {
    const FAR: i64 = 1 << 61;
    const FAR_BELOW: i64 = -FAR;
    let integers = constants
        .integers
        .into_iter()
        .map(RangeInclusive::into_inner)
        .map(|range| match range {
            (..FAR_BELOW, FAR..) => "any integer".into(),
            (..FAR_BELOW, last) => format!("{last} or less"),
            (first, FAR..) => format!("{first} or more"),
            (first, last) if first == last => first.to_string(),
            (first, last) => format!("{first} to {last}"),
        });
    let blocks = constants
        .tags
        .into_iter()
        .map(RangeInclusive::into_inner)
        .map(|range| match range {
            (0, u8::MAX) => "any block".into(),
            (first, last) if first == last => format!("a block with tag {first}"),
            (first, last) => format!("a block with a tag from {first} to {last}"),
        });
    let parts: Vec<_> = integers.chain(blocks).collect();
    if parts.is_empty() {
        "nothing".into()
    } else {
        parts.join(", or ")
    }
}

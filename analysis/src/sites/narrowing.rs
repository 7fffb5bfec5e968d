//! What the tests before a place say of the exceptions and effects in its variables.

use windrow_ir::{
    Binding, Body, Case, CodeId, Comparison, Cont, IntKind, Prim, Role, SecondaryMap, Simple,
    Terminator, Var,
};

use super::constructors::Constructors;
use super::lexical::{Definition, Lexical, Scopes};
use crate::Analysis;

/// Which constructors a value can have. They are indices in [`Sites::constructors`](super::Sites).
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Narrowing {
    /// One of these.
    Only(Vec<usize>),
    /// None of these. One that is made more than once is ruled out only as this activation made it.
    Except(Vec<usize>),
}

impl Default for Narrowing {
    fn default() -> Self {
        Self::Except(Vec::new())
    }
}

impl Narrowing {
    pub(super) fn join(&self, other: &Self) -> Self {
        let filtered = |all: &[usize], by: &[usize], is_in| {
            all.iter()
                .copied()
                .filter(|it| by.contains(it) == is_in)
                .collect::<Vec<_>>()
        };
        match (self, other) {
            (Self::Only(a), Self::Only(b)) => {
                Self::Only([a.clone(), filtered(b, a, false)].concat())
            }
            (Self::Except(a), Self::Except(b)) => Self::Except(filtered(a, b, true)),
            (Self::Only(only), Self::Except(except)) | (Self::Except(except), Self::Only(only)) => {
                Self::Except(filtered(except, only, false))
            }
        }
    }
}

/// The caught exceptions and the tested variables that are in scope on every way to a place, innermost last.
pub(super) type Known = Vec<(Var, Narrowing)>;

pub(super) fn narrowing(known: &Known, operand: Simple) -> Narrowing {
    known
        .iter()
        .find(|it| Simple::Var(it.0) == operand)
        .map(|it| it.1.clone())
        .unwrap_or_default()
}

pub(super) struct Tests<'a> {
    pub(super) analysis: &'a Analysis,
    pub(super) scopes: &'a Scopes<'a>,
    pub(super) constructors: &'a Constructors<'a>,
}

impl Tests<'_> {
    /// The variable that a condition compares with constructors, those, and whether failing rules them out.
    fn test(
        &self,
        code: CodeId,
        body: &Body,
        condition: Simple,
    ) -> Option<(Var, Vec<usize>, bool)> {
        let Definition::Binding(Binding {
            prim: Prim::PhysEqual | Prim::IntTest(IntKind::Tagged, Comparison::Eq, _),
            args,
            ..
        }) = self.scopes.define(code, condition).1
        else {
            return None;
        };
        let &[tested, constructor] = &body[args] else {
            return None;
        };
        let sources = self
            .analysis
            .sources(self.analysis.nodes().operand(code, constructor))?;
        let indices: Vec<_> = sources
            .iter()
            .map(|it| self.constructors.indices.get(it).copied())
            .collect::<Option<_>>()?;
        let is_certain = matches!(indices[..], [only]
            if self.constructors.all[only].maker.is_none() || self.scopes.resolve(code, constructor) == Lexical::Constructor);
        let value = match self.scopes.define(code, tested) {
            (
                _,
                Definition::Binding(Binding {
                    prim: Prim::BlockLoad(0, ..),
                    args,
                    ..
                }),
            ) => self.scopes.define(code, body[args][0]).0,
            (itself, _) => itself,
        };
        Some((value.var()?, indices, is_certain))
    }

    /// What is known at each continuation that can be reached. An edge back into a loop can only know more.
    pub(super) fn known(
        &self,
        code: CodeId,
        body: &Body,
        order: &[Cont],
    ) -> SecondaryMap<Cont, Option<Known>> {
        let mut all = SecondaryMap::<Cont, Option<Known>>::new();
        all[Body::ENTRY] = Some(Known::new());
        for &cont in order {
            let data = &body.conts[cont];
            let Some(known) = all[cont].as_mut() else {
                continue;
            };
            known.extend(
                (data.role == Role::Handler).then(|| (body[data.params][0], Narrowing::default())),
            );
            let known = known.clone();
            let test = match data.terminator {
                Terminator::Switch(cases, Some(then))
                    if let [Case { value: 0, target }] = body[cases]
                        && target != then =>
                {
                    self.test(code, body, body[data.operands][0])
                        .map(|it| (it, then))
                }
                _ => None,
            };
            for next in body.successors(cont) {
                let mut known = known.clone();
                if let Some(((var, tested, is_certain), then)) = &test {
                    let at = known
                        .iter()
                        .position(|it| it.0 == *var)
                        .unwrap_or(known.len());
                    known.resize(known.len().max(at + 1), (*var, Narrowing::default()));
                    match &mut known[at].1 {
                        narrowing if next == *then => *narrowing = Narrowing::Only(tested.clone()),
                        Narrowing::Except(others) if *is_certain => others.extend(tested),
                        _ => {}
                    }
                }
                all[next] = Some(match all[next].take() {
                    None => known,
                    Some(earlier) => {
                        let joined = |(var, it): &(Var, Narrowing)| {
                            Some((*var, it.join(&known.iter().find(|it| it.0 == *var)?.1)))
                        };
                        earlier.iter().filter_map(joined).collect()
                    }
                });
            }
        }
        all
    }
}

//! Which effects a handler takes, and where its continuations are resumed.

use hashbrown::HashMap;
use windrow_ir::{Binding, Body, Callee, CodeId, Cont, Destination, Prim, Simple, Terminator};
use windrow_runtime::Model;

use super::describe::{Describer, Draft};
use super::lexical::Definition;
use super::narrowing::narrowing;
use super::{Narrowing, Site};
use crate::Meaning;

const NOTHING: Narrowing = Narrowing::Only(Vec::new());

fn installs(model: Model) -> bool {
    use Model::*;
    matches!(
        model,
        MatchWith | TryWith | ContinueWith | DiscontinueWith | RunStack
    )
}

impl Describer<'_> {
    fn callees<'a>(
        &'a self,
        draft: &'a Draft,
        is_wanted: fn(Model) -> bool,
    ) -> impl Iterator<Item = (CodeId, bool)> + 'a {
        draft
            .targets
            .codes
            .iter()
            .copied()
            .filter(move |it| self.models[it.0].is_some_and(is_wanted))
    }

    pub(super) fn install_handlers(&self, sites: &mut [Site]) {
        let mut installers = HashMap::<_, Vec<_>>::new();
        for (index, draft) in self.drafts.iter().enumerate() {
            self.callees(draft, installs)
                .for_each(|it| installers.entry(it.0).or_default().push(index));
            sites[index].forwards = match draft.targets.codes[..] {
                // A domain's effects end with it, so those who join it see none.
                _ if self.models[draft.code] == Some(Model::Join) => Some(NOTHING),
                [(model, true)]
                    if self.models[model].is_some_and(installs) && !draft.targets.has_unknown =>
                {
                    Some(self.forwarded(model))
                }
                _ => None,
            };
        }
        let resumes = |it| matches!(it, Model::Continue | Model::Discontinue);
        // The continuations of partial applications, which another site completes.
        let is_partial = |draft: &&Draft| {
            let is_resumption = |it| self.models[it].is_some_and(resumes);
            (draft.operands.len().checked_sub(1).filter(|&it| it > 0)).is_some_and(|last| {
                self.callables
                    .functions(self.node(draft, last))
                    .any(is_resumption)
            }) && self.callees(draft, resumes).next().is_none()
        };
        let awaiting: Vec<_> = self
            .drafts
            .iter()
            .filter(is_partial)
            .map(|it| self.node(it, 0))
            .collect();
        for (draft, site) in self.drafts.iter().zip(sites) {
            let Some(is_whole) = self.callees(draft, resumes).map(|it| it.1).min() else {
                continue;
            };
            if is_whole && self.is_within_handler(draft) {
                continue;
            }
            let continuations = match is_whole {
                true => &[self.node(draft, 0)][..],
                false => &awaiting,
            };
            let sources: Option<Vec<_>> = continuations
                .iter()
                .map(|&it| self.analysis.sources(it))
                .collect();
            let makers = sources.filter(|it| !it.is_empty()).map(|all| {
                let maker = |&it| {
                    if let Meaning::Var(code, _) = self.analysis.nodes().meaning(it) {
                        Some(code)
                    } else {
                        None
                    }
                };
                all.into_iter()
                    .flatten()
                    .filter_map(maker)
                    .collect::<Vec<_>>()
            });
            let chosen = installers
                .iter()
                .filter(|it| makers.as_ref().is_none_or(|all| all.contains(it.0)));
            site.resumes = chosen.flat_map(|it| it.1).copied().collect();
            site.resumes.sort_unstable();
        }
    }

    /// Whether a clause resumes its own continuation, so that all that follows comes out where the handler was installed.
    fn is_within_handler(&self, draft: &Draft) -> bool {
        let mut callers = self
            .drafts
            .iter()
            .filter(|it| it.targets.codes.iter().any(|it| it.0 == draft.code));
        draft.handler.is_none()
            && matches!(
                self.scopes.define(draft.code, draft.operands[0]).1,
                Definition::Parameter
            )
            && callers.all(|it| self.models[it.code].is_some_and(installs))
    }

    /// What the handlers that a model is given let through. It calls them first.
    fn forwarded(&self, model: CodeId) -> Narrowing {
        let first = self
            .drafts
            .get(self.drafts.partition_point(|it| it.code < model))
            .map(|it| &it.targets);
        let Some(handlers) = first.filter(|it| !it.has_unknown && it.codes.iter().all(|it| it.1))
        else {
            return Narrowing::default();
        };
        let exits = handlers.codes.iter().flat_map(|&(code, _)| {
            let effect = self.program.codes[code].arguments()[0];
            let exits = self
                .refusals(code, self.models[model] == Some(Model::RunStack))
                .into_iter();
            exits.map(move |it| narrowing(self.known_at(code, it), effect.into()))
        });
        exits.fold(NOTHING, |all, it| all.join(&it))
    }

    /// Where a handler lets an effect go on: by `reperform` if the compiler wrote it, and otherwise by giving no `Some`.
    fn refusals(&self, code: CodeId, reperforms: bool) -> Vec<Cont> {
        let body: &Body = &self.program.codes[code].body;
        let is_some = |operand| {
            matches!(
                self.scopes.define(code, operand),
                (Simple::Symbol(_), _)
                    | (
                        _,
                        Definition::Binding(Binding {
                            prim: Prim::MakeBlock(..),
                            ..
                        })
                    )
            )
        };
        let only_returns = |target: Cont| {
            let data = &body.conts[target];
            data.terminator == Terminator::Return
                && body[data.params]
                    .iter()
                    .map(|&it| Simple::Var(it))
                    .eq(body[data.operands].iter().copied())
        };
        let is_call_result = |cont| {
            body.conts.values().any(|it| matches!(it.terminator, Terminator::Call(_, Destination::Cont(next)) if next == cont))
        };
        let refuses = |cont: Cont| {
            let (data, operands) = (&body.conts[cont], &body[body.conts[cont].operands]);
            match data.terminator {
                Terminator::Call(Callee::Direct(callee), _) if reperforms => {
                    self.models[callee] == Some(Model::Reperform)
                }
                _ if reperforms => false,
                Terminator::Jump(target, _) => only_returns(target) && !is_some(operands[0]),
                Terminator::Return => {
                    (!only_returns(cont) || cont == Body::ENTRY || is_call_result(cont))
                        && !is_some(operands[0])
                }
                Terminator::Call(_, destination) => destination == Destination::Tail,
                _ => false,
            }
        };
        body.conts
            .keys()
            .filter(|&it| self.analysis.can_reach(code, it) && refuses(it))
            .collect()
    }
}

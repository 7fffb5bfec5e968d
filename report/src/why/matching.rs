//! Makes a chain of calls one that can happen.
//!
//! The shortest derivation may enter a function from one caller, and leave it through a closure
//! that another caller passed. So each indirect call's closure is followed back, and the chain
//! enters each function from where the closure did.

use hashbrown::{HashMap, HashSet};
use windrow_analysis::{Access, Meaning};
use windrow_ir::CodeId;
use windrow_rules::Node;
use windrow_rules::provenance::{Fact, FactId, Rule, Step};

use super::Line;
use crate::Subject;
use crate::nodes::Definition;

pub(super) enum Link {
    Derived(FactId),
    /// A call that is not the shortest way, or a warning.
    Told(Line),
}

/// How a closure came to a call.
#[derive(Default)]
struct Arrival {
    /// Each function that it was passed into and has not left, with the guard of that call.
    entries: Vec<(CodeId, Node)>,
    /// Where it was passed in, and the other function that it was returned to.
    mismatch: Option<(CodeId, CodeId)>,
}

impl Subject<'_> {
    /// Code is needed because it runs, though a derivation as short may pass that over.
    fn running(&self, id: FactId) -> Option<FactId> {
        match self.provenance().fact(id) {
            Fact::HasUsage(node) if self.guarded(node).is_some() => self
                .provenance()
                .id(Fact::AnyUsage(node))
                .filter(|&it| it < id),
            _ => None,
        }
    }

    /// The fact before this one in a chain.
    fn premise(&self, id: FactId) -> Option<FactId> {
        self.running(id).or(self.provenance().flow_parent(id))
    }

    /// The step from its [premise](Self::premise) to a fact.
    pub(super) fn step_to(&self, id: FactId) -> Step {
        let step = self.provenance().step(id);
        match self.running(id) {
            Some(runs) => Step {
                rule: Rule::UsedByEscaping,
                premises: vec![self.provenance().fact(runs)],
                ..step
            },
            None => step,
        }
    }

    /// From a root to `last`.
    pub(super) fn links(&self, last: FactId) -> Vec<Link> {
        let shortest = || {
            let ids = std::iter::successors(Some(last), |&id| self.premise(id));
            ids.map(Link::Derived).collect()
        };
        let mut links = (self
            .matched(last, true)
            .or_else(|| self.matched(last, false)))
        .unwrap_or_else(shortest);
        links.reverse();
        links
    }

    /// From `last` to a root, unless that goes round in a circle.
    fn matched(&self, last: FactId, tries_other_calls: bool) -> Option<Vec<Link>> {
        let (provenance, mut links) = (self.provenance(), Vec::new());
        let (mut callers, mut seen, mut next) = (HashMap::new(), HashSet::new(), Some(last));
        while let Some(id) = next {
            seen.insert(id).then_some(())?;
            next = self.premise(id);
            let (Some((node, code)), Some(by)) =
                (self.function_run(id), next.and_then(|id| self.marked(id)))
            else {
                links.push(Link::Derived(id));
                continue;
            };
            let ways = self.calls().ways[code]
                .iter()
                .filter(|it| it.1 == node)
                .map(|it| it.0);
            let caller = callers
                .remove(&code)
                .filter(|&it| self.guarded(it) != self.caller(id));
            let uses = &self.analysis.flow().graph().facts().opaque_use;
            let is_from = |guard: Node, way: Node| {
                way == guard || self.guarded(way).is_none() && uses.contains(&(guard, way))
            };
            // A guard, then perhaps a widget.
            let mut route = vec![by];
            if let Some(guard) = caller
                && let Some(way) = ways.clone().find(|&way| is_from(guard, way))
            {
                route = vec![guard, way];
                route.dedup();
            } else if let Some((from, to)) = self.arrival(by, node).mismatch {
                let is_matched =
                    |&way: &Node| tries_other_calls && self.arrival(way, node).mismatch.is_none();
                match ways.clone().find(is_matched) {
                    Some(other) => route = vec![other],
                    None => links.push(Link::Told(self.warning(code, from, to))),
                }
            }
            for (function, guard) in self.arrival(route[route.len() - 1], node).entries {
                callers.entry(function).or_insert(guard);
            }
            if route == [by] {
                links.push(Link::Derived(id));
            } else {
                next = Some(provenance.id(Fact::AnyUsage(route[0]))?);
                route.push(node);
                links.push(Link::Told(self.call_line(&route, code)));
            }
        }
        Some(links)
    }

    /// Each node of `route` makes the next run, and the last is `code`.
    fn call_line(&self, route: &[Node], code: CodeId) -> Line {
        let callee = self.function_words(code);
        let mut line = match self.guarded(route[0]) {
            Some(caller) => Line::new(
                format!("{} calls {callee}", self.function_words(caller)),
                self.call_position(caller, code),
            ),
            None => Line::new(
                format!("that call can run {callee}"),
                self.function_position(code),
            ),
        };
        for (&to, &from) in route.iter().zip(&route[1..]) {
            let (runs, is_needed) = (Fact::AnyUsage(to), Fact::HasUsage(to));
            let mut step = |rule, premises, conclusion| {
                line.other_steps.push(Step {
                    rule,
                    premises,
                    conclusion,
                })
            };
            if self.guarded(to).is_some() {
                step(Rule::UsedByEscaping, vec![runs], is_needed);
                step(
                    Rule::EscapesByUse,
                    vec![is_needed, Fact::OpaqueUse { to, from }],
                    Fact::AnyUsage(from),
                );
            } else {
                step(
                    Rule::EscapesByAlias,
                    vec![runs, Fact::Alias { to, from }],
                    Fact::AnyUsage(from),
                );
            }
        }
        line
    }

    fn warning(&self, code: CodeId, from: CodeId, to: CodeId) -> Line {
        let [it, from, to] = [code, from, to].map(|code| self.function_words(code));
        let text = format!(
            "but no chain was found whose calls and returns match: {from} passes {it} to code that returns it to {to}, so this may never happen"
        );
        Line::new(text, None)
    }

    fn marked(&self, id: FactId) -> Option<Node> {
        match self.provenance().fact(id) {
            Fact::AnyUsage(node) | Fact::HasUsage(node) => Some(node),
            _ => None,
        }
    }

    /// The function that a fact says can run, with that copy of its code.
    fn function_run(&self, id: FactId) -> Option<(Node, CodeId)> {
        let node = self.marked(id)?;
        match (self.meaning(node), self.provenance().fact(id)) {
            (Meaning::Code(code), Fact::AnyUsage(_)) => Some((node, code)),
            _ => None,
        }
    }

    /// The function whose call a fact rests on, directly or through a widget.
    fn caller(&self, id: FactId) -> Option<CodeId> {
        let before = std::iter::successors(Some(id), |&id| self.premise(id));
        before
            .skip(1)
            .take(2)
            .find_map(|id| self.guarded(self.marked(id)?))
    }

    /// How the closure of `code` came to `way`, if that is a widget.
    fn arrival(&self, way: Node, code: Node) -> Arrival {
        let (provenance, mut arrival) = (self.provenance(), Arrival::default());
        let is_parameter = |node| matches!(self.meaning(node), Meaning::Var(code, var) if matches!(self.definition(code, var), Definition::Parameter(_)));
        let is_widget = |node| matches!(self.meaning(node), Meaning::Widget(_));
        let (mut returned_to, mut entered) = (Vec::new(), None);
        let mut meeting = provenance.id(Fact::Alias {
            to: way,
            from: code,
        });
        while let Some(path) = meeting.take().map(|alias| self.path(alias)) {
            for (to, from) in path {
                let alias = provenance
                    .id(Fact::Alias { to, from })
                    .map(|id| (id, provenance.step(id)));
                entered = self.owner(to).filter(|_| is_parameter(to)).or(entered);
                match alias.as_ref().map(|(id, step)| (*id, &step.premises[..])) {
                    Some((_, &[Fact::AnyUsage(guard), Fact::Propagate { .. }]))
                        if is_parameter(to) || is_widget(to) =>
                    {
                        let Some(caller) = self.guarded(guard) else {
                            continue;
                        };
                        match (returned_to.pop(), entered.take()) {
                            (Some(other), _) if other != caller => {
                                arrival.mismatch = Some((caller, other));
                                return arrival;
                            }
                            (None, Some(function)) if function != caller => {
                                arrival.entries.push((function, guard))
                            }
                            _ => {}
                        }
                    }
                    // The block that held it tells who passed that.
                    Some((id, &[_, Fact::Accessor { field, .. }, _]))
                        if !matches!(Access::of(field), Access::Result(_)) =>
                    {
                        meeting = Some(id).filter(|_| returned_to.is_empty());
                        break;
                    }
                    _ if !is_widget(to)
                        && (is_widget(from)
                            || matches!(self.meaning(from), Meaning::Result(..)))
                        && !is_parameter(to) =>
                    {
                        returned_to.extend(self.owner(to));
                    }
                    _ => {}
                }
            }
        }
        arrival
    }

    /// The aliases by which an allocation met the reader that derived `alias`, from the reader back, as `(to, from)`.
    fn path(&self, alias: FactId) -> Vec<(Node, Node)> {
        let provenance = self.provenance();
        let (mut nodes, mut starts_at_reader) = (Vec::new(), true);
        let first = provenance
            .flow_parent(alias)
            .filter(|_| provenance.rule(alias) == Rule::FieldIsRead);
        for id in std::iter::successors(first, |&id| provenance.flow_parent(id)) {
            if let fact @ (Fact::ReachedBy { node, .. } | Fact::Reaches { node, .. }) =
                provenance.fact(id)
            {
                starts_at_reader = matches!(fact, Fact::ReachedBy { .. });
                nodes.push(node);
            }
        }
        if !starts_at_reader {
            nodes.reverse();
        }
        nodes.windows(2).map(|pair| (pair[0], pair[1])).collect()
    }
}

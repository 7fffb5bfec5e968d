//! Makes a chain of calls one that can happen.
//!
//! The shortest derivation may enter a function from one caller, and leave it through a closure
//! that another caller passed. So each indirect call's closure is followed back, and the chain
//! enters each function from where the closure did.

use hashbrown::{HashMap, HashSet};
use windrow_analysis::{Access, Meaning};
use windrow_ir::CodeId;
use windrow_rules::Node;
use windrow_rules::provenance::{Fact, FactId, Rule};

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
    /// From a root to `last`.
    pub(super) fn links(&self, last: FactId) -> Vec<Link> {
        let shortest = || {
            let ids = std::iter::successors(Some(last), |&id| self.provenance().flow_parent(id));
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
            next = provenance.flow_parent(id);
            let (Some((node, code)), Some(by)) =
                (self.function_run(id), next.and_then(|id| self.escaping(id)))
            else {
                links.push(Link::Derived(id));
                continue;
            };
            let mut way = by;
            if let Some(guard) = callers
                .remove(&code)
                .filter(|&it| self.guarded(it) != self.caller(id))
            {
                way = guard;
            } else if let Some((from, to)) = self.arrival(by, node).mismatch {
                let is_matched =
                    |way: &&(Node, Node)| self.arrival(way.0, way.1).mismatch.is_none();
                match self.calls().ways[code]
                    .iter()
                    .find(is_matched)
                    .filter(|_| tries_other_calls)
                {
                    Some(other) => way = other.0,
                    None => links.push(Link::Told(self.warning(code, from, to))),
                }
            }
            for (function, guard) in self.arrival(way, node).entries {
                callers.entry(function).or_insert(guard);
            }
            if way == by {
                links.push(Link::Derived(id));
                continue;
            }
            next = Some(provenance.id(Fact::AnyUsage(way))?);
            let callee = self.function_words(code);
            links.push(Link::Told(match self.guarded(way) {
                Some(caller) => Line::new(
                    format!("{} calls {callee}", self.function_words(caller)),
                    self.call_position(caller, code),
                ),
                None => self.line(format!("that call can run {callee}"), node),
            }));
        }
        Some(links)
    }

    fn warning(&self, code: CodeId, from: CodeId, to: CodeId) -> Line {
        let [it, from, to] = [code, from, to].map(|code| self.function_words(code));
        let text = format!(
            "but no chain was found whose calls and returns match: {from} passes {it} to code that returns it to {to}, so this may never happen"
        );
        Line::new(text, None)
    }

    fn escaping(&self, id: FactId) -> Option<Node> {
        match self.provenance().fact(id) {
            Fact::AnyUsage(node) => Some(node),
            _ => None,
        }
    }

    /// The function that a fact says can run, with that copy of its code.
    fn function_run(&self, id: FactId) -> Option<(Node, CodeId)> {
        let node = self.escaping(id)?;
        match self.meaning(node) {
            Meaning::Code(code) => Some((node, code)),
            _ => None,
        }
    }

    /// The function whose call a fact rests on, directly or through a widget.
    fn caller(&self, id: FactId) -> Option<CodeId> {
        let before = std::iter::successors(Some(id), |&id| self.provenance().flow_parent(id));
        before
            .skip(1)
            .take(2)
            .find_map(|id| self.guarded(self.escaping(id)?))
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

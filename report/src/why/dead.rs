//! Why something is dead. Nothing derives that, so this shows where each would-be use ends.

use hashbrown::HashMap;
use windrow_analysis::{Access, Meaning};
use windrow_ir::CodeId;
use windrow_rules::Node;

use super::{Line, abridged};
use crate::Subject;

/// For each dead function, the nodes that can hold its closure and the code that calls it directly.
pub(crate) struct Mentions(HashMap<CodeId, Vec<Node>>);

impl Mentions {
    pub(crate) fn new(subject: &Subject) -> Self {
        let analysis = subject.analysis;
        let mut dead = vec![None; analysis.solution().node_count()];
        for (closure, &code) in &subject.closures {
            dead[closure.index()] = Some(code).filter(|&code| !analysis.is_live(code));
        }
        let mut mentions = HashMap::<CodeId, Vec<Node>>::new();
        for node in analysis.flow().graph().nodes() {
            let sources = analysis.sources(node).unwrap_or_default().iter();
            for code in sources
                .filter(|&&source| source != node)
                .filter_map(|source| dead[source.index()])
            {
                mentions.entry(code).or_default().push(node);
            }
        }
        for (caller, code) in subject
            .program
            .codes
            .iter()
            .filter(|(id, _)| !analysis.is_live(*id))
        {
            for used in code
                .body
                .conts
                .keys()
                .filter_map(|cont| subject.called_node(caller, cont))
            {
                if let Meaning::Code(callee) = subject.meaning(used)
                    && !analysis.is_live(callee)
                {
                    mentions
                        .entry(callee)
                        .or_default()
                        .push(subject.code_node(caller));
                }
            }
        }
        Self(mentions)
    }
}

impl Subject<'_> {
    pub(crate) fn why_dead(&self, code: CodeId, mentions: &Mentions) -> Vec<Line> {
        if let Some(creator) = self.functions[code]
            .creator
            .filter(|&creator| !self.analysis.is_live(creator))
        {
            let text = format!(
                "it is defined inside {}, which is dead",
                self.function_words(creator)
            );
            return vec![Line::new(text, self.function_position(creator))];
        }
        let (mut users, mut holders) = (Vec::new(), Vec::new());
        for &node in mentions.0.get(&code).into_iter().flatten() {
            match (self.meaning(node), self.node_kind(node)) {
                (Meaning::Var(user, _) | Meaning::Code(user), _)
                    if !self.analysis.is_live(user) =>
                {
                    users.push(user)
                }
                (_, "field" | "parameter" | "result")
                    if self
                        .owner(node)
                        .is_none_or(|owner| self.analysis.is_live(owner)) =>
                {
                    holders.push(node)
                }
                _ => {}
            }
        }
        users.retain(|&user| user != code);
        users.sort_unstable();
        users.dedup();
        let users = users.into_iter().map(|user| {
            Line::new(
                format!("{} uses it, but is dead", self.function_words(user)),
                self.function_position(user),
            )
        });
        let holders = holders.into_iter().map(|holder| {
            if let Meaning::Cell(block, _) = self.meaning(holder)
                && let Meaning::Var(init, var) = self.meaning(block)
                && self.is_module(init, var)
                && !self.analysis.is_used(holder)
            {
                return Line::new(
                    format!(
                        "{} exports it, but no live code needs that",
                        self.words(block)
                    ),
                    None,
                );
            }
            let outcome = if self.analysis.is_used(holder) {
                "is never called"
            } else {
                "no live code uses"
            };
            self.line(
                format!("it reaches {}, which {outcome}", self.words(holder)),
                holder,
            )
        });
        let mut lines = abridged(users.chain(holders).collect());
        if lines.is_empty() {
            lines.push(Line::new("nothing else refers to it".into(), None));
        }
        lines
    }

    pub(super) fn why_unused(&self, node: Node) -> Vec<Line> {
        if let Some(owner) = self
            .owner(node)
            .filter(|&owner| !self.analysis.is_live(owner))
        {
            let text = format!("it is in {}, which is dead", self.function_words(owner));
            return vec![Line::new(text, self.function_position(owner))];
        }
        let (lines, otherwise) = match self.meaning(node) {
            Meaning::Cell(owner, index) if self.node_kind(node) == "field" => {
                (self.idle_readers(owner, index), "nothing reads it")
            }
            Meaning::Cell(..) => (
                Vec::new(),
                "no live code needs what its functions compute from it",
            ),
            _ => (
                self.idle_receivers(node),
                "nothing that is needed depends on it",
            ),
        };
        if lines.is_empty() {
            vec![Line::new(otherwise.into(), None)]
        } else {
            abridged(lines)
        }
    }

    fn idle_readers(&self, block: Node, position: u32) -> Vec<Line> {
        let bases = self.analysis.solution().usages(block).unwrap_or_default();
        let accessors = self.analysis.flow().graph().facts().accessor.iter();
        let reads = accessors.filter(|&&(_, field, base)| {
            (Access::of(field).position() == Some(position) || field == Access::Element.field())
                && bases.binary_search(&base).is_ok()
        });
        let lines = reads.filter_map(|&(to, ..)| {
            let Meaning::Var(reader, _) = self.meaning(to) else {
                return None;
            };
            let but = if self.analysis.is_live(reader) {
                "nothing needs the value"
            } else {
                "is dead"
            };
            Some(self.line(
                format!("{} reads it, but {but}", self.function_words(reader)),
                to,
            ))
        });
        lines.collect()
    }

    fn idle_receivers(&self, node: Node) -> Vec<Line> {
        let facts = self.analysis.flow().graph().facts();
        let edges = facts
            .alias
            .iter()
            .copied()
            .chain(facts.propagate.iter().map(|&(_, to, from)| (to, from)));
        let receivers = edges
            .filter(|&(to, from)| from == node && to != node)
            .map(|(to, _)| to);
        let line = |to| match self.meaning(to) {
            Meaning::Widget(callee) => self.line(
                format!(
                    "it is passed to {}, which does not use it",
                    self.words(callee)
                ),
                node,
            ),
            _ => self.line(
                format!("it goes to {}, which is never used either", self.words(to)),
                to,
            ),
        };
        receivers.map(line).collect()
    }
}

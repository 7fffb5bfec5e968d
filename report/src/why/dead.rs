//! Why something is dead. Nothing derives that, so this shows where each would-be use ends.

use hashbrown::HashMap;
use windrow_analysis::{Access, Meaning, Refinement};
use windrow_ir::{CodeId, Prim, tag};
use windrow_rules::Node;

use super::{Line, abridged};
use crate::Subject;
use crate::arms::Arm;

/// For each dead function, the nodes that can hold its closure and the code that calls it directly.
pub(crate) struct Mentions {
    nodes: HashMap<CodeId, Vec<Node>>,
    /// The dead arms of live code that name it.
    arms: HashMap<CodeId, Vec<Arm>>,
}

impl Mentions {
    pub(crate) fn new(subject: &Subject) -> Self {
        let analysis = subject.analysis;
        let mut dead = vec![None; analysis.merged().node_count()];
        for (closure, &code) in &subject.closures {
            dead[closure.index()] = Some(code).filter(|&code| !analysis.is_live(code));
        }
        let mut mentions = HashMap::<CodeId, Vec<Node>>::new();
        for node in (analysis.flow().graph().nodes()).filter(|&it| subject.original(it) == it) {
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
        let mut arms = HashMap::<CodeId, Vec<Arm>>::new();
        for (code, body) in subject
            .program
            .codes
            .iter()
            .map(|(id, code)| (id, &code.body))
        {
            for (cont, arm) in subject.closed_arms(code) {
                let made = body[body.conts[cont].bindings]
                    .iter()
                    .map(|it| it.var.into());
                let operands = made.chain(body[body.conts[cont].operands].iter().copied());
                let sources =
                    operands.filter_map(|it| analysis.sources(analysis.nodes().operand(code, it)));
                let called = subject
                    .called_node(code, cont)
                    .and_then(|it| subject.guarded(it));
                for named in sources
                    .flatten()
                    .filter_map(|it| dead[it.index()])
                    .chain(called)
                {
                    arms.entry(named).or_default().push(arm);
                }
            }
        }
        Self {
            nodes: mentions,
            arms,
        }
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
        let mut reasons = self.waiting(code);
        for &arm in mentions.arms.get(&code).into_iter().flatten() {
            let text = format!(
                "{} uses it, but behind {}",
                self.function_words(arm.code),
                self.refusal_words(arm)
            );
            reasons.push(Line::new(text, self.arm_position(arm)));
        }
        for &node in mentions.nodes.get(&code).into_iter().flatten() {
            match (self.meaning(node), self.node_kind(node)) {
                _ if let Some(Refinement::Method(_)) = self.refinement(node) => {
                    reasons.push(self.line(
                        "it is a method, and no live code sends its name".into(),
                        node,
                    ));
                }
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
        let mut lines = abridged(reasons.into_iter().chain(users).chain(holders).collect());
        if lines.is_empty() {
            lines.push(Line::new("nothing else refers to it".into(), None));
        }
        lines
    }

    /// What a dead function's closure, which exists, still waits for.
    fn waiting(&self, code: CodeId) -> Vec<Line> {
        let (mut lines, position) = (Vec::new(), self.function_position(code));
        if self.decisions().has_fixed_convention(code) {
            lines.push(Line::new(
                "it is applied, but never to all of its arguments".into(),
                position.clone(),
            ));
        }
        if let Some(creator) = self.functions[code].creator {
            let body = &self.program.codes[creator].body;
            let lazies = body
                .bindings()
                .iter()
                .filter(|it| matches!(it.prim, Prim::MakeBlock(tag::LAZY, _)));
            let mut thunks =
                lazies.map(|it| self.analysis.nodes().operand(creator, body[it.args][0]));
            if thunks.any(|thunk| self.closures.get(&thunk) == Some(&code)) {
                lines.push(Line::new(
                    "it is the body of a lazy value that nothing forces".into(),
                    position,
                ));
            }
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
        let bases = self.analysis.merged().usages(block).unwrap_or_default();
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

//! The rules, written once for both directions. Comments quote the form that they take for sources.

use super::AbandonedSets;
use super::agenda::{Agenda, Order};
use super::labelling::LabelFlow;
use super::rows::Rows;
use super::sets::Sets;
use crate::Node;
use crate::index::{Edge, Effect, Index, LocalFields, join};
use crate::labels::Labelling;
use crate::solution::{Mark, Set, Side};

/// Sets larger than this wait for all other work, since "any" is likely to replace them.
const SMALL: usize = 4;

/// The facts that one direction has derived for the other.
#[derive(Default)]
pub(super) struct Mail {
    marks: Vec<(Node, Mark)>,
    aliases: Vec<Edge>,
}

impl Mail {
    fn is_empty(&self) -> bool {
        self.marks.is_empty() && self.aliases.is_empty()
    }
}

/// What a direction reads and never changes.
#[derive(Clone, Copy)]
pub(super) struct Inputs<'a> {
    pub(super) own: &'a Index,
    pub(super) opposite: &'a Index,
    pub(super) locals: &'a LocalFields,
    pub(super) limit: usize,
    pub(super) abandoned: AbandonedSets,
}

/// The growing facts of one direction: sources or usages.
// Aligned so that the two directions' threads never write to one cache line.
#[repr(align(128))]
pub(super) struct Direction<'a> {
    inputs: Inputs<'a>,
    marks: Vec<Mark>,
    /// The marks that the other direction has been sent.
    told: Vec<Mark>,
    sets: Vec<Set>,
    /// The part of each set that the rules have seen.
    seen: Vec<Set>,
    store: Sets,
    /// The heads of the derived aliases, by tail.
    derived: Rows,
    marked: Agenda,
    grown: Agenda,
    grown_large: Agenda,
    labels: LabelFlow<'a>,
    passed: Vec<Edge>,
    inbox: Mail,
    pub(super) outbox: Mail,
    pub(super) over_limit: usize,
    new_members: Vec<Node>,
    scratch: Vec<Node>,
    work: usize,
}

impl<'a> Direction<'a> {
    pub(super) fn new(
        inputs: Inputs<'a>,
        any: impl Iterator<Item = &'a Node>,
        order: Order,
        labels: LabelFlow<'a>,
    ) -> Self {
        let count = inputs.locals.node_count();
        let mut this = Self {
            inputs,
            marks: vec![Mark::None; count],
            told: vec![Mark::None; count],
            sets: vec![Set::EMPTY; count],
            seen: vec![Set::EMPTY; count],
            store: Sets::new(),
            derived: Rows::new(count),
            marked: Agenda::new(count, order),
            grown: Agenda::new(count, order),
            grown_large: Agenda::new(count, order),
            labels,
            passed: Vec::new(),
            inbox: Mail::default(),
            outbox: Mail::default(),
            over_limit: 0,
            new_members: Vec::new(),
            scratch: Vec::new(),
            work: 0,
        };
        // reached_by(x, x) :- constructor(x, _, _).
        // reached_by(x, x) :- parameter(x, _, _).
        for node in (0..count as u32)
            .map(Node)
            .filter(|&x| inputs.opposite.has_ports(x))
        {
            this.sets[node.index()] = Set::only(node);
            this.grown.insert(node);
        }
        any.for_each(|&node| this.mark(node, Mark::Any));
        this
    }

    pub(super) fn has_work(&self) -> bool {
        let agendas = [
            &self.marked,
            &self.grown,
            &self.grown_large,
            &self.labels.grown,
        ];
        !(self.inbox.is_empty() && agendas.into_iter().all(Agenda::is_empty))
    }

    /// Takes in the other direction's facts, then applies rules until about `budget` steps are spent.
    /// Marks go first, because "any" saves the work on a set. Says whether it ran out of work.
    pub(super) fn advance(&mut self, budget: usize) -> bool {
        let mut inbox = std::mem::take(&mut self.inbox);
        self.work = 0;
        while self.work < budget
            && let Some((node, mark)) = inbox.marks.pop()
        {
            self.work += 1;
            self.mark(node, mark);
        }
        while self.work < budget
            && let Some(edge) = inbox.aliases.pop()
        {
            self.alias(edge);
        }
        self.inbox = inbox;
        while self.work < budget {
            self.work += 2;
            if let Some(node) = self.marked.pop() {
                self.apply_mark_rules(node);
            } else if let Some(node) = self.grown.pop() {
                self.apply_set_rules(node);
            } else if let Some(node) = self.labels.grown.pop() {
                self.apply_label_rules(node);
            } else if let Some(node) = self.grown_large.pop() {
                self.apply_set_rules(node);
            } else {
                return true;
            }
        }
        false
    }

    /// Adds what the other direction has derived to the inbox.
    pub(super) fn receive(&mut self, mail: &mut Mail) {
        self.inbox.marks.append(&mut mail.marks);
        self.inbox.aliases.append(&mut mail.aliases);
    }

    fn apply_label_rules(&mut self, node: Node) {
        let (Some(set), false) = (
            self.labels.held(node),
            self.marks[node.index()] == Mark::Any,
        ) else {
            return;
        };
        let (triggers, derived) = (self.inputs.own.triggers.row(node), self.derived.row(node));
        self.work += triggers.len() + derived.len();
        let aliases = triggers
            .iter()
            .take_while(|it| it.effect() == Effect::Alias);
        aliases.for_each(|alias| self.labels.flow(alias.node(), set));
        (0..derived.len()).for_each(|at| self.labels.flow(self.derived.value(derived, at), set));
        // alias(parent, arm) :- branch(arm, parent, x, f), labelled(x, l), admits(f, l).
        self.open_branches(node, false);
    }

    #[inline]
    fn open_branches(&mut self, subject: Node, is_unknown: bool) {
        if self.labels.is_tested(subject) {
            self.labels.pass(subject, is_unknown, &mut self.passed);
            while let Some(edge) = self.passed.pop() {
                self.alias_for_both(edge);
            }
        }
    }

    #[inline]
    fn apply_mark_rules(&mut self, node: Node) {
        let (own, mark) = (self.inputs.own, self.marks[node.index()]);
        let (triggers, derived) = (own.triggers.row(node), self.derived.row(node));
        self.work += triggers.len() + derived.len();

        // has_source(to) :- has_source(from), alias(to, from).
        // any_source(to) :- any_source(from), alias(to, from).
        (0..derived.len()).for_each(|index| self.mark(self.derived.value(derived, index), mark));
        for &trigger in triggers {
            match trigger.effect() {
                effect @ (Effect::Alias | Effect::Use | Effect::Needs | Effect::Field) => {
                    // A table, because a branch here is seldom predicted.
                    self.mark(
                        trigger.node(),
                        [mark, Mark::Any, Mark::Has, Mark::Has][effect as usize],
                    );
                }
                Effect::Cofield => self.tell(trigger.node(), Mark::Has),
                Effect::Guard if mark == Mark::Any => self.alias_for_both(own.guarded(trigger)),
                Effect::Guard => {}
            }
        }
        if mark == Mark::Any {
            self.apply_any_rules(node);
        }
    }

    #[inline(never)]
    fn apply_any_rules(&mut self, node: Node) {
        let Inputs {
            own,
            locals,
            abandoned,
            ..
        } = self.inputs;
        for &port in own.ports.row(node) {
            self.work += 1;
            if port.is_cofield() {
                // any_usage(from) :- any_source(base), argument(from, _, base).
                self.tell(port.node(), Mark::Any);
            } else if let Some(outside) = locals.stand_in(port) {
                // reading_field(f, to) :- any_source(base), accessor(to, f, base), local_field(f).
                self.alias_for_both(Edge::new(outside, port.node()));
            } else {
                // any_source(to) :- any_source(base), accessor(to, f, base), !local_field(f).
                self.mark(port.node(), Mark::Any);
            }
        }
        // alias(parent, arm) :- branch(arm, parent, x, _), any_source(x).
        self.open_branches(node, true);
        if abandoned == AbandonedSets::Drop {
            self.store.assign(&mut self.sets[node.index()], Set::EMPTY);
            self.store.assign(&mut self.seen[node.index()], Set::EMPTY);
        }
    }

    #[inline]
    fn apply_set_rules(&mut self, node: Node) {
        let set = self.sets[node.index()];
        if self.marks[node.index()] == Mark::Any || self.seen[node.index()] == set {
            return;
        }
        // The old set is held to the end, so that its handle cannot come to mean another.
        let mut old = std::mem::replace(&mut self.seen[node.index()], Set::EMPTY);
        self.store.assign(&mut self.seen[node.index()], set);
        if let Some(member) = set.single() {
            return self.spread(node, old, set, &[member]);
        }
        let mut new = std::mem::take(&mut self.new_members);
        self.store.difference(set, old, &mut new);
        self.spread(node, old, set, &new);
        self.store.assign(&mut old, Set::EMPTY);
        self.new_members = new;
    }

    /// Applies the rules to the `new` members that have made the set of `node` from `old` into `set`.
    #[inline(always)]
    fn spread(&mut self, node: Node, old: Set, set: Set, new: &[Node]) {
        // reached_by(to, s) :- reached_by(from, s), alias(to, from).
        let (triggers, derived) = (self.inputs.own.triggers.row(node), self.derived.row(node));
        for trigger in triggers
            .iter()
            .take_while(|trigger| trigger.effect() == Effect::Alias)
        {
            self.flow(trigger.node(), old, set, new);
        }
        for index in 0..derived.len() {
            self.flow(self.derived.value(derived, index), old, set, new);
        }
        if self.inputs.own.has_ports(node) {
            self.connect(node, new);
        }
    }

    /// Connects the fields and cofields of `node` with those of its new members.
    ///
    /// Both directions meet each such pair unless they have given up on it, so each alias has one natural finder.
    /// Sources need `to = base.field` only while `to` is not any_source; then neither is `base`, so sources find that
    /// alias themselves. They need an argument's alias only while the parameter is not any_source; then its function is
    /// not any_usage, so usages find it. A local field has no such guarantee, and goes to both.
    #[inline(never)]
    fn connect(&mut self, node: Node, members: &[Node]) {
        let Inputs {
            own,
            opposite,
            locals,
            ..
        } = self.inputs;
        let ports = own.ports.row(node);
        self.work += 2 * members.len();
        for &member in members {
            join(ports, opposite.ports.row(member), |ours, theirs| {
                let edge = Edge::new(theirs.node(), ours.node());
                if ours.is_cofield() {
                    // alias(to, from) :- reached_by(u, s), argument(from, c, u), parameter(s, c, to).
                    self.outbox.aliases.push(edge);
                } else if locals.contains(ours) {
                    self.alias_for_both(edge);
                } else {
                    // alias(to, from) :- reached_by(u, s), accessor(to, f, u), constructor(s, f, from).
                    self.alias(edge);
                }
            });
        }
    }

    #[inline]
    fn alias_for_both(&mut self, edge: Edge) {
        self.alias(edge);
        self.outbox.aliases.push(edge.reversed());
    }

    /// Adds an alias, and sends along it what its tail has already sent along the others.
    #[inline]
    fn alias(&mut self, Edge { tail, head }: Edge) {
        self.work += 2;
        self.mark(head, self.marks[tail.index()]);
        if self.marks[head.index()] == Mark::Any {
            return;
        }
        self.derived.push(tail, head);
        if let Some(labels) = self.labels.held(tail) {
            self.labels.flow(head, labels);
        }
        let seen = self.seen[tail.index()];
        if let Some(member) = seen.single() {
            self.flow(head, Set::EMPTY, seen, &[member]);
        } else if seen != Set::EMPTY {
            let mut members = std::mem::take(&mut self.scratch);
            self.store.difference(seen, Set::EMPTY, &mut members);
            self.flow(head, Set::EMPTY, seen, &members);
            self.scratch = members;
        }
    }

    /// Adds `set`, which is `old` and `new` together, to a node that has `old` already.
    #[inline(always)]
    fn flow(&mut self, node: Node, old: Set, set: Set, new: &[Node]) {
        self.work += 1;
        if self.marks[node.index()] == Mark::Any {
            return;
        }
        let held = &mut self.sets[node.index()];
        if *held == Set::EMPTY && set.single().is_some() {
            *held = set;
            self.grown.insert(node);
        } else if *held != set {
            self.unite(node, old, set, new);
        }
    }

    fn unite(&mut self, node: Node, old: Set, set: Set, new: &[Node]) {
        self.work += 4;
        let (held, Inputs { locals, limit, .. }) = (&mut self.sets[node.index()], self.inputs);
        // A stand-in passes its excess on, so that the limit is met at a node of the graph.
        let is_stand_in = locals.is_stand_in(node);
        if is_stand_in && self.store.len(*held) > limit {
            return;
        }
        if *held == old {
            self.store.assign(held, set);
        } else if !self.store.include(held, set, new) {
            return;
        }
        match self.store.len(*held) {
            // any_source(x) :- x has more sources than the set limit.
            size if size > limit && !is_stand_in => {
                self.over_limit += 1;
                self.mark(node, Mark::Any);
            }
            ..=SMALL => self.grown.insert(node),
            _ => self.grown_large.insert(node),
        }
    }

    #[inline(always)]
    fn mark(&mut self, node: Node, mark: Mark) {
        let known = &mut self.marks[node.index()];
        if *known < mark {
            *known = mark;
            self.marked.insert(node);
        }
    }

    /// Marks a node in the other direction.
    #[inline]
    fn tell(&mut self, node: Node, mark: Mark) {
        let told = &mut self.told[node.index()];
        if *told < mark {
            *told = mark;
            self.outbox.marks.push((node, mark));
        }
    }

    /// The facts about the first `node_count` nodes, which are the graph's own.
    pub(super) fn finish(mut self, node_count: usize) -> (Side, Labelling) {
        self.marks.truncate(node_count);
        self.sets.truncate(node_count);
        let (lists, members) = self.store.flatten();
        let side = Side {
            marks: self.marks,
            sets: self.sets,
            lists,
            members,
        };
        (side, self.labels.finish(node_count))
    }
}

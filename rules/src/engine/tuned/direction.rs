//! The rules, written once for both directions. Comments quote the form that they take for sources.

use std::collections::VecDeque;

use super::AbandonedSets;
use super::sets::{Set, Sets};
use crate::Node;
use crate::index::{Edge, Index, LocalFields, OnHas, join};
use crate::solution::{Mark, Side, Span};

/// A fact that one direction has derived for the other.
#[derive(Clone, Copy)]
pub(super) enum Message {
    Mark(Node, Mark),
    Alias(Edge),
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

#[derive(Clone, Copy, Default)]
struct State {
    set: Set,
    /// The part of `set` that the rules have seen. The node is in `grown` while the two differ.
    seen: Set,
    /// The newest alias out of this node, in `links`.
    last_link: u32,
    mark: Mark,
    /// The mark that the rules have seen.
    seen_mark: Mark,
}

/// An entry of a node's list of aliases. Entry zero ends every list.
#[derive(Clone, Copy)]
struct Link {
    head: Node,
    previous: u32,
}

/// The growing facts of one direction: sources or usages.
pub(super) struct Direction<'a> {
    inputs: Inputs<'a>,
    states: Vec<State>,
    links: Vec<Link>,
    sets: Sets,
    marked: Vec<Node>,
    grown: VecDeque<Node>,
    pub(super) outbox: Vec<Message>,
    pub(super) over_limit: Vec<Node>,
    new_members: Vec<Node>,
    scratch: Vec<Node>,
    work: usize,
}

impl<'a> Direction<'a> {
    pub(super) fn new(
        inputs: Inputs<'a>,
        aliases: impl ExactSizeIterator<Item = Edge>,
        any: impl Iterator<Item = Node>,
        order: impl Iterator<Item = Node>,
    ) -> Self {
        let mut this = Self {
            inputs,
            states: vec![State::default(); inputs.locals.node_count()],
            links: Vec::with_capacity(2 * aliases.len() + 1),
            sets: Sets::new(),
            marked: Vec::new(),
            grown: VecDeque::new(),
            outbox: Vec::new(),
            over_limit: Vec::new(),
            new_members: Vec::new(),
            scratch: Vec::new(),
            work: 0,
        };
        this.links.push(Link {
            head: Node(0),
            previous: 0,
        });
        aliases.for_each(|edge| this.link(edge));
        // reached_by(x, x) :- constructor(x, _, _).
        // reached_by(x, x) :- parameter(x, _, _).
        let opposite = inputs.opposite;
        for node in order.filter(|&x| opposite.has_ports(x)) {
            this.states[node.index()].set = Set::only(node);
            this.grown.push_back(node);
        }
        any.for_each(|node| this.mark(node, Mark::Any));
        this
    }

    pub(super) fn is_idle(&self) -> bool {
        self.marked.is_empty() && self.grown.is_empty()
    }

    /// Takes in the other direction's facts, then applies rules until about `budget` steps are spent.
    /// Marks go first, because "any" saves the work on a set.
    pub(super) fn advance(&mut self, inbox: &mut Vec<Message>, budget: usize) {
        self.work = inbox.len();
        for message in inbox.drain(..) {
            match message {
                Message::Mark(node, mark) => self.mark(node, mark),
                Message::Alias(edge) => self.alias(edge),
            }
        }
        while self.work < budget {
            self.work += 1;
            if let Some(node) = self.marked.pop() {
                self.apply_mark_rules(node);
            } else if let Some(node) = self.grown.pop_front() {
                self.apply_set_rules(node);
            } else {
                break;
            }
        }
    }

    fn apply_mark_rules(&mut self, node: Node) {
        let Inputs { own, locals, .. } = self.inputs;
        let state = &mut self.states[node.index()];
        let (mark, seen) = (
            state.mark,
            std::mem::replace(&mut state.seen_mark, state.mark),
        );

        // has_source(to) :- has_source(from), alias(to, from).
        // any_source(to) :- any_source(from), alias(to, from).
        self.for_each_alias(node, |this, head| this.mark(head, mark));

        if seen == Mark::None {
            for &consequence in own.on_has.row(node) {
                match consequence {
                    OnHas::Use(other) => self.mark(other, Mark::Any),
                    OnHas::Needs(other) | OnHas::Field(other) => self.mark(other, Mark::Has),
                    OnHas::Cofield(other) => self.outbox.push(Message::Mark(other, Mark::Has)),
                }
            }
        }
        if mark == Mark::Any {
            // any_source(to) :- any_source(base), accessor(to, f, base), !local_field(f).
            for port in own
                .fields
                .row(node)
                .iter()
                .filter(|&&port| !locals.contains(port))
            {
                self.mark(port.node, Mark::Any);
            }
            // any_usage(from) :- any_source(base), argument(from, _, base).
            self.outbox.extend(
                own.cofields
                    .row(node)
                    .iter()
                    .map(|port| Message::Mark(port.node, Mark::Any)),
            );
            // alias(to, from) :- any_source(guard), alias_if_any_source(guard, to, from).
            for &edge in own.guarded.row(node) {
                self.alias(edge);
                self.outbox.push(Message::Alias(edge.reversed()));
            }
        }
    }

    fn apply_set_rules(&mut self, node: Node) {
        let State {
            set, seen, mark, ..
        } = self.states[node.index()];
        if mark == Mark::Any {
            return;
        }
        let mut new = std::mem::take(&mut self.new_members);
        self.sets.difference(set, seen, &mut new);
        // `seen` and `set` are held to the end, so that neither handle comes to mean another set.
        let (mut held_seen, mut held_set) = (
            std::mem::take(&mut self.states[node.index()].seen),
            Set::EMPTY,
        );
        self.sets.assign(&mut self.states[node.index()].seen, set);
        self.sets.assign(&mut held_set, set);

        // reached_by(to, s) :- reached_by(from, s), alias(to, from).
        self.for_each_alias(node, |this, head| this.flow(head, seen, set, &new));
        self.connect(node, &new);

        self.sets.assign(&mut held_seen, Set::EMPTY);
        self.sets.assign(&mut held_set, Set::EMPTY);
        self.new_members = new;
    }

    /// Connects the fields and cofields of `node` with those of its new members.
    ///
    /// Both directions meet each such pair unless they have given up on it, so each alias has one natural finder.
    /// Sources need `to = base.field` only while `to` is not any_source; then neither is `base`, so sources find that
    /// alias themselves. They need an argument's alias only while the parameter is not any_source; then its function is
    /// not any_usage, so usages find it. A local field has no such guarantee, and goes to both.
    fn connect(&mut self, node: Node, members: &[Node]) {
        let Inputs {
            own,
            opposite,
            locals,
            ..
        } = self.inputs;

        // alias(to, from) :- reached_by(u, s), accessor(to, f, u), constructor(s, f, from).
        let fields = own.fields.row(node);
        if !fields.is_empty() {
            self.work += members.len();
            for &member in members {
                join(fields, opposite.fields.row(member), |ours, theirs| {
                    let edge = Edge {
                        tail: theirs.node,
                        head: ours.node,
                    };
                    self.alias(edge);
                    if locals.contains(ours) {
                        self.outbox.push(Message::Alias(edge.reversed()));
                    }
                });
            }
        }
        // alias(to, from) :- reached_by(u, s), argument(from, c, u), parameter(s, c, to).
        let cofields = own.cofields.row(node);
        if !cofields.is_empty() {
            self.work += members.len();
            for &member in members {
                join(cofields, opposite.cofields.row(member), |ours, theirs| {
                    self.outbox.push(Message::Alias(Edge {
                        tail: theirs.node,
                        head: ours.node,
                    }));
                });
            }
        }
    }

    /// Adds an alias, and sends along it what its tail has already sent along the others.
    #[inline]
    fn alias(&mut self, edge: Edge) {
        self.work += 1;
        let State { seen, mark, .. } = self.states[edge.tail.index()];
        self.mark(edge.head, mark);
        if self.states[edge.head.index()].mark == Mark::Any {
            return;
        }
        self.link(edge);
        if seen != Set::EMPTY {
            let mut members = std::mem::take(&mut self.scratch);
            self.sets.difference(seen, Set::EMPTY, &mut members);
            self.flow(edge.head, Set::EMPTY, seen, &members);
            self.scratch = members;
        }
    }

    /// Adds `set`, which is `old` and `new` together, to a node that has `old` already.
    #[inline]
    fn flow(&mut self, node: Node, old: Set, set: Set, new: &[Node]) {
        let state = &mut self.states[node.index()];
        if state.mark == Mark::Any || state.set == set {
            return;
        }
        let Inputs { locals, limit, .. } = self.inputs;
        // A stand-in passes its excess on, so that the limit is met at a node of the graph.
        let stand_in = locals.is_stand_in(node);
        if stand_in && self.sets.len(state.set) > limit {
            return;
        }
        let queued = state.set != state.seen;
        if state.set == old {
            self.sets.assign(&mut state.set, set);
        } else if !self.sets.include(&mut state.set, set, new) {
            return;
        }
        // any_source(x) :- x has more sources than the set limit.
        if self.sets.len(state.set) > limit && !stand_in {
            self.over_limit.push(node);
            return self.mark(node, Mark::Any);
        }
        if !queued {
            self.grown.push_back(node);
        }
    }

    #[inline]
    fn mark(&mut self, node: Node, mark: Mark) {
        let state = &mut self.states[node.index()];
        if state.mark < mark {
            if state.mark == state.seen_mark {
                self.marked.push(node);
            }
            state.mark = mark;
            if mark == Mark::Any && self.inputs.abandoned == AbandonedSets::Drop {
                self.sets.assign(&mut state.set, Set::EMPTY);
                self.sets.assign(&mut state.seen, Set::EMPTY);
            }
        }
    }

    #[inline]
    fn link(&mut self, edge: Edge) {
        let previous = std::mem::replace(
            &mut self.states[edge.tail.index()].last_link,
            self.links.len() as u32,
        );
        self.links.push(Link {
            head: edge.head,
            previous,
        });
    }

    #[inline]
    fn for_each_alias(&mut self, node: Node, mut visit: impl FnMut(&mut Self, Node)) {
        let mut next = self.states[node.index()].last_link;
        while next != 0 {
            let link = self.links[next as usize];
            self.work += 1;
            visit(self, link.head);
            next = link.previous;
        }
    }

    /// The facts about the first `node_count` nodes, which are the graph's own.
    pub(super) fn finish(&self, node_count: usize) -> Side {
        let states = &self.states[..node_count];
        let mut members = Vec::new();
        let mut spans = vec![Span::default(); self.sets.list_count()];
        let mut copy = |set| {
            let start = members.len() as u32;
            self.sets
                .with_members(set, |set| members.extend_from_slice(set));
            Span {
                start,
                len: members.len() as u32 - start,
            }
        };
        let sets = states.iter().map(|state| match state.set.list() {
            Some(list) if spans[list].len > 0 => spans[list],
            Some(list) => {
                spans[list] = copy(state.set);
                spans[list]
            }
            None => copy(state.set),
        });
        let sets = sets.collect();
        Side {
            marks: states.iter().map(|state| state.mark).collect(),
            sets,
            members,
        }
    }
}

//! The breadth-first derivation. Comments quote the form that the rules take for sources.
//!
//! Breadth first, sets would outrun the "any" marks that end them. So the tuned engine runs first, and only the set
//! members that it ever held are derived here. They include the solution's and are enough to prove every mark.

use std::collections::VecDeque;

use hashbrown::HashMap;

use super::FactId;
use crate::engine::tuned::{self, AbandonedSets};
use crate::index::{Edge, Effect, Index, Indexes, join};
use crate::solution::Side;
use crate::{Graph, Node};

/// The direction that a fact belongs to, or that found an alias.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Way {
    Sources,
    Usages,
}

impl Way {
    pub(super) fn opposite(self) -> Self {
        if self == Self::Sources {
            Self::Usages
        } else {
            Self::Sources
        }
    }

    pub(super) fn index(self, indexes: &Indexes) -> &Index {
        if self == Self::Sources {
            &indexes.sources
        } else {
            &indexes.usages
        }
    }

    /// Turns an edge of this direction into one from `from` to `to`, and back.
    pub(super) fn orient(self, edge: Edge) -> Edge {
        if self == Self::Sources {
            edge
        } else {
            edge.reversed()
        }
    }
}

/// A rule, whichever way it is applied. The first word is what it concludes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cause {
    AnyGiven,
    AnyByZeroAlloc,
    AnyByUse,
    AnyByAlias,
    AnyByField,
    AnyByCofield,
    AnyByLimit,
    HasByAny,
    HasByAlias,
    HasByNeed,
    HasByField,
    HasByCofield,
    MemberItself,
    MemberByAlias,
    AliasByField,
    AliasByCofield,
    AliasByGuard,
    AliasByLocalField,
}

/// An optional [`FactId`] in four bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Known(u32);

impl Known {
    const NO: Self = Self(u32::MAX);

    pub(super) fn get(self) -> Option<FactId> {
        (self != Self::NO).then_some(FactId(self.0))
    }

    /// Whether the fact's turn came no later than that of `current`. Joining only such facts keeps the log by depth.
    fn by(self, current: Self) -> bool {
        self.0 <= current.0
    }
}

/// A derived fact and its step.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub(super) cause: Cause,
    pub(super) way: Way,
    /// The node that the fact is about; an alias's head.
    pub(super) node: Node,
    /// A set's member; an alias's tail.
    pub(super) other: Node,
    /// The derived premises.
    pub(super) premises: [Known; 2],
}

#[derive(Clone, Copy)]
struct Link {
    head: Node,
    alias: Known,
    previous: u32,
}

/// Where in the log each fact of one direction is.
pub(super) struct SideIds {
    pub(super) any: Vec<Known>,
    pub(super) has: Vec<Known>,
    /// A slot for each member of each candidate set.
    pub(super) members: Vec<Known>,
    pub(super) candidates: Side,
    first_slot: Vec<usize>,
    member_counts: Vec<u32>,
    last_link: Vec<u32>,
    links: Vec<Link>,
    /// By local field's stand-in: the other end of each port whose base is "any", with that fact.
    exposed: HashMap<Node, Vec<(Node, Known)>>,
}

impl SideIds {
    fn new(graph: &Graph, passed: &[(Node, Node)], way: Way, candidates: Side) -> Self {
        let count = graph.node_count();
        let mut slots = 0;
        let first_slot = graph.nodes().map(|node| {
            let first = slots;
            slots += candidates.held(node).len();
            first
        });
        let mut this = Self {
            first_slot: first_slot.collect(),
            any: vec![Known::NO; count],
            has: vec![Known::NO; count],
            members: vec![Known::NO; slots],
            candidates,
            member_counts: vec![0; count],
            last_link: vec![0; count],
            links: vec![Link {
                head: Node(0),
                alias: Known::NO,
                previous: 0,
            }],
            exposed: HashMap::new(),
        };
        for &(to, from) in graph.facts().alias.iter().chain(passed).rev() {
            this.link(
                way.orient(Edge {
                    tail: from,
                    head: to,
                }),
                Known::NO,
            );
        }
        this
    }

    pub(super) fn slot(&self, node: Node, member: Node) -> Option<usize> {
        Some(
            self.first_slot[node.index()]
                + self.candidates.held(node).binary_search(&member).ok()?,
        )
    }

    fn link(&mut self, edge: Edge, alias: Known) {
        let previous = std::mem::replace(
            &mut self.last_link[edge.tail.index()],
            self.links.len() as u32,
        );
        self.links.push(Link {
            head: edge.head,
            alias,
            previous,
        });
    }
}

/// The finished derivation.
pub(super) struct Search {
    pub(super) indexes: Indexes,
    pub(super) sides: [SideIds; 2],
    pub(super) log: Vec<Entry>,
    pub(super) limit: usize,
    aliases: HashMap<(Node, Node), Known>,
}

impl Search {
    pub(super) fn run(graph: &Graph, limit: usize) -> Self {
        let indexes = Indexes::new(graph);
        let held = tuned::solve(graph, &indexes, limit, AbandonedSets::Keep);
        let passed = graph.branches().iter().filter(|branch| held.passes(branch));
        let passed: Vec<_> = passed.map(|branch| (branch.parent, branch.arm)).collect();
        let sides = rayon::join(
            || SideIds::new(graph, &passed, Way::Sources, held.sources),
            || SideIds::new(graph, &passed, Way::Usages, held.usages),
        );
        let mut run = Run {
            indexes: &indexes,
            sides: sides.into(),
            log: Vec::new(),
            limit,
            aliases: HashMap::new(),
            over_limit: VecDeque::new(),
        };
        run.add_roots(graph);
        run.exhaust();
        let Run {
            sides,
            log,
            aliases,
            ..
        } = run;
        Self {
            indexes,
            sides,
            log,
            limit,
            aliases,
        }
    }

    pub(super) fn derived_alias(&self, to: Node, from: Node) -> Known {
        self.aliases.get(&(to, from)).copied().unwrap_or(Known::NO)
    }
}

struct Run<'a> {
    indexes: &'a Indexes,
    sides: [SideIds; 2],
    /// Also the queue.
    log: Vec<Entry>,
    limit: usize,
    aliases: HashMap<(Node, Node), Known>,
    over_limit: VecDeque<(Way, Node)>,
}

impl Run<'_> {
    const ROOT: [Known; 2] = [Known::NO; 2];

    fn add_roots(&mut self, graph: &Graph) {
        let facts = graph.facts();
        for (nodes, way, cause) in [
            (&facts.any_usage, Way::Usages, Cause::AnyGiven),
            (&facts.any_source, Way::Sources, Cause::AnyGiven),
            (
                &facts.zero_alloc_source,
                Way::Sources,
                Cause::AnyByZeroAlloc,
            ),
        ] {
            nodes
                .iter()
                .for_each(|&node| self.any(way, node, cause, Self::ROOT));
        }
        for way in [Way::Sources, Way::Usages] {
            let opposite = way.opposite().index(self.indexes);
            for node in graph.nodes().filter(|&node| opposite.has_ports(node)) {
                self.member(way, node, node, Cause::MemberItself, Self::ROOT);
            }
        }
    }

    fn exhaust(&mut self) {
        use Cause::*;
        let mut next = 0;
        loop {
            while let Some(&Entry {
                cause,
                way,
                node,
                other,
                ..
            }) = self.log.get(next)
            {
                let id = Known(next as u32);
                next += 1;
                match cause {
                    AnyGiven | AnyByZeroAlloc | AnyByUse | AnyByAlias | AnyByField
                    | AnyByCofield | AnyByLimit => {
                        self.after_any(way, node, id);
                    }
                    HasByAny | HasByAlias | HasByNeed | HasByField | HasByCofield => {
                        self.after_has(way, node, id)
                    }
                    MemberItself | MemberByAlias => self.after_member(way, node, other, id),
                    AliasByField | AliasByCofield | AliasByGuard | AliasByLocalField => {
                        let edge = Edge {
                            tail: other,
                            head: node,
                        };
                        self.after_alias(way, edge, id);
                        self.after_alias(way.opposite(), edge.reversed(), id);
                    }
                }
            }
            let Some((way, node)) = self.over_limit.pop_front() else {
                return;
            };
            self.any(way, node, AnyByLimit, Self::ROOT);
        }
    }

    fn after_any(&mut self, way: Way, node: Node, id: Known) {
        let (own, locals, premise) = (
            way.index(self.indexes),
            &self.indexes.locals,
            [id, Known::NO],
        );
        self.has(way, node, Cause::HasByAny, premise);
        self.for_each_alias(way, node, |this, link| {
            this.any(way, link.head, Cause::AnyByAlias, [id, link.alias])
        });
        for &port in own.ports.row(node) {
            if port.is_cofield() {
                self.any(way.opposite(), port.node(), Cause::AnyByCofield, premise);
            } else if let Some(field) = locals.stand_in(port) {
                self.expose(way, field, port.node(), id);
            } else {
                self.any(way, port.node(), Cause::AnyByField, premise);
            }
        }
        for &trigger in own.triggers.row(node) {
            if trigger.effect() == Effect::Guard {
                self.alias(way, own.guarded(trigger), Cause::AliasByGuard, premise);
            }
        }
    }

    /// `alias(to, from) :- escaping_field(f, from), reading_field(f, to)`, always recorded as found by usages.
    fn expose(&mut self, way: Way, field: Node, end: Node, id: Known) {
        self.sides[way as usize]
            .exposed
            .entry(field)
            .or_default()
            .push((end, id));
        for opposite in self.sides[way.opposite() as usize]
            .exposed
            .get(&field)
            .cloned()
            .unwrap_or_default()
        {
            let ((from, escapes), (to, unknown)) = if way == Way::Usages {
                ((end, id), opposite)
            } else {
                (opposite, (end, id))
            };
            self.alias(
                Way::Usages,
                Edge {
                    tail: to,
                    head: from,
                },
                Cause::AliasByLocalField,
                [escapes, unknown],
            );
        }
    }

    fn after_has(&mut self, way: Way, node: Node, id: Known) {
        let premise = [id, Known::NO];
        self.for_each_alias(way, node, |this, link| {
            this.has(way, link.head, Cause::HasByAlias, [id, link.alias])
        });
        for &trigger in way.index(self.indexes).triggers.row(node) {
            let other = trigger.node();
            match trigger.effect() {
                Effect::Use => self.any(way, other, Cause::AnyByUse, premise),
                Effect::Needs => self.has(way, other, Cause::HasByNeed, premise),
                Effect::Field => self.has(way, other, Cause::HasByField, premise),
                Effect::Cofield => self.has(way.opposite(), other, Cause::HasByCofield, premise),
                Effect::Alias | Effect::Guard => {}
            }
        }
    }

    fn after_member(&mut self, way: Way, node: Node, member: Node, id: Known) {
        self.for_each_alias(way, node, |this, link| {
            this.member(
                way,
                link.head,
                member,
                Cause::MemberByAlias,
                [id, link.alias],
            );
        });
        let (own, opposite) = (way.index(self.indexes), way.opposite().index(self.indexes));
        if !own.has_ports(node) {
            return;
        }
        join(
            own.ports.row(node),
            opposite.ports.row(member),
            |ours, theirs| {
                let edge = Edge::new(theirs.node(), ours.node());
                let (edge, cause) = match ours.is_cofield() {
                    true => (edge.reversed(), Cause::AliasByCofield),
                    false => (edge, Cause::AliasByField),
                };
                self.alias(way, edge, cause, [id, Known::NO]);
            },
        );
    }

    fn after_alias(&mut self, way: Way, edge: Edge, id: Known) {
        let side = &mut self.sides[way as usize];
        side.link(edge, id);
        let tail = edge.tail.index();
        let (any, has, first_slot) = (side.any[tail], side.has[tail], side.first_slot[tail]);
        if any.by(id) {
            self.any(way, edge.head, Cause::AnyByAlias, [any, id]);
        }
        if has.by(id) {
            self.has(way, edge.head, Cause::HasByAlias, [has, id]);
        }
        for place in 0..self.sides[way as usize].candidates.held(edge.tail).len() {
            let side = &self.sides[way as usize];
            let (member, known) = (
                side.candidates.held(edge.tail)[place],
                side.members[first_slot + place],
            );
            if known.by(id) {
                self.member(way, edge.head, member, Cause::MemberByAlias, [known, id]);
            }
        }
    }

    #[inline]
    fn for_each_alias(&mut self, way: Way, node: Node, mut visit: impl FnMut(&mut Self, Link)) {
        let mut next = self.sides[way as usize].last_link[node.index()];
        while next != 0 {
            let link = self.sides[way as usize].links[next as usize];
            visit(self, link);
            next = link.previous;
        }
    }

    #[inline]
    fn any(&mut self, way: Way, node: Node, cause: Cause, premises: [Known; 2]) {
        let entry = Entry {
            cause,
            way,
            node,
            other: node,
            premises,
        };
        record(
            &mut self.log,
            &mut self.sides[way as usize].any[node.index()],
            entry,
        );
    }

    #[inline]
    fn has(&mut self, way: Way, node: Node, cause: Cause, premises: [Known; 2]) {
        let entry = Entry {
            cause,
            way,
            node,
            other: node,
            premises,
        };
        record(
            &mut self.log,
            &mut self.sides[way as usize].has[node.index()],
            entry,
        );
    }

    #[inline]
    fn member(&mut self, way: Way, node: Node, member: Node, cause: Cause, premises: [Known; 2]) {
        let side = &mut self.sides[way as usize];
        let Some(slot) = side.slot(node, member) else {
            return;
        };
        if record(
            &mut self.log,
            &mut side.members[slot],
            Entry {
                cause,
                way,
                node,
                other: member,
                premises,
            },
        ) {
            let count = &mut side.member_counts[node.index()];
            if *count as usize == self.limit {
                self.over_limit.push_back((way, node));
            }
            *count += 1;
        }
    }

    #[inline]
    fn alias(&mut self, way: Way, edge: Edge, cause: Cause, premises: [Known; 2]) {
        let Edge {
            tail: from,
            head: to,
        } = way.orient(edge);
        let entry = Entry {
            cause,
            way,
            node: edge.head,
            other: edge.tail,
            premises,
        };
        record(
            &mut self.log,
            self.aliases.entry((to, from)).or_insert(Known::NO),
            entry,
        );
    }
}

/// Logs a fact unless it is known. Returns whether it is new.
#[inline]
fn record(log: &mut Vec<Entry>, known: &mut Known, entry: Entry) -> bool {
    let new = *known == Known::NO;
    if new {
        *known = Known(log.len() as u32);
        log.push(entry);
    }
    new
}

//! Liveness whose cost does not grow with the number of values that are live at once.

use smallvec::SmallVec;
use windrow_ir::{EntityRef, EntitySet, SecondaryMap};

use super::sets::{Set, Sets};
use crate::cfg::{Cfg, Label, Operand, Order, Span, VReg};

/// Consecutive numbers for some of the variables.
#[derive(Default)]
pub(super) struct Numbering {
    pub(super) variables: Vec<VReg>,
    numbers: SecondaryMap<VReg, Option<u32>>,
}

impl Numbering {
    pub(super) fn add(&mut self, var: VReg) {
        self.numbers[var] = Some(self.variables.len() as u32);
        self.variables.push(var);
    }

    pub(super) fn of(&self, operand: Operand) -> Option<u32> {
        self.numbers[operand.var()?]
    }
}

/// What each step of a block reads and then writes: each parameter, instruction and the terminator.
/// A parameter that is reassigned has been set before the block starts.
pub(super) fn steps<'a>(
    cfg: &'a Cfg,
    label: Label,
    reassigned: &'a EntitySet<VReg>,
) -> impl DoubleEndedIterator<Item = (&'a [Operand], Operand)> {
    let params = cfg[label].params.range().map(VReg::new);
    let params = params.filter(|&param| !reassigned.contains(param));
    let body = cfg.body(label).iter();
    (params.map(|param| (&[][..], Operand::Var(param))))
        .chain(body.map(|it| (cfg.args(it.args), it.result)))
        .chain([(cfg.args(cfg[label].exit.args), Operand::None)])
}

#[derive(Clone, Copy, Default)]
struct Facts {
    /// What the block reads before writing it, and what it writes.
    reads: Span,
    writes: Span,
    live_in: Set,
    live_out: Set,
}

pub(super) struct Flow {
    pub(super) sets: Sets,
    blocks: SecondaryMap<Label, Facts>,
    lists: Vec<u32>,
}

impl Flow {
    pub(super) fn new(
        cfg: &Cfg,
        order: &Order,
        numbering: &Numbering,
        reassigned: &EntitySet<VReg>,
    ) -> Self {
        let mut flow = Self {
            sets: Sets::new(numbering.variables.len()),
            blocks: SecondaryMap::with_capacity(cfg.blocks.len()),
            lists: Vec::new(),
        };
        let mut written_in = vec![None; numbering.variables.len()];
        for &label in &order.blocks {
            let mut lists = [(); 2].map(|()| SmallVec::<[u32; 16]>::new());
            for (args, result) in steps(cfg, label, reassigned) {
                let reads = args.iter().filter_map(|&arg| numbering.of(arg));
                lists[0].extend(reads.filter(|&it| written_in[it as usize] != Some(label)));
                if let Some(number) = numbering.of(result) {
                    written_in[number as usize] = Some(label);
                    lists[1].push(number);
                }
            }
            let facts = &mut flow.blocks[label];
            [facts.reads, facts.writes] = lists.map(|mut list| {
                list.sort_unstable();
                Span::append(&mut flow.lists, list)
            });
        }
        let numbered = (0..).zip(&numbering.variables);
        let changing = numbered.filter(|it| reassigned.contains(*it.1));
        let changing: Vec<u32> = changing.map(|it| it.0).collect();
        let changing = flow.sets.with(Set::EMPTY, &changing);
        let has_loops = order.blocks.iter().any(|&it| order.places[it].is_header);
        while flow.pass_back(cfg, order) && has_loops {
            flow.fill_loops(order, changing);
        }
        flow
    }

    /// Says whether anything grew. What a handler reads is live all through what it guards.
    fn pass_back(&mut self, cfg: &Cfg, order: &Order) -> bool {
        let mut grew = false;
        for &label in order.blocks.iter().rev() {
            let Facts { reads, writes, .. } = self.blocks[label];
            let caught = self.live_for_handler(cfg, label);
            let live_out = (order.successors(label).iter()).fold(caught, |live, &next| {
                self.sets.union(live, self.blocks[next].live_in)
            });
            let facts = &mut self.blocks[label];
            let mut live = self.sets.without(live_out, &self.lists[writes.range()]);
            live = self.sets.with(live, &self.lists[reads.range()]);
            live = self.sets.union(live, caught);
            live = self.sets.union(live, facts.live_in);
            grew |= live != facts.live_in;
            (facts.live_in, facts.live_out) = (live, live_out);
        }
        grew
    }

    /// What is live into a loop and never changes is live all through it. Passing back alone would
    /// find that, but might take a pass for each level of nesting.
    fn fill_loops(&mut self, order: &Order, changing: Set) {
        for &label in &order.blocks {
            let place = order.places[label];
            if let Some(header) = place.header.filter(|&it| it != label).or(place.parent) {
                let around = self.sets.difference(self.live_in(header), changing);
                self.blocks[label].live_in = self.sets.union(self.live_in(label), around);
            }
        }
    }

    pub(super) fn live_in(&self, label: Label) -> Set {
        self.blocks[label].live_in
    }

    pub(super) fn live_out(&self, label: Label) -> Set {
        self.blocks[label].live_out
    }

    pub(super) fn live_for_handler(&self, cfg: &Cfg, label: Label) -> Set {
        cfg[label].handler.map_or(Set::EMPTY, |it| self.live_in(it))
    }

    /// All that is live at some point of a block.
    pub(super) fn live_within(&mut self, label: Label) -> Set {
        let facts = self.blocks[label];
        (self.sets).with(facts.live_in, &self.lists[facts.writes.range()])
    }

    /// With repeats.
    pub(super) fn mentioned_in(&self, label: Label) -> impl Iterator<Item = u32> {
        let Facts { reads, writes, .. } = self.blocks[label];
        (self.lists[reads.range()]
            .iter()
            .chain(&self.lists[writes.range()]))
        .copied()
    }
}

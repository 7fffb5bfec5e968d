//! Groups parked values into areas, and finds where each area is made and how long it lives.

use std::collections::BinaryHeap;
use std::ops::Range;

use cranelift_entity::entity_impl;
use smallvec::SmallVec;
use windrow_ir::{PrimaryMap, SecondaryMap};

use super::choose::Stay;
use super::flow::{Flow, Numbering};
use crate::cfg::{Cfg, Class, Label, Order};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct AreaId(u32);
entity_impl!(AreaId);

pub(super) struct Area {
    pub(super) cells: Range<u32>,
    pub(super) holds_pointers: bool,
}

type AreaList = SmallVec<[AreaId; 2]>;

/// What a block has to do with areas.
#[derive(Clone, Default)]
pub(super) struct Presence {
    /// Those that are made at its start.
    pub(super) made: AreaList,
    pub(super) live_in: AreaList,
    pub(super) live_out: AreaList,
}

#[derive(Default)]
pub(super) struct Areas {
    /// Within an area, in the order of their deaths, so that those that die together are together.
    pub(super) cells: Numbering,
    pub(super) owners: Vec<AreaId>,
    pub(super) list: PrimaryMap<AreaId, Area>,
    pub(super) blocks: SecondaryMap<Label, Presence>,
}

impl Areas {
    /// Values share an area if their stays overlap, directly or through others.
    pub(super) fn new(cfg: &Cfg, stays: Vec<Stay>) -> Self {
        let mut areas = Self::default();
        let is_pointer = |stay: &Stay| cfg.classes[stay.var] == Class::Value;
        let (pointers, numbers): (Vec<_>, Vec<_>) = stays.into_iter().partition(is_pointer);
        for (mut stays, holds_pointers) in [(pointers, true), (numbers, false)] {
            let mut reach = 0;
            let overlaps = |earlier: &Stay, later: &Stay| {
                reach = earlier.last.max(reach);
                later.first <= reach
            };
            for group in stays.chunk_by_mut(overlaps) {
                group.sort_by_key(|stay| stay.last);
                let first = areas.owners.len() as u32;
                let area = areas.list.push(Area {
                    cells: first..first + group.len() as u32,
                    holds_pointers,
                });
                for stay in group {
                    areas.cells.add(stay.var);
                    areas.owners.push(area);
                }
            }
        }
        areas
    }

    /// Walks back from the blocks that use an area, last first, until all ways meet in one block
    /// at whose start the collector can run.
    pub(super) fn place(&mut self, cfg: &Cfg, order: &Order, flow: &Flow) {
        let mut users = SecondaryMap::<AreaId, Vec<Label>>::new();
        let mut guarded = SecondaryMap::<Label, Vec<Label>>::new();
        for &label in &order.blocks {
            for cell in flow.mentioned_in(label) {
                users[self.owners[cell as usize]].push(label);
            }
            if let Some(handler) = cfg[label].handler {
                guarded[handler].push(label);
            }
        }
        // A local may be read before its first assignment.
        for cell in flow.sets.members(flow.live_in(Cfg::ENTRY)) {
            users[self.owners[cell as usize]].push(Cfg::ENTRY);
        }
        let mut seen_by = SecondaryMap::<Label, Option<AreaId>>::new();
        for area in self.list.keys() {
            let mut is_new = |label: &Label| seen_by[*label].replace(area) != Some(area);
            let first = users[area].iter().copied().filter(&mut is_new);
            let mut pending: BinaryHeap<u32> = first.map(|it| order.position(it)).collect();
            while let Some(position) = pending.pop() {
                let label = order.blocks[position as usize];
                if pending.is_empty() && (label == Cfg::ENTRY || cfg[label].can_collect) {
                    self.blocks[label].made.push(area);
                    break;
                }
                self.blocks[label].live_in.push(area);
                for before in order.predecessors(label).iter().chain(&guarded[label]) {
                    let live_out = &mut self.blocks[*before].live_out;
                    if live_out.last() != Some(&area) {
                        live_out.push(area);
                    }
                    pending.extend(is_new(before).then(|| order.position(*before)));
                }
            }
        }
    }
}

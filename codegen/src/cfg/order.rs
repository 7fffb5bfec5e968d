//! The order in which blocks are visited, with their loops and temperatures.

use std::cmp::Reverse;

use windrow_ir::graph::{Loops, postorder};
use windrow_ir::stamp::Frequency;
use windrow_ir::{EntityRef, EntitySet, SecondaryMap};

use super::{Cfg, Label, Span, Terminator};

const UNREACHABLE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Place {
    /// The header of the innermost loop around the block, which may be the block itself.
    pub(crate) header: Option<Label>,
    pub(crate) is_header: bool,
    /// For a header, whether its loop makes a call on a path that is not cold.
    pub(crate) loop_calls: bool,
    /// For a header, the greatest position in its loop.
    pub(crate) loop_end: u32,
    depth: u32,
    /// For a header, the header of the loop around its own.
    pub(crate) parent: Option<Label>,
    successors: Span,
    predecessors: Span,
}

/// A reverse postorder in which a loop precedes its exits and a `try` its handler.
pub(crate) struct Order {
    pub(crate) blocks: Vec<Label>,
    positions: Vec<u32>,
    pub(crate) places: SecondaryMap<Label, Place>,
    edges: Vec<Label>,
}

impl Order {
    /// Orders the reachable blocks, and marks as cold those that only lead to or follow cold ones.
    pub(crate) fn new(cfg: &mut Cfg) -> Self {
        let mut order = Self {
            blocks: Vec::with_capacity(cfg.blocks.len()),
            positions: Vec::new(),
            places: SecondaryMap::with_capacity(cfg.blocks.len()),
            edges: Vec::with_capacity(3 * cfg.blocks.len()),
        };
        order.find_successors(cfg);
        order.sort(cfg);
        order.find_predecessors();
        order.spread_cold(cfg);
        let has_loops = order.find_loops(cfg);
        if order.prefer_hot_successors(cfg) {
            order.sort(cfg);
        }
        if has_loops {
            order.measure_loops();
            for &label in &order.blocks {
                let place = order.places[label];
                cfg[label].starts_loop = place.is_header;
                cfg[label].is_tight = place.is_header && !place.loop_calls;
                cfg[label].in_loop = place.header.is_some();
                place
                    .parent
                    .into_iter()
                    .for_each(|outer| cfg[outer].is_tight = false);
            }
        }
        order
    }

    pub(crate) fn position(&self, label: Label) -> u32 {
        self.positions[label.index()]
    }

    /// Without repeats, and with the handler that the block installs last.
    pub(crate) fn successors(&self, label: Label) -> &[Label] {
        &self.edges[self.places[label].successors.range()]
    }

    pub(crate) fn predecessors(&self, label: Label) -> &[Label] {
        &self.edges[self.places[label].predecessors.range()]
    }

    pub(crate) fn is_back_edge(&self, from: Label, to: Label) -> bool {
        self.position(to) <= self.position(from)
    }

    fn find_successors(&mut self, cfg: &Cfg) {
        let mut listed_by = vec![None; cfg.blocks.len()];
        for (label, block) in &cfg.blocks {
            let all = block
                .successors
                .iter()
                .copied()
                .chain(cfg.pushed_handler(label));
            let fresh = all.filter(|next| listed_by[next.index()].replace(label) != Some(label));
            self.places[label].successors = Span::append(&mut self.edges, fresh);
        }
    }

    fn sort(&mut self, cfg: &Cfg) {
        let mut seen = EntitySet::with_capacity(cfg.blocks.len());
        let successors = |label| self.successors(label).iter().copied().rev();
        self.blocks = postorder([Cfg::ENTRY], |label| seen.insert(label), successors);
        self.positions.clear();
        self.positions.resize(cfg.blocks.len(), UNREACHABLE);
        self.blocks.reverse();
        for (position, label) in self.blocks.iter().enumerate() {
            self.positions[label.index()] = position as u32;
        }
    }

    fn find_predecessors(&mut self) {
        let mut counts = vec![0; self.positions.len()];
        for &label in &self.blocks {
            self.successors(label)
                .iter()
                .for_each(|next| counts[next.index()] += 1);
        }
        let mut end = self.edges.len();
        for &label in &self.blocks {
            self.places[label].predecessors = Span::new(end, end);
            end += counts[label.index()];
        }
        self.edges.resize(end, Cfg::ENTRY);
        for &label in &self.blocks {
            for edge in self.places[label].successors.range() {
                let list = &mut self.places[self.edges[edge]].predecessors;
                self.edges[list.end as usize] = label;
                list.end += 1;
            }
        }
    }

    fn spread_cold(&self, cfg: &mut Cfg) {
        for &label in &self.blocks[1..] {
            if self
                .predecessors(label)
                .iter()
                .all(|&before| cfg[before].cold)
            {
                cfg[label].cold = true;
            }
        }
        for &label in self.blocks.iter().rev() {
            let block = &cfg[label];
            let doomed = match block.exit.terminator {
                Terminator::Return | Terminator::TailCall(_) => false,
                // A raise that this function catches is ordinary control flow.
                Terminator::Raise(_) => block.handler.is_none(),
                _ => self.successors(label).iter().all(|&next| cfg[next].cold),
            };
            let is_hot = block.frequency.is_hot();
            cfg[label].cold |= doomed && !is_hot;
        }
        cfg.options.cold = cfg[Cfg::ENTRY].cold || cfg[Cfg::ENTRY].frequency == Frequency::NEVER;
        // The entry is laid out first, whatever its temperature.
        cfg[Cfg::ENTRY].cold = false;
    }

    fn find_loops(&mut self, cfg: &Cfg) -> bool {
        let loops = Loops::new(&self.blocks, |label| self.successors(label).iter().copied());
        if !loops.exist() {
            return false;
        }
        for &label in &self.blocks {
            let (mut headers, is_header) = (loops.around(label), loops.is_header(label));
            let (header, parent) = (headers.next(), headers.next().filter(|_| is_header));
            let around = if is_header { parent } else { header };
            let depth = around.map_or(0, |header| self.places[header].depth) + u32::from(is_header);
            self.places[label] = Place {
                header,
                is_header,
                parent,
                depth,
                ..self.places[label]
            };
        }
        for &label in self.blocks.iter().rev() {
            let (block, place) = (&cfg[label], self.places[label]);
            let calls = place.loop_calls
                || !block.cold && (block.exit.terminator.is_call() || block.is_handler);
            for header in place.header.into_iter().chain(place.parent) {
                self.places[header].loop_calls |= calls;
            }
        }
        true
    }

    /// Puts first the successors that stay in loops, then the likelier, and last those that are cold.
    fn prefer_hot_successors(&mut self, cfg: &Cfg) -> bool {
        let mut changed = false;
        for &label in &self.blocks {
            let own = self.places[label].depth;
            let key = |&next: &Label| {
                let leaves = own.saturating_sub(self.places[next].depth);
                let next = &cfg[next];
                (next.is_handler, leaves, next.cold, Reverse(next.frequency))
            };
            let successors = &mut self.edges[self.places[label].successors.range()];
            if !successors.is_sorted_by_key(key) {
                successors.sort_by_key(key);
                changed = true;
            }
        }
        changed
    }

    /// Loops are found before the final sort, which can move the header of an irreducible one.
    fn measure_loops(&mut self) {
        for position in (0..self.blocks.len()).rev() {
            let label = self.blocks[position];
            let is_header =
                (self.predecessors(label).iter()).any(|&from| self.is_back_edge(from, label));
            let place = &mut self.places[label];
            place.is_header = is_header;
            place.loop_end = place.loop_end.max(position as u32);
            let end = place.loop_end;
            if let Some(header) = place.parent.or(place.header) {
                self.places[header].loop_end = self.places[header].loop_end.max(end);
            }
        }
    }
}

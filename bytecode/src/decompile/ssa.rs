//! Decides how the accumulator and each assigned slot cross from block to block.
//!
//! A slot is a parameter only where it is live and its values really differ. Candidates are put at
//! the dominance frontiers of its writes, within its scope, and those that nothing reads are
//! dropped. So a slot costs nothing in the blocks that it only passes through.

use std::ops::Range;

use windrow_ir::{Cont, Dominators, EntityRef};

use super::split::{ACCUMULATOR, BlockId, Graph, SlotId};
use crate::instruction::Op;

/// A slot in a block.
type Site = (BlockId, SlotId);

/// Each list is sorted.
#[derive(Default)]
pub(super) struct Ssa {
    parameters: Vec<Site>,
    /// What a block leaves in a slot, where another needs that.
    pub(super) exports: Vec<Site>,
    /// What a block needs in a slot when it starts, as a place in `exports`.
    imports: Vec<(Site, u32)>,
    /// The slots that are assigned inside a `try` and read by its handler.
    pub(super) locals: Vec<SlotId>,
    /// The blocks that the accumulator is live into.
    accumulating: Vec<BlockId>,
}

/// A block that reads an assigned slot before writing it, or that writes it.
#[derive(Clone, Copy)]
struct Mention {
    slot: SlotId,
    block: BlockId,
    is_write: bool,
}

/// The part of a sorted list that is about a block.
fn part<T>(list: &[T], block: BlockId, key: impl Fn(&T) -> BlockId) -> Range<usize> {
    let start = list.partition_point(|item| key(item) < block);
    let rest = list[start..].iter();
    start..start + rest.take_while(|item| key(item) == block).count()
}

impl Ssa {
    pub(super) fn new(graph: &Graph) -> Self {
        if graph.order.len() == 1 {
            return Self::default();
        }
        let mut mentions = mentions(graph);
        if mentions.iter().all(|mention| mention.is_write) {
            return Self::default();
        }
        let tree = Tree::new(graph);
        let candidates = candidates(graph, &tree, &mentions);
        mentions.sort_by_key(|mention| mention.block);
        let (mut needs, passed) = tree.resolve(graph, &mentions, &candidates);

        let mut is_read = vec![false; candidates.len()];
        let mut next = 0;
        while let Some(&Need { source, .. }) = needs.get(next) {
            if let Some(candidate) = source.candidate
                && !std::mem::replace(&mut is_read[candidate as usize], true)
            {
                let arguments = &passed[part(&passed, candidate, |it| it.0)];
                needs.extend(arguments.iter().map(|it| it.1));
            }
            next += 1;
        }
        let read = candidates.into_iter().zip(is_read).filter(|it| it.1);
        Self {
            accumulating: accumulating(graph, &mentions),
            ..Self::of_needs(graph, read.map(|it| it.0).collect(), needs)
        }
    }

    fn of_needs(graph: &Graph, mut parameters: Vec<Site>, mut needs: Vec<Need>) -> Self {
        let caught = (parameters.iter()).filter(|it| graph.blocks[it.0 as usize].is_handler);
        let locals = sorted(caught.map(|it| it.1));
        let is_local = |slot| locals.binary_search(&slot).is_ok();
        parameters.retain(|it| !is_local(it.1));
        needs.retain(|need| need.source.block != need.site.0 && !is_local(need.site.1));
        let origin = |need: &Need| (need.source.block, need.site.1);
        let exports = sorted(needs.iter().map(origin));
        let import = |need: &Need| {
            let export = exports.partition_point(|&export| export < origin(need));
            (need.site, export as u32)
        };
        Self {
            parameters,
            imports: sorted(needs.iter().map(import)),
            exports,
            locals,
            accumulating: Vec::new(),
        }
    }

    pub(super) fn needs_accumulator(&self, block: BlockId) -> bool {
        self.accumulating.binary_search(&block).is_ok()
    }

    pub(super) fn parameters(&self, block: BlockId) -> impl Iterator<Item = SlotId> {
        let own = part(&self.parameters, block, |it| it.0);
        self.parameters[own].iter().map(|it| it.1)
    }

    /// The slots that a block exports, each with its place in `exports`.
    pub(super) fn exported(&self, block: BlockId) -> impl Iterator<Item = (SlotId, usize)> {
        part(&self.exports, block, |it| it.0).map(|index| (self.exports[index].1, index))
    }

    /// The slots that a block imports, each with its place in `exports`.
    pub(super) fn imported(&self, block: BlockId) -> impl Iterator<Item = (SlotId, usize)> {
        let own = &self.imports[part(&self.imports, block, |it| it.0.0)];
        own.iter().map(|&((_, slot), index)| (slot, index as usize))
    }
}

fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items: Vec<T> = items.collect();
    items.sort_unstable();
    items.dedup();
    items
}

fn mentions(graph: &Graph) -> Vec<Mention> {
    let mut mentions = Vec::with_capacity(2 * graph.order.len());
    let mut written_in = vec![BlockId::MAX; graph.slots.len()];
    for &block in &graph.order {
        let mut mention = |slot: SlotId, is_write| {
            if graph.slots[slot as usize].is_assigned && written_in[slot as usize] != block {
                mentions.push(Mention {
                    slot,
                    block,
                    is_write,
                });
                if is_write {
                    written_in[slot as usize] = block;
                }
            }
        };
        if block == 0 {
            (0..=graph.arity).for_each(|slot| mention(slot, true));
        } else if graph.blocks[block as usize].is_handler {
            mention(ACCUMULATOR, true);
        }
        for step in graph.steps(block) {
            let op = step.instruction.op;
            if step.instruction.pushes || op.reads_accumulator() {
                mention(ACCUMULATOR, false);
            }
            let pushed = match op {
                Op::Closures {
                    functions,
                    recursive: true,
                    ..
                } => functions,
                _ => step.instruction.pushes.into(),
            };
            (step.pushed..step.pushed + pushed).for_each(|slot| mention(slot, true));
            for &slot in graph.operands(step) {
                mention(slot, matches!(op, Op::Assign(_)));
            }
            if op.writes_accumulator() {
                mention(ACCUMULATOR, true);
            }
        }
    }
    mentions
}

/// Few blocks leave the accumulator alone, so this takes few passes.
fn accumulating(graph: &Graph, mentions: &[Mention]) -> Vec<BlockId> {
    let mut is_live = vec![None; graph.blocks.len()];
    for mention in mentions.iter().filter(|it| it.slot == ACCUMULATOR) {
        is_live[mention.block as usize].get_or_insert(!mention.is_write);
    }
    let mut grew = true;
    while std::mem::take(&mut grew) {
        for &block in graph.order.iter().rev() {
            let needs = |&next: &BlockId| is_live[next as usize] == Some(true);
            if is_live[block as usize].is_none() && graph.successors(block).iter().any(needs) {
                (is_live[block as usize], grew) = (Some(true), true);
            }
        }
    }
    let live = (0..).zip(is_live).filter(|it| it.1 == Some(true));
    live.map(|it| it.0).collect()
}

/// Where values of a slot may meet. A handler is such a place if its `try` writes the slot.
fn candidates(graph: &Graph, tree: &Tree, mentions: &[Mention]) -> Vec<Site> {
    let mut writes: Vec<_> = mentions.iter().filter(|it| it.is_write).collect();
    writes.sort_by_key(|write| write.slot);
    let frontiers = tree.frontiers(graph);
    let (mut found, mut pending) = (Vec::new(), Vec::new());
    let mut last_slot = vec![None; graph.blocks.len()];
    for writes in writes.chunk_by(|a, b| a.slot == b.slot) {
        let (slot, pushed_in) = (writes[0].slot, writes[0].block);
        let mut add = |block: BlockId, pending: &mut Vec<BlockId>| {
            let is_new = tree.is_above(pushed_in, block)
                && last_slot[block as usize].replace(slot) != Some(slot);
            found.extend(is_new.then_some((block, slot)));
            pending.extend(is_new.then_some(block));
            is_new
        };
        for write in &writes[1..] {
            pending.push(write.block);
            let mut inner = write.block;
            while let Some(handler) = graph.blocks[inner as usize].handler
                && slot != ACCUMULATOR
                && add(handler, &mut pending)
            {
                inner = handler;
            }
        }
        while let Some(block) = pending.pop() {
            for &(_, join) in &frontiers[part(&frontiers, block, |it| it.0)] {
                add(join, &mut pending);
            }
        }
    }
    found.sort_unstable();
    found
}

/// The block that last set a slot, by a write or else by this candidate.
#[derive(Clone, Copy, Default)]
struct Source {
    block: BlockId,
    candidate: Option<u32>,
}

/// A block reads a slot, or passes it on as an argument.
#[derive(Clone, Copy)]
struct Need {
    site: Site,
    source: Source,
}

/// The dominator tree of the blocks.
struct Tree(Dominators<Cont>);

fn node(block: BlockId) -> Cont {
    Cont::new(block as usize)
}

impl Tree {
    fn new(graph: &Graph) -> Self {
        let successors = |from: Cont| graph.successors(from.as_u32()).iter().copied().map(node);
        Self(Dominators::of_graph(
            graph.blocks.len(),
            node(0),
            successors,
        ))
    }

    fn parent(&self, block: BlockId) -> BlockId {
        self.0.parent(node(block)).map_or(0, Cont::as_u32)
    }

    fn is_above(&self, above: BlockId, below: BlockId) -> bool {
        above != below && self.0.dominates(node(above), node(below))
    }

    /// Each block with each join at which it stops dominating, sorted.
    fn frontiers(&self, graph: &Graph) -> Vec<(BlockId, BlockId)> {
        let edges = (graph.order.iter())
            .flat_map(|&from| graph.successors(from).iter().map(move |&to| (to, from)));
        let mut frontiers = Vec::new();
        let mut last_join = vec![None; graph.blocks.len()];
        for (join, mut block) in sorted(edges.filter(|&(to, from)| from != self.parent(to))) {
            while block != self.parent(join)
                && last_join[block as usize].replace(join) != Some(join)
            {
                frontiers.push((block, join));
                block = self.parent(block);
            }
        }
        frontiers.sort_unstable();
        frontiers
    }

    /// Finds the source of each read, and of each argument of each candidate, sorted by candidate.
    fn resolve(
        &self,
        graph: &Graph,
        mentions: &[Mention],
        candidates: &[Site],
    ) -> (Vec<Need>, Vec<(u32, Need)>) {
        let children = sorted(graph.order[1..].iter().map(|&it| (self.parent(it), it)));
        let (mut reads, mut passed) = (Vec::new(), Vec::new());
        let mut sources = vec![Source::default(); graph.slots.len()];
        let mut replaced: Vec<(SlotId, Source)> = Vec::new();
        // Each block to visit, and how much of `replaced` is due to its ancestors.
        let mut pending = vec![(0, 0)];
        while let Some((block, inherited)) = pending.pop() {
            for (slot, old) in replaced.drain(inherited..).rev() {
                sources[slot as usize] = old;
            }
            let mut set = |sources: &mut [Source], slot: SlotId, candidate| {
                let new = Source { block, candidate };
                replaced.push((slot, std::mem::replace(&mut sources[slot as usize], new)));
            };
            let need = |sources: &[Source], slot: SlotId| Need {
                site: (block, slot),
                source: sources[slot as usize],
            };
            for index in part(candidates, block, |it| it.0) {
                set(&mut sources, candidates[index].1, Some(index as u32));
            }
            for mention in &mentions[part(mentions, block, |it| it.block)] {
                match mention.is_write {
                    true => set(&mut sources, mention.slot, None),
                    false => reads.push(need(&sources, mention.slot)),
                }
            }
            for &next in graph.successors(block) {
                let own = part(candidates, next, |it| it.0);
                passed.extend(own.map(|it| (it as u32, need(&sources, candidates[it].1))));
            }
            let below = &children[part(&children, block, |it| it.0)];
            pending.extend(below.iter().map(|it| (it.1, replaced.len())));
        }
        passed.sort_unstable_by_key(|it| it.0);
        (reads, passed)
    }
}

//! Decides how the accumulator and each assigned slot cross from block to block.
//!
//! A slot is a parameter only where it is live and its values really differ. The work for each
//! slot is in proportion to the number of blocks in which it is live.

use std::ops::Range;

use super::split::{ACCUMULATOR, BlockId, Graph, SlotId};
use crate::instruction::Op;

/// An assigned slot that is live on entry to a block.
#[derive(Clone, Copy)]
pub(super) struct LiveIn {
    block: BlockId,
    pub(super) slot: SlotId,
    pub(super) is_parameter: bool,
}

#[derive(Default)]
pub(super) struct Ssa {
    /// By block, then by slot.
    pub(super) live: Vec<LiveIn>,
    /// The slots that are assigned inside a `try` and read by its handler.
    pub(super) locals: Vec<SlotId>,
}

/// A block that reads an assigned slot before writing it, or that writes it.
#[derive(Clone, Copy)]
struct Mention {
    slot: SlotId,
    block: BlockId,
    is_write: bool,
}

impl Ssa {
    pub(super) fn new(graph: &Graph) -> Self {
        let mut ssa = Self::default();
        if graph.order.len() == 1 {
            return ssa;
        }
        let mut mentions = mentions(graph);
        if mentions.iter().all(|mention| mention.is_write) {
            return ssa;
        }
        mentions.sort_by_key(|mention| mention.slot);
        let mut placement = Placement::new(graph);
        for mentions in mentions.chunk_by(|a, b| a.slot == b.slot) {
            placement.place(mentions, &mut ssa);
        }
        ssa.live.sort_by_key(|entry| entry.block);
        ssa
    }

    /// A block's entries in `live`.
    pub(super) fn entries(&self, block: BlockId) -> Range<usize> {
        let at = |block| self.live.partition_point(|entry| entry.block < block);
        at(block)..at(block + 1)
    }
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

/// Where a slot's value comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    /// The last write in this block.
    Written(BlockId),
    /// What it holds on entry to this block.
    Entry(BlockId),
}

/// What is known of a block for the slot being placed. Marks for earlier slots are stale.
#[derive(Clone, Copy)]
struct Marks {
    writes: Option<SlotId>,
    live: Option<SlotId>,
    entry: Source,
    position: u32,
    predecessors: (u32, u32),
}

struct Placement<'a> {
    graph: &'a Graph<'a>,
    marks: Vec<Marks>,
    predecessors: Vec<BlockId>,
    live: Vec<BlockId>,
}

impl<'a> Placement<'a> {
    fn new(graph: &'a Graph<'a>) -> Self {
        let blank = Marks {
            writes: None,
            live: None,
            entry: Source::Entry(0),
            position: 0,
            predecessors: (0, 0),
        };
        let mut marks = vec![blank; graph.blocks.len()];
        let edges = || {
            graph
                .order
                .iter()
                .flat_map(|&from| graph.successors(from).iter().map(move |&to| (from, to)))
        };
        edges().for_each(|(_, to)| marks[to as usize].predecessors.1 += 1);
        let mut total = 0;
        for (position, &block) in (0..).zip(&graph.order) {
            let marks = &mut marks[block as usize];
            let count = marks.predecessors.1;
            (marks.position, marks.predecessors) = (position, (total, total));
            total += count;
        }
        let mut predecessors = vec![0; total as usize];
        for (from, to) in edges() {
            let end = &mut marks[to as usize].predecessors.1;
            predecessors[*end as usize] = from;
            *end += 1;
        }
        Self {
            graph,
            marks,
            predecessors,
            live: Vec::new(),
        }
    }

    fn predecessors(&self, block: BlockId) -> Range<usize> {
        let (start, end) = self.marks[block as usize].predecessors;
        start as usize..end as usize
    }

    fn place(&mut self, mentions: &[Mention], ssa: &mut Ssa) {
        let slot = mentions[0].slot;
        self.find_live(slot, mentions);
        let mut writes = mentions.iter().filter(|mention| mention.is_write);
        if slot != ACCUMULATOR && writes.any(|write| self.is_seen_by_handler(slot, write.block)) {
            return ssa.locals.push(slot);
        }
        // Every entry starts as a parameter, and those with only one source are removed.
        self.live
            .sort_unstable_by_key(|&block| self.marks[block as usize].position);
        while (0..self.live.len()).fold(false, |changed, index| {
            self.simplify(slot, self.live[index]) | changed
        }) {}
        ssa.live.extend(self.live.iter().map(|&block| LiveIn {
            block,
            slot,
            is_parameter: self.marks[block as usize].entry == Source::Entry(block),
        }));
    }

    fn find_live(&mut self, slot: SlotId, mentions: &[Mention]) {
        self.live.clear();
        for mention in mentions {
            match mention.is_write {
                true => self.marks[mention.block as usize].writes = Some(slot),
                false => self.make_live(slot, mention.block),
            }
        }
        let mut next = 0;
        while let Some(&block) = self.live.get(next) {
            for edge in self.predecessors(block) {
                let from = self.predecessors[edge];
                if self.marks[from as usize].writes != Some(slot) {
                    self.make_live(slot, from);
                }
            }
            next += 1;
        }
    }

    fn make_live(&mut self, slot: SlotId, block: BlockId) {
        let marks = &mut self.marks[block as usize];
        if marks.live.replace(slot) != Some(slot) {
            marks.entry = Source::Entry(block);
            self.live.push(block);
        }
    }

    fn is_seen_by_handler(&self, slot: SlotId, block: BlockId) -> bool {
        let outer = |&block: &BlockId| self.graph.blocks[block as usize].handler;
        std::iter::successors(outer(&block), outer)
            .any(|handler| self.marks[handler as usize].live == Some(slot))
    }

    fn exit(&self, slot: SlotId, mut block: BlockId) -> Source {
        if self.marks[block as usize].writes == Some(slot) {
            return Source::Written(block);
        }
        loop {
            match self.marks[block as usize].entry {
                Source::Entry(earlier) if earlier != block => block = earlier,
                source => return source,
            }
        }
    }

    /// Whether the block's parameter has just turned out to be needless.
    fn simplify(&mut self, slot: SlotId, block: BlockId) -> bool {
        let own = Source::Entry(block);
        if self.marks[block as usize].entry != own {
            return false;
        }
        let sources = self.predecessors[self.predecessors(block)]
            .iter()
            .map(|&from| self.exit(slot, from));
        let mut sources = sources.filter(|&source| source != own);
        let only = sources
            .next()
            .filter(|&first| sources.all(|source| source == first));
        self.marks[block as usize].entry = only.unwrap_or(own);
        only.is_some()
    }
}

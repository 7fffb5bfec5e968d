//! Which variables are live into each block, found by walking back from their uses.
//!
//! What a handler reads is live in every block that can raise to it. The work is proportional to
//! the total size of the answers.

use windrow_ir::EntityRef;

use crate::cfg::{Cfg, Class, Label, Order, Span, VReg};

/// What lies ahead of a live variable.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Future(u8);

impl Future {
    const LIVE: u8 = 1;
    const USED_SOON: u8 = 2;
    const SAVED_LATER: u8 = 4;

    /// Whether some likely path uses it before any call.
    pub(super) fn is_used_soon(self) -> bool {
        self.0 & Self::USED_SOON != 0
    }

    /// Whether some likely path needs it in the frame.
    pub(super) fn is_saved_later(self) -> bool {
        self.0 & Self::SAVED_LATER != 0
    }
}

/// A use or a definition.
#[derive(Clone, Copy)]
pub(super) struct Mention {
    pub(super) position: u32,
    block: Label,
    is_definition: bool,
}

/// Lists that share one vector, filled in order.
struct Lists<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy> Lists<T> {
    fn group(keys: usize, pairs: &[(u32, T)]) -> Self {
        let mut starts = vec![0u32; keys + 2];
        for &(key, _) in pairs {
            starts[key as usize + 2] += 1;
        }
        for key in 2..starts.len() {
            starts[key] += starts[key - 1];
        }
        let mut items: Vec<T> = pairs.iter().map(|pair| pair.1).collect();
        for &(key, item) in pairs {
            let next = &mut starts[key as usize + 1];
            items[*next as usize] = item;
            *next += 1;
        }
        Self { starts, items }
    }

    fn get(&self, key: usize) -> &[T] {
        &self.items[self.starts[key] as usize..self.starts[key + 1] as usize]
    }
}

pub(super) struct Liveness {
    mentions: Lists<Mention>,
    live_in: Lists<(VReg, Future)>,
    /// Each block's positions: one for its start, each instruction and the terminator.
    pub(super) extents: Vec<Span>,
}

impl Liveness {
    pub(super) fn new(cfg: &Cfg, order: &Order) -> Self {
        let (mentions, extents) = find_mentions(cfg, order);
        let guarded: Vec<(u32, Label)> = (order.blocks.iter())
            .filter_map(|&label| Some((cfg[label].handler?.as_u32(), label)))
            .collect();
        let guarded = Lists::group(cfg.blocks.len(), &guarded);

        let mut found: Vec<(u32, (VReg, Future))> = Vec::with_capacity(2 * cfg.blocks.len());
        let mut defines = vec![None; cfg.blocks.len()];
        // Where in `found` each block's latest entry is.
        let mut entries = vec![usize::MAX; cfg.blocks.len()];
        let mut pending = Vec::new();
        for var in cfg.classes.keys() {
            for mention in mentions.get(var.index()) {
                if mention.is_definition {
                    defines[mention.block.index()] = Some(var);
                } else if defines[mention.block.index()] != Some(var) {
                    pending.push((mention.block, Future::LIVE | Future::USED_SOON));
                }
            }
            let first = found.len();
            while let Some((label, flags)) = pending.pop() {
                let entry = &mut entries[label.index()];
                if !(first..found.len()).contains(entry) {
                    *entry = found.len();
                    found.push((label.as_u32(), (var, Future(0))));
                }
                let known = &mut found[*entry].1.1.0;
                if flags & !*known == 0 {
                    continue;
                }
                let is_new = *known == 0;
                *known |= flags;
                let block = &cfg[label];
                if block.is_handler && is_new {
                    pending.extend(
                        guarded
                            .get(label.index())
                            .iter()
                            .map(|&b| (b, Future::LIVE)),
                    );
                }
                for &before in order.predecessors(label) {
                    let flags = if block.is_handler || cfg[before].exit.terminator.is_call() {
                        Future::LIVE | Future::SAVED_LATER
                    } else if block.cold && !cfg[before].cold {
                        Future::LIVE
                    } else {
                        flags
                    };
                    if defines[before.index()] != Some(var) {
                        pending.push((before, flags));
                    }
                }
            }
        }
        Self {
            mentions,
            live_in: Lists::group(cfg.blocks.len(), &found),
            extents,
        }
    }

    /// In increasing order, and without the block's parameters.
    pub(super) fn live_in(&self, label: Label) -> &[(VReg, Future)] {
        self.live_in.get(label.index())
    }

    /// With repeats.
    pub(super) fn live_out<'a>(
        &'a self,
        handler: Option<Label>,
        successors: &'a [Label],
    ) -> impl Iterator<Item = VReg> + 'a {
        let next = successors.iter().copied().chain(handler);
        next.flat_map(|next| self.live_in(next)).map(|live| live.0)
    }

    /// In order of position.
    pub(super) fn mentions(&self, var: VReg) -> &[Mention] {
        self.mentions.get(var.index())
    }

    /// The mentions from a position on.
    pub(super) fn mentions_from(&self, var: VReg, position: u32) -> &[Mention] {
        let all = self.mentions(var);
        &all[all.partition_point(|mention| mention.position < position)..]
    }

    /// For each loop's header, the most words and floats that are live at once in the loop.
    pub(super) fn loop_pressure(&self, cfg: &Cfg, order: &Order) -> Vec<[i32; 2]> {
        if !order.blocks.iter().any(|&label| cfg[label].in_loop) {
            return Vec::new();
        }
        let mut pressure = vec![[0; 2]; cfg.blocks.len()];
        let mut live_in_block = vec![None; cfg.classes.len()];
        for &label in order.blocks.iter().rev() {
            let (block, place) = (&cfg[label], order.places[label]);
            let Some(header) = place.header else { continue };
            let mut most = pressure[header.index()];
            let mut count = [0; 2];
            let mut set = |var: VReg, live: bool| {
                let was = std::mem::replace(&mut live_in_block[var.index()], live.then_some(label));
                let class = usize::from(cfg.classes[var] == Class::Float);
                count[class] += i32::from(live) - i32::from(was == Some(label));
                most[class] = most[class].max(count[class]);
            };
            let vars = |args| cfg.args(args).iter().filter_map(|arg| arg.var());
            if !block.cold {
                let live_out = self.live_out(block.handler, order.successors(label));
                live_out
                    .chain(vars(block.exit.args))
                    .for_each(|var| set(var, true));
                for instruction in cfg.body(label).iter().rev() {
                    instruction
                        .result
                        .var()
                        .into_iter()
                        .for_each(|var| set(var, false));
                    vars(instruction.args).for_each(|var| set(var, true));
                }
            }
            pressure[header.index()] = most;
            if let Some(parent) = place.parent {
                let outer = &mut pressure[parent.index()];
                *outer = [outer[0].max(most[0]), outer[1].max(most[1])];
            }
        }
        pressure
    }
}

fn find_mentions(cfg: &Cfg, order: &Order) -> (Lists<Mention>, Vec<Span>) {
    let mut pairs = Vec::with_capacity(cfg.operands.len() + cfg.classes.len());
    let mut extents = vec![Span::default(); cfg.blocks.len()];
    let mut position = 0;
    for &block in &order.blocks {
        let mut add = |var: VReg, position, is_definition| {
            let mention = Mention {
                position,
                block,
                is_definition,
            };
            pairs.push((var.as_u32(), mention));
        };
        let vars = |args| cfg.args(args).iter().filter_map(|arg| arg.var());
        let start = position;
        cfg[block]
            .params()
            .for_each(|param| add(param, start, true));
        for instruction in cfg.body(block) {
            position += 1;
            vars(instruction.args).for_each(|var| add(var, position, false));
            if let Some(result) = instruction.result.var() {
                add(result, position, true);
            }
        }
        vars(cfg[block].exit.args).for_each(|var| add(var, position + 1, false));
        position += 2;
        extents[block.index()] = Span::new(start as usize, position as usize);
    }
    (Lists::group(cfg.classes.len(), &pairs), extents)
}

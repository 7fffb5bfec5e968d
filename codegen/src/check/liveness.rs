//! Which variables of the selected graph are still to be read, and which point into blocks.

use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;
use windrow_ir::{EntitySet, SecondaryMap};

use crate::cfg::{Cfg, Class, Label, Op, Operand, Order, Point, VReg};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Access {
    Read,
    Write,
}

pub(super) struct Liveness {
    /// In order.
    accesses: SecondaryMap<VReg, SmallVec<[(Point, Access); 2]>>,
    /// Whether each variable that is live at the end of a block is so for the block's handler.
    live_out: HashMap<(Label, VReg), bool>,
}

impl Liveness {
    pub(super) fn new(cfg: &Cfg, order: &Order) -> Self {
        let mut live = Self {
            accesses: SecondaryMap::with_capacity(cfg.classes.len()),
            live_out: HashMap::new(),
        };
        let mut guarded = SecondaryMap::<Label, Vec<Label>>::new();
        for &label in &order.blocks {
            let block = &cfg[label];
            block.handler.iter().for_each(|&it| guarded[it].push(label));
            let mut point = Point::start(label);
            for param in block.params() {
                live.accesses[param].push((point, Access::Write));
            }
            let steps = cfg.body(label).iter().map(|it| (it.args, it.result));
            for (args, result) in steps.chain([(block.exit.args, Operand::None)]) {
                point = point.next();
                for var in cfg.args(args).iter().filter_map(|arg| arg.var()) {
                    live.accesses[var].push((point, Access::Read));
                }
                if let Some(var) = result.var() {
                    live.accesses[var].push((point, Access::Write));
                }
            }
        }
        let (mut pending, mut live_in) = (Vec::new(), HashSet::new());
        for (var, accesses) in live.accesses.iter_mut() {
            accesses.sort_unstable();
            let firsts = accesses.chunk_by(|a, b| a.0.block == b.0.block);
            let reads = firsts.filter(|it| it[0].1 == Access::Read);
            pending.extend(reads.map(|it| it[0].0.block));
            while let Some(label) = pending.pop() {
                if !live_in.insert((label, var)) {
                    continue;
                }
                for &inside in &guarded[label] {
                    live.live_out.insert((inside, var), true);
                    pending.push(inside);
                }
                for &before in order.predecessors(label) {
                    live.live_out.entry((before, var)).or_insert(false);
                    let is_untouched = accesses.binary_search_by_key(&before, |it| it.0.block);
                    pending.extend(is_untouched.is_err().then_some(before));
                }
            }
        }
        live
    }

    pub(super) fn is_live_after(&self, var: VReg, point: Point) -> bool {
        let accesses = &self.accesses[var];
        let next = accesses.get(accesses.partition_point(|it| it.0 <= point));
        let live_out = || self.live_out.get(&(point.block, var));
        match next.filter(|it| it.0.block == point.block) {
            Some((_, Access::Read)) => true,
            Some((_, Access::Write)) => live_out() == Some(&true),
            None => live_out().is_some(),
        }
    }
}

/// The words that the collector does not see, yet are made from a value and used as an address.
pub(super) fn derived_pointers(cfg: &Cfg, order: &Order) -> EntitySet<VReg> {
    let (mut copies, mut bases) = (Vec::new(), Vec::new());
    for &label in &order.blocks {
        let block = &cfg[label];
        for instruction in cfg.body(label) {
            let args = cfg.args(instruction.args);
            let origins = match instruction.op {
                Op::Load(..) | Op::Store(..) | Op::Ordered(..) | Op::Modify(..) => {
                    bases.extend(args[0].var());
                    continue;
                }
                // The other forms are sums of tagged integers.
                Op::Address(mode) if args[1] == Operand::None || mode.scale > 2 => &args[..1],
                Op::Move => args,
                Op::Select(_) => &args[2..],
                _ => continue,
            };
            copies.extend((origins.iter()).filter_map(|it| it.var().zip(instruction.result.var())));
        }
        if block.exit.terminator.is_jump() {
            let params = cfg[block.successors[0]].params();
            let passed = cfg.args(block.exit.args).iter().zip(params);
            copies.extend(passed.filter_map(|(arg, param)| Some((arg.var()?, param))));
        }
    }
    copies.retain(|&(_, copy)| cfg.classes[copy] == Class::Int);
    let addresses = reach(bases, copies.iter().map(|&(a, b)| (b, a)).collect());
    copies.retain(|&(_, copy)| addresses.contains(copy));
    let of_values = copies.iter().filter(|it| cfg.classes[it.0] == Class::Value);
    reach(of_values.map(|it| it.1).collect(), copies)
}

fn reach(mut pending: Vec<VReg>, mut edges: Vec<(VReg, VReg)>) -> EntitySet<VReg> {
    edges.sort_unstable();
    let mut reached = EntitySet::new();
    while let Some(var) = pending.pop() {
        if reached.insert(var) {
            let leaving = edges[edges.partition_point(|edge| edge.0 < var)..].iter();
            pending.extend(leaving.take_while(|it| it.0 == var).map(|it| it.1));
        }
    }
    reached
}

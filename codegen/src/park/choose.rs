//! Chooses the values to park: those that live long, and through a crowded block.

use smallvec::SmallVec;
use windrow_ir::{EntitySet, SecondaryMap};

use super::flow::{Flow, Numbering, steps};
use super::sets::Set;
use crate::cfg::{Cfg, Label, Order, VReg};

/// Values that die within so many steps are never parked, as no more of them can be live at once.
const BRIEF: u32 = 256;

/// So many of the first values stay in the frame. They are mostly parameters, and parking those
/// would make every call pay for an area that perhaps only one branch needs.
const KEPT: usize = 16;

/// A variable, and the first and last steps at which it is live, in the order of the blocks.
#[derive(Clone, Copy)]
pub(super) struct Stay {
    pub(super) var: VReg,
    pub(super) first: u32,
    pub(super) last: u32,
}

/// In order of their first steps.
pub(super) fn stays(
    cfg: &Cfg,
    order: &Order,
    reassigned: &EntitySet<VReg>,
    most_live: usize,
) -> Vec<Stay> {
    if cfg.classes.len() <= most_live {
        return Vec::new();
    }
    let (mut candidates, ends) = candidates(cfg, order, reassigned);
    if candidates.len() <= most_live {
        return Vec::new();
    }
    let mut numbering = Numbering::default();
    candidates.iter().for_each(|stay| numbering.add(stay.var));
    let mut flow = Flow::new(cfg, order, &numbering, reassigned);
    let mut crowd = Set::EMPTY;
    for &label in &order.blocks {
        let within = flow.live_within(label);
        if flow.sets.len(within) > most_live {
            let mut live = flow.live_out(label);
            let is_crowded = steps(cfg, label, reassigned).rev().any(|(args, result)| {
                let mut reads: SmallVec<[u32; 8]> =
                    args.iter().filter_map(|&arg| numbering.of(arg)).collect();
                reads.sort_unstable();
                live = flow.sets.without(live, numbering.of(result).as_slice());
                live = flow.sets.with(live, &reads);
                flow.sets.len(live) > most_live
            });
            if is_crowded {
                crowd = flow.sets.union(crowd, within);
            }
        }
    }
    if crowd == Set::EMPTY {
        return Vec::new();
    }
    let mut seen = Set::EMPTY;
    for &label in order.blocks.iter().rev() {
        let fresh = flow.sets.difference(flow.live_out(label), seen);
        for number in flow.sets.members(fresh) {
            let last = &mut candidates[number as usize].last;
            *last = ends[label].max(*last);
        }
        seen = flow.sets.union(seen, fresh);
    }
    for number in flow.sets.members(flow.live_in(Cfg::ENTRY)) {
        candidates[number as usize].first = 0;
    }
    let crowd = flow.sets.members(crowd).map(|it| candidates[it as usize]);
    let mut stays: Vec<Stay> = crowd.filter(|it| it.last - it.first > BRIEF).collect();
    stays.sort_by_key(|stay| stay.first);
    stays.split_off(KEPT.min(stays.len()))
}

/// The variables that leave their blocks or are not brief, each from its first mention to its
/// last. Also gives the last step of each block.
fn candidates(
    cfg: &Cfg,
    order: &Order,
    reassigned: &EntitySet<VReg>,
) -> (Vec<Stay>, SecondaryMap<Label, u32>) {
    const UNSEEN: u32 = 0;
    let mut mentions = SecondaryMap::<VReg, (u32, u32)>::with_capacity(cfg.classes.len());
    let (mut chosen, mut ends) = (EntitySet::new(), SecondaryMap::new());
    let (mut variables, mut step) = (Vec::new(), UNSEEN);
    for &label in &order.blocks {
        let start = step;
        for (args, result) in steps(cfg, label, reassigned) {
            step += 1;
            for var in args.iter().chain([&result]).filter_map(|it| it.var()) {
                let (first, last) = &mut mentions[var];
                if std::mem::replace(last, step) == UNSEEN {
                    *first = step;
                }
                let lasts = *first <= start || step - *first > BRIEF || reassigned.contains(var);
                if lasts && chosen.insert(var) {
                    variables.push(var);
                }
            }
        }
        ends[label] = step;
    }
    variables.sort_by_key(|&var| mentions[var].0);
    let stay = |var| {
        let (first, last) = mentions[var];
        Stay { var, first, last }
    };
    (variables.into_iter().map(stay).collect(), ends)
}

//! Gives blocks of their own to the edges on which parked values are passed or released.

use windrow_ir::{EntitySet, SecondaryMap};

use super::choose::Stay;
use crate::cfg::{Cfg, Instruction, Label, Op, Operand, Order, Span, Terminator, VReg};

/// Up to so many parked parameters arrive in registers or the frame, and are then stored.
const MOST_PASSED: usize = 16;

/// Turns long lists of parked parameters into variables that each jump assigns. Also splits the
/// ways into loops, so that what dies there is not released again each time round.
pub(super) fn prepare(
    cfg: &mut Cfg,
    order: &Order,
    stays: &[Stay],
    reassigned: &mut EntitySet<VReg>,
) {
    let mut parked = EntitySet::new();
    for stay in stays {
        parked.insert(stay.var);
    }
    let mut assigning = EntitySet::new();
    for &label in &order.blocks {
        let params = || cfg[label].params().filter(|&it| parked.contains(it));
        let jumps = |&from: &Label| cfg[from].exit.terminator.is_jump();
        if label != Cfg::ENTRY
            && params().count() > MOST_PASSED
            && order.predecessors(label).iter().all(jumps)
        {
            assigning.insert(label);
            params().for_each(|param| _ = reassigned.insert(param));
        }
    }
    let mut detours = SecondaryMap::<Label, Option<(Label, Label)>>::new();
    for &from in &order.blocks {
        if cfg[from].exit.terminator.is_call() {
            continue;
        }
        for index in 0..cfg[from].successors.len() {
            let to = cfg[from].successors[index];
            let enters_loop = order.places[to].is_header && !order.is_back_edge(from, to);
            if enters_loop || assigning.contains(to) {
                let known = detours[to].filter(|it| it.0 == from);
                let detour = known.map_or_else(|| split(cfg, from, to, reassigned), |it| it.1);
                (detours[to], cfg[from].successors[index]) = (Some((from, detour)), detour);
            }
        }
    }
}

/// The new block takes over the arguments of a jump.
fn split(cfg: &mut Cfg, from: Label, to: Label, reassigned: &EntitySet<VReg>) -> Label {
    let mut args = Vec::new();
    if cfg[from].exit.terminator.is_jump() {
        let passed = std::mem::take(&mut cfg[from].exit.args);
        cfg[from].exit.terminator = Terminator::Always;
        args.extend_from_slice(cfg.args(passed));
    }
    let start = cfg.instructions.len();
    let params = cfg[to].params.range();
    // A parameter that is passed to another must be read before any is assigned.
    for (arg, param) in args.iter_mut().zip(cfg[to].params()) {
        let changes = |&var: &VReg| {
            var != param && params.contains(&(var.as_u32() as usize)) && reassigned.contains(var)
        };
        if let Some(var) = arg.var().filter(changes) {
            let old = cfg.classes.push(cfg.classes[var]);
            assign(cfg, old, std::mem::replace(arg, Operand::Var(old)));
        }
    }
    for (arg, param) in args.iter_mut().zip(cfg[to].params()) {
        if reassigned.contains(param) {
            let value = std::mem::replace(arg, Operand::Int(0));
            if value != Operand::Var(param) {
                assign(cfg, param, value);
            }
        }
    }
    let detour = cfg.split_edge(from, to, Span::new(start, cfg.instructions.len()));
    cfg[detour].exit.args = Span::append(&mut cfg.operands, args);
    detour
}

fn assign(cfg: &mut Cfg, var: VReg, value: Operand) {
    let args = Span::append(&mut cfg.operands, [value]);
    cfg.instructions.push(Instruction {
        stamp: None.into(),
        op: Op::Move,
        result: Operand::Var(var),
        args,
    });
}

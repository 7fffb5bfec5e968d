//! Where each variable is at the current point, and how it moves from there.

use smallvec::SmallVec;
use windrow_ir::EntityRef;

use super::Allocator;
use super::constraints::{self, Hint};
use crate::cfg::{Class, Label, Op, Operand, Span, VReg};
use crate::machine::{Reg, RegSet, WORDS};

/// How far chains of parameters are followed in search of a hint.
const HINT_DEPTH: usize = 4;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Variable {
    pub(super) reg: Option<Reg>,
    pub(super) is_saved: bool,
    /// The position of its last use in the current block, or one beyond if it is live out.
    pub(super) last_use: u32,
    /// The first and last positions at which its slot matters.
    pub(super) stretch: Option<(u32, u32)>,
}

/// Where a variable is between two blocks.
#[derive(Clone, Copy, Debug)]
pub(super) struct Home {
    pub(super) var: VReg,
    pub(super) reg: Option<Reg>,
    pub(super) is_saved: bool,
}

impl Allocator<'_> {
    pub(super) fn registers_for(&self, var: VReg) -> RegSet {
        constraints::registers_for(self.cfg.classes[var] == Class::Float) & self.allocatable
    }

    /// The registers of this set that are in use.
    pub(super) fn held(&self, set: RegSet) -> SmallVec<[(Reg, VReg); 16]> {
        let busy = Reg::all_in(set & self.allocatable & !self.free);
        busy.filter_map(|reg| Some((reg, self.holders[usize::from(reg.0)]?)))
            .collect()
    }

    pub(super) fn assign(&mut self, var: VReg, reg: Reg) {
        self.variables[var.index()].reg = Some(reg);
        self.holders[usize::from(reg.0)] = Some(var);
        self.free &= !reg.bit();
    }

    fn unassign(&mut self, var: VReg) {
        if let Some(reg) = self.variables[var.index()].reg.take() {
            self.free |= reg.bit();
        }
    }

    /// Whether nothing after the current instruction needs it.
    pub(super) fn is_dead(&self, var: VReg) -> bool {
        self.variables[var.index()].last_use <= self.position
    }

    pub(super) fn release_if_dead(&mut self, var: VReg) {
        if self.is_dead(var) {
            self.unassign(var);
            self.variables[var.index()].is_saved = false;
        }
    }

    pub(super) fn release_dead(&mut self, args: &[Operand]) {
        args.iter()
            .filter_map(|arg| arg.var())
            .for_each(|var| self.release_if_dead(var));
    }

    /// Until slots are numbered, each variable has its own.
    pub(super) fn slot(&mut self, var: VReg) -> Operand {
        let stretch = &mut self.variables[var.index()].stretch;
        let (start, end) = stretch.unwrap_or((self.position, self.position));
        *stretch = Some((start.min(self.position), end.max(self.position)));
        Operand::Slot(var.as_u32())
    }

    pub(super) fn locate(&mut self, operand: Operand) -> Operand {
        let Some(var) = operand.var() else {
            return operand;
        };
        self.variables[var.index()]
            .reg
            .map_or_else(|| self.slot(var), Operand::Reg)
    }

    pub(super) fn mark_saved(&mut self, var: VReg) {
        if !std::mem::replace(&mut self.variables[var.index()].is_saved, true) {
            self.saved.push(var);
        }
    }

    pub(super) fn save(&mut self, var: VReg) {
        if let Variable {
            reg: Some(reg),
            is_saved: false,
            ..
        } = self.variables[var.index()]
        {
            let slot = self.slot(var);
            self.emit(Op::Move, slot, &[Operand::Reg(reg)]);
            self.mark_saved(var);
        }
    }

    pub(super) fn reload(&mut self, var: VReg, allowed: RegSet) -> Reg {
        let reg = self.take_register(self.hint(var), allowed);
        let slot = self.slot(var);
        self.emit(Op::Move, Operand::Reg(reg), &[slot]);
        self.assign(var, reg);
        reg
    }

    /// Gets what outlives the current instruction out of `lost`: into a refuge, or else the frame.
    pub(super) fn vacate(&mut self, lost: RegSet, refuges: RegSet) {
        if lost == 0 {
            return;
        }
        let mut leaving = self.held(lost);
        leaving.retain(|&mut (_, var)| !self.is_dead(var));
        // In the order in which slots are numbered, so that a prologue can push them.
        leaving.sort_unstable_by_key(|&(_, var)| var);
        for (reg, var) in leaving {
            let refuge = self.free_register(None, refuges & self.registers_for(var));
            match refuge {
                Some(refuge) => self.emit(Op::Move, Operand::Reg(refuge), &[Operand::Reg(reg)]),
                None => self.save(var),
            }
            self.unassign(var);
            refuge
                .into_iter()
                .for_each(|refuge| self.assign(var, refuge));
        }
    }

    pub(super) fn hint(&self, mut var: VReg) -> Option<Reg> {
        for _ in 0..HINT_DEPTH {
            match self.hints[var.index()] {
                Hint::None => break,
                Hint::Reg(reg) => return Some(reg),
                Hint::Like(param) => var = param,
            }
        }
        None
    }

    pub(super) fn free_register(&self, preferred: Option<Reg>, allowed: RegSet) -> Option<Reg> {
        let free = self.free & allowed;
        if let Some(reg) = preferred.filter(|reg| free & reg.bit() != 0) {
            return Some(reg);
        }
        // What the loop carries should find its register still free when it is computed.
        let header = self.order.places[self.block].header;
        let carried = header.map_or(0, |header| self.boundaries[header.index()].carried);
        let free = if free & !carried != 0 {
            free & !carried
        } else {
            free
        };
        if free & WORDS == 0 {
            return Reg::all_in(free).next();
        }
        self.machine
            .registers
            .spare_order
            .iter()
            .copied()
            .find(|reg| free & reg.bit() != 0)
    }

    /// A free register, taken if need be from the variable that will wait longest for a use.
    pub(super) fn take_register(&mut self, preferred: Option<Reg>, allowed: RegSet) -> Reg {
        if let Some(reg) = self.free_register(preferred, allowed) {
            return reg;
        }
        let candidates = self.held(allowed).into_iter();
        let (reg, var) = (candidates.max_by_key(|&(_, var)| self.wait(var)))
            .expect("no instruction needs every register");
        self.save(var);
        self.unassign(var);
        reg
    }

    /// The first position of a loop, and the one after its last.
    pub(super) fn loop_extent(&self, header: Label) -> (u32, u32) {
        let last = self.order.blocks[self.order.places[header].loop_end as usize];
        let extent = |label: Label| self.live.extents[label.index()].range();
        (extent(header).start as u32, extent(last).end as u32)
    }

    /// Roughly how many instructions run before a variable's next use.
    fn wait(&self, var: VReg) -> u64 {
        const AFTER_LOOP: u64 = 1 << 33;
        let next_from = |from| {
            self.live
                .mentions_from(var, from)
                .first()
                .map(|it| it.position)
        };
        let next = next_from(self.position + 1).unwrap_or(u32::MAX);
        let mut wait = u64::from(next - self.position);
        if let Some(header) = self.order.places[self.block].header {
            let (start, end) = self.loop_extent(header);
            if next >= end {
                wait = match next_from(start).filter(|&first| first < end) {
                    Some(first) => u64::from(end.saturating_sub(self.position) + first - start),
                    None => wait + AFTER_LOOP,
                };
            }
        }
        // One that is saved already costs no store.
        wait << u32::from(self.variables[var.index()].is_saved)
    }

    pub(super) fn tidy_saved(&mut self) {
        self.saved
            .retain(|var| self.variables[var.index()].is_saved);
        self.saved.sort_unstable();
        self.saved.dedup();
    }

    /// Records where everything is.
    pub(super) fn record_state(&mut self) -> Span {
        self.tidy_saved();
        let start = self.homes.len();
        for index in 0..self.saved.len() {
            let var = self.saved[index];
            self.slot(var);
            let reg = self.variables[var.index()].reg;
            self.homes.push(Home {
                var,
                reg,
                is_saved: true,
            });
        }
        for reg in Reg::all_in(self.allocatable & !self.free) {
            let unsaved = |var: &VReg| !self.variables[var.index()].is_saved;
            if let Some(var) = self.holders[usize::from(reg.0)].filter(unsaved) {
                self.homes.push(Home {
                    var,
                    reg: Some(reg),
                    is_saved: false,
                });
            }
        }
        self.homes[start..].sort_unstable_by_key(|home| home.var);
        Span::new(start, self.homes.len())
    }

    /// Records where everything is, and forgets it.
    pub(super) fn take_state(&mut self) -> Span {
        let state = self.record_state();
        for home in &self.homes[state.range()] {
            let variable = &mut self.variables[home.var.index()];
            (variable.reg, variable.is_saved) = (None, false);
        }
        self.saved.clear();
        self.free = self.allocatable;
        state
    }

    /// Where a block left a variable that is live out of it.
    pub(super) fn home_after(&self, label: Label, var: VReg) -> Home {
        let homes = &self.homes[self.boundaries[label.index()].exit.range()];
        let index = homes.binary_search_by_key(&var, |home| home.var);
        homes[index.expect("a live variable has a home")]
    }
}

//! Chooses where variables are when a block starts.

use smallvec::SmallVec;
use windrow_ir::EntityRef;

use super::Allocator;
use super::constraints::{self, Hint};
use super::state::Home;
use crate::cfg::{Cfg, Class, Label, Op, Operand, Operands, VReg};
use crate::machine::{FLOATS, RegSet, WORDS};
use crate::value::UNIT;

impl Allocator<'_> {
    pub(super) fn enter(&mut self, label: Label) {
        if label == Cfg::ENTRY || self.cfg[label].is_handler {
            return self.enter_from_outside(label);
        }
        let all = self.order.predecessors(label).iter().copied();
        let earlier: SmallVec<[Label; 8]> = all
            .filter(|&from| !self.order.is_back_edge(from, label))
            .collect();
        let model = self.model(&earlier);
        if self.order.places[label].is_header {
            self.enter_loop(label, model, &earlier);
        } else {
            self.enter_join(label, model, &earlier);
            self.place_parameters(label, model);
        }
        self.boundaries[label.index()].entry = self.record_state();
    }

    fn enter_from_outside(&mut self, label: Label) {
        let registers: SmallVec<[_; 16]> =
            constraints::received_registers(self.machine, self.cfg, label).collect();
        for (param, reg) in self.cfg[label].params().zip(registers) {
            self.assign(param, reg);
        }
        for &(var, _) in self.live.live_in(label) {
            self.mark_saved(var);
            let slot = self.slot(var);
            // The collector may meet a local before its first assignment.
            if label == Cfg::ENTRY {
                self.emit(Op::Move, slot, &[Operand::Int(UNIT)]);
            }
        }
    }

    /// The predecessor whose state is copied, and whose edge is therefore cheapest.
    fn model(&self, earlier: &[Label]) -> Label {
        if let [only] = earlier {
            return *only;
        }
        let merit = |&from: &Label| {
            let homes = &self.homes[self.boundaries[from.index()].exit.range()];
            let block = &self.cfg[from];
            let registers = homes.iter().filter(|home| home.reg.is_some()).count();
            (!block.cold, block.successors.len() > 1, registers)
        };
        earlier
            .iter()
            .copied()
            .max_by_key(merit)
            .unwrap_or(Cfg::ENTRY)
    }

    fn enter_join(&mut self, label: Label, model: Label, earlier: &[Label]) {
        for &(var, future) in self.live.live_in(label) {
            let mut home = self.home_after(model, var);
            if earlier.len() > 1 {
                let (mut all_saved, mut often_saved, mut is_free) = (true, false, true);
                for &from in earlier {
                    let Home { reg, is_saved, .. } = self.home_after(from, var);
                    is_free &= reg == home.reg || self.cfg[from].cold;
                    all_saved &= is_saved;
                    often_saved |= is_saved && (!self.cfg[from].cold || self.cfg[label].cold);
                }
                home.reg = home
                    .reg
                    .filter(|_| is_free || future.is_used_soon() || !often_saved);
                home.is_saved =
                    all_saved || home.reg.is_none() || often_saved && future.is_saved_later();
            }
            home.reg.into_iter().for_each(|reg| self.assign(var, reg));
            if home.is_saved {
                self.mark_saved(var);
            }
        }
    }

    /// Saves before the loop what it would otherwise save each time round, and loads what it uses.
    fn enter_loop(&mut self, header: Label, model: Label, earlier: &[Label]) {
        let calls = self.order.places[header].loop_calls;
        let (start, end) = self.loop_extent(header);
        let mut ranked: Vec<_> = (self.live.live_in(header).iter())
            .map(|&(var, future)| {
                let from = |position| self.live.mentions_from(var, position).len();
                let uses = from(start) - from(end.max(start));
                let Home { reg, is_saved, .. } = self.home_after(model, var);
                let deserves = match calls {
                    _ if self.cfg.is_local(var) => false,
                    true => uses > 0 && future.is_used_soon(),
                    false => uses > 0 || !is_saved,
                };
                (deserves, uses, var, reg, future.is_saved_later())
            })
            .collect();
        ranked.sort_unstable();
        let pressure = self
            .pressure
            .get(header.index())
            .copied()
            .unwrap_or_default();
        let count = |set: RegSet| (set & self.allocatable).count_ones() as i32;
        let mut excess = [pressure[0] - count(WORDS), pressure[1] - count(FLOATS)];
        let mut to_load = SmallVec::<[VReg; 8]>::new();
        for (deserves, _, var, reg, is_saved_later) in ranked {
            let excess = &mut excess[usize::from(self.cfg.classes[var] == Class::Float)];
            let stays = deserves && *excess <= 0;
            match reg {
                _ if !stays => *excess -= 1,
                Some(reg) => self.assign(var, reg),
                None => to_load.push(var),
            }
            if !stays
                || reg.is_none()
                || calls && is_saved_later
                || earlier
                    .iter()
                    .all(|&from| self.home_after(from, var).is_saved)
            {
                self.mark_saved(var);
            }
        }
        let before = self.free;
        self.place_parameters(header, model);
        self.boundaries[header.index()].carried = before & !self.free;
        for var in to_load.into_iter().rev() {
            if let Some(reg) = self.free_register(None, self.registers_for(var)) {
                self.assign(var, reg);
            }
        }
    }

    /// What an edge passes to its target's parameters: variables, constants or a call's registers.
    pub(super) fn passed(&self, from: Label, to: Label) -> Operands {
        if self.cfg[from].exit.terminator.is_call() {
            return constraints::received_registers(self.machine, self.cfg, to)
                .map(Operand::Reg)
                .collect();
        }
        Operands::from_slice(&self.operands[self.boundaries[from.index()].passed.range()])
    }

    fn place_parameters(&mut self, label: Label, model: Label) {
        if self.cfg[label].params.is_empty() {
            return;
        }
        let mut homeless = SmallVec::<[VReg; 8]>::new();
        for (param, source) in self.cfg[label].params().zip(self.passed(model, label)) {
            let reg = match source {
                _ if self.live.mentions(param).len() == 1 => continue,
                Operand::Var(var) => self.home_after(model, var).reg,
                Operand::Reg(reg) => Some(reg),
                _ => None,
            };
            match reg.filter(|reg| self.free & self.registers_for(param) & reg.bit() != 0) {
                Some(reg) => self.assign(param, reg),
                None => homeless.push(param),
            }
        }
        for param in homeless {
            match self.free_register(self.hint(param), self.registers_for(param)) {
                Some(reg) => self.assign(param, reg),
                None => self.mark_saved(param),
            }
        }
        if self.order.places[label].is_header {
            for param in self.cfg[label].params() {
                self.hints[param.index()] = self.variables[param.index()]
                    .reg
                    .map_or(Hint::None, Hint::Reg);
            }
        }
    }
}

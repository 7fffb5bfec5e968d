//! Makes the areas, and stores, loads and releases each parked value.

use std::ops::Range;

use hashbrown::HashMap;
use windrow_ir::{EntitySet, SecondaryMap, tag};

use super::areas::{AreaId, Areas};
use super::flow::Flow;
use super::sets::Set;
use crate::cfg::{
    Block, Builder, Cfg, Chunk, Class, Exit, External, Instruction, Label, Mode, Op, Operand,
    Operands, Order, Stored, Terminator, VReg,
};
use crate::target::{Foreign, RuntimeSymbol};
use crate::value::{UNIT, tagged};

/// More cells than this are emptied by one call.
const MOST_EMPTIED_SINGLY: usize = 4;

struct Rewriter<'a> {
    out: Builder,
    areas: &'a Areas,
    flow: Flow,
    reassigned: &'a EntitySet<VReg>,
    addresses: SecondaryMap<AreaId, Option<Operand>>,
    /// The block being rewritten, and the last of those that it has become.
    label: Label,
    current: Label,
    /// For each cell, whether each of its coming mentions in the block reads it, last first.
    ahead: HashMap<u32, Vec<bool>>,
    /// How many of those each area has.
    steps_ahead: SecondaryMap<AreaId, u32>,
    /// The cells whose pointers have died since the last safe point.
    dead: Vec<u32>,
}

pub(super) fn rewrite(
    out: Builder,
    order: &Order,
    areas: &Areas,
    mut flow: Flow,
    reassigned: &EntitySet<VReg>,
) -> Cfg {
    let cfg = &out.cfg;
    // The cells that may be full when each block starts.
    let mut full = SecondaryMap::<Label, Set>::new();
    for &label in &order.blocks {
        for &next in order.successors(label) {
            full[next] = flow.sets.union(full[next], flow.live_out(label));
        }
        if let Some(handler) = cfg[label].handler {
            let within = flow.live_within(label);
            full[handler] = flow.sets.union(full[handler], within);
        }
    }
    let mut rewriter = Rewriter {
        out,
        areas,
        flow,
        reassigned,
        addresses: SecondaryMap::new(),
        label: Cfg::ENTRY,
        current: Cfg::ENTRY,
        ahead: HashMap::new(),
        steps_ahead: SecondaryMap::new(),
        dead: Vec::new(),
    };
    for &label in &order.blocks {
        let presence = &areas.blocks[label];
        if !presence.live_in.is_empty() || !presence.made.is_empty() {
            rewriter.block(label, full[label]);
        }
    }
    rewriter.out.cfg
}

impl Rewriter<'_> {
    fn block(&mut self, label: Label, full: Set) {
        let block = self.out.cfg[label].clone();
        let body = self.out.cfg.body(label).to_vec();
        (self.label, self.current, self.out.handler) = (label, label, block.handler);
        self.look_ahead();
        self.out.start(label);
        // Arguments must leave the overflow area before anything can collect.
        let receives = |it: &&Instruction| matches!(it.op, Op::LoadOverflow(_));
        let (received, body) = body.split_at(body.iter().take_while(receives).count());
        self.out.cfg.instructions.extend(received);
        self.release_on_entry(full);
        for &area in &self.areas.blocks[label].made {
            self.make(area);
        }
        let params = block.params().filter(|&it| !self.reassigned.contains(it));
        for value in (params.map(Operand::Var)).chain(received.iter().map(|it| it.result)) {
            self.store(value, value);
        }
        // A change of handler has to stay last.
        let is_trap = |it: &&Instruction| matches!(it.op, Op::PushTrap(_) | Op::PopTrap);
        let trap = body.last().filter(is_trap);
        for &instruction in &body[..body.len() - usize::from(trap.is_some())] {
            self.instruction(instruction);
        }
        self.finish(&block, trap);
    }

    fn look_ahead(&mut self) {
        self.ahead = HashMap::new();
        let steps = super::flow::steps(&self.out.cfg, self.label, self.reassigned);
        for (args, result) in steps.rev() {
            let reads = args.iter().map(|&arg| (arg, true));
            for (operand, is_read) in [(result, false)].into_iter().chain(reads) {
                if let Some(cell) = self.areas.cells.of(operand) {
                    self.ahead.entry(cell).or_default().push(is_read);
                    self.steps_ahead[self.areas.owners[cell as usize]] += 1;
                }
            }
        }
    }

    /// Passes a read or write of a cell.
    fn pass(&mut self, cell: u32) {
        self.steps_ahead[self.areas.owners[cell as usize]] -= 1;
        if let Some(ahead) = self.ahead.get_mut(&cell) {
            ahead.pop();
        }
    }

    fn is_live(&self, cell: u32) -> bool {
        let caught = self.flow.live_for_handler(&self.out.cfg, self.label);
        let is_in = |set| self.flow.sets.contains(set, cell);
        match self.ahead.get(&cell).and_then(|ahead| ahead.last()) {
            Some(&is_read) => is_read || is_in(caught),
            None => is_in(self.flow.live_out(self.label)),
        }
    }

    fn instruction(
        &mut self,
        Instruction {
            op,
            result,
            args,
            stamp,
        }: Instruction,
    ) {
        self.out.stamp = stamp.expand();
        if op.is_safepoint() {
            self.release_dead();
        }
        let args = self.load_all(Operands::from_slice(self.out.cfg.args(args)));
        let is_assignment = result.var().is_some_and(|it| self.reassigned.contains(it));
        if is_assignment && self.areas.cells.of(result).is_some() {
            return self.store(result, args[0]);
        }
        self.out.assign(result, op, &args);
        self.store(result, result);
    }

    fn finish(&mut self, block: &Block, trap: Option<&Instruction>) {
        let args = self.load_all(Operands::from_slice(self.out.cfg.args(block.exit.args)));
        self.release_dead();
        self.out.cfg.instructions.extend(trap);
        (self.out).end(block.exit.terminator, &args, &block.successors);
        let exit = &mut self.out.cfg[self.current].exit;
        *exit = Exit {
            args: exit.args,
            ..block.exit
        };
    }

    /// The area that has a cell, and the cell's place in it.
    fn address(&self, cell: u32) -> (Operand, Mode) {
        let area = self.areas.owners[cell as usize];
        let offset = 8 * (cell - self.areas.list[area].cells.start) as i32;
        let base = self.addresses[area].expect("an area is made before it is used");
        (base, Mode { scale: 1, offset })
    }

    fn holds_pointer(&self, cell: u32) -> bool {
        self.areas.list[self.areas.owners[cell as usize]].holds_pointers
    }

    fn load_all(&mut self, mut args: Operands) -> Operands {
        for arg in &mut args {
            let (Some(cell), Some(var)) = (self.areas.cells.of(*arg), arg.var()) else {
                continue;
            };
            let ((area, mode), class) = (self.address(cell), self.out.cfg.classes[var]);
            *arg = (self.out).compute(class, Op::Load(Chunk::Word, mode), &[area, Operand::None]);
            self.pass(cell);
            if !self.is_live(cell) && self.holds_pointer(cell) {
                self.dead.push(cell);
            }
        }
        args
    }

    /// Gives a variable a value, if it is parked and will be read.
    fn store(&mut self, var: Operand, value: Operand) {
        if let Some(cell) = self.areas.cells.of(var) {
            self.pass(cell);
            if self.is_live(cell) {
                self.write(cell, value);
            }
        }
    }

    fn write(&mut self, cell: u32, value: Operand) {
        let (area, mode) = self.address(cell);
        let op = match self.holds_pointer(cell) {
            true => Op::Modify(Stored::Pointer, mode),
            false => Op::Store(Chunk::Word, mode),
        };
        self.out.effect(op, &[area, Operand::None, value]);
    }

    /// An area that is not used again takes its pointers with it.
    fn release_dead(&mut self) {
        for cell in std::mem::take(&mut self.dead) {
            let area = self.areas.owners[cell as usize];
            let lives_on = self.areas.blocks[self.label].live_out.contains(&area);
            if (lives_on || self.steps_ahead[area] > 0) && !self.is_live(cell) {
                self.write(cell, Operand::Int(UNIT));
            }
        }
    }

    /// Empties the cells that die on the way into the block. Any that are dead already may be
    /// emptied again, so each gap between two live cells takes at most one call.
    fn release_on_entry(&mut self, full: Set) {
        let live = self.flow.live_in(self.label);
        let dying = self.flow.sets.difference(full, live);
        for &area in &self.areas.blocks[self.label].live_in {
            let area = &self.areas.list[area];
            let mut next = self.flow.sets.rank(dying, area.cells.start);
            while let Some(first) = self.flow.sets.nth(dying, next)
                && area.holds_pointers
                && first < area.cells.end
            {
                let sets = &self.flow.sets;
                let survivor = sets.nth(live, sets.rank(live, first));
                let gap_end = survivor.map_or(area.cells.end, |it| it.min(area.cells.end));
                let ranks = next..sets.rank(dying, gap_end);
                next = ranks.end;
                self.empty(dying, ranks);
            }
        }
    }

    fn empty(&mut self, dying: Set, ranks: Range<usize>) {
        let nth = |rank| self.flow.sets.nth(dying, rank);
        if ranks.len() <= MOST_EMPTIED_SINGLY {
            for cell in ranks.filter_map(nth).collect::<Vec<_>>() {
                self.write(cell, Operand::Int(UNIT));
            }
        } else if let Some((first, last)) = nth(ranks.start).zip(nth(ranks.end - 1)) {
            let (area, mode) = self.address(first);
            let [start, count] = [mode.offset as u32 / 8, last + 1 - first];
            let [start, count] = [start, count].map(|it| Operand::Int(tagged(it.into())));
            // Given an integer, it neither collects nor raises.
            let fill = External {
                function: Foreign::Runtime(RuntimeSymbol::ArrayFill),
                allocates: false,
                pushed: 0,
                array: None,
            };
            let next = self.next_block(Class::Int);
            let args = [area, start, count, Operand::Int(UNIT)];
            self.out.end(Terminator::External(fill), &args, &[next]);
            self.out.start(next);
        }
    }

    /// The runtime may collect in this call, but runs no handler, finaliser or other thread there.
    fn make(&mut self, id: AreaId) {
        let area = &self.areas.list[id];
        let next = self.next_block(Class::Value);
        let tag = if area.holds_pointers {
            0
        } else {
            tag::ABSTRACT
        };
        self.out.call_alloc(area.cells.len(), tag, next);
        self.addresses[id] = Some(self.out.param(next, 0));
    }

    /// Where the rest of the block goes, after a call with this result.
    fn next_block(&mut self, result: Class) -> Label {
        self.current = self.out.block([result]);
        self.out.cfg[self.current].cold = self.out.cfg[self.label].cold;
        self.current
    }
}

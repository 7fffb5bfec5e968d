//! Register allocation, in one forward pass over the blocks.
//!
//! At each point a live variable is in a register, in its slot of the frame, or in both. Calls
//! keep no registers, so a variable is saved on the way to the first call that it outlives and
//! loaded when it is next used. A block chooses where its variables are on entry from what its
//! predecessors left, and the edges that disagree get moves. Since the state is exact, it also
//! gives the collector's roots. Slots are numbered last.

mod constraints;
mod edges;
mod entry;
mod liveness;
mod moves;
mod state;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;
use windrow_ir::EntityRef;

use crate::Runtime;
use crate::cfg::{Cfg, Class, Instruction, Label, Op, Operand, Operands, Order, Span, VReg};
use crate::machine::{Machine, Reg, RegSet, WORDS};
use constraints::Hint;
use liveness::Liveness;
use moves::Moves;
use state::{Home, Variable};

struct Allocator<'a> {
    /// Its instructions and operands are the allocated ones.
    cfg: &'a mut Cfg,
    order: &'a Order,
    machine: &'a Machine,
    live: &'a Liveness,
    instructions: &'a [Instruction],
    operands: &'a [Operand],
    hints: Vec<Hint>,
    pressure: Vec<[i32; 2]>,
    allocatable: RegSet,

    block: Label,
    position: u32,
    /// That of the instruction being allocated, which its moves share.
    stamp: Option<crate::cfg::StampId>,
    variables: Vec<Variable>,
    holders: [Option<VReg>; RegSet::BITS as usize],
    free: RegSet,
    /// The variables that are in their slots, and perhaps some that have since died.
    saved: Vec<VReg>,

    /// The pool of every block's entry and exit states, each sorted by variable.
    homes: Vec<Home>,
    boundaries: Vec<Boundary>,
}

#[derive(Clone, Copy, Default)]
struct Boundary {
    entry: Span,
    exit: Span,
    /// The arguments of its jump, before allocation.
    passed: Span,
    /// For a loop's header, the registers of its parameters.
    carried: RegSet,
}

/// Replaces the variables of `cfg` by registers and slots, and lays out its blocks.
pub(crate) fn allocate(cfg: &mut Cfg, order: &Order, runtime: &Runtime) {
    let (live, machine) = (Liveness::new(cfg, order), runtime.machine());
    let (hints, pressure) = (
        constraints::hints(machine, cfg, order),
        live.loop_pressure(cfg, order),
    );
    let room = (2 * cfg.instructions.len() + 8, 2 * cfg.operands.len() + 8);
    let instructions = std::mem::replace(&mut cfg.instructions, Vec::with_capacity(room.0));
    let operands = std::mem::replace(&mut cfg.operands, Vec::with_capacity(room.1));
    let allocatable = machine.constraints.allocatable(runtime);
    let mut allocator = Allocator {
        order,
        machine,
        live: &live,
        instructions: &instructions,
        operands: &operands,
        hints,
        pressure,
        allocatable,
        block: Cfg::ENTRY,
        position: 0,
        stamp: None,
        variables: vec![Variable::default(); cfg.classes.len()],
        holders: [None; RegSet::BITS as usize],
        free: allocatable,
        saved: Vec::new(),
        homes: Vec::with_capacity(8 * cfg.blocks.len()),
        boundaries: vec![Boundary::default(); cfg.blocks.len()],
        cfg,
    };
    for &label in &order.blocks {
        allocator.block(label);
    }
    allocator.connect();
    allocator.number_slots();
}

impl Allocator<'_> {
    fn block(&mut self, label: Label) {
        let extent = self.live.extents[label.index()].range();
        (self.block, self.position) = (label, extent.start as u32);
        let body = &self.instructions[self.cfg[label].body.range()];
        let first = self.cfg.instructions.len();
        self.enter(label);
        self.find_last_uses(label, body);
        for param in self.cfg[label].params() {
            self.release_if_dead(param);
        }
        for &instruction in body {
            self.position += 1;
            self.instruction(instruction);
        }
        self.position += 1;
        self.stamp = self.cfg[label].exit.debug_stamp.expand();
        self.terminator(label);
        self.stamp = None;
        self.cfg[label].body = Span::new(first, self.cfg.instructions.len());
        self.boundaries[label.index()].exit = self.take_state();
    }

    fn find_last_uses(&mut self, label: Label, body: &[Instruction]) {
        let block = &self.cfg[label];
        let lists = body
            .iter()
            .map(|instruction| instruction.args)
            .chain([block.exit.args]);
        for (args, position) in lists.zip(self.position + 1..) {
            for var in self.operands[args.range()]
                .iter()
                .filter_map(|arg| arg.var())
            {
                self.variables[var.index()].last_use = position;
            }
        }
        let beyond = self.position + body.len() as u32 + 2;
        for var in self
            .live
            .live_out(block.handler, self.order.successors(label))
        {
            self.variables[var.index()].last_use = beyond;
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
        self.stamp = stamp.expand();
        let args = &self.operands[args.range()];
        match op {
            Op::TailPoll => return,
            Op::Alloc | Op::Poll => {
                let roots = self.roots();
                return self.emit(op, Operand::None, &roots);
            }
            Op::PushTrap(handler) => {
                self.live
                    .live_in(handler)
                    .iter()
                    .for_each(|&(var, _)| self.save(var));
            }
            _ => {}
        }
        let asked = self.machine.constraints;
        let may_load = !matches!(op, Op::Init(_) | Op::Move);
        let placed = self.place(args, may_load, |index| {
            asked.needs_register(op, args, index)
        });
        let clobbers = asked.clobbers(op, args);
        self.vacate(clobbers, !clobbers & !Operand::registers(&placed));
        self.release_dead(args);
        let result = match result.var() {
            Some(local) if self.cfg.is_local(local) => {
                self.mark_saved(local);
                let slot = self.slot(local);
                self.release_if_dead(local);
                slot
            }
            Some(var) => {
                let reg = self.result_register(var, op, &placed);
                self.assign(var, reg);
                self.release_if_dead(var);
                Operand::Reg(reg)
            }
            None => Operand::None,
        };
        if op != Op::Move || result != placed[0] {
            self.emit(op, result, &placed);
        }
    }

    /// Where each argument is, once those that must be in registers are.
    fn place(
        &mut self,
        args: &[Operand],
        may_load: bool,
        needs: impl Fn(usize) -> bool,
    ) -> Operands {
        let held = args
            .iter()
            .filter_map(|arg| self.variables[arg.var()?.index()].reg);
        let mut locked = held.fold(0, |set, reg| set | reg.bit());
        let mut placed = Operands::new();
        for (index, &arg) in args.iter().enumerate() {
            let reg = match arg {
                Operand::Var(var) => self.variables[var.index()].reg.or_else(|| {
                    let allowed = self.registers_for(var) & !locked;
                    let worthwhile = may_load && !self.is_dead(var) && self.free & allowed != 0;
                    (worthwhile || needs(index)).then(|| self.reload(var, allowed))
                }),
                Operand::None => None,
                _ => needs(index).then(|| {
                    let class = constraints::registers_for(self.cfg.is_float(arg));
                    let reg = self.take_register(None, class & !locked);
                    self.emit(Op::Move, Operand::Reg(reg), &[arg]);
                    reg
                }),
            };
            locked |= reg.map_or(0, Reg::bit);
            placed.push(reg.map_or_else(|| self.locate(arg), Operand::Reg));
        }
        placed
    }

    fn result_register(&mut self, var: VReg, op: Op, args: &[Operand]) -> Reg {
        let (allowed, asked) = (self.registers_for(var), self.machine.constraints);
        let is_free = |reg: &Reg| self.free & allowed & reg.bit() != 0;
        let tied = asked
            .tied_arguments(op)
            .iter()
            .filter_map(|&index| match args[index] {
                Operand::Reg(reg) => Some(reg).filter(is_free),
                _ => None,
            });
        let tied: SmallVec<[Reg; 2]> = tied.collect();
        let hint = self.hint(var).filter(is_free);
        let is_flexible = asked.writes_anywhere(op);
        let preferred = (hint.filter(|reg| is_flexible || tied.contains(reg)))
            .or(tied.first().copied())
            .or(hint)
            .or(asked.natural_result(op));
        self.take_register(preferred, allowed)
    }

    fn terminator(&mut self, label: Label) {
        let exit = self.cfg[label].exit;
        let args = &self.operands[exit.args.range()];
        let mut placed = Operands::new();
        if exit.terminator.is_jump() {
            self.boundaries[label.index()].passed = exit.args;
        } else if let Some(registers) =
            constraints::argument_registers(self.machine, self.cfg, exit.terminator, args)
        {
            placed.extend(registers.into_iter().map(Operand::Reg));
            self.call(label, args, &placed);
        } else {
            let asked = self.machine.constraints;
            placed = self.place(args, true, |index| {
                asked.exit_needs_register(exit.terminator, args, index)
            });
            let first = args.first().and_then(|arg| arg.var());
            self.cfg[label].exit.consumes_first = first.is_some_and(|var| self.is_dead(var));
            self.release_dead(args);
        }
        self.cfg[label].exit.args = Span::append(&mut self.cfg.operands, placed);
    }

    /// Saves what outlives a call, and moves its arguments into `registers`.
    fn call(&mut self, label: Label, args: &[Operand], registers: &[Operand]) {
        let terminator = self.cfg[label].exit.terminator;
        let collects = terminator.external().is_none_or(|call| call.allocates);
        let kept = if collects {
            0
        } else {
            self.machine.registers.preserved_by_c
        };
        let sources = args.iter().map(|&arg| self.locate(arg));
        let moves: Moves = registers.iter().copied().zip(sources).collect();
        self.vacate(!kept, kept);
        self.release_dead(args);
        self.copy_at_once(moves);
        if collects && terminator.is_call() {
            let roots = self.roots();
            self.cfg[label].exit.live = Span::append(&mut self.cfg.operands, roots);
        }
    }

    fn emit(&mut self, op: Op, result: Operand, args: &[Operand]) {
        let args = Span::append(&mut self.cfg.operands, args.iter().copied());
        self.cfg.instructions.push(Instruction {
            op,
            result,
            args,
            stamp: self.stamp.into(),
        });
    }

    fn copy_at_once(&mut self, moves: Moves) {
        moves::sequence(moves, &self.machine.registers, |to, from| {
            self.emit(Op::Move, to, &[from])
        });
    }

    /// Every copy of every live value.
    fn roots(&mut self) -> Operands {
        let mut roots = Operands::new();
        for (reg, var) in self.held(WORDS) {
            if self.cfg.classes[var] == Class::Value {
                roots.push(Operand::Reg(reg));
            }
        }
        self.tidy_saved();
        for index in 0..self.saved.len() {
            let var = self.saved[index];
            if self.cfg.classes[var] == Class::Value {
                roots.push(self.slot(var));
            }
        }
        roots
    }

    /// Variables share a slot unless the stretches of code in which they are saved overlap.
    fn number_slots(&mut self) {
        let stretches = self.variables.iter().enumerate();
        let mut stretches: Vec<_> = stretches
            .filter_map(|(index, variable)| Some((variable.stretch?, index)))
            .collect();
        if stretches.is_empty() {
            return;
        }
        stretches.sort_unstable();
        let mut numbers = vec![0; self.variables.len()];
        let (mut busy, mut spare) = (BinaryHeap::new(), BinaryHeap::new());
        for ((start, end), index) in stretches {
            while let Some(&Reverse((_, slot))) = busy
                .peek()
                .filter(|top: &&Reverse<(u32, u32)>| top.0.0 < start)
            {
                busy.pop();
                spare.push(Reverse(slot));
            }
            let slot = spare.pop().map_or(self.cfg.slots, |slot| slot.0);
            self.cfg.slots = self.cfg.slots.max(slot + 1);
            busy.push(Reverse((end, slot)));
            numbers[index] = slot;
        }
        let results = self
            .cfg
            .instructions
            .iter_mut()
            .map(|instruction| &mut instruction.result);
        for operand in results.chain(&mut self.cfg.operands) {
            if let Operand::Slot(slot) = operand {
                *slot = numbers[*slot as usize];
            }
        }
    }
}

//! From an allocated graph to machine code.
//!
//! Any one instruction may use the two scratch registers. Frames have no frame pointer: a slot is
//! found from the stack pointer, whose depth the assembler tracks.

mod arithmetic;
mod branch;
mod call;
mod instruction;
mod kernel;
mod runtime;

use hashbrown::HashMap;
use windrow_ir::Program;

use crate::Runtime;
use crate::cfg::{Cfg, Label, Mode, Op, Operand, StampId};
use crate::x86::{
    Assembler, FLOAT_SCRATCH, MachineCode, Mark, RBP, RSP, Reg, Rm, SCRATCH, Size, opcode,
};
use runtime::Detour;
pub(crate) use runtime::{compare_stack, test_backtraces, unwind_to_handler};

const FUNCTION_ALIGNMENT: u8 = 16;

struct Emitter<'a> {
    cfg: &'a Cfg,
    runtime: &'a Runtime,
    asm: Assembler<'a>,
    /// The block being emitted, and the one that follows it.
    block: Label,
    next: Option<Label>,
    /// Whether control can run off the end of the code so far.
    falls_through: bool,
    /// Whether the function ever keeps anything in `rbp`.
    uses_rbp: bool,
    /// The reserved bytes of the minor heap that are still to be filled.
    unfilled: i32,
    detours: Vec<Detour<'a>>,
    tables: Vec<(Mark, Label)>,
    constants: Vec<(u64, Mark)>,
    constant_marks: HashMap<u64, Mark>,
}

fn mark(label: Label) -> Mark {
    Mark(label.as_u32())
}

pub(crate) fn emit<'a>(
    cfg: &'a Cfg,
    runtime: &'a Runtime,
    listed: Option<&'a Program>,
) -> MachineCode {
    let mut emitter = Emitter {
        cfg,
        runtime,
        asm: Assembler::new(cfg.blocks.len(), listed),
        block: Cfg::ENTRY,
        next: None,
        falls_through: true,
        uses_rbp: cfg.operands.contains(&Operand::Reg(RBP)),
        unfilled: 0,
        detours: Vec::new(),
        tables: Vec::new(),
        constants: Vec::new(),
        constant_marks: HashMap::new(),
    };
    for (index, &label) in cfg.layout.iter().enumerate() {
        (emitter.block, emitter.next) = (label, cfg.layout.get(index + 1).copied());
        emitter.block(label);
        // Here detours are near enough for short jumps, and in nothing's way.
        if !emitter.falls_through && !emitter.next.is_some_and(|next| cfg[next].in_loop) {
            emitter.flush_detours();
        }
    }
    emitter.flush_detours();
    emitter.data();
    let is_cold = cfg.options.cold || cfg.options.reduce_code_size;
    let frequency = cfg.blocks.values().map(|block| block.frequency).max();
    MachineCode {
        own_caches: cfg.own_caches,
        is_cold,
        frequency: frequency.unwrap_or_default(),
        ..emitter.asm.finish(if is_cold {
            1
        } else {
            FUNCTION_ALIGNMENT.into()
        })
    }
}

impl Emitter<'_> {
    fn frame_bytes(&self) -> i32 {
        8 * self.cfg.slots as i32
    }

    /// Whether the current block should be small and not fast.
    fn is_compact(&self) -> bool {
        let block = &self.cfg[self.block];
        block.cold || self.cfg.options.cold || self.cfg.options.reduce_code_size && !block.in_loop
    }

    fn block(&mut self, label: Label) {
        let block = &self.cfg[label];
        if block.is_tight && !block.cold {
            self.asm.align(FUNCTION_ALIGNMENT);
        }
        self.asm.bind(mark(label));
        self.asm.set_depth(if block.framed {
            self.frame_bytes() + block.stack_offset
        } else {
            0
        });
        self.falls_through = false;
        let mut body = self.cfg.body(label);
        while let [instruction, rest @ ..] = body {
            body = rest;
            self.asm.point = self.cfg.point_before(label, rest.len());
            self.stamp(instruction.stamp.expand());
            let args = self.cfg.args(instruction.args);
            match instruction.op {
                Op::Prologue => body = self.prologue(rest),
                Op::Alloc => self.allocate(args, rest),
                Op::Poll if rest.is_empty() && block.exit.terminator.is_jump() => {
                    return self.poll_and_jump(args, block.successors[0]);
                }
                Op::Load(chunk, mode)
                    if rest.is_empty()
                        && self.test_memory(
                            block,
                            instruction.result,
                            chunk,
                            address(mode, args),
                        ) =>
                {
                    return;
                }
                op => self.instruction(op, instruction.result, args),
            }
        }
        self.asm.point = self.cfg.end_of(label);
        self.stamp(block.exit.debug_stamp.expand());
        self.terminator(block);
    }

    fn stamp(&mut self, stamp: Option<StampId>) {
        self.asm.stamp(stamp.map(|id| self.cfg.stamps[id]));
    }

    /// Jump tables and float constants follow the code.
    fn data(&mut self) {
        if !self.constants.is_empty() || !self.tables.is_empty() {
            self.asm
                .align(if self.constants.is_empty() { 4 } else { 8 });
        }
        for &(bits, mark) in &self.constants {
            self.asm.bind(mark);
            self.asm.word(bits);
        }
        for &(table, label) in &self.tables {
            self.asm.bind(table);
            for &target in &self.cfg[label].successors {
                self.asm.table_entry(mark(target), table);
            }
        }
    }

    fn constant(&mut self, bits: u64) -> Rm {
        Rm::Local(*self.constant_marks.entry(bits).or_insert_with(|| {
            let mark = self.asm.mark();
            self.constants.push((bits, mark));
            mark
        }))
    }

    fn slot_offset(&self, slot: u32) -> i32 {
        self.asm.depth() - 8 * (slot as i32 + 1)
    }

    /// An operand as a register or memory. An integer or address goes to the scratch register.
    fn rm(&mut self, operand: Operand) -> Rm {
        match operand {
            Operand::Reg(reg) => Rm::Reg(reg),
            Operand::Slot(slot) => Rm::At(RSP, self.slot_offset(slot)),
            Operand::Cell(target) => Rm::Static(target, 0),
            Operand::Float(bits) => self.constant(bits),
            _ => Rm::Reg(self.in_register(operand, SCRATCH)),
        }
    }

    fn in_register(&mut self, operand: Operand, spare: Reg) -> Reg {
        if let Operand::Reg(reg) = operand {
            return reg;
        }
        self.load(spare, operand);
        spare
    }

    /// Leaves the flags alone.
    fn load(&mut self, to: Reg, from: Operand) {
        match (to.is_float(), from) {
            (true, Operand::Int(0) | Operand::Float(0)) => self.asm.op(opcode::XORPS, to, to),
            (false, Operand::Int(n)) => self.asm.load_constant(to, n),
            (false, Operand::Float(bits)) => self.asm.load_constant(to, bits as i64),
            (false, Operand::Address(target)) => self.asm.lea(to, Rm::Static(target, 0)),
            (_, Operand::None | Operand::Var(_)) => unreachable!("{from:?} has no place"),
            _ => {
                let from = self.rm(from);
                self.asm.load(to, from);
            }
        }
    }

    fn store(&mut self, to: Rm, from: Operand) {
        let from = match from {
            Operand::Float(bits) => Operand::Int(bits as i64),
            _ => from,
        };
        match from.immediate() {
            Some(n) => self.asm.store_constant(Size::Quad, to, n),
            None => {
                let from = self.in_register(from, SCRATCH);
                self.asm.store(to, from);
            }
        }
    }

    /// The scratch register of `reg`'s class.
    fn scratch_like(reg: Reg) -> Reg {
        if reg.is_float() {
            FLOAT_SCRATCH
        } else {
            SCRATCH
        }
    }
}

fn register(operand: Operand) -> Reg {
    match operand {
        Operand::Reg(reg) => reg,
        _ => unreachable!("{operand:?} was to be in a register"),
    }
}

fn address(Mode { scale, offset }: Mode, args: &[Operand]) -> Rm {
    match (args[0], args[1]) {
        (Operand::Address(target), _) => Rm::Static(target, offset),
        (base, Operand::None) => Rm::At(register(base), offset),
        (Operand::None, index) => Rm::Indexed(None, register(index), scale, offset),
        (base, index) => Rm::Indexed(Some(register(base)), register(index), scale, offset),
    }
}

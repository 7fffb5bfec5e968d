//! From an allocated graph to machine code: the part that every processor shares.
//!
//! Frames have no frame pointer: a slot is found from the stack pointer, whose depth the assembler tracks.

mod branch;
mod detour;

use hashbrown::HashMap;
use smallvec::SmallVec;
use windrow_ir::{Comparison, Sign};

use crate::Runtime;
use crate::cfg::{Block, Cfg, Exit, Instruction, Label, Op, Operand, StampId};
use crate::machine::{Assembler, Flexible, MachineCode, Mark, Reg, RegSet, Site};
use crate::target::{Names, Stub};
use detour::Detour;
pub(crate) use detour::{Errand, Sizes};

/// What a processor adds to its [`Emitter`].
pub(crate) trait Emit<'a, F: Flexible> {
    /// In bytes, for code that is not cold.
    const FUNCTION_ALIGNMENT: u8;
    const LOOP_ALIGNMENT: Option<u8>;

    /// Emits `first`, and perhaps more. Gives what is left, or nothing if it has done the terminator too.
    fn instructions(
        &mut self,
        first: &'a Instruction,
        rest: &'a [Instruction],
    ) -> Option<&'a [Instruction]>;

    fn terminator(&mut self, block: &'a Block);

    fn errand(&mut self, errand: Errand<'a>);

    /// What holds after two words are compared, if they are so related.
    fn condition(comparison: Comparison, sign: Sign) -> F::Condition;
}

pub(crate) struct Emitter<'a, F> {
    pub(crate) cfg: &'a Cfg,
    pub(crate) runtime: &'a Runtime,
    pub(crate) asm: Assembler<'a, F>,
    /// The block being emitted, and the one that follows it.
    pub(crate) block: Label,
    pub(crate) next: Option<Label>,
    /// Whether control can run off the end of the code so far.
    falls_through: bool,
    /// The registers that the function ever reads.
    pub(crate) used: RegSet,
    /// The reserved bytes of the minor heap that are still to be filled.
    pub(crate) unfilled: i32,
    detours: Vec<Detour<'a>>,
    tables: Vec<(Mark, Label)>,
    constants: Vec<(u64, Mark)>,
    constant_marks: HashMap<u64, Mark>,
}

pub(crate) fn mark(label: Label) -> Mark {
    Mark(label.as_u32())
}

pub(crate) fn register(operand: Operand) -> Reg {
    match operand {
        Operand::Reg(reg) => reg,
        _ => unreachable!("{operand:?} was to be in a register"),
    }
}

impl<'a, F: Flexible> Emitter<'a, F>
where
    Self: Emit<'a, F>,
{
    pub(crate) fn run(
        cfg: &'a Cfg,
        runtime: &'a Runtime,
        listed: Option<Names<'a>>,
    ) -> MachineCode {
        let mut emitter = Self {
            cfg,
            runtime,
            asm: Assembler::new(cfg.blocks.len(), runtime.far_calls, listed),
            block: Cfg::ENTRY,
            next: None,
            falls_through: true,
            used: Operand::registers(&cfg.operands),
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
        let alignment = if is_cold { 1 } else { Self::FUNCTION_ALIGNMENT };
        MachineCode {
            own_caches: cfg.own_caches,
            is_cold,
            frequency: frequency.unwrap_or_default(),
            ..emitter.asm.finish(alignment.into())
        }
    }

    pub(crate) fn frame_bytes(&self) -> i32 {
        8 * self.cfg.slots as i32
    }

    /// Whether the current block should be small and not fast.
    pub(crate) fn is_compact(&self) -> bool {
        let block = &self.cfg[self.block];
        block.cold || self.cfg.options.cold || self.cfg.options.reduce_code_size && !block.in_loop
    }

    fn block(&mut self, label: Label) {
        let block = &self.cfg[label];
        if let Some(bytes) = Self::LOOP_ALIGNMENT.filter(|_| block.is_tight && !block.cold) {
            self.asm.align(bytes);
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
            self.asm.point = self.cfg.point_before(label, rest.len());
            self.stamp(instruction.stamp.expand());
            let Some(left) = self.instructions(instruction, rest) else {
                return;
            };
            body = left;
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

    /// A word that holds these bits.
    pub(crate) fn constant(&mut self, bits: u64) -> Mark {
        *self.constant_marks.entry(bits).or_insert_with(|| {
            let mark = self.asm.mark();
            self.constants.push((bits, mark));
            mark
        })
    }

    /// The 32-bit distances from itself to each successor of the current block.
    pub(crate) fn jump_table(&mut self) -> Mark {
        let table = self.asm.mark();
        self.tables.push((table, self.block));
        table
    }

    pub(crate) fn slot_offset(&self, slot: u32) -> i32 {
        self.asm.depth() - 8 * (slot as i32 + 1)
    }

    pub(crate) fn root_codes(&self, roots: &[Operand]) -> SmallVec<[u16; 16]> {
        let numbered = self.runtime.machine().registers.roots.iter();
        let code = |&root: &Operand| match root {
            Operand::Slot(slot) => self.slot_offset(slot) as u16,
            _ => 2 * (numbered.clone().take_while(|&&it| it != register(root))).count() as u16 + 1,
        };
        let mut codes: SmallVec<[u16; 16]> = roots.iter().map(code).collect();
        codes.sort_unstable();
        codes
    }

    /// The first `pushed_roots` words of the stack are roots too.
    pub(crate) fn describe_call(&mut self, exit: &Exit, pushed_roots: u32, is_raise: bool) {
        let mut roots = self.root_codes(self.cfg.args(exit.live));
        roots.extend((0..pushed_roots).map(|index| 8 * index as u16));
        let site = Site::new(exit.stamp, is_raise);
        self.asm.describe_frame(&roots, None, site);
    }

    /// Counts the room for the blocks that `rest` fills before it allocates again, and gives the stub that reserves it.
    pub(crate) fn plan_allocation(&mut self, rest: &[Instruction]) -> (Stub, Sizes) {
        let own = rest
            .iter()
            .take_while(|instruction| instruction.op != Op::Alloc);
        let blocks = own.filter(|instruction| matches!(instruction.op, Op::Init(_)));
        let mut sizes: Sizes = blocks
            .map(|block| (block.args.range().len() - 1) as u8)
            .collect();
        sizes.reverse();
        let words: u32 = sizes.iter().map(|&size| u32::from(size) + 2).sum();
        self.unfilled = 8 * words as i32;
        (Stub::Allocate(words), sizes)
    }

    /// The registers that the first of these instructions save, in the order of their slots.
    pub(crate) fn saves(&self, instructions: &[Instruction]) -> SmallVec<[(u32, Reg); 12]> {
        let as_save = |it: &Instruction| match (it.result, self.cfg.args(it.args)) {
            (Operand::Slot(slot), &[Operand::Reg(reg)]) => Some((slot, reg)),
            _ => None,
        };
        let mut saves: SmallVec<[_; 12]> = instructions.iter().map_while(as_save).collect();
        // A local may be assigned twice, and the sort keeps the last assignment last.
        saves.sort_by_key(|save| save.0);
        saves
    }
}

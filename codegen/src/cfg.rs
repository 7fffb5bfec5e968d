//! The control-flow graph of one function, before and after register allocation.

mod builder;
mod frame;
mod hoist;
mod instruction;
mod kernel;
mod layout;
mod order;
mod poll;
mod print;
mod prune;
mod verify;

use std::fmt;
use std::ops::{Index, IndexMut, Range};

pub(crate) use builder::{Builder, Operands, Return};
use cranelift_entity::entity_impl;
pub(crate) use frame::SMALL_FRAME;
pub(crate) use instruction::{
    Arith, Chunk, Class, Exit, External, Function, Instruction, Mode, Op, Operand, Ordered, Single,
    Stored, Terminator, Test,
};
pub(crate) use kernel::{Kernel, Lanes, Step, VECTOR_BYTES, VECTORS};
pub(crate) use order::Order;
pub(crate) use print::Listing;
use smallvec::SmallVec;
pub(crate) use verify::Flaw;
use windrow_ir::stamp::{Frequency, Stamp};
use windrow_ir::{CodeId, EntityRef, PrimaryMap};

/// A basic block's name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Label(u32);
entity_impl!(Label, "L");

/// A virtual register.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct VReg(u32);
entity_impl!(VReg, "v");

/// A place in a graph's table of stamps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct StampId(u32);
entity_impl!(StampId, "stamp");

/// A place in a block: its start, then each instruction, then its terminator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Point {
    pub(crate) block: Label,
    step: u32,
}

impl Point {
    pub(crate) fn start(block: Label) -> Self {
        Self { block, step: 0 }
    }

    pub(crate) fn next(self) -> Self {
        let step = self.step + 1;
        Self { step, ..self }
    }
}

impl fmt::Display for Point {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.step {
            0 => write!(f, "block {}", self.block),
            step => write!(f, "instruction {step} of block {}", self.block),
        }
    }
}

/// A run of a pool's items.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Span {
    start: u32,
    end: u32,
}

impl Span {
    pub(crate) fn new(start: usize, end: usize) -> Self {
        Self {
            start: start as u32,
            end: end as u32,
        }
    }

    pub(crate) fn append<T>(pool: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Self {
        let start = pool.len();
        pool.extend(items);
        Self::new(start, pool.len())
    }

    pub(crate) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub(crate) fn is_empty(self) -> bool {
        self.start == self.end
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Block {
    /// Its parameters, which are consecutive virtual registers. Allocation removes them.
    pub(crate) params: Span,
    pub(crate) body: Span,
    pub(crate) exit: Exit,
    /// Where the terminator goes, with repeats.
    pub(crate) successors: SmallVec<[Label; 4]>,
    /// The innermost handler of this function that is installed on entry.
    pub(crate) handler: Option<Label>,
    pub(crate) is_handler: bool,
    /// Whether a collection can be added at its start, where no primitive is half done.
    pub(crate) can_collect: bool,
    /// Whether it rarely runs, and so is placed last and made small.
    pub(crate) cold: bool,
    pub(crate) frequency: Frequency,
    /// Whether it polls on its way back to a loop's header.
    pub(crate) polls_back_edge: bool,
    /// After register allocation, whether the frame exists on entry.
    pub(crate) framed: bool,
    /// After register allocation, the bytes pushed below the frame on entry.
    pub(crate) stack_offset: i32,
    /// Whether a jump back can reach it.
    pub(crate) starts_loop: bool,
    /// Whether that loop has no call and no loop in it.
    pub(crate) is_tight: bool,
    pub(crate) in_loop: bool,
}

impl Block {
    pub(crate) fn new(params: Span) -> Self {
        Self {
            params,
            body: Span::default(),
            exit: Exit {
                terminator: Terminator::Never,
                args: Span::default(),
                callees: Span::default(),
                live: Span::default(),
                consumes_first: false,
                stamp: Stamp::default(),
                debug_stamp: None.into(),
            },
            successors: SmallVec::new(),
            handler: None,
            is_handler: false,
            can_collect: false,
            cold: false,
            frequency: Frequency::UNKNOWN,
            polls_back_edge: false,
            framed: false,
            stack_offset: 0,
            starts_loop: false,
            is_tight: false,
            in_loop: false,
        }
    }

    pub(crate) fn params(&self) -> impl ExactSizeIterator<Item = VReg> + use<> {
        self.params.range().map(VReg::new)
    }
}

/// Choices that hold for a whole function.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct CodegenOptions {
    /// It runs once, so outside loops small code beats fast code.
    pub(crate) reduce_code_size: bool,
    /// It never returns, so all of it is small and it is placed apart.
    pub(crate) cold: bool,
    /// Its loops are short and must not be interrupted.
    pub(crate) never_poll: bool,
    /// Each of its safe points enters the runtime.
    pub(crate) stress: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Cfg {
    pub(crate) blocks: PrimaryMap<Label, Block>,
    pub(crate) instructions: Vec<Instruction>,
    pub(crate) operands: Vec<Operand>,
    pub(crate) callees: Vec<CodeId>,
    pub(crate) kernels: Vec<Kernel>,
    pub(crate) stamps: PrimaryMap<StampId, Stamp>,
    pub(crate) classes: PrimaryMap<VReg, Class>,
    /// The variables that are assigned many times, and live in the frame.
    pub(crate) locals: Span,
    pub(crate) options: CodegenOptions,
    /// Whether it uses effect handlers on a runtime that has none.
    pub(crate) uses_effects: bool,
    /// How many `Target::OwnCache`s it has.
    pub(crate) own_caches: u32,
    /// After register allocation, the reachable blocks in the order of their code.
    pub(crate) layout: Vec<Label>,
    /// After register allocation, the words of the frame.
    pub(crate) slots: u32,
    /// After register allocation, the most bytes that it ever has below the return address.
    pub(crate) deepest: i32,
}

impl Cfg {
    /// Where the function starts. Nothing jumps to it.
    pub(crate) const ENTRY: Label = Label(0);

    pub(crate) fn body(&self, label: Label) -> &[Instruction] {
        &self.instructions[self[label].body.range()]
    }

    pub(crate) fn instruction_at(&self, point: Point) -> Option<&Instruction> {
        let index = point.step.checked_sub(1)?;
        self.body(point.block).get(index as usize)
    }

    /// The point that has so many of a block's instructions after it, and then the terminator.
    pub(crate) fn point_before(&self, block: Label, rest: usize) -> Point {
        let step = (self.body(block).len() - rest) as u32;
        Point { block, step }
    }

    pub(crate) fn end_of(&self, block: Label) -> Point {
        self.point_before(block, 0).next()
    }

    pub(crate) fn args(&self, span: Span) -> &[Operand] {
        &self.operands[span.range()]
    }

    /// The handler that a block installs.
    pub(crate) fn pushed_handler(&self, label: Label) -> Option<Label> {
        match self.body(label).last()?.op {
            Op::PushTrap(handler) => Some(handler),
            _ => None,
        }
    }

    pub(crate) fn is_local(&self, var: VReg) -> bool {
        self.locals.range().contains(&var.index())
    }

    /// A block to stand on the edge between two others. The caller redirects the edge.
    pub(crate) fn split_edge(&mut self, from: Label, to: Label, body: Span) -> Label {
        let mut block = Block::new(Span::default());
        block.body = body;
        block.exit.terminator = Terminator::Always;
        block.successors.push(to);
        block.handler = self[to].handler;
        block.cold = self[from].cold || self[to].cold;
        block.frequency = self[from].frequency.min(self[to].frequency);
        block.in_loop = self[from].in_loop && self[to].in_loop;
        self.blocks.push(block)
    }

    /// Whether an exception can leave a block.
    pub(crate) fn can_raise(&self, label: Label) -> bool {
        self[label].exit.terminator.can_raise()
            || self
                .body(label)
                .iter()
                .any(|instruction| instruction.op.can_raise())
    }

    pub(crate) fn is_float(&self, operand: Operand) -> bool {
        match operand {
            Operand::Var(var) => self.classes[var] == Class::Float,
            Operand::Reg(reg) => reg.is_float(),
            Operand::Float(_) => true,
            _ => false,
        }
    }
}

impl Index<Label> for Cfg {
    type Output = Block;
    fn index(&self, label: Label) -> &Block {
        &self.blocks[label]
    }
}

impl IndexMut<Label> for Cfg {
    fn index_mut(&mut self, label: Label) -> &mut Block {
        &mut self.blocks[label]
    }
}

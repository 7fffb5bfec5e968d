//! Splits a function into blocks, and replaces its stack by slots, one for each push.
//!
//! Stacks form a tree of slots, so a block's is one id however deep it is. The compiler's paths
//! always meet with the very same slots: only assignments and the accumulator differ between them.

use std::ops::Range;

use windrow_ir::Name;
use windrow_ir::graph::postorder;

use crate::debug::{Home, Variable};
use crate::instruction::{CodeSection, Instruction, Op, Pc};
use crate::layout::{Function, Role};
use crate::{Damage, Error};

pub(super) type BlockId = u32;
pub(super) type SlotId = u32;

/// The accumulator is treated as an assigned slot. As the top of a stack, it means an empty one.
pub(super) const ACCUMULATOR: SlotId = 0;
const NOWHERE: BlockId = BlockId::MAX;
const RETURN_WORDS: u32 = 3;
const TRAP_WORDS: u32 = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Content {
    Value,
    Return,
    Trap,
}

#[derive(Clone, Copy)]
pub(super) struct Slot<'a> {
    below: SlotId,
    depth: u32,
    content: Content,
    pub(super) is_assigned: bool,
    pub(super) is_read: bool,
    pub(super) name: Option<&'a Name>,
}

pub(super) struct Step {
    pub(super) instruction: Instruction,
    /// The first slot that it pushes. Any others follow.
    pub(super) pushed: SlotId,
    /// The slots that it reads, or the one that it assigns. A unit's last pop reads what it drops.
    operands: Range<u32>,
}

pub(super) struct Block {
    steps: Range<u32>,
    successors: Range<u32>,
    /// The stack on entry, once an edge has reached it.
    top: Option<SlotId>,
    /// The innermost handler that is pushed while it runs.
    pub(super) handler: Option<BlockId>,
    pub(super) is_handler: bool,
}

/// A function's blocks. The first is its entry, and its first parameter is in slot `arity`.
pub(super) struct Graph<'a> {
    pub(super) arity: u32,
    pub(super) blocks: Vec<Block>,
    /// The reachable blocks, in reverse postorder.
    pub(super) order: Vec<BlockId>,
    pub(super) slots: Vec<Slot<'a>>,
    steps: Vec<Step>,
    edges: Vec<BlockId>,
    operands: Vec<SlotId>,
}

fn widen(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

impl<'a> Graph<'a> {
    pub(super) fn new(
        code: &CodeSection,
        function: &Function,
        variables: &'a [Variable],
    ) -> Result<Self, Error> {
        let words = (function.end - function.start) as usize;
        let mut graph = Self {
            arity: 0,
            blocks: Vec::with_capacity(words / 8 + 1),
            order: Vec::new(),
            slots: Vec::with_capacity(words / 2 + 2),
            steps: Vec::with_capacity(words),
            edges: Vec::new(),
            operands: Vec::with_capacity(words),
        };
        graph.split(code, function)?;
        graph
            .sort()
            .map_err(|block| code.damaged(graph.last(block).pc, Damage::Jump))?;
        graph.arity = match (function.role, graph.steps[0].instruction.op) {
            (Role::Initialiser, _) => 0,
            (_, Op::Grab(more)) => more + 1,
            _ => 1,
        };
        Stack {
            graph: &mut graph,
            path: Vec::new(),
            variables,
        }
        .run(code)?;
        Ok(graph)
    }

    pub(super) fn steps(&self, block: BlockId) -> &[Step] {
        &self.steps[widen(&self.blocks[block as usize].steps)]
    }

    /// Whether nothing follows a step but the store of its unit's block.
    fn ends_unit(&self, step: usize) -> bool {
        (self.steps.get(step + 1))
            .is_some_and(|next| matches!(next.instruction.op, Op::SetGlobal(_)))
    }

    fn last(&self, block: BlockId) -> Instruction {
        self.steps[self.blocks[block as usize].steps.end as usize - 1].instruction
    }

    /// The next block, if control can fall into it, and then the targets of the last instruction.
    pub(super) fn successors(&self, block: BlockId) -> &[BlockId] {
        &self.edges[widen(&self.blocks[block as usize].successors)]
    }

    pub(super) fn operands(&self, step: &Step) -> &[SlotId] {
        &self.operands[widen(&step.operands)]
    }

    fn split(&mut self, code: &CodeSection, function: &Function) -> Result<(), Error> {
        const TARGET: BlockId = NOWHERE - 1;
        let mut block_at = vec![NOWHERE; (function.end - function.start) as usize];
        let place = |pc: Pc| pc.wrapping_sub(function.start) as usize;
        let mut pc = function.start;
        while pc < function.end {
            let instruction = code.decode(pc)?;
            if instruction.op.ends_block() {
                for target in code.targets(instruction.op) {
                    *block_at
                        .get_mut(place(target))
                        .ok_or_else(|| code.damaged(pc, Damage::Jump))? = TARGET;
                }
            }
            self.steps.push(Step {
                instruction,
                pushed: ACCUMULATOR,
                operands: 0..0,
            });
            pc = instruction.next;
        }

        let mut has_ended = true;
        for (index, step) in (0..).zip(&self.steps) {
            let at = &mut block_at[place(step.instruction.pc)];
            if has_ended || *at == TARGET {
                *at = self.blocks.len() as BlockId;
                self.blocks.push(Block {
                    steps: index..index,
                    successors: 0..0,
                    top: None,
                    handler: None,
                    is_handler: false,
                });
            }
            if let Some(block) = self.blocks.last_mut() {
                block.steps.end += 1;
            }
            has_ended = step.instruction.op.ends_block();
        }

        for block in 0..self.blocks.len() as BlockId {
            let (op, start) = (self.last(block).op, self.edges.len() as u32);
            self.edges.extend(op.falls_through().then_some(block + 1));
            self.edges
                .extend(code.targets(op).map(|target| block_at[place(target)]));
            self.blocks[block as usize].successors = start..self.edges.len() as u32;
        }
        Ok(())
    }

    /// Fails with a block that has an edge to the entry, or to no block.
    fn sort(&mut self) -> Result<(), BlockId> {
        let mut seen = vec![false; self.blocks.len()];
        let is_new = |block: BlockId| {
            seen.get_mut(block as usize)
                .is_some_and(|it| !std::mem::replace(it, true))
        };
        let mut order = postorder([0], is_new, |block| {
            self.successors(block).iter().copied().rev()
        });
        let is_stray = |&next: &BlockId| next == 0 || next as usize >= self.blocks.len();
        if let Some(&block) = order
            .iter()
            .rfind(|&&block| self.successors(block).iter().any(is_stray))
        {
            return Err(block);
        }
        order.reverse();
        self.order = order;
        Ok(())
    }
}

/// Runs the stack machine on slots.
struct Stack<'g, 'a> {
    graph: &'g mut Graph<'a>,
    /// The current stack, from the bottom.
    path: Vec<SlotId>,
    variables: &'a [Variable],
}

impl Stack<'_, '_> {
    fn run(mut self, code: &CodeSection) -> Result<(), Error> {
        let accumulator = Slot {
            below: ACCUMULATOR,
            depth: 0,
            content: Content::Value,
            is_assigned: true,
            is_read: true,
            name: None,
        };
        self.graph.slots.push(accumulator);
        self.push(Content::Value, self.graph.arity);
        self.graph.blocks[0].top = Some(self.top());
        for position in 0..self.graph.order.len() {
            let block = self.graph.order[position];
            let Block {
                ref steps,
                top,
                handler,
                ..
            } = self.graph.blocks[block as usize];
            let steps = widen(steps);
            self.restore(top.unwrap_or(ACCUMULATOR));
            let first = self.graph.steps[steps.start].instruction.pc;
            let mut variable = self
                .variables
                .partition_point(|variable| variable.pc < first);
            for step in steps {
                let pc = self.graph.steps[step].instruction.pc;
                variable = self.name(variable, pc);
                self.step(step, handler)
                    .map_err(|damage| code.damaged(pc, damage))?;
            }
            self.leave(block)
                .map_err(|damage| code.damaged(self.graph.last(block).pc, damage))?;
        }
        Ok(())
    }

    fn top(&self) -> SlotId {
        self.path.last().copied().unwrap_or(ACCUMULATOR)
    }

    fn restore(&mut self, mut slot: SlotId) {
        let slots = &self.graph.slots;
        self.path
            .resize(slots[slot as usize].depth as usize, ACCUMULATOR);
        for entry in self.path.iter_mut().rev() {
            if std::mem::replace(entry, slot) == slot {
                break;
            }
            slot = slots[slot as usize].below;
        }
    }

    /// Names the slots of the variables at `pc`, which start at `next`, and moves past them.
    #[inline]
    fn name(&mut self, mut next: usize, pc: Pc) -> usize {
        while let Some(variable) = self
            .variables
            .get(next)
            .filter(|variable| variable.pc <= pc)
        {
            if let Home::Stack { position, depth } = variable.home
                && depth as usize == self.path.len()
                && let Some(&slot) = self.path.get((position as usize).wrapping_sub(1))
            {
                self.graph.slots[slot as usize].name = Some(&variable.name);
            }
            next += 1;
        }
        next
    }

    #[inline]
    fn push(&mut self, content: Content, count: u32) {
        for _ in 0..count {
            let (below, depth) = (self.top(), self.path.len() as u32 + 1);
            self.path.push(self.graph.slots.len() as SlotId);
            self.graph.slots.push(Slot {
                below,
                depth,
                content,
                is_assigned: false,
                is_read: false,
                name: None,
            });
        }
    }

    #[inline]
    fn peek(&self, content: Content, distance: u32) -> Result<SlotId, Damage> {
        let slot = self.path.iter().rev().nth(distance as usize).copied();
        slot.filter(|&slot| self.graph.slots[slot as usize].content == content)
            .ok_or(Damage::Stack)
    }

    #[inline]
    fn pop(&mut self, content: Content) -> Result<SlotId, Damage> {
        let slot = self.peek(content, 0)?;
        self.path.pop();
        Ok(slot)
    }

    fn discard(&mut self, content: Content, count: u32) -> Result<(), Damage> {
        (0..count).try_for_each(|_| self.pop(content).map(drop))
    }

    #[inline]
    fn step(&mut self, index: usize, handler: Option<BlockId>) -> Result<(), Damage> {
        let Instruction { pushes, op, .. } = self.graph.steps[index].instruction;
        let (pushed, start) = (
            self.graph.slots.len() as SlotId,
            self.graph.operands.len() as u32,
        );
        self.push(Content::Value, pushes.into());
        if op
            .frame()
            .is_some_and(|frame| frame as usize != self.path.len() || handler.is_some())
        {
            return Err(Damage::Stack);
        }
        for _ in 0..op.popped() {
            let slot = self.pop(Content::Value)?;
            self.graph.operands.push(slot);
        }
        match op {
            Op::Access(distance) | Op::Assign(distance) => {
                let slot = self.peek(Content::Value, distance)?;
                self.graph.slots[slot as usize].is_assigned |= matches!(op, Op::Assign(_));
                self.graph.operands.push(slot);
            }
            // Leaving an expression early drops the frames of the calls that it was preparing.
            Op::Pop(count) => {
                for _ in 0..count {
                    let slot = self
                        .pop(Content::Value)
                        .or_else(|_| self.pop(Content::Return))?;
                    if self.graph.ends_unit(index) {
                        self.graph.operands.push(slot);
                    }
                }
            }
            Op::PushReturn => self.push(Content::Return, RETURN_WORDS),
            Op::Apply { framed: true, .. } => self.discard(Content::Return, RETURN_WORDS)?,
            Op::PopTrap => self.discard(Content::Trap, TRAP_WORDS)?,
            Op::Closures {
                functions,
                recursive: true,
                ..
            } => self.push(Content::Value, functions),
            Op::SetGlobal(_) if handler.is_some() => return Err(Damage::Stack),
            Op::Grab(_) if index == 0 && self.graph.arity > 0 => {}
            Op::Grab(_) | Op::Restart | Op::Stop => return Err(Damage::Misplaced),
            _ => {}
        }
        for &slot in &self.graph.operands[start as usize..] {
            self.graph.slots[slot as usize].is_read = true;
        }
        let step = &mut self.graph.steps[index];
        (step.pushed, step.operands) = (pushed, start..self.graph.operands.len() as u32);
        Ok(())
    }

    fn leave(&mut self, block: BlockId) -> Result<(), Damage> {
        let mut handler = self.graph.blocks[block as usize].handler;
        let mut edges = widen(&self.graph.blocks[block as usize].successors);
        match self.graph.last(block).op {
            Op::PushTrap(_) => {
                edges.end -= 1;
                let target = self.graph.edges[edges.end];
                if self.graph.blocks[target as usize].top.is_some() {
                    return Err(Damage::Jump);
                }
                self.reach(target, handler)?;
                self.graph.blocks[target as usize].is_handler = true;
                self.push(Content::Trap, TRAP_WORDS);
                handler = Some(target);
            }
            Op::PopTrap => {
                handler = handler.and_then(|inner| self.graph.blocks[inner as usize].handler)
            }
            _ => {}
        }
        edges.try_for_each(|edge| self.reach(self.graph.edges[edge], handler))
    }

    fn reach(&mut self, target: BlockId, handler: Option<BlockId>) -> Result<(), Damage> {
        let top = self.top();
        let target = &mut self.graph.blocks[target as usize];
        if target.is_handler {
            return Err(Damage::Jump);
        }
        if *target.top.get_or_insert(top) != top {
            return Err(Damage::Join);
        }
        target.handler = handler;
        Ok(())
    }
}

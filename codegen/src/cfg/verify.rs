//! Checks an allocated graph: its edges, its handlers, its frame and its stack offsets.

use windrow_ir::{EntitySet, SecondaryMap};

use super::{Cfg, Label, Op, Operand, Terminator};

/// What is wrong with a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Flaw {
    #[error("it is laid out twice, or the entry is not first")]
    Layout,
    #[error("it has no terminator")]
    Unfinished,
    #[error("its terminator cannot have {0} successors")]
    SuccessorCount(usize),
    #[error("it has no predecessor")]
    Unreachable,
    #[error("it goes to {0}, which is the entry, a handler or not laid out")]
    BadSuccessor(Label),
    #[error("it pushes or raises to {0}, which is not a handler")]
    NotHandler(Label),
    #[error("it pops a handler that it does not have")]
    NothingToPop,
    #[error("it goes to {0} with another handler than that block expects")]
    HandlerDiffers(Label),
    #[error("it goes to {0} with another stack offset than that block expects")]
    OffsetDiffers(Label),
    #[error("it goes to {0} with or without a frame, where that block expects the opposite")]
    FrameDiffers(Label),
    #[error("it makes the frame twice, or uses a frame that is not there")]
    Frame,
    #[error("it leaves the function with something still on the stack")]
    StackNotEmpty,
    #[error("it has an operand with no register or slot")]
    Unallocated,
}

/// The stack at some point.
#[derive(Clone, Copy)]
struct Stack {
    framed: bool,
    offset: i32,
    handler: Option<Label>,
}

fn require(holds: bool, flaw: Flaw) -> Result<(), Flaw> {
    holds.then_some(()).ok_or(flaw)
}

impl Cfg {
    /// The handler of this function that an exception from this block can reach.
    pub(crate) fn exception_successor(&self, label: Label) -> Option<Label> {
        self[label].handler.filter(|_| self.can_raise(label))
    }

    /// The blocks that can go to each block, normally or by an exception, in the order of layout.
    pub(crate) fn predecessors(&self) -> SecondaryMap<Label, Vec<Label>> {
        let mut predecessors = SecondaryMap::<Label, Vec<Label>>::new();
        for &label in &self.layout {
            for next in self[label]
                .successors
                .iter()
                .copied()
                .chain(self.exception_successor(label))
            {
                if predecessors[next].last() != Some(&label) {
                    predecessors[next].push(label);
                }
            }
        }
        predecessors
    }

    pub(crate) fn verify(&self) -> Result<(), (Label, Flaw)> {
        let mut laid_out = EntitySet::new();
        for (index, &label) in self.layout.iter().enumerate() {
            let is_in_place = laid_out.insert(label) && (index == 0) == (label == Self::ENTRY);
            require(is_in_place, Flaw::Layout).map_err(|flaw| (label, flaw))?;
        }
        let predecessors = self.predecessors();
        self.layout.iter().try_for_each(|&label| {
            // On OCaml 4, even a block that cannot raise may overflow the stack into a handler.
            let is_entered = label == Self::ENTRY || self[label].is_handler;
            require(
                is_entered || !predecessors[label].is_empty(),
                Flaw::Unreachable,
            )
            .and_then(|()| self.verify_block(label, &laid_out))
            .map_err(|flaw| (label, flaw))
        })
    }

    fn verify_block(&self, label: Label, laid_out: &EntitySet<Label>) -> Result<(), Flaw> {
        let block = &self[label];
        let is_handler = |it| {
            require(
                laid_out.contains(it) && self[it].is_handler,
                Flaw::NotHandler(it),
            )
        };
        block.handler.map_or(Ok(()), is_handler)?;
        let mut stack = Stack {
            framed: block.framed,
            offset: block.stack_offset,
            handler: block.handler,
        };
        for instruction in self.body(label) {
            self.verify_operands(&[instruction.result], stack)?;
            self.verify_operands(self.args(instruction.args), stack)?;
            match instruction.op {
                Op::Prologue | Op::Epilogue => {
                    stack.framed ^= true;
                    require(
                        stack.framed == (instruction.op == Op::Prologue),
                        Flaw::Frame,
                    )?;
                }
                Op::StackCheck => require(!stack.framed, Flaw::Frame)?,
                Op::PushTrap(handler) => {
                    is_handler(handler)?;
                    self.verify_edge(handler, stack)?;
                    stack.handler = Some(handler);
                }
                Op::PopTrap => {
                    stack.handler = self[stack.handler.ok_or(Flaw::NothingToPop)?].handler
                }
                _ => {}
            }
            stack.offset += instruction.op.stack_effect();
            require(stack.framed || stack.offset == 0, Flaw::Frame)?;
        }

        let exit = &block.exit;
        self.verify_operands(self.args(exit.args), stack)?;
        self.verify_operands(self.args(exit.live), stack)?;
        stack.offset -= exit
            .terminator
            .external()
            .map_or(0, |call| 8 * call.pushed as i32);
        let counts = match exit.terminator {
            Terminator::Never => return Err(Flaw::Unfinished),
            Terminator::Return | Terminator::TailCall(_) => {
                require(!stack.framed, Flaw::StackNotEmpty)?;
                0..=0
            }
            Terminator::Call(_) => {
                require(stack.framed, Flaw::Frame)?;
                0..=1
            }
            Terminator::Raise(_) | Terminator::CallNoReturn(_) | Terminator::Invalid => 0..=0,
            Terminator::Always | Terminator::TailCallSelf | Terminator::External(_) => 1..=1,
            Terminator::ParityTest | Terminator::TruthTest | Terminator::Probe(_) => 2..=2,
            Terminator::IntTest(_) => 3..=3,
            Terminator::FloatTest => 4..=4,
            Terminator::Switch => 1..=usize::MAX,
        };
        let count = block.successors.len();
        require(counts.contains(&count), Flaw::SuccessorCount(count))?;
        block.successors.iter().try_for_each(|&next| {
            let is_ordinary =
                laid_out.contains(next) && next != Self::ENTRY && !self[next].is_handler;
            require(is_ordinary, Flaw::BadSuccessor(next))?;
            self.verify_edge(next, stack)
        })
    }

    fn verify_edge(&self, to: Label, stack: Stack) -> Result<(), Flaw> {
        require(self[to].handler == stack.handler, Flaw::HandlerDiffers(to))?;
        require(
            self[to].stack_offset == stack.offset,
            Flaw::OffsetDiffers(to),
        )?;
        require(self[to].framed == stack.framed, Flaw::FrameDiffers(to))
    }

    fn verify_operands(&self, operands: &[Operand], stack: Stack) -> Result<(), Flaw> {
        operands.iter().try_for_each(|operand| match *operand {
            Operand::Var(_) => Err(Flaw::Unallocated),
            Operand::Slot(slot) => require(stack.framed && slot < self.slots, Flaw::Frame),
            _ => Ok(()),
        })
    }
}

//! Operands, instructions and terminators.

use cranelift_entity::packed_option::PackedOption;
use windrow_ir::stamp::Stamp;
use windrow_ir::{Comparison, FloatOp, FloatUnaryOp, RaiseKind, Sign, Symbol};

use super::{Label, Span, StampId, VReg};
use crate::machine::{Reg, RegSet};
use crate::target::{Foreign, Target};

/// What a virtual register holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    /// Perhaps a pointer into the heap.
    Value,
    /// A word that the collector need not see, which may be a tagged integer.
    Int,
    Float,
}

/// An argument or result. Register allocation replaces each `Var` by a `Reg` or a `Slot`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Operand {
    None,
    Var(VReg),
    Reg(Reg),
    /// A word of the frame, counted down from the return address.
    Slot(u32),
    Int(i64),
    /// A float's bits.
    Float(u64),
    Address(Target),
    /// What a root holds. It stays the same while it is in use, and so is never spilled.
    Cell(Target),
}

impl Operand {
    pub(crate) fn var(self) -> Option<VReg> {
        match self {
            Self::Var(var) => Some(var),
            _ => None,
        }
    }

    pub(crate) fn registers(operands: &[Self]) -> RegSet {
        operands.iter().fold(0, |set, operand| match operand {
            Self::Reg(reg) => set | reg.bit(),
            _ => set,
        })
    }

    /// The constant, if it fits in 32 bits.
    pub(crate) fn immediate(self) -> Option<i32> {
        match self {
            Self::Int(n) => n.try_into().ok(),
            _ => None,
        }
    }
}

/// The address `base + index * scale + offset`, whose registers are the first two arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Mode {
    pub(crate) scale: u8,
    pub(crate) offset: i32,
}

/// The size and extension of a piece of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Chunk {
    U8,
    I8,
    U16,
    I16,
    U32,
    /// Or, in a float register, a 32-bit float.
    I32,
    /// 64 bits, of any class.
    Word,
}

/// A conversion to or from a 32-bit float, which is the low half of a float register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Single {
    Widen,
    Narrow,
    OfInt,
}

/// Arithmetic on two words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Arith {
    Add,
    Sub,
    Mul,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Sar,
    Ror,
    /// The high word of the signed product.
    MulHigh,
    /// The operands are never the least word and -1.
    Div,
    Mod,
}

impl Arith {
    pub(crate) fn shifts(self) -> bool {
        matches!(self, Self::Shl | Self::Shr | Self::Sar | Self::Ror)
    }

    pub(crate) fn commutes(self) -> bool {
        matches!(
            self,
            Self::Add | Self::Mul | Self::And | Self::Or | Self::Xor | Self::MulHigh
        )
    }
}

/// A question about one or two arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Test {
    Int(Comparison, Sign),
    Float(Comparison),
    /// Whether the first is odd.
    Odd,
}

/// What is known of the value that a store writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Stored {
    /// It is an integer or static data.
    NotYoung,
    /// It is likely to be a pointer.
    Pointer,
    Unknown,
}

/// An access that other domains must see in order, by OCaml's memory model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Ordered {
    AtomicLoad,
    /// Of a block's tag, which may say that a lazy value's field is ready.
    TagLoad,
    /// Of an integer, to a field that is initialised already.
    Assignment,
    /// Likewise of any value, where the collector needs no barrier.
    Publication,
}

impl Ordered {
    /// The same access with no order.
    pub(crate) fn plain(self, mode: Mode) -> Op {
        match self {
            Self::AtomicLoad => Op::Load(Chunk::Word, mode),
            Self::TagLoad => Op::Load(Chunk::U8, mode),
            Self::Assignment | Self::Publication => Op::Store(Chunk::Word, mode),
        }
    }
}

/// An instruction that goes on to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    /// Copies bits, between classes too. Only this can define a local.
    Move,
    /// Computes an address, or any such sum, and does not read it.
    Address(Mode),
    Load(Chunk, Mode),
    /// Stores the third argument: to initialise a field, or where the memory model does not apply.
    Store(Chunk, Mode),
    Ordered(Ordered, Mode),
    /// Stores the third argument with the write barrier.
    Modify(Stored, Mode),
    Arith(Arith),
    /// Shifts the second argument first. Only a machine's own selection makes this and the next.
    Shifted {
        op: Arith,
        shift: Arith,
        count: u8,
    },
    /// Adds to the first argument, or subtracts from it, the product of the two other integers.
    Accumulate(Arith),
    /// Extends the low part of a word.
    Extend(Chunk),
    ByteSwap,
    /// 1 if the test holds, and otherwise 0.
    Set(Test),
    /// The third argument if the test, which is not on floats, holds, and otherwise the fourth.
    Select(Test),
    /// -1, 0 or 1, as two signed words compare.
    Order,
    FloatArith(FloatOp),
    FloatUnary(FloatUnaryOp),
    FloatOfInt,
    IntOfFloat,
    Single(Single),
    /// A field of the domain state.
    LoadState(i32),
    /// An argument or result that no register is left for.
    LoadOverflow(u32),
    StoreOverflow(u32),
    /// The address of the root that holds this thread's state, or 0.
    LoadThreadRoot,
    StoreThreadRoot,
    /// Does nothing, but its argument stays a root until here.
    Keep,
    /// Eases a busy wait.
    Pause,
    /// Pushes an argument of the C call that ends the block.
    Push,
    /// Reserves room for every `Init` up to the next `Alloc`. Its arguments become the roots.
    Alloc,
    /// Fills a block of this tag with its arguments.
    Init(u8),
    /// The address of so many new bytes of the minor heap, or 0 if that would take a collection.
    Reserve,
    /// Runs one of the graph's kernels.
    Kernel {
        index: u32,
        addresses: u8,
    },
    /// Its arguments become the roots.
    Poll,
    /// A poll before a call, which is needed only if the function has not allocated.
    TailPoll,
    /// Installs a handler, as the last instruction of a block.
    PushTrap(Label),
    /// Removes the innermost handler, as the last instruction of a block.
    PopTrap,
    /// Grows the stack unless the frame fits.
    StackCheck,
    /// Allocates the frame.
    Prologue,
    /// Frees the frame.
    Epilogue,
}

impl Op {
    /// Whether it can be dropped when its result is unused.
    pub(crate) fn is_pure(self) -> bool {
        !matches!(
            self,
            Self::Store(..)
                | Self::Ordered(
                    Ordered::AtomicLoad | Ordered::Assignment | Ordered::Publication,
                    _
                )
                | Self::Modify(..)
                | Self::StoreOverflow(_)
                | Self::StoreThreadRoot
                | Self::Keep
                | Self::Pause
                | Self::Push
                | Self::Alloc
                | Self::Reserve
                | Self::Kernel { .. }
                | Self::Poll
                | Self::TailPoll
                | Self::PushTrap(_)
                | Self::PopTrap
                | Self::StackCheck
                | Self::Prologue
                | Self::Epilogue
        )
    }

    /// Whether its first two arguments are a base and an index.
    pub(crate) fn has_address(self) -> bool {
        matches!(
            self,
            Self::Address(_)
                | Self::Load(..)
                | Self::Store(..)
                | Self::Ordered(..)
                | Self::Modify(..)
        )
    }

    /// Whether the collector can run here.
    pub(crate) fn is_safepoint(self) -> bool {
        matches!(self, Self::Alloc | Self::Poll | Self::TailPoll)
    }

    /// Whether a signal handler or a full stack can raise here.
    pub(crate) fn can_raise(self) -> bool {
        self.is_safepoint() || self == Self::StackCheck
    }

    /// How many bytes it pushes.
    pub(crate) fn stack_effect(self) -> i32 {
        match self {
            Self::Push => 8,
            Self::PushTrap(_) => 16,
            Self::PopTrap => -16,
            _ => 0,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Instruction {
    pub(crate) op: Op,
    pub(crate) result: Operand,
    pub(crate) args: Span,
    /// Where it came from, if a debugger is to be told.
    pub(crate) stamp: PackedOption<StampId>,
}

/// The code that an OCaml call runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Function {
    Direct(Target),
    /// Its address is so many bytes into the last argument, which is not passed.
    Indirect(i32),
    /// The last argument, which is not passed, is a closure to apply to so many arguments.
    Apply(u32),
}

/// A call of a C function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct External {
    pub(crate) function: Foreign,
    /// Whether it may allocate, raise or call back.
    pub(crate) allocates: bool,
    /// The words pushed for it, which are popped after it.
    pub(crate) pushed: u32,
    /// If it takes those as an array, how many it takes.
    pub(crate) array: Option<u32>,
}

/// How a block ends. Its successors are listed in the order given here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Terminator {
    /// The block is not finished.
    Never,
    /// Passes its arguments to the one successor.
    Always,
    /// Even, odd.
    ParityTest,
    /// Not zero, zero.
    TruthTest,
    /// Less, equal, greater.
    IntTest(Sign),
    /// Less, equal, greater, unordered.
    FloatTest,
    /// Enabled, disabled: its argument is the count in this probe's semaphore.
    Probe(Symbol),
    /// The successor at this index, whose register is lost.
    Switch,
    Return,
    Raise(RaiseKind),
    /// Passes its arguments to the one successor, where the function starts again.
    TailCallSelf,
    TailCall(Function),
    /// Passes the results to the successor. It has none if it does not return.
    Call(Function),
    /// Passes the result to the successor.
    External(External),
    CallNoReturn(External),
    /// Stops the program with a message.
    Invalid,
}

impl Terminator {
    pub(crate) fn is_jump(self) -> bool {
        matches!(self, Self::Always | Self::TailCallSelf)
    }

    pub(crate) fn external(self) -> Option<External> {
        match self {
            Self::External(call) | Self::CallNoReturn(call) => Some(call),
            _ => None,
        }
    }

    /// Whether it runs other code that can come back to this frame, or raise into it.
    pub(crate) fn is_call(self) -> bool {
        matches!(
            self,
            Self::Call(_) | Self::External(_) | Self::CallNoReturn(_)
        )
    }

    pub(crate) fn can_raise(self) -> bool {
        match self {
            Self::Raise(_) | Self::TailCall(_) | Self::Call(_) | Self::CallNoReturn(_) => true,
            Self::External(external) => external.allocates,
            _ => false,
        }
    }
}

/// A terminator with its operands.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Exit {
    pub(crate) terminator: Terminator,
    pub(crate) args: Span,
    /// All that an indirect call can run, if that is known.
    pub(crate) callees: Span,
    /// After register allocation, the roots during a call.
    pub(crate) live: Span,
    /// After register allocation, whether nothing later reads its first argument.
    pub(crate) consumes_first: bool,
    /// Where it came from, for backtraces and for a debugger.
    pub(crate) stamp: Stamp,
    pub(crate) debug_stamp: PackedOption<StampId>,
}

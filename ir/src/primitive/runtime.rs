//! Atomics, the runtime's state, and what only instructs the compiler.

use crate::{IntOp, Kind};

/// Atomic arithmetic on a tagged integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicArith {
    /// Sum.
    Add,
    /// Difference.
    Sub,
    /// Bitwise and.
    And,
    /// Bitwise or.
    Or,
    /// Bitwise exclusive or.
    Xor,
}

impl From<AtomicArith> for IntOp {
    fn from(op: AtomicArith) -> Self {
        match op {
            AtomicArith::Add => Self::Add,
            AtomicArith::Sub => Self::Sub,
            AtomicArith::And => Self::And,
            AtomicArith::Or => Self::Or,
            AtomicArith::Xor => Self::Xor,
        }
    }
}

/// A sequentially consistent access to a field. The operands start with `block, index`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    /// Gives the field.
    Load,
    /// `new`: overwrites it.
    Set,
    /// `new`: overwrites it, and gives what it was.
    Exchange,
    /// `expected, new`: overwrites it if it is physically `expected`, and gives whether it was.
    CompareAndSet,
    /// `expected, new`: does the same, but gives what it was.
    CompareExchange,
    /// `n`: adds to it, and gives what it was.
    FetchAdd,
    /// `n`: combines it with `n`.
    Arith(AtomicArith),
}

/// A primitive on the runtime's representations or state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RuntimeOp {
    /// `value`: a mutable, shallow copy of a block, array, string or box. Integers and empty
    /// blocks are their own copies.
    Duplicate,
    /// The null value: an empty block of tag [`tag::NULL`](crate::tag::NULL).
    Null,
    /// `value`: whether it is null.
    IsNull,
    /// `value`: whether it is a boxed float.
    IsBoxedFloat,
    /// `array`: whether it holds unboxed floats.
    IsFlatFloatArray,
    /// This thread's state, which starts as `()`.
    TlsGet,
    /// `value`: replaces this thread's state.
    TlsSet,
    /// Tells the processor that this is a busy wait.
    CpuRelax,
    /// `semaphore`: whether the first two bytes of this string are not both zero.
    ProbeIsEnabled,
}

/// What a region of local allocation is for. All behave alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Region {
    /// Any expression.
    Plain,
    /// The body of a `try`, whose handler ends it.
    Try,
    /// An expression that allocates nothing locally.
    Ghost,
    /// Both of those.
    GhostTry,
}

/// A primitive that says something of the program, and computes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Marker {
    /// `x`: gives `x`, of which no pass then knows anything.
    Opaque(Kind),
    /// Is never reached, and stops the program if it is.
    Invalid(Kind),
    /// Poison, for a variable whose value is gone.
    OptimisedOut(Kind),
    /// The body of an inlined call starts here. The binding's location is the call's.
    EnterInlined,
    /// Starts a region inside those that are open, and gives its name.
    BeginRegion(Region),
    /// `region`: ends it, and those inside it.
    EndRegion(Region),
    /// `allocation, region`: gives the allocation, which is not used once the region has ended.
    InRegion,
}

//! Code size, in about one machine instruction each, and when it is worth paying.

use windrow_ir::{ArrayKind, Continuation, FieldKind, Prim, Terminator};

/// The largest function that is inlined into its only caller.
const ONLY_CALLER_LIMIT: u32 = 400;
/// The largest that is inlined for being small, in ordinary code and in a loop.
const SMALL: u32 = 10;
const SMALL_IN_LOOP: u32 = 36;
/// The same in a program with room to spare, for a function that has no loop.
const ROOMY: u32 = 22;
const ROOMY_IN_LOOP: u32 = 45;
const SMALL_WHERE_HOT: u32 = 70;
/// What a known function is worth as an argument that is called.
const KNOWN_CALLEE: u32 = 40;
/// The most that all known arguments are worth.
const SAVINGS_LIMIT: u32 = 80;
/// The largest function that is unfolded, and the most that may be left of it.
pub(super) const UNFOLDED_FROM: u32 = 2000;
pub(super) const UNFOLDED_TO: u32 = 50;
/// The most code that is copied for one known argument.
pub(super) const SPECIALISATION_LIMIT: usize = 500;

pub(super) fn primitive(prim: Prim, arguments: usize) -> u32 {
    match prim {
        Prim::MakeBlock(..) => 4 + arguments as u32,
        Prim::MakeClosures(_) => 7 + arguments as u32,
        Prim::ArrayLoad(ArrayKind::Generic) | Prim::ArraySet(ArrayKind::Generic) => 9,
        Prim::BlockSet(_, FieldKind::Value) | Prim::ArraySet(ArrayKind::Of(FieldKind::Value)) => 3,
        Prim::BufferLength(_) | Prim::IntCompare(_) | Prim::FloatCompare => 3,
        // Inlining usually cancels these against each other.
        Prim::Box(_) | Prim::Unbox(_) => 1,
        _ => 1,
    }
}

pub(super) fn terminator(continuation: &Continuation) -> u32 {
    match continuation.terminator {
        Terminator::Jump(_, None) | Terminator::Return | Terminator::Invalid => 0,
        Terminator::Jump(_, Some(_)) => 3,
        Terminator::Switch(cases, _) => cases.len() as u32,
        Terminator::Call(..) => call(continuation.operands.len()),
        Terminator::Raise(_) => 1,
    }
}

fn call(operands: usize) -> u32 {
    3 + operands as u32
}

/// How often a call site is likely to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Heat {
    /// On the way to an exception, or once at start-up.
    Cold,
    Ordinary,
    Loop,
    /// A profile says that it is among the code that takes the time.
    Hot,
}

/// A call that might be inlined.
pub(super) struct Candidate {
    pub(super) size: u32,
    pub(super) operands: usize,
    pub(super) heat: Heat,
    pub(super) is_only_call: bool,
    /// Whether it loops or calls, so that one more call hardly matters.
    pub(super) is_slow: bool,
    /// Whether the program has room to spare, and the function has no loop.
    pub(super) has_room: bool,
    /// The operations that known arguments would remove.
    pub(super) removed: u32,
    pub(super) known_callees: u32,
}

impl Candidate {
    /// Whether the body is no larger than the call.
    pub(super) fn is_free(&self) -> bool {
        self.size <= call(self.operands)
    }

    pub(super) fn is_worth_inlining(&self) -> bool {
        let small = match self.heat {
            Heat::Cold => return false,
            _ if self.is_only_call => return self.size <= ONLY_CALLER_LIMIT,
            Heat::Hot => SMALL_WHERE_HOT,
            Heat::Ordinary if self.has_room => ROOMY,
            Heat::Loop if self.has_room => ROOMY_IN_LOOP,
            _ if self.is_slow => SMALL,
            Heat::Ordinary => SMALL,
            Heat::Loop => SMALL_IN_LOOP,
        };
        self.size <= small + SAVINGS_LIMIT.min(self.removed + KNOWN_CALLEE * self.known_callees)
    }
}

/// How much inlining may add to a body of this size in one walk.
pub(super) fn growth_limit(size: u32) -> u32 {
    1000 + size / 2
}

/// How much all the specialised copies may add to a program of this size.
pub(super) fn specialisation_budget(size: usize) -> usize {
    20_000 + size / 10
}

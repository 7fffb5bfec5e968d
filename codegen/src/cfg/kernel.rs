//! A loop over 16 bytes at a time, as one instruction. So no vector is ever live across anything else.

use windrow_ir::{FloatOp, IntOp};

/// How many bytes a vector has.
pub(crate) const VECTOR_BYTES: i64 = 16;
/// How many vectors a kernel may hold at once.
pub(crate) const VECTORS: u8 = 8;

/// What is done to each element.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Lanes {
    Floats(FloatOp),
    /// It is a sum, a difference or bitwise.
    Bytes(IntOp),
}

/// The numbers are those of vectors, and of the instruction's arguments.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Step {
    Load {
        to: u8,
        address: usize,
    },
    Apply {
        op: Lanes,
        to: u8,
        left: u8,
        right: u8,
    },
    Store {
        from: u8,
        address: usize,
    },
}

/// Its arguments are a count of bytes that is a positive multiple of a vector's, the addresses,
/// and then the words.
#[derive(Clone, Debug, Default)]
pub(crate) struct Kernel {
    /// The vectors that hold two copies of a word throughout.
    pub(crate) words: Vec<u8>,
    pub(crate) steps: Vec<Step>,
}

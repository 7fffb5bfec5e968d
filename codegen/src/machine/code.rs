//! A function's machine code, and what the linker, the runtime and debuggers are told of it.

use windrow_ir::stamp::{Frequency, Stamp};

use crate::cfg::{Point, Span};
use crate::target::Target;

/// How four bytes name a target: a type of ELF relocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Fixup(pub(crate) u32);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Reference {
    pub(crate) offset: u32,
    pub(crate) target: Target,
    pub(crate) addend: i32,
    pub(crate) fixup: Fixup,
}

/// Where the return address is, for unwinders.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cfa {
    /// So many bytes above the stack pointer.
    Stack(i32),
    /// So many bytes above a copy of it, while C code runs on another stack.
    Saved(i32),
}

/// A call or raise that backtraces name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Site {
    pub(crate) stamp: Stamp,
    pub(crate) is_raise: bool,
}

impl Site {
    pub(crate) fn new(stamp: Stamp, is_raise: bool) -> Option<Self> {
        let has_position = stamp.location.is_some() || stamp.note.inlined.is_some();
        has_position.then_some(Self { stamp, is_raise })
    }
}

/// A return address that the runtime may find on the stack.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Frame {
    pub(crate) offset: u32,
    /// Its descriptor from the frame size on, in [`MachineCode::shapes`].
    pub(crate) shape: Span,
    pub(crate) site: Option<Site>,
    /// What it describes, for the checker.
    pub(crate) point: Point,
}

/// A finished function.
#[derive(Debug, Default)]
pub(crate) struct MachineCode {
    pub(crate) bytes: Vec<u8>,
    pub(crate) alignment: usize,
    /// Whether it runs so seldom that it is kept away from other code.
    pub(crate) is_cold: bool,
    /// That of its hottest block.
    pub(crate) frequency: Frequency,
    pub(crate) references: Vec<Reference>,
    pub(crate) frames: Vec<Frame>,
    pub(crate) shapes: Vec<u8>,
    pub(crate) unwind: Vec<(u32, Cfa)>,
    /// Where the code from each offset on came from, if a debugger is to be told.
    pub(crate) stamps: Vec<(u32, Stamp)>,
    pub(crate) own_caches: u32,
    pub(crate) listing: String,
}

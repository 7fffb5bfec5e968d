//! What a function says of its own allocation.

use crate::Code;

/// A claim that a function, with all that it calls, allocates nothing on OCaml's heap.
///
/// Unless it is strict, it says nothing of paths that end by raising with a backtrace, or that
/// never end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ZeroAlloc {
    /// It is to be checked.
    Check {
        /// Whether every path counts.
        strict: bool,
    },
    /// It is trusted when its callers are checked.
    Assume {
        /// Whether every path counts.
        strict: bool,
        /// Whether it is also trusted not to return.
        never_returns: bool,
    },
}

impl Code {
    /// Whether its allocation is to be checked, so that no pass may delete it.
    pub fn is_checked(&self) -> bool {
        matches!(self.zero_alloc, Some(ZeroAlloc::Check { .. }))
    }

    /// Whether they are copies of one function, as a functor's instances are.
    pub fn is_copy_of(&self, other: &Self) -> bool {
        self.location.is_some() && (self.location, &self.name) == (other.location, &other.name)
    }
}

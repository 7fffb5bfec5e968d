//! The sizes at which Windrow or the runtime starts to do something else.
//!
//! Each list repeats the cheap ones, so that large programs are rare.

use super::writer::Writer;

/// Fields of a block: the most that are unboxed, made variables and moved, and the largest young.
pub(super) const FIELDS: [usize; 10] = [2, 2, 2, 3, 6, 6, 6, 24, 63, 256];
/// Words of a block, around the largest of the minor heap more often than not.
pub(super) const WORDS: [usize; 8] = [6, 24, 63, 256, 256, 256, 256, 300];
/// Arguments: C's registers, OCaml's registers, the domain's extra ones, and a closure's arity byte.
pub(super) const ARGUMENTS: [usize; 12] = [1, 1, 2, 2, 2, 5, 10, 10, 10, 10, 74, 127];
/// Live values: the registers, frames of 96 and 128 bytes, OCaml 5's slack, and a page of stack.
pub(super) const LIVE_VALUES: [usize; 16] =
    [2, 2, 2, 3, 3, 12, 12, 12, 13, 13, 16, 16, 16, 32, 39, 512];
/// Instructions in a body, at each limit of inlining and specialisation.
pub(super) const BODY: [usize; 10] = [10, 10, 10, 36, 36, 36, 80, 116, 400, 500];
/// Calls between the making and the use of a value. Top-level code gives up its frame near 60.
pub(super) const CALLS: [usize; 6] = [30, 57, 61, 64, 70, 90];
/// Allocations that reach one place, at both set limits that the programs are built with.
pub(super) const SOURCES: [usize; 8] = [3, 3, 3, 3, 3, 3, 3, 256];

impl Writer {
    /// A positive size within two of one of `thresholds`.
    pub(super) fn size(&mut self, thresholds: &[usize]) -> usize {
        let size = self.pick(thresholds) + self.rng.usize(..5);
        size.saturating_sub(2).max(1)
    }
}

//! The rare cases of instructions, which are placed out of line.

use smallvec::SmallVec;
use windrow_ir::stamp::Stamp;

use super::{Emit, Emitter};
use crate::cfg::{Mode, Operand, Point};
use crate::machine::{Flexible, Mark};

/// Each new block's count of fields, less one.
pub(crate) type Sizes = SmallVec<[u8; 8]>;

pub(crate) enum Errand<'a> {
    /// With these roots.
    Collect(&'a [Operand], Sizes),
    GrowStack,
    /// With the arguments of the store.
    Modify(Mode, &'a [Operand]),
    /// Finds the code that applies any closure to so many arguments.
    Apply(u32),
}

/// It ends by jumping back.
pub(super) struct Detour<'a> {
    entry: Mark,
    back: Mark,
    depth: i32,
    point: Point,
    stamp: Option<Stamp>,
    errand: Errand<'a>,
}

impl<'a, F: Flexible> Emitter<'a, F>
where
    Self: Emit<'a, F>,
{
    /// Adds a detour that comes back here.
    pub(crate) fn add_detour(&mut self, entry: Mark, errand: Errand<'a>) {
        let (back, depth) = (self.asm.mark_here(), self.asm.depth());
        self.detours.push(Detour {
            entry,
            back,
            depth,
            point: self.asm.point,
            stamp: self.asm.last_stamp(),
            errand,
        });
    }

    pub(crate) fn detour_if(&mut self, condition: F::Condition, errand: Errand<'a>) {
        let entry = self.asm.mark();
        self.asm.jump_if(condition, entry);
        self.add_detour(entry, errand);
    }

    pub(super) fn flush_detours(&mut self) {
        for detour in std::mem::take(&mut self.detours) {
            self.asm.bind(detour.entry);
            self.asm.set_depth(detour.depth);
            self.asm.point = detour.point;
            self.asm.stamp(detour.stamp);
            self.errand(detour.errand);
            self.asm.jump(detour.back);
        }
    }
}

//! What units agree on about the slots of the closures that they share.

use std::fmt;

use crate::{FunctionSlot, Name, Program, ValueSlot};

/// A slot of either kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum SlotId {
    /// A function's slot.
    Function(FunctionSlot),
    /// A captured value's slot.
    Value(ValueSlot),
}

impl fmt::Display for SlotId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Function(slot) => slot.fmt(f),
            Self::Value(slot) => slot.fmt(f),
        }
    }
}

/// Where a slot is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offset {
    /// Nowhere: it is never built, or it is a value that is never projected.
    Dead,
    /// So many words into the block. A function that is not at 0 has an infix header before it.
    Live {
        /// Its first word.
        start: u32,
        /// Its size, without that header.
        words: u32,
    },
}

/// Which units can name a slot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    /// Only this program's.
    #[default]
    Private,
    /// Also units outside it, by its name.
    Exported,
    /// It is the slot of this name that a unit outside this program exports.
    Imported,
}

/// What a slot has that is not this program's alone to choose.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SlotLink {
    /// Who can name it.
    pub linkage: Linkage,
    /// Its offset, once that is settled.
    pub offset: Option<Offset>,
}

impl Program {
    /// A slot's name, which may be empty.
    pub fn slot_name(&self, slot: SlotId) -> &Name {
        match slot {
            SlotId::Function(slot) => &self.function_slots[slot],
            SlotId::Value(slot) => &self.value_slots[slot].name,
        }
    }

    /// Whether units outside this program may build or read a slot.
    pub fn is_shared(&self, slot: SlotId) -> bool {
        (self.slot_links.get(&slot)).is_some_and(|link| link.linkage != Linkage::Private)
    }

    /// The slots that are exported or imported.
    pub fn shared_slots(&self) -> impl Iterator<Item = SlotId> {
        (self.slot_links.keys().copied()).filter(|&slot| self.is_shared(slot))
    }
}

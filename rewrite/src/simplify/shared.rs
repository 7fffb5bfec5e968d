//! What the simplification of one function reads of the program, and what it asks to add.

use hashbrown::{HashMap, HashSet};
use windrow_ir::{
    Body, CodeId, EntityRef, Mutability, Program, SecondaryMap, StaticData, Symbol, ValueSlot,
};
use windrow_runtime::{Intrinsics, Observers};

use super::cost::Heat;
use super::interest::Holder;
use super::outline::Outline;
use super::partial::Partials;
use crate::Counts;
use crate::values::plain_fields;

/// What is known of an argument that leads to a call.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Pattern {
    Static(Symbol),
    Closure(Option<CodeId>, Vec<(ValueSlot, Pattern)>),
}

/// A newer version of some code, with the same parameters, for arguments that match patterns.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Specialisation {
    pub(super) generic: CodeId,
    pub(super) arguments: Vec<(u32, Pattern)>,
}

/// It does not change during a wave.
pub(super) struct Shared<'a> {
    pub(super) program: &'a mut Program,
    pub(super) intrinsics: Intrinsics,
    pub(super) observers: Observers,
    pub(super) partials: Partials,
    pub(super) is_roomy: bool,
    /// The recursive functions that may be unfolded, as they were before their tail calls became loops.
    pub(super) unlooped: HashMap<CodeId, (Body, Outline)>,
    pub(super) interesting: HashSet<Holder>,
    pub(super) mentions: SecondaryMap<CodeId, u32>,
    /// For the functions that have been simplified.
    pub(super) outlines: Vec<Option<Outline>>,
    /// The code for each request so far. One that was refused has the generic code.
    pub(super) specialised: HashMap<Specialisation, CodeId>,
}

/// New data and code. Until the wave ends, their ids count on from the program's last.
#[derive(Default)]
pub(super) struct Additions {
    pub(super) constants: Vec<StaticData>,
    pub(super) requests: Vec<Specialisation>,
    pub(super) counts: Counts,
}

impl Shared<'_> {
    #[inline]
    pub(super) fn data<'a>(&'a self, additions: &'a Additions, symbol: Symbol) -> &'a StaticData {
        match symbol.index().checked_sub(self.program.symbols.len()) {
            Some(index) => &additions.constants[index],
            None => &self.program.symbols[symbol].data,
        }
    }

    pub(super) fn add_constant(&self, additions: &mut Additions, data: StaticData) -> Symbol {
        additions.constants.push(data);
        Symbol::new(self.program.symbols.len() + additions.constants.len() - 1)
    }

    pub(super) fn request(&self, additions: &mut Additions, request: Specialisation) -> CodeId {
        self.specialised.get(&request).copied().unwrap_or_else(|| {
            additions.requests.push(request);
            CodeId::new(self.program.codes.len() + additions.requests.len() - 1)
        })
    }

    /// The code itself if it exists yet, or else the code that it will be a version of.
    pub(super) fn existing(&self, additions: &Additions, code: CodeId) -> CodeId {
        let index = code.index().checked_sub(self.program.codes.len());
        index.map_or(code, |index| additions.requests[index].generic)
    }

    /// Whether a block keeps the tag and size that it is made with.
    pub(super) fn has_fixed_header(&self, tag: u8, mutability: Mutability) -> bool {
        plain_fields(tag).is_some()
            && (mutability == Mutability::Immutable || !self.observers.changes_headers)
    }

    /// Whether a call may be given more room than the usual rules allow.
    pub(super) fn can_afford(&self, heat: Heat) -> bool {
        heat == Heat::Hot || self.is_roomy && heat > Heat::Cold
    }

    pub(super) fn outline(&self, code: CodeId) -> Option<&Outline> {
        self.outlines.get(code.index())?.as_ref()
    }
}

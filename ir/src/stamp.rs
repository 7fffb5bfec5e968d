//! What a binding or a terminator carries beside its meaning: where it was written, which inlined
//! calls it is inside, and how often it runs. The text form has only the first.

use std::iter::successors;

use cranelift_entity::entity_impl;
use cranelift_entity::packed_option::PackedOption;

use crate::{
    Binding, Body, Callee, Cont, Destination, EntityRef, LocationId, PrimaryMap, SecondaryMap,
    Terminator, Var,
};

/// Calls nested deeper than this are forgotten, which keeps a long chain of wrappers linear.
const DEEPEST: usize = 16;

/// A call that has been replaced by its callee's body.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InlinedCall(u32);
entity_impl!(InlinedCall, "inlined");

/// How often some code ran in a profile, on a scale of four steps to each doubling.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Frequency(u8);

impl Frequency {
    /// There is no profile of it.
    pub const UNKNOWN: Self = Self(0);
    /// It never ran.
    pub const NEVER: Self = Self(1);
    const HOT: Self = Self(128);

    /// That of a count, where `hot` is the least count of the code that matters.
    pub fn of(count: u64, hot: u64) -> Self {
        let steps = |n: u64| {
            let n = u128::from(n.max(1)) << 2;
            4 * n.ilog2() as i32 + (n >> (n.ilog2() - 2) & 3) as i32
        };
        match count {
            0 => Self::NEVER,
            _ => Self::HOT.moved(steps(count) - steps(hot)),
        }
    }

    fn moved(self, steps: i32) -> Self {
        Self((i32::from(self.0) + steps).clamp(2, 255) as u8)
    }

    /// Whether it is among the code that takes nearly all the time.
    pub fn is_hot(self) -> bool {
        self >= Self::HOT
    }

    /// Whether both are known, and `other` ran over 2 to the power of `doublings` times as often.
    pub fn is_below(self, other: Self, doublings: u8) -> bool {
        self != Self::UNKNOWN && self.0.saturating_add(4 * doublings) < other.0
    }

    /// The share of it that is due to one `call` of a function whose start has `entry`.
    pub fn share(self, call: Self, entry: Self) -> Self {
        match (self, call, entry) {
            (_, Self::NEVER, _) => Self::NEVER,
            _ if self.min(call).min(entry) <= Self::NEVER => self,
            _ => self.moved((i32::from(call.0) - i32::from(entry.0)).min(0)),
        }
    }
}

/// All that is noted of one binding or terminator.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Stamp {
    /// Where it was written.
    pub location: Option<LocationId>,
    /// The rest.
    pub note: Note,
}

/// The part of a [`Stamp`] that the terms have no field for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Note {
    /// The innermost call that it was inlined at.
    pub inlined: PackedOption<InlinedCall>,
    /// Whether it was written as a tail call, so that a backtrace has no line for it.
    pub is_tail_call: bool,
    /// How often it runs.
    pub frequency: Frequency,
}

/// The inlined calls of one body. Each comes after the one that it is inside.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct InlinedCalls(PrimaryMap<InlinedCall, Stamp>);

/// What the inlined calls of one body have become in another.
#[derive(Default)]
pub struct Import {
    within: Option<InlinedCall>,
    calls: Vec<Option<InlinedCall>>,
}

impl Import {
    /// A stamp of the first body, for the second.
    #[inline]
    pub fn apply(&self, mut stamp: Stamp) -> Stamp {
        let old = stamp.note.inlined.expand();
        stamp.note.inlined = old.map_or(self.within, |it| self.calls[it.index()]).into();
        stamp
    }
}

impl InlinedCalls {
    /// Each call, with its stamp.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (InlinedCall, Stamp)> + '_ {
        self.0.iter().map(|(call, &stamp)| (call, stamp))
    }

    /// A stamp, then those of the calls around it, outwards.
    pub fn chain(&self, stamp: Stamp) -> impl Iterator<Item = Stamp> + '_ {
        successors(Some(stamp), |it| Some(self.0[it.note.inlined.expand()?]))
    }

    fn add(&mut self, call: Stamp) -> Option<InlinedCall> {
        match self.chain(call).count() {
            ..=DEEPEST if call.location.is_some() => Some(self.0.push(call)),
            _ => call.note.inlined.expand(),
        }
    }

    /// Takes in those of a body that is copied in place of `call`, or with none as a whole.
    pub fn import(&mut self, body: &Body, call: Option<Stamp>) -> Import {
        let mut import = Import {
            within: call.and_then(|call| self.add(call)),
            calls: Vec::with_capacity(body.notes.calls.0.len()),
        };
        for &stamp in body.notes.calls.0.values() {
            let copy = self.add(import.apply(stamp));
            import.calls.push(copy);
        }
        import
    }

    /// Where each call was written, to renumber.
    pub fn locations_mut(&mut self) -> impl Iterator<Item = &mut LocationId> {
        self.0.values_mut().flat_map(|call| &mut call.location)
    }
}

/// A body's side tables. They stay empty until there is something to note.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Notes {
    pub(crate) calls: InlinedCalls,
    pub(crate) bindings: SecondaryMap<Var, Note>,
    pub(crate) terminators: SecondaryMap<Cont, Note>,
}

impl Notes {
    /// Drops the calls of which nothing is left.
    pub(crate) fn tidy(&mut self) {
        if self.calls.0.is_empty() {
            return;
        }
        let old = std::mem::take(&mut self.calls);
        let mut is_used = vec![false; old.0.len()];
        let notes = self.bindings.values().chain(self.terminators.values());
        for call in notes.filter_map(|note| note.inlined.expand()) {
            is_used[call.index()] = true;
        }
        for (call, stamp) in old.iter().rev() {
            if let Some(outer) = stamp.note.inlined.expand() {
                is_used[outer.index()] |= is_used[call.index()];
            }
        }
        let mut kept = Import::default();
        for (call, stamp) in old.iter() {
            let copy = is_used[call.index()].then(|| self.calls.0.push(kept.apply(stamp)));
            kept.calls.push(copy);
        }
        for note in (self.bindings.values_mut()).chain(self.terminators.values_mut()) {
            let old = note.inlined.expand();
            note.inlined = old.and_then(|call| kept.calls[call.index()]).into();
        }
    }
}

#[doc(hidden)]
impl Body {
    #[inline]
    pub fn stamp(&self, binding: &Binding) -> Stamp {
        Stamp {
            location: binding.location,
            note: self.notes.bindings[binding.var],
        }
    }

    #[inline]
    pub fn terminator_stamp(&self, cont: Cont) -> Stamp {
        Stamp {
            location: self.conts[cont].location,
            note: self.notes.terminators[cont],
        }
    }

    /// Whether a continuation ends in a call that a backtrace would have no line for.
    #[inline]
    pub fn ends_in_tail_call(&self, cont: Cont) -> bool {
        let cont = &self.conts[cont];
        matches!(cont.terminator, Terminator::Call(callee, Destination::Tail)
            if !matches!(callee, Callee::C(_) | Callee::Effect(_)))
            && cont.location.is_some()
    }

    #[inline]
    pub fn frequency(&self, cont: Cont) -> Frequency {
        self.notes.terminators[cont].frequency
    }

    pub fn set_frequency(&mut self, cont: Cont, frequency: Frequency) {
        self.notes.terminators[cont].frequency = frequency;
    }

    pub fn inlined_calls(&self) -> &InlinedCalls {
        &self.notes.calls
    }

    pub fn inlined_calls_mut(&mut self) -> &mut InlinedCalls {
        &mut self.notes.calls
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frequencies_follow_counts() {
        let of = |count| Frequency::of(count, 1000);
        assert!(
            [0, 1, 5, 700, 1000, 1300, u64::MAX]
                .map(of)
                .is_sorted_by(|a, b| a < b)
        );
        assert!(of(1000).is_hot() && !of(700).is_hot());
        assert!(of(10).is_below(of(1000), 6) && !of(10).is_below(of(1000), 7));
        assert_eq!(of(4000).share(of(50), of(100)), of(2000));
        assert_eq!(of(4000).share(Frequency::UNKNOWN, of(100)), of(4000));
    }
}

//! Slot offsets: where each function and captured value sits in a set of closures.
//!
//! A projection does not know which set built its closure, so a slot has one offset for the whole
//! program. A block holds function slots, then unscanned value slots, then scanned ones.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use hashbrown::HashMap;
use rayon::prelude::*;
use smallvec::SmallVec;
use windrow_ir::{
    ClosureSet, EntityRef, EntitySet, Kind, Number, Offset, Prim, Program, SlotId, ValueSlot,
};

use crate::Error;
use crate::target::Stub;
use crate::value::Entries;

/// The words of a function with two entries.
const WIDE: u32 = 3;

/// No block is larger than this many words, so neither is a fixed offset.
const LARGEST_OFFSET: u32 = 1 << 22;

/// The order of slots within a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    Function,
    Unscanned,
    Scanned,
}

/// The sets of closures that are built and the slots that are projected.
#[derive(Debug)]
pub struct SlotConstraints<'a> {
    program: &'a Program,
    sets: Vec<&'a ClosureSet>,
    projected: EntitySet<ValueSlot>,
    fixed: BTreeMap<SlotId, Offset>,
}

/// The offset of every slot of a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SlotOffsets {
    function_count: usize,
    /// Function slots, then value slots.
    offsets: Vec<Offset>,
}

/// The block of one set of closures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SetLayout {
    /// Its size.
    pub words: u32,
    /// The first word that the collector scans.
    pub environment: u32,
}

impl<'a> SlotConstraints<'a> {
    /// No constraints on the slots that `program` declares.
    pub fn empty(program: &'a Program) -> Self {
        Self {
            program,
            sets: Vec::new(),
            projected: EntitySet::with_capacity(program.value_slots.len()),
            fixed: BTreeMap::new(),
        }
    }

    /// The sets and projections in all of `program`'s code, and the offsets that it has settled.
    pub fn of(program: &'a Program) -> Self {
        let found: Vec<_> = (program.codes.values().as_slice().par_iter())
            .map(|code| {
                let (mut sets, mut projected) = (Vec::new(), Vec::new());
                for binding in code.body.bindings() {
                    match binding.prim {
                        Prim::MakeClosures(set) => sets.push(&code.body.sets[set]),
                        Prim::ProjectValue(_, slot) => projected.push(slot),
                        _ => {}
                    }
                }
                (sets, projected)
            })
            .collect();
        let mut constraints = Self::empty(program);
        for (sets, projected) in found {
            constraints.sets.extend(sets);
            projected
                .into_iter()
                .for_each(|slot| constraints.project(slot));
        }
        for (&slot, link) in &program.slot_links {
            if let Some(offset) = link.offset {
                constraints.fix(slot, offset);
            } else if let (SlotId::Value(value), true) = (slot, program.is_shared(slot)) {
                constraints.project(value);
            }
        }
        constraints
    }

    /// Adds a set. A phantom one, which is described but never built, constrains nothing.
    pub fn add_set(&mut self, set: &'a ClosureSet, is_phantom: bool) {
        if !is_phantom {
            self.sets.push(set);
        }
    }

    /// Notes that a value slot is read, here or in another unit.
    pub fn project(&mut self, slot: ValueSlot) {
        self.projected.insert(slot);
    }

    /// Takes a slot's offset from the unit that exported it.
    pub fn fix(&mut self, slot: SlotId, offset: Offset) {
        self.fixed.insert(slot, offset);
    }

    /// Gives every slot an offset. Only fixed offsets can make that impossible.
    pub fn finalize(&self) -> Result<SlotOffsets, Error> {
        let function_count = self.program.function_slots.len();
        let mut offsets = SlotOffsets {
            function_count,
            offsets: vec![Offset::Dead; function_count + self.program.value_slots.len()],
        };
        let mut words = vec![0; offsets.offsets.len()];
        let mut members = Vec::new();
        for (index, set) in self.sets.iter().enumerate() {
            for function in &set.functions {
                let entries = function
                    .code
                    .map(|id| Entries::new(id, &self.program.codes[id]));
                let size = &mut words[function.slot.index()];
                *size = entries.unwrap_or_default().words().max(*size);
                members.push((SlotId::Function(function.slot), index));
            }
            for &slot in &set.values {
                let id = SlotId::Value(slot);
                words[offsets.index(id)] = value_words(self.program.value_slots[slot].kind);
                if self.projected.contains(slot) || self.fixed.contains_key(&id) {
                    members.push((id, index));
                }
            }
        }
        members.sort_unstable();
        members.dedup();
        self.widen_irregular(&members, &mut words);

        // Fixed slots go first; within a class, so do those with the least freedom.
        let mut slots: Vec<&[(SlotId, usize)]> = members.chunk_by(|a, b| a.0 == b.0).collect();
        slots.sort_by_cached_key(|sets| {
            let id = sets[0].0;
            let sizes = sets.iter().map(|&(_, set)| self.sets[set]);
            let smallest = sizes
                .map(|set| set.functions.len() + set.values.len())
                .min();
            let sharing = (sets.len() > 1).then_some((
                Reverse(smallest),
                sets.len(),
                words[offsets.index(id)],
            ));
            (
                !self.fixed.contains_key(&id),
                self.class(id),
                Reverse(sharing),
            )
        });

        let mut blocks = vec![Occupancy::default(); self.sets.len()];
        for (&id, &offset) in &self.fixed {
            let index = offsets.index(id);
            offsets.offsets[index] = offset;
        }
        for sets in slots {
            let id = sets[0].0;
            let (index, class) = (offsets.index(id), self.class(id));
            let (start, words) = match self.fixed.get(&id) {
                Some(Offset::Dead) => match id {
                    SlotId::Value(slot) if !self.projected.contains(slot) => continue,
                    _ => return Err(Error::SlotMisplaced(self.describe(id))),
                },
                Some(&Offset::Live { start, words: room }) => {
                    let is_in_range = start.max(room) < LARGEST_OFFSET;
                    if room < words[index] || class.first_start(start) != start || !is_in_range {
                        return Err(Error::SlotMisplaced(self.describe(id)));
                    }
                    (start, room)
                }
                None => (
                    lowest_start(&blocks, sets, class, words[index]),
                    words[index],
                ),
            };
            for &(_, set) in sets {
                (blocks[set].occupy(id, class, start, words)).map_err(|other| {
                    Error::SlotConflict(self.describe(id), self.describe(other))
                })?;
            }
            offsets.offsets[index] = Offset::Live { start, words };
        }
        Ok(offsets)
    }

    /// A function slot that sets share with different company may leave holes among functions. The
    /// runtime must be able to step over those, so all the functions of such sets get the same size.
    fn widen_irregular(&self, members: &[(SlotId, usize)], words: &mut [u32]) {
        let slots = |set: usize| {
            self.sets[set]
                .functions
                .iter()
                .map(|function| function.slot)
        };
        let mut companies = HashMap::new();
        let company: Vec<usize> = (0..self.sets.len())
            .map(|set| {
                *companies
                    .entry(slots(set).collect::<SmallVec<[_; 4]>>())
                    .or_insert(set)
            })
            .collect();
        let mut is_irregular = vec![false; self.sets.len()];
        for sets in members.chunk_by(|a, b| a.0 == b.0) {
            let (id, first) = sets[0];
            let differs = || sets.iter().any(|&(_, set)| company[set] != company[first]);
            if matches!(id, SlotId::Function(_)) && (differs() || self.program.is_shared(id)) {
                sets.iter().for_each(|&(_, set)| is_irregular[set] = true);
            }
        }
        for set in (0..self.sets.len()).filter(|&set| is_irregular[set]) {
            slots(set).for_each(|slot| words[slot.index()] = WIDE);
        }
    }

    fn class(&self, id: SlotId) -> Class {
        match id {
            SlotId::Function(_) => Class::Function,
            SlotId::Value(slot) if self.program.value_slots[slot].kind == Kind::Value => {
                Class::Scanned
            }
            SlotId::Value(_) => Class::Unscanned,
        }
    }

    fn describe(&self, id: SlotId) -> String {
        match self.program.slot_name(id) {
            name if name.is_empty() => id.to_string(),
            name => format!("{name} ({id})"),
        }
    }
}

/// The stock minor collector looks at every word of a closure, so an unboxed number starts four
/// bytes into its slot, between halves that make no word a pointer to the heap.
fn value_words(kind: Kind) -> u32 {
    match kind {
        Kind::Value | Kind::Naked(Number::Int32) => 1,
        Kind::Naked(_) => 2,
    }
}

fn lowest_start(blocks: &[Occupancy], sets: &[(SlotId, usize)], class: Class, words: u32) -> u32 {
    let mut start = 0;
    loop {
        let raised = (sets.iter()).fold(start, |start, &(_, set)| {
            blocks[set].free_from(start, class, words)
        });
        if raised == start {
            return start;
        }
        start = raised;
    }
}

impl Class {
    /// Every block starts with two words for a function, even if none of its own is there.
    fn first_start(self, from: u32) -> u32 {
        match self {
            Self::Function if from == 0 => 0,
            Self::Function => from.max(3),
            _ => from.max(2),
        }
    }

    fn first_word(self, start: u32) -> u32 {
        start.saturating_sub(u32::from(self == Self::Function))
    }
}

/// The words of one set's block that are taken.
#[derive(Clone, Default)]
struct Occupancy {
    owners: Vec<Option<SlotId>>,
    /// For each class, its lowest and highest words and their owners.
    extents: [Option<[(u32, SlotId); 2]>; 3],
    /// For each class, a start below which nothing is free.
    full_below: [u32; 3],
}

impl Occupancy {
    fn owner(&self, word: u32) -> Option<SlotId> {
        self.owners.get(word as usize).copied().flatten()
    }

    fn free_from(&self, from: u32, class: Class, words: u32) -> u32 {
        let earlier = self.extents[..class as usize].iter().flatten();
        let floor = earlier.map(|[_, last]| last.0 + 1).max().unwrap_or(0);
        let mut start = class.first_start(from.max(floor).max(self.full_below[class as usize]));
        while (class.first_word(start)..start + words).any(|word| self.owner(word).is_some()) {
            start = class.first_start(start + 1);
        }
        start
    }

    /// Takes a slot's words, or gives the slot that is in its way.
    fn occupy(&mut self, id: SlotId, class: Class, start: u32, words: u32) -> Result<(), SlotId> {
        let (first, last) = (class.first_word(start), start + words - 1);
        let (before, after) = self.extents.split_at(class as usize);
        let late = before
            .iter()
            .flatten()
            .map(|extent| extent[1])
            .find(|end| end.0 >= first);
        let early = after[1..]
            .iter()
            .flatten()
            .map(|extent| extent[0])
            .find(|end| end.0 <= last);
        let overlap = (first..=last).find_map(|word| self.owner(word));
        if let Some(other) = overlap.or(late.or(early).map(|end| end.1)) {
            return Err(other);
        }
        let lowest_free = self.free_from(0, class, 1);
        self.full_below[class as usize] = lowest_free;
        if self.owners.len() <= last as usize {
            self.owners.resize(last as usize + 1, None);
        }
        self.owners[first as usize..=last as usize].fill(Some(id));
        let extent = self.extents[class as usize].get_or_insert([(first, id), (last, id)]);
        *extent = [extent[0].min((first, id)), extent[1].max((last, id))];
        Ok(())
    }
}

impl SlotOffsets {
    fn index(&self, id: SlotId) -> usize {
        match id {
            SlotId::Function(slot) => slot.index(),
            SlotId::Value(slot) => self.function_count + slot.index(),
        }
    }

    /// Where a slot is.
    pub fn get(&self, id: SlotId) -> Offset {
        self.offsets[self.index(id)]
    }

    /// Records the offset of each slot that `program` shares, for other units to import.
    pub fn export(&self, program: &mut Program) {
        for (&slot, link) in &mut program.slot_links {
            link.offset = Some(self.get(slot));
        }
    }

    /// The first word of a slot that is not dead.
    pub(crate) fn start(&self, id: SlotId) -> Option<u32> {
        match self.get(id) {
            Offset::Dead => None,
            Offset::Live { start, .. } => Some(start),
        }
    }

    /// Each function of a set's block and where it starts, in order, with fillers in the holes.
    pub(crate) fn functions(&self, program: &Program, set: &ClosureSet) -> Vec<(u32, Entries)> {
        let mut real = SmallVec::<[_; 4]>::new();
        for function in &set.functions {
            if let Offset::Live { start, words } = self.get(SlotId::Function(function.slot)) {
                let entries = function.code.map(|id| Entries::new(id, &program.codes[id]));
                let entries = entries.unwrap_or_default();
                real.push((
                    start,
                    if words >= WIDE {
                        entries.widened()
                    } else {
                        entries
                    },
                ));
            }
        }
        real.sort_unstable_by_key(|function| function.0);
        let filler = Entries {
            first: Some(Stub::Invalid.into()),
            ..Entries::default()
        };
        let (mut all, mut next) = (Vec::with_capacity(real.len()), 0);
        for (start, entries) in real {
            while next + filler.words() < start {
                let filler = if next + WIDE < start {
                    filler.widened()
                } else {
                    filler
                };
                all.push((next, filler));
                next += filler.words() + 1;
            }
            all.push((start, entries));
            next = start + entries.words() + 1;
        }
        all
    }

    /// The size and shape of the block that holds `set`.
    pub fn layout(&self, program: &Program, set: &ClosureSet) -> SetLayout {
        let functions = set
            .functions
            .iter()
            .map(|function| (SlotId::Function(function.slot), false));
        let values = (set.values.iter()).map(|&slot| {
            (
                SlotId::Value(slot),
                program.value_slots[slot].kind == Kind::Value,
            )
        });
        let mut layout = SetLayout {
            words: 2,
            environment: 2,
        };
        for (id, scanned) in functions.chain(values) {
            if let Offset::Live { start, words } = self.get(id) {
                layout.words = layout.words.max(start + words);
                if !scanned {
                    layout.environment = layout.environment.max(start + words);
                }
            }
        }
        layout
    }
}

#[cfg(test)]
mod tests;

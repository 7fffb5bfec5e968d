//! What tests can tell apart: integers, and blocks by their tags.
//!
//! Both lie on one line, the tags after the integers, so that every test is a set of ranges.

use hashbrown::HashMap;
use smallvec::SmallVec;
use windrow_ir::tag;
use windrow_rules::{Label, Labels};

pub(crate) const MIN_INT: i64 = -(1 << 62);
pub(crate) const MAX_INT: i64 = (1 << 62) - 1;
const LAST: i64 = block(u8::MAX);

/// The place on the line of the blocks with a tag.
pub(crate) const fn block(tag: u8) -> i64 {
    MAX_INT + 1 + tag as i64
}

/// The first and the last of some places.
pub(crate) type Range = (i64, i64);

pub(crate) const INTEGERS: Range = (MIN_INT, MAX_INT);
pub(crate) const BLOCKS: Range = (block(0), LAST);

/// A set of places, as sorted ranges that do not touch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Values(SmallVec<[Range; 2]>);

impl FromIterator<Range> for Values {
    fn from_iter<I: IntoIterator<Item = Range>>(ranges: I) -> Self {
        let ranges = ranges.into_iter().filter(|range| range.0 <= range.1);
        let mut ranges: SmallVec<[Range; 2]> = ranges.collect();
        ranges.sort_unstable();
        ranges.dedup_by(|next, last| {
            let touches = next.0 <= last.1 + 1;
            if touches {
                last.1 = last.1.max(next.1);
            }
            touches
        });
        Self(ranges)
    }
}

impl Values {
    pub(crate) fn of(range: Range) -> Self {
        Self::from_iter([range])
    }

    pub(crate) fn ranges(&self) -> impl ExactSizeIterator<Item = Range> {
        self.0.iter().copied()
    }

    /// The parts of its ranges that lie within another.
    pub(crate) fn within(&self, (first, last): Range) -> impl Iterator<Item = Range> {
        let clipped = self
            .ranges()
            .map(move |it| (it.0.max(first), it.1.min(last)));
        clipped.filter(|range| range.0 <= range.1)
    }

    pub(crate) fn contains(&self, place: i64) -> bool {
        self.within((place, place)).next().is_some()
    }

    pub(crate) fn with(&self, range: Range) -> Self {
        self.ranges().chain([range]).collect()
    }

    pub(crate) fn complement(&self) -> Self {
        let firsts = [MIN_INT]
            .into_iter()
            .chain(self.ranges().map(|it| it.1 + 1));
        firsts
            .zip(self.ranges().map(|it| it.0 - 1).chain([LAST]))
            .collect()
    }

    pub(crate) fn intersection(&self, other: &Self) -> Self {
        other
            .ranges()
            .flat_map(|range| self.within(range))
            .collect()
    }

    /// Its integers, with `by` added as OCaml adds.
    pub(crate) fn shifted(&self, by: i64) -> Self {
        let add = |n: i64| n.wrapping_add(by) << 1 >> 1;
        let shifted = self.within(INTEGERS).map(|it| (add(it.0), add(it.1)));
        let parts = shifted.flat_map(|(first, last)| match first <= last {
            true => [(first, last); 2],
            false => [(first, MAX_INT), (MIN_INT, last)],
        });
        parts.collect()
    }
}

/// Labels that stand for many classes at once, so that sets stay small.
pub(crate) const ANY_INTEGER: Label = 0;
pub(crate) const ANY_BLOCK: Label = 1;
/// A closure, a string, a boxed number or a flat array.
pub(crate) const NO_CONSTRUCTOR: Label = 2;
const WIDE: [Range; 3] = [INTEGERS, BLOCKS, (block(tag::FORCING), LAST)];

/// The line, cut where a program's tests change their answer. Each piece has a label.
#[derive(Clone, Debug, Default)]
pub(crate) struct Classes {
    starts: Vec<i64>,
}

impl Classes {
    /// If there are too many cuts, those of variants and truth values come first, then those of polymorphic
    /// variants, whose hashes are large, then the commonest.
    pub(crate) fn new(tested: impl Iterator<Item = Range>) -> Self {
        const MOST_CONSTRUCTORS: i64 = 40;
        let mut counts = HashMap::<i64, i64>::new();
        let tested = tested.filter(|range| range.0 <= range.1);
        let cuts = tested.flat_map(|(first, last)| [first, last.saturating_add(1)]);
        for cut in cuts.filter(|&cut| MIN_INT < cut && cut <= LAST && cut != block(0)) {
            *counts.entry(cut).or_default() += 1;
        }
        let mut cuts: Vec<_> = counts.into_iter().collect();
        cuts.sort_unstable_by_key(|&(cut, count)| {
            let is_constructor = cut > MAX_INT || (0..=MOST_CONSTRUCTORS).contains(&cut);
            (
                !is_constructor,
                !is_constructor && cut.abs() < 1 << 16,
                -count,
                cut,
            )
        });
        let starts = [MIN_INT, block(0)]
            .into_iter()
            .chain(cuts.iter().map(|it| it.0));
        let mut starts: Vec<_> = starts.take(256 - WIDE.len()).collect();
        starts.sort_unstable();
        Self { starts }
    }

    pub(crate) fn exist(&self) -> bool {
        !self.starts.is_empty()
    }

    pub(crate) fn label(&self, place: i64) -> Label {
        (WIDE.len() + self.starts[1..].partition_point(|&start| start <= place)) as Label
    }

    /// The labels of all that may lie in a range.
    pub(crate) fn admitted(&self, (first, last): Range) -> Labels {
        if first > last {
            return Labels::NONE;
        }
        let wide = (0..)
            .zip(WIDE)
            .filter(|(_, it)| it.0 <= last && first <= it.1);
        Labels::between(self.label(first), self.label(last)) | wide.map(|it| it.0).collect()
    }

    /// Without those that stand for many classes.
    pub(crate) fn narrow(labels: Labels) -> Labels {
        labels & Labels::between(WIDE.len() as Label, Label::MAX)
    }

    pub(crate) fn values(&self, labels: Labels) -> Values {
        let range = |label: Label| match usize::from(label).checked_sub(WIDE.len()) {
            None => Some(WIDE[usize::from(label)]),
            Some(at) => Some((
                *self.starts.get(at)?,
                self.starts.get(at + 1).map_or(LAST, |next| next - 1),
            )),
        };
        labels.iter().filter_map(range).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shifting_wraps_around() {
        let shifted = Values::of((MAX_INT - 1, MAX_INT)).shifted(1);
        assert_eq!(
            shifted,
            [(MIN_INT, MIN_INT), (MAX_INT, MAX_INT)]
                .into_iter()
                .collect()
        );
        assert_eq!(
            Values::of(INTEGERS).shifted(-7),
            Values::of(BLOCKS).complement()
        );
    }

    #[test]
    fn too_many_cuts_only_widen_the_classes() {
        let tested: Vec<_> = (0..2000).map(|n| (3 * n, 3 * n)).collect();
        let classes = Classes::new(tested.iter().copied());
        for range in tested {
            assert!(classes.admitted(range).contains(classes.label(range.0)));
            assert!(
                classes
                    .values(classes.label(range.0).into())
                    .contains(range.0)
            );
        }
        assert!(!classes.admitted((3, 3)).contains(classes.label(4)));
    }
}

//! Rows of one width, laid end to end: sorted by a key, or as a set.

use std::cmp::Ordering;
use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::{DefaultHashBuilder, HashSet, HashTable, hash_table};

use crate::values::Word;

/// Rows in the order of their first `key` columns.
pub(crate) struct Sorted {
    pub(crate) words: Vec<Word>,
    pub(crate) width: usize,
    pub(crate) key: usize,
}

#[inline]
pub(crate) fn compare(a: &[Word], b: &[Word]) -> Ordering {
    match (a, b) {
        ([a], [b]) => a.cmp(b),
        _ => a.iter().cmp(b),
    }
}

impl Sorted {
    pub(crate) fn new(mut words: Vec<Word>, width: usize, key: usize) -> Self {
        if words.len() < 256 * width {
            let mut rows: Vec<_> = words.chunks_exact(width).collect();
            rows.sort_unstable_by(|a, b| compare(&a[..key], &b[..key]));
            return Self {
                words: rows.concat(),
                width,
                key,
            };
        }
        let mut spare = vec![0; words.len()];
        for column in (0..key).rev() {
            let cells = || words.iter().skip(column).step_by(width);
            let varying = cells().fold(0, |bits, it| bits | (it ^ words[column]));
            let bits = Word::BITS - varying.leading_zeros();
            let step = bits.div_ceil(bits.div_ceil(11).max(1)).max(1);
            for shift in (0..bits).step_by(step as usize) {
                let digit = |row: &[Word]| (row[column] >> shift) as usize & ((1 << step) - 1);
                match width {
                    1 => scatter(&words, &mut spare, 1, 1 << step, digit),
                    2 => scatter(&words, &mut spare, 2, 1 << step, digit),
                    3 => scatter(&words, &mut spare, 3, 1 << step, digit),
                    4 => scatter(&words, &mut spare, 4, 1 << step, digit),
                    _ => scatter(&words, &mut spare, width, 1 << step, digit),
                }
                std::mem::swap(&mut words, &mut spare);
            }
        }
        Self { words, width, key }
    }

    pub(crate) fn len(&self) -> usize {
        self.words.len() / self.width
    }

    #[inline]
    pub(crate) fn key(&self, row: usize) -> &[Word] {
        &self.words[row * self.width..][..self.key]
    }

    #[inline]
    pub(crate) fn rows(&self, range: Range<usize>) -> &[Word] {
        &self.words[range.start * self.width..range.end * self.width]
    }

    /// The first row in a range whose key does not come before what is sought.
    #[inline]
    pub(crate) fn search(
        &self,
        mut range: Range<usize>,
        is_before: impl Fn(&[Word]) -> bool,
    ) -> usize {
        while !range.is_empty() {
            let middle = range.start + range.len() / 2;
            match is_before(self.key(middle)) {
                true => range.start = middle + 1,
                false => range.end = middle,
            }
        }
        range.start
    }

    /// The same for all rows from one on, and quicker if it is near.
    #[inline]
    pub(crate) fn seek(&self, mut from: usize, is_before: impl Fn(&[Word]) -> bool) -> usize {
        let mut stride = 1;
        while (from + stride) * self.width <= self.words.len() {
            if !is_before(self.key(from + stride - 1)) {
                return self.search(from..from + stride - 1, is_before);
            }
            from += stride;
            stride *= 2;
        }
        self.search(from..self.len(), is_before)
    }

    pub(crate) fn merge<'a>(&'a self, other: &'a Self) -> Self {
        let mut words = Vec::with_capacity(self.words.len() + other.words.len());
        let (mut a, mut b) = ((self, 0, self.len()), (other, 0, other.len()));
        while a.1 < a.2 && b.1 < b.2 {
            let limit = b.0.key(b.1);
            let end = a.0.seek(a.1, |it| compare(it, limit).is_le());
            words.extend_from_slice(a.0.rows(a.1..end));
            (a, b) = (b, (a.0, end, a.2));
        }
        words.extend_from_slice(a.0.rows(a.1..a.2));
        words.extend_from_slice(b.0.rows(b.1..b.2));
        Self { words, ..*self }
    }
}

/// One pass of a radix sort. Inlining it makes a copy for each common width.
#[inline(always)]
fn scatter(
    from: &[Word],
    to: &mut [Word],
    width: usize,
    digits: usize,
    digit: impl Fn(&[Word]) -> usize,
) {
    let mut starts = vec![0; digits];
    from.chunks_exact(width)
        .for_each(|row| starts[digit(row)] += width);
    starts
        .iter_mut()
        .fold(0, |sum, it| sum + std::mem::replace(it, sum));
    for row in from.chunks_exact(width) {
        let start = &mut starts[digit(row)];
        to[*start..*start + width].copy_from_slice(row);
        *start += width;
    }
}

pub(crate) enum RowSet {
    Narrow(HashSet<u64>),
    Middling(HashSet<u128>),
    /// The table has the index of each row.
    Wide(HashTable<usize>, Vec<Word>, DefaultHashBuilder),
}

impl RowSet {
    pub(crate) fn new(width: usize) -> Self {
        match width {
            ..=2 => Self::Narrow(HashSet::new()),
            3 | 4 => Self::Middling(HashSet::new()),
            _ => Self::Wide(HashTable::new(), Vec::new(), DefaultHashBuilder::default()),
        }
    }

    /// Adds some rows, and leaves only those that are new.
    pub(crate) fn sift(&mut self, words: &mut Vec<Word>, width: usize) {
        let narrow = |row: &[Word]| row.iter().fold(0, |all, &it| all << 32 | u64::from(it));
        let middling = |row: &[Word]| row.iter().fold(0, |all, &it| all << 32 | u128::from(it));
        match self {
            Self::Narrow(set) if width == 1 => retain(words, 1, |it| set.insert(narrow(it))),
            Self::Narrow(set) => retain(words, 2, |it| set.insert(narrow(it))),
            Self::Middling(set) if width == 3 => retain(words, 3, |it| set.insert(middling(it))),
            Self::Middling(set) => retain(words, 4, |it| set.insert(middling(it))),
            Self::Wide(table, all, hasher) => retain(words, width, |row| {
                let stored = |start: &usize| &all[*start..*start + width];
                let entry = table.entry(
                    hasher.hash_one(row),
                    |it| stored(it) == row,
                    |it| hasher.hash_one(stored(it)),
                );
                let hash_table::Entry::Vacant(entry) = entry else {
                    return false;
                };
                entry.insert(all.len());
                all.extend_from_slice(row);
                true
            }),
        }
    }
}

#[inline(always)]
fn retain(words: &mut Vec<Word>, width: usize, mut keeps: impl FnMut(&[Word]) -> bool) {
    let mut end = 0;
    for start in (0..words.len()).step_by(width) {
        if keeps(&words[start..start + width]) {
            words.copy_within(start..start + width, end);
            end += width;
        }
    }
    words.truncate(end);
}

//! Reads big-endian numbers from a part of a file.

use crate::{Damage, Error, Part};

/// What is left to read of a part of a file.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cursor<'a> {
    pub(crate) rest: &'a [u8],
    /// The offset in the file at which `rest` ends.
    end: usize,
    pub(crate) part: Part,
}

impl<'a> Cursor<'a> {
    pub(crate) fn new(file: &'a [u8], part: Part) -> Self {
        Self {
            rest: file,
            end: file.len(),
            part,
        }
    }

    /// The same bytes, as another part.
    pub(crate) fn within(self, part: Part) -> Self {
        Self { part, ..self }
    }

    pub(crate) fn offset(&self) -> usize {
        self.end - self.rest.len()
    }

    pub(crate) fn damaged(&self, damage: Damage) -> Error {
        self.part.damaged(self.offset(), damage)
    }

    #[inline]
    pub(crate) fn bytes(&mut self, count: usize) -> Result<&'a [u8], Damage> {
        let (taken, rest) = self.rest.split_at_checked(count).ok_or(Damage::Truncated)?;
        self.rest = rest;
        Ok(taken)
    }

    #[inline]
    pub(crate) fn array<const N: usize>(&mut self) -> Result<[u8; N], Damage> {
        let (taken, rest) = self.rest.split_first_chunk().ok_or(Damage::Truncated)?;
        self.rest = rest;
        Ok(*taken)
    }

    /// An unsigned number of `N` bytes.
    #[inline]
    pub(crate) fn number<const N: usize>(&mut self) -> Result<usize, Damage> {
        Ok(self
            .array::<N>()?
            .iter()
            .fold(0, |high, &byte| high << 8 | usize::from(byte)))
    }

    /// Splits off the next `count` bytes.
    pub(crate) fn take(&mut self, count: usize) -> Result<Self, Damage> {
        let rest = self.bytes(count)?;
        Ok(Self {
            rest,
            end: self.offset(),
            part: self.part,
        })
    }

    /// Runs a reader, and says where it stopped if it fails.
    pub(crate) fn read<T>(
        &mut self,
        reader: impl FnOnce(&mut Self) -> Result<T, Damage>,
    ) -> Result<T, Error> {
        reader(self).map_err(|damage| self.damaged(damage))
    }
}

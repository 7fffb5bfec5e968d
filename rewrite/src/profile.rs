//! How often each continuation of a program ran.
//!
//! A profile is about the program as it was read, so it does not depend on what any pass does.
//! Passes take it only as advice: whatever it says, the program behaves the same.

mod instrument;

use hashbrown::HashMap;
use windrow_ir::stamp::Frequency;
use windrow_ir::{Code, EntityRef, Program, Terminator};

pub use self::instrument::{PROFILE_START, instrument};

const MAGIC: &[u8; 16] = b"\x89Windrow profile";
const VERSION: u64 = 1;

/// The hot code is that which makes up all but one part in this many of what ran.
const REST: u128 = 200;

/// Why some bytes are not a profile.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ProfileError {
    /// They do not start as one does.
    #[error("it is not a profile; an executable that is built with --instrument writes one")]
    Foreign,
    /// A later Windrow wrote them.
    #[error("it is a profile of version {0}, but this Windrow reads version {VERSION}")]
    Version(u64),
    /// Their length is not what their table says.
    #[error("the profile is damaged: its table does not account for its {0} bytes")]
    Length(usize),
}

/// What a function is known by from one build to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Key {
    /// The checksums of its name and of its control flow.
    checksums: u64,
    conts: usize,
}

impl Key {
    fn of(program: &Program, code: &Code) -> Self {
        let (mut name, mut shape) = (crc32fast::Hasher::new(), crc32fast::Hasher::new());
        name.update(program.units[code.unit].name.as_bytes());
        name.update(code.name.as_bytes());
        for (cont, data) in &code.body.conts {
            let kind = match data.terminator {
                Terminator::Jump(..) => b'j',
                Terminator::Switch(..) => b's',
                Terminator::Call(..) => b'c',
                Terminator::Return => b'r',
                Terminator::Raise(_) | Terminator::Invalid => b'x',
            };
            shape.update(&[kind, data.operands.len() as u8]);
            (code.body.successors(cont))
                .for_each(|next| shape.update(&next.as_u32().to_le_bytes()));
        }
        Self {
            checksums: u64::from(name.finalize()) << 32 | u64::from(shape.finalize()),
            conts: code.body.conts.len(),
        }
    }
}

/// Pairs each key with the number of equal ones before it.
fn numbered(keys: impl Iterator<Item = Key>) -> impl Iterator<Item = (Key, u32)> {
    let mut seen = HashMap::new();
    keys.map(move |key| (key, *seen.entry(key).and_modify(|n| *n += 1).or_insert(0)))
}

fn keys(program: &Program) -> impl Iterator<Item = Key> + '_ {
    program.codes.values().map(|code| Key::of(program, code))
}

/// The part of a profile that comes before its counts.
fn table(program: &Program) -> Vec<u8> {
    let rows = keys(program).flat_map(|key| [key.checksums, key.conts as u64]);
    let words = [VERSION, program.codes.len() as u64]
        .into_iter()
        .chain(rows);
    (MAGIC
        .iter()
        .copied()
        .chain(words.flat_map(u64::to_le_bytes)))
    .collect()
}

/// The counts of some runs of an [instrumented](instrument()) program.
#[derive(Clone, Debug, Default)]
pub struct Profile(HashMap<(Key, u32), Vec<u64>>);

impl Profile {
    /// Reads the file that a run has written.
    pub fn parse(bytes: &[u8]) -> Result<Self, ProfileError> {
        let damaged = || ProfileError::Length(bytes.len());
        let (words, rest) = (bytes.strip_prefix(MAGIC).ok_or(ProfileError::Foreign)?).as_chunks();
        let words: Vec<u64> = words.iter().copied().map(u64::from_le_bytes).collect();
        let (rows, mut counts) = match words[..] {
            [VERSION, functions, ref all @ ..] if rest.is_empty() => all
                .split_at_checked((functions as usize).saturating_mul(2))
                .ok_or_else(damaged)?,
            [version, ..] if version != VERSION => return Err(ProfileError::Version(version)),
            _ => return Err(damaged()),
        };
        let keys = rows.chunks(2).map(|row| Key {
            checksums: row[0],
            conts: row[1] as usize,
        });
        let mut profile = Self::default();
        for key in numbered(keys) {
            let own = counts.split_off(..key.0.conts).ok_or_else(damaged)?;
            profile.0.insert(key, own.to_vec());
        }
        counts.is_empty().then_some(profile).ok_or_else(damaged)
    }

    /// Adds the counts of other runs, of this build or another.
    pub fn merge(&mut self, other: Self) {
        for (key, counts) in other.0 {
            let sums = self.0.entry(key).or_insert_with(|| vec![0; counts.len()]);
            (sums.iter_mut().zip(counts)).for_each(|(sum, n)| *sum = sum.saturating_add(n));
        }
    }

    /// For each function in order, the count of each continuation. One that is new or changed has none.
    pub fn counts<'a>(&'a self, program: &Program) -> Vec<Option<&'a [u64]>> {
        (numbered(keys(program)).map(|key| self.0.get(&key).map(Vec::as_slice))).collect()
    }

    /// The share of all that ran which `program` still has, from 0 to 1.
    pub fn fit(&self, program: &Program) -> f64 {
        let kept = total(self.counts(program).into_iter().flatten().flatten());
        kept as f64 / total(self.0.values().flatten()).max(1) as f64
    }

    /// Tells the passes and the code generator what is hot. It comes before any pass.
    pub fn apply(&self, program: &mut Program) {
        let counts = self.counts(program);
        let mut sorted: Vec<u64> = counts
            .iter()
            .copied()
            .flatten()
            .flatten()
            .copied()
            .collect();
        sorted.sort_unstable();
        let (all, mut below) = (total(&sorted), 0);
        let hot = sorted.into_iter().find(|&count| {
            below += u128::from(count);
            below * REST > all
        });
        let Some(hot) = hot else { return };
        for (code, counts) in program.codes.values_mut().zip(counts) {
            for (index, &count) in counts.unwrap_or_default().iter().enumerate() {
                (code.body).set_frequency(EntityRef::new(index), Frequency::of(count, hot));
            }
        }
    }
}

fn total<'a>(counts: impl IntoIterator<Item = &'a u64>) -> u128 {
    counts.into_iter().map(|&count| u128::from(count)).sum()
}

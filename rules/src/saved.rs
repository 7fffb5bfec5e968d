//! Saved files: bincode behind a magic, a kind, a version and a checksum.
//!
//! ```
//! use windrow_rules::{Graph, saved};
//!
//! let graph = Graph::with_nodes(3);
//! let bytes = saved::to_bytes(&graph);
//! assert_eq!(saved::from_bytes::<Graph>(&bytes)?, graph);
//! # Ok::<(), saved::Problem>(())
//! ```

use std::path::{Path, PathBuf};
use std::{fs, io};

use bincode::config;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::labels::Labelling;
use crate::{Facts, Graph, Solution};

/// The first bytes of every saved file.
pub const MAGIC: &[u8; 8] = b"\x89Windrow";

/// A type with a file format.
pub trait Saved: Serialize + DeserializeOwned {
    /// What the file holds, as messages call it. At most 255 bytes.
    const KIND: &'static str;
    /// To be raised whenever the serialised form or its meaning changes.
    const VERSION: u32;

    /// Checks what decoding cannot, such as that ids are in range.
    fn validate(&self) -> Result<(), Problem>;

    /// Decodes another version of the format, or gives `None` if that cannot be read.
    fn migrate(_version: u32, _payload: Payload) -> Option<Result<Self, Problem>> {
        None
    }
}

/// The contents of a file whose checksum matches.
#[derive(Clone, Copy, Debug)]
pub struct Payload<'a> {
    kind: &'static str,
    bytes: &'a [u8],
}

impl Payload<'_> {
    /// Decodes all of it.
    pub fn decode<T: DeserializeOwned>(self) -> Result<T, Problem> {
        // bincode allocates a string's claimed length unless given a limit, which must be a constant. It counts decoded
        // bytes, of which one stored byte makes at most sixteen.
        match self.bytes.len() {
            ..0x10_0000 => self.decode_within::<T, { 16 << 20 }>(),
            0x10_0000..0x200_0000 => self.decode_within::<T, { 16 << 25 }>(),
            _ => self.decode_within::<T, { 16 << 30 }>(),
        }
    }

    fn decode_within<T: DeserializeOwned, const LIMIT: usize>(self) -> Result<T, Problem> {
        match bincode::serde::decode_from_slice(
            self.bytes,
            config::standard().with_limit::<LIMIT>(),
        ) {
            Ok((value, used)) if used == self.bytes.len() => Ok(value),
            _ => Err(Problem::Invalid(format!(
                "it does not decode as a {}",
                self.kind
            ))),
        }
    }
}

/// A graph as version 1 of its format has it, without labels and branches.
#[doc(hidden)]
#[derive(Serialize, Deserialize)]
pub struct FirstGraph(#[serde(with = "padded_count")] u32, Facts);

impl FirstGraph {
    pub fn of(graph: Graph) -> Self {
        Self(graph.node_count, graph.facts)
    }
}

impl From<FirstGraph> for Graph {
    fn from(FirstGraph(node_count, facts): FirstGraph) -> Self {
        Self {
            node_count,
            facts,
            ..Self::default()
        }
    }
}

impl Saved for Graph {
    const KIND: &'static str = "graph";
    const VERSION: u32 = 2;

    fn migrate(version: u32, payload: Payload) -> Option<Result<Self, Problem>> {
        (version == 1).then(|| payload.decode::<FirstGraph>().map(Self::from))
    }

    fn validate(&self) -> Result<(), Problem> {
        self.missing_node().map_or(Ok(()), |node| {
            Err(Problem::Invalid(format!(
                "a fact names node {} in a graph of {}",
                node.index(),
                self.node_count()
            )))
        })
    }
}

impl Saved for Solution {
    const KIND: &'static str = "solution";
    const VERSION: u32 = 2;

    fn migrate(version: u32, payload: Payload) -> Option<Result<Self, Problem>> {
        let unlabelled = |(sources, usages, limit, hits)| Self {
            sources,
            usages,
            limit,
            hits,
            labelling: Labelling::default(),
        };
        (version == 1).then(|| payload.decode().map(unlabelled))
    }

    fn validate(&self) -> Result<(), Problem> {
        let valid = self.sources.is_valid(self.node_count())
            && self.usages.is_valid(self.node_count())
            && self.labelling.is_valid(self.node_count());
        if valid {
            Ok(())
        } else {
            Err(Problem::Invalid("its sets do not fit its nodes".into()))
        }
    }
}

/// A file that could not be saved or loaded.
#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct Error {
    /// The file.
    pub path: PathBuf,
    /// What is wrong with it.
    pub problem: Problem,
}

/// What can be wrong with a saved file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// The operating system refused.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It does not start with [`MAGIC`].
    #[error("not a file saved by Windrow")]
    Foreign,
    /// It ends early.
    #[error("the file is truncated")]
    Truncated,
    /// It has changed since it was saved.
    #[error("the file is corrupt: its checksum does not match")]
    Checksum,
    /// It holds something else.
    #[error("this is a saved {found}, not a {expected}")]
    Kind {
        /// The file's kind.
        found: String,
        /// The kind asked for.
        expected: &'static str,
    },
    /// It is of another version of the format.
    #[error("saved by {} Windrow (format {found}; this one reads format {expected})", if found > expected { "a newer" } else { "an older" })]
    Version {
        /// The file's version.
        found: u32,
        /// The version that can be read.
        expected: u32,
    },
    /// The checksum matches, but the contents make no sense.
    #[error("the file is corrupt: {0}")]
    Invalid(String),
}

/// Writes `value` to `path`, which keeps its old contents if that fails.
pub fn save<T: Saved>(path: &Path, value: &T) -> Result<(), Error> {
    let write = || {
        let staging = TempDir::with_prefix_in(".windrow-", path.parent().unwrap_or(path))?;
        let staged = staging.path().join("saved");
        fs::write(&staged, to_bytes(value))?;
        fs::rename(staged, path)
    };
    write().map_err(|cause| Error {
        path: path.to_owned(),
        problem: cause.into(),
    })
}

/// Reads what [`save`] wrote.
pub fn load<T: Saved>(path: &Path) -> Result<T, Error> {
    let read = || from_bytes(&fs::read(path)?);
    read().map_err(|problem| Error {
        path: path.to_owned(),
        problem,
    })
}

/// The contents of a saved file: magic, kind (after its length byte), version, payload length, CRC-32, payload.
/// Numbers are little-endian.
///
/// # Panics
/// If `value` refuses to be serialised.
pub fn to_bytes<T: Saved>(value: &T) -> Vec<u8> {
    let payload =
        bincode::serde::encode_to_vec(value, config::standard()).expect("a saved type serialises");
    let kind_length = [const {
        assert!(T::KIND.len() < 256);
        T::KIND.len() as u8
    }];
    let (length, checksum) = (
        (payload.len() as u64).to_le_bytes(),
        crc32fast::hash(&payload).to_le_bytes(),
    );
    [
        MAGIC,
        &kind_length[..],
        T::KIND.as_bytes(),
        &T::VERSION.to_le_bytes(),
        &length,
        &checksum,
        &payload,
    ]
    .concat()
}

/// The kind of a saved file, for a caller that accepts several.
pub fn kind(bytes: &[u8]) -> Result<&str, Problem> {
    let Some(rest) = bytes.strip_prefix(MAGIC) else {
        return Err(if MAGIC.starts_with(bytes) {
            Problem::Truncated
        } else {
            Problem::Foreign
        });
    };
    let (&length, rest) = rest.split_first().ok_or(Problem::Truncated)?;
    str::from_utf8(rest.get(..length.into()).ok_or(Problem::Truncated)?)
        .map_err(|_| Problem::Foreign)
}

/// Decodes and validates what [`to_bytes`] made.
pub fn from_bytes<T: Saved>(bytes: &[u8]) -> Result<T, Problem> {
    let found = kind(bytes)?;
    if found != T::KIND {
        return Err(Problem::Kind {
            found: found.escape_debug().to_string(),
            expected: T::KIND,
        });
    }
    let mut rest = &bytes[MAGIC.len() + 1 + found.len()..];
    let found = u32::from_le_bytes(take(&mut rest)?);
    let expected = T::VERSION;
    if found > expected {
        return Err(Problem::Version { found, expected });
    }
    let (length, checksum) = (
        u64::from_le_bytes(take(&mut rest)?),
        u32::from_le_bytes(take(&mut rest)?),
    );
    if (rest.len() as u64) < length {
        return Err(Problem::Truncated);
    }
    if rest.len() as u64 != length || crc32fast::hash(rest) != checksum {
        return Err(Problem::Checksum);
    }
    let payload = Payload {
        kind: T::KIND,
        bytes: rest,
    };
    let value: T = match found == expected {
        true => payload.decode()?,
        false => T::migrate(found, payload).ok_or(Problem::Version { found, expected })??,
    };
    value.validate()?;
    Ok(value)
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N], Problem> {
    let (first, rest) = bytes.split_first_chunk().ok_or(Problem::Truncated)?;
    *bytes = rest;
    Ok(*first)
}

/// Stores a graph's node count with a byte of padding for every 32 nodes. Solving allocates for each node, so a forged
/// count must not be able to ask for more than the file's size accounts for.
pub(crate) mod padded_count {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    const NODES_PER_BYTE: u32 = 32;

    pub(crate) fn serialize<S: Serializer>(count: &u32, serializer: S) -> Result<S::Ok, S::Error> {
        (count, vec![0u8; (count / NODES_PER_BYTE) as usize]).serialize(serializer)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
        let (count, padding) = <(u32, Vec<u8>)>::deserialize(deserializer)?;
        if padding.len() == (count / NODES_PER_BYTE) as usize
            && count as usize <= crate::Graph::MAX_NODES
        {
            Ok(count)
        } else {
            Err(D::Error::custom("node count"))
        }
    }
}

//! The releases of OCaml, and what sets each apart.

use std::fmt;

/// A release of OCaml that Windrow knows, without its patch level. Later ones are greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Release {
    version: (u32, u32),
    /// The digits that end the magic numbers of its files.
    magic: &'static [u8; 3],
    is_tested: bool,
}

const fn release(version: (u32, u32), magic: &'static [u8; 3], is_tested: bool) -> Release {
    Release {
        version,
        magic,
        is_tested,
    }
}

const RELEASES: [Release; 8] = [
    release((4, 13), b"030", true),
    release((4, 14), b"031", true),
    release((5, 0), b"032", false),
    release((5, 1), b"033", false),
    release((5, 2), b"034", false),
    release((5, 3), b"035", true),
    release((5, 4), b"036", true),
    release((5, 5), b"037", true),
];

/// Something that only later releases have, and that their installed headers do not show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Feature {
    /// Effect handlers, domains, and stacks that grow.
    Effects,
    /// A unit's constants are stored as values, and not as syntax trees.
    PlainConstants,
    /// A unit names the others by strings, and not by identifiers.
    UnitNames,
    /// A debug event gives each captured variable's place in its whole set of closures.
    ClosureEntries,
    /// A continuation has its last fiber as a second field, which resuming takes too.
    LastFiber,
    /// A backtrace's position has an end line.
    EndLines,
    /// `caml_atomic_cas_field` is a primitive, which takes and gives tagged integers.
    AtomicFields,
    /// A character before each stub library's name says whether its file has the runtime's suffix.
    SuffixedStubs,
    /// An entry in a table of identifiers repeats its name and stamp.
    NamedEntries,
    /// In a typed tree, one kind of expression holds any local module, exception or open.
    LocalItems,
}

impl Feature {
    fn since(self) -> (u32, u32) {
        match self {
            Self::Effects => (5, 0),
            Self::PlainConstants => (5, 1),
            Self::UnitNames | Self::ClosureEntries | Self::LastFiber | Self::EndLines => (5, 2),
            Self::AtomicFields => (5, 4),
            Self::SuffixedStubs | Self::NamedEntries | Self::LocalItems => (5, 5),
        }
    }
}

impl Release {
    /// The first.
    pub const OLDEST: Self = RELEASES[0];
    /// The last.
    pub const NEWEST: Self = RELEASES[RELEASES.len() - 1];

    /// The release `major.minor`, if it is known.
    pub fn of(major: u32, minor: u32) -> Option<Self> {
        RELEASES.into_iter().find(|it| it.version == (major, minor))
    }

    /// The release whose magic numbers end in these digits.
    pub fn of_magic(digits: &[u8]) -> Option<Self> {
        RELEASES.into_iter().find(|it| it.magic == digits)
    }

    /// Its major and minor version.
    pub const fn version(self) -> (u32, u32) {
        self.version
    }

    /// Whether Windrow's tests run on it. The others are handled as their sources describe.
    pub fn is_tested(self) -> bool {
        self.is_tested
    }

    /// Whether it has a feature.
    pub fn has(self, feature: Feature) -> bool {
        self.version >= feature.since()
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.version.0, self.version.1)
    }
}

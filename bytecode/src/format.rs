//! Tells kinds of file and versions of OCaml apart, by their magic numbers.

use std::fmt;

use windrow_runtime::Release;

use crate::Error;

pub(crate) const MAGIC_LENGTH: usize = 12;
const MAGIC_PREFIX: &[u8] = b"Caml1999";

/// A release of OCaml, without its patch level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    /// The 5 of 5.3.
    pub major: u32,
    /// The 3 of 5.3.
    pub minor: u32,
}

impl Version {
    /// The oldest whose bytecode can be read.
    pub const OLDEST: Self = Self::of(Release::OLDEST);
    /// The newest whose bytecode can be read.
    pub const NEWEST: Self = Self::of(Release::NEWEST);

    /// The version `major.minor`.
    pub const fn new(major: u32, minor: u32) -> Self {
        Self { major, minor }
    }

    /// Whether Windrow's tests run on this version. The others are read as their sources describe.
    pub fn is_tested(self) -> bool {
        Release::of(self.major, self.minor).is_some_and(Release::is_tested)
    }

    pub(crate) const fn of(release: Release) -> Self {
        let (major, minor) = release.version();
        Self::new(major, minor)
    }
}

pub(crate) fn release_of(magic: &[u8]) -> Result<Release, Error> {
    let release = magic
        .get(MAGIC_PREFIX.len() + 1..)
        .and_then(Release::of_magic);
    release.ok_or_else(|| Error::UnsupportedVersion(magic.into()))
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// What a file seems to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileKind {
    /// Linked bytecode, for [`read_executable`](crate::read_executable).
    Executable,
    /// A `.cmo` file, for [`read_units`](crate::read_units).
    Unit,
    /// A `.cma` file, for [`read_units`](crate::read_units).
    Library,
    /// The start of linked bytecode, without its end.
    TruncatedExecutable,
    /// Machine code.
    Native,
    /// A `.cmx` or `.cmxa` file.
    NativeUnit,
    /// A `.cmi`, `.cmt` or other file that the compiler keeps for itself.
    CompilerData,
    /// Text, such as a `.ml` file.
    Text,
    /// A file with nothing in it.
    Empty,
    /// Anything else.
    Unknown,
}

impl FileKind {
    pub(crate) fn advice(self) -> &'static str {
        match self {
            Self::Executable => "pass it on its own",
            Self::Unit | Self::Library => "link it first, with `ocamlc` or `dune build ./app.bc`",
            Self::TruncatedExecutable => "copy or link it again",
            Self::Native => {
                "link the program with `ocamlc` or `dune build ./app.bc`, without \
                 -output-complete-exe, and do not strip it"
            }
            Self::NativeUnit => "pass the .cmo or .cma file that `ocamlc` makes of the same source",
            Self::CompilerData => "pass a .cmo or .cma file, or the linked program",
            Self::Text => "compile OCaml source first, as in `ocamlc -g app.ml -o app.bc`",
            Self::Empty | Self::Unknown => "`ocamlc` and `dune build ./app.bc` make bytecode",
        }
    }
}

impl fmt::Display for FileKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Executable => "a linked bytecode executable",
            Self::Unit => "a compilation unit (.cmo)",
            Self::Library => "a library (.cma)",
            Self::TruncatedExecutable => "a truncated executable",
            Self::Native => "native code",
            Self::NativeUnit => "a native unit or library (.cmx, .cmxa)",
            Self::CompilerData => "an interface or typing file (.cmi, .cmt)",
            Self::Text => "text",
            Self::Empty => "an empty file",
            Self::Unknown => "an unknown kind of file",
        })
    }
}

/// Says what kind of file has these bytes, from its two ends.
pub fn identify(bytes: &[u8]) -> FileKind {
    let letter = |magic: &[u8]| magic.strip_prefix(MAGIC_PREFIX)?.first().copied();
    if bytes
        .last_chunk::<MAGIC_LENGTH>()
        .and_then(|magic| letter(magic))
        == Some(b'X')
    {
        return FileKind::Executable;
    }
    let start = &bytes[..bytes.len().min(512)];
    let runs_interpreter = start.windows(8).any(|word| word == b"ocamlrun");
    match letter(start) {
        Some(b'O') => FileKind::Unit,
        Some(b'A') => FileKind::Library,
        Some(b'Y' | b'y' | b'Z' | b'z') => FileKind::NativeUnit,
        Some(_) => FileKind::CompilerData,
        None if start.is_empty() => FileKind::Empty,
        None if start.starts_with(b"\x7fELF") || start.starts_with(b"!<arch>") => FileKind::Native,
        None if start.starts_with(b"#!") && runs_interpreter => FileKind::TruncatedExecutable,
        None if !start.contains(&0) => FileKind::Text,
        None => FileKind::Unknown,
    }
}

//! Why a program cannot be linked, and what may not work if it is.

use std::path::PathBuf;
use std::{fmt, io};

use windrow_bytecode::Version;

/// Why a program cannot be linked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// `ocamlopt` could not be started.
    #[error(
        "cannot run {}: {}; building needs OCaml's runtime, so put its ocamlopt on PATH or name it with --ocamlopt",
        .0.display(), .1
    )]
    NoOcaml(PathBuf, #[source] io::Error),
    /// `ocamlopt -config` did not print this setting.
    #[error("{} is not OCaml's ocamlopt: its -config does not give `{}`", .0.display(), .1)]
    NotOcamlopt(PathBuf, &'static str),
    /// The program is of a version whose runtime is not supported.
    #[error(
        "cannot build a program of OCaml {0}: it can be analysed, but building needs {oldest} to {newest}",
        oldest = Version::OLDEST,
        newest = Version::NEWEST
    )]
    AnalysisOnly(Version),
    /// The program and the runtime are of different versions.
    #[error(
        "the program was linked by OCaml {program}, but {} is {found}; name the matching one with --ocamlopt",
        ocamlopt.display()
    )]
    VersionMismatch {
        /// The program's version.
        program: Version,
        /// The compiler that was asked.
        ocamlopt: PathBuf,
        /// Its version.
        found: String,
    },
    /// OCaml is for this other processor or system.
    #[error("cannot build for {0}: only amd64 linux and arm64 linux are supported")]
    Platform(String),
    /// A file of the runtime could not be read.
    #[error("cannot read {} of OCaml's runtime: {}", .0.display(), .1)]
    MissingRuntime(PathBuf, #[source] io::Error),
    /// The runtime is not one that code can be generated for.
    #[error(transparent)]
    Runtime(#[from] windrow_codegen::Error),
    /// The C compiler could not be started.
    #[error("cannot run {0}, the C compiler that OCaml links with: {1}")]
    NoLinker(String, #[source] io::Error),
    /// The linker's files could not be written or read.
    #[error("cannot use a temporary folder for linking: {0}")]
    Scratch(#[source] io::Error),
    /// C functions are missing.
    #[error(transparent)]
    Unresolved(Unresolved),
    /// The linker failed for another reason, and printed this.
    #[error("linking failed:\n{0}")]
    Linker(String),
    /// The standard library, and so the runtime, is of another version than the compiler.
    #[error(
        "{} holds the library of OCaml {found}, but {} is {wanted}{}",
        folder.display(),
        ocamlopt.display(),
        variable.map_or(String::new(), |name| format!("; {name} names that folder, so unset or correct it"))
    )]
    #[non_exhaustive]
    OtherLibrary {
        /// The library.
        folder: PathBuf,
        /// The environment variable that names it.
        variable: Option<&'static str>,
        /// The library's version.
        found: Version,
        /// The compiler that was asked.
        ocamlopt: PathBuf,
        /// Its version.
        wanted: String,
    },
    /// This environment variable names a folder that is no standard library.
    #[error(
        "{} is {}, which is not OCaml's library, as it has no caml/version.h; unset or correct it",
        .0, .1.display()
    )]
    NotLibrary(&'static str, PathBuf),
}

/// C functions that no library defines.
#[derive(Debug)]
#[non_exhaustive]
pub struct Unresolved {
    /// Those that the program calls.
    pub primitives: Vec<String>,
    /// Those that its stubs call.
    pub dependencies: Vec<String>,
    /// The archives of its stub libraries that were not found.
    pub missing_archives: Vec<String>,
}

impl std::error::Error for Unresolved {}

impl fmt::Display for Unresolved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.primitives.is_empty() {
            return write!(
                f,
                "the program's C stubs call {}, which no library defines; pass the C library with --cclib -lNAME",
                some_of(&self.dependencies)
            );
        }
        write!(f, "no library defines the C primitive")?;
        let plural = if self.primitives.len() > 1 { "s" } else { "" };
        write!(f, "{plural} {}; ", some_of(&self.primitives))?;
        match some_of(&self.missing_archives).as_str() {
            "" => write!(
                f,
                "pass the archive or object file of the stubs with --cclib FILE"
            ),
            archives => write!(f, "pass the folder that holds {archives} with -I DIR"),
        }
    }
}

fn some_of(names: &[String]) -> String {
    const SHOWN: usize = 8;
    match names.split_at_checked(SHOWN) {
        Some((shown, rest @ [_, ..])) => format!("{} and {} more", shown.join(", "), rest.len()),
        _ => names.join(", "),
    }
}

/// What may not work in a program that links.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Warning {
    /// Windrow's tests do not run on this version.
    #[error("building for OCaml {0} is untested; 4.13, 4.14 and 5.3 to 5.5 are tested")]
    UntestedRuntime(Version),
    /// It has live code that loads bytecode.
    #[error(
        "the program may load bytecode, through Dynlink or a toplevel; in native code that raises an exception"
    )]
    LoadsBytecode,
}

//! From files to programs.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;
use walkdir::WalkDir;
use windrow_bytecode::{Detail, Executable, FileKind, Version};
use windrow_ir::{Name, Program, Static, StaticData};
use windrow_rewrite::concatenate;

use crate::{Cause, Error};

/// A verified program, as it was read.
#[derive(Debug)]
#[non_exhaustive]
pub enum Input {
    /// Windrow's text form, or a program that a host has built.
    Text(Program),
    /// A linked bytecode executable.
    Executable(Executable),
    /// Units that this version of OCaml compiled, or text that says it was made from such.
    Units(Program, Version),
}

impl Input {
    /// A program that this version of OCaml compiled, if any did.
    pub fn new(program: Program, version: Option<Version>) -> Self {
        match version {
            Some(version) => Self::Units(program, version),
            None => Self::Text(program),
        }
    }

    /// The program.
    pub fn program(&self) -> &Program {
        match self {
            Self::Text(program) | Self::Units(program, _) => program,
            Self::Executable(executable) => &executable.program,
        }
    }

    /// The program, to rewrite.
    pub fn program_mut(&mut self) -> &mut Program {
        match self {
            Self::Text(program) | Self::Units(program, _) => program,
            Self::Executable(executable) => &mut executable.program,
        }
    }

    /// The OCaml that compiled it.
    pub fn version(&self) -> Option<Version> {
        match self {
            Self::Text(_) => None,
            Self::Executable(executable) => Some(executable.version),
            Self::Units(_, version) => Some(*version),
        }
    }

    /// The program as `.wir` text, which records [the version](Self::version).
    pub fn to_text(&self) -> String {
        match self.version() {
            Some(Version { major, minor }) => {
                windrow_ir::print_for_ocaml(self.program(), (major, minor))
            }
            None => windrow_ir::print(self.program()),
        }
    }

    fn take_program(&mut self) -> Program {
        std::mem::take(self.program_mut())
    }
}

/// A file's one program, or a member of a library.
#[derive(Debug)]
#[non_exhaustive]
pub struct Member {
    /// What was read.
    pub input: Input,
    /// Whether a linker leaves it out unless something imports from it.
    pub is_optional: bool,
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    (path.extension()).is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

/// Reads a `.wir` file, known by its extension, or else an executable, a `.cmo` or a `.cma` file.
/// Each unit of a library is a program of its own.
pub fn load_members(path: &Path, detail: Detail) -> Result<Vec<Member>, Error> {
    let read = || -> Result<_, Cause> {
        let only = |input| {
            Ok(vec![Member {
                input,
                is_optional: false,
            }])
        };
        if has_extension(path, "wir") {
            let text = fs::read_to_string(path)?;
            let version =
                windrow_ir::ocaml_version(&text).map(|(major, minor)| Version::new(major, minor));
            return only(Input::new(windrow_ir::parse_verified(&text)?, version));
        }
        let bytes = fs::read(path)?;
        let kind = windrow_bytecode::identify(&bytes);
        if !matches!(kind, FileKind::Unit | FileKind::Library) {
            return only(Input::Executable(windrow_bytecode::read_executable(
                &bytes, detail,
            )?));
        }
        let units = windrow_bytecode::read_units(&bytes, detail)?.into_iter();
        let members = units.map(|unit| Member {
            is_optional: kind == FileKind::Library && !unit.is_always_linked,
            input: Input::Units(unit.program, unit.version),
        });
        Ok(members.collect())
    };
    read().map_err(|cause| Error {
        path: path.to_owned(),
        cause,
    })
}

/// Reads a file as [`load_members`] does. A library's units are [side by side](concatenate).
pub fn load(path: &Path, detail: Detail) -> Result<Input, Error> {
    let mut members = load_members(path, detail)?;
    if members.len() == 1 {
        return Ok(members.remove(0).input);
    }
    let version = members.first().and_then(|member| member.input.version());
    let programs = members.iter_mut().map(|member| member.input.take_program());
    Ok(Input::new(concatenate(programs), version))
}

/// Many units, each in an open world of its own.
#[derive(Debug)]
#[non_exhaustive]
pub struct Batch {
    /// Those that could be read, [side by side](concatenate).
    pub program: Program,
    /// How many files they came from.
    pub files: usize,
    /// How many of those are linked executables.
    pub executables: usize,
    /// What is wrong with each other file.
    pub errors: Vec<Error>,
    /// The versions of OCaml that compiled them.
    pub versions: BTreeSet<Version>,
}

/// Reads files in parallel. A folder stands for the `.cmo`, `.cma` and `.wir` files below it.
pub fn load_batch(paths: &[PathBuf], detail: Detail) -> Batch {
    let files: Vec<_> = paths.iter().flat_map(|path| files_at(path)).collect();
    let read: Vec<_> = (files.into_par_iter().with_max_len(1))
        .map(|file| load_members(&file?, detail))
        .collect();
    let (mut members, mut errors) = (Vec::new(), Vec::new());
    for file in read {
        match file {
            Ok(found) => members.push(found),
            Err(error) => errors.push(error),
        }
    }
    Batch {
        executables: (members.iter().flatten())
            .filter(|it| matches!(it.input, Input::Executable(_)))
            .count(),
        versions: members
            .iter()
            .flatten()
            .filter_map(|member| member.input.version())
            .collect(),
        program: concatenate(
            members
                .iter_mut()
                .flatten()
                .map(|member| member.input.take_program()),
        ),
        files: members.len(),
        errors,
    }
}

fn files_at(path: &Path) -> Vec<Result<PathBuf, Error>> {
    if !path.is_dir() {
        return vec![Ok(path.into())];
    }
    let is_unit = |path: &Path| {
        ["cmo", "cma", "wir"]
            .iter()
            .any(|it| has_extension(path, it))
            && !path.is_dir()
    };
    let entries = WalkDir::new(path).sort_by_file_name().into_iter();
    let found = entries.filter_map(|entry| match entry {
        Ok(entry) => is_unit(entry.path()).then(|| Ok(entry.into_path())),
        Err(cause) => Some(Err(Error {
            path: cause.path().unwrap_or(path).into(),
            cause: Cause::Io(cause.into()),
        })),
    });
    let mut files: Vec<_> = found.collect();
    if files.is_empty() {
        files.push(Err(Error {
            path: path.into(),
            cause: Cause::NoUnits,
        }));
    }
    files
}

/// What a linker needs to know of a unit to choose it.
#[derive(Clone, Debug)]
pub struct Candidate {
    /// As in [`Member`].
    pub is_optional: bool,
    /// The names that it exports.
    pub exports: Vec<Name>,
    /// The names that it imports.
    pub imports: Vec<Name>,
}

/// Which units a linker takes: an optional one only for an export that a later unit needs.
pub fn select(units: &[Candidate]) -> Vec<bool> {
    let mut missing = HashSet::new();
    let mut taken = vec![false; units.len()];
    for (unit, is_taken) in units.iter().zip(&mut taken).rev() {
        *is_taken = !unit.is_optional || unit.exports.iter().any(|name| missing.contains(name));
        if *is_taken {
            unit.exports
                .iter()
                .for_each(|name| _ = missing.remove(name));
            missing.extend(&unit.imports);
        }
    }
    taken
}

impl Member {
    fn candidate(&self) -> Candidate {
        let names = |wanted: fn(&&Static) -> bool| {
            let symbols = self.input.program().symbols.values();
            symbols
                .filter(wanted)
                .map(|symbol| symbol.name.clone())
                .collect()
        };
        Candidate {
            is_optional: self.is_optional,
            exports: names(|symbol| symbol.exported),
            imports: names(|symbol| symbol.data == StaticData::ImportedGlobal),
        }
    }
}

/// Reads one executable, or else units and libraries in the order that they are initialised, and
/// links them into a whole program.
pub fn load_linked(paths: &[PathBuf], detail: Detail) -> Result<Input, Error> {
    let read: Vec<_> = paths
        .par_iter()
        .map(|path| load_members(path, detail))
        .collect();
    let (mut members, mut version, mut files) = (Vec::new(), None, HashMap::new());
    for (path, file) in paths.iter().zip(read) {
        let fail = |cause| {
            Err(Error {
                path: path.clone(),
                cause,
            })
        };
        for member in file? {
            match (&member.input, version) {
                (Input::Executable(_), _) if paths.len() == 1 => return Ok(member.input),
                (Input::Executable(_), _) => return fail(Cause::AlreadyLinked),
                (&Input::Units(_, this), Some(other)) if this != other => {
                    return fail(Cause::MixedVersions(this, other));
                }
                _ => version = version.or(member.input.version()),
            }
            let units = member.input.program().units.values();
            files.extend(units.map(|unit| (unit.name.clone(), path)));
            members.push(member);
        }
    }
    let taken = select(&members.iter().map(Member::candidate).collect::<Vec<_>>());
    let taken = members.iter_mut().zip(taken).filter(|member| member.1);
    let program = concatenate(taken.map(|member| member.0.input.take_program()));
    match windrow_rewrite::link(program) {
        Ok(program) => Ok(Input::new(program, version)),
        Err(cause) => {
            let culprit = cause.unit().and_then(|unit| files.get(unit).copied());
            let path = culprit.or(paths.last()).cloned().unwrap_or_default();
            Err(Error {
                path,
                cause: cause.into(),
            })
        }
    }
}

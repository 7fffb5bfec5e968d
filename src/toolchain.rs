//! The installed OCaml, whose runtime a program is compiled for and linked with.
//!
//! ```no_run
//! use std::path::Path;
//! use windrow::toolchain::{LinkOptions, Toolchain};
//! use windrow::{bytecode::Detail, codegen};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let input = windrow::load(Path::new("app.bc"), Detail::Bare)?;
//! let toolchain = Toolchain::find(Path::new("ocamlopt"), &input)?;
//! let object = codegen::compile(input.program(), toolchain.runtime(), &Default::default())?;
//! let executable = toolchain.link(&object, &input, &LinkOptions::default())?;
//! # Ok(()) }
//! ```

mod error;
mod library;
mod link;
mod stubs;

use std::collections::BTreeSet;
use std::env::consts::ARCH;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use windrow_bytecode::Version;
use windrow_codegen::{Runtime, RuntimeFacts};
use windrow_ir::{Callee, Extern, Program, Terminator};
use windrow_runtime::Intrinsic;

pub use self::error::{Error, Unresolved, Warning};
pub use self::link::{LinkOptions, RuntimeVariant};
use crate::Input;

/// An installation of OCaml that can link a given program.
#[derive(Clone, Debug)]
pub struct Toolchain {
    runtime: Runtime,
    library_folder: PathBuf,
    c_compiler: String,
    c_libraries: String,
    /// Whether Marshal can compress, which `native_c_libraries` does not show.
    needs_zstd: bool,
    /// Whether it is for another processor than the one that Windrow runs on.
    is_cross: bool,
}

impl Toolchain {
    /// Asks `ocamlopt`, a path or a name on `PATH`, where its runtime is, and checks that it is of
    /// the version that made `input`.
    pub fn find(ocamlopt: &Path, input: &Input) -> Result<Self, Error> {
        let wanted = input.version();
        if let Some(version) = wanted.filter(|&version| version > Version::NEWEST) {
            return Err(Error::AnalysisOnly(version));
        }
        let output = Command::new(ocamlopt).arg("-config").output();
        let output = output.map_err(|cause| Error::NoOcaml(ocamlopt.into(), cause))?;
        let config = String::from_utf8_lossy(&output.stdout);
        let setting = |key| {
            let value = config
                .lines()
                .find_map(|line| line.strip_prefix(key)?.strip_prefix(':'));
            value
                .map(str::trim)
                .ok_or_else(|| Error::NotOcamlopt(ocamlopt.into(), key))
        };

        let version = setting("version")?;
        if let Some(program) = wanted.filter(|wanted| !version.starts_with(&format!("{wanted}."))) {
            return Err(Error::VersionMismatch {
                program,
                ocamlopt: ocamlopt.into(),
                found: version.to_owned(),
            });
        }
        let (architecture, system) = (setting("architecture")?, setting("system")?);
        let unsupported = || Error::Platform(format!("{architecture} {system}"));
        if system != "linux" {
            return Err(unsupported());
        }
        let library_folder = PathBuf::from(setting("standard_library")?);
        library::check(&library_folder, ocamlopt, version)?;
        let unreadable = |file| |cause| Error::MissingRuntime(file, cause);
        let header = |name: &str| {
            let file = library_folder.join("caml").join(name);
            fs::read_to_string(&file).map_err(unreadable(file))
        };
        let archive = library_folder.join(RuntimeVariant::Normal.archive());
        let facts = RuntimeFacts {
            version,
            frame_pointers: setting("with_frame_pointers")? == "true",
            domain_state_tbl: &header("domain_state.tbl")?,
            config_h: &header("config.h")?,
            m_h: &header("m.h")?,
            archive: &fs::read(&archive).map_err(unreadable(archive))?,
        };
        let runtime = match Runtime::read(&facts, architecture, |name| header(name).ok()) {
            Err(windrow_codegen::Error::UnsupportedArchitecture(_)) => Err(unsupported()),
            read => read.map_err(Error::from),
        }?;
        Ok(Self {
            runtime,
            library_folder,
            c_compiler: setting("c_compiler")?.to_owned(),
            c_libraries: setting("native_c_libraries")?.to_owned(),
            needs_zstd: setting("bytecomp_c_libraries")?.contains("-lzstd"),
            is_cross: !matches!(
                (architecture, ARCH),
                ("amd64", "x86_64") | ("arm64", "aarch64")
            ),
        })
    }

    /// What the code generator needs to know.
    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    /// What may not work in `program`. Ask once it is optimised, so that dead code does not count.
    pub fn warnings(&self, program: &Program) -> Vec<Warning> {
        let (major, minor) = self.runtime.version();
        let version = Version::new(major, minor);
        let untested = (!version.is_tested()).then_some(Warning::UntestedRuntime(version));
        let loads_code = calls(program, Intrinsic::LoadCode);
        untested
            .into_iter()
            .chain(loads_code.then_some(Warning::LoadsBytecode))
            .collect()
    }
}

fn executable(input: &Input) -> Option<&windrow_bytecode::Executable> {
    match input {
        Input::Executable(executable) => Some(executable),
        _ => None,
    }
}

fn called_functions(program: &Program) -> impl Iterator<Item = &Extern> {
    let conts = program
        .codes
        .values()
        .flat_map(|code| code.body.conts.values());
    let called = conts.filter_map(|cont| match cont.terminator {
        Terminator::Call(Callee::C(function), _) => Some(function),
        _ => None,
    });
    let called: BTreeSet<_> = called.collect();
    called
        .into_iter()
        .map(|function| &program.externs[function])
}

fn calls(program: &Program, intrinsic: Intrinsic) -> bool {
    called_functions(program).any(|function| Intrinsic::of(function) == Some(intrinsic))
}

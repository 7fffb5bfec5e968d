//! Links an object with the runtime and the program's stubs, through OCaml's own C compiler.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use windrow_ir::Name;
use windrow_rewrite::PROFILE_START;
use windrow_runtime::Intrinsic;

use super::stubs::Stubs;
use super::{Error, Toolchain, Unresolved, called_functions, calls, executable};
use crate::Input;

/// A build of OCaml's runtime.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum RuntimeVariant {
    /// The usual one
    #[default]
    Normal,
    /// With assertions and checks of the heap
    #[cfg_attr(feature = "cli", value(name = "d", alias = "debug"))]
    Debug,
    /// With tracing of the collector
    #[cfg_attr(feature = "cli", value(name = "i", alias = "instrumented"))]
    Instrumented,
}

impl RuntimeVariant {
    pub(super) fn archive(self) -> &'static str {
        match self {
            Self::Normal => "libasmrun.a",
            Self::Debug => "libasmrund.a",
            Self::Instrumented => "libasmruni.a",
        }
    }
}

/// How to link.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LinkOptions {
    /// The program's file. Stub libraries are looked for beside it, and in its dune build.
    pub origin: Option<PathBuf>,
    /// Folders to search first, for stub libraries and C libraries.
    pub folders: Vec<PathBuf>,
    /// Further arguments for the linker, such as `-lgmp` or `stubs.o`.
    pub c_libraries: Vec<OsString>,
    /// The runtime to use.
    pub variant: RuntimeVariant,
    /// Whether to keep debug information: the object's own, the runtime's and the stubs'.
    pub keeps_c_debug_info: bool,
    /// Whether to leave out the symbol table.
    pub strips: bool,
    /// Where to make temporary files, the linker's included, if not in the system's folder.
    pub scratch_folder: Option<PathBuf>,
}

impl Toolchain {
    /// Links the `object` that was compiled from `input`, and gives the executable's bytes.
    pub fn link(
        &self,
        object: &[u8],
        input: &Input,
        options: &LinkOptions,
    ) -> Result<Vec<u8>, Error> {
        let parent = options.scratch_folder.clone().unwrap_or_else(env::temp_dir);
        let scratch = tempfile::tempdir_in(parent).map_err(Error::Scratch)?;
        let (object_file, output) = (
            scratch.path().join("program.o"),
            scratch.path().join("program"),
        );
        fs::write(&object_file, object).map_err(Error::Scratch)?;
        let profiler = scratch.path().join("profile.c");
        let is_instrumented = called_functions(input.program())
            .any(|it| it.name.as_bytes() == PROFILE_START.as_bytes());
        if is_instrumented {
            fs::write(&profiler, include_str!("profile.c")).map_err(Error::Scratch)?;
        }
        let runtime = self.library_folder.join(options.variant.archive());
        fs::metadata(&runtime).map_err(|cause| Error::MissingRuntime(runtime.clone(), cause))?;
        let compresses = calls(input.program(), Intrinsic::Compress);
        let stubs = Stubs::find(executable(input), &self.library_folder, options);

        let run_linker = |addressing: &str| {
            let mut words = self.c_compiler.split_whitespace();
            let mut command = Command::new(words.next().unwrap_or("cc"));
            // Its messages are read below.
            command.env("LC_ALL", "C").env("TMPDIR", scratch.path());
            command.args(words).arg("-o").arg(&output).arg(&object_file);
            command
                .args(is_instrumented.then_some(&profiler))
                .arg(addressing);
            self.add_link_arguments(&mut command, options, &stubs, compresses);
            let linked = command
                .output()
                .map_err(|cause| Error::NoLinker(self.c_compiler.clone(), cause))?;
            let messages = String::from_utf8_lossy(&linked.stderr).into_owned();
            Ok::<_, Error>((!linked.status.success()).then_some(messages))
        };
        let mut complaint = run_linker("-pie")?;
        if complaint.as_deref().is_some_and(needs_fixed_address) {
            complaint = run_linker("-no-pie")?;
        }
        match complaint {
            Some(messages) => {
                let called = called_functions(input.program()).map(|it| &it.name);
                Err(explain(&messages, &called.collect(), stubs.missing))
            }
            None => fs::read(output).map_err(Error::Scratch),
        }
    }

    fn add_link_arguments(
        &self,
        command: &mut Command,
        options: &LinkOptions,
        stubs: &Stubs,
        compresses: bool,
    ) {
        command.arg("-Wl,--gc-sections,--as-needed,--hash-style=gnu,-z,noexecstack");
        // Nothing is known of the loader of another machine.
        let packs = !self.is_cross && loader_reads_packed_relocations();
        command.args(packs.then_some("-Wl,-z,pack-relative-relocs"));
        // The linker obeys only the last of these two.
        if options.strips {
            command.arg("-s");
        } else if !options.keeps_c_debug_info {
            command.arg("-Wl,--strip-debug");
        }
        for folder in options.folders.iter().chain([&self.library_folder]) {
            command.arg("-L").arg(folder);
        }
        command
            .arg("-Wl,--start-group")
            .args(&options.c_libraries)
            .args(&stubs.arguments);
        if compresses {
            command
                .arg("-lcomprmarsh")
                .args(self.needs_zstd.then_some("-lzstd"));
        }
        command
            .arg(self.library_folder.join(options.variant.archive()))
            .arg("-Wl,--end-group")
            .args(self.c_libraries.split_whitespace())
            .arg("-lpthread");
    }
}

/// Whether the linker met a runtime or a stub that is not position-independent. Linkers advise
/// `-fPIC` or `-fPIE`.
fn needs_fixed_address(messages: &str) -> bool {
    messages.contains("recompile with -fPI")
}

/// Frame tables and static data are mostly addresses. Packed, their relocations take a few bits
/// each and not 24 bytes, but glibc reads them only since 2.36.
fn loader_reads_packed_relocations() -> bool {
    let version = || {
        let output = Command::new("getconf")
            .arg("GNU_LIBC_VERSION")
            .output()
            .ok()?;
        let mut numbers = str::from_utf8(&output.stdout)
            .ok()?
            .strip_prefix("glibc")?
            .trim()
            .split('.');
        Some((
            numbers.next()?.parse::<u32>().ok()?,
            numbers.next()?.parse::<u32>().ok()?,
        ))
    };
    version() >= Some((2, 36))
}

fn explain(messages: &str, called: &BTreeSet<&Name>, missing_archives: Vec<String>) -> Error {
    let undefined = messages.lines().filter_map(|line| {
        let (_, name) = line
            .split_once("undefined reference to ")
            .or(line.split_once("undefined symbol: "))?;
        Some(name.trim_matches(['`', '\'']).to_owned())
    });
    let undefined: BTreeSet<_> = undefined.collect();
    if undefined.is_empty() {
        return Error::Linker(messages.trim_end().to_owned());
    }
    let is_primitive = |name: &String| called.contains(&Name::from(name.as_str()));
    let (primitives, dependencies) = undefined.into_iter().partition(is_primitive);
    Error::Unresolved(Unresolved {
        primitives,
        dependencies,
        missing_archives,
    })
}

//! Links an object with the runtime and the program's stubs, through OCaml's own C compiler.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use windrow_ir::Name;

use super::stubs::Stubs;
use super::{Error, Toolchain, Unresolved, called_functions, executable};
use crate::Input;

/// A build of OCaml's runtime.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum RuntimeVariant {
    /// The usual one
    #[default]
    Normal,
    /// With assertions and checks of the heap
    #[value(name = "d", alias = "debug")]
    Debug,
    /// With tracing of the collector
    #[value(name = "i", alias = "instrumented")]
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
    /// Whether to keep the debug information of the runtime and the stubs.
    pub keeps_c_debug_info: bool,
    /// Whether to leave out the symbol table.
    pub strips: bool,
}

impl Toolchain {
    /// Links the `object` that was compiled from `input`, and gives the executable's bytes.
    pub fn link(
        &self,
        object: &[u8],
        input: &Input,
        options: &LinkOptions,
    ) -> Result<Vec<u8>, Error> {
        let scratch = tempfile::tempdir().map_err(Error::Scratch)?;
        let (object_file, output) = (
            scratch.path().join("program.o"),
            scratch.path().join("program"),
        );
        fs::write(&object_file, object).map_err(Error::Scratch)?;
        let runtime = self.library_folder.join(options.variant.archive());
        fs::metadata(&runtime).map_err(|cause| Error::MissingRuntime(runtime.clone(), cause))?;
        let called = called_functions(input.program());
        let stubs = Stubs::find(executable(input), &self.library_folder, options);

        let mut words = self.c_compiler.split_whitespace();
        let mut command = Command::new(words.next().unwrap_or("cc"));
        // Its messages are read below.
        command
            .env("LC_ALL", "C")
            .args(words)
            .arg("-o")
            .arg(&output)
            .arg(object_file);
        command.args([
            "-pie",
            "-Wl,--gc-sections,--as-needed,--hash-style=gnu,-z,noexecstack",
        ]);
        command.args(loader_reads_packed_relocations().then_some("-Wl,-z,pack-relative-relocs"));
        command.args(options.strips.then_some("-s"));
        command.args((!options.keeps_c_debug_info).then_some("-Wl,--strip-debug"));
        for folder in options.folders.iter().chain([&self.library_folder]) {
            command.arg("-L").arg(folder);
        }
        command
            .arg("-Wl,--start-group")
            .args(&options.c_libraries)
            .args(&stubs.arguments);
        if called.contains(&Name::from("caml_zstd_initialize")) {
            command
                .arg("-lcomprmarsh")
                .args(self.needs_zstd.then_some("-lzstd"));
        }
        command.arg(runtime).arg("-Wl,--end-group");
        command
            .args(self.c_libraries.split_whitespace())
            .arg("-lpthread");

        let linked = command
            .output()
            .map_err(|cause| Error::NoLinker(self.c_compiler.clone(), cause))?;
        if !linked.status.success() {
            return Err(explain(
                &String::from_utf8_lossy(&linked.stderr),
                &called,
                stubs.missing,
            ));
        }
        fs::read(output).map_err(Error::Scratch)
    }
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

//! Finds the static archives behind a program's shared stub libraries, and what those need.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};
use std::{env, fs};

use object::LittleEndian;
use object::elf::{DT_NEEDED, DT_RPATH, DT_RUNPATH, FileHeader64};
use object::read::elf::{Dyn, FileHeader};
use walkdir::WalkDir;
use windrow_bytecode::Executable;

use super::LinkOptions;

/// OCaml's own stub libraries, for programs that do not say which they use.
const STANDARD: [&str; 6] = [
    "unix",
    "unixbyt",
    "camlstr",
    "camlstrbyt",
    "threads",
    "camlruntime_eventsbyt",
];
/// How far below a findlib root a package's files may lie.
const PACKAGE_DEPTH: usize = 4;

#[derive(Default)]
pub(super) struct Stubs {
    /// For the linker.
    pub(super) arguments: Vec<OsString>,
    /// The archives that were not found, which matters only if the program calls into them.
    pub(super) missing: Vec<String>,
}

impl Stubs {
    pub(super) fn find(
        executable: Option<&Executable>,
        library_folder: &Path,
        options: &LinkOptions,
    ) -> Self {
        let mut stubs = Self::default();
        let Some(executable) = executable.filter(|executable| !executable.is_custom) else {
            let archives = STANDARD
                .iter()
                .map(|name| library_folder.join(archive_name(name)));
            stubs.arguments.extend(
                archives
                    .filter(|archive| archive.is_file())
                    .map(OsString::from),
            );
            return stubs;
        };
        let places = Places::new(executable, library_folder, options);
        for library in &executable.stub_libraries {
            let library = String::from_utf8_lossy(library.as_bytes());
            let name = library.strip_prefix("dll").unwrap_or(&library);
            let Some(archive) = places.find(&archive_name(name)) else {
                stubs.missing.push(archive_name(name));
                continue;
            };
            let shared = format!("{library}.so");
            let beside = Some(archive.with_file_name(&shared)).filter(|file| file.is_file());
            let shared = beside
                .or_else(|| places.find(&shared))
                .and_then(|file| fs::read(file).ok());
            stubs.arguments.push(archive.into());
            stubs.arguments.extend(
                shared
                    .and_then(|bytes| dependencies(&bytes))
                    .unwrap_or_default(),
            );
        }
        stubs
    }
}

/// Some of OCaml's own libraries are built once for each kind of runtime.
fn archive_name(library: &str) -> String {
    match library {
        "threads" => "libthreadsnat.a".to_owned(),
        "unixbyt" | "camlstrbyt" | "camlruntime_eventsbyt" => {
            format!("lib{}.a", library.replace("byt", "nat"))
        }
        _ => format!("lib{library}.a"),
    }
}

/// Linker arguments for the C libraries that a shared library loads, which are those that its
/// stubs ran with under ocamlrun.
fn dependencies(shared: &[u8]) -> Option<Vec<OsString>> {
    let sections = FileHeader64::<LittleEndian>::parse(shared)
        .ok()?
        .sections(LittleEndian, shared)
        .ok()?;
    let (entries, strings) = sections.dynamic(LittleEndian, shared).ok()??;
    let strings = sections.strings(LittleEndian, shared, strings).ok()?;
    let mut arguments = Vec::new();
    for entry in entries.iter().filter(|entry| entry.is_string(LittleEndian)) {
        let text = entry.string(LittleEndian, strings).ok()?;
        match entry.tag32(LittleEndian)? {
            DT_NEEDED if text.starts_with(b"libc.so") || text.starts_with(b"ld-linux") => {}
            DT_NEEDED if text.starts_with(b"/") => arguments.push(OsStr::from_bytes(text).into()),
            DT_NEEDED => arguments.push(OsStr::from_bytes(&[b"-l:", text].concat()).into()),
            DT_RPATH | DT_RUNPATH => {
                for folder in
                    env::split_paths(OsStr::from_bytes(text)).filter(|folder| folder.is_absolute())
                {
                    arguments.extend(["-L".into(), folder.clone().into()]);
                    arguments.extend([
                        "-Xlinker".into(),
                        "-rpath".into(),
                        "-Xlinker".into(),
                        folder.into(),
                    ]);
                }
            }
            _ => {}
        }
    }
    Some(arguments)
}

/// Folders to search, each to its own depth, the most specific first.
struct Places(Vec<(PathBuf, usize)>);

impl Places {
    fn new(executable: &Executable, library_folder: &Path, options: &LinkOptions) -> Self {
        let variable =
            |name| env::split_paths(&env::var_os(name).unwrap_or_default()).collect::<Vec<_>>();
        let origin = options
            .origin
            .as_ref()
            .and_then(|file| file.canonicalize().ok());
        let recorded = executable
            .stub_folders
            .iter()
            .map(|name| OsStr::from_bytes(name.as_bytes()).into());
        let configured = fs::read_to_string(library_folder.join("ld.conf")).unwrap_or_default();

        let mut folders = options.folders.clone();
        folders.push(library_folder.into());
        folders.extend(recorded.chain(variable("CAML_LD_LIBRARY_PATH")));
        folders.extend(origin.as_deref().and_then(Path::parent).map(PathBuf::from));
        folders.extend(
            configured
                .lines()
                .map(|line| library_folder.join(line.trim())),
        );
        // An opam switch keeps its packages beside the standard library.
        folders.extend(
            [library_folder.with_file_name("stublibs")]
                .into_iter()
                .filter(|folder| folder.is_dir()),
        );

        let is_dune_context = |folder: &&Path| {
            folder
                .parent()
                .is_some_and(|parent| parent.ends_with("_build"))
        };
        let dune = origin
            .iter()
            .flat_map(|file| file.ancestors())
            .find(is_dune_context);
        let shared = folders.iter().filter(|folder| folder.ends_with("stublibs"));
        let roots = variable("OCAMLPATH")
            .into_iter()
            .chain(shared.filter_map(|folder| Some(folder.parent()?.into())));

        let mut places: Vec<_> = folders.iter().map(|folder| (folder.clone(), 1)).collect();
        places.extend(dune.map(|context| (context.into(), usize::MAX)));
        places.extend(roots.map(|root| (root, PACKAGE_DEPTH)));
        Self(places)
    }

    /// An absolute path, which no linker takes for an option.
    fn find(&self, name: &str) -> Option<PathBuf> {
        let found = self.0.iter().find_map(|(folder, depth)| {
            let direct = folder.join(name);
            if direct.is_file() || *depth == 1 {
                return direct.is_file().then_some(direct);
            }
            let entries = WalkDir::new(folder).max_depth(*depth).sort_by_file_name();
            entries
                .into_iter()
                .flatten()
                .find(|entry| entry.file_name() == name)
                .map(|entry| entry.into_path())
        });
        path::absolute(found?).ok()
    }
}

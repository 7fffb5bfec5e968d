//! Reads a project's typed trees and source files.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;
use windrow::bytecode::typed::{Outline, Typed, read_typed};
use windrow::ir::Name;
use windrow::report::unused::Uncompiled;

use super::layout::{Layout, files_below};
use super::programs::read;
use super::{Failure, Unready};
use crate::cli::scratch::Scratch;

pub(super) struct Compiled {
    /// The folder of its typed tree, from the build's.
    pub(super) folder: PathBuf,
    pub(super) unit: Name,
    pub(super) is_interface: bool,
    pub(super) outline: Outline,
}

pub(super) fn as_path(name: &Name) -> &Path {
    OsStr::from_bytes(name.as_bytes()).as_ref()
}

pub(super) fn as_name(path: &Path) -> Name {
    path.as_os_str().as_bytes().into()
}

pub(super) fn unit_of(file: &Path) -> String {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let mut letters = stem.chars();
    letters
        .next()
        .map(|it| it.to_ascii_uppercase())
        .into_iter()
        .chain(letters)
        .collect()
}

fn read_one(path: &Path, folder: PathBuf) -> Result<Compiled, Failure> {
    let Typed {
        unit,
        is_interface,
        source,
        arguments,
        outline,
    } = read_typed(&read(path)?).map_err(|cause| Failure::Bytecode(path.into(), cause))?;
    if arguments.iter().any(|it| it.as_bytes() == b"-no-keep-locs") {
        return Err(Unready::Places(path.into()).into());
    }
    let mut outline = outline.ok_or_else(|| Unready::Compilation(as_path(&source).into()))?;
    // What a preprocessor gives for `a.ml` is `a.pp.ml`.
    let original = Name::from(source.to_string().replace(".pp.ml", ".ml"));
    if let Some(unit) = outline
        .items
        .values_mut()
        .next()
        .filter(|_| original.as_bytes().len() < source.as_bytes().len())
    {
        (unit.span.file, unit.name_span.file) = (original.clone(), original);
    }
    Ok(Compiled {
        folder,
        unit,
        is_interface,
        outline,
    })
}

/// The typed trees of the folders that have a unit for which `is_wanted` holds.
pub(super) fn compiled(
    layout: &Layout,
    is_wanted: impl Fn(&Path, &Name) -> bool,
) -> Result<Vec<Compiled>, Failure> {
    let mut files = files_below(&layout.build, &["cmt", "cmti"])?;
    let folder = |file: &Path| {
        file.parent()
            .and_then(|it| it.strip_prefix(&layout.build).ok())
            .unwrap_or("".as_ref())
            .to_owned()
    };
    let is_unit_wanted = |file: &PathBuf| is_wanted(&folder(file), &unit_of(file).into());
    // Dune compiles a library whole, so a module of it that is not linked belongs to it all the same.
    let libraries: HashSet<_> = files
        .iter()
        .filter(|it| is_unit_wanted(it))
        .map(|it| folder(it))
        .filter(|it| it.to_string_lossy().ends_with(".objs/byte"))
        .collect();
    files.retain(|it| !folder(it).ends_with("native") || !layout.is_dune());
    files.retain(|it| is_unit_wanted(it) || libraries.contains(&folder(it)));
    let all: Vec<_> = files
        .par_iter()
        .with_max_len(1)
        .map(|it| read_one(it, folder(it)))
        .collect();
    all.into_iter().collect()
}

/// Has the compiler type a file that was compiled without `-bin-annot`, and its interface.
pub(super) fn retype(
    root: &Path,
    file: &Path,
    folders: &BTreeSet<PathBuf>,
) -> Result<Vec<Compiled>, Failure> {
    let scratch =
        Scratch::new(&env::temp_dir()).map_err(|cause| Failure::Write(env::temp_dir(), cause))?;
    let output = scratch.path().join(file.file_name().unwrap_or_default());
    let parts = [("mli", "cmi", "cmti"), ("ml", "cmo", "cmt")]
        .into_iter()
        .filter(|it| root.join(file.with_extension(it.0)).is_file());
    let retype = |(source, object, tree)| {
        let mut command = Command::new("ocamlc");
        command.current_dir(root).args([
            "-bin-annot",
            "-w",
            "-a",
            "-c",
            "-I",
            "+unix",
            "-I",
            "+str",
            "-I",
            "+threads",
        ]);
        command.args(
            folders
                .iter()
                .map(PathBuf::as_path)
                .chain([scratch.path()])
                .flat_map(|it| ["-I".as_ref(), it]),
        );
        command
            .arg("-o")
            .arg(output.with_extension(object))
            .arg(if source == "ml" { "-impl" } else { "-intf" });
        match command.arg(file.with_extension(source)).output() {
            Ok(outcome) if outcome.status.success() => read_one(
                &output.with_extension(tree),
                file.parent().unwrap_or(file).into(),
            ),
            _ => Err(Unready::Types(file.into()).into()),
        }
    };
    parts.map(retype).collect()
}

/// The files that the project's authors wrote, of those that its items are in.
pub(super) fn texts(
    layout: &Layout,
    compiled: &[Compiled],
) -> Result<HashMap<Name, Vec<u8>>, Failure> {
    let mut texts = HashMap::new();
    for Compiled {
        folder, outline, ..
    } in compiled
    {
        let files: BTreeSet<_> = outline
            .items
            .values()
            .map(|it| &it.name_span.file)
            .collect();
        for name in files {
            let file = as_path(name);
            // Without dune, the compiler may have run in the file's own folder.
            let mut places = [layout.root.join(file)]
                .into_iter()
                .chain((!layout.is_dune()).then(|| layout.root.join(folder).join(file)));
            let Some(path) = places.find(|it| it.is_file() && it.starts_with(&layout.root)) else {
                continue;
            };
            if texts.contains_key(name)
                || layout.dune.vendored.iter().any(|it| file.starts_with(it))
            {
                continue;
            }
            let text = read(&path)?;
            if layout.is_dune()
                && fs::read(layout.build.join(file)).is_ok_and(|built| built != text)
            {
                return Err(Unready::Stale(file.into()).into());
            }
            if !says_it_is_generated(&text) {
                texts.insert(name.clone(), text);
            }
        }
    }
    Ok(texts)
}

fn says_it_is_generated(text: &[u8]) -> bool {
    let start = String::from_utf8_lossy(&text[..text.len().min(300)]).to_lowercase();
    let first_comment = start
        .trim_start()
        .strip_prefix("(*")
        .and_then(|it| it.split("*)").next());
    let signs = [
        "do not edit",
        "generated by",
        "generated from",
        "auto-generated",
        "autogenerated",
        "automatically generated",
    ];
    first_comment.is_some_and(|it| signs.iter().any(|sign| it.contains(sign)))
}

pub(super) fn words(text: &[u8]) -> Uncompiled {
    let is_letter = |it: &u8| it.is_ascii_alphanumeric() || b"_'".contains(it);
    let is_sign = |it: &u8| b"!$%&*+-./:<=>?@^|~#".contains(it);
    let runs = text
        .split(|it| !is_letter(it))
        .chain(text.split(|it| !is_sign(it)));
    Uncompiled {
        words: runs
            .filter(|it| !it.is_empty())
            .map(<[u8]>::to_vec)
            .collect(),
    }
}

/// The words of the lines that a preprocessor may have left out, and the name of their unit.
pub(super) fn conditional_words(file: &Name, text: &[u8]) -> Option<Uncompiled> {
    let (mut depth, mut found) = (0_usize, Vec::new());
    for line in text.split_inclusive(|&it| it == b'\n') {
        let directive = line.trim_ascii_start();
        let directive = directive
            .strip_prefix(b"#")
            .or(directive.strip_prefix(b"[%%"))
            .unwrap_or_default();
        depth += usize::from(directive.starts_with(b"if"));
        if depth > 0 {
            found.extend_from_slice(line);
        }
        depth = depth.saturating_sub(directive.starts_with(b"endif").into());
    }
    (!found.is_empty())
        .then(|| words(&[&found[..], b" ", unit_of(as_path(file)).as_bytes()].concat()))
}

//! What a project's dune files say: its libraries, executables and tests, and which source is its own.

use std::fs;
use std::path::{Path, PathBuf};

use super::Failure;
use super::sexp::{self, Sexp, field};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Product {
    Library {
        is_installed: bool,
        is_wrapped: bool,
        is_preprocessor: bool,
    },
    Executables {
        is_test: bool,
        has_bytecode: bool,
    },
}

/// Paths are from the project's root.
pub(super) struct Stanza {
    pub(super) file: PathBuf,
    pub(super) folder: PathBuf,
    pub(super) product: Product,
    /// A library's are its name and its public name.
    pub(super) names: Vec<String>,
    /// Whether some machines do not build it.
    pub(super) is_conditional: bool,
    modules: Option<Vec<Sexp>>,
}

#[derive(Default)]
pub(super) struct Description {
    pub(super) stanzas: Vec<Stanza>,
    /// Each `.ml` file that is neither data nor vendored.
    pub(super) sources: Vec<PathBuf>,
    pub(super) vendored: Vec<PathBuf>,
}

pub(super) fn is_among_tests(path: &Path) -> bool {
    path.iter().any(|it| it == "test" || it == "tests")
}

impl Stanza {
    fn new(kind: &str, fields: &[Sexp], file: &Path, folder: &Path) -> Option<Self> {
        let words = |name| {
            field(fields, name)
                .unwrap_or_default()
                .iter()
                .filter_map(Sexp::atom)
        };
        let is_byte = |mode: &Sexp| match mode {
            Sexp::Atom(word) => word == "byte",
            Sexp::List(words) => words.iter().map(Sexp::atom).eq([Some("byte"), Some("exe")]),
        };
        let (product, other_names) = match kind {
            "library" => {
                let product = Product::Library {
                    is_installed: words("public_name").next().is_some(),
                    is_wrapped: words("wrapped").next() != Some("false"),
                    is_preprocessor: field(fields, "kind").is_some()
                        && words("kind").next() != Some("normal"),
                };
                (product, "public_name")
            }
            "executable" | "executables" | "test" | "tests" => {
                let product = Product::Executables {
                    is_test: kind.starts_with("test") || is_among_tests(folder),
                    has_bytecode: field(fields, "modes")
                        .unwrap_or_default()
                        .iter()
                        .any(is_byte),
                };
                (product, "names")
            }
            _ => return None,
        };
        let mut names: Vec<String> = words("name")
            .chain(words(other_names))
            .map(String::from)
            .collect();
        if names.is_empty() {
            names.extend(
                words("public_name")
                    .chain(words("public_names"))
                    .map(String::from),
            );
        }
        (!names.is_empty()).then(|| Self {
            file: file.into(),
            folder: folder.into(),
            product,
            names,
            is_conditional: ["enabled_if", "build_if", "optional"]
                .iter()
                .any(|it| field(fields, it).is_some()),
            modules: field(fields, "modules").map(<[_]>::to_vec),
        })
    }

    /// Where dune puts what it compiles for this.
    pub(super) fn objects(&self) -> PathBuf {
        let suffix = if matches!(self.product, Product::Library { .. }) {
            "objs"
        } else {
            "eobjs"
        };
        self.folder
            .join(format!(".{}.{suffix}/byte", self.names[0]))
    }

    /// Whether a file is surely one of its modules.
    pub(super) fn claims(&self, source: &Path) -> bool {
        let stem = source.file_stem().unwrap_or_default().to_string_lossy();
        let is_listed = |set: &Vec<Sexp>| {
            sexp::contains(set, &|it| it.eq_ignore_ascii_case(&stem)) == Some(true)
        };
        source.parent() == Some(&self.folder)
            && stem
                .chars()
                .all(|it| it.is_ascii_alphanumeric() || it == '_')
            && self.modules.as_ref().is_none_or(is_listed)
    }
}

/// Only a star at either end is understood.
fn matches_glob(glob: &str, name: &str) -> bool {
    glob == name
        || glob
            .strip_suffix('*')
            .is_some_and(|start| name.starts_with(start))
        || glob
            .strip_prefix('*')
            .is_some_and(|end| name.ends_with(end))
}

impl Description {
    pub(super) fn read(root: &Path) -> Result<Self, Failure> {
        let mut all = Self::default();
        // Each folder, with the stanzas that those above it have for it and their files.
        let mut pending = vec![(PathBuf::new(), Vec::new())];
        while let Some((folder, given)) = pending.pop() {
            let stanzas = with_own_stanzas(root, &folder, given)?;
            for (file, stanza) in &stanzas {
                all.stanzas.extend(
                    stanza
                        .form()
                        .and_then(|(kind, fields)| Stanza::new(kind, fields, file, &folder)),
                );
            }
            let failure = |cause| Failure::Read(root.join(&folder), cause);
            let entries = fs::read_dir(root.join(&folder)).map_err(failure)?;
            let mut entries: Vec<_> = entries.collect::<Result<_, _>>().map_err(failure)?;
            entries.sort_by_key(|it| it.file_name());
            for entry in entries.into_iter().rev() {
                let (path, name) = (
                    folder.join(entry.file_name()),
                    entry.file_name().to_string_lossy().into_owned(),
                );
                let lists = |kind| {
                    let set = stanzas
                        .iter()
                        .filter_map(|it| it.1.form())
                        .find(|it| it.0 == kind)?
                        .1;
                    sexp::contains(set, &|glob| matches_glob(glob, &name))
                };
                if name.starts_with(['.', '_']) {
                    continue;
                } else if !entry.file_type().map_err(failure)?.is_dir() {
                    all.sources.extend(name.ends_with(".ml").then_some(path));
                } else if lists("vendored_dirs") == Some(true) {
                    all.vendored.push(path);
                } else if !name.ends_with(".t")
                    && lists("data_only_dirs") != Some(true)
                    && lists("dirs") != Some(false)
                {
                    pending.push((path, stanzas_for(&stanzas, &name)));
                }
            }
        }
        all.sources.sort();
        Ok(all)
    }
}

type Stanzas = Vec<(PathBuf, Sexp)>;

fn with_own_stanzas(root: &Path, folder: &Path, mut stanzas: Stanzas) -> Result<Stanzas, Failure> {
    let (mut files, mut next) = (vec![folder.join("dune")], 0);
    while let Some(file) = files.get(next).cloned() {
        next += 1;
        if !root.join(&file).is_file() {
            continue;
        }
        let bytes =
            fs::read(root.join(&file)).map_err(|cause| Failure::Read(root.join(&file), cause))?;
        for stanza in sexp::parse(&String::from_utf8_lossy(&bytes)).unwrap_or_default() {
            match stanza.form() {
                Some(("include", [Sexp::Atom(other)])) if !files.contains(&folder.join(other)) => {
                    files.push(folder.join(other))
                }
                _ => stanzas.push((file.clone(), stanza)),
            }
        }
    }
    Ok(stanzas)
}

/// What `(subdir NAME ...)` says of a folder, or of those below it.
fn stanzas_for(stanzas: &Stanzas, name: &str) -> Stanzas {
    let mut found = Vec::new();
    for (file, stanza) in stanzas {
        let Some(("subdir", [Sexp::Atom(path), inner @ ..])) = stanza.form() else {
            continue;
        };
        match path.split_once('/').unwrap_or((path, "")) {
            (first, _) if first != name => {}
            (_, "") => found.extend(inner.iter().map(|it| (file.clone(), it.clone()))),
            (_, deeper) => {
                let start = ["subdir", deeper].map(|it| Sexp::Atom(it.into()));
                found.push((file.clone(), Sexp::List([&start, inner].concat())));
            }
        }
    }
    found
}

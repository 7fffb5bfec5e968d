//! Finds a project's root, its build and its bytecode.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use walkdir::WalkDir;

use super::dune::{Description, Product, Stanza, is_among_tests};
use super::{Failure, Unready};

pub(super) struct Program {
    pub(super) path: PathBuf,
    pub(super) is_test: bool,
}

pub(in crate::cli) struct Layout {
    /// Where the source is. Every position is from here.
    pub(in crate::cli) root: PathBuf,
    /// Where what is compiled is. It is the root unless dune built it.
    pub(super) build: PathBuf,
    pub(super) dune: Description,
    pub(super) programs: Vec<Program>,
    /// Whether these are all the project's programs, so that what none links is unused.
    pub(super) is_whole: bool,
    /// The folder that was asked about, from the root.
    pub(in crate::cli) within: PathBuf,
}

fn canonical(path: &Path) -> Result<PathBuf, Failure> {
    fs::canonicalize(path).map_err(|cause| Failure::Read(path.into(), cause))
}

/// The root and build context of the built dune project that a path is in, and its place in either.
fn built_project(path: &Path) -> Option<(PathBuf, PathBuf, PathBuf)> {
    let is_context = |it: &&Path| it.parent().is_some_and(|it| it.ends_with("_build"));
    if let Some(context) = path.ancestors().find(is_context) {
        return Some((
            context.parent()?.parent()?.into(),
            context.into(),
            path.strip_prefix(context).ok()?.into(),
        ));
    }
    let path = if path.ends_with("_build") {
        path.parent()?
    } else {
        path
    };
    let root = path
        .ancestors()
        .find(|it| it.join("_build/default").is_dir())?;
    Some((
        root.into(),
        root.join("_build/default"),
        path.strip_prefix(root).ok()?.into(),
    ))
}

/// The files below a folder that have one of these extensions, but for dune's own copies.
pub(super) fn files_below(folder: &Path, extensions: &[&str]) -> Result<Vec<PathBuf>, Failure> {
    let is_skipped = |name: &str| {
        matches!(name, ".git" | ".ppx" | ".formatted" | "_opam" | "_build")
            || name.ends_with(".inline-tests")
    };
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter();
    let mut files = Vec::new();
    for entry in
        entries.filter_entry(|it| it.depth() == 0 || !is_skipped(&it.file_name().to_string_lossy()))
    {
        let entry = entry.map_err(|cause| {
            Failure::Read(
                cause.path().unwrap_or(folder).into(),
                io::Error::from(cause),
            )
        })?;
        if extensions
            .iter()
            .any(|it| entry.path().extension() == Some(it.as_ref()))
            && entry.path().is_file()
        {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}

impl Layout {
    fn new(root: PathBuf, build: PathBuf) -> Result<Self, Failure> {
        Ok(Self {
            dune: if root == build {
                Description::default()
            } else {
                Description::read(&root)?
            },
            root,
            build,
            programs: Vec::new(),
            is_whole: false,
            within: PathBuf::new(),
        })
    }

    /// That of all the programs of the project that a folder is in.
    pub(in crate::cli) fn of_folder(folder: &Path) -> Result<Self, Failure> {
        let path = canonical(folder)?;
        let (root, build, within) = match (
            built_project(&path),
            path.ancestors()
                .filter(|it| it.join("dune-project").is_file())
                .last(),
        ) {
            (Some(found), _) => found,
            (None, Some(root)) => (root.into(), root.join("_build/default"), PathBuf::new()),
            (None, None) => (path.clone(), path, PathBuf::new()),
        };
        let mut layout = Self {
            is_whole: true,
            within,
            ..Self::new(root, build)?
        };
        layout.require_bytecode()?;
        if !layout.build.is_dir() {
            return Err(Unready::Build(folder.into()).into());
        }
        for path in files_below(
            &layout.build,
            if layout.is_dune() {
                &["bc"]
            } else {
                &["bc", "byte"]
            },
        )? {
            // One that is source, or belongs to vendored code, says nothing about this project.
            let relative = path.strip_prefix(&layout.build).unwrap_or(&path);
            let is_source = layout.is_dune() && layout.root.join(relative).exists();
            if !is_source || layout.stanza_of(relative).is_some() {
                layout.add(path);
            }
        }
        Ok(layout)
    }

    pub(in crate::cli) fn of_files(files: &[PathBuf]) -> Result<Self, Failure> {
        let paths: Vec<_> = files
            .iter()
            .map(|it| canonical(it))
            .collect::<Result<_, _>>()?;
        let here = canonical(".".as_ref())?;
        let (root, build) = match built_project(&paths[0]).filter(|it| paths[0].starts_with(&it.1))
        {
            Some((root, build, _)) => (root, build),
            None if paths.iter().all(|it| it.starts_with(&here)) => (here.clone(), here),
            None => paths[0]
                .parent()
                .map(|it| (it.into(), it.into()))
                .expect("a file is in a folder"),
        };
        let mut layout = Self::new(root, build)?;
        paths.into_iter().for_each(|path| layout.add(path));
        Ok(layout)
    }

    pub(super) fn is_dune(&self) -> bool {
        self.root != self.build
    }

    fn stanza_of(&self, program: &Path) -> Option<&Stanza> {
        self.dune
            .stanzas
            .iter()
            .find(|it| bytecode_of(it).any(|path| path == program))
    }

    fn add(&mut self, path: PathBuf) {
        let relative = path.strip_prefix(&self.build).unwrap_or("".as_ref());
        let is_test = match self.stanza_of(relative) {
            Some(stanza) => matches!(stanza.product, Product::Executables { is_test: true, .. }),
            None => is_among_tests(relative),
        };
        self.programs.push(Program { path, is_test });
    }

    /// A verdict that left out a program would call unused all that only it needs.
    fn require_bytecode(&self) -> Result<(), Unready> {
        let (mut advice, mut targets) = (String::new(), Vec::new());
        for stanza in &self.dune.stanzas {
            let missing: Vec<_> = bytecode_of(stanza)
                .filter(|it| !self.build.join(it).is_file())
                .collect();
            if missing.is_empty()
                || (stanza.is_conditional && !self.build.join(stanza.objects()).is_dir())
            {
                continue;
            }
            if matches!(
                stanza.product,
                Product::Executables {
                    has_bytecode: false,
                    ..
                }
            ) {
                let _ = write!(
                    advice,
                    "\n  in {}, give `{}` the field (modes byte exe)",
                    stanza.file.display(),
                    stanza.names.join(" ")
                );
            }
            targets.extend(missing.iter().map(|it| format!("./{}", it.display())));
        }
        match targets.is_empty() {
            true => Ok(()),
            false => Err(Unready::Bytecode { advice, targets }),
        }
    }
}

fn bytecode_of(stanza: &Stanza) -> impl Iterator<Item = PathBuf> {
    let names = stanza
        .names
        .iter()
        .filter(|_| matches!(stanza.product, Product::Executables { .. }));
    names.map(|name| stanza.folder.join(format!("{name}.bc")))
}

//! A project on disk: its programs, its typed trees and its source.

mod dune;
mod layout;
mod programs;
mod sexp;
mod sources;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hashbrown::HashSet;
use windrow::bytecode::typed::Outline;
use windrow::ir::Name;
use windrow::report::unused::{Linked, Project, Source};
use windrow::rules::SolveOptions;
use windrow::{Observer, Stage};

use self::dune::{Product, Stanza, is_among_tests};
pub(super) use self::layout::Layout;
use self::programs::{Analysed, read};
use self::sources::{Compiled, as_name, as_path, unit_of};
use super::{Failure, Stages};

/// What the user must do first.
#[derive(Debug, thiserror::Error)]
pub(super) enum Unready {
    #[error("{} has not been built; run `dune build`", .0.display())]
    Build(PathBuf),
    #[error("every executable and test needs bytecode, or what only it uses would be called unused:{advice}\n  run: dune build {}", targets.join(" "))]
    Bytecode {
        advice: String,
        targets: Vec<String>,
    },
    #[error(
        "there is no bytecode executable in {}; give one the dune field (modes byte exe) or link it with `ocamlc -g -o NAME.bc`. For a project of libraries, pass --public",
        .0.display()
    )]
    Programs(PathBuf),
    #[error("{} has no positions; compile and link it with -g", .0.display())]
    Positions(PathBuf),
    #[error("{} was compiled with -no-keep-locs, which hides what uses it; compile without that", .0.display())]
    Places(PathBuf),
    #[error("{} did not compile, or is a pack; build the project first", .0.display())]
    Compilation(PathBuf),
    #[error("{} has no .cmt file; compile it with -bin-annot", .0.display())]
    Types(PathBuf),
    #[error("none of the programs' source is under {}; run this in the project's folder", .0.display())]
    Sources(PathBuf),
    #[error("{} has changed since it was built; run `dune build`", .0.display())]
    Stale(PathBuf),
    #[error("the project has no library `{0}`")]
    Library(String),
}

/// Which libraries others may use.
pub(super) enum Public<'a> {
    Named(&'a [String]),
    Installed,
}

impl Public<'_> {
    fn includes(&self, stanza: &Stanza) -> bool {
        match (self, stanza.product) {
            (Self::Named(names), Product::Library { .. }) => {
                names.iter().any(|it| is_named(stanza, it))
            }
            (Self::Installed, Product::Library { is_installed, .. }) => is_installed,
            (_, Product::Executables { .. }) => false,
        }
    }
}

fn is_named(stanza: &Stanza, name: &str) -> bool {
    matches!(stanza.product, Product::Library { .. })
        && stanza.names.iter().any(|it| it.eq_ignore_ascii_case(name))
}

/// The folder of the executables that a folder of typed trees is for.
fn executables_folder(objects: &Path) -> Option<&Path> {
    objects
        .parent()
        .filter(|it| it.extension() == Some("eobjs".as_ref()))?
        .parent()
}

impl Layout {
    fn links(&self, program: &Analysed, objects: &Path, unit: &Name) -> bool {
        program.units.contains(unit)
            && executables_folder(objects)
                .is_none_or(|it| program.program.path.parent() == Some(&self.build.join(it)))
    }

    /// Only the typed trees of some units, for their names.
    pub(super) fn outlines(&self, units: &HashSet<&Name>) -> Result<Project, Failure> {
        let compiled = sources::compiled(self, |_, unit| units.contains(unit))?;
        let sources = compiled
            .into_iter()
            .map(|it| self.source(it, &[], &Public::Named(&[])))
            .collect();
        Ok(Project {
            sources,
            ..Project::default()
        })
    }

    pub(super) fn load(
        &self,
        public: &Public,
        options: SolveOptions,
        stages: &mut Stages,
    ) -> Result<Project, Failure> {
        if let Public::Named(names) = public
            && let Some(name) = names
                .iter()
                .find(|name| !self.dune.stanzas.iter().any(|it| is_named(it, name)))
        {
            return Err(Unready::Library(name.clone()).into());
        }
        if self.programs.is_empty() && !self.dune.stanzas.iter().any(|it| public.includes(it)) {
            return Err(Unready::Programs(self.root.clone()).into());
        }
        stages.stage(Stage::Solve);
        let programs = programs::analyse(&self.programs, options)?;
        stages.stage(Stage::Read);
        let is_linked =
            |objects: &Path, unit: &Name| programs.iter().any(|it| self.links(it, objects, unit));
        let mut compiled = sources::compiled(self, |objects, unit| {
            self.is_whole || is_linked(objects, unit)
        })?;
        compiled.extend(self.untyped(&programs, &compiled)?);
        let mut project = Project {
            texts: sources::texts(self, &compiled)?,
            ..Project::default()
        };
        if project.texts.is_empty() {
            return Err(Unready::Sources(self.root.clone()).into());
        }
        project.uncompiled.extend(
            project
                .texts
                .iter()
                .filter_map(|(file, text)| sources::conditional_words(file, text)),
        );
        if self.is_whole {
            self.add_uncompiled(&mut compiled, &mut project, public)?;
        }
        project.sources.extend(
            compiled
                .into_iter()
                .map(|it| self.source(it, &programs, public)),
        );
        for Analysed { program, runs, .. } in &programs {
            project.programs_and_tests.merge(runs);
            if !program.is_test {
                project.programs.merge(runs);
            }
        }
        Ok(project)
    }

    /// The linked units whose source is here, but not their typed trees.
    fn untyped(
        &self,
        programs: &[Analysed],
        compiled: &[Compiled],
    ) -> Result<Vec<Compiled>, Failure> {
        let typed: HashSet<_> = compiled.iter().map(|it| it.unit.to_string()).collect();
        let is_untyped = |program: &Analysed, file: &Path| {
            let unit = unit_of(file);
            file.extension() == Some("ml".as_ref())
                && !typed.contains(&unit)
                && program.units.contains(&unit.into())
        };
        let mut files = BTreeSet::new();
        for program in programs.iter().filter(|_| !self.is_dune()) {
            let beside = program
                .program
                .path
                .parent()
                .and_then(|it| it.strip_prefix(&self.root).ok())
                .unwrap_or("".as_ref());
            let found = program
                .files
                .iter()
                .map(as_path)
                .filter(|it| is_untyped(program, it));
            files.extend(found.filter_map(|file| {
                let mut folders = [self.root.clone(), self.root.join(beside)].into_iter();
                Some((
                    folders.find(|it| {
                        it.join(file).is_file() && it.join(file).starts_with(&self.root)
                    })?,
                    file,
                ))
            }));
        }
        let folders = files
            .iter()
            .filter_map(|(root, file)| Some(root.join(file).parent()?.to_owned()))
            .collect();
        let mut all = Vec::new();
        for (root, file) in &files {
            let beside = root.strip_prefix(&self.root).unwrap_or(root);
            all.extend(
                sources::retype(root, file, &folders)?
                    .into_iter()
                    .map(|it| Compiled {
                        folder: beside.into(),
                        ..it
                    }),
            );
        }
        Ok(all)
    }

    /// Dune does not compile a module that nothing needs. Any other such file may be for another platform.
    fn add_uncompiled(
        &self,
        compiled: &mut Vec<Compiled>,
        project: &mut Project,
        public: &Public,
    ) -> Result<(), Failure> {
        let known: HashSet<_> = compiled
            .iter()
            .flat_map(|it| it.outline.items.values())
            .map(|it| &it.span.file)
            .cloned()
            .collect();
        let is_built = |stanza: &Stanza| self.build.join(stanza.objects()).is_dir();
        let has_unbuilt = self
            .dune
            .stanzas
            .iter()
            .any(|it| it.is_conditional && !is_built(it));
        for file in self
            .dune
            .sources
            .iter()
            .filter(|it| !known.contains(&as_name(it)))
        {
            let (text, module) = (read(&self.root.join(file))?, unit_of(file));
            let stanza = self
                .dune
                .stanzas
                .iter()
                .find(|it| it.claims(file) && !it.is_conditional);
            let unit = match stanza.map(|it| (it, it.product)) {
                Some((_, Product::Executables { .. })) => format!("Dune__exe__{module}"),
                Some((stanza, Product::Library { .. }))
                    if public.includes(stanza) && !is_built(stanza) =>
                {
                    return Err(Unready::Build(stanza.folder.clone()).into());
                }
                Some((
                    stanza,
                    Product::Library {
                        is_wrapped,
                        is_preprocessor: false,
                        ..
                    },
                )) if !has_unbuilt && !is_built(stanza) => {
                    let library = unit_of(stanza.names[0].as_ref());
                    if is_wrapped && library != module {
                        format!("{library}__{module}")
                    } else {
                        module
                    }
                }
                _ => {
                    project.uncompiled.push(sources::words(&text));
                    continue;
                }
            };
            let (unit, folder) = (
                Name::from(unit),
                stanza.map(Stanza::objects).unwrap_or_default(),
            );
            compiled.push(Compiled {
                outline: Outline::empty(&unit, &as_name(file)),
                folder,
                unit,
                is_interface: false,
            });
            project.texts.insert(as_name(file), text);
        }
        Ok(())
    }

    fn source(&self, compiled: Compiled, programs: &[Analysed], public: &Public) -> Source {
        let Compiled {
            folder,
            unit,
            is_interface,
            outline,
        } = compiled;
        let stanza = self.dune.stanzas.iter().find(|it| it.objects() == folder);
        let product = stanza.map(|it| it.product);
        let is_preprocessor = matches!(
            product,
            Some(Product::Library {
                is_preprocessor: true,
                ..
            })
        );
        let linking = || programs.iter().filter(|it| self.links(it, &folder, &unit));
        let linked = linking()
            .map(|it| {
                if it.program.is_test {
                    Linked::ByTests
                } else {
                    Linked::ByPrograms
                }
            })
            .max();
        let is_main = linking().any(|it| it.main.as_ref() == Some(&unit));
        let is_test = is_among_tests(&folder)
            || matches!(product, Some(Product::Executables { is_test: true, .. }));
        // The others of a wrapped library are reached through this one.
        let is_entry = !unit.to_string().contains("__");
        Source {
            private_to: executables_folder(&folder).map(|_| folder.clone()),
            is_test: linked != Some(Linked::ByPrograms) && (is_test || is_main),
            linked: linked.unwrap_or(Linked::Never),
            is_public: is_preprocessor
                || (is_entry && stanza.is_some_and(|it| public.includes(it))),
            is_main,
            unit,
            is_interface,
            outline,
        }
    }
}

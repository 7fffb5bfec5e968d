//! The programs in `fixtures` and `benches` behave as they do under ocamlrun.
//!
//! `header.rs` reads what a program needs.

use std::fs;
use std::path::{Path, PathBuf};

use libtest_mimic::{Completion, Trial};

use crate::header::Header;
use crate::support::{
    Outcome, TINY_HEAP, Verdict, Workspace, is_ci, ocaml, repository, skippable_ocaml_test, succeed,
};

/// Benchmarks divide their work by their argument.
const BENCHMARK_DIVISOR: &str = "100";
const REPETITIONS: usize = 100;

pub(crate) fn trials() -> Vec<Trial> {
    let mut trials = group("fixtures", "fixtures/ocaml", |fixture| {
        let (workspace, flags) = fixture.compile()?;
        workspace.compare(&flags, &[])?;
        crate::audit::predicts(
            &workspace,
            &Outcome::of(&mut workspace.command("./app.bc"))?,
        )
    });
    trials.extend(group("absent", "fixtures/absent", dead_strings_are_gone));
    trials.extend(group("benchmarks", "benches/programs", |fixture| {
        let (workspace, flags) = fixture.compile()?;
        workspace.compare(&flags, &[BENCHMARK_DIVISOR])
    }));
    trials
}

/// Programs whose faults may depend on timing, run many times.
pub(crate) fn repeated() -> Vec<Trial> {
    let mut trials = group("long::repeated", "fixtures/ocaml", |fixture| {
        let (workspace, flags) = fixture.compile()?;
        let expected = Outcome::of(&mut workspace.command("./app.bc"))?;
        workspace.build(flags)?;
        (0..REPETITIONS).try_for_each(|run| {
            let heap = if run % 2 == 0 { "" } else { TINY_HEAP };
            let found = Outcome::of(workspace.command("./app").env("OCAMLRUNPARAM", heap))?;
            found.matches(&expected, &format!("run {run}"))
        })
    });
    trials.retain(|trial| {
        ["::effect_", "::domains_", "::threads_"]
            .iter()
            .any(|kind| trial.name().contains(kind))
    });
    trials
}

fn dead_strings_are_gone(fixture: &Fixture) -> Verdict {
    let (workspace, flags) = fixture.compile()?;
    workspace.compare(&flags, &[])?;
    let holds = |file, marker| {
        Ok::<_, std::io::Error>(
            String::from_utf8_lossy(&fs::read(workspace.path(file))?).contains(marker),
        )
    };
    assert!(
        holds("app.bc", "WINDROW_ABSENT")?,
        "the fixture has no dead string"
    );
    assert!(
        !holds("app", "WINDROW_ABSENT")?,
        "a dead string is in the executable"
    );
    assert!(
        holds("app", "WINDROW_PRESENT")?,
        "a live string is not in the executable"
    );
    Ok(())
}

pub(crate) fn group(name: &str, folder: &str, test: fn(&Fixture) -> Verdict) -> Vec<Trial> {
    let entries = fs::read_dir(repository(folder)).expect("the folder exists");
    let mut files: Vec<_> = entries
        .map(|entry| entry.expect("the folder is readable").path())
        .collect();
    files.retain(|file| {
        file.extension()
            .is_some_and(|kind| kind == "ml" || kind == "mll" || kind == "mly")
    });
    files.sort();
    let trial = |file: PathBuf| {
        skippable_ocaml_test(format!("{name}::{}", stem(&file)), move || {
            let fixture = Fixture::read(file)?;
            match fixture.reason_to_skip()? {
                Some(reason) => Ok(Completion::ignored_with(reason)),
                None => test(&fixture).map(|()| Completion::Completed),
            }
        })
    };
    files.into_iter().map(trial).collect()
}

fn stem(file: &Path) -> String {
    file.file_stem().unwrap_or_default().display().to_string()
}

/// Whether the OCaml on `PATH` can link `package`. The findlib on `PATH` may be another OCaml's.
fn has_package(package: &str) -> Verdict<bool> {
    let workspace = Workspace::new()?;
    let mut query = workspace.command("ocamlfind");
    query.args(["query", "-predicates", "byte", "-a-format", package]);
    let archive = match succeed(&mut query) {
        Ok(outcome) => outcome.text(),
        Err(failure) if is_ci() => return Err(failure),
        Err(_) => return Ok(false),
    };
    let standard = fs::read(ocaml().ok_or("no OCaml")?.library.join("stdlib.cma"))?;
    let magic = &standard[.."Caml1999A030".len()];
    Ok(fs::read(archive.trim())?.starts_with(magic))
}

pub(crate) struct Fixture {
    pub(crate) file: PathBuf,
    header: Header,
}

impl Fixture {
    fn read(file: PathBuf) -> Verdict<Self> {
        let header = Header::parse(&fs::read_to_string(&file)?)
            .map_err(|fault| format!("{}, {fault}", file.display()))?;
        Ok(Self { file, header })
    }

    fn reason_to_skip(&self) -> Verdict<Option<String>> {
        let found = ocaml().ok_or("no OCaml")?.version;
        if let Some(since) = self.header.since.filter(|&since| since > found) {
            return Ok(Some(format!("it requires OCaml {since}")));
        }
        if let Some(major) = self.header.major.filter(|&major| major != found.major) {
            return Ok(Some(format!("it requires OCaml {major}")));
        }
        for package in &self.header.packages {
            if !has_package(package)? {
                return Ok(Some(format!("this OCaml lacks the package {package}")));
            }
        }
        Ok(None)
    }

    /// Makes `app.bc`, and gives the flags that building it needs.
    pub(crate) fn compile(&self) -> Verdict<(Workspace, Vec<String>)> {
        let workspace = Workspace::new()?;
        let source = workspace.copy(&self.file)?;
        if source.ends_with(".mll") {
            succeed(workspace.command("ocamllex").arg(&source))?;
        } else if source.ends_with(".mly") {
            succeed(workspace.command("ocamlyacc").arg(&source))?;
            fs::remove_file(workspace.path(&source).with_extension("mli"))?;
        }
        let (mut arguments, mut flags) = (Vec::new(), Vec::new());
        for library in &self.header.libraries {
            arguments.extend([
                "-I".to_owned(),
                format!("+{library}"),
                format!("{library}.cma"),
            ]);
        }
        for stubs in &self.header.stubs {
            arguments.extend([
                "-custom".to_owned(),
                workspace.copy(&self.file.with_file_name(stubs))?,
            ]);
            flags.push(format!(
                "--cclib={}",
                Path::new(stubs).with_extension("o").display()
            ));
        }
        arguments.extend([
            format!("{}.ml", stem(&self.file)),
            "-o".to_owned(),
            "app.bc".to_owned(),
        ]);
        if self.header.packages.is_empty() {
            workspace.ocamlc(arguments)?;
        } else {
            let mut findlib = workspace.command("ocamlfind");
            findlib.args(["ocamlc", "-g", "-w", "-a", "-linkpkg", "-package"]);
            findlib.arg(self.header.packages.join(","));
            // Only on need, since the flag links the threads library.
            let needs_threads = self
                .header
                .packages
                .iter()
                .any(|name| name == "ctypes.foreign");
            succeed(
                findlib
                    .args(needs_threads.then_some("-thread"))
                    .args(arguments),
            )?;
        }
        Ok((workspace, flags))
    }
}

//! The programs in `fixtures` and `benches` behave as they do under ocamlrun.
//!
//! A program's header may say `(* requires: ocaml5 *)` or `ocaml4`, `(* libraries: unix str *)`
//! and `(* stubs: FILE.c *)`.

use std::fs;
use std::path::{Path, PathBuf};

use libtest_mimic::Trial;

use crate::support::{
    Outcome, TINY_HEAP, Verdict, Workspace, ocaml, ocaml_test, repository, succeed,
};

/// Benchmarks divide their work by their argument.
const BENCHMARK_DIVISOR: &str = "100";
const REPETITIONS: usize = 100;

pub(crate) fn trials() -> Vec<Trial> {
    let mut trials = group("fixtures", "fixtures/ocaml", |fixture| {
        let (workspace, flags) = fixture.compile()?;
        workspace.compare(&flags, &[])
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

fn group(name: &str, folder: &str, test: fn(&Fixture) -> Verdict) -> Vec<Trial> {
    let entries = fs::read_dir(repository(folder)).expect("the folder exists");
    let mut files: Vec<_> = entries
        .map(|entry| entry.expect("the folder is readable").path())
        .collect();
    files.retain(|file| {
        file.extension()
            .is_some_and(|kind| kind == "ml" || kind == "mll" || kind == "mly")
    });
    files.sort();
    let fixtures = files
        .into_iter()
        .map(Fixture::read)
        .filter(Fixture::suits_this_ocaml);
    fixtures
        .map(|fixture| {
            ocaml_test(format!("{name}::{}", fixture.stem()), move || {
                test(&fixture)
            })
        })
        .collect()
}

struct Fixture {
    file: PathBuf,
    text: String,
}

impl Fixture {
    fn read(file: PathBuf) -> Self {
        let text = fs::read_to_string(&file).expect("a fixture is text");
        Self { file, text }
    }

    fn stem(&self) -> String {
        self.file
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    }

    fn directive(&self, name: &str) -> impl Iterator<Item = &str> {
        let words = self.text.lines().find_map(|line| {
            line.strip_prefix("(* ")?
                .strip_prefix(name)?
                .strip_prefix(':')?
                .strip_suffix("*)")
        });
        words.unwrap_or_default().split_whitespace()
    }

    fn suits_this_ocaml(&self) -> bool {
        let mut required = self.directive("requires");
        required
            .all(|version| ocaml().is_none_or(|ocaml| version == format!("ocaml{}", ocaml.major)))
    }

    /// Makes `app.bc`, and gives the flags that building it needs.
    fn compile(&self) -> Verdict<(Workspace, Vec<String>)> {
        let workspace = Workspace::new()?;
        let source = workspace.copy(&self.file)?;
        if source.ends_with(".mll") {
            succeed(workspace.command("ocamllex").arg(&source))?;
        } else if source.ends_with(".mly") {
            succeed(workspace.command("ocamlyacc").arg(&source))?;
            fs::remove_file(workspace.path(&source).with_extension("mli"))?;
        }
        let (mut arguments, mut flags) = (Vec::new(), Vec::new());
        for library in self.directive("libraries") {
            arguments.extend([
                "-I".to_owned(),
                format!("+{library}"),
                format!("{library}.cma"),
            ]);
        }
        for stubs in self.directive("stubs") {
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
            format!("{}.ml", self.stem()),
            "-o".to_owned(),
            "app.bc".to_owned(),
        ]);
        workspace.ocamlc(arguments)?;
        Ok((workspace, flags))
    }
}

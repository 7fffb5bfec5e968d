//! The runnable programs of OCaml's own test suite behave as they do under ocamlrun.
//!
//! A test takes part if its header asks for it to be run, it compiles with the OCaml on `PATH`,
//! and under ocamlrun it ends as its header says, twice with the same output.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use libtest_mimic::{Completion, Trial};
use walkdir::WalkDir;

use crate::support::{Outcome, Verdict, Workspace, succeed};

const EXCLUSIONS: &str = include_str!("exclusions.txt");

pub(crate) fn trials(suite: &Path) -> Vec<Trial> {
    let root = suite.join("tests");
    let files = WalkDir::new(&root)
        .sort_by_file_name()
        .into_iter()
        .flatten();
    let tests = files.filter_map(|entry| Test::read(entry.into_path(), suite));
    let trial = |test: Test| {
        let name = test
            .file
            .strip_prefix(&root)
            .unwrap_or(&test.file)
            .display()
            .to_string();
        let reason = exclusion(&name);
        Trial::ignorable_test(format!("long::testsuite::{name}"), move || match reason {
            Some(reason) => Ok(Completion::ignored_with(format!("excluded: {reason}"))),
            None => test.run(),
        })
    };
    tests.map(trial).collect()
}

fn exclusion(name: &str) -> Option<&'static str> {
    let mut reason = "";
    EXCLUSIONS.lines().find_map(|line| {
        reason = line.strip_prefix("## ").unwrap_or(reason);
        (line.split_whitespace().next() == Some(name)).then_some(reason)
    })
}

struct Test {
    file: PathBuf,
    suite: PathBuf,
    header: String,
}

impl Test {
    fn read(file: PathBuf, suite: &Path) -> Option<Self> {
        file.extension()
            .filter(|&kind| kind == "ml" || kind == "mll")?;
        let text = String::from_utf8_lossy(&fs::read(&file).ok()?).into_owned();
        let header = text
            .split_once("(* TEST")?
            .1
            .split_once("*)")?
            .0
            .replace("\\\n", " ");
        let mut actions = header
            .lines()
            .filter_map(|line| line.trim().strip_prefix('*'))
            .peekable();
        let is_run = actions.peek().is_none()
            || actions.any(|action| {
                matches!(
                    action.trim_matches(['*', ' ']),
                    "bytecode" | "native" | "run"
                )
            });
        is_run.then(|| Self {
            file,
            suite: suite.into(),
            header,
        })
    }

    /// The words of a variable's first assignment.
    fn words(&self, variable: &str) -> Vec<&str> {
        let value = self.header.lines().find_map(|line| {
            line.trim()
                .strip_prefix(variable)?
                .trim_start_matches([' ', '+'])
                .strip_prefix('=')
        });
        value
            .unwrap_or_default()
            .split(['"', ' '])
            .filter(|word| !word.is_empty())
            .collect()
    }

    /// Makes `app.bc`, and gives the flags that building it needs.
    fn compile(&self, workspace: &Workspace) -> Verdict<Vec<String>> {
        let bring = |name: &str| workspace.copy(&self.file.with_file_name(name));
        self.words("readonly_files")
            .into_iter()
            .try_for_each(|name| bring(name).map(drop))?;
        let mut arguments: Vec<_> = self.words("flags").into_iter().map(str::to_owned).collect();
        let mut sources = Vec::new();
        for library in self
            .header
            .lines()
            .filter_map(|line| line.trim().strip_prefix("include "))
        {
            let libraries = match library {
                "testing" => {
                    sources.push(self.suite.join("lib/testing.ml"));
                    ""
                }
                "systhreads" => "-I +unix -I +threads unix.cma threads.cma",
                "ocamlcommon" => "-I +compiler-libs ocamlcommon.cma",
                _ => &format!("-I +{library} {library}.cma"),
            };
            arguments.extend(libraries.split_whitespace().map(str::to_owned));
        }
        let modules = [self.words("modules"), self.words("all_modules")].concat();
        sources.extend(modules.iter().map(|name| self.file.with_file_name(name)));
        if !sources.contains(&self.file) {
            sources.push(self.file.clone());
        }

        let mut flags = Vec::new();
        for source in sources {
            let name = workspace.copy(&source)?;
            let (stem, kind) = name.rsplit_once('.').ok_or("a module has no extension")?;
            match kind {
                "mll" => drop(succeed(workspace.command("ocamllex").arg(&name))?),
                "mly" => drop(succeed(workspace.command("ocamlyacc").arg(&name))?),
                "ml" if source.with_extension("mli").exists() => {
                    drop(workspace.copy(&source.with_extension("mli"))?)
                }
                "ml" => {}
                "c" => {
                    flags.push(format!("--cclib={stem}.o"));
                    arguments.extend(["-custom".to_owned(), name]);
                    continue;
                }
                _ => {
                    arguments.push(name);
                    continue;
                }
            }
            let files = ["mli", "ml"].map(|kind| format!("{stem}.{kind}"));
            arguments.extend(
                files
                    .into_iter()
                    .filter(|file| workspace.path(file).exists()),
            );
        }
        succeed(
            workspace
                .command("ocamlc")
                .args(arguments)
                .args(["-w", "-a", "-o", "app.bc"]),
        )?;
        Ok(flags)
    }

    fn execute(&self, workspace: &Workspace) -> Verdict<Outcome> {
        let mut command = workspace.command("./app");
        command
            .args(self.words("arguments"))
            .env("OCAMLRUNPARAM", self.words("ocamlrunparam").concat());
        if let [input] = self.words("stdin")[..] {
            command.stdin(File::open(self.file.with_file_name(input))?);
        }
        Outcome::of(&mut command)
    }

    fn run(&self) -> Verdict<Completion> {
        let workspace = Workspace::new()?;
        let Ok(flags) = self.compile(&workspace) else {
            return Ok(Completion::ignored_with("it does not compile"));
        };
        // Programs print their own name, so the bytecode runs under that of the native one.
        succeed(workspace.command("cp").args(["app.bc", "app"]))?;
        let expected = self.execute(&workspace)?;
        let status = self
            .words("exit_status")
            .first()
            .map_or(Ok(0), |status| status.parse())?;
        if expected.status != status || self.execute(&workspace)? != expected {
            return Ok(Completion::ignored_with("it does not pass under ocamlrun"));
        }
        workspace.build(flags)?;
        self.execute(&workspace)?.matches(&expected, "as built")?;
        Ok(Completion::Completed)
    }
}

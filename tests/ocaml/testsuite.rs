//! The runnable programs of OCaml's own test suite behave as they do under ocamlrun.
//!
//! A test takes part if its header asks for it to be run, it compiles with the OCaml on `PATH`,
//! and under ocamlrun it ends as its header says, twice with the same output.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use libtest_mimic::{Completion, Trial};
use walkdir::WalkDir;
use windrow::bytecode::{FileKind, identify};

use crate::ocamltest::Script;
use crate::support::{Outcome, Verdict, Workspace, ocaml, succeed};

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
        let reason = exclusion(&name).filter(|_| env::var_os("WINDROW_NO_EXCLUSIONS").is_none());
        Trial::ignorable_test(format!("long::testsuite::{name}"), move || match reason {
            Some(reason) => Ok(Completion::ignored_with(format!("excluded: {reason}"))),
            None => test.run(),
        })
    };
    tests.map(trial).collect()
}

fn exclusion(name: &str) -> Option<&'static str> {
    let major = ocaml()?.version.major;
    let mut reason = "";
    EXCLUSIONS.lines().find_map(|line| {
        reason = line.strip_prefix("## ").unwrap_or(reason);
        let entry = line.split_whitespace().next()?;
        let (applies, file) = match entry.split_once(':') {
            Some(("emulated", file)) => (crate::support::emulator().is_some(), file),
            Some((version, file)) => (version == major.to_string(), file),
            None => (true, entry),
        };
        (applies && file == name).then_some(reason)
    })
}

struct Test {
    file: PathBuf,
    suite: PathBuf,
    script: Script,
}

impl Test {
    fn read(file: PathBuf, suite: &Path) -> Option<Self> {
        file.extension()
            .filter(|&kind| kind == "ml" || kind == "mll")?;
        let text = String::from_utf8_lossy(&fs::read(&file).ok()?).into_owned();
        let script = Script::parse(&text).filter(Script::runs)?;
        Some(Self {
            file,
            suite: suite.into(),
            script,
        })
    }

    /// Makes `app.bc`, and gives the flags that building it needs.
    fn compile(&self, workspace: &Workspace) -> Verdict<Vec<String>> {
        let bring = |name: &str| workspace.copy(&self.file.with_file_name(name));
        self.script
            .words("readonly_files")
            .into_iter()
            .try_for_each(|name| bring(name).map(drop))?;
        let mut arguments: Vec<_> = self
            .script
            .words("flags")
            .into_iter()
            .map(str::to_owned)
            .collect();
        let mut sources = Vec::new();
        for library in &self.script.includes {
            let libraries = match library.as_str() {
                "testing" => {
                    sources.push(self.suite.join("lib/testing.ml"));
                    ""
                }
                "systhreads" => "-I +unix -I +threads unix.cma threads.cma",
                "ocamlcommon" | "config" => "-I +compiler-libs ocamlcommon.cma",
                _ => &format!("-I +{library} {library}.cma"),
            };
            arguments.extend(libraries.split_whitespace().map(str::to_owned));
        }
        let modules = [
            self.script.words("modules"),
            self.script.words("all_modules"),
        ]
        .concat();
        sources.extend(modules.iter().map(|name| self.file.with_file_name(name)));
        if !sources.contains(&self.file) {
            sources.push(self.file.clone());
        }

        let mut flags = Vec::new();
        if arguments.iter().any(|flag| flag == "-runtime-variant=i") {
            flags.push("--runtime-variant=i".to_owned());
        }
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
        let arguments = self.script.words("arguments").into_iter();
        command
            .args(arguments.map(|word| word.replace("${test_build_directory}", ".")))
            .env("OCAMLRUNPARAM", self.script.words("ocamlrunparam").concat())
            .envs(self.script.environment());
        if let [input] = self.script.words("stdin")[..] {
            command.stdin(File::open(self.file.with_file_name(input))?);
        }
        let mut outcome = Outcome::of(&mut command)?;
        // Threads may print in any order where the test's own script sorts their output.
        let script = fs::read_to_string(self.file.with_extension("run")).unwrap_or_default();
        if script.to_lowercase().contains("sort") {
            let mut lines: Vec<_> = outcome
                .stdout
                .split_inclusive(|&byte| byte == b'\n')
                .collect();
            lines.sort_unstable();
            outcome.stdout = lines.concat();
        }
        Ok(outcome)
    }

    fn run(&self) -> Verdict<Completion> {
        let workspace = Workspace::new()?;
        let Ok(flags) = self.compile(&workspace) else {
            return Ok(Completion::ignored_with("it does not compile"));
        };
        if identify(&fs::read(workspace.path("app.bc"))?) != FileKind::Executable {
            return Ok(Completion::ignored_with("it does not compile to bytecode"));
        }
        // Programs print their own name, so the bytecode runs under that of the native one.
        succeed(workspace.command("cp").args(["app.bc", "app"]))?;
        let expected = self.execute(&workspace)?;
        let status = self
            .script
            .words("exit_status")
            .first()
            .map_or(Ok(0), |status| status.parse())?;
        if expected.status != status || self.execute(&workspace)? != expected {
            return Ok(Completion::ignored_with("it does not pass under ocamlrun"));
        }
        let has_positions = self.script.words("flags").contains(&"-g");
        workspace.build(
            flags
                .iter()
                .map(String::as_str)
                .chain(has_positions.then_some("--keep-frames")),
        )?;
        self.execute(&workspace)?.matches(&expected, "as built")?;
        Ok(Completion::Completed)
    }
}

//! The reports, through the command line. Those on `.wir` files need no OCaml.

mod bytes;
mod chains;
mod facts;
mod findings;
mod page;
mod precision;
mod sizes;
mod terminal;
mod unused;

use std::fs;
use std::process::Command;

use libtest_mimic::Trial;
use serde_json::Value;

use crate::support::{Outcome, Verdict, Workspace, repository, succeed};

pub(crate) fn trials() -> Vec<Trial> {
    let groups = [
        bytes::trials,
        chains::trials,
        facts::trials,
        findings::trials,
        page::trials,
        precision::trials,
        sizes::trials,
        terminal::trials,
        unused::trials,
    ];
    groups.into_iter().flat_map(|group| group()).collect()
}

/// A test that is skipped where a tool is not installed, except in CI.
fn needing(tool: &str, trial: Trial) -> Trial {
    let is_missing = Command::new(tool).arg("--version").output().is_err();
    let is_skipped = trial.has_ignored_flag() || (is_missing && std::env::var_os("CI").is_none());
    trial.with_ignored_flag(is_skipped)
}

/// A workspace with one program, which each command is given first.
struct Case {
    workspace: Workspace,
    input: String,
}

impl Case {
    /// A file of `fixtures/reports`. OCaml is compiled.
    fn new(fixture: &str) -> Verdict<Self> {
        let workspace = Workspace::new()?;
        let mut input = workspace.copy(&repository(&format!("fixtures/reports/{fixture}")))?;
        if let Some(stem) = input.strip_suffix(".ml") {
            let bytecode = format!("{stem}.bc");
            workspace.ocamlc([&input, "-o", &bytecode])?;
            input = bytecode;
        }
        Ok(Self { workspace, input })
    }

    fn command(&self, words: &[&str]) -> Command {
        let mut command = self.workspace.windrow();
        command.arg(words[0]).arg(&self.input).args(&words[1..]);
        command
    }

    fn text(&self, words: &[&str]) -> Verdict<String> {
        Ok(succeed(&mut self.command(words))?.text())
    }

    fn json(&self, words: &[&str]) -> Verdict<Value> {
        let report: Value = serde_json::from_str(&self.text(&[words, &["--json"]].concat())?)?;
        assert_eq!(report["version"], 1);
        Ok(report)
    }

    /// What a command that must exit with 1 did.
    fn failure(&self, words: &[&str]) -> Verdict<Outcome> {
        let outcome = Outcome::of(&mut self.command(words))?;
        assert_eq!(outcome.status, 1, "{words:?}: {}", outcome.stderr);
        Ok(outcome)
    }

    fn read(&self, file: &str) -> Verdict<String> {
        Ok(fs::read_to_string(self.workspace.path(file))?)
    }

    fn write(&self, file: &str, text: &str) -> Verdict {
        Ok(fs::write(self.workspace.path(file), text)?)
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn string(value: &Value) -> &str {
    value
        .as_str()
        .unwrap_or_else(|| panic!("{value} is not a string"))
}

/// One key of each object in a list.
fn column<'a>(objects: &'a Value, key: &str) -> Vec<&'a str> {
    list(objects)
        .iter()
        .map(|object| string(&object[key]))
        .collect()
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

/// The functions of `names.wir`, as every format spells them.
const AWKWARD_NAMES: [&str; 6] = [
    r#"quote"'; DROP TABLE node; --"#,
    "</script><img src=x onerror=document.title=1>",
    r"new\nline\r",
    r"( |> ) &amp; \\N {data}",
    r"caf\xe9 \x1b[31m é",
    r"caf\\xe9 \\x1b[31m é",
];

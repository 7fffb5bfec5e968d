//! `windrow unused`, on the dune project in `fixtures/unused`. A comment there marks each finding.

use std::collections::BTreeSet;
use std::fs;

use libtest_mimic::Trial;
use serde_json::Value;

use super::{assert_has, column, list, needing, string};
use crate::support::{Outcome, Verdict, Workspace, ocaml_test, repository, succeed};
use crate::trials;

pub(super) fn trials() -> Vec<Trial> {
    let with_dune = trials![ocaml_test: finds_exactly_what_is_marked, the_accepted_list_survives_edits, says_what_to_build, keeps_a_public_interface, analyze_gains_source_names];
    let others = trials![ocaml_test: needs_only_an_executable_and_its_source];
    with_dune
        .into_iter()
        .map(|it| needing("dune", it))
        .chain(others)
        .collect()
}

struct Project(Workspace);

impl Project {
    fn new() -> Verdict<Self> {
        let project = Self(Workspace::new()?);
        project.0.copy(&repository("fixtures/unused/."))?;
        Ok(project)
    }

    fn built() -> Verdict<Self> {
        let project = Self::new()?;
        project.build(&[])?;
        Ok(project)
    }

    fn build(&self, targets: &[&str]) -> Verdict {
        let all = ["./bin/ship.bc", "./bin/track.bc", "./test/check.bc"];
        succeed(
            self.0
                .command("dune")
                .args(["build", "--root", "."])
                .args(if targets.is_empty() { &all } else { targets }),
        )
        .map(drop)
    }

    fn read(&self, file: &str) -> Verdict<String> {
        Ok(fs::read_to_string(self.0.path(file))?)
    }

    fn edit(&self, file: &str, change: impl FnOnce(String) -> String) -> Verdict {
        Ok(fs::write(self.0.path(file), change(self.read(file)?))?)
    }

    fn unused(&self, words: &str, status: i32) -> Verdict<Outcome> {
        let outcome = Outcome::of(
            self.0
                .windrow()
                .arg("unused")
                .args(words.split_whitespace()),
        )?;
        assert_eq!(
            outcome.status,
            status,
            "{words}: {}{}",
            outcome.text(),
            outcome.stderr
        );
        Ok(outcome)
    }

    fn findings(&self, words: &str) -> Verdict<Value> {
        let mut report: Value =
            serde_json::from_str(&self.unused(&format!("{words} --json"), 1)?.text())?;
        Ok(report["findings"].take())
    }
}

fn finds_exactly_what_is_marked() -> Verdict {
    let (project, mut marked) = (Project::built()?, BTreeSet::new());
    let pattern = r"\(\* (un|optional|test)[a-z-]+ [^ ]+ \*\)";
    let grep = ["-rnoE", pattern, "bin", "lib", "test"];
    for line in succeed(project.0.command("grep").args(grep))?
        .text()
        .lines()
    {
        marked.insert(line.replace("(* ", "").replace(" *)", ""));
    }
    let findings = project.findings("--sarif log.sarif")?;
    let describe = |it: &Value| {
        format!(
            "{}:{}:{} {}",
            string(&it["file"]),
            it["line"],
            string(&it["kind"]),
            string(&it["name"])
        )
    };
    assert_eq!(
        list(&findings)
            .iter()
            .map(describe)
            .collect::<BTreeSet<_>>(),
        marked
    );
    assert_eq!((list(&findings).len(), marked.len()), (28, 28));
    for finding in list(&findings).iter().filter(|it| it["end_column"] != 0) {
        let [line, start, end] =
            ["line", "column", "end_column"].map(|key| finding[key].as_u64().unwrap_or(0) as usize);
        let text = project.read(string(&finding["file"]))?;
        let written = text.lines().nth(line - 1).unwrap_or_default()[start..end].replace(' ', "");
        assert!(string(&finding["name"]).ends_with(&written), "{finding}");
    }

    let text = project.unused("-j1", 1)?.text();
    assert_has(
        &text,
        "File \"lib/parcel.ml\", line 4, characters 2-8:\nWarning [unread-field]: Post.Parcel.t.remark is never read.",
    );
    assert_eq!(text, project.unused("-j3", 1)?.text());
    assert_eq!(column(&project.findings("test")?, "name"), ["Check.spare"]);

    let log: Value = serde_json::from_str(&project.read("log.sarif")?)?;
    let (results, rules) = (
        &log["runs"][0]["results"],
        &log["runs"][0]["tool"]["driver"]["rules"],
    );
    assert_eq!(column(results, "ruleId"), column(&findings, "kind"));
    assert!(
        column(rules, "id")
            .iter()
            .all(|rule| column(results, "ruleId").contains(rule))
    );
    assert_eq!(
        results[1]["locations"][0]["physicalLocation"]["region"]["startColumn"],
        5
    );
    Ok(())
}

fn the_accepted_list_survives_edits() -> Verdict {
    let project = Project::built()?;
    project.unused("--accepted list.txt", 2)?;
    project.unused("--accepted list.txt --update", 0)?;
    project.edit("list.txt", |text| {
        format!("\u{feff}# Ours.\n\n{text}").replace('\n', "\r\n")
    })?;
    let accepted = project.read("list.txt")?;
    for file in ["bin/ship.ml", "lib/parcel.ml", "lib/carriers.ml"] {
        project.edit(file, |text| format!("let pair = (1, 2)\nlet () = List.iter (fun n -> ignore (n + fst pair)) [ 1 ]\n{text}"))?;
    }
    assert_has(
        &project.unused("", 2)?.stderr,
        "has changed since it was built",
    );
    project.build(&[])?;
    let outcome = project.unused("--accepted list.txt", 0)?;
    assert_eq!(
        (&*outcome.text(), &*outcome.stderr),
        ("", "note: no new findings\n")
    );

    project.edit("test/check.ml", |text| {
        text.replace("let spare ", "let extra ")
    })?;
    project.build(&[])?;
    let outcome = project.unused("--accepted list.txt", 1)?;
    assert_has(&outcome.text(), "Check.extra");
    assert_has(
        &outcome.stderr,
        "list.txt:30: `unused-function Check.spare` is stale",
    );
    project.unused("--accepted list.txt --prune --update", 0)?;
    assert_eq!(
        project.read("list.txt")?,
        accepted.replace("Check.spare", "Check.extra")
    );

    project.edit("list.txt", |text| text + "nonsense\n")?;
    assert_has(
        &project.unused("--accepted list.txt", 2)?.stderr,
        "list.txt:31: expected one of unused-module",
    );
    Ok(())
}

fn says_what_to_build() -> Verdict {
    let project = Project::new()?;
    assert_has(
        &project.unused("", 2)?.stderr,
        "run: dune build ./bin/ship.bc ./bin/track.bc ./test/check.bc",
    );
    project.edit("test/dune", |text| text.replace("(modes byte exe)", ""))?;
    project.build(&["./bin/ship.bc"])?;
    let error = project.unused("", 2)?.stderr;
    assert_has(
        &error,
        "in test/dune, give `check` the field (modes byte exe)\n  run: dune build ./bin/track.bc ./test/check.bc",
    );
    assert!(!error.contains("bin/dune"));

    let alone = project.findings("_build/default/bin/ship.bc")?;
    let names = column(&alone, "name");
    assert!(
        names.contains(&"Post.Parcel.Sent") && !names.contains(&"Forgotten"),
        "{names:?}"
    );
    Ok(())
}

fn keeps_a_public_interface() -> Verdict {
    let project = Project::built()?;
    let findings = project.findings("--public=post")?;
    let names = column(&findings, "name");
    assert!(
        names.contains(&"Ship.table") && !names.iter().any(|it| it.starts_with("Post.")),
        "{names:?}"
    );
    project.edit("lib/parcel.ml", |text| text + "let hidden = 1")?;
    project.build(&[])?;
    assert_eq!(
        column(&project.findings("lib --public=post")?, "name"),
        ["Post.Parcel.hidden"]
    );
    assert_has(
        &project.unused("--public=mail", 2)?.stderr,
        "no library `mail`",
    );
    Ok(())
}

fn analyze_gains_source_names() -> Verdict {
    let project = Project::built()?;
    let programs = ["_build/default/bin/ship.bc", "_build/default/bin/track.bc"];
    let outcome = succeed(
        project
            .0
            .windrow()
            .args(["analyze", "--json", "--no-stdlib"])
            .args(programs),
    )?;
    assert_has(&outcome.stderr, "`windrow unused` gives one verdict");
    let report: Value = serde_json::from_str(&outcome.text())?;
    let names: Vec<_> = list(&report["findings"])
        .iter()
        .filter_map(|it| it["source_name"].as_str())
        .collect();
    assert!(
        names.contains(&"Post.Parcel.t.remark") && names.contains(&"Ship.options.note"),
        "{names:?}"
    );
    Ok(())
}

fn needs_only_an_executable_and_its_source() -> Verdict {
    let source = "type colour = Red | Green\r
let _ = fun (_ : colour) -> ()\r
let[@warning \"-32\"] show = function Red -> \"Red\" | Green -> \"Green\"\r
let dead x = let inner y = y * x in List.map inner [ x ]\r
let label sep n = sep ^ string_of_int n\r
let comma = label \",\"\r
let partial = Printf.sprintf \"%d-%d\" 1\r
let table = let t = Hashtbl.create 8 in List.iter (fun n -> Hashtbl.add t n n) [ 1 ]; t\r
let greeted = print_string \"hello\"; 1\r
let () = print_int (Obj.magic Green)";
    let project = Project(Workspace::with_program(source)?);
    let names = [
        "App.dead",
        "App.label",
        "App.comma",
        "App.partial",
        "App.table",
    ];
    assert_eq!(column(&project.findings("app.bc")?, "name"), names);
    assert_eq!(column(&project.findings("")?, "name"), names);
    assert_has(&project.unused("app.ml", 2)?.stderr, "app.ml: this is text");
    fs::remove_file(project.0.path("app.bc"))?;
    assert_has(
        &project.unused("", 2)?.stderr,
        "there is no bytecode executable",
    );
    Ok(())
}

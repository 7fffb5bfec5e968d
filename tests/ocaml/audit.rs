//! `windrow audit`. In `fixtures/audit` a comment marks each finding, and a run that is given its name makes it happen.

use std::collections::BTreeSet;
use std::fs;

use libtest_mimic::Trial;
use serde_json::Value;

use crate::fixtures::{Fixture, group};
use crate::generated::{seeds, source};
use crate::support::{Outcome, Verdict, Workspace, ocaml_test, succeed};

pub(crate) fn trials() -> Vec<Trial> {
    let mut trials = group(
        "audit::known",
        "fixtures/audit",
        finds_exactly_what_is_marked,
    );
    trials.extend(seeds(0..12).map(|seed| {
        ocaml_test(format!("audit::generated::{seed}"), move || {
            predicts_each_statement(seed)
        })
    }));
    trials.extend(crate::trials![ocaml_test: chains_follow_one_caller, libraries_have_capabilities, printed_rules_run]);
    trials
}

fn audit(workspace: &Workspace, words: &str) -> Verdict<Outcome> {
    Outcome::of(
        workspace
            .windrow()
            .args(["audit", "app.bc"])
            .args(words.split_whitespace()),
    )
}

fn findings(workspace: &Workspace, words: &str) -> Verdict<Vec<Value>> {
    let outcome = audit(workspace, &format!("{words} --json"))?;
    assert!(outcome.status < 2, "{}", outcome.stderr);
    let mut report: Value = serde_json::from_str(&outcome.text())?;
    let findings: Vec<_> = serde_json::from_value(report["findings"].take())?;
    assert_eq!(outcome.status, i32::from(!findings.is_empty()));
    Ok(findings)
}

fn text<'a>(value: &'a Value, key: &str) -> &'a str {
    value[key].as_str().unwrap_or_default()
}

/// The exceptions and effects that a run says were not handled. `Printexc` has its own words for a few.
fn unhandled(stderr: &str) -> Vec<&str> {
    let starts = [
        "Fatal error: exception ",
        "uncaught exception ",
        "Effect.Unhandled(",
    ];
    let rests = starts.into_iter().flat_map(|it| stderr.split(it).skip(1));
    let names = rests.filter_map(|it| {
        it.split(|it: char| !(it.is_alphanumeric() || "._".contains(it)))
            .next()
    });
    let spelled = names.map(|name| match name {
        "Stack" => "Stack_overflow",
        "Out" => "Out_of_memory",
        "File" if stderr.contains("Pattern matching failed") => "Match_failure",
        "File" => "Assert_failure",
        _ => name,
    });
    spelled
        .filter(|it| it.starts_with(char::is_uppercase))
        .collect()
}

/// Checks that all that a run left unhandled was predicted.
pub(crate) fn predicts(workspace: &Workspace, run: &Outcome) -> Verdict {
    let names = unhandled(&run.stderr);
    if names.is_empty() {
        return Ok(());
    }
    let found = findings(workspace, "exceptions effects --all")?;
    let predicted: BTreeSet<_> = found.iter().map(|it| text(it, "name")).collect();
    for name in names {
        assert!(
            predicted.contains(name) || predicted.contains("(an exception from C)"),
            "{name} is not among {predicted:?}"
        );
    }
    Ok(())
}

fn finds_exactly_what_is_marked(fixture: &Fixture) -> Verdict {
    let ((workspace, _), source) = (fixture.compile()?, fs::read_to_string(&fixture.file)?);
    let comments = source
        .split("(* ")
        .filter_map(|it| it.split_once(" *)")?.0.split_once(' '));
    let marked: BTreeSet<_> = comments
        .filter(|it| ["uncaught-exception", "unhandled-effect"].contains(&it.0))
        .collect();
    let found = findings(&workspace, "exceptions effects")?;
    assert_eq!(
        found
            .iter()
            .map(|it| (text(it, "kind"), text(it, "name")))
            .collect::<BTreeSet<_>>(),
        marked
    );
    assert_eq!(found, findings(&workspace, "exceptions effects -j1")?);
    let run = |mode: &str| Outcome::of(workspace.command("./app.bc").arg(mode));
    assert_eq!(run("nothing")?.stderr, "");
    for (_, name) in marked
        .into_iter()
        .filter(|it| it.1 != "Stdlib.Effect.Unhandled")
    {
        let stderr = run(name.rsplit('.').next().unwrap_or(name))?.stderr;
        assert!(
            unhandled(&stderr).contains(&name),
            "{name} does not happen: {stderr}"
        );
    }
    Ok(())
}

/// Each statement that would catch everything becomes a function, and says what left it.
fn predicts_each_statement(seed: u64) -> Verdict {
    const END: &str = " with e -> say_exception e";
    let (mut program, mut entries) = (String::new(), String::new());
    for (index, part) in source(seed).split_inclusive(END).enumerate() {
        let start = ["\nlet () = try ", "\nlet () = (try "]
            .into_iter()
            .filter_map(|it| Some((part.rfind(it)?, it)))
            .max();
        let Some(((at, opening), rest)) = start.zip(part.strip_suffix(END)) else {
            program += part;
            continue;
        };
        let (name, body) = (format!("statement{index}"), &rest[at + opening.len()..]);
        program += &format!(
            "{}\nlet {name} () = {body}{opening}{name} () with e -> prerr_endline (\"{name} \" ^ Printexc.exn_slot_name e)",
            &rest[..at]
        );
        entries += &format!(" --entry App.{name}");
    }
    let workspace = Workspace::with_program(&program)?;
    let limit = ["256", "256", "256", "3"][seed as usize % 4];
    let found = findings(
        &workspace,
        &format!("exceptions --all --set-limit {limit}{entries}"),
    )?;
    for (function, name) in succeed(&mut workspace.command("./app.bc"))?
        .stderr
        .lines()
        .filter_map(|it| it.split_once(' '))
    {
        let is_it = |it: &Value| {
            text(it, "name") == name && text(it, "detail").ends_with(&format!("{function}`"))
        };
        assert!(
            found.iter().any(is_it),
            "{name} left {function}, unpredicted, in:\n{program}"
        );
    }
    Ok(())
}

const TWO_CALLERS: &str = "exception Bad
let harmless () = raise Bad
let check n = if n > 1 then raise Bad
let each l = try List.iter check l with Not_found -> () | e -> raise e
let () = (try List.iter harmless [ () ] with Bad -> ()); each [ Array.length Sys.argv ]";

fn chains_follow_one_caller() -> Verdict {
    let workspace = Workspace::with_program(TWO_CALLERS)?;
    let found = findings(&workspace, "exceptions --sarif out.sarif")?;
    let steps: Vec<_> = found[0]["chain"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|it| text(it, "text"))
        .collect();
    let expected = [
        "the top level of `App` calls `App.each`",
        "`App.each` raises App.Bad again",
        "`App.each` calls `Stdlib.List.iter`",
        "`Stdlib.List.iter` calls the function that it was given",
        "`App.check` raises App.Bad",
    ];
    assert_eq!(
        (found.len(), &steps[..], &found[0]["line"]),
        (1, &expected[..], &3.into())
    );
    let sarif: Value = serde_json::from_str(&fs::read_to_string(workspace.path("out.sarif"))?)?;
    assert_eq!(
        sarif["runs"][0]["results"][0]["codeFlows"][0]["threadFlows"][0]["locations"][4]["location"]
            ["message"]["text"],
        expected[4]
    );
    assert!(
        audit(&workspace, "exceptions --entry harmless")?
            .text()
            .contains("App.Bad can reach `App.harmless`.")
    );
    assert!(
        audit(&workspace, "exceptions --all")?
            .text()
            .contains("Stack_overflow")
    );
    assert_eq!(audit(&workspace, "exceptions --entry absent")?.status, 2);
    assert_eq!(audit(&workspace, "effects")?.status, 0);
    Ok(())
}

fn libraries_have_capabilities() -> Verdict {
    let workspace = Workspace::new()?;
    let build = |upgrade: &str| {
        for (file, source) in [
            ("pure.ml", format!("let hooks = ref [] let apply f = f (); List.iter (fun f -> f ()) !hooks {upgrade}")),
            ("settings.ml", "let load () : int = input_value (open_in (Sys.getenv \"F\")) let unused () = open_out \"x\"".into()),
            ("native.ml", "external go : unit -> unit = \"native_go\"".into()),
            ("app.ml", "let run () = ignore (Sys.command \"\") let () = Pure.hooks := [ run ]; Pure.apply run; Pure.apply (fun () -> Native.go (print_int (Settings.load ())))".into()),
            ("primitives", succeed(workspace.command("ocamlrun").arg("-p"))?.text() + "native_go\n"),
        ] {
            fs::write(workspace.path(file), source)?;
        }
        workspace.ocamlc([
            "-use-prims",
            "primitives",
            "pure.ml",
            "settings.ml",
            "native.ml",
            "app.ml",
            "-o",
            "app.bc",
        ])
    };
    build("")?;
    let found = findings(&workspace, "capabilities")?;
    let of = |library| {
        found
            .iter()
            .filter(|it| text(it, "library") == library)
            .map(|it| text(it, "name"))
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(
        ["Pure", "Settings", "App"].map(of),
        [
            "",
            "environment read-files unmarshal",
            "environment process read-files unknown-c unmarshal"
        ]
    );
    assert!(
        audit(&workspace, "exceptions")?
            .text()
            .contains("This rests on the unknown C function `native_go`.")
    );
    assert_eq!(
        audit(&workspace, "capabilities --accepted can.txt --update")?.status,
        0
    );
    assert_eq!(
        audit(&workspace, "capabilities --accepted can.txt")?.status,
        0
    );
    build("let () = ignore (Sys.getenv_opt \"SECRET\")")?;
    let upgraded = audit(&workspace, "capabilities --accepted can.txt")?;
    assert!(
        upgraded.status == 1
            && upgraded
                .text()
                .contains("environment is a capability of Pure."),
        "{}",
        upgraded.text()
    );
    Ok(())
}

fn printed_rules_run() -> Verdict {
    let workspace = Workspace::with_program(TWO_CALLERS)?;
    let rules = succeed(
        workspace
            .windrow()
            .args(["audit", "--print-rules", "exceptions"]),
    )?;
    fs::write(workspace.path("mine.dl"), rules.stdout)?;
    let printed = succeed(
        workspace
            .windrow()
            .args(["datalog", "mine.dl", "app.bc", "--format", "csv"]),
    )?
    .text();
    assert_eq!(
        printed,
        "exception,entry,kind\nApp.Bad,App.%init,top level\n"
    );
    Ok(())
}

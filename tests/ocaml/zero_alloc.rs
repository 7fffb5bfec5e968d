//! The zero-alloc check agrees with the collector's own counts.

use std::fs;

use libtest_mimic::Trial;

use crate::support::{Outcome, Verdict, Workspace, ocaml_test, repository, succeed};

pub(crate) fn trials() -> Vec<Trial> {
    let mut trials = crate::trials![ocaml_test:
        verdicts_match_what_is_allocated,
        a_failure_shows_its_chain_and_writes_nothing,
        code_that_nothing_calls_is_still_checked,
        the_graph_lists_the_callees_that_the_check_follows,
    ];
    trials.extend(crate::trials![Trial::test: attributes_decide_what_counts]);
    trials
}

fn fixture() -> Verdict<(Workspace, String)> {
    let source = fs::read_to_string(repository("fixtures/zero-alloc/functions.ml"))?;
    Ok((Workspace::with_program(&source)?, source))
}

/// The functions that the fixture measures, whose names start so.
fn named<'a>(source: &'a str, prefix: &str) -> Vec<&'a str> {
    let names: Vec<_> = source
        .split('"')
        .filter(|it| it.starts_with(prefix))
        .collect();
    assert!(!names.is_empty());
    names
}

fn flags<'a>(flag: &'a str, names: &[&'a str]) -> Vec<&'a str> {
    names.iter().flat_map(|&name| [flag, name]).collect()
}

fn build(workspace: &Workspace, flags: &[&str]) -> Verdict<Outcome> {
    Outcome::of(
        workspace
            .windrow()
            .args(["build", "app.bc", "-o", "app"])
            .args(flags),
    )
}

fn verdicts_match_what_is_allocated() -> Verdict {
    let (workspace, source) = fixture()?;
    let [strict, relaxed, failing] = ["strict_", "relaxed_", "fails_"].map(|it| named(&source, it));
    for (flag, names) in [
        ("--zero-alloc", &failing),
        ("--zero-alloc-strict", &relaxed),
    ] {
        let outcome = build(&workspace, &flags(flag, names))?;
        assert_eq!(outcome.status, 1);
        for name in names {
            assert!(
                outcome
                    .stderr
                    .contains(&format!("error: `App.{name}` fails")),
                "{name}: {outcome:?}"
            );
        }
    }
    // An assumption keeps a function apart just as a check does.
    let claims = [
        flags("--zero-alloc-strict", &strict),
        flags("--zero-alloc", &relaxed),
        flags("--assume-zero-alloc", &failing),
    ];
    workspace.build(claims.concat())?;
    let report = succeed(&mut workspace.command("./app"))?.text();
    assert_eq!(
        report.lines().count(),
        strict.len() + 2 * relaxed.len() + failing.len()
    );
    for line in report.lines() {
        let allocates = line.starts_with("fails_") || line.starts_with("raising");
        assert!(line.ends_with(&allocates.to_string()), "{line}");
    }
    Ok(())
}

fn a_failure_shows_its_chain_and_writes_nothing() -> Verdict {
    let (workspace, source) = fixture()?;
    let outcome = build(&workspace, &["--zero-alloc", "fails_deep"])?;
    let steps = [
        ("let fails_deep", "`App.fails_deep` calls `App.middle`"),
        ("let rec middle", "`App.middle` calls `App.build`"),
        ("let rec build", "`App.build` allocates a block"),
    ];
    assert_eq!(
        outcome.stderr.lines().count(),
        1 + steps.len(),
        "{outcome:?}"
    );
    for (found, (definition, step)) in outcome.stderr.lines().skip(1).zip(steps) {
        let line = 1 + source
            .lines()
            .take_while(|it| !it.starts_with(definition))
            .count();
        assert!(
            found.starts_with(&format!("  app.ml:{line}:")) && found.ends_with(step),
            "{found}"
        );
    }
    assert!(outcome.status == 1 && !workspace.path("app").exists());
    let misspelt = build(&workspace, &["--zero-alloc", "fails_dep"])?;
    assert!(
        misspelt.status == 1 && misspelt.stderr.contains("App.fails_deep"),
        "{misspelt:?}"
    );
    Ok(())
}

fn code_that_nothing_calls_is_still_checked() -> Verdict {
    let (workspace, _) = fixture()?;
    workspace.build(["--zero-alloc-strict", "unused_clean"])?;
    succeed(&mut workspace.command("./app"))?;
    let outcome = build(&workspace, &["--zero-alloc", "unused_allocating"])?;
    assert!(
        outcome.status == 1 && outcome.stderr.contains("allocates a block"),
        "{outcome:?}"
    );
    Ok(())
}

fn the_graph_lists_the_callees_that_the_check_follows() -> Verdict {
    let (workspace, _) = fixture()?;
    let flags = ["--zero-alloc", "strict_one_of_three", "--emit", "cfg"];
    let graphs = succeed(workspace.windrow().args(["build", "app.bc"]).args(flags))?.text();
    let mut functions = graphs.split("\n\n");
    let graph = functions.find(|it| it.starts_with("function App.strict_one_of_three"));
    let (_, callees) = (graph.ok_or("no graph")?.split_once(" callees(")).ok_or("no callees")?;
    let line = callees.lines().next().unwrap_or_default();
    assert_eq!(line.matches("App.operations").count(), 3, "{line}");
    Ok(())
}

/// Whether `f` passes, beside a `g` that allocates. Nothing calls either.
fn passes(f: &str, g: &str) -> Verdict<bool> {
    let workspace = Workspace::new()?;
    let text = format!(
        "wir 1|unit Main|extern quiet(value) noalloc|fn f(x) zero_alloc check {f} }}|\
         fn g(x) {g} {{|let y = block[0](x)|return y }}|init {{ return }}"
    );
    fs::write(workspace.path("app.wir"), text.replace('|', "\n"))?;
    let outcome = Outcome::of(workspace.windrow().args(["opt", "app.wir", "--verify"]))?;
    let has_failed = outcome.status == 1 && outcome.stderr.starts_with("error: `f` fails");
    assert!(
        has_failed || outcome.text().contains("zero_alloc check"),
        "{outcome:?}"
    );
    Ok(!has_failed)
}

fn attributes_decide_what_counts() -> Verdict {
    const CALLS: &str = "{ tail call g(x)";
    const THEN_ALLOCATES: &str = "{ call g(x)|let y = block[0](x)|return y";
    for (body, g, relaxed, strict) in [
        ("{ tail ccall quiet(x)", "", true, true),
        ("{ tail ccall loud(x)", "", false, false),
        ("{ tail apply x(x)", "", false, false),
        (
            "{ let y = load[0](x)|jump k(y)|k(z):|tail call g(z)",
            "",
            false,
            false,
        ),
        ("{ let y = call g(x)|raise y", "", true, false),
        ("{ let y = call g(x)|raise_notrace y", "", false, false),
        (
            "{ jump k|k:|let y = call g(x)|ccall quiet(y)|jump k",
            "",
            true,
            false,
        ),
        (
            "{ jump k push h|k:|let y = call g(x)|raise y|h(e) handler:|return e",
            "",
            false,
            false,
        ),
        (CALLS, "", false, false),
        (CALLS, "zero_alloc assume", true, false),
        (CALLS, "zero_alloc assume strict", true, true),
        (THEN_ALLOCATES, "zero_alloc assume strict", false, false),
        (
            THEN_ALLOCATES,
            "zero_alloc assume strict never_returns",
            true,
            true,
        ),
    ] {
        assert_eq!(passes(body, g)?, relaxed, "{body} with {g}");
        assert_eq!(
            passes(&format!("strict {body}"), g)?,
            strict,
            "strict {body} with {g}"
        );
    }
    Ok(())
}

//! `analyze`, on programs whose findings are known.

use std::collections::BTreeSet;

use libtest_mimic::Trial;
use serde_json::json;

use super::{Case, assert_has, column, list, needing, string};
use crate::support::{Outcome, Verdict, ocaml_test, succeed};
use crate::trials;

pub(super) fn trials() -> Vec<Trial> {
    let mut all = trials![ocaml_test: are_those_marked, summary_adds_up, filters_choose_units, accepted_ones_pass, missing_debug_information_is_noted, set_limit_hits_are_counted, a_functor_is_not_named_after_a_member];
    all.extend(
        trials![ocaml_test: go_through_dune_functors_and_packed_modules]
            .into_iter()
            .map(|trial| needing("dune", trial)),
    );
    all.extend(trials![Trial::test: decisions_are_listed]);
    all
}

/// Checks the findings outside the standard library against the comments of these sources.
fn compare(case: &Case, sources: &[(&str, &str)]) -> Verdict {
    let mut expected = BTreeSet::new();
    for (folder, file) in sources {
        let mut last_code = 0;
        for (line, text) in (1..).zip(case.read(&format!("{folder}{file}"))?.lines()) {
            last_code = if text.contains("finds above: ") {
                last_code
            } else {
                line
            };
            if let Some((_, finding)) = text
                .split_once("finds: ")
                .or(text.split_once("finds above: "))
            {
                expected.insert(format!(
                    "{file}:{last_code}: {}",
                    finding.trim_end_matches(" *)")
                ));
            }
        }
    }
    let report = case.json(&["analyze", "--no-stdlib"])?;
    let found = list(&report["findings"]).iter().map(|it| {
        format!(
            "{}:{}: {} {}",
            string(&it["file"]),
            it["line"],
            string(&it["kind"]),
            string(&it["name"])
        )
    });
    assert_eq!(found.collect::<BTreeSet<_>>(), expected);
    let text = case.text(&["analyze", "--no-stdlib", "--list"])?;
    expected.iter().for_each(|line| assert_has(&text, line));
    Ok(())
}

fn are_those_marked() -> Verdict {
    compare(&Case::new("shop.ml")?, &[("", "shop.ml")])
}

fn go_through_dune_functors_and_packed_modules() -> Verdict {
    let mut case = Case::new("project")?;
    succeed(case.workspace.command("dune").args([
        "build",
        "--root",
        "project",
        "--profile",
        "release",
        "./bin/app.bc",
    ]))?;
    case.input = "project/_build/default/bin/app.bc".into();
    compare(
        &case,
        &[("project/", "geo/shape.ml"), ("project/", "bin/app.ml")],
    )?;
    assert_eq!(
        column(&case.json(&["analyze"])?["libraries"], "name"),
        ["Geo", "(executable)", "Stdlib"]
    );
    assert_has(
        &case.text(&["why", "Metres.scale"])?,
        "geo/shape.ml:7  `Geo.Shape.Make.area` calls `Geo.Shape.Metres.scale`",
    );
    assert_has(
        &case.text(&["why", "Geo.Shape.Make"])?,
        "the top level of `App` calls `Geo.Shape.Make`",
    );
    Ok(())
}

fn a_functor_is_not_named_after_a_member() -> Verdict {
    let chain = Case::new("functor.ml")?.text(&["why", "Make.index"])?;
    assert_has(&chain, "`Functor.Make` calls `Functor.Make.index`");
    Ok(())
}

fn summary_adds_up() -> Verdict {
    let case = Case::new("shop.ml")?;
    let (full, quick) = (
        case.json(&["analyze"])?,
        case.json(&["analyze", "--summary"])?,
    );
    assert!(quick.get("findings").is_none());
    assert_eq!(quick["libraries"], full["libraries"]);
    assert_eq!(
        full["libraries"][0]["units"][0]["functions"],
        json!({ "total": 10, "live": 8 })
    );
    let units = || {
        list(&full["libraries"])
            .iter()
            .flat_map(|library| list(&library["units"]))
    };
    for key in ["functions", "operations", "fields", "parameters", "slots"] {
        for part in ["total", "live"] {
            assert_eq!(
                full[key][part],
                units()
                    .filter_map(|unit| unit[key][part].as_u64())
                    .sum::<u64>(),
                "{key} {part}"
            );
        }
    }
    assert_eq!(
        case.text(&["analyze", "--json", "-j1"])?,
        case.text(&["analyze", "--json", "-j3", "--engine", "ascent"])?
    );
    Ok(())
}

fn filters_choose_units() -> Verdict {
    let case = Case::new("shop.ml")?;
    for name in ["Stdlib.Sys", "Stdlib__Sys", "Sys"] {
        let report = case.json(&["analyze", "--unit", name])?;
        assert_eq!(
            BTreeSet::from_iter(column(&report["findings"], "unit")),
            ["Stdlib.Sys"].into()
        );
    }
    assert_has(
        &case.failure(&["analyze", "--unit", "Shpo"])?.stderr,
        "did you mean one of these?\n  Shop",
    );
    Ok(())
}

fn accepted_ones_pass() -> Verdict {
    let case = Case::new("shop.ml")?;
    let check = ["analyze", "--no-stdlib", "--accepted", "known.txt"];
    assert_has(
        &case.failure(&["analyze", "--no-stdlib", "--check"])?.stderr,
        "7 new findings",
    );
    assert_has(&case.failure(&check)?.stderr, "cannot read known.txt");

    let edited = "\u{feff}# Kept for later.\r\n\r\n  dead-function\tShop.double \runread-field Shop.make:...";
    case.write("known.txt", edited)?;
    let outcome = case.failure(&check)?;
    assert_has(&outcome.stderr, "4 new findings");
    assert!(outcome.text().contains("Shop.discount") && !outcome.text().contains("Shop.double"));
    case.text(&[&check[..], &["--update"]].concat())?;
    assert!(
        case.read("known.txt")?
            .starts_with(&format!("{edited}\r\ndead-function Shop.discount\r\n"))
    );
    assert_eq!(case.text(&check)?, "");

    // Moving the code makes no finding new, but adding to it does.
    case.write(
        "shop.ml",
        &format!("let fresh x = x\n\n{}", case.read("shop.ml")?),
    )?;
    case.workspace.ocamlc(["shop.ml", "-o", "shop.bc"])?;
    assert_eq!(
        case.failure(&check)?.text(),
        "shop.ml:1: dead-function Shop.fresh (1 operation)\n"
    );

    case.write("known.txt", "# fine\ndead Shop.double\n")?;
    assert_has(
        &case.failure(&check)?.stderr,
        "known.txt:2: expected one of dead-function,",
    );
    assert_has(
        &case.failure(&["analyze", "--html", "shop.bc"])?.stderr,
        "is an input",
    );
    Ok(())
}

fn missing_debug_information_is_noted() -> Verdict {
    let case = Case::new("shop.ml")?;
    let notes = || Outcome::of(&mut case.command(&["analyze", "--list"]));
    assert_eq!(notes()?.stderr, "");
    for linking in [&[][..], &["-g"]] {
        succeed(
            case.workspace
                .command("ocamlc")
                .args(["-w", "-a", "-c", "shop.ml"]),
        )?;
        succeed(
            case.workspace
                .command("ocamlc")
                .args(linking)
                .args(["shop.cmo", "-o", "shop.bc"]),
        )?;
        assert_has(&notes()?.stderr, "compile and link with -g");
        assert_has(&notes()?.text(), "Shop: dead-function Shop.%code");
    }
    Ok(())
}

fn decisions_are_listed() -> Verdict {
    let report = Case::new("boxed.wir")?.json(&["analyze", "--decisions"])?;
    let named = |kind: &str| {
        let those = list(&report["decisions"])
            .iter()
            .filter(|it| it["kind"] == kind);
        those.map(|it| string(&it["name"])).collect::<Vec<_>>()
    };
    assert_eq!(named("unboxed"), ["Main:unboxed"]);
    assert_eq!(
        named("shrunk"),
        ["Main:mixed", "Main:shared", "Main:written"]
    );
    assert_eq!(named("new-convention"), ["first"]);
    assert_eq!(
        report["decision_counts"],
        json!({ "allocations": 12, "unboxed": 1, "shrunk": 3, "new_conventions": 1 })
    );
    Ok(())
}

fn set_limit_hits_are_counted() -> Verdict {
    let case = Case::new("boxed.wir")?;
    assert_has(
        &case.text(&["analyze"])?,
        "No node hit the set limit of 256.",
    );
    let case = Case::new("shop.ml")?;
    let hits = &case.json(&["analyze", "--set-limit", "1"])?["set_limit"];
    let count = hits["sources"]
        .as_u64()
        .zip(hits["usages"].as_u64())
        .map_or(0, |(a, b)| a + b);
    assert!(count > 1);
    assert_has(
        &case.text(&["analyze", "--set-limit", "1"])?,
        &format!("{count} nodes hit the set limit of 1"),
    );
    Ok(())
}

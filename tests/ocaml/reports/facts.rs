//! `facts` and `query`.

use std::fs;

use libtest_mimic::Trial;
use windrow::rules::{INPUTS, OUTPUTS};

use super::{AWKWARD_NAMES, Case, assert_has, column, list, needing, string};
use crate::support::{Verdict, Workspace, ocaml_test, repository, succeed};
use crate::trials;

pub(super) fn trials() -> Vec<Trial> {
    let mut all = trials![ocaml_test: solve_again_for_the_compiler, are_the_same_on_every_run, guide_queries_give_what_it_says];
    all.extend(trials![Trial::test: schema_declares_every_table, database_has_the_files_rows, names_stay_text, bad_queries_are_refused]);
    all.extend(
        trials![Trial::test: graphviz_draws_names_as_text]
            .into_iter()
            .map(|trial| needing("dot", trial)),
    );
    all
}

fn solve_again_for_the_compiler() -> Verdict {
    let workspace = Workspace::new()?;
    let input = succeed(
        workspace
            .command("sh")
            .args(["-c", "command -v ocamlc.byte"]),
    )?
    .text()
    .trim()
    .into();
    let case = Case { workspace, input };
    case.text(&["facts", "-o", "facts"])?;
    succeed(
        case.workspace
            .windrow()
            .args(["solve", "facts", "-o", "solved"]),
    )?;
    for relation in OUTPUTS {
        let files = ["facts", "solved"].map(|folder| {
            case.workspace
                .path(format!("{folder}/{}.csv", relation.name))
        });
        assert!(fs::metadata(&files[0])?.len() > 100_000);
        succeed(case.workspace.command("cmp").args(files))?;
    }
    Ok(())
}

fn are_the_same_on_every_run() -> Verdict {
    let case = Case::new("shop.ml")?;
    case.text(&["facts", "-o", "one", "-j1"])?;
    case.text(&["facts", "-o", "two", "-j3", "--engine", "ascent"])?;
    succeed(case.workspace.command("diff").args(["-r", "one", "two"]))?;
    assert_has(
        &case.read("one/node.tsv")?,
        "\nShop.total:verbose\tparameter\tShop.total\tShop\tshop.ml\t16\t",
    );
    assert_has(
        &case.read("one/call.tsv")?,
        "\nShop.on_signal\tShop.log\tdirect\n",
    );
    Ok(())
}

/// The contents of each block of this language.
fn blocks<'a>(text: &'a str, language: &str) -> Vec<&'a str> {
    text.split("```")
        .filter_map(|block| block.strip_prefix(language))
        .map(str::trim)
        .collect()
}

fn guide_queries_give_what_it_says() -> Verdict {
    let (mut case, guide) = (
        Case::new("shop.ml")?,
        fs::read_to_string(repository("docs/research.md"))?,
    );
    let (queries, results) = (blocks(&guide, "sql\n"), blocks(&guide, "text\n"));
    assert_eq!((queries.len(), results.len()), (5, 5));
    case.text(&["facts", "-o", "shop.sqlite"])?;
    let words = |text: &str| {
        text.lines()
            .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
            .collect::<Vec<_>>()
    };
    for input in ["shop.bc", "shop.sqlite"] {
        case.input = input.into();
        for (query, result) in queries.iter().zip(&results) {
            assert_eq!(
                words(&case.text(&["query", query])?),
                words(result),
                "{query}"
            );
        }
    }
    Ok(())
}

fn schema_declares_every_table() -> Verdict {
    let case = Case::new("boxed.wir")?;
    case.text(&["facts", "-o", "facts"])?;
    let schema = case.read("facts/schema.dl")?;
    let lines: Vec<_> = schema
        .lines()
        .filter(|line| line.starts_with(".decl") || line.starts_with(".input"))
        .collect();
    assert_eq!(lines.len() / 2, INPUTS.len() - 2 + OUTPUTS.len() + 4 + 9);
    for pair in lines.chunks(2) {
        let columns: Vec<_> = pair[0].split(", ").collect();
        for row in case
            .read(&format!(
                "facts/{}",
                pair[1].split('"').nth(1).ok_or("no file")?
            ))?
            .lines()
        {
            assert_eq!(row.split('\t').count(), columns.len(), "{row}");
            for (cell, column) in row.split('\t').zip(&columns) {
                assert!(
                    !cell.is_empty()
                        && (!column.contains(": number") || cell.parse::<i32>().is_ok()),
                    "{row}"
                );
            }
        }
    }
    Ok(())
}

fn database_has_the_files_rows() -> Verdict {
    let mut case = Case::new("names.wir")?;
    case.text(&["facts", "-o", "facts"])?;
    case.write("saved.sqlite", "an older file")?;
    case.text(&["facts", "-o", "saved.sqlite"])?;
    let given = INPUTS.iter().map(|it| {
        (
            format!(
                "{}{}",
                if it.name.starts_with("any_") {
                    "given_"
                } else {
                    ""
                },
                it.name
            ),
            format!("{}.facts", it.name),
        )
    });
    let tables: Vec<_> = given
        .chain(
            OUTPUTS
                .iter()
                .map(|it| (it.name.into(), format!("{}.csv", it.name))),
        )
        .collect();
    for input in ["names.wir", "saved.sqlite"] {
        case.input = input.into();
        for (table, file) in &tables {
            let text = case.text(&["query", &format!("SELECT * FROM {table}")])?;
            let mut rows: Vec<_> = text.lines().skip(1).collect();
            rows.sort_unstable();
            assert_eq!(
                rows,
                case.read(&format!("facts/{file}"))?
                    .lines()
                    .collect::<Vec<_>>(),
                "{table}"
            );
        }
    }
    let plan = case.text(&[
        "query",
        "EXPLAIN QUERY PLAN SELECT x FROM sources WHERE source = '%int'",
    ])?;
    assert_has(&plan, "sources_ids_by_source");
    Ok(())
}

fn names_stay_text() -> Verdict {
    let case = Case::new("names.wir")?;
    case.text(&["facts", "-o", "facts"])?;
    let functions = case.json(&["query", "SELECT name FROM function ORDER BY rowid"])?;
    let names: Vec<_> = list(&functions["rows"])
        .iter()
        .map(|row| string(&row[0]))
        .collect();
    assert_eq!(names[..6], AWKWARD_NAMES);
    let (report, text) = (case.json(&["analyze"])?, case.text(&["analyze", "--list"])?);
    assert!(!text.contains(|c: char| c.is_control() && c != '\n'));
    assert!(
        column(&report["findings"], "name").contains(&&*format!(r"{}:tab\there", AWKWARD_NAMES[0]))
    );
    for name in AWKWARD_NAMES {
        assert!(
            case.read("facts/function.tsv")?
                .lines()
                .any(|row| row.split('\t').next() == Some(name))
        );
        assert!(
            case.text(&["why", name])?
                .starts_with(&format!("{name}: a function"))
        );
    }
    for name in &AWKWARD_NAMES[3..] {
        assert!(column(&report["findings"], "name").contains(name));
        assert_has(&text, name);
    }
    case.text(&["analyze", "--accepted", "known.txt", "--update"])?;
    assert_eq!(case.text(&["analyze", "--accepted", "known.txt"])?, "");
    Ok(())
}

fn graphviz_draws_names_as_text() -> Verdict {
    let case = Case::new("names.wir")?;
    for name in AWKWARD_NAMES {
        case.text(&["facts", "--dot", name, "-o", "around.dot"])?;
        let drawing = succeed(case.workspace.command("dot").args(["-Tjson", "around.dot"]))?;
        let drawing: serde_json::Value = serde_json::from_slice(&drawing.stdout)?;
        let mut drawn = list(&drawing["objects"])
            .iter()
            .flat_map(|node| list(&node["_ldraw_"]));
        assert!(drawn.any(|operation| operation["text"] == name), "{name}");
    }
    assert_has(
        &case.text(&["facts", "--dot", AWKWARD_NAMES[0], "--radius", "1"])?,
        "[label=\"use\"]",
    );
    Ok(())
}

fn bad_queries_are_refused() -> Verdict {
    let mut case = Case::new("boxed.wir")?;
    case.text(&["facts", "-o", "saved.sqlite"])?;
    let saved = fs::read(case.workspace.path("saved.sqlite"))?;
    for input in ["boxed.wir", "saved.sqlite"] {
        case.input = input.into();
        assert_has(
            &case.failure(&["query", "SELECT * FROM functions"])?.stderr,
            "The tables are node, function,",
        );
        for sql in ["DELETE FROM function", "SELECT 1; SELECT 2", ""] {
            assert_has(
                &case.failure(&["query", sql])?.stderr,
                "one statement that reads",
            );
        }
    }
    assert_eq!(fs::read(case.workspace.path("saved.sqlite"))?, saved);
    // The header has the version at 60 and the application's id at 68.
    for (offset, message) in [
        (63, "is of version 9"),
        (71, "was not written by `windrow facts`"),
    ] {
        let mut changed = saved.clone();
        changed[offset] = 9;
        fs::write(case.workspace.path("saved.sqlite"), changed)?;
        assert_has(&case.failure(&["query", "SELECT 1"])?.stderr, message);
    }
    fs::write(case.workspace.path("saved.sqlite"), &saved[..5000])?;
    assert_has(
        &case.failure(&["query", "SELECT * FROM node"])?.stderr,
        "saved.sqlite: database disk image is malformed",
    );
    Ok(())
}

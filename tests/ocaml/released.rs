//! Each stored format opens as the first release wrote it.

use std::collections::BTreeSet;
use std::fs;

use libtest_mimic::Trial;
use serde_json::Value;
use windrow::rules::{Graph, Node, Solution, SolveOptions, saved, solve};

use crate::support::{Outcome, Verdict, Workspace, ocaml_test, repository, succeed};

pub(crate) fn trials() -> Vec<Trial> {
    let mut all = crate::trials![Trial::test: wir, graph_and_solution, unit_graphs, joint_solution, fact_files, database, json, accepted_list];
    all.extend(crate::trials![ocaml_test: joint_solution_keeps_bytecode_whole]);
    all
}

fn stored() -> Verdict<Workspace> {
    let workspace = Workspace::new()?;
    workspace.copy(&repository("fixtures/released/."))?;
    Ok(workspace)
}

fn output(workspace: &Workspace, words: &str) -> Verdict<String> {
    Ok(succeed(workspace.windrow().args(words.split(' ')))?.text())
}

fn wir() -> Verdict {
    let workspace = stored()?;
    for file in ["whole.wir", "optimised.wir"] {
        assert_eq!(
            Outcome::of(workspace.windrow().args(["run", file]))?.status,
            42
        );
    }
    Ok(())
}

fn graph_and_solution() -> Verdict {
    let graph: Graph = saved::load(&repository("fixtures/released/pair.graph"))?;
    let solution: Solution = saved::load(&repository("fixtures/released/pair.solution"))?;
    assert_eq!(solution, solve(&graph, SolveOptions::default()));
    assert!(solution.has_usage(Node::new(0)) && !solution.has_usage(Node::new(1)));
    Ok(())
}

fn rebuilds_library(workspace: &Workspace, solution: &str) -> Verdict {
    output(
        workspace,
        &format!("rebuild library.wir --solution {solution} -o left.wir"),
    )?;
    let left = fs::read_to_string(workspace.path("left.wir"))?;
    assert!(
        left.contains("fn double") && !left.contains("unused"),
        "{left}"
    );
    Ok(())
}

fn unit_graphs() -> Verdict {
    let workspace = stored()?;
    output(&workspace, "link library.graph main.graph -o new.solution")?;
    rebuilds_library(&workspace, "new.solution")
}

fn joint_solution() -> Verdict {
    rebuilds_library(&stored()?, "joint.solution")
}

fn joint_solution_keeps_bytecode_whole() -> Verdict {
    let workspace = stored()?;
    fs::write(workspace.path("lone.ml"), "let unused x = x + 1\n")?;
    workspace.ocamlc(["-g", "-c", "lone.ml"])?;
    let words = "rebuild lone.cmo --solution joint.solution -o left.wir";
    let note = succeed(workspace.windrow().args(words.split(' ')))?.stderr;
    assert!(note.contains("run `graph` and `link` again"), "{note}");
    assert!(fs::read_to_string(workspace.path("left.wir"))?.contains("unused"));
    Ok(())
}

fn fact_files() -> Verdict {
    let workspace = stored()?;
    output(&workspace, "solve facts -o solved")?;
    for relation in windrow::rules::OUTPUTS {
        let rows = |folder| -> Verdict<BTreeSet<String>> {
            let text =
                fs::read_to_string(workspace.path(format!("{folder}/{}.csv", relation.name)))?;
            Ok(text.lines().map(String::from).collect())
        };
        assert_eq!(rows("solved")?, rows("facts")?, "{}", relation.name);
    }
    Ok(())
}

fn database() -> Verdict {
    let sql = "SELECT name FROM finding WHERE kind = 'unread-field'";
    let found = succeed(stored()?.windrow().args(["query", "whole.sqlite", sql]))?.text();
    assert!(found.contains("Whole:pair.1"), "{found}");
    Ok(())
}

/// An object may have gained keys.
fn extends(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            (old.iter()).all(|(key, old)| new.get(key).is_some_and(|new| extends(new, old)))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| extends(new, old))
        }
        _ => new == old,
    }
}

fn json() -> Verdict {
    let workspace = stored()?;
    for (file, command) in [
        ("analyze.json", "analyze whole.wir --list --json"),
        ("why.json", "why whole.wir first --steps --json"),
    ] {
        let old = serde_json::from_slice(&fs::read(workspace.path(file))?)?;
        let new = serde_json::from_str(&output(&workspace, command)?)?;
        assert!(extends(&new, &old), "{file} has become {new}");
    }
    Ok(())
}

fn accepted_list() -> Verdict {
    let workspace = stored()?;
    let unaccepted = Outcome::of(
        workspace
            .windrow()
            .args(["analyze", "whole.wir", "--check"]),
    )?;
    assert_eq!(unaccepted.status, 1);
    output(&workspace, "analyze whole.wir --accepted accepted.txt").map(drop)
}

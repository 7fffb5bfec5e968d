//! Generated OCaml programs must do what they do under ocamlrun, with a tiny heap.
//!
//! `WINDROW_PROGRAMS=0..2500` chooses the seeds. A program that fails is shrunk and saved, to be
//! kept in `fixtures/ocaml` once the fault is mended, unless `WINDROW_NO_SHRINKING` is set.

mod census;
mod generator;
mod term;

use std::ops::Range;
use std::path::Path;
use std::{env, fs};

use libtest_mimic::Trial;

use crate::support::{Outcome, TINY_HEAP, Verdict, Workspace, ocaml_test};

pub(crate) fn trials() -> Vec<Trial> {
    seeds(0..24)
        .map(|seed| ocaml_test(format!("generated::{seed}"), move || check(seed)))
        .chain([ocaml_test(
            "generated::each_rule_is_exercised",
            census::each_rule_is_exercised,
        )])
        .collect()
}

/// The seeds that `WINDROW_PROGRAMS` names, or else `default`.
pub(crate) fn seeds(default: Range<u64>) -> Range<u64> {
    let Ok(seeds) = env::var("WINDROW_PROGRAMS") else {
        return default;
    };
    let bounds = seeds
        .split_once("..")
        .and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
    bounds.expect("WINDROW_PROGRAMS is START..END")
}

fn check(seed: u64) -> Verdict {
    let mut program = generator::program(seed);
    // A tiny set limit makes values unknown where only a large program would.
    let limit = ["256", "256", "256", "3"][seed as usize % 4];
    let Err(failure) = compare(&Workspace::with_program(&program.to_string())?, limit) else {
        return Ok(());
    };
    if env::var_os("WINDROW_NO_SHRINKING").is_some() {
        return Err(failure);
    }
    program.shrink(|smaller| {
        Workspace::with_program(&smaller.to_string())
            .is_ok_and(|workspace| compare(&workspace, limit).is_err())
    });
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("generated_{seed}.ml"));
    fs::write(&path, program.to_string())?;
    let message = failure.message().unwrap_or_default();
    Err(format!(
        "{message}\nshrunk to {}, for --set-limit {limit}",
        path.display()
    )
    .into())
}

fn compare(workspace: &Workspace, set_limit: &str) -> Verdict {
    let expected = Outcome::of(&mut workspace.command("./app.bc"))?;
    workspace.build(["--set-limit", set_limit])?;
    let found = Outcome::of(workspace.command("./app").env("OCAMLRUNPARAM", TINY_HEAP))?;
    found.matches(&expected, "with a tiny heap")
}

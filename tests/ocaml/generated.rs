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

use self::census::{each_rule_is_exercised, each_transformation_is_exercised};
use crate::support::{Outcome, TINY_HEAP, Verdict, Workspace, ocaml_test};

pub(crate) fn trials() -> Vec<Trial> {
    seeds(0..24)
        .map(|seed| ocaml_test(format!("generated::{seed}"), move || check(seed)))
        .chain(crate::trials![ocaml_test: each_rule_is_exercised, each_transformation_is_exercised])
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

pub(crate) fn source(seed: u64) -> String {
    generator::program(seed).to_string()
}

fn check(seed: u64) -> Verdict {
    let mut program = generator::program(seed);
    // A tiny set limit makes values unknown where only a large program would.
    let limit = ["256", "256", "256", "3"][seed as usize % 4];
    let Err(failure) = compare(&Workspace::with_program(&program.to_string())?, limit, seed) else {
        return Ok(());
    };
    if env::var_os("WINDROW_NO_SHRINKING").is_some() {
        return Err(failure);
    }
    program.shrink(|smaller| {
        Workspace::with_program(&smaller.to_string())
            .is_ok_and(|workspace| compare(&workspace, limit, seed).is_err())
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

fn compare(workspace: &Workspace, set_limit: &str, seed: u64) -> Verdict {
    let expected = Outcome::of(&mut workspace.command("./app.bc"))?;
    let mut flags = vec!["--set-limit", set_limit];
    if seed % 5 == 4 {
        workspace.build(["--instrument"])?;
        Outcome::of(&mut workspace.command("./app"))?.matches(&expected, "instrumented")?;
        if seed.is_multiple_of(2) {
            workspace.scramble_profile(seed)?;
        }
        flags.extend(["--profile", "app.profile"]);
    }
    workspace.build(flags)?;
    let found = Outcome::of(workspace.command("./app").env("OCAMLRUNPARAM", TINY_HEAP))?;
    found.matches(&expected, "with a tiny heap")
}

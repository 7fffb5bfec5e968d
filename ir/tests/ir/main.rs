//! Tests of the text form, the verifier and the interpreter.

mod dominators;
mod interpret;
mod scale;
mod text;
mod verify;

use std::fs;
use std::path::Path;

use windrow_ir::{Exit, Fault, Program, RunOptions, run};

/// The name and text of each program in `fixtures/wir`.
fn fixtures() -> Vec<(String, String)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures/wir");
    let paths = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let fixtures: Vec<_> = paths
        .filter(|path| path.extension().is_some_and(|extension| extension == "wir"))
        .map(|path| {
            (
                path.display().to_string(),
                fs::read_to_string(path).unwrap(),
            )
        })
        .collect();
    assert!(fixtures.len() >= 12);
    fixtures
}

/// A whole file, given its declarations.
fn file(items: &str) -> String {
    format!("wir 1\nunit Main\n{items}")
}

fn output(program: &Program) -> Result<(String, Exit), Fault> {
    let mut out = Vec::new();
    let exit = run(program, &mut out, RunOptions::default())?;
    Ok((String::from_utf8_lossy(&out).into(), exit))
}

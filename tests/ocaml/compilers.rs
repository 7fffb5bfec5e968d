//! OCaml's own tools, rebuilt, give the originals' output on the standard library's sources.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::{env, fs};

use libtest_mimic::Trial;

use crate::support::{Outcome, Verdict, Workspace, ocaml, ocaml_test, repository, succeed};

pub(crate) fn trials() -> Vec<Trial> {
    let tools: [(&str, &[&str]); 4] = [
        ("ocamlc", &["-c", "-w", "-a", "-nolabels"]),
        ("ocamlopt", &["-c", "-S", "-w", "-a", "-nolabels"]),
        ("ocamldep", &["-modules"]),
        ("ocamllex", &[]),
    ];
    let trial = |(tool, flags)| {
        ocaml_test(format!("long::compilers::{tool}"), move || {
            compare(tool, flags)
        })
    };
    tools.into_iter().map(trial).collect()
}

fn sources(tool: &str) -> Verdict<Vec<PathBuf>> {
    if tool == "ocamllex" {
        let suite = PathBuf::from(env::var("WINDROW_OCAML_TESTSUITE")?);
        let lexers = [
            "../parsing/lexer.mll",
            "../lex/lexer.mll",
            "../ocamldoc/odoc_lexer.mll",
        ];
        let ours = repository("fixtures/ocaml/lexer_engine.mll");
        return Ok(lexers
            .iter()
            .map(|lexer| suite.join(lexer))
            .chain([ours])
            .collect());
    }
    let entries = fs::read_dir(&ocaml().ok_or("no OCaml")?.library)?;
    let files = entries
        .map(|entry| Ok(entry?.path()))
        .collect::<Verdict<Vec<_>>>()?;
    Ok(files
        .into_iter()
        .filter(|file| file.extension() == Some(OsStr::new("ml")))
        .collect())
}

fn compare(tool: &str, flags: &[&str]) -> Verdict {
    let path = env::var_os("PATH").unwrap_or_default();
    let mut candidates = env::split_paths(&path).map(|folder| folder.join(format!("{tool}.byte")));
    let original = candidates
        .find(|file| file.exists())
        .ok_or("the tool is not on PATH")?;
    let built = Workspace::new()?;
    succeed(
        built
            .windrow()
            .arg("build")
            .arg(&original)
            .args(["-o", tool, "--verify"]),
    )?;

    let (sources, mut accepted) = (sources(tool)?, 0);
    for source in &sources {
        // Both run in one folder, which object files record.
        let workspace = Workspace::new()?;
        let name = workspace.copy(source)?;
        let run = |program: PathBuf| -> Verdict<_> {
            let outcome = Outcome::of(workspace.command(program).args(flags).arg(&name))?;
            let mut products = BTreeMap::new();
            for entry in fs::read_dir(workspace.path(""))? {
                let file = entry?.path();
                if !file.ends_with(&name) {
                    products.insert(file.clone(), fs::read(&file)?);
                    fs::remove_file(file)?;
                }
            }
            Ok((outcome, products))
        };
        let ((expected, wanted), (found, products)) =
            (run(original.clone())?, run(built.path(tool))?);
        found.matches(&expected, &name)?;
        let differing: Vec<_> = wanted
            .iter()
            .filter(|&(file, bytes)| products.get(file) != Some(bytes))
            .collect();
        assert!(differing.is_empty(), "{:?} differs", differing[0].0);
        accepted += usize::from(expected.status == 0);
    }
    assert!(
        2 * accepted > sources.len(),
        "the original accepts only {accepted} of {}",
        sources.len()
    );
    Ok(())
}

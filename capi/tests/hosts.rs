//! Builds and runs a C program and the OCaml example against the static library.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use libtest_mimic::{Arguments, Failed, Trial};

const SYSTEM_LIBRARIES: [&str; 3] = ["-lpthread", "-ldl", "-lm"];

fn main() {
    let skip_ocaml =
        Command::new("ocamlopt").arg("-version").output().is_err() && env::var_os("CI").is_none();
    let trials = vec![
        Trial::test("c_host", c_host),
        Trial::test("ocaml_host", ocaml_host).with_ignored_flag(skip_ocaml),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn c_host() -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let program = folder.path().join("api");
    let mut cc = Command::new("cc");
    cc.args(["-std=c99", "-Wall", "-Werror", "-I"]).args([
        source("include"),
        source("tests/api.c"),
        library()?,
    ]);
    run(cc.args(SYSTEM_LIBRARIES).arg("-o").arg(&program))?;
    run(&mut Command::new(program)).map(drop)
}

fn ocaml_host() -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let files = ["windrow_stubs.c", "windrow.ml", "main.ml"];
    for file in files {
        fs::copy(
            source("../examples/ocaml-host").join(file),
            folder.path().join(file),
        )?;
    }
    let mut ocamlopt = Command::new("ocamlopt");
    ocamlopt
        .current_dir(&folder)
        .arg("-I")
        .arg(source("include"))
        .args(files)
        .arg(library()?);
    run(ocamlopt
        .args(SYSTEM_LIBRARIES.iter().flat_map(|flag| ["-cclib", flag]))
        .args(["-o", "main"]))?;
    let output = run(Command::new(folder.path().join("main")).env("OCAMLRUNPARAM", "s=4k"))?;
    assert_eq!(
        output,
        fs::read_to_string(source("../examples/ocaml-host/main.expected"))?
    );
    Ok(())
}

fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Cargo builds it beside this test.
fn library() -> Result<PathBuf, Failed> {
    Ok(env::current_exe()?.with_file_name("libwindrow_capi.a"))
}

fn run(command: &mut Command) -> Result<String, Failed> {
    let output = command
        .output()
        .map_err(|cause| format!("{command:?}: {cause}"))?;
    if !output.status.success() {
        return Err(format!(
            "{command:?}: {}\n{}",
            output.status,
            String::from_utf8_lossy(&output.stderr)
        )
        .into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

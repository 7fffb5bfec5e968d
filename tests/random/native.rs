//! Runs random programs as native code, on the runtime of the OCaml on `PATH`.

use std::error::Error;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use windrow::ir::Program;
use windrow::toolchain::{self, LinkOptions, RuntimeVariant, Toolchain};
use windrow::{Input, codegen};

use crate::arm64::{as_on_arm64, emulator, is_arm64};
use crate::{Behaviour, Checked, compare, failing, interpret, options, program};

static TOOLCHAIN: LazyLock<Result<Toolchain, toolchain::Error>> =
    LazyLock::new(|| Toolchain::find(Path::new("ocamlopt"), &Input::Text(Program::default())));

pub(crate) fn is_skipped() -> bool {
    matches!(*TOOLCHAIN, Err(toolchain::Error::NoOcaml(..))) && std::env::var_os("CI").is_none()
}

/// The debug runtime fills freed memory with nonsense, and the heap is as small as can be.
fn execute(program: &Program) -> Result<Behaviour, Box<dyn Error>> {
    let toolchain = TOOLCHAIN.as_ref()?;
    let object = codegen::compile(program, toolchain.runtime(), &codegen::Options::default())?;
    let mut link = LinkOptions::default();
    // OCaml 4's debug runtime rejects its own stores into static blocks, which are sound.
    let blits = (program.externs.values()).any(|it| it.name == "caml_array_blit".into());
    if !blits || toolchain.runtime().version().0 >= 5 {
        link.variant = RuntimeVariant::Debug;
    }
    let folder = tempfile::tempdir()?;
    let (written, path) = (folder.path().join("written"), folder.path().join("program"));
    fs::write(
        &written,
        toolchain.link(&object, &Input::Text(program.clone()), &link)?,
    )?;
    fs::set_permissions(&written, Permissions::from_mode(0o755))?;
    // A process that another thread starts may still have the first file open for writing.
    Command::new("cp").args([&written, &path]).status()?;
    let output = Command::new("timeout")
        .arg("60")
        .args(emulator())
        .arg(path)
        .env("OCAMLRUNPARAM", "s=4k,v=0")
        .output()?;
    let code = output
        .status
        .code()
        .ok_or_else(|| format!("it ends by {}", output.status))?;
    Ok((String::from_utf8_lossy(&output.stdout).into(), code as u8))
}

/// What the interpreter says that a program does on the target.
fn predict(program: &Program) -> Result<Behaviour, String> {
    if !is_arm64() {
        return interpret(program, None);
    }
    let text = as_on_arm64(&windrow::ir::print(program));
    interpret(&parse(&text), None)
}

/// A third of the programs are left as they are, so that the code generator meets every construct.
pub(crate) fn compiled(seed: u64) -> Checked {
    let mut program = program(seed);
    let expected = predict(&program).map_err(failing(&program))?;
    if !seed.is_multiple_of(3) {
        windrow::optimise(&mut program, options(seed), &mut ());
    }
    let found = execute(&program).map_err(failing(&program))?;
    compare(&expected, &found).map_err(failing(&program))
}

fn parse(text: &str) -> Program {
    windrow::ir::parse_verified(text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

pub(crate) fn under_pressure(seed: u64) -> Checked {
    let program = parse(&crate::machine::source(seed));
    let expected = predict(&program).map_err(failing(&program))?;
    let found = execute(&program).map_err(failing(&program))?;
    compare(&expected, &found).map_err(failing(&program))
}

pub(crate) fn overlapping_closures(seed: u64) -> Checked {
    let (text, expected) = crate::closures::source(seed);
    let program = parse(&text);
    let found = execute(&program).map_err(failing(&program))?;
    compare(&(expected, 0), &found).map_err(failing(&program))
}

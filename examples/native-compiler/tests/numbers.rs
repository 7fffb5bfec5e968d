//! The example compiles to an executable that prints the right numbers.

use std::process::Command;

use libtest_mimic::{Arguments, Failed, Trial};

fn main() {
    let has_ocaml = Command::new("ocamlopt").arg("-version").output().is_ok();
    let is_skipped = !has_ocaml && std::env::var_os("CI").is_none();
    let trial = Trial::test("numbers_are_computed_natively", numbers).with_ignored_flag(is_skipped);
    libtest_mimic::run(&Arguments::from_args(), vec![trial]).exit();
}

fn numbers() -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let executable = folder.path().join("numbers");
    let mut compiler = Command::new(env!("CARGO_BIN_EXE_native-compiler"));
    assert!(
        compiler
            .arg("numbers.stack")
            .arg(&executable)
            .status()?
            .success()
    );
    assert_eq!(
        Command::new(&executable).output()?.stdout,
        b"49\n2432902008176640000\n"
    );
    Ok(())
}

//! The example compiles to an executable that prints the right numbers.

use std::process::Command;

#[test]
fn numbers_are_computed_natively() {
    if Command::new("ocamlopt").arg("-version").output().is_err() {
        assert!(
            std::env::var_os("CI").is_none(),
            "there is no ocamlopt on PATH"
        );
        return eprintln!("skipped: there is no ocamlopt on PATH");
    }
    let folder = tempfile::tempdir().unwrap();
    let executable = folder.path().join("numbers");
    let mut compiler = Command::new(env!("CARGO_BIN_EXE_native-compiler"));
    assert!(
        compiler
            .arg("numbers.stack")
            .arg(&executable)
            .status()
            .unwrap()
            .success()
    );
    let output = Command::new(&executable).output().unwrap();
    assert_eq!(
        String::from_utf8_lossy(&output.stdout),
        "49\n2432902008176640000\n"
    );
}

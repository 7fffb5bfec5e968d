//! The sample program works, and what it never uses is not in the output.

use std::fs::{self, File};
use std::process::Command;

#[test]
fn dead_code_and_data_are_left_out() {
    let source = File::open(concat!(env!("CARGO_MANIFEST_DIR"), "/greeting.lisp")).unwrap();
    let compiled = Command::new(env!("CARGO_BIN_EXE_lisp-compiler"))
        .stdin(source)
        .output()
        .unwrap();
    let c = String::from_utf8(compiled.stdout).unwrap();
    assert!(!c.contains("hunter2") && !c.contains("nobody reads"), "{c}");
    assert_eq!(
        c.matches("void *function").count(),
        3,
        "the top level, apply and greet, but not audit"
    );

    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("greeting.c"), c).unwrap();
    assert!(
        Command::new("cc")
            .current_dir(&folder)
            .args(["greeting.c", "-o", "greeting"])
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(
        Command::new(folder.path().join("greeting"))
            .output()
            .unwrap()
            .stdout,
        b"Ada\n"
    );
}

//! On arm64, each kind of access has the barriers that ocamlopt or its runtime gives it. An emulator
//! would not show that one is missing, so the instructions themselves are compared.
//!
//! This needs OCaml, so it is a module of the command's tests in `tests/ocaml`.

use std::fs;

use libtest_mimic::Trial;

use crate::support::{Verdict, Workspace, is_arm64, ocaml, ocaml_test, succeed};

/// Each function is kept, and knows nothing of its arguments.
const PROGRAM: &str = r#"
type cell = { mutable n : int; mutable p : string }
type point = { mutable x : float; y : float }
let atomic_load a : int = Atomic.get a
let unused_atomic_load a = ignore (Atomic.get a : int)
let plain_load c = c.n
let assign_integer c n = c.n <- n + 1
let assign_pointer c p = c.p <- p
let assign_element (a : int array) i = Array.unsafe_set a i (i + 1)
let assign_byte b i = Bytes.unsafe_set b i 'x'
let assign_float p x = p.x <- x +. 1.
let initialise n p = { n; p }
let multiply_add a b c = a *. b +. c
let () = Callback.register "kept" (atomic_load, unused_atomic_load, plain_load, assign_integer, assign_pointer,
  assign_element, assign_byte, assign_float, initialise, multiply_add)
"#;

pub(crate) fn trials() -> Vec<Trial> {
    let trials = crate::trials![ocaml_test: barriers_are_those_of_ocamlopt, the_write_barrier_publishes, floats_are_rounded_twice];
    (trials
        .into_iter()
        .map(|it| it.with_ignored_flag(!is_arm64())))
    .collect()
}

fn listing() -> Verdict<(Workspace, String)> {
    let workspace = Workspace::with_program(PROGRAM)?;
    let arguments = ["build", "app.bc", "--emit", "asm"];
    let text = succeed(workspace.windrow().args(arguments))?.text();
    Ok((workspace, text))
}

/// The words of each line from the label that starts with `name`, up to the first that `end`s it.
fn function<'a>(text: &'a str, name: &str, end: &str) -> Vec<Vec<&'a str>> {
    let is_start = |line: &&str| line.starts_with(name) && line.ends_with(':');
    let lines = text.lines().skip_while(|line| !is_start(line));
    let own = lines.take_while(|line| line.trim() != end);
    let lines: Vec<_> = own.map(|line| line.split_whitespace().collect()).collect();
    assert!(!lines.is_empty(), "there is no {name}");
    lines
}

/// Each barrier and each ordered access, and each plain store that follows a barrier.
fn ordering(lines: &[Vec<&str>]) -> Vec<String> {
    let mut found = Vec::<String>::new();
    for words in lines {
        match words[..] {
            ["dmb", domain] => found.push(format!("dmb {domain}")),
            [name @ ("ldar" | "stlr"), ..] => found.push(name.into()),
            ["str" | "stur", ..] if found.last().is_some_and(|it| it.starts_with("dmb")) => {
                found.push("str".into())
            }
            _ => {}
        }
    }
    found
}

fn barriers_are_those_of_ocamlopt() -> Verdict {
    let (workspace, ours) = listing()?;
    succeed(workspace.command("ocamlopt").args(["-S", "-c", "app.ml"]))?;
    let theirs = fs::read_to_string(workspace.path("app.s"))?.replace('$', ".");
    for (name, count) in [
        ("atomic_load", 2),
        ("plain_load", 0),
        ("assign_integer", 2),
        ("assign_element", 2),
        ("assign_byte", 0),
        ("assign_float", 0),
        ("initialise", 0),
    ] {
        let expected = ordering(&function(
            &theirs,
            &format!("camlApp.{name}_"),
            ".cfi_endproc",
        ));
        let found = ordering(&function(&ours, &format!("App.{name}_"), ""));
        assert_eq!((&found, found.len()), (&expected, count), "{name}");
    }
    // ocamlopt 5.3 drops this load, which still orders what follows it.
    let unused = ordering(&function(&ours, "App.unused_atomic_load_", ""));
    assert_eq!(unused, ["dmb ishld", "ldar"]);
    Ok(())
}

fn the_write_barrier_publishes() -> Verdict {
    let (workspace, ours) = listing()?;
    let runtime = ocaml().ok_or("no OCaml")?.library.join("libasmrun.a");
    let mut objdump = workspace.command("aarch64-linux-gnu-objdump");
    objdump.args([
        "--disassemble=caml_modify",
        "--no-addresses",
        "--no-show-raw-insn",
    ]);
    let theirs = succeed(objdump.arg(runtime))?.text();
    let expected = ordering(&function(&theirs, "<caml_modify>", ""));
    assert_eq!(expected[..2], ["dmb ishld", "stlr"]);

    let caller = function(&ours, "App.assign_pointer_", "");
    let stub = caller
        .iter()
        .flatten()
        .find(|it| it.starts_with("windrow_modify"));
    let stub = function(&ours, stub.ok_or("the barrier is not called")?, "");
    let found = ordering(&stub);
    assert!(
        !found.is_empty() && found.chunks(2).all(|it| *it == expected[..2]),
        "{found:?}"
    );
    assert!(stub.iter().all(|words| !matches!(words[0], "str" | "stur")));
    Ok(())
}

fn floats_are_rounded_twice() -> Verdict {
    let (_, ours) = listing()?;
    let names = function(&ours, "App.multiply_add_", "")
        .into_iter()
        .map(|it| it[0]);
    let on_floats: Vec<_> = names.filter(|it| it.starts_with('f')).collect();
    assert_eq!(on_floats, ["fmul", "fadd"]);
    Ok(())
}

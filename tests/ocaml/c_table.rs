//! The reader gives a meaning only to the C functions that the OCaml in use defines.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;

use libtest_mimic::Trial;
use windrow::bytecode::{Detail, Version, read_units};
use windrow::ir::{Convention, Extern};

use crate::support::{Outcome, Verdict, Workspace, ocaml_test, succeed};

const TABLE: &str = include_str!("../../runtime/src/primitives.txt");
const MOST_ARGUMENTS: usize = 6;
/// No runtime defines these, though they are spelt like its families of primitives.
const LOOKALIKES: [&str; 7] = [
    "ba_uint8_get",
    "ba_uint8_set",
    "int32_of_int64",
    "int64_of_int64",
    "nativeint_to_int64",
    "string_set16",
    "string_set64",
];

pub(crate) fn trials() -> Vec<Trial> {
    crate::trials![ocaml_test:
        lists_the_runtimes_primitives,
        other_names_are_stubs,
        a_uniform_array_keeps_its_boxes,
    ]
}

/// The primitives of the OCaml in use, without `caml_`.
fn defined(workspace: &Workspace) -> Verdict<BTreeSet<String>> {
    let listing = succeed(workspace.command("ocamlrun").arg("-p"))?.text();
    let names = listing.lines().filter_map(|it| it.strip_prefix("caml_"));
    Ok(names.map(String::from).collect())
}

/// Each name of the table, and whether it is said to be in `version`.
fn listed(version: Version) -> impl Iterator<Item = (&'static str, bool)> {
    let bound = |word: &str| {
        let (major, minor) = word.split_once('.')?;
        Some(Version::new(major.parse().ok()?, minor.parse().ok()?))
    };
    let entries = TABLE.lines().filter(|line| !line.starts_with('#'));
    entries.map(move |line| match Vec::from_iter(line.split(' '))[..] {
        [name] => (name, true),
        [name, first, last] => {
            let is_missing = bound(first).is_some_and(|first| version < first)
                || bound(last).is_some_and(|last| version > last);
            (name, !is_missing)
        }
        _ => panic!("{line} is no entry"),
    })
}

/// Reads calls of `names` at every arity. Gives the version, and the names that meant something.
fn understood<'a>(workspace: &Workspace, names: &[&'a str]) -> Verdict<(Version, Vec<&'a str>)> {
    let mut source = String::new();
    for name in names {
        for arity in 1..=MOST_ARGUMENTS {
            let (arrows, arguments) = ("int -> ".repeat(arity), " x".repeat(arity));
            writeln!(
                source,
                "external c : {arrows}int = \"caml_{name}\" \"native\" let f x = c{arguments}"
            )?;
        }
    }
    fs::write(workspace.path("calls.ml"), source)?;
    workspace.ocamlc(["-c", "calls.ml"])?;
    let unit = read_units(&fs::read(workspace.path("calls.cmo"))?, Detail::Bare)?.remove(0);
    let is_stub = |name: &str, arity| {
        let mut stub = Extern::unknown(format!("caml_{name}").into(), arity);
        if arity > 5 {
            stub.convention = Convention::ArgumentArray;
        }
        unit.program.externs.values().any(|it| *it == stub)
    };
    let mut names = names.to_vec();
    names.retain(|name| !(1..=MOST_ARGUMENTS).all(|arity| is_stub(name, arity)));
    Ok((unit.version, names))
}

fn lists_the_runtimes_primitives() -> Verdict {
    let workspace = Workspace::new()?;
    let samples = ["add_float", "hash", "sin_float"];
    let (version, known) = understood(&workspace, &samples)?;
    assert_eq!(known, samples);
    let table = listed(version).filter(|entry| entry.1);
    let table: BTreeSet<_> = table.map(|entry| entry.0.to_owned()).collect();
    let defined = defined(&workspace)?;
    let differences = Vec::from_iter(table.symmetric_difference(&defined));
    assert!(differences.is_empty(), "on {version}: {differences:?}");
    Ok(())
}

fn other_names_are_stubs() -> Verdict {
    let workspace = Workspace::new()?;
    let defined = defined(&workspace)?;
    let every_version = listed(Version::OLDEST).map(|entry| entry.0);
    let mut others = Vec::from_iter(every_version.chain(LOOKALIKES));
    others.retain(|&name| !defined.contains(name));
    assert!(others.len() > LOOKALIKES.len());
    let (version, known) = understood(&workspace, &others)?;
    assert!(known.is_empty(), "{version} does not define {known:?}");
    Ok(())
}

/// Only some runtimes have the function, so it is a stub on the others.
fn a_uniform_array_keeps_its_boxes() -> Verdict {
    const PROGRAM: &str = r#"external make : int -> 'a -> 'a array = "caml_uniform_array_make"
        let rec last a i = if i + 1 < Array.length a then last a (i + 1) else a.(i)
        let () = print_float (last (make 3 (float (Array.length Sys.argv) +. 0.5)) 0)"#;
    const STUB: &str = "#include <caml/alloc.h>\n#include <caml/memory.h>
        value caml_uniform_array_make(value size, value element) {
          CAMLparam1(element);
          value array = caml_alloc(Long_val(size), 0);
          for (long i = 0; i < Long_val(size); i++) Store_field(array, i, element);
          CAMLreturn(array);
        }";
    let workspace = Workspace::new()?;
    fs::write(workspace.path("app.ml"), PROGRAM)?;
    if defined(&workspace)?.contains("uniform_array_make") {
        workspace.ocamlc(["app.ml", "-o", "app.bc"])?;
        workspace.build([""; 0])?;
    } else {
        fs::write(workspace.path("stub.c"), STUB)?;
        workspace.ocamlc(["-custom", "stub.c", "app.ml", "-o", "app.bc"])?;
        workspace.build(["--cclib", "stub.o"])?;
    }
    let expected = succeed(&mut workspace.command("./app.bc"))?;
    Outcome::of(&mut workspace.command("./app"))?.matches(&expected, "as built")
}

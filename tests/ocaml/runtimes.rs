//! A program is linked with the runtime of its own OCaml, however that was built, or not at all.

use std::fs;

use libtest_mimic::Trial;
use object::Object;
use object::read::elf::ElfFile64;

use crate::errors::refuses;
use crate::support::{Verdict, Workspace, ocaml, ocaml_test, succeed};

const HELLO: &str = "let () = print_endline \"hello\"";

pub(crate) fn trials() -> Vec<Trial> {
    crate::trials![ocaml_test:
        strip_leaves_no_symbols, runtime_at_a_fixed_address, library_of_another_version,
        text_records_its_version, text_of_another_version,
    ]
}

fn says_hello(workspace: &Workspace) -> Verdict {
    assert_eq!(succeed(&mut workspace.command("./app"))?.stdout, b"hello\n");
    Ok(())
}

/// A program, beside a folder `lib` of links to the standard library's files that `script` alters.
fn with_library(script: &str) -> Verdict<Workspace> {
    let workspace = Workspace::with_program(HELLO)?;
    let library = ocaml().ok_or("no OCaml")?.library.join(".");
    succeed(workspace.command("cp").arg("-RLs").arg(library).arg("lib"))?;
    succeed(workspace.command("sh").args(["-ec", script]))?;
    Ok(workspace)
}

fn strip_leaves_no_symbols() -> Verdict {
    let workspace = Workspace::with_program(HELLO)?;
    for (flags, has_symbols) in [
        (&[][..], true),
        (&["--strip"], false),
        (&["--strip", "-g"], false),
    ] {
        workspace.build(flags)?;
        let bytes = fs::read(workspace.path("app"))?;
        let file = <ElfFile64>::parse(&*bytes)?;
        assert_eq!(file.symbol_table().is_some(), has_symbols, "{flags:?}");
        assert_eq!(file.kind(), object::ObjectKind::Dynamic, "{flags:?}");
        says_hello(&workspace)?;
    }
    Ok(())
}

fn runtime_at_a_fixed_address() -> Verdict {
    let workspace = with_library(
        r#"echo '#include <stdio.h>
              void caml_main(char **);
              int main(int count, char **words) { caml_main(words); fprintf(stdout, "fixed%c", 10); }' >main.c
           ocamlc -c -ccopt -fno-pic main.c
           cp --remove-destination "$(realpath lib/libasmrun.a)" lib/libasmrun.a
           chmod u+w lib/libasmrun.a
           ar d lib/libasmrun.a main.n.o
           ar rs lib/libasmrun.a main.o"#,
    )?;
    let mut build = workspace.windrow();
    build.env("OCAMLLIB", workspace.path("lib"));
    succeed(build.args(["build", "app.bc", "-o", "app"]))?;
    assert_eq!(
        succeed(&mut workspace.command("./app"))?.text(),
        "hello\nfixed\n"
    );
    let bytes = fs::read(workspace.path("app"))?;
    assert_eq!(
        <ElfFile64>::parse(&*bytes)?.kind(),
        object::ObjectKind::Executable
    );
    Ok(())
}

fn library_of_another_version() -> Verdict {
    let workspace =
        with_library("sed -i 's/_MAJOR .*/_MAJOR 5/; s/_MINOR .*/_MINOR 1/' lib/caml/version.h")?;
    for (variable, folder, phrase) in [
        ("OCAMLLIB", "lib", "lib holds the library of OCaml 5.1"),
        ("CAMLLIB", "lib", "lib holds the library of OCaml 5.1"),
        (
            "OCAMLLIB",
            "nowhere",
            "nowhere, which is not OCaml's library",
        ),
    ] {
        let mut build = workspace.windrow();
        build
            .env_remove("OCAMLLIB")
            .env(variable, workspace.path(folder));
        refuses(
            build.args(["build", "app.bc", "-o", "app"]),
            &[&format!(" {variable} "), phrase],
        )?;
    }
    Ok(())
}

fn text_records_its_version() -> Verdict {
    let workspace = Workspace::with_program(HELLO)?;
    let version = succeed(workspace.command("ocamlopt").arg("-version"))?.text();
    let (version, _patch) = version.rsplit_once('.').ok_or("no version")?;
    let windrow = |line: &str| succeed(workspace.windrow().args(line.split(' ')));
    windrow("graph app.cmo -o app.graph")?;
    windrow("link app.graph --open -o app.solution")?;
    for line in [
        "opt app.bc -o app.wir",
        "opt app.wir -o again.wir",
        "build app.bc --emit ir -o emitted.wir",
        "rebuild app.cmo --solution app.solution -o rebuilt.wir",
        "slots rebuilt.wir -o settled.wir",
    ] {
        windrow(line)?;
        let text = fs::read_to_string(workspace.path(line.rsplit(' ').next().unwrap_or(line)))?;
        assert!(
            text.starts_with(&format!("wir 1\n// ocaml: {version}\n")),
            "{line}"
        );
    }
    Ok(())
}

fn text_of_another_version() -> Verdict {
    let workspace = Workspace::with_program(HELLO)?;
    let text = succeed(workspace.windrow().args(["opt", "app.bc"]))?.text();
    let (_, body) = text.split_once("\n\n").ok_or("no header")?;
    let build = |header: &str, others: &[&str]| -> Verdict<_> {
        fs::write(workspace.path("app.wir"), format!("{header}\n{body}"))?;
        let mut command = workspace.windrow();
        command
            .arg("build")
            .args(others)
            .args(["app.wir", "-o", "app"]);
        Ok(command)
    };
    let other = "wir 1\n// ocaml: 5.1";
    refuses(&mut build(other, &[])?, &["OCaml 5.1, but ocamlopt is"])?;
    refuses(
        &mut build(other, &["app.cmo"])?,
        &["app.wir: this was compiled by OCaml 5.1"],
    )?;
    // Files from before the comment have none, or prose in its place.
    for header in ["wir 1", "wir 1\n// ocaml: any will do"] {
        succeed(&mut build(header, &[])?)?;
        says_hello(&workspace)?;
    }
    Ok(())
}

//! C stubs are found in each layout, and missing ones are explained.

use std::fs;

use libtest_mimic::Trial;

use crate::errors::refuses;
use crate::support::{Outcome, Verdict, Workspace, ocaml, ocaml_test, repository, succeed};

const PROGRAM: &str = "external twice : int -> int = \"stub_twice\"\nlet () = print_int (twice 21)";
const STUBS: &str = "#include <caml/mlvalues.h>
long helper_twice(long);
value stub_twice(value n) { return Val_long(helper_twice(Long_val(n))); }";

pub(crate) fn trials() -> Vec<Trial> {
    let mut trials = crate::trials![ocaml_test: findlib_layout, missing_archive, custom_executable];
    // Its libraries are Debian's, and so are there only for Debian's OCaml.
    let has_libraries = ocaml().is_some_and(|ocaml| ocaml.library.join("zarith").exists());
    trials.push(ocaml_test("stubs::dune_project", dune_project).with_ignored_flag(!has_libraries));
    trials
}

/// A program, its stubs and the C library that they use, none yet linked.
fn sources() -> Verdict<Workspace> {
    let workspace = Workspace::new()?;
    fs::write(workspace.path("app.ml"), PROGRAM)?;
    fs::write(workspace.path("stubs.c"), STUBS)?;
    fs::write(
        workspace.path("helper.c"),
        "long helper_twice(long n) { return 2 * n; }",
    )?;
    workspace.ocamlc(["-c", "stubs.c", "helper.c"])?;
    Ok(workspace)
}

/// Installs the stubs as findlib does, with their C library shared, and links the program.
fn installed() -> Verdict<Workspace> {
    let workspace = sources()?;
    let script = r#"set -e
        mkdir -p lib/stublibs lib/twice system
        ocamlmklib -oc helper helper.o && mv dllhelper.so system/libhelper.so && rm libhelper.a
        ocamlmklib -oc twice_stubs stubs.o -L"$PWD/system" -lhelper
        mv dlltwice_stubs.so lib/stublibs && mv libtwice_stubs.a lib/twice
        ocamlc -I lib/stublibs -dllib -ltwice_stubs app.ml -o app.bc"#;
    succeed(workspace.command("sh").args(["-c", script]))?;
    Ok(workspace)
}

fn prints_answer(workspace: &Workspace) -> Verdict {
    assert_eq!(succeed(&mut workspace.command("./app"))?.stdout, b"42");
    Ok(())
}

fn findlib_layout() -> Verdict {
    let workspace = installed()?;
    let mut build = workspace.windrow();
    build.env("CAML_LD_LIBRARY_PATH", workspace.path("lib/stublibs"));
    succeed(build.args(["build", "app.bc", "-o", "app"]))?;
    prints_answer(&workspace)
}

fn missing_archive() -> Verdict {
    let workspace = installed()?;
    let fails = |flags: &[&str], phrases| {
        refuses(
            workspace
                .windrow()
                .args(["build", "app.bc", "-o", "app"])
                .args(flags),
            phrases,
        )
    };
    fails(&[], &["primitive stub_twice", "libtwice_stubs.a", "-I DIR"])?;
    fails(
        &["-I", "lib/twice"],
        &["stubs call helper_twice", "--cclib -lNAME"],
    )?;
    workspace.build(["-I", "lib/twice", "--cclib", "helper.o"])?;
    prints_answer(&workspace)
}

fn custom_executable() -> Verdict {
    let workspace = sources()?;
    workspace.ocamlc(["-custom", "app.ml", "stubs.o", "helper.o", "-o", "app.bc"])?;
    refuses(
        workspace.windrow().args(["build", "app.bc", "-o", "app"]),
        &["stub_twice", "--cclib FILE"],
    )?;
    workspace.build(["--cclib", "stubs.o", "--cclib", "helper.o"])?;
    prints_answer(&workspace)
}

fn dune_project() -> Verdict {
    let workspace = Workspace::new()?;
    workspace.copy(&repository("fixtures/dune-project/."))?;
    succeed(
        workspace
            .command("dune")
            .args(["build", "--root", ".", "./app.bc"]),
    )?;
    succeed(
        workspace
            .windrow()
            .args(["build", "_build/default/app.bc", "-o", "app"]),
    )?;
    let mut bytecode = workspace.command("_build/default/app.bc");
    let expected = succeed(bytecode.env("CAML_LD_LIBRARY_PATH", "_build/default/checksum"))?;
    Outcome::of(&mut workspace.command("./app"))?.matches(&expected, "as built")
}

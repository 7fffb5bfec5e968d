//! Each mistake gets one clear error and exit code 1, and harms no file.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use libtest_mimic::Trial;

use crate::support::{Outcome, Verdict, Workspace, ocaml_test, repository, succeed};

const HELLO: &str = "let () = print_endline \"hello\"";

pub(crate) fn trials() -> Vec<Trial> {
    let mut trials = crate::trials![Trial::test: wrong_kinds_of_file, syntax_error];
    trials.extend(crate::trials![ocaml_test:
        compiler_products, truncated, missing_toolchain, other_versions, failed_link_keeps_old_output,
        output_is_not_the_input, awkward_paths, dynlink_warns_only_when_live, dynlink_refuses_plugins, each_stage_can_be_emitted,
        output_does_not_depend_on_threads,
    ]);
    trials
}

pub(crate) fn refuses(command: &mut Command, phrases: &[&str]) -> Verdict {
    let Outcome {
        status,
        stdout,
        stderr,
    } = Outcome::of(command)?;
    assert_eq!((status, stdout.len()), (1, 0), "{stderr}");
    assert_eq!(
        stderr
            .lines()
            .filter(|line| line.starts_with("error:"))
            .count(),
        1,
        "{stderr}"
    );
    for phrase in phrases {
        assert!(stderr.contains(phrase), "no {phrase:?} in: {stderr}");
    }
    Ok(())
}

fn build(workspace: &Workspace, input: &str) -> Command {
    let mut command = workspace.windrow();
    command.args(["build", input, "-o", "app"]);
    command
}

fn wrong_kinds_of_file() -> Verdict {
    let workspace = Workspace::new()?;
    let files: [(&str, &[u8], &str); 4] = [
        ("app.ml", HELLO.as_bytes(), "ocamlc -g app.ml"),
        ("empty.bc", b"", "an empty file"),
        ("noise.bc", &[0, 159, 146, 150], "not linked OCaml bytecode"),
        ("native", b"\x7fELF\x02\x01\x01\0", "native code"),
    ];
    for (name, bytes, phrase) in files {
        fs::write(workspace.path(name), bytes)?;
        refuses(&mut build(&workspace, name), &[name, phrase])?;
    }
    refuses(
        &mut build(&workspace, "nowhere.bc"),
        &["nowhere.bc", "No such file"],
    )?;
    assert!(!workspace.path("app").exists());
    Ok(())
}

fn syntax_error() -> Verdict {
    let workspace = Workspace::new()?;
    fs::write(workspace.path("app.wir"), "this is not a program\n")?;
    refuses(&mut build(&workspace, "app.wir"), &["app.wir", "1"])
}

fn compiler_products() -> Verdict {
    let workspace = Workspace::with_program(HELLO)?;
    succeed(workspace.command("ocamlopt").args(["-c", "app.ml"]))?;
    refuses(
        &mut build(&workspace, "app.cmx"),
        &["app.cmx", "pass the .cmo"],
    )?;
    refuses(
        &mut build(&workspace, "app.cmi"),
        &["app.cmi", "an interface"],
    )?;
    refuses(&mut build(&workspace, "app.cmo"), &["app.cmo", "link"])
}

fn truncated() -> Verdict {
    let workspace = Workspace::with_program(HELLO)?;
    let bytes = fs::read(workspace.path("app.bc"))?;
    fs::write(workspace.path("start.bc"), &bytes[..bytes.len() / 2])?;
    refuses(
        &mut build(&workspace, "start.bc"),
        &["start.bc", "truncated"],
    )?;
    fs::write(workspace.path("end.bc"), &bytes[bytes.len() / 2..])?;
    refuses(
        &mut build(&workspace, "end.bc"),
        &["end.bc", "ends too early"],
    )
}

fn missing_toolchain() -> Verdict {
    let workspace = Workspace::with_program(HELLO)?;
    let with = |ocamlopt, phrases| {
        refuses(
            build(&workspace, "app.bc").args(["--ocamlopt", ocamlopt]),
            phrases,
        )
    };
    with("./nowhere", &["./nowhere", "--ocamlopt"])?;
    with("true", &["true is not OCaml's ocamlopt"])
}

fn other_versions() -> Verdict {
    let workspace = Workspace::with_program(HELLO)?;
    // Without -g, since its format depends on the version.
    succeed(workspace.command("ocamlc").args(["app.ml", "-o", "app.bc"]))?;
    let other = workspace.path("ocamlopt");
    fs::write(&other, "#!/bin/sh\necho 'version: 5.1.1'\n")?;
    fs::set_permissions(&other, fs::Permissions::from_mode(0o755))?;
    // A copy, since a file that this process has written may be too busy to run.
    succeed(workspace.command("cp").args(["ocamlopt", "other"]))?;
    let mut mismatched = build(&workspace, "app.bc");
    refuses(
        mismatched.args(["--ocamlopt", "./other"]),
        &["linked by OCaml", "./other is 5.1.1"],
    )?;

    let mut bytes = fs::read(workspace.path("app.bc"))?;
    for (magic, phrase) in [
        (b"099", "Caml1999X099 is not that of OCaml 4.13 to"),
        (b"029", "Caml1999X029"),
    ] {
        bytes.truncate(bytes.len() - magic.len());
        bytes.extend(magic);
        fs::write(workspace.path("other.bc"), &bytes)?;
        refuses(build(&workspace, "other.bc").arg("--strip"), &[phrase])?;
    }
    bytes.splice(bytes.len() - 3.., *b"034");
    fs::write(workspace.path("other.bc"), &bytes)?;
    let notes = succeed(workspace.windrow().args(["analyze", "other.bc"]))?.stderr;
    assert!(notes.contains("OCaml 5.2 is untested"), "{notes}");
    Ok(())
}

fn failed_link_keeps_old_output() -> Verdict {
    let workspace = Workspace::with_program(HELLO)?;
    fs::write(workspace.path("app"), "old")?;
    refuses(
        build(&workspace, "app.bc").args(["--cclib", "-lno_such_library"]),
        &["no_such_library"],
    )?;
    assert_eq!(fs::read(workspace.path("app"))?, b"old");
    Ok(())
}

fn output_is_not_the_input() -> Verdict {
    let workspace = Workspace::with_program(HELLO)?;
    refuses(
        workspace
            .windrow()
            .args(["build", "app.bc", "-o", "./app.bc"]),
        &["is an input"],
    )?;
    assert_eq!(
        succeed(&mut workspace.command("./app.bc"))?.stdout,
        b"hello\n"
    );
    Ok(())
}

fn awkward_paths() -> Verdict {
    let workspace = Workspace::with_program(HELLO)?;
    fs::create_dir(workspace.path("-a, b"))?;
    fs::rename(workspace.path("app.bc"), workspace.path("-a, b/-my app.bc"))?;
    let mut command = workspace.windrow();
    command.env("TMPDIR", workspace.path("-a, b"));
    succeed(command.args([
        "build",
        "-I=-a, b",
        "--output=-my app",
        "--",
        "-a, b/-my app.bc",
    ]))?;
    assert_eq!(
        succeed(&mut workspace.command("./-my app"))?.stdout,
        b"hello\n"
    );
    Ok(())
}

fn dynlink_refuses_plugins() -> Verdict {
    let workspace = Workspace::new()?;
    let sources = [
        ("printer.ml", "let () = print_string \"loaded\""),
        ("alone.ml", "let greeting = \"hello\""),
        ("app.ml", "let load file = try Dynlink.loadfile file with Dynlink.Error _ -> print_string \"refused \"
            let () = load \"printer.cmo\"; load \"alone.cmo\""),
    ];
    for (file, source) in sources {
        fs::write(workspace.path(file), source)?;
    }
    workspace.ocamlc(["-c", "printer.ml", "alone.ml"])?;
    workspace.ocamlc(["-I", "+dynlink", "dynlink.cma", "app.ml", "-o", "app.bc"])?;
    workspace.build(None::<&str>)?;
    assert_eq!(
        succeed(&mut workspace.command("./app"))?.text(),
        "refused refused "
    );
    Ok(())
}

fn dynlink_warns_only_when_live() -> Verdict {
    let workspace = Workspace::new()?;
    let load = "let load () = Dynlink.loadfile \"plugin.cmo\"";
    let call = "let () = if Array.length Sys.argv > 1 then load ()";
    for (source, is_live) in [(format!("{load}\n{call}"), true), (HELLO.to_owned(), false)] {
        fs::write(workspace.path("app.ml"), source)?;
        workspace.ocamlc(["-I", "+dynlink", "dynlink.cma", "app.ml", "-o", "app.bc"])?;
        let messages = workspace.build(["--strip"])?.stderr;
        assert_eq!(messages.contains("Dynlink"), is_live, "{messages}");
        succeed(&mut workspace.command("./app"))?;
    }
    Ok(())
}

fn each_stage_can_be_emitted() -> Verdict {
    let workspace = Workspace::with_program(HELLO)?;
    for stage in ["cfg", "asm"] {
        let text = succeed(
            workspace
                .windrow()
                .args(["build", "app.bc", "--emit", stage]),
        )?
        .text();
        assert!(text.contains("caml_ml_flush"), "{text}");
    }
    succeed(
        workspace
            .windrow()
            .args(["build", "app.bc", "--emit", "obj", "-o", "app.o"]),
    )?;
    assert!(fs::read(workspace.path("app.o"))?.starts_with(b"\x7fELF"));
    succeed(
        workspace
            .windrow()
            .args(["build", "app.bc", "--emit", "ir", "-o", "app.wir"]),
    )?;
    succeed(&mut build(&workspace, "app.wir"))?;
    assert_eq!(succeed(&mut workspace.command("./app"))?.stdout, b"hello\n");
    Ok(())
}

fn output_does_not_depend_on_threads() -> Verdict {
    let workspace = Workspace::with_program(&fs::read_to_string(repository(
        "fixtures/ocaml/formatting.ml",
    ))?)?;
    let built = |jobs| -> Verdict<_> {
        workspace.build(["-g", "-j", jobs])?;
        Ok(fs::read(workspace.path("app"))?)
    };
    assert!(built("1")? == built("4")?, "the executables differ");
    Ok(())
}

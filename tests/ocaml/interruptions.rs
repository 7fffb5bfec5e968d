//! A broken stream changes no command's result, and a signal leaves no temporary file.

use std::fs::{self, File};
use std::io;
use std::process::{Command, Stdio};

use libtest_mimic::Trial;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use walkdir::WalkDir;

use crate::errors::refuses;
use crate::support::{Outcome, Verdict, Workspace, ocaml_test, succeed};

const WINDROW: &str = env!("CARGO_BIN_EXE_windrow");
const PROGRAM: &str = "let greet () = Printf.printf \"hello\" let () = greet ()";

pub(crate) fn trials() -> Vec<Trial> {
    crate::trials![ocaml_test:
        broken_standard_error, full_standard_output, signal_while_linking, ignored_signal,
        signal_while_writing_facts, file_size_limit,
    ]
}

/// A program, and a folder `tmp` for temporary files.
fn workspace() -> Verdict<Workspace> {
    let workspace = Workspace::with_program(PROGRAM)?;
    fs::create_dir(workspace.path("tmp"))?;
    Ok(workspace)
}

/// Runs a script in which `$0` is Windrow, with no signal ignored that the tests' runner ignores.
fn shell(workspace: &Workspace, script: &str) -> Command {
    let mut command = workspace.command("env");
    command.args(["--default-signal", "bash", "-c", script, WINDROW]);
    command.env("TMPDIR", workspace.path("tmp"));
    command
}

fn assert_is_tidy(workspace: &Workspace, what: &str) {
    let entries = WalkDir::new(workspace.path(""))
        .min_depth(1)
        .into_iter()
        .flatten();
    let left: Vec<_> = entries
        .filter(|entry| {
            entry.file_name().as_encoded_bytes().starts_with(b".")
                || entry.path().parent() == Some(&workspace.path("tmp"))
        })
        .collect();
    assert!(left.is_empty(), "{what} left {left:?}");
}

fn broken_standard_error() -> Verdict {
    let workspace = Workspace::with_program("let greet () = print_string \"a\" let () = greet ()")?;
    succeed(
        workspace
            .command("ocamlc")
            .args(["app.ml", "-o", "bare.bc"]),
    )?;
    fs::write(
        workspace.path("raises.wir"),
        "wir 1\nunit Main\ninit {\nlet zero = sub(1, 1)\nlet failure = block[248](\"Failed\", zero)\nraise failure\n}",
    )?;
    for (line, status) in [
        ("analyze nowhere.bc", 1),
        ("analyze app.cmo nowhere.cmo", 1),
        ("analyze --no-such-flag", 2),
        ("run raises.wir", 2),
        ("build bare.bc -g -o app", 0),
        ("opt app.bc --dump simplify -o app.wir", 0),
        ("analyze app.bc --timings", 0),
        ("why app.bc App.greet --timings", 0),
        ("retained app.bc App.greet --timings", 0),
        ("diff app.bc app.bc --timings", 0),
        ("facts app.cmo -o facts --timings", 0),
        ("solve facts -o solved --timings", 0),
        ("query app.cmo nonsense", 1),
        ("graph app.cmo -o app.graph --timings", 0),
        ("link app.graph --open -o app.solution --timings", 0),
        (
            "rebuild app.cmo --solution app.solution -o app.wir --timings",
            0,
        ),
        ("slots nowhere.wir", 1),
    ] {
        let run =
            |stderr: Stdio| Outcome::of(workspace.windrow().args(line.split(' ')).stderr(stderr));
        let usual = run(Stdio::piped())?;
        assert_eq!(usual.status, status, "{line}: {}", usual.stderr);
        assert!(!usual.stderr.is_empty(), "{line} has nothing to say");
        let unread_pipe = io::pipe()?.1;
        for broken in [File::create("/dev/full")?.into(), unread_pipe.into()] {
            let found = run(broken)?;
            assert_eq!(
                (found.status, found.text()),
                (status, usual.text()),
                "{line}"
            );
        }
    }
    Ok(())
}

fn full_standard_output() -> Verdict {
    let workspace = workspace()?;
    for line in ["analyze app.bc", "opt app.cmo", "completions bash"] {
        let mut command = workspace.windrow();
        command
            .args(line.split(' '))
            .stdout(File::create("/dev/full")?);
        refuses(&mut command, &["cannot write to standard output"])?;
    }
    Ok(())
}

/// A workspace whose `./ocamlopt` names a C compiler that runs `script` before it links.
fn with_linker(script: &str) -> Verdict<Workspace> {
    let workspace = workspace()?;
    fs::write(workspace.path("linker"), format!("{script}\nexec \"$@\""))?;
    let wrapper = "#!/bin/sh\nocamlopt -config | sed 's/^c_compiler:/& sh linker/'";
    fs::write(workspace.path("wrapper"), wrapper)?;
    // A copy, since a file that this process has written may be too busy to run.
    succeed(workspace.command("install").args(["wrapper", "ocamlopt"]))?;
    Ok(workspace)
}

fn signal_while_linking() -> Verdict {
    // The linker has a temporary file of its own, and outlives Windrow.
    let workspace = with_linker(
        r#"touch "$TMPDIR/linker.o"; kill -$SIGNAL $PPID; exec tail --pid=$PPID -s 0.05 -f /dev/null"#,
    )?;
    fs::write(workspace.path("app"), "old")?;
    for signal in [SIGHUP, SIGINT, SIGTERM] {
        let mut build = shell(
            &workspace,
            r#"exec "$0" build app.bc -o app --ocamlopt ./ocamlopt"#,
        );
        let Outcome { status, stderr, .. } = Outcome::of(build.env("SIGNAL", signal.to_string()))?;
        assert_eq!((status, stderr.as_str()), (128 + signal, ""));
        assert_eq!(fs::read(workspace.path("app"))?, b"old");
        assert_is_tidy(&workspace, &format!("signal {signal}"));
    }
    Ok(())
}

fn ignored_signal() -> Verdict {
    let workspace = with_linker("kill -HUP $PPID")?;
    succeed(&mut shell(
        &workspace,
        r#"nohup "$0" build app.bc -o app --ocamlopt ./ocamlopt"#,
    ))?;
    assert_eq!(succeed(&mut workspace.command("./app"))?.stdout, b"hello");
    assert_is_tidy(&workspace, "a whole build");
    Ok(())
}

fn signal_while_writing_facts() -> Verdict {
    // A command that finishes before it can be stopped with its temporary folder is run again.
    let script = r#"
        is_writing() { compgen -G 'out/.windrow-*' >/dev/null; }
        while true; do
          "$0" "$@" &
          until is_writing || ! kill -0 $!; do sleep 0.002; done
          kill -STOP $!
          if is_writing; then kill -TERM $!; kill -CONT $!; wait $!; exit; fi
          kill -CONT $!; wait $! || exit
        done"#;
    let workspace = workspace()?;
    succeed(workspace.windrow().args(["facts", "app.bc", "-o", "facts"]))?;
    fs::create_dir(workspace.path("out"))?;
    for line in [
        "facts app.bc -o out",
        "facts app.bc -o out/app.sqlite",
        "solve facts -o out",
    ] {
        let Outcome { status, stderr, .. } =
            Outcome::of(shell(&workspace, script).args(line.split(' ')))?;
        assert_eq!(status, 128 + SIGTERM, "{line}: {stderr}");
        assert_is_tidy(&workspace, line);
    }
    Ok(())
}

/// This signal comes in the middle of even the shortest write.
fn file_size_limit() -> Verdict {
    let workspace = workspace()?;
    for line in [
        "opt app.bc -o out",
        "graph app.cmo -o out",
        "build app.bc -o out",
    ] {
        let mut command = shell(&workspace, r#"ulimit -c 0 -f 0; exec "$0" "$@""#);
        let Outcome { status, stderr, .. } = Outcome::of(command.args(line.split(' ')))?;
        assert_eq!(status, 128 + SIGXFSZ, "{line}: {stderr}");
        assert!(!workspace.path("out").exists(), "{line}");
        assert_is_tidy(&workspace, line);
    }
    Ok(())
}

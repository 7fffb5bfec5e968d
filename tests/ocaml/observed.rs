//! Generated OCaml programs that watch themselves through the collector, handlers and threads.
//!
//! Each prints lines such as `alive 2: true 41`, which are all `true` whatever the timing.
//! `WINDROW_PROGRAMS=0..2500` chooses the seeds. With `WINDROW_ASK_OCAMLOPT` set, ocamlopt builds
//! the programs in Windrow's place, to show that they claim no more than it gives. A program that
//! fails is shrunk and saved, unless `WINDROW_NO_SHRINKING` is set.

mod alive;
mod backtraces;
mod delivery;
mod freed;
mod heap;
mod holders;
mod interrupters;
mod keepers;
mod program;
mod shapes;
mod sizes;
mod subjects;
mod updates;
mod venues;
mod writer;

use std::path::Path;

use std::{env, fs};

use libtest_mimic::Trial;

use self::program::Program;
use self::writer::Library;
use crate::generated::seeds;
use crate::support::{Outcome, TINY_HEAP, Verdict, Workspace, ocaml, ocaml_test, succeed};

/// Small stacks, in KiB and in words, make an overflow cheap.
const SYSTEM_STACK: &str = "512";
const OCAML_STACK: &str = "l=64k";

pub(crate) fn trials() -> Vec<Trial> {
    seeds(0..20)
        .map(|seed| ocaml_test(format!("observed::{seed}"), move || check(seed)))
        .collect()
}

fn check(seed: u64) -> Verdict {
    let mut program = Program::new(seed, ocaml().ok_or("no OCaml")?.version);
    let Err(mut failure) = compare(&program) else {
        return Ok(());
    };
    if env::var_os("WINDROW_NO_SHRINKING").is_none() {
        program.shrink(|smaller| compare(smaller).map_err(|it| failure = it).is_err());
    }
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("observed_{seed}.ml"));
    fs::write(&path, program.to_string())?;
    let message = failure.message().unwrap_or_default();
    Err(format!(
        "{message}\nsaved as {}, for `{}`, `ulimit -s {SYSTEM_STACK}` and OCAMLRUNPARAM={OCAML_STACK}",
        path.display(),
        program.build_flags().join(" "),
    )
    .into())
}

fn compare(program: &Program) -> Verdict {
    let workspace = Workspace::new()?;
    fs::write(workspace.path("app.ml"), program.to_string())?;
    let arguments = compiler_arguments(program, "cma", "app.bc");
    succeed(workspace.command("ocamlc").args(arguments))?;
    let expected = run(&workspace, &["./app.bc"], "")?;
    let text = expected.text();
    if expected.status != 0 || text.contains(": false") || !text.contains(": true") {
        let errors = &expected.stderr;
        return Err(format!("the program is wrong under ocamlrun:\n{text}{errors}").into());
    }
    let command: &[&str] = if env::var_os("WINDROW_ASK_OCAMLOPT").is_some() {
        let arguments = compiler_arguments(program, "cmxa", "app");
        succeed(workspace.command("ocamlopt").args(arguments))?;
        &["./app", "ocamlopt"]
    } else {
        workspace.build(program.build_flags())?;
        &["./app"]
    };
    run(&workspace, command, "")?.matches(&expected, "as built")?;
    run(&workspace, command, TINY_HEAP)?.matches(&expected, "with a tiny heap")
}

fn compiler_arguments(program: &Program, extension: &str, output: &str) -> Vec<String> {
    let libraries: &[&str] = match program.library() {
        Library::Standard => &[],
        Library::Unix => &["unix"],
        Library::Threads => &["unix", "threads"],
    };
    let link = |name| {
        [
            "-I".into(),
            format!("+{name}"),
            format!("{name}.{extension}"),
        ]
    };
    let links = libraries.iter().flat_map(link);
    links
        .chain(program.has_debug_events.then(|| "-g".into()))
        .chain(["-w", "-a", "app.ml", "-o", output].map(String::from))
        .collect()
}

fn run(workspace: &Workspace, command: &[&str], heap: &str) -> Verdict<Outcome> {
    let script = format!("ulimit -s {SYSTEM_STACK} && exec \"$@\"");
    let mut shell = workspace.command("sh");
    shell
        .args(["-c", &script, "sh"])
        .args(workspace.starter(command[0]))
        .args(command);
    Outcome::of(shell.env("OCAMLRUNPARAM", format!("{OCAML_STACK},{heap}")))
}

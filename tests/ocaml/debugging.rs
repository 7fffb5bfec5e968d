//! Backtraces and debuggers see the program's own names and positions.

use std::process::{Command, Stdio};

use libtest_mimic::Trial;
use object::{Object, ObjectSymbol};

use crate::support::{Outcome, Verdict, Workspace, emulator, ocaml_test, succeed};

/// The first two functions recurse, and so are not inlined.
const PROGRAM: &str = "let rec inner n =
  if n = 0 then (print_endline \"deep\"; raise Exit)
  else 1 + inner (n - 1)
let rec outer n =
  if n = 0 then 1 + inner (Array.length Sys.argv)
  else 1 + outer (n - 1)
let leaf x = if x > 0 then raise Not_found else x
let middle x = leaf x + 1
let () = try print_int (middle 1) with Not_found -> Printexc.print_backtrace stdout
type action = { run : int -> int }
let perform action = action.run 1 + 1
let like_a_functor n = perform { run = fun x -> leaf (x + n) + 1 }
let () = try print_int (like_a_functor 1) with Not_found -> Printexc.print_backtrace stdout
let () = try raise Exit with Exit -> Printexc.print_backtrace stdout
let () = print_int (outer (Array.length Sys.argv))";

pub(crate) fn trials() -> Vec<Trial> {
    let mut trials = crate::trials![ocaml_test: backtraces_have_positions, a_backtrace_is_its_own_exceptions, debug_information_changes_no_code];
    let needing = |tool: &str, trial: Trial| {
        let is_ignored =
            trial.has_ignored_flag() || Command::new(tool).arg("--version").output().is_err();
        trial.with_ignored_flag(is_ignored)
    };
    let gdb = crate::trials![ocaml_test: gdb_unwinds_by_name, gdb_stops_in_inlined_code];
    trials.extend(gdb.into_iter().map(|trial| needing(debugger(), trial)));
    trials.push(needing(
        "addr2line",
        ocaml_test(
            "debugging::addr2line_lists_inlined_calls",
            addr2line_lists_inlined_calls,
        ),
    ));
    let perf = ocaml_test(
        "debugging::perf_finds_the_hot_line",
        perf_finds_the_hot_line,
    );
    // A kernel may forbid sampling.
    let can_sample =
        succeed(Command::new("perf").args(["stat", "-e", "cpu-clock:u", "true"])).is_ok();
    let is_ignored = perf.has_ignored_flag() || !can_sample || emulator().is_some();
    trials.push(perf.with_ignored_flag(is_ignored));
    trials
}

fn backtraces_have_positions() -> Verdict {
    let workspace = Workspace::with_program(PROGRAM)?;
    workspace.build(["--keep-frames"])?;
    let run = |program| Outcome::of(workspace.command(program).env("OCAMLRUNPARAM", "b"));
    let expected = run("./app.bc")?;
    assert!(
        expected
            .stderr
            .contains("Called from App.outer in file \"app.ml\", line 5")
    );
    run("./app")?.matches(&expected, "the backtrace")?;
    workspace.build(None::<&str>)?;
    let mut found = run("./app")?;
    assert!(
        found
            .text()
            .contains("App.leaf in file \"app.ml\" (inlined), line 7"),
        "{}",
        found.text()
    );
    found.stdout = found.text().replace(" (inlined)", "").into();
    found.matches(&expected, "the backtrace")?;
    Ok(())
}

/// `check` is inlined under its handler, where its raise could become a jump.
fn a_backtrace_is_its_own_exceptions() -> Verdict {
    let workspace = Workspace::with_program(
        "exception Too_big
let () = Printexc.record_backtrace true
let earlier () = try int_of_string \"x\" with Failure _ -> 0
let check n = if n > 0 then raise Too_big else n
let () =
  let n = earlier () + Array.length Sys.argv in
  match check n with
  | v -> print_int v
  | exception _ -> Printexc.print_backtrace stdout",
    )?;
    workspace.build(None::<&str>)?;
    let [expected, found] = ["./app.bc", "./app"].map(|it| succeed(&mut workspace.command(it)));
    let (expected, found) = (expected?.text(), found?.text());
    assert!(
        found.starts_with("Raised at App.check") && expected == found.replace(" (inlined)", ""),
        "{found}"
    );
    Ok(())
}

fn gdb_unwinds_by_name() -> Verdict {
    let workspace = Workspace::with_program(PROGRAM)?;
    workspace.build(None::<&str>)?;
    let text = gdb(
        &workspace,
        &[
            "break App.outer",
            "break caml_ml_flush",
            "run",
            "delete 1",
            "continue",
            "backtrace",
        ],
    )?;
    assert!(text.contains("Breakpoint 1, "), "{text}");
    let frames: Vec<_> = text.lines().filter(|line| line.starts_with('#')).collect();
    let depth = |name| frames.iter().position(|frame| frame.contains(name));
    let depths = ["inner", "outer", "caml_startup"].map(depth);
    assert!(depths[0].is_some() && depths.is_sorted(), "{text}");
    Ok(())
}

fn debugger() -> &'static str {
    emulator().map_or("gdb", |_| "gdb-multiarch")
}

/// One step is `run`, with any arguments. An emulator runs the program instead, and waits for the debugger.
fn gdb(workspace: &Workspace, steps: &[&str]) -> Verdict<String> {
    let mut steps: Vec<_> = steps.iter().map(|&it| it.to_owned()).collect();
    let mut emulated = None;
    if let Some(emulator) = emulator() {
        let run = steps
            .iter_mut()
            .find(|it| it.starts_with("run"))
            .ok_or("no run")?;
        let mut command = workspace.command(emulator);
        command
            .args(["-g", "socket", "./app"])
            .args(run.split(' ').skip(1));
        emulated = Some(
            command
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()?,
        );
        *run = "continue".into();
        let attach = [
            "shell until [ -S socket ]; do sleep 0.1; done",
            "target remote socket",
        ];
        steps.splice(..0, attach.map(String::from));
    }
    let mut debugger = workspace.command(debugger());
    debugger
        .args(["-nx", "-batch"])
        .args(steps.iter().flat_map(|step| ["-ex", step]));
    let outcome = succeed(debugger.arg("./app"));
    emulated.map(|mut it| it.wait()).transpose()?;
    Ok(outcome?.text())
}

/// All but `outer` are inlined into it.
const NESTED: &str = "let leaf x =
  (x * x * x) lxor (x / 7) lxor (x mod 13)
let middle x =
  let y = leaf x in
  y + 1
let rec outer n sum =
  if n = 0 then sum
  else outer (n - 1) (sum + middle n)
let () = print_int (Sys.opaque_identity outer (int_of_string Sys.argv.(1)) 0)";

fn with_debug_information() -> Verdict<Workspace> {
    let workspace = Workspace::with_program(NESTED)?;
    workspace.build(["-g"])?;
    Ok(workspace)
}

fn debug_information_changes_no_code() -> Verdict {
    let workspace = Workspace::with_program(PROGRAM)?;
    let listing = |flags: &[&str]| {
        succeed(
            workspace
                .windrow()
                .args(["build", "app.bc", "--emit", "asm"])
                .args(flags),
        )
    };
    assert_eq!(listing(&[])?.text(), listing(&["-g"])?.text());
    Ok(())
}

fn gdb_stops_in_inlined_code() -> Verdict {
    let workspace = with_debug_information()?;
    for place in ["break app.ml:2", "break App.leaf"] {
        let text = gdb(&workspace, &[place, "run 5", "backtrace"])?;
        let frames = [
            "App.leaf () at app.ml:2",
            "App.middle () at app.ml:4",
            "App.outer () at app.ml:8",
            "App () at app.ml:9",
        ];
        let mut lines = text.lines().filter(|line| line.starts_with('#'));
        assert!(
            frames
                .iter()
                .all(|frame| lines.next().is_some_and(|line| line.ends_with(frame))),
            "{text}"
        );
    }
    Ok(())
}

fn addr2line_lists_inlined_calls() -> Verdict {
    let workspace = with_debug_information()?;
    let bytes = std::fs::read(workspace.path("app"))?;
    let file = object::File::parse(&*bytes)?;
    let outer = file.symbol_by_name("App.outer").ok_or("no symbol")?;
    let addresses = (0..outer.size()).map(|offset| format!("{:x}", outer.address() + offset));
    let text = succeed(
        workspace
            .command("addr2line")
            .args(["-fips", "-e", "app"])
            .args(addresses),
    )?
    .text();
    let chain = "App.leaf at app.ml:2\n (inlined by) App.middle at app.ml:4\n (inlined by) App.outer at app.ml:8";
    assert!(text.contains(chain), "{text}");
    Ok(())
}

fn perf_finds_the_hot_line() -> Verdict {
    let workspace = with_debug_information()?;
    let perf =
        |words: &str| succeed(workspace.command("perf").args(words.split(' '))).map(|it| it.text());
    perf("record -q -N -e cpu-clock:u -F 1000 -o samples ./app 30000000")?;
    let annotated = perf("annotate -i samples --stdio -l -s App.outer")?;
    assert!(
        annotated.contains("app.ml:2") && annotated.contains("(x / 7)"),
        "{annotated}"
    );
    Ok(())
}

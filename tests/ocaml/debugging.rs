//! Backtraces and debuggers see the program's own names and positions.

use std::process::Command;

use libtest_mimic::Trial;

use crate::support::{Outcome, Verdict, Workspace, ocaml_test, succeed};

/// The first two functions recurse, and so keep their frames even without `-g`.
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
    let has_gdb = Command::new("gdb").arg("--version").output().is_ok();
    let gdb = ocaml_test("debugging::gdb_unwinds_by_name", gdb_unwinds_by_name);
    let is_ignored = gdb.has_ignored_flag() || !has_gdb;
    let mut trials =
        crate::trials![ocaml_test: backtraces_have_positions, a_backtrace_is_its_own_exceptions];
    trials.push(gdb.with_ignored_flag(is_ignored));
    trials
}

fn backtraces_have_positions() -> Verdict {
    let workspace = Workspace::with_program(PROGRAM)?;
    workspace.build(["-g"])?;
    let run = |program| Outcome::of(workspace.command(program).env("OCAMLRUNPARAM", "b"));
    let expected = run("./app.bc")?;
    assert!(
        expected
            .stderr
            .contains("Called from App.outer in file \"app.ml\", line 5")
    );
    run("./app")?.matches(&expected, "the backtrace")?;
    // These frames cannot be inlined away, so they need no flag.
    workspace.build(None::<&str>)?;
    assert_eq!(run("./app")?.stderr, expected.stderr);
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
        found.starts_with("Raised at App.check") && expected.starts_with(&found),
        "{found}"
    );
    Ok(())
}

fn gdb_unwinds_by_name() -> Verdict {
    let workspace = Workspace::with_program(PROGRAM)?;
    workspace.build(None::<&str>)?;
    let steps = [
        "-ex",
        "break caml_ml_flush",
        "-ex",
        "run",
        "-ex",
        "backtrace",
    ];
    let text = succeed(
        workspace
            .command("gdb")
            .args(["-nx", "-batch"])
            .args(steps)
            .arg("./app"),
    )?
    .text();
    let frames: Vec<_> = text.lines().filter(|line| line.starts_with('#')).collect();
    let depth = |name| frames.iter().position(|frame| frame.contains(name));
    let depths = ["inner", "outer", "caml_startup"].map(depth);
    assert!(depths[0].is_some() && depths.is_sorted(), "{text}");
    Ok(())
}

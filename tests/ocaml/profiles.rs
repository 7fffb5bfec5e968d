//! `build --instrument` and `build --profile`.

use std::fs;

use libtest_mimic::Trial;

use crate::support::{Outcome, Verdict, Workspace, ocaml_test, succeed};

/// `step` is too large to inline unless it is hot, and only an argument reaches `rare`.
const PROGRAM: &str = "let rare n = List.length (List.init n (fun i -> [ i; n ]))
let rec halve n = if n > 100 then halve (n / 2) else n
let step n = halve ((n * 7) + (n lsr 3) + (n land 77) + (n mod 5) + (n lxor 9)) + halve (n * n) + halve (n + 3) + halve (n * 5) + halve (n / 3) + halve (n lsl 2) + halve (n lor 6) + 1
let () =
  let total = ref (step (Array.length Sys.argv)) in
  for i = 1 to 20_000 do total := !total + step i done;
  if Array.length Sys.argv > 1 then total := rare !total + rare 3;
  print_int !total;
  Sys.chdir \"/\";
  if Array.length Sys.argv > 2 then raise Exit";

pub(crate) fn trials() -> Vec<Trial> {
    crate::trials![ocaml_test: guide_inlining, add_up, of_older_builds_help, that_are_damaged_are_refused, that_lie_change_nothing]
}

fn trained() -> Verdict<Workspace> {
    let workspace = Workspace::with_program(PROGRAM)?;
    workspace.build(["--instrument", "--strip"])?;
    behaves(&workspace, &[])?;
    Ok(workspace)
}

fn behaves(workspace: &Workspace, arguments: &[&str]) -> Verdict {
    let run = |program| Outcome::of(workspace.command(program).args(arguments));
    run("./app")?.matches(&run("./app.bc")?, "the build")
}

fn calls_of_step(workspace: &Workspace, flags: &[&str]) -> Verdict<usize> {
    let mut build = workspace.windrow();
    let text = succeed(build.args(["build", "app.bc", "--emit", "ir"]).args(flags))?.text();
    Ok(text.matches("call App.step").count())
}

fn guide_inlining() -> Verdict {
    let workspace = trained()?;
    assert_eq!(calls_of_step(&workspace, &[])?, 2);
    assert_eq!(calls_of_step(&workspace, &["--profile", "app.profile"])?, 1);
    assert_eq!(workspace.build(["--profile", "app.profile"])?.stderr, "");
    behaves(&workspace, &[])?;
    behaves(&workspace, &["what", "never ran"])
}

fn counts(workspace: &Workspace, file: &str) -> Verdict<Vec<u64>> {
    let bytes = fs::read(workspace.path(file))?;
    let words: Vec<_> = bytes
        .as_chunks()
        .0
        .iter()
        .copied()
        .map(u64::from_le_bytes)
        .collect();
    Ok(words[4 + 2 * words[3] as usize..].to_vec())
}

fn add_up() -> Verdict {
    let workspace = trained()?;
    let once = counts(&workspace, "app.profile")?;
    behaves(&workspace, &[])?;
    assert!(
        once.iter()
            .map(|count| 2 * count)
            .eq(counts(&workspace, "app.profile")?)
    );
    // An uncaught exception is an exit too.
    let mut run = workspace.command("./app");
    assert_eq!(
        Outcome::of(run.args(["a", "b"]).env("WINDROW_PROFILE", "other"))?.status,
        2
    );
    assert!(counts(&workspace, "other")?.iter().sum::<u64>() > once.iter().sum());
    let refused = succeed(workspace.command("./app").env("WINDROW_PROFILE", "app.ml"))?;
    assert!(refused.stderr.contains("it is some other file"));
    assert_eq!(fs::read_to_string(workspace.path("app.ml"))?, PROGRAM);
    workspace.build(["--profile", "app.profile", "other"])?;
    behaves(&workspace, &["rare"])
}

fn of_older_builds_help() -> Verdict {
    let workspace = trained()?;
    let rebuild = |source: String| -> Verdict<String> {
        fs::write(workspace.path("app.ml"), source)?;
        workspace.ocamlc(["app.ml", "-o", "app.bc"])?;
        let warnings = workspace.build(["--profile", "app.profile"])?.stderr;
        behaves(&workspace, &[])?;
        Ok(warnings)
    };
    let added = PROGRAM.replace(
        "let rare n = List",
        "let added x = x + 1\nlet rare n = added @@ List",
    );
    assert_eq!(rebuild(added)?, "");
    assert_eq!(calls_of_step(&workspace, &["--profile", "app.profile"])?, 1);
    assert!(
        rebuild("let () = print_string \"other\"".into())?.contains("app.profile does not fit")
    );
    Ok(())
}

fn that_are_damaged_are_refused() -> Verdict {
    let workspace = trained()?;
    let whole = fs::read(workspace.path("app.profile"))?;
    let newer = [&whole[..16], &[9], &whole[17..]].concat();
    let endless = [&whole[..24], &[0xff; 8], &whole[32..]].concat();
    for (bytes, cause) in [
        (&b"text"[..], "not a profile"),
        (&whole[..whole.len() - 8], "damaged"),
        (&endless, "damaged"),
        (&newer, "version 9"),
    ] {
        fs::write(workspace.path("bad"), bytes)?;
        let outcome = Outcome::of(workspace.windrow().args([
            "build",
            "app.bc",
            "-o",
            "new",
            "--profile",
            "bad",
        ]))?;
        assert!(
            outcome.status == 1
                && outcome.stderr.contains("bad: ")
                && outcome.stderr.contains(cause),
            "{outcome:?}"
        );
        assert!(!workspace.path("new").exists());
    }
    Ok(())
}

fn that_lie_change_nothing() -> Verdict {
    let workspace = trained()?;
    for seed in 0..3 {
        workspace.scramble_profile(seed)?;
        workspace.build(["--profile", "app.profile"])?;
        behaves(&workspace, &["rare"])?;
    }
    Ok(())
}

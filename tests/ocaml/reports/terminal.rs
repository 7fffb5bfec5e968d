//! What depends on where the output goes. `script` gives a command a terminal.

use std::io::pipe;

use libtest_mimic::Trial;

use super::{Case, assert_has, needing};
use crate::support::{Outcome, Verdict, succeed};
use crate::trials;

pub(super) fn trials() -> Vec<Trial> {
    let mut all = trials![Trial::test: pipes_get_plain_text, closed_pipes_end_quietly, help_has_examples_and_completions];
    all.extend(
        trials![Trial::test: terminals_get_progress_and_colour]
            .into_iter()
            .map(|trial| needing("script", trial)),
    );
    all
}

fn terminals_get_progress_and_colour() -> Verdict {
    let case = Case::new("sizes.wir")?;
    let screen = |no_colour: &str| {
        let mut command = case.workspace.command("script");
        command.args(["-qec", "\"$WINDROW\" analyze sizes.wir", "/dev/null"]);
        command
            .env("WINDROW", env!("CARGO_BIN_EXE_windrow"))
            .env("TERM", "xterm")
            .env("NO_COLOR", no_colour);
        succeed(command.env_remove("CLICOLOR")).map(|outcome| outcome.text())
    };
    assert_has(&screen("")?, "Solving...");
    assert_has(&screen("")?, "...\r\x1b[K\x1b[1m0 of 7 functions");
    assert!(!screen("1")?.replace("\x1b[K", "").contains('\x1b'));
    Ok(())
}

fn pipes_get_plain_text() -> Verdict {
    let outcome = succeed(
        Case::new("sizes.wir")?
            .command(&["analyze"])
            .env("TERM", "xterm")
            .env_remove("CLICOLOR_FORCE"),
    )?;
    assert!(outcome.text().starts_with("0 of 7 functions") && !outcome.text().contains('\x1b'));
    assert_eq!(outcome.stderr, "");
    Ok(())
}

fn closed_pipes_end_quietly() -> Verdict {
    let case = Case::new("../wir/modules.wir")?;
    let run = |words: &[&str]| Outcome::of(case.command(words).stdout(pipe()?.1));
    for words in [
        &["analyze", "--list"][..],
        &["analyze", "--json"],
        &["why", "reset"],
        &["query", "SELECT * FROM node"],
        &["run"],
    ] {
        let outcome = run(words)?;
        assert_eq!((outcome.status, &*outcome.stderr), (0, ""), "{words:?}");
    }
    assert_eq!(
        run(&["analyze", "--check"])?.status,
        1,
        "a failed check stays failed"
    );
    Ok(())
}

fn help_has_examples_and_completions() -> Verdict {
    let case = Case::new("sizes.wir")?;
    let output = |words: [&str; 2]| {
        succeed(case.workspace.windrow().args(words)).map(|outcome| outcome.text())
    };
    for command in [
        "analyze",
        "why",
        "retained",
        "diff",
        "build",
        "opt",
        "run",
        "facts",
        "solve",
        "query",
        "completions",
    ] {
        assert_has(
            &output([command, "--help"])?,
            &format!("Examples:\n  windrow {command} "),
        );
    }
    for shell in ["bash", "zsh", "fish"] {
        assert_has(&output(["completions", shell])?, "no-stdlib");
    }
    Ok(())
}

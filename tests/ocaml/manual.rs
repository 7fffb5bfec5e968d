//! Runs the commands that the README and the manual show, page by page. Those that need cargo are
//! left to `scripts/try-manual`.

use std::{env, fs};

use libtest_mimic::{Completion, Trial};

use crate::support::{
    Outcome, Verdict, Workspace, emulator, is_arm64, repository, skippable_ocaml_test, succeed,
};

const PROGRAMS: [&str; 3] = ["windrow ", "ocamlc ", "make "];

/// Makes the files that every page takes for granted.
const COMMON: &str = r#"
ln -s "$REPOSITORY/fixtures" "$REPOSITORY/docs" .
cp fixtures/reports/shop.ml . && ocamlc -g shop.ml -o shop.bc && cp shop.bc old.bc
echo 'let greet () = Printf.printf "hello\n" let () = greet ()' >app.ml
ocamlc -g app.ml -o app.bc && cp app.bc new.bc
"#;

const UNITS: &str = r#"
echo 'let unused x = x let twice x = 2 * x' >util.ml
echo 'let () = print_int (Util.twice 2)' >main.ml
echo 'let version () = 1' >api.ml
echo 'let register f = f ()' >plugin.ml
ocamlc -g api.ml plugin.ml util.ml main.ml -o app.bc && ocamlc -g -a util.cmo -o mylib.cma
mkdir -p _build/default/lib && cp api.cmo _build/default/lib
cp "$(ocamlc -where)/stdlib.cma" fixtures/units/*.wir . && windrow graph stdlib.cma -o stdlib.graph
echo Api >roots.txt && echo 'wir 1' >stubs.wir
"#;

/// Each block of rules starts with the name of its file.
const RESEARCH: &str = "awk '/^```/ { file = \"\" } /^\\/\\/ [a-z]*[.]dl$/ { file = $2 } file { print >file }' docs/research.md";

pub(crate) fn trials() -> Vec<Trial> {
    let docs = fs::read_dir(repository("docs")).expect("there are docs");
    let names = docs.map(|entry| {
        format!(
            "docs/{}",
            entry.expect("it is readable").file_name().display()
        )
    });
    let mut pages: Vec<_> = names.filter(|name| name.ends_with(".md")).collect();
    pages.sort();
    let trial = |page: String| {
        let commands = commands(&fs::read_to_string(repository(&page)).expect("a page is text"));
        (!commands.is_empty()).then(|| {
            skippable_ocaml_test(format!("manual::{page}"), move || check(&page, &commands))
        })
    };
    pages
        .into_iter()
        .chain(["README.md".into()])
        .filter_map(trial)
        .collect()
}

/// Those in blocks of code, but for those marked as text, and at the start of table cells, each with the error shown below it.
fn commands(page: &str) -> Vec<(String, Option<String>)> {
    let (mut found, mut is_fenced, mut is_text) = (Vec::new(), false, false);
    for (line, next) in page.lines().zip(page.lines().skip(1).chain([""])) {
        is_fenced ^= line.starts_with("```");
        is_text = is_fenced && (is_text || line == "```text");
        let cells = line
            .split("| `")
            .skip(1)
            .filter_map(|cell| cell.split('`').next());
        let block = (!is_text && (is_fenced || line.starts_with("    ")))
            .then(|| line.trim().trim_start_matches("$ "));
        for command in cells.filter(|cell| cell.contains('.')).chain(block) {
            let command = command.trim_start_matches("target/release/");
            if PROGRAMS.iter().any(|program| command.starts_with(program)) {
                let command = command
                    .replace("[NAME]", "NAME")
                    .replace("NAME", "App.greet");
                let error = next
                    .trim()
                    .starts_with("error: ")
                    .then(|| next.trim().to_owned());
                found.push((command.replace("SQL", "'SELECT 1'"), error));
            }
        }
    }
    found
}

/// The lines that follow a command in a `console` block. It prints each, perhaps with more beside.
fn excerpt<'a>(page: &'a str, command: &str) -> impl Iterator<Item = &'a str> {
    let rest = page
        .split_once(&format!("```console\n$ {command}\n"))
        .unwrap_or_default()
        .1;
    rest.lines().take_while(|&line| line != "```")
}

/// A page with a command for a missing tool shows as skipped, once its other commands have passed.
fn check(page: &str, commands: &[(String, Option<String>)]) -> Verdict<Completion> {
    let workspace = Workspace::new()?;
    let folder = repository(env!("CARGO_BIN_EXE_windrow")).with_file_name("");
    let path = env::join_paths(
        [folder]
            .into_iter()
            .chain(env::split_paths(&env::var("PATH")?)),
    )?;
    let shell = |script: &str| {
        let mut bash = workspace.command("bash");
        bash.args(["-eo", "pipefail", "-c", script]);
        bash.env("PATH", &path).env("REPOSITORY", repository(""));
        bash
    };
    succeed(&mut shell(COMMON))?;
    succeed(&mut shell(match page {
        "docs/units.md" => UNITS,
        "docs/research.md" => RESEARCH,
        "docs/tour.md" => {
            "rm fixtures && mkdir -p fixtures/reports && cp $REPOSITORY/fixtures/reports/tour.ml $_"
        }
        "docs/zero-alloc.md" => "cp fixtures/zero-alloc/functions.ml app.ml",
        _ => "",
    }))?;
    let has_graphviz = Outcome::of(&mut shell("command -v dot"))?.status == 0;
    let (text, mut missing) = (fs::read_to_string(repository(page))?, None);
    for (command, error) in commands {
        let command = match command.split_once("| dot") {
            Some((before, _)) if !has_graphviz => {
                missing = Some("Graphviz");
                before
            }
            _ => command,
        };
        let script = match emulator() {
            Some(_) => &command.replace("&& ./", "&& $WINDROW_EMULATOR ./"),
            None => command,
        };
        let outcome = Outcome::of(&mut shell(script))?;
        let Outcome { status, stderr, .. } = &outcome;
        let printed = outcome.text().replace('\t', " ");
        // The manual's listings are of x86-64.
        let is_as_shown = !(is_arm64() && command.ends_with("--emit asm"));
        for line in excerpt(&text, command).filter(|_| is_as_shown) {
            assert!(printed.contains(line), "{command} does not print: {line}");
        }
        assert_eq!(*status, i32::from(error.is_some()), "{command}\n{stderr}");
        assert!(
            error.iter().all(|error| stderr.contains(error)),
            "{command}\n{stderr}"
        );
    }
    Ok(missing.map_or(Completion::Completed, |tool| {
        Completion::ignored_with(format!(
            "{tool} is not installed; the other commands passed"
        ))
    }))
}

//! Reads the `(* TEST ... *)` header of a program in OCaml's test suite.
//!
//! Up to OCaml 5.1 a statement is a line, and an action starts with stars. Since 5.2 it ends with a
//! semicolon, and braces nest.

use libtest_mimic::Trial;

use crate::support::Verdict;

/// A header's statements, whatever their nesting.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Script {
    actions: Vec<String>,
    pub(crate) includes: Vec<String>,
    assignments: Vec<(String, String)>,
}

impl Script {
    pub(crate) fn parse(source: &str) -> Option<Self> {
        let (_, header) = source.rsplit_once("(* TEST")?;
        let mut script = Self::default();
        for statement in statements(header)? {
            let statement = statement.trim().trim_start_matches(['*', ' ']);
            if let Some(library) = statement.strip_prefix("include ") {
                script.includes.push(library.trim().to_owned());
            } else if let Some((variable, value)) = statement.split_once('=') {
                let variable = variable.trim_end_matches([' ', '+']);
                script
                    .assignments
                    .push((variable.to_owned(), value.trim().to_owned()));
            } else if !statement.is_empty() && !statement.starts_with("unset ") {
                script.actions.push(statement.to_owned());
            }
        }
        Some(script)
    }

    /// Whether it asks for the program to be run, which is the default. Those for ThreadSanitizer
    /// race on purpose, and run only in such a build of OCaml.
    pub(crate) fn runs(&self) -> bool {
        let has = |wanted: &str| self.actions.iter().any(|action| action == wanted);
        self.actions.is_empty()
            || ["bytecode", "native", "run"].into_iter().any(has) && !has("tsan")
    }

    /// The words of a variable's first assignment.
    pub(crate) fn words(&self, variable: &str) -> Vec<&str> {
        let found = self.assignments.iter().find(|(name, _)| name == variable);
        found.map_or(Vec::new(), |(_, value)| value.split_whitespace().collect())
    }

    /// The environment variables that it sets.
    pub(crate) fn environment(&self) -> impl Iterator<Item = (&str, &str)> {
        let assignments = self.assignments.iter();
        assignments.filter_map(|(name, value)| Some((name.strip_prefix("set ")?, value.as_str())))
    }
}

/// Splits up to the header's end, and drops comments and quotes.
fn statements(header: &str) -> Option<Vec<String>> {
    let (mut found, mut current) = (Vec::new(), String::new());
    let (mut comment_depth, mut is_quoted) = (0, false);
    let mut characters = header.chars().peekable();
    loop {
        match characters.next()? {
            '\\' if is_quoted => current.push(characters.next()?),
            '"' if comment_depth == 0 => is_quoted = !is_quoted,
            other if is_quoted => current.push(other),
            '(' if characters.next_if_eq(&'*').is_some() => comment_depth += 1,
            '*' if characters.next_if_eq(&')').is_some() => match comment_depth {
                0 => break,
                _ => comment_depth -= 1,
            },
            _ if comment_depth > 0 => {}
            '\n' | ';' | '{' | '}' => found.push(std::mem::take(&mut current)),
            other => current.push(other),
        }
    }
    found.push(current);
    Some(found)
}

pub(crate) fn trials() -> Vec<Trial> {
    crate::trials![Trial::test: both_syntaxes_read_alike, only_some_are_run]
}

fn both_syntaxes_read_alike() -> Verdict {
    let lines = "(* TEST\nflags += \"-g \\\n -w {a};\"\n* hasunix\ninclude unix\n** bytecode\n** native\n*)";
    let braces =
        "(* TEST_BELOW *) (* TEST flags += \"-g \\\n -w {a};\"; hasunix; (* it's (* not *) run; *)
                  include unix; { bytecode; }{ native; } *)";
    let script = Script::parse(lines).ok_or("no header")?;
    assert_eq!(script.words("flags"), ["-g", "-w", "{a};"]);
    assert_eq!(script.includes, ["unix"]);
    assert_eq!(script.actions, ["hasunix", "bytecode", "native"]);
    assert_eq!(Script::parse(braces), Some(script));
    Ok(())
}

fn only_some_are_run() -> Verdict {
    for (source, runs) in [
        ("(* TEST *)", Some(true)),
        ("(* TEST unset A; set B = \"1\"; *)", Some(true)),
        ("(* TEST ocamlc.byte; run; *)", Some(true)),
        ("(* TEST expect; *)", Some(false)),
        ("(* TEST\n * toplevel\n*)", Some(false)),
        ("(* TEST tsan; native; *)", Some(false)),
        ("let helper = 1", None),
    ] {
        assert_eq!(
            Script::parse(source).map(|script| script.runs()),
            runs,
            "{source}"
        );
    }
    Ok(())
}

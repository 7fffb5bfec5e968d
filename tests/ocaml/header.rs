//! What a fixture's header asks for, in lines such as `(* libraries: unix str *)`.

use libtest_mimic::Trial;
use windrow::bytecode::Version;

use crate::support::{Verdict, parse_version};

const KEYS: [&str; 5] = ["requires", "since", "libraries", "packages", "stubs"];
/// The findlib packages that `.ci/run` installs. Any other would be skipped everywhere.
const PACKAGES: [&str; 7] = [
    "ctypes",
    "ctypes.foreign",
    "ctypes.stubs",
    "re",
    "react",
    "yojson",
    "zarith",
];

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Header {
    /// The only major version of OCaml that the program is for.
    pub(crate) major: Option<u32>,
    /// The oldest version that it is for.
    pub(crate) since: Option<Version>,
    /// OCaml's own libraries.
    pub(crate) libraries: Vec<String>,
    /// Findlib's packages.
    pub(crate) packages: Vec<String>,
    /// C files beside the program.
    pub(crate) stubs: Vec<String>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Fault {
    #[error("line {0}: unknown header `{1}`; the known ones are {KEYS:?}")]
    Key(usize, String),
    #[error("line {0}: a header is written `(* KEY: VALUE... *)`, on one line")]
    Form(usize),
    #[error("line {0}: `requires` comes once, and takes `ocaml4` or `ocaml5`")]
    Version(usize),
    #[error("line {0}: `since` takes a version, such as 5.4")]
    Since(usize),
    #[error("line {0}: unknown package `{1}`; .ci/run installs {PACKAGES:?}")]
    Package(usize, String),
}

impl Header {
    /// Reads the comments before the first blank line, and known keys anywhere.
    pub(crate) fn parse(text: &str) -> Result<Self, Fault> {
        let (mut header, mut is_at_top) = (Self::default(), true);
        for (number, line) in (1..).zip(text.lines()) {
            is_at_top &= !line.trim().is_empty();
            let Some(comment) = line.trim().strip_prefix("(*").map(str::trim_start) else {
                continue;
            };
            let key = comment.split([':', ' ']).next().unwrap_or_default();
            let values = comment[key.len()..].trim_start().strip_prefix(':');
            let is_header = match (is_at_top, values) {
                // Prose, such as `Catches:`, starts with a capital.
                (true, Some(_)) => key.starts_with(char::is_lowercase) || resembles_a_key(key),
                (true, None) | (false, Some(_)) => KEYS.contains(&key),
                (false, None) => false,
            };
            if is_header {
                let values = values.and_then(|values| values.strip_suffix("*)"));
                let values = values.filter(|values| !values.trim().is_empty());
                header.add(number, key, values.ok_or(Fault::Form(number))?)?;
            }
        }
        Ok(header)
    }

    fn add(&mut self, line: usize, key: &str, values: &str) -> Result<(), Fault> {
        let words = || values.split_whitespace().map(str::to_owned);
        match (key, values.trim(), self.major) {
            ("requires", "ocaml4", None) => self.major = Some(4),
            ("requires", "ocaml5", None) => self.major = Some(5),
            ("requires", ..) => return Err(Fault::Version(line)),
            ("since", text, _) => self.since = Some(parse_version(text).ok_or(Fault::Since(line))?),
            ("libraries", ..) => self.libraries.extend(words()),
            ("stubs", ..) => self.stubs.extend(words()),
            ("packages", ..) => match words().find(|name| !PACKAGES.contains(&name.as_str())) {
                Some(unknown) => return Err(Fault::Package(line, unknown)),
                None => self.packages.extend(words()),
            },
            _ => return Err(Fault::Key(line, key.to_owned())),
        }
        Ok(())
    }
}

fn resembles_a_key(word: &str) -> bool {
    KEYS.iter()
        .any(|key| strsim::damerau_levenshtein(key, &word.to_lowercase()) <= 1)
}

pub(crate) fn trials() -> Vec<Trial> {
    crate::trials![Trial::test: every_key_is_read, a_misspelling_is_refused]
}

fn every_key_is_read() -> Verdict {
    let text = "(* requires: ocaml4 *)\n(* libraries: unix str *)\n(* packages: react *)\n\
                (* stubs: a.c *)\n(* Catches: nothing. *)\n\n(* note: prose *)\n";
    let expected = Header {
        major: Some(4),
        since: None,
        libraries: vec!["unix".into(), "str".into()],
        packages: vec!["react".into()],
        stubs: vec!["a.c".into()],
    };
    assert_eq!(Header::parse(text), Ok(expected));
    Ok(())
}

fn a_misspelling_is_refused() -> Verdict {
    for (text, fault) in [
        ("(* require: ocaml5 *)", Fault::Key(1, "require".into())),
        ("(* Requires: ocaml5 *)", Fault::Key(1, "Requires".into())),
        ("(* needs: ocaml5 *)", Fault::Key(1, "needs".into())),
        ("(* requires ocaml5 *)", Fault::Form(1)),
        ("(* requires: *)", Fault::Form(1)),
        ("(* libraries: unix\n   str *)", Fault::Form(1)),
        ("(* requires: ocmal5 *)", Fault::Version(1)),
        ("(* since: 5 *)", Fault::Since(1)),
        ("(* requires: ocaml4 ocaml5 *)", Fault::Version(1)),
        ("let x = 1\n\n(* requires: 5 *)", Fault::Version(3)),
        ("(* packages: ctype *)", Fault::Package(1, "ctype".into())),
    ] {
        assert_eq!(Header::parse(text), Err(fault), "{text}");
    }
    Ok(())
}

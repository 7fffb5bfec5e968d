//! Checks that a standard library is its compiler's own, since a variable can name any other.

use std::path::Path;
use std::{env, fs};

use windrow_bytecode::Version;

use super::Error;

/// Those that override the folder that `ocamlopt` was built with.
const VARIABLES: [&str; 2] = ["OCAMLLIB", "CAMLLIB"];

pub(super) fn check(folder: &Path, ocamlopt: &Path, wanted: &str) -> Result<(), Error> {
    let names_folder = |name: &&str| env::var_os(name).is_some_and(|value| folder == value);
    let variable = VARIABLES.into_iter().find(names_folder);
    match (version_of(folder), variable) {
        (Some(found), _) if !wanted.starts_with(&format!("{found}.")) => Err(Error::OtherLibrary {
            folder: folder.into(),
            variable,
            found,
            ocamlopt: ocamlopt.into(),
            wanted: wanted.to_owned(),
        }),
        (None, Some(variable)) => Err(Error::NotLibrary(variable, folder.into())),
        _ => Ok(()),
    }
}

fn version_of(folder: &Path) -> Option<Version> {
    let header = fs::read_to_string(folder.join("caml/version.h")).ok()?;
    let number = |name| {
        let mut definitions = header
            .lines()
            .filter_map(|line| line.strip_prefix("#define "));
        definitions.find_map(|line| line.strip_prefix(name)?.trim().parse().ok())
    };
    Some(Version::new(
        number("OCAML_VERSION_MAJOR")?,
        number("OCAML_VERSION_MINOR")?,
    ))
}

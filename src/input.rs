//! From a file to a program.

use std::fs;
use std::path::Path;

use windrow_bytecode::{Detail, Executable};
use windrow_ir::Program;

use crate::{Cause, Error};

/// A verified program, as it was read.
#[derive(Debug)]
#[non_exhaustive]
pub enum Input {
    /// Windrow's text form.
    Text(Program),
    /// A linked bytecode executable.
    Executable(Executable),
}

impl Input {
    /// The program.
    pub fn program(&self) -> &Program {
        match self {
            Self::Text(program) => program,
            Self::Executable(executable) => &executable.program,
        }
    }

    /// The program, to rewrite.
    pub fn program_mut(&mut self) -> &mut Program {
        match self {
            Self::Text(program) => program,
            Self::Executable(executable) => &mut executable.program,
        }
    }
}

/// Reads a `.wir` file, known by its extension, or else a bytecode executable.
pub fn load(path: &Path, detail: Detail) -> Result<Input, Error> {
    let read = || -> Result<Input, Cause> {
        if path
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("wir"))
        {
            return Ok(Input::Text(windrow_ir::parse_verified(
                &fs::read_to_string(path)?,
            )?));
        }
        Ok(Input::Executable(windrow_bytecode::read_executable(
            &fs::read(path)?,
            detail,
        )?))
    };
    read().map_err(|cause| Error {
        path: path.to_owned(),
        cause,
    })
}

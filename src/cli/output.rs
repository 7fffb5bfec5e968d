//! Writes results whole, or not at all.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use serde::Serialize;
use tempfile::NamedTempFile;

use super::Failure;
use super::stages::clear_progress;
use crate::report::JSON_VERSION;

/// Refuses an output that is the same file as an input, under any name.
pub(super) fn keep_input(input: &Path, output: &Path) -> Result<(), Failure> {
    let identity = |path| fs::metadata(path).map(|file| (file.dev(), file.ino())).ok();
    match identity(output) {
        Some(file) if identity(input) == Some(file) => Err(Failure::OverwritesInput(output.into())),
        _ => Ok(()),
    }
}

/// Writes to `path`, or with none to standard output.
pub(super) fn write(path: Option<&Path>, bytes: &[u8]) -> Result<(), Failure> {
    clear_progress();
    let Some(path) = path else {
        return io::stdout()
            .write_all(bytes)
            .map_err(Failure::StandardOutput);
    };
    write_file(path, bytes, 0o666)
}

pub(super) fn write_executable(path: &Path, bytes: &[u8]) -> Result<(), Failure> {
    write_file(path, bytes, 0o777)
}

fn write_file(path: &Path, bytes: &[u8], mode: u32) -> Result<(), Failure> {
    let failure = |cause| Failure::Write(path.into(), cause);
    // Renaming over a device or a pipe, such as /dev/null, would destroy it.
    if fs::metadata(path).is_ok_and(|file| !file.is_file()) {
        return fs::write(path, bytes).map_err(failure);
    }
    replace(path, mode, |file| file.write_all(bytes).map_err(failure))
}

/// Fills a temporary file, and then moves it to `path`.
pub(super) fn replace(
    path: &Path,
    mode: u32,
    fill: impl FnOnce(&mut NamedTempFile) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let failure = |cause| Failure::Write(path.into(), cause);
    let mut file = tempfile::Builder::new()
        .permissions(Permissions::from_mode(mode))
        .tempfile_in(path.parent().unwrap_or(path))
        .map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => failure(io::Error::other("its folder does not exist")),
            // The message would name the temporary file.
            kind => failure(kind.into()),
        })?;
    fill(&mut file)?;
    file.persist(path)
        .map(drop)
        .map_err(|error| failure(error.error))
}

/// Prints a report, with its styles only on a terminal that wants them.
pub(super) fn print(text: &str) -> Result<(), Failure> {
    match anstream::AutoStream::choice(&io::stdout()) {
        anstream::ColorChoice::Never => write(
            None,
            anstream::adapter::strip_str(text).to_string().as_bytes(),
        ),
        _ => write(None, text.as_bytes()),
    }
}

/// Prints a report as one JSON object, with the format's version.
pub(super) fn print_json(report: &impl Serialize) -> Result<(), Failure> {
    #[derive(Serialize)]
    struct Versioned<T> {
        version: u32,
        #[serde(flatten)]
        report: T,
    }
    let versioned = Versioned {
        version: JSON_VERSION,
        report,
    };
    let mut bytes = serde_json::to_vec_pretty(&versioned)
        .map_err(|cause| Failure::StandardOutput(cause.into()))?;
    bytes.push(b'\n');
    write(None, &bytes)
}

/// Prints a report in one form or the other.
pub(super) fn report<T: Serialize>(
    is_json: bool,
    report: &T,
    text: impl FnOnce(&T) -> String,
) -> Result<(), Failure> {
    if is_json {
        print_json(report)
    } else {
        print(&text(report))
    }
}

/// Tells the user something that is not part of the result.
pub(super) fn note(text: &str) {
    clear_progress();
    let _ = writeln!(io::stderr(), "note: {text}");
}

/// Reports a fault that does not end the command.
pub(super) fn error(cause: &impl std::fmt::Display) {
    clear_progress();
    let _ = writeln!(io::stderr(), "error: {cause}");
}

/// [`keep_input`], for each of `inputs`.
pub(super) fn keep_inputs(inputs: &[std::path::PathBuf], output: &Path) -> Result<(), Failure> {
    inputs
        .iter()
        .try_for_each(|input| keep_input(input, output))
}

//! Writes results whole, or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use serde::Serialize;
use windrow::rules::fact_files;

use super::Failure;
use super::scratch::{Scratch, uninterrupted};
use super::stages::clear_progress;
use windrow::report::JSON_VERSION;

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
        let mut stdout = io::stdout();
        let written = stdout.write_all(bytes).and_then(|()| stdout.flush());
        return written.map_err(Failure::StandardOutput);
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
    replace(path, mode, |_, mut file| {
        file.write_all(bytes).map_err(failure)
    })
}

/// Fills an empty temporary file, through its path or its handle, and then moves it to `path`.
pub(super) fn replace(
    path: &Path,
    mode: u32,
    fill: impl FnOnce(&Path, File) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let failure = |cause| Failure::Write(path.into(), cause);
    let scratch =
        Scratch::new(path.parent().unwrap_or(path)).map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => failure(io::Error::other("its folder does not exist")),
            // The message would name the temporary folder.
            kind => failure(kind.into()),
        })?;
    let staged = scratch.path().join("output");
    let file = File::options()
        .write(true)
        .create_new(true)
        .mode(mode)
        .open(&staged);
    fill(&staged, file.map_err(failure)?)?;
    uninterrupted(|| fs::rename(staged, path)).map_err(failure)
}

/// Fills a temporary folder with fact files, and then moves them all into `folder`.
pub(super) fn replace_facts(
    folder: &Path,
    fill: impl FnOnce(&Path) -> Result<(), fact_files::Error>,
) -> Result<(), fact_files::Error> {
    let refused = |path: PathBuf| |cause| fact_files::Error::Io { path, cause };
    fs::create_dir_all(folder).map_err(refused(folder.into()))?;
    let scratch = Scratch::new(folder).map_err(refused(folder.into()))?;
    let destination =
        |staged: &Path| folder.join(staged.strip_prefix(scratch.path()).unwrap_or(staged));
    // The writer creates its folder if need be. Under this name it cannot bring back one that a
    // signal has just removed.
    fill(&scratch.path().join(".")).map_err(|error| match error {
        fact_files::Error::Io { path, cause } => refused(destination(&path))(cause),
        other => other,
    })?;
    let files: Vec<_> = fs::read_dir(scratch.path())
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
        .map_err(refused(folder.into()))?;
    // Found now, this does not stop the move half way.
    if let Some(taken) = files
        .iter()
        .map(|file| destination(file))
        .filter(|path| path.is_dir())
        .min()
    {
        return Err(refused(taken)(io::ErrorKind::IsADirectory.into()));
    }
    let publish =
        |file: &PathBuf| fs::rename(file, destination(file)).map_err(refused(destination(file)));
    uninterrupted(|| files.iter().try_for_each(publish))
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

/// Writes to standard error. If that is closed or full there is nobody to tell, and work goes on.
pub(super) fn tell(text: &str) {
    clear_progress();
    let _ = io::stderr().write_all(text.as_bytes());
}

/// Tells the user something that is not part of the result.
pub(super) fn note(text: &str) {
    tell(&format!("note: {text}\n"));
}

/// Tells the user what may not work.
pub(super) fn warning(text: &str) {
    tell(&format!("warning: {text}\n"));
}

/// Reports a fault.
pub(super) fn error(cause: &impl std::fmt::Display) {
    tell(&format!("error: {cause}\n"));
}

/// [`keep_input`], for each of `inputs`.
pub(super) fn keep_inputs(inputs: &[PathBuf], output: &Path) -> Result<(), Failure> {
    inputs
        .iter()
        .try_for_each(|input| keep_input(input, output))
}

//! Writes results whole, or not at all.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use super::Failure;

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
    match path {
        Some(path) => {
            replace(path, bytes, 0o666).map_err(|cause| Failure::Write(path.into(), cause))
        }
        None => io::stdout()
            .write_all(bytes)
            .map_err(Failure::StandardOutput),
    }
}

pub(super) fn write_executable(path: &Path, bytes: &[u8]) -> Result<(), Failure> {
    replace(path, bytes, 0o777).map_err(|cause| Failure::Write(path.into(), cause))
}

fn replace(path: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    // Renaming over a device or a pipe, such as /dev/null, would destroy it.
    if fs::metadata(path).is_ok_and(|file| !file.is_file()) {
        return fs::write(path, bytes);
    }
    let mut file = tempfile::Builder::new()
        .permissions(Permissions::from_mode(mode))
        .tempfile_in(path.parent().unwrap_or(path))?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}

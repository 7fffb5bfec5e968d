//! Temporary folders that are removed even if a signal ends the process.

use std::ffi::c_int;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::{fs, io, mem, process, ptr, thread};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::{flag, low_level};

const ENDING_SIGNALS: [c_int; 4] = [SIGHUP, SIGINT, SIGTERM, SIGXFSZ];
/// A folder may gain a file while it is being emptied, as the work in it goes on.
const REMOVAL_ATTEMPTS: usize = 100;

struct Registry {
    folders: Vec<PathBuf>,
    is_watching: bool,
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
    folders: Vec::new(),
    is_watching: false,
});
/// The signal that has come, or zero.
static RECEIVED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// A temporary folder, removed with all that it holds.
pub(super) struct Scratch(PathBuf);

impl Scratch {
    pub(super) fn new(parent: &Path) -> io::Result<Self> {
        let mut registry = registry();
        // Until there is something to remove, the signals' default action is right.
        if !mem::replace(&mut registry.is_watching, true) {
            watch_signals()?;
        }
        let folder = tempfile::TempDir::with_prefix_in(".windrow-", parent)?.keep();
        registry.folders.push(folder.clone());
        Ok(Self(folder))
    }

    pub(super) fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let mut registry = registry();
        remove(&self.0);
        registry.folders.retain(|folder| *folder != self.0);
    }
}

/// Runs a short step that a signal must not cut in two. It may not make or drop a [`Scratch`].
pub(super) fn uninterrupted<T>(step: impl FnOnce() -> T) -> T {
    let _registry = registry();
    step()
}

/// Ends the process by the signal that has come, if one has. Call it before reporting a result: the
/// signal may be why the linker or a write failed.
pub(super) fn end_if_signalled() {
    match RECEIVED.load(Ordering::SeqCst) {
        0 => {}
        signal => end(signal as c_int),
    }
}

fn registry() -> MutexGuard<'static, Registry> {
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
}

fn remove(folder: &Path) {
    let is_gone = |_| fs::remove_dir_all(folder).is_ok() || !folder.exists();
    (0..REMOVAL_ATTEMPTS).any(is_gone);
}

fn watch_signals() -> io::Result<()> {
    let watched = ENDING_SIGNALS
        .into_iter()
        .filter(|&signal| !is_ignored(signal));
    let mut signals = Signals::new(watched.clone())?;
    for signal in watched {
        flag::register_usize(signal, RECEIVED.clone(), signal as usize)?;
    }
    thread::Builder::new().spawn(move || signals.forever().next().map(end))?;
    Ok(())
}

/// As under `nohup`, or in a script's background job.
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: zero is a valid `sigaction`, and with no new action the call only fills it.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

fn end(signal: c_int) {
    // Held to the end, so that no other thread makes a folder or publishes half of one.
    let registry = registry();
    registry.folders.iter().for_each(|folder| remove(folder));
    let _ = low_level::emulate_default_handler(signal);
    process::exit(128 + signal);
}

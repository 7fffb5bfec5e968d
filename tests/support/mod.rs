//! Compiles OCaml programs, builds them with `windrow`, and compares them with ocamlrun.
//!
//! Tests use the OCaml on `PATH`. A test binary shares this with `#[path = "../support/mod.rs"]`.

mod arm64;

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use libtest_mimic::{Completion, Failed, Trial};
use object::elf::EM_AARCH64;
use tempfile::TempDir;
use windrow::bytecode::Version;

pub(crate) use self::arm64::{as_on_arm64, emulator, is_arm64};

pub(crate) type Verdict<T = ()> = Result<T, Failed>;

/// How long any command may run, in seconds. It is far more than any needs, and only ends hangs.
const PATIENCE: &str = "120";
/// A minor heap so small that nearly every allocation point sees a collection.
pub(crate) const TINY_HEAP: &str = "s=4k";

/// The OCaml on `PATH`.
pub(crate) struct Ocaml {
    pub(crate) version: Version,
    pub(crate) library: PathBuf,
}

pub(crate) fn parse_version(text: &str) -> Option<Version> {
    let mut numbers = text.split('.').map(|number| number.parse().ok());
    Some(Version::new(numbers.next()??, numbers.next()??))
}

pub(crate) fn ocaml() -> Option<&'static Ocaml> {
    static FOUND: OnceLock<Option<Ocaml>> = OnceLock::new();
    let ask =
        |flag| String::from_utf8(Command::new("ocamlopt").arg(flag).output().ok()?.stdout).ok();
    let find = || {
        Some(Ocaml {
            version: parse_version(&ask("-version")?)?,
            library: ask("-where")?.trim().into(),
        })
    };
    FOUND.get_or_init(find).as_ref()
}

/// Whether this is CI, which installs all that the tests need.
pub(crate) fn is_ci() -> bool {
    std::env::var_os("CI").is_some_and(|value| value == "true")
}

/// A test that is skipped where there is no OCaml, except in CI, where it fails.
pub(crate) fn ocaml_test(
    name: impl Into<String>,
    test: impl FnOnce() -> Verdict + Send + 'static,
) -> Trial {
    skippable_ocaml_test(name, || test().map(|()| Completion::Completed))
}

/// An [`ocaml_test`] that may find a reason of its own to be skipped.
pub(crate) fn skippable_ocaml_test(
    name: impl Into<String>,
    test: impl FnOnce() -> Verdict<Completion> + Send + 'static,
) -> Trial {
    let run = || {
        if ocaml().is_some() {
            test()
        } else {
            Err("there is no ocamlopt on PATH".into())
        }
    };
    Trial::ignorable_test(name, run).with_ignored_flag(ocaml().is_none() && !is_ci())
}

/// A path in this repository.
pub(crate) fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// What a command did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Outcome {
    /// Its exit code, or as in a shell 128 more than the signal that ended it.
    pub(crate) status: i32,
    pub(crate) stdout: Vec<u8>,
    pub(crate) stderr: String,
}

impl Outcome {
    pub(crate) fn of(command: &mut Command) -> Verdict<Self> {
        let output = command.output()?;
        Ok(Self {
            status: output
                .status
                .code()
                .unwrap_or(128 + output.status.signal().unwrap_or(0)),
            stdout: output.stdout,
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        })
    }

    pub(crate) fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into_owned()
    }

    /// Fails at the first difference from `expected`.
    pub(crate) fn matches(&self, expected: &Self, what: &str) -> Verdict {
        let mut faults = Vec::new();
        if self.status != expected.status {
            faults.push(format!(
                "exit status {}, not {}",
                self.status, expected.status
            ));
        }
        if self.stdout != expected.stdout {
            faults.push(format!(
                "stdout {}",
                difference(&self.text(), &expected.text())
            ));
        }
        if self.stderr != expected.stderr {
            faults.push(format!(
                "stderr {}",
                difference(&self.stderr, &expected.stderr)
            ));
        }
        if faults.is_empty() {
            Ok(())
        } else {
            Err(format!("{what}: {}", faults.join("\n")).into())
        }
    }
}

fn difference(found: &str, expected: &str) -> String {
    let same = found
        .lines()
        .zip(expected.lines())
        .take_while(|(a, b)| a == b)
        .count();
    let [found, expected] =
        [found, expected].map(|text| text.lines().nth(same).unwrap_or("(nothing)"));
    format!(
        "differs at line {}\n     found: {found:.200}\n  expected: {expected:.200}",
        same + 1
    )
}

/// Runs a command that must succeed.
pub(crate) fn succeed(command: &mut Command) -> Verdict<Outcome> {
    let outcome = Outcome::of(command)?;
    match outcome.status {
        0 => Ok(outcome),
        status => Err(format!(
            "{command:?} exited with {status}:\n{:.2000}",
            outcome.stderr
        )
        .into()),
    }
}

/// A temporary folder in which commands run.
pub(crate) struct Workspace(TempDir);

impl Workspace {
    pub(crate) fn new() -> Verdict<Self> {
        Ok(Self(tempfile::tempdir()?))
    }

    /// A workspace in which `source` has been compiled to `app.bc`.
    pub(crate) fn with_program(source: &str) -> Verdict<Self> {
        let workspace = Self::new()?;
        fs::write(workspace.path("app.ml"), source)?;
        workspace.ocamlc(["app.ml", "-o", "app.bc"])?;
        Ok(workspace)
    }

    pub(crate) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    /// Copies a file or folder in, and gives its name here.
    pub(crate) fn copy(&self, source: &Path) -> Verdict<String> {
        succeed(self.command("cp").arg("-R").arg(source).arg("."))?;
        Ok(source
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned())
    }

    /// The emulator, if `program` is a file that needs it.
    pub(crate) fn starter(&self, program: impl AsRef<OsStr>) -> Option<OsString> {
        let (emulator, mut header) = (emulator()?, [0; 20]);
        let mut file = fs::File::open(self.path(program.as_ref())).ok()?;
        file.read_exact(&mut header).ok()?;
        let is_arm64 = header.starts_with(b"\x7fELF") && header[18..] == EM_AARCH64.to_le_bytes();
        is_arm64.then_some(emulator)
    }

    /// A command that runs here, with no input, and is killed if it hangs.
    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new("timeout");
        command
            .args(["--signal=KILL", PATIENCE])
            .args(self.starter(&program))
            .arg(program);
        command.current_dir(self.0.path()).stdin(Stdio::null());
        command
            .env_remove("OCAMLRUNPARAM")
            .env_remove("CAMLRUNPARAM");
        command
    }

    /// Replaces the counts of `app.profile` by random ones.
    pub(crate) fn scramble_profile(&self, seed: u64) -> Verdict {
        let (mut bytes, mut rng) = (
            fs::read(self.path("app.profile"))?,
            fastrand::Rng::with_seed(seed),
        );
        let functions = u64::from_le_bytes(bytes[24..32].try_into()?) as usize;
        for count in bytes[32 + 16 * functions..].as_chunks_mut().0 {
            *count = [0, 1, u64::MAX, u64::MAX / 3][rng.usize(..4)].to_le_bytes();
        }
        Ok(fs::write(self.path("app.profile"), bytes)?)
    }

    pub(crate) fn windrow(&self) -> Command {
        self.command(env!("CARGO_BIN_EXE_windrow"))
    }

    pub(crate) fn ocamlc(&self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Verdict {
        succeed(
            self.command("ocamlc")
                .args(["-g", "-w", "-a"])
                .args(arguments),
        )
        .map(drop)
    }

    /// Builds `app.bc` as `app`, verifying each pass.
    pub(crate) fn build(&self, flags: impl IntoIterator<Item: AsRef<OsStr>>) -> Verdict<Outcome> {
        succeed(
            self.windrow()
                .args(["build", "app.bc", "-o", "app", "--verify"])
                .args(flags),
        )
    }

    /// Checks that `app.bc`, once built, does what it does under ocamlrun: with the usual heap and
    /// a tiny one, on the debug runtime, and without the reaper. The usual build is left as `app`.
    pub(crate) fn compare(&self, link_flags: &[String], arguments: &[&str]) -> Verdict {
        let expected = Outcome::of(self.command("./app.bc").args(arguments))?;
        let run = |heap: &str| {
            Outcome::of(
                self.command("./app")
                    .args(arguments)
                    .env("OCAMLRUNPARAM", heap),
            )
        };
        let build = |flags: &[&str]| {
            self.build(
                link_flags
                    .iter()
                    .map(String::as_str)
                    .chain(flags.iter().copied()),
            )
        };

        build(&["--no-reaper", "-g"])?;
        run(TINY_HEAP)?.matches(&expected, "without the reaper, with a tiny heap")?;
        build(&["--runtime-variant", "d"])?;
        let mut checked = run(&format!("{TINY_HEAP},v=0"))?;
        if checked.status == expected.status {
            // The debug runtime announces itself there.
            checked.stderr.clone_from(&expected.stderr);
        }
        checked.matches(&expected, "on the debug runtime")?;
        build(&[])?;
        run("")?.matches(&expected, "as built")?;
        run(TINY_HEAP)?.matches(&expected, "with a tiny heap")
    }
}

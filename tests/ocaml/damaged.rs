//! A damaged file gives an error or a valid program, which the passes then survive.
//!
//! `WINDROW_DAMAGED_INPUTS` sets how many each test tries.

use std::ops::Range;
use std::{fs, panic};

use fastrand::Rng;
use libtest_mimic::Trial;
use windrow::bytecode::{Detail, Error, read_executable, read_units};
use windrow::ir::{self, Program};

use crate::support::{Outcome, Verdict, Workspace, ocaml_test, repository, succeed};

pub(crate) fn trials() -> Vec<Trial> {
    crate::trials![ocaml_test: executables, libraries, typed_trees, every_kind_of_file]
}

fn compiled(arguments: &[&str], file: &str) -> Verdict<Vec<u8>> {
    let workspace = Workspace::new()?;
    workspace.copy(&repository("fixtures/damaged/app.ml"))?;
    let mut ocamlc = workspace.command("ocamlc");
    succeed(
        ocamlc
            .args(["-nopervasives", "app.ml", "-o", file])
            .args(arguments),
    )?;
    Ok(fs::read(workspace.path(file))?)
}

fn executables() -> Verdict {
    let read = |bytes: &[u8]| Ok(vec![read_executable(bytes, Detail::Source)?.program]);
    survive(&compiled(&[], "app.bc")?, read)?;
    survive(&compiled(&["-g"], "app.bc")?, read)
}

fn libraries() -> Verdict {
    let read = |bytes: &[u8]| {
        Ok(read_units(bytes, Detail::Source)?
            .into_iter()
            .map(|unit| unit.program)
            .collect())
    };
    survive(&compiled(&["-a"], "app.cma")?, read)?;
    survive(&compiled(&["-a", "-g"], "app.cma")?, read)
}

fn typed_trees() -> Verdict {
    let workspace = Workspace::new()?;
    workspace.copy(&repository("fixtures/unused/lib/parcel.ml"))?;
    workspace.ocamlc(["-bin-annot", "-c", "parcel.ml"])?;
    let original = fs::read(workspace.path("parcel.cmt"))?;
    let read =
        |seed| windrow::bytecode::typed::read_typed(&damage(&original, &mut Rng::with_seed(seed)));
    assert!((0..count(500)?).map(read).filter(Result::is_err).count() > 0);
    Ok(())
}

fn count(default: u64) -> Verdict<u64> {
    Ok(std::env::var("WINDROW_DAMAGED_INPUTS").map_or(Ok(default), |count| count.parse())?)
}

/// The command ends in a result or in an error that names the file. The limits are far above what
/// these small files need, and only stop what loops or believes a forged length.
fn every_kind_of_file() -> Verdict {
    let workspace = Workspace::new()?;
    fs::write(workspace.path("app.bc"), compiled(&["-g"], "app.bc")?)?;
    fs::write(
        workspace.path("app.cma"),
        compiled(&["-a", "-g"], "app.cma")?,
    )?;
    for command in [
        "opt app.bc -o app.wir",
        "facts app.bc -o facts",
        "graph app.cma -o app.graph",
    ] {
        succeed(workspace.windrow().args(command.split(' ')))?;
    }
    let uses = [
        ("app.bc", "build app.bc --emit obj -g -o app.o"),
        ("app.bc", "analyze app.bc --list"),
        ("app.cma", "analyze app.cma --json"),
        ("app.wir", "build app.wir --emit obj -o app.o"),
        ("facts/constructor.facts", "solve facts -o solved"),
        ("app.graph", "link --open app.graph"),
    ];
    for (seed, (file, command)) in (0..count(180)?).zip(uses.iter().cycle()) {
        let original = fs::read(workspace.path(file))?;
        fs::write(
            workspace.path(file),
            damage(&original, &mut Rng::with_seed(seed)),
        )?;
        let mut limited = workspace.command("prlimit");
        limited.args([
            "--cpu=2",
            "--data=1000000000",
            env!("CARGO_BIN_EXE_windrow"),
            "-j1",
        ]);
        let Outcome { status, stderr, .. } = Outcome::of(limited.args(command.split(' ')))?;
        let is_clear = status == 1 && stderr.starts_with("error: ") && stderr.contains(file);
        assert!(
            status == 0 || is_clear,
            "seed {seed}: {command}: {status}: {stderr}"
        );
        fs::write(workspace.path(file), original)?;
    }
    Ok(())
}

fn survive(original: &[u8], read: fn(&[u8]) -> Result<Vec<Program>, Error>) -> Verdict {
    let count = count(500)?;
    read(original)?;
    let mut refused = 0;
    for seed in 0..count {
        let bytes = damage(original, &mut Rng::with_seed(seed));
        let survived = panic::catch_unwind(|| -> Verdict<bool> {
            let Ok(programs) = read(&bytes) else {
                return Ok(false);
            };
            for mut program in programs {
                ir::verify(&program)?;
                windrow::optimise(&mut program, Default::default(), &mut ());
                ir::verify(&program)?;
            }
            Ok(true)
        });
        match survived.unwrap_or_else(|_| Err("a panic".into())) {
            Ok(is_accepted) => refused += u64::from(!is_accepted),
            Err(fault) => {
                return Err(format!("seed {seed}: {}", fault.message().unwrap_or_default()).into());
            }
        }
    }
    assert!(
        0 < refused && refused < count,
        "{refused} of {count} were refused"
    );
    Ok(())
}

fn damage(original: &[u8], rng: &mut Rng) -> Vec<u8> {
    // Code comes first and tables last, and both are small beside what lies between them.
    let length = original.len();
    let regions: [Range<usize>; 4] = [
        0..1500,
        0..1500,
        0..length,
        length.saturating_sub(300)..length,
    ];
    let region = regions[rng.usize(..regions.len())].clone();
    let mut bytes = original.to_vec();
    for _ in 0..rng.usize(1..4) {
        let at = rng.usize(region.clone()).min(bytes.len() - 4);
        match rng.u8(..12) {
            0 => drop(bytes.drain(at..at + 4)),
            1 => bytes.truncate(at.max(4)),
            2 | 3 => bytes[at..at + 4].copy_from_slice(&[0x7F, 0xFF, 0xFF, 0x7F]),
            4 | 5 => bytes[at] = rng.u8(..),
            // Small changes to a word's low byte give other instructions and operands.
            choice => {
                let word = (at..at + 4)
                    .find(|&at| bytes.get(at + 1..at + 4) == Some(&[0; 3]))
                    .unwrap_or(at);
                bytes[word] = if choice < 9 {
                    rng.u8(..153)
                } else {
                    bytes[word].wrapping_add_signed(rng.i8(-2..=2))
                };
            }
        }
    }
    bytes
}

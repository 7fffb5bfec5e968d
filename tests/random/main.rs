//! Random programs must behave the same interpreted, after each pass, and compiled.
//!
//! `WINDROW_SEEDS=5000` tries more programs, and `WINDROW_SEEDS=17..18` only that one. A program
//! that fails is saved as `.wir`, and the smallest are reported.

#[path = "../support/arm64.rs"]
mod arm64;
mod claims;
mod closures;
mod machine;
mod native;

use std::fmt::Write;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::{env, fs};

use libtest_mimic::{Arguments, Failed, Trial};
use rayon::prelude::*;
use windrow::Pass;
use windrow::ir::{self, Observer, Program, RunOptions};
use windrow::rewrite::{Audit, Counts, Transformation};
use windrow::rules::SolveOptions;

use self::claims::Claims;

const PROGRAMS_IN_ORDER: u64 = 300;

/// What a program prints, and its exit code.
type Behaviour = (String, u8);

/// What went wrong, and the program that shows it.
struct Failure(String, Box<Program>);

type Checked<T = ()> = Result<T, Failure>;

fn failing<E: ToString>(program: &Program) -> impl FnOnce(E) -> Failure {
    |error| Failure(error.to_string(), Box::new(program.clone()))
}

fn program(seed: u64) -> Program {
    ir::generate(seed, [4, 10, 25, 60, 150][seed as usize % 5])
}

/// A tiny set limit makes nodes unknown in places where nothing else would.
fn options(seed: u64) -> SolveOptions {
    SolveOptions {
        set_limit: [256, 256, 0, 2][seed as usize % 4],
        ..SolveOptions::default()
    }
}

fn interpret(program: &Program, observer: Option<&mut dyn Observer>) -> Result<Behaviour, String> {
    let options = RunOptions {
        fuel: Some(100_000_000),
        observer,
        ..RunOptions::default()
    };
    let mut out = Vec::new();
    let exit = ir::run(program, &mut out, options).map_err(|fault| fault.to_string())?;
    Ok((String::from_utf8_lossy(&out).into(), exit.code()))
}

/// Runs a program, which the interpreter verifies first, and holds its analysis to that run.
fn interpret_checked(program: &Program, options: SolveOptions) -> Result<Behaviour, String> {
    ir::verify(program).map_err(|errors| errors.to_string())?;
    let analysis = &windrow::analyze_with(
        program,
        windrow::analysis::Precision::Contexts,
        options,
        &mut (),
    );
    interpret(program, Some(&mut Claims { program, analysis }))
}

fn compare(expected: &Behaviour, found: &Behaviour) -> Result<(), String> {
    let mut lines = expected.0.lines().zip(found.0.lines()).zip(1..);
    match lines.find(|((expected, found), _)| expected != found) {
        Some(((expected, found), line)) => Err(format!("line {line} is {found}, not {expected}")),
        None if expected == found => Ok(()),
        None => {
            let [expected, found] =
                [expected, found].map(|(text, code)| (text.lines().count(), code));
            Err(format!("(lines, exit code) is {found:?}, not {expected:?}"))
        }
    }
}

/// Runs these passes, and checks the program after each.
fn check_passes(seed: u64, passes: &[Pass]) -> Checked {
    let mut program = program(seed);
    let expected = interpret_checked(&program, options(seed)).map_err(failing(&program))?;
    for pass in passes {
        let before = program.clone();
        catch_unwind(AssertUnwindSafe(|| {
            let audit = Audit::begin(&mut program);
            pass.run(&mut program, options(seed), &mut ());
            audit.end(&mut program).map_err(|error| error.to_string())
        }))
        .unwrap_or_else(|_| Err("it panics".to_owned()))
        .and_then(|()| compare(&expected, &interpret_checked(&program, options(seed))?))
        .map_err(|error| format!("after {pass:?}: {error}"))
        .map_err(failing(&before))?;
    }
    Ok(())
}

fn passes_in_order(seed: u64) -> Checked {
    check_passes(seed, Pass::ALL)
}

/// Any passes may be skipped, so none may count on another.
fn passes_in_any_order(seed: u64) -> Checked {
    let mut rng = fastrand::Rng::with_seed(seed);
    let passes = [(); 3].map(|()| Pass::ALL[rng.usize(..Pass::ALL.len())]);
    check_passes(seed, &passes)
}

/// Otherwise the tests above would say nothing of some transformation.
fn every_transformation_is_exercised() -> Result<(), Failed> {
    let mut counts = Counts::default();
    for seed in 0..PROGRAMS_IN_ORDER {
        let mut program = program(seed);
        for pass in Pass::ALL {
            counts += pass.run(&mut program, options(seed), &mut ());
        }
    }
    let counts: Vec<_> = Transformation::ALL
        .iter()
        .map(|&kind| (kind, counts[kind]))
        .collect();
    println!("{counts:?}");
    match counts.iter().find(|count| count.1 == 0) {
        Some((kind, _)) => Err(format!("no program has {kind:?}").into()),
        None => Ok(()),
    }
}

fn text_round_trips(seed: u64) -> Checked {
    let mut program = program(seed);
    if seed % 2 == 1 {
        windrow::optimise(&mut program, options(seed), &mut ());
    }
    let text = ir::print(&program);
    let read = ir::parse_verified(&text).map_err(failing(&program))?;
    let [expected, found] = [&program, &read].map(|it| interpret(it, None).map_err(failing(it)));
    compare(&expected?, &found?).map_err(failing(&program))?;
    let is_stable = ir::print(&read) == text;
    is_stable
        .then_some(())
        .ok_or("it prints differently")
        .map_err(failing(&program))
}

fn seeds(default: u64) -> Range<u64> {
    let Ok(text) = env::var("WINDROW_SEEDS") else {
        return 0..default;
    };
    let (start, end) = text.split_once("..").unwrap_or(("0", &text));
    let [start, end] = [start, end].map(|n| n.parse().expect("WINDROW_SEEDS is N or START..END"));
    start..end
}

fn for_each_seed(
    name: &'static str,
    count: u64,
    check: impl Fn(u64) -> Checked + Send + Sync + 'static,
) -> Trial {
    Trial::test(name, move || {
        let failure = |seed| {
            check(seed)
                .err()
                .map(|Failure(why, program)| (ir::print(&program), seed, why))
        };
        let mut failures: Vec<_> = seeds(count).into_par_iter().filter_map(failure).collect();
        if failures.is_empty() {
            return Ok(());
        }
        failures.sort_by_key(|failure| failure.0.len());
        let mut report = format!("{} programs fail\n", failures.len());
        for (text, seed, why) in failures.iter().take(5) {
            let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}-{seed}.wir"));
            fs::write(&path, text)?;
            writeln!(report, "seed {seed}: {why}\n  {}", path.display())?;
        }
        Err(Failed::from(report))
    })
}

fn main() {
    let trials = vec![
        for_each_seed("passes_in_order", PROGRAMS_IN_ORDER, passes_in_order),
        Trial::test(
            "every_transformation_is_exercised",
            every_transformation_is_exercised,
        ),
        for_each_seed("passes_in_any_order", 150, passes_in_any_order),
        for_each_seed("under_pressure", 60, native::under_pressure)
            .with_ignored_flag(native::is_skipped()),
        for_each_seed("overlapping_closures", 20, native::overlapping_closures)
            .with_ignored_flag(native::is_skipped()),
        for_each_seed("text_round_trips", 100, text_round_trips),
        for_each_seed("compiled", 60, native::compiled).with_ignored_flag(native::is_skipped()),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}

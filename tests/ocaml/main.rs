//! Tests on real OCaml programs, with ocamlrun as the oracle.
//!
//! `scripts/conformance` runs the long ones, whose names start with `long::`.

mod audit;
mod c_table;
mod compilers;
mod damaged;
mod datalog;
mod debugging;
mod errors;
mod fixtures;
mod generated;
mod header;
mod interruptions;
mod large;
mod machine_code;
mod manual;
#[path = "../../codegen/src/arm64/memory_model.rs"]
mod memory_model;
mod observed;
mod ocamltest;
mod primitives;
mod profiles;
mod reading;
mod released;
mod reports;
mod runtimes;
mod stubs;
#[path = "../support/mod.rs"]
mod support;
mod testsuite;
mod units;
mod zero_alloc;

use std::path::PathBuf;
use std::process::ExitCode;

use libtest_mimic::Arguments;

/// The flags that leave a program as it was written.
const UNOPTIMISED: [&str; 3] = [
    "--no-reaper",
    "--skip",
    "instantiate,lift,simplify,fast-paths,unroll,resimplify,loops",
];

fn main() -> ExitCode {
    let mut trials = fixtures::trials();
    for group in [
        audit::trials,
        datalog::trials,
        errors::trials,
        ocamltest::trials,
        primitives::trials,
        profiles::trials,
        c_table::trials,
        reading::trials,
        released::trials,
        reports::trials,
        damaged::trials,
        runtimes::trials,
        stubs::trials,
        units::trials,
        debugging::trials,
        generated::trials,
        header::trials,
        interruptions::trials,
        observed::trials,
        large::trials,
        machine_code::trials,
        manual::trials,
        memory_model::trials,
        zero_alloc::trials,
    ] {
        trials.extend(group());
    }
    if let Some(suite) = std::env::var_os("WINDROW_OCAML_TESTSUITE").map(PathBuf::from) {
        trials.extend(testsuite::trials(&suite));
        trials.extend(compilers::trials());
        trials.extend(fixtures::repeated());
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// Makes a trial of each function, named after its module.
macro_rules! trials {
    ($make:path: $($test:ident),* $(,)?) => {
        vec![$($make(format!("{}::{}", module_path!().trim_start_matches("ocaml::"), stringify!($test)), $test)),*]
    };
}
use trials;

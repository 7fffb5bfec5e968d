//! Each program in `fixtures/passes` names some passes, its exit code, and what they must leave:
//!
//!     // passes: reap simplify
//!     // exits: 7
//!     // sum lacks: box[float]
//!     // sum has: fadd

use std::fmt::Write;
use std::{fs, io, thread};

use windrow_analysis::{Decisions, Scope, traverse};
use windrow_ir::{Program, RunOptions, parse_verified, print, print_code, run, verify};
use windrow_rewrite::{
    add_fast_paths, instantiate, lift, rebuild, simplify, tighten_loops, unroll_loops,
};

fn apply(pass: &str, program: &mut Program) {
    let mut reap = |scope| {
        let analysis = traverse(program).solve(Default::default());
        let decisions = Decisions::new(program, &analysis, scope);
        rebuild(program, &decisions)
    };
    match pass {
        "reap" => reap(Scope::Prune),
        "reshape" => reap(Scope::Reshape),
        "instantiate" => instantiate(program),
        "lift" => lift(program),
        "simplify" => simplify(program),
        "fast-paths" => add_fast_paths(program),
        "unroll" => unroll_loops(program),
        "loops" => tighten_loops(program),
        _ => panic!("there is no pass {pass}"),
    };
}

fn check(name: &str, text: &str) {
    let directives = text
        .lines()
        .filter_map(|line| line.strip_prefix("// ")?.split_once(": "));
    let mut program = parse_verified(text).unwrap_or_else(|error| panic!("{name}:{error}"));
    let mut exits = Vec::new();
    let mut observe = |program: &Program| {
        let exit = run(program, &mut io::sink(), RunOptions::default());
        exits.push(
            exit.unwrap_or_else(|fault| panic!("{name}: {fault}"))
                .code()
                .to_string(),
        );
    };
    observe(&program);
    for (_, passes) in directives
        .clone()
        .filter(|directive| directive.0 == "passes")
    {
        for pass in passes.split(' ') {
            apply(pass, &mut program);
            verify(&program).unwrap_or_else(|errors| panic!("{name}, after {pass}: {errors}"));
            observe(&program);
        }
    }
    assert!(exits.len() > 1, "{name} names no pass");
    for (key, wanted) in directives {
        let (function, should_have) = match key.split_once(' ') {
            Some((function, "has")) => (function, true),
            Some((function, "lacks")) => (function, false),
            _ if key == "exits" => {
                assert!(exits.iter().all(|exit| exit == wanted), "{name}: {exits:?}");
                continue;
            }
            _ => continue,
        };
        let named = program
            .codes
            .iter()
            .filter(|(_, code)| code.name.as_bytes() == function.as_bytes());
        let found: String = match function {
            "program" => print(&program),
            _ => named.map(|(id, _)| print_code(&program, id)).collect(),
        };
        assert!(!found.is_empty(), "{name}: {function} is gone");
        assert_eq!(
            found.contains(wanted),
            should_have,
            "{name}: {key} {wanted}\n{found}"
        );
    }
}

#[test]
fn fixtures_are_rewritten_as_they_say() {
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures/passes")).unwrap() {
        let path = entry.unwrap().path();
        check(
            &path.display().to_string(),
            &fs::read_to_string(&path).unwrap(),
        );
    }
}

/// Long chains of calls, joins and callees must need neither a deep stack nor quadratic time.
#[test]
fn large_programs_need_little_stack() {
    const LENGTH: usize = 20_000;
    let mut text = String::from(
        "wir 1\nunit Main\n// passes: instantiate reap lift simplify reshape fast-paths simplify\n",
    );
    writeln!(text, "// exits: {}\nfn f0(x) {{ return x }}", LENGTH % 256).unwrap();
    for i in 1..=LENGTH {
        writeln!(
            text,
            "fn f{i}(x) {{\nlet y = call f{}(x)\nlet z = add(y, 1)\nreturn z }}",
            i - 1
        )
        .unwrap();
    }
    text +=
        "init {\nlet s = ccall caml_format_int(\"%d\", 7)\nlet n = buffer_length(s)\njump k0(0)\n";
    for i in 0..LENGTH {
        let next = i + 1;
        writeln!(
            text,
            "k{i}(x{i}):\nlet t{i} = lt(x{i}, n)\nif t{i} then a{i} else b{i}"
        )
        .unwrap();
        writeln!(
            text,
            "a{i}:\nlet y{i} = mul(x{i}, n)\njump k{next}(y{i})\nb{i}:\njump k{next}(n)"
        )
        .unwrap();
    }
    writeln!(text, "k{LENGTH}(x):\nlet y = call f{LENGTH}(x)\nlet z = and(y, 255)\nnoreturn ccall caml_sys_exit(z) }}").unwrap();
    let small_stack = thread::Builder::new().stack_size(512 << 10);
    small_stack
        .spawn(move || check("large", &text))
        .unwrap()
        .join()
        .unwrap();
}

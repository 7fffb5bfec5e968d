//! Every primitive does the same in the interpreter and in native code, optimised or not.

mod cases;

use std::fmt::Write;
use std::fs;

use libtest_mimic::Trial;
use windrow::ir::{self, Kind, Marker, Prim};

use self::cases::{Case, cases};
use crate::UNOPTIMISED;
use crate::support::{
    Outcome, TINY_HEAP, Verdict, Workspace, as_on_arm64, is_arm64, ocaml_test, succeed,
};

const EDGES: usize = 14;

pub(crate) fn trials() -> Vec<Trial> {
    crate::trials![ocaml_test:
        the_whole_table_agrees,
        an_invalid_result_stops_the_program,
        what_is_optimised_out_is_passed_but_not_inspected,
        a_probe_follows_its_semaphore,
        a_region_takes_its_allocations_with_it,
        operands_that_do_not_fit_are_refused,
        domains_share_atomics_but_not_thread_state,
    ]
}

/// Constants of a kind, where arithmetic wraps, rounds or changes its instructions.
fn edges(kind: Kind, nonzero: bool) -> Vec<String> {
    let show = |bits: u64| format!("bits[{kind}, {bits:#x}]");
    let Some(int) = kind.integer() else {
        let floats: [f64; EDGES] = [
            0.0,
            -0.0,
            1.0,
            -1.5,
            0.1,
            300.7,
            65519.0,
            1e-7,
            1e-40,
            3e9,
            -9.3e18,
            1e300,
            f64::NEG_INFINITY,
            f64::NAN,
        ];
        let bits = |x: f64| {
            if kind == Kind::FLOAT32 {
                (x as f32).to_bits().into()
            } else {
                x.to_bits()
            }
        };
        return floats.map(bits).map(show).into();
    };
    let least = -1i64 << (int.bits() - 1);
    // Rounding the last to 64 bits and then to 32 gives another float than rounding it once.
    let integers: [i64; EDGES] = [
        0,
        1,
        -1,
        2,
        -7,
        10,
        31,
        33,
        63,
        255,
        0x8765_4321,
        least,
        !least,
        (1 << 60) + (1 << 36) + 1,
    ];
    let constant = |n: i64| match int.constant(if nonzero && n == 0 { 5 } else { n }) {
        ir::Simple::Naked(_, bits) => show(bits),
        _ => (if nonzero && n == 0 { 5 } else { n }).to_string(),
    };
    integers.map(constant).into()
}

/// What the cases need for one kind.
fn define(text: &mut String, kind: Kind) -> Verdict {
    for (name, nonzero) in [("edge", false), ("divisor", true)] {
        let arms: Vec<_> = (0..EDGES).map(|i| format!("{i} -> e{i}")).collect();
        writeln!(
            text,
            "fn {name}_{kind}(i) -> {kind} {{\nswitch i {{ {} }}",
            arms.join(", ")
        )?;
        for (i, edge) in edges(kind, nonzero).iter().enumerate() {
            match kind.is_vector() && i > 3 {
                true => writeln!(
                    text,
                    "e{i}:\nlet p{i} = call pattern()\nlet x{i} = load_unboxed[{kind}](p{i}, {i})\nreturn x{i}"
                )?,
                false => writeln!(text, "e{i}:\nreturn {edge}")?,
            }
        }
        writeln!(text, "}}")?;
    }
    writeln!(text, "value_slot held_{kind}: {kind}")?;
    if kind == Kind::Value {
        return Ok(());
    }
    writeln!(text, "static @box_{kind} = box({})", edges(kind, false)[4])?;
    let body = match kind.integer() {
        Some(ir::IntKind::Int64) => return Ok(()),
        Some(_) => format!("let y = convert[{kind}, int64](x)\ntail call show_int64(y)"),
        None if kind.is_vector() => format!("let y = box[{kind}](x)\ntail call show_bytes(y)"),
        None => return Ok(()),
    };
    Ok(writeln!(text, "fn show_{kind}(x: {kind}) {{\n{body}\n}}")?)
}

/// A function that runs a case on each combination of edge values, and prints one line.
fn write_case(text: &mut String, number: usize, spelling: &str, case: &Case) -> Verdict {
    let (count, source) = (
        EDGES.pow(case.params.len() as u32),
        if case.divides { "divisor" } else { "edge" },
    );
    writeln!(
        text,
        "fn case{number}() {{\ncall put(\"\\n{spelling}:\")\njump loop(0)\nloop(count):"
    )?;
    writeln!(
        text,
        "switch count {{ {count} -> done, _ -> step }}\ndone:\nreturn 0\nstep:"
    )?;
    for (kind, (name, op)) in case.params.iter().zip([("a", "mod"), ("b", "div")]) {
        writeln!(
            text,
            "let {name}' = {op}(count, {EDGES})\nlet {name} = call {source}_{kind}({name}')"
        )?;
    }
    for (index, statement) in case.statements.split('|').enumerate() {
        let statement = statement.replace("OP", spelling);
        match statement
            .strip_prefix('?')
            .and_then(|shown| shown.split_once(' '))
        {
            Some((kind, call)) if call.contains('(') => writeln!(
                text,
                "let shown{index} = {call}\ncall show_{kind}(shown{index})"
            )?,
            Some((kind, operand)) => writeln!(text, "call show_{kind}({operand})")?,
            None => writeln!(text, "{statement}")?,
        }
    }
    Ok(writeln!(
        text,
        "let count' = add(count, 1)\njump loop(count')\n}}"
    )?)
}

fn workspace(text: &str) -> Verdict<Workspace> {
    let workspace = Workspace::new()?;
    fs::write(workspace.path("app.wir"), text)?;
    Ok(workspace)
}

fn interpret(workspace: &Workspace) -> Verdict<Outcome> {
    Outcome::of(workspace.windrow().args(["run", "app.wir"]))
}

fn native(workspace: &Workspace, flags: &[&str]) -> Verdict<Outcome> {
    succeed(
        workspace
            .windrow()
            .args(["build", "app.wir", "-o", "app", "--verify"])
            .args(flags),
    )?;
    Outcome::of(workspace.command("./app").env("OCAMLRUNPARAM", TINY_HEAP))
}

/// Names each case that differs, and its first wrong result.
fn agree(found: &Outcome, expected: &Outcome, what: &str) -> Verdict {
    let (found_text, expected_text) = (found.text(), expected.text());
    let differences =
        found_text
            .lines()
            .zip(expected_text.lines())
            .filter_map(|(found, expected)| {
                let mut words = found.split(' ').zip(expected.split(' ')).enumerate();
                let (at, (word, right)) = words.find(|(_, (a, b))| a != b)?;
                Some(format!(
                    "{what}: {} word {at} is {word}, not {right}\n",
                    expected.split(':').next()?
                ))
            });
    let differences: String = differences.take(30).collect();
    if differences.is_empty() {
        found.matches(expected, what)
    } else {
        Err(differences.into())
    }
}

fn the_whole_table_agrees() -> Verdict {
    let mut text = include_str!("primitives/prelude.wir").to_owned();
    let mut count = 0;
    for (prim, spelling) in ir::primitives() {
        if let Prim::Marker(Marker::Opaque(kind)) = prim {
            define(&mut text, kind)?;
        }
        for case in cases(prim, &spelling) {
            write_case(&mut text, count, &spelling, &case)?;
            count += 1;
        }
    }
    let calls: String = (0..count)
        .map(|number| format!("call case{number}()\n"))
        .collect();
    writeln!(
        text,
        "init {{\ncall start()\n{calls}call finish()\nreturn\n}}"
    )?;
    fs::write(
        concat!(env!("CARGO_TARGET_TMPDIR"), "/primitives.wir"),
        &text,
    )?;

    let printed = ir::print(&ir::parse_verified(&text)?);
    assert!(
        ir::print(&ir::parse(&printed)?) == printed,
        "it prints differently when read back"
    );
    let on_arm64 = is_arm64().then(|| interpret(&workspace(&as_on_arm64(&text))?));
    let workspace = workspace(&text)?;
    let expected = succeed(workspace.windrow().args(["run", "app.wir"]))?;
    assert_eq!(expected.text().lines().count(), count + 1);
    let on_target = on_arm64.transpose()?.unwrap_or_else(|| expected.clone());
    agree(
        &native(&workspace, &UNOPTIMISED)?,
        &on_target,
        "unoptimised",
    )?;
    agree(&native(&workspace, &[])?, &on_target, "optimised")?;
    succeed(
        workspace
            .windrow()
            .args(["opt", "app.wir", "-o", "optimised.wir"]),
    )?;
    let optimised = Outcome::of(workspace.windrow().args(["run", "optimised.wir"]))?;
    agree(&optimised, &expected, "optimised and interpreted")
}

/// A program that exits with the `code` that these statements bind.
fn exiting(declarations: &str, statements: &str) -> Verdict<Workspace> {
    let statements = statements.replace('|', "\n");
    workspace(&format!(
        "wir 1\nunit Main\n{declarations}\ninit {{\n{statements}\nnoreturn ccall caml_sys_exit(code)\n}}"
    ))
}

fn exits_with(workspace: &Workspace, code: i32) -> Verdict {
    assert_eq!(interpret(workspace)?.status, code);
    for flags in [&UNOPTIMISED[..], &[]] {
        assert_eq!(native(workspace, flags)?.status, code);
    }
    Ok(())
}

fn is_refused(workspace: &Workspace, cause: &str) -> Verdict {
    let outcome = interpret(workspace)?;
    assert!(
        outcome.status == 1 && outcome.stderr.contains(cause),
        "{outcome:?}"
    );
    Ok(())
}

fn an_invalid_result_stops_the_program() -> Verdict {
    const ABORTED: i32 = 128 + 6;
    let workspace = exiting(
        "",
        "let unused = invalid_result[float]()|let code = add(0, 0)",
    )?;
    is_refused(&workspace, "reached `invalid`")?;
    for flags in [&UNOPTIMISED[..], &[]] {
        let outcome = native(&workspace, flags)?;
        assert!(
            outcome.status == ABORTED && outcome.stderr.contains("Fatal error"),
            "{outcome:?}"
        );
    }
    Ok(())
}

fn what_is_optimised_out_is_passed_but_not_inspected() -> Verdict {
    let gone = "let gone = optimised_out[value]()";
    let stored =
        "let pair = block[0](gone, 7)|let kept = opaque[value](pair)|ccall caml_gc_minor(0)";
    exits_with(
        &exiting("", &format!("{gone}|{stored}|let code = load[1](kept)"))?,
        7,
    )?;
    is_refused(
        &exiting("", &format!("{gone}|let code = add(gone, 1)"))?,
        "poison was inspected",
    )
}

fn a_probe_follows_its_semaphore() -> Verdict {
    let probes = r#"static @on = "\x01\x00"
                    static @off = "\x00\x00"
                    static @other = "\x00\x00""#;
    let statements = "let a = probe_is_enabled(@on)|let b = probe_is_enabled(@off)\
        |store16(@off, 0, 256)|let c = probe_is_enabled(@off)|let d = probe_is_enabled(@other)\
        |let b2 = mul(b, 2)|let c4 = mul(c, 4)|let d8 = mul(d, 8)\
        |let low = add(a, b2)|let high = add(c4, d8)|let code = add(low, high)";
    exits_with(&exiting(probes, statements)?, 0b0101)?;
    let guarded = format!(
        "{probes}
         fn hits(n) {{
           let on = probe_is_enabled(@off)
           if on then handle else skip
         handle:
           let more = add(n, 1)
           return more
         skip:
           return n
         }}"
    );
    let statements = "let a = call hits(0)|store16(@off, 0, 256)|let b = call hits(a)\
        |let c = call hits(b)|store16(@off, 0, 0)|let code = call hits(c)";
    exits_with(&exiting(&guarded, statements)?, 2)
}

fn a_region_takes_its_allocations_with_it() -> Verdict {
    let made = "let outer = begin_region[try]()|let inner = begin_region()|let x = block[0](3)|let y = in_region(x, inner)";
    exits_with(
        &exiting(
            "",
            &format!("{made}|let code = load[0](y)|end_region[try](outer)"),
        )?,
        3,
    )?;
    is_refused(
        &exiting(
            "",
            &format!("{made}|end_region[try](outer)|let code = load[0](y)"),
        )?,
        "freed memory",
    )
}

fn operands_that_do_not_fit_are_refused() -> Verdict {
    for (primitive, cause) in [
        ("mixed_block[0](1.5, 1)", "values and then"),
        ("mixed_block[0](1)", "values and then"),
        ("mixed_block[252](1.5)", "tag 252"),
        ("packed_array[int32](1L)", "must fit"),
        (
            "convert[vec128, value](bits[vec128, 0])",
            "cannot be converted",
        ),
        ("bigarray_alignment[3](0, 0)", "power of two"),
        (
            "convert[int8, value](bits[int8, 0x80])",
            "does not fit in 8 bits",
        ),
    ] {
        is_refused(&exiting("", &format!("let code = {primitive}"))?, cause)?;
    }
    is_refused(
        &exiting("extern f(vec256)", "let code = add(0, 0)")?,
        "only in boxes",
    )
}

/// OCaml 4 has no domains, so there the two workers take turns.
fn domains_share_atomics_but_not_thread_state() -> Verdict {
    let is_parallel = crate::support::ocaml().is_some_and(|it| it.version.major >= 5);
    let start = match is_parallel {
        true => {
            "let mutex = ccall caml_ml_mutex_new(0)|let condition = ccall caml_ml_condition_new(0)\
                 |let ending = block[0](0, mutex, condition)|ccall caml_domain_spawn(@other, ending)"
        }
        false => "call other(0)|tls_set(0)",
    };
    let declarations = include_str!("primitives/workers.wir");
    let statements = format!("{start}|let code = call finish()");
    let workspace = exiting(declarations, &statements)?;
    for flags in [&UNOPTIMISED[..], &[]] {
        assert_eq!(native(&workspace, flags)?.status, 42);
    }
    Ok(())
}

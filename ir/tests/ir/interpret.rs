use std::io::sink;

use windrow_ir::{CodeId, Exit, Observer, Origin, RunOptions, Var, parse, parse_verified, run};

use crate::{file, fixtures, output};

#[test]
fn fixtures_and_examples_do_what_their_comments_say() {
    let manual = include_str!("../../../docs/wir.md").split("```wir").skip(1);
    let examples = manual.map(|rest| ("wir.md".into(), rest.split("```").next().unwrap().into()));
    for (name, text) in fixtures().into_iter().chain(examples) {
        let comments = |marker| {
            let lines = text.lines();
            lines.filter_map(move |line| Some(line.split_once(marker)?.1))
        };
        let expected: String = comments("// prints: ")
            .flat_map(|line| [line, "\n"])
            .collect();
        let code = comments("// exits: ").next().unwrap_or("0");
        let program = parse_verified(&text).unwrap_or_else(|error| panic!("{name}:{error}"));
        let (printed, exit) = output(&program).unwrap_or_else(|fault| panic!("{name}: {fault}"));
        assert_eq!(printed, expected, "{name}");
        assert_eq!(exit.code().to_string(), code, "{name}");
    }
}

#[test]
fn faults_are_named() {
    let cases = [
        ("add(poison, 1)", "poison was inspected"),
        ("is_int(poison)", "poison was inspected"),
        ("eq(1, poison)", "poison was inspected"),
        ("store[0](poison, 1)", "poison was inspected"),
        ("apply poison(1)", "poison was inspected"),
        ("if poison then k else k\n k:", "poison was inspected"),
        ("array_store(@floats, 0, poison)", "poison was inspected"),
        ("invalid\n k:", "reached `invalid`"),
        ("noreturn call id(1)\n k:", "promised not to"),
        ("switch 1 { 0 -> k }\n k:", "no case matches"),
        ("let f = closures[f = _]()\n apply f(1)", "has no code"),
        ("store[0](@frozen, 1)", "immutable"),
        (
            "load[0, immutable](@pair)\n store[0](@pair, 9)",
            "immutable",
        ),
        ("load[1, immediate](@pair)", "expected an immediate field"),
        (
            "store[1, immediate](@pair, 1)",
            "expected an immediate field",
        ),
        (
            "store[0, immediate](@pair, @pair)",
            "expected an immediate field",
        ),
        ("load[0](@floats)", "expected a block of values"),
        ("load[0, float](@pair)", "expected a block of floats"),
        ("load[2](@pair)", "index 2 is out of bounds for length 2"),
        ("load16(\"ab\", 1)", "index 1 is out of bounds"),
        ("add(@pair, 1)", "expected an integer, found a block"),
        ("eq(@pair, @pair)", "expected an integer"),
        (
            "unbox[float](1)",
            "expected a boxed float, found an integer",
        ),
        ("div(1, 0)", "division by zero"),
        (
            "apply_exact @id(1, 2)",
            "expected (value), but got (value, value)",
        ),
        (
            "let x: float = apply_exact @id(1)",
            "expected (float), but got (value)",
        ),
        ("apply @id(1, 2)", "expected a closure, found an integer"),
        (
            "let f = closures[id; x](1)\n closures[g = id]()\n captured[g, x](f)",
            "no such slot",
        ),
        ("global_load[@global]()", "before it has a value"),
        ("local l\n local_load[l]()", "before it has a value"),
        (
            "jump k\n k: global_init[@global](1)\n jump k\n end:",
            "already has a value",
        ),
        (
            "ccall caml_sys_open(1, 2, 3)",
            "no C function `caml_sys_open` with 3",
        ),
        (
            "ccall caml_make_vect(1_000_000_000_000, 0)",
            "so large an allocation",
        ),
        ("jump k\n k: jump k\n end:", "out of fuel"),
        ("add(1.0, 1)", "argument 1 should be value, but is float"),
    ];
    for (statements, expected) in cases {
        let text = file(&format!(
            "static @pair = block[0](1, @pair)
             static @frozen = block[0, immutable](1)
             static @floats = block[254](1.0)
             static @global = global
             static @id = closure id
             fn id(x) {{ return x }}
             init {{ {statements}\n return }}"
        ));
        let options = RunOptions {
            fuel: Some(1000),
            ..RunOptions::default()
        };
        let fault = run(&parse(&text).unwrap(), &mut sink(), options).unwrap_err();
        let message = fault.to_string();
        assert!(message.starts_with("`Main` (code1), "), "{message}");
        assert!(message.contains(expected), "{statements}: {message}");
    }
}

#[test]
fn uncaught_exceptions_read_as_the_runtime_prints_them() {
    let cases = [
        ("raise @failure", "Failure"),
        (
            "let e = block[0](@failure, \"x\", 1, @failure)\n raise e",
            "Failure(\"x\", 1, _)",
        ),
        ("noreturn call deep()", "Stack_overflow"),
    ];
    for (statements, expected) in cases {
        let text = file(&format!(
            "static @failure = exception Failure
             fn deep() {{ noreturn call deep() }}
             init {{ {statements} }}"
        ));
        let exit = output(&parse(&text).unwrap()).unwrap().1;
        assert_eq!(exit, Exit::Uncaught(expected.into()));
    }
}

#[test]
fn numbers_are_formatted_as_c_does() {
    let cases = [
        ("%d", "0", "0"),
        ("%+5d", "42", "  +42"),
        ("%-5d", "-4", "-4   "),
        ("%05d", "-42", "-0042"),
        ("%.3d", "7", "007"),
        ("%x", "-1", "7fffffffffffffff"),
        ("%f", "2.5", "2.500000"),
        ("%.0f", "2.5", "2"),
        ("%.2e", "-12345.0", "-1.23e+04"),
        ("%g", "100000.0", "100000"),
        ("%g", "999999.5", "1e+06"),
        ("%g", "0.0001", "0.0001"),
        ("%g", "-0.0", "-0"),
        ("%.17g", "0.1", "0.10000000000000001"),
        ("%05g", "-inf", " -inf"),
    ];
    for (format, number, expected) in cases {
        let call = match number.parse::<i64>() {
            Ok(_) => format!("let s = ccall caml_format_int({format:?}, {number})"),
            _ => format!(
                "let x = box[float]({number})\n let s = ccall caml_format_float({format:?}, x)"
            ),
        };
        let text = file(&format!(
            "init {{
               {call}
               let n = buffer_length(s)
               let out = ccall caml_ml_open_descriptor_out(1)
               ccall caml_ml_output(out, s, 0, n)
               ccall caml_ml_flush(out)
               return
             }}"
        ));
        assert_eq!(output(&parse(&text).unwrap()).unwrap().0, expected);
    }
}

/// Notes what it hears, and objects to poison.
struct Diary(Vec<String>);

impl Observer for Diary {
    fn enter(&mut self, code: CodeId) -> Result<(), String> {
        self.0.push(code.to_string());
        Ok(())
    }

    fn bind(&mut self, _: CodeId, var: Var, origin: Origin) -> Result<(), String> {
        self.0.push(format!("{var} {origin:?}"));
        match origin {
            Origin::Poison => Err("objection".into()),
            _ => Ok(()),
        }
    }
}

#[test]
fn the_observer_hears_where_values_were_made() {
    let text = file(
        "init {
           let f = closures[f = two, g = two]()
           let g = sibling[f, g](f)
           let partial = apply g(\"text\")
           let text = apply partial(1)
           let array = ccall caml_make_vect(1, poison)
           let copy = ccall caml_obj_dup(array)
           let element = load[0](copy)
           return
         }
         fn two(a, b) { return a }",
    );
    let mut diary = Diary(Vec::new());
    let options = RunOptions {
        observer: Some(&mut diary),
        ..RunOptions::default()
    };
    let fault = run(&parse(&text).unwrap(), &mut sink(), options).unwrap_err();
    assert_eq!(
        fault.to_string(),
        "`Main` (code0), binding of `element` (v6): objection"
    );
    let expected = [
        "code0",
        "v0 Allocation { code: code0, var: v0, member: 0 }",
        "v1 Allocation { code: code0, var: v0, member: 1 }",
        "v2 Partial",
        "code1",
        "v0 Symbol(symbol0)",
        "v1 Int",
        "v3 Symbol(symbol0)",
        "v4 Array { code: code0, cont: k2 }",
        "v5 Array { code: code0, cont: k2 }",
        "v6 Poison",
    ];
    assert_eq!(diary.0, expected);
}

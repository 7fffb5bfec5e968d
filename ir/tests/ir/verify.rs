use windrow_ir::{
    Body, CodeId, EntityRef, Prim, SetId, Simple, Terminator, Var, parse, parse_verified, verify,
};

use crate::file;

/// Each case is the body of `f`, with `!` before the statement at fault.
#[test]
fn broken_functions_are_reported_at_their_line() {
    let cases = [
        (
            "!add(x, later); let later = add(1, 1); return x",
            "`later` (v1) is not bound",
        ),
        ("!let y = add(y, 1); return x", "`y` (v1) is not bound"),
        (
            "if x then a else b; a: let y = not(x); jump b; b:; !return y",
            "is not bound",
        ),
        (
            "jump a push h; a: let y = not(x); raise y; h(e) handler:; !return y",
            "is not bound",
        ),
        ("!return y; dead(y): invalid", "is not bound"),
        ("!add(1); return x", "expected 2 arguments, found 1"),
        ("!block[0](); return x", "expected 1 argument, found 0"),
        (
            "!block[254](1); return x",
            "argument 1 should be float, but is value",
        ),
        ("!block[247](1); return x", "tag 247 is not for blocks"),
        (
            "!let y: float = add(1, 1); return x",
            "result 1 should be value, but is float",
        ),
        ("!jump k(1.0); k(y): return y", "argument 1 should be value"),
        ("!return", "expected 1 result, found 0"),
        ("!raise 1l", "operand 1 should be value, but is int32"),
        (
            "!switch x { 1 -> k, 1 -> k }; k: return x",
            "case 1 is repeated",
        ),
        (
            "!switch x { 1 -> k }; k(y): return x",
            "expected 0 target parameters",
        ),
        ("!tail call f()", "expected 1 argument, found 0"),
        (
            "!tail call naked()",
            "tail call result 1 should be value, but is float",
        ),
        (
            "!let y: value = call naked(); return y",
            "continuation parameter 1 should be float",
        ),
        ("!tail apply x()", "expected 2 operands, found 1"),
        ("!tail apply x(1.0)", "operand 1 should be value"),
        ("!tail apply_exact 1.0()", "closure 1 should be value"),
        ("!tail resume(x)", "expected 4 operands"),
        (
            "ccall c(1); !tail ccall c(1, 2)",
            "expected 1 argument, found 2",
        ),
        ("!jump k pop; k: return x", "no handler to pop"),
        (
            "jump k push h; k:; !return x; h(e) handler: return e",
            "still pushed",
        ),
        (
            "jump k push h; k:; !tail call f(x); h(e) handler: return e",
            "still pushed",
        ),
        (
            "jump k push h; k: raise x; h(e) handler:; !jump k",
            "different handlers",
        ),
        (
            "!jump k push h; k: raise x; h(e): return e",
            "is not a handler",
        ),
        (
            "!jump h(x); h(e) handler: return e",
            "only an exception can enter",
        ),
        (
            "jump k push h; k: raise x; !h handler: return x",
            "expected 1 parameter",
        ),
        (
            "jump a push h; a:; !jump b push h; b: raise x; h(e) handler: invalid",
            "also pushed",
        ),
        (
            "!closures[f, f](); return x",
            "function0 is in the set twice",
        ),
        ("!closures[s = start](); return x", "initialises a unit"),
        ("!call start(); return x", "initialises a unit"),
        ("!return @global", "only global_load can read"),
        ("!global_load[@text](); return x", "is not a global"),
        ("!global_init[@import](x); return x", "is not a global"),
        (
            "global_init[@global](x); !global_init[@global](x); return x",
            "in two places",
        ),
    ];
    for (statements, expected) in cases {
        let text = format!(
            "wir 1
             unit Main = start
             static @global = global
             static @import = import
             static @text = \"\"
             fn start() {{ return 0 }}
             fn naked() -> float {{ return 1.0 }}
             fn f(x) {{\n{}\n}}",
            statements.replace(';', "\n")
        );
        let line = text.lines().position(|line| line.contains('!')).unwrap() + 1;
        let error = parse_verified(&text.replace('!', "")).expect_err(statements);
        assert!(
            error.to_string().contains(expected),
            "{statements}: {error}"
        );
        assert_eq!(error.line, line, "{statements}: {error}");
    }
}

#[test]
fn broken_declarations_are_reported() {
    let cases = [
        (
            "static @s = block[0](1.0)",
            "`s` (symbol0): field 1 should be value, but is float",
        ),
        (
            "export @symbol0 = \"\"",
            "symbol0: it needs a name to be linked by",
        ),
        (
            "extern c() gives copy",
            "`c` (extern0): its outcome does not fit",
        ),
        (
            "fn f() closure c: float { return 0 }",
            "`f` (code0): it takes its closure",
        ),
        (
            "unit U = f\nfn f(x) { return x }\nin Main",
            "`U` (unit1): expected 0 parameters",
        ),
    ];
    for (items, expected) in cases {
        let program = parse(&file(&format!("{items}\ninit {{ return }}"))).unwrap();
        let message = verify(&program).unwrap_err().to_string();
        assert!(message.starts_with(expected), "{message}");
    }
}

#[test]
fn what_text_cannot_say_is_checked_too() {
    type Damage = fn(&mut Body);
    let cases: [(Damage, &str); 5] = [
        (
            |body| body.bindings_mut()[1].var = Var::new(0),
            "v0 is bound twice",
        ),
        (
            |body| body.operands_mut()[0] = Simple::Int(i64::MAX),
            "does not fit in 63 bits",
        ),
        (
            |body| body.bindings_mut()[1].prim = Prim::MakeClosures(SetId::new(0)),
            "also built",
        ),
        (
            |body| body.conts[Body::ENTRY].terminator = Terminator::Jump(Body::ENTRY, None),
            "nothing can go to the entry",
        ),
        (|body| *body = Body::default(), "no entry continuation"),
    ];
    for (damage, expected) in cases {
        let text = file("init { closures[f = _; x](1)\n not(1)\n return }");
        let mut program = parse(&text).unwrap();
        damage(&mut program.codes[CodeId::new(0)].body);
        let message = verify(&program).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn unreachable_continuations_may_be_nonsense() {
    let text = file("init { return\n dead: add(1.0)\n jump dead(1) pop }");
    assert!(parse_verified(&text).is_ok());
}

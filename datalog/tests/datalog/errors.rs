//! Wrong rules are refused with the place and the cause, and endless ones are stopped.

use windrow_datalog::{Error, Rules};

use crate::{options, solve};

const DECLARED: &str = ".type A <: symbol .type B <: symbol .decl edge(from: number, to: number) .decl n, m(x: number) .decl a(x: A) .decl b(x: B)\n";

fn error(text: &str) -> String {
    Rules::parse("test.dl", &format!("{DECLARED}{text}"), "")
        .err()
        .unwrap_or_else(|| panic!("{text} is accepted"))
        .to_string()
}

#[test]
fn the_line_is_shown() {
    let expected = "test.dl:2:9: unknown relation `egde`; did you mean `edge`?\n  n(x) :- egde(x, _).\n          ^";
    assert_eq!(error("n(x) :- egde(x, _).\r\n"), expected);
}

#[test]
fn each_says_what_is_wrong() {
    for (text, message) in [
        ("n(x) :- edge(x).", "`edge` has 2 columns (from, to), not 1"),
        ("n(x) :- a(x).", "`x` is a symbol, where a number is needed"),
        ("n(\"one\").", "`one` is a symbol, where a number is needed"),
        (
            "a(x) :- b(x).",
            "`x` is of type `B`, where one of type `A` is needed",
        ),
        (
            "n(strlen(x)) :- m(x).",
            "`x` is a number, where a symbol is needed",
        ),
        ("n(x) :- m(y).", "`x` is unbound"),
        ("n(1) :- !m(y).", "`y` is unbound"),
        ("n(x) :- m(x + 1).", "`x` is unbound"),
        ("n(x) :- x = count : { m(y), z < y }.", "`z` is unbound"),
        ("n(_).", "`_` is unbound"),
        (
            "n(x) :- edge(x, _), !m(x). m(x) :- n(x).",
            "the negation of `m` is in a cycle: `n` depends on `m`, which depends on `n`",
        ),
        ("n(count : n(_)).", "the aggregate of `n` is in a cycle"),
        (
            "n(4294967296).",
            "`4294967296` does not fit a 32-bit number",
        ),
        ("n(strlne(\"a\")).", "did you mean `strlen`?"),
        ("a(substr(\"a\")).", "`substr` takes 3 arguments"),
        ("a(x) :- a(x), match(\"(\", x).", "not a regular expression"),
        (".decl n(x: number)", "`n` is declared twice"),
        (".decl q(x: nubmer)", "did you mean `number`?"),
        (".type C = D .type D = C", "is defined by itself"),
        (
            ".type C = A | number",
            "`number` is a number, where a symbol is needed",
        ),
        (".ouput n", "did you mean `output`?"),
        ("n(1) n(2).", "expected `.` or `:-`, found `n`"),
        ("n(1) :- m(1)", "found the end"),
        ("a(\"x).", "this string never ends"),
        ("/* n(1).", "this comment never ends"),
        ("#include \"absent.dl\"", "cannot include absent.dl"),
    ] {
        assert!(error(text).contains(message), "{text}: {}", error(text));
    }
}

#[test]
fn what_is_not_supported_is_named() {
    for (text, name) in [
        (".comp C {}", "a component (`.comp`)"),
        (".type R = [x: number]", "a record type"),
        (".type T = Leaf {} | Node {}", "an algebraic data type"),
        (
            ".decl q(x: number, y: number) eqrel",
            "the qualifier `eqrel`",
        ),
        (".decl q(x: number) choice-domain x", "`choice-domain`"),
        (".functor f(): number", "`.functor`"),
        ("n(x) <= n(y) :- x < y.", "subsumption (`<=`)"),
        ("n(ord(\"a\")).", "`ord`"),
        ("n($).", "the counter `$`"),
        ("#define ONE 1", "the preprocessor's `#define`"),
        (".input n(IO=sqlite)", "`IO=sqlite`"),
    ] {
        assert!(
            error(text).contains(&format!("{name} is not supported")),
            "{text}: {}",
            error(text)
        );
    }
}

#[test]
fn no_rule_is_deep_enough_to_overflow() {
    let many = |part: &str| part.repeat(100_000);
    for text in [
        format!("n({}1).", many("(")),
        format!("n({}1).", many("1 + ")),
        format!("n(1) :- {}m(1).", many("!")),
        format!("n(1) :- {}m(1).", many("(m(1); m(2)), ")),
    ] {
        assert!(error(&text).contains("too large"));
    }
}

#[test]
fn endless_rules_meet_a_limit() {
    let (counting, mut limits) = (".decl n(x: number) n(0). n(x + 1) :- n(x).", options(2));
    limits.max_rounds = 500;
    assert!(matches!(solve(counting, &limits), Err(Error::Rounds(500, name)) if name == "n"));
    limits.max_tuples = 100;
    assert!(matches!(
        solve(counting, &limits),
        Err(Error::Tuples(100, _))
    ));
    limits.max_memory = 100;
    assert!(matches!(
        solve(
            ".decl s(x: symbol) s(\"a\"). s(cat(x, x)) :- s(x).",
            &limits
        ),
        Err(Error::Memory(100))
    ));
    assert!(matches!(
        solve(".decl n(x: number) n(range(0, 2000000000)).", &limits),
        Err(Error::Memory(100))
    ));
}

//! What each part of the language means.

use std::fs;

use windrow_datalog::{Facts, Rules, Value};

use crate::{options, rows, solve};

const GIVEN: &str = r#"
    .decl n(x: number)               n(1). n(2). n(3).
    .decl e(x: number, y: number)    e(1, 2). e(2, 3). e(1, 3). e(3, 3).
    .decl s(x: symbol)               s("b"). s("ab"). s("é").
    .decl none(x: number)
"#;

#[track_caller]
fn check(columns: &str, rules: &str, expected: &str) {
    let answer = solve(&format!("{GIVEN} .decl r({columns})\n{rules}"), &options(2)).unwrap();
    assert_eq!(rows(&answer, "r").join(" "), expected, "{rules}");
}

#[test]
fn arithmetic() {
    for (term, value) in [
        ("1 + 2 * 3 - 4 / 3 % 2", "6"),
        ("-2 ^ 2 ^ 3", "-256"),
        ("--7 / -2", "-3"),
        ("2147483647 + 1", "-2147483648"),
        ("-2147483648 / -1", "-2147483648"),
        ("0xff band 0b1010 bor 1 bshl 4", "26"),
        ("-8 bshr 1", "-4"),
        ("-8 bshru 28", "15"),
        ("lnot 0 land 5 lxor 0", "1"),
        ("max(1, 5, 3) + min((2), 4)", "7"),
        ("to_number(\"12\") + strlen(\"é\") + to_number(2.9)", "16"),
        ("1 / 0", ""),
        ("to_number(\"x\")", ""),
    ] {
        check("x: number", &format!("r({term})."), value);
    }
    check("x: unsigned", "r(0 - 1). r(7u / 2).", "3 4294967295");
    check(
        "x: float",
        "r(1 / 4). r(-1.5). r(to_float(2) ^ 0.5 * 0). r(-3).",
        "-3 -1.5 0 0.25",
    );
    check(
        "x: number",
        "r(x) :- x = range(1, 4) ; x = range(10, 5, -3) ; x = range(0, -2).",
        "-1 0 1 2 3 7 10",
    );
}

#[test]
fn text() {
    check(
        "x: symbol",
        r#"r(cat(x, "-", to_string(y))) :- s(x), n(y), y < 2, x >= "b"."#,
        "b-1 é-1",
    );
    check(
        "x: symbol",
        r#"r(substr("hello", 1, 3)). r(substr("hello", 9, 1) + "\"")."#,
        "\" ell",
    );
    check(
        "x: symbol",
        r#"r(x) :- s(x), match("a?\w", x), !contains("a", x)."#,
        "b",
    );
    check(
        "x: symbol",
        r#"r("a"). r(cat(x, "b")) :- r(x), strlen(x) < 3."#,
        "a ab abb",
    );
}

#[test]
fn bodies() {
    check("x: number", "r(x) :- e(x, x).", "3");
    check("x: number", "r(x) :- n(x), !e(_, x).", "1");
    check(
        "x: number",
        "r(x) :- n(x), !(e(1, x), x != 2 ; x = 1).",
        "2",
    );
    check(
        "x: number",
        "r(x) :- n(x), (e(x, x + 1) ; false), (x + 1) * 2 > 4, true.",
        "2",
    );
    check(
        "x: number",
        ".decl q(x: number) r(x), q(x * 10) :- n(x), x > 2. r(x) :- q(x).",
        "3 30",
    );
    check(
        "x: number",
        ".decl on() on() :- e(3, _). r(1) :- on(). r(2) :- !on(). r(3) :- !none(_).",
        "1 3",
    );
    check(
        "x: number, y: number",
        "r(x, y) :- n(x), n(y), x > y + 1. .plan 0: (2, 1)",
        "3,1",
    );
}

#[test]
fn aggregates() {
    check(
        "x: number, y: number",
        "r(x, count : e(_, x)) :- n(x).",
        "1,0 2,1 3,3",
    );
    check(
        "x: number",
        "r(sum y : e(_, y)). r(sum y : none(y)). r(min y : none(y)).",
        "0 11",
    );
    check(
        "x: number, y: number",
        "r(x, z) :- n(x), z = max y * 2 : { n(y), y < x }.",
        "2,2 3,4",
    );
    check(
        "x: number",
        "r(y) :- y = min x + y : e(x, y). r(s) :- n(x), s = sum x : e(x, _).",
        "3 7",
    );
    check("x: float", "r(mean x : n(x)).", "2");
    check("x: symbol", "r(min x : s(x)).", "ab");
    check(
        "x: number",
        "r(c) :- c = count : { n(x), 1 < count : e(x, _) }.",
        "1",
    );
    check(
        "x: number, y: number",
        "r(x, d) :- d = min y - x : { e(x, y), x != y }.",
        "1,1 2,1",
    );
    check(
        "x: number",
        "r(0). r(x + 1) :- r(x), 3 > count : { n(y), y <= x }.",
        "0 1 2 3",
    );
}

#[test]
fn a_derivation_is_a_shortest_one() {
    let rules = "\n.decl p(x: number, y: number)\np(x, y) :- e(x, y), !e(y, x).\np(x, z + 10) :- p(x, y), p(y, z).";
    let answer = solve(&format!("{GIVEN}{rules}"), &options(2)).unwrap();
    let expected = "\
p(1, 13)  // test.dl:9
  p(1, 2)  // test.dl:8
    !e(2, 1)
    e(1, 2)  // given
  p(2, 3)  // test.dl:8
    !e(3, 2)
    e(2, 3)  // given
";
    assert_eq!(
        answer.explain_text("p(1, 13).").unwrap().to_string(),
        expected
    );
    let refusal = |fact| answer.explain_text(fact).unwrap_err().to_string();
    assert_eq!(refusal("p(3, 1)"), "p(3, 1) does not hold");
    assert_eq!(
        refusal("p(1, \"a\")"),
        "`\"a\"` is a symbol, where a number is needed"
    );
    assert_eq!(refusal("q(1)"), "unknown relation `q`; did you mean `e`?");
}

#[test]
fn a_long_chain_needs_no_stack() {
    let answer = solve(
        ".decl n(x: number) n(0). n(x + 1) :- n(x), x < 20000.",
        &options(1),
    )
    .unwrap();
    assert_eq!(
        answer
            .explain_text("n(20000)")
            .unwrap()
            .to_string()
            .lines()
            .count(),
        20_001
    );
}

#[test]
fn the_written_order_does_not_make_a_product() {
    let rules = ".decl a, b(x: number) .decl link(x: number, y: number) .decl r(x: number)
        a(range(0, 3000)). b(x) :- a(x). link(x, x) :- a(x).
        r(x) :- a(x), b(y), a(z), link(x, y), link(y, z).";
    let costs = solve(rules, &options(2)).unwrap().costs();
    let made = costs
        .iter()
        .find(|it| it.relation == "r" && it.rule.is_some())
        .unwrap()
        .tuples;
    assert!((3000..=5 * 3000).contains(&made), "{made}");
}

#[test]
fn files_are_read_as_people_save_them() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let write = |name, text: &str| {
        fs::write(
            folder.path().join(name),
            format!("\u{feff}{}\r\n\r\n", text.replace('\n', "\r\n")),
        )
    };
    write(
        "types.dl",
        "#pragma once\n#include \"main.dl\"\n.type Name <: symbol // a name",
    )?;
    write(
        "main.dl",
        "#include \"types.dl\"\n.include \"types.dl\"\n.decl r(x: Name, y: number) btree\n.input r\n.input r(filename=\"more.csv\", delimiter=\", \", headers=true)",
    )?;
    write("r.facts", "a b\t1\n\n\t-2")?;
    write("more.csv", "x, y\nc, 3")?;
    let rules = Rules::read(folder.path().join("main.dl"), "")?;
    let mut facts = Facts::new(&rules);
    facts.read("r", folder.path())?;
    assert_eq!(
        rows(&facts.solve(&options(1))?, "r"),
        [",-2", "a b,1", "c,3"]
    );
    write("r.facts", "a\t1\nb\tx")?;
    let error = Facts::new(&rules)
        .read("r", folder.path())
        .unwrap_err()
        .to_string();
    assert!(
        error.contains("r.facts:2:3: `x` does not fit a 32-bit number"),
        "{error}"
    );
    Ok(())
}

#[test]
fn only_the_known_relations_that_are_named_exist() -> Result<(), windrow_datalog::Error> {
    let known = ".type T <: symbol .decl named, unnamed, hidden, declared(x: T)";
    let rules = Rules::parse(
        "test.dl",
        ".decl hidden, declared(x: T) .input declared hidden(x) :- named(x).",
        known,
    )?;
    let relations: Vec<_> = rules
        .relations()
        .map(|it| (&*it.name, it.is_known))
        .collect();
    assert_eq!(
        relations,
        [("hidden", false), ("declared", true), ("named", true)]
    );
    let mut facts = Facts::new(&rules);
    facts.add("named", &[Value::Symbol("a")])?;
    assert!(facts.add("named", &[Value::Number(1)]).is_err());
    assert_eq!(rows(&facts.solve(&options(1))?, "hidden"), ["a"]);
    Ok(())
}

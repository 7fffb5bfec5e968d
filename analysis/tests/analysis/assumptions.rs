//! Extra roots and described C functions.

use windrow_analysis::Assumptions;
use windrow_ir::Name;

use crate::{Solved, parse};

const PROGRAM: &str = "unit Main
    static @Main = global
    fn helper(x) { return x }
    fn entry(x) closure self {
      let helper = captured[entry, helper](self)
      tail apply helper(x)
    }
    fn member(x) { return x }
    fn hashed(x) { return x }
    init {
      let helper = closures[helper]()
      let entry = closures[entry; helper](helper)
      let member = closures[member]()
      let module = block[0](member)
      global_init[@Main](module)
      let hashed = closures[hashed]()
      ccall my_hash(hashed)
      return
    }";

fn dead_with(roots: &[&str], primitives: &str) -> Vec<String> {
    let assumptions = Assumptions {
        roots: roots.iter().map(|&root| root.into()).collect(),
        primitives: parse(primitives).externs.values().cloned().collect(),
    };
    let mut program = parse(PROGRAM);
    assert_eq!(assumptions.apply(&mut program).unwrap(), assumptions.roots);
    windrow_ir::verify(&program).unwrap();
    Solved::new(program).dead()
}

#[test]
fn a_root_keeps_all_that_it_leads_to() {
    assert_eq!(dead_with(&[], ""), ["helper", "entry", "member"]);
    assert_eq!(dead_with(&["entry"], ""), ["member"]);
    assert_eq!(dead_with(&["Main"], ""), ["helper", "entry"]);
}

#[test]
fn a_described_primitive_lets_less_escape() {
    let described = "extern my_hash(value deep) gives int";
    assert_eq!(dead_with(&["Main", "entry"], described), ["hashed"]);
}

#[test]
fn a_description_must_fit_the_calls() {
    let primitives = parse("extern my_hash(value, value)")
        .externs
        .values()
        .cloned()
        .collect();
    let assumptions = Assumptions {
        primitives,
        ..Assumptions::default()
    };
    let error = assumptions.apply(&mut parse(PROGRAM)).unwrap_err();
    assert_eq!(error.name, Name::from("my_hash"));
}

//! The audit of safe points, on changes made by hand as a faulty pass would make them.

use windrow_ir::{Body, Prim, Program, Simple, parse_verified};
use windrow_rewrite::{Audit, SafePointError, simplify};

/// The export stands for a thread that may run at any safe point.
fn program(body: &str) -> Program {
    let text = format!(
        "wir 1\nunit Main\nexport @f = closure f\nfn f(r, s) {{\n{body}\n}}\ninit {{ return }}"
    );
    parse_verified(&text).unwrap_or_else(|error| panic!("{error}"))
}

fn audited(mut program: Program, pass: impl FnOnce(&mut Body)) -> Result<(), SafePointError> {
    let audit = Audit::begin(&mut program);
    let function = program
        .codes
        .values_mut()
        .find(|code| code.name.as_bytes() == b"f");
    pass(&mut function.expect("it is defined").body);
    audit.end(&mut program)
}

/// Replaces the second load's result by the first's.
fn reuse_load(body: &mut Body) {
    let loads = body
        .bindings()
        .iter()
        .filter(|it| matches!(it.prim, Prim::BlockLoad(..)));
    let loads: Vec<Simple> = loads.map(|it| it.var.into()).collect();
    let uses = body.operands_mut().iter_mut().filter(|it| **it == loads[1]);
    uses.for_each(|operand| *operand = loads[0]);
}

const SECTION: &str = "let fresh = block[0](r)
    let old = load[0](r)
    let new = add(old, 1)
    store[0](TARGET, new)
    return fresh";

const TWO_LOADS: &str = "let first = load[0](r)
    let fresh = block[0](first)
    let second = load[0](r)
    let pair = block[0](second, fresh)
    return pair";

#[test]
fn an_allocation_may_not_move_into_a_section() {
    for target in ["r", "s"] {
        let program = program(&SECTION.replace("TARGET", target));
        let sunk = audited(program.clone(), |body| {
            body.bindings_mut()[..3].rotate_left(1)
        });
        assert_eq!(sunk, Err(SafePointError::SplitSection("f".into())));
        let after_store = audited(program, |body| body.bindings_mut().rotate_left(1));
        assert_eq!(after_store, Ok(()));
    }
}

#[test]
fn a_load_may_not_be_reused_across_an_allocation() {
    let reused = audited(program(TWO_LOADS), reuse_load);
    assert_eq!(reused, Err(SafePointError::StaleLoad("f".into())));
    let without_allocation = TWO_LOADS.replace("block[0](first)", "add(first, 1)");
    assert_eq!(audited(program(&without_allocation), reuse_load), Ok(()));
}

#[test]
fn an_audit_changes_nothing() {
    let (mut plain, mut audited) = (program(TWO_LOADS), program(TWO_LOADS));
    simplify(&mut plain);
    let audit = Audit::begin(&mut audited);
    simplify(&mut audited);
    assert_eq!(audit.end(&mut audited), Ok(()));
    assert_eq!(plain, audited);
}

//! The kinds and layouts that an array can have, as Datalog.
//!
//! Every array comes out of one library function, so each function's result is first put in terms
//! of its parameters, and those are then filled in at each call.

// The lints below fire on the code that ascent generates.
#![allow(
    clippy::just_underscores_and_digits,
    clippy::collapsible_if,
    clippy::clone_on_copy,
    clippy::unused_unit,
    clippy::field_reassign_with_default,
    clippy::let_unit_value,
    clippy::unit_arg
)]

use ascent::ascent_run;

use super::steps::{Item, Origin, Step, Steps};

/// What each of the `asked` can be. No origin is a parameter.
pub(super) fn origins(steps: &Steps, asked: Vec<(Item,)>) -> Vec<(Item, Origin)> {
    let result = ascent_run! {
        relation asked(Item) = asked;
        relation step(Item, Step);
        relation wanted(Item);
        relation same(Item, Item);
        relation called(Item, Item, windrow_ir::Cont);
        relation elsewhere(Item, Item);
        // Within one call of its function, and then in any.
        relation local(Item, Origin);
        relation passed(Item, Item);
        relation origin(Item, Origin);

        wanted(x) <-- (asked(x) | same(_, x) | called(_, x, _));
        step(x, it) <-- wanted(x), for it in steps.of(*x);
        same(x, y) <-- step(x, ?Step::Same(y));
        called(x, result, cont) <-- step(x, ?Step::Call(result, cont));
        elsewhere(x, y) <-- step(x, ?Step::Elsewhere(y));
        asked(y) <-- (elsewhere(_, y) | passed(_, y));

        local(x, o) <-- step(x, ?Step::Is(o));
        local(x, o) <-- same(x, y), local(y, o);
        local(x, o) <-- elsewhere(x, y), origin(y, o);
        local(x, o) <-- called(x, result, _), local(result, o), if !matches!(o, Origin::Parameter(..));
        same(x, steps.argument(x.code, *cont, *at, *role)) <-- called(x, result, cont), local(result, ?Origin::Parameter(at, role));

        origin(x, o) <-- asked(x), local(x, o), if !matches!(o, Origin::Parameter(..));
        passed(x, y) <-- asked(x), local(x, ?Origin::Parameter(at, role)), for y in steps.arguments(x.code, *at, *role);
        origin(x, o) <-- passed(x, y), origin(y, o);
    };
    result.origin
}

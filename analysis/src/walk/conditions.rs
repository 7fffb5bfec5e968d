//! What a test of a computed value says of the value that it was computed from.

use windrow_ir::{
    Binding, Body, Comparison, IntKind, IntOp, Prim, SecondaryMap, Sign, Simple, Var, tag,
};

use crate::values::{BLOCKS, INTEGERS, MAX_INT, MIN_INT, Values, block};

/// How many operations a test is followed back through.
const DEPTH: usize = 4;

/// What must be possible for some code to run.
pub(super) enum Condition {
    /// Nothing that the analysis can refute.
    Always,
    Among(Simple, Values),
    /// The two are the same block, as an exception and a handler's pattern can be.
    Same(Simple, Simple),
}

pub(super) struct Conditions<'a> {
    body: &'a Body,
    bindings: SecondaryMap<Var, Option<&'a Binding>>,
}

impl<'a> Conditions<'a> {
    pub(super) fn new(body: &'a Body) -> Self {
        let mut bindings = SecondaryMap::with_capacity(body.vars.len());
        (body.bindings().iter()).for_each(|binding| bindings[binding.var] = Some(binding));
        Self { body, bindings }
    }

    /// The condition for `subject` to be among `values`.
    pub(super) fn of(&self, mut subject: Simple, mut values: Values) -> Condition {
        use Simple::Int;
        for _ in 0..DEPTH {
            let Some(binding) = subject.var().and_then(|var| self.bindings[var]) else {
                break;
            };
            let (may_hold, may_fail) = (values.contains(1), values.contains(0));
            let test = |holds: Values| match (may_hold, may_fail) {
                (true, true) => Values::default().complement(),
                (true, false) => holds,
                (false, true) => holds.complement(),
                (false, false) => Values::default(),
            };
            let compared = |comparison, sign, n| match comparison {
                Comparison::Eq => test(Values::of((n, n))),
                Comparison::Ne => test(Values::of((n, n)).complement()),
                // A pointer is ordered by its address.
                _ => test(ordered(comparison, sign, n)).with(BLOCKS),
            };
            let tags =
                || (values.within((0, 255))).map(|it| (block(it.0 as u8), block(it.1 as u8)));
            (subject, values) = match (binding.prim, &self.body[binding.args]) {
                (Prim::BooleanNot, &[x]) => (x, test(Values::of((0, 0)))),
                (Prim::IsInt, &[x]) => (x, test(Values::of(INTEGERS))),
                (Prim::GetTag, &[x]) => (x, tags().collect()),
                (Prim::ObjTag, &[x]) => (
                    x,
                    tags()
                        .chain(values.contains(tag::INT).then_some(INTEGERS))
                        .collect(),
                ),
                (Prim::PhysEqual, &[x, Int(n)] | &[Int(n), x]) => (x, test(Values::of((n, n)))),
                (Prim::PhysEqual, &[a, b]) if !may_fail => return Condition::Same(a, b),
                (Prim::IntTest(IntKind::Tagged, how, sign), &[x, Int(n)]) => {
                    (x, compared(how, sign, n))
                }
                (Prim::IntTest(IntKind::Tagged, how, sign), &[Int(n), x]) => {
                    (x, compared(mirrored(how), sign, n))
                }
                (Prim::IntArith(IntKind::Tagged, IntOp::Add), &[x, Int(n)] | &[Int(n), x]) => {
                    (x, values.shifted(-n).with(BLOCKS))
                }
                (Prim::IntArith(IntKind::Tagged, IntOp::Sub), &[x, Int(n)]) => {
                    (x, values.shifted(n).with(BLOCKS))
                }
                (
                    Prim::BlockLoad(..)
                    | Prim::ArrayLoad(_)
                    | Prim::AtomicLoad
                    | Prim::ProjectValue(..)
                    | Prim::GlobalLoad(_)
                    | Prim::LocalLoad(_)
                    | Prim::MakeBlock(..),
                    _,
                ) => break,
                _ => return Condition::Always,
            };
        }
        Condition::Among(subject, values)
    }
}

fn mirrored(comparison: Comparison) -> Comparison {
    match comparison {
        Comparison::Lt => Comparison::Gt,
        Comparison::Le => Comparison::Ge,
        Comparison::Gt => Comparison::Lt,
        Comparison::Ge => Comparison::Le,
        same => same,
    }
}

/// The integers that compare so with `n`.
fn ordered(comparison: Comparison, sign: Sign, n: i64) -> Values {
    // Adding this turns unsigned order into signed order, and back.
    let turn = if sign == Sign::Unsigned { MIN_INT } else { 0 };
    let n = n.wrapping_add(turn) << 1 >> 1;
    let range = match comparison {
        Comparison::Lt => (MIN_INT, n - 1),
        Comparison::Le => (MIN_INT, n),
        Comparison::Gt => (n + 1, MAX_INT),
        _ => (n, MAX_INT),
    };
    Values::of(range).shifted(turn)
}

//! The code that supports a program's own. Only what is referred to is generated.

mod closures;
mod routines;

pub(crate) use self::routines::{COMPARISON_DEPTH, COMPARISON_FUEL, DECLINED};
use crate::cfg::Cfg;
use crate::plan::Plan;
use crate::target::Stub;

pub(crate) const UNREACHABLE_MESSAGE: &str = "reached code that Windrow compiled as unreachable";

/// Under stress, each safe point asks for enough major work that a cycle takes some dozens of them.
pub(crate) const STRESS_CALLS_PER_SLICE: i64 = 8;

/// A stub that is compiled as a function is. Each machine writes the others.
pub(crate) fn graph(plan: &Plan<'_>, stub: Stub) -> Option<Cfg> {
    let builder = match stub {
        Stub::Program => closures::program(plan),
        Stub::Apply(count) => closures::apply(plan, count),
        Stub::Curry(arity) => closures::curry(plan, arity),
        Stub::Partial(missing) => closures::partial(plan, missing),
        Stub::Tuplify(count) => closures::tuplify(plan, count),
        Stub::Send(count) => closures::send(plan, count),
        Stub::Routine(routine) => routines::routine(plan, routine),
        Stub::Compare { is_total } => routines::structural(plan, is_total),
        _ => return None,
    };
    Some(builder.cfg)
}

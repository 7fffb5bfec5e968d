//! The code that supports a program's own. Only what is referred to is generated.

mod barrier;
mod closures;
mod routines;
mod runtime;

use windrow_ir::Program;

pub(crate) use self::routines::{COMPARISON_DEPTH, COMPARISON_FUEL, DECLINED};
use crate::cfg::Cfg;
use crate::plan::Plan;
use crate::target::Stub;
use crate::x86::{Assembler, MachineCode};

/// A stub that is compiled as a function is.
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

/// Any other stub: each has a convention of its own.
pub(crate) fn assemble(plan: &Plan<'_>, stub: Stub, listed: Option<&Program>) -> MachineCode {
    let (mut assembler, facts) = (Assembler::new(0, listed), plan.runtime);
    let asm = &mut assembler;
    match (stub, facts.fibers) {
        (Stub::CallC(function), _) => runtime::call_c(asm, facts, function),
        (Stub::Collect, _) => runtime::collect(asm),
        (Stub::CallNoAlloc(function), fibers) => runtime::call_no_alloc(asm, fibers, function),
        (Stub::Allocate(words), _) => runtime::allocate(asm, facts, words),
        (Stub::Modify(value), _) => barrier::modify(asm, facts, value),
        (Stub::Darken, _) => barrier::darken(asm, facts),
        (Stub::Remember, _) => barrier::remember(asm, facts),
        (Stub::Raise, _) => runtime::raise(asm, facts),
        (Stub::RaiseTraced { extends }, _) => runtime::raise_traced(asm, facts, extends),
        (Stub::CheckStack, Some(fibers)) => runtime::check_stack(asm, fibers),
        (Stub::GrowStack, Some(fibers)) => runtime::grow_stack(asm, fibers),
        (Stub::FiberStart, _) => runtime::start_fiber(asm),
        (Stub::Invalid, _) => runtime::invalid(asm, facts),
        (Stub::GuardOverflow, None) => {
            let own_caches = runtime::guard_overflow(asm, facts);
            return MachineCode {
                own_caches,
                ..assembler.finish(16)
            };
        }
        (Stub::Stress, _) => runtime::stress(asm, facts),
        (Stub::Unpack, _) => crate::image::unpack(asm),
        _ => unreachable!("{stub:?} is not written by hand for this runtime"),
    }
    assembler.finish(16)
}

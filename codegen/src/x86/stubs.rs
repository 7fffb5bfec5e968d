//! The stubs that are written by hand, since each has a convention of its own.

mod barrier;
mod runtime;
mod unpack;

use super::Assembler;
use crate::Runtime;
use crate::machine::MachineCode;
use crate::target::{Names, Stub};

pub(super) fn assemble(stub: Stub, facts: &Runtime, listed: Option<Names<'_>>) -> MachineCode {
    let mut assembler = Assembler::new(0, facts.far_calls, listed);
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
        (Stub::Unpack, _) => unpack::unpack(asm),
        _ => unreachable!("{stub:?} is not written by hand for this runtime"),
    }
    assembler.finish(16)
}

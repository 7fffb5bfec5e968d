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
    match stub {
        Stub::CallC(function) => runtime::call_c(asm, function),
        Stub::CallNoAlloc(function) => runtime::call_no_alloc(asm, facts, function),
        Stub::Allocate(words) => runtime::allocate(asm, facts, words),
        Stub::Modify(value) => barrier::modify(asm, facts, value),
        Stub::Darken => barrier::darken(asm, facts),
        Stub::Remember => barrier::remember(asm, facts),
        Stub::Raise => asm.raise(),
        Stub::RaiseTraced { extends } => runtime::raise_traced(asm, facts, extends),
        Stub::CheckStack => runtime::check_stack(asm, facts),
        Stub::GrowStack => runtime::grow_stack(asm, facts),
        Stub::FiberStart => runtime::start_fiber(asm),
        Stub::Invalid => runtime::invalid(asm, facts),
        Stub::Stress => runtime::stress(asm, facts),
        Stub::Unpack => unpack::unpack(asm),
        _ => unreachable!("{stub:?} is not written by hand for this runtime"),
    }
    assembler.finish(4)
}

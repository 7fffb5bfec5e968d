//! The passes that each function goes through.

use windrow_ir::CodeId;

use crate::cfg::{Cfg, Order};
use crate::plan::Plan;
use crate::target::{Named, Stub, Target};
use crate::x86::MachineCode;
use crate::{Error, emit, regalloc, select, stubs};

/// A frame descriptor gives the frame's size in 16 bits.
const LARGEST_FRAME: i32 = 0xffe0;

/// Takes a graph from selection to its final layout.
pub(crate) fn allocate(plan: &Plan<'_>, target: Target, mut cfg: Cfg) -> Result<Cfg, Error> {
    let limit = |why| {
        Err(Error::Limit(
            Named(target, plan.program).to_string().into(),
            why,
        ))
    };
    if cfg.uses_effects {
        return limit("effect handlers need OCaml 5");
    }
    let order = Order::new(&mut cfg);
    cfg.prune(&order);
    cfg.hoist(&order);
    cfg.place_polls(&order);
    regalloc::allocate(&mut cfg, &order, plan.runtime);
    cfg.place_frame(plan.runtime);
    cfg.arrange();
    if cfg.deepest > LARGEST_FRAME {
        return limit("its frame would be over 64 KiB");
    }
    if cfg!(debug_assertions)
        && let Err((label, flaw)) = cfg.verify()
    {
        panic!(
            "block {label} of {} is wrong: {flaw}",
            Named(target, plan.program)
        );
    }
    Ok(cfg)
}

fn assemble(plan: &Plan<'_>, target: Target, cfg: Cfg, listed: bool) -> Result<MachineCode, Error> {
    let cfg = allocate(plan, target, cfg)?;
    Ok(emit::emit(
        &cfg,
        plan.runtime,
        listed.then_some(plan.program),
    ))
}

pub(crate) fn code(plan: &Plan<'_>, id: CodeId, listed: bool) -> Result<MachineCode, Error> {
    assemble(plan, Target::Code(id), select::select(plan, id), listed)
}

pub(crate) fn stub(plan: &Plan<'_>, stub: Stub, listed: bool) -> Result<MachineCode, Error> {
    match stubs::graph(plan, stub) {
        Some(cfg) => assemble(plan, stub.into(), cfg, listed),
        None => Ok(stubs::assemble(plan, stub, listed.then_some(plan.program))),
    }
}

//! The passes that each function goes through.

use windrow_ir::CodeId;

use crate::cfg::{Cfg, Order, Point};
use crate::check::{self, Selected};
use crate::error::{Cause, Miscompilation};
use crate::machine::MachineCode;
use crate::park::{self, Parking};
use crate::plan::Plan;
use crate::target::{Named, Stub, Target};
use crate::{Error, regalloc, select, stubs};

/// A frame descriptor gives the frame's size in 16 bits.
const LARGEST_FRAME: i32 = 0xffe0;

/// A graph in its final layout.
pub(crate) struct Allocated {
    pub(crate) cfg: Cfg,
    /// What it was made from, if it is to be checked.
    pub(crate) selected: Option<Selected>,
}

fn limit(plan: &Plan<'_>, target: Target, why: &'static str) -> Error {
    Error::Limit(Named(target, plan.names()).to_string().into(), why)
}

/// Takes the graph that `select` gives to its final layout.
pub(crate) fn allocate(
    plan: &Plan<'_>,
    target: Target,
    select: impl Fn() -> Cfg,
) -> Result<Allocated, Error> {
    // Values that are never live at once may still need a slot each, if their code is interleaved.
    for parking in [Parking::WhereCrowded, Parking::Everywhere] {
        let cfg = select();
        if cfg.uses_effects {
            return Err(limit(plan, target, "effect handlers need OCaml 5"));
        }
        let allocated = lay_out(plan, cfg, parking);
        if allocated.cfg.deepest <= LARGEST_FRAME {
            return Ok(allocated);
        }
    }
    Err(limit(plan, target, "its frame would be over 64 KiB"))
}

fn lay_out(plan: &Plan<'_>, mut cfg: Cfg, parking: Parking) -> Allocated {
    let order = Order::new(&mut cfg);
    cfg.prune(&order);
    (plan.runtime.machine().select)(&mut cfg, &order);
    cfg.options.stress = plan.options.stress;
    cfg.hoist(&order, plan.runtime.machine(), plan.headers_are_fixed());
    let order = park::park(&mut cfg, order, plan, parking);
    cfg.place_polls(&order);
    let source = plan.options.verify.then(|| cfg.clone());
    regalloc::allocate(&mut cfg, &order, plan.runtime);
    cfg.place_frame(plan.runtime);
    cfg.arrange();
    let selected = source.map(|cfg| Selected { cfg, order });
    Allocated { cfg, selected }
}

impl Allocated {
    /// Emits the graph, and checks it and its frame descriptors if that was asked for.
    pub(crate) fn emit(
        &self,
        plan: &Plan<'_>,
        target: Target,
        listed: bool,
    ) -> Result<MachineCode, Error> {
        let emit = || {
            (plan.runtime.machine().emit)(&self.cfg, plan.runtime, listed.then_some(plan.names()))
        };
        let Some(selected) = &self.selected else {
            return Ok(emit());
        };
        let wrong = |point, cause| Miscompilation {
            function: Named(target, plan.names()).to_string().into(),
            point,
            cause,
        };
        (self.cfg.verify()).map_err(|(block, it)| wrong(Point::start(block), Cause::Graph(it)))?;
        let code = emit();
        check::check(selected, &self.cfg, &code, plan.runtime)
            .map_err(|(point, it)| wrong(point, Cause::Allocation(it)))?;
        Ok(code)
    }
}

pub(crate) fn code(plan: &Plan<'_>, id: CodeId, listed: bool) -> Result<MachineCode, Error> {
    let target = Target::Code(id);
    let code = allocate(plan, target, || select::select(plan, id))?.emit(plan, target, listed)?;
    if code.bytes.len() > plan.runtime.machine().reach as usize {
        return Err(limit(
            plan,
            target,
            "its code is longer than a jump can span",
        ));
    }
    Ok(code)
}

pub(crate) fn stub(plan: &Plan<'_>, stub: Stub, listed: bool) -> Result<MachineCode, Error> {
    match stubs::graph(plan, stub) {
        Some(cfg) => allocate(plan, stub.into(), || cfg.clone())?.emit(plan, stub.into(), listed),
        None => Ok((plan.runtime.machine().stub)(
            stub,
            plan.runtime,
            listed.then_some(plan.names()),
        )),
    }
}

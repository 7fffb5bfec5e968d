//! Parks long-lived values in the heap where too many are live at once.
//!
//! Every safe point lists every live pointer, so N values that outlive N calls would cost N
//! squared, and a frame has room for only 8,000. Instead each run of such code makes itself a
//! block, an *area*, with a cell for each value. Pointers and numbers have separate areas. A cell
//! is emptied when its pointer dies, before the next safe point, unless the area dies too.

mod areas;
mod choose;
mod edges;
mod flow;
mod rewrite;
mod sets;

use windrow_ir::EntitySet;

use crate::cfg::{Builder, Cfg, Order};
use crate::plan::Plan;
use areas::Areas;
use flow::Flow;

/// Up to so many live values stay in the frame, where they are fastest.
const MOST_LIVE: usize = 256;

/// In code that runs once, the size of the descriptors matters sooner.
const MOST_LIVE_IF_RUN_ONCE: usize = 64;

/// Where some function is checked never to allocate, any other may be one that it calls. So there
/// values are parked only if the frame could not hold them.
const MOST_LIVE_IF_CHECKED: usize = 8000;

/// Where long-lived values are parked.
#[derive(Clone, Copy)]
pub(crate) enum Parking {
    WhereCrowded,
    Everywhere,
}

/// Gives the order of the graph as it leaves it.
pub(crate) fn park(cfg: &mut Cfg, order: Order, plan: &Plan<'_>, parking: Parking) -> Order {
    let most_live = match parking {
        Parking::Everywhere => 0,
        _ if cfg.options.reduce_code_size => MOST_LIVE_IF_RUN_ONCE,
        _ if plan.checks_allocation => MOST_LIVE_IF_CHECKED,
        _ => MOST_LIVE,
    };
    let mut reassigned = EntitySet::new();
    let locals = cfg.classes.keys().skip(cfg.locals.range().start);
    for local in locals.take(cfg.locals.range().len()) {
        reassigned.insert(local);
    }
    let stays = choose::stays(cfg, &order, &reassigned, most_live);
    if stays.is_empty() {
        return order;
    }
    edges::prepare(cfg, &order, &stays, &mut reassigned);
    let order = Order::new(cfg);
    let mut areas = Areas::new(cfg, stays);
    let flow = Flow::new(cfg, &order, &areas.cells, &reassigned);
    areas.place(cfg, &order, &flow);
    let out = Builder::resume(std::mem::take(cfg), plan.runtime);
    *cfg = rewrite::rewrite(out, &order, &areas, flow, &reassigned);
    Order::new(cfg)
}

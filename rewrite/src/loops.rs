//! Takes bounds checks, and work that never changes, out of inner loops.
//!
//! The first turn runs as it was written. At its end all that never changes has been computed, and a
//! few tests say whether the turns that are left stay in bounds. If so they run in a lean copy of the
//! loop. If not, the original takes one more turn. So nothing is ever computed early, or on a guess.

mod lean;
mod region;
mod unroll;
mod write;

use hashbrown::HashMap;
use rayon::prelude::*;
use windrow_ir::graph::Loops;
use windrow_ir::{Body, BodyBuilder, EntitySet, Program};
use windrow_runtime::Observers;

use self::lean::Lean;
use self::region::{Region, Survey};
use crate::copy::{Copier, is_roomy};
use crate::{Counts, Transformation};

/// Gives inner loops a copy without their bounds checks and invariant loads.
pub fn tighten_loops(program: &mut Program) -> Counts {
    let observers = Observers::of(program);
    let plan = |body: &Body, region: &Region| Lean::of(body, region, observers);
    rewrite(program, plan, |copier, out, region, lean, counts| {
        write::write(copier, out, region, lean);
        counts.add(Transformation::HoistedInvariant, lean.fixed.len());
        counts.add(Transformation::RemovedBoundsCheck, lean.checks.len());
    })
}

/// Writes out the turns of short loops, two deep, for [`simplify`](crate::simplify()) to fold.
pub fn unroll_loops(program: &mut Program) -> Counts {
    let is_roomy = is_roomy(program);
    let plan = |body: &Body, region: &Region| {
        unroll::turns(body, region).filter(|_| is_roomy || body.frequency(region.header()).is_hot())
    };
    let mut round = || {
        rewrite(program, plan, |copier, out, region, &turns, counts| {
            unroll::write(copier, out, region, turns);
            counts.note(Transformation::Unrolled);
        })
    };
    let mut counts = round();
    if counts[Transformation::Unrolled] > 0 {
        counts += round();
    }
    counts
}

/// Has `write` replace each inner loop for which there is a `plan`.
fn rewrite<Plan>(
    program: &mut Program,
    plan: impl Fn(&Body, &Region) -> Option<Plan> + Sync,
    write: impl Fn(&mut Copier, &mut BodyBuilder, &Region, &Plan, &mut Counts) + Sync,
) -> Counts {
    let rewrite = |body: &mut Body| {
        let order = body.reverse_postorder();
        let loops = Loops::of(body, &order).filter(Loops::exist)?;
        let regions = Survey::new(body, &order)
            .inner_loops(&order, &loops)
            .into_iter();
        let planned =
            regions.filter_map(|region| Some((region.header(), (plan(body, &region)?, region))));
        let plans = Some(planned.collect::<HashMap<_, _>>()).filter(|all| !all.is_empty())?;
        let (mut copier, mut out) = Copier::whole(body);
        let (mut counts, mut is_written) = (Counts::default(), EntitySet::new());
        for cont in order {
            if let Some((plan, region)) = plans.get(&cont) {
                write(&mut copier, &mut out, region, plan, &mut counts);
                region
                    .conts
                    .iter()
                    .for_each(|&it| _ = is_written.insert(it));
            } else if !is_written.contains(cont) {
                copier.start(&mut out, cont);
                copier.rest(&mut out, cont);
            }
        }
        *body = copier.finish(out);
        Some(counts)
    };
    let codes = program.codes.values_mut().into_slice().par_iter_mut();
    let all: Vec<_> = codes.filter_map(|code| rewrite(&mut code.body)).collect();
    let mut counts = Counts::default();
    all.into_iter().for_each(|own| counts += own);
    counts
}

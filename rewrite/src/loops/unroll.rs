//! Writes out each turn of a loop that has a small, constant number of them.

use windrow_ir::{Body, BodyBuilder, Comparison, IntKind, IntOp, Prim, Simple, Terminator};

use super::region::Region;
use super::write::copies;
use crate::copy::Copier;

const MOST_TURNS: i64 = 8;
/// The most that all of them may come to, before they are simplified.
const LARGEST: usize = 400;

/// The most turns that a `for` loop takes, if that is few enough.
pub(super) fn turns(body: &Body, region: &Region) -> Option<usize> {
    let (header, entrance) = (region.header(), region.entrance?);
    let definition = |operand: Simple| {
        let mut spine = region
            .spine
            .iter()
            .flat_map(|&it| &body[body.conts[it].bindings]);
        spine
            .find(|it| operand == it.var.into())
            .map(|it| (it.prim, &body[it.args]))
    };
    let turns = region.spine.iter().find_map(|&cont| {
        let Terminator::Switch(cases, Some(_)) = body.conts[cont].terminator else {
            return None;
        };
        let (Prim::IntTest(IntKind::Tagged, Comparison::Ne, _), &[Simple::Int(last), counter]) =
            definition(body[body.conts[cont].operands][0])?
        else {
            return None;
        };
        let at = body[body.conts[header].params]
            .iter()
            .position(|&it| counter == it.into())?;
        let [first, next] =
            [entrance, region.latch()].map(|from| body[body.conts[from].operands][at]);
        match (&body[cases], first, definition(next)?) {
            (
                [done],
                Simple::Int(first),
                (Prim::IntArith(_, IntOp::Add), &[from, Simple::Int(step @ (1 | -1))]),
            ) if from == counter && done.value == 0 && !region.members().contains(&done.target) => {
                Some((last - first) * step).filter(|more| (0..MOST_TURNS).contains(more))
            }
            _ => None,
        }
    })?;
    Some(turns as usize + 1).filter(|turns| turns * region.size <= LARGEST)
}

pub(super) fn write(copier: &mut Copier, out: &mut BodyBuilder, region: &Region, turns: usize) {
    copies(copier, out, region, turns, |copier, out, _| {
        region.conts[1..]
            .iter()
            .for_each(|&cont| copier.forget(cont));
        for &cont in &region.conts {
            copier.start(out, cont);
            // The last turn's way back leads to a continuation that stays invalid.
            if cont == region.header() {
                copier.forget(cont);
            }
            copier.rest(out, cont);
        }
        true
    });
}

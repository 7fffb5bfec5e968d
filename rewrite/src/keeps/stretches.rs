//! Stretches of a body that need no keep for a variable that is live all the way through them.
//!
//! Stepping over these keeps the cost near linear when many variables cross many calls.

use windrow_ir::{Body, Cont, SecondaryMap};

use super::{Place, only_raises};

/// A continuation that no forward edge passes by, in reverse postorder.
struct Cut {
    cont: Cont,
    /// The earliest cut from which every path comes here, without a loop, or else raises.
    stretch_start: usize,
    earlier_safe_points: usize,
}

pub(super) struct Stretches {
    cuts: Vec<Cut>,
    /// How many cuts lie at or before each continuation.
    passed: SecondaryMap<Cont, usize>,
}

impl Stretches {
    pub(super) fn new(
        body: &Body,
        order: &[Cont],
        places: &SecondaryMap<Cont, Place>,
        can_run: impl Fn(Cont) -> bool,
    ) -> Self {
        let goes_on = |&cont: &Cont| !only_raises(body, cont) || body.successors(cont).count() > 0;
        let mut positions = SecondaryMap::new();
        (order.iter().enumerate()).for_each(|(at, &cont)| positions[cont] = at);
        let (mut cuts, mut passed) = (Vec::<Cut>::new(), SecondaryMap::new());
        let (mut furthest, mut safe_points, mut is_plain) = (0, 0, false);
        for cont in order.iter().copied().filter(goes_on) {
            let (place, at) = (&places[cont], positions[cont]);
            if furthest <= at {
                let previous = cuts.last().filter(|_| is_plain && !place.is_loop_header);
                cuts.push(Cut {
                    cont,
                    stretch_start: previous.map_or(cuts.len(), |it| it.stretch_start),
                    earlier_safe_points: safe_points,
                });
                is_plain = true;
            }
            passed[cont] = cuts.len();
            safe_points += place.safe_points.len() + usize::from(place.follows_safe_point);
            let targets = || {
                body.successors(cont)
                    .filter(goes_on)
                    .map(|it| positions[it])
            };
            furthest = targets().fold(furthest, usize::max);
            is_plain &= !place.is_loop_header && can_run(cont) && targets().min() > Some(at);
        }
        Self { cuts, passed }
    }

    /// The start of the longest stretch that begins after `home` and ends at `cont`, and whether it
    /// has a safe point.
    pub(super) fn before(&self, cont: Cont, home: Cont) -> Option<(Cont, bool)> {
        let index = self.passed[cont].checked_sub(1)?;
        let end = &self.cuts[index];
        let first = end.stretch_start.max(self.passed[home]);
        (end.cont == cont && first < index).then(|| {
            let start = &self.cuts[first];
            (
                start.cont,
                start.earlier_safe_points < end.earlier_safe_points,
            )
        })
    }
}

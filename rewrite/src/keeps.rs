//! Places the [keeps](Body::keepers) that hold a value for as long as its variable is live.
//!
//! Later passes may then remove the variable's other uses, and need to know only that a keep is one.

mod stretches;

use rayon::prelude::*;
use windrow_ir::{
    Body, Callee, Cont, Destination, EntityRef, ExternId, Kind, Prim, Program, Role, SecondaryMap,
    Simple, Terminator, Var,
};
use windrow_runtime::Observers;

use self::stretches::Stretches;
use crate::copy::Copier;

/// Keeps every value alive until its last use, in a program that can tell when one dies.
///
/// [`rebuild`](crate::rebuild) does this for just the values that need it. Call this in its place
/// if other passes are to run first.
pub fn keep_alive(program: &mut Program) {
    if !Observers::of(program).sees_deaths {
        return;
    }
    let externs = &program.externs;
    let codes = program.codes.values_mut().into_slice().par_iter_mut();
    codes.for_each(|code| {
        let (old, order) = (&code.body, code.body.reverse_postorder());
        let keeps = Keeps::new(old, &order, |_| true, |_| true, |id| externs[id].removable);
        let (mut copier, mut out) = Copier::whole(old);
        for cont in order {
            copier.start(&mut out, cont);
            let bindings = &old[old.conts[cont].bindings];
            for at in 0..=bindings.len() {
                let kept = keeps.before(cont, at).map(|var| copier.operand(var.into()));
                kept.filter_map(Simple::var).for_each(|var| out.keep(var));
                bindings.get(at).map(|it| copier.binding(&mut out, it));
            }
            copier.terminator(&mut out, cont);
        }
        code.body = copier.finish(out);
    });
}

/// A place in a body: before the binding at this index, or else before the terminator.
type Point = (Cont, usize);

/// Where each keep goes, sorted.
#[derive(Default)]
pub(crate) struct Keeps(Vec<(Point, Var)>);

#[derive(Clone, Default)]
struct Place {
    predecessors: Vec<Cont>,
    /// The index of each binding that is a safe point.
    safe_points: Vec<usize>,
    /// Whether a call, a raise or a loop's poll comes just before it.
    follows_safe_point: bool,
    is_loop_header: bool,
    /// For the variable at hand: whether it is live on entry, and its last use here.
    live: Option<Var>,
    last_use: Option<(Var, usize)>,
}

impl Keeps {
    /// Keeps each variable that `holds` a watched value and is live across a safe point.
    pub(crate) fn new(
        body: &Body,
        order: &[Cont],
        holds: impl Fn(Var) -> bool,
        can_run: impl Fn(Cont) -> bool,
        is_removable: impl Fn(ExternId) -> bool,
    ) -> Self {
        let (mut uses, mut definitions) = (
            Vec::new(),
            SecondaryMap::<Var, Point>::with_default((Body::ENTRY, 0)),
        );
        for &cont in order {
            let (continuation, bindings) = (&body.conts[cont], &body[body.conts[cont].bindings]);
            body[continuation.params]
                .iter()
                .for_each(|&var| definitions[var] = (cont, 0));
            (1..)
                .zip(bindings)
                .for_each(|(at, it)| definitions[it.var] = (cont, at));
            let lists = bindings
                .iter()
                .map(|it| it.args)
                .chain([continuation.operands]);
            for (at, list) in lists.enumerate() {
                let vars = body[list].iter().filter_map(|operand| operand.var());
                let held = vars.filter(|&var| body.vars[var] == Kind::Value && holds(var));
                uses.extend(held.map(|var| (var, (cont, at))));
            }
        }
        if uses.is_empty() {
            return Self::default();
        }
        uses.sort_unstable();
        // No pass takes an operand away from such a call.
        let is_firm = |(cont, at): Point| {
            at == body.conts[cont].bindings.len()
                && match body.conts[cont].terminator {
                    Terminator::Call(Callee::C(function), _) => !is_removable(function),
                    Terminator::Call(Callee::Method(_) | Callee::Effect(_), _) => true,
                    _ => false,
                }
        };
        let (mut places, mut keeps, mut range) = (places(body, order), Vec::new(), Vec::new());
        let stretches = Stretches::new(body, order, &places, &can_run);
        for uses in uses.chunk_by(|a, b| a.0 == b.0) {
            let (var, first) = (uses[0].0, keeps.len());
            let (home, made) = definitions[var];
            let mut crosses = find_range(&mut places, &stretches, uses, home, &mut range);
            // What a local holds has been live since it was stored.
            crosses |= (made.checked_sub(1)).is_some_and(|at| {
                matches!(body[body.conts[home].bindings][at].prim, Prim::LocalLoad(_))
            });
            for &cont in &range {
                let (place, end) = (&places[cont], body.conts[cont].bindings.len());
                let is_live = |next: Cont| places[next].live == Some(var);
                let last_use = place.last_use.filter(|it| it.0 == var).map_or(0, |it| it.1);
                let goes_on = body.successors(cont).any(is_live);
                let (from, to) = (
                    if cont == home { made } else { 0 },
                    if goes_on { end } else { last_use },
                );
                let next = place.safe_points.partition_point(|&at| at < from);
                crosses |= cont != home && place.follows_safe_point
                    || place.safe_points.get(next).is_some_and(|&at| at < to);

                // The uses that follow may turn out never to be reached, and go.
                if cont != home
                    && (place.is_loop_header || place.follows_safe_point && !can_run(cont))
                {
                    keeps.push(((cont, 0), var));
                }
                let is_switch = matches!(body.conts[cont].terminator, Terminator::Switch(..));
                let dies = |next| {
                    !is_live(next) && !only_raises(body, next) || is_switch && !can_run(next)
                };
                if goes_on && body.successors(cont).any(dies) || !goes_on && !is_firm((cont, to)) {
                    keeps.push(((cont, to), var));
                }
            }
            if !crosses {
                keeps.truncate(first);
            }
        }
        keeps.sort_unstable();
        keeps.dedup();
        Self(keeps)
    }

    /// The variables to keep before the binding at an index, or after the last.
    #[inline]
    pub(crate) fn before(&self, cont: Cont, at: usize) -> impl Iterator<Item = Var> {
        let rest = self.0[self.0.partition_point(|keep| keep.0 < (cont, at))..].iter();
        rest.take_while(move |keep| keep.0 == (cont, at))
            .map(|keep| keep.1)
    }
}

/// Such an arm is that of a failed check, on whose way any number of variables die.
fn only_raises(body: &Body, cont: Cont) -> bool {
    let continuation = &body.conts[cont];
    continuation.role != Role::Handler
        && matches!(
            continuation.terminator,
            Terminator::Raise(_) | Terminator::Invalid
        )
}

fn places(body: &Body, order: &[Cont]) -> SecondaryMap<Cont, Place> {
    let mut places = SecondaryMap::<Cont, Place>::with_capacity(body.conts.len());
    let mut is_seen = vec![false; body.conts.len()];
    for &cont in order {
        let continuation = &body.conts[cont];
        is_seen[cont.index()] = true;
        let bindings = body[continuation.bindings].iter().enumerate();
        let place = &mut places[cont];
        place.safe_points = bindings
            .filter(|it| it.1.prim.is_safepoint())
            .map(|it| it.0)
            .collect();
        place.follows_safe_point |= continuation.role == Role::Handler;
        let is_call = matches!(
            continuation.terminator,
            Terminator::Call(_, Destination::Cont(_))
        );
        for next in body.successors(cont) {
            let place = &mut places[next];
            place.predecessors.push(cont);
            place.is_loop_header |= is_seen[next.index()];
            place.follows_safe_point |= is_call || place.is_loop_header;
        }
    }
    places
}

/// Lists the continuations in which a variable is live, starting with its home, but for whole
/// stretches. Says whether any of those has a safe point.
fn find_range(
    places: &mut SecondaryMap<Cont, Place>,
    stretches: &Stretches,
    uses: &[(Var, Point)],
    home: Cont,
    range: &mut Vec<Cont>,
) -> bool {
    let var = uses[0].0;
    range.clear();
    range.push(home);
    let (mut work, mut crosses) = (Vec::new(), false);
    for &(_, (cont, at)) in uses {
        places[cont].last_use = Some((var, at));
        work.push(cont);
    }
    while let Some(cont) = work.pop() {
        if cont != home && places[cont].live.replace(var) != Some(var) {
            range.push(cont);
            let (start, has_safe_point) = stretches.before(cont, home).unwrap_or((cont, false));
            crosses |= has_safe_point;
            if start == cont || places[start].live.replace(var) != Some(var) {
                work.extend(&places[start].predecessors);
            }
        }
    }
    crosses
}

//! Where the box of a number may be made, and which boxes a new one cannot stand for.

use windrow_ir::graph::Loops;
use windrow_ir::{Cont, EntitySet, Prim, SecondaryMap, Var};

use crate::sections::{Event, Sections};
use crate::simplify::draft::{Draft, Exit, Jumps};
use crate::simplify::shared::Shared;

/// A place in a draft: before the binding at this index, or else before the exit.
pub(super) type Point = (Cont, usize);

/// How many dominators are tried for a point outside every section.
const LONGEST_CLIMB: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    Unbox,
    Jump,
    Keep,
    /// It needs the box itself.
    Boxed,
}

/// Visits each use of a variable by live code.
fn uses(draft: &Draft, live: &EntitySet<Var>, mut visit: impl FnMut(Var, Point, Use)) {
    for &block in &draft.order {
        let bindings = draft.bindings(block);
        for (at, &user) in bindings
            .iter()
            .enumerate()
            .filter(|it| live.contains(*it.1))
        {
            let usage = match draft.vars[user].prim {
                Some(Prim::Unbox(_)) => Use::Unbox,
                _ if draft.is_keep(user) => Use::Keep,
                _ => Use::Boxed,
            };
            let vars = draft[draft.vars[user].args]
                .iter()
                .filter_map(|arg| arg.var());
            vars.for_each(|var| visit(var, (block, at), usage));
        }
        for (index, operand) in draft[draft.blocks[block].operands].iter().enumerate() {
            let usage = match draft.blocks[block].exit {
                Exit::Jump(target, _) if !live.contains(draft.params(target)[index]) => continue,
                Exit::Jump(..) => Use::Jump,
                _ => Use::Boxed,
            };
            operand
                .var()
                .into_iter()
                .for_each(|var| visit(var, (block, bindings.len()), usage));
        }
    }
}

/// Finds the points at which boxes may be made.
struct Placer<'a> {
    draft: &'a Draft,
    is_interruptible: bool,
    /// The last point that comes before all of a variable's users.
    latest: SecondaryMap<Var, Option<Point>>,
    loops: Option<Loops>,
    sections: Sections,
}

impl<'a> Placer<'a> {
    /// Only the bindings that `remain` can end a section, and only `counted` uses need a box.
    fn new(
        shared: &Shared,
        draft: &'a Draft,
        live: &EntitySet<Var>,
        remains: impl Fn(Prim) -> bool,
        is_counted: impl Fn(Var, Use) -> bool,
    ) -> Self {
        let mut latest = SecondaryMap::<Var, Option<Point>>::new();
        uses(draft, live, |var, point, usage| {
            if is_counted(var, usage) {
                latest[var] = Some(latest[var].map_or(point, |other| {
                    let block = draft.common_dominator(other.0, point.0);
                    let here = [other, point].into_iter().filter(|it| it.0 == block);
                    here.min().unwrap_or(end(draft, block))
                }));
            }
        });
        let events = |block: Cont| {
            let prim = |&var: &Var| {
                draft.vars[var]
                    .prim
                    .filter(|&prim| live.contains(var) && remains(prim))
            };
            let last = match draft.blocks[block].exit {
                Exit::Call(callee, _) => Event::of_call(callee),
                _ => Event::Nothing,
            };
            let prims = draft.bindings(block).iter().map(prim);
            prims
                .map(|prim| prim.map_or(Event::Nothing, Event::of))
                .chain([last])
                .collect()
        };
        let successors = |block| draft.successors(block);
        Self {
            draft,
            is_interruptible: shared.observers.interrupts,
            latest,
            loops: Loops::new(&draft.order, successors).if_reducible(),
            sections: match shared.observers.interrupts {
                true => Sections::new(&draft.order, successors, events),
                false => Sections::default(),
            },
        }
    }

    /// The lowest point above all of a box's users, but in no loop that its contents are outside
    /// of, and in no section. There is none if it had best be made where it is defined.
    fn place(&self, var: Var) -> Option<Point> {
        let (draft, latest) = (self.draft, self.latest[var]?);
        let home = draft.vars[var].home;
        let around = self.loops.as_ref()?.around(latest.0);
        let entered = around.take_while(|&header| !draft.dominates(header, home));
        let (block, at) = entered
            .last()
            .map_or(latest, |header| end(draft, draft.parent(header)));
        // Made early, a box may itself split a load from a store that ocamlopt leaves together.
        let late = self.is_interruptible.then_some((block, at));
        let above = std::iter::successors(Some(block), |&block| Some(draft.parent(block)));
        let starts = above.take_while(|&block| block != home).take(LONGEST_CLIMB);
        let mut points = late.into_iter().chain(starts.map(|block| (block, 0)));
        points.find(|&(block, at)| !self.sections.contains(block, at))
    }
}

fn end(draft: &Draft, block: Cont) -> Point {
    (block, draft.bindings(block).len())
}

/// Those of some parameters of joins that must get their boxes from their inputs: a new box would
/// be a safe point in a section, or a copy of what may be watched.
pub(super) fn irreplaceable(
    shared: &Shared,
    draft: &Draft,
    jumps: &Jumps,
    live: &EntitySet<Var>,
    params: impl Iterator<Item = Var>,
) -> Vec<Var> {
    if !shared.observers.interrupts && !shared.observers.sees_any_death {
        return Vec::new();
    }
    let is_other = |prim| !matches!(prim, Prim::Box(_));
    let needs_box = |var, usage| usage != Use::Unbox && draft.is_join_parameter(var);
    let placer = Placer::new(shared, draft, live, is_other, needs_box);
    let around = |block| {
        placer
            .loops
            .iter()
            .flat_map(move |loops| loops.around(block))
    };
    let [mut kept, mut handed_on, mut handed_on_in_loop] = [(); 3].map(|()| EntitySet::new());
    // Whether a block is in the loop that makes a variable afresh on each turn.
    let shares_loop = |var: Var, block: Cont| {
        let header = around(draft.vars[var].home).next();
        header.is_some_and(|header| around(block).any(|other| other == header))
    };
    uses(draft, live, |var, (block, _), usage| match usage {
        Use::Keep => _ = kept.insert(var),
        Use::Boxed => {
            handed_on.insert(var);
            if shares_loop(var, block) {
                handed_on_in_loop.insert(var);
            }
        }
        Use::Unbox | Use::Jump => {}
    });
    let has_identity = |(from, at): (Cont, usize)| {
        draft.operands[at].var().is_some_and(|var| {
            let is_local =
                draft.is_join_parameter(var) || matches!(draft.vars[var].prim, Some(Prim::Box(_)));
            let earlier = if shares_loop(var, from) {
                &handed_on_in_loop
            } else {
                &handed_on
            };
            !is_local || kept.contains(var) && earlier.contains(var)
        })
    };
    params
        .filter(|&param| {
            placer.sections.contains(draft.vars[param].home, 0)
                && placer.latest[param].is_some()
                && placer.place(param).is_none()
                || shared.observers.sees_any_death && jumps.inputs(draft, param).any(has_identity)
        })
        .collect()
}

/// Where to make each box that does not stay where it is, sorted.
pub(super) fn sink(shared: &Shared, draft: &Draft, live: &EntitySet<Var>) -> Vec<(Point, Var)> {
    let is_box =
        |var: Var| matches!(draft.vars[var].prim, Some(Prim::Box(_))) && live.contains(var);
    let boxes: Vec<Var> = draft.vars.keys().filter(|&var| is_box(var)).collect();
    if boxes.is_empty() {
        return Vec::new();
    }
    let placer = Placer::new(shared, draft, live, |_| true, |var, _| is_box(var));
    // A weak pointer shows a value's age too, so one that is kept is made no later.
    let mut kept = EntitySet::new();
    if shared.observers.sees_any_death {
        uses(draft, live, |var, _, usage| {
            _ = usage == Use::Keep && kept.insert(var)
        });
    }
    let place = |var: Var| {
        let home = draft.vars[var].home;
        // The box of a parameter is among no block's bindings.
        let is_bound = draft.bindings(home).binary_search(&var).is_ok();
        let later = placer
            .place(var)
            .filter(|_| !(is_bound && kept.contains(var)));
        Some((later.or((!is_bound).then_some((home, 0)))?, var))
    };
    let mut moved: Vec<_> = boxes.into_iter().filter_map(place).collect();
    moved.sort_unstable();
    moved
}

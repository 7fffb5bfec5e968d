//! Finds the inner loops that can be copied.

use std::collections::BTreeMap;

use windrow_ir::graph::Loops;
use windrow_ir::stamp::Frequency;
use windrow_ir::{Body, Cont, Dominators, Effects, SecondaryMap, Simple, Terminator, Var};

/// The most bindings and continuations of a loop that is copied.
const LARGEST: usize = 200;
/// The most bindings of a way out that is copied with it.
const LONGEST_EXIT: usize = 3;

/// A loop with one way back to its header, and no handler of its own.
pub(super) struct Region {
    /// The loop in reverse postorder, and then the short ways out that only it leads to.
    pub(super) conts: Vec<Cont>,
    /// How many of those are the loop's.
    inside: usize,
    /// Those that every full turn runs, from the header to the one that jumps back.
    pub(super) spine: Vec<Cont>,
    /// If later code uses its variables: those, and the one continuation that it leaves by.
    pub(super) results: Option<(Vec<Var>, Cont)>,
    /// The one jump into it, if that is the only way in.
    pub(super) entrance: Option<Cont>,
    pub(super) size: usize,
}

impl Region {
    pub(super) fn header(&self) -> Cont {
        self.conts[0]
    }

    pub(super) fn latch(&self) -> Cont {
        self.spine[self.spine.len() - 1]
    }

    pub(super) fn members(&self) -> &[Cont] {
        &self.conts[..self.inside]
    }

    pub(super) fn has_one_use(&self, body: &Body, var: Var) -> bool {
        let uses = self.conts.iter().flat_map(|&it| used(body, it));
        uses.filter(|&it| it == var).count() == 1
            && !self.results.iter().any(|it| it.0.contains(&var))
    }
}

pub(super) fn defined(body: &Body, cont: Cont) -> impl Iterator<Item = Var> + '_ {
    let bound = body[body.conts[cont].bindings].iter().map(|it| it.var);
    body[body.conts[cont].params].iter().copied().chain(bound)
}

fn used(body: &Body, cont: Cont) -> impl Iterator<Item = Var> + '_ {
    let lists = body[body.conts[cont].bindings].iter().map(|it| it.args);
    (lists
        .chain([body.conts[cont].operands])
        .flat_map(|list| &body[list]))
    .filter_map(|it: &Simple| it.var())
}

pub(super) struct Survey<'a> {
    body: &'a Body,
    dominators: Dominators,
    entries: SecondaryMap<Cont, usize>,
    uses: SecondaryMap<Var, usize>,
}

impl<'a> Survey<'a> {
    pub(super) fn new(body: &'a Body, order: &[Cont]) -> Self {
        let (mut entries, mut uses) = (SecondaryMap::new(), SecondaryMap::new());
        for &cont in order {
            body.successors(cont).for_each(|next| entries[next] += 1);
            used(body, cont).for_each(|var| uses[var] += 1);
        }
        Self {
            body,
            dominators: Dominators::new(body),
            entries,
            uses,
        }
    }

    pub(super) fn inner_loops(&self, order: &[Cont], loops: &Loops) -> Vec<Region> {
        let mut members = BTreeMap::<Cont, Vec<Cont>>::new();
        for &cont in order {
            if let Some(header) = loops.around(cont).next() {
                members.entry(header).or_default().push(cont);
            }
        }
        for &header in order.iter().filter(|&&it| loops.is_header(it)) {
            loops
                .around(header)
                .nth(1)
                .and_then(|outer| members.remove(&outer));
        }
        members
            .into_values()
            .filter_map(|conts| self.region(conts, loops))
            .collect()
    }

    fn region(&self, mut conts: Vec<Cont>, loops: &Loops) -> Option<Region> {
        let (body, header, inside) = (self.body, conts[0], conts.len());
        let size = conts
            .iter()
            .map(|&it| 1 + body.conts[it].bindings.len())
            .sum();
        let frequency = body.frequency(header);
        let changes_handler =
            |cont: &Cont| matches!(body.conts[*cont].terminator, Terminator::Jump(_, Some(_)));
        if size > LARGEST
            || conts.iter().any(changes_handler)
            || frequency != Frequency::UNKNOWN && !frequency.is_hot()
        {
            return None;
        }
        let mut latches = conts
            .iter()
            .filter(|&&it| body.successors(it).any(|next| next == header));
        let latch = *latches.next().filter(|_| latches.next().is_none())?;
        if body.conts[latch].terminator != Terminator::Jump(header, None) {
            return None;
        }
        let spine = conts
            .iter()
            .copied()
            .filter(|&it| self.dominators.dominates(it, latch))
            .collect();

        let is_short = |&exit: &Cont| {
            let data = &body.conts[exit];
            data.bindings.len() <= LONGEST_EXIT
                && body[data.bindings]
                    .iter()
                    .all(|it| it.prim.effects() != Effects::Arbitrary)
                && match data.terminator {
                    Terminator::Jump(next, None) => !loops.is_header(next),
                    _ => body.successors(exit).next().is_none(),
                }
        };
        let own = self
            .exits(&conts)
            .into_iter()
            .filter(|&(exit, edges)| edges == self.entries[exit]);
        conts.extend(own.map(|it| it.0).filter(is_short));

        let mut outside: BTreeMap<_, _> = (conts.iter().flat_map(|&it| defined(body, it)))
            .map(|var| (var, self.uses[var]))
            .collect();
        for var in conts.iter().flat_map(|&it| used(body, it)) {
            outside.entry(var).and_modify(|uses| *uses -= 1);
        }
        outside.retain(|_, uses| *uses > 0);
        let results = match Vec::from_iter(self.exits(&conts))[..] {
            _ if outside.is_empty() => None,
            [(exit, edges)] if edges == self.entries[exit] => {
                Some((outside.into_keys().collect(), exit))
            }
            _ => return None,
        };
        let jumps_in = |&it: &Cont| {
            self.entries[header] == 2
                && matches!(body.conts[it].terminator, Terminator::Jump(to, _) if to == header)
        };
        Some(Region {
            entrance: self.dominators.parent(header).filter(jumps_in),
            conts,
            inside,
            spine,
            results,
            size,
        })
    }

    /// Where some continuations lead, beyond themselves, and by how many edges.
    fn exits(&self, conts: &[Cont]) -> BTreeMap<Cont, usize> {
        let mut exits = BTreeMap::new();
        let next = conts.iter().flat_map(|&it| self.body.successors(it));
        (next.filter(|it| !conts.contains(it)))
            .for_each(|exit| *exits.entry(exit).or_default() += 1);
        exits
    }
}

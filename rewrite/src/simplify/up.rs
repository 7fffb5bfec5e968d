//! The upward pass: what only the whole draft shows. It ends in a finished body.

mod boxes;
mod emit;
mod numbers;
mod thread;

use windrow_ir::{Body, Effects, EntityRef, EntitySet, Kind, Prim, Simple, Var};

use super::draft::{Draft, Exit, Jumps};
use super::shared::{Additions, Shared};
use crate::Transformation;
use crate::copy::Operands;

/// How often the parameters are searched for aliases. Going forwards finds those of a run of
/// loops, and going backwards those of a nest.
const ALIAS_ROUNDS: usize = 8;

/// The body, and whether walking it again would find more.
pub(super) fn finish(
    shared: &Shared,
    additions: &mut Additions,
    mut draft: Draft,
    is_last: bool,
) -> (Body, bool) {
    let threaded = if is_last {
        0
    } else {
        thread::thread(shared, additions, &mut draft)
    };
    additions
        .counts
        .add(Transformation::SpecialisedContinuation, threaded);
    let jumps = Jumps::of(&draft);
    let (aliased, has_news) = alias_parameters(&mut draft, &jumps);
    additions
        .counts
        .add(Transformation::ParameterAlias, aliased);
    let mut live = required(&mut draft, &jumps);
    // Threading leaves the dominators stale, and a further round follows it.
    let mut moved = Vec::new();
    if threaded == 0 {
        let unboxed = numbers::unbox(shared, additions, &mut draft, &jumps, &live);
        additions.counts.add(Transformation::UnboxedNumber, unboxed);
        if unboxed > 0 {
            live = required(&mut draft, &jumps);
        }
        moved = boxes::sink(shared, &draft, &live);
    }
    let body = emit::emit(shared, additions, &draft, &live, &moved);
    (body, threaded > 0 || has_news)
}

impl Draft {
    fn is_join_parameter(&self, var: Var) -> bool {
        self.vars[var].prim.is_none() && self.blocks[self.vars[var].home].is_join
    }

    fn join_parameters(&self) -> impl DoubleEndedIterator<Item = Var> + '_ {
        let joins = self
            .order
            .iter()
            .filter(|&&block| self.blocks[block].is_join);
        joins.flat_map(|&block| self.params(block)).copied()
    }

    fn substitute(&mut self, replacement: impl Fn(Var) -> Option<Simple>) {
        for operand in &mut self.operands {
            while let Some(new) = operand.var().and_then(&replacement) {
                *operand = new;
            }
        }
    }
}

/// Replaces each parameter that is always one other value. Gives their number, and whether
/// something is known of one of those values.
fn alias_parameters(draft: &mut Draft, jumps: &Jumps) -> (usize, bool) {
    let mut aliases: Vec<Option<Simple>> = Vec::new();
    let (mut count, mut has_news) = (0, false);
    let mut params: Vec<Var> = draft.join_parameters().collect();
    for _ in 0..ALIAS_ROUNDS {
        let before = count;
        for &param in &params {
            let alias = |var: Var| aliases.get(var.index()).copied().flatten();
            let resolved = |operand: Simple| {
                std::iter::successors(Some(operand), |next| alias(next.var()?)).last()
            };
            let inputs = jumps
                .inputs(draft, param)
                .filter_map(|(_, at)| resolved(draft.operands[at]));
            let mut inputs = inputs.filter(|&input| input != param.into());
            let only = inputs
                .next()
                .filter(|&first| inputs.all(|other| other == first));
            if let Some(only) = only {
                aliases.resize(draft.vars.len(), None);
                aliases[param.index()] = Some(only);
                count += 1;
                has_news |= !matches!(only, Simple::Poison(_))
                    && only.var().is_none_or(|var| {
                        draft.vars[var]
                            .prim
                            .is_some_and(|prim| prim.effects() == Effects::Generative)
                    });
            }
        }
        if count == before {
            break;
        }
        params.retain(|param| aliases[param.index()].is_none());
        params.reverse();
    }
    if count > 0 {
        // A nest leaves a chain as long as it is deep. An alias comes earlier, so one pass does.
        for param in draft.join_parameters() {
            let further = aliases[param.index()].and_then(|alias| aliases[alias.var()?.index()]);
            aliases[param.index()] = further.or(aliases[param.index()]);
        }
        draft.substitute(|var| aliases.get(var.index()).copied().flatten());
    }
    (count, has_news)
}

/// The variables that effects, terminators and keeps depend on.
fn required(draft: &mut Draft, jumps: &Jumps) -> EntitySet<Var> {
    let mut live = EntitySet::with_capacity(draft.vars.len());
    let (mut work, mut keeps) = (Vec::new(), Vec::new());
    for &block in &draft.order {
        for &var in draft.bindings(block) {
            match draft.vars[var].prim {
                _ if draft.is_keep(var) => keeps.push(var),
                Some(prim) if prim.effects() == Effects::Arbitrary => work.push(var.into()),
                _ => {}
            }
        }
        if !matches!(draft.blocks[block].exit, Exit::Jump(..)) {
            work.extend_from_slice(&draft[draft.blocks[block].operands]);
        }
        require(draft, jumps, &mut work, &mut live);
    }
    for &keep in &keeps {
        let contents = contents(draft, &live, &draft[draft.vars[keep].args]);
        work.extend((!contents.is_empty()).then_some(Simple::Var(keep)));
        draft.vars[keep].args = draft.pool(&contents);
    }
    require(draft, jumps, &mut work, &mut live);
    live
}

fn require(draft: &Draft, jumps: &Jumps, work: &mut Vec<Simple>, live: &mut EntitySet<Var>) {
    while let Some(operand) = work.pop() {
        let Some(var) = operand.var().filter(|&var| live.insert(var)) else {
            continue;
        };
        if draft.is_join_parameter(var) {
            work.extend(jumps.inputs(draft, var).map(|(_, at)| draft.operands[at]));
        } else {
            work.extend_from_slice(&draft[draft.vars[var].args]);
        }
    }
}

/// What to keep in place of these values. An allocation that has no other use has reached no
/// watcher, so only its contents matter.
fn contents(draft: &Draft, live: &EntitySet<Var>, values: &[Simple]) -> Operands {
    /// Beyond this many steps, it is cheaper to make the allocations.
    const LONGEST_SEARCH: usize = 32;
    let (mut work, mut found) = (Operands::from_slice(values), Operands::new());
    let mut steps = 0;
    while let Some(value) = work.pop() {
        let Some(var) = value
            .var()
            .filter(|&var| draft.vars[var].kind == Kind::Value)
        else {
            continue;
        };
        steps += 1;
        match draft.definition(value) {
            Some((
                Prim::MakeBlock(..)
                | Prim::MakeClosures(_)
                | Prim::ProjectFunction(..)
                | Prim::Box(_),
                parts,
            )) if !live.contains(var) && steps < LONGEST_SEARCH => work.extend_from_slice(parts),
            _ => found.push(value),
        }
    }
    found
}

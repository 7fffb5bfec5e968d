//! Passes numbers to joins and round loops without their boxes.

use hashbrown::HashMap;
use windrow_ir::{Cont, EntitySet, Kind, Number, Prim, SecondaryMap, Simple, StaticData, Var};

use crate::simplify::draft::{Draft, Jumps, Variable};
use crate::simplify::shared::{Additions, Shared};

/// Adds to `marked` all that the sorted edges lead to from it, within `allowed`.
fn spread(
    marked: &mut Vec<Var>,
    edges: &[(Var, Var)],
    allowed: impl Fn(Var) -> bool,
) -> EntitySet<Var> {
    let mut reached = EntitySet::new();
    while let Some(var) = marked.pop() {
        if allowed(var) && reached.insert(var) {
            let from = &edges[edges.partition_point(|edge| edge.0 < var)..];
            marked.extend(
                from.iter()
                    .take_while(|edge| edge.0 == var)
                    .map(|edge| edge.1),
            );
        }
    }
    reached
}

/// Unboxes each parameter that is read as a number, is sometimes given a new box, and is always
/// given something known to be such a box. Gives their number.
pub(super) fn unbox(
    shared: &Shared,
    additions: &Additions,
    draft: &mut Draft,
    jumps: &Jumps,
    live: &EntitySet<Var>,
) -> usize {
    // A value that has been unboxed has shown what it is.
    let mut unboxings = HashMap::<Var, Vec<(Var, Number)>>::new();
    let mut compared = Vec::new();
    for &var in draft.order.iter().flat_map(|&block| draft.bindings(block)) {
        match draft.definition(var.into()) {
            Some((Prim::Unbox(number), &[Simple::Var(boxed)])) => {
                unboxings.entry(boxed).or_default().push((var, number))
            }
            Some((Prim::PhysEqual, args)) => {
                compared.extend(args.iter().filter_map(|arg| arg.var()))
            }
            _ => {}
        }
    }
    if unboxings.is_empty() {
        return 0;
    }

    // Guess each parameter's kind from its readers, then withdraw the guesses that an input refutes.
    let mut guesses = SecondaryMap::<Var, Option<Number>>::new();
    let mut work: Vec<(Var, Number)> = (draft.join_parameters())
        .filter_map(|param| {
            Some((
                param,
                unboxings
                    .get(&param)?
                    .iter()
                    .find(|read| live.contains(read.0))?
                    .1,
            ))
        })
        .collect();
    let mut guessed = Vec::new();
    while let Some((param, number)) = work.pop() {
        if draft.is_join_parameter(param) && guesses[param].is_none() {
            guesses[param] = Some(number);
            guessed.push((param, number));
            work.extend(
                jumps
                    .inputs(draft, param)
                    .filter_map(|(_, at)| Some((draft.operands[at].var()?, number))),
            );
        }
    }
    let contents = |draft: &Draft, input: Simple, number: Number, from: Cont| match (
        input,
        draft.definition(input),
    ) {
        (_, Some((Prim::Box(boxed), contents))) => (boxed == number).then(|| contents[0]),
        (Simple::Poison(_), _) => Some(Simple::Poison(Kind::Naked(number))),
        (Simple::Symbol(symbol), _) => match *shared.data(additions, symbol) {
            StaticData::Boxed(boxed, bits) if boxed == number => Some(Simple::Naked(number, bits)),
            _ => None,
        },
        _ => {
            let is_before = |read: &&(Var, Number)| {
                read.1 == number && draft.dominates(draft.vars[read.0].home, from)
            };
            Some(
                unboxings
                    .get(&input.var()?)?
                    .iter()
                    .find(is_before)?
                    .0
                    .into(),
            )
        }
    };
    let (mut refuted, mut fresh) = (compared, Vec::new());
    refuted.extend(super::boxes::irreplaceable(
        shared,
        draft,
        jumps,
        live,
        guessed.iter().map(|it| it.0),
    ));
    let (mut forward, mut relied_on) = (Vec::new(), Vec::new());
    for &(param, number) in &guessed {
        for (from, at) in jumps.inputs(draft, param) {
            let input = draft.operands[at];
            let is_known = contents(draft, input, number, from).is_some();
            if matches!(draft.definition(input), Some((Prim::Box(_), _))) {
                fresh.push(param);
            }
            match input.var().filter(|&var| guesses[var] == Some(number)) {
                Some(var) => {
                    forward.push((var, param));
                    relied_on.extend((!is_known).then_some((var, param)));
                }
                None => refuted.extend((!is_known).then_some(param)),
            }
        }
    }
    forward.sort_unstable();
    relied_on.sort_unstable();
    let refuted = spread(&mut refuted, &relied_on, |_| true);
    let fresh = spread(&mut fresh, &forward, |var| !refuted.contains(var));
    let mut backward: Vec<_> = relied_on.iter().map(|&(var, param)| (param, var)).collect();
    backward.sort_unstable();
    let chosen = spread(
        &mut fresh.keys().filter(|&var| fresh.contains(var)).collect(),
        &backward,
        |_| true,
    );
    guessed.retain(|&(param, _)| chosen.contains(param));

    // The parameter keeps its id and changes its kind. Its other users get a box made from it.
    let mut inputs = Vec::new();
    for &(param, number) in &guessed {
        for (from, at) in jumps.inputs(draft, param) {
            let input = draft.operands[at];
            let is_unboxed = input
                .var()
                .is_some_and(|var| chosen.contains(var) && guesses[var] == Some(number));
            inputs.push((
                at,
                if is_unboxed {
                    input
                } else {
                    contents(draft, input, number, from).unwrap_or(input)
                },
            ));
        }
    }
    let (mut boxes, mut reads) = (HashMap::new(), HashMap::new());
    for &(param, number) in &guessed {
        let variable = Variable {
            prim: Some(Prim::Box(number)),
            ..draft.vars[param]
        };
        boxes.insert(param, draft.vars.push(variable));
        draft.vars[param].kind = Kind::Naked(number);
        let same = unboxings
            .get(&param)
            .into_iter()
            .flatten()
            .filter(|read| read.1 == number);
        reads.extend(same.map(|read| (read.0, param)));
    }
    draft.substitute(|var| boxes.get(&var).map(|&boxed| boxed.into()));
    inputs
        .into_iter()
        .for_each(|(at, input)| draft.operands[at] = input);
    draft.substitute(|var| reads.get(&var).map(|&param| param.into()));
    for &(param, _) in &guessed {
        draft.vars[boxes[&param]].args = draft.pool(&[param.into()]);
    }
    guessed.len()
}

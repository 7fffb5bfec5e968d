//! Specialises a join that only switches on a parameter: a jump that decides the switch goes
//! straight to its arm.

use hashbrown::HashMap;
use smallvec::SmallVec;
use windrow_ir::{Body, Cont, EntitySet, Prim, Simple, StaticData, Var, fold_portably};

use crate::simplify::draft::{Draft, Exit, Jumps, select};
use crate::simplify::shared::{Additions, Shared};

/// The most tests before such a switch.
const TEST_LIMIT: usize = 3;

/// A join, and the blocks that follow from it without a choice up to its switch.
struct Dispatch {
    join: Cont,
    last: Cont,
    tests: SmallVec<[Var; TEST_LIMIT]>,
    /// The arms under which its variables are used.
    users: SmallVec<[Cont; 2]>,
}

fn dispatch(draft: &Draft, entries: &[u32], join: Cont) -> Option<Dispatch> {
    let (mut last, mut tests) = (join, SmallVec::new());
    loop {
        for &var in draft.bindings(last) {
            let is_test = matches!(
                draft.vars[var].prim?,
                Prim::IsInt | Prim::GetTag | Prim::IntTest(..) | Prim::BooleanNot
            );
            (is_test && tests.len() < TEST_LIMIT).then(|| tests.push(var))?;
        }
        match draft.blocks[last].exit {
            Exit::Switch(..) => {
                return Some(Dispatch {
                    join,
                    last,
                    tests,
                    users: SmallVec::new(),
                });
            }
            Exit::Jump(next, None)
                if entries[next.as_u32() as usize] == 1 && draft.params(next).is_empty() =>
            {
                last = next
            }
            _ => return None,
        }
    }
}

/// Redirects what jumps it can, and gives their number.
pub(super) fn thread(shared: &Shared, additions: &Additions, draft: &mut Draft) -> usize {
    if draft.join_parameters().next().is_none() {
        return 0;
    }
    let mut entries = vec![0; draft.blocks.len()];
    let mut is_loop = EntitySet::new();
    let mut seen = EntitySet::new();
    for &block in &draft.order {
        seen.insert(block);
        for next in draft.successors(block) {
            entries[next.as_u32() as usize] += 1;
            if seen.contains(next) {
                is_loop.insert(next);
            }
        }
    }
    let joins = draft.order.iter().filter(|&&block| {
        draft.blocks[block].is_join && !draft.params(block).is_empty() && !is_loop.contains(block)
    });
    let mut dispatches: Vec<Dispatch> = joins
        .filter_map(|&join| dispatch(draft, &entries, join))
        .collect();
    if dispatches.is_empty() {
        return 0;
    }
    find_users(draft, &mut dispatches);

    let jumps = Jumps::of(draft);
    let mut count = 0;
    for dispatch in dispatches {
        let Exit::Switch(cases, default) = draft.blocks[dispatch.last].exit else {
            continue;
        };
        let scrutinee = draft[draft.blocks[dispatch.last].operands][0];
        // Under an arm that only the switch enters, its variables stay in scope.
        let is_safe = |arm: Cont| {
            dispatch
                .users
                .iter()
                .all(|&user| user != arm && !draft.blocks[user].is_join)
        };
        let mut changes = SmallVec::<[_; 4]>::new();
        for from in jumps.to(dispatch.join) {
            let Exit::Jump(_, trap) = draft.blocks[from].exit else {
                continue;
            };
            let params = draft.params(dispatch.join).iter().copied();
            let mut known: SmallVec<[_; 8]> = params
                .zip(draft[draft.blocks[from].operands].iter().copied())
                .collect();
            let value = |known: &[(Var, Simple)], operand: Simple| {
                known
                    .iter()
                    .find(|entry| operand == entry.0.into())
                    .map_or(operand, |entry| entry.1)
            };
            let block_tag = |operand| match (operand, draft.definition(operand)) {
                (_, Some((Prim::MakeBlock(tag, it), _))) => {
                    shared.has_fixed_header(tag, it).then_some(tag)
                }
                (Simple::Symbol(symbol), _)
                    if let StaticData::Block(tag, it, _) = *shared.data(additions, symbol) =>
                {
                    shared.has_fixed_header(tag, it).then_some(tag)
                }
                _ => None,
            };
            for &test in &dispatch.tests {
                let Some((prim, args)) = draft.definition(test.into()) else {
                    continue;
                };
                let args: SmallVec<[_; 2]> = args.iter().map(|&arg| value(&known, arg)).collect();
                let result = match (prim, block_tag(args[0])) {
                    (Prim::IsInt, Some(_)) => Some(Simple::boolean(false)),
                    (Prim::GetTag, Some(tag)) => Some(Simple::Int(tag.into())),
                    _ => fold_portably(prim, &args),
                };
                known.extend(result.map(|result| (test, result)));
            }
            let cases_here = &draft.cases[cases.range()];
            let arm = match value(&known, scrutinee) {
                Simple::Int(n) => select(cases_here, default, Some(n)),
                other if block_tag(other).is_some() => default,
                // The jump's own test can branch without becoming a value.
                other @ Simple::Var(var)
                    if dispatch.tests.is_empty()
                        && dispatch.users.is_empty()
                        && trap.is_none()
                        && cases_here.len() == 1
                        && draft.vars[var].prim.is_some() =>
                {
                    changes.push((from, Exit::Switch(cases, default), Some(other)));
                    None
                }
                _ => None,
            };
            changes.extend(
                arm.filter(|&arm| is_safe(arm))
                    .map(|arm| (from, Exit::Jump(arm, trap), None)),
            );
        }
        count += changes.len();
        for (from, exit, operand) in changes {
            draft.blocks[from].operands = draft.pool(operand.as_slice());
            draft.blocks[from].exit = exit;
        }
    }
    let mut reached = EntitySet::new();
    reached.insert(Body::ENTRY);
    let mut order = std::mem::take(&mut draft.order);
    order.retain(|&block| {
        reached.contains(block) && {
            draft
                .successors(block)
                .for_each(|next| _ = reached.insert(next));
            true
        }
    });
    draft.order = order;
    count
}

fn find_users(draft: &Draft, dispatches: &mut [Dispatch]) {
    let mut owners = HashMap::new();
    for (index, dispatch) in dispatches.iter().enumerate() {
        owners.extend(
            draft
                .params(dispatch.join)
                .iter()
                .chain(&dispatch.tests)
                .map(|&var| (var, index)),
        );
    }
    for &block in &draft.order {
        let runs = draft
            .bindings(block)
            .iter()
            .map(|&var| draft.vars[var].args);
        let operands = runs
            .chain([draft.blocks[block].operands])
            .flat_map(|run| &draft[run]);
        for &index in operands.filter_map(|operand| owners.get(&operand.var()?)) {
            let dispatch = &mut dispatches[index];
            let arm = draft.ancestor(block, dispatch.last, 1);
            if !draft.dominates(block, dispatch.last) && !dispatch.users.contains(&arm) {
                dispatch.users.push(arm);
            }
        }
    }
}

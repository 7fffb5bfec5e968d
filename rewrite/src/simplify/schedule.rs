//! The order in which functions are simplified: callees first, so that their true size is known.

use rayon::prelude::*;
use windrow_ir::graph::postorder;
use windrow_ir::{
    Callee, CodeId, EntityRef, EntitySet, Program, SecondaryMap, Simple, StaticData, Terminator,
};

pub(super) struct Schedule {
    /// Functions of one wave do not depend on each other, recursion aside.
    pub(super) waves: Vec<Vec<CodeId>>,
    /// How many other places name each function.
    pub(super) mentions: SecondaryMap<CodeId, u32>,
}

pub(super) fn schedule(program: &Program) -> Schedule {
    let bodies = program
        .codes
        .values()
        .as_slice()
        .par_iter()
        .map(|code| &code.body);
    // Each function's mentions, then the static closures' code that it may turn out to call.
    let named: Vec<(usize, Vec<CodeId>)> = bodies
        .map(|body| {
            let calls = body
                .conts
                .values()
                .filter_map(|cont| match cont.terminator {
                    Terminator::Call(Callee::Direct(target), _) => Some(target),
                    _ => None,
                });
            let made = body.sets.values().flat_map(|set| &set.functions);
            let mut named: Vec<_> = calls
                .chain(made.filter_map(|function| function.code))
                .collect();
            let mentioned = named.len();
            named.extend(body.operands().iter().filter_map(|operand| match *operand {
                Simple::Symbol(symbol)
                    if let StaticData::Closure(code) = program.symbols[symbol].data =>
                {
                    code
                }
                _ => None,
            }));
            (mentioned, named)
        })
        .collect();

    let mut mentions = SecondaryMap::new();
    for (id, (mentioned, named)) in program.codes.keys().zip(&named) {
        let others = named[..*mentioned].iter().filter(|&&other| other != id);
        others.for_each(|&other| mentions[other] += 1);
    }
    for definition in program.symbols.values() {
        if let StaticData::Closure(Some(code)) = definition.data {
            // Any number of calls may be found behind it.
            mentions[code] += 2;
        }
    }

    let mut waves: Vec<Vec<CodeId>> = Vec::new();
    let (mut seen, mut levels) = (EntitySet::new(), vec![None; named.len()]);
    let callees = |id: CodeId| named[id.index()].1.iter().copied();
    for id in postorder(program.codes.keys(), |id| seen.insert(id), callees) {
        let below = callees(id).filter_map(|callee| levels[callee.index()]);
        let level = below.max().map_or(0, |level: usize| level + 1);
        levels[id.index()] = Some(level);
        waves.resize_with(waves.len().max(level + 1), Vec::new);
        waves[level].push(id);
    }
    Schedule { waves, mentions }
}

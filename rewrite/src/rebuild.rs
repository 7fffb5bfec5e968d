//! The reaper's last step: rebuilds a program from the decisions.

mod binding;
mod body;
mod call;
mod convention;
mod garbage;
mod guess;

use rayon::prelude::*;
use windrow_analysis::Decisions;
use windrow_ir::{
    Body, BodyBuilder, CodeId, EntityRef, Kind, Mutability, Program, Simple, Static, StaticData,
    Symbol,
};
use windrow_runtime::{Observers, intrinsics};

use self::convention::Conventions;
use crate::copy::is_roomy;
use crate::{Counts, prune};

/// Removes what is dead, poisons what is never read, makes calls direct, and changes calling
/// conventions and representations, as far as `decisions` allow. They must be about `program`.
pub fn rebuild(program: &mut Program, decisions: &Decisions) -> Counts {
    let intrinsics = intrinsics(program);
    let conventions = Conventions::new(program, decisions);
    let observers = Observers::of(program);
    let is_roomy = is_roomy(program);
    let ids: Vec<CodeId> = program.codes.keys().collect();
    let bodies: Vec<Option<(Body, Counts)>> = (ids.par_iter().with_max_len(16))
        .map(|&id| {
            let is_live = decisions.analysis().is_live(id);
            is_live.then(|| {
                body::rebuild(
                    program,
                    decisions,
                    &conventions,
                    &intrinsics,
                    observers,
                    is_roomy,
                    id,
                )
            })
        })
        .collect();
    let mut counts = Counts::default();
    bodies
        .iter()
        .flatten()
        .for_each(|body| counts += body.1.clone());
    let codes = program.codes.values_mut().into_slice().par_iter_mut();
    codes.zip(bodies).zip(ids).for_each(|((code, body), id)| {
        // It can only be applied in part, for which its arity is enough.
        if body.is_none() && decisions.has_fixed_convention(id) {
            let mut shell = BodyBuilder::new(code.arguments().iter().map(|&it| code.body.vars[it]));
            shell.invalid();
            (code.body, code.takes_closure) = (shell.finish(), false);
            (code.name, code.location, code.zero_alloc) = Default::default();
            return;
        }
        // Dead code is left for `prune`, since nothing names it any more.
        code.body = body.unwrap_or_default().0;
        code.takes_closure = conventions[id].takes_closure;
        code.results = conventions[id].result_kinds.clone();
        code.is_tupled &= decisions.has_fixed_convention(id);
    });
    for (symbol, definition) in program.symbols.iter_mut() {
        rebuild_data(decisions, symbol, &mut definition.data);
    }
    for code in [None].into_iter().chain(program.codes.keys().map(Some)) {
        let unit = code.map(|code| program.codes[code].unit);
        program
            .symbols
            .push(Static::anonymous(unit, StaticData::Closure(code)));
    }
    prune(program);
    counts
}

/// The symbol that [`rebuild`] adds for a closure of this code which captures nothing.
fn static_closure(program: &Program, code: Option<CodeId>) -> Symbol {
    Symbol::new(program.symbols.len() + code.map_or(0, |code| code.index() + 1))
}

fn rebuild_data(decisions: &Decisions, symbol: Symbol, data: &mut StaticData) {
    let analysis = decisions.analysis();
    let node = analysis.nodes().symbol(symbol);
    match data {
        StaticData::Closure(code) if !decisions.is_called_indirectly(node) => *code = None,
        StaticData::Block(_, mutability, fields) if !fields.is_empty() => {
            if decisions.is_immutable(node) {
                *mutability = Mutability::Immutable;
            }
            let kind =
                if let Simple::Naked(number, _) | Simple::Poison(Kind::Naked(number)) = fields[0] {
                    Kind::Naked(number)
                } else {
                    Kind::Value
                };
            *fields = binding::block_fields(decisions, node, kind, fields.iter().copied()).to_vec();
        }
        _ => {}
    }
}

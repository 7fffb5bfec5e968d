//! Does the usual case of some of the runtime's functions inline, and calls them for the rest.

mod bigarray;
mod floats;
mod strings;

use rayon::prelude::*;
use windrow_ir::{
    Body, BodyBuilder, Callee, CodeId, Destination, EntityRef, Kind, Prim, PrimaryMap, Program,
    Role, Simple, Static, Symbol, Terminator,
};
use windrow_runtime::{Intrinsics, intrinsics};

use self::bigarray::{Bigarrays, Census};
use self::floats::Floats;
use self::strings::{Literals, Matches};
use crate::copy::{Copier, deliver};
use crate::{Counts, Transformation};

/// Compares integers, matches on strings and accesses Bigarrays, without calling C.
/// Accesses arrays of floats without boxing.
pub fn add_fast_paths(program: &mut Program) -> Counts {
    let intrinsics = intrinsics(program);
    let (census, literals) = rayon::join(
        || Census::of(program, &intrinsics),
        || Literals::of(program),
    );
    let symbols = &program.symbols;
    let codes = program.codes.values_mut().into_slice().par_iter_mut();
    let mut counts = Counts::default();
    let added = codes
        .enumerate()
        .map(|(id, code)| {
            expand(
                &intrinsics,
                &census,
                &literals,
                symbols,
                CodeId::new(id),
                &mut code.body,
            )
        })
        .sum();
    counts.add(Transformation::FastPath, added);
    counts
}

fn expand(
    intrinsics: &Intrinsics,
    census: &Census,
    literals: &Literals,
    symbols: &PrimaryMap<Symbol, Static>,
    id: CodeId,
    body: &mut Body,
) -> usize {
    let intrinsic = |terminator| match terminator {
        Terminator::Call(Callee::C(function), destination) => {
            Some((intrinsics[function]?, destination))
        }
        _ => None,
    };
    let (floats, matches) = (Floats::new(body), Matches::of(literals, body));
    if floats.accesses == 0
        && matches.roots.is_empty()
        && !body
            .conts
            .values()
            .any(|cont| intrinsic(cont.terminator).is_some())
    {
        return 0;
    }
    let (mut copier, mut out) = Copier::whole(body);
    let mut bigarrays = Bigarrays::new(census, intrinsics, symbols, id, body);
    let mut added = floats.accesses;
    for cont in body.reverse_postorder() {
        if matches.inner.contains(cont) {
            continue;
        }
        let continuation = &body.conts[cont];
        copier.start(&mut out, cont);
        for binding in &body[continuation.bindings] {
            floats.copy(&mut copier, &mut out, binding);
        }
        if let Some(found) = matches.roots.get(&cont) {
            out.stamp(copier.terminator_stamp(cont));
            found.search(&mut copier, &mut out);
            added += 1;
            continue;
        }
        if let Some((intrinsic, destination)) = intrinsic(continuation.terminator) {
            let operands = copier.operands(&body[continuation.operands]);
            let destination = copier.destination(&mut out, destination);
            out.stamp(copier.terminator_stamp(cont));
            if bigarrays.expand(&mut out, cont, &operands, destination) {
                added += 1;
                continue;
            }
            if let Some(prim) = intrinsic.on_numbers(Kind::Value)
                && !operands
                    .iter()
                    .any(|operand| matches!(operand, Simple::Symbol(_)))
            {
                compare_integers(&mut out, prim, &operands, destination);
                added += 1;
            }
        }
        copier.terminator(&mut out, cont);
    }
    *body = copier.finish(out);
    added
}

/// Leaves the builder in the continuation for other values.
fn compare_integers(
    out: &mut BodyBuilder,
    prim: Prim,
    operands: &[Simple],
    destination: Destination,
) {
    let otherwise = out.declare(Role::Normal, []);
    for &operand in operands {
        let (is_int, next) = (
            out.bind(Prim::IsInt, &[operand]),
            out.declare(Role::Normal, []),
        );
        out.branch(is_int.into(), next, otherwise);
        out.start(next);
    }
    let result = out.bind(prim, operands);
    deliver(out, &[result.into()], destination);
    out.start(otherwise);
}

//! Makes a program count how often it enters each continuation.

use windrow_ir::{
    ArgumentUse, Body, Buffer, Callee, Convention, EntityRef, Extern, IntKind, IntOp, Kind,
    Outcome, Prim, Program, Simple, Static, StaticData, Width,
};

use crate::copy::Copier;

/// The C function that an instrumented program calls first, with its profile and the lengths of
/// the table and of the whole. `Toolchain::link` supplies it.
#[doc(hidden)]
pub const PROFILE_START: &str = "windrow_profile_start";

/// Makes a program write a [`Profile`](super::Profile) when it exits. It comes before any pass.
pub fn instrument(program: &mut Program) {
    let mut bytes = super::table(program);
    let mut next = bytes.len();
    let conts = program.codes.values().map(|code| code.body.conts.len());
    bytes.resize(next + 8 * conts.sum::<usize>(), 0);
    let [table, whole] = [next, bytes.len()].map(|length| Simple::Int(length as i64));
    let data = Static::anonymous(None, StaticData::String(bytes));
    let profile = Simple::Symbol(program.symbols.push(data));
    let start = program.externs.push(Extern {
        name: PROFILE_START.into(),
        convention: Convention::NoAlloc,
        params: vec![(Kind::Value, ArgumentUse::Shallow); 3],
        result: Kind::Value,
        outcome: Outcome::Int,
        removable: false,
    });
    let first = program.units.values().next().map(|unit| unit.init);
    for (id, code) in program.codes.iter_mut() {
        let old = &code.body;
        let (mut copier, mut out) = Copier::whole(old);
        for cont in old.reverse_postorder() {
            copier.start(&mut out, cont);
            if (Some(id), cont) == (first, Body::ENTRY) {
                out.call_then(Callee::C(start), &[profile, table, whole], Kind::Value);
            }
            let at = Simple::Int((next + 8 * cont.index()) as i64);
            let count = out.bind(Prim::BufferLoad(Buffer::Bytes, Width::W64), &[profile, at]);
            let add = Prim::IntArith(IntKind::Int64, IntOp::Add);
            let count = out.bind(add, &[count.into(), IntKind::Int64.constant(1)]);
            let store = Prim::BufferSet(Buffer::Bytes, Width::W64);
            out.bind(store, &[profile, at, count.into()]);
            copier.rest(&mut out, cont);
        }
        next += 8 * old.conts.len();
        code.body = copier.finish(out);
    }
}

//! Makes a program note where it has been, to hold an analysis to real runs.

use windrow_ir::{
    ArgumentUse, Body, BodyBuilder, Callee, Convention, EntityRef, Extern, Kind, Number, Outcome,
    Prim, Program, RawOp, Simple, Static, StaticData,
};

use crate::copy::Copier;

/// The size of each mark.
pub const MARK_BYTES: usize = 4;

/// Where the file is mapped, far from all that Linux places by itself.
const ADDRESS: usize = 1 << 45;

const WORD: Kind = Kind::Naked(Number::Nativeint);

fn word(n: usize) -> Simple {
    Simple::Naked(Number::Nativeint, n as u64)
}

/// Makes each continuation of each function, in order, set a mark of its own in the file at `path`.
/// The file is shared, so that it gathers the marks of many processes, however they end.
pub fn mark_entered(program: &mut Program, path: &[u8]) {
    let count: usize = program
        .codes
        .values()
        .map(|code| code.body.conts.len())
        .sum();
    let (first_unit, mut address) = (program.units.values().next().map(|unit| unit.init), ADDRESS);
    for id in program.codes.keys() {
        let old = std::mem::take(&mut program.codes[id].body);
        let (mut copier, mut out) = Copier::whole(&old);
        for cont in old.reverse_postorder() {
            copier.start(&mut out, cont);
            if (Some(id), cont) == (first_unit, Body::ENTRY) {
                map(program, &mut out, path, count * MARK_BYTES);
            }
            let mark = [
                word(address + cont.index() * MARK_BYTES),
                Simple::Naked(Number::Int32, 1),
            ];
            out.bind(Prim::Raw(RawOp::Poke(Kind::Naked(Number::Int32))), &mark);
            old[old.conts[cont].bindings]
                .iter()
                .for_each(|it| _ = copier.binding(&mut out, it));
            copier.terminator(&mut out, cont);
        }
        address += old.conts.len() * MARK_BYTES;
        program.codes[id].body = copier.finish(out);
    }
}

fn map(program: &mut Program, out: &mut BodyBuilder, path: &[u8], size: usize) {
    let path = program
        .symbols
        .push(Static::anonymous(None, StaticData::String(path.into())));
    let mut call = |name: &str, operands: &[Simple]| -> Simple {
        let kind = |operand: &Simple| {
            if matches!(operand, Simple::Symbol(_)) {
                Kind::Value
            } else {
                WORD
            }
        };
        let function = program.externs.push(Extern {
            name: name.as_bytes().into(),
            convention: Convention::NoAlloc,
            params: operands
                .iter()
                .map(|it| (kind(it), ArgumentUse::Shallow))
                .collect(),
            result: WORD,
            outcome: Outcome::Number(Number::Nativeint),
            removable: false,
        });
        out.call_then(Callee::C(function), operands, WORD).into()
    };
    let (read_write_create, read_write, shared_fixed) = (word(0o102), word(3), word(0x11));
    let file = call("open", &[path.into(), read_write_create, word(0o644)]);
    call("ftruncate", &[file, word(size)]);
    call(
        "mmap",
        &[
            word(ADDRESS),
            word(size),
            read_write,
            shared_fixed,
            file,
            word(0),
        ],
    );
    call("close", &[file]);
}

//! What a random program asks of the runtime, and the functions that every one has.

use super::Generator;
use crate::{
    ArgumentUse, Body, BodyBuilder, Buffer, Callee, Code, CodeId, Destination, EntityRef, Extern,
    ExternId, Kind, Outcome, Prim, Program, Simple, Static, StaticData, Symbol, UnitId,
};

pub(super) struct Runtime {
    stdout: Symbol,
    open: ExternId,
    collect: ExternId,
    create_bytes: ExternId,
    pub(super) make_array: ExternId,
    /// The same function, of which nothing is known.
    pub(super) make_unknown_array: ExternId,
    pub(super) append: ExternId,
    pub(super) sub: ExternId,
    pub(super) blit: ExternId,
    pub(super) duplicate: ExternId,
    pub(super) compare: ExternId,
    pub(super) print: CodeId,
    /// It is called at every type, as polymorphic functions are.
    pub(super) identity: CodeId,
}

fn declare(program: &mut Program, name: &str, uses: &[ArgumentUse], outcome: Outcome) -> ExternId {
    program.externs.push(Extern {
        params: uses.iter().map(|&usage| (Kind::Value, usage)).collect(),
        outcome,
        removable: matches!(outcome, Outcome::Array | Outcome::Copy),
        ..Extern::unknown(name.into(), 0)
    })
}

/// Adds a function from a value to a value.
fn define(
    program: &mut Program,
    name: &str,
    fill: impl FnOnce(&mut BodyBuilder, Simple),
) -> CodeId {
    let mut out = BodyBuilder::new([Kind::Value]);
    let param = out.params(Body::ENTRY)[0];
    fill(&mut out, param.into());
    program.codes.push(Code {
        name: name.into(),
        unit: UnitId::new(0),
        location: None,
        takes_closure: false,
        is_tupled: false,
        zero_alloc: None,
        results: vec![Kind::Value],
        body: out.finish(),
    })
}

fn define_print(program: &mut Program, stdout: Symbol) -> CodeId {
    use ArgumentUse::Shallow;
    let format = StaticData::String(b"%d".into());
    let format = program.symbols.push(Static::anonymous(None, format));
    let format_int = declare(program, "caml_format_int", &[Shallow; 2], Outcome::String);
    let output = declare(program, "caml_ml_output", &[Shallow; 4], Outcome::Int);
    let output_char = declare(program, "caml_ml_output_char", &[Shallow; 2], Outcome::Int);
    let flush = declare(program, "caml_ml_flush", &[Shallow], Outcome::Int);
    define(program, "print", |out, n| {
        let text = out.call_then(Callee::C(format_int), &[format.into(), n], Kind::Value);
        let length = out.bind(Prim::BufferLength(Buffer::Bytes), &[text.into()]);
        let channel = out.bind(Prim::GlobalLoad(stdout), &[]).into();
        let operands = [channel, text.into(), Simple::Int(0), length.into()];
        out.call_then(Callee::C(output), &operands, Kind::Value);
        out.call_then(
            Callee::C(output_char),
            &[channel, Simple::Int(10)],
            Kind::Value,
        );
        out.call(Callee::C(flush), &[channel], Destination::Tail);
    })
}

impl Runtime {
    pub(super) fn declare(program: &mut Program) -> Self {
        use ArgumentUse::{Copied, Deep, Destination, Element, Elements, Escapes, Shallow};
        use Outcome::{Array, Copy, Int, String, Unknown};
        let stdout = program
            .symbols
            .push(Static::anonymous(None, StaticData::Global));
        let print = define_print(program, stdout);
        let identity = define(program, "identity", |out, value| out.ret(&[value]));
        let mut c = |name, uses: &[_], outcome| declare(program, name, uses, outcome);
        let blit = [Elements, Shallow, Destination, Shallow, Shallow];
        Self {
            open: c("caml_ml_open_descriptor_out", &[Shallow], Unknown),
            collect: c("caml_gc_minor", &[Shallow], Int),
            create_bytes: c("caml_create_bytes", &[Shallow], String),
            make_array: c("caml_make_vect", &[Shallow, Element], Array),
            make_unknown_array: c("caml_make_vect", &[Escapes; 2], Unknown),
            append: c("caml_array_append", &[Elements; 2], Array),
            sub: c("caml_array_sub", &[Elements, Shallow, Shallow], Array),
            blit: c("caml_array_blit", &blit, Int),
            duplicate: c("caml_obj_dup", &[Copied], Copy),
            compare: c("caml_compare", &[Deep; 2], Int),
            stdout,
            print,
            identity,
        }
    }
}

impl Generator {
    pub(super) fn c_call(&mut self, function: ExternId, operands: &[Simple]) -> Simple {
        self.frame
            .out
            .call_then(Callee::C(function), operands, Kind::Value)
            .into()
    }

    pub(super) fn open_output(&mut self) {
        let channel = self.c_call(self.runtime.open, &[Simple::Int(1)]);
        self.bind(Prim::GlobalInit(self.runtime.stdout), &[channel]);
    }

    /// Moves every young value now, or fills a small minor heap so that an allocation soon does.
    pub(super) fn disturb_heap(&mut self) {
        match self.one_in(2) {
            true => self.c_call(self.runtime.collect, &[Simple::UNIT]),
            false => self.c_call(self.runtime.create_bytes, &[Simple::Int(2000)]),
        };
    }
}

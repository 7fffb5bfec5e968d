//! Expands the packed data.

use crate::image::Kind;
use crate::target::{Table, Target};
use crate::x86::{
    Alu, Assembler, Condition, R8, R9, R10, RAX, RCX, RDI, RDX, RSI, Rm, Shift, Size, opcode,
};

/// Reads a number from `rsi` into `rax`, and overwrites `rdx`.
fn read_number(asm: &mut Assembler<'_>) {
    let done = asm.mark();
    asm.op(opcode::LOAD_I8, RAX, Rm::At(RSI, 0));
    asm.add(RSI, 1);
    asm.shift(Shift::Sar, RAX, Some(1));
    asm.jump_if(Condition::AboveOrEqual, done);
    let more = asm.mark_here();
    asm.shift(Shift::Shl, RAX, Some(7));
    asm.op(opcode::LOAD_U8, RDX, Rm::At(RSI, 0));
    asm.add(RSI, 1);
    asm.shift(Shift::Shr, RDX, Some(1));
    asm.lea(RAX, Rm::Indexed(Some(RAX), RDX, 1, 0));
    asm.jump_if(Condition::Below, more);
    asm.bind(done);
}

/// A C function of no arguments.
pub(super) fn unpack(asm: &mut Assembler<'_>) {
    let (input, output, last_text, last_plain, frames_left) = (RSI, RDI, R8, R9, R10);
    let start = |table| Rm::Static(Target::Table(table), 0);
    let append = |asm: &mut Assembler<'_>, word| {
        asm.store(Rm::At(output, 0), word);
        asm.add(output, 8);
    };
    asm.lea(input, start(Table::Packed));
    asm.lea(output, start(Table::Unpacked));
    asm.lea(last_text, start(Table::Text));
    asm.lea(last_plain, start(Table::Plain));
    let next = asm.mark();
    asm.jump(next);
    let store = asm.mark_here();
    append(asm, RAX);
    asm.bind(next);
    read_number(asm);
    asm.load(RCX, RAX);
    asm.shift(Shift::Sar, RAX, Some(3));
    asm.alu_constant(Alu::And, Size::Long, RCX, 7);
    let case = |asm: &mut Assembler<'_>, kind: Kind, then, code: &dyn Fn(&mut Assembler<'_>)| {
        let other = asm.mark();
        asm.alu_constant(Alu::Cmp, Size::Long, RCX, kind as i32);
        asm.jump_if(Condition::NotEqual, other);
        code(asm);
        asm.jump(then);
        asm.bind(other);
    };
    case(asm, Kind::Literal, store, &|_| {});
    case(asm, Kind::Unpacked, store, &|asm| {
        asm.lea(RAX, Rm::Indexed(Some(output), RAX, 8, 0))
    });
    case(asm, Kind::Plain, store, &|asm| {
        asm.lea(last_plain, Rm::Indexed(Some(last_plain), RAX, 8, 0));
        asm.load(RAX, last_plain);
    });
    case(asm, Kind::Text, store, &|asm| {
        asm.alu(Alu::Add, last_text, RAX);
        asm.load(RAX, last_text);
    });
    case(asm, Kind::Rotated, store, &|asm| {
        asm.shift(Shift::Ror, RAX, Some(8))
    });
    case(asm, Kind::Raw, store, &|asm| {
        asm.load(RAX, Rm::At(input, 0));
        asm.add(input, 8);
    });
    case(asm, Kind::Frames, next, &|asm| {
        asm.load(frames_left, RAX);
        let frame = asm.mark_here();
        read_number(asm);
        asm.alu(Alu::Add, last_text, RAX);
        append(asm, last_text);
        read_number(asm);
        asm.lea(RDX, start(Table::Shapes));
        asm.alu(Alu::Add, RAX, RDX);
        asm.op(opcode::LOAD_U16, RCX, Rm::At(RAX, 0));
        let copy = asm.mark_here();
        asm.load(RDX, Rm::At(RAX, 2));
        append(asm, RDX);
        asm.add(RAX, 8);
        asm.add(RCX, -1);
        asm.jump_if(Condition::NotEqual, copy);
        asm.add(frames_left, -1);
        asm.jump_if(Condition::NotEqual, frame);
    });
    asm.ret();
}

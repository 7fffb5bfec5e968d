//! Expands the packed data.

use crate::arm64::{Access, Assembler, At, Condition, Flags, Operation, Reg};
use crate::cfg::{Arith, Chunk};
use crate::image::Kind;
use crate::target::{Table, Target};

const NUMBER: Reg = Reg(0);
const INPUT: Reg = Reg(1);
const OUTPUT: Reg = Reg(2);
const LAST_TEXT: Reg = Reg(3);
const LAST_PLAIN: Reg = Reg(4);
const SHAPES: Reg = Reg(5);
const FRAMES_LEFT: Reg = Reg(6);
const KIND: Reg = Reg(7);
const PIECE: Reg = Reg(8);
const WORDS_LEFT: Reg = Reg(9);

/// The low bit of each byte says whether another follows.
fn read_number(asm: &mut Assembler<'_>) {
    let (next_byte, done) = (At::After(INPUT, 1), asm.mark());
    asm.access(Access::load(Chunk::I8, PIECE), PIECE, next_byte);
    asm.op_with(Arith::Sar, NUMBER, PIECE, 1);
    asm.jump_if(Condition::HasBit(PIECE, 0, false), done);
    let more = asm.mark_here();
    asm.access(Access::load(Chunk::U8, PIECE), PIECE, next_byte);
    asm.op_with(Arith::Shl, NUMBER, NUMBER, 7);
    asm.op_shifted(Arith::Or, [NUMBER, NUMBER, PIECE], Arith::Shr, 1);
    asm.jump_if(Condition::HasBit(PIECE, 0, true), more);
    asm.bind(done);
}

fn append(asm: &mut Assembler<'_>, word: Reg) {
    asm.store(word, At::After(OUTPUT, 8));
}

fn frames(asm: &mut Assembler<'_>) {
    asm.copy(FRAMES_LEFT, NUMBER);
    let frame = asm.mark_here();
    read_number(asm);
    asm.op(Operation::ADD, LAST_TEXT, LAST_TEXT, NUMBER);
    append(asm, LAST_TEXT);
    read_number(asm);
    asm.op(Operation::ADD, NUMBER, SHAPES, NUMBER);
    let count = Access::load(Chunk::U16, WORDS_LEFT);
    asm.access(count, WORDS_LEFT, At::After(NUMBER, 2));
    let copy = asm.mark_here();
    asm.load(PIECE, At::After(NUMBER, 8));
    append(asm, PIECE);
    for (left, again) in [(WORDS_LEFT, copy), (FRAMES_LEFT, frame)] {
        asm.add(left, left, -1);
        asm.jump_if(Condition::IsZero(left, false), again);
    }
}

/// A C function of no arguments.
pub(super) fn unpack(asm: &mut Assembler<'_>) {
    for (reg, table) in [
        (INPUT, Table::Packed),
        (OUTPUT, Table::Unpacked),
        (LAST_TEXT, Table::Text),
        (LAST_PLAIN, Table::Plain),
        (SHAPES, Table::Shapes),
    ] {
        asm.load_address(reg, Target::Table(table), 0);
    }
    let next = asm.mark_here();
    read_number(asm);
    asm.op_with(Arith::And, KIND, NUMBER, 7);
    asm.op_with(Arith::Sar, NUMBER, NUMBER, 3);
    // Each case but the last gives the register that holds its word.
    let mut case = |kind: Kind, word: Option<Reg>, code: &dyn Fn(&mut Assembler<'_>)| {
        let other = asm.mark();
        asm.compare_with(KIND, kind as i64);
        asm.jump_if(Flags::NE.into(), other);
        code(asm);
        word.into_iter().for_each(|word| append(asm, word));
        asm.jump(next);
        asm.bind(other);
    };
    case(Kind::Literal, Some(NUMBER), &|_| {});
    case(Kind::Unpacked, Some(NUMBER), &|asm| {
        asm.op_shifted(Arith::Add, [NUMBER, OUTPUT, NUMBER], Arith::Shl, 3)
    });
    case(Kind::Plain, Some(LAST_PLAIN), &|asm| {
        asm.op_shifted(Arith::Add, [LAST_PLAIN, LAST_PLAIN, NUMBER], Arith::Shl, 3)
    });
    case(Kind::Text, Some(LAST_TEXT), &|asm| {
        asm.op(Operation::ADD, LAST_TEXT, LAST_TEXT, NUMBER)
    });
    case(Kind::Rotated, Some(NUMBER), &|asm| {
        asm.op_with(Arith::Ror, NUMBER, NUMBER, 8)
    });
    case(Kind::Raw, Some(NUMBER), &|asm| {
        asm.load(NUMBER, At::After(INPUT, 8))
    });
    case(Kind::Frames, None, &frames);
    asm.ret();
}

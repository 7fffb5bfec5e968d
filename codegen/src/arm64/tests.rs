//! Each form of instruction, with all its operands, decodes as its listing says.

use windrow_ir::Program;

use super::constants::{bitmask, short_float};
use super::disassembly::compare;
use super::jumps::Transfer;
use super::listing::Decoded;
use super::{
    Access, Assembler, At, Condition, Flags, MACHINE, Operation, Reach, Reg, SP, Unary, View, ZERO,
};
use crate::cfg::{Arith, Chunk};
use crate::machine::{MachineCode, Mark};
use crate::target::{Names, RuntimeSymbol, Stub, Target};

const SHIFTS: [Arith; 3] = [Arith::Shl, Arith::Shr, Arith::Sar];
const BITWISE: [Arith; 3] = [Arith::And, Arith::Or, Arith::Xor];
const CHUNKS: [Chunk; 7] = [
    Chunk::U8,
    Chunk::I8,
    Chunk::U16,
    Chunk::I16,
    Chunk::U32,
    Chunk::I32,
    Chunk::Word,
];

/// Each register takes each of three places.
fn triples() -> impl Iterator<Item = [Reg; 3]> {
    (0..31).map(|n| [n, (n + 7) % 31, (n + 19) % 31].map(Reg))
}

fn seen_as(view: View, reg: Reg) -> Reg {
    match view {
        View::Word | View::Base | View::LowWord => reg,
        _ => Reg::float(reg.0 + 1),
    }
}

fn flags() -> impl Iterator<Item = Flags> {
    (0..14).map(Flags)
}

fn foreign() -> Target {
    RuntimeSymbol::GcPhase.into()
}

/// Every constant that a bitwise operation can hold.
fn masks() -> Vec<i64> {
    let mut all = Vec::new();
    for period in [2, 4, 8, 16, 32, 64] {
        let copies = (0..64).step_by(period).fold(0u64, |all, at| all | 1 << at);
        for (ones, turn) in (1..period).flat_map(|ones| (0..period).map(move |it| (ones, it))) {
            all.push((copies * ((1 << ones) - 1)).rotate_left(turn as u32) as i64);
        }
    }
    all
}

fn names(program: &Program) -> Names<'_> {
    Names {
        program,
        machine: &MACHINE,
    }
}

fn assemble(write: impl FnOnce(&mut Assembler<'_>)) -> MachineCode {
    let program = Program::default();
    let mut asm = Assembler::new(0, false, Some(names(&program)));
    write(&mut asm);
    asm.finish(4)
}

/// Also checks that each reference asks the linker for what the listing names.
fn decode(code: &MachineCode) -> Decoded<'_> {
    let decoded = compare(&code.listing, &code.bytes, 0).unwrap_or_else(|error| panic!("{error}"));
    code.assert_refers_to(&decoded.outside, names(&Program::default()));
    decoded
}

fn check(write: impl FnOnce(&mut Assembler<'_>)) {
    decode(&assemble(write));
}

/// The numbers on each line of a listing.
fn numbers(code: &MachineCode) -> Vec<(&str, Vec<i64>)> {
    let lines = code
        .listing
        .lines()
        .filter_map(|it| it.trim().split_once(' '));
    let number = |it: &str| it.split([',', ']']).next()?.parse().ok();
    (lines.map(|(name, rest)| (name, rest.split('#').skip(1).filter_map(number).collect())))
        .collect()
}

#[test]
fn operations_on_registers() {
    check(|asm| {
        for [to, a, b] in triples() {
            for &(op, views) in Operation::ALL {
                let [to, a, b] = [to, a, b].map(|reg| seen_as(views[0], reg));
                asm.op(op, to, a, b);
            }
            for &(op, views) in Unary::ALL {
                asm.unary(op, seen_as(views[0], to), seen_as(views[1], a));
            }
            for op in [Arith::Add, Arith::Sub] {
                asm.accumulate(op, to, [b, a, to]);
            }
            let [x, y] = [a, b].map(|reg| seen_as(View::Double, reg));
            for (to, from) in [(to, a), (to, ZERO), (to, x), (x, to), (x, ZERO), (x, y)] {
                asm.copy(to, from);
            }
            asm.op(Operation::SUB, to, ZERO, a);
            asm.compare(a, b);
            asm.compare_stack_pointer(b);
            asm.compare_floats(x, Some(y));
            asm.compare_floats(x, None);
            for (flags, then) in flags().flat_map(|it| [(it, a), (it, ZERO)]) {
                asm.choose(flags, to, then, b);
                asm.choose(flags, to, b, then);
                asm.choose_or(flags, to, then, 1);
                asm.choose_or(flags, to, then, -1);
            }
        }
        asm.pause();
    });
}

#[test]
fn shifts() {
    check(|asm| {
        for (count, [to, a, b]) in (1..64).zip(triples().chain(triples()).chain(triples())) {
            asm.op_with(Arith::Ror, to, a, count.into());
            for shift in SHIFTS {
                asm.op_with(shift, to, a, count.into());
                asm.compare_shifted(a, b, shift, count);
                for op in BITWISE.into_iter().chain([Arith::Add, Arith::Sub]) {
                    asm.op_shifted(op, [to, a, b], shift, count);
                }
            }
        }
    });
}

#[test]
fn just_the_masks_fit_bitwise_operations() {
    let masks = masks();
    check(|asm| {
        for (&mask, [to, a, _]) in masks
            .iter()
            .zip(triples().collect::<Vec<_>>().into_iter().cycle())
        {
            BITWISE
                .into_iter()
                .for_each(|op| asm.op_with(op, to, a, mask));
            asm.test_bits(a, mask);
        }
    });
    let all: std::collections::HashSet<_> = masks.iter().copied().collect();
    let nearly = masks
        .iter()
        .flat_map(|mask| (0..64).map(move |bit| mask ^ 1 << bit));
    for n in nearly.chain([0, -1]) {
        assert_eq!(bitmask(n).is_some(), all.contains(&n), "{n:#x}");
    }
}

#[test]
fn constants_have_their_values() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut half = || [0, 0xffff, 0x8000, rng.u16(..)][rng.usize(..4)];
    let random = (0..2000).map(|_| (0..4).fold(0, |n, _| n << 16 | i64::from(half())));
    for n in random.chain(masks()) {
        let code = assemble(|asm| asm.load_constant(Reg((n as u64 % 31) as u8), n));
        decode(&code);
        let step = |value: i64, (_, numbers): (&str, Vec<i64>)| match numbers[..] {
            [part, at] => value & !(0xffff << at) | part << at,
            _ => numbers[0],
        };
        assert_eq!(numbers(&code).into_iter().fold(0, step), n);
    }
    let short = (0..1 << 16)
        .map(|top| top << 48)
        .filter(|&it| short_float(it).is_some());
    assert_eq!(short.clone().count(), 256);
    check(|asm| {
        short.for_each(|bits| asm.load_short_float(Reg::float((bits >> 48) as u8 % 32), bits))
    });
}

#[test]
fn sums_have_their_values() {
    for size in [1, 0xfff, 0x1000, 0x1001, 0xff_f000, 0xff_ffff] {
        for (n, [to, a, _]) in [size, -size]
            .into_iter()
            .flat_map(|n| triples().map(move |it| (n, it)))
        {
            let code = assemble(|asm| asm.add(to, if a.0 == 0 { SP } else { a }, n));
            decode(&code);
            let term = |(name, numbers): (&str, Vec<i64>)| {
                (if name == "sub" {
                    -numbers[0]
                } else {
                    numbers[0]
                }) << numbers.get(1).unwrap_or(&0)
            };
            assert_eq!(numbers(&code).into_iter().map(term).sum::<i64>(), n);
        }
    }
    check(|asm| {
        for [to, a, _] in triples() {
            asm.add(SP, a, 0);
            asm.add(to, SP, 0);
            asm.add(to, a, 1 << 24);
            for n in [0, 1, -1, 0xfff, -0xfff, 0x1000, -0xff_f000] {
                asm.compare_with(a, n);
            }
        }
    });
}

#[test]
fn loads_and_stores() {
    const OFFSETS: [i32; 12] = [
        0,
        1,
        -1,
        8,
        255,
        257,
        -256,
        -257,
        4095,
        32760,
        32768,
        i32::MAX,
    ];
    check(|asm| {
        for [word, base, index] in triples() {
            let float = seen_as(View::Double, word);
            let kinds = (CHUNKS.map(|it| (it, word)).into_iter())
                .chain([(Chunk::I32, float), (Chunk::Word, float)]);
            let both = kinds.flat_map(|(it, reg)| {
                [(Access::load(it, reg), reg), (Access::store(it, reg), reg)]
            });
            for (access, reg) in
                both.chain([(Access::LOAD_VECTOR, float), (Access::STORE_VECTOR, float)])
            {
                let places = [
                    At::Sum(base, index),
                    At::Before(SP, -16),
                    At::After(base, 8),
                ];
                let statics = [0, 1, -8].map(|it| At::Static(foreign(), it));
                let element = (access.bytes() > 1).then_some(At::Element(base, index));
                let offsets = OFFSETS.map(|it| At::Offset(base, it));
                for at in places
                    .into_iter()
                    .chain(statics)
                    .chain(offsets)
                    .chain(element)
                {
                    asm.access(access, reg, at);
                }
            }
            asm.store(ZERO, At::Offset(SP, 8));
            for pair in [
                [word, index],
                [ZERO, index],
                [float, seen_as(View::Double, index)],
            ] {
                for offset in [-512, -8, 8, 504] {
                    for at in [
                        At::Offset(base, offset),
                        At::Before(SP, offset),
                        At::After(SP, offset),
                    ] {
                        asm.load_pair(pair, at);
                        asm.store_pair(pair, at);
                    }
                }
            }
            asm.load_acquiring(Chunk::Word, word, base);
            asm.load_acquiring(Chunk::U8, word, base);
            asm.publish(word, base);
        }
        asm.find_overflow(24);
    });
}

#[test]
fn calls_near_and_far() {
    check(|asm| {
        for how in [Transfer::Call, Transfer::Jump] {
            for far_calls in [false, true] {
                asm.far_calls = far_calls;
                asm.transfer(how, foreign());
                asm.transfer(how, Stub::Raise.into());
            }
            triples().for_each(|[reg, ..]| asm.transfer_through(how, reg));
        }
        asm.ret();
    });
    for distance in [4, -4, (128 << 20) - 4, -(128 << 20)] {
        let mut code = assemble(|asm| asm.call(foreign()));
        let field = code.bytes.first_chunk_mut().unwrap();
        assert!((MACHINE.object.link)(
            code.references[0].fixup,
            field,
            distance
        ));
        assert_eq!(decode(&code).outside[0].target, distance.into());
    }
}

fn reaches() -> Vec<Reach> {
    let mut all = vec![Reach::Jump, Reach::Address];
    all.extend(flags().map(|it| Reach::JumpIf(it.into())));
    for [reg, ..] in triples() {
        let asked = [
            Condition::IsZero(reg, true),
            Condition::HasBit(reg, 2 * reg.0 + 3, true),
        ];
        all.extend(
            asked
                .into_iter()
                .flat_map(|it| [it, !it])
                .map(Reach::JumpIf),
        );
        all.push(Reach::LoadFloat(Reg::float(reg.0)));
    }
    all
}

/// How many of these are far, when they name a place so many bytes before them and one as far after.
fn far_forms(instructions: &[Reach], gap: usize) -> usize {
    let code = assemble(|asm| {
        let [before, after]: [Mark; 2] = [asm.mark_here(), asm.mark()];
        (0..gap / 4).for_each(|_| asm.ret());
        for to in [before, after] {
            instructions.iter().for_each(|&it| asm.reach(it, to));
        }
        (0..gap / 4).for_each(|_| asm.ret());
        asm.bind(after);
    });
    (decode(&code).local_sizes.iter())
        .filter(|&&size| size > 4)
        .count()
}

#[test]
fn labels_are_reached_from_any_distance() {
    let all = reaches();
    assert_eq!(far_forms(&all, 8), 0);
    assert_eq!(far_forms(&all, 40 << 10), 2 * 2 * 31);
    assert_eq!(far_forms(&all, 1 << 20), 2 * (all.len() - 1));
    // The one that goes back can go one instruction further.
    let test = [Reach::JumpIf(Condition::HasBit(Reg(0), 0, true))];
    let near_the_limit = [-8, -4, 0, 4].map(|more| far_forms(&test, (32768 + more) as usize));
    assert_eq!(near_the_limit, [0, 1, 1, 2]);
}

#[test]
fn the_comparison_notices_any_changed_bit() {
    let code = assemble(|asm| {
        let start = asm.mark_here();
        asm.load(Reg(9), At::Offset(Reg(13), -200));
        asm.op_shifted(Arith::Add, [1, 2, 3].map(Reg), Arith::Shl, 2);
        asm.jump_if(Flags::LO.into(), start);
    });
    for bit in 0..8 * code.bytes.len() {
        let mut bytes = code.bytes.clone();
        bytes[bit / 8] ^= 1 << (bit % 8);
        assert!(compare(&code.listing, &bytes, 0).is_err(), "bit {bit}");
    }
}

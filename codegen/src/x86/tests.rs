//! Each form of instruction, with all its operands, decodes as its listing says.

use windrow_ir::Program;

use super::disassembly::compare;
use super::listing::Decoded;
use super::{Alu, Assembler, Condition, MACHINE, RAX, RSP, Reg, Rm, Shift, Size, Unary, opcode};
use crate::machine::{MachineCode, Mark};
use crate::target::{Names, RuntimeSymbol, Stub, Target};

const OFFSETS: [i32; 9] = [0, 1, -1, 127, 128, -128, -129, i32::MAX, i32::MIN];
const CONSTANTS: [i32; 13] = [
    0,
    1,
    -1,
    127,
    128,
    -128,
    -129,
    255,
    256,
    0x7fff,
    0x8000,
    i32::MAX,
    i32::MIN,
];
const ALUS: [Alu; 6] = [Alu::Add, Alu::Or, Alu::And, Alu::Sub, Alu::Xor, Alu::Cmp];
const SIZES: [Size; 4] = [Size::Byte, Size::Half, Size::Long, Size::Quad];
const START: Mark = Mark(0);

fn conditions() -> impl Iterator<Item = Condition> {
    use Condition::{Below, BelowOrEqual, Equal, Less, LessOrEqual, Parity};
    let half = [Below, Equal, BelowOrEqual, Parity, Less, LessOrEqual];
    half.into_iter().flat_map(|it| [it, !it])
}

fn words() -> impl Iterator<Item = Reg> + Clone {
    (0..16).map(Reg)
}

fn floats() -> impl Iterator<Item = Reg> + Clone {
    (0..16).map(Reg::float)
}

fn foreign() -> Target {
    RuntimeSymbol::GcPhase.into()
}

/// Each kind of address, with each base and each index.
fn addresses() -> Vec<Rm> {
    let mut all = vec![Rm::AddressOf(foreign()), Rm::Local(START)];
    for offset in [0, 8, -8] {
        all.extend([Rm::Static(foreign(), offset), Rm::Overflow(offset.abs())]);
    }
    for (reg, offset) in words().zip(OFFSETS.into_iter().cycle()) {
        all.extend([Rm::At(reg, 0), Rm::At(reg, offset)]);
        all.push(Rm::Indexed(Some(reg), RAX, 8, 0));
        all.extend((reg != RSP).then_some(Rm::Indexed(None, reg, 4, offset)));
    }
    all
}

fn operands(registers: impl Iterator<Item = Reg>) -> Vec<Rm> {
    registers.map(Rm::Reg).chain(addresses()).collect()
}

fn names(program: &Program) -> Names<'_> {
    Names {
        program,
        machine: &MACHINE,
    }
}

fn assemble(write: impl FnOnce(&mut Assembler<'_>)) -> MachineCode {
    let program = Program::default();
    let mut asm = Assembler::new(1, false, Some(names(&program)));
    asm.bind(START);
    write(&mut asm);
    asm.finish(16)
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

#[test]
fn every_address() {
    check(|asm| {
        for (base, offset) in words().flat_map(|base| OFFSETS.map(|offset| (base, offset))) {
            asm.lea(base, Rm::At(base, offset));
            for (index, scale) in words().flat_map(|index| [1, 2, 4, 8].map(|it| (index, it))) {
                if index != RSP {
                    asm.load(index, Rm::Indexed(Some(base), index, scale, offset));
                    asm.store(Rm::Indexed(None, index, scale, offset), base);
                }
            }
        }
    });
}

#[test]
fn every_opcode_with_every_register() {
    use opcode::*;
    let (word, float): (Vec<_>, Vec<_>) = (words().collect(), floats().collect());
    let (any_word, any_float, memory) = (operands(words()), operands(floats()), addresses());
    let integers = [
        LOAD, LOAD_U8, LOAD_I8, LOAD_U16, LOAD_I16, LOAD_U32, LOAD_I32, IMUL, TEST, ZERO,
    ];
    let reals = [
        LOAD_SINGLE,
        FLOAT_OF_SINGLE,
        SINGLE_OF_FLOAT,
        LOAD_FLOAT,
        COPY_FLOAT,
        ADDSD,
        MULSD,
        SUBSD,
        DIVSD,
        SQRTSD,
        ANDPS,
        XORPS,
        UCOMISD,
        ORPS,
        LOAD_VECTOR,
        UNPCKLPD,
        ADDPD,
        MULPD,
        SUBPD,
        DIVPD,
        PADDB,
        PSUBB,
    ];
    let groups: [(&[_], _, _, bool); 8] = [
        (&integers, &word, &any_word, false),
        (&[LEA], &word, &memory, false),
        (&reals, &float, &any_float, false),
        (
            &[SINGLE_OF_INT, FLOAT_OF_BITS, FLOAT_OF_INT],
            &float,
            &any_word,
            false,
        ),
        (&[INT_OF_FLOAT], &word, &any_float, false),
        (
            &[STORE, STORE_8, STORE_16, STORE_32],
            &word,
            &any_word,
            true,
        ),
        (
            &[STORE_SINGLE, STORE_FLOAT, STORE_VECTOR],
            &float,
            &any_float,
            true,
        ),
        (&[BITS_OF_FLOAT], &float, &any_word, true),
    ];
    check(|asm| {
        for (opcodes, registers, others, stores) in groups {
            for &opcode in opcodes {
                for (&reg, &rm) in registers
                    .iter()
                    .flat_map(|a| others.iter().map(move |b| (a, b)))
                {
                    match stores {
                        true => asm.op_into(opcode, rm, reg),
                        false => asm.op(opcode, reg, rm),
                    }
                }
            }
        }
    });
}

#[test]
fn arithmetic_and_conditions() {
    check(|asm| {
        for rm in operands(words()) {
            for reg in words() {
                ALUS.into_iter().for_each(|op| asm.alu(op, reg, rm));
                conditions().for_each(|condition| asm.move_if(condition, reg, rm));
                CONSTANTS
                    .into_iter()
                    .for_each(|n| asm.multiply_by(reg, rm, n));
            }
            for op in [
                Unary::Neg,
                Unary::Multiply,
                Unary::Divide,
                Unary::Call,
                Unary::Jump,
            ] {
                asm.unary(op, rm);
            }
            asm.test_parity(rm);
            asm.push(rm);
            asm.pop(rm);
        }
        for (reg, rm) in floats().flat_map(|a| operands(floats()).into_iter().map(move |b| (a, b)))
        {
            (0..5).for_each(|predicate| asm.op_with(opcode::CMPSD, reg, rm, predicate));
        }
        for reg in words() {
            conditions().for_each(|condition| asm.set_if(condition, reg));
            for shift in [Shift::Ror, Shift::Shl, Shift::Shr, Shift::Sar] {
                let counts = (0..64).map(Some).chain([None]);
                counts.for_each(|count| asm.shift(shift, reg, count));
            }
            asm.byte_swap(reg);
        }
        for condition in conditions() {
            asm.leave_if(condition, Stub::Raise);
        }
        asm.call(foreign());
        asm.leave_for(Stub::Raise);
        asm.widen_rax();
        asm.pause();
        asm.ret();
    });
}

#[test]
fn constants_at_each_edge() {
    check(|asm| {
        for rm in operands(words()) {
            for (size, n) in SIZES
                .into_iter()
                .flat_map(|size| CONSTANTS.map(|n| (size, n)))
            {
                asm.store_constant(size, rm, n);
                ALUS.into_iter()
                    .for_each(|op| asm.alu_constant(op, size, rm, n));
            }
        }
        for (reg, bit) in words().flat_map(|reg| (0..64).map(move |bit| (reg, bit))) {
            for n in [1i64 << bit, (1i64 << bit).wrapping_sub(1)] {
                asm.load_constant(reg, n);
                asm.load_constant(reg, !n);
            }
        }
    });
}

#[test]
fn copies_between_all_registers() {
    for (to, from) in
        (words().chain(floats())).flat_map(|to| words().chain(floats()).map(move |from| (to, from)))
    {
        let code = assemble(|asm| asm.load(to, from));
        decode(&code);
        let operands = format!(" {}, {}\n", super::name(to), super::name(from));
        assert!(code.listing.ends_with(&operands) || to == from && code.bytes.is_empty());
    }
}

#[test]
fn jumps_are_short_just_when_they_can_be() {
    let fill = |asm: &mut Assembler<'_>, bytes| (0..bytes).for_each(|_| asm.ret());
    for condition in conditions().map(Some).chain([None]) {
        let jump = |asm: &mut Assembler<'_>, to| match condition {
            Some(condition) => asm.jump_if(condition, to),
            None => asm.jump(to),
        };
        let size = |is_near| {
            if is_near {
                2
            } else {
                5 + usize::from(condition.is_some())
            }
        };
        for gap in 120..135 {
            let back = assemble(|asm| {
                fill(asm, gap);
                jump(asm, START);
            });
            assert_eq!(decode(&back).local_sizes, [size(gap + 2 <= 128)]);
            let forward = assemble(|asm| {
                let end = asm.mark();
                jump(asm, end);
                fill(asm, gap);
                asm.bind(end);
            });
            assert_eq!(decode(&forward).local_sizes, [size(gap <= 127)]);
        }
    }
}

#[test]
fn jumps_tables_and_padding_agree_in_tangled_code() {
    let mut rng = fastrand::Rng::with_seed(7);
    for _ in 0..200 {
        check(|asm| {
            let marks: Vec<Mark> = (0..rng.usize(1..60)).map(|_| asm.mark()).collect();
            for &mark in &marks {
                asm.bind(mark);
                for _ in 0..rng.u32(..6) {
                    let to = marks[rng.usize(..marks.len())];
                    match rng.u32(..8) {
                        0 => asm.align(1 << rng.u8(1..5)),
                        1 => asm.jump(to),
                        2 => asm.table_entry(to, mark),
                        3 => asm.alu_constant(Alu::Cmp, Size::Quad, Rm::Local(to), 1000),
                        4 => asm.word(rng.u64(..)),
                        _ => asm.jump_if(Condition::Less, to),
                    }
                }
            }
        });
    }
}

#[test]
fn the_comparison_notices_each_wrong_bit() {
    let code = assemble(|asm| {
        asm.load(Reg(9), Rm::Indexed(Some(Reg(13)), Reg(10), 4, -200));
        asm.alu_constant(
            Alu::Add,
            Size::Quad,
            Rm::Indexed(Some(RAX), Reg(1), 2, 8),
            1000,
        );
        asm.jump_if(Condition::Less, START);
    });
    for bit in 0..8 * code.bytes.len() {
        let mut bytes = code.bytes.clone();
        bytes[bit / 8] ^= 1 << (bit % 8);
        // The second instruction has no use for one bit of its prefix.
        let is_ignored = bit == 8 * 8 + 2;
        assert_eq!(
            compare(&code.listing, &bytes, 0).is_ok(),
            is_ignored,
            "{bit}"
        );
    }
}

#[test]
fn a_probe_costs_one_comparison() {
    let (program, runtime) = (
        crate::tests::program(crate::tests::PROBED),
        crate::tests::runtime(),
    );
    let code = crate::asm_text(&program, &runtime, &Default::default()).unwrap();
    assert!(code.contains("cmp word [traced"), "{code}");
}

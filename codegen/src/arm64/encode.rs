//! Instructions on registers, as bits and as text for listings.

use std::fmt;

use super::constants::{arithmetic_immediate, bitmask};
use super::{Assembler, Reg, SP, View, ZERO, name};
use crate::cfg::Arith;
use crate::target::Names;

/// A test of the flags, by its number in instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Flags(pub(super) u32);

impl Flags {
    pub(super) const EQ: Self = Self(0);
    pub(super) const NE: Self = Self(1);
    pub(super) const HS: Self = Self(2);
    pub(super) const LO: Self = Self(3);
    pub(super) const VS: Self = Self(6);
    pub(super) const HI: Self = Self(8);
    pub(super) const LS: Self = Self(9);
    pub(super) const GE: Self = Self(10);
    pub(super) const LT: Self = Self(11);
    pub(super) const GT: Self = Self(12);
    pub(super) const LE: Self = Self(13);
}

impl std::ops::Not for Flags {
    type Output = Self;
    fn not(self) -> Self {
        Self(self.0 ^ 1)
    }
}

impl fmt::Display for Flags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const NAMES: [&str; 14] = [
            "eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le",
        ];
        f.write_str(NAMES[self.0 as usize])
    }
}

/// An instruction with a result and two arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Operation(&'static str, u32, View);

/// An instruction with two registers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Unary(&'static str, u32, View, View);

macro_rules! forms {
    ($family:ident: $($id:ident $name:literal $bits:literal $($view:ident)+,)*) => {
        impl $family {
            $(pub(super) const $id: Self = Self($name, $bits, $(View::$view),+);)*
            #[cfg(test)]
            pub(super) const ALL: &[(Self, &[View])] = &[$((Self::$id, &[$(View::$view),+])),*];
        }
    };
}

forms! { Operation:
    ADD "add" 0x8b00_0000 Word,
    SUB "sub" 0xcb00_0000 Word,
    AND "and" 0x8a00_0000 Word,
    ORR "orr" 0xaa00_0000 Word,
    EOR "eor" 0xca00_0000 Word,
    LSL "lsl" 0x9ac0_2000 Word,
    LSR "lsr" 0x9ac0_2400 Word,
    ASR "asr" 0x9ac0_2800 Word,
    ROR "ror" 0x9ac0_2c00 Word,
    MUL "mul" 0x9b00_7c00 Word,
    SMULH "smulh" 0x9b40_7c00 Word,
    SDIV "sdiv" 0x9ac0_0c00 Word,
    FADD "fadd" 0x1e60_2800 Double,
    FSUB "fsub" 0x1e60_3800 Double,
    FMUL "fmul" 0x1e60_0800 Double,
    FDIV "fdiv" 0x1e60_1800 Double,
    ADD_DOUBLES "fadd" 0x4e60_d400 Doubles,
    SUB_DOUBLES "fsub" 0x4ee0_d400 Doubles,
    MUL_DOUBLES "fmul" 0x6e60_dc00 Doubles,
    DIV_DOUBLES "fdiv" 0x6e60_fc00 Doubles,
    ADD_BYTES "add" 0x4e20_8400 Bytes,
    SUB_BYTES "sub" 0x6e20_8400 Bytes,
    AND_BYTES "and" 0x4e20_1c00 Bytes,
    ORR_BYTES "orr" 0x4ea0_1c00 Bytes,
    EOR_BYTES "eor" 0x6e20_1c00 Bytes,
}

forms! { Unary:
    SXTB "sxtb" 0x9340_1c00 Word LowWord,
    SXTH "sxth" 0x9340_3c00 Word LowWord,
    SXTW "sxtw" 0x9340_7c00 Word LowWord,
    REV "rev" 0xdac0_0c00 Word Word,
    FMOV "fmov" 0x1e60_4000 Double Double,
    FLOAT_OF_BITS "fmov" 0x9e67_0000 Double Word,
    BITS_OF_FLOAT "fmov" 0x9e66_0000 Word Double,
    FNEG "fneg" 0x1e61_4000 Double Double,
    FABS "fabs" 0x1e60_c000 Double Double,
    FSQRT "fsqrt" 0x1e61_c000 Double Double,
    FLOAT_OF_INT "scvtf" 0x9e62_0000 Double Word,
    SINGLE_OF_INT "scvtf" 0x9e22_0000 Single Word,
    INT_OF_FLOAT "fcvtzs" 0x9e78_0000 Word Double,
    FLOAT_OF_SINGLE "fcvt" 0x1e22_c000 Double Single,
    SINGLE_OF_FLOAT "fcvt" 0x1e62_4000 Single Double,
    DUP "dup" 0x4e08_0c00 Doubles Word,
}

impl Operation {
    /// A remainder starts with its division.
    pub(super) fn of(op: Arith) -> Self {
        match op {
            Arith::Add => Self::ADD,
            Arith::Sub => Self::SUB,
            Arith::Mul => Self::MUL,
            Arith::And => Self::AND,
            Arith::Or => Self::ORR,
            Arith::Xor => Self::EOR,
            Arith::Shl => Self::LSL,
            Arith::Shr => Self::LSR,
            Arith::Sar => Self::ASR,
            Arith::Ror => Self::ROR,
            Arith::MulHigh => Self::SMULH,
            Arith::Div | Arith::Mod => Self::SDIV,
        }
    }
}

/// The fields of the result, the first argument and the second.
pub(super) fn fields(to: Reg, a: Reg, b: Reg) -> u32 {
    u32::from(to.number()) | u32::from(a.number()) << 5 | u32::from(b.number()) << 16
}

/// It leaves its field clear.
pub(super) const NONE: Reg = Reg(0);

/// The fields and the text of a shift of the second argument.
fn shifted(shift: Arith, count: u8) -> (u32, impl Fn() -> String) {
    let Operation(name, bits, _) = Operation::of(shift);
    let text = move || match (shift, count) {
        (Arith::Shl, 0) => String::new(),
        _ => format!(", {name} #{count}"),
    };
    ((bits >> 10 & 3) << 22 | u32::from(count) << 10, text)
}

/// The text of an arithmetic immediate's fields.
fn show_immediate(bits: u32) -> String {
    let scale = if bits >> 22 == 0 { "" } else { ", lsl #12" };
    format!("#{}{scale}", bits >> 10 & 0xfff)
}

impl<'a> Assembler<'a> {
    pub(super) fn put(&mut self, bits: u32, text: impl FnOnce(Names<'a>) -> String) {
        self.note(text);
        self.bytes.extend_from_slice(&bits.to_le_bytes());
    }

    pub(super) fn op(&mut self, Operation(op, bits, view): Operation, to: Reg, a: Reg, b: Reg) {
        self.put(bits | fields(to, a, b), |_| {
            let [to, a, b] = [to, a, b].map(|reg| view.name(reg));
            format!("{op} {to}, {a}, {b}")
        });
    }

    pub(super) fn unary(&mut self, Unary(op, bits, result, argument): Unary, to: Reg, from: Reg) {
        self.put(bits | fields(to, from, NONE), |_| {
            format!("{op} {}, {}", result.name(to), argument.name(from))
        });
    }

    /// `to = a op (b shift count)`, for a sum, a difference or a bitwise operation.
    pub(super) fn op_shifted(&mut self, op: Arith, [to, a, b]: [Reg; 3], shift: Arith, count: u8) {
        let (Operation(op, bits, _), (more, text)) = (Operation::of(op), shifted(shift, count));
        self.put(bits | more | fields(to, a, b), |_| {
            format!("{op} {}, {}, {}{}", name(to), name(a), name(b), text())
        });
    }

    /// `to = sum op a * b`, for a sum or a difference of integers.
    pub(super) fn accumulate(&mut self, op: Arith, to: Reg, [sum, a, b]: [Reg; 3]) {
        let (op, bits) = match op {
            Arith::Add => ("madd", 0x9b00_0000),
            _ => ("msub", 0x9b00_8000),
        };
        self.put(bits | u32::from(sum.0) << 10 | fields(to, a, b), |_| {
            format!("{op} {}", [to, a, b, sum].map(name).join(", "))
        });
    }

    /// `to = a op n`, where the constant [`fits`](super::constants::fits).
    pub(super) fn op_with(&mut self, op: Arith, to: Reg, a: Reg, n: i64) {
        let count = n as u32 & 63;
        let bits = match op {
            Arith::Add => return self.add(to, a, n),
            Arith::Sub => return self.add(to, a, n.wrapping_neg()),
            Arith::And | Arith::Or | Arith::Xor => {
                let mask = bitmask(n).expect("the constant fits");
                Operation::of(op).1 & 0xe000_0000 | 0x1200_0000 | mask
            }
            _ if count == 0 => return self.copy(to, a),
            Arith::Shl => 0xd340_0000 | (64 - count) << 16 | (63 - count) << 10,
            Arith::Shr => 0xd340_fc00 | count << 16,
            Arith::Sar => 0x9340_fc00 | count << 16,
            Arith::Ror => 0x93c0_0000 | fields(NONE, NONE, a) | count << 10,
            _ => unreachable!("{op:?} takes no constant"),
        };
        let n = if op.shifts() { count.into() } else { n };
        self.put(bits | fields(to, a, NONE), |_| {
            format!("{} {}, {}, #{n}", Operation::of(op).0, name(to), name(a))
        });
    }

    /// `to = a + n` in one instruction. Either register may be the stack pointer.
    pub(super) fn add_immediate(&mut self, to: Reg, a: Reg, n: i64) {
        let immediate = arithmetic_immediate(n).expect("the constant fits");
        let (op, bits) = match n {
            0.. => ("add", 0x9100_0000),
            _ => ("sub", 0xd100_0000),
        };
        self.put(bits | immediate | fields(to, a, NONE), |_| {
            let [to, a] = [to, a].map(|reg| View::Base.name(reg));
            match n {
                0 => format!("mov {to}, {a}"),
                _ => format!("{op} {to}, {a}, {}", show_immediate(immediate)),
            }
        });
    }

    /// Copies bits, between classes too. Neither register is the stack pointer.
    pub(super) fn copy(&mut self, to: Reg, from: Reg) {
        match (to.is_float(), from.is_float()) {
            _ if to == from => {}
            (true, true) => self.unary(Unary::FMOV, to, from),
            (true, false) => self.unary(Unary::FLOAT_OF_BITS, to, from),
            (false, true) => self.unary(Unary::BITS_OF_FLOAT, to, from),
            (false, false) => self.put(Operation::ORR.1 | fields(to, ZERO, from), |_| {
                format!("mov {}, {}", name(to), name(from))
            }),
        }
    }

    pub(super) fn compare(&mut self, a: Reg, b: Reg) {
        self.compare_shifted(a, b, Arith::Shl, 0);
    }

    pub(super) fn compare_shifted(&mut self, a: Reg, b: Reg, shift: Arith, count: u8) {
        let (more, text) = shifted(shift, count);
        self.put(0xeb00_0000 | more | fields(ZERO, a, b), |_| {
            format!("cmp {}, {}{}", name(a), name(b), text())
        });
    }

    /// Adding the opposite sets the same flags, for all constants but zero and the least.
    pub(super) fn compare_with(&mut self, a: Reg, n: i64) {
        let immediate = arithmetic_immediate(n).expect("the constant fits");
        let (op, bits) = match n {
            0.. => ("cmp", 0xf100_0000),
            _ => ("cmn", 0xb100_0000),
        };
        self.put(bits | immediate | fields(ZERO, a, NONE), |_| {
            format!("{op} {}, {}", name(a), show_immediate(immediate))
        });
    }

    pub(super) fn compare_stack_pointer(&mut self, b: Reg) {
        self.put(0xeb20_6000 | fields(ZERO, SP, b), |_| {
            format!("cmp sp, {}", name(b))
        });
    }

    pub(super) fn test_bits(&mut self, a: Reg, mask: i64) {
        let bits = 0xf200_0000 | bitmask(mask).expect("the mask fits");
        self.put(bits | fields(ZERO, a, NONE), |_| {
            format!("tst {}, #{mask}", name(a))
        });
    }

    /// With zero, if there is no second.
    pub(super) fn compare_floats(&mut self, a: Reg, b: Option<Reg>) {
        let bits = 0x1e60_2000 | u32::from(b.is_none()) << 3;
        self.put(bits | fields(NONE, a, b.unwrap_or(NONE)), |_| {
            format!("fcmp {}, {}", name(a), b.map_or("#0.0".into(), name))
        });
    }

    /// `to = if flags { a } else { b }`.
    pub(super) fn choose(&mut self, flags: Flags, to: Reg, a: Reg, b: Reg) {
        self.put(0x9a80_0000 | flags.0 << 12 | fields(to, a, b), |_| {
            format!("csel {}, {flags}", [to, a, b].map(name).join(", "))
        });
    }

    /// `to = if flags { a } else { n }`, where that is 1 or -1.
    pub(super) fn choose_or(&mut self, flags: Flags, to: Reg, a: Reg, n: i64) {
        let (op, set, bits) = match n {
            1 => ("csinc", "cset", 0x9a80_0400),
            _ => ("csinv", "csetm", 0xda80_0000),
        };
        self.put(bits | flags.0 << 12 | fields(to, a, ZERO), |_| match a {
            ZERO => format!("{set} {}, {}", name(to), !flags),
            _ => format!("{op} {}, {}, xzr, {flags}", name(to), name(a)),
        });
    }

    pub(super) fn pause(&mut self) {
        self.put(0xd503_203f, |_| "yield".into());
    }
}

//! Instructions as bytes, and as text for listings.

use std::fmt;

use super::registers::name as named;
use super::{Assembler, RSP, Reg, fixup};
use crate::machine::Mark;
use crate::target::{Named, Names, Table, Target};

/// A register or a place in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rm {
    Reg(Reg),
    /// A base and an offset.
    At(Reg, i32),
    /// A base, an index, its scale and an offset.
    Indexed(Option<Reg>, Reg, u8, i32),
    Static(Target, i32),
    /// The word that the linker fills with a target's address.
    AddressOf(Target),
    Local(Mark),
    /// So many bytes into [`Table::Overflow`].
    Overflow(i32),
}

impl From<Reg> for Rm {
    fn from(reg: Reg) -> Self {
        Self::Reg(reg)
    }
}

/// The width of an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Size {
    Byte,
    Half,
    Long,
    Quad,
    /// A float, or an address: the opcode alone gives the width.
    Implied,
}

/// A test of the flags, by its number in instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Condition {
    Below = 2,
    AboveOrEqual = 3,
    Equal = 4,
    NotEqual = 5,
    BelowOrEqual = 6,
    Above = 7,
    Parity = 10,
    NoParity = 11,
    Less = 12,
    GreaterOrEqual = 13,
    LessOrEqual = 14,
    Greater = 15,
}

impl std::ops::Not for Condition {
    type Output = Self;
    fn not(self) -> Self {
        match self {
            Self::Below => Self::AboveOrEqual,
            Self::AboveOrEqual => Self::Below,
            Self::Equal => Self::NotEqual,
            Self::NotEqual => Self::Equal,
            Self::BelowOrEqual => Self::Above,
            Self::Above => Self::BelowOrEqual,
            Self::Parity => Self::NoParity,
            Self::NoParity => Self::Parity,
            Self::Less => Self::GreaterOrEqual,
            Self::GreaterOrEqual => Self::Less,
            Self::LessOrEqual => Self::Greater,
            Self::Greater => Self::LessOrEqual,
        }
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const NAMES: [&str; 16] = [
            "o", "no", "b", "ae", "e", "ne", "be", "a", "s", "ns", "p", "np", "l", "ge", "le", "g",
        ];
        f.write_str(NAMES[*self as usize])
    }
}

/// The arithmetic that shares one family of encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Alu {
    Add = 0,
    Or = 1,
    And = 4,
    Sub = 5,
    Xor = 6,
    Cmp = 7,
}

impl Alu {
    fn name(self) -> &'static str {
        ["add", "or", "", "", "and", "sub", "xor", "cmp"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shift {
    Ror = 1,
    Shl = 4,
    Shr = 5,
    Sar = 7,
}

/// An instruction with one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unary {
    Neg,
    /// Multiplies `rax` into `rdx:rax`.
    Multiply,
    /// Divides `rdx:rax`.
    Divide,
    Call,
    Jump,
}

/// An instruction with a register and a register or memory.
#[derive(Clone, Copy, Debug)]
pub(super) struct Opcode {
    name: &'static str,
    /// A prefix, an escape and the opcode, from the high byte down. Zero bytes are left out.
    code: u32,
    reg: Size,
    rm: Size,
}

pub(super) mod opcode {
    use super::{Opcode, Size};

    macro_rules! opcodes {
        ($($id:ident $name:literal $code:literal $reg:ident $rm:ident,)*) => {$(
            pub(in crate::x86) const $id: Opcode = Opcode {
                name: $name,
                code: $code,
                reg: Size::$reg,
                rm: Size::$rm,
            };
        )*};
    }

    opcodes! {
        LOAD "mov" 0x8b Quad Quad,
        LOAD_U8 "movzx" 0x0fb6 Long Byte,
        LOAD_I8 "movsx" 0x0fbe Quad Byte,
        LOAD_U16 "movzx" 0x0fb7 Long Half,
        LOAD_I16 "movsx" 0x0fbf Quad Half,
        LOAD_SINGLE "movss" 0xf3_0f10 Implied Implied,
        STORE_SINGLE "movss" 0xf3_0f11 Implied Implied,
        FLOAT_OF_SINGLE "cvtss2sd" 0xf3_0f5a Implied Implied,
        SINGLE_OF_INT "cvtsi2ss" 0xf3_0f2a Implied Quad,
        SINGLE_OF_FLOAT "cvtsd2ss" 0xf2_0f5a Implied Implied,
        LOAD_U32 "mov" 0x8b Long Long,
        LOAD_I32 "movsxd" 0x63 Quad Long,
        STORE "mov" 0x89 Quad Quad,
        STORE_8 "mov" 0x88 Byte Byte,
        STORE_16 "mov" 0x66_0089 Half Half,
        STORE_32 "mov" 0x89 Long Long,
        LEA "lea" 0x8d Quad Implied,
        IMUL "imul" 0x0faf Quad Quad,
        TEST "test" 0x85 Quad Quad,
        ZERO "xor" 0x33 Long Long,
        LOAD_FLOAT "movsd" 0xf2_0f10 Implied Implied,
        STORE_FLOAT "movsd" 0xf2_0f11 Implied Implied,
        COPY_FLOAT "movaps" 0x0f28 Implied Implied,
        FLOAT_OF_BITS "movq" 0x66_0f6e Implied Quad,
        BITS_OF_FLOAT "movq" 0x66_0f7e Implied Quad,
        FLOAT_OF_INT "cvtsi2sd" 0xf2_0f2a Implied Quad,
        INT_OF_FLOAT "cvttsd2si" 0xf2_0f2c Quad Implied,
        ADDSD "addsd" 0xf2_0f58 Implied Implied,
        MULSD "mulsd" 0xf2_0f59 Implied Implied,
        SUBSD "subsd" 0xf2_0f5c Implied Implied,
        DIVSD "divsd" 0xf2_0f5e Implied Implied,
        SQRTSD "sqrtsd" 0xf2_0f51 Implied Implied,
        ANDPS "andps" 0x0f54 Implied Implied,
        XORPS "xorps" 0x0f57 Implied Implied,
        ORPS "orps" 0x0f56 Implied Implied,
        LOAD_VECTOR "movups" 0x0f10 Implied Implied,
        STORE_VECTOR "movups" 0x0f11 Implied Implied,
        UNPCKLPD "unpcklpd" 0x66_0f14 Implied Implied,
        ADDPD "addpd" 0x66_0f58 Implied Implied,
        MULPD "mulpd" 0x66_0f59 Implied Implied,
        SUBPD "subpd" 0x66_0f5c Implied Implied,
        DIVPD "divpd" 0x66_0f5e Implied Implied,
        PADDB "paddb" 0x66_0ffc Implied Implied,
        PSUBB "psubb" 0x66_0ff8 Implied Implied,
        UCOMISD "ucomisd" 0x66_0f2e Implied Implied,
        CMPSD "cmpsd" 0xf2_0fc2 Implied Implied,
        IMUL_BYTE "imul" 0x6b Quad Quad,
        IMUL_LONG "imul" 0x69 Quad Quad,
    }
}

/// An immediate, and how many bytes it takes.
#[derive(Clone, Copy)]
struct Immediate(i32, u8);

const NO_IMMEDIATE: Immediate = Immediate(0, 0);

fn is_byte(n: i32) -> bool {
    i8::try_from(n).is_ok()
}

/// Without a REX prefix, the low bytes of these registers would be `ah` to `bh`.
fn needs_rex(reg: Reg, size: Size) -> bool {
    size == Size::Byte && (4..8).contains(&reg.0)
}

impl Assembler<'_> {
    /// `reg` is a register, or more bits of the opcode.
    fn encode(&mut self, opcode: Opcode, reg: Reg, rm: Rm, immediate: Immediate) {
        let [_, prefix, escape, code] = opcode.code.to_be_bytes();
        let high = |reg: Reg| reg.0 >> 3 & 1;
        let (extension, low_byte) = match rm {
            Rm::Reg(reg) => (high(reg), needs_rex(reg, opcode.rm)),
            Rm::At(base, _) => (high(base), false),
            Rm::Indexed(base, index, ..) => (base.map_or(0, high) | high(index) << 1, false),
            Rm::Overflow(_) => {
                self.bytes.push(0x64);
                (0, false)
            }
            _ => (0, false),
        };
        if prefix != 0 {
            self.bytes.push(prefix);
        }
        let wide = opcode.reg == Size::Quad || opcode.rm == Size::Quad;
        let rex = u8::from(wide) << 3 | high(reg) << 2 | extension;
        if rex != 0 || low_byte || needs_rex(reg, opcode.reg) {
            self.bytes.push(0x40 | rex);
        }
        if escape != 0 {
            self.bytes.push(escape);
        }
        self.bytes.push(code);
        self.address((reg.0 & 7) << 3, rm, 4 + i32::from(immediate.1));
        (self.bytes).extend_from_slice(&immediate.0.to_le_bytes()[..immediate.1.into()]);
    }

    /// `rest` is how far the instruction's end is from a 32-bit displacement.
    fn address(&mut self, reg: u8, rm: Rm, rest: i32) {
        const HAS_INDEX: u8 = 4;
        const NO_BASE: u8 = 5;
        let scaled = |index: Reg, scale: u8| (scale.ilog2() as u8) << 6 | (index.0 & 7) << 3;
        let (base, index, offset) = match rm {
            Rm::Reg(other) => return self.bytes.push(0xc0 | reg | other.0 & 7),
            Rm::At(base, offset) => (base, (base.0 & 7 == 4).then(|| scaled(RSP, 1)), offset),
            Rm::Indexed(Some(base), index, scale, offset) => {
                (base, Some(scaled(index, scale)), offset)
            }
            Rm::Indexed(None, index, scale, offset) => {
                (self.bytes).extend([reg | HAS_INDEX, scaled(index, scale) | NO_BASE]);
                return self.bytes.extend(offset.to_le_bytes());
            }
            Rm::Static(target, offset) => {
                self.bytes.push(reg | NO_BASE);
                return self.refer(target, offset.wrapping_sub(rest), fixup::RELATIVE, 0);
            }
            Rm::AddressOf(target) => {
                self.bytes.push(reg | NO_BASE);
                return self.refer(target, -rest, fixup::INDIRECT, 0);
            }
            Rm::Local(mark) => {
                self.bytes.push(reg | NO_BASE);
                return self.distance(mark, Err(rest as u32));
            }
            Rm::Overflow(offset) => {
                (self.bytes).extend([reg | HAS_INDEX, scaled(RSP, 1) | NO_BASE]);
                return self.refer(
                    Target::Table(Table::Overflow),
                    offset,
                    fixup::THREAD_LOCAL,
                    0,
                );
            }
        };
        let (mode, size) = match offset {
            0 if base.0 & 7 != NO_BASE => (0, 0),
            _ if is_byte(offset) => (0x40, 1),
            _ => (0x80, 4),
        };
        match index {
            Some(index) => (self.bytes).extend([mode | reg | HAS_INDEX, index | base.0 & 7]),
            None => self.bytes.push(mode | reg | base.0 & 7),
        }
        self.bytes.extend_from_slice(&offset.to_le_bytes()[..size]);
    }

    /// `reg = reg op rm`.
    pub(super) fn op(&mut self, opcode: Opcode, reg: Reg, rm: impl Into<Rm>) {
        let rm = rm.into();
        self.note(|names| opcode.show(reg, rm, names));
        self.encode(opcode, reg, rm, NO_IMMEDIATE);
    }

    /// An instruction with a last, constant operand.
    pub(super) fn op_with(&mut self, opcode: Opcode, reg: Reg, rm: Rm, n: i32) {
        self.note(|names| format!("{}, {n}", opcode.show(reg, rm, names)));
        let size = if opcode.code == opcode::IMUL_LONG.code {
            4
        } else {
            1
        };
        self.encode(opcode, reg, rm, Immediate(n, size));
    }

    /// `rm = reg`.
    pub(super) fn op_into(&mut self, opcode: Opcode, rm: impl Into<Rm>, reg: Reg) {
        let rm = rm.into();
        self.note(|names| {
            let (rm, reg) = (
                show(rm, opcode.rm, names),
                show(reg.into(), opcode.reg, names),
            );
            format!("{} {rm}, {reg}", opcode.name)
        });
        self.encode(opcode, reg, rm, NO_IMMEDIATE);
    }

    /// An instruction whose register field holds the last digit of `code`.
    fn group(&mut self, name: &'static str, code: (u32, u8), size: Size, rm: Rm, n: Immediate) {
        self.note(|names| match n.1 {
            0 => format!("{name} {}", show(rm, size, names)),
            _ => format!("{name} {}, {}", show(rm, size, names), n.0),
        });
        let opcode = Opcode {
            name,
            code: code.0 | if size == Size::Half { 0x66_0000 } else { 0 },
            reg: Size::Implied,
            rm: size,
        };
        self.encode(opcode, Reg(code.1), rm, n);
    }

    /// Copies a word to a register of either class.
    pub(super) fn load(&mut self, to: Reg, from: impl Into<Rm>) {
        match (to.is_float(), from.into()) {
            (_, Rm::Reg(from)) if from == to => {}
            (true, Rm::Reg(from)) if from.is_float() => self.op(opcode::COPY_FLOAT, to, from),
            (true, Rm::Reg(from)) => self.op(opcode::FLOAT_OF_BITS, to, from),
            (true, from) => self.op(opcode::LOAD_FLOAT, to, from),
            (false, Rm::Reg(from)) if from.is_float() => {
                self.op_into(opcode::BITS_OF_FLOAT, to, from);
            }
            (false, from) => self.op(opcode::LOAD, to, from),
        }
    }

    pub(super) fn store(&mut self, to: Rm, from: Reg) {
        let opcode = if from.is_float() {
            opcode::STORE_FLOAT
        } else {
            opcode::STORE
        };
        self.op_into(opcode, to, from);
    }

    pub(super) fn lea(&mut self, to: Reg, address: Rm) {
        self.op(opcode::LEA, to, address);
    }

    /// Leaves the flags alone.
    pub(super) fn load_constant(&mut self, to: Reg, n: i64) {
        let size = match (u32::try_from(n), i32::try_from(n)) {
            (Ok(_), _) => 4,
            (_, Ok(n)) => return self.store_constant(Size::Quad, to.into(), n),
            _ => 8,
        };
        self.note(|_| format!("mov {}, {n}", named(to)));
        self.short_form(size == 8, &[0xb8], to);
        self.bytes.extend_from_slice(&n.to_le_bytes()[..size]);
    }

    pub(super) fn store_constant(&mut self, size: Size, to: Rm, n: i32) {
        let (code, bytes) = match size {
            Size::Byte => (0xc6, 1),
            Size::Half => (0xc7, 2),
            _ => (0xc7, 4),
        };
        self.group("mov", (code, 0), size, to, Immediate(n, bytes));
    }

    /// An instruction whose last byte holds the register.
    fn short_form(&mut self, wide: bool, code: &[u8], reg: Reg) {
        if wide || reg.0 >= 8 {
            self.bytes.push(0x40 | u8::from(wide) << 3 | reg.0 >> 3);
        }
        self.bytes.extend_from_slice(code);
        if let Some(last) = self.bytes.last_mut() {
            *last |= reg.0 & 7;
        }
    }

    pub(super) fn alu(&mut self, op: Alu, reg: Reg, rm: impl Into<Rm>) {
        let opcode = Opcode {
            name: op.name(),
            code: (op as u32) << 3 | 3,
            ..opcode::LOAD
        };
        self.op(opcode, reg, rm);
    }

    pub(super) fn alu_constant(&mut self, op: Alu, size: Size, rm: impl Into<Rm>, n: i32) {
        let (code, bytes) = match size {
            Size::Byte => (0x80, 1),
            _ if is_byte(n) => (0x83, 1),
            Size::Half => (0x81, 2),
            _ => (0x81, 4),
        };
        self.group(
            op.name(),
            (code, op as u8),
            size,
            rm.into(),
            Immediate(n, bytes),
        );
    }

    pub(super) fn add(&mut self, reg: Reg, n: i32) {
        self.alu_constant(Alu::Add, Size::Quad, reg, n);
    }

    /// Sets the flags to "not equal" for an odd word.
    pub(super) fn test_parity(&mut self, rm: impl Into<Rm>) {
        match rm.into() {
            Rm::Reg(Reg(0)) => self.plain("test al, 1", &[0xa8, 1]),
            rm => self.group("test", (0xf6, 0), Size::Byte, rm, Immediate(1, 1)),
        }
    }

    /// Shifts by a constant, or else by `cl`.
    pub(super) fn shift(&mut self, shift: Shift, reg: Reg, count: Option<u8>) {
        let name = ["", "ror", "", "", "shl", "shr", "", "sar"][shift as usize];
        let (code, immediate) = match count {
            Some(1) => (0xd1, NO_IMMEDIATE),
            Some(count) => (0xc1, Immediate(count.into(), 1)),
            None => (0xd3, NO_IMMEDIATE),
        };
        self.note(|_| match count {
            Some(count) => format!("{name} {}, {count}", named(reg)),
            None => format!("{name} {}, cl", named(reg)),
        });
        let opcode = Opcode {
            code,
            ..opcode::LOAD
        };
        self.encode(opcode, Reg(shift as u8), reg.into(), immediate);
    }

    pub(super) fn multiply_by(&mut self, to: Reg, from: Rm, n: i32) {
        let opcode = if is_byte(n) {
            opcode::IMUL_BYTE
        } else {
            opcode::IMUL_LONG
        };
        self.op_with(opcode, to, from, n);
    }

    pub(super) fn unary(&mut self, op: Unary, rm: impl Into<Rm>) {
        let (name, code, size) = match op {
            Unary::Neg => ("neg", (0xf7, 3), Size::Quad),
            Unary::Multiply => ("imul", (0xf7, 5), Size::Quad),
            Unary::Divide => ("idiv", (0xf7, 7), Size::Quad),
            Unary::Call => ("call", (0xff, 2), Size::Implied),
            Unary::Jump => ("jmp", (0xff, 4), Size::Implied),
        };
        self.group(name, code, size, rm.into(), NO_IMMEDIATE);
    }

    pub(super) fn set_if(&mut self, condition: Condition, reg: Reg) {
        self.note(|names| format!("set{condition} {}", show(reg.into(), Size::Byte, names)));
        let opcode = Opcode {
            code: 0x0f90 | condition as u32,
            ..opcode::STORE_8
        };
        self.encode(opcode, Reg(0), reg.into(), NO_IMMEDIATE);
    }

    pub(super) fn move_if(&mut self, condition: Condition, to: Reg, from: Rm) {
        self.note(|names| {
            format!(
                "cmov{condition} {}, {}",
                named(to),
                show(from, Size::Quad, names)
            )
        });
        let opcode = Opcode {
            code: 0x0f40 | condition as u32,
            ..opcode::LOAD
        };
        self.encode(opcode, to, from, NO_IMMEDIATE);
    }

    pub(super) fn byte_swap(&mut self, reg: Reg) {
        self.note(|_| format!("bswap {}", named(reg)));
        self.short_form(true, &[0x0f, 0xc8], reg);
    }

    pub(super) fn push(&mut self, from: impl Into<Rm>) {
        match from.into() {
            Rm::Reg(reg) => {
                self.note(|_| format!("push {}", named(reg)));
                self.short_form(false, &[0x50], reg);
            }
            rm => self.group("push", (0xff, 6), Size::Implied, rm, NO_IMMEDIATE),
        }
        self.set_depth(self.depth() + 8);
    }

    pub(super) fn pop(&mut self, to: impl Into<Rm>) {
        match to.into() {
            Rm::Reg(reg) => {
                self.note(|_| format!("pop {}", named(reg)));
                self.short_form(false, &[0x58], reg);
            }
            rm => self.group("pop", (0x8f, 0), Size::Implied, rm, NO_IMMEDIATE),
        }
        self.set_depth((self.depth() - 8).max(0));
    }

    fn plain(&mut self, text: &str, code: &[u8]) {
        self.note(|_| text.to_owned());
        self.bytes.extend_from_slice(code);
    }

    pub(super) fn pause(&mut self) {
        self.plain("pause", &[0xf3, 0x90]);
    }

    pub(super) fn ret(&mut self) {
        self.plain("ret", &[0xc3]);
    }

    /// Extends the sign of `rax` into `rdx`.
    pub(super) fn widen_rax(&mut self) {
        self.plain("cqo", &[0x48, 0x99]);
    }
}

impl Opcode {
    fn show(self, reg: Reg, rm: Rm, names: Names<'_>) -> String {
        let (reg, rm) = (show(reg.into(), self.reg, names), show(rm, self.rm, names));
        format!("{} {reg}, {rm}", self.name)
    }
}

/// An operand in Intel's syntax.
fn show(rm: Rm, size: Size, names: Names<'_>) -> String {
    let signed = |offset: i32| {
        if offset == 0 {
            String::new()
        } else {
            format!("{offset:+}")
        }
    };
    let address = match rm {
        Rm::Reg(reg) => {
            let name = named(reg);
            return match (size, reg.0) {
                (Size::Quad | Size::Implied, _) => name,
                (Size::Long, 8..) => format!("{name}d"),
                (Size::Half, 8..) => format!("{name}w"),
                (Size::Byte, 8..) => format!("{name}b"),
                (Size::Long, _) => format!("e{}", &name[1..]),
                (Size::Half, _) => name[1..].to_owned(),
                (Size::Byte, _) => format!("{}l", name[1..].trim_end_matches('x')),
            };
        }
        Rm::At(base, offset) => format!("[{}{}]", named(base), signed(offset)),
        Rm::Indexed(base, index, scale, offset) => {
            let base = base
                .map(|base| format!("{}+", named(base)))
                .unwrap_or_default();
            format!("[{base}{}*{scale}{}]", named(index), signed(offset))
        }
        Rm::Static(target, offset) => format!("[{}{}]", Named(target, names), signed(offset)),
        Rm::AddressOf(target) => format!("[{}@got]", Named(target, names)),
        Rm::Local(mark) => format!("[{mark}]"),
        Rm::Overflow(offset) => format!("fs:[windrow_overflow{}]", signed(offset)),
    };
    match size {
        Size::Byte => format!("byte {address}"),
        Size::Half => format!("word {address}"),
        Size::Long => format!("dword {address}"),
        Size::Quad | Size::Implied => address,
    }
}

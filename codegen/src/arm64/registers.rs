//! Registers and the conventions that use them.
//!
//! `x18` is the platform's. `x29` is left to the runtime, which may keep frame pointers in it.

use crate::machine::{Convention, Reg, RegSet, Registers};

pub(super) const X0: Reg = Reg(0);
pub(super) const X1: Reg = Reg(1);
pub(super) const X2: Reg = Reg(2);
pub(super) const X3: Reg = Reg(3);
/// Where the runtime takes the C function that it is to call.
pub(super) const C_FUNCTION: Reg = Reg(8);
/// These three are never allocated. No move uses the first, and a far call overwrites the second.
pub(super) const SPARE: Reg = Reg(15);
pub(super) const SCRATCH: Reg = Reg(16);
pub(super) const ADDRESS: Reg = Reg(17);
/// It keeps our stack pointer while C runs.
pub(super) const SAVED_SP: Reg = Reg(19);
/// Where the runtime takes the bounds of a C function's arguments in the stack.
pub(super) const PUSHED: [Reg; 2] = [Reg(20), Reg(21)];
pub(super) const HANDLER: Reg = Reg(26);
pub(super) const YOUNG: Reg = Reg(27);
pub(super) const DOMAIN: Reg = Reg(28);
pub(super) const FRAME: Reg = Reg(29);
pub(super) const LINK: Reg = Reg(30);
/// Each operand of an instruction reads this number as one or the other.
pub(super) const SP: Reg = Reg(31);
pub(super) const ZERO: Reg = Reg(31);
/// A kernel overwrites the registers from this one on.
pub(super) const FIRST_VECTOR: Reg = Reg::float(23);
pub(super) const FLOAT_SCRATCH: Reg = Reg::float(31);

pub(super) const ALLOCATABLE: RegSet = X0.run(15) | SAVED_SP.run(7) | Reg::float(0).run(31);

macro_rules! words {
    ($($number:literal)*) => { &[$(Reg($number)),*] };
}

const OCAML_ORDER: &[Reg] = words![0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 19 20 21 22 23 24 25];

pub(super) const REGISTERS: Registers = Registers {
    name,
    ocaml: Convention::new(OCAML_ORDER.split_at(15).0, 16),
    c: Convention::new(OCAML_ORDER.split_at(8).0, 8),
    preserved_by_c: Reg(20).run(6) | Reg::float(8).run(8),
    roots: OCAML_ORDER,
    spare_order: words![14 13 12 11 10 9 8 7 6 5 19 20 21 22 23 24 25 4 3 2 1 0],
    holder: SAVED_SP,
    spare_word: SPARE,
    spare_float: FLOAT_SCRATCH,
};

pub(super) fn name(reg: Reg) -> String {
    View::of(reg).name(reg)
}

/// The part of a register that an operand means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum View {
    Word,
    /// Likewise, but the last is the stack pointer.
    Base,
    LowWord,
    Double,
    Single,
    Vector,
    Doubles,
    Bytes,
}

impl View {
    pub(super) fn of(reg: Reg) -> Self {
        if reg.is_float() {
            Self::Double
        } else {
            Self::Word
        }
    }

    pub(super) fn name(self, reg: Reg) -> String {
        match (self, reg.number()) {
            (Self::Word, 31) => "xzr".into(),
            (Self::Base, 31) => "sp".into(),
            (Self::LowWord, 31) => "wzr".into(),
            (Self::Word | Self::Base, n) => format!("x{n}"),
            (Self::LowWord, n) => format!("w{n}"),
            (Self::Double, n) => format!("d{n}"),
            (Self::Single, n) => format!("s{n}"),
            (Self::Vector, n) => format!("q{n}"),
            (Self::Doubles, n) => format!("v{n}.2d"),
            (Self::Bytes, n) => format!("v{n}.16b"),
        }
    }
}

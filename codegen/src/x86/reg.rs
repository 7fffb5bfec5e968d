//! Registers and the conventions that use them.

use std::fmt;

/// A register, by its number in instructions. Those from 16 on hold floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Reg(pub(crate) u8);

pub(crate) const RAX: Reg = Reg(0);
pub(crate) const RCX: Reg = Reg(1);
pub(crate) const RDX: Reg = Reg(2);
pub(crate) const RBX: Reg = Reg(3);
pub(crate) const RSP: Reg = Reg(4);
pub(crate) const RBP: Reg = Reg(5);
pub(crate) const RSI: Reg = Reg(6);
pub(crate) const RDI: Reg = Reg(7);
pub(crate) const R8: Reg = Reg(8);
pub(crate) const R9: Reg = Reg(9);
pub(crate) const R10: Reg = Reg(10);
/// Never allocated, so that any one instruction may use it.
pub(crate) const SCRATCH: Reg = Reg(11);
pub(crate) const R12: Reg = Reg(12);
pub(crate) const R13: Reg = Reg(13);
pub(crate) const DOMAIN: Reg = Reg(14);
pub(crate) const YOUNG: Reg = Reg(15);
pub(crate) const XMM0: Reg = Reg(16);
/// A kernel overwrites the registers from this one on.
pub(crate) const FIRST_VECTOR: Reg = Reg(23);
pub(crate) const FLOAT_SCRATCH: Reg = Reg(31);

/// In the order in which frame descriptors number them.
const OCAML_ORDER: [Reg; 13] = [
    RAX, RBX, RDI, RSI, RDX, RCX, R8, R9, R12, R13, R10, SCRATCH, RBP,
];

impl Reg {
    pub(crate) fn is_float(self) -> bool {
        self.0 >= XMM0.0
    }

    /// The set that holds only this register.
    pub(crate) const fn bit(self) -> u32 {
        1 << self.0
    }

    /// The members of a set.
    pub(crate) fn all_in(mut set: u32) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let reg = (set != 0).then(|| Self(set.trailing_zeros() as u8))?;
            set &= set - 1;
            Some(reg)
        })
    }

    /// How a frame descriptor names it.
    pub(crate) fn root_number(self) -> u16 {
        OCAML_ORDER.iter().take_while(|&&reg| reg != self).count() as u16
    }
}

impl fmt::Display for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const NAMES: [&str; 8] = ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi"];
        match self.0 {
            0..8 => f.write_str(NAMES[usize::from(self.0)]),
            8..16 => write!(f, "r{}", self.0),
            _ => write!(f, "xmm{}", self.0 - XMM0.0),
        }
    }
}

/// Hands out the registers for a list of arguments or results.
#[derive(Clone, Copy)]
pub(crate) struct Convention {
    words: &'static [Reg],
    next_float: u8,
    floats: u8,
}

impl Convention {
    pub(crate) const OCAML: Self = Self {
        words: OCAML_ORDER.split_at(10).0,
        next_float: 0,
        floats: 14,
    };

    pub(crate) const C: Self = Self {
        words: &[RDI, RSI, RDX, RCX, R8, R9],
        next_float: 0,
        floats: 8,
    };

    /// How many values fit in registers, whatever their classes.
    pub(crate) fn least(&self) -> usize {
        self.words.len()
    }

    pub(crate) fn next(&mut self, is_float: bool) -> Option<Reg> {
        if !is_float {
            return self.words.split_off_first().copied();
        }
        let reg = (self.next_float < self.floats).then_some(Reg(XMM0.0 + self.next_float))?;
        self.next_float += 1;
        Some(reg)
    }
}

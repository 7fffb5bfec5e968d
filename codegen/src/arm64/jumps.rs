//! Jumps, calls, and the other instructions that name a place in the code.

use object::elf;

use super::encode::{NONE, fields};
use super::{ADDRESS, Assembler, Flags, Reg, SCRATCH, View, name};
use crate::machine::{Fixup, Flexible, Mark};
use crate::target::Target;

const BRANCH: u32 = 0x1400_0000;
const NOP: u32 = 0xd503_201f;

/// What a conditional jump asks. It is taken if the answer is the one given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Condition {
    Flags(Flags),
    IsZero(Reg, bool),
    HasBit(Reg, u8, bool),
}

impl From<Flags> for Condition {
    fn from(flags: Flags) -> Self {
        Self::Flags(flags)
    }
}

impl std::ops::Not for Condition {
    type Output = Self;
    fn not(self) -> Self {
        match self {
            Self::Flags(flags) => Self::Flags(!flags),
            Self::IsZero(reg, answer) => Self::IsZero(reg, !answer),
            Self::HasBit(reg, bit, answer) => Self::HasBit(reg, bit, !answer),
        }
    }
}

/// An instruction that names a place in its own function.
#[derive(Clone, Copy)]
pub(super) enum Reach {
    Jump,
    JumpIf(Condition),
    /// Into [`SCRATCH`]. The far forms of this and the next overwrite [`ADDRESS`] too.
    Address,
    LoadFloat(Reg),
}

impl Reach {
    /// The width of the near form's count of instructions.
    fn width(self) -> u32 {
        match self {
            Self::Jump => 26,
            Self::JumpIf(Condition::HasBit(..)) => 14,
            _ => 19,
        }
    }

    fn near(self, distance: i32) -> u32 {
        let count = (distance / 4) as u32 & ((1 << self.width()) - 1);
        let (bits, reg) = match self {
            Self::Jump => return BRANCH | count,
            Self::JumpIf(Condition::Flags(flags)) => (0x5400_0000 | flags.0, NONE),
            Self::JumpIf(Condition::IsZero(reg, is)) => (0xb400_0000 | u32::from(!is) << 24, reg),
            Self::JumpIf(Condition::HasBit(reg, bit, has)) => {
                let bit = u32::from(bit >> 5) << 31 | u32::from(bit & 31) << 19;
                (0x3600_0000 | u32::from(has) << 24 | bit, reg)
            }
            Self::Address => (0x1000_0000, SCRATCH),
            Self::LoadFloat(reg) => (0x5c00_0000, reg),
        };
        bits | count << 5 | fields(reg, NONE, NONE)
    }
}

impl Flexible for Reach {
    type Condition = Condition;
    const ALIGNMENT: usize = 4;

    fn jump(condition: Option<Condition>) -> Self {
        condition.map_or(Self::Jump, Self::JumpIf)
    }

    fn size(self, distance: i32) -> u8 {
        match self {
            _ if matches!(distance >> (self.width() + 1), 0 | -1) => 4,
            Self::Jump => 4,
            Self::JumpIf(_) => 8,
            Self::Address => 16,
            Self::LoadFloat(_) => 20,
        }
    }

    fn write(self, size: u8, distance: i32, bytes: &mut Vec<u8>) {
        let mut put = |words: &[u32]| bytes.extend(words.iter().flat_map(|it| it.to_le_bytes()));
        match self {
            _ if size == 4 => return put(&[self.near(distance)]),
            Self::JumpIf(condition) => {
                let skip = Self::JumpIf(!condition).near(8);
                return put(&[skip, Self::Jump.near(distance - 4)]);
            }
            _ => {}
        }
        // The address of this instruction, plus the distance as a signed half of a word.
        let half = |bits: i32| (bits as u32 & 0xffff) << 5 | fields(ADDRESS, NONE, NONE);
        put(&[
            Self::Address.near(0),
            0x5280_0000 | half(distance),
            0x72a0_0000 | half(distance >> 16),
            0x8b20_c000 | fields(SCRATCH, SCRATCH, ADDRESS),
        ]);
        if let Self::LoadFloat(to) = self {
            put(&[0xfd40_0000 | fields(to, SCRATCH, NONE)]);
        }
    }

    fn pad(count: usize, bytes: &mut Vec<u8>) {
        bytes.extend(NOP.to_le_bytes().repeat(count / 4));
    }

    fn show(self, to: Mark) -> String {
        let pick = |answer: bool| if answer { "nz" } else { "z" };
        match self {
            Self::Jump => format!("b {to}"),
            Self::JumpIf(Condition::Flags(flags)) => format!("b.{flags} {to}"),
            Self::JumpIf(Condition::IsZero(reg, is)) => {
                format!("cb{} {}, {to}", pick(!is), name(reg))
            }
            Self::JumpIf(Condition::HasBit(reg, bit, has)) => {
                let view = if bit < 32 { View::LowWord } else { View::Word };
                format!("tb{} {}, #{bit}, {to}", pick(has), view.name(reg))
            }
            Self::Address => format!("adr {}, {to}", name(SCRATCH)),
            Self::LoadFloat(reg) => format!("ldr {}, {to}", name(reg)),
        }
    }
}

/// The other references depend on where pages start.
pub(super) fn link(Fixup(r_type): Fixup, field: &mut [u8; 4], distance: i32) -> bool {
    let is_branch = matches!(r_type, elf::R_AARCH64_CALL26 | elf::R_AARCH64_JUMP26);
    if is_branch {
        *field = (u32::from_le_bytes(*field) | Reach::Jump.near(distance)).to_le_bytes();
    }
    is_branch
}

/// How control goes to other code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Transfer {
    Call,
    Jump,
}

impl Assembler<'_> {
    pub(super) fn transfer(&mut self, how: Transfer, target: Target) {
        if self.far_calls {
            self.load_function(SCRATCH, target);
            return self.transfer_through(how, SCRATCH);
        }
        let (op, bits, r_type) = match how {
            Transfer::Call => ("bl", 1 << 31 | BRANCH, elf::R_AARCH64_CALL26),
            Transfer::Jump => ("b", BRANCH, elf::R_AARCH64_JUMP26),
        };
        self.put_linked(bits, r_type, (target, 0), |place| format!("{op} {place}"));
    }

    pub(super) fn transfer_through(&mut self, how: Transfer, reg: Reg) {
        let (op, bits) = match how {
            Transfer::Call => ("blr", 0xd63f_0000),
            Transfer::Jump => ("br", 0xd61f_0000),
        };
        self.put(bits | fields(NONE, reg, NONE), |_| {
            format!("{op} {}", name(reg))
        });
    }

    pub(super) fn call(&mut self, target: impl Into<Target>) {
        self.transfer(Transfer::Call, target.into());
    }

    pub(super) fn leave_for(&mut self, target: impl Into<Target>) {
        self.transfer(Transfer::Jump, target.into());
    }

    pub(super) fn ret(&mut self) {
        self.put(0xd65f_03c0, |_| "ret".into());
    }
}

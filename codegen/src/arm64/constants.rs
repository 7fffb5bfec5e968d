//! Which constants fit in an instruction, and how the others are made.

use object::elf;

use super::encode::{NONE, fields};
use super::{ADDRESS, Assembler, Operation, Reg, SPARE, ZERO, name};
use crate::cfg::Arith;
use crate::machine::Fixup;
use crate::target::{Named, Names, Table, Target};

/// The fields of a constant's magnitude in a sum or a comparison: 12 bits, perhaps shifted by 12.
pub(super) fn arithmetic_immediate(n: i64) -> Option<u32> {
    match u32::try_from(n.unsigned_abs()).ok()? {
        size @ ..0x1000 => Some(size << 10),
        size if size & !0xff_f000 == 0 => Some(1 << 22 | size >> 2),
        _ => None,
    }
}

/// The fields of a constant in a bitwise operation: copies of one rotated run of ones.
pub(super) fn bitmask(n: i64) -> Option<u32> {
    let n = n as u64;
    let period = ([2, 4, 8, 16, 32, 64].into_iter()).find(|&it| n.rotate_left(it) == n)?;
    let ones = n.count_ones() * period / 64;
    let starts = n & !n.rotate_left(1);
    let rotation = (period - starts.trailing_zeros() % period) % period;
    (starts.count_ones() * period == 64).then(|| {
        let size = !(2 * period - 1) & 63 | (ones - 1);
        (period / 64) << 22 | rotation << 16 | size << 10
    })
}

/// Whether an operation needs no register for this second argument.
pub(super) fn fits(op: Arith, n: i64) -> bool {
    match op {
        Arith::Add | Arith::Sub => arithmetic_immediate(n).is_some(),
        Arith::And | Arith::Or | Arith::Xor => bitmask(n).is_some(),
        _ => op.shifts(),
    }
}

/// The eight bits that stand for a float with a short fraction and a small exponent.
pub(super) fn short_float(bits: u64) -> Option<u32> {
    let fits = bits << 16 == 0 && matches!(bits >> 54 & 0x1ff, 0x100 | 0xff);
    fits.then_some((bits >> 56 & 0x80 | bits >> 48 & 0x7f) as u32)
}

pub(super) fn show_place(target: Target, offset: i32, names: Names<'_>) -> String {
    match offset {
        0 => Named(target, names).to_string(),
        _ => format!("{}{offset:+}", Named(target, names)),
    }
}

impl Assembler<'_> {
    pub(super) fn load_constant(&mut self, to: Reg, n: i64) {
        let differing = |fill: u16| (0..4).filter(move |at| (n >> (16 * at)) as u16 != fill);
        let is_inverted = differing(u16::MAX).count() < differing(0).count();
        let mut parts = differing(if is_inverted { u16::MAX } else { 0 });
        if parts.clone().count() > 1 && bitmask(n).is_some() {
            return self.op_with(Arith::Or, to, ZERO, n);
        }
        let part = |n: i64, at: u32| u32::from((n >> (16 * at)) as u16);
        let encode = |n, at: u32| at << 21 | part(n, at) << 5 | fields(to, NONE, NONE);
        let first = parts.next().unwrap_or(0);
        let mask = 0xffff << (16 * first);
        let (bits, start) = match is_inverted {
            true => (0x9280_0000 | encode(!n, first), n | !mask),
            false => (0xd280_0000 | encode(n, first), n & mask),
        };
        self.put(bits, |_| format!("mov {}, #{start}", name(to)));
        for at in parts {
            self.put(0xf280_0000 | encode(n, at), |_| {
                format!("movk {}, #{}, lsl #{}", name(to), part(n, at), 16 * at)
            });
        }
    }

    pub(super) fn load_short_float(&mut self, to: Reg, bits: u64) {
        let short = short_float(bits).expect("the float is short");
        self.put(0x1e60_1000 | short << 13 | fields(to, NONE, NONE), |_| {
            format!("fmov {}, #{:?}", name(to), f64::from_bits(bits))
        });
    }

    /// `to = a + n`. Beyond 24 bits it uses [`SPARE`], and neither can be the stack pointer.
    pub(super) fn add(&mut self, to: Reg, a: Reg, n: i64) {
        if n == 0 && a != ZERO && to != ZERO {
            self.copy(to, a);
        } else if arithmetic_immediate(n).is_some() {
            self.add_immediate(to, a, n);
        } else if n.unsigned_abs() < 1 << 24 {
            self.add_immediate(to, a, n - n % 0x1000);
            self.add_immediate(to, to, n % 0x1000);
        } else {
            self.load_constant(SPARE, n);
            self.op(Operation::ADD, to, a, SPARE);
        }
    }

    /// An instruction that the linker completes. `text` is given the name of the place.
    pub(super) fn put_linked(
        &mut self,
        bits: u32,
        r_type: u32,
        (target, offset): (Target, i32),
        text: impl FnOnce(String) -> String,
    ) {
        self.note(|names| text(show_place(target, offset, names)));
        self.refer(target, offset, Fixup(r_type), bits);
    }

    /// The start of the 4 KiB that hold a place. Its one use comes next, which avoids the Cortex-A53's erratum 843419.
    pub(super) fn load_page(&mut self, to: Reg, target: Target, offset: i32) {
        let bits = 0x9000_0000 | fields(to, NONE, NONE);
        let r_type = elf::R_AARCH64_ADR_PREL_PG_HI21;
        self.put_linked(bits, r_type, (target, offset), |place| {
            format!("adrp {}, {place}", name(to))
        });
    }

    pub(super) fn load_address(&mut self, to: Reg, target: Target, offset: i32) {
        self.load_page(to, target, offset);
        let bits = 0x9100_0000 | fields(to, to, NONE);
        let r_type = elf::R_AARCH64_ADD_ABS_LO12_NC;
        self.put_linked(bits, r_type, (target, offset), |place| {
            format!("add {0}, {0}, #:lo12:{place}", name(to))
        });
    }

    /// The address of code, which may be in a shared library.
    pub(super) fn load_function(&mut self, to: Reg, target: Target) {
        if !matches!(target, Target::Foreign(_)) {
            return self.load_address(to, target, 0);
        }
        let bits = 0x9000_0000 | fields(to, NONE, NONE);
        self.put_linked(bits, elf::R_AARCH64_ADR_GOT_PAGE, (target, 0), |place| {
            format!("adrp {}, :got:{place}", name(to))
        });
        let bits = 0xf940_0000 | fields(to, to, NONE);
        let r_type = elf::R_AARCH64_LD64_GOT_LO12_NC;
        self.put_linked(bits, r_type, (target, 0), |place| {
            format!("ldr {0}, [{0}, #:got_lo12:{place}]", name(to))
        });
    }

    /// Sets [`ADDRESS`] to so many bytes into this thread's [`Table::Overflow`].
    pub(super) fn find_overflow(&mut self, offset: i32) {
        let (place, own) = ((Target::Table(Table::Overflow), offset), || name(ADDRESS));
        self.put(0xd53b_d040 | fields(ADDRESS, NONE, NONE), |_| {
            format!("mrs {}, tpidr_el0", own())
        });
        let add = 0x9100_0000 | fields(ADDRESS, ADDRESS, NONE);
        let r_type = elf::R_AARCH64_TLSLE_ADD_TPREL_HI12;
        self.put_linked(add | 1 << 22, r_type, place, |place| {
            format!("add {0}, {0}, #:tprel_hi12:{place}, lsl #12", own())
        });
        let r_type = elf::R_AARCH64_TLSLE_ADD_TPREL_LO12_NC;
        self.put_linked(add, r_type, place, |place| {
            format!("add {0}, {0}, #:tprel_lo12_nc:{place}", own())
        });
    }
}

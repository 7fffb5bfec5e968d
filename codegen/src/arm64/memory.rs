//! Loads, stores and barriers, as bits and as text for listings.

use object::elf;

use super::encode::{NONE, fields};
use super::{ADDRESS, Assembler, Reg, View, name};
use crate::cfg::Chunk;
use crate::target::Target;

/// A place in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum At {
    Offset(Reg, i32),
    /// A base and an index of bytes.
    Sum(Reg, Reg),
    /// A base and an index of things of the access's size.
    Element(Reg, Reg),
    /// The base moves by so much before the access, or after it.
    Before(Reg, i32),
    After(Reg, i32),
    Static(Target, i32),
}

/// A load or store of one register.
#[derive(Clone, Copy, Debug)]
pub(super) struct Access(&'static str, u32, pub(super) View);

impl Access {
    pub(super) const LOAD_VECTOR: Self = Self("ldr", 0x3cc0_0000, View::Vector);
    pub(super) const STORE_VECTOR: Self = Self("str", 0x3c80_0000, View::Vector);

    pub(super) fn load(chunk: Chunk, to: Reg) -> Self {
        match (chunk, to.is_float()) {
            (Chunk::Word, true) => Self("ldr", 0xfc40_0000, View::Double),
            (_, true) => Self("ldr", 0xbc40_0000, View::Single),
            (Chunk::U8, _) => Self("ldrb", 0x3840_0000, View::LowWord),
            (Chunk::I8, _) => Self("ldrsb", 0x3880_0000, View::Word),
            (Chunk::U16, _) => Self("ldrh", 0x7840_0000, View::LowWord),
            (Chunk::I16, _) => Self("ldrsh", 0x7880_0000, View::Word),
            (Chunk::U32, _) => Self("ldr", 0xb840_0000, View::LowWord),
            (Chunk::I32, _) => Self("ldrsw", 0xb880_0000, View::Word),
            (Chunk::Word, _) => Self("ldr", 0xf840_0000, View::Word),
        }
    }

    pub(super) fn store(chunk: Chunk, from: Reg) -> Self {
        match (chunk, from.is_float()) {
            (Chunk::Word, true) => Self("str", 0xfc00_0000, View::Double),
            (_, true) => Self("str", 0xbc00_0000, View::Single),
            (Chunk::U8 | Chunk::I8, _) => Self("strb", 0x3800_0000, View::LowWord),
            (Chunk::U16 | Chunk::I16, _) => Self("strh", 0x7800_0000, View::LowWord),
            (Chunk::U32 | Chunk::I32, _) => Self("str", 0xb800_0000, View::LowWord),
            (Chunk::Word, _) => Self("str", 0xf800_0000, View::Word),
        }
    }

    pub(super) fn bytes(self) -> i32 {
        if self.2 == View::Vector {
            16
        } else {
            1 << (self.1 >> 30)
        }
    }

    fn is_load(self) -> bool {
        self.0.starts_with('l')
    }
}

/// Whether two words can be loaded or stored together at this offset.
pub(super) fn suits_pair(offset: i32) -> bool {
    offset % 8 == 0 && (-512..512).contains(&offset)
}

fn show(at: At, bytes: i32) -> String {
    let base = |reg| View::Base.name(reg);
    match at {
        At::Offset(reg, 0) => format!("[{}]", base(reg)),
        At::Offset(reg, n) => format!("[{}, #{n}]", base(reg)),
        At::Sum(reg, index) => format!("[{}, {}]", base(reg), name(index)),
        At::Element(reg, index) => {
            format!("[{}, {}, lsl #{}]", base(reg), name(index), bytes.ilog2())
        }
        At::Before(reg, n) => format!("[{}, #{n}]!", base(reg)),
        At::After(reg, n) => format!("[{}], #{n}", base(reg)),
        At::Static(..) => unreachable!("the linker completes it"),
    }
}

impl Assembler<'_> {
    /// A place that no one instruction can name is found in a word's own register, or else in [`ADDRESS`].
    pub(super) fn access(&mut self, access: Access, reg: Reg, at: At) {
        const SCALED: u32 = 1 << 24;
        let (Access(op, bits, view), bytes) = (access, access.bytes());
        let is_own = access.is_load() && !reg.is_float();
        let (finder, short) = (if is_own { reg } else { ADDRESS }, |n: i32| {
            (n as u32 & 0x1ff) << 12
        });
        let (base, more) = match at {
            At::Offset(base, n) if n % bytes == 0 && (0..0x1000).contains(&(n / bytes)) => {
                (base, SCALED | ((n / bytes) as u32) << 10)
            }
            At::Offset(base, n @ -256..256) => {
                return self.put(bits | short(n) | fields(reg, base, NONE), |_| {
                    let op = op.replacen('r', "ur", 1);
                    format!("{op} {}, {}", view.name(reg), show(at, bytes))
                });
            }
            At::Offset(base, n) => {
                let rest = if n % bytes == 0 { n & 0xfff } else { 0 };
                self.add(finder, base, i64::from(n - rest));
                return self.access(access, reg, At::Offset(finder, rest));
            }
            At::Sum(base, index) => (base, 0x20_6800 | fields(NONE, NONE, index)),
            At::Element(base, index) => (base, 0x20_7800 | fields(NONE, NONE, index)),
            At::Before(base, n) => (base, 0xc00 | short(n)),
            At::After(base, n) => (base, 0x400 | short(n)),
            At::Static(target, n) if n % bytes == 0 && bytes <= 8 => {
                let r_type = match bytes {
                    1 => elf::R_AARCH64_LDST8_ABS_LO12_NC,
                    2 => elf::R_AARCH64_LDST16_ABS_LO12_NC,
                    4 => elf::R_AARCH64_LDST32_ABS_LO12_NC,
                    _ => elf::R_AARCH64_LDST64_ABS_LO12_NC,
                };
                self.load_page(finder, target, n);
                let bits = bits | SCALED | fields(reg, finder, NONE);
                return self.put_linked(bits, r_type, (target, n), |place| {
                    format!(
                        "{op} {}, [{}, #:lo12:{place}]",
                        view.name(reg),
                        name(finder)
                    )
                });
            }
            At::Static(target, n) => {
                self.load_address(finder, target, n);
                return self.access(access, reg, At::Offset(finder, 0));
            }
        };
        self.put(bits | more | fields(reg, base, NONE), |_| {
            format!("{op} {}, {}", view.name(reg), show(at, bytes))
        });
    }

    pub(super) fn load(&mut self, to: Reg, at: At) {
        self.access(Access::load(Chunk::Word, to), to, at);
    }

    pub(super) fn store(&mut self, from: Reg, at: At) {
        self.access(Access::store(Chunk::Word, from), from, at);
    }

    pub(super) fn load_pair(&mut self, to: [Reg; 2], at: At) {
        self.pair("ldp", 1 << 22, to, at);
    }

    pub(super) fn store_pair(&mut self, from: [Reg; 2], at: At) {
        self.pair("stp", 0, from, at);
    }

    /// The registers are of one class, and the offset [`suits_pair`].
    fn pair(&mut self, op: &str, direction: u32, [first, second]: [Reg; 2], at: At) {
        let (form, base, offset) = match at {
            At::After(base, n) => (1, base, n),
            At::Offset(base, n) => (2, base, n),
            At::Before(base, n) => (3, base, n),
            _ => unreachable!("no pair can be at {at:?}"),
        };
        let class = if first.is_float() { 0x6c } else { 0xa8 };
        let place = form << 23 | ((offset / 8) as u32 & 0x7f) << 15;
        let registers = u32::from(second.number()) << 10 | fields(first, base, NONE);
        self.put(class << 24 | direction | place | registers, |_| {
            format!("{op} {}, {}, {}", name(first), name(second), show(at, 8))
        });
    }

    /// Earlier loads come before all later accesses.
    pub(super) fn fence_loads(&mut self) {
        self.put(0xd503_39bf, |_| "dmb ishld".into());
    }

    /// A byte or a word, before all later accesses.
    pub(super) fn load_acquiring(&mut self, chunk: Chunk, to: Reg, base: Reg) {
        let (op, bits, view) = match chunk {
            Chunk::Word => ("ldar", 0xc8df_fc00, View::Word),
            _ => ("ldarb", 0x08df_fc00, View::LowWord),
        };
        self.put(bits | fields(to, base, NONE), |_| {
            format!("{op} {}, [{}]", view.name(to), name(base))
        });
    }

    /// Stores as `caml_modify` does, so that a domain that reads a pointer also reads its block's contents.
    pub(super) fn publish(&mut self, from: Reg, base: Reg) {
        self.fence_loads();
        self.put(0xc89f_fc00 | fields(from, base, NONE), |_| {
            format!("stlr {}, [{}]", name(from), name(base))
        });
    }
}

//! Registers and the conventions that use them.

use crate::machine::{Convention, Reg, Registers};

pub(super) const RAX: Reg = Reg(0);
pub(super) const RCX: Reg = Reg(1);
pub(super) const RDX: Reg = Reg(2);
pub(super) const RBX: Reg = Reg(3);
pub(super) const RSP: Reg = Reg(4);
pub(super) const RBP: Reg = Reg(5);
pub(super) const RSI: Reg = Reg(6);
pub(super) const RDI: Reg = Reg(7);
pub(super) const R8: Reg = Reg(8);
pub(super) const R9: Reg = Reg(9);
pub(super) const R10: Reg = Reg(10);
/// Never allocated, so that any one instruction may use it.
pub(super) const SCRATCH: Reg = Reg(11);
pub(super) const R12: Reg = Reg(12);
pub(super) const R13: Reg = Reg(13);
pub(super) const DOMAIN: Reg = Reg(14);
pub(super) const YOUNG: Reg = Reg(15);
pub(super) const XMM0: Reg = Reg::float(0);
/// A kernel overwrites the registers from this one on.
pub(super) const FIRST_VECTOR: Reg = Reg::float(7);
pub(super) const FLOAT_SCRATCH: Reg = Reg::float(15);

const OCAML_ORDER: [Reg; 13] = [
    RAX, RBX, RDI, RSI, RDX, RCX, R8, R9, R12, R13, R10, SCRATCH, RBP,
];

pub(super) const REGISTERS: Registers = Registers {
    name,
    ocaml: Convention::new(OCAML_ORDER.split_at(10).0, 14),
    c: Convention::new(&[RDI, RSI, RDX, RCX, R8, R9], 8),
    // `rbx` keeps our stack pointer.
    preserved_by_c: RBP.bit() | R12.bit() | R13.bit(),
    roots: &OCAML_ORDER,
    spare_order: &[R10, R9, R8, RCX, RDX, RSI, R13, RDI, RBX, RAX, R12, RBP],
    holder: R10,
    spare_word: SCRATCH,
    spare_float: FLOAT_SCRATCH,
};

pub(super) fn name(reg: Reg) -> String {
    const NAMES: [&str; 8] = ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi"];
    match reg.0 {
        0..8 => NAMES[usize::from(reg.0)].into(),
        8..16 => format!("r{}", reg.0),
        _ => format!("xmm{}", reg.number()),
    }
}

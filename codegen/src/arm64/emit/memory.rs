//! Addresses, and the accesses that use them.

use super::Emitter;
use crate::arm64::memory::suits_pair;
use crate::arm64::{ADDRESS, Access, At, Reg, SCRATCH, SP};
use crate::cfg::{Arith, Chunk, Instruction, Mode, Op, Operand, Ordered};
use crate::emit::register;

/// A load or store of a whole register, at a fixed offset.
struct WordAccess {
    is_load: bool,
    reg: Reg,
    base: Reg,
    offset: i32,
}

impl Emitter<'_> {
    /// Computes an address.
    pub(super) fn find(&mut self, to: Reg, mode: Mode, args: &[Operand]) {
        if let Operand::Address(target) = args[0] {
            return self.asm.load_address(to, target, mode.offset);
        }
        let base = self.without_offset(to, mode, args);
        self.asm.add(to, base, mode.offset.into());
    }

    /// The register that holds the base plus the scaled index, which may be `spare`.
    fn without_offset(&mut self, spare: Reg, mode: Mode, args: &[Operand]) -> Reg {
        let count = mode.scale.ilog2() as u8;
        match (args[0], args[1]) {
            (base, Operand::None) => return register(base),
            (Operand::None, index) => {
                (self.asm).op_with(Arith::Shl, spare, register(index), count.into())
            }
            (base, index) => {
                let registers = [spare, register(base), register(index)];
                (self.asm).op_shifted(Arith::Add, registers, Arith::Shl, count);
            }
        }
        spare
    }

    /// Where an access of so many bytes goes. It may overwrite [`ADDRESS`].
    pub(super) fn place(&mut self, bytes: i32, mode: Mode, args: &[Operand]) -> At {
        match (args[0], args[1], i32::from(mode.scale), mode.offset) {
            (Operand::Address(target), .., offset) => At::Static(target, offset),
            (Operand::Reg(base), Operand::Reg(index), 1, 0) => At::Sum(base, index),
            (Operand::Reg(base), Operand::Reg(index), scale, 0) if scale == bytes => {
                At::Element(base, index)
            }
            (.., offset) => At::Offset(self.without_offset(ADDRESS, mode, args), offset),
        }
    }

    pub(super) fn access(&mut self, access: Access, reg: Reg, mode: Mode, args: &[Operand]) {
        let at = self.place(access.bytes(), mode, args);
        self.asm.access(access, reg, at);
    }

    /// The register that holds an address, which may be [`ADDRESS`].
    fn base(&mut self, mode: Mode, args: &[Operand]) -> Reg {
        if let (Operand::Reg(base), Operand::None, 0) = (args[0], args[1], mode.offset) {
            return base;
        }
        self.find(ADDRESS, mode, args);
        ADDRESS
    }

    /// These are the sequences of ocamlopt and of its runtime.
    pub(super) fn ordered(&mut self, how: Ordered, result: Operand, mode: Mode, args: &[Operand]) {
        match how {
            Ordered::AtomicLoad => {
                let base = self.base(mode, args);
                self.asm.fence_loads();
                self.asm.load_acquiring(Chunk::Word, register(result), base);
            }
            Ordered::TagLoad => {
                let base = self.base(mode, args);
                self.asm.load_acquiring(Chunk::U8, register(result), base);
            }
            Ordered::Assignment => {
                let (value, at) = (
                    self.in_register(args[2], SCRATCH),
                    self.place(8, mode, args),
                );
                self.asm.fence_loads();
                self.asm.store(value, at);
            }
            Ordered::Publication => {
                let (value, base) = (self.in_register(args[2], SCRATCH), self.base(mode, args));
                self.asm.publish(value, base);
            }
        }
    }

    fn word_access(&self, instruction: &Instruction) -> Option<WordAccess> {
        use Operand::{None as Absent, Reg as In, Slot};
        let args = self.cfg.args(instruction.args);
        let (is_load, reg, base, offset) = match (instruction.op, instruction.result, args) {
            (Op::Move, In(reg), &[Slot(slot)]) => (true, reg, SP, self.slot_offset(slot)),
            (Op::Move, Slot(slot), &[In(reg)]) => (false, reg, SP, self.slot_offset(slot)),
            (Op::Load(Chunk::Word, mode), In(reg), &[In(base), Absent]) => {
                (true, reg, base, mode.offset)
            }
            (Op::Store(Chunk::Word, mode), _, &[In(base), Absent, In(reg)]) => {
                (false, reg, base, mode.offset)
            }
            _ => return None,
        };
        Some(WordAccess {
            is_load,
            reg,
            base,
            offset,
        })
    }

    /// Emits two instructions as one, if they load or store neighbouring words.
    pub(super) fn access_together(&mut self, first: &Instruction, next: &Instruction) -> bool {
        let Some(a) = self.word_access(first) else {
            return false;
        };
        let is_top_slot = (a.base, a.offset) == (SP, self.slot_offset(0));
        if next.op == Op::Epilogue && a.is_load && is_top_slot && !a.reg.is_float() {
            self.asm.leave_frame(a.reg);
            return true;
        }
        let Some(b) = self.word_access(next) else {
            return false;
        };
        let (pair, offset) = match a.offset < b.offset {
            true => ([a.reg, b.reg], a.offset),
            false => ([b.reg, a.reg], b.offset),
        };
        let suits = (a.is_load, a.base, a.reg.is_float()) == (b.is_load, b.base, b.reg.is_float())
            && a.offset.abs_diff(b.offset) == 8
            && suits_pair(offset)
            && !(a.is_load && (a.reg == b.base || a.reg == b.reg));
        match (suits, a.is_load) {
            (true, true) => self.asm.load_pair(pair, At::Offset(a.base, offset)),
            (true, false) => self.asm.store_pair(pair, At::Offset(a.base, offset)),
            (false, _) => {}
        }
        suits
    }

    /// Stores words from an offset up, two at a time where it can.
    pub(super) fn store_run(&mut self, base: Reg, mut offset: i32, mut words: &[Operand]) {
        let is_float = |word: Operand| matches!(word, Operand::Reg(reg) if reg.is_float());
        // A far slot is loaded through its own register, so the two scratch registers do not clash.
        while let [first, rest @ ..] = words {
            let count = match *rest {
                [second, ..] if is_float(*first) == is_float(second) && suits_pair(offset) => {
                    let low = self.in_register(*first, SCRATCH);
                    let high = match second == *first {
                        true => low,
                        false => self.in_register(second, ADDRESS),
                    };
                    self.asm.store_pair([low, high], At::Offset(base, offset));
                    2
                }
                _ => {
                    self.store(*first, At::Offset(base, offset));
                    1
                }
            };
            (words, offset) = (&words[count..], offset + 8 * count as i32);
        }
    }
}

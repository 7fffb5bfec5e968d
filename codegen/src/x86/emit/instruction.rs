//! The one table from instructions to machine code.

use super::{Emitter, address};
use crate::cfg::{Chunk, Instruction, Op, Operand, Single};
use crate::emit::{mark, register};
use crate::x86::{Alu, DOMAIN, RSP, Reg, Rm, SCRATCH, Size, opcode};

impl<'a> Emitter<'a> {
    pub(super) fn instruction(&mut self, op: Op, result: Operand, args: &'a [Operand]) {
        let to = || register(result);
        let handler = Rm::At(DOMAIN, self.runtime.state.exception_handler);
        match op {
            Op::Move => match result {
                Operand::Reg(to) => self.load(to, args[0]),
                _ => {
                    let to = self.rm(result);
                    self.store(to, args[0]);
                }
            },
            Op::Address(mode) => self.asm.lea(to(), address(mode, args)),
            Op::Load(chunk, mode) => self.extend(chunk, to(), address(mode, args)),
            Op::Store(chunk, mode) => self.store_chunk(chunk, address(mode, args), args[2]),
            Op::Modify(stored, mode) => self.modify(stored, mode, args),
            Op::Arith(op) => self.arith(op, to(), args[0], args[1]),
            Op::Extend(chunk) => {
                let from = self.rm(args[0]);
                self.extend(chunk, to(), from);
            }
            Op::ByteSwap => {
                self.load(to(), args[0]);
                self.asm.byte_swap(to());
            }
            Op::Set(test) => self.set(test, to(), args[0], args[1]),
            Op::Select(test) => self.select(test, to(), args),
            Op::Order => self.order(to(), register(args[0]), args[1]),
            Op::FloatArith(op) => self.float_arith(op, to(), args[0], args[1]),
            Op::FloatUnary(op) => self.float_unary(op, to(), args[0]),
            Op::FloatOfInt => {
                let from = self.rm(args[0]);
                // The conversion keeps half of the register, and would wait for its last writer.
                self.asm.op(opcode::XORPS, to(), to());
                self.asm.op(opcode::FLOAT_OF_INT, to(), from);
            }
            Op::IntOfFloat => {
                let from = self.rm(args[0]);
                self.asm.op(opcode::INT_OF_FLOAT, to(), from);
            }
            Op::Single(conversion) => {
                let opcode = match conversion {
                    Single::Widen => opcode::FLOAT_OF_SINGLE,
                    Single::Narrow => opcode::SINGLE_OF_FLOAT,
                    Single::OfInt => {
                        let from = self.rm(args[0]);
                        return self.asm.op(opcode::SINGLE_OF_INT, to(), from);
                    }
                };
                self.load(to(), args[0]);
                self.asm.op(opcode, to(), to());
            }
            Op::LoadState(offset) => self.asm.load(to(), Rm::At(DOMAIN, offset)),
            Op::LoadOverflow(index) => self.asm.load(to(), Rm::Overflow(8 + 8 * index as i32)),
            Op::StoreOverflow(index) => self.store(Rm::Overflow(8 + 8 * index as i32), args[0]),
            Op::LoadThreadRoot => self.asm.load(to(), Rm::Overflow(0)),
            Op::StoreThreadRoot => self.store(Rm::Overflow(0), args[0]),
            Op::Keep => {}
            Op::Pause => self.asm.pause(),
            Op::Push => self.push(args[0]),
            Op::Init(tag) => self.initialise(tag, to(), args),
            Op::Reserve => self.reserve(to(), register(args[0])),
            Op::Kernel { index, .. } => self.kernel(&self.cfg.kernels[index as usize], args),
            Op::Poll => self.poll(args),
            Op::PushTrap(label) => {
                self.asm.lea(SCRATCH, Rm::Local(mark(label)));
                self.asm.push(SCRATCH);
                self.asm.push(handler);
                self.asm.store(handler, RSP);
            }
            Op::PopTrap => {
                self.asm.pop(handler);
                self.asm.pop(SCRATCH);
            }
            Op::StackCheck => self.check_stack(),
            Op::Epilogue => self.set_depth(0),
            Op::Alloc | Op::Prologue | Op::TailPoll => unreachable!("{op:?} is not emitted alone"),
            Op::Ordered(..) | Op::Shifted { .. } | Op::Accumulate(_) => {
                unreachable!("{op:?} is not selected")
            }
        }
    }

    fn extend(&mut self, chunk: Chunk, to: Reg, from: Rm) {
        let opcode = match chunk {
            Chunk::U8 => opcode::LOAD_U8,
            Chunk::I8 => opcode::LOAD_I8,
            Chunk::I16 => opcode::LOAD_I16,
            Chunk::I32 if to.is_float() => opcode::LOAD_SINGLE,
            Chunk::U16 => opcode::LOAD_U16,
            Chunk::U32 => opcode::LOAD_U32,
            Chunk::I32 => opcode::LOAD_I32,
            Chunk::Word => return self.asm.load(to, from),
        };
        self.asm.op(opcode, to, from);
    }

    fn store_chunk(&mut self, chunk: Chunk, to: Rm, value: Operand) {
        let (size, opcode) = match chunk {
            Chunk::U8 | Chunk::I8 => (Size::Byte, opcode::STORE_8),
            Chunk::U16 | Chunk::I16 => (Size::Half, opcode::STORE_16),
            Chunk::U32 | Chunk::I32 => (Size::Long, opcode::STORE_32),
            Chunk::Word => return self.store(to, value),
        };
        if let Operand::Int(n) = value {
            return self.asm.store_constant(size, to, n as i32);
        }
        let value = self.in_register(value, SCRATCH);
        let opcode = if value.is_float() {
            opcode::STORE_SINGLE
        } else {
            opcode
        };
        self.asm.op_into(opcode, to, value);
    }

    fn push(&mut self, value: Operand) {
        match self.rm(value) {
            Rm::Reg(reg) if reg.is_float() => {
                self.asm.load(SCRATCH, reg);
                self.asm.push(SCRATCH);
            }
            rm => self.asm.push(rm),
        }
    }

    /// Moves the stack pointer to so many bytes below the return address.
    pub(super) fn set_depth(&mut self, depth: i32) {
        match depth - self.asm.depth() {
            0 => {}
            8 => self.asm.push(crate::x86::RAX),
            -8 => self.asm.pop(SCRATCH),
            more @ 1.. => self.asm.alu_constant(Alu::Sub, Size::Quad, RSP, more),
            less => self.asm.add(RSP, -less),
        }
        self.asm.set_depth(depth);
    }

    /// Makes the frame, by pushing what is about to be saved at its top. Gives what is left to do.
    pub(super) fn prologue(&mut self, rest: &'a [Instruction]) -> &'a [Instruction] {
        let saves = self.saves(rest);
        for &(slot, reg) in &saves {
            let above = 8 * slot as i32;
            if !reg.is_float() && (0..=8).contains(&(above - self.asm.depth())) {
                self.set_depth(above);
                self.asm.push(reg);
            } else {
                self.set_depth(self.frame_bytes());
                self.asm.store(Rm::At(RSP, self.slot_offset(slot)), reg);
            }
        }
        self.set_depth(self.frame_bytes());
        &rest[saves.len()..]
    }
}

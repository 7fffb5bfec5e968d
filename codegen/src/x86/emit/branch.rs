//! Terminators.

use windrow_ir::Sign;

use super::Emitter;
use crate::cfg::{Block, Chunk, Label, Operand, Terminator};
use crate::emit::{mark, register};
use crate::target::Stub;
use crate::x86::{Alu, Condition, FLOAT_SCRATCH, Rm, SCRATCH, Size, Unary, opcode};

impl<'a> Emitter<'a> {
    pub(super) fn exit(&mut self, block: &'a Block) {
        let (args, to) = (self.cfg.args(block.exit.args), &block.successors[..]);
        match block.exit.terminator {
            Terminator::Always | Terminator::TailCallSelf => self.jump(to[0]),
            Terminator::ParityTest => {
                let word = self.rm(args[0]);
                self.asm.test_parity(word);
                self.two_ways(Condition::Equal, to[0], to[1]);
            }
            Terminator::TruthTest | Terminator::Probe(_) => {
                let word = self.in_register(args[0], SCRATCH);
                self.compare(word, Operand::Int(0));
                self.two_ways(Condition::NotEqual, to[0], to[1]);
            }
            Terminator::IntTest(sign) => {
                self.compare(register(args[0]), args[1]);
                self.three_ways(sign, [to[0], to[1], to[2]]);
            }
            Terminator::FloatTest => {
                self.float_test(args[0], args[1], [to[0], to[1], to[2]], to[3])
            }
            Terminator::Switch => {
                let (table, index) = (self.jump_table(), register(args[0]));
                self.asm.lea(SCRATCH, Rm::Local(table));
                self.asm.op(
                    opcode::LOAD_I32,
                    index,
                    Rm::Indexed(Some(SCRATCH), index, 4, 0),
                );
                self.asm.alu(Alu::Add, index, SCRATCH);
                self.asm.unary(Unary::Jump, index);
            }
            Terminator::Return => self.asm.ret(),
            Terminator::Raise(kind) => self.raise(kind, block),
            Terminator::TailCall(function) => self.transfer(Unary::Jump, function, args),
            Terminator::Call(function) => {
                self.transfer(Unary::Call, function, args);
                self.describe_call(&block.exit, 0, false);
                to.iter().for_each(|&next| self.jump(next));
            }
            Terminator::External(call) | Terminator::CallNoReturn(call) => {
                self.external(call, &block.exit);
                to.iter().for_each(|&next| self.jump(next));
            }
            Terminator::Invalid | Terminator::Never => self.asm.call(Stub::Invalid),
        }
    }

    /// Ends the block by testing memory in place, if all it does with `loaded` is such a test.
    pub(super) fn test_memory(
        &mut self,
        block: &Block,
        loaded: Operand,
        chunk: Chunk,
        at: Rm,
    ) -> bool {
        let (args, to) = (self.cfg.args(block.exit.args), &block.successors[..]);
        if !block.exit.consumes_first || args[0] != loaded {
            return false;
        }
        let against = args.get(1).map_or(Some(0), |arg| arg.immediate());
        let (size, n) = match (chunk, against) {
            (Chunk::U8, Some(n @ 0..=255)) => (Size::Byte, n),
            (Chunk::U16, Some(0)) => (Size::Half, 0),
            (Chunk::Word, Some(n)) => (Size::Quad, n),
            _ => return false,
        };
        match block.exit.terminator {
            Terminator::ParityTest => {
                self.asm.test_parity(at);
                self.two_ways(Condition::Equal, to[0], to[1]);
            }
            Terminator::Probe(_) => {
                self.asm.alu_constant(Alu::Cmp, size, at, n);
                self.two_ways(Condition::NotEqual, to[0], to[1]);
            }
            Terminator::IntTest(sign) if size != Size::Half => {
                self.asm.alu_constant(Alu::Cmp, size, at, n);
                let sign = if size == Size::Byte {
                    Sign::Unsigned
                } else {
                    sign
                };
                self.three_ways(sign, [to[0], to[1], to[2]]);
            }
            _ => return false,
        }
        true
    }

    /// An unordered pair sets the flags of both "less" and "equal", and the parity flag.
    fn float_test(&mut self, mut a: Operand, mut b: Operand, mut to: [Label; 3], unordered: Label) {
        if unordered == to[2] && unordered != to[0] {
            (a, b) = (b, a);
            to.reverse();
        }
        let (a, b) = (self.in_register(a, FLOAT_SCRATCH), self.rm(b));
        self.asm.op(opcode::UCOMISD, a, b);
        if unordered != to[0] || to[0] == to[2] {
            self.asm.jump_if(Condition::Parity, mark(unordered));
        }
        self.three_ways(Sign::Unsigned, to);
    }
}

//! Terminators.

use windrow_ir::Sign;

use super::Emitter;
use crate::arm64::jumps::Transfer;
use crate::arm64::stack::ONE_SLOT;
use crate::arm64::{ADDRESS, Access, At, Condition, Flags, Operation, Reach, SCRATCH};
use crate::cfg::{Arith, Block, Chunk, Label, Operand, Terminator};
use crate::emit::{mark, register};
use crate::target::Stub;

impl<'a> Emitter<'a> {
    pub(super) fn exit(&mut self, block: &'a Block) {
        let (args, to) = (self.cfg.args(block.exit.args), &block.successors[..]);
        let first = || register(args[0]);
        match block.exit.terminator {
            Terminator::Always | Terminator::TailCallSelf => self.jump(to[0]),
            Terminator::ParityTest => {
                self.two_ways(Condition::HasBit(first(), 0, false), to[0], to[1])
            }
            Terminator::TruthTest | Terminator::Probe(_) => {
                self.two_ways(Condition::IsZero(first(), false), to[0], to[1])
            }
            Terminator::IntTest(sign) => match args[1] {
                Operand::Int(0) if to[0] == to[2] || sign == Sign::Unsigned => {
                    self.two_ways(Condition::IsZero(first(), true), to[1], to[2])
                }
                Operand::Int(0) if to[1] == to[2] => {
                    self.two_ways(Condition::HasBit(first(), 63, true), to[0], to[1])
                }
                second => {
                    self.compare(first(), second);
                    self.three_ways(sign, [to[0], to[1], to[2]]);
                }
            },
            Terminator::FloatTest => {
                self.compare(first(), args[1]);
                self.four_ways([to[0], to[1], to[2]], to[3]);
            }
            Terminator::Switch => {
                let (table, entry) = (self.jump_table(), At::Element(SCRATCH, first()));
                self.asm.reach(Reach::Address, table);
                (self.asm).access(Access::load(Chunk::I32, ADDRESS), ADDRESS, entry);
                self.asm.op(Operation::ADD, SCRATCH, SCRATCH, ADDRESS);
                self.asm.transfer_through(Transfer::Jump, SCRATCH);
            }
            Terminator::Return => self.asm.ret(),
            Terminator::Raise(kind) => self.raise(kind, block),
            Terminator::TailCall(function) => self.transfer(Transfer::Jump, function, args),
            Terminator::Call(function) => {
                self.transfer(Transfer::Call, function, args);
                self.describe_call(&block.exit, 0, false);
                to.iter().for_each(|&next| self.jump(next));
            }
            Terminator::External(call) | Terminator::CallNoReturn(call) => {
                self.external(call, &block.exit);
                to.iter().for_each(|&next| self.jump(next));
            }
            Terminator::Invalid | Terminator::Never => {
                self.asm.move_stack(self.asm.depth().max(ONE_SLOT));
                self.asm.call(Stub::Invalid);
            }
        }
    }

    /// Ends the block with one test of a masked or shifted word, if that is all it does with `result`.
    pub(super) fn test_result(
        &mut self,
        block: &Block,
        op: Arith,
        result: Operand,
        operands: &[Operand],
    ) -> bool {
        let (args, to) = (self.cfg.args(block.exit.args), &block.successors[..]);
        let (true, &[Operand::Reg(word), Operand::Int(n)]) =
            (block.exit.consumes_first && args[0] == result, operands)
        else {
            return false;
        };
        let (some, none) = match (op, block.exit.terminator, args) {
            (Arith::Shl | Arith::Shr | Arith::Sar, Terminator::IntTest(sign), &[_, other])
                if matches!(other, Operand::Reg(_)) && other != result =>
            {
                (self.asm).compare_shifted(register(other), word, op, n as u8 & 63);
                self.three_ways(sign, [to[2], to[1], to[0]]);
                return true;
            }
            (Arith::And, Terminator::TruthTest, _) => (to[0], to[1]),
            (Arith::And, Terminator::IntTest(_), [_, Operand::Int(0)]) if to[0] == to[2] => {
                (to[0], to[1])
            }
            _ => return false,
        };
        if n.count_ones() == 1 {
            let bit = n.trailing_zeros() as u8;
            self.two_ways(Condition::HasBit(word, bit, true), some, none);
        } else {
            self.asm.test_bits(word, n);
            self.two_ways(Flags::NE.into(), some, none);
        }
        true
    }

    /// An unordered pair counts as less if signed, and as higher if not.
    fn four_ways(&mut self, to: [Label; 3], unordered: Label) {
        if unordered != to[0] && unordered != to[2] {
            self.asm.jump_if(Flags::VS.into(), mark(unordered));
        }
        let sign = match unordered == to[0] {
            true => Sign::Signed,
            false => Sign::Unsigned,
        };
        self.three_ways(sign, to);
    }
}

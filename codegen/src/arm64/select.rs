//! Joins the pairs of operations that one instruction can do.

use windrow_ir::EntityRef;

use super::constants::fits;
use crate::cfg::{
    Arith, Cfg, Instruction, Label, Mode, Op, Operand, Order, Span, Terminator, Test,
};
use crate::value::tagged;

struct Fuser<'a> {
    cfg: &'a mut Cfg,
    uses: Vec<u32>,
    /// The block and the instruction that define each variable seen so far.
    definitions: Vec<Option<(Label, usize)>>,
    block: Label,
}

pub(super) fn select(cfg: &mut Cfg, order: &Order) {
    let mut uses = vec![0; cfg.classes.len()];
    for &label in &order.blocks {
        let lists = cfg.body(label).iter().map(|it| it.args);
        let args = lists
            .chain([cfg[label].exit.args])
            .flat_map(|it| cfg.args(it));
        args.filter_map(|arg| arg.var())
            .for_each(|var| uses[var.index()] += 1);
    }
    let mut fuser = Fuser {
        definitions: vec![None; uses.len()],
        uses,
        cfg,
        block: Cfg::ENTRY,
    };
    for &label in &order.blocks {
        fuser.block = label;
        for index in fuser.cfg[label].body.range() {
            fuser.instruction(index);
        }
        fuser.test();
    }
    cfg.prune(order);
}

impl Fuser<'_> {
    /// What computes an operand in this block, if nothing else uses it.
    fn source(&self, operand: Operand) -> Option<(Op, &[Operand])> {
        let var = operand.var().filter(|var| self.uses[var.index()] == 1)?;
        let (block, index) = self.definitions[var.index()]?;
        let Instruction { op, args, .. } = self.cfg.instructions[index];
        (block == self.block).then(|| (op, self.cfg.args(args)))
    }

    /// What is shifted to give an operand, how, and by how many bits.
    fn shift(&self, operand: Operand) -> Option<(Operand, Arith, u8)> {
        match self.source(operand)? {
            (Op::Arith(shift @ (Arith::Shl | Arith::Shr | Arith::Sar)), &[a, Operand::Int(n)]) => {
                Some((a, shift, n as u8 & 63))
            }
            _ => None,
        }
    }

    fn instruction(&mut self, index: usize) {
        let Instruction {
            op, result, args, ..
        } = self.cfg.instructions[index];
        let fused = match (op, self.cfg.args(args)) {
            (Op::Arith(op), &[a, b]) => (self.arithmetic(op, a, b))
                .or_else(|| self.arithmetic(op, b, a).filter(|_| op.commutes()))
                .or_else(|| {
                    let swaps = op.commutes() && matches!(a, Operand::Int(_));
                    swaps.then(|| (Op::Arith(op), vec![b, a]))
                }),
            (Op::Address(mode), &[base, index]) => self.sum(mode, base, index),
            _ => None,
        };
        if let Some((op, args)) = fused {
            let args = Span::append(&mut self.cfg.operands, args);
            let instruction = &mut self.cfg.instructions[index];
            (instruction.op, instruction.args) = (op, args);
        }
        if let Some(var) = result.var() {
            self.definitions[var.index()] = Some((self.block, index));
        }
    }

    /// A constant that needs no register gains from one only if it is loaded before a loop.
    fn arithmetic(&self, op: Arith, a: Operand, b: Operand) -> Option<(Op, Vec<Operand>)> {
        let adds = matches!(op, Arith::Add | Arith::Sub);
        let is_bitwise = matches!(op, Arith::And | Arith::Or | Arith::Xor);
        if matches!(a, Operand::Int(n) if op.commutes() && fits(op, n)) && !self.is_in_loop() {
            return None;
        }
        match (self.source(b)?, self.shift(b)) {
            ((Op::Arith(Arith::Mul), &[x, y]), _) if adds => {
                Some((Op::Accumulate(op), vec![a, x, y]))
            }
            (_, Some((b, shift, count))) if adds || is_bitwise => {
                Some((Op::Shifted { op, shift, count }, vec![a, b]))
            }
            _ => None,
        }
    }

    fn is_in_loop(&self) -> bool {
        self.cfg[self.block].in_loop
    }

    /// A multiple of a word plus a constant, which tagging is.
    fn sum(&self, mode: Mode, base: Operand, index: Operand) -> Option<(Op, Vec<Operand>)> {
        let scale = match base {
            Operand::None => mode.scale,
            _ if base == index && mode.scale == 1 => 2,
            _ => return None,
        };
        // Both of the tagging's operands are the one truth.
        let truth = index.var().filter(|var| self.uses[var.index()] == 2);
        if let Some((block, at)) = truth.and_then(|var| self.definitions[var.index()])
            && let Op::Set(test @ (Test::Int(..) | Test::Odd)) = self.cfg.instructions[at].op
            && (block, base, mode.offset) == (self.block, index, 1)
        {
            let args = self.cfg.args(self.cfg.instructions[at].args);
            let truths = [1, 0].map(|n| Operand::Int(tagged(n)));
            return Some((Op::Select(test), [args, &truths].concat()));
        }
        let op = Op::Shifted {
            op: Arith::Add,
            shift: Arith::Shl,
            count: scale.ilog2() as u8,
        };
        (self.is_in_loop() && mode.offset != 0)
            .then(|| (op, vec![Operand::Int(mode.offset.into()), index]))
    }

    /// The emitter takes a shift into the comparison that consumes it as its first argument.
    fn test(&mut self) {
        let exit = self.cfg[self.block].exit;
        if let (Terminator::IntTest(_), &[Operand::Var(_), second]) =
            (exit.terminator, self.cfg.args(exit.args))
            && self.shift(second).is_some()
        {
            self.cfg.operands[exit.args.range()].reverse();
            self.cfg[self.block].successors.reverse();
        }
    }
}

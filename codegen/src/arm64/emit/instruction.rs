//! The one table from instructions to machine code.

use windrow_ir::{FloatOp, FloatUnaryOp, IntOp};

use super::Emitter;
use crate::arm64::{
    ADDRESS, Access, At, DOMAIN, FIRST_VECTOR, Flags, HANDLER, Operation, Reach, Reg, SCRATCH, SP,
    Unary, ZERO,
};
use crate::cfg::{Kernel, Lanes, Op, Operand, Single, Step, VECTOR_BYTES};
use crate::emit::{mark, register};

impl<'a> Emitter<'a> {
    pub(super) fn instruction(&mut self, op: Op, result: Operand, args: &'a [Operand]) {
        let (to, arg) = (|| register(result), |index: usize| register(args[index]));
        match op {
            Op::Move => match result {
                Operand::Slot(slot) => self.store(args[0], self.slot(slot)),
                _ => self.load(to(), args[0]),
            },
            Op::Address(mode) => self.find(to(), mode, args),
            Op::Load(chunk, mode) => self.access(Access::load(chunk, to()), to(), mode, args),
            Op::Store(chunk, mode) => {
                let value = self.in_register(args[2], SCRATCH);
                self.access(Access::store(chunk, value), value, mode, args);
            }
            Op::Ordered(how, mode) => self.ordered(how, result, mode, args),
            Op::Modify(stored, mode) => self.modify(stored, mode, args),
            Op::Arith(op) => self.arith(op, to(), args[0], args[1]),
            Op::Shifted { op, shift, count } => {
                (self.asm).op_shifted(op, [to(), arg(0), arg(1)], shift, count)
            }
            Op::Accumulate(op) => self.asm.accumulate(op, to(), [0, 1, 2].map(arg)),
            Op::Extend(chunk) => self.extend(chunk, to(), arg(0)),
            Op::ByteSwap => self.asm.unary(Unary::REV, to(), arg(0)),
            Op::Set(test) => {
                let holds = self.test(test, args);
                self.asm.choose_or(!holds, to(), ZERO, 1);
            }
            Op::Select(test) => self.select(test, to(), args),
            Op::Order => {
                self.compare(arg(0), args[1]);
                self.asm.choose_or(Flags::LE, to(), ZERO, 1);
                self.asm.choose_or(Flags::GE, to(), to(), -1);
            }
            Op::FloatArith(op) => {
                let op = match op {
                    FloatOp::Add => Operation::FADD,
                    FloatOp::Sub => Operation::FSUB,
                    FloatOp::Mul => Operation::FMUL,
                    FloatOp::Div => Operation::FDIV,
                };
                self.asm.op(op, to(), arg(0), arg(1));
            }
            Op::FloatUnary(FloatUnaryOp::Neg) => self.asm.unary(Unary::FNEG, to(), arg(0)),
            Op::FloatUnary(FloatUnaryOp::Abs) => self.asm.unary(Unary::FABS, to(), arg(0)),
            Op::FloatUnary(FloatUnaryOp::Sqrt) => self.asm.unary(Unary::FSQRT, to(), arg(0)),
            Op::FloatOfInt => self.asm.unary(Unary::FLOAT_OF_INT, to(), arg(0)),
            Op::IntOfFloat => self.asm.unary(Unary::INT_OF_FLOAT, to(), arg(0)),
            Op::Single(Single::Widen) => self.asm.unary(Unary::FLOAT_OF_SINGLE, to(), arg(0)),
            Op::Single(Single::Narrow) => self.asm.unary(Unary::SINGLE_OF_FLOAT, to(), arg(0)),
            Op::Single(Single::OfInt) => self.asm.unary(Unary::SINGLE_OF_INT, to(), arg(0)),
            Op::LoadState(offset) => self.asm.load(to(), At::Offset(DOMAIN, offset)),
            Op::LoadOverflow(index) | Op::StoreOverflow(index) => {
                self.thread_word(1 + index, result, args)
            }
            Op::LoadThreadRoot | Op::StoreThreadRoot => self.thread_word(0, result, args),
            Op::Keep => {}
            Op::Pause => self.asm.pause(),
            Op::Init(tag) => self.initialise(tag, to(), args),
            Op::Reserve => self.reserve(to(), arg(0)),
            Op::Kernel { index, .. } => self.kernel(&self.cfg.kernels[index as usize], args),
            Op::Poll => self.poll(args),
            Op::PushTrap(label) => {
                self.asm.reach(Reach::Address, mark(label));
                self.asm.push_pair([HANDLER, SCRATCH]);
                self.asm.add(HANDLER, SP, 0);
            }
            Op::PopTrap => {
                self.asm.pop_handler();
                self.asm.set_depth(self.asm.depth() - 16);
            }
            Op::Epilogue => self.asm.move_stack(0),
            Op::Alloc | Op::Prologue | Op::Push | Op::StackCheck | Op::TailPoll => {
                unreachable!("{op:?} is not emitted alone")
            }
        }
    }

    /// Stores the argument in a word of the thread's own, or with none loads that word.
    fn thread_word(&mut self, index: u32, result: Operand, args: &[Operand]) {
        let stored = args.first().map(|&it| self.in_register(it, SCRATCH));
        self.asm.find_overflow(8 * index as i32);
        match stored {
            Some(from) => self.asm.store(from, At::Offset(ADDRESS, 0)),
            None => self.asm.load(register(result), At::Offset(ADDRESS, 0)),
        }
    }

    fn kernel(&mut self, kernel: &Kernel, args: &[Operand]) {
        let vector = |number: u8| Reg(FIRST_VECTOR.0 + number);
        let words = &args[args.len() - kernel.words.len()..];
        for (&to, &word) in kernel.words.iter().zip(words) {
            let word = self.in_register(word, SCRATCH);
            self.asm.unary(Unary::DUP, vector(to), word);
        }
        self.asm.load_constant(SCRATCH, 0);
        let start = self.asm.mark_here();
        let at = |address: usize| At::Sum(register(args[address]), SCRATCH);
        for &step in &kernel.steps {
            match step {
                Step::Load { to, address } => {
                    (self.asm).access(Access::LOAD_VECTOR, vector(to), at(address))
                }
                Step::Store { from, address } => {
                    (self.asm).access(Access::STORE_VECTOR, vector(from), at(address))
                }
                Step::Apply {
                    op,
                    to,
                    left,
                    right,
                } => (self.asm).op(on_lanes(op), vector(to), vector(left), vector(right)),
            }
        }
        self.asm.add(SCRATCH, SCRATCH, VECTOR_BYTES);
        self.asm.compare(SCRATCH, register(args[0]));
        self.asm.jump_if(Flags::LO.into(), start);
    }
}

fn on_lanes(op: Lanes) -> Operation {
    match op {
        Lanes::Floats(FloatOp::Add) => Operation::ADD_DOUBLES,
        Lanes::Floats(FloatOp::Sub) => Operation::SUB_DOUBLES,
        Lanes::Floats(FloatOp::Mul) => Operation::MUL_DOUBLES,
        Lanes::Floats(FloatOp::Div) => Operation::DIV_DOUBLES,
        Lanes::Bytes(IntOp::Add) => Operation::ADD_BYTES,
        Lanes::Bytes(IntOp::Sub) => Operation::SUB_BYTES,
        Lanes::Bytes(IntOp::And) => Operation::AND_BYTES,
        Lanes::Bytes(IntOp::Or) => Operation::ORR_BYTES,
        Lanes::Bytes(IntOp::Xor) => Operation::EOR_BYTES,
        Lanes::Bytes(op) => unreachable!("no kernel has a {op:?} of bytes"),
    }
}

//! Builds a graph one block at a time, and hides which arguments travel in registers.

use smallvec::SmallVec;
use windrow_ir::stamp::{Frequency, Stamp};
use windrow_ir::{Comparison, Sign};

use super::{
    Arith, Block, Cfg, Chunk, Class, Exit, External, Function, Instruction, Label, Mode, Op,
    Operand, Ordered, Span, StampId, Terminator, Test, VReg,
};
use crate::Runtime;
use crate::machine::Convention;
use crate::target::{Foreign, RuntimeSymbol};

pub(crate) type Operands = SmallVec<[Operand; 8]>;

/// How many instructions are searched for the one that made a value.
const RECENT: usize = 12;

/// Where a call's results go.
#[derive(Clone, Copy)]
pub(crate) enum Return {
    To(Label),
    Tail,
    Never,
}

pub(crate) struct Builder {
    pub(crate) cfg: Cfg,
    /// What the blocks started from now on inherit.
    pub(crate) handler: Option<Label>,
    pub(crate) frequency: Frequency,
    /// What the terminators and the instructions made from now on get.
    pub(crate) exit_stamp: Stamp,
    pub(crate) stamp: Option<StampId>,
    /// What the indirect calls made from now on can run.
    pub(crate) callees: Span,
    current: Label,
    first_instruction: usize,
    /// The words that the block's last `Alloc` reserves, if it can take more.
    reserved: Option<usize>,
    max_young_words: usize,
    convention: Convention,
}

impl Builder {
    /// Starts a function, and gives its parameters.
    pub(crate) fn new(params: &[Class], runtime: &Runtime) -> (Self, Operands) {
        let mut builder = Self::resume(Cfg::default(), runtime);
        let entry = builder.receiving_block(params);
        let params = builder.start_receiving(entry, params);
        (builder, params)
    }

    /// Takes a graph whose blocks are to be written again.
    pub(crate) fn resume(cfg: Cfg, runtime: &Runtime) -> Self {
        Self {
            cfg,
            handler: None,
            frequency: Frequency::UNKNOWN,
            exit_stamp: Stamp::default(),
            stamp: None,
            callees: Span::default(),
            current: Cfg::ENTRY,
            first_instruction: 0,
            reserved: None,
            max_young_words: runtime.max_young_words,
            convention: runtime.machine().registers.ocaml,
        }
    }

    pub(crate) fn var(&mut self, class: Class) -> VReg {
        self.cfg.classes.push(class)
    }

    pub(crate) fn block(&mut self, params: impl IntoIterator<Item = Class>) -> Label {
        let first = self.cfg.classes.len();
        for class in params {
            self.var(class);
        }
        self.cfg
            .blocks
            .push(Block::new(Span::new(first, self.cfg.classes.len())))
    }

    pub(crate) fn param(&self, label: Label, index: usize) -> Operand {
        self.cfg[label]
            .params()
            .nth(index)
            .map_or(Operand::None, Operand::Var)
    }

    pub(crate) fn start(&mut self, label: Label) {
        self.current = label;
        self.first_instruction = self.cfg.instructions.len();
        self.reserved = None;
        self.cfg[label].handler = self.handler;
    }

    pub(crate) fn start_cold(&mut self, label: Label) {
        self.start(label);
        self.cfg[label].cold = true;
    }

    /// A block whose parameters are those of these values that arrive in registers.
    fn receiving_block(&mut self, classes: &[Class]) -> Label {
        let mut registers = self.convention;
        let in_register = |class: &Class| registers.next(*class == Class::Float).is_some();
        self.block(classes.iter().copied().filter(in_register))
    }

    fn start_receiving(&mut self, label: Label, classes: &[Class]) -> Operands {
        self.start(label);
        let mut params = self.cfg[label].params().map(Operand::Var);
        let (mut registers, mut overflow) = (self.convention, 0);
        let receive = |&class: &Class| match registers.next(class == Class::Float) {
            Some(_) => params.next().unwrap_or(Operand::None),
            None => {
                overflow += 1;
                self.compute(class, Op::LoadOverflow(overflow - 1), &[])
            }
        };
        classes.iter().map(receive).collect()
    }

    /// Stores the values that registers cannot hold, and gives the others.
    fn send(&mut self, values: &[Operand]) -> Operands {
        let (mut registers, mut overflow) = (self.convention, 0);
        let mut kept = Operands::new();
        for &value in values {
            if registers.next(self.cfg.is_float(value)).is_some() {
                kept.push(value);
            } else {
                self.effect(Op::StoreOverflow(overflow), &[value]);
                overflow += 1;
            }
        }
        kept
    }

    pub(crate) fn assign(&mut self, result: Operand, op: Op, args: &[Operand]) {
        if op.is_safepoint() {
            self.reserved = None;
        }
        let args = Span::append(&mut self.cfg.operands, args.iter().copied());
        self.cfg.instructions.push(Instruction {
            op,
            result,
            args,
            stamp: self.stamp.into(),
        });
    }

    pub(crate) fn effect(&mut self, op: Op, args: &[Operand]) {
        self.assign(Operand::None, op, args);
    }

    pub(crate) fn compute(&mut self, class: Class, op: Op, args: &[Operand]) -> Operand {
        let result = Operand::Var(self.var(class));
        self.assign(result, op, args);
        result
    }

    pub(crate) fn arith(&mut self, op: Arith, a: Operand, b: Operand) -> Operand {
        self.compute(Class::Int, Op::Arith(op), &[a, b])
    }

    /// `a op n`, which may be `a` itself.
    pub(crate) fn arith_with(&mut self, op: Arith, a: Operand, n: i64) -> Operand {
        match (op, a, n) {
            (Arith::Add | Arith::Or | Arith::Xor | Arith::Shl | Arith::Shr | Arith::Sar, _, 0)
            | (Arith::Mul, _, 1) => a,
            (Arith::Add, Operand::Int(a), _) => Operand::Int(a.wrapping_add(n)),
            _ => self.arith(op, a, Operand::Int(n)),
        }
    }

    pub(crate) fn scaled_sum(
        &mut self,
        base: Operand,
        index: Operand,
        scale: u8,
        offset: i32,
    ) -> Operand {
        self.compute(
            Class::Int,
            Op::Address(Mode { scale, offset }),
            &[base, index],
        )
    }

    pub(crate) fn load(
        &mut self,
        class: Class,
        chunk: Chunk,
        base: Operand,
        offset: i32,
    ) -> Operand {
        self.compute(
            class,
            Op::Load(chunk, Mode { scale: 1, offset }),
            &[base, Operand::None],
        )
    }

    pub(crate) fn field(&mut self, class: Class, block: Operand, index: i32) -> Operand {
        self.load(class, Chunk::Word, block, 8 * index)
    }

    /// Allocates a block that fits the minor heap, together with those before it if it can.
    pub(crate) fn allocate(&mut self, tag: u8, fields: &[Operand]) -> Operand {
        let words = fields.len() + 1;
        let merged = self.reserved.map(|reserved| reserved + words);
        let merged = merged.filter(|&total| total <= self.max_young_words + 1);
        if merged.is_none() {
            self.effect(Op::Alloc, &[]);
        }
        self.reserved = merged.or(Some(words));
        self.compute(Class::Value, Op::Init(tag), fields)
    }

    /// Has the runtime allocate a block, and starts `next`, whose parameter it is.
    pub(crate) fn call_alloc(&mut self, words: usize, tag: u8, next: Label) {
        let call = External {
            function: Foreign::Runtime(RuntimeSymbol::Alloc),
            allocates: true,
            pushed: 0,
            array: None,
        };
        let args = [Operand::Int(words as i64), Operand::Int(tag.into())];
        self.end(Terminator::External(call), &args, &[next]);
        self.start(next);
    }

    /// Whether it is a block made just now, with no chance of a collection since.
    pub(crate) fn is_young(&self, value: Operand) -> bool {
        let recent = self.cfg.instructions[self.first_instruction..]
            .iter()
            .rev()
            .take(RECENT);
        let mut since_safepoint = recent.take_while(|it| !it.op.is_safepoint());
        since_safepoint.any(|it| it.result == value && matches!(it.op, Op::Init(_)))
    }

    /// Whether a young block may have been stored where another domain can read it.
    pub(crate) fn may_be_shared(&self, block: Operand) -> bool {
        let recent = self.cfg.instructions.iter().rev();
        (recent.take_while(|it| it.result != block))
            .any(|it| matches!(it.op, Op::Modify(..) | Op::Ordered(Ordered::Publication, _)))
    }

    /// Whether it is a block that the last few instructions allocated.
    pub(crate) fn is_fresh(&self, value: Operand) -> bool {
        let mut recent = self.cfg.instructions.iter().rev().take(RECENT);
        recent.any(|it| it.result == value && matches!(it.op, Op::Init(_)))
    }

    pub(crate) fn end(&mut self, terminator: Terminator, args: &[Operand], successors: &[Label]) {
        let block = &mut self.cfg.blocks[self.current];
        block.body = Span::new(self.first_instruction, self.cfg.instructions.len());
        block.successors = SmallVec::from_slice(successors);
        block.frequency = block.frequency.max(self.frequency);
        block.exit = Exit {
            terminator,
            args: Span::append(&mut self.cfg.operands, args.iter().copied()),
            callees: match terminator {
                Terminator::Call(_) | Terminator::TailCall(_) => self.callees,
                _ => Span::default(),
            },
            live: Span::default(),
            consumes_first: false,
            stamp: self.exit_stamp,
            debug_stamp: self.stamp.into(),
        };
    }

    pub(crate) fn jump(&mut self, target: Label, args: &[Operand]) {
        self.end(Terminator::Always, args, &[target]);
    }

    pub(crate) fn branch(&mut self, test: Test, args: [Operand; 2], yes: Label, no: Label) {
        let (Test::Int(comparison, _) | Test::Float(comparison)) = test else {
            return self.end(Terminator::ParityTest, &args[..1], &[no, yes]);
        };
        let mut outcomes = match comparison {
            Comparison::Eq => [no, yes, no, no],
            Comparison::Ne => [yes, no, yes, yes],
            Comparison::Lt => [yes, no, no, no],
            Comparison::Le => [yes, yes, no, no],
            Comparison::Gt => [no, no, yes, no],
            Comparison::Ge => [no, yes, yes, no],
        };
        match (test, args) {
            (Test::Float(_) | Test::Odd, _) => self.end(Terminator::FloatTest, &args, &outcomes),
            (Test::Int(Comparison::Ne, _), [a, Operand::Int(0)]) => {
                self.end(Terminator::TruthTest, &[a], &[yes, no]);
            }
            (Test::Int(_, sign), [a @ (Operand::Int(_) | Operand::Address(_)), b]) => {
                outcomes.swap(0, 2);
                self.end(Terminator::IntTest(sign), &[b, a], &outcomes[..3]);
            }
            (Test::Int(_, sign), _) => self.end(Terminator::IntTest(sign), &args, &outcomes[..3]),
        }
    }

    pub(crate) fn branch_if_equal(&mut self, args: [Operand; 2], yes: Label, no: Label) {
        self.branch(Test::Int(Comparison::Eq, Sign::Signed), args, yes, no);
    }

    pub(crate) fn store(&mut self, block: Operand, offset: i32, value: Operand) {
        let mode = Mode { scale: 1, offset };
        self.effect(Op::Store(Chunk::Word, mode), &[block, Operand::None, value]);
    }

    /// Ends by applying the last argument, any closure, to the others.
    pub(crate) fn apply(&mut self, args: &[Operand], destination: Return) {
        match args.len() as u32 - 1 {
            1 => self.call_field(0, args, destination),
            count => self.call(
                Function::Apply(count),
                args,
                args.last().copied(),
                destination,
            ),
        }
    }

    pub(crate) fn ret(&mut self, results: &[Operand]) {
        let results = self.send(results);
        self.end(Terminator::Return, &results, &[]);
    }

    /// Ends with a call. For an indirect one, `holder` is the block with the code's address.
    pub(crate) fn call(
        &mut self,
        function: Function,
        args: &[Operand],
        holder: Option<Operand>,
        destination: Return,
    ) {
        let mut args = self.send(args);
        args.extend(holder);
        match destination {
            Return::Tail => self.end(Terminator::TailCall(function), &args, &[]),
            Return::Never => self.end(Terminator::Call(function), &args, &[]),
            Return::To(next) if self.cfg[next].params().len() <= self.convention.least() => {
                self.end(Terminator::Call(function), &args, &[next]);
            }
            Return::To(next) => {
                let classes: Vec<_> = self.cfg[next]
                    .params()
                    .map(|v| self.cfg.classes[v])
                    .collect();
                let landing = self.receiving_block(&classes);
                self.end(Terminator::Call(function), &args, &[landing]);
                let results = self.start_receiving(landing, &classes);
                self.jump(next, &results);
            }
        }
    }

    /// Ends by calling the code in one of a closure's fields, with the closure as last argument.
    pub(crate) fn call_field(&mut self, field: i32, args: &[Operand], destination: Return) {
        self.call(
            Function::Indirect(8 * field),
            args,
            args.last().copied(),
            destination,
        );
    }
}

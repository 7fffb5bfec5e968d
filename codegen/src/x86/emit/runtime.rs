//! Code that works with the collector and the stack.

use smallvec::SmallVec;

use super::{Emitter, address};
use crate::Runtime;
use crate::cfg::{Instruction, Label, Mode, Operand, SMALL_FRAME, Stored};
use crate::emit::{Errand, Sizes, mark, register};
use crate::runtime::Fibers;
use crate::target::{RuntimeSymbol, Stub, Target};
use crate::value::header;
use crate::x86::{Alu, Assembler, Condition, DOMAIN, RBP, RSP, Reg, Rm, SCRATCH, Size, YOUNG};

/// Sets the flags to "below" if the stack lacks room for a frame of so many bytes.
pub(in crate::x86) fn compare_stack(asm: &mut Assembler<'_>, fibers: Fibers, bytes: i32) {
    let reserved = 8 * (fibers.threshold_words + fibers.context_words);
    asm.lea(SCRATCH, Rm::At(RSP, -bytes - reserved));
    asm.alu(Alu::Cmp, SCRATCH, Rm::At(DOMAIN, fibers.current_stack));
}

/// Sets the flags to "not equal" if backtraces are being recorded.
pub(in crate::x86) fn test_backtraces(asm: &mut Assembler<'_>, runtime: &Runtime) {
    let active = Rm::At(DOMAIN, runtime.state.backtrace_active);
    asm.alu_constant(Alu::Cmp, Size::Quad, active, 0);
}

/// Pops the innermost handler, and leaves its address in the scratch register.
pub(in crate::x86) fn unwind_to_handler(asm: &mut Assembler<'_>, runtime: &Runtime) {
    let handler = Rm::At(DOMAIN, runtime.state.exception_handler);
    asm.load(RSP, handler);
    asm.pop(handler);
    asm.pop(SCRATCH);
}

impl<'a> Emitter<'a> {
    pub(super) fn run_errand(&mut self, errand: Errand<'a>) {
        match errand {
            Errand::Collect(roots, sizes) => self.collect(self.collector(), roots, &sizes),
            Errand::GrowStack if self.cfg.deepest <= SMALL_FRAME => self.asm.call(Stub::CheckStack),
            Errand::GrowStack => {
                self.asm
                    .load_constant(SCRATCH, (self.cfg.deepest / 8).into());
                self.asm.call(Stub::GrowStack);
            }
            Errand::Modify(mode, args) => self.call_barrier(address(mode, args), register(args[2])),
            Errand::Apply(count) => self
                .asm
                .lea(SCRATCH, Rm::Static(Stub::Apply(count).into(), 0)),
        }
    }

    fn collector(&self) -> Target {
        match self.runtime.follows_frame_chain() {
            true => Stub::Collect.into(),
            false => RuntimeSymbol::CallGc.into(),
        }
    }

    /// Calls code that may run the collector, which keeps every register.
    fn collect(&mut self, entry: Target, roots: &[Operand], sizes: &[u8]) {
        let depth = self.align_stack();
        // The entry has moved `rbp` to the scratch register, where the collector can update it.
        let moves_rbp = self.used & RBP.bit() != 0 && self.runtime.follows_frame_chain();
        let mut roots = SmallVec::<[Operand; 16]>::from_slice(roots);
        if moves_rbp && roots.contains(&Operand::Reg(RBP)) {
            roots.retain(|root| *root != Operand::Reg(RBP));
            roots.push(Operand::Reg(SCRATCH));
        }
        self.asm.call(entry);
        self.asm
            .describe_frame(&self.root_codes(&roots), Some(sizes), None);
        if moves_rbp {
            self.asm.load(RBP, SCRATCH);
        }
        self.set_depth(depth);
    }

    pub(super) fn stress(&mut self) {
        if self.cfg.options.stress {
            self.asm.call(Stub::Stress);
        }
    }

    fn compare_young_limit(&mut self) {
        self.asm.alu(
            Alu::Cmp,
            YOUNG,
            Rm::At(DOMAIN, self.runtime.state.young_limit),
        );
    }

    /// Reserves room for the blocks that `rest` fills before it allocates again.
    pub(super) fn allocate(&mut self, roots: &'a [Operand], rest: &[Instruction]) {
        let (stub, sizes) = self.plan_allocation(rest);
        self.stress();
        if self.is_compact() {
            return self.collect(stub.into(), roots, &sizes);
        }
        self.asm
            .alu_constant(Alu::Sub, Size::Quad, YOUNG, self.unfilled);
        self.compare_young_limit();
        self.detour_if(Condition::Below, Errand::Collect(roots, sizes));
    }

    pub(super) fn reserve(&mut self, to: Reg, bytes: Reg) {
        let (limit, full) = (
            Rm::At(DOMAIN, self.runtime.state.young_limit),
            self.asm.mark(),
        );
        self.asm.load(SCRATCH, YOUNG);
        self.asm.alu(Alu::Sub, SCRATCH, bytes);
        self.asm.load_constant(to, 0);
        self.asm.alu(Alu::Cmp, SCRATCH, limit);
        self.asm.jump_if(Condition::Below, full);
        self.asm.load(YOUNG, SCRATCH);
        self.asm.load(to, SCRATCH);
        self.asm.bind(full);
    }

    pub(super) fn initialise(&mut self, tag: u8, to: Reg, fields: &[Operand]) {
        self.unfilled -= 8 * (fields.len() as i32 + 1);
        let header = Operand::Int(header(tag, fields.len()));
        for (&word, index) in [header].iter().chain(fields).zip(0..) {
            self.store(Rm::At(YOUNG, self.unfilled + 8 * index), word);
        }
        self.asm.lea(to, Rm::At(YOUNG, self.unfilled + 8));
    }

    pub(super) fn poll(&mut self, roots: &'a [Operand]) {
        self.stress();
        self.compare_young_limit();
        self.detour_if(
            Condition::BelowOrEqual,
            Errand::Collect(roots, Sizes::new()),
        );
    }

    /// The poll's own branch closes the loop.
    pub(super) fn poll_and_jump(&mut self, roots: &[Operand], to: Label) {
        self.stress();
        self.compare_young_limit();
        self.asm.jump_if(Condition::Above, mark(to));
        self.collect(self.collector(), roots, &[]);
        self.jump(to);
    }

    pub(super) fn check_stack(&mut self) {
        match self.runtime.fibers {
            Some(_) if self.is_compact() && self.cfg.deepest <= SMALL_FRAME => {
                self.asm.call(Stub::CheckStack)
            }
            Some(fibers) => {
                compare_stack(&mut self.asm, fibers, self.cfg.deepest);
                self.detour_if(Condition::Below, Errand::GrowStack);
            }
            None => {}
        }
    }

    fn call_barrier(&mut self, at: Rm, value: Reg) {
        self.asm.lea(SCRATCH, at);
        self.asm.call(Stub::Modify(value));
    }

    /// Overwriting an integer with something that is not young needs no barrier.
    pub(super) fn modify(&mut self, stored: Stored, mode: Mode, args: &'a [Operand]) {
        let (at, value) = (address(mode, args), register(args[2]));
        match stored {
            _ if self.is_compact() => return self.call_barrier(at, value),
            Stored::NotYoung => self.asm.test_parity(at),
            Stored::Unknown if self.cfg[self.block].in_loop || matches!(at, Rm::Indexed(..)) => {
                self.asm.load(SCRATCH, at);
                self.asm.alu(Alu::And, SCRATCH, value);
                self.asm.test_parity(SCRATCH);
            }
            _ => return self.call_barrier(at, value),
        }
        let entry = self.asm.mark();
        self.asm.jump_if(Condition::Equal, entry);
        self.asm.store(at, value);
        self.add_detour(entry, Errand::Modify(mode, args));
    }
}

//! Code that works with the collector.

use super::Emitter;
use crate::arm64::{ADDRESS, At, Condition, DOMAIN, Flags, Operation, Reg, SCRATCH, YOUNG, ZERO};
use crate::cfg::{Instruction, Label, Mode, Operand, Operands, Stored};
use crate::emit::{Errand, Sizes, mark, register};
use crate::target::{RuntimeSymbol, Stub, Target};
use crate::value::header;

impl<'a> Emitter<'a> {
    pub(super) fn run_errand(&mut self, errand: Errand<'a>) {
        match errand {
            Errand::Collect(roots, sizes) => {
                self.collect(RuntimeSymbol::CallGc.into(), roots, &sizes)
            }
            Errand::GrowStack => self.grow_stack(),
            Errand::Modify(mode, args) => self.call_barrier(mode, args),
            Errand::Apply(count) => (self.asm).load_address(SCRATCH, Stub::Apply(count).into(), 0),
        }
    }

    /// Calls code that may run the collector, which keeps every register.
    fn collect(&mut self, entry: Target, roots: &[Operand], sizes: &[u8]) {
        // Where the frame is made only for the call, no root is in a slot.
        let roots = self.root_codes(roots);
        self.asm.framed(|asm| {
            asm.call(entry);
            asm.describe_frame(&roots, Some(sizes), None);
        });
    }

    pub(super) fn stress(&mut self) {
        if self.cfg.options.stress {
            self.asm.framed(|asm| asm.call(Stub::Stress));
        }
    }

    pub(super) fn allocate(&mut self, roots: &'a [Operand], rest: &[Instruction]) {
        let (stub, sizes) = self.plan_allocation(rest);
        self.stress();
        if self.is_compact() {
            return self.collect(stub.into(), roots, &sizes);
        }
        self.asm.take_young(self.runtime, self.unfilled);
        self.detour_if(Flags::LO.into(), Errand::Collect(roots, sizes));
    }

    pub(super) fn reserve(&mut self, to: Reg, bytes: Reg) {
        let limit = At::Offset(DOMAIN, self.runtime.state.young_limit);
        self.asm.load(SCRATCH, limit);
        self.asm.op(Operation::SUB, to, YOUNG, bytes);
        self.asm.compare(to, SCRATCH);
        self.asm.choose(Flags::HS, YOUNG, to, YOUNG);
        self.asm.choose(Flags::HS, to, to, ZERO);
    }

    pub(super) fn initialise(&mut self, tag: u8, to: Reg, fields: &[Operand]) {
        self.unfilled -= 8 * (fields.len() as i32 + 1);
        let mut words = Operands::from_slice(fields);
        words.insert(0, Operand::Int(header(tag, fields.len())));
        self.store_run(YOUNG, self.unfilled, &words);
        self.asm.add(to, YOUNG, (self.unfilled + 8).into());
    }

    pub(super) fn poll(&mut self, roots: &'a [Operand]) {
        self.stress();
        self.asm.take_young(self.runtime, 0);
        self.detour_if(Flags::LS.into(), Errand::Collect(roots, Sizes::new()));
    }

    /// The poll's own branch closes the loop.
    pub(super) fn poll_and_jump(&mut self, roots: &[Operand], to: Label) {
        self.stress();
        self.asm.take_young(self.runtime, 0);
        self.asm.jump_if(Flags::HI.into(), mark(to));
        self.collect(RuntimeSymbol::CallGc.into(), roots, &[]);
        self.jump(to);
    }

    fn call_barrier(&mut self, mode: Mode, args: &[Operand]) {
        self.find(ADDRESS, mode, args);
        (self.asm).framed(|asm| asm.call(Stub::Modify(register(args[2]))));
    }

    /// Overwriting an integer with something that is not young is a plain assignment.
    pub(super) fn modify(&mut self, stored: Stored, mode: Mode, args: &'a [Operand]) {
        let is_likely_plain = match stored {
            Stored::NotYoung => true,
            Stored::Unknown => self.cfg[self.block].in_loop || args[1] != Operand::None,
            Stored::Pointer => false,
        };
        if self.is_compact() || !is_likely_plain {
            return self.call_barrier(mode, args);
        }
        let (at, value) = (self.place(8, mode, args), register(args[2]));
        self.asm.load(SCRATCH, at);
        if stored == Stored::Unknown {
            self.asm.op(Operation::AND, SCRATCH, SCRATCH, value);
        }
        let entry = self.asm.mark();
        (self.asm).jump_if(Condition::HasBit(SCRATCH, 0, false), entry);
        self.asm.fence_loads();
        self.asm.store(value, at);
        self.add_detour(entry, Errand::Modify(mode, args));
    }
}

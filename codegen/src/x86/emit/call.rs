//! Calls and raises, with their frame descriptors.

use windrow_ir::RaiseKind;

use super::{Emitter, test_backtraces, unwind_to_handler};
use crate::cfg::{Block, Exit, External, Function, Operand, Terminator};
use crate::emit::{Errand, mark, register};
use crate::machine::Cfa;
use crate::target::{RuntimeSymbol, Stub, Target};
use crate::value::{ARITY_BYTE, MANY_ARGUMENTS};
use crate::x86::{
    Alu, Condition, DOMAIN, R12, R13, RAX, RBP, RBX, RDI, RSI, RSP, Rm, SCRATCH, Size, Unary, YOUNG,
};

impl Emitter<'_> {
    /// Calls a function or jumps to it.
    pub(super) fn transfer(&mut self, how: Unary, function: Function, args: &[Operand]) {
        let holder = || register(args[args.len() - 1]);
        let target = match function {
            Function::Indirect(offset) => return self.asm.unary(how, Rm::At(holder(), offset)),
            // An indirect call of its own is predicted better than the stub's.
            Function::Apply(count) if !self.is_compact() && count < MANY_ARGUMENTS as u32 => {
                self.asm.alu_constant(
                    Alu::Cmp,
                    Size::Byte,
                    Rm::At(holder(), ARITY_BYTE),
                    count as i32,
                );
                if how == Unary::Jump {
                    self.asm.leave_if(Condition::NotEqual, Stub::Apply(count));
                    return self.asm.unary(how, Rm::At(holder(), 16));
                }
                let entry = self.asm.mark();
                self.asm.jump_if(Condition::NotEqual, entry);
                self.asm.load(SCRATCH, Rm::At(holder(), 16));
                self.add_detour(entry, Errand::Apply(count));
                return self.asm.unary(how, SCRATCH);
            }
            Function::Apply(count) => Stub::Apply(count).into(),
            Function::Direct(target) => target,
        };
        if how == Unary::Call {
            self.asm.call(target)
        } else {
            self.asm.leave_for(target)
        }
    }

    /// On OCaml 4, aligns the stack for C if there is no frame to do so. Gives the old depth.
    pub(super) fn align_stack(&mut self) -> i32 {
        let depth = self.asm.depth();
        if self.runtime.fibers.is_none() {
            self.set_depth(depth | 8);
        }
        depth
    }

    pub(super) fn external(&mut self, call: External, exit: &Exit) {
        let depth = self.align_stack() - 8 * call.pushed as i32;
        let has_fibers = self.runtime.fibers.is_some();
        let function = Target::Foreign(call.function);
        if call.allocates {
            self.stress();
        }
        if let Some(count) = call.array {
            self.asm.load(RDI, RSP);
            self.asm.load_constant(RSI, count.into());
        }
        if let (Some(fibers), false) = (self.runtime.fibers, call.allocates || self.is_compact()) {
            self.asm.load(RBX, RSP);
            self.asm.set_cfa(Cfa::Saved(depth));
            self.asm.load(RSP, Rm::At(DOMAIN, fibers.c_stack));
            self.asm.call(function);
            self.asm.load(RSP, RBX);
            self.asm.set_depth(depth);
        } else if !call.allocates {
            self.asm.call(Stub::CallNoAlloc(call.function));
        } else if has_fibers && call.pushed > 0 && call.array.is_none() {
            self.asm.load(R13, RSP);
            self.asm.lea(R12, Rm::At(RSP, 8 * call.pushed as i32));
            self.asm.load(RAX, Rm::AddressOf(function));
            self.asm.load_constant(RBP, 0);
            self.asm.call(RuntimeSymbol::CCallStackArgs);
        } else {
            self.asm.call(Stub::CallC(call.function));
        }
        if call.allocates {
            self.describe_call(exit, call.array.unwrap_or(0), false);
        }
        if matches!(exit.terminator, Terminator::External(_)) {
            if call.allocates && !has_fibers {
                self.asm
                    .load(YOUNG, Rm::At(DOMAIN, self.runtime.state.young_ptr));
            }
            self.set_depth(depth);
        }
    }

    pub(super) fn raise(&mut self, kind: RaiseKind, block: &Block) {
        let is_traced = kind != RaiseKind::NoTrace;
        match block.handler {
            None if !is_traced => return self.asm.leave_for(Stub::Raise),
            Some(handler) if !(is_traced && self.is_compact()) => {
                let traced = self.asm.mark();
                if is_traced {
                    test_backtraces(&mut self.asm, self.runtime);
                    self.asm.jump_if(Condition::NotEqual, traced);
                }
                let depth = self.asm.depth();
                unwind_to_handler(&mut self.asm, self.runtime);
                self.asm.jump(mark(handler));
                if !is_traced {
                    return;
                }
                self.asm.bind(traced);
                self.asm.set_depth(depth);
            }
            _ => {}
        }
        self.align_stack();
        self.asm.call(Stub::RaiseTraced {
            extends: kind == RaiseKind::Reraise,
        });
        self.describe_call(&block.exit, 0, true);
    }
}

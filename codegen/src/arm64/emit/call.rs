//! Calls and raises, with their frame descriptors.

use windrow_ir::RaiseKind;

use super::Emitter;
use crate::arm64::jumps::Transfer;
use crate::arm64::stack::ONE_SLOT;
use crate::arm64::{Access, At, C_FUNCTION, Condition, DOMAIN, Flags, PUSHED, SCRATCH, SP, X0, X1};
use crate::cfg::{Block, Chunk, Exit, External, Function, Operand, Terminator};
use crate::emit::{Errand, mark, register};
use crate::target::{RuntimeSymbol, Stub, Target};
use crate::value::{ARITY_BYTE, MANY_ARGUMENTS};

impl Emitter<'_> {
    pub(super) fn transfer(&mut self, how: Transfer, function: Function, args: &[Operand]) {
        let in_holder = |offset| At::Offset(register(args[args.len() - 1]), offset);
        match function {
            Function::Direct(target) => return self.asm.transfer(how, target),
            Function::Indirect(offset) => self.asm.load(SCRATCH, in_holder(offset)),
            // An indirect call of its own is predicted better than the stub's, but is eight times the size.
            Function::Apply(count) if self.is_hot() && count < MANY_ARGUMENTS as u32 => {
                let entry = self.asm.mark();
                let arity = Access::load(Chunk::U8, SCRATCH);
                self.asm.access(arity, SCRATCH, in_holder(ARITY_BYTE));
                self.asm.compare_with(SCRATCH, count.into());
                self.asm.jump_if(Flags::NE.into(), entry);
                self.asm.load(SCRATCH, in_holder(16));
                self.add_detour(entry, Errand::Apply(count));
            }
            Function::Apply(count) => return self.asm.transfer(how, Stub::Apply(count).into()),
        }
        self.asm.transfer_through(how, SCRATCH);
    }

    fn is_hot(&self) -> bool {
        let block = &self.cfg[self.block];
        !self.is_compact() && (block.in_loop || block.frequency.is_hot())
    }

    pub(super) fn external(&mut self, call: External, exit: &Exit) {
        let depth = self.asm.depth() - 8 * call.pushed as i32;
        let function = Target::Foreign(call.function);
        self.asm.move_stack(self.asm.depth().max(ONE_SLOT));
        if call.allocates {
            self.stress();
        }
        if let Some(count) = call.array {
            self.asm.add(X0, SP, 0);
            self.asm.load_constant(X1, count.into());
        }
        if !call.allocates && self.is_hot() {
            (self.asm).on_system_stack(self.runtime, |asm| asm.call(function));
        } else if !call.allocates {
            self.asm.call(Stub::CallNoAlloc(call.function));
        } else if call.pushed > 0 && call.array.is_none() {
            self.asm.add(PUSHED[0], SP, 0);
            self.asm.add(PUSHED[1], SP, (8 * call.pushed).into());
            self.asm.load_function(C_FUNCTION, function);
            self.asm.call(RuntimeSymbol::CCallStackArgs);
        } else {
            self.asm.call(Stub::CallC(call.function));
        }
        if call.allocates {
            self.describe_call(exit, call.array.unwrap_or(0), false);
        }
        if matches!(exit.terminator, Terminator::External(_)) {
            self.asm.move_stack(depth);
        }
    }

    pub(super) fn raise(&mut self, kind: RaiseKind, block: &Block) {
        let is_traced = kind != RaiseKind::NoTrace;
        match block.handler {
            None if !is_traced => return self.asm.leave_for(Stub::Raise),
            Some(handler) if !(is_traced && self.is_compact()) => {
                let traced = self.asm.mark();
                if is_traced {
                    let active = At::Offset(DOMAIN, self.runtime.state.backtrace_active);
                    self.asm.load(SCRATCH, active);
                    self.asm.jump_if(Condition::IsZero(SCRATCH, false), traced);
                }
                self.asm.unwind_to_handler();
                self.asm.jump(mark(handler));
                if !is_traced {
                    return;
                }
                self.asm.bind(traced);
            }
            _ => {}
        }
        self.asm.move_stack(self.asm.depth().max(ONE_SLOT));
        self.asm.call(Stub::RaiseTraced {
            extends: kind == RaiseKind::Reraise,
        });
        self.describe_call(&block.exit, 0, true);
    }
}

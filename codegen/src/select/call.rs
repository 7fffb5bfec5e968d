//! Calls of every kind.

use windrow_ir::{
    self as ir, Callee, Comparison, Destination, Effect, ExternId, IntKind, MethodKind, Sign,
    Simple, tag,
};
use windrow_runtime::{Feature, Intrinsic, Watcher};

use super::{Selector, class};
use crate::cfg::{
    Chunk, Class, External, Function, Op, Operand, Operands, Return, Terminator, Test,
};
use crate::target::{Foreign, RuntimeSymbol, Stub, Table, Target};
use crate::value::{ARITY_BYTE, UNIT};

impl Selector<'_> {
    pub(super) fn call(&mut self, callee: Callee, simples: &[Simple], destination: Destination) {
        let mut args = self.operands(simples);
        let to = match (destination, &self.restart) {
            (Destination::Cont(next), _) => Return::To(self.label(next)),
            (Destination::Never, _) => Return::Never,
            (Destination::Tail, Some((header, changed))) if callee == Callee::Direct(self.id) => {
                let carried = args
                    .iter()
                    .zip(changed)
                    .filter(|arg| *arg.1)
                    .map(|arg| *arg.0);
                return self.out.end(
                    Terminator::TailCallSelf,
                    &carried.collect::<Operands>(),
                    &[*header],
                );
            }
            (Destination::Tail, _) => Return::Tail,
        };
        if self.plan.closes_cycle(self.id, callee, destination) {
            self.out.effect(Op::TailPoll, &[]);
        }
        match callee {
            Callee::Direct(code) => {
                self.out
                    .call(Function::Direct(Target::Code(code)), &args, None, to)
            }
            Callee::KnownArity if args.len() > 2 => self.out.call_field(2, &args, to),
            Callee::KnownArity if self.plan.has_short_tuples => {
                let (tupled, curried) = (self.out.block([]), self.out.block([]));
                let arity = self
                    .out
                    .load(Class::Int, Chunk::U8, args[args.len() - 1], ARITY_BYTE);
                let is_negative = Test::Int(Comparison::Gt, Sign::Signed);
                self.out
                    .branch(is_negative, [arity, Operand::Int(127)], tupled, curried);
                for (label, field) in [(curried, 0), (tupled, 2)] {
                    self.out.start(label);
                    self.out.call_field(field, &args, to);
                }
            }
            Callee::KnownArity => self.out.call_field(0, &args, to),
            Callee::UnknownArity => self.out.apply(&args, to),
            Callee::C(function) => {
                self.spare_static_data(function, &args, to);
                self.try_shortcut(&self.plan.program.externs[function], &args, to);
                self.call_c(function, &args, to)
            }
            Callee::Method(MethodKind::Index) => {
                let last = args.len() - 1;
                let table = self.out.field(Class::Value, args[0], 0);
                args[last] = self.load_element(
                    table,
                    simples[last],
                    ir::ArrayKind::Of(ir::FieldKind::Value),
                );
                self.out.apply(&args, to);
            }
            Callee::Method(MethodKind::Label) => {
                let send = Stub::Send(args.len() as u32 - 1);
                args.push(Operand::Address(Target::OwnCache(self.out.cfg.own_caches)));
                self.out.cfg.own_caches += 1;
                self.out
                    .call(Function::Direct(send.into()), &args, None, to);
            }
            Callee::Effect(effect) => self.effect(effect, args, to),
        }
    }

    fn effect(&mut self, effect: Effect, mut args: Operands, to: Return) {
        let runtime = self.plan.runtime;
        if runtime.fibers.is_none() {
            self.out.cfg.uses_effects = true;
        }
        let function = match effect {
            Effect::Perform => {
                let fields = if runtime.release.has(Feature::LastFiber) {
                    2
                } else {
                    1
                };
                args.push(
                    self.out
                        .allocate(tag::CONTINUATION, &[Operand::Int(UNIT); 2][..fields]),
                );
                RuntimeSymbol::Perform
            }
            Effect::Reperform => RuntimeSymbol::Reperform,
            Effect::Resume => RuntimeSymbol::Resume,
            Effect::RunStack => {
                if runtime.frame_pointers {
                    let start = Operand::Address(Target::Table(Table::FiberClosure));
                    let function = std::mem::replace(&mut args[1], start);
                    args.push(function);
                }
                RuntimeSymbol::Runstack
            }
        };
        self.out
            .call(Function::Direct(function.into()), &args, None, to);
    }

    /// OCaml 4 refuses to finalise static data, which under ocamlrun is in the heap. It never dies,
    /// so the call is skipped. A float is refused wherever it is.
    fn spare_static_data(&mut self, id: ExternId, args: &[Operand], to: Return) {
        let function = &self.plan.program.externs[id];
        let Some(Intrinsic::Watch(Watcher::Finaliser, Some(at))) = Intrinsic::of(function) else {
            return;
        };
        if self.plan.runtime.fibers.is_some() || matches!(to, Return::Never) {
            return;
        }
        let (value, call) = (args[at], self.out.block([]));
        let value = self.moved(Class::Int, value);
        self.expect_pointer(value, call);
        self.expect_below([Operand::Address(Target::Table(Table::Text)), value], call);
        self.expect_below(
            [value, Operand::Address(RuntimeSymbol::ImageEnd.into())],
            call,
        );
        let found = self.tag_of(value);
        let float = Operand::Int(tag::DOUBLE.into());
        self.expect(
            Test::Int(Comparison::Ne, Sign::Signed),
            [found, float],
            call,
        );
        self.give(Operand::Int(UNIT), to);
        self.out.start(call);
    }

    fn call_c(&mut self, id: ExternId, args: &[Operand], to: Return) {
        let function = &self.plan.program.externs[id];
        let takes_array = function.convention == ir::Convention::ArgumentArray;
        let mut convention = self.plan.runtime.machine().registers.c;
        let (passed, mut pushed): (Vec<Operand>, Vec<Operand>) = args.iter().partition(|&&arg| {
            !takes_array && convention.next(self.out.cfg.is_float(arg)).is_some()
        });
        if pushed.len() % 2 == 1 {
            pushed.push(Operand::Int(UNIT));
        }
        pushed
            .iter()
            .rev()
            .for_each(|&arg| self.out.effect(Op::Push, &[arg]));
        let call = External {
            function: Foreign::Extern(id),
            allocates: function.convention != ir::Convention::NoAlloc || !pushed.is_empty(),
            pushed: pushed.len() as u32,
            array: takes_array.then_some(args.len() as u32),
        };
        let narrow =
            (function.result.integer()).filter(|&int| int != IntKind::Tagged && int.bits() < 64);
        match to {
            Return::Never => self.out.end(Terminator::CallNoReturn(call), &passed, &[]),
            Return::To(next) if narrow.is_none() => {
                self.out.end(Terminator::External(call), &passed, &[next])
            }
            _ => {
                let landing = self.out.block([class(function.result)]);
                self.out
                    .end(Terminator::External(call), &passed, &[landing]);
                self.out.start(landing);
                let kind = narrow.unwrap_or(IntKind::Int64);
                let result = self.narrow(kind, self.out.param(landing, 0));
                self.give(result, to);
            }
        }
    }
}

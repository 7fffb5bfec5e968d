//! Atomics, the runtime's state, and the primitives that only instruct the compiler.

use windrow_ir::{AtomicOp, Comparison, IntKind, IntOp, Marker, RuntimeOp, Sign, Simple, tag};
use windrow_runtime::Feature;

use super::memory::Address;
use super::primitive::{NOTHING, Selected};
use super::{Form, Selector, class};
use crate::cfg::{Arith, Chunk, Class, External, Label, Op, Operand, Stored, Terminator, Test};
use crate::target::{Foreign, RuntimeSymbol, Table, Target};
use crate::value::tagged;

const EQUAL: Test = Test::Int(Comparison::Eq, Sign::Signed);

impl Selector<'_> {
    /// Goes on if the test holds.
    pub(super) fn expect(&mut self, test: Test, args: [Operand; 2], otherwise: Label) {
        let [next, away] = [(); 2].map(|()| self.out.block([]));
        self.out.branch(test, args, next, away);
        self.out.start(away);
        self.out.jump(otherwise, &[]);
        self.out.start(next);
    }

    pub(super) fn expect_equal(&mut self, args: [Operand; 2], otherwise: Label) {
        self.expect(EQUAL, args, otherwise);
    }

    pub(super) fn expect_below(&mut self, args: [Operand; 2], otherwise: Label) {
        self.expect(Test::Int(Comparison::Lt, Sign::Unsigned), args, otherwise);
    }

    pub(super) fn expect_pointer(&mut self, value: Operand, otherwise: Label) {
        let low = self.out.arith_with(Arith::And, value, 1);
        self.expect_equal([low, Operand::Int(0)], otherwise);
    }

    /// The runtime's empty blocks are a table, by tag.
    pub(super) fn null(&mut self) -> Operand {
        let first = Operand::Cell(Target::Table(Table::Atom));
        let offset = Operand::Int(8 * i64::from(tag::NULL));
        self.out
            .compute(Class::Value, Op::Arith(Arith::Add), &[first, offset])
    }

    /// Only a function that gives a value allocates.
    pub(super) fn call_runtime(
        &mut self,
        function: RuntimeSymbol,
        args: &[Operand],
        result: Class,
    ) -> Operand {
        let call = External {
            function: Foreign::Runtime(function),
            allocates: result == Class::Value,
            pushed: 0,
            array: None,
        };
        let next = self.out.block([result]);
        self.out.end(Terminator::External(call), args, &[next]);
        self.out.start(next);
        self.out.param(next, 0)
    }

    /// Reads the field, works out its new value and tries to swap them, until that succeeds.
    /// OCaml 4 runs one thread at a time, and so needs no second try.
    pub(super) fn atomic(&mut self, op: AtomicOp, simples: &[Simple]) -> Selected {
        let args = self.operands(simples);
        if op == AtomicOp::Load {
            let at = self.element(args[0], simples[1]);
            return (self.load_atomic(at), Form::Plain);
        }
        let index = self.untag(simples[1]);
        let at = Address::new(args[0], index, 8, 0);
        let [attempt, done] = [(); 2].map(|()| self.out.block([]));
        self.out.jump(attempt, &[]);
        self.out.start(attempt);
        let old = self.load_atomic(at);
        let new = match op {
            AtomicOp::Load | AtomicOp::Set | AtomicOp::Exchange => args[2],
            AtomicOp::CompareAndSet | AtomicOp::CompareExchange => {
                self.expect_equal([old, args[2]], done);
                args[3]
            }
            AtomicOp::FetchAdd => self.combine(IntOp::Add, old, args[2]),
            AtomicOp::Arith(op) => self.combine(op.into(), old, args[2]),
        };
        if self.plan.runtime.fibers.is_some() {
            let is_primitive = self.plan.runtime.release.has(Feature::AtomicFields);
            let (index, failed) = if is_primitive {
                (args[1], tagged(0))
            } else {
                (index, 0)
            };
            let swap = [args[0], index, old, new];
            let swapped = self.call_runtime(RuntimeSymbol::AtomicCasField, &swap, Class::Int);
            let swapped = self.narrow(IntKind::Int32, swapped);
            self.expect_below([Operand::Int(failed), swapped], attempt);
        } else {
            self.modify(Stored::Unknown, at, new);
        }
        self.out.jump(done, &[]);
        self.out.start(done);
        match op {
            AtomicOp::Set | AtomicOp::Arith(_) => (NOTHING, Form::Plain),
            AtomicOp::CompareAndSet => self.test(EQUAL, [old, args[2]]),
            _ => (old, Form::Plain),
        }
    }

    /// Arithmetic on two tagged words.
    fn combine(&mut self, op: IntOp, a: Operand, b: Operand) -> Operand {
        let b = match op {
            IntOp::And | IntOp::Or => b,
            _ => self.out.arith_with(Arith::Add, b, -1),
        };
        self.naked_arith(IntKind::Int64, op, a, b)
    }

    pub(super) fn runtime(&mut self, op: RuntimeOp, args: &[Simple]) -> Selected {
        let a = args.first().map_or(Operand::None, |&arg| self.operand(arg));
        let result = match op {
            RuntimeOp::Duplicate => self.duplicate(a),
            RuntimeOp::Null => self.null(),
            RuntimeOp::IsNull => {
                let null = self.null();
                return self.test(EQUAL, [null, a]);
            }
            RuntimeOp::IsBoxedFloat => {
                self.or_else(Class::Int, Operand::Int(tagged(0)), |this, integer| {
                    this.expect_pointer(a, integer);
                    this.has_tag(a, tag::DOUBLE).0
                })
            }
            RuntimeOp::IsFlatFloatArray => return self.has_tag(a, tag::DOUBLE_ARRAY),
            RuntimeOp::TlsGet => self.or_else(Class::Value, NOTHING, |this, unset| {
                let root = this.out.compute(Class::Int, Op::LoadThreadRoot, &[]);
                this.expect_below([Operand::Int(0), root], unset);
                this.out.field(Class::Value, root, 0)
            }),
            RuntimeOp::TlsSet => self.set_thread_state(a),
            RuntimeOp::CpuRelax => {
                self.out.effect(Op::Pause, &[]);
                NOTHING
            }
            RuntimeOp::ProbeIsEnabled => {
                let count = self.out.load(Class::Int, Chunk::U16, a, 0);
                let is_nonzero = Test::Int(Comparison::Ne, Sign::Signed);
                let selected = self.test(is_nonzero, [count, Operand::Int(0)]);
                if let (Simple::Symbol(semaphore), Some(condition)) =
                    (args[0], self.conditions.last_mut())
                {
                    condition.probe = Some(semaphore);
                }
                return selected;
            }
        };
        (result, Form::Plain)
    }

    fn has_tag(&mut self, block: Operand, expected: u8) -> Selected {
        let tag = self.tag_of(block);
        self.test(EQUAL, [tag, Operand::Int(expected.into())])
    }

    /// What `compute` gives, or `default` if it leaves for the label that it is given.
    fn or_else(
        &mut self,
        class: Class,
        default: Operand,
        compute: impl FnOnce(&mut Self, Label) -> Operand,
    ) -> Operand {
        let (otherwise, join) = (self.out.block([]), self.out.block([class]));
        let result = compute(self, otherwise);
        self.out.jump(join, &[result]);
        self.out.start(otherwise);
        self.out.jump(join, &[default]);
        self.out.start(join);
        self.out.param(join, 0)
    }

    fn duplicate(&mut self, original: Operand) -> Operand {
        self.or_else(Class::Value, original, |this, integer| {
            this.expect_pointer(original, integer);
            let copy = this.call_runtime(RuntimeSymbol::ObjDup, &[original], Class::Value);
            this.or_else(Class::Value, copy, |this, plain| {
                let flat = this.expect_flat_part(copy, plain);
                let flat = this.call_runtime(RuntimeSymbol::ObjDup, &[flat], Class::Value);
                let (last, _) = this.last_field(copy);
                this.modify(Stored::Pointer, last, flat);
                copy
            })
        })
    }

    /// A thread's first store makes it a root of the collector's, outside the heap.
    fn set_thread_state(&mut self, state: Operand) -> Operand {
        let root = self.out.compute(Class::Int, Op::LoadThreadRoot, &[]);
        let root = self.or_else(Class::Int, root, |this, exists| {
            this.expect_equal([root, Operand::Int(0)], exists);
            let root = this.call_runtime(RuntimeSymbol::StatAlloc, &[Operand::Int(8)], Class::Int);
            this.out.store(root, 0, NOTHING);
            this.out.effect(Op::StoreThreadRoot, &[root]);
            this.call_runtime(RuntimeSymbol::RegisterRoot, &[root], Class::Int);
            root
        });
        self.call_runtime(RuntimeSymbol::ModifyRoot, &[root, state], Class::Int);
        NOTHING
    }

    pub(super) fn marker(&mut self, marker: Marker, args: &[Simple]) -> Operand {
        match marker {
            Marker::Opaque(kind) => {
                let hidden = self.moved(class(kind), self.operand(args[0]));
                // Its operand is computed even if the result has no use.
                self.out.effect(Op::Keep, &[hidden]);
                hidden
            }
            Marker::InRegion => self.operand(args[0]),
            Marker::OptimisedOut(kind) => self.operand(Simple::Poison(kind)),
            Marker::EnterInlined | Marker::BeginRegion(_) | Marker::EndRegion(_) => NOTHING,
            // What follows must stay in the graph, behind a test that never lets it run.
            Marker::Invalid(kind) => {
                let [stop, rest] = [(); 2].map(|()| self.out.block([]));
                let odd = self.moved(Class::Int, NOTHING);
                self.out.branch(Test::Odd, [odd, Operand::None], stop, rest);
                self.out.start(stop);
                self.out.end(Terminator::Invalid, &[], &[]);
                self.out.start(rest);
                self.operand(Simple::Poison(kind))
            }
        }
    }
}

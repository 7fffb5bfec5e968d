//! The one table from primitives to instructions.

use windrow_ir::{ArrayKind, Comparison, IntKind, Kind, Number, Prim, Sign, Simple, tag};

use super::memory::Address;
use super::{Condition, Form, Selector, class};
use crate::cfg::{Arith, Chunk, Class, Op, Operand, Single, Stored, Test};
use crate::target::{RuntimeSymbol, Target};
use crate::value::{UNIT, box_layout, tagged};

/// A primitive's result.
pub(super) type Selected = (Operand, Form);

pub(super) const NOTHING: Operand = Operand::Int(UNIT);

impl Selector<'_> {
    pub(super) fn primitive(&mut self, prim: Prim, args: &[Simple]) -> Selected {
        let arg = |index: usize| {
            args.get(index)
                .map_or(Operand::None, |&arg| self.operand(arg))
        };
        let (a, b) = (arg(0), arg(1));
        let operand = match prim {
            Prim::MakeBlock(tag, _) => self.make_block(tag, &self.operands(args)),
            Prim::BlockLoad(index, field, _) => {
                self.load_element(a, Simple::Int(index.into()), ArrayKind::Of(field))
            }
            Prim::BlockSet(index, field) => {
                self.set_element(a, Simple::Int(index.into()), ArrayKind::Of(field), b);
                NOTHING
            }
            Prim::ArrayLoad(kind) => self.load_element(a, args[1], kind),
            Prim::ArraySet(kind) => {
                self.set_element(a, args[1], kind, self.operand(args[2]));
                NOTHING
            }
            Prim::ArrayLength => {
                let header = self.out.field(Class::Int, a, -1);
                let doubled = self.out.arith_with(Arith::Shr, header, 9);
                return self.loose(doubled);
            }
            Prim::IsInt => return self.test(Test::Odd, [a, Operand::None]),
            Prim::GetTag => {
                let tag = self.tag_of(a);
                return self.exact(tag);
            }
            Prim::ObjTag if self.plan.has_naked_pointers() => {
                self.call_runtime(RuntimeSymbol::ObjTag, &[a], Class::Int)
            }
            Prim::ObjTag => {
                let (integer, block) = (self.out.block([]), self.out.block([]));
                let join = self.out.block([Class::Int]);
                self.out
                    .branch(Test::Odd, [a, Operand::None], integer, block);
                self.out.start(integer);
                self.out.jump(join, &[Operand::Int(tag::INT)]);
                self.out.start(block);
                let tag = self.acquire_tag(a);
                self.out.jump(join, &[tag]);
                self.out.start(join);
                return self.exact(self.out.param(join, 0));
            }
            Prim::PhysEqual => return self.test(Test::Int(Comparison::Eq, Sign::Signed), [a, b]),
            Prim::BufferLength(buffer) => {
                let length = self.buffer_length(buffer, a);
                return self.exact(length);
            }
            Prim::BufferLoad(buffer, width) => return self.buffer_load(buffer, width, args),
            Prim::BufferSet(buffer, width) => {
                self.buffer_set(buffer, width, args);
                NOTHING
            }
            Prim::IntArith(IntKind::Tagged, op) => return self.tagged_arith(op, args[0], args[1]),
            Prim::IntArith(kind, op) => self.naked_arith(kind, op, a, b),
            Prim::IntShift(kind, op) => return self.shift(kind, op, args[0], args[1]),
            Prim::IntTest(IntKind::Tagged, comparison, sign) => {
                let compared = self.comparable(comparison, sign, args[0], args[1]);
                return self.test(Test::Int(comparison, sign), compared);
            }
            Prim::IntTest(_, comparison, sign) => {
                return self.test(Test::Int(comparison, sign), [a, b]);
            }
            Prim::IntCompare(_) => {
                let order = self.out.compute(Class::Int, Op::Order, &[a, b]);
                self.orders.push([a, b]);
                return (
                    self.exact(order).0,
                    Form::Order(self.orders.len() as u32 - 1),
                );
            }
            Prim::ByteSwap(IntKind::Tagged) => {
                let raw = self.low_bits(args[0]);
                let swapped = self.out.compute(Class::Int, Op::ByteSwap, &[raw]);
                let low = self.out.arith_with(Arith::Shr, swapped, 48);
                return self.exact(low);
            }
            Prim::ByteSwap(IntKind::Untagged) => {
                let swapped = self.out.compute(Class::Int, Op::ByteSwap, &[a]);
                self.out.arith_with(Arith::Shr, swapped, 48)
            }
            Prim::ByteSwap(kind) => {
                let swapped = self.out.compute(Class::Int, Op::ByteSwap, &[a]);
                self.out
                    .arith_with(Arith::Sar, swapped, 64 - i64::from(kind.bits()))
            }
            Prim::BooleanNot => return self.not(args[0]),
            Prim::FloatArith(op) => self.out.compute(Class::Float, Op::FloatArith(op), &[a, b]),
            Prim::FloatUnary(op) => self.out.compute(Class::Float, Op::FloatUnary(op), &[a]),
            Prim::FloatTest(comparison) => return self.test(Test::Float(comparison), [a, b]),
            Prim::FloatCompare => return self.float_compare(a, b),
            Prim::Convert(from, to) => return self.convert(from, to, args[0]),
            Prim::BitsOfFloat => self.out.compute(Class::Int, Op::Move, &[a]),
            Prim::FloatOfBits => self.out.compute(Class::Float, Op::Move, &[a]),
            Prim::Box(number) if !number.has_runtime_box() => self.make_packed(number, args),
            Prim::Unbox(number) if !number.has_runtime_box() => {
                self.load_raw(Kind::Naked(number), Address::at(a, 0))
            }
            Prim::Box(number) => match box_layout(number) {
                (tag, Some(ops)) => self.out.allocate(tag, &[Operand::Address(ops.into()), a]),
                (tag, None) => self.out.allocate(tag, &[a]),
            },
            Prim::Unbox(Number::Float) => self.out.field(Class::Float, a, 0),
            Prim::Unbox(Number::Int32) => self.out.load(Class::Int, Chunk::I32, a, 8),
            Prim::Unbox(_) => self.out.field(Class::Int, a, 1),
            Prim::MakeClosures(set) => self.make_closures(&self.body.sets[set], args),
            Prim::ProjectFunction(from, to) => self.project_function(a, from, to),
            Prim::ProjectValue(from, slot) => self.project_value(a, from, slot),
            Prim::GlobalLoad(global) => Operand::Cell(Target::Symbol(global)),
            Prim::GlobalInit(global) => {
                self.modify(Stored::Pointer, Address::of(Target::Symbol(global)), a);
                NOTHING
            }
            Prim::LocalLoad(local) => self.out.compute(
                class(self.body.locals[local]),
                Op::Move,
                &[self.local(local)],
            ),
            Prim::LocalSet(local) if self.keepers.contains(local) => {
                if a.var().is_some() && !self.is_integer(a) {
                    self.out.effect(Op::Keep, &[a]);
                }
                NOTHING
            }
            Prim::LocalSet(local) => {
                self.out.assign(self.local(local), Op::Move, &[a]);
                NOTHING
            }
            Prim::AtomicLoad => self.load_atomic(Address::at(a, 0)),
            Prim::DlsGet => match self.plan.runtime.fibers {
                Some(fibers) => self
                    .out
                    .compute(Class::Value, Op::LoadState(fibers.dls_root), &[]),
                None => NOTHING,
            },
            Prim::BitsOfInt => self.moved(Class::Int, a),
            Prim::IntOfBits => return self.loose(a),
            Prim::Float32(op) => return self.float32(op, args),
            Prim::Flat(op) => return self.flat(op, args),
            Prim::Raw(op) => self.raw_memory(op, args),
            Prim::Atomic(op) => return self.atomic(op, args),
            Prim::Runtime(op) => return self.runtime(op, args),
            Prim::Marker(marker) => self.marker(marker, args),
            Prim::Bigarray(op) => return self.bigarray(op, args),
            Prim::Poll => {
                self.out.effect(Op::Poll, &[]);
                NOTHING
            }
        };
        (operand, Form::Plain)
    }

    pub(super) fn float_compare(&mut self, a: Operand, b: Operand) -> Selected {
        let [above, below] =
            [Comparison::Gt, Comparison::Lt].map(|it| self.set(Test::Float(it), [a, b]));
        let order = self.out.arith(Arith::Sub, above, below);
        let [a, b] = [a, b].map(|x| self.set(Test::Float(Comparison::Eq), [x, x]));
        let nans = self.out.arith(Arith::Sub, a, b);
        let order = self.out.arith(Arith::Add, order, nans);
        self.exact(order)
    }

    fn set(&mut self, test: Test, args: [Operand; 2]) -> Operand {
        self.out.compute(Class::Int, Op::Set(test), &args)
    }

    pub(super) fn test(&mut self, mut test: Test, mut args: [Operand; 2]) -> Selected {
        if let (Test::Int(comparison, _), Operand::Int(_)) = (&mut test, args[0]) {
            args.reverse();
            *comparison = match *comparison {
                Comparison::Lt => Comparison::Gt,
                Comparison::Le => Comparison::Ge,
                Comparison::Gt => Comparison::Lt,
                Comparison::Ge => Comparison::Le,
                symmetric => symmetric,
            };
        }
        let truth = self.set(test, args);
        let negated = false;
        (
            self.exact(truth).0,
            self.condition(Condition {
                test,
                args,
                negated,
                probe: None,
            }),
        )
    }

    fn condition(&mut self, condition: Condition) -> Form {
        self.conditions.push(condition);
        Form::Condition(self.conditions.len() as u32 - 1)
    }

    fn not(&mut self, truth: Simple) -> Selected {
        let result = self
            .out
            .arith(Arith::Sub, Operand::Int(tagged(1) + 1), self.operand(truth));
        let Form::Condition(index) = self.form(truth) else {
            return (result, Form::Negation(self.operand(truth)));
        };
        let mut condition = self.conditions[index as usize];
        condition.negated ^= true;
        (result, self.condition(condition))
    }

    fn convert(&mut self, from: Kind, to: Kind, arg: Simple) -> Selected {
        const INT32: Kind = Kind::Naked(Number::Int32);
        let operand = self.operand(arg);
        let raw = match (from, to) {
            _ if from == to => return (operand, Form::Plain),
            (Kind::FLOAT, Kind::FLOAT32) => {
                return (self.single(Single::Narrow, operand), Form::Plain);
            }
            (Kind::FLOAT32, Kind::FLOAT) => {
                return (self.single(Single::Widen, operand), Form::Plain);
            }
            (Kind::FLOAT32, _) => {
                let wide = self.single(Single::Widen, operand);
                self.out.compute(Class::Int, Op::IntOfFloat, &[wide])
            }
            (Kind::FLOAT, _) => self.out.compute(Class::Int, Op::IntOfFloat, &[operand]),
            (Kind::Value, INT32) => self.low_bits(arg),
            (Kind::Value, _) => self.untag(arg),
            _ => operand,
        };
        let result = match to {
            Kind::Value if from.integer().is_some_and(|int| int.bits() < 64) => {
                return self.exact(raw);
            }
            Kind::Value => return self.wrapped(raw),
            Kind::FLOAT => self.out.compute(Class::Float, Op::FloatOfInt, &[raw]),
            Kind::FLOAT32 => self.single(Single::OfInt, raw),
            Kind::Naked(_) => self.narrow(to.integer().unwrap_or(IntKind::Int64), raw),
        };
        (result, Form::Plain)
    }
}

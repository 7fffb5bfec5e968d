//! Arithmetic. The bits of a NaN depend on the order of operands, so they never reach the output.

use super::Generator;
use super::types::{Type, naked};
use crate::Comparison::{self, Eq, Ge, Gt, Le, Lt, Ne};
use crate::{FloatOp, FloatUnaryOp, IntKind, IntOp, Kind, Number, Prim, ShiftOp, Sign, Simple};

const COMPARISONS: [Comparison; 6] = [Eq, Ne, Lt, Le, Gt, Ge];

fn int_kind(kind: Kind) -> Option<IntKind> {
    let all = [
        IntKind::Tagged,
        IntKind::Int32,
        IntKind::Int64,
        IntKind::Nativeint,
    ];
    all.into_iter().find(|int| int.kind() == kind)
}

impl Generator {
    /// A constant of this kind, where a value is a tagged integer.
    pub(super) fn literal(&mut self, kind: Kind) -> Simple {
        let Some(int) = int_kind(kind) else {
            return Simple::float(match self.one_in(12) {
                true => self.choose(&[0.0, -0.0, 1.0, f64::NAN, f64::INFINITY, 1e300]),
                false => f64::from(self.rng.i32(-400..400)) / 8.0,
            });
        };
        int.constant(match self.rng.u32(..12) {
            0 => self.rng.i64(..),
            1 => (1i64 << self.choose(&[30, 31, 32, 62, 63])).wrapping_sub(self.rng.i64(0..2)),
            2 => 1 << self.rng.u32(..12),
            3..=6 => self.rng.i64(-1..3),
            _ => self.rng.i64(-100..100),
        })
    }

    fn term(&mut self, kind: Kind) -> Simple {
        let wanted = match kind {
            Kind::Value => Type::Int,
            Kind::Naked(number) => Type::Naked(number),
        };
        match self.pick(|ty| *ty == wanted) {
            Some(found) if !self.one_in(4) => found.operand,
            _ => self.literal(kind),
        }
    }

    pub(super) fn arithmetic(&mut self, kind: Kind) -> Simple {
        let (a, b) = (self.term(kind), self.term(kind));
        match (int_kind(kind), self.rng.u32(..8)) {
            (_, 0) => self.literal(kind),
            (_, 1) if kind != Kind::Value => {
                let n = self.term(Kind::Value);
                self.bind(Prim::Convert(Kind::Value, kind), &[n])
            }
            (Some(int), _) => self.int_arithmetic(int, a, b),
            (None, 2) => {
                let op = self.choose(&[FloatUnaryOp::Neg, FloatUnaryOp::Abs, FloatUnaryOp::Sqrt]);
                self.bind(Prim::FloatUnary(op), &[a])
            }
            (None, _) => {
                let op = self.choose(&[FloatOp::Add, FloatOp::Sub, FloatOp::Mul, FloatOp::Div]);
                self.bind(Prim::FloatArith(op), &[a, b])
            }
        }
    }

    fn int_arithmetic(&mut self, int: IntKind, a: Simple, b: Simple) -> Simple {
        use IntOp::*;
        match self.rng.u32(..12) {
            0..=1 => {
                let (op, count) = (
                    self.choose(&[ShiftOp::Lsl, ShiftOp::Lsr, ShiftOp::Asr]),
                    self.below(31),
                );
                self.bind(Prim::IntShift(int, op), &[a, count])
            }
            2..=3 => {
                let divisor = match b {
                    Simple::Int(_) | Simple::Naked(..) if b != int.constant(0) => b,
                    _ => self.bind(Prim::IntArith(int, Or), &[b, int.constant(1)]),
                };
                let op = self.choose(&[Div, Mod]);
                self.bind(Prim::IntArith(int, op), &[a, divisor])
            }
            4 if int != IntKind::Tagged => self.bind(Prim::ByteSwap(int), &[a]),
            _ => {
                let op = self.choose(&[Add, Add, Sub, Sub, Mul, And, Or, Xor]);
                self.bind(Prim::IntArith(int, op), &[a, b])
            }
        }
    }

    pub(super) fn tagged(&mut self, op: IntOp, a: Simple, b: Simple) -> Simple {
        self.bind(Prim::IntArith(IntKind::Tagged, op), &[a, b])
    }

    /// An integer from 0 up to `limit`, without it.
    pub(super) fn below(&mut self, limit: usize) -> Simple {
        let n = self.term(Kind::Value);
        if n.var().is_none() {
            return Simple::Int(self.rng.i64(0..limit as i64));
        }
        let n = self.tagged(IntOp::And, n, Simple::Int(0xffff));
        self.tagged(IntOp::Mod, n, Simple::Int(limit as i64))
    }

    /// A truth value.
    pub(super) fn condition(&mut self) -> Simple {
        let number = self.pick(|ty| matches!(ty, Type::Int | Type::Naked(_)));
        let kind = number.map_or(Kind::Value, |found| found.ty.kind());
        let (a, b, comparison) = (self.term(kind), self.term(kind), self.choose(&COMPARISONS));
        let sign = self.choose(&[Sign::Signed, Sign::Signed, Sign::Unsigned]);
        let test = match int_kind(kind) {
            Some(int) => Prim::IntTest(int, comparison, sign),
            None => Prim::FloatTest(comparison),
        };
        let truth = self.bind(test, &[a, b]);
        if self.one_in(6) {
            self.bind(Prim::BooleanNot, &[truth])
        } else {
            truth
        }
    }

    /// An integer that depends on an unboxed number, which comes into scope.
    pub(super) fn digest_number(&mut self, number: Number, mut x: Simple) -> Simple {
        let kind = Kind::Naked(number);
        self.remember(x, &naked(number));
        if self.one_in(6) {
            let other = self.term(kind);
            return self.bind(
                int_kind(kind).map_or(Prim::FloatCompare, Prim::IntCompare),
                &[x, other],
            );
        }
        if number == Number::Float {
            x = self.bind(Prim::FloatArith(FloatOp::Mul), &[x, Simple::float(64.0)]);
        }
        self.bind(Prim::Convert(kind, Kind::Value), &[x])
    }

    /// An integer that depends on two others.
    pub(super) fn mix(&mut self, a: Simple, b: Simple) -> Simple {
        let scaled = self.tagged(IntOp::Mul, a, Simple::Int(31));
        self.tagged(IntOp::Add, scaled, b)
    }
}

//! Arithmetic on tagged and unboxed integers. A narrow one is always held sign-extended.

use windrow_ir::{Comparison, EntityRef, IntKind, IntOp, ShiftOp, Sign, Simple};

use super::primitive::Selected;
use super::{Form, Selector};
use crate::cfg::{Arith, Chunk, Class, Op, Operand};

/// Offsets up to this can be scaled and summed without leaving 32 bits.
const SMALL: i64 = 1 << 24;

fn machine_op(op: IntOp) -> Arith {
    match op {
        IntOp::Add => Arith::Add,
        IntOp::Sub => Arith::Sub,
        IntOp::Mul => Arith::Mul,
        IntOp::Div => Arith::Div,
        IntOp::Mod => Arith::Mod,
        IntOp::And => Arith::And,
        IntOp::Or => Arith::Or,
        IntOp::Xor => Arith::Xor,
    }
}

/// The multiplier and shift that divide any signed word by `divisor`, which is no power of two.
fn reciprocal(divisor: u64) -> (i64, u32) {
    let divisor = u128::from(divisor);
    let multiplier = |shift: u32| (1u128 << (64 + shift)) / divisor + 1;
    // The error, times the greatest dividend, must stay below one part in the divisor.
    let is_precise = |&shift: &u32| multiplier(shift) * divisor - (1 << (64 + shift)) <= 2 << shift;
    let shift = (0..divisor.ilog2())
        .find(is_precise)
        .unwrap_or(divisor.ilog2());
    (multiplier(shift) as i64, shift)
}

impl Selector<'_> {
    pub(super) fn exact(&mut self, raw: Operand) -> Selected {
        (self.wrapped(raw).0, Form::Exact(raw))
    }

    pub(super) fn wrapped(&mut self, raw: Operand) -> Selected {
        (self.out.scaled_sum(raw, raw, 1, 1), Form::Wrapped(raw))
    }

    pub(super) fn loose(&mut self, word: Operand) -> Selected {
        (self.out.arith_with(Arith::Or, word, 1), Form::Loose(word))
    }

    fn offset(&mut self, base: Operand, n: i64) -> Selected {
        let form = if n.unsigned_abs() < SMALL as u64 {
            Form::Offset(base, n as i32)
        } else {
            Form::Plain
        };
        (self.out.arith_with(Arith::Add, base, n), form)
    }

    /// A word and a small constant whose sum is this operand.
    pub(super) fn split(&self, simple: Simple) -> (Operand, i32) {
        match self.form(simple) {
            Form::Offset(base, n) if self.has_one_use(simple) => (base, n),
            _ => (self.operand(simple), 0),
        }
    }

    pub(super) fn has_one_use(&self, simple: Simple) -> bool {
        simple
            .var()
            .is_some_and(|var| self.known[var.index()].uses == 1)
    }

    pub(super) fn untag(&mut self, simple: Simple) -> Operand {
        let word = match self.form(simple) {
            Form::Exact(raw) => return raw,
            Form::Loose(word) => word,
            _ => self.operand(simple),
        };
        let raw = self.out.arith_with(Arith::Sar, word, 1);
        simple
            .var()
            .into_iter()
            .for_each(|var| self.set_form(var, Form::Exact(raw)));
        raw
    }

    /// The integer, if it is at hand untagged, with any top bit.
    pub(super) fn raw(&self, simple: Simple) -> Option<Operand> {
        match self.form(simple) {
            Form::Exact(raw) | Form::Wrapped(raw) => Some(raw),
            _ => None,
        }
    }

    pub(super) fn low_bits(&mut self, simple: Simple) -> Operand {
        self.raw(simple).unwrap_or_else(|| self.untag(simple))
    }

    /// Twice the integer.
    fn doubled(&mut self, simple: Simple) -> Operand {
        let (base, n) = self.split(simple);
        self.out.arith_with(Arith::Add, base, i64::from(n) - 1)
    }

    /// Two words that compare as these two values do.
    pub(super) fn comparable(
        &mut self,
        comparison: Comparison,
        sign: Sign,
        a: Simple,
        b: Simple,
    ) -> [Operand; 2] {
        use Comparison::{Ge, Gt, Le, Lt};
        match (self.form(a), comparison, self.form(b)) {
            (Form::Exact(a), _, Form::Exact(b)) => [a, b],
            (Form::Order(pair), _, Form::Exact(Operand::Int(0)))
            | (Form::Exact(Operand::Int(0)), _, Form::Order(pair))
                if sign == Sign::Signed =>
            {
                let [x, y] = self.orders[pair as usize];
                if a == Simple::Int(0) { [y, x] } else { [x, y] }
            }
            // An odd word is below `word | 1` just when it is below `word`.
            (_, Lt | Ge, Form::Loose(b)) => [self.operand(a), b],
            (Form::Loose(a), Gt | Le, _) => [a, self.operand(b)],
            // This is a bounds check, and the access will want its index untagged too.
            (_, Lt | Ge, Form::Exact(b @ Operand::Var(_))) if sign == Sign::Unsigned => {
                [self.untag(a), b]
            }
            _ => [self.operand(a), self.operand(b)],
        }
    }

    pub(super) fn tagged_arith(&mut self, op: IntOp, a: Simple, b: Simple) -> Selected {
        let is_handier = |x: Simple| (matches!(x, Simple::Int(_)), self.raw(x).is_some());
        let swaps = machine_op(op).commutes() && is_handier(a) > is_handier(b);
        let (a, b) = if swaps { (b, a) } else { (a, b) };
        let (base, n) = self.split(a);
        let n = i64::from(n);
        match (op, b, self.raw(b)) {
            (IntOp::Add, Simple::Int(b), _) => self.offset(base, n.wrapping_add(b << 1)),
            (IntOp::Sub, Simple::Int(b), _) => self.offset(base, n.wrapping_sub(b << 1)),
            (IntOp::Add, _, Some(raw)) if !matches!(a, Simple::Int(_)) => {
                (self.out.scaled_sum(base, raw, 2, n as i32), Form::Plain)
            }
            (IntOp::Add, ..) => match self.split(b) {
                (other, m) if n + i64::from(m) == 1 => {
                    (self.out.arith(Arith::Add, base, other), Form::Plain)
                }
                (other, m) => (
                    self.out.scaled_sum(base, other, 1, n as i32 + m - 1),
                    Form::Plain,
                ),
            },
            (IntOp::Sub, ..) => {
                let (other, m) = self.split(b);
                let rest = n - i64::from(m) + 1;
                if let Operand::Int(a) = base {
                    return (
                        self.out
                            .arith(Arith::Sub, Operand::Int(a.wrapping_add(rest)), other),
                        Form::Plain,
                    );
                }
                let difference = self.out.arith(Arith::Sub, base, other);
                self.offset(difference, rest)
            }
            (IntOp::Mul, Simple::Int(b), _) => match self.raw(a) {
                Some(raw) => {
                    let product = self.multiply(raw, b << 1);
                    self.offset(product, 1)
                }
                None => {
                    let product = self.multiply(base, b);
                    self.offset(product, (n - 1).wrapping_mul(b).wrapping_add(1))
                }
            },
            (IntOp::Mul, ..) => {
                let (doubled, raw) = (self.doubled(a), self.low_bits(b));
                let product = self.out.arith(Arith::Mul, doubled, raw);
                self.offset(product, 1)
            }
            (IntOp::Div | IntOp::Mod, ..) => {
                let (a, b) = (self.untag(a), self.untag(b));
                let result = self.divide(IntKind::Tagged, op, a, b);
                let may_overflow = op == IntOp::Div && !matches!(b, Operand::Int(1..));
                if may_overflow {
                    self.wrapped(result)
                } else {
                    self.exact(result)
                }
            }
            (IntOp::And | IntOp::Or | IntOp::Xor, ..) => self.bitwise(op, a, b),
        }
    }

    fn bitwise(&mut self, op: IntOp, a: Simple, b: Simple) -> Selected {
        let machine = machine_op(op);
        let word = match (op, self.form(a), self.form(b)) {
            (_, Form::Exact(a), Form::Exact(b))
            | (IntOp::And, Form::Wrapped(a), Form::Exact(b @ Operand::Int(0..))) => {
                let raw = self.out.arith(machine, a, b);
                return self.exact(raw);
            }
            (IntOp::Xor, _, Form::Exact(Operand::Int(b))) => {
                self.out.arith_with(machine, self.operand(a), b << 1)
            }
            (IntOp::Xor, ..) => {
                let [a, b] = [a, b].map(|x| match (self.form(x), self.split(x)) {
                    (Form::Loose(word), _) | (_, (word, 1)) => word,
                    _ => self.operand(x),
                });
                let word = self.out.arith(machine, a, b);
                return self.loose(word);
            }
            _ => self.out.arith(machine, self.operand(a), self.operand(b)),
        };
        (word, Form::Plain)
    }

    fn multiply(&mut self, a: Operand, n: i64) -> Operand {
        match n {
            2 | 3 | 5 | 9 => self.out.scaled_sum(a, a, n as u8 - 1, 0),
            1.. if n.count_ones() == 1 => self.out.arith_with(Arith::Shl, a, n.ilog2().into()),
            _ => self.out.arith_with(Arith::Mul, a, n),
        }
    }

    /// The quotient or remainder of two untagged words.
    fn divide(&mut self, kind: IntKind, op: IntOp, a: Operand, b: Operand) -> Operand {
        match b {
            Operand::Int(0) => Operand::Int(0),
            Operand::Int(n) => {
                let quotient = self.divide_by(a, n.unsigned_abs());
                match op {
                    IntOp::Div if n > 0 => quotient,
                    IntOp::Div => self.out.arith(Arith::Sub, Operand::Int(0), quotient),
                    _ => {
                        let whole = self.multiply(quotient, n.wrapping_abs());
                        self.out.arith(Arith::Sub, a, whole)
                    }
                }
            }
            _ if kind.bits() < 64 => self.out.arith(machine_op(op), a, b),
            // The machine traps on the least word divided by -1.
            _ => {
                let (negates, divides) = (self.out.block([]), self.out.block([]));
                let join = self.out.block([Class::Int]);
                self.out
                    .branch_if_equal([b, Operand::Int(-1)], negates, divides);
                self.out.start_cold(negates);
                let result = self.divide(kind, op, a, Operand::Int(-1));
                self.out.jump(join, &[result]);
                self.out.start(divides);
                let result = self.out.arith(machine_op(op), a, b);
                self.out.jump(join, &[result]);
                self.out.start(join);
                self.out.param(join, 0)
            }
        }
    }

    fn divide_by(&mut self, a: Operand, divisor: u64) -> Operand {
        if divisor == 1 {
            return a;
        }
        if divisor.is_power_of_two() {
            let bits = i64::from(divisor.ilog2());
            let sign = self
                .out
                .arith_with(Arith::Sar, a, if bits == 1 { 0 } else { 63 });
            let bias = self.out.arith_with(Arith::Shr, sign, 64 - bits);
            let biased = self.out.arith(Arith::Add, bias, a);
            return self.out.arith_with(Arith::Sar, biased, bits);
        }
        let (multiplier, shift) = reciprocal(divisor);
        let mut high = self.out.arith(Arith::MulHigh, a, Operand::Int(multiplier));
        if multiplier < 0 {
            high = self.out.arith(Arith::Add, high, a);
        }
        let floor = self.out.arith_with(Arith::Sar, high, shift.into());
        let sign = self.out.arith_with(Arith::Sar, a, 63);
        self.out.arith(Arith::Sub, floor, sign)
    }

    pub(super) fn narrow(&mut self, kind: IntKind, word: Operand) -> Operand {
        let chunk = match kind {
            IntKind::Int8 => Chunk::I8,
            IntKind::Int16 => Chunk::I16,
            IntKind::Int32 => Chunk::I32,
            IntKind::Untagged => {
                let doubled = self.out.arith_with(Arith::Shl, word, 1);
                return self.out.arith_with(Arith::Sar, doubled, 1);
            }
            IntKind::Tagged | IntKind::Int64 | IntKind::Nativeint => return word,
        };
        self.out.compute(Class::Int, Op::Extend(chunk), &[word])
    }

    pub(super) fn naked_arith(
        &mut self,
        kind: IntKind,
        op: IntOp,
        a: Operand,
        b: Operand,
    ) -> Operand {
        let word = match (op, a, b) {
            (IntOp::And | IntOp::Or | IntOp::Xor, ..) => {
                return self.out.arith(machine_op(op), a, b);
            }
            (IntOp::Div | IntOp::Mod, ..) => self.divide(kind, op, a, b),
            (IntOp::Mul, x, Operand::Int(n)) | (IntOp::Mul, Operand::Int(n), x) => {
                self.multiply(x, n)
            }
            _ => self.out.arith(machine_op(op), a, b),
        };
        self.narrow(kind, word)
    }

    pub(super) fn shift(
        &mut self,
        kind: IntKind,
        op: ShiftOp,
        a: Simple,
        count: Simple,
    ) -> Selected {
        let mask = if kind == IntKind::Int32 { 31 } else { 63 };
        let count = match self.low_bits(count) {
            Operand::Int(count) => Operand::Int(count & mask),
            count if kind == IntKind::Int32 => self.out.arith_with(Arith::And, count, mask),
            count => count,
        };
        let machine = match op {
            ShiftOp::Lsl => Arith::Shl,
            ShiftOp::Lsr => Arith::Shr,
            ShiftOp::Asr => Arith::Sar,
        };
        let word = match (kind, op, count, self.raw(a)) {
            (IntKind::Tagged, ShiftOp::Lsl, Operand::Int(count @ ..63), Some(raw)) => {
                let shifted = self.out.arith_with(machine, raw, count + 1);
                return self.offset(shifted, 1);
            }
            (IntKind::Tagged, ShiftOp::Lsl, ..) => self.doubled(a),
            (IntKind::Int32, ShiftOp::Lsr, ..) => {
                self.out
                    .compute(Class::Int, Op::Extend(Chunk::U32), &[self.operand(a)])
            }
            (IntKind::Int8 | IntKind::Int16 | IntKind::Untagged, ShiftOp::Lsr, ..) => {
                let mask = u64::MAX >> (64 - kind.bits());
                (self.out).arith_with(Arith::And, self.operand(a), mask as i64)
            }
            _ => self.operand(a),
        };
        let shifted = self.out.arith(machine, word, count);
        match (kind, op) {
            (IntKind::Tagged, ShiftOp::Lsl) => self.offset(shifted, 1),
            (IntKind::Tagged, _) => self.loose(shifted),
            (_, ShiftOp::Asr) => (shifted, Form::Plain),
            _ => (self.narrow(kind, shifted), Form::Plain),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::reciprocal;

    #[test]
    fn reciprocals_divide_exactly() {
        let large = [
            1_000_000_007,
            (1 << 62) + 1,
            i64::MAX,
            0x5555_5555_5555_5555,
        ];
        for divisor in (3..2000).chain(large).filter(|&n: &i64| n.count_ones() > 1) {
            let (multiplier, shift) = reciprocal(divisor as u64);
            let top = i64::MAX / divisor * divisor;
            for n in [0, 1, divisor - 1, divisor, top - 1, top, i64::MAX] {
                for n in [n, -n, !n] {
                    let high = ((i128::from(n) * i128::from(multiplier)) >> 64) as i64;
                    let high = if multiplier < 0 {
                        high.wrapping_add(n)
                    } else {
                        high
                    };
                    assert_eq!((high >> shift) - (n >> 63), n / divisor, "{n} / {divisor}");
                }
            }
        }
    }
}

//! Bigarrays, and the narrow floats that they hold.

use windrow_ir::{BigarrayOp, Comparison, Element, FloatOp, Kind, Sign, Simple, tag};

use super::memory::{Address, BIGARRAY_DATA, BIGARRAY_FIRST_DIMENSION};
use super::primitive::{NOTHING, Selected};
use super::{Form, Selector};
use crate::cfg::{Arith, Chunk, Class, Op, Operand, Single, Test};

/// Bytes into a Bigarray's custom block. The first is its kind, and the next holds its layout.
const FLAGS: i32 = 24;

/// How much further up a 64-bit float has its fraction than a 16-bit one.
const HALF_SHIFT: i64 = 42;
/// The difference between their exponents' biases.
const HALF_BIAS: i64 = 1023 - 15;
const HALF_INFINITY: i64 = 0x7c00;
const HALF_NAN: i64 = 0x7e00;
const HALF_SIGN: i64 = 0x8000;

/// An integer element, or the bits of a float, or of one part of a complex number.
fn chunk(element: Element) -> Chunk {
    match element {
        Element::Int8 => Chunk::I8,
        Element::Uint8 => Chunk::U8,
        Element::Int16 => Chunk::I16,
        Element::Uint16 | Element::Float16 => Chunk::U16,
        Element::Int32 | Element::Float32 | Element::Single | Element::Complex32 => Chunk::I32,
        _ => Chunk::Word,
    }
}

impl Selector<'_> {
    pub(super) fn bigarray(&mut self, op: BigarrayOp, args: &[Simple]) -> Selected {
        let array = self.operand(args[0]);
        let raw = match op {
            BigarrayOp::Dimension(n) => {
                (self.out).field(Class::Int, array, BIGARRAY_FIRST_DIMENSION + i32::from(n))
            }
            BigarrayOp::Kind => self.out.load(Class::Int, Chunk::U8, array, FLAGS),
            BigarrayOp::Layout => {
                let flags = self.out.load(Class::Int, Chunk::U8, array, FLAGS + 1);
                return self.test(Test::Odd, [flags, Operand::None]);
            }
            BigarrayOp::Alignment(n) => {
                let data = self.out.field(Class::Int, array, BIGARRAY_DATA);
                let offset = self.low_bits(args[1]);
                let address = self.out.arith(Arith::Add, data, offset);
                self.out.arith_with(Arith::And, address, i64::from(n) - 1)
            }
            BigarrayOp::Load(element) => return self.bigarray_load(element, args),
            BigarrayOp::Set(element) => {
                self.bigarray_set(element, args);
                return (NOTHING, Form::Plain);
            }
        };
        self.exact(raw)
    }

    pub(super) fn bigarray_address(&mut self, element: Element, args: &[Simple]) -> Address {
        let data = (self.out).field(Class::Int, self.operand(args[0]), BIGARRAY_DATA);
        self.indexed(data, args[1], element.bytes() as u8)
    }

    fn bigarray_load(&mut self, element: Element, args: &[Simple]) -> Selected {
        let (at, chunk) = (self.bigarray_address(element, args), chunk(element));
        if element.is_complex() {
            let parts = [at, at.plus(element.bytes() as i32 / 2)];
            let parts = parts.map(|at| self.load_float(chunk, at));
            return (self.out.allocate(tag::DOUBLE_ARRAY, &parts), Form::Plain);
        }
        if element.kind() == Kind::FLOAT {
            return (self.load_float(chunk, at), Form::Plain);
        }
        if element == Element::Single {
            return (self.load(Class::Float, chunk, at), Form::Plain);
        }
        let raw = self.load(Class::Int, chunk, at);
        match (element, element.kind()) {
            (Element::Int, _) => self.wrapped(raw),
            (_, Kind::Value) => self.exact(raw),
            _ => (raw, Form::Plain),
        }
    }

    fn bigarray_set(&mut self, element: Element, args: &[Simple]) {
        let (at, chunk) = (self.bigarray_address(element, args), chunk(element));
        let value = self.operand(args[2]);
        if element.is_complex() {
            for part in 0..2 {
                let float = self.out.field(Class::Float, value, part);
                self.store_float(chunk, at.plus(part * element.bytes() as i32 / 2), float);
            }
            return;
        }
        let raw = match (element, element.kind()) {
            (_, Kind::FLOAT) => return self.store_float(chunk, at, value),
            (Element::Int, _) => self.untag(args[2]),
            (_, Kind::Value) => self.low_bits(args[2]),
            _ => value,
        };
        self.store(chunk, at, raw);
    }

    pub(super) fn single(&mut self, conversion: Single, number: Operand) -> Operand {
        self.out
            .compute(Class::Float, Op::Single(conversion), &[number])
    }

    /// The same bits, in a register of this class.
    pub(super) fn moved(&mut self, class: Class, number: Operand) -> Operand {
        self.out.compute(class, Op::Move, &[number])
    }

    fn load_float(&mut self, chunk: Chunk, at: Address) -> Operand {
        match chunk {
            Chunk::Word => self.load(Class::Float, chunk, at),
            Chunk::I32 => {
                let single = self.load(Class::Float, chunk, at);
                self.single(Single::Widen, single)
            }
            _ => {
                let half = self.load(Class::Int, chunk, at);
                self.float_of_half(half)
            }
        }
    }

    fn store_float(&mut self, chunk: Chunk, at: Address, float: Operand) {
        let bits = match chunk {
            Chunk::Word => float,
            Chunk::I32 => self.single(Single::Narrow, float),
            _ => self.half_of_float(float),
        };
        self.store(chunk, at, bits);
    }

    fn if_below(&mut self, word: Operand, limit: i64, yes: Operand, no: Operand) -> Operand {
        let test = Op::Select(Test::Int(Comparison::Lt, Sign::Unsigned));
        (self.out).compute(Class::Int, test, &[word, Operand::Int(limit), yes, no])
    }

    /// Float arithmetic with a constant, from bits to bits.
    fn on_bits(&mut self, op: FloatOp, bits: Operand, constant: f64) -> Operand {
        let args = [
            self.moved(Class::Float, bits),
            Operand::Float(constant.to_bits()),
        ];
        let result = self.out.compute(Class::Float, Op::FloatArith(op), &args);
        self.moved(Class::Int, result)
    }

    fn float_of_half(&mut self, half: Operand) -> Operand {
        let size = self.out.arith_with(Arith::And, half, HALF_SIGN - 1);
        let shifted = self.out.arith_with(Arith::Shl, size, HALF_SHIFT);
        let scale = f64::from_bits(((1023 + HALF_BIAS) << 52) as u64);
        let finite = self.on_bits(FloatOp::Mul, shifted, scale);
        // Multiplying makes a NaN quiet.
        let special = self.out.arith_with(Arith::Or, shifted, 0x7ff << 52);
        let special = self.on_bits(FloatOp::Mul, special, 1.0);
        let size = self.if_below(size, HALF_INFINITY, finite, special);
        let sign = self.out.arith_with(Arith::And, half, HALF_SIGN);
        let sign = self.out.arith_with(Arith::Shl, sign, 48);
        let bits = self.out.arith(Arith::Or, size, sign);
        self.moved(Class::Float, bits)
    }

    fn half_of_float(&mut self, float: Operand) -> Operand {
        let bits_of = |x: f64| x.to_bits() as i64;
        let single = self.single(Single::Narrow, float);
        let rounded = self.single(Single::Widen, single);
        let bits = self.moved(Class::Int, rounded);
        let size = self.out.arith_with(Arith::And, bits, i64::MAX);
        // Adding a float whose last place is the least 16-bit float rounds to a multiple of that.
        let subnormal = self.on_bits(FloatOp::Add, size, (1 << 28).into());
        let subnormal = self.out.arith_with(Arith::And, subnormal, 0x7ff);
        let kept = self.out.arith_with(Arith::Shr, size, HALF_SHIFT);
        let is_odd = self.out.arith_with(Arith::And, kept, 1);
        let to_even = self.out.arith(Arith::Add, size, is_odd);
        let bias = (1 << (HALF_SHIFT - 1)) - 1 - (HALF_BIAS << 52);
        let normal = self.out.arith_with(Arith::Add, to_even, bias);
        let normal = self.out.arith_with(Arith::Shr, normal, HALF_SHIFT);
        let half = self.if_below(size, bits_of(1.0 / 16384.0), subnormal, normal);
        let half = self.if_below(size, bits_of(65536.0), half, Operand::Int(HALF_INFINITY));
        let half = self.if_below(
            size,
            bits_of(f64::INFINITY) + 1,
            half,
            Operand::Int(HALF_NAN),
        );
        let sign = self.out.arith_with(Arith::Shr, bits, 48);
        let sign = self.out.arith_with(Arith::And, sign, HALF_SIGN);
        self.out.arith(Arith::Or, half, sign)
    }
}

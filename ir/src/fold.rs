//! The meaning of the primitives on numbers, for the interpreter and for constant folding.

use std::cmp::Ordering;

use crate::{
    Comparison, Float32Op, FloatOp, FloatUnaryOp, IntKind, IntOp, Kind, Marker, Number, Prim,
    ShiftOp, Sign, Simple,
};

/// The result of a primitive on constant numbers. There is none for other operands, for
/// primitives that touch memory, and for a division by zero.
pub fn fold(prim: Prim, args: &[Simple]) -> Option<Simple> {
    let int = |index: usize| match *args.get(index)? {
        Simple::Int(n) => Some(n),
        Simple::Naked(_, bits) => Some(bits as i64),
        _ => None,
    };
    let float = |index: usize| int(index).map(|bits| f64::from_bits(bits as u64));
    Some(match prim {
        Prim::IsInt => int(0).map(|_| Simple::Int(1))?,
        Prim::PhysEqual => Simple::boolean(int(0)? == int(1)?),
        // Bytecode computes `1 - x`, whatever x is.
        Prim::BooleanNot => IntKind::Tagged.constant(1 - int(0)?),
        Prim::IntArith(kind, op) => kind.constant(arithmetic(op, int(0)?, int(1)?)?),
        Prim::IntShift(kind, op) => kind.constant(shift(kind, op, int(0)?, int(1)?)),
        Prim::IntTest(_, comparison, sign) => {
            let (a, b) = (int(0)?, int(1)?);
            let order = if sign == Sign::Signed {
                a.cmp(&b)
            } else {
                (a as u64).cmp(&(b as u64))
            };
            Simple::boolean(holds(comparison, Some(order)))
        }
        Prim::IntCompare(_) => Simple::Int(int(0)?.cmp(&int(1)?) as i64),
        Prim::ByteSwap(kind) => kind.constant(match kind {
            IntKind::Int8 => int(0)?,
            IntKind::Tagged | IntKind::Untagged | IntKind::Int16 => {
                (int(0)? as u16).swap_bytes().into()
            }
            IntKind::Int32 => (int(0)? as i32).swap_bytes().into(),
            IntKind::Int64 | IntKind::Nativeint => int(0)?.swap_bytes(),
        }),
        Prim::FloatArith(op) => Simple::float(match op {
            FloatOp::Add => float(0)? + float(1)?,
            FloatOp::Sub => float(0)? - float(1)?,
            FloatOp::Mul => float(0)? * float(1)?,
            FloatOp::Div => float(0)? / float(1)?,
        }),
        Prim::FloatUnary(op) => Simple::float(match op {
            FloatUnaryOp::Neg => -float(0)?,
            FloatUnaryOp::Abs => float(0)?.abs(),
            FloatUnaryOp::Sqrt => float(0)?.sqrt(),
        }),
        Prim::FloatTest(comparison) => {
            Simple::boolean(holds(comparison, float(0)?.partial_cmp(&float(1)?)))
        }
        Prim::FloatCompare => {
            let (a, b) = (float(0)?, float(1)?);
            Simple::Int(a.partial_cmp(&b).unwrap_or(b.is_nan().cmp(&a.is_nan())) as i64)
        }
        Prim::Convert(from, to) if from == to => int(0).map(|_| args[0])?,
        Prim::Convert(Kind::FLOAT, Kind::FLOAT32) => Simple::float32(float(0)? as f32),
        Prim::Convert(Kind::FLOAT32, to) => {
            let wide = Simple::float(f32::from_bits(int(0)? as u32).into());
            fold(Prim::Convert(Kind::FLOAT, to), &[wide])?
        }
        Prim::Convert(Kind::FLOAT, to) => from_int(to, truncate(float(0)?))?,
        Prim::Convert(_, to) => from_int(to, int(0)?)?,
        Prim::BitsOfInt => IntKind::Int64.constant(int(0)? << 1 | 1),
        Prim::IntOfBits => Simple::Int(int(0)? >> 1),
        Prim::Float32(op) => {
            let [a, b] = [0, args.len().checked_sub(1)?].map(int);
            float32(op, f32::from_bits(a? as u32), f32::from_bits(b? as u32))
        }
        Prim::Marker(Marker::OptimisedOut(kind)) => Simple::Poison(kind),
        Prim::Marker(Marker::EnterInlined) => Simple::UNIT,
        Prim::BitsOfFloat => IntKind::Int64.constant(int(0)?),
        Prim::FloatOfBits => Simple::Naked(Number::Float, int(0)? as u64),
        _ => return None,
    })
}

fn arithmetic(op: IntOp, a: i64, b: i64) -> Option<i64> {
    Some(match op {
        IntOp::Div | IntOp::Mod if b == 0 => return None,
        IntOp::Add => a.wrapping_add(b),
        IntOp::Sub => a.wrapping_sub(b),
        IntOp::Mul => a.wrapping_mul(b),
        IntOp::Div => a.wrapping_div(b),
        IntOp::Mod => a.wrapping_rem(b),
        IntOp::And => a & b,
        IntOp::Or => a | b,
        IntOp::Xor => a ^ b,
    })
}

fn shift(kind: IntKind, op: ShiftOp, a: i64, count: i64) -> i64 {
    let count = count & if kind == IntKind::Int32 { 31 } else { 63 };
    match op {
        ShiftOp::Lsl => a << count,
        ShiftOp::Lsr => ((a as u64 & (u64::MAX >> (64 - kind.bits()))) >> count) as i64,
        ShiftOp::Asr => a >> count,
    }
}

fn holds(comparison: Comparison, order: Option<Ordering>) -> bool {
    match comparison {
        Comparison::Eq => order.is_some_and(Ordering::is_eq),
        Comparison::Ne => !order.is_some_and(Ordering::is_eq),
        Comparison::Lt => order.is_some_and(Ordering::is_lt),
        Comparison::Le => order.is_some_and(Ordering::is_le),
        Comparison::Gt => order.is_some_and(Ordering::is_gt),
        Comparison::Ge => order.is_some_and(Ordering::is_ge),
    }
}

/// Like [`fold`], but there is none where processors differ: in the bits of a NaN that they
/// compute, and in the integer for a float that is out of range.
#[doc(hidden)]
pub fn fold_portably(prim: Prim, args: &[Simple]) -> Option<Simple> {
    let real = |simple: Simple| match simple {
        Simple::Naked(Number::Float, bits) => Some(f64::from_bits(bits)),
        Simple::Naked(Number::Float32, bits) => Some(f32::from_bits(bits as u32).into()),
        _ => None,
    };
    fold(prim, args).filter(|&result| match (prim, real(result)) {
        (Prim::Convert(..), None) => real(args[0]).is_none_or(|x| x.abs() < -(i64::MIN as f64)),
        (
            Prim::Convert(..)
            | Prim::FloatArith(_)
            | Prim::FloatUnary(FloatUnaryOp::Sqrt)
            | Prim::Float32(Float32Op::Arith(_) | Float32Op::Unary(FloatUnaryOp::Sqrt)),
            Some(x),
        ) => !x.is_nan(),
        _ => true,
    })
}

/// The least integer for NaN and for what is out of range, as on x86-64.
fn truncate(x: f64) -> i64 {
    if x < -(i64::MIN as f64) {
        x as i64
    } else {
        i64::MIN
    }
}

fn from_int(kind: Kind, n: i64) -> Option<Simple> {
    Some(match kind {
        Kind::FLOAT => Simple::float(n as f64),
        Kind::FLOAT32 => Simple::float32(n as f32),
        _ => kind.integer()?.constant(n),
    })
}

fn float32(op: Float32Op, a: f32, b: f32) -> Simple {
    Simple::float32(match op {
        Float32Op::Arith(FloatOp::Add) => a + b,
        Float32Op::Arith(FloatOp::Sub) => a - b,
        Float32Op::Arith(FloatOp::Mul) => a * b,
        Float32Op::Arith(FloatOp::Div) => a / b,
        Float32Op::Unary(FloatUnaryOp::Neg) => -a,
        Float32Op::Unary(FloatUnaryOp::Abs) => a.abs(),
        Float32Op::Unary(FloatUnaryOp::Sqrt) => a.sqrt(),
        Float32Op::OfBits => a,
        Float32Op::Bits => return IntKind::Int32.constant(a.to_bits().into()),
        Float32Op::Test(comparison) => {
            return Simple::boolean(holds(comparison, a.partial_cmp(&b)));
        }
        Float32Op::Compare => {
            return Simple::Int(a.partial_cmp(&b).unwrap_or(b.is_nan().cmp(&a.is_nan())) as i64);
        }
    })
}

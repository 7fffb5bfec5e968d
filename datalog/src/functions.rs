//! The built-in functions, comparisons and aggregates.

use std::cmp::Ordering;

use crate::Type;
use crate::values::{Symbols, Word, float};

/// A set of types.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Types(u8);

impl Types {
    pub(crate) const ANY: Self = Self(0b1111);
    pub(crate) const NUMERIC: Self = Self(0b111);
    const INTEGRAL: Self = Self(0b11);

    pub(crate) fn of(ty: Type) -> Self {
        Self(1 << ty as u8)
    }

    pub(crate) fn meet(self, other: Self) -> Option<Self> {
        Some(Self(self.0 & other.0)).filter(|it| it.0 != 0)
    }

    pub(crate) fn first(self) -> Type {
        Type::ALL[self.0.trailing_zeros() as usize]
    }

    pub(crate) fn words(self) -> String {
        match self {
            Self::INTEGRAL => "an integer".into(),
            _ if self.first() == Type::Unsigned => "an unsigned".into(),
            _ => format!("a {}", self.first()),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Function {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
    Negate,
    BitAnd,
    BitOr,
    BitXor,
    BitNot,
    ShiftLeft,
    ShiftRight,
    ShiftRightUnsigned,
    And,
    Or,
    Xor,
    Not,
    Min,
    Max,
    Concatenate,
    Length,
    Substring,
    Convert(Type),
    /// It has any number of results.
    Range,
}

pub(crate) enum Signature {
    /// The arguments and the result have one type, of these.
    Uniform(Types),
    Fixed(&'static [Type], Type),
    AnyTo(Type),
}

impl Function {
    pub(crate) const NAMES: [&str; 10] = [
        "min",
        "max",
        "cat",
        "strlen",
        "substr",
        "range",
        "to_number",
        "to_unsigned",
        "to_float",
        "to_string",
    ];

    pub(crate) fn named(name: &str, arguments: usize) -> Option<Self> {
        Some(match name {
            "+" => Self::Add,
            "-" if arguments == 1 => Self::Negate,
            "-" => Self::Subtract,
            "*" => Self::Multiply,
            "/" => Self::Divide,
            "%" => Self::Remainder,
            "^" => Self::Power,
            "band" => Self::BitAnd,
            "bor" => Self::BitOr,
            "bxor" => Self::BitXor,
            "bnot" => Self::BitNot,
            "bshl" => Self::ShiftLeft,
            "bshr" => Self::ShiftRight,
            "bshru" => Self::ShiftRightUnsigned,
            "land" => Self::And,
            "lor" => Self::Or,
            "lxor" => Self::Xor,
            "lnot" => Self::Not,
            "min" => Self::Min,
            "max" => Self::Max,
            "cat" => Self::Concatenate,
            "strlen" => Self::Length,
            "substr" => Self::Substring,
            "range" => Self::Range,
            "to_number" => Self::Convert(Type::Number),
            "to_unsigned" => Self::Convert(Type::Unsigned),
            "to_float" => Self::Convert(Type::Float),
            "to_string" => Self::Convert(Type::Symbol),
            _ => return None,
        })
    }

    /// Its signature, or else how many arguments it takes.
    pub(crate) fn signature(self, arguments: usize) -> Result<Signature, &'static str> {
        use Function::*;
        let (fits, takes) = match self {
            Negate | BitNot | Not | Length | Convert(_) => (arguments == 1, "1"),
            Min | Max | Concatenate => (arguments >= 1, "1 or more"),
            Substring => (arguments == 3, "3"),
            Range => (matches!(arguments, 2 | 3), "2 or 3"),
            _ => (arguments == 2, "2"),
        };
        let signature = match self {
            Add | Min | Max => Signature::Uniform(Types::ANY),
            Subtract | Multiply | Divide | Power | Negate | Range => {
                Signature::Uniform(Types::NUMERIC)
            }
            Concatenate => Signature::Uniform(Types::of(Type::Symbol)),
            Length => Signature::Fixed(&[Type::Symbol], Type::Number),
            Substring => {
                Signature::Fixed(&[Type::Symbol, Type::Number, Type::Number], Type::Symbol)
            }
            Convert(ty) => Signature::AnyTo(ty),
            _ => Signature::Uniform(Types::INTEGRAL),
        };
        if fits { Ok(signature) } else { Err(takes) }
    }

    /// `ty` is that of the first argument. Integers wrap around.
    pub(crate) fn apply(
        self,
        ty: Type,
        mut arguments: impl Iterator<Item = Word>,
        symbols: &Symbols,
    ) -> Option<Word> {
        use Function::*;
        let a = arguments.next()?;
        let order = |a: &Word, b: &Word| order(ty, *a, *b, symbols);
        match (self, ty) {
            (Min, _) => arguments.chain([a]).min_by(order),
            (Max, _) => arguments.chain([a]).max_by(order),
            (Convert(to), _) => convert(ty, to, a, symbols),
            (Length, _) => Some(symbols.text(a).len() as Word),
            (Substring, _) => {
                let (text, start, length) = (symbols.text(a), arguments.next()?, arguments.next()?);
                let rest = text.as_bytes().get(start as usize..).unwrap_or_default();
                Some(symbols.intern(&String::from_utf8_lossy(
                    &rest[..rest.len().min(length as usize)],
                )))
            }
            (_, Type::Symbol) => {
                let parts: Vec<_> = [a]
                    .into_iter()
                    .chain(arguments)
                    .map(|it| symbols.text(it))
                    .collect();
                Some(symbols.intern(&parts.concat()))
            }
            (_, Type::Float) => Some(float(self.on_floats(
                f32::from_bits(a),
                f32::from_bits(arguments.next().unwrap_or(0)),
            ))),
            _ => self.on_integers(ty == Type::Number, a, arguments.next().unwrap_or(0)),
        }
    }

    fn on_floats(self, a: f32, b: f32) -> f32 {
        match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
            Self::Power => a.powf(b),
            _ => -a,
        }
    }

    fn on_integers(self, is_signed: bool, a: Word, b: Word) -> Option<Word> {
        use Function::*;
        let (x, y) = (a as i32, b as i32);
        Some(match self {
            Add => a.wrapping_add(b),
            Subtract => a.wrapping_sub(b),
            Multiply => a.wrapping_mul(b),
            Divide | Remainder if b == 0 => return None,
            Divide if is_signed => x.wrapping_div(y) as Word,
            Divide => a / b,
            Remainder if is_signed => x.wrapping_rem(y) as Word,
            Remainder => a % b,
            Power if is_signed && y < 0 => f64::from(x).powi(y) as i32 as Word,
            Power => a.wrapping_pow(b),
            Negate => a.wrapping_neg(),
            BitAnd => a & b,
            BitOr => a | b,
            BitXor => a ^ b,
            BitNot => !a,
            ShiftLeft => a.wrapping_shl(b),
            ShiftRight if is_signed => x.wrapping_shr(b) as Word,
            ShiftRight | ShiftRightUnsigned => a.wrapping_shr(b),
            And => (a != 0 && b != 0).into(),
            Or => (a != 0 || b != 0).into(),
            Xor => ((a != 0) != (b != 0)).into(),
            _ => (a == 0).into(),
        })
    }
}

fn real(ty: Type, word: Word) -> f64 {
    match ty {
        Type::Number => (word as i32).into(),
        Type::Float => f32::from_bits(word).into(),
        _ => word.into(),
    }
}

fn of_real(ty: Type, real: f64) -> Word {
    match ty {
        Type::Float => float(real as f32),
        _ => real as i64 as Word,
    }
}

fn convert(from: Type, to: Type, word: Word, symbols: &Symbols) -> Option<Word> {
    Some(match (from, to) {
        _ if from == to => word,
        (Type::Symbol, _) => to.parse(&symbols.text(word))?.bits().ok()?,
        (Type::Float, Type::Symbol) => symbols.intern(&format!("{:.6}", real(from, word))),
        (_, Type::Symbol) => symbols.intern(&real(from, word).to_string()),
        _ => of_real(to, real(from, word)),
    })
}

/// What `range` gives. Without a step it counts towards its end.
pub(crate) fn range(
    ty: Type,
    start: Word,
    end: Word,
    step: Option<Word>,
) -> impl Iterator<Item = Word> {
    let (start, end) = (real(ty, start), real(ty, end));
    let step = step.map_or((end - start).signum(), |it| real(ty, it));
    let count = if step == 0. {
        f64::from(start != end)
    } else {
        ((end - start) / step).ceil()
    };
    (0..count as u64).map(move |index| of_real(ty, start + index as f64 * step))
}

pub(crate) fn order(ty: Type, a: Word, b: Word, symbols: &Symbols) -> Ordering {
    match ty {
        Type::Symbol => symbols.text(a).cmp(&symbols.text(b)),
        _ => ty.ordered(a).cmp(&ty.ordered(b)),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Comparison {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    /// The first is a regular expression for all of the second.
    Matches,
    /// The first is part of the second.
    Within,
}

impl Comparison {
    pub(crate) fn of(sign: &str) -> Option<Self> {
        Some(match sign {
            "=" => Self::Equal,
            "!=" => Self::Unequal,
            "<" => Self::Less,
            "<=" => Self::AtMost,
            ">" => Self::Greater,
            ">=" => Self::AtLeast,
            _ => return None,
        })
    }
}

pub(crate) fn pattern(text: &str) -> Result<regex_lite::Regex, regex_lite::Error> {
    regex_lite::Regex::new(text)?;
    regex_lite::Regex::new(&format!("^(?:{text})$"))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Aggregator {
    Count,
    Sum,
    Mean,
    Min,
    Max,
}

impl Aggregator {
    pub(crate) fn of(word: &str) -> Option<Self> {
        Some(match word {
            "count" => Self::Count,
            "sum" => Self::Sum,
            "mean" => Self::Mean,
            "min" => Self::Min,
            "max" => Self::Max,
            _ => return None,
        })
    }

    /// `ty` is that of the values.
    pub(crate) fn apply(self, ty: Type, mut values: Vec<Word>, symbols: &Symbols) -> Option<Word> {
        // A sum of floats depends on their order.
        let mut total = || {
            values.sort_unstable();
            values
                .iter()
                .map(|&it| real(ty, it))
                .fold(0., |sum, it| sum + it)
        };
        match self {
            Self::Sum if ty == Type::Float => Some(of_real(ty, total())),
            Self::Mean => Some(of_real(Type::Float, total() / values.len() as f64))
                .filter(|_| !values.is_empty()),
            Self::Count => Some(values.len() as Word),
            Self::Sum => Some(values.into_iter().fold(0, Word::wrapping_add)),
            Self::Min => Function::Min.apply(ty, values.into_iter(), symbols),
            Self::Max => Function::Max.apply(ty, values.into_iter(), symbols),
        }
    }
}

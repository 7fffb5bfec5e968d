//! Kinds, and the operands that have them.

use std::fmt;

use crate::{Symbol, Var};

/// How a variable is represented at run time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// An OCaml value: a tagged integer, or a pointer that the collector follows.
    #[default]
    Value,
    /// An unboxed number, which the collector must never see.
    Naked(Number),
}

impl Kind {
    /// An unboxed 64-bit float.
    pub const FLOAT: Self = Self::Naked(Number::Float);
    /// An unboxed 32-bit float.
    pub const FLOAT32: Self = Self::Naked(Number::Float32);

    /// How many bytes it takes in memory.
    pub fn bytes(self) -> usize {
        match self {
            Self::Value => 8,
            Self::Naked(number) => number.bytes(),
        }
    }

    /// Whether it is an unboxed vector.
    pub fn is_vector(self) -> bool {
        self.bytes() > 8
    }

    /// The integers of this kind, if there are any.
    pub fn integer(self) -> Option<IntKind> {
        IntKind::ALL.into_iter().find(|int| int.kind() == self)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Value => "value",
            Self::Naked(Number::Float) => "float",
            Self::Naked(Number::Int32) => "int32",
            Self::Naked(Number::Int64) => "int64",
            Self::Naked(Number::Nativeint) => "nativeint",
            Self::Naked(Number::Float32) => "float32",
            Self::Naked(Number::Int8) => "int8",
            Self::Naked(Number::Int16) => "int16",
            Self::Naked(Number::Untagged) => "untagged",
            Self::Naked(Number::Vec128) => "vec128",
            Self::Naked(Number::Vec256) => "vec256",
            Self::Naked(Number::Vec512) => "vec512",
        })
    }
}

/// A number that exists both boxed and unboxed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Number {
    /// `float`.
    Float,
    /// `int32`.
    Int32,
    /// `int64`.
    Int64,
    /// `nativeint`.
    Nativeint,
    /// A 32-bit float.
    Float32,
    /// An 8-bit integer.
    Int8,
    /// A 16-bit integer.
    Int16,
    /// An `int` without its tag.
    Untagged,
    /// 128 bits.
    Vec128,
    /// 256 bits.
    Vec256,
    /// 512 bits.
    Vec512,
}

impl Number {
    /// How many bytes it takes in memory.
    pub fn bytes(self) -> usize {
        match self {
            Self::Int8 => 1,
            Self::Int16 => 2,
            Self::Int32 | Self::Float32 => 4,
            Self::Float | Self::Int64 | Self::Nativeint | Self::Untagged => 8,
            Self::Vec128 => 16,
            Self::Vec256 => 32,
            Self::Vec512 => 64,
        }
    }

    /// Whether it is a vector.
    pub fn is_vector(self) -> bool {
        self.bytes() > 8
    }

    /// Whether OCaml's runtime has a box for it. Any other's box is a string of its bytes.
    pub fn has_runtime_box(self) -> bool {
        matches!(
            self,
            Self::Float | Self::Int32 | Self::Int64 | Self::Nativeint
        )
    }
}

/// What integer arithmetic works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntKind {
    /// OCaml's 63-bit `int`, of kind [`Kind::Value`].
    Tagged,
    /// An unboxed `int32`.
    Int32,
    /// An unboxed `int64`.
    Int64,
    /// An unboxed `nativeint`.
    Nativeint,
    /// An unboxed `int8`.
    Int8,
    /// An unboxed `int16`.
    Int16,
    /// An `int` without its tag.
    Untagged,
}

impl IntKind {
    const ALL: [Self; 7] = [
        Self::Tagged,
        Self::Int32,
        Self::Int64,
        Self::Nativeint,
        Self::Int8,
        Self::Int16,
        Self::Untagged,
    ];

    /// The kind of such an integer.
    pub fn kind(self) -> Kind {
        match self {
            Self::Tagged => Kind::Value,
            Self::Int32 => Kind::Naked(Number::Int32),
            Self::Int64 => Kind::Naked(Number::Int64),
            Self::Nativeint => Kind::Naked(Number::Nativeint),
            Self::Int8 => Kind::Naked(Number::Int8),
            Self::Int16 => Kind::Naked(Number::Int16),
            Self::Untagged => Kind::Naked(Number::Untagged),
        }
    }

    /// Its width.
    pub fn bits(self) -> u32 {
        match self {
            Self::Int8 => 8,
            Self::Int16 => 16,
            Self::Tagged | Self::Untagged => 63,
            Self::Int32 => 32,
            Self::Int64 | Self::Nativeint => 64,
        }
    }

    /// The constant that `n` wraps around to.
    pub fn constant(self, n: i64) -> Simple {
        let unused = 64 - self.bits();
        let n = (n << unused) >> unused;
        match self.kind() {
            Kind::Value => Simple::Int(n),
            Kind::Naked(number) => Simple::Naked(number, n as u64),
        }
    }
}

/// An operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Simple {
    /// A variable.
    Var(Var),
    /// The address of static data. A global is not a value: it is named by its primitives.
    Symbol(Symbol),
    /// A tagged integer, within 63 bits.
    Int(i64),
    /// An unboxed number's bits. An integer is sign-extended, and a vector has them in each word.
    Naked(Number, u64),
    /// A value that may be passed and stored but is never inspected. Code uses any integer.
    Poison(Kind),
}

impl Simple {
    /// `()`, `false` and `[]`.
    pub const UNIT: Self = Self::Int(0);

    /// An unboxed float.
    pub fn float(x: f64) -> Self {
        Self::Naked(Number::Float, x.to_bits())
    }

    /// An unboxed 32-bit float.
    pub fn float32(x: f32) -> Self {
        Self::Naked(Number::Float32, x.to_bits().into())
    }

    /// `true` or `false`.
    pub fn boolean(b: bool) -> Self {
        Self::Int(b.into())
    }

    /// The variable, if it is one.
    pub fn var(self) -> Option<Var> {
        match self {
            Self::Var(var) => Some(var),
            _ => None,
        }
    }
}

impl From<Var> for Simple {
    fn from(var: Var) -> Self {
        Self::Var(var)
    }
}

impl From<Symbol> for Simple {
    fn from(symbol: Symbol) -> Self {
        Self::Symbol(symbol)
    }
}

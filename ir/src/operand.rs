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
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Value => "value",
            Self::Naked(Number::Float) => "float",
            Self::Naked(Number::Int32) => "int32",
            Self::Naked(Number::Int64) => "int64",
            Self::Naked(Number::Nativeint) => "nativeint",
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
}

impl IntKind {
    /// The kind of such an integer.
    pub fn kind(self) -> Kind {
        match self {
            Self::Tagged => Kind::Value,
            Self::Int32 => Kind::Naked(Number::Int32),
            Self::Int64 => Kind::Naked(Number::Int64),
            Self::Nativeint => Kind::Naked(Number::Nativeint),
        }
    }

    /// Its width.
    pub fn bits(self) -> u32 {
        match self {
            Self::Tagged => 63,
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
    /// An unboxed number's bits. An `int32` is sign-extended.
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

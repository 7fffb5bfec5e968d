//! Bigarrays: custom blocks whose elements live outside the heap.

use crate::{Kind, Number};

/// How a Bigarray stores each element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    /// A 16-bit float, loaded and stored as a `float`. A store rounds to 32 bits first.
    Float16,
    /// A 32-bit float, loaded and stored as a `float`.
    Float32,
    /// The same in memory, but loaded and stored as a `float32`.
    Single,
    /// A `float`.
    Float64,
    /// A signed byte, as a tagged integer.
    Int8,
    /// An unsigned byte, as a tagged integer.
    Uint8,
    /// 16 signed bits, as a tagged integer.
    Int16,
    /// 16 unsigned bits, as a tagged integer.
    Uint16,
    /// An `int32`.
    Int32,
    /// An `int64`.
    Int64,
    /// A word, as a tagged integer.
    Int,
    /// A `nativeint`.
    Nativeint,
    /// Two 32-bit floats, as a block of two `float`s.
    Complex32,
    /// Two 64-bit floats, as a block of two `float`s.
    Complex64,
}

impl Element {
    /// The elements of each kind that [`BigarrayOp::Kind`] can give, from 0 on. `char` is 12.
    pub const OF_KIND: [Self; 14] = [
        Self::Float32,
        Self::Float64,
        Self::Int8,
        Self::Uint8,
        Self::Int16,
        Self::Uint16,
        Self::Int32,
        Self::Int64,
        Self::Int,
        Self::Nativeint,
        Self::Complex32,
        Self::Complex64,
        Self::Uint8,
        Self::Float16,
    ];

    /// The kind of what is loaded or stored.
    pub fn kind(self) -> Kind {
        match self {
            Self::Float16 | Self::Float32 | Self::Float64 => Kind::FLOAT,
            Self::Single => Kind::FLOAT32,
            Self::Int32 => Kind::Naked(Number::Int32),
            Self::Int64 => Kind::Naked(Number::Int64),
            Self::Nativeint => Kind::Naked(Number::Nativeint),
            Self::Int8 | Self::Uint8 | Self::Int16 | Self::Uint16 | Self::Int => Kind::Value,
            Self::Complex32 | Self::Complex64 => Kind::Value,
        }
    }

    /// How many bytes it takes.
    pub fn bytes(self) -> usize {
        match self {
            Self::Int8 | Self::Uint8 => 1,
            Self::Float16 | Self::Int16 | Self::Uint16 => 2,
            Self::Float32 | Self::Single | Self::Int32 => 4,
            Self::Float64 | Self::Int64 | Self::Int | Self::Nativeint | Self::Complex32 => 8,
            Self::Complex64 => 16,
        }
    }

    /// Whether a load allocates a block.
    pub fn is_complex(self) -> bool {
        matches!(self, Self::Complex32 | Self::Complex64)
    }
}

/// A primitive on a Bigarray. An index counts elements from 0 in the order that they are stored,
/// whatever the layout and the dimensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BigarrayOp {
    /// `array`: its size in this dimension, counted from 0.
    Dimension(u8),
    /// `array`: the kind of its elements, as an index into [`Element::OF_KIND`].
    Kind,
    /// `array`: 0 for C's layout and 1 for Fortran's.
    Layout,
    /// `array, index`: an element.
    Load(Element),
    /// `array, index, element`: overwrites an element.
    Set(Element),
    /// `array, offset`: the address of the byte at this offset, modulo this power of two.
    Alignment(u32),
}

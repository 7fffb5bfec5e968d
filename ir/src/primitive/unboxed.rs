//! 32-bit floats, and unboxed numbers in blocks, arrays and raw memory.

use crate::{Comparison, FloatOp, FloatUnaryOp, Kind, Mutability, Number};

/// A primitive on `float32`s, which does what its namesake does on `float`s.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Float32Op {
    /// `a, b`.
    Arith(FloatOp),
    /// `a`.
    Unary(FloatUnaryOp),
    /// `a, b`.
    Test(Comparison),
    /// `a, b`.
    Compare,
    /// `a`: its bits, as an `int32`.
    Bits,
    /// `int32`: the float with these bits.
    OfBits,
}

/// A primitive on a mixed block or a packed array.
///
/// A mixed block's values are ordinary fields. One more field, the last, points to its flat part,
/// in which each number takes a word, or as many as it needs.
///
/// A packed array is a string. Its elements' size is that of the number which its primitives
/// name, but any kind can be read or written there: a vector across several elements, or each
/// part of an unboxed product in an `int64`. A value there is a tagged integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FlatOp {
    /// `values..., numbers...`: allocates a mixed block with this tag and at least one number.
    MakeMixed(u8, Mutability),
    /// `block`: the number at this word of its flat part.
    Load(u32, Number, Mutability),
    /// `block, number`: overwrites the number at this word of its flat part.
    Set(u32, Number),
    /// `elements...`: allocates a packed array. Each operand fits in an element.
    MakePacked(Number),
    /// `array`: how many elements it has.
    PackedLength(Number),
    /// `array, index`: what starts at an element.
    PackedLoad(Number, Kind),
    /// `array, index, contents`: overwrites what starts at an element.
    PackedSet(Number, Kind),
}

/// A primitive on addresses. Memory outside the heap holds no values but tagged integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RawOp {
    /// `nativeint`: what is at this address.
    Peek(Kind),
    /// `nativeint, contents`: overwrites what is at this address.
    Poke(Kind),
    /// `block, int64`: what is so many bytes into a block, or at that address if it is null. A
    /// mixed block's flat part counts as following its values.
    ReadOffset(Kind, Mutability),
    /// `block, int64, contents`: overwrites it.
    WriteOffset(Kind),
    /// `n`: the value at the address `2 * n`, which is outside the heap and follows a header.
    IntAsPointer,
    /// `block`: its header, as a `nativeint`, without the collector's two bits.
    Header,
}

//! Operations that compute but never branch or raise. Bounds and divisors are checked before them.

mod bigarray;
mod runtime;
mod unboxed;

pub use self::bigarray::{BigarrayOp, Element};
pub use self::runtime::{AtomicArith, AtomicOp, Marker, Region, RuntimeOp};
pub use self::unboxed::{FlatOp, Float32Op, RawOp};
use crate::{FunctionSlot, IntKind, Kind, Local, Number, SetId, Symbol, ValueSlot};

/// The block tags that OCaml's runtime gives a meaning.
pub mod tag {
    /// The tag of the one empty block that stands for null. Other blocks may have it too.
    pub const NULL: u8 = 243;
    /// On OCaml 5, a lazy value being forced. It is the lowest tag with a meaning.
    pub const FORCING: u8 = 244;
    /// On OCaml 5, a continuation.
    pub const CONTINUATION: u8 = 245;
    /// A lazy value not yet forced.
    pub const LAZY: u8 = 246;
    /// The first closure of a set.
    pub const CLOSURE: u8 = 247;
    /// An object or an exception constructor.
    pub const OBJECT: u8 = 248;
    /// A later closure of a set.
    pub const INFIX: u8 = 249;
    /// A forced lazy value, which the collector may replace by its contents.
    pub const FORWARD: u8 = 250;
    /// Opaque data. It is the lowest tag whose contents the collector skips.
    pub const ABSTRACT: u8 = 251;
    /// A string.
    pub const STRING: u8 = 252;
    /// A boxed float.
    pub const DOUBLE: u8 = 253;
    /// A flat array or record of floats.
    pub const DOUBLE_ARRAY: u8 = 254;
    /// A custom block, such as a boxed integer.
    pub const CUSTOM: u8 = 255;
    /// What [`Prim::ObjTag`](crate::Prim::ObjTag) gives for an integer.
    pub const INT: i64 = 1000;
}

/// Whether a block's tag or fields can change after it is built.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mutability {
    /// They never do.
    Immutable,
    /// They may. Bytecode does not say, so most of its blocks start so.
    Mutable,
}

/// What a field holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FieldKind {
    /// Any value. A store needs the write barrier.
    Value,
    /// A tagged integer, before a store and after it.
    Immediate,
    /// An unboxed float.
    Float,
}

impl FieldKind {
    /// The kind of what is loaded or stored.
    pub fn kind(self) -> Kind {
        match self {
            Self::Value | Self::Immediate => Kind::Value,
            Self::Float => Kind::FLOAT,
        }
    }
}

/// What is known about an array's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ArrayKind {
    /// The tag decides: a flat float array boxes what is loaded and unboxes what is stored.
    Generic,
    /// They are all of this kind.
    Of(FieldKind),
}

impl ArrayKind {
    /// The kind of what is loaded or stored.
    pub fn kind(self) -> Kind {
        match self {
            Self::Generic => Kind::Value,
            Self::Of(field) => field.kind(),
        }
    }
}

/// Where raw bytes live.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Buffer {
    /// A `string` or `bytes`.
    Bytes,
    /// A one-dimensional Bigarray of bytes.
    Bigstring,
}

/// The size of a little-endian access to raw bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Width {
    /// 8 bits, as an unsigned tagged integer.
    W8,
    /// 16 bits, as an unsigned tagged integer.
    W16,
    /// 32 bits, as an unboxed `int32`.
    W32,
    /// 64 bits, as an unboxed `int64`.
    W64,
    /// The bytes of any unboxed number, at any alignment.
    Unboxed(Number),
}

impl Width {
    /// The kind of what is loaded or stored.
    pub fn kind(self) -> Kind {
        match self {
            Self::W8 | Self::W16 => Kind::Value,
            Self::W32 => Kind::Naked(Number::Int32),
            Self::W64 => Kind::Naked(Number::Int64),
            Self::Unboxed(number) => Kind::Naked(number),
        }
    }

    /// How many bytes it covers.
    pub fn bytes(self) -> usize {
        match self {
            Self::W8 => 1,
            Self::W16 => 2,
            Self::W32 => 4,
            Self::W64 => 8,
            Self::Unboxed(number) => number.bytes(),
        }
    }
}

/// Integer arithmetic. It wraps around.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntOp {
    /// Sum.
    Add,
    /// Difference.
    Sub,
    /// Product.
    Mul,
    /// Quotient, rounded to zero. The divisor is not 0; `min_int / -1` is `min_int`.
    Div,
    /// Remainder, with the dividend's sign. The divisor is not 0.
    Mod,
    /// Bitwise and.
    And,
    /// Bitwise or.
    Or,
    /// Bitwise exclusive or.
    Xor,
}

/// A shift by a tagged count, taken modulo 32 for `int32` and 64 otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ShiftOp {
    /// Left.
    Lsl,
    /// Right, filling with zeros.
    Lsr,
    /// Right, filling with the sign.
    Asr,
}

/// A test on two numbers. Only `Ne` holds when a float is NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    /// Equal.
    Eq,
    /// Not equal.
    Ne,
    /// Less.
    Lt,
    /// Less or equal.
    Le,
    /// Greater.
    Gt,
    /// Greater or equal.
    Ge,
}

/// How integers are ordered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sign {
    /// Negative numbers come first.
    Signed,
    /// Negative numbers come last.
    Unsigned,
}

/// Arithmetic on two floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatOp {
    /// Sum.
    Add,
    /// Difference.
    Sub,
    /// Product.
    Mul,
    /// Quotient.
    Div,
}

/// Arithmetic on one float.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatUnaryOp {
    /// Flips the sign bit.
    Neg,
    /// Clears the sign bit.
    Abs,
    /// Square root.
    Sqrt,
}

/// A primitive. Indices, lengths, tags and truth values are tagged integers; stores give `()`.
/// [`Prim::signature`] has the kinds and effects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Prim {
    /// Allocates a block with this tag, of one or more fields. They are unboxed floats under
    /// [`tag::DOUBLE_ARRAY`] and values otherwise.
    MakeBlock(u8, Mutability),
    /// `block`: the field at this position. An immutable load has the same result at any time.
    BlockLoad(u32, FieldKind, Mutability),
    /// `block, value`: overwrites the field at this position.
    BlockSet(u32, FieldKind),
    /// `block, index`: the field at a computed position.
    ArrayLoad(ArrayKind),
    /// `block, index, value`: overwrites the field at a computed position.
    ArraySet(ArrayKind),
    /// `block`: its size in words.
    ArrayLength,
    /// `value`: whether it is an integer.
    IsInt,
    /// `block`: its tag.
    GetTag,
    /// `value`: its tag, which may change as lazy values do, or [`tag::INT`].
    ObjTag,
    /// `value, value`: whether they are the same word.
    PhysEqual,
    /// `buffer`: its length in bytes.
    BufferLength(Buffer),
    /// `buffer, offset`: raw bytes.
    BufferLoad(Buffer, Width),
    /// `buffer, offset, number`: overwrites raw bytes.
    BufferSet(Buffer, Width),
    /// `a, b`: integer arithmetic.
    IntArith(IntKind, IntOp),
    /// `a, count`: a shift.
    IntShift(IntKind, ShiftOp),
    /// `a, b`: an integer test. On values, `Eq` and `Ne` need only one side to be an integer.
    IntTest(IntKind, Comparison, Sign),
    /// `a, b`: -1, 0 or 1, in signed order.
    IntCompare(IntKind),
    /// `a`: its bytes reversed. Of an `int`, tagged or not, the low two.
    ByteSwap(IntKind),
    /// `truth`: its negation.
    BooleanNot,
    /// `a, b`: float arithmetic.
    FloatArith(FloatOp),
    /// `a`: float arithmetic.
    FloatUnary(FloatUnaryOp),
    /// `a, b`: a float test.
    FloatTest(Comparison),
    /// `a, b`: -1, 0 or 1. NaN equals itself and is below every other float.
    FloatCompare,
    /// `a`: converts from the first kind to the second, [`Kind::Value`] being a tagged integer.
    /// A float is cut to 64 bits, then narrowed like any integer. For NaN and what is out of range, the
    /// processor chooses the result, as it does for OCaml.
    Convert(Kind, Kind),
    /// `float`: its bits, as an `int64`.
    BitsOfFloat,
    /// `int64`: the float with these bits.
    FloatOfBits,
    /// `number`: boxes it.
    Box(Number),
    /// `box`: its contents.
    Unbox(Number),
    /// `captured...`: allocates a set of closures, and gives the first of them.
    MakeClosures(SetId),
    /// `closure`: from the closure in the first slot, its sibling in the second.
    ProjectFunction(FunctionSlot, FunctionSlot),
    /// `closure`: from the closure in this function slot, a captured value.
    ProjectValue(FunctionSlot, ValueSlot),
    /// A global's value. It runs only after the global's `GlobalInit`.
    GlobalLoad(Symbol),
    /// `value`: gives a global its value. Each global has one of these, which runs at most once.
    GlobalInit(Symbol),
    /// A local's value. It runs only after a `LocalSet`.
    LocalLoad(Local),
    /// `value`: overwrites a local. If nothing loads that, this is a [keep](crate::Body::keepers).
    LocalSet(Local),
    /// `block`: field 0, with an atomic load.
    AtomicLoad,
    /// On OCaml 5, the domain-local state.
    DlsGet,
    /// Runs pending signal handlers and collections. Every loop polls without being asked.
    Poll,
    /// An operation on a Bigarray.
    Bigarray(BigarrayOp),
    /// `n`: its word, tag included, as an `int64`.
    BitsOfInt,
    /// `int64`: the tagged integer with this word, but for its low bit.
    IntOfBits,
    /// An operation on 32-bit floats.
    Float32(Float32Op),
    /// An operation on a mixed block or a packed array.
    Flat(FlatOp),
    /// An operation on addresses.
    Raw(RawOp),
    /// An atomic access to a field.
    Atomic(AtomicOp),
    /// An operation on the runtime's representations or state.
    Runtime(RuntimeOp),
    /// A note to the compiler.
    Marker(Marker),
}

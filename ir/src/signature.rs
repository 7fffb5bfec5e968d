//! The one table of what each primitive takes, gives and does.

use crate::{
    ArrayKind, AtomicOp, BigarrayOp, Body, Buffer, FlatOp, Float32Op, Kind, Marker, Mutability,
    Number, Prim, PrimaryMap, RawOp, RuntimeOp, Slot, ValueSlot, tag,
};

/// What running a primitive can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effects {
    /// Nothing.
    None,
    /// It allocates: it may be dropped if its result is unused, but it may run the collector and
    /// signal handlers, and so raise.
    Generative,
    /// It writes memory, or runs other code.
    Arbitrary,
}

/// What a primitive's result depends on, beside its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coeffects {
    /// Nothing.
    None,
    /// Memory that can change.
    Mutable,
}

/// The kinds of a primitive's arguments.
#[derive(Clone, Copy, Debug)]
pub enum Arguments<'a> {
    /// The first so many of these.
    Fixed([Kind; 4], usize),
    /// One or more of this kind.
    Repeated(Kind),
    /// Any number, of the kinds that the primitive's description allows.
    Free,
    /// One for each of these slots.
    Captured(&'a [ValueSlot], &'a PrimaryMap<ValueSlot, Slot>),
}

impl Arguments<'_> {
    /// How many there are, unless that is free.
    pub fn count(&self) -> Option<usize> {
        match *self {
            Self::Fixed(_, count) => Some(count),
            Self::Repeated(_) | Self::Free => None,
            Self::Captured(slots, _) => Some(slots.len()),
        }
    }

    /// The kind of one of them. If that is free, it is given as a value.
    pub fn kind(&self, index: usize) -> Kind {
        match *self {
            Self::Fixed(kinds, _) => kinds[index],
            Self::Repeated(kind) => kind,
            Self::Free => Kind::Value,
            Self::Captured(slots, table) => table[slots[index]].kind,
        }
    }
}

/// A primitive's argument and result kinds.
#[derive(Clone, Copy, Debug)]
pub struct Signature<'a> {
    /// What it takes.
    pub arguments: Arguments<'a>,
    /// What it gives.
    pub result: Kind,
}

/// A kind in the table: fixed, or that of an entity which the primitive names.
#[derive(Clone, Copy)]
enum Shape {
    Fixed([Kind; 4], usize, Kind),
    Block(Kind),
    Free,
    Closures(crate::SetId),
    Slot(ValueSlot),
    LocalLoad(crate::Local),
    LocalSet(crate::Local),
}

#[inline(always)]
fn takes<const N: usize>(arguments: [Kind; N], result: Kind) -> Shape {
    let mut kinds = [Kind::Value; 4];
    kinds[..N].copy_from_slice(&arguments);
    Shape::Fixed(kinds, N, result)
}

impl Prim {
    #[inline(always)]
    fn row(self) -> (Shape, (Effects, Coeffects)) {
        const V: Kind = Kind::Value;
        const F: Kind = Kind::FLOAT;
        const I64: Kind = Kind::Naked(Number::Int64);
        const S: Kind = Kind::FLOAT32;
        const I32: Kind = Kind::Naked(Number::Int32);
        const ADDRESS: Kind = Kind::Naked(Number::Nativeint);
        const PURE: (Effects, Coeffects) = (Effects::None, Coeffects::None);
        const READS: (Effects, Coeffects) = (Effects::None, Coeffects::Mutable);
        const ALLOCATES: (Effects, Coeffects) = (Effects::Generative, Coeffects::None);
        const READS_AND_BOXES: (Effects, Coeffects) = (Effects::Generative, Coeffects::Mutable);
        const WRITES: (Effects, Coeffects) = (Effects::Arbitrary, Coeffects::None);
        const SYNCHRONISES: (Effects, Coeffects) = (Effects::Arbitrary, Coeffects::Mutable);
        let loads = |mutability| match mutability {
            Mutability::Immutable => PURE,
            Mutability::Mutable => READS,
        };
        match self {
            Self::MakeBlock(tag::DOUBLE_ARRAY, _) => (Shape::Block(F), ALLOCATES),
            Self::MakeBlock(..) => (Shape::Block(V), ALLOCATES),
            Self::BlockLoad(_, field, it) => (takes([V], field.kind()), loads(it)),
            Self::BlockSet(_, field) => (takes([V, field.kind()], V), WRITES),
            Self::ArrayLoad(ArrayKind::Generic) => (takes([V, V], V), READS_AND_BOXES),
            Self::ArrayLoad(array) => (takes([V, V], array.kind()), READS),
            Self::ArraySet(array) => (takes([V, V, array.kind()], V), WRITES),
            Self::ArrayLength | Self::GetTag | Self::IsInt => (takes([V], V), PURE),
            Self::ObjTag => (takes([V], V), READS),
            Self::PhysEqual => (takes([V, V], V), PURE),
            Self::BufferLength(Buffer::Bytes) => (takes([V], V), PURE),
            Self::BufferLength(Buffer::Bigstring) => (takes([V], V), READS),
            Self::BufferLoad(_, width) => (takes([V, V], width.kind()), READS),
            Self::BufferSet(_, width) => (takes([V, V, width.kind()], V), WRITES),
            Self::IntArith(int, _) => (takes([int.kind(); 2], int.kind()), PURE),
            Self::IntShift(int, _) => (takes([int.kind(), V], int.kind()), PURE),
            Self::IntTest(int, ..) | Self::IntCompare(int) => (takes([int.kind(); 2], V), PURE),
            Self::ByteSwap(int) => (takes([int.kind()], int.kind()), PURE),
            Self::BooleanNot => (takes([V], V), PURE),
            Self::FloatArith(_) => (takes([F, F], F), PURE),
            Self::FloatUnary(_) => (takes([F], F), PURE),
            Self::FloatTest(_) | Self::FloatCompare => (takes([F, F], V), PURE),
            Self::Convert(from, to) => (takes([from], to), PURE),
            Self::BitsOfFloat => (takes([F], I64), PURE),
            Self::FloatOfBits => (takes([I64], F), PURE),
            Self::Box(number) => (takes([Kind::Naked(number)], V), ALLOCATES),
            Self::Unbox(number) => (takes([V], Kind::Naked(number)), PURE),
            Self::MakeClosures(set) => (Shape::Closures(set), ALLOCATES),
            Self::ProjectFunction(..) => (takes([V], V), PURE),
            Self::ProjectValue(_, slot) => (Shape::Slot(slot), PURE),
            Self::GlobalLoad(_) => (takes([], V), PURE),
            Self::GlobalInit(_) => (takes([V], V), WRITES),
            Self::LocalLoad(local) => (Shape::LocalLoad(local), READS),
            Self::LocalSet(local) => (Shape::LocalSet(local), WRITES),
            Self::AtomicLoad => (takes([V], V), SYNCHRONISES),
            Self::DlsGet => (takes([], V), READS),
            Self::Poll => (takes([], V), SYNCHRONISES),
            Self::BitsOfInt => (takes([V], I64), PURE),
            Self::IntOfBits => (takes([I64], V), PURE),
            Self::Float32(op) => match op {
                Float32Op::Arith(_) => (takes([S, S], S), PURE),
                Float32Op::Unary(_) => (takes([S], S), PURE),
                Float32Op::Test(_) | Float32Op::Compare => (takes([S, S], V), PURE),
                Float32Op::Bits => (takes([S], I32), PURE),
                Float32Op::OfBits => (takes([I32], S), PURE),
            },
            Self::Flat(op) => match op {
                FlatOp::MakeMixed(..) | FlatOp::MakePacked(_) => (Shape::Free, ALLOCATES),
                FlatOp::Load(_, number, it) => (takes([V], Kind::Naked(number)), loads(it)),
                FlatOp::Set(_, number) => (takes([V, Kind::Naked(number)], V), WRITES),
                FlatOp::PackedLength(_) => (takes([V], V), PURE),
                FlatOp::PackedLoad(_, kind) => (takes([V, V], kind), READS),
                FlatOp::PackedSet(_, kind) => (takes([V, V, kind], V), WRITES),
            },
            Self::Raw(op) => match op {
                RawOp::Peek(kind) => (takes([ADDRESS], kind), SYNCHRONISES),
                RawOp::Poke(kind) => (takes([ADDRESS, kind], V), WRITES),
                RawOp::ReadOffset(kind, it) => (takes([V, I64], kind), loads(it)),
                RawOp::WriteOffset(kind) => (takes([V, I64, kind], V), WRITES),
                RawOp::IntAsPointer => (takes([V], V), PURE),
                RawOp::Header => (takes([V], ADDRESS), READS),
            },
            Self::Atomic(op) => match op {
                AtomicOp::Load => (takes([V, V], V), SYNCHRONISES),
                AtomicOp::CompareAndSet | AtomicOp::CompareExchange => {
                    (takes([V, V, V, V], V), SYNCHRONISES)
                }
                _ => (takes([V, V, V], V), SYNCHRONISES),
            },
            Self::Runtime(op) => match op {
                RuntimeOp::Duplicate => (takes([V], V), READS_AND_BOXES),
                RuntimeOp::Null => (takes([], V), PURE),
                RuntimeOp::IsNull | RuntimeOp::IsBoxedFloat | RuntimeOp::IsFlatFloatArray => {
                    (takes([V], V), PURE)
                }
                RuntimeOp::TlsGet => (takes([], V), READS),
                RuntimeOp::TlsSet => (takes([V], V), WRITES),
                RuntimeOp::CpuRelax => (takes([], V), SYNCHRONISES),
                RuntimeOp::ProbeIsEnabled => (takes([V], V), READS),
            },
            Self::Marker(marker) => match marker {
                Marker::Opaque(kind) => (takes([kind], kind), SYNCHRONISES),
                Marker::Invalid(kind) => (takes([], kind), SYNCHRONISES),
                Marker::OptimisedOut(kind) => (takes([], kind), PURE),
                Marker::EnterInlined => (takes([], V), PURE),
                Marker::BeginRegion(_) => (takes([], V), SYNCHRONISES),
                Marker::EndRegion(_) => (takes([V], V), SYNCHRONISES),
                Marker::InRegion => (takes([V, V], V), PURE),
            },
            Self::Bigarray(op) => match op {
                BigarrayOp::Dimension(_) | BigarrayOp::Kind | BigarrayOp::Layout => {
                    (takes([V], V), PURE)
                }
                BigarrayOp::Load(it) if it.is_complex() => (takes([V, V], V), READS_AND_BOXES),
                BigarrayOp::Load(it) => (takes([V, V], it.kind()), READS),
                BigarrayOp::Set(it) => (takes([V, V, it.kind()], V), WRITES),
                BigarrayOp::Alignment(_) => (takes([V, V], V), PURE),
            },
        }
    }

    /// Its argument and result kinds, in `body` and with these value slots.
    #[inline]
    pub fn signature<'a>(
        self,
        body: &'a Body,
        slots: &'a PrimaryMap<ValueSlot, Slot>,
    ) -> Signature<'a> {
        const V: Kind = Kind::Value;
        let (arguments, result) = match self.row().0 {
            Shape::Fixed(kinds, count, result) => (Arguments::Fixed(kinds, count), result),
            Shape::Block(kind) => (Arguments::Repeated(kind), V),
            Shape::Free => (Arguments::Free, V),
            Shape::Closures(set) => (Arguments::Captured(&body.sets[set].values, slots), V),
            Shape::Slot(slot) => (Arguments::Fixed([V; 4], 1), slots[slot].kind),
            Shape::LocalLoad(local) => (Arguments::Fixed([V; 4], 0), body.locals[local]),
            Shape::LocalSet(local) => (Arguments::Fixed([body.locals[local]; 4], 1), V),
        };
        Signature { arguments, result }
    }

    /// Its result kind, unless that is the kind of a value slot or local which it names.
    #[inline]
    pub(crate) fn fixed_result(self) -> Option<Kind> {
        match self.row().0 {
            Shape::Fixed(_, _, result) => Some(result),
            Shape::Block(_) | Shape::Free | Shape::Closures(_) | Shape::LocalSet(_) => {
                Some(Kind::Value)
            }
            Shape::Slot(_) | Shape::LocalLoad(_) => None,
        }
    }

    /// What it can change.
    #[inline]
    pub fn effects(self) -> Effects {
        self.row().1.0
    }

    /// What it depends on.
    #[inline]
    pub fn coeffects(self) -> Coeffects {
        self.row().1.1
    }

    /// Whether one application can stand for a later one with the same arguments.
    #[inline]
    pub fn is_eligible_for_cse(self) -> bool {
        self.row().1 == (Effects::None, Coeffects::None)
    }

    /// Whether the collector, a signal handler or another thread can run here, and so raise.
    #[inline]
    pub fn is_safepoint(self) -> bool {
        // An atomic update is a loop, which polls.
        self.effects() == Effects::Generative || matches!(self, Self::Poll | Self::Atomic(_))
    }
}

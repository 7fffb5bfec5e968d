//! What the graph's fields and cofields stand for.

use windrow_ir::{EntityRef, FunctionSlot, SlotId, ValueSlot, tag};
use windrow_rules::{Cofield, FIRST_CALL_FIELD, Field, Graph};

/// A way to read a value: the meaning of a [`Field`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// The field at a position.
    Position(u32),
    /// The field at a position of a block whose tag has been tested: see [`Access::in_variant`].
    Variant {
        /// The block's tag.
        tag: u8,
        /// The field's position.
        position: u8,
    },
    /// It has a source once its block escapes, after which the block's tag might change.
    Retagged,
    /// The field at a computed index.
    Element,
    /// Whether it is an integer, and its tag.
    Tag,
    /// Its size or raw contents, which need it to exist as it was written.
    Whole,
    /// Its address.
    Identity,
    /// Nothing reads this: it gives a source to an allocation that has no other field.
    Exists,
    /// A value that a closure captured.
    Value(ValueSlot),
    /// A closure's sibling.
    Function(FunctionSlot),
    /// The code that a call runs.
    Code,
    /// What a call raises.
    Exception,
    /// A closure's witness for calls of known arity.
    KnownArity,
    /// One of a call's results.
    Result(u32),
}

/// Later positions, which no block that fits in a graph has, share this one's field.
const LAST_POSITION: u32 = Graph::MAX_NODES as u32;

const PLAIN: [Access; 6] = [
    Access::Element,
    Access::Tag,
    Access::Whole,
    Access::Identity,
    Access::Exists,
    Access::Retagged,
];

/// How many leading fields of a block are told apart by its tag.
const VARIANT_POSITIONS: u32 = 8;

/// Above those of variants, this family has a field for each exception constructor that is tested for.
const FIRST_IDENTITY: usize = 256 * VARIANT_POSITIONS as usize;

impl Access {
    /// A field that only one allocation has. Reading it is a way to compare addresses.
    pub(crate) fn identity_field(index: usize) -> Field {
        Field::new(((FIRST_IDENTITY + index) as u32) << 2)
    }

    /// The way to read a field only of the blocks with this tag, if there is one. It keeps the
    /// arguments of a variant's constructors apart.
    #[inline]
    pub(crate) fn in_variant(tag: u8, position: u32) -> Option<Self> {
        (tag < tag::FORCING && position < VARIANT_POSITIONS).then_some(Self::Variant {
            tag,
            position: position as u8,
        })
    }

    /// The position that it reads, if that is fixed.
    #[inline]
    pub fn position(self) -> Option<u32> {
        match self {
            Self::Position(position) => Some(position),
            Self::Variant { position, .. } => Some(position.into()),
            _ => None,
        }
    }

    /// The field that stands for it. The low two bits say which family it is in.
    #[inline]
    pub fn field(self) -> Field {
        Field::new(match self {
            Self::Element => 0,
            Self::Tag => 4,
            Self::Whole => 8,
            Self::Identity => 12,
            Self::Exists => 16,
            Self::Retagged => 20,
            Self::Variant { tag, position } => {
                ((u32::from(tag) + 1) * VARIANT_POSITIONS + u32::from(position)) << 2
            }
            Self::Position(position) => position.min(LAST_POSITION) << 2 | 1,
            Self::Value(slot) => slot.as_u32() << 2 | 2,
            Self::Function(slot) => slot.as_u32() << 2 | 3,
            Self::Code => return Field::CODE,
            Self::Exception => return Field::EXCEPTION,
            Self::KnownArity => return Field::KNOWN_ARITY,
            Self::Result(index) => return Field::result(index as usize),
        })
    }

    /// What a field of a program's graph stands for.
    #[inline]
    pub fn of(field: Field) -> Self {
        Self::checked(field).expect("the field is of a program's graph")
    }

    #[inline]
    pub(crate) fn checked(field: Field) -> Option<Self> {
        let index = field.index() >> 2;
        Some(match field {
            Field::CODE => Self::Code,
            Field::EXCEPTION => Self::Exception,
            Field::KNOWN_ARITY => Self::KnownArity,
            _ if field >= Field::result(0) => {
                Self::Result((field.index() - Field::result(0).index()) as u32)
            }
            _ => match field.index() & 3 {
                0 if index >= FIRST_IDENTITY => Self::Identity,
                0 => match (index as u32 / VARIANT_POSITIONS).checked_sub(1) {
                    Some(tag) => {
                        Self::in_variant(tag.try_into().ok()?, index as u32 % VARIANT_POSITIONS)?
                    }
                    None => *PLAIN.get(index)?,
                },
                1 => Self::Position(index as u32),
                2 => Self::Value(ValueSlot::new(index)),
                _ => Self::Function(FunctionSlot::new(index)),
            },
        })
    }
}

impl From<SlotId> for Access {
    fn from(slot: SlotId) -> Self {
        match slot {
            SlotId::Function(slot) => Self::Function(slot),
            SlotId::Value(slot) => Self::Value(slot),
        }
    }
}

/// A way to send a value into another: the meaning of a [`Cofield`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// A store at a position.
    Position(u32),
    /// A store at a computed index.
    Element,
    /// A change of tag, which only the outside world makes.
    Tag,
    /// One of a call's arguments.
    Argument(u32),
}

impl Input {
    /// The cofield that stands for it.
    #[inline]
    pub fn cofield(self) -> Cofield {
        match self {
            Self::Element => Cofield::new(0),
            Self::Tag => Cofield::new(1),
            Self::Position(position) => Cofield::new(position.min(LAST_POSITION) + 2),
            Self::Argument(index) => Cofield::argument(index as usize),
        }
    }

    /// What a cofield of a program's graph stands for.
    #[inline]
    pub fn of(cofield: Cofield) -> Self {
        match cofield.index() as u32 {
            0 => Self::Element,
            n if n >= FIRST_CALL_FIELD => Self::Argument(n - FIRST_CALL_FIELD),
            1 => Self::Tag,
            n => Self::Position(n - 2),
        }
    }
}

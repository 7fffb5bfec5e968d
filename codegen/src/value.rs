//! How OCaml lays out values.

use windrow_ir::{Code, CodeId, Kind, Number, StaticData, tag};

use crate::target::{RuntimeSymbol, Stub, Target};

/// The word for `()`, which also fills holes and stands for poison.
pub(crate) const UNIT: i64 = 1;

/// The greatest arity that a closure records. It stands for all greater ones too.
pub(crate) const MANY_ARGUMENTS: usize = 127;

/// The byte of a closure that holds its arity.
pub(crate) const ARITY_BYTE: i32 = 15;

/// The header's bits that the collector changes.
pub(crate) const COLOUR_BITS: i32 = 3 << 8;

pub(crate) fn tagged(n: i64) -> i64 {
    n.wrapping_shl(1) | 1
}

/// Whether it is the empty array, which must be the very one that the runtime's functions return.
pub(crate) fn is_atom(data: &StaticData) -> bool {
    matches!(data, StaticData::Block(0, _, fields) if fields.is_empty())
}

pub(crate) fn header(tag: u8, words: usize) -> i64 {
    (words as i64) << 10 | i64::from(tag)
}

/// A header whose colour tells the collector to leave the block alone.
pub(crate) fn static_header(tag: u8, words: usize) -> i64 {
    header(tag, words) | 3 << 8
}

/// A closure's second word, given how many words on its scanned fields start.
pub(crate) fn closure_info(arity: i64, environment: u32) -> i64 {
    let most = MANY_ARGUMENTS as i64;
    arity.clamp(-most, most) << 56 | tagged(environment.into())
}

/// A boxed number's tag, and the operations that a custom block points to.
pub(crate) fn box_layout(number: Number) -> (u8, Option<RuntimeSymbol>) {
    match number {
        Number::Float => (tag::DOUBLE, None),
        Number::Int32 => (tag::CUSTOM, Some(RuntimeSymbol::Int32Ops)),
        Number::Int64 => (tag::CUSTOM, Some(RuntimeSymbol::Int64Ops)),
        Number::Nativeint => (tag::CUSTOM, Some(RuntimeSymbol::NativeintOps)),
        _ => (tag::STRING, None),
    }
}

/// The words of a closure that say how to call it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Entries {
    /// Field 0, which takes one argument.
    pub(crate) first: Option<Target>,
    /// Negative for a tupled function.
    pub(crate) arity: i64,
    /// Field 2, which takes every argument.
    pub(crate) full: Option<Target>,
}

/// Marshal knows a closure by its address of code, so even one that is never called has one.
impl Default for Entries {
    fn default() -> Self {
        Self {
            first: Some(Stub::Invalid.into()),
            arity: 1,
            full: None,
        }
    }
}

impl Entries {
    pub(crate) fn new(id: CodeId, code: &Code) -> Self {
        let arguments = code.arguments();
        let count = arguments.len() as u32;
        let own = Some(Target::Code(id));
        if count <= 1 && !code.is_tupled {
            return Self {
                first: own,
                arity: count.into(),
                full: None,
            };
        }
        let (stub, arity) = if code.is_tupled {
            (Stub::Tuplify(count), -i64::from(count.max(1)))
        } else {
            (Stub::Curry(count), count.into())
        };
        let takes_values = arguments
            .iter()
            .all(|&var| code.body.vars[var] == Kind::Value);
        Self {
            first: Some(if takes_values { stub } else { Stub::Invalid }.into()),
            arity,
            full: own,
        }
    }

    /// The same function in three words, as a slot that others have made wide requires. Its arity
    /// becomes that of a tuple, for which callers use either entry as it is.
    pub(crate) fn widened(self) -> Self {
        match self.words() {
            2 => Self {
                arity: -1,
                full: self.first,
                ..self
            },
            _ => self,
        }
    }

    pub(crate) fn words(&self) -> u32 {
        2 + u32::from(!matches!(self.arity, 0 | 1))
    }
}

//! The runtime's functions whose usual case is short enough to do without entering C.

use windrow_ir::{Extern, Kind, Outcome};

/// A function that the code generator knows how to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Routine {
    /// `length`: `Bytes.create`.
    CreateBytes,
    /// `source, start, destination, start, length`: copies bytes, unchecked.
    BlitBytes,
    /// `a, b`: orders two strings.
    CompareBytes,
    /// `format, n`: formats an `int`.
    FormatInt,
    /// `length, element`: `Array.make`.
    MakeArray,
    /// `array, start, length`: `Array.sub`, unchecked.
    SubArray,
    /// `block`: a shallow copy.
    Duplicate,
    /// `array`: itself, or a flat copy if it holds floats.
    Flatten,
    /// `meaningful, total, seed, value`: `Hashtbl.seeded_hash_param`.
    Hash,
}

impl Routine {
    /// That of a function. A stub that only shares its name is not described, and so has none.
    pub fn of(function: &Extern) -> Option<Self> {
        let name = function.name.as_bytes().strip_prefix(b"caml_")?;
        let (routine, arity, outcome) = match name {
            b"create_bytes" => (Self::CreateBytes, 1, Outcome::String),
            b"blit_bytes" | b"blit_string" => (Self::BlitBytes, 5, Outcome::Int),
            b"string_compare" | b"bytes_compare" => (Self::CompareBytes, 2, Outcome::Int),
            b"format_int" => (Self::FormatInt, 2, Outcome::String),
            b"make_vect" | b"array_make" => (Self::MakeArray, 2, Outcome::Array),
            b"array_sub" => (Self::SubArray, 3, Outcome::Array),
            b"obj_dup" => (Self::Duplicate, 1, Outcome::Copy),
            b"make_array" | b"array_of_uniform_array" => (Self::Flatten, 1, Outcome::Copy),
            b"hash" => (Self::Hash, 4, Outcome::Int),
            _ => return None,
        };
        let mut kinds = function
            .params
            .iter()
            .map(|param| param.0)
            .chain([function.result]);
        (function.params.len() == arity
            && function.outcome == outcome
            && kinds.all(|kind| kind == Kind::Value))
        .then_some(routine)
    }

    /// Whether it reads the header of a value that could be anything.
    pub fn inspects(self) -> bool {
        matches!(
            self,
            Self::MakeArray | Self::Duplicate | Self::Flatten | Self::Hash
        )
    }
}

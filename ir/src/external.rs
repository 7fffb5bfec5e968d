//! C functions, and what is known of what they do.

use crate::{Kind, Name, Number};

/// A C function. What it raises is always unknown.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Extern {
    /// Its symbol.
    pub name: Name,
    /// How it is called.
    pub convention: Convention,
    /// Each parameter's kind, and what the function does with it.
    pub params: Vec<(Kind, ArgumentUse)>,
    /// Its result's kind.
    pub result: Kind,
    /// Where its result comes from.
    pub outcome: Outcome,
    /// Whether a call whose result is unused can be dropped.
    pub removable: bool,
}

impl Extern {
    /// A function on values that may do anything.
    pub fn unknown(name: Name, arity: usize) -> Self {
        Self {
            name,
            convention: Convention::Runtime,
            params: vec![(Kind::Value, ArgumentUse::Escapes); arity],
            result: Kind::Value,
            outcome: Outcome::Unknown,
            removable: false,
        }
    }
}

/// How a C function is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Convention {
    /// It may allocate, raise and call back.
    Runtime,
    /// It does none of those.
    NoAlloc,
    /// Like `Runtime`, but it takes a pointer to its arguments and their count, as the bytecode
    /// entry of a stub with more than five arguments does.
    ArgumentArray,
}

/// What a C function does with an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ArgumentUse {
    /// Anything: it may read, write, keep and call all that it reaches.
    Escapes,
    /// It touches only the argument itself: an integer, a tag, a size, or the contents of a
    /// string, boxed number or custom block. Never a field, not even an unboxed float.
    Shallow,
    /// It reads all that it reaches, and neither writes, keeps nor calls any of it.
    Deep,
    /// It stores the argument in the `Destination`, or in the array that it returns.
    Element,
    /// It stores the argument's elements there.
    Elements,
    /// It overwrites the argument's elements.
    Destination,
    /// Its result is the argument or a shallow copy of it, perhaps with floats unboxed.
    Copied,
}

/// Where a C function's result comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Outcome {
    /// Anywhere.
    Unknown,
    /// It is a tagged integer.
    Int,
    /// It is a string.
    String,
    /// It is such a number, boxed or not as the result kind says.
    Number(Number),
    /// It is a fresh or empty array of the `Element` and `Elements` arguments.
    Array,
    /// It is the `Copied` argument, or its copy.
    Copy,
    /// The function does not return.
    Never,
}

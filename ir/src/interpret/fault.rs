//! Why a run could not go on.

use thiserror::Error;

use crate::{Kind, Name, Place, Program, Violation};

/// A run did what no correct program does, or what the interpreter cannot.
#[derive(Debug, Error)]
#[error("{description}: {cause}")]
pub struct Fault {
    /// What was running.
    pub place: Place,
    /// That place in words.
    pub description: String,
    /// What went wrong.
    pub cause: FaultCause,
}

impl Fault {
    pub(super) fn new(program: &Program, place: Place, cause: FaultCause) -> Self {
        Self {
            place,
            description: place.describe(program),
            cause,
        }
    }
}

/// The cause of a [`Fault`].
#[derive(Debug, Error)]
#[non_exhaustive]
pub enum FaultCause {
    /// The program fails [`verify`](crate::verify()).
    #[error(transparent)]
    Invalid(Violation),
    /// Poison was more than passed or stored.
    #[error("poison was inspected")]
    Poison,
    /// An `invalid` ran.
    #[error("reached `invalid`")]
    ReachedInvalid,
    /// A call with no destination returned.
    #[error("a call returned that was promised not to")]
    Returned,
    /// A switch with no default had no case for its operand.
    #[error("no case matches")]
    NoCase,
    /// A closure with no code was called.
    #[error("called a closure that has no code")]
    NoCode,
    /// An immutable block, or a field that had an immutable load, was written.
    #[error("stored into something that was promised to be immutable")]
    Immutable,
    /// A value is not what an operation works on.
    #[error("expected {expected}, found {found}")]
    Confusion {
        /// What the operation works on.
        expected: &'static str,
        /// What it got.
        found: &'static str,
    },
    /// An indirect call's arguments or results do not fit their receiver.
    #[error("expected ({}), but got ({})", kinds(.expected), kinds(.found))]
    Mismatch {
        /// The kinds of the receiver's parameters.
        expected: Vec<Kind>,
        /// The kinds of what was passed.
        found: Vec<Kind>,
    },
    /// An index is outside its block or string.
    #[error("index {index} is out of bounds for length {length}")]
    OutOfBounds {
        /// The first position accessed.
        index: i64,
        /// How many there are.
        length: usize,
    },
    /// An integer was divided by zero.
    #[error("division by zero")]
    DivisionByZero,
    /// A projection names a slot that is not that of its closure.
    #[error("the closure has no such slot")]
    NoSlot,
    /// An object lacks the method that is called.
    #[error("the object has no such method")]
    NoMethod,
    /// A global or local was read before it was set.
    #[error("read before it has a value")]
    Unset,
    /// A `GlobalInit` ran again.
    #[error("the global already has a value")]
    InitialisedTwice,
    /// A C function is not one that the interpreter has.
    #[error("the interpreter has no C function `{0}` with {1} argument(s)")]
    UnknownFunction(Name, usize),
    /// The program is valid, but needs more than the interpreter has.
    #[error("the interpreter does not support {0}")]
    Unsupported(&'static str),
    /// [`RunOptions::fuel`](crate::RunOptions::fuel) is used up.
    #[error("out of fuel")]
    OutOfFuel,
    /// The [`Observer`](crate::Observer) objected.
    #[error("{0}")]
    Observer(String),
    /// The output could not be written.
    #[error("cannot write the output: {0}")]
    Output(#[from] std::io::Error),
}

fn kinds(kinds: &[Kind]) -> String {
    let words: Vec<_> = kinds.iter().map(Kind::to_string).collect();
    words.join(", ")
}

//! What the verifier reports.

use std::fmt;

use thiserror::Error;

use super::Findings;
use crate::{CodeId, Cont, ExternId, Kind, Name, Program, SlotId, Symbol, UnitId, Var};

/// A part of a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// A unit.
    Unit(UnitId),
    /// A symbol's definition.
    Symbol(Symbol),
    /// A C function's declaration.
    Extern(ExternId),
    /// A slot's linkage or offset.
    Slot(SlotId),
    /// A function as a whole.
    Code(CodeId),
    /// A continuation's role or parameters.
    Cont(CodeId, Cont),
    /// The binding of a variable.
    Binding(CodeId, Var),
    /// The end of a continuation.
    Terminator(CodeId, Cont),
}

impl Place {
    /// The place in words, with the names that `program` gives it.
    pub fn describe(self, program: &Program) -> String {
        let code = |id| labelled(id, program.codes.get(id).map(|code| &code.name));
        match self {
            Self::Unit(id) => labelled(id, program.units.get(id).map(|unit| &unit.name)),
            Self::Symbol(id) => labelled(id, program.symbols.get(id).map(|data| &data.name)),
            Self::Extern(id) => labelled(id, program.externs.get(id).map(|c| &c.name)),
            Self::Slot(SlotId::Function(id)) => labelled(id, program.function_slots.get(id)),
            Self::Slot(SlotId::Value(id)) => {
                labelled(id, program.value_slots.get(id).map(|slot| &slot.name))
            }
            Self::Code(id) => code(id),
            Self::Cont(id, cont) => format!("{}, {cont}", code(id)),
            Self::Binding(id, var) => {
                let name = program.codes.get(id).and_then(|c| c.body.var_name(var));
                format!("{}, binding of {}", code(id), labelled(var, name))
            }
            Self::Terminator(id, cont) => format!("{}, end of {cont}", code(id)),
        }
    }
}

fn labelled(id: impl fmt::Display, name: Option<&Name>) -> String {
    match name {
        Some(name) if !name.is_empty() => format!("`{name}` ({id})"),
        _ => id.to_string(),
    }
}

/// A broken rule.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[non_exhaustive]
pub enum Violation {
    /// An id, given as text, is past the end of its table.
    #[error("{0} does not exist")]
    OutOfRange(String),
    /// A list is not in this body's pools.
    #[error("it has a list from another body")]
    ForeignSpan,
    /// A settled offset has no room, or is further in than a closure can be long.
    #[error("no set of closures has a slot of {1} words at offset {0}")]
    ImpossibleOffset(u32, u32),
    /// A body is empty.
    #[error("it has no entry continuation")]
    NoEntry,
    /// [`Body::var_names`](crate::Body::var_names) cannot be searched.
    #[error("the names of its variables are not in increasing order")]
    UnsortedNames,
    /// Two bindings or parameters share a variable.
    #[error("{} is bound twice", labelled(.0, .1.as_ref()))]
    BoundTwice(Var, Option<Name>),
    /// A variable's binding does not dominate its use.
    #[error("{} is not bound on every path to here", labelled(.0, .1.as_ref()))]
    OutOfScope(Var, Option<Name>),
    /// A list has the wrong length.
    #[error("expected {expected} {what}{}, found {found}", if *.expected == 1 { "" } else { "s" })]
    Count {
        /// What the list holds.
        what: &'static str,
        /// How many it should.
        expected: usize,
        /// How many it does.
        found: usize,
    },
    /// An item of a list has the wrong kind.
    #[error("{what} {} should be {expected}, but is {found}", .index + 1)]
    Kind {
        /// What the list holds.
        what: &'static str,
        /// The item, from 0.
        index: usize,
        /// The kind that it should have.
        expected: Kind,
        /// The kind that it has.
        found: Kind,
    },
    /// A primitive or a C function breaks this rule of its own.
    #[error("{0}")]
    Rule(&'static str),
    /// A constant is out of range.
    #[error("{0} does not fit in {1} bits")]
    TooWide(i64, u32),
    /// A block has the tag of a closure, string or boxed number.
    #[error("tag {0} is not for blocks of fields")]
    ReservedTag(u8),
    /// Static data holds a variable.
    #[error("static data cannot hold a variable")]
    VariableInStatic,
    /// Something that is linked by name has none.
    #[error("it needs a name to be linked by")]
    Nameless,
    /// A global is an operand.
    #[error("{0} is a global, which only global_load can read")]
    GlobalAsValue(Symbol),
    /// A global's primitive names other data, or initialises an import.
    #[error("{0} is not a global of this program")]
    NotGlobal(Symbol),
    /// A global has two `GlobalInit`s.
    #[error("{0} is initialised in two places")]
    InitialisedTwice(Symbol),
    /// A unit's initialiser has another use.
    #[error("{0} initialises a unit, so nothing else can run it")]
    InitialiserUsed(CodeId),
    /// A function's closure parameter is missing or unboxed.
    #[error("it takes its closure, so its last parameter must be a value")]
    NoClosureParameter,
    /// A set of closures is empty.
    #[error("a set of closures needs a function")]
    EmptySet,
    /// A set of closures has a slot, given as text, twice.
    #[error("{0} is in the set twice")]
    RepeatedSlot(String),
    /// Two bindings build one set of closures.
    #[error("this set of closures is also built elsewhere")]
    SetBuiltTwice,
    /// A switch's cases are not strictly increasing.
    #[error("case {0} is repeated or out of order")]
    UnsortedCase(i64),
    /// Control goes to the entry continuation.
    #[error("nothing can go to the entry continuation")]
    EntryTargeted,
    /// A handler is entered other than by an exception.
    #[error("{0} is a handler, which only an exception can enter")]
    HandlerTargeted(Cont),
    /// A jump pushes a continuation of another role.
    #[error("{0} is pushed, but is not a handler")]
    NotHandler(Cont),
    /// Two jumps push one handler.
    #[error("{0} is also pushed elsewhere")]
    PushedTwice(Cont),
    /// A jump pops when no handler is pushed.
    #[error("there is no handler to pop")]
    NothingToPop,
    /// A return or tail call leaves a handler behind.
    #[error("the function ends with {0} still pushed")]
    StillPushed(Cont),
    /// Two paths to a continuation have different handlers.
    #[error("another path reaches {0} with different handlers pushed")]
    HandlersDiffer(Cont),
    /// A C function's outcome contradicts its kinds or its arguments' uses.
    #[error("its outcome does not fit its result and parameters")]
    OutcomeMismatch,
}

/// One broken rule, and where.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[error("{description}: {violation}")]
pub struct VerifyError {
    /// The part at fault.
    pub place: Place,
    /// That part in words.
    pub description: String,
    /// What is wrong with it.
    pub violation: Violation,
}

/// One or more broken rules. It displays the first ten, one a line.
#[derive(Clone, Error, PartialEq, Eq)]
pub struct VerifyErrors(pub Vec<VerifyError>);

impl VerifyErrors {
    pub(super) fn unless_empty(program: &Program, findings: Findings) -> Result<(), Self> {
        if findings.is_empty() {
            return Ok(());
        }
        let errors = findings.into_iter().map(|(place, violation)| VerifyError {
            place,
            description: place.describe(program),
            violation,
        });
        Err(Self(errors.collect()))
    }
}

impl fmt::Display for VerifyErrors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 10;
        for (index, error) in self.0.iter().take(SHOWN).enumerate() {
            write!(f, "{}{error}", if index == 0 { "" } else { "\n" })?;
        }
        if self.0.len() > SHOWN {
            write!(f, "\nand {} more", self.0.len() - SHOWN)?;
        }
        Ok(())
    }
}

/// As it displays, so that `unwrap` on a large program is readable.
impl fmt::Debug for VerifyErrors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

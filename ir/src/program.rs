//! A whole program: units, code and static data.

use std::collections::BTreeMap;

use crate::{
    Body, CodeId, Extern, ExternId, FunctionSlot, Kind, LocationId, Mutability, Name, Number,
    PrimaryMap, Simple, SlotId, SlotLink, Symbol, UnitId, ValueSlot, Var, ZeroAlloc,
};

/// A program, or some units of one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Program {
    /// The units. Running the program initialises each in turn.
    pub units: PrimaryMap<UnitId, Unit>,
    /// Every function, the units' initialisers included.
    pub codes: PrimaryMap<CodeId, Code>,
    /// Static data.
    pub symbols: PrimaryMap<Symbol, Static>,
    /// C functions.
    pub externs: PrimaryMap<ExternId, Extern>,
    /// Each function slot's name, which may be empty.
    pub function_slots: PrimaryMap<FunctionSlot, Name>,
    /// The value slots.
    pub value_slots: PrimaryMap<ValueSlot, Slot>,
    /// The slots that are exported, imported or at a settled offset.
    pub slot_links: BTreeMap<SlotId, SlotLink>,
    /// Spans of source text.
    pub locations: PrimaryMap<LocationId, Location>,
    /// Whether passes must inline nothing that a backtrace can show, so that it marks no frame as inlined.
    /// The text form omits it.
    pub keeps_frames: bool,
}

/// A compilation unit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unit {
    /// Its name, such as `Stdlib__List`.
    pub name: Name,
    /// Its top-level code. Nothing else calls it, it takes nothing, and its result is ignored.
    pub init: CodeId,
}

/// A function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Code {
    /// Its source name with its modules, such as `Stdlib__List.map`. It may be empty or repeated.
    pub name: Name,
    /// The unit that defines it.
    pub unit: UnitId,
    /// Where it was written.
    pub location: Option<LocationId>,
    /// Whether its last parameter is its own closure.
    pub takes_closure: bool,
    /// Whether a call of unknown arity passes the parameters as one tuple, and not one by one.
    pub is_tupled: bool,
    /// What it claims of its allocation.
    pub zero_alloc: Option<ZeroAlloc>,
    /// The kinds of its results. Code called with unknown arity takes values and gives one.
    pub results: Vec<Kind>,
    /// What it does.
    pub body: Body,
}

impl Code {
    /// Its parameters, without the closure.
    #[inline]
    pub fn arguments(&self) -> &[Var] {
        let params = self.body.params();
        &params[..params.len() - usize::from(self.takes_closure)]
    }

    /// The parameter that is its own closure.
    pub fn my_closure(&self) -> Option<Var> {
        self.body
            .params()
            .last()
            .copied()
            .filter(|_| self.takes_closure)
    }
}

/// A value slot.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Slot {
    /// The captured variable's name, which may be empty.
    pub name: Name,
    /// The kind of what it holds.
    pub kind: Kind,
}

/// A symbol's definition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Static {
    /// Its name. That of a unit's global is the unit's; most constants have none.
    pub name: Name,
    /// The unit that defines it, if that is known.
    pub unit: Option<UnitId>,
    /// Whether units outside this program can use it, by its name.
    pub exported: bool,
    /// What it holds.
    pub data: StaticData,
}

impl Static {
    /// Data with no name, private to the program.
    pub fn anonymous(unit: Option<UnitId>, data: StaticData) -> Self {
        Self {
            name: Name::default(),
            unit,
            exported: false,
            data,
        }
    }
}

/// What a symbol holds. Its operands are never variables, and may form cycles.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum StaticData {
    /// A block, with fields as for [`Prim::MakeBlock`](crate::Prim::MakeBlock), or with none.
    Block(u8, Mutability, Vec<Simple>),
    /// A string. Its bytes may be overwritten.
    String(Vec<u8>),
    /// A boxed number, with bits as in [`Simple::Naked`].
    Boxed(Number, u64),
    /// A closure alone in its set, which captures nothing. It has no code if it is never called
    /// indirectly.
    Closure(Option<CodeId>),
    /// An exception constructor that the runtime shares.
    Exception(PredefinedException),
    /// A variable that is given one value at run time, and lasts for ever.
    Global,
    /// The global of this name that a unit outside this program exports.
    ImportedGlobal,
}

macro_rules! predefined {
    ($($variant:ident $name:literal,)*) => {
        /// An exception that OCaml's runtime knows.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum PredefinedException {
            $(#[doc = $name] $variant,)*
        }

        impl PredefinedException {
            /// All of them, in the order of bytecode's first globals.
            pub const ALL: [Self; 12] = [$(Self::$variant),*];

            /// Its name in OCaml.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// The id in its second field.
            pub fn id(self) -> i64 {
                -1 - self as i64
            }
        }
    };
}

predefined! {
    OutOfMemory "Out_of_memory",
    SysError "Sys_error",
    Failure "Failure",
    InvalidArgument "Invalid_argument",
    EndOfFile "End_of_file",
    DivisionByZero "Division_by_zero",
    NotFound "Not_found",
    MatchFailure "Match_failure",
    StackOverflow "Stack_overflow",
    SysBlockedIo "Sys_blocked_io",
    AssertFailure "Assert_failure",
    UndefinedRecursiveModule "Undefined_recursive_module",
}

/// A span of source text.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    /// The file, as the compiler was given it.
    pub file: Name,
    /// The definition around it, as backtraces name it. It may be empty.
    pub definition: Name,
    /// The first line, from 1.
    pub line: u32,
    /// The first column, from 0.
    pub column: u32,
    /// The last line.
    pub end_line: u32,
    /// The column after the last, on the last line.
    pub end_column: u32,
    /// The same place, counted from the start of the first line.
    pub end_offset: u32,
}

//! What a source file defines, and what each part of it mentions.

use windrow_ir::{Name, PrimaryMap};

use super::Warnings;

/// An [`Item`] of one file. It comes after its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ItemId(u32);
cranelift_entity::entity_impl!(ItemId);

/// A [`Call`] of one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallId(u32);
cranelift_entity::entity_impl!(CallId);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Point {
    /// From 1.
    pub line: u32,
    /// In bytes, from 0.
    pub column: u32,
}

/// A range of source text. That of a declaration is also how other files refer to it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub file: Name,
    pub start: Point,
    pub end: Point,
}

/// The first item is the unit.
#[derive(Debug, Default)]
pub struct Outline {
    pub items: PrimaryMap<ItemId, Item>,
    pub uses: Vec<Use>,
    pub calls: PrimaryMap<CallId, Call>,
    pub records: Vec<Record>,
    /// What other files know items by.
    pub keys: Vec<(Key, ItemId)>,
    pub requirements: Vec<Requirement>,
}

impl Outline {
    /// That of a unit with nothing in it.
    pub fn empty(unit: &Name, file: &Name) -> Self {
        let start = Point { line: 1, column: 0 };
        let span = Span {
            file: file.clone(),
            start,
            end: start,
        };
        let mut outline = Self::default();
        outline.items.push(Item {
            kind: Kind::Module(Module::default()),
            name: unit.clone(),
            parent: None,
            name_span: span.clone(),
            span,
            side: Side::Definition,
            silenced: Warnings::NONE,
            is_required: false,
        });
        outline
    }
}

/// A definition, a declaration, or a piece of code that may run apart from what is around it.
#[derive(Debug)]
pub struct Item {
    pub kind: Kind,
    /// Empty for what has none.
    pub name: Name,
    pub parent: Option<ItemId>,
    pub span: Span,
    pub name_span: Span,
    pub side: Side,
    /// The warnings that attributes on it, or around it, turn off.
    pub silenced: Warnings,
    /// Whether it is in a module that is passed as a whole, or overrides something.
    pub is_required: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Definition,
    /// In the signature of one module.
    Export,
    /// In a module type or a functor's parameter, which many modules may have to fit.
    Requirement,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    Module(Module),
    ModuleType,
    /// A function has an arity.
    Value {
        arity: usize,
    },
    /// A variable that a larger pattern binds.
    Variable,
    External,
    /// It has no name if its pattern is not a variable.
    Parameter {
        index: usize,
        optional: Option<Name>,
    },
    Type,
    /// `shape` lists it and its siblings, so it is the same wherever their type is repeated.
    Member {
        role: Member,
        shape: Name,
        is_repeated: bool,
    },
    Class,
    Method,
    /// Top-level code that binds no single name.
    Statement,
    /// An anonymous function or a lazy value. One that is an argument may be called at once.
    Delayed {
        is_argument: bool,
    },
    /// What some arms depend on.
    Test,
    Arm {
        test: Option<ItemId>,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Module {
    pub is_alias: bool,
    pub is_functor: bool,
    /// Whether its signature is, or includes, one that is written elsewhere.
    pub has_named_signature: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Member {
    Field,
    Constructor,
    Exception,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    Place(Span),
    /// The compiler's number for a declaration.
    Number {
        unit: Name,
        is_interface: bool,
        number: u32,
    },
}

/// One value had to fit another's declaration.
#[derive(Debug)]
pub struct Requirement {
    pub provided: Key,
    pub required: Key,
    /// Whether the compiler does not say which is which.
    pub is_mutual: bool,
}

#[derive(Debug)]
pub struct Use {
    pub owner: ItemId,
    pub span: Span,
    pub what: What,
}

#[derive(Debug)]
pub enum What {
    Value(Target, Role),
    Path(Path, Reach),
    /// Each of these has the place of its member's declaration.
    Builds(Span),
    /// The arm is entered only for this constructor, unless it is one of several alternatives.
    Matches {
        place: Span,
        is_alternative: bool,
    },
    Reads(Span),
    /// Names a field without reading it.
    Fills(Span),
    Sends(Name),
    DeclaresMethod(Name),
    Effect(Effect),
}

#[derive(Clone, Debug)]
pub enum Target {
    Item(ItemId),
    /// Declared there, in some file.
    Place(Span),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Callee(CallId),
    Argument(CallId, usize),
    Other,
}

/// The name of a module, or of something in one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Path {
    pub head: Head,
    pub rest: Vec<Name>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Head {
    Unit(Name),
    Item(ItemId),
}

/// How much of what a path names is wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reach {
    /// That it exists.
    Name,
    /// The owner is another name for it.
    Alias,
    /// It is included, passed or constrained, so any module inside it may be needed.
    Whole,
    /// Likewise, and it is a functor that runs.
    Applied,
    /// It is a type that C, `Marshal` or `Obj` sees, so its layout matters.
    Exposed,
}

/// What running some code may do beside giving a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    Unknown,
    Evident,
}

/// An application of a named function.
#[derive(Debug)]
pub struct Call {
    pub callee: Target,
    pub span: Span,
    /// In the order of the callee's parameters.
    pub arguments: Vec<Passed>,
    pub gives_function: bool,
    /// What it does if the callee's source is not at hand.
    pub effect: Option<Effect>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passed {
    /// Left for a later application.
    Later,
    /// An optional argument that is absent, or present.
    None,
    Some,
    /// Any other.
    Value,
}

/// A place where a record is built.
#[derive(Debug)]
pub struct Record {
    pub owner: ItemId,
    pub span: Span,
    /// Whether the compiler may have made it static data.
    pub is_constant: bool,
    /// The place of each field's declaration, and its value if that is plain to see.
    pub fields: Vec<(Span, Option<Literal>)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Literal {
    Int(i64),
    String(Name),
}

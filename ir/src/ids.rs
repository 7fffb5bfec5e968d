//! One 32-bit id for each kind of thing.

use cranelift_entity::entity_impl;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident $prefix:literal,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);
    )*};
}

ids! {
    /// A variable of one body.
    Var "v",
    /// A continuation of one body.
    Cont "k",
    /// An assignable frame slot of one body, through which a `try` updates what its handler reads.
    Local "local",
    /// A set of closures that one body builds.
    SetId "set",
    /// A function's code.
    CodeId "code",
    /// A piece of static data.
    Symbol "symbol",
    /// A C function.
    ExternId "extern",
    /// A compilation unit.
    UnitId "unit",
    /// A function's place in the sets of closures that hold it.
    FunctionSlot "function",
    /// A captured value's place in the sets of closures that hold it.
    ValueSlot "slot",
    /// A span of source text.
    LocationId "location",
}

impl Cont {
    pub(crate) const FIRST: Self = Self(0);
}

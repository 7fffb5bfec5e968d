//! The three kinds of column that a relation can have.

use serde::{Deserialize, Serialize};

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[repr(transparent)]
        pub struct $name(pub(crate) u32);

        impl $name {
            /// The id with this number.
            #[inline]
            pub const fn new(number: u32) -> Self {
                Self(number)
            }

            /// This id's number, for indexing a table.
            #[inline]
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

id! {
    /// Something that holds values: a variable, a symbol, a piece of code. Nodes are numbered densely from zero.
    Node
}

id! {
    /// A part of a value that its builder fills and its readers receive. The numbers are opaque and may be sparse.
    Field
}

id! {
    /// A part of a value that its users fill and its builder receives, such as a function's parameter.
    /// The numbers are opaque and may be sparse.
    Cofield
}

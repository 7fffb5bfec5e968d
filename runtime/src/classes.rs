//! How compiled classes talk to the standard library. It is the same in every release.

/// The unit that builds method tables.
pub const CLASS_UNIT: &[u8] = b"CamlinternalOO";

/// A function of [`CLASS_UNIT`] that takes or gives a method, or its place in a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClassFunction {
    /// `table, name`: the place of a method.
    Place,
    /// `table, names, ...`: an array that starts with their places.
    Places,
    /// `table, place`: the method that is there now.
    Get,
    /// `table, place, closure`: defines a method.
    Define,
    /// `table, array`: defines many. Each is a place, and then a closure or a [shorthand](shorthand_operands).
    DefineAll,
    /// `table, variables, virtual methods, concrete methods, class, flag`: an array of an initialiser, then a place
    /// for each variable, then each concrete method.
    Inherit,
}

impl ClassFunction {
    /// The one at a position of the unit's module, with its arity.
    pub fn at(position: u32) -> Option<(Self, usize)> {
        Some(match position {
            3 => (Self::Places, 3),
            6 => (Self::Place, 2),
            7 => (Self::Places, 2),
            8 => (Self::Get, 2),
            9 => (Self::Define, 3),
            10 => (Self::DefineAll, 2),
            17 => (Self::Inherit, 6),
            _ => return None,
        })
    }
}

/// Without `-g`, a very simple method is a number and some operands. This gives a letter for each: `p` is the place
/// of a method that it calls on itself, `l` a label that it sends, and `v` anything else.
pub fn shorthand_operands(number: i64) -> Option<&'static str> {
    const ALL: &str =
        "v v vv p v vv vv vvv vp vvv vvv vvvv vvp vvv vvvv vpv pv pv pvv pp lv lv lvv lp";
    ALL.split(' ').nth(number.try_into().ok()?)
}

/// The label by which a method of this name is sent.
pub fn method_label(name: &[u8]) -> i32 {
    let hash = (name.iter()).fold(0i32, |sum, &byte| {
        sum.wrapping_mul(223).wrapping_add(byte.into())
    });
    hash << 1 >> 1
}

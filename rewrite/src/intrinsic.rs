//! The functions of OCaml's runtime whose meaning the passes know.

use windrow_ir::{
    BigarrayOp, Comparison, Extern, ExternId, IntKind, Kind, Number, Prim, PrimaryMap, Program,
    Sign,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Intrinsic {
    /// `=`, `<` and their like, at any type.
    Test(Comparison),
    /// `compare`.
    Compare,
    /// `=` on strings, or with `false` `<>`.
    StringEqual(bool),
    /// `caml_ba_create`.
    BigarrayCreate,
    /// It gives a Bigarray of its first argument's kind and layout.
    BigarrayView,
    /// It reads a Bigarray's description.
    BigarrayProperty(BigarrayOp),
    /// It checks the indices that follow a Bigarray, and reads or writes an element.
    BigarrayAccess { is_store: bool },
}

pub(crate) type Intrinsics = PrimaryMap<ExternId, Option<Intrinsic>>;

pub(crate) fn intrinsics(program: &Program) -> Intrinsics {
    program.externs.values().map(recognise).collect()
}

fn recognise(function: &Extern) -> Option<Intrinsic> {
    let mut kinds = function.params.iter().map(|param| param.0);
    if function.result != Kind::Value || kinds.any(|kind| kind != Kind::Value) {
        return None;
    }
    Some(match (function.name.as_bytes(), function.params.len()) {
        (b"caml_equal", 2) => Intrinsic::Test(Comparison::Eq),
        (b"caml_notequal", 2) => Intrinsic::Test(Comparison::Ne),
        (b"caml_lessthan", 2) => Intrinsic::Test(Comparison::Lt),
        (b"caml_lessequal", 2) => Intrinsic::Test(Comparison::Le),
        (b"caml_greaterthan", 2) => Intrinsic::Test(Comparison::Gt),
        (b"caml_greaterequal", 2) => Intrinsic::Test(Comparison::Ge),
        (b"caml_compare", 2) => Intrinsic::Compare,
        (b"caml_string_equal", 2) => Intrinsic::StringEqual(true),
        (b"caml_string_notequal", 2) => Intrinsic::StringEqual(false),
        (b"caml_ba_create", 3) => Intrinsic::BigarrayCreate,
        (b"caml_ba_sub", 3) | (b"caml_ba_slice" | b"caml_ba_reshape", 2) => Intrinsic::BigarrayView,
        (b"caml_ba_dim_1", 1) => Intrinsic::BigarrayProperty(BigarrayOp::Dimension(0)),
        (b"caml_ba_dim_2", 1) => Intrinsic::BigarrayProperty(BigarrayOp::Dimension(1)),
        (b"caml_ba_dim_3", 1) => Intrinsic::BigarrayProperty(BigarrayOp::Dimension(2)),
        (b"caml_ba_get_1", 2) | (b"caml_ba_get_2", 3) | (b"caml_ba_get_3", 4) => {
            Intrinsic::BigarrayAccess { is_store: false }
        }
        (b"caml_ba_set_1", 3) | (b"caml_ba_set_2", 4) | (b"caml_ba_set_3", 5) => {
            Intrinsic::BigarrayAccess { is_store: true }
        }
        _ => return None,
    })
}

impl Intrinsic {
    /// What a comparison does with two numbers of a kind, [`Kind::Value`] being integers.
    pub(crate) fn on_numbers(self, kind: Kind) -> Option<Prim> {
        let int = match kind {
            Kind::Value => Some(IntKind::Tagged),
            Kind::Naked(Number::Int32) => Some(IntKind::Int32),
            Kind::Naked(Number::Int64) => Some(IntKind::Int64),
            Kind::Naked(Number::Nativeint) => Some(IntKind::Nativeint),
            Kind::Naked(Number::Float) => None,
            // Its box is a string, and compares as one.
            Kind::Naked(_) => return None,
        };
        Some(match (self, int) {
            (Self::Test(test), Some(int)) => Prim::IntTest(int, test, Sign::Signed),
            (Self::Test(test), None) => Prim::FloatTest(test),
            (Self::Compare, Some(int)) => Prim::IntCompare(int),
            (Self::Compare, None) => Prim::FloatCompare,
            _ => return None,
        })
    }
}

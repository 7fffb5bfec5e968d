//! What a primitive asks of its parameters and operands, beyond its signature.

use super::Violation;
use crate::{BigarrayOp, FlatOp, Kind, Prim, tag};

pub(super) fn check(prim: Prim, kinds: impl Iterator<Item = Kind>) -> Result<(), Violation> {
    let (holds, rule) = match prim {
        Prim::Convert(from, to) => (
            !from.is_vector() && !to.is_vector(),
            "a vector cannot be converted",
        ),
        Prim::Bigarray(BigarrayOp::Alignment(bytes)) => {
            (bytes.is_power_of_two(), "an alignment is a power of two")
        }
        Prim::Flat(FlatOp::MakeMixed(reserved @ tag::FORCING.., _)) => {
            return Err(Violation::ReservedTag(reserved));
        }
        Prim::Flat(FlatOp::MakeMixed(..)) => {
            let mut flat = kinds.skip_while(|&kind| kind == Kind::Value).peekable();
            let holds = flat.peek().is_some() && flat.all(|kind| kind != Kind::Value);
            (
                holds,
                "a mixed block has its values and then one or more unboxed numbers",
            )
        }
        Prim::Flat(FlatOp::Load(word, ..) | FlatOp::Set(word, _)) => {
            (word < 1 << 20, "a flat part has under 2^20 words")
        }
        Prim::Flat(FlatOp::MakePacked(element)) => {
            let mut kinds = kinds;
            let holds = kinds.all(|kind| match element.is_vector() {
                true => kind == Kind::Naked(element),
                false => kind.bytes() <= element.bytes(),
            });
            (
                holds,
                "each operand of a packed array must fit its elements",
            )
        }
        _ => return Ok(()),
    };
    holds.then_some(()).ok_or(Violation::Rule(rule))
}

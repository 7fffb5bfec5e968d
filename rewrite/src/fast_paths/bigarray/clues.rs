//! What the uses of a value, or its making, show of its type.

use windrow_ir::{
    ArrayKind, BigarrayOp, Body, Callee, Comparison, Cont, Destination, Element, FieldKind,
    IntKind, Kind, Number, Prim, SecondaryMap, Simple, StaticData, Terminator, Var, tag,
};
use windrow_runtime::{Intrinsic, Intrinsics};

use super::Symbols;

/// The most accesses that are followed from a load to its use.
const STRAIGHT_LIMIT: usize = 32;

/// The type that a program sees for an element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sort {
    Int,
    Boxed(Number),
    Complex,
}

impl Sort {
    pub(super) fn of(element: Element) -> Self {
        match element.kind() {
            Kind::Naked(number) => Self::Boxed(number),
            Kind::Value if element.is_complex() => Self::Complex,
            Kind::Value => Self::Int,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Clue {
    pub(super) sort: Sort,
    /// Whether the value surely has it. A use behind a branch may be behind a match on a GADT.
    pub(super) is_certain: bool,
    /// Whether a value of another sort would never be used.
    pub(super) covers_every_use: bool,
}

#[derive(Clone, Copy, Default)]
struct Evidence {
    made: Option<Sort>,
    /// The first use that shows a type, and where it is.
    used: Option<(Sort, Cont)>,
    has_other_uses: bool,
    /// Whether it is compared with an integer, as generic code may do with anything.
    is_tested: bool,
}

pub(super) struct Clues(SecondaryMap<Var, Evidence>);

/// The sort of what a primitive gives.
fn made_by(prim: Prim) -> Option<Sort> {
    Some(match prim {
        Prim::Box(number) => Sort::Boxed(number),
        Prim::MakeBlock(tag::DOUBLE_ARRAY, _) => Sort::Complex,
        Prim::BlockLoad(_, FieldKind::Immediate, _)
        | Prim::ArrayLoad(ArrayKind::Of(FieldKind::Immediate))
        | Prim::BufferLoad(..)
        | Prim::IntArith(..)
        | Prim::IntShift(..)
        | Prim::Convert(..)
        | Prim::Bigarray(BigarrayOp::Dimension(_)) => Sort::Int,
        _ => return None,
    })
}

/// The sort of the values that a primitive takes.
fn taken_by(prim: Prim, position: usize) -> Option<Sort> {
    Some(match (prim, position) {
        (Prim::Unbox(number), _) => Sort::Boxed(number),
        (Prim::BlockLoad(_, FieldKind::Float, _), _) => Sort::Complex,
        (Prim::IntTest(IntKind::Tagged, Comparison::Eq | Comparison::Ne, _), _) => return None,
        (Prim::IntArith(..) | Prim::IntShift(..) | Prim::IntTest(..) | Prim::Convert(..), _)
        | (Prim::ArrayLoad(_) | Prim::ArraySet(_), 1)
        | (Prim::BufferLoad(..) | Prim::BufferSet(..), 1..) => Sort::Int,
        _ => return None,
    })
}

impl Clues {
    pub(super) fn of(body: &Body) -> Self {
        let mut table = SecondaryMap::<Var, Evidence>::new();
        for cont in body.reverse_postorder() {
            let data = &body.conts[cont];
            for binding in &body[data.bindings] {
                table[binding.var].made = made_by(binding.prim);
                for (position, arg) in body[binding.args].iter().enumerate() {
                    let Some(var) = arg.var() else { continue };
                    let (evidence, sort) = (&mut table[var], taken_by(binding.prim, position));
                    evidence.used = evidence.used.or(sort.map(|sort| (sort, cont)));
                    evidence.is_tested |= matches!(binding.prim, Prim::IntTest(..));
                    evidence.has_other_uses |=
                        sort.is_none() || sort != evidence.used.map(|it| it.0);
                }
            }
            for var in body[data.operands].iter().filter_map(|arg| arg.var()) {
                table[var].has_other_uses = true;
                table[var].is_tested |= matches!(data.terminator, Terminator::Switch(..));
            }
        }
        Self(table)
    }

    /// A clue to the value that a call passes to `next`.
    pub(super) fn result(&self, body: &Body, intrinsics: &Intrinsics, next: Cont) -> Option<Clue> {
        let evidence = self.0[*body[body.conts[next].params].first()?];
        let Some((sort, place)) = evidence.used else {
            return evidence.is_tested.then_some(Clue {
                sort: Sort::Int,
                is_certain: false,
                covers_every_use: false,
            });
        };
        // Any other call might raise unless a type is what its result says.
        let after_access = |&cont: &Cont| match body.conts[cont].terminator {
            Terminator::Call(Callee::C(function), Destination::Cont(next)) => {
                matches!(intrinsics[function]?, Intrinsic::BigarrayAccess { .. }).then_some(next)
            }
            _ => None,
        };
        let mut straight = std::iter::successors(Some(next), after_access).take(STRAIGHT_LIMIT);
        Some(Clue {
            sort,
            is_certain: straight.any(|cont| cont == place),
            covers_every_use: !evidence.has_other_uses,
        })
    }

    pub(super) fn operand(&self, symbols: &Symbols, operand: Simple) -> Option<Clue> {
        let (made, used) = match operand {
            Simple::Int(_) => (Some(Sort::Int), None),
            Simple::Symbol(symbol) => match symbols[symbol].data {
                StaticData::Boxed(number, _) => (Some(Sort::Boxed(number)), None),
                StaticData::Block(tag::DOUBLE_ARRAY, ..) => (Some(Sort::Complex), None),
                _ => return None,
            },
            Simple::Var(var) => (self.0[var].made, self.0[var].used),
            _ => return None,
        };
        Some(Clue {
            sort: made.or(used.map(|it| it.0))?,
            is_certain: made.is_some(),
            covers_every_use: false,
        })
    }
}

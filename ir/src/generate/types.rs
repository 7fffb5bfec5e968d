//! The types that keep a random program from going wrong.

use std::rc::Rc;

use super::{Generator, TOP_RANK};
use crate::{Kind, Number};

pub(super) type Ty = Rc<Type>;

/// The length of every string.
pub(super) const STRING_LENGTH: i64 = 12;

#[derive(PartialEq, Eq)]
pub(super) enum Type {
    Int,
    Naked(Number),
    Boxed(Number),
    String,
    Record {
        fields: Vec<Ty>,
        is_mutable: bool,
    },
    /// A mutable record of so many unboxed floats.
    Floats(usize),
    /// An array of this length, which is flat if it holds floats.
    Array(Ty, usize),
    /// So many constant constructors, and the arguments of each other one.
    Variant(usize, Vec<Vec<Ty>>),
    List(Ty),
    /// Any closure. One that returns a function may take both arguments at once.
    Arrow {
        rank: u8,
        param: Ty,
        result: Ty,
    },
    /// A closure of known arity.
    Exact(Signature),
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Signature {
    pub(super) rank: u8,
    pub(super) params: Vec<Ty>,
    pub(super) results: Vec<Ty>,
}

pub(super) fn naked(number: Number) -> Ty {
    Rc::new(Type::Naked(number))
}

pub(super) fn kinds(types: &[Ty]) -> Vec<Kind> {
    types.iter().map(|ty| ty.kind()).collect()
}

impl Type {
    pub(super) fn int() -> Ty {
        Rc::new(Self::Int)
    }

    pub(super) fn tuple(fields: Vec<Ty>) -> Ty {
        let is_mutable = false;
        Rc::new(Self::Record { fields, is_mutable })
    }

    pub(super) fn arrow(rank: u8, param: Ty, result: Ty) -> Ty {
        Rc::new(Self::Arrow {
            rank,
            param,
            result,
        })
    }

    pub(super) fn kind(&self) -> Kind {
        match *self {
            Self::Naked(number) => Kind::Naked(number),
            _ => Kind::Value,
        }
    }

    pub(super) fn is_boxed_float(&self) -> bool {
        *self == Self::Boxed(Number::Float)
    }

    pub(super) fn is_callable_at(&self, caller: u8) -> bool {
        matches!(*self, Self::Arrow { rank, .. } | Self::Exact(Signature { rank, .. }) if rank < caller)
    }

    /// Whether polymorphic comparison works on it.
    pub(super) fn is_comparable(&self) -> bool {
        match self {
            Self::Naked(_) | Self::Arrow { .. } | Self::Exact(_) => false,
            Self::Int | Self::Boxed(_) | Self::String | Self::Floats(_) => true,
            Self::Record { fields, .. } => fields.iter().all(|field| field.is_comparable()),
            Self::Array(element, _) | Self::List(element) => element.is_comparable(),
            Self::Variant(_, blocks) => blocks.iter().flatten().all(|ty| ty.is_comparable()),
        }
    }
}

impl Generator {
    pub(super) fn number(&mut self) -> Number {
        use Number::*;
        self.choose(&[Float, Float, Float, Int32, Int64, Nativeint])
    }

    /// A type of kind value.
    pub(super) fn new_type(&mut self, depth: usize) -> Ty {
        let Some(depth) = depth.checked_sub(1) else {
            return match self.rng.u32(..10) {
                0..=4 => Type::int(),
                5..=6 => Rc::new(Type::Boxed(self.number())),
                7 => Rc::new(Type::String),
                _ if self.types.is_empty() => Type::int(),
                _ => self.types[self.rng.usize(..self.types.len().min(3))].clone(),
            };
        };
        Rc::new(match self.rng.u32(..16) {
            0..=5 => {
                let most = if self.one_in(8) { 9 } else { 3 };
                Type::Record {
                    fields: self.new_types(most, depth),
                    is_mutable: self.one_in(3),
                }
            }
            6 => Type::Floats(self.rng.usize(1..5)),
            7 => Type::Array(self.part_type(depth), self.rng.usize(1..4)),
            8..=9 => {
                let blocks = (0..self.rng.usize(1..4)).map(|_| self.new_types(2, depth));
                let blocks = blocks.collect();
                Type::Variant(self.rng.usize(..4), blocks)
            }
            10 => Type::List(self.part_type(depth)),
            11 => Type::Exact(self.signature(TOP_RANK, |this| this.part_type(depth))),
            _ => {
                let (rank, params) = (self.rng.u8(..TOP_RANK), self.new_types(3, depth));
                let result = self.part_type(depth);
                let curry = |result, param| Type::arrow(rank, param, result);
                return params.into_iter().fold(result, curry);
            }
        })
    }

    fn part_type(&mut self, depth: usize) -> Ty {
        let depth = self.rng.usize(..=depth);
        self.new_type(depth)
    }

    fn new_types(&mut self, most: usize, depth: usize) -> Vec<Ty> {
        (0..self.rng.usize(1..=most))
            .map(|_| self.part_type(depth))
            .collect()
    }

    /// A type of kind value, which is likely to have values in scope.
    pub(super) fn value_type(&mut self) -> Ty {
        match self.rng.u32(..8) {
            0..=2 => self
                .pick(|ty| ty.kind() == Kind::Value)
                .map_or_else(Type::int, |found| found.ty),
            3..=5 => self.types[self.rng.usize(..self.types.len())].clone(),
            _ => self.part_type(1),
        }
    }

    pub(super) fn any_type(&mut self) -> Ty {
        match self.one_in(8) {
            true => Rc::new(Type::Naked(self.number())),
            false => self.value_type(),
        }
    }

    /// A signature of a rank below `above`. Some have more parameters than there are registers.
    pub(super) fn signature(&mut self, above: u8, part: impl Fn(&mut Self) -> Ty) -> Signature {
        let params = if self.one_in(12) {
            self.rng.usize(8..16)
        } else {
            self.rng.usize(1..4)
        };
        let results = self.choose(&[0, 1, 1, 1, 1, 1, 2, 3]);
        let mut types = |count| {
            let one = |_| match self.one_in(6) {
                true => Rc::new(Type::Naked(self.number())),
                false => part(self),
            };
            (0..count).map(one).collect()
        };
        Signature {
            params: types(params),
            results: types(results),
            rank: self.rng.u8(..above),
        }
    }
}

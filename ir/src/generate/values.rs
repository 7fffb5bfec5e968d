//! Makes a value of a given type. None of this runs a random function.

use super::Generator;
use super::types::{STRING_LENGTH, Ty, Type, naked};
use crate::{ArrayKind, Callee, Kind, Mutability, Number, Prim, Simple, StaticData, tag};

impl Generator {
    /// A value from the scope, or a new one.
    pub(super) fn value(&mut self, ty: &Ty) -> Simple {
        let value = match self.pick(|other| other == &**ty) {
            Some(found) if self.budget == 0 || !self.one_in(3) => found.operand,
            _ => self.make(ty),
        };
        if ty.kind() != Kind::Value || !self.one_in(self.mixing) {
            return value;
        }
        if self.one_in(2) {
            let identity = Callee::Direct(self.runtime.identity);
            return self
                .frame
                .out
                .call_then(identity, &[value], Kind::Value)
                .into();
        }
        let array = self.c_call(self.runtime.make_unknown_array, &[Simple::Int(1), value]);
        self.bind(
            Prim::ArrayLoad(ArrayKind::Generic),
            &[array, Simple::Int(0)],
        )
    }

    pub(super) fn values(&mut self, types: &[Ty]) -> Vec<Simple> {
        types.iter().map(|ty| self.value(ty)).collect()
    }

    pub(super) fn make(&mut self, ty: &Ty) -> Simple {
        if self.one_in(8) {
            return self.constant(ty);
        }
        match &**ty {
            Type::Int | Type::Naked(_) => self.arithmetic(ty.kind()),
            &Type::Boxed(number) => {
                let contents = self.value(&naked(number));
                self.bind(Prim::Box(number), &[contents])
            }
            Type::String => {
                let original = self.constant(ty);
                self.c_call(self.runtime.duplicate, &[original])
            }
            Type::Record { fields, is_mutable } => {
                let fields = self.values(fields);
                let block = self.block(0, *is_mutable, &fields);
                match self.one_in(self.mixing.saturating_mul(2)) {
                    true => self.c_call(self.runtime.duplicate, &[block]),
                    false => block,
                }
            }
            &Type::Floats(length) => self.floats(length),
            Type::Array(element, length) => self.array(ty, element, *length),
            Type::Variant(constants, blocks) => match self.constructor(*constants, blocks.len()) {
                Err(constant) => constant,
                Ok(index) => {
                    let fields = self.values(&blocks[index]);
                    self.block(index as u8, false, &fields)
                }
            },
            Type::List(element) => {
                let tail = self.pick(|other| other == &**ty);
                let tail = tail.map_or(Simple::UNIT, |found| found.operand);
                // A list that grew in every call could outgrow any limit.
                let tail = if self.frame.rank == super::TOP_RANK {
                    tail
                } else {
                    Simple::UNIT
                };
                (0..self.rng.usize(..3)).fold(tail, |tail, _| {
                    let head = self.value(element);
                    self.block(0, false, &[head, tail])
                })
            }
            Type::Arrow { .. } | Type::Exact(_) => self.closure(ty),
        }
    }

    /// The tag of a constructor with arguments, or else a constant one.
    fn constructor(&mut self, constants: usize, blocks: usize) -> Result<usize, Simple> {
        match constants > 0 && self.one_in(3) {
            true => Err(Simple::Int(self.rng.i64(0..constants as i64))),
            false => Ok(self.rng.usize(..blocks)),
        }
    }

    /// Bytecode calls every block mutable, so most are here too.
    pub(super) fn mutability(&mut self, is_mutable: bool) -> Mutability {
        match !is_mutable && self.one_in(3) {
            true => Mutability::Immutable,
            false => Mutability::Mutable,
        }
    }

    pub(super) fn block(&mut self, tag: u8, is_mutable: bool, fields: &[Simple]) -> Simple {
        let mutability = self.mutability(is_mutable);
        self.bind(Prim::MakeBlock(tag, mutability), fields)
    }

    fn floats(&mut self, length: usize) -> Simple {
        let fields = self.values(&vec![naked(Number::Float); length]);
        self.block(tag::DOUBLE_ARRAY, true, &fields)
    }

    fn array(&mut self, ty: &Ty, element: &Ty, length: usize) -> Simple {
        let count = Simple::Int(length as i64);
        match (self.pick(|other| other == &**ty), self.rng.u32(..3)) {
            (Some(other), 0) => {
                let twice = self.c_call(self.runtime.append, &[other.operand; 2]);
                self.c_call(self.runtime.sub, &[twice, Simple::Int(1), count])
            }
            (_, 1) => {
                let initial = self.value(element);
                self.c_call(self.runtime.make_array, &[count, initial])
            }
            _ if element.is_boxed_float() => self.floats(length),
            _ => {
                let elements = self.values(&vec![element.clone(); length]);
                self.block(0, true, &elements)
            }
        }
    }

    /// A literal or static data.
    fn constant(&mut self, ty: &Ty) -> Simple {
        let data = match &**ty {
            Type::Int | Type::Naked(_) => return self.literal(ty.kind()),
            &Type::Boxed(number) => match self.literal(Kind::Naked(number)) {
                Simple::Naked(_, bits) => StaticData::Boxed(number, bits),
                _ => unreachable!("a literal has the kind that was asked for"),
            },
            Type::String => {
                StaticData::String((0..STRING_LENGTH).map(|_| self.rng.u8(..)).collect())
            }
            Type::Record { fields, is_mutable } => self.static_block(0, *is_mutable, fields),
            &Type::Floats(length) => self.static_floats(length),
            Type::Array(element, length) if element.is_boxed_float() => self.static_floats(*length),
            Type::Array(element, length) => {
                self.static_block(0, true, &vec![element.clone(); *length])
            }
            Type::Variant(constants, blocks) => match self.constructor(*constants, blocks.len()) {
                Err(constant) => return constant,
                Ok(index) => self.static_block(index as u8, false, &blocks[index]),
            },
            Type::List(_) if self.one_in(2) => return Simple::UNIT,
            Type::List(element) => {
                let fields = vec![self.constant(element), Simple::UNIT];
                StaticData::Block(0, self.mutability(false), fields)
            }
            Type::Arrow { .. } | Type::Exact(_) => StaticData::Closure(Some(self.closed_code(ty))),
        };
        self.symbol(data).into()
    }

    fn static_block(&mut self, tag: u8, is_mutable: bool, fields: &[Ty]) -> StaticData {
        let fields = fields.iter().map(|field| self.constant(field)).collect();
        StaticData::Block(tag, self.mutability(is_mutable), fields)
    }

    fn static_floats(&mut self, length: usize) -> StaticData {
        let fields = vec![naked(Number::Float); length];
        self.static_block(tag::DOUBLE_ARRAY, true, &fields)
    }
}

//! Reads, writes and prints the values in scope.

use super::types::{STRING_LENGTH, Ty, Type, naked};
use super::{Generator, Typed};
use crate::{ArrayKind, Buffer, Callee, FieldKind, IntOp, Kind, Number, Prim, Simple, Width};

fn has_fields(ty: &Type) -> bool {
    matches!(
        ty,
        Type::Record { .. } | Type::Floats(_) | Type::Array(..) | Type::Boxed(_)
    )
}

fn is_mutable(ty: &Type) -> bool {
    matches!(
        ty,
        Type::Record {
            is_mutable: true,
            ..
        } | Type::Floats(_)
            | Type::Array(..)
            | Type::String
    )
}

/// One field or element of a block, and a way to reach it.
enum Access {
    Position(u32, FieldKind),
    Index(Simple, ArrayKind),
}

impl Generator {
    /// Prints something that depends on a value in scope.
    pub(super) fn observe(&mut self) {
        if let Some(found) = self.pick(|_| true) {
            let digest = self.digest(&found, 3);
            self.print(digest);
        }
    }

    pub(super) fn print(&mut self, n: Simple) {
        self.frame
            .out
            .call_then(Callee::Direct(self.runtime.print), &[n], Kind::Value);
    }

    /// An integer that depends on some of a value's parts. The others may well be dead.
    pub(super) fn digest(&mut self, value: &Typed, depth: usize) -> Simple {
        let operand = value.operand;
        if self.one_in(12)
            && let Some(comparison) = self.compare(value)
        {
            return comparison;
        }
        match (&*value.ty, depth.checked_sub(1)) {
            (Type::Int, _) => operand,
            (&Type::Naked(number), _) => self.digest_number(number, operand),
            (Type::Boxed(_), _) => {
                let contents = self.part(value);
                self.digest(&contents, 0)
            }
            (Type::String, _) => {
                let (width, offset, ty) = self.bytes();
                let operand = self.bind(Prim::BufferLoad(Buffer::Bytes, width), &[operand, offset]);
                self.digest(&Typed { operand, ty }, 0)
            }
            (Type::Array(..), None) => self.bind(Prim::ArrayLength, &[operand]),
            (Type::Variant(..) | Type::List(_), None) => self.bind(Prim::IsInt, &[operand]),
            (Type::Variant(constants, blocks), Some(depth)) => {
                self.digest_variant(operand, *constants, blocks, depth)
            }
            (Type::List(element), Some(depth)) => self.digest_list(operand, element, depth),
            (ty, Some(depth)) if has_fields(ty) => {
                let parts: Vec<_> = (0..self.rng.usize(1..3))
                    .map(|_| self.part(value))
                    .collect();
                self.digest_all(&parts, depth)
            }
            (ty, Some(depth)) if ty.is_callable_at(self.frame.rank) => {
                let results = self.call(value);
                self.digest_all(&results, depth)
            }
            _ => Simple::Int(7),
        }
    }

    pub(super) fn digest_all(&mut self, values: &[Typed], depth: usize) -> Simple {
        let digests: Vec<_> = values
            .iter()
            .map(|value| self.digest(value, depth))
            .collect();
        digests
            .into_iter()
            .reduce(|a, b| self.mix(a, b))
            .unwrap_or(Simple::Int(3))
    }

    /// Only mutable values have an identity that a program can count on.
    fn compare(&mut self, value: &Typed) -> Option<Simple> {
        let operands = [value.operand, self.pick(|ty| *ty == *value.ty)?.operand];
        if is_mutable(&value.ty) && self.one_in(2) {
            return Some(self.bind(Prim::PhysEqual, &operands));
        }
        value
            .ty
            .is_comparable()
            .then(|| self.c_call(self.runtime.compare, &operands))
    }

    pub(super) fn take_apart(&mut self) {
        if let Some(found) = self.pick(has_fields) {
            let part = self.part(&found);
            self.frame.scope.push(part);
        }
    }

    pub(super) fn field(&mut self, block: Simple, position: usize, ty: &Ty) -> Typed {
        let load = Prim::BlockLoad(position as u32, self.field_kind(ty), self.mutability(false));
        Typed {
            operand: self.bind(load, &[block]),
            ty: ty.clone(),
        }
    }

    fn field_kind(&mut self, ty: &Type) -> FieldKind {
        match ty {
            Type::Naked(_) => FieldKind::Float,
            Type::Int if self.one_in(4) => FieldKind::Immediate,
            _ => FieldKind::Value,
        }
    }

    /// Chooses a field of a block, and gives the type that it is loaded and stored at.
    fn access(&mut self, block: &Type) -> (Access, Ty) {
        let (length, ty) = match block {
            Type::Record { fields, .. } => {
                let position = self.rng.usize(..fields.len());
                let kind = self.field_kind(&fields[position]);
                let access = match self.one_in(self.mixing.saturating_mul(2)) {
                    true => Access::Index(Simple::Int(position as i64), ArrayKind::Of(kind)),
                    false => Access::Position(position as u32, kind),
                };
                return (access, fields[position].clone());
            }
            Type::Array(element, length) if !self.one_in(3) => {
                return (
                    Access::Index(self.below(*length), ArrayKind::Generic),
                    element.clone(),
                );
            }
            Type::Array(element, length) if !element.is_boxed_float() => (*length, element.clone()),
            Type::Array(_, length) | Type::Floats(length) => (*length, naked(Number::Float)),
            _ => unreachable!("only blocks have fields"),
        };
        let kind = self.field_kind(&ty);
        match self.one_in(4) {
            true => (Access::Index(self.below(length), ArrayKind::Of(kind)), ty),
            false => (Access::Position(self.rng.u32(..length as u32), kind), ty),
        }
    }

    fn part(&mut self, whole: &Typed) -> Typed {
        let block = whole.operand;
        if let Type::Boxed(number) = *whole.ty {
            return Typed {
                operand: self.bind(Prim::Unbox(number), &[block]),
                ty: naked(number),
            };
        }
        let (access, ty) = self.access(&whole.ty);
        let operand = match access {
            Access::Position(position, kind) => {
                let mutability = self.mutability(is_mutable(&whole.ty));
                self.bind(Prim::BlockLoad(position, kind, mutability), &[block])
            }
            Access::Index(index, kind) => self.bind(Prim::ArrayLoad(kind), &[block, index]),
        };
        Typed { operand, ty }
    }

    /// Chooses some bytes of a string, and gives the type that they are loaded and stored at.
    fn bytes(&mut self) -> (Width, Simple, Ty) {
        let width = self.choose(&[Width::W8, Width::W8, Width::W16, Width::W32, Width::W64]);
        let ty = match width.kind() {
            Kind::Value => Type::int(),
            Kind::Naked(number) => naked(number),
        };
        (
            width,
            self.below(STRING_LENGTH as usize + 1 - width.bytes()),
            ty,
        )
    }

    pub(super) fn mutate(&mut self) {
        if let Some((local, ty)) = self.rng.choice(&self.frame.locals).cloned()
            && self.one_in(2)
        {
            let value = self.value(&ty);
            self.bind(Prim::LocalSet(local), &[value]);
            return;
        }
        let Some(Typed { operand: block, ty }) = self.pick(is_mutable) else {
            return;
        };
        match *ty {
            Type::String => {
                let (width, offset, ty) = self.bytes();
                let mut number = self.value(&ty);
                if *ty == Type::Int {
                    number = self.tagged(IntOp::And, number, Simple::Int(0xff));
                }
                self.bind(
                    Prim::BufferSet(Buffer::Bytes, width),
                    &[block, offset, number],
                )
            }
            Type::Array(_, length) if self.one_in(4) => {
                let (source, from, to) = (self.value(&ty), self.below(length), self.below(length));
                self.c_call(
                    self.runtime.blit,
                    &[source, from, block, to, Simple::Int(1)],
                )
            }
            _ => {
                let (access, ty) = self.access(&ty);
                let value = self.value(&ty);
                match access {
                    Access::Position(at, kind) => {
                        self.bind(Prim::BlockSet(at, kind), &[block, value])
                    }
                    Access::Index(index, kind) => {
                        self.bind(Prim::ArraySet(kind), &[block, index, value])
                    }
                }
            }
        };
    }

    /// Brings a local's or a global's value into scope.
    pub(super) fn load_variable(&mut self) {
        let locals = self
            .frame
            .locals
            .iter()
            .map(|(local, ty)| (Prim::LocalLoad(*local), ty));
        let globals = self
            .globals
            .iter()
            .map(|(global, ty)| (Prim::GlobalLoad(*global), ty));
        let variables: Vec<_> = locals.chain(globals).collect();
        if let Some((load, ty)) = self.rng.choice(variables) {
            let ty = ty.clone();
            let value = self.bind(load, &[]);
            self.remember(value, &ty);
        }
    }
}

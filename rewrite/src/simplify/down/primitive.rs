//! Simplifies one primitive, from what is known of its arguments.

use windrow_ir::{
    ArrayKind, Buffer, Comparison, Effects, FieldKind, IntKind, IntOp, Kind, Marker, Mutability,
    Number, Prim, Sign, Simple, StaticData, fold_portably,
};

use super::Walker;
use crate::Transformation;
use crate::values::{is_stable, plain_fields, static_load};

/// Whether a primitive gives a truth value that a branch can use without computing it.
fn is_test(prim: Prim) -> bool {
    matches!(
        prim,
        Prim::IsInt | Prim::PhysEqual | Prim::IntTest(..) | Prim::FloatTest(_)
    )
}

fn integer(operand: Simple) -> Option<i64> {
    match operand {
        Simple::Int(n) => Some(n),
        Simple::Naked(_, bits) => Some(bits as i64),
        _ => None,
    }
}

impl Walker<'_> {
    pub(super) fn data(&self, operand: Simple) -> Option<&StaticData> {
        match operand {
            Simple::Symbol(symbol) => Some(self.shared.data(self.additions, symbol)),
            _ => None,
        }
    }

    pub(super) fn is_boolean(&self, operand: Simple) -> bool {
        self.draft
            .definition(operand)
            .is_some_and(|(prim, _)| is_test(prim))
    }

    pub(super) fn is_pointer(&self, operand: Simple) -> bool {
        match self.draft.definition(operand) {
            Some((Prim::MakeBlock(tag, _), _)) => plain_fields(tag).is_some(),
            Some((prim, _)) => matches!(
                prim,
                Prim::Box(_) | Prim::MakeClosures(_) | Prim::ProjectFunction(..)
            ),
            None => matches!(operand, Simple::Symbol(_)),
        }
    }

    pub(super) fn is_integer(&self, operand: Simple) -> bool {
        let Some((prim, _)) = self.draft.definition(operand) else {
            return matches!(operand, Simple::Int(_));
        };
        is_test(prim)
            || matches!(
                prim,
                Prim::BlockLoad(_, FieldKind::Immediate, _)
                    | Prim::ArrayLoad(ArrayKind::Of(FieldKind::Immediate))
                    | Prim::ArrayLength
                    | Prim::GetTag
                    | Prim::BufferLength(_)
                    | Prim::BufferLoad(..)
                    | Prim::IntArith(..)
                    | Prim::IntShift(..)
                    | Prim::IntCompare(_)
                    | Prim::BooleanNot
                    | Prim::FloatCompare
                    | Prim::Convert(..)
            )
            || matches!(prim, Prim::Bigarray(_) if prim.effects() == Effects::None)
    }

    /// What kind of number an operand is known to be the box of.
    pub(super) fn boxed_number(&self, operand: Simple) -> Option<Number> {
        match (self.draft.definition(operand), self.data(operand)) {
            (Some((Prim::Box(number), _)), _) | (_, Some(&StaticData::Boxed(number, _))) => {
                Some(number)
            }
            // What has been unboxed has shown what it is.
            _ => [
                Number::Int64,
                Number::Int32,
                Number::Nativeint,
                Number::Float,
            ]
            .into_iter()
            .find(|&number| self.recall(Prim::Unbox(number), &[operand]).is_some()),
        }
    }

    /// The tag and size of a known block, unless the runtime may change them.
    fn header(&self, operand: Simple) -> Option<(u8, usize)> {
        let (tag, mutability, size) = match (self.draft.definition(operand), self.data(operand)) {
            (Some((Prim::MakeBlock(tag, it), fields)), _) => (tag, it, fields.len()),
            (_, Some(StaticData::Block(tag, it, fields))) => (*tag, *it, fields.len()),
            _ => return None,
        };
        self.shared
            .has_fixed_header(tag, mutability)
            .then_some((tag, size))
    }

    pub(super) fn primitive(&mut self, kind: Kind, prim: Prim, args: &mut [Simple]) -> Simple {
        // Local allocations go to the heap.
        match prim {
            Prim::Marker(Marker::InRegion) => return args[0],
            Prim::Marker(Marker::BeginRegion(_) | Marker::EndRegion(_)) => return Simple::UNIT,
            _ => {}
        }
        match prim.effects() {
            Effects::Arbitrary => return self.store(kind, prim, args),
            Effects::Generative => return self.emit(kind, prim, args),
            Effects::None => {}
        }
        if args.iter().any(|arg| matches!(arg, Simple::Poison(_))) {
            return Simple::Poison(kind);
        }
        if is_test(prim) {
            args.iter_mut().for_each(|arg| *arg = self.refined(*arg));
        }
        if let Some(result) = fold_portably(prim, args).or_else(|| self.known_result(prim, args)) {
            self.note(Transformation::Folded);
            return result;
        }
        if let Some(result) = self
            .project(kind, prim, args)
            .or_else(|| self.reduce(kind, prim, args))
        {
            return result;
        }
        if let Some(result) = self.recall(prim, args) {
            self.note(Transformation::CommonSubexpression);
            return result;
        }
        let result = self.emit(kind, prim, args);
        // The collector may replace a forced lazy value by its contents, and so change its tag.
        if !is_test(prim) && prim != Prim::ObjTag {
            self.remember(prim, args, result);
        }
        result
    }

    fn store(&mut self, kind: Kind, prim: Prim, args: &[Simple]) -> Simple {
        let result = self.emit(kind, prim, args);
        self.memory.write();
        match prim {
            Prim::BlockSet(at, field) => self.remember(
                Prim::BlockLoad(at, field, Mutability::Mutable),
                &args[..1],
                args[1],
            ),
            Prim::ArraySet(array @ ArrayKind::Of(_)) => {
                self.remember(Prim::ArrayLoad(array), &args[..2], args[2])
            }
            _ => return result,
        }
        Simple::UNIT
    }

    /// The result, where it is a constant or an existing variable.
    pub(super) fn known_result(&self, prim: Prim, args: &[Simple]) -> Option<Simple> {
        let first = *args.first()?;
        let (definition, data) = (self.draft.definition(first), self.data(first));
        Some(match (prim, definition, data) {
            (Prim::BlockLoad(at, field, load), Some((Prim::MakeBlock(tag, block), fields)), _)
                if is_stable(block, load) && plain_fields(tag) == Some(field.kind()) =>
            {
                *fields.get(at as usize)?
            }
            (Prim::BlockLoad(..), _, Some(data)) => static_load(data, prim)?,
            (Prim::Unbox(number), Some((Prim::Box(boxed), contents)), _) if number == boxed => {
                contents[0]
            }
            (Prim::Unbox(number), _, Some(&StaticData::Boxed(boxed, bits))) if number == boxed => {
                Simple::Naked(number, bits)
            }
            (Prim::BufferLength(Buffer::Bytes), _, Some(StaticData::String(bytes))) => {
                Simple::Int(bytes.len() as i64)
            }
            (Prim::GetTag | Prim::ObjTag, ..) => Simple::Int(self.header(first)?.0.into()),
            (Prim::ArrayLength, ..) => Simple::Int(self.header(first)?.1 as i64),
            (Prim::IsInt, ..) if self.is_pointer(first) => Simple::boolean(false),
            (Prim::IsInt, ..) if self.is_integer(first) => Simple::boolean(true),
            (Prim::PhysEqual, ..) if first == args[1] => Simple::boolean(true),
            (Prim::IntTest(IntKind::Tagged, test @ (Comparison::Eq | Comparison::Ne), _), ..)
                if args.iter().any(|&arg| self.is_pointer(arg))
                    && args.iter().any(|&arg| self.is_integer(arg)) =>
            {
                Simple::boolean(test == Comparison::Ne)
            }
            (Prim::IntArith(_, op), ..) => match (op, integer(args[1])?) {
                (IntOp::Add | IntOp::Sub | IntOp::Or | IntOp::Xor, 0)
                | (IntOp::Mul | IntOp::Div, 1)
                | (IntOp::And, -1) => first,
                (IntOp::Mul | IntOp::And, 0) => args[1],
                _ => return None,
            },
            (Prim::IntShift(..), ..) if args[1] == Simple::Int(0) => first,
            // A tagged integer survives a trip through 64 bits.
            (
                Prim::Convert(Kind::Naked(Number::Int64 | Number::Nativeint), Kind::Value),
                Some((Prim::Convert(Kind::Value, _), original)),
                _,
            )
            | (Prim::BitsOfFloat, Some((Prim::FloatOfBits, original)), _)
            | (Prim::FloatOfBits, Some((Prim::BitsOfFloat, original)), _) => original[0],
            _ => return None,
        })
    }

    /// The result, by way of a simpler or more canonical primitive.
    fn reduce(&mut self, kind: Kind, prim: Prim, args: &[Simple]) -> Option<Simple> {
        let &[a, b] = args else { return None };
        let (prim, mut args) = match (prim, self.draft.definition(a)) {
            (Prim::PhysEqual, _) if self.is_integer(a) || self.is_integer(b) => (
                Prim::IntTest(IntKind::Tagged, Comparison::Eq, Sign::Signed),
                [a, b],
            ),
            (
                Prim::IntArith(_, IntOp::Add | IntOp::Mul | IntOp::And | IntOp::Or | IntOp::Xor),
                _,
            ) if integer(a).is_some() && b.var().is_some() => (prim, [b, a]),
            (Prim::IntArith(int, IntOp::Sub), _) => (
                Prim::IntArith(int, IntOp::Add),
                [a, int.constant(integer(b)?.wrapping_neg())],
            ),
            (Prim::IntArith(int, IntOp::Add), Some((inner, &[x, first]))) if inner == prim => (
                prim,
                [x, int.constant(integer(first)?.wrapping_add(integer(b)?))],
            ),
            (
                Prim::IntTest(IntKind::Tagged, test, sign),
                Some((Prim::IntCompare(int), &[x, y])),
            ) if b == Simple::Int(0)
                && (sign == Sign::Signed || matches!(test, Comparison::Eq | Comparison::Ne)) =>
            {
                (Prim::IntTest(int, test, Sign::Signed), [x, y])
            }
            _ => return None,
        };
        Some(self.primitive(kind, prim, &mut args))
    }
}

//! What each primitive does. Those on numbers are in [`fold`].

use super::heap::{Attempt, Data, Value, bounded};
use super::machine::Machine;
use super::{FaultCause, Origin};
use crate::{
    ArrayKind, Binding, Buffer, Comparison, EntityRef, FieldKind, FunctionSlot, IntKind, Kind,
    Local, Mutability, Number, Prim, Simple, StaticData, ValueSlot, Width, fold, tag,
};

fn boolean(truth: bool) -> Value {
    Value::Int(truth.into())
}

fn already_set(value: Value) -> Attempt<Value> {
    (value != Value::Unset)
        .then_some(value)
        .ok_or(FaultCause::Unset)
}

impl Machine<'_, '_> {
    /// Runs a binding on the arguments in [`Machine::passed`].
    pub(super) fn primitive(&mut self, binding: &Binding) -> Attempt<Value> {
        let [a, b, c] = [0, 1, 2].map(|i| self.passed.get(i).copied().unwrap_or(Value::Unset));
        let here = Origin::Allocation {
            code: self.frame.code,
            var: binding.var,
            member: 0,
        };
        let body = self.body();
        let heap = &mut self.heap;
        Ok(match binding.prim {
            Prim::MakeBlock(tag, mutability) => {
                heap.allocate(here, Data::block(tag, mutability, self.passed.clone()))
            }
            Prim::BlockLoad(index, kind, mutability) => {
                if mutability == Mutability::Immutable {
                    heap.freeze(a, index);
                }
                heap.load(a, index.into(), kind)?
            }
            Prim::BlockSet(index, kind) => {
                heap.store(a, index.into(), kind, b)?;
                Value::UNIT
            }
            Prim::ArrayLoad(ArrayKind::Of(kind)) => heap.load(a, heap.int(b)?, kind)?,
            Prim::ArrayLoad(ArrayKind::Generic) if heap.holds_floats(a)? => {
                let float = heap.load(a, heap.int(b)?, FieldKind::Float)?;
                heap.boxed(Number::Float, float)
            }
            Prim::ArrayLoad(ArrayKind::Generic) => heap.load(a, heap.int(b)?, FieldKind::Value)?,
            Prim::ArraySet(array) => {
                let (kind, element) = match array {
                    ArrayKind::Of(kind) => (kind, c),
                    ArrayKind::Generic if heap.holds_floats(a)? => {
                        (FieldKind::Float, heap.unbox(Number::Float, c)?)
                    }
                    ArrayKind::Generic => (FieldKind::Value, c),
                };
                heap.store(a, heap.int(b)?, kind, element)?;
                Value::UNIT
            }
            Prim::ArrayLength => Value::Int(heap.size(a)?),
            Prim::IsInt => boolean(matches!(a.inspected()?, Value::Int(_))),
            Prim::ObjTag if matches!(a, Value::Int(_)) => Value::Int(tag::INT),
            Prim::GetTag | Prim::ObjTag => Value::Int(heap.tag(a)?.into()),
            Prim::PhysEqual => boolean(a.inspected()? == b.inspected()?),
            Prim::BufferLength(buffer) => Value::Int(heap.buffer(buffer, a)?.len() as i64),
            Prim::BufferLoad(buffer, Width::Unboxed(number)) => {
                heap.buffer(buffer, a)?;
                heap.read(a, heap.int(b)?, Kind::Naked(number))?
            }
            Prim::BufferSet(buffer, Width::Unboxed(_)) => {
                heap.buffer(buffer, a)?;
                heap.write(a, heap.int(b)?, c)?
            }
            Prim::Flat(op) => self.flat(op, here, [a, b, c])?,
            Prim::Raw(op) => self.raw(op, [a, b, c])?,
            Prim::Atomic(op) => self.atomic(op)?,
            Prim::Runtime(op) => self.runtime(op, a)?,
            Prim::Marker(marker) => self.marker(marker, a, b)?,
            Prim::BufferLoad(buffer, width) => self.load_bytes(buffer, a, b, width)?,
            Prim::BufferSet(buffer, width) => self.store_bytes(buffer, a, b, width, c)?,
            Prim::Bigarray(op) => self.bigarray(op, [a, b, c])?,
            Prim::IntTest(IntKind::Tagged, test @ (Comparison::Eq | Comparison::Ne), _) => {
                heap.int(a.inspected()?).or(heap.int(b.inspected()?))?;
                boolean((a == b) == (test == Comparison::Eq))
            }
            Prim::IntArith(..)
            | Prim::IntShift(..)
            | Prim::IntTest(..)
            | Prim::IntCompare(_)
            | Prim::ByteSwap(_)
            | Prim::BooleanNot
            | Prim::FloatArith(_)
            | Prim::FloatUnary(_)
            | Prim::FloatTest(_)
            | Prim::FloatCompare
            | Prim::Convert(..)
            | Prim::Float32(_)
            | Prim::BitsOfInt
            | Prim::IntOfBits
            | Prim::BitsOfFloat
            | Prim::FloatOfBits => self.arithmetic(binding.prim)?,
            Prim::Box(number) => heap.boxed(number, a),
            Prim::Unbox(number) if !number.has_runtime_box() => {
                heap.string(a)?;
                heap.read(a, 0, Kind::Naked(number))?
            }
            Prim::Unbox(number) => heap.unbox(number, a)?,
            Prim::MakeClosures(set) => {
                heap.allocate(here, Data::Closures(&body.sets[set], self.passed.clone()))
            }
            Prim::ProjectFunction(from, to) => self.sibling(a, from, to)?,
            Prim::ProjectValue(from, slot) => self.captured(a, from, slot)?,
            Prim::GlobalLoad(global) => {
                if self.program.symbols[global].data == StaticData::ImportedGlobal {
                    return Err(FaultCause::Unsupported("globals of other programs"));
                }
                already_set(self.symbols[global])?
            }
            Prim::GlobalInit(global) => match std::mem::replace(&mut self.symbols[global], a) {
                Value::Unset => Value::UNIT,
                _ => return Err(FaultCause::InitialisedTwice),
            },
            Prim::LocalLoad(local) => already_set(*self.local(local))?,
            Prim::LocalSet(local) => {
                *self.local(local) = a;
                Value::UNIT
            }
            Prim::AtomicLoad => heap.load(a, 0, FieldKind::Value)?,
            Prim::DlsGet | Prim::Poll => Value::UNIT,
        })
    }

    fn local(&mut self, local: Local) -> &mut Value {
        let index = self.frame.base + self.body().vars.len() + local.index();
        &mut self.slots[index]
    }

    fn arithmetic(&self, prim: Prim) -> Attempt<Value> {
        let mut constants = [Simple::UNIT; 3];
        for (constant, &value) in constants.iter_mut().zip(&self.passed) {
            *constant = match value {
                Value::Naked(number, bits) => Simple::Naked(number, bits),
                _ => Simple::Int(self.heap.int(value)?),
            };
        }
        let result = fold(prim, &constants[..self.passed.len()]);
        result
            .map(Value::constant)
            .ok_or(FaultCause::DivisionByZero)
    }

    fn load_bytes(
        &self,
        buffer: Buffer,
        string: Value,
        offset: Value,
        width: Width,
    ) -> Attempt<Value> {
        let bytes = self.heap.buffer(buffer, string)?;
        let range = bounded(self.heap.int(offset)?, width.bytes() as i64, bytes.len())?;
        let mut word = [0; 8];
        word[..width.bytes()].copy_from_slice(&bytes[range]);
        let kind = width.kind().integer().unwrap_or(IntKind::Tagged);
        Ok(Value::constant(kind.constant(i64::from_le_bytes(word))))
    }

    fn store_bytes(
        &mut self,
        buffer: Buffer,
        string: Value,
        offset: Value,
        width: Width,
        number: Value,
    ) -> Attempt<Value> {
        let length = self.heap.buffer(buffer, string)?.len();
        let range = bounded(self.heap.int(offset)?, width.bytes() as i64, length)?;
        let word = self.heap.bits(number)?.to_le_bytes();
        self.heap.bytes_mut(string)[range].copy_from_slice(&word[..width.bytes()]);
        Ok(Value::UNIT)
    }

    fn sibling(&self, closure: Value, from: FunctionSlot, to: FunctionSlot) -> Attempt<Value> {
        match (closure, self.heap.data(closure)) {
            (Value::Pointer(address, member), Some(Data::Closures(set, _))) => {
                let found = set.functions.iter().position(|other| other.slot == to);
                let found = found.filter(|_| set.functions[member as usize].slot == from);
                Ok(Value::Pointer(
                    address,
                    found.ok_or(FaultCause::NoSlot)? as u32,
                ))
            }
            (_, Some(Data::StaticClosure(_))) if from == to => Ok(closure),
            (_, Some(Data::StaticClosure(_))) => Err(FaultCause::NoSlot),
            _ => Err(self.heap.confusion("a closure", closure)),
        }
    }

    fn captured(&self, closure: Value, from: FunctionSlot, slot: ValueSlot) -> Attempt<Value> {
        self.sibling(closure, from, from)?;
        let Some(Data::Closures(set, values)) = self.heap.data(closure) else {
            return Err(FaultCause::NoSlot);
        };
        let found = set.values.iter().position(|&other| other == slot);
        found.map(|index| values[index]).ok_or(FaultCause::NoSlot)
    }
}

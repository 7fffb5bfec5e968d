//! Unboxed numbers as bytes: in strings, flat parts, blocks of floats and memory from `calloc`.

use super::bigarray::word;
use super::heap::{Attempt, Data, Heap, Value, bounded};
use super::machine::Machine;
use super::{FaultCause, Origin};
use crate::{FieldKind, FlatOp, IntKind, Kind, Mutability, Number, RawOp};

/// The address of the first byte that `calloc` gives.
const FIRST_ADDRESS: i64 = 1 << 16;
const MAX_BYTES: u64 = 1 << 28;

/// The bytes of a number or a tagged integer. Poison is zeros.
fn encode(heap: &Heap, value: Value) -> Attempt<Vec<u8>> {
    let word = match value {
        Value::Vector(_, index) => return Ok(heap.vectors.bytes(index).to_vec()),
        Value::Poison(_) => 0,
        Value::Naked(_, bits) => bits,
        _ => (heap.int(value)? << 1 | 1) as u64,
    };
    let bytes = word.to_le_bytes().into_iter().cycle();
    Ok(bytes.take(value.kind().bytes()).collect())
}

impl Heap<'_> {
    pub(super) fn decode(&mut self, kind: Kind, bytes: &[u8]) -> Attempt<Value> {
        Ok(match (kind, kind.integer()) {
            (Kind::Value, _) if bytes[0] & 1 == 0 => {
                let (expected, found) = ("a tagged integer", "an even word");
                return Err(FaultCause::Confusion { expected, found });
            }
            (Kind::Value, _) => Value::Int(word(bytes) as i64 >> 1),
            (_, Some(int)) => Value::constant(int.constant(word(bytes) as i64)),
            (Kind::Naked(number), _) if number.is_vector() => {
                Value::Vector(number, self.vectors.add(bytes))
            }
            (Kind::Naked(number), _) => Value::Naked(number, word(bytes)),
        })
    }

    /// Each value in a multiple of `stride` bytes.
    fn pack(&self, values: &[Value], stride: usize) -> Attempt<Vec<u8>> {
        let mut bytes = Vec::new();
        for &value in values {
            bytes.extend(encode(self, value)?);
            bytes.resize(bytes.len().next_multiple_of(stride), 0);
        }
        Ok(bytes)
    }

    /// What a box of this number is.
    pub(super) fn box_data<'a>(&self, number: Number, contents: Value) -> Data<'a> {
        match number.has_runtime_box() {
            true => Data::Boxed(number, contents),
            false => Data::String(encode(self, contents).unwrap_or_default()),
        }
    }

    /// A mixed block's flat part, and how many values come before it.
    pub(super) fn flat_part(&self, block: Value) -> Option<(Value, usize)> {
        let (&last, values) = self.block(block).ok()?.fields.split_last()?;
        matches!(self.data(last)?, Data::Flat(_)).then_some((last, values.len()))
    }

    fn raw(&self, holder: Value) -> Attempt<&[u8]> {
        match self.data(holder) {
            Some(Data::String(bytes) | Data::Flat(bytes)) => Ok(bytes),
            Some(Data::Bigarray(array)) => Ok(&array.bytes),
            _ => Err(self.confusion("raw bytes", holder)),
        }
    }

    pub(super) fn read(&mut self, holder: Value, offset: i64, kind: Kind) -> Attempt<Value> {
        let bytes = self.raw(holder)?;
        let bytes = bytes[bounded(offset, kind.bytes() as i64, bytes.len())?].to_vec();
        self.decode(kind, &bytes)
    }

    pub(super) fn write(&mut self, holder: Value, offset: i64, value: Value) -> Attempt<Value> {
        let new = encode(self, value)?;
        let range = bounded(offset, new.len() as i64, self.raw(holder)?.len())?;
        self.bytes_mut(holder)[range].copy_from_slice(&new);
        Ok(Value::UNIT)
    }
}

impl Machine<'_, '_> {
    pub(super) fn calloc(&mut self, count: Value, size: Value) -> Attempt<Value> {
        let bytes = self.heap.bits(count)?.checked_mul(self.heap.bits(size)?);
        let Some(Data::Flat(memory)) = self.heap.data_mut(self.state.memory) else {
            return Err(FaultCause::Unset);
        };
        let start = memory.len().next_multiple_of(16);
        let end = bytes
            .and_then(|bytes| bytes.checked_add(start as u64))
            .filter(|&end| end < MAX_BYTES);
        memory.resize(
            end.ok_or(FaultCause::Unsupported("so large an allocation"))? as usize,
            0,
        );
        Ok(Value::constant(
            IntKind::Nativeint.constant(FIRST_ADDRESS + start as i64),
        ))
    }

    pub(super) fn flat(
        &mut self,
        op: FlatOp,
        here: Origin,
        [a, b, c]: [Value; 3],
    ) -> Attempt<Value> {
        let heap = &mut self.heap;
        let flat_part = || {
            heap.flat_part(a)
                .ok_or_else(|| heap.confusion("a mixed block", a))
        };
        let offset = |element: Number| {
            let length = heap.string(a)?.len() / element.bytes();
            Ok::<_, FaultCause>((bounded(heap.int(b)?, 1, length)?.start * element.bytes()) as i64)
        };
        match op {
            FlatOp::MakeMixed(tag, mutability) => {
                let count = self
                    .passed
                    .iter()
                    .take_while(|it| it.kind() == Kind::Value)
                    .count();
                let (values, numbers) = self.passed.split_at(count);
                let flat = heap.allocate(Origin::String, Data::Flat(heap.pack(numbers, 8)?));
                Ok(heap.allocate(
                    here,
                    Data::block(tag, mutability, [values, &[flat]].concat()),
                ))
            }
            FlatOp::Load(word, number, _) => {
                heap.read(flat_part()?.0, 8 * i64::from(word), Kind::Naked(number))
            }
            FlatOp::Set(..) if heap.block(a)?.mutability == Mutability::Immutable => {
                Err(FaultCause::Immutable)
            }
            FlatOp::Set(word, _) => heap.write(flat_part()?.0, 8 * i64::from(word), b),
            FlatOp::MakePacked(element) => {
                let bytes = heap.pack(&self.passed, element.bytes())?;
                Ok(heap.allocate(Origin::String, Data::String(bytes)))
            }
            FlatOp::PackedLength(element) => {
                Ok(Value::Int((heap.string(a)?.len() / element.bytes()) as i64))
            }
            FlatOp::PackedLoad(element, kind) => heap.read(a, offset(element)?, kind),
            FlatOp::PackedSet(element, _) => heap.write(a, offset(element)?, c),
        }
    }

    pub(super) fn raw(&mut self, op: RawOp, [a, b, c]: [Value; 3]) -> Attempt<Value> {
        let (heap, null) = (&self.heap, self.state.null);
        match op {
            RawOp::Peek(kind) => self.at_offset(null, a, kind, None),
            RawOp::Poke(kind) => self.at_offset(null, a, kind, Some(b)),
            RawOp::ReadOffset(kind, _) => self.at_offset(a, b, kind, None),
            RawOp::WriteOffset(kind) => self.at_offset(a, b, kind, Some(c)),
            RawOp::IntAsPointer => Ok(Value::Foreign(heap.int(a)? << 1)),
            RawOp::Header => {
                let header = heap.size(a)? << 10 | i64::from(heap.tag(a)?);
                Ok(Value::constant(IntKind::Nativeint.constant(header)))
            }
        }
    }

    /// Reads, or else writes `new`.
    fn at_offset(
        &mut self,
        base: Value,
        offset: Value,
        kind: Kind,
        new: Option<Value>,
    ) -> Attempt<Value> {
        // No sum overflows, and what is clamped is out of bounds either way.
        let offset = (self.heap.bits(offset)? as i64).clamp(-(1 << 60), 1 << 60);
        let heap = &mut self.heap;
        let (holder, offset) = match (base, heap.flat_part(base)) {
            _ if base == self.state.null => (self.state.memory, offset - FIRST_ADDRESS),
            (Value::Foreign(address), _) => (
                self.state.memory,
                address.saturating_add(offset - FIRST_ADDRESS).min(1 << 62),
            ),
            (_, Some((flat, values))) if kind != Kind::Value => (flat, offset - 8 * values as i64),
            _ if heap.block(base).is_ok() => return self.in_fields(base, offset, kind, new),
            _ => (base, offset),
        };
        match new {
            Some(new) => heap.write(holder, offset, new),
            None => heap.read(holder, offset, kind),
        }
    }

    /// Numbers other than floats can be accessed only where the fields are floats or integers.
    fn in_fields(
        &mut self,
        block: Value,
        offset: i64,
        kind: Kind,
        new: Option<Value>,
    ) -> Attempt<Value> {
        let heap = &mut self.heap;
        let field = if heap.holds_floats(block)? {
            FieldKind::Float
        } else {
            FieldKind::Value
        };
        let (first, skipped) = (offset.div_euclid(8), offset.rem_euclid(8) as usize);
        if kind == field.kind() && skipped == 0 {
            return match new {
                Some(new) => heap.store(block, first, field, new).map(|()| Value::UNIT),
                None => heap.load(block, first, field),
            };
        }
        let range = skipped..skipped + kind.bytes();
        let mut bytes = Vec::new();
        for index in (first..).take(range.end.div_ceil(8)) {
            bytes.extend(encode(heap, heap.load(block, index, field)?)?);
        }
        let Some(new) = new else {
            return heap.decode(kind, &bytes[range]);
        };
        bytes[range].copy_from_slice(&encode(heap, new)?);
        for (index, word) in (first..).zip(bytes.chunks(8)) {
            let value = heap.decode(field.kind(), word)?;
            heap.store(block, index, field, value)?;
        }
        Ok(Value::UNIT)
    }
}

/// The contents of every distinct vector that a run has loaded.
#[derive(Default)]
pub(super) struct Vectors {
    contents: Vec<Box<[u8]>>,
    indices: std::collections::HashMap<Box<[u8]>, u32>,
}

impl Vectors {
    fn add(&mut self, bytes: &[u8]) -> u32 {
        *self.indices.entry(bytes.into()).or_insert_with(|| {
            self.contents.push(bytes.into());
            self.contents.len() as u32 - 1
        })
    }

    fn bytes(&self, index: u32) -> &[u8] {
        &self.contents[index as usize]
    }
}

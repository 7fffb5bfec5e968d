//! Bigarrays, whose data is taken to start at an address of every alignment.

use super::heap::{Attempt, Data, Value, bounded};
use super::machine::Machine;
use super::{FaultCause, Origin};
use crate::{BigarrayOp, Element, FieldKind, IntKind, Kind, Mutability, Number, Simple, tag};

/// The most bytes that a program can ask for.
const MAX_BYTES: i64 = 1 << 28;

#[derive(Clone)]
pub(super) struct Bigarray {
    kind: usize,
    layout: i64,
    dimensions: Vec<i64>,
    pub(super) bytes: Vec<u8>,
}

/// Up to eight little-endian bytes.
pub(super) fn word(bytes: &[u8]) -> u64 {
    let mut word = [0; 8];
    word[..bytes.len()].copy_from_slice(bytes);
    u64::from_le_bytes(word)
}

fn decode_float(bytes: &[u8]) -> Value {
    let bits = word(bytes);
    let x = match bytes.len() {
        2 => {
            let (exponent, fraction) = ((bits >> 10 & 31) as i32, bits & 1023);
            let size = match exponent {
                0 => fraction as f64 * 2f64.powi(-24),
                31 if fraction == 0 => f64::INFINITY,
                31 => f64::from_bits(0xfff << 51 | fraction << 42),
                _ => (1024 + fraction) as f64 * 2f64.powi(exponent - 25),
            };
            if bits >> 15 == 1 { -size } else { size }
        }
        4 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    };
    Value::constant(Simple::float(x))
}

fn encode_float(bits: u64, bytes: usize) -> u64 {
    let single = f64::from_bits(bits) as f32;
    match bytes {
        2 => {
            let size = f64::from(single.abs());
            let exponent = ((size.to_bits() >> 52) as i32 - 1023).clamp(-14, 16);
            let steps = (size * 2f64.powi(10 - exponent))
                .round_ties_even()
                .min(2048.0);
            let half = ((exponent + 14) as u64 * 1024 + steps as u64).min(0x7c00);
            bits >> 63 << 15 | if size.is_nan() { 0x7e00 } else { half }
        }
        4 => single.to_bits().into(),
        _ => bits,
    }
}

impl Machine<'_, '_> {
    /// Its elements start as zeros.
    pub(super) fn create_bigarray(
        &mut self,
        kind: Value,
        layout: Value,
        dimensions: Value,
    ) -> Attempt<Value> {
        let heap = &mut self.heap;
        let kind = bounded(heap.int(kind)?, 1, Element::OF_KIND.len())?.start;
        let dimensions = heap.block(dimensions)?.fields.iter();
        let dimensions: Vec<_> = dimensions.map(|&it| heap.int(it)).collect::<Attempt<_>>()?;
        let size = Element::OF_KIND[kind].bytes() as i64;
        let grown =
            |size: i64, &n: &i64| size.checked_mul(n).filter(|n| (0..MAX_BYTES).contains(n));
        let size = (dimensions.iter().try_fold(size, grown))
            .ok_or(FaultCause::Unsupported("a bigarray of this size"))?;
        let array = Bigarray {
            kind,
            layout: heap.int(layout)?,
            dimensions,
            bytes: vec![0; size as usize],
        };
        Ok(heap.allocate(Origin::Outside, Data::Bigarray(Box::new(array))))
    }

    pub(super) fn bigarray(&mut self, op: BigarrayOp, [a, b, c]: [Value; 3]) -> Attempt<Value> {
        let Some(Data::Bigarray(array)) = self.heap.data(a) else {
            return Err(self.heap.confusion("a bigarray", a));
        };
        let place = |element: Element| {
            let stored = Element::OF_KIND[array.kind];
            if element != stored && (element, stored) != (Element::Single, Element::Float32) {
                return Err(self.heap.confusion("a bigarray of another kind", a));
            }
            let size = element.bytes();
            let index = bounded(self.heap.int(b)?, 1, array.bytes.len() / size)?;
            Ok(index.start * size..index.end * size)
        };
        Ok(match op {
            BigarrayOp::Dimension(n) => {
                Value::Int(array.dimensions[bounded(n.into(), 1, array.dimensions.len())?.start])
            }
            BigarrayOp::Kind => Value::Int(array.kind as i64),
            BigarrayOp::Layout => Value::Int(array.layout),
            BigarrayOp::Alignment(n) => Value::Int(self.heap.int(b)? & (i64::from(n) - 1)),
            BigarrayOp::Load(element) => {
                let bytes = array.bytes[place(element)?].to_vec();
                self.decode_element(element, &bytes)
            }
            BigarrayOp::Set(element) => {
                let (place, bytes) = (place(element)?, self.encode_element(element, c)?);
                if let Some(Data::Bigarray(array)) = self.heap.data_mut(a) {
                    array.bytes[place].copy_from_slice(&bytes);
                }
                Value::UNIT
            }
        })
    }

    fn decode_element(&mut self, element: Element, bytes: &[u8]) -> Value {
        if element.is_complex() {
            let parts = bytes.chunks(bytes.len() / 2).map(decode_float).collect();
            let block = Data::block(tag::DOUBLE_ARRAY, Mutability::Mutable, parts);
            return self.heap.allocate(Origin::Outside, block);
        }
        let bits = word(bytes) as i64;
        match (element, element.kind()) {
            (_, Kind::FLOAT) => decode_float(bytes),
            (Element::Int8, _) => Value::Int((bits as i8).into()),
            (Element::Int16, _) => Value::Int((bits as i16).into()),
            (Element::Int32, _) => Value::constant(IntKind::Int32.constant(bits)),
            (_, Kind::Naked(number)) => Value::Naked(number, bits as u64),
            (_, Kind::Value) => Value::constant(IntKind::Tagged.constant(bits)),
        }
    }

    fn encode_element(&self, element: Element, value: Value) -> Attempt<Vec<u8>> {
        let parts = match element.is_complex() {
            true => [0, 1]
                .map(|part| self.heap.load(value, part, FieldKind::Float))
                .into(),
            false => vec![Ok(value)],
        };
        let (size, mut bytes) = (element.bytes() / parts.len(), Vec::new());
        for part in parts {
            let bits = match part? {
                Value::Naked(Number::Float, bits) => encode_float(bits, size),
                integer => self.heap.bits(integer)?,
            };
            bytes.extend(&bits.to_le_bytes()[..size]);
        }
        Ok(bytes)
    }
}

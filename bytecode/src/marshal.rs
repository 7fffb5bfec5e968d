//! Reads OCaml's Marshal format into a [`Heap`], without recursion.

use std::borrow::Cow;
use std::io::Read;

use ruzstd::decoding::StreamingDecoder;
use windrow_ir::Number;

use crate::cursor::Cursor;
use crate::heap::{Heap, Object, Value};
use crate::{Damage, Error, MAX_MARSHALLED_BYTES};

/// A marshalled value that has been found but not read.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Marshalled<'a> {
    data: Cursor<'a>,
    objects: usize,
    /// Its length once decompressed, if it is compressed.
    inflated: Option<usize>,
}

impl<'a> Marshalled<'a> {
    /// Reads the header, and moves past the value.
    pub(crate) fn next(input: &mut Cursor<'a>) -> Result<Self, Error> {
        input.read(|input| {
            let (length, objects, inflated) = match input.array()? {
                [0x84, 0x95, 0xA6, 0xBE] => {
                    let mut header = input.take(16)?;
                    (header.number::<4>()?, header.number::<4>()?, None)
                }
                [0x84, 0x95, 0xA6, 0xBF] => {
                    let mut header = input.take(28)?;
                    header.bytes(4)?;
                    (header.number::<8>()?, header.number::<8>()?, None)
                }
                [0x84, 0x95, 0xA6, 0xBD] => {
                    let header_length = input.number::<1>()? & 0x3F;
                    let mut header = input.take(header_length.saturating_sub(5))?;
                    let (length, inflated) = (base_128(&mut header)?, base_128(&mut header)?);
                    (length, base_128(&mut header)?, Some(inflated))
                }
                _ => return Err(Damage::NotMarshalled),
            };
            let data = input.take(length)?;
            if inflated.unwrap_or(length) > MAX_MARSHALLED_BYTES {
                return Err(Damage::Limit(
                    "the size of a marshalled value",
                    MAX_MARSHALLED_BYTES,
                ));
            }
            Ok(Self {
                data,
                objects,
                inflated,
            })
        })
    }

    pub(crate) fn damaged(&self, damage: Damage) -> Error {
        self.data.damaged(damage)
    }

    pub(crate) fn read(mut self) -> Result<Heap<'a>, Error> {
        let Some(length) = self.inflated else {
            let bytes = Cow::Borrowed(self.data.rest);
            let parser = self
                .data
                .read(|data| Parser::run(data, self.objects, false))?;
            return Ok(Heap::new(bytes, parser.objects, parser.words));
        };
        let bytes = inflate(self.data.rest, length).ok_or(self.damaged(Damage::Compression))?;
        let parser = Parser::run(&mut Cursor::new(&bytes, self.data.part), self.objects, true);
        let parser = parser.map_err(|damage| self.damaged(damage))?;
        Ok(Heap::new(Cow::Owned(bytes), parser.objects, parser.words))
    }
}

fn base_128(input: &mut Cursor) -> Result<usize, Damage> {
    let mut number = 0_usize;
    loop {
        let digit = input.number::<1>()?;
        number = number.saturating_mul(128) | (digit & 0x7F);
        if digit < 0x80 {
            return Ok(number);
        }
    }
}

fn inflate(compressed: &[u8], length: usize) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    let decoder = StreamingDecoder::new(compressed).ok()?;
    decoder.take(length as u64).read_to_end(&mut bytes).ok()?;
    (bytes.len() == length).then_some(bytes)
}

struct Parser {
    objects: Vec<Object>,
    words: Vec<Value>,
    length: usize,
    /// Compressed data numbers shared objects from the start, and other data from the end.
    counts_from_start: bool,
    /// The words of the current block that are still to fill.
    unfilled: (u32, u32),
    /// The same for the blocks around it, if they have any.
    waiting: Vec<(u32, u32)>,
}

impl Parser {
    fn run(input: &mut Cursor, objects: usize, counts_from_start: bool) -> Result<Self, Damage> {
        let length = input.rest.len();
        let objects = objects.min(length).min(1 << 20);
        let mut parser = Self {
            objects: Vec::with_capacity(objects),
            words: Vec::with_capacity(3 * objects),
            length,
            counts_from_start,
            unfilled: (0, 1),
            waiting: Vec::new(),
        };
        parser.words.push(Value::int(0));
        loop {
            if parser.unfilled.0 == parser.unfilled.1 {
                match parser.waiting.pop() {
                    Some(outer) => parser.unfilled = outer,
                    None => return Ok(parser),
                }
            }
            let word = parser.unfilled.0 as usize;
            parser.unfilled.0 += 1;
            parser.words[word] = parser.item(input)?;
        }
    }

    #[inline(always)]
    fn item(&mut self, input: &mut Cursor) -> Result<Value, Damage> {
        let [code] = input.array()?;
        let low = usize::from(code);
        match code {
            0x80.. => self.block(code & 0xF, low >> 4 & 7),
            0x40.. => Ok(Value::int((code & 0x3F).into())),
            0x20.. => self.string(low & 0x1F, input),
            0x00 => Ok(Value::int(i8::from_be_bytes(input.array()?).into())),
            0x01 => Ok(Value::int(i16::from_be_bytes(input.array()?).into())),
            0x02 => Ok(Value::int(i32::from_be_bytes(input.array()?).into())),
            0x03 => Ok(Value::int(i64::from_be_bytes(input.array()?))),
            0x04 => self.shared(input.number::<1>()?),
            0x05 => self.shared(input.number::<2>()?),
            0x06 => self.shared(input.number::<4>()?),
            0x14 => self.shared(input.number::<8>()?),
            0x08 | 0x13 => {
                let header = if code == 0x08 {
                    input.number::<4>()
                } else {
                    input.number::<8>()
                }?;
                self.block(header as u8, header >> 10)
            }
            0x09 => self.string(input.number::<1>()?, input),
            0x0A => self.string(input.number::<4>()?, input),
            0x15 => self.string(input.number::<8>()?, input),
            0x0B => Ok(self.boxed(Number::Float, u64::from_be_bytes(input.array()?))),
            0x0C => Ok(self.boxed(Number::Float, u64::from_le_bytes(input.array()?))),
            0x0D => self.floats(input.number::<1>()?, u64::from_be_bytes, input),
            0x0E => self.floats(input.number::<1>()?, u64::from_le_bytes, input),
            0x0F => self.floats(input.number::<4>()?, u64::from_be_bytes, input),
            0x07 => self.floats(input.number::<4>()?, u64::from_le_bytes, input),
            0x16 => self.floats(input.number::<8>()?, u64::from_be_bytes, input),
            0x17 => self.floats(input.number::<8>()?, u64::from_le_bytes, input),
            0x12 | 0x18 | 0x19 => self.custom(code, input),
            _ => Err(Damage::Item(code)),
        }
    }

    #[inline]
    fn object(&mut self, object: Object) -> Value {
        self.objects.push(object);
        Value::object(self.objects.len() - 1)
    }

    #[inline]
    fn block(&mut self, tag: u8, size: usize) -> Result<Value, Damage> {
        if size == 0 {
            return Ok(Value::atom(tag));
        }
        // Each word takes at least a byte, so forged sizes cannot add up to more than the input.
        let start = self.words.len();
        if start + size > self.length {
            return Err(Damage::Truncated);
        }
        self.words.resize(start + size, Value::int(0));
        if self.unfilled.0 < self.unfilled.1 {
            self.waiting.push(self.unfilled);
        }
        self.unfilled = (start as u32, (start + size) as u32);
        Ok(self.object(Object::Block(tag, start as u32, size as u32)))
    }

    #[inline]
    fn string(&mut self, length: usize, input: &mut Cursor) -> Result<Value, Damage> {
        let start = self.length - input.rest.len();
        input.bytes(length)?;
        Ok(self.object(Object::String(start as u32, length as u32)))
    }

    #[inline]
    fn shared(&self, number: usize) -> Result<Value, Damage> {
        let count = self.objects.len();
        let index = if self.counts_from_start {
            number
        } else {
            count.wrapping_sub(number)
        };
        if index < count {
            Ok(Value::object(index))
        } else {
            Err(Damage::Sharing)
        }
    }

    fn boxed(&mut self, number: Number, bits: u64) -> Value {
        self.words.push(Value(bits));
        self.object(Object::Boxed(number, self.words.len() as u32 - 1))
    }

    fn floats(
        &mut self,
        count: usize,
        bits: fn([u8; 8]) -> u64,
        input: &mut Cursor,
    ) -> Result<Value, Damage> {
        let start = self.words.len();
        for _ in 0..count {
            self.words.push(Value(bits(input.array()?)));
        }
        Ok(self.object(Object::Floats(start as u32, count as u32)))
    }

    /// The only custom blocks that a compiler writes are boxed integers.
    fn custom(&mut self, code: u8, input: &mut Cursor) -> Result<Value, Damage> {
        let identifier = input.array()?;
        if code == 0x18 {
            input.bytes(12)?;
        }
        let (number, is_wide) = match &identifier {
            b"_i\0" => (Number::Int32, false),
            b"_j\0" => (Number::Int64, true),
            b"_n\0" => (Number::Nativeint, input.number::<1>()? == 2),
            _ => return Err(Damage::Item(code)),
        };
        let n = match is_wide {
            true => i64::from_be_bytes(input.array()?),
            false => i32::from_be_bytes(input.array()?).into(),
        };
        Ok(self.boxed(number, n as u64))
    }
}

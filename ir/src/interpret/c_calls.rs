//! The few functions of OCaml's runtime that the interpreter has.

use std::cmp::Ordering;
use std::mem::take;

use super::compare::Compared;
use super::format::Format;
use super::heap::{Attempt, Data, Value, bounded};
use super::machine::{Machine, Step};
use super::{Exit, FaultCause, Origin};
use crate::{Cont, Extern, FieldKind, Mutability, Number, PredefinedException, tag};

/// A channel writes its buffer out when it has this much, as the runtime's do.
const BUFFER_SIZE: usize = 1 << 16;

/// The length of the longest array or string that a program can ask for.
const MAX_LENGTH: i64 = 1 << 26;

impl Machine<'_, '_> {
    /// Makes the call that ends `cont`.
    pub(super) fn c_call(&mut self, function: &Extern, cont: Cont) -> Attempt<Step> {
        let code = self.frame.code;
        let here = Origin::Array { code, cont };
        let arguments = take(&mut self.passed);
        let result = match (function.name.as_bytes(), &arguments[..]) {
            (b"caml_ml_open_descriptor_out", &[descriptor]) => self.open(descriptor)?,
            (b"caml_ml_output" | b"caml_ml_output_bytes", &[channel, string, start, count]) => {
                let bytes = self.heap.string(string)?;
                let range = bounded(self.heap.int(start)?, self.heap.int(count)?, bytes.len())?;
                self.output(channel, bytes[range].to_vec(), BUFFER_SIZE)?
            }
            (b"caml_ml_output_char", &[channel, byte]) => {
                self.output(channel, vec![self.heap.int(byte)? as u8], BUFFER_SIZE)?
            }
            (b"caml_ml_flush", &[channel]) => self.output(channel, Vec::new(), 0)?,
            (b"caml_gc_minor", &[_]) => Value::UNIT,
            (b"caml_sys_exit", &[code]) => {
                return Ok(Step::Exit(Exit::Exited(self.heap.int(code)? as u8)));
            }
            (b"caml_format_int", &[format, n]) => self.format(format, None, n)?,
            (b"caml_format_float", &[format, x]) => self.format(format, Some(Number::Float), x)?,
            (b"caml_int32_format", &[format, n]) => self.format(format, Some(Number::Int32), n)?,
            (b"caml_int64_format", &[format, n]) => self.format(format, Some(Number::Int64), n)?,
            (b"caml_nativeint_format", &[format, n]) => {
                self.format(format, Some(Number::Nativeint), n)?
            }
            (b"caml_create_bytes", &[length]) => match self.length(length)? {
                Some(length) => self.string(vec![0; length]),
                None => return Ok(self.invalid_argument("Bytes.create")),
            },
            (b"caml_make_vect", &[length, element]) => match self.length(length)? {
                Some(length) => match self.heap.unbox(Number::Float, element) {
                    Ok(float) => self.array(here, true, vec![float; length]),
                    Err(_) => self.array(here, false, vec![element; length]),
                },
                None => return Ok(self.invalid_argument("Array.make")),
            },
            (b"caml_array_sub", &[array, start, count]) => {
                let elements = self.elements(array, start, count)?;
                self.array(here, self.heap.holds_floats(array)?, elements)
            }
            (b"caml_array_append", &[first, second]) => self.append(here, first, second)?,
            (b"caml_array_blit", &[source, start, destination, position, count]) => {
                let elements = self.elements(source, start, count)?;
                self.blit(source, elements, destination, position)?
            }
            (b"caml_ba_create", &[kind, layout, sizes]) => {
                self.create_bigarray(kind, layout, sizes)?
            }
            (b"calloc", &[count, size]) => self.calloc(count, size)?,
            (b"caml_obj_dup", &[original]) => self.duplicate(original)?,
            (name @ (b"caml_compare" | b"caml_equal"), &[a, b]) => {
                let total = name == b"caml_compare";
                match self.compare(a, b, total)? {
                    Compared::Ordered(order) if total => Value::Int(order as i64),
                    Compared::Ordered(Ordering::Equal) => Value::Int(1),
                    Compared::Ordered(_) | Compared::Unordered => Value::Int(0),
                    Compared::Functions => {
                        return Ok(self.invalid_argument("compare: functional value"));
                    }
                }
            }
            _ => {
                let name = function.name.clone();
                return Err(FaultCause::UnknownFunction(name, arguments.len()));
            }
        };
        self.passed.push(result);
        Ok(Step::Return)
    }

    fn string(&mut self, bytes: Vec<u8>) -> Value {
        self.heap.allocate(Origin::String, Data::String(bytes))
    }

    fn array(&mut self, origin: Origin, of_floats: bool, elements: Vec<Value>) -> Value {
        let flat = of_floats && !elements.is_empty();
        let tag = if flat { tag::DOUBLE_ARRAY } else { 0 };
        let data = Data::block(tag, Mutability::Mutable, elements);
        self.heap.allocate(origin, data)
    }

    fn invalid_argument(&mut self, message: &str) -> Step {
        let message = Data::String(message.into());
        let fields = vec![
            self.exception(PredefinedException::InvalidArgument),
            self.heap.allocate(Origin::Outside, message),
        ];
        Step::Raise(self.array(Origin::Outside, false, fields))
    }

    /// The length to allocate, unless it is negative.
    fn length(&self, length: Value) -> Attempt<Option<usize>> {
        match self.heap.int(length)? {
            MAX_LENGTH.. => Err(FaultCause::Unsupported("so large an allocation")),
            length => Ok(length.try_into().ok()),
        }
    }

    fn open(&mut self, descriptor: Value) -> Attempt<Value> {
        if self.heap.int(descriptor)? != 1 {
            return Err(FaultCause::Unsupported("descriptors other than 1"));
        }
        let channel = Data::Channel(self.channels.len());
        self.channels.push(Vec::new());
        Ok(self.heap.allocate(Origin::Outside, channel))
    }

    fn output(&mut self, channel: Value, bytes: Vec<u8>, flush_at: usize) -> Attempt<Value> {
        let Some(&Data::Channel(index)) = self.heap.data(channel) else {
            return Err(self.heap.confusion("a channel", channel));
        };
        let buffer = &mut self.channels[index];
        buffer.extend(bytes);
        if buffer.len() >= flush_at {
            self.out.write_all(&take(buffer))?;
            self.out.flush()?;
        }
        Ok(Value::UNIT)
    }

    fn format(&mut self, format: Value, boxed: Option<Number>, value: Value) -> Attempt<Value> {
        let bits = match boxed {
            Some(number) => self.heap.bits(self.heap.unbox(number, value)?)?,
            None => self.heap.int(value)? as u64,
        };
        let unsupported = || FaultCause::Unsupported("this format string");
        let format = Format::parse(self.heap.string(format)?).ok_or_else(unsupported)?;
        let text = match boxed {
            None => format.integer(bits as i64, 63),
            Some(Number::Int32) => format.integer(bits as i64, 32),
            Some(Number::Float) => format.float(f64::from_bits(bits)),
            Some(_) => format.integer(bits as i64, 64),
        };
        let text = text.ok_or_else(unsupported)?;
        Ok(self.string(text.into_bytes()))
    }

    fn elements(&self, array: Value, start: Value, count: Value) -> Attempt<Vec<Value>> {
        let fields = &self.heap.block(array)?.fields;
        let range = bounded(self.heap.int(start)?, self.heap.int(count)?, fields.len())?;
        Ok(fields[range].to_vec())
    }

    fn append(&mut self, origin: Origin, first: Value, second: Value) -> Attempt<Value> {
        let (front, back) = (self.heap.block(first)?, self.heap.block(second)?);
        let of_floats = self.heap.holds_floats(first)? || self.heap.holds_floats(second)?;
        let elements = [&front.fields[..], &back.fields].concat();
        if elements
            .windows(2)
            .any(|pair| pair[0].kind() != pair[1].kind())
        {
            return Err(self.heap.confusion("an array like the first", second));
        }
        Ok(self.array(origin, of_floats, elements))
    }

    fn blit(
        &mut self,
        source: Value,
        elements: Vec<Value>,
        destination: Value,
        position: Value,
    ) -> Attempt<Value> {
        let kind = match self.heap.holds_floats(source)? {
            true => FieldKind::Float,
            false => FieldKind::Value,
        };
        self.heap.block(destination)?;
        for (index, element) in (self.heap.int(position)?..).zip(elements) {
            self.heap.store(destination, index, kind, element)?;
        }
        Ok(Value::UNIT)
    }

    pub(super) fn duplicate(&mut self, original: Value) -> Attempt<Value> {
        let copy = match self.heap.data(original) {
            Some(Data::Block(block)) if block.fields.is_empty() => return Ok(original),
            Some(Data::Block(block)) => {
                Data::block(block.tag, Mutability::Mutable, block.fields.clone())
            }
            Some(data @ (Data::String(_) | Data::Boxed(..))) => data.clone(),
            _ => return Err(self.heap.confusion("a block or a string", original)),
        };
        Ok(self.heap.allocate(self.heap.origin(original), copy))
    }
}

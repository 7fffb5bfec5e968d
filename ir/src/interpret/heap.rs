//! Values, and a heap that is collected by marking.

use std::ops::Range;

use cranelift_entity::entity_impl;

use super::bigarray::Bigarray;
use super::memory::Vectors;
use super::{FaultCause, Origin};
use crate::{
    Buffer, ClosureSet, CodeId, EntitySet, FieldKind, Kind, Mutability, Number, PrimaryMap, Simple,
    tag,
};

pub(super) type Attempt<T> = Result<T, FaultCause>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Address(u32);
entity_impl!(Address);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Value {
    Int(i64),
    Naked(Number, u64),
    /// A vector that is not a constant, by its index in [`Heap::vectors`].
    Vector(Number, u32),
    /// An address in memory from `calloc`.
    Foreign(i64),
    /// The second part picks a member of a set of closures, and is otherwise 0.
    Pointer(Address, u32),
    Poison(Kind),
    /// A variable, local or global before it is set.
    Unset,
}

impl Value {
    pub(super) const UNIT: Self = Self::Int(0);

    pub(super) fn kind(self) -> Kind {
        match self {
            Self::Naked(number, _) | Self::Vector(number, _) => Kind::Naked(number),
            Self::Poison(kind) => kind,
            Self::Int(_) | Self::Pointer(..) | Self::Foreign(_) | Self::Unset => Kind::Value,
        }
    }

    pub(super) fn inspected(self) -> Attempt<Self> {
        match self {
            Self::Poison(_) => Err(FaultCause::Poison),
            _ => Ok(self),
        }
    }

    /// The value of a constant that is not a symbol.
    pub(super) fn constant(simple: Simple) -> Self {
        match simple {
            Simple::Int(n) => Self::Int(n),
            Simple::Naked(number, bits) => Self::Naked(number, bits),
            Simple::Poison(kind) => Self::Poison(kind),
            Simple::Var(_) | Simple::Symbol(_) => Self::Unset,
        }
    }
}

#[derive(Clone)]
pub(super) struct Block {
    pub(super) tag: u8,
    pub(super) mutability: Mutability,
    /// Which of the first 64 fields have had an immutable load.
    pub(super) frozen: u64,
    pub(super) fields: Vec<Value>,
}

#[derive(Clone)]
pub(super) enum Data<'a> {
    Block(Block),
    String(Vec<u8>),
    /// A mixed block's flat part.
    Flat(Vec<u8>),
    /// Holds an unboxed number or poison.
    Boxed(Number, Value),
    Closures(&'a ClosureSet, Vec<Value>),
    StaticClosure(Option<CodeId>),
    /// A closure and its first arguments.
    Partial(Value, Vec<Value>),
    /// An index into the machine's channels.
    Channel(usize),
    Bigarray(Box<Bigarray>),
    Free,
}

impl Data<'_> {
    pub(super) fn block(tag: u8, mutability: Mutability, fields: Vec<Value>) -> Self {
        Self::Block(Block {
            tag,
            mutability,
            frozen: 0,
            fields,
        })
    }

    fn words(&self) -> usize {
        match self {
            Self::String(bytes) | Self::Flat(bytes) => bytes.len() / 8 + 1,
            Self::Bigarray(array) => array.bytes.len() / 8 + 1,
            _ => self.children().len() + 1,
        }
    }

    fn children(&self) -> &[Value] {
        match self {
            Self::Block(Block { fields, .. })
            | Self::Closures(_, fields)
            | Self::Partial(_, fields) => fields,
            _ => &[],
        }
    }
}

#[derive(Default)]
pub(super) struct Heap<'a> {
    objects: PrimaryMap<Address, (Origin, Data<'a>)>,
    free: Vec<Address>,
    pub(super) vectors: Vectors,
    /// Words that survived the last collection, and words allocated since.
    survived: usize,
    allocated: usize,
}

/// The positions of `count` items from `index`, if they are all below `length`.
pub(super) fn bounded(index: i64, count: i64, length: usize) -> Attempt<Range<usize>> {
    if index < 0 || count < 0 || index + count > length as i64 {
        return Err(FaultCause::OutOfBounds { index, length });
    }
    Ok(index as usize..(index + count) as usize)
}

impl<'a> Heap<'a> {
    pub(super) fn allocate(&mut self, origin: Origin, data: Data<'a>) -> Value {
        self.allocated += data.words();
        let address = match self.free.pop() {
            Some(address) => {
                self.objects[address] = (origin, data);
                address
            }
            None => self.objects.push((origin, data)),
        };
        Value::Pointer(address, 0)
    }

    pub(super) fn boxed(&mut self, number: Number, contents: Value) -> Value {
        self.allocate(Origin::Number(number), self.box_data(number, contents))
    }

    pub(super) fn is_due_for_collection(&self) -> bool {
        self.allocated > self.survived + (1 << 18)
    }

    pub(super) fn collect(&mut self, mut pending: Vec<Value>) {
        let mut marked = EntitySet::with_capacity(self.objects.len());
        (self.survived, self.allocated) = (pending.len(), 0);
        while let Some(value) = pending.pop() {
            if let Value::Pointer(address, _) = value
                && marked.insert(address)
            {
                let data = &self.objects[address].1;
                self.survived += data.words();
                pending.extend(data.children());
                if let Data::Partial(closure, _) = data {
                    pending.push(*closure);
                }
            }
        }
        self.free.clear();
        for (address, object) in &mut self.objects {
            if !marked.contains(address) {
                object.1 = Data::Free;
                self.free.push(address);
            }
        }
    }

    pub(super) fn origin(&self, value: Value) -> Origin {
        match value {
            Value::Int(_) => Origin::Int,
            Value::Naked(number, _) | Value::Vector(number, _) => Origin::Number(number),
            Value::Foreign(_) => Origin::Outside,
            Value::Poison(_) | Value::Unset => Origin::Poison,
            Value::Pointer(address, member) => match self.objects[address].0 {
                Origin::Allocation { code, var, .. } => {
                    let member = member as usize;
                    Origin::Allocation { code, var, member }
                }
                origin => origin,
            },
        }
    }

    pub(super) fn data(&self, value: Value) -> Option<&Data<'a>> {
        match value {
            Value::Pointer(address, _) => Some(&self.objects[address].1),
            _ => None,
        }
    }

    pub(super) fn data_mut(&mut self, value: Value) -> Option<&mut Data<'a>> {
        match value {
            Value::Pointer(address, _) => Some(&mut self.objects[address].1),
            _ => None,
        }
    }

    /// The fault of finding `value` where something else was `expected`.
    pub(super) fn confusion(&self, expected: &'static str, value: Value) -> FaultCause {
        let found = match (value, self.data(value)) {
            (Value::Poison(_), _) => return FaultCause::Poison,
            (Value::Int(_), _) => "an integer",
            (Value::Foreign(_), _) => "a pointer out of the heap",
            (_, None) => "an unboxed number",
            (_, Some(Data::Block(block))) if block.tag == tag::DOUBLE_ARRAY => "a block of floats",
            (_, Some(Data::Block(_))) => "a block of values",
            (_, Some(Data::String(_))) => "a string",
            (_, Some(Data::Flat(_))) => "a flat part",
            (_, Some(Data::Boxed(number, _))) => boxed_name(*number),
            (_, Some(Data::Closures(..) | Data::StaticClosure(_))) => "a closure",
            (_, Some(Data::Partial(..))) => "a partial application",
            (_, Some(Data::Channel(_))) => "a channel",
            (_, Some(Data::Bigarray(_))) => "a bigarray",
            (_, Some(Data::Free)) => "freed memory",
        };
        FaultCause::Confusion { expected, found }
    }

    pub(super) fn int(&self, value: Value) -> Attempt<i64> {
        match value {
            Value::Int(n) => Ok(n),
            _ => Err(self.confusion("an integer", value)),
        }
    }

    /// The bits of a tagged integer or an unboxed number.
    pub(super) fn bits(&self, value: Value) -> Attempt<u64> {
        match value {
            Value::Naked(_, bits) => Ok(bits),
            _ => self.int(value).map(|n| n as u64),
        }
    }

    pub(super) fn unbox(&self, number: Number, value: Value) -> Attempt<Value> {
        match self.data(value) {
            Some(&Data::Boxed(found, contents)) if found == number => Ok(contents),
            _ => Err(self.confusion(boxed_name(number), value)),
        }
    }

    pub(super) fn string(&self, value: Value) -> Attempt<&[u8]> {
        match self.data(value) {
            Some(Data::String(bytes)) => Ok(bytes),
            _ => Err(self.confusion("a string", value)),
        }
    }

    pub(super) fn buffer(&self, buffer: Buffer, value: Value) -> Attempt<&[u8]> {
        match (buffer, self.data(value)) {
            (Buffer::Bytes, _) => self.string(value),
            (_, Some(Data::Bigarray(array))) => Ok(&array.bytes),
            _ => Err(self.confusion("a bigstring", value)),
        }
    }

    pub(super) fn bytes_mut(&mut self, value: Value) -> &mut [u8] {
        match self.data_mut(value) {
            Some(Data::String(bytes) | Data::Flat(bytes)) => bytes,
            Some(Data::Bigarray(array)) => &mut array.bytes,
            _ => &mut [],
        }
    }

    pub(super) fn block(&self, value: Value) -> Attempt<&Block> {
        match self.data(value) {
            Some(Data::Block(block)) => Ok(block),
            _ => Err(self.confusion("a block", value)),
        }
    }

    /// In words.
    pub(super) fn size(&self, value: Value) -> Attempt<i64> {
        Ok(match self.data(value) {
            Some(Data::String(bytes)) => bytes.len() as i64 / 8 + 1,
            Some(Data::Boxed(Number::Float, _)) => 1,
            Some(Data::Boxed(..)) => 2,
            _ => self.block(value)?.fields.len() as i64,
        })
    }

    pub(super) fn holds_floats(&self, value: Value) -> Attempt<bool> {
        Ok(self.block(value)?.tag == tag::DOUBLE_ARRAY)
    }

    pub(super) fn tag(&self, value: Value) -> Attempt<u8> {
        Ok(match self.data(value) {
            None => return Err(self.confusion("a pointer", value)),
            Some(Data::Block(block)) => block.tag,
            Some(Data::String(_)) => tag::STRING,
            Some(Data::Flat(_)) => tag::ABSTRACT,
            Some(Data::Boxed(Number::Float, _)) => tag::DOUBLE,
            Some(Data::Boxed(..) | Data::Channel(_) | Data::Bigarray(_) | Data::Free) => {
                tag::CUSTOM
            }
            Some(_) if matches!(value, Value::Pointer(_, 0)) => tag::CLOSURE,
            Some(_) => tag::INFIX,
        })
    }

    /// Checks what a [`FieldKind`] claims of a field's contents.
    fn claimed(&self, kind: FieldKind, value: Value) -> Attempt<Value> {
        match (kind, value) {
            (FieldKind::Immediate, Value::Pointer(..)) => {
                Err(self.confusion("an immediate field", value))
            }
            _ => Ok(value),
        }
    }

    pub(super) fn load(&self, block: Value, index: i64, kind: FieldKind) -> Attempt<Value> {
        let fields = &self.block(block)?.fields;
        let position = bounded(index, 1, fields.len())?.start;
        match (kind == FieldKind::Float, self.holds_floats(block)?) {
            (true, false) => Err(self.confusion("a block of floats", block)),
            (false, true) => Err(self.confusion("a block of values", block)),
            _ => self.claimed(kind, fields[position]),
        }
    }

    /// Notes the promise that a field never changes from now on.
    pub(super) fn freeze(&mut self, block: Value, index: u32) {
        if let Some(Data::Block(block)) = self.data_mut(block) {
            block.frozen |= 1u64.checked_shl(index).unwrap_or(0);
        }
    }

    pub(super) fn store(
        &mut self,
        block: Value,
        index: i64,
        kind: FieldKind,
        value: Value,
    ) -> Attempt<()> {
        let old = self.load(block, index, kind)?;
        self.claimed(kind, value)?;
        if let Some(Data::Block(block)) = self.data_mut(block) {
            let frozen = index < 64 && block.frozen >> index & 1 == 1;
            if block.mutability == Mutability::Immutable || (frozen && old != value) {
                return Err(FaultCause::Immutable);
            }
            block.fields[index as usize] = value;
        }
        Ok(())
    }
}

fn boxed_name(number: Number) -> &'static str {
    match number {
        Number::Float => "a boxed float",
        Number::Int32 => "a boxed int32",
        Number::Int64 => "a boxed int64",
        Number::Nativeint => "a boxed nativeint",
        _ => "a string",
    }
}

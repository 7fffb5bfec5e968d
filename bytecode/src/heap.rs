//! OCaml values that have been read, flat and with their sharing.

use std::borrow::Cow;

use hashbrown::HashMap;
use windrow_ir::{Name, Number};

use crate::Damage;

/// An integer, an empty block or the index of an object, in one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Value(pub(crate) u64);

impl Value {
    pub(crate) fn int(n: i64) -> Self {
        Self((n as u64) << 1 | 1)
    }

    pub(crate) fn atom(tag: u8) -> Self {
        Self(u64::from(tag) << 2 | 2)
    }

    pub(crate) fn object(index: usize) -> Self {
        Self((index as u64) << 2)
    }

    pub(crate) fn index(self) -> Option<usize> {
        (self.0 & 3 == 0).then_some((self.0 >> 2) as usize)
    }

    pub(crate) fn as_int(self) -> Result<i64, Damage> {
        if self.0 & 1 == 1 {
            Ok(self.0 as i64 >> 1)
        } else {
            Err(Damage::Shape)
        }
    }

    pub(crate) fn as_size(self) -> Result<u32, Damage> {
        self.as_int()?.try_into().or(Err(Damage::Shape))
    }
}

/// Where an object's contents start, and how long they are.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Object {
    Block(u8, u32, u32),
    String(u32, u32),
    Boxed(Number, u32),
    Floats(u32, u32),
}

/// What a value is.
#[derive(Clone, Copy, Debug)]
pub(crate) enum View<'h> {
    Int(i64),
    Block(u8, &'h [Value]),
    String(&'h [u8]),
    Boxed(Number, u64),
    /// Each word is a float's bits.
    Floats(&'h [Value]),
}

/// One marshalled value. Forged ones may be cyclic, so every walk here is bounded.
#[derive(Debug)]
pub(crate) struct Heap<'a> {
    bytes: Cow<'a, [u8]>,
    objects: Vec<Object>,
    words: Vec<Value>,
}

impl<'a> Heap<'a> {
    /// The root is the first word.
    pub(crate) fn new(bytes: Cow<'a, [u8]>, objects: Vec<Object>, words: Vec<Value>) -> Self {
        Self {
            bytes,
            objects,
            words,
        }
    }

    /// How many objects it has.
    pub(crate) fn len(&self) -> usize {
        self.objects.len()
    }

    pub(crate) fn root(&self) -> Value {
        self.words[0]
    }

    #[inline]
    pub(crate) fn view(&self, value: Value) -> View<'_> {
        let Some(index) = value.index() else {
            return value
                .as_int()
                .map_or(View::Block((value.0 >> 2) as u8, &[]), View::Int);
        };
        let range = |start: u32, length: u32| start as usize..(start + length) as usize;
        match self.objects[index] {
            Object::Block(tag, start, size) => View::Block(tag, &self.words[range(start, size)]),
            Object::String(start, length) => View::String(&self.bytes[range(start, length)]),
            Object::Boxed(number, at) => View::Boxed(number, self.words[at as usize].0),
            Object::Floats(start, size) => View::Floats(&self.words[range(start, size)]),
        }
    }

    #[inline]
    pub(crate) fn block(&self, value: Value) -> Result<(u8, &[Value]), Damage> {
        match self.view(value) {
            View::Block(tag, fields) => Ok((tag, fields)),
            _ => Err(Damage::Shape),
        }
    }

    /// The first fields of a block.
    #[inline]
    pub(crate) fn fields<const N: usize>(&self, value: Value) -> Result<[Value; N], Damage> {
        self.block(value)?
            .1
            .first_chunk()
            .copied()
            .ok_or(Damage::Shape)
    }

    pub(crate) fn string(&self, value: Value) -> Result<&[u8], Damage> {
        match self.view(value) {
            View::String(bytes) => Ok(bytes),
            _ => Err(Damage::Shape),
        }
    }

    /// A string as a name, which equal strings share.
    pub(crate) fn shared_name<'h>(
        &'h self,
        value: Value,
        names: &mut HashMap<&'h [u8], Name>,
    ) -> Result<Name, Damage> {
        let bytes = self.string(value)?;
        Ok(names.entry(bytes).or_insert_with(|| bytes.into()).clone())
    }

    pub(crate) fn list(&self, mut value: Value) -> Result<Vec<Value>, Damage> {
        let mut items = Vec::new();
        while value != Value::int(0) {
            let [head, tail] = self.fields(value)?;
            if items.len() == self.objects.len() {
                return Err(Damage::Shape);
            }
            items.push(head);
            value = tail;
        }
        Ok(items)
    }

    /// A mark for each object, all clear.
    pub(crate) fn marks(&self) -> Marks {
        Marks(vec![false; self.objects.len()])
    }
}

/// The objects that a walk has met.
pub(crate) struct Marks(Vec<bool>);

impl Marks {
    /// Whether this is an object, and met for the first time.
    pub(crate) fn visit(&mut self, value: Value) -> bool {
        value
            .index()
            .is_some_and(|index| !std::mem::replace(&mut self.0[index], true))
    }
}

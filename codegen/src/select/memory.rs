//! Blocks, arrays, buffers and closures.

use windrow_ir::{
    ArrayKind, Buffer, ClosureSet, FieldKind, FunctionSlot, Kind, Number, Simple, SlotId,
    ValueSlot, Width, tag,
};

use super::primitive::Selected;
use super::{Form, Selector, class};

use crate::cfg::{Arith, Chunk, Class, Label, Mode, Op, Operand, Operands, Ordered, Stored};
use crate::target::Target;
use crate::value::{UNIT, closure_info, header};

/// Words into a Bigarray's custom block.
pub(super) const BIGARRAY_DATA: i32 = 1;
pub(super) const BIGARRAY_FIRST_DIMENSION: i32 = 5;

#[derive(Clone, Copy)]
pub(super) struct Address {
    base: Operand,
    index: Operand,
    mode: Mode,
}

impl Address {
    pub(super) fn new(base: Operand, index: Operand, scale: u8, offset: i32) -> Self {
        let mode = Mode { scale, offset };
        Self { base, index, mode }
    }

    pub(super) fn of(target: Target) -> Self {
        Self::at(Operand::Address(target), 0)
    }

    pub(super) fn plus(mut self, bytes: i32) -> Self {
        self.mode.offset += bytes;
        self
    }

    pub(super) fn at(base: Operand, offset: i64) -> Self {
        // Beyond this, an offset from static data might not fit a relocation.
        if offset.unsigned_abs() < 1 << 24 {
            Self::new(base, Operand::None, 1, offset as i32)
        } else {
            Self::new(base, Operand::Int(offset), 1, 0)
        }
    }
}

fn chunk(width: Width) -> Chunk {
    match width {
        Width::W8 => Chunk::U8,
        Width::W16 => Chunk::U16,
        Width::W32 => Chunk::I32,
        Width::W64 | Width::Unboxed(_) => Chunk::Word,
    }
}

impl Selector<'_> {
    pub(super) fn load(&mut self, class: Class, chunk: Chunk, at: Address) -> Operand {
        self.out
            .compute(class, Op::Load(chunk, at.mode), &[at.base, at.index])
    }

    pub(super) fn store(&mut self, chunk: Chunk, at: Address, value: Operand) {
        self.out
            .effect(Op::Store(chunk, at.mode), &[at.base, at.index, value]);
    }

    pub(super) fn modify(&mut self, stored: Stored, at: Address, value: Operand) {
        self.out
            .effect(Op::Modify(stored, at.mode), &[at.base, at.index, value]);
    }

    pub(super) fn load_atomic(&mut self, at: Address) -> Operand {
        let load = Op::Ordered(Ordered::AtomicLoad, at.mode);
        self.out.compute(Class::Value, load, &[at.base, at.index])
    }

    /// As `Obj.tag` reads it.
    pub(super) fn acquire_tag(&mut self, block: Operand) -> Operand {
        let load = Op::Ordered(Ordered::TagLoad, Address::at(block, -8).mode);
        self.out.compute(Class::Int, load, &[block, Operand::None])
    }

    /// Stores a value that needs no write barrier. It only initialises a block that nothing else has seen.
    fn assign(&mut self, how: Ordered, at: Address, value: Operand) {
        let op = match self.out.is_young(at.base) && !self.out.may_be_shared(at.base) {
            true => how.plain(at.mode),
            false => Op::Ordered(how, at.mode),
        };
        self.out.effect(op, &[at.base, at.index, value]);
    }

    pub(super) fn tag_of(&mut self, block: Operand) -> Operand {
        self.out.load(Class::Int, Chunk::U8, block, -8)
    }

    pub(super) fn address_of(&mut self, at: Address) -> Operand {
        self.out
            .compute(Class::Int, Op::Address(at.mode), &[at.base, at.index])
    }

    pub(super) fn element(&self, block: Operand, index: Simple) -> Address {
        match (self.raw(index), self.split(index)) {
            (Some(Operand::Int(n)), _) => Address::at(block, n.wrapping_mul(8)),
            (Some(raw), _) if self.has_one_use(index) => Address::new(block, raw, 8, 0),
            (_, (base, n)) => Address::new(block, base, 4, 4 * (n - 1)),
        }
    }

    /// The address of an element of 1, 2, 4, 8 or 16 bytes.
    pub(super) fn indexed(&mut self, base: Operand, index: Simple, size: u8) -> Address {
        match (self.raw(index), self.split(index)) {
            (Some(Operand::Int(n)), _) => Address::at(base, n.wrapping_mul(size.into())),
            _ if size == 1 => Address::new(base, self.untag(index), 1, 0),
            (Some(raw), _) if size <= 8 => Address::new(base, raw, size, 0),
            (_, (word, n)) => Address::new(base, word, size / 2, i32::from(size / 2) * (n - 1)),
        }
    }

    /// Branches on whether an array is flat, and gives the block for when it is not.
    fn start_flat_case(&mut self, array: Operand) -> Label {
        let (flat, other) = (self.out.block([]), self.out.block([]));
        let tag = self.tag_of(array);
        self.out
            .branch_if_equal([tag, Operand::Int(tag::DOUBLE_ARRAY.into())], flat, other);
        self.out.start_cold(flat);
        other
    }

    pub(super) fn load_element(
        &mut self,
        block: Operand,
        index: Simple,
        kind: ArrayKind,
    ) -> Operand {
        let at = self.element(block, index);
        match kind {
            ArrayKind::Of(FieldKind::Immediate) => self.load(Class::Int, Chunk::Word, at),
            ArrayKind::Of(field) => self.load(class(field.kind()), Chunk::Word, at),
            ArrayKind::Generic => {
                let join = self.out.block([Class::Value]);
                let other = self.start_flat_case(block);
                let float = self.load(Class::Float, Chunk::Word, at);
                let boxed = self.out.allocate(tag::DOUBLE, &[float]);
                self.out.jump(join, &[boxed]);
                self.out.start(other);
                let value = self.load(Class::Value, Chunk::Word, at);
                self.out.jump(join, &[value]);
                self.out.start(join);
                self.out.param(join, 0)
            }
        }
    }

    pub(super) fn set_element(
        &mut self,
        block: Operand,
        index: Simple,
        kind: ArrayKind,
        value: Operand,
    ) {
        let at = self.element(block, index);
        let stored = match value {
            Operand::Address(_) => Stored::NotYoung,
            _ if self.is_integer(value) => Stored::NotYoung,
            _ if self.out.is_fresh(value) => Stored::Pointer,
            _ => Stored::Unknown,
        };
        match kind {
            ArrayKind::Of(FieldKind::Float) => self.store(Chunk::Word, at, value),
            ArrayKind::Of(FieldKind::Immediate) => self.assign(Ordered::Assignment, at, value),
            ArrayKind::Generic if !self.is_integer(value) => {
                let join = self.out.block([]);
                let other = self.start_flat_case(block);
                let float = self.out.field(Class::Float, value, 0);
                self.store(Chunk::Word, at, float);
                self.out.jump(join, &[]);
                self.out.start(other);
                self.modify(stored, at, value);
                self.out.jump(join, &[]);
                self.out.start(join);
            }
            _ if self.out.is_young(block) => self.assign(Ordered::Publication, at, value),
            _ => self.modify(stored, at, value),
        }
    }

    pub(super) fn make_block(&mut self, tag: u8, fields: &[Operand]) -> Operand {
        if fields.len() <= self.plan.runtime.max_young_words {
            return self.out.allocate(tag, fields);
        }
        let next = self.out.block([Class::Value]);
        // The collector may meet the block before the call returns. It would then take all of a
        // closure for values, since no info word says yet where those start.
        let is_closure = tag == tag::CLOSURE;
        let first_tag = if is_closure { tag::ABSTRACT } else { tag };
        self.out.call_alloc(fields.len(), first_tag, next);
        let block = self.out.param(next, 0);
        for (&field, index) in fields.iter().zip(0..) {
            let at = Address::at(block, 8 * index);
            let is_value = match field {
                Operand::Var(var) => self.out.cfg.classes[var] == Class::Value,
                _ => matches!(field, Operand::Cell(_)),
            };
            if is_value && tag < tag::ABSTRACT {
                if is_closure {
                    self.store(Chunk::Word, at, Operand::Int(UNIT));
                }
                self.modify(Stored::Pointer, at, field);
            } else {
                self.store(Chunk::Word, at, field);
            }
        }
        if is_closure {
            self.store(Chunk::U8, Address::at(block, -8), Operand::Int(tag.into()));
        }
        block
    }

    /// Untagged.
    pub(super) fn buffer_length(&mut self, buffer: Buffer, value: Operand) -> Operand {
        if buffer == Buffer::Bigstring {
            return self.out.field(Class::Int, value, BIGARRAY_FIRST_DIMENSION);
        }
        let header = self.out.field(Class::Int, value, -1);
        let words = self.out.arith_with(Arith::Shr, header, 10);
        let padding = self.load(Class::Int, Chunk::U8, Address::new(value, words, 8, -1));
        let last = self.out.scaled_sum(Operand::None, words, 8, -1);
        self.out.arith(Arith::Sub, last, padding)
    }

    pub(super) fn buffer_address(&mut self, buffer: Buffer, args: &[Simple]) -> Address {
        let mut base = self.operand(args[0]);
        if buffer == Buffer::Bigstring {
            base = self.out.field(Class::Int, base, BIGARRAY_DATA);
        }
        match self.untag(args[1]) {
            Operand::Int(offset) => Address::at(base, offset),
            index => Address::new(base, index, 1, 0),
        }
    }

    pub(super) fn buffer_load(
        &mut self,
        buffer: Buffer,
        width: Width,
        args: &[Simple],
    ) -> Selected {
        let at = self.buffer_address(buffer, args);
        if let Width::Unboxed(_) = width {
            return (self.load_raw(width.kind(), at), Form::Plain);
        }
        let raw = self.load(Class::Int, chunk(width), at);
        if width.kind() == Kind::Value {
            self.exact(raw)
        } else {
            (raw, Form::Plain)
        }
    }

    pub(super) fn buffer_set(&mut self, buffer: Buffer, width: Width, args: &[Simple]) {
        let at = self.buffer_address(buffer, args);
        let value = match width.kind() {
            Kind::Value => self.low_bits(args[2]),
            Kind::Naked(_) => {
                self.store_raw(at, args[2]);
                return;
            }
        };
        self.store(chunk(width), at, value);
    }

    pub(super) fn make_closures(&mut self, set: &ClosureSet, captured: &[Simple]) -> Operand {
        let (program, slots) = (self.plan.program, &self.plan.slots);
        let layout = slots.layout(program, set);
        let mut words = Operands::from_elem(Operand::Int(UNIT), layout.words as usize);
        let start_of = |slot| slots.start(SlotId::Function(slot)).unwrap_or(0);
        let functions = slots.functions(program, set);
        // Marshal and OCaml 4's compactor take all that precedes the environment for functions,
        // each as long as its arity says. OCaml 4 can scan unboxed numbers without harm.
        let is_number = |&slot: &ValueSlot| program.value_slots[slot].kind != Kind::Value;
        let environment = match functions.last() {
            Some(_) if self.plan.runtime.fibers.is_some() && set.values.iter().any(is_number) => {
                layout.environment
            }
            last => last.map_or(0, |(start, entries)| start + entries.words()),
        };
        for (start, entries) in functions {
            let info = closure_info(entries.arity, environment - start);
            let start = start as usize;
            if start > 0 {
                words[start - 1] = Operand::Int(header(tag::INFIX, start));
            }
            words[start + 1] = Operand::Int(info);
            for (index, code) in [(start, entries.first), (start + 2, entries.full)] {
                code.into_iter()
                    .for_each(|code| words[index] = Operand::Address(code));
            }
        }
        for (&slot, &value) in set.values.iter().zip(captured) {
            let Some(start) = slots.start(SlotId::Value(slot)) else {
                continue;
            };
            let (start, mut value) = (start as usize, self.operand(value));
            if let Kind::Naked(number) = program.value_slots[slot].kind {
                let bits = self.out.compute(Class::Int, Op::Move, &[value]);
                if number != Number::Int32 {
                    words[start + 1] = self.out.arith_with(Arith::Shr, bits, 32);
                }
                let low = self.out.arith_with(Arith::Shl, bits, 32);
                value = self.out.arith_with(Arith::Or, low, 1);
            }
            words[start] = value;
        }
        let block = self.make_block(tag::CLOSURE, &words);
        self.move_within_block(block, start_of(set.functions[0].slot) as i32)
    }

    fn move_within_block(&mut self, closure: Operand, words: i32) -> Operand {
        if words == 0 {
            return closure;
        }
        let mode = Mode {
            scale: 1,
            offset: 8 * words,
        };
        self.out
            .compute(Class::Value, Op::Address(mode), &[closure, Operand::None])
    }

    /// A static closure's slot is in no set, and so has no offset.
    fn distance(&self, from: FunctionSlot, to: SlotId) -> Option<i32> {
        let slots = &self.plan.slots;
        Some(slots.start(to)? as i32 - slots.start(SlotId::Function(from))? as i32)
    }

    pub(super) fn project_function(
        &mut self,
        closure: Operand,
        from: FunctionSlot,
        to: FunctionSlot,
    ) -> Operand {
        self.move_within_block(
            closure,
            self.distance(from, SlotId::Function(to)).unwrap_or(0),
        )
    }

    pub(super) fn project_value(
        &mut self,
        closure: Operand,
        from: FunctionSlot,
        slot: ValueSlot,
    ) -> Operand {
        let kind = self.plan.program.value_slots[slot].kind;
        let Some(words) = self.distance(from, SlotId::Value(slot)) else {
            return self.operand(Simple::Poison(kind));
        };
        match kind {
            Kind::Value => self.out.field(Class::Value, closure, words),
            Kind::Naked(Number::Int32) => {
                self.out
                    .load(Class::Int, Chunk::I32, closure, 8 * words + 4)
            }
            Kind::Naked(_) => self
                .out
                .load(class(kind), Chunk::Word, closure, 8 * words + 4),
        }
    }
}

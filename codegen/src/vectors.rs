//! Splits each vector into `int64`s, so that nothing later knows of vectors.

use std::borrow::Cow;

use rayon::prelude::*;
use windrow_ir::{
    Binding, Body, BodyBuilder, Buffer, Cont, FlatOp, IntKind, IntOp, Kind, Local, Marker, Number,
    Prim, Program, RawOp, SecondaryMap, Simple, Slot, Terminator, ValueSlot, Var, Width,
};

const WORD: Kind = Kind::Naked(Number::Int64);

/// The kinds of the pieces of something of this kind.
fn pieces(kind: Kind) -> impl ExactSizeIterator<Item = Kind> {
    match kind.is_vector() {
        true => std::iter::repeat_n(WORD, kind.bytes() / 8),
        false => std::iter::repeat_n(kind, 1),
    }
}

fn has_vectors(body: &Body) -> bool {
    let is_vector = |operand: &Simple| match *operand {
        Simple::Naked(number, _) => number.is_vector(),
        Simple::Poison(kind) => kind.is_vector(),
        _ => false,
    };
    body.vars.values().any(|kind| kind.is_vector()) || body.operands().iter().any(is_vector)
}

pub(crate) fn split(program: &Program) -> Cow<'_, Program> {
    if !(program.codes.values().as_slice().par_iter()).any(|code| has_vectors(&code.body)) {
        return Cow::Borrowed(program);
    }
    let mut new = program.clone();
    let mut slots = SecondaryMap::<ValueSlot, Vec<ValueSlot>>::new();
    for (id, slot) in &program.value_slots {
        slots[id].push(id);
        for (index, kind) in pieces(slot.kind).enumerate() {
            let piece = Slot {
                kind,
                ..slot.clone()
            };
            match index {
                0 => new.value_slots[id] = piece,
                _ => slots[id].push(new.value_slots.push(piece)),
            }
        }
    }
    for code in new.codes.values_mut() {
        code.results = code.results.iter().copied().flat_map(pieces).collect();
        if has_vectors(&code.body) {
            code.body = Splitter::run(&code.body, &slots);
        }
    }
    Cow::Owned(new)
}

struct Splitter<'a> {
    old: &'a Body,
    out: BodyBuilder,
    slots: &'a SecondaryMap<ValueSlot, Vec<ValueSlot>>,
    vars: SecondaryMap<Var, Vec<Simple>>,
    locals: SecondaryMap<Local, Vec<Local>>,
}

impl<'a> Splitter<'a> {
    /// Continuations keep their ids.
    fn run(old: &'a Body, slots: &'a SecondaryMap<ValueSlot, Vec<ValueSlot>>) -> Body {
        let kinds = |cont: Cont| {
            old[old.conts[cont].params]
                .iter()
                .flat_map(|&var| pieces(old.vars[var]))
        };
        let mut this = Self {
            old,
            out: BodyBuilder::new(kinds(Body::ENTRY)),
            slots,
            vars: SecondaryMap::new(),
            locals: SecondaryMap::new(),
        };
        this.out.inlined_calls().clone_from(old.inlined_calls());
        for (cont, data) in old.conts.iter().skip(1) {
            this.out.declare(data.role, kinds(cont));
        }
        for (local, &kind) in &old.locals {
            this.locals[local] = pieces(kind).map(|kind| this.out.local(kind)).collect();
        }
        old.reverse_postorder()
            .into_iter()
            .for_each(|cont| this.continuation(cont));
        this.out.finish()
    }

    fn operand(&self, operand: Simple) -> Vec<Simple> {
        let kinds = pieces(self.old.kind_of(operand));
        match operand {
            Simple::Var(var) => self.vars[var].clone(),
            Simple::Naked(number, bits) if number.is_vector() => {
                vec![Simple::Naked(Number::Int64, bits); kinds.len()]
            }
            Simple::Poison(_) => kinds.map(Simple::Poison).collect(),
            _ => vec![operand],
        }
    }

    fn flattened(&self, operands: &[Simple]) -> Vec<Simple> {
        operands.iter().flat_map(|&it| self.operand(it)).collect()
    }

    fn continuation(&mut self, cont: Cont) {
        let (old, data) = (self.old, &self.old.conts[cont]);
        if cont != Body::ENTRY {
            self.out.start(cont);
        }
        let mut params = self
            .out
            .params(cont)
            .iter()
            .map(|&param| Simple::Var(param));
        for &param in &old[data.params] {
            self.vars[param] = params
                .by_ref()
                .take(pieces(old.vars[param]).len())
                .collect();
        }
        for binding in &old[data.bindings] {
            self.out.stamp(old.stamp(binding));
            self.vars[binding.var] = self.binding(binding);
        }
        self.out.stamp(old.terminator_stamp(cont));
        let operands = self.flattened(&old[data.operands]);
        match data.terminator {
            Terminator::Jump(target, trap) => self.out.jump(target, &operands, trap),
            Terminator::Switch(cases, default) => {
                self.out
                    .switch(operands[0], old[cases].iter().copied(), default)
            }
            Terminator::Call(callee, destination) => self.out.call(callee, &operands, destination),
            Terminator::Return => self.out.ret(&operands),
            Terminator::Raise(kind) => self.out.raise(kind, operands[0]),
            Terminator::Invalid => self.out.invalid(),
        }
    }

    fn binding(&mut self, binding: &Binding) -> Vec<Simple> {
        let (args, result) = (&self.old[binding.args], self.old.vars[binding.var]);
        let prim = match binding.prim {
            Prim::MakeClosures(set) => {
                let mut set = self.old.sets[set].clone();
                set.values = set
                    .values
                    .iter()
                    .flat_map(|&slot| &self.slots[slot])
                    .copied()
                    .collect();
                return vec![self.out.closures(set, &self.flattened(args)).into()];
            }
            Prim::Box(number) | Prim::Flat(FlatOp::MakePacked(number)) if number.is_vector() => {
                Prim::Flat(FlatOp::MakePacked(Number::Int64))
            }
            Prim::Flat(FlatOp::MakeMixed(..)) => binding.prim,
            prim => {
                let mut kinds = args
                    .iter()
                    .map(|&arg| self.old.kind_of(arg))
                    .chain([result]);
                let Some(vector) = kinds.find(|kind| kind.is_vector()) else {
                    let prim = self.renamed(prim, 0);
                    return vec![self.out.bind_as(result, prim, self.flattened(args)).into()];
                };
                let kind = pieces(result).next().unwrap_or(result);
                let piece = |index| {
                    let choose = |&arg: &Simple| {
                        let all = self.operand(arg);
                        all[index % all.len()]
                    };
                    let mut args = args.iter().map(choose).collect();
                    let prim = self.piece(prim, index, &mut args);
                    self.out.bind_as(kind, prim, args).into()
                };
                let mut results: Vec<_> = (0..pieces(vector).len()).map(piece).collect();
                results.truncate(pieces(result).len());
                return results;
            }
        };
        vec![self.out.bind_as(result, prim, self.flattened(args)).into()]
    }

    /// `offset * scale + 8 * index`.
    fn offset(&mut self, int: IntKind, offset: &mut Simple, scale: usize, index: usize) {
        for (op, n) in [(IntOp::Mul, scale), (IntOp::Add, 8 * index)] {
            let args = [*offset, int.constant(n as i64)];
            *offset = self.out.bind(Prim::IntArith(int, op), &args).into();
        }
    }

    fn renamed(&self, prim: Prim, index: usize) -> Prim {
        match prim {
            Prim::LocalLoad(local) => Prim::LocalLoad(self.locals[local][index]),
            Prim::LocalSet(local) => Prim::LocalSet(self.locals[local][index]),
            Prim::ProjectValue(from, slot) => Prim::ProjectValue(from, self.slots[slot][index]),
            _ => prim,
        }
    }

    /// What stands for a primitive on one word of a vector. It changes the operands to suit.
    fn piece(&mut self, prim: Prim, index: usize, args: &mut Vec<Simple>) -> Prim {
        let (prim, position, int, scale) = match prim {
            Prim::Marker(Marker::Opaque(_)) => return Prim::Marker(Marker::Opaque(WORD)),
            Prim::Marker(Marker::Invalid(_)) => return Prim::Marker(Marker::Invalid(WORD)),
            Prim::Marker(Marker::OptimisedOut(_)) => {
                return Prim::Marker(Marker::OptimisedOut(WORD));
            }
            Prim::Unbox(_) => {
                args.push(Simple::Int(8 * index as i64));
                return Prim::BufferLoad(Buffer::Bytes, Width::W64);
            }
            Prim::Flat(FlatOp::Load(word, _, mutability)) => {
                return Prim::Flat(FlatOp::Load(word + index as u32, Number::Int64, mutability));
            }
            Prim::Flat(FlatOp::Set(word, _)) => {
                return Prim::Flat(FlatOp::Set(word + index as u32, Number::Int64));
            }
            Prim::BufferLoad(buffer, _) => {
                (Prim::BufferLoad(buffer, Width::W64), 1, IntKind::Tagged, 1)
            }
            Prim::BufferSet(buffer, _) => {
                (Prim::BufferSet(buffer, Width::W64), 1, IntKind::Tagged, 1)
            }
            Prim::Flat(FlatOp::PackedLoad(element, _)) => (
                Prim::BufferLoad(Buffer::Bytes, Width::W64),
                1,
                IntKind::Tagged,
                element.bytes(),
            ),
            Prim::Flat(FlatOp::PackedSet(element, _)) => (
                Prim::BufferSet(Buffer::Bytes, Width::W64),
                1,
                IntKind::Tagged,
                element.bytes(),
            ),
            Prim::Raw(RawOp::Peek(_)) => (Prim::Raw(RawOp::Peek(WORD)), 0, IntKind::Nativeint, 1),
            Prim::Raw(RawOp::Poke(_)) => (Prim::Raw(RawOp::Poke(WORD)), 0, IntKind::Nativeint, 1),
            Prim::Raw(RawOp::ReadOffset(_, mutability)) => (
                Prim::Raw(RawOp::ReadOffset(WORD, mutability)),
                1,
                IntKind::Int64,
                1,
            ),
            Prim::Raw(RawOp::WriteOffset(_)) => {
                (Prim::Raw(RawOp::WriteOffset(WORD)), 1, IntKind::Int64, 1)
            }
            _ => return self.renamed(prim, index),
        };
        self.offset(int, &mut args[position], scale, index);
        prim
    }
}

//! Translates `let rec` on values, which allocates placeholders and later overwrites them.
//!
//! A block is allocated with its final tag and filled by stores. A function, before OCaml 5.2, is
//! a closure that forwards its arguments through a cell. Otherwise the runtime does it.

use hashbrown::HashMap;
use windrow_ir::{
    Body, BodyBuilder, Callee, Destination, ExternId, FieldKind, Kind, Mutability, Prim, Simple,
    tag,
};

use super::translate::{Origin, Translator};
use crate::MAX_ARGUMENTS;
use crate::instruction::Pc;
use crate::layout::Set;

/// The final tag of each placeholder, by the instruction that allocates it.
pub(super) type Shapes = HashMap<Pc, u8>;

fn cell_of(set: Set) -> Prim {
    Prim::ProjectValue(set.function_slot(0), set.value_slot(0))
}

pub(super) fn forwarder(set: Set, arity: u32) -> Body {
    let mut builder = BodyBuilder::new((0..=arity).map(|_| Kind::Value));
    let mut operands: Vec<Simple> = builder
        .params(Body::ENTRY)
        .iter()
        .map(|&param| param.into())
        .collect();
    let closure = &mut operands[arity as usize];
    let cell = builder.bind(cell_of(set), &[*closure]).into();
    *closure = builder
        .bind(
            Prim::BlockLoad(0, FieldKind::Value, Mutability::Mutable),
            &[cell],
        )
        .into();
    builder.call(Callee::UnknownArity, &operands, Destination::Tail);
    builder.finish()
}

impl Translator<'_> {
    pub(super) fn forwarder(&mut self, pc: Pc) -> Simple {
        let cell = self.bind(Prim::MakeBlock(0, Mutability::Mutable), &[Simple::UNIT]);
        let closure = self
            .builder
            .closures(self.layout.set_at(pc).closures(), &[cell]);
        self.mark(closure.into(), Origin::Forwarder(pc))
    }

    pub(super) fn dummy(&mut self, pc: Pc, allocate: ExternId, size: Simple) -> Simple {
        let fields = match size {
            Simple::Int(size) if (1..=MAX_ARGUMENTS as i64).contains(&size) => size as usize,
            _ => return self.call(allocate, &mut [size]),
        };
        let dummy = match self.shapes.get(&pc) {
            Some(&tag) => {
                let blank = if tag == tag::DOUBLE_ARRAY {
                    Simple::float(0.0)
                } else {
                    Simple::UNIT
                };
                self.bind(
                    Prim::MakeBlock(tag, Mutability::Mutable),
                    &vec![blank; fields],
                )
            }
            None => self.call(allocate, &mut [size]),
        };
        self.mark(
            dummy,
            Origin::Dummy {
                pc,
                size: fields as u32,
            },
        )
    }

    pub(super) fn update(&mut self, overwrite: ExternId, dummy: Simple, value: Simple) -> Simple {
        match (self.origin(dummy), self.origin(value)) {
            (Origin::Forwarder(pc), _) => {
                let cell = self.bind(cell_of(self.layout.set_at(pc)), &[dummy]);
                self.bind(Prim::BlockSet(0, FieldKind::Value), &[cell, value]);
            }
            // The collector would act on an unfilled block with one of the runtime's own tags.
            (Origin::Dummy { pc, size: expected }, Origin::Block { tag, size })
                if size == expected && (tag < tag::FORCING || tag == tag::DOUBLE_ARRAY) =>
            {
                self.shapes.insert(pc, tag);
                let kind = if tag == tag::DOUBLE_ARRAY {
                    FieldKind::Float
                } else {
                    FieldKind::Value
                };
                for at in 0..size {
                    let field = self.bind(Prim::BlockLoad(at, kind, Mutability::Mutable), &[value]);
                    self.bind(Prim::BlockSet(at, kind), &[dummy, field]);
                }
            }
            _ => drop(self.call(overwrite, &mut [dummy, value])),
        }
        Simple::UNIT
    }
}

//! Atomics, regions and the rest of the runtime's state, for one thread.

use super::heap::{Attempt, Data, Heap, Value};
use super::machine::Machine;
use super::{FaultCause, Origin};
use crate::{
    AtomicOp, Buffer, FieldKind, IntKind, IntOp, Marker, Mutability, Prim, RuntimeOp, Simple, fold,
    tag,
};

pub(super) struct State {
    pub(super) null: Value,
    /// All that `calloc` has given.
    pub(super) memory: Value,
    thread: Value,
    /// What each open region holds. A region's name is its depth, and 0 names the heap.
    regions: Vec<Vec<Value>>,
}

impl State {
    pub(super) fn new(heap: &mut Heap) -> Self {
        let null = Data::block(tag::NULL, Mutability::Immutable, Vec::new());
        Self {
            null: heap.allocate(Origin::Outside, null),
            memory: heap.allocate(Origin::Outside, Data::Flat(Vec::new())),
            thread: Value::UNIT,
            regions: Vec::new(),
        }
    }

    pub(super) fn roots(&self) -> impl Iterator<Item = Value> {
        let local = self.regions.iter().flatten().copied();
        local.chain([self.null, self.memory, self.thread])
    }
}

impl Machine<'_, '_> {
    pub(super) fn atomic(&mut self, op: AtomicOp) -> Attempt<Value> {
        let (heap, args) = (&mut self.heap, &self.passed);
        let index = heap.int(args[1])?;
        let old = heap.load(args[0], index, FieldKind::Value)?;
        let combined = |op| {
            let operands = [Simple::Int(heap.int(old)?), Simple::Int(heap.int(args[2])?)];
            let result = fold(Prim::IntArith(IntKind::Tagged, op), &operands);
            result
                .map(Value::constant)
                .ok_or(FaultCause::DivisionByZero)
        };
        let (new, result) = match op {
            AtomicOp::Load => return Ok(old),
            AtomicOp::Set => (args[2], Value::UNIT),
            AtomicOp::Exchange => (args[2], old),
            AtomicOp::FetchAdd => (combined(IntOp::Add)?, old),
            AtomicOp::Arith(op) => (combined(op.into())?, Value::UNIT),
            AtomicOp::CompareAndSet | AtomicOp::CompareExchange => {
                let is_same = old.inspected()? == args[2].inspected()?;
                let truth = Value::Int(is_same.into());
                (
                    if is_same { args[3] } else { old },
                    if op == AtomicOp::CompareAndSet {
                        truth
                    } else {
                        old
                    },
                )
            }
        };
        heap.store(args[0], index, FieldKind::Value, new)?;
        Ok(result)
    }

    pub(super) fn runtime(&mut self, op: RuntimeOp, a: Value) -> Attempt<Value> {
        let is_int = matches!(a, Value::Int(_));
        let truth = match op {
            RuntimeOp::Duplicate if is_int => return Ok(a),
            RuntimeOp::Duplicate => return self.duplicate_with_flat_part(a),
            RuntimeOp::Null => return Ok(self.state.null),
            RuntimeOp::TlsGet => return Ok(self.state.thread),
            RuntimeOp::TlsSet => {
                self.state.thread = a;
                return Ok(Value::UNIT);
            }
            RuntimeOp::CpuRelax => return Ok(Value::UNIT),
            RuntimeOp::IsNull => a.inspected()? == self.state.null,
            RuntimeOp::IsBoxedFloat => !is_int && self.heap.tag(a)? == tag::DOUBLE,
            RuntimeOp::IsFlatFloatArray => self.heap.tag(a)? == tag::DOUBLE_ARRAY,
            RuntimeOp::ProbeIsEnabled => match self.heap.buffer(Buffer::Bytes, a)? {
                [low, high, ..] => low | high != 0,
                _ => return Err(self.heap.confusion("a semaphore of two bytes", a)),
            },
        };
        Ok(Value::Int(truth.into()))
    }

    fn duplicate_with_flat_part(&mut self, original: Value) -> Attempt<Value> {
        let copy = self.duplicate(original)?;
        if let Some((flat, position)) = self.heap.flat_part(copy) {
            let bytes = self.heap.bytes_mut(flat).to_vec();
            let flat = self.heap.allocate(Origin::String, Data::Flat(bytes));
            self.heap
                .store(copy, position as i64, FieldKind::Value, flat)?;
        }
        Ok(copy)
    }

    /// The position of a region among the open ones, unless it is the heap.
    fn region(&self, name: Value) -> Attempt<Option<usize>> {
        match usize::try_from(self.heap.int(name)?) {
            Ok(depth) if depth <= self.state.regions.len() => Ok(depth.checked_sub(1)),
            _ => Err(self.heap.confusion("an open region", name)),
        }
    }

    pub(super) fn marker(&mut self, marker: Marker, a: Value, b: Value) -> Attempt<Value> {
        Ok(match marker {
            Marker::Opaque(_) => a,
            Marker::Invalid(_) => return Err(FaultCause::ReachedInvalid),
            Marker::OptimisedOut(kind) => Value::Poison(kind),
            Marker::EnterInlined => Value::UNIT,
            Marker::BeginRegion(_) => {
                self.state.regions.push(Vec::new());
                Value::Int(self.state.regions.len() as i64)
            }
            Marker::EndRegion(_) => {
                let first = self.region(a)?.unwrap_or(self.state.regions.len());
                for local in self.state.regions.drain(first..).flatten() {
                    if let Some(data) = self.heap.data_mut(local) {
                        *data = Data::Free;
                    }
                }
                Value::UNIT
            }
            Marker::InRegion => {
                // A pass may have made it static.
                let is_static = matches!(self.heap.origin(a), Origin::Symbol(_));
                if let Some(region) = self.region(b)?.filter(|_| !is_static) {
                    self.state.regions[region].push(a);
                }
                a
            }
        })
    }
}

//! Rebuilds a binding: drops it, unboxes it, or keeps it with what the analysis has learnt.

use windrow_analysis::{Builtin, Decisions, Representation, Unboxed};
use windrow_ir::{
    ArrayKind, Binding, ClosureFunction, ClosureSet, Comparison, Effects, FieldKind, Kind, Marker,
    Mutability, Number, Prim, SetId, Simple,
};
use windrow_rules::Node;

use super::body::{Rebuilder, Value};
use super::static_closure;
use crate::Transformation;
use crate::copy::Operands;

/// A block's new fields: those that its layout keeps, with poison for any that is never read.
pub(super) fn block_fields(
    decisions: &Decisions,
    block: Node,
    kind: Kind,
    fields: impl Iterator<Item = Simple>,
) -> Operands {
    let layout = decisions.layout(block);
    let mut kept: Operands = (fields.enumerate())
        .filter(|&(position, _)| layout.is_none_or(|layout| layout.contains(position)))
        .map(
            |(position, field)| match decisions.analysis().is_field_used(block, position as u32) {
                true => field,
                false => Simple::Poison(kind),
            },
        )
        .collect();
    // A block on the heap cannot be empty.
    if kept.is_empty() {
        kept.push(Simple::Poison(kind));
    }
    kept
}

impl<'a> Rebuilder<'a> {
    pub(super) fn binding(&mut self, binding: &Binding) -> Value<'a> {
        let (node, args) = (self.node(binding.var), &self.old[binding.args]);
        let kind = self.old.vars[binding.var];
        let nodes = self.analysis.nodes();
        let is_needed = match binding.prim {
            Prim::BlockSet(..) | Prim::ArraySet(_) => self.analysis.is_store_used(node),
            Prim::GlobalInit(symbol) => self.analysis.is_used(nodes.symbol(symbol)),
            // Keeps are placed afresh.
            Prim::LocalSet(local) if self.keepers.contains(local) => false,
            Prim::LocalSet(local) => self.analysis.is_used(nodes.local(self.id, local)),
            prim => self.analysis.is_used(node) || prim.effects() == Effects::Arbitrary,
        };
        if !is_needed {
            self.counts.note(Transformation::RemovedBinding);
            if matches!(binding.prim, Prim::MakeBlock(..)) {
                self.garbage.replace(&mut self.out);
            }
            let is_store = binding.prim.effects() == Effects::Arbitrary;
            return if is_store {
                Value::Single(Simple::UNIT)
            } else {
                Value::Gone
            };
        }
        self.garbage.note(binding.prim);
        // Local allocations go to the heap.
        if binding.prim == Prim::Marker(Marker::InRegion) {
            return self.value(args[0]);
        }
        if let Some(value) = self.on_unboxed(binding.prim, kind, args) {
            return value;
        }
        let new = match binding.prim {
            // The closure may have become static, and lost its slot.
            Prim::ProjectFunction(from, to) if from == to => return self.value(args[0]),
            Prim::MakeBlock(..) | Prim::MakeClosures(_)
                if let Representation::Fields(unboxed) = self.decisions.representation(node) =>
            {
                return self.unbox(node, binding.prim, unboxed, args);
            }
            Prim::MakeBlock(tag, mutability) => {
                let fields = args.iter().map(|&arg| self.single(arg));
                let fields = block_fields(self.decisions, node, self.old.kind_of(args[0]), fields);
                self.counts.add(
                    Transformation::ShrunkBlock,
                    (fields.len() < args.len()).into(),
                );
                // Later passes share immutable blocks, so one whose address matters stays mutable.
                let mutability =
                    match self.decisions.is_immutable(node) && self.decisions.is_shareable(node) {
                        true => Mutability::Immutable,
                        false => mutability,
                    };
                self.out.bind(Prim::MakeBlock(tag, mutability), &fields)
            }
            Prim::MakeClosures(set) => return self.closures(node, set, args),
            Prim::ArrayLoad(ArrayKind::Generic)
                if self.decisions.is_flat_float_array(self.node(args[0])) =>
            {
                let load = Prim::ArrayLoad(ArrayKind::Of(FieldKind::Float));
                let float = self.out.bind(load, &self.singles(args));
                self.out.bind(Prim::Box(Number::Float), &[float.into()])
            }
            Prim::ArraySet(ArrayKind::Generic)
                if self.decisions.is_flat_float_array(self.node(args[0])) =>
            {
                let mut args = self.singles(args);
                args[2] = self.out.bind(Prim::Unbox(Number::Float), &args[2..]).into();
                self.out
                    .bind(Prim::ArraySet(ArrayKind::Of(FieldKind::Float)), &args)
            }
            prim => {
                let refined = self.refine(prim, node, args);
                self.counts
                    .add(Transformation::RefinedPrimitive, (refined != prim).into());
                self.out.bind_as(kind, refined, self.singles(args))
            }
        };
        Value::Single(new.into())
    }

    /// Adds what bytecode forgot: mutability, integer fields and array kinds.
    fn refine(&self, prim: Prim, result: Node, args: &[Simple]) -> Prim {
        let decisions = self.decisions;
        let base = || self.node(args[0]);
        let loaded = |field| match field {
            FieldKind::Value if decisions.is_only(result, Builtin::Int) => FieldKind::Immediate,
            field => field,
        };
        let stored = |field, position, value| match field {
            FieldKind::Value
                if decisions.is_only(self.node(value), Builtin::Int)
                    && decisions.holds_only_integers(base(), position) =>
            {
                FieldKind::Immediate
            }
            field => field,
        };
        let element = |array, element: Node| match array {
            ArrayKind::Generic if decisions.is_never_float(element) => Some(FieldKind::Value),
            ArrayKind::Generic => None,
            ArrayKind::Of(field) => Some(field),
        };
        match prim {
            Prim::BlockLoad(position, field, mutability) => {
                let is_immutable = decisions.is_field_immutable(base(), position);
                let mutability = if is_immutable {
                    Mutability::Immutable
                } else {
                    mutability
                };
                Prim::BlockLoad(
                    decisions.position(base(), position),
                    loaded(field),
                    mutability,
                )
            }
            Prim::BlockSet(position, field) => {
                let field = stored(field, Some(position), args[1]);
                Prim::BlockSet(decisions.position(base(), position), field)
            }
            Prim::ArrayLoad(array) => element(array, result)
                .map_or(prim, |field| Prim::ArrayLoad(ArrayKind::Of(loaded(field)))),
            Prim::ArraySet(array) => element(array, self.node(args[2])).map_or(prim, |field| {
                Prim::ArraySet(ArrayKind::Of(stored(field, None, args[2])))
            }),
            _ => prim,
        }
    }

    fn unbox(
        &mut self,
        node: Node,
        prim: Prim,
        unboxed: &'a Unboxed,
        args: &[Simple],
    ) -> Value<'a> {
        self.counts.note(Transformation::UnboxedAllocation);
        let start = self.fields.len();
        for (position, &arg) in args.iter().enumerate() {
            let is_used = match prim {
                Prim::MakeClosures(_) => self
                    .analysis
                    .is_used(self.analysis.set_part(node, 1 + position)),
                _ => self.analysis.is_field_used(node, position as u32),
            };
            if unboxed.field(position).is_some() {
                let poison = Simple::Poison(self.old.kind_of(arg));
                self.fields
                    .push(if is_used { self.single(arg) } else { poison });
            }
        }
        Value::Fields(unboxed, start)
    }

    /// The result of reading an unboxed allocation. A read that makes no sense for it is in an
    /// arm that cannot run, as a GADT's can be, and gives poison.
    fn on_unboxed(&self, prim: Prim, kind: Kind, args: &[Simple]) -> Option<Value<'a>> {
        let unboxed = |&arg: &Simple| match self.value(arg) {
            Value::Fields(unboxed, start) => Some((unboxed, start)),
            _ => None,
        };
        if let Prim::IntTest(_, comparison, _) = prim {
            args.iter().find_map(unboxed)?;
            return Some(Value::Single(Simple::boolean(comparison == Comparison::Ne)));
        }
        let (shape, start) = unboxed(args.first()?)?;
        let field = |index: Option<usize>| match index.filter(|&index| shape.kinds()[index] == kind)
        {
            Some(index) => self.fields[start + index],
            None => Simple::Poison(kind),
        };
        Some(Value::Single(match prim {
            Prim::BlockLoad(position, ..) => field(shape.field(position as usize)),
            Prim::ProjectValue(_, slot) => field(shape.slot(slot)),
            Prim::ProjectFunction(..) => return Some(Value::Fields(shape, start)),
            Prim::IsInt => Simple::boolean(false),
            Prim::GetTag | Prim::ObjTag => Simple::Int(shape.tag().into()),
            _ => return None,
        }))
    }

    fn closures(&mut self, first: Node, set: SetId, captured: &[Simple]) -> Value<'a> {
        let old = &self.old.sets[set];
        let (mut set, mut values) = (ClosureSet::default(), Operands::new());
        for (index, function) in old.functions.iter().enumerate() {
            let member = self.analysis.set_part(first, index);
            if self.analysis.is_used(member) {
                let code = function
                    .code
                    .filter(|_| self.decisions.is_called_indirectly(member));
                set.functions.push(ClosureFunction { code, ..*function });
            }
        }
        for (index, (&slot, &value)) in old.values.iter().zip(captured).enumerate() {
            if self
                .analysis
                .is_used(self.analysis.set_part(first, old.functions.len() + index))
            {
                set.values.push(slot);
                values.push(self.single(value));
            }
        }
        self.counts
            .add(Transformation::RemovedSlot, captured.len() - values.len());
        if let ([function], []) = (&set.functions[..], &values[..])
            && self.decisions.is_shareable(first)
        {
            self.counts.note(Transformation::LiftedConstant);
            return Value::Single(static_closure(self.program, function.code).into());
        }
        Value::Single(self.out.closures(set, &values).into())
    }
}

//! The primitives that reading bytecode never gives: `fast-paths` and other front ends make them.

use windrow_ir::{
    BigarrayOp, Binding, Effects, FlatOp, Kind, Marker, Prim, RawOp, RuntimeOp, Simple,
};
use windrow_rules::Node;

use super::Walk;
use crate::{Access, Builtin};

impl<'a> Walk<'a> {
    pub(super) fn low_level(&mut self, binding: &Binding, args: &'a [Simple]) {
        let (result, guard) = (self.var(binding.var), self.guard);
        let scalar = Builtin::scalar(self.body.vars[binding.var]);
        let source = match binding.prim {
            Prim::Flat(FlatOp::MakeMixed(tag, mutability)) => {
                let is_value = |&&arg: &&Simple| self.body.kind_of(arg) == Kind::Value;
                let (values, numbers) = args.split_at(args.iter().take_while(is_value).count());
                let fields: Vec<_> = self.nodes(values).chain([Builtin::String.node()]).collect();
                self.out
                    .block(self.context, result, tag, mutability, fields.into_iter());
                self.need_all(result, numbers);
                // The flat part is found by the block's size, so the layout must stay.
                return self.read(result, Access::Whole, binding.var.into());
            }
            Prim::Flat(FlatOp::Load(..))
            | Prim::Raw(RawOp::Header)
            | Prim::Runtime(
                RuntimeOp::IsNull | RuntimeOp::IsBoxedFloat | RuntimeOp::IsFlatFloatArray,
            ) => {
                self.inspect(result, Access::Whole, args[0]);
                scalar
            }
            Prim::Flat(FlatOp::Set(..)) => {
                self.inspect(guard, Access::Whole, args[0]);
                self.needs(guard, args[1]);
                scalar
            }
            Prim::Bigarray(BigarrayOp::Load(element)) if element.is_complex() => {
                self.need_all(result, args);
                return self.out.graph.any_source(result);
            }
            Prim::Bigarray(BigarrayOp::Set(element)) => {
                self.need_all(guard, args);
                if element.is_complex() {
                    let number = self.node(args[2]);
                    (self.out.graph).propagate(guard, Builtin::Inspected.node(), number);
                }
                scalar
            }
            Prim::Flat(FlatOp::MakePacked(_)) => {
                self.need_all(result, args);
                Builtin::String
            }
            Prim::Bigarray(_)
            | Prim::Flat(FlatOp::PackedLength(_) | FlatOp::PackedLoad(..))
            | Prim::Runtime(RuntimeOp::ProbeIsEnabled) => {
                self.need_all(result, args);
                scalar
            }
            Prim::Flat(FlatOp::PackedSet(..))
            | Prim::Raw(RawOp::Peek(_) | RawOp::Poke(_))
            | Prim::Runtime(RuntimeOp::CpuRelax)
            | Prim::Marker(Marker::BeginRegion(_) | Marker::EndRegion(_) | Marker::EnterInlined) => {
                self.need_all(guard, args);
                scalar
            }
            Prim::Marker(Marker::OptimisedOut(_) | Marker::Invalid(_)) => Builtin::Poison,
            Prim::Marker(Marker::InRegion) => {
                let allocation = self.node(args[0]);
                return self.out.graph.alias(result, allocation);
            }
            // The rest reach fields in ways that are not followed.
            prim => {
                let is_kept = prim.effects() == Effects::Arbitrary;
                let user = if is_kept { guard } else { result };
                self.nodes(args)
                    .for_each(|arg| self.out.graph.opaque_use(user, arg));
                return self.out.graph.any_source(result);
            }
        };
        self.out.graph.alias(result, source.node());
    }

    fn need_all(&mut self, to: Node, operands: &[Simple]) {
        operands.iter().for_each(|&operand| self.needs(to, operand));
    }
}

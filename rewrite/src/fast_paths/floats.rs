//! Reads and writes an array that may be flat without a box, where the element is only a float.
//!
//! Such a box would also be a safe point that neither ocamlrun nor ocamlopt has.

use windrow_ir::{
    ArrayKind, Binding, Body, BodyBuilder, EntitySet, FieldKind, Kind, Number, Prim, Role,
    RuntimeOp, SecondaryMap, Simple, Span, Var,
};

use crate::copy::Copier;

const FLAT: ArrayKind = ArrayKind::Of(FieldKind::Float);
const BOXED: ArrayKind = ArrayKind::Of(FieldKind::Value);

/// A body's floats that go into or come out of arrays of any kind.
#[derive(Default)]
pub(super) struct Floats {
    /// The elements that are only ever unboxed.
    read: EntitySet<Var>,
    /// What each box of a float holds.
    contents: SecondaryMap<Var, Option<Simple>>,
    pub(super) accesses: usize,
}

impl Floats {
    pub(super) fn new(body: &Body) -> Self {
        let mut floats = Self::default();
        let is_generic = |it: &Binding| {
            matches!(
                it.prim,
                Prim::ArrayLoad(ArrayKind::Generic) | Prim::ArraySet(ArrayKind::Generic)
            )
        };
        if !body.bindings().iter().any(is_generic) {
            return floats;
        }
        let (keepers, mut unboxed, mut needs_box) =
            (body.keepers(), EntitySet::new(), EntitySet::new());
        let vars = |list: Span<Simple>| {
            body[list]
                .iter()
                .filter_map(|operand: &Simple| operand.var())
        };
        for binding in body.bindings() {
            match binding.prim {
                Prim::Box(Number::Float) => {
                    floats.contents[binding.var] = Some(body[binding.args][0])
                }
                Prim::Unbox(Number::Float) => {
                    vars(binding.args).for_each(|var| _ = unboxed.insert(var))
                }
                Prim::LocalSet(local) if keepers.contains(local) => {}
                _ => vars(binding.args).for_each(|var| _ = needs_box.insert(var)),
            }
        }
        let operands = body.conts.values().flat_map(|cont| vars(cont.operands));
        operands.for_each(|var| _ = needs_box.insert(var));
        for binding in body.bindings().iter().filter(|it| is_generic(it)) {
            if unboxed.contains(binding.var) && !needs_box.contains(binding.var) {
                floats.read.insert(binding.var);
            }
            floats.accesses += usize::from(
                floats.read.contains(binding.var) || floats.stored(body, binding).is_some(),
            );
        }
        floats
    }

    fn stored(&self, body: &Body, binding: &Binding) -> Option<Simple> {
        (binding.prim == Prim::ArraySet(ArrayKind::Generic))
            .then(|| self.contents[body[binding.args][2].var()?])?
    }

    /// Copies a binding, with a path of its own for a flat array if it is such an access.
    pub(super) fn copy(&self, copier: &mut Copier, out: &mut BodyBuilder, binding: &Binding) {
        let (old, stored) = (&copier.old[binding.args], self.stored(copier.old, binding));
        let args = copier.operands(old);
        let is_read = |operand: &Simple| operand.var().is_some_and(|var| self.read.contains(var));
        if old.iter().any(is_read) {
            // The element's variable stands for its contents, and there is no box to keep.
            let is_unbox = matches!(binding.prim, Prim::Unbox(_));
            return copier.define(binding.var, if is_unbox { args[0] } else { Simple::UNIT });
        }
        if stored.is_none() && !self.read.contains(binding.var) {
            copier.binding(out, binding);
            return;
        }
        out.stamp(copier.stamp(binding));
        let (flat, other) = (out.declare(Role::Normal, []), out.declare(Role::Cold, []));
        let join = out.declare(Role::Normal, stored.is_none().then_some(Kind::FLOAT));
        let is_flat = out.bind(Prim::Runtime(RuntimeOp::IsFlatFloatArray), &args[..1]);
        out.branch(is_flat.into(), flat, other);
        out.start(flat);
        if let Some(contents) = stored {
            out.bind(
                Prim::ArraySet(FLAT),
                &[args[0], args[1], copier.operand(contents)],
            );
            out.jump(join, &[], None);
            out.start(other);
            out.bind(Prim::ArraySet(BOXED), &args);
            out.jump(join, &[], None);
        } else {
            let float = out.bind(Prim::ArrayLoad(FLAT), &args);
            out.jump(join, &[float.into()], None);
            out.start(other);
            let element = out.bind(Prim::ArrayLoad(BOXED), &args).into();
            // A match on a GADT may still decide that it is no float, and never read it.
            let [boxed, unread] = [(); 2].map(|()| out.declare(Role::Cold, []));
            let is_float = out.bind(Prim::Runtime(RuntimeOp::IsBoxedFloat), &[element]);
            out.branch(is_float.into(), boxed, unread);
            out.start(boxed);
            let float = out.bind(Prim::Unbox(Number::Float), &[element]);
            out.jump(join, &[float.into()], None);
            out.start(unread);
            out.jump(join, &[Simple::float(0.0)], None);
        }
        out.start(join);
        copier.define(
            binding.var,
            out.params(join)
                .first()
                .map_or(Simple::UNIT, |&it| it.into()),
        );
    }
}

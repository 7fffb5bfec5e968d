//! Rewrites a body with the constants and globals that the scan has chosen.

use windrow_ir::{Body, BodyBuilder, ClosureSet, CodeId, EntityRef, Prim, Simple, Var};

use super::Lifter;
use crate::copy::{Copier, Operands};
use crate::values::Known;

impl Lifter {
    pub(super) fn rewrite(&self, id: CodeId, old: &Body) -> Body {
        let known = &self.known[id.index()];
        let (mut copier, mut out) = Copier::whole(old);
        let keepers = old.keepers();
        let known_of = |operand: Simple| {
            operand
                .var()
                .map_or(Known::Nothing, |var| known[var.index()])
        };
        for cont in old.reverse_postorder() {
            copier.start(&mut out, cont);
            for &param in &old[old.conts[cont].params] {
                if let Known::Constant(constant) = known[param.index()] {
                    copier.define(param, constant);
                }
                self.initialise(&mut out, id, param, copier.operand(param.into()));
            }
            for binding in &old[old.conts[cont].bindings] {
                // A slot's value may have been found only after this body was scanned.
                let known = match binding.prim {
                    Prim::ProjectValue(_, slot) if self.is_removed(slot) => {
                        self.values.value_slots[slot]
                    }
                    Prim::ProjectFunction(_, to)
                        if let closure @ Known::Constant(_) = self.values.function_slots[to] =>
                    {
                        closure
                    }
                    _ => known[binding.var.index()],
                };
                let is_projection =
                    matches!(binding.prim, Prim::ProjectValue(_, slot) if self.is_removed(slot));
                out.stamp(copier.stamp(binding));
                let value = match (known, binding.prim) {
                    (Known::Constant(constant), _) => constant,
                    (Known::Object(object), _)
                        if (is_projection || self.homes[&object].code != id)
                            && let Some(global) = self.global(object) =>
                    {
                        out.bind(Prim::GlobalLoad(global), &[]).into()
                    }
                    // A global outlives any keep.
                    (_, Prim::LocalSet(local))
                        if keepers.contains(local)
                            && self.has_global(known_of(old[binding.args][0])) =>
                    {
                        Simple::UNIT
                    }
                    (_, Prim::MakeClosures(set)) => {
                        let slots = old.sets[set].values.iter().zip(&old[binding.args]);
                        let kept = slots.filter(|&(&slot, _)| !self.is_removed(slot));
                        let (values, captured): (_, Operands) = kept
                            .map(|(&slot, &value)| (slot, copier.operand(value)))
                            .unzip();
                        let functions = old.sets[set].functions.clone();
                        out.closures(ClosureSet { functions, values }, &captured)
                            .into()
                    }
                    _ => copier.binding(&mut out, binding).into(),
                };
                copier.define(binding.var, value);
                self.initialise(&mut out, id, binding.var, value);
            }
            copier.terminator(&mut out, cont);
        }
        copier.finish(out)
    }

    fn has_global(&self, known: Known) -> bool {
        matches!(known, Known::Object(object) if self.global(object).is_some())
    }

    fn initialise(&self, out: &mut BodyBuilder, id: CodeId, var: Var, value: Simple) {
        for &(object, global) in self.globals.get(&(id, var)).into_iter().flatten() {
            let value = match self.homes[&object].sibling {
                Some((from, to)) => out.bind(Prim::ProjectFunction(from, to), &[value]).into(),
                None => value,
            };
            out.bind(Prim::GlobalInit(global), &[value]);
        }
    }
}

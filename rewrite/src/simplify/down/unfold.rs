//! Inlines only the arm that known arguments select, even of a recursive function.
//!
//! That runs an interpreter of constant data, such as that of format strings, at compile time.

use windrow_ir::{
    Body, Callee, CodeId, Effects, EntityRef, EntitySet, Prim, Simple, StaticData, Terminator,
    fold_portably,
};

use super::{Site, Walker};
use crate::copy::Operands;
use crate::simplify::cost;
use crate::simplify::draft::select;
use crate::simplify::outline::Outline;

/// How deeply unfolded bodies may nest, and so how long a constant chain may be.
const DEPTH_LIMIT: u32 = 60;
const LONGEST_CHAIN: usize = 24;

impl<'a> Walker<'a> {
    /// The body to walk in place of a call, if its arguments leave little of it.
    pub(super) fn unfolding(
        &self,
        target: CodeId,
        operands: &[Simple],
        site: Site,
    ) -> Option<(&'a Body, &'a Outline, u32)> {
        let shared = self.shared;
        let is_known = |&it: &Simple| it.var().is_none() || self.is_pointer(it);
        if !shared.can_afford(site.heat)
            || site.depth >= DEPTH_LIMIT
            || !operands.iter().any(is_known)
        {
            return None;
        }
        let (body, outline) = match shared.unlooped.get(&target) {
            Some((body, outline)) => (body, outline),
            None => (
                &shared.program.codes.get(target)?.body,
                shared.outline(target)?,
            ),
        };
        if outline.size > cost::UNFOLDED_FROM || !self.may_inline(target, outline, site) {
            return None;
        }
        let size = self.residue(target, body, outline, operands)?;
        (size <= cost::UNFOLDED_TO.min(self.room)).then_some((body, outline, size))
    }

    fn is_short_chain(&self, mut operand: Simple) -> bool {
        for _ in 0..LONGEST_CHAIN {
            match self.data(operand) {
                Some(StaticData::Block(_, _, fields)) if let Some(&last) = fields.last() => {
                    operand = last
                }
                _ => return true,
            }
        }
        false
    }

    /// The size of what is left, if the arguments decide a switch or take apart a new closure, and
    /// each recursive call is on a known part of one of them.
    fn residue(
        &self,
        target: CodeId,
        body: &Body,
        outline: &Outline,
        operands: &[Simple],
    ) -> Option<u32> {
        // These are the caller's operands.
        let mut values = vec![None; body.vars.len()];
        (body.params().iter().zip(operands))
            .for_each(|(param, &it)| values[param.index()] = Some(it));
        let (mut reached, mut is_part) = (EntitySet::new(), EntitySet::new());
        let (mut size, mut gains) = (0, false);
        reached.insert(Body::ENTRY);
        for &cont in &outline.order {
            if !reached.contains(cont) {
                continue;
            }
            let data = &body.conts[cont];
            let value = |values: &[Option<Simple>], it: Simple| {
                it.var().map_or(Some(it), |var| values[var.index()])
            };
            for binding in &body[data.bindings] {
                let args: Option<Operands> = body[binding.args]
                    .iter()
                    .map(|&it| value(&values, it))
                    .collect();
                let args = args.filter(|_| binding.prim.effects() == Effects::None);
                let result = args.and_then(|args| match binding.prim {
                    Prim::ProjectValue(_, slot) => {
                        self.captured(args[0], slot).inspect(|_| gains = true)
                    }
                    Prim::BlockLoad(..) if !self.is_short_chain(args[0]) => None,
                    prim => fold_portably(prim, &args).or_else(|| self.known_result(prim, &args)),
                });
                values[binding.var.index()] = result;
                match result {
                    Some(part)
                        if matches!(binding.prim, Prim::BlockLoad(..))
                            && (part.var().is_none() || self.is_pointer(part)) =>
                    {
                        is_part.insert(binding.var);
                    }
                    Some(_) => {}
                    None => size += cost::primitive(binding.prim, binding.args.len()),
                }
            }
            let passed = &body[data.operands];
            let chosen = match data.terminator {
                Terminator::Switch(cases, default) => match value(&values, passed[0]) {
                    Some(Simple::Int(n)) => Some(select(&body[cases], default, Some(n))),
                    Some(other) if self.is_pointer(other) => Some(default),
                    _ => None,
                },
                Terminator::Call(Callee::Direct(callee), _)
                    if callee == target
                        && !passed
                            .iter()
                            .any(|it| it.var().is_some_and(|var| is_part.contains(var))) =>
                {
                    return None;
                }
                _ => None,
            };
            match chosen {
                Some(arm) => {
                    gains = true;
                    arm.into_iter().for_each(|arm| _ = reached.insert(arm));
                }
                None => {
                    size += cost::terminator(data);
                    body.successors(cont)
                        .for_each(|next| _ = reached.insert(next));
                }
            }
            if size > cost::UNFOLDED_TO {
                return None;
            }
        }
        gains.then_some(size)
    }
}

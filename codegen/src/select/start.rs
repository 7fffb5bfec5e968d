//! The start of a function, which its self tail calls turn into a loop.

use windrow_ir::{Body, Callee, Cont, Destination, Effects, EntityRef, Simple, Terminator};

use super::{Form, Selector, class};
use crate::cfg::{Label, Operand, Operands};

/// A base case is copied only if it and its test each have at most so many bindings.
const LONGEST_BASE_CASE: usize = 4;

impl Selector<'_> {
    /// Binds the parameters. Those that a self tail call changes become the loop's.
    pub(super) fn start_function(&mut self, order: &[Cont], mut params: Operands) {
        let body = self.body;
        let (mut changed, mut needs_frame) = (None::<Vec<bool>>, false);
        for data in order.iter().map(|&cont| &body.conts[cont]) {
            needs_frame |= matches!(data.terminator, Terminator::Call(_, Destination::Cont(_)));
            if data.terminator == Terminator::Call(Callee::Direct(self.id), Destination::Tail) {
                let changed = changed.get_or_insert_with(|| vec![false; params.len()]);
                for (index, &arg) in body[data.operands].iter().enumerate() {
                    changed[index] |= arg != Simple::Var(body.params()[index]);
                }
            }
        }
        if let Some(changed) = changed {
            if let Some(base_case) = self.base_case().filter(|_| needs_frame) {
                self.bind_parameters(&params);
                self.try_base_case(base_case);
            }
            let carried = || (0..changed.len()).filter(|&index| changed[index]);
            let header = self
                .out
                .block(carried().map(|index| class(body.vars[body.params()[index]])));
            self.out.jump(
                header,
                &carried().map(|index| params[index]).collect::<Operands>(),
            );
            self.out.start(header);
            for (index, param) in carried().zip(self.out.cfg[header].params()) {
                params[index] = Operand::Var(param);
            }
            self.restart = Some((header, changed));
        }
        self.bind_parameters(&params);
    }

    fn bind_parameters(&mut self, params: &[Operand]) {
        for (&var, &param) in self.body.params().iter().zip(params) {
            self.known[var.index()].operand = param;
            self.set_form(var, Form::Plain);
        }
    }

    /// A short arm that returns, of a harmless test with which the function starts.
    fn base_case(&self) -> Option<Cont> {
        let body = self.body;
        let is_short = |cont| self.schedule.bindings(body, cont).len() <= LONGEST_BASE_CASE;
        let entry = &body.conts[Body::ENTRY];
        let is_test = matches!(entry.terminator, Terminator::Switch(..))
            && body.successors(Body::ENTRY).count() == 2
            && body[entry.bindings]
                .iter()
                .all(|binding| binding.prim.effects() == Effects::None);
        let returns = |&arm: &Cont| body.conts[arm].terminator == Terminator::Return;
        let mut arms = body.successors(Body::ENTRY).filter(returns);
        arms.find(|&arm| is_test && is_short(Body::ENTRY) && is_short(arm))
    }

    /// The loop makes its frame before it starts, so a copy of the base case goes before that.
    /// Half of the calls that walk a tree end there.
    fn try_base_case(&mut self, base_case: Cont) {
        let (copy, otherwise) = (self.out.block([]), self.out.block([]));
        let arms: Vec<(Cont, Label)> = self
            .body
            .successors(Body::ENTRY)
            .map(|arm| (arm, self.label(arm)))
            .collect();
        for &(arm, _) in &arms {
            self.places[arm.index()].label = Some(if arm == base_case { copy } else { otherwise });
        }
        self.continuation(Body::ENTRY);
        self.continuation(base_case);
        for (arm, label) in arms {
            self.places[arm.index()].label = Some(label);
        }
        self.out.start(otherwise);
    }
}

//! Simplifies a call: makes it direct, and then a loop, the callee's body or a specialised call.

use windrow_ir::{Callee, CodeId, Destination, EntityRef, ExternId, Kind, Prim, Role, Simple};

use super::{Onward, Site, Walker};
use crate::Transformation;
use crate::copy::Operands;
use crate::simplify::cost::{Candidate, Heat};
use crate::simplify::draft::Exit;
use crate::simplify::outline::Outline;
use crate::simplify::partial::is_curried;

/// How deeply inlined bodies may nest.
const DEPTH_LIMIT: u32 = 8;

impl Walker<'_> {
    pub(super) fn call(&mut self, callee: Callee, operands: Operands, site: Site) {
        let is_done = match callee {
            Callee::Direct(target) => return self.direct(target, &operands, site),
            Callee::KnownArity | Callee::UnknownArity => self.indirect(callee, &operands, site),
            Callee::C(function) => self.comparison(function, &operands, site),
            Callee::Method(_) | Callee::Effect(_) => None,
        };
        if is_done.is_none() {
            self.leave(callee, &operands, site);
        }
    }

    /// Emits a call.
    fn leave(&mut self, callee: Callee, operands: &[Simple], site: Site) {
        self.memory.call();
        let destination = match site.onward {
            Onward::Tail => Destination::Tail,
            Onward::Never => Destination::Never,
            Onward::Alone(target) => Destination::Cont(self.edge(target, &[], None)),
            Onward::Target(target) => {
                let next = self.draft.declare(Role::Normal);
                self.end(Exit::Call(callee, Destination::Cont(next)), operands);
                let results = self.follow(next, site.results);
                return self.jump(target, &results, None);
            }
        };
        self.end(Exit::Call(callee, destination), operands);
    }

    /// Polymorphic comparison of what are known to be numbers of one kind.
    fn comparison(&mut self, function: ExternId, operands: &[Simple], site: Site) -> Option<()> {
        let (intrinsic, &[a, b]) = (self.shared.intrinsics[function]?, operands) else {
            return None;
        };
        let number = self
            .boxed_number(a)
            .filter(|&number| self.boxed_number(b) == Some(number));
        let kind = number
            .map(Kind::Naked)
            .or((self.is_integer(a) && self.is_integer(b)).then_some(Kind::Value))?;
        let prim = intrinsic.on_numbers(kind)?;
        let mut args = [a, b].map(|arg| {
            number.map_or(arg, |number| {
                self.primitive(kind, Prim::Unbox(number), &mut [arg])
            })
        });
        let result = self.primitive(Kind::Value, prim, &mut args);
        self.note(Transformation::RefinedPrimitive);
        self.deliver(&[result], site.onward);
        Some(())
    }

    fn indirect(&mut self, callee: Callee, operands: &[Simple], site: Site) -> Option<()> {
        let (&closure, arguments) = operands.split_last()?;
        let target = self.code(closure)?;
        let code = &self.shared.program.codes[target];
        let arity = code.arguments().len();
        // A call that does not fit the code is in an arm that cannot run.
        let fits = if callee == Callee::KnownArity {
            let kinds = code.arguments().iter().map(|&param| code.body.vars[param]);
            let returns = site.onward == Onward::Never || code.results == site.results;
            returns
                && kinds.eq(arguments
                    .iter()
                    .map(|&argument| self.draft.kind_of(argument)))
        } else {
            is_curried(code) && arity > 0
        };
        let (own, rest) = fits.then(|| arguments.split_at(arguments.len().min(arity)))?;
        let own: Operands = own
            .iter()
            .copied()
            .chain(code.takes_closure.then_some(closure))
            .collect();
        if arguments.len() < arity {
            let set = self
                .shared
                .partials
                .get(&(target, arguments.len()))?
                .clone();
            self.note(Transformation::PartialApplication);
            let partial = self.closures(set, &own);
            self.deliver(&[partial], site.onward);
            return Some(());
        }
        self.note(Transformation::DirectCall);
        if rest.is_empty() {
            self.direct(target, &own, site);
            return Some(());
        }
        let (returned, stamp) = (self.targets.len(), self.stamp);
        self.targets.push(Default::default());
        self.direct(
            target,
            &own,
            Site {
                onward: Onward::Alone(returned),
                results: &[Kind::Value],
                ..site
            },
        );
        let function = self.enter(returned, &[Kind::Value], false);
        self.targets.pop();
        self.stamp = stamp;
        if let Some(function) = function {
            self.call(
                callee,
                rest.iter().chain(&function).copied().collect(),
                site,
            );
        }
        Some(())
    }

    fn direct(&mut self, mut target: CodeId, operands: &[Simple], site: Site) {
        let shared = self.shared;
        let whole = shared
            .outline(target)
            .filter(|outline| self.should_inline(target, outline, operands, site));
        let chosen = match whole {
            Some(outline) => Some((&shared.program.codes[target].body, outline, outline.size)),
            None => self.unfolding(target, operands, site),
        };
        if let Some((body, outline, size)) = chosen {
            self.note(whole.map_or(Transformation::Unfolded, |_| Transformation::Inlined));
            self.room = self.room.saturating_sub(size + 1);
            let onward = match site.onward {
                Onward::Alone(target) => Onward::Target(target),
                onward => onward,
            };
            let code = &shared.program.codes[target];
            let site = Site {
                onward,
                results: &code.results,
                depth: site.depth + 1,
                ..site
            };
            return self.body(body, outline, operands, site);
        }
        // Top-level code runs once, but a function that it hands to another may be the whole program.
        let is_top_level = shared.program.units[shared.program.codes[self.id].unit].init == self.id;
        if target.index() < shared.program.codes.len() && (site.heat > Heat::Cold || is_top_level) {
            target = self.specialise(target, operands);
        }
        match self.restart {
            Some(restart) if target == self.id && site.onward == Onward::Tail => {
                self.note(Transformation::Looped);
                self.jump(restart, operands, None);
            }
            _ => self.leave(Callee::Direct(target), operands, site),
        }
    }

    pub(super) fn may_inline(&self, target: CodeId, outline: &Outline, site: Site) -> bool {
        outline.may_be_copied
            && self.shared.program.codes[target].zero_alloc.is_none()
            && target != self.id
            && !(outline.may_linger && site.precedes_keeps)
            && !(outline.shows_in_backtraces && site.onward != Onward::Tail)
    }

    fn should_inline(
        &self,
        target: CodeId,
        outline: &Outline,
        operands: &[Simple],
        site: Site,
    ) -> bool {
        if outline.is_recursive
            || site.depth >= DEPTH_LIMIT
            || !self.may_inline(target, outline, site)
        {
            return false;
        }
        let mut candidate = Candidate {
            size: outline.size,
            operands: operands.len(),
            heat: site.heat,
            is_only_call: site.depth == 0 && self.shared.mentions[target] == 1,
            is_slow: outline.loops.exist() || outline.calls,
            has_room: self.shared.is_roomy && !outline.loops.exist(),
            removed: 0,
            known_callees: 0,
        };
        for (&operand, savings) in operands.iter().zip(&outline.savings) {
            if operand.var().is_none() {
                candidate.removed += savings.if_constant;
            } else if self.is_pointer(operand) {
                candidate.removed += savings.if_allocation;
            }
            candidate.known_callees += u32::from(savings.is_called && self.code(operand).is_some());
        }
        candidate.is_free() && (site.depth == 0 || self.room > 0)
            || outline.size <= self.room && candidate.is_worth_inlining()
    }
}

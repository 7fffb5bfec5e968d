//! What the simplifier needs to know of a body before it walks it, or decides to inline it.

use windrow_ir::graph::Loops;
use windrow_ir::{
    Body, Callee, CodeId, Cont, Destination, Effects, EntityRef, EntitySet, Local, Prim, RaiseKind,
    Role, SecondaryMap, Simple, Terminator, Trap,
};

use super::cost;
use super::references::{self, Reference};
use super::shared::Shared;
use crate::copy::hides_frame;
use crate::values::initialises_global;

#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    /// How many continuations lead here.
    pub(super) predecessors: u32,
    /// Whether it is marked so, or can only end by raising.
    pub(super) is_cold: bool,
    /// The innermost handler, if only explicit raises can reach it.
    pub(super) demoted_handler: Option<Cont>,
    /// Whether it is such a handler.
    pub(super) is_demoted: bool,
}

/// How much work on a parameter would go, if the argument were known.
#[derive(Clone, Copy, Default)]
pub(super) struct Savings {
    pub(super) if_constant: u32,
    pub(super) if_allocation: u32,
    pub(super) is_called: bool,
}

pub(super) struct Outline {
    pub(super) order: Vec<Cont>,
    pub(super) loops: Loops,
    pub(super) places: Vec<Place>,
    pub(super) size: u32,
    pub(super) savings: Vec<Savings>,
    /// Whether it makes a call other than on the way to an exception, or last of all.
    pub(super) calls: bool,
    /// Whether a backtrace may be taken while it runs.
    pub(super) shows_in_backtraces: bool,
    pub(super) is_recursive: bool,
    pub(super) has_self_tail_call: bool,
    pub(super) may_be_copied: bool,
    pub(super) references: Vec<Reference>,
    keepers: EntitySet<Local>,
    pub(super) has_keeps: bool,
    /// Whether it may go on working, and never return. Its caller's keeps would not be reached.
    pub(super) may_linger: bool,
}

impl Outline {
    /// There is none if some loop has two entries, as no OCaml program's does.
    pub(super) fn new(shared: &Shared, id: CodeId, body: &Body) -> Option<Self> {
        let order = body.reverse_postorder();
        let mut outline = Self {
            loops: Loops::of(body, &order)?,
            places: vec![Place::default(); body.conts.len()],
            size: 0,
            savings: vec![Savings::default(); body.params().len()],
            calls: false,
            shows_in_backtraces: hides_frame(shared.program, body),
            is_recursive: false,
            has_self_tail_call: false,
            may_be_copied: !initialises_global(body),
            references: Vec::new(),
            keepers: body.keepers(),
            has_keeps: false,
            may_linger: false,
            order,
        };
        let mut has_handlers = false;
        let mut last_predecessor = vec![None; body.conts.len()];
        for at in (0..outline.order.len()).rev() {
            let cont = outline.order[at];
            let continuation = &body.conts[cont];
            let mut leads_to_cold = true;
            for next in body.successors(cont).map(EntityRef::index) {
                leads_to_cold &= outline.places[next].is_cold;
                outline.places[next].predecessors +=
                    u32::from(last_predecessor[next].replace(cont) != Some(cont));
            }
            let returns = matches!(
                continuation.terminator,
                Terminator::Return | Terminator::Call(_, Destination::Tail)
            );
            outline.places[cont.index()].is_cold =
                continuation.role == Role::Cold || leads_to_cold && !returns;
            outline.calls |= matches!(
                continuation.terminator,
                Terminator::Call(_, Destination::Cont(_))
            ) && !outline.places[cont.index()].is_cold;

            has_handlers |= continuation.role == Role::Handler;
            let is_brief = |callee| matches!(callee, Callee::Direct(target) if shared.outline(target).is_some_and(|it| !it.may_linger && !it.calls));
            outline.may_linger |= outline.loops.exist()
                || outline.places[cont.index()].is_cold
                    && matches!(continuation.terminator, Terminator::Call(callee, _) if !is_brief(callee));
            if let Terminator::Call(Callee::Direct(target), destination) = continuation.terminator
                && target == id
            {
                (outline.is_recursive, outline.may_linger) = (true, true);
                outline.has_self_tail_call |= destination == Destination::Tail;
            }
            outline.measure(body, cont);
        }
        let handlers = if has_handlers {
            body.handlers(&outline.order)
        } else {
            SecondaryMap::new()
        };
        if has_handlers && !outline.shows_in_backtraces {
            let is_traced =
                shared.observers.reads_backtraces && !shared.program.locations.is_empty();
            outline.demote(body, &handlers, is_traced);
        }
        outline.references = references::find(shared, body, &outline, &handlers);
        Some(outline)
    }

    /// Whether another walk would find work that this body's shape promises.
    pub(super) fn promises_more(&self) -> bool {
        self.has_self_tail_call
            || !self.references.is_empty()
            || self.places.iter().any(|place| place.is_demoted)
    }

    pub(super) fn is_keep(&self, prim: Prim) -> bool {
        matches!(prim, Prim::LocalSet(local) if self.keepers.contains(local))
    }

    /// The parameters are the first variables.
    fn saving(&mut self, operand: Simple) -> Option<&mut Savings> {
        self.savings.get_mut(operand.var()?.index())
    }

    fn measure(&mut self, body: &Body, cont: Cont) {
        let continuation = &body.conts[cont];
        for binding in &body[continuation.bindings] {
            if self.is_keep(binding.prim) {
                self.has_keeps = true;
                continue;
            }
            let args = &body[binding.args];
            self.size += cost::primitive(binding.prim, args.len());
            for &arg in args {
                let Some(saving) = self.saving(arg) else {
                    continue;
                };
                match binding.prim {
                    Prim::BlockLoad(..)
                    | Prim::ProjectValue(..)
                    | Prim::Unbox(_)
                    | Prim::ArrayLength
                    | Prim::GetTag
                    | Prim::IsInt => {
                        saving.if_allocation += 2;
                        saving.if_constant += 1;
                    }
                    prim if prim.effects() == Effects::None => saving.if_constant += 1,
                    _ => {}
                }
            }
        }
        self.size += cost::terminator(continuation);
        if let Some(saving) = body[continuation.operands]
            .last()
            .and_then(|&last| self.saving(last))
        {
            match continuation.terminator {
                Terminator::Switch(cases, _) => {
                    saving.if_constant += 4 * cases.len() as u32;
                    saving.if_allocation += 4;
                }
                Terminator::Call(Callee::KnownArity | Callee::UnknownArity, _) => {
                    saving.is_called = true
                }
                _ => {}
            }
        }
    }

    /// Any call, allocation or poll may raise, so only a handler over none of them can go. Where
    /// raises are traced, a jump would leave an earlier exception's backtrace in place.
    fn demote(
        &mut self,
        body: &Body,
        handlers: &SecondaryMap<Cont, Option<Cont>>,
        is_traced: bool,
    ) {
        for &cont in &self.order {
            let continuation = &body.conts[cont];
            self.places[cont.index()].is_demoted = continuation.role == Role::Handler;
        }
        for &cont in &self.order {
            let continuation = &body.conts[cont];
            let may_raise = self.loops.is_header(cont)
                || is_traced
                    && matches!(
                        continuation.terminator,
                        Terminator::Raise(RaiseKind::Regular | RaiseKind::Reraise)
                    )
                || matches!(
                    continuation.terminator,
                    Terminator::Call(..) | Terminator::Jump(_, Some(Trap::Push(_)))
                )
                || body[continuation.bindings]
                    .iter()
                    .any(|binding| binding.prim.is_safepoint());
            if let Some(handler) = handlers[cont].filter(|_| may_raise) {
                self.places[handler.index()].is_demoted = false;
            }
        }
        for &cont in &self.order {
            let handler = handlers[cont].filter(|handler| self.places[handler.index()].is_demoted);
            self.places[cont.index()].demoted_handler = handler;
        }
    }
}

//! The stretches of a body into which no pass may put a safe point.
//!
//! A *section* runs from a mutable load to a store, with no safe point between them. No signal
//! handler, finaliser or thread of the same domain can run there, and programs rely on that: OCaml
//! 4's `Atomic` is such code. A call of OCaml code, a return and a loop's header each end one.

use windrow_ir::{
    Body, Callee, Coeffects, Cont, Effects, EntitySet, Prim, SecondaryMap, Terminator,
};

/// What a step means for sections.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Event {
    Load,
    Store,
    SafePoint,
    Nothing,
}

impl Event {
    pub(crate) fn of(prim: Prim) -> Self {
        match (prim.effects(), prim.coeffects()) {
            _ if matches!(
                prim,
                Prim::LocalLoad(_) | Prim::LocalSet(_) | Prim::GlobalInit(_) | Prim::Marker(_)
            ) =>
            {
                Self::Nothing
            }
            // A load that may box its result seldom does.
            (Effects::None | Effects::Generative, Coeffects::Mutable) => Self::Load,
            _ if prim.is_safepoint() => Self::SafePoint,
            (Effects::Arbitrary, Coeffects::Mutable) => Self::Load,
            (Effects::Arbitrary, Coeffects::None) => Self::Store,
            _ => Self::Nothing,
        }
    }

    /// Most C functions run no handler, even if they allocate.
    pub(crate) fn of_call(callee: Callee) -> Self {
        match callee {
            Callee::C(_) => Self::Nothing,
            _ => Self::SafePoint,
        }
    }
}

/// The points of a body that lie inside a section on some path.
#[derive(Default)]
pub(crate) struct Sections {
    /// For each continuation, whether the point before each of its events does.
    inside: SecondaryMap<Cont, Vec<bool>>,
}

impl Sections {
    pub(crate) fn of(body: &Body, order: &[Cont]) -> Self {
        let events = |cont: Cont| {
            let last = match body.conts[cont].terminator {
                Terminator::Call(callee, _) => Event::of_call(callee),
                _ => Event::Nothing,
            };
            let bindings = body[body.conts[cont].bindings].iter();
            bindings
                .map(|binding| Event::of(binding.prim))
                .chain([last])
                .collect()
        };
        Self::new(order, |cont| body.successors(cont), events)
    }

    /// Takes a reverse postorder, and each continuation's events, that of its terminator last.
    pub(crate) fn new<I: Iterator<Item = Cont>>(
        order: &[Cont],
        successors: impl Fn(Cont) -> I,
        events: impl Fn(Cont) -> Vec<Event>,
    ) -> Self {
        let step = |holds: bool, event: Event, wanted: Event| {
            event == wanted || holds && event != Event::SafePoint
        };
        let mut inside = SecondaryMap::<Cont, Vec<bool>>::new();
        let [mut follows_load, mut leads_to_store] = [(); 2].map(|()| EntitySet::new());
        let (mut seen, mut headers) = (EntitySet::new(), EntitySet::new());
        for &cont in order {
            seen.insert(cont);
            let earlier = successors(cont).filter(|&next| seen.contains(next));
            earlier.for_each(|next| _ = headers.insert(next));
        }
        for &cont in order {
            let mut is_open = follows_load.contains(cont) && !headers.contains(cont);
            for event in events(cont) {
                inside[cont].push(is_open);
                is_open = step(is_open, event, Event::Load);
            }
            successors(cont)
                .filter(|_| is_open)
                .for_each(|next| _ = follows_load.insert(next));
        }
        for &cont in order.iter().rev() {
            let mut stores = successors(cont).any(|next| leads_to_store.contains(next));
            for (point, event) in inside[cont].iter_mut().zip(events(cont)).rev() {
                stores = step(stores, event, Event::Store);
                *point &= stores;
            }
            if stores && !headers.contains(cont) {
                leads_to_store.insert(cont);
            }
        }
        Self { inside }
    }

    /// Whether the point before the event at this index is inside a section.
    pub(crate) fn contains(&self, cont: Cont, at: usize) -> bool {
        self.inside[cont].get(at) == Some(&true)
    }
}

//! The zero-alloc check: which functions can allocate, on the way to each of their outcomes.

pub(crate) mod roots;

use hashbrown::HashMap;
use windrow_ir::{
    Body, Callee, CodeId, Cont, Convention, Destination, Effects, EntitySet, ExternId,
    KnownCallees, LocationId, Prim, Program, RaiseKind, SecondaryMap, Terminator, ZeroAlloc,
};

/// What a function does at one step on the way to an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// It calls the function of the next step.
    Calls(CodeId),
    /// It runs this primitive.
    Allocates(Prim),
    /// It calls a C function that is not declared `noalloc`.
    CallsC(ExternId),
    /// It calls a closure or a method whose code is not known.
    CallsUnknown,
    /// It uses effect handlers.
    SwitchesStacks,
    /// It is assumed not to allocate, but not strictly, and this path raises or never ends.
    IsOnlyAssumed,
}

/// One link of the chain from a checked function to an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AllocationStep {
    /// The function.
    pub code: CodeId,
    /// Where in it.
    pub location: Option<LocationId>,
    /// What it does there.
    pub action: Action,
}

/// Where a path from a function's entry can get to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Returns,
    /// `raise_notrace` is control flow, and not an error.
    Jumps,
    Raises,
    /// Any point, even one from which it never ends.
    Anywhere,
}

/// The worst of some paths.
#[derive(Clone, Copy, Default)]
enum Paths {
    #[default]
    None,
    Clean,
    /// For a call, the outcome is the callee's.
    Allocating(AllocationStep, Outcome),
}

impl Paths {
    fn rank(self) -> u8 {
        match self {
            Self::None => 0,
            Self::Clean => 1,
            Self::Allocating(..) => 2,
        }
    }

    /// Says whether it got worse. The first step found stays, so that no chain of them is a cycle.
    fn join(&mut self, other: Self) -> bool {
        let is_worse = other.rank() > self.rank();
        if is_worse {
            *self = other;
        }
        is_worse
    }

    fn then(self, next: Self) -> Self {
        match (self, next) {
            (Self::Clean, _) | (_, Self::None) => next,
            _ => self,
        }
    }
}

/// The paths to each [`Outcome`].
type Summary = [Paths; 4];

const OUTCOMES: [Outcome; 4] = [
    Outcome::Returns,
    Outcome::Jumps,
    Outcome::Raises,
    Outcome::Anywhere,
];

struct Checker<'a> {
    program: &'a Program,
    known: &'a KnownCallees,
    summaries: SecondaryMap<CodeId, Summary>,
}

/// Checks each function that asks for it, as it now stands. Gives a chain for each that fails,
/// which starts in that function. An indirect call fails unless its callees are `known`.
pub fn check_zero_alloc(program: &Program, known: &KnownCallees) -> Vec<Vec<AllocationStep>> {
    let checked = program
        .codes
        .iter()
        .filter_map(|(id, code)| match code.zero_alloc? {
            ZeroAlloc::Check { strict } => Some((id, strict)),
            ZeroAlloc::Assume { .. } => None,
        });
    let checked: Vec<_> = checked.collect();
    let mut checker = Checker {
        program,
        known,
        summaries: SecondaryMap::new(),
    };
    checker.summarise_from(checked.iter().map(|it| it.0));
    let failure = |&(id, strict): &(CodeId, bool)| {
        let counted = if strict {
            &OUTCOMES[..]
        } else {
            &OUTCOMES[..2]
        };
        counted
            .iter()
            .map(|&outcome| checker.chain(id, outcome))
            .find(|chain| !chain.is_empty())
    };
    checked.iter().filter_map(failure).collect()
}

impl<'a> Checker<'a> {
    /// All the code that a continuation's terminator can run, if it is a call of known code.
    fn callees(&self, id: CodeId, cont: Cont) -> Option<&'a [CodeId]> {
        match &self.program.codes[id].body.conts[cont].terminator {
            Terminator::Call(Callee::Direct(callee), _) => Some(std::slice::from_ref(callee)),
            _ => self.known.get(id, cont),
        }
    }

    fn summarise_from(&mut self, roots: impl Iterator<Item = CodeId>) {
        let (mut work, mut waiting) = (roots.collect::<Vec<_>>(), EntitySet::new());
        work.iter().for_each(|&id| _ = waiting.insert(id));
        let mut callers = HashMap::<CodeId, Vec<CodeId>>::new();
        let mut next = 0;
        while let Some(&id) = work.get(next) {
            for cont in self.program.codes[id].body.conts.keys() {
                for &callee in self.callees(id, cont).unwrap_or_default() {
                    callers.entry(callee).or_default().push(id);
                    work.extend(waiting.insert(callee).then_some(callee));
                }
            }
            next += 1;
        }
        let mut is_waiting = SecondaryMap::with_default(true);
        while let Some(id) = work.pop() {
            is_waiting[id] = false;
            let new = self.summarise(id);
            let old = self.summaries[id].iter_mut();
            if old
                .zip(new)
                .fold(false, |changed, (old, new)| old.join(new) | changed)
            {
                let callers = callers.get(&id).into_iter().flatten();
                work.extend(
                    callers.filter(|&&caller| !std::mem::replace(&mut is_waiting[caller], true)),
                );
            }
        }
    }

    fn chain(&self, code: CodeId, outcome: Outcome) -> Vec<AllocationStep> {
        let link = |code: CodeId, outcome: Outcome| match self.summaries[code][outcome as usize] {
            Paths::Allocating(step, outcome) => Some((step, outcome)),
            _ => None,
        };
        let next = |&(step, outcome): &(AllocationStep, Outcome)| match step.action {
            Action::Calls(callee) => link(callee, outcome),
            _ => None,
        };
        std::iter::successors(link(code, outcome), next)
            .map(|link| link.0)
            .collect()
    }

    /// What a call adds to the paths that reach it.
    fn call(&self, code: CodeId, cont: Cont, callee: Callee) -> Summary {
        let location = self.program.codes[code].body.conts[cont].location;
        let step = |action, outcome| {
            Paths::Allocating(
                AllocationStep {
                    code,
                    location,
                    action,
                },
                outcome,
            )
        };
        if let Some(callees) = self.callees(code, cont) {
            return OUTCOMES.map(|outcome| {
                let mut worst = Paths::None;
                for &callee in callees {
                    worst.join(match self.summaries[callee][outcome as usize] {
                        Paths::Allocating(..) => step(Action::Calls(callee), outcome),
                        other => other,
                    });
                }
                worst
            });
        }
        let action = match callee {
            Callee::C(function)
                if self.program.externs[function].convention == Convention::NoAlloc =>
            {
                return [Paths::Clean, Paths::None, Paths::None, Paths::Clean];
            }
            Callee::C(function) => Action::CallsC(function),
            Callee::Effect(_) => Action::SwitchesStacks,
            _ => Action::CallsUnknown,
        };
        // What unknown code raises is taken for an error, or no message could be formatted.
        let allocating = step(action, Outcome::Anywhere);
        [allocating, Paths::None, allocating, allocating]
    }

    fn summarise(&self, id: CodeId) -> Summary {
        let code = &self.program.codes[id];
        if let Some(ZeroAlloc::Assume {
            strict,
            never_returns,
        }) = code.zero_alloc
        {
            let step = AllocationStep {
                code: id,
                location: code.location,
                action: Action::IsOnlyAssumed,
            };
            let failing = if strict {
                Paths::Clean
            } else {
                Paths::Allocating(step, Outcome::Anywhere)
            };
            let returning = if never_returns {
                Paths::None
            } else {
                Paths::Clean
            };
            return [returning, Paths::None, failing, failing];
        }
        let order = code.body.reverse_postorder();
        let handlers = code.body.handlers(&order);
        let (mut summary, mut entries) = (Summary::default(), SecondaryMap::<Cont, Paths>::new());
        entries[Body::ENTRY] = Paths::Clean;
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &cont in &order {
                let (here, onward) = self.continuation(id, cont, entries[cont]);
                let data = &code.body.conts[cont];
                for (outcome, paths) in OUTCOMES.into_iter().zip(onward) {
                    match (outcome, handlers[cont], data.terminator) {
                        (Outcome::Jumps | Outcome::Raises, Some(handler), _) => {
                            // A signal handler can raise at any point.
                            has_changed |=
                                entries[handler].join(paths) | entries[handler].join(here);
                        }
                        (
                            Outcome::Returns,
                            _,
                            Terminator::Return | Terminator::Call(_, Destination::Tail),
                        )
                        | (Outcome::Jumps | Outcome::Raises | Outcome::Anywhere, ..) => {
                            summary[outcome as usize].join(paths);
                        }
                        (Outcome::Returns, ..) => {
                            for next in code.body.successors(cont) {
                                has_changed |= entries[next].join(paths);
                            }
                        }
                    }
                }
            }
        }
        summary
    }

    /// The paths to a continuation's terminator, and those out of it.
    fn continuation(&self, id: CodeId, cont: Cont, entry: Paths) -> (Paths, Summary) {
        let body = &self.program.codes[id].body;
        let data = &body.conts[cont];
        let allocation = body[data.bindings]
            .iter()
            .find(|it| it.prim.effects() == Effects::Generative);
        let here = entry.then(allocation.map_or(Paths::Clean, |binding| {
            let (location, action) = (
                binding.location.or(data.location),
                Action::Allocates(binding.prim),
            );
            Paths::Allocating(
                AllocationStep {
                    code: id,
                    location,
                    action,
                },
                Outcome::Anywhere,
            )
        }));
        let only = |outcome| {
            OUTCOMES.map(|it| {
                if it == outcome {
                    Paths::Clean
                } else {
                    Paths::None
                }
            })
        };
        let mut onward = match data.terminator {
            Terminator::Call(callee, _) => self.call(id, cont, callee),
            Terminator::Raise(RaiseKind::NoTrace) => only(Outcome::Jumps),
            Terminator::Raise(_) => only(Outcome::Raises),
            Terminator::Jump(..) | Terminator::Switch(..) | Terminator::Return => {
                only(Outcome::Returns)
            }
            Terminator::Invalid => Summary::default(),
        };
        onward[Outcome::Anywhere as usize].join(Paths::Clean);
        (here, onward.map(|paths| here.then(paths)))
    }
}

//! Which definitions do something when they are evaluated, so that they cannot simply go.

use windrow_bytecode::typed::{Effect, Head, Kind, Reach, Role, What};
use windrow_ir::{EntityRef, SecondaryMap};

use super::index::{Id, Index};

/// Passes the greatest of some marks from items to those that depend on them.
pub(super) struct Spread<T> {
    dependents: Vec<Vec<usize>>,
    pending: Vec<(usize, T)>,
}

impl<T: Copy + Ord> Spread<T> {
    pub(super) fn new(size: usize) -> Self {
        Self {
            dependents: vec![Vec::new(); size],
            pending: Vec::new(),
        }
    }

    pub(super) fn mark(&mut self, at: usize, mark: T) {
        self.pending.push((at, mark));
    }

    pub(super) fn pass(&mut self, from: usize, to: usize) {
        self.dependents[from].push(to);
    }

    pub(super) fn finish(mut self) -> Vec<Option<T>> {
        let mut marks = vec![None; self.dependents.len()];
        while let Some((at, mark)) = self.pending.pop() {
            if marks[at] < Some(mark) {
                marks[at] = Some(mark);
                self.pending
                    .extend(self.dependents[at].iter().map(|&next| (next, mark)));
            }
        }
        marks
    }
}

/// What evaluating an item does, and what any code inside it may ever do.
fn now(id: Id) -> usize {
    2 * id.index()
}

fn ever(id: Id) -> usize {
    2 * id.index() + 1
}

/// For a functor, it is what applying it does. Inline tests do not count.
pub(super) fn of(
    index: &Index,
    is_inline_test: &SecondaryMap<Id, bool>,
) -> SecondaryMap<Id, Option<Effect>> {
    let mut spread = Spread::new(2 * index.entries.len());
    for (id, entry) in &index.entries {
        spread.pass(now(id), ever(id));
        index.providers[id]
            .iter()
            .for_each(|&provider| spread.pass(ever(provider), ever(id)));
        if entry.item.kind == Kind::External {
            spread.mark(ever(id), Effect::Unknown);
        }
        if let Some(parent) = entry.parent.filter(|_| !is_inline_test[id]) {
            spread.pass(ever(id), ever(parent));
            let waits = match entry.item.kind {
                Kind::Value { arity } => arity > 0,
                Kind::Delayed { is_argument } => !is_argument,
                Kind::Module(module) => module.is_functor,
                Kind::Method | Kind::Class => true,
                _ => false,
            };
            if !waits {
                spread.pass(now(id), now(parent));
            }
        }
        entry
            .uses
            .iter()
            .for_each(|it| add_use(index, &mut spread, id, &it.what));
    }
    let (marks, mut effects) = (spread.finish(), SecondaryMap::new());
    index
        .entries
        .keys()
        .for_each(|id| effects[id] = marks[now(id)]);
    effects
}

fn add_use(index: &Index, spread: &mut Spread<Effect>, id: Id, what: &What) {
    let entry = &index.entries[id];
    match what {
        What::Effect(effect) => spread.mark(now(id), *effect),
        What::Value(target, role) => {
            let is_partial = |call| match index.callee(id, call) {
                Some(callee) => entry.call(call).arguments.len() < index.entries[callee].arity(),
                None => entry.call(call).gives_function && entry.call(call).effect.is_none(),
            };
            let runs =
                matches!(*role, Role::Callee(call) | Role::Argument(call, _) if !is_partial(call));
            let mut is_known = false;
            for target in index.targets(id, target) {
                is_known |= index.entries[target].item.kind != Kind::Variable;
                spread.pass(ever(target), if runs { now(id) } else { ever(id) });
            }
            if let (Role::Callee(call), false) = (*role, is_known) {
                entry
                    .call(call)
                    .effect
                    .into_iter()
                    .for_each(|effect| spread.mark(now(id), effect));
            }
        }
        What::Path(path, Reach::Applied) => {
            let scopes = index
                .scopes
                .with_followed(index.scopes.resolve(&index.entries, id, path).scopes);
            let items = scopes.iter().flat_map(|&it| &index.scopes.all[it].items);
            let mut bodies = items
                .filter(|&&it| index.entries[it].is_definition())
                .peekable();
            let is_standard =
                matches!(&path.head, Head::Unit(unit) if unit.as_bytes().starts_with(b"Stdlib"));
            if bodies.peek().is_none() && !is_standard {
                spread.mark(now(id), Effect::Unknown);
            }
            bodies.for_each(|&body| spread.pass(now(body), now(id)));
        }
        _ => {}
    }
}

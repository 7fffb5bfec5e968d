//! What must stay. An item is live once its parent is and its own gate has opened, and then all that it mentions is needed.

use hashbrown::{HashMap, HashSet};
use windrow_bytecode::typed::{CallId, Effect, Kind, Reach, Role, Side, Target, What};
use windrow_ir::{EntitySet, Name, SecondaryMap};

use super::index::{Id, Index};
use super::roots::Roots;
use super::scopes::ScopeId;
use super::{Linked, Runs};

/// Whose needs count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum World {
    Programs,
    All,
}

enum Event<'a> {
    Open(Id),
    /// A value or parameter is mentioned, or a member of a family is built or read.
    Need(Id),
    /// A function is used other than by a call, so its type is fixed.
    Escape(Id),
    Name(ScopeId),
    Whole(ScopeId),
    Send(&'a Name),
}

pub(super) struct Liveness<'a> {
    index: &'a Index<'a>,
    roots: &'a Roots,
    world: World,
    runs: &'a Runs,
    pending: Vec<Event<'a>>,
    open: EntitySet<Id>,
    live: EntitySet<Id>,
    needed: EntitySet<Id>,
    escaping: EntitySet<Id>,
    named: EntitySet<ScopeId>,
    whole: EntitySet<ScopeId>,
    /// The innermost function around each item.
    functions: SecondaryMap<Id, Option<Id>>,
    unsent: HashMap<&'a Name, Vec<Id>>,
    /// The arms that wait for a family, and the parameters that are only passed on to a parameter.
    waiting: SecondaryMap<Id, Vec<Id>>,
    /// The calls that never happen, with their owners, and those that may.
    pub(super) dead_calls: SecondaryMap<Id, Vec<(Id, CallId)>>,
    pub(super) calls: SecondaryMap<Id, Vec<(Id, CallId)>>,
}

impl<'a> Liveness<'a> {
    pub(super) fn solve(index: &'a Index<'a>, roots: &'a Roots, world: World) -> Self {
        let mut this = Self {
            index,
            roots,
            world,
            runs: match world {
                World::Programs => &index.project.programs,
                World::All => &index.project.programs_and_tests,
            },
            pending: Vec::new(),
            open: EntitySet::new(),
            live: EntitySet::new(),
            needed: EntitySet::new(),
            escaping: EntitySet::new(),
            named: EntitySet::new(),
            whole: EntitySet::new(),
            functions: SecondaryMap::new(),
            unsent: HashMap::new(),
            waiting: SecondaryMap::new(),
            dead_calls: SecondaryMap::new(),
            calls: SecondaryMap::new(),
        };
        index.entries.keys().for_each(|id| this.start(id));
        for &id in &roots.public {
            if world == World::All || !index.entries[id].source.is_test {
                this.keep(id);
                this.pending.push(Event::Name(index.scopes.of(id)));
            }
        }
        index.required_outside.iter().for_each(|&id| this.keep(id));
        while let Some(event) = this.pending.pop() {
            this.handle(event);
        }
        this
    }

    pub(super) fn is_live(&self, id: Id) -> bool {
        self.live.contains(id)
    }

    pub(super) fn is_needed(&self, id: Id) -> bool {
        self.needed.contains(self.index.families.head(id))
    }

    pub(super) fn escapes(&self, id: Id) -> bool {
        self.escaping.contains(id)
    }

    fn is_linked(&self, id: Id) -> bool {
        let linked = self.index.entries[id].source.linked;
        linked == Linked::ByPrograms || (linked == Linked::ByTests && self.world == World::All)
    }

    fn keep(&mut self, id: Id) {
        self.pending
            .extend([Event::Need(id), Event::Escape(id), Event::Open(id)]);
    }

    /// Opens an item's gate, or notes what will.
    fn start(&mut self, id: Id) {
        let (index, roots) = (self.index, self.roots);
        let entry = &index.entries[id];
        let is_function =
            entry.arity() > 0 || matches!(entry.item.kind, Kind::Delayed { .. } | Kind::Method);
        self.functions[id] = is_function
            .then_some(id)
            .or(entry.parent.and_then(|it| self.functions[it]));
        if entry.source.is_test && self.world == World::Programs {
            return;
        }
        if roots.kept.contains(id) {
            self.keep(id);
        }
        if index.requirers[id]
            .iter()
            .any(|&it| index.entries[it].item.side != Side::Export)
        {
            self.pending.push(Event::Escape(id));
        }
        let is_open = match entry.item.kind {
            Kind::Module(module) => {
                let acts = roots.effects[id].is_some() && !module.is_functor;
                if entry.parent.is_none() && self.is_linked(id) && (acts || entry.source.is_main) {
                    self.pending.push(Event::Name(index.scopes.of(id)));
                }
                acts && entry.parent.is_some()
            }
            Kind::Value { arity } => {
                entry.item.side == Side::Requirement || (arity == 0 && roots.effects[id].is_some())
            }
            Kind::Variable | Kind::External | Kind::Parameter { .. } => false,
            Kind::Method => {
                self.unsent.entry(&entry.item.name).or_default().push(id);
                self.is_linked(id) && !self.runs.never_runs(&entry.item.span, &entry.item.name)
            }
            Kind::Statement if roots.is_inline_test[id] => {
                let mut uses = index
                    .subtree(id)
                    .flat_map(|it| index.entries[it].uses.iter().map(move |found| (it, found)));
                let tests_something = uses.any(|(it, found)| {
                    matches!(&found.what, What::Value(target, _) if index.targets(it, target).next().is_some())
                });
                if tests_something && self.world == World::All {
                    self.pending.push(Event::Name(index.scopes.of(id)));
                }
                self.world == World::All
            }
            Kind::Arm { .. } => {
                let families: HashSet<_> = self.constructors(id).collect();
                families
                    .iter()
                    .for_each(|&family| self.waiting[family].push(id));
                families.is_empty()
            }
            _ => true,
        };
        if is_open {
            self.pending.push(Event::Open(id));
        }
    }

    /// The families that must be built for an arm to be entered.
    fn constructors(&self, arm: Id) -> impl Iterator<Item = Id> + use<'a> {
        let index = self.index;
        index.entries[arm]
            .uses
            .iter()
            .filter_map(|it| match &it.what {
                What::Matches {
                    place,
                    is_alternative: false,
                } => match index.at(place) {
                    &[only] => Some(index.families.head(only)),
                    _ => None,
                },
                _ => None,
            })
    }

    fn handle(&mut self, event: Event<'a>) {
        let index = self.index;
        match event {
            Event::Open(id)
                if self.open.insert(id)
                    && index.entries[id].parent.is_none_or(|it| self.is_live(it)) =>
            {
                self.enliven(id)
            }
            Event::Need(id) if self.needed.insert(index.families.head(id)) => {
                self.pending.push(Event::Open(id));
                self.pending
                    .extend(index.providers[id].iter().copied().map(Event::Need));
                for waiter in std::mem::take(&mut self.waiting[index.families.head(id)]) {
                    match index.entries[waiter].item.kind {
                        Kind::Parameter { .. } => self.pending.push(Event::Need(waiter)),
                        _ if self.constructors(waiter).all(|it| self.is_needed(it)) => {
                            self.pending.push(Event::Open(waiter))
                        }
                        _ => {}
                    }
                }
            }
            Event::Escape(id) if self.escaping.insert(id) => {
                self.pending
                    .extend(index.providers[id].iter().copied().map(Event::Escape));
                self.pending
                    .extend(index.parameters(id).map(|it| Event::Need(it.1)));
            }
            Event::Name(scope) if self.named.insert(scope) => {
                let scope = &index.scopes.all[scope];
                self.pending.extend(
                    scope
                        .items
                        .iter()
                        .copied()
                        .map(Event::Open)
                        .chain(scope.parent.map(Event::Name)),
                );
            }
            Event::Whole(id) if self.whole.insert(id) => {
                let scope = &index.scopes.all[id];
                self.pending.push(Event::Name(id));
                self.pending.extend(
                    scope
                        .children
                        .iter()
                        .chain(&scope.follows)
                        .copied()
                        .map(Event::Whole),
                );
            }
            Event::Send(name) => self.pending.extend(
                self.unsent
                    .remove(name)
                    .into_iter()
                    .flatten()
                    .map(Event::Open),
            ),
            _ => {}
        }
    }

    fn enliven(&mut self, id: Id) {
        let (index, mut pending) = (self.index, vec![id]);
        while let Some(id) = pending.pop() {
            let entry = &index.entries[id];
            self.live.insert(id);
            pending.extend(entry.children.iter().filter(|&&it| self.open.contains(it)));
            if matches!(entry.item.kind, Kind::Module(module) if !module.is_alias) {
                // Its signature stays with it.
                self.pending.extend(
                    index.scopes.all[index.scopes.of(id)]
                        .items
                        .iter()
                        .copied()
                        .map(Event::Open),
                );
            }
            entry.uses.iter().for_each(|it| self.mention(id, &it.what));
            for record in entry
                .records
                .iter()
                .filter(|_| self.is_linked(id))
                .collect::<Vec<_>>()
            {
                let read = self.runs.read_fields(&entry.source.unit, record);
                let fields = record
                    .fields
                    .iter()
                    .enumerate()
                    .filter(|it| read.as_ref().is_none_or(|read| read[it.0]));
                self.pending.extend(
                    fields
                        .flat_map(|it| index.at(&it.1.0))
                        .copied()
                        .map(Event::Need),
                );
            }
        }
    }

    fn mention(&mut self, user: Id, what: &'a What) {
        let index = self.index;
        match what {
            What::Value(target, role) => self.value(user, target, *role),
            What::Path(path, reach) => {
                let found = index.scopes.resolve(&index.entries, user, path);
                self.pending
                    .extend(found.passed.into_iter().map(Event::Name));
                if matches!(reach, Reach::Whole | Reach::Applied) {
                    self.pending
                        .extend(found.scopes.into_iter().map(Event::Whole));
                }
            }
            What::Builds(place) | What::Reads(place) => self
                .pending
                .extend(index.at(place).iter().copied().map(Event::Need)),
            What::Sends(name) => self.pending.push(Event::Send(name)),
            What::Matches { .. }
            | What::Fills(_)
            | What::DeclaresMethod(_)
            | What::Effect(Effect::Unknown | Effect::Evident) => {}
        }
    }

    fn value(&mut self, user: Id, target: &Target, role: Role) {
        let index = self.index;
        if let Role::Callee(call) = role
            && let Some(callee) = index.callee(user, call)
        {
            self.calls[callee].push((user, call));
            if self.never_happens(user, call, callee) {
                return self.dead_calls[callee].push((user, call));
            }
        }
        for target in index.targets(user, target) {
            let is_parameter = matches!(index.entries[target].item.kind, Kind::Parameter { .. });
            if let (Role::Argument(call, position), true) = (role, is_parameter)
                && let Some(callee) = index.callee(user, call)
                && let Some((_, next)) = index
                    .parameters(callee)
                    .find(|it| it.0 == position && !self.is_needed(it.1))
            {
                self.waiting[next].push(target);
                continue;
            }
            self.pending
                .extend([Event::Need(target), Event::Name(index.scopes.of(target))]);
            if !matches!(role, Role::Callee(call) if index.callee(user, call).is_some()) {
                self.pending.push(Event::Escape(target));
            }
        }
    }

    /// A function that can run makes a full call of one that cannot, so the call is in a dead arm.
    fn never_happens(&self, user: Id, call: CallId, callee: Id) -> bool {
        let (entries, roots) = (&self.index.entries, self.roots);
        let (entry, function) = (&entries[user], entries[callee].item);
        entry.call(call).arguments.len() >= entries[callee].arity()
            && !entry.call(call).gives_function
            && entry.is_written
            && !roots.is_configured[user]
            && !(roots.has_public_library && entry.source.private_to.is_none())
            && self.is_linked(user)
            && self.runs.never_runs(&function.span, &function.name)
            && self.functions[user].is_none_or(|it| self.runs.can_run(&entries[it].item.span))
    }
}

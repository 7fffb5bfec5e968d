//! Modules as paths name them. A module and its signature are one scope.

use std::path::Path as Folder;

use hashbrown::HashMap;
use windrow_bytecode::typed::{Head, Kind, Path, Reach, What};
use windrow_ir::{Name, PrimaryMap, SecondaryMap};

use super::index::{Entries, Entry, Id};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct ScopeId(u32);
cranelift_entity::entity_impl!(ScopeId);

#[derive(Default)]
pub(super) struct Scope {
    pub(super) parent: Option<ScopeId>,
    /// Its structures and signatures.
    pub(super) items: Vec<Id>,
    pub(super) children: Vec<ScopeId>,
    /// The modules that it is another name for, includes or is made from.
    pub(super) follows: Vec<ScopeId>,
}

pub(super) struct Scopes<'a> {
    pub(super) all: PrimaryMap<ScopeId, Scope>,
    /// That of each module, and the one around each other item.
    of: PrimaryMap<Id, ScopeId>,
    units: HashMap<(Option<&'a Folder>, &'a Name), ScopeId>,
    /// Module types have names of their own.
    nested: HashMap<(ScopeId, &'a Name, bool), ScopeId>,
    /// Types and exceptions.
    named: HashMap<(ScopeId, &'a Name), Vec<Id>>,
}

#[derive(Default)]
pub(super) struct Resolved {
    /// Every scope on the way.
    pub(super) passed: Vec<ScopeId>,
    /// What the whole path names.
    pub(super) scopes: Vec<ScopeId>,
    pub(super) items: Vec<Id>,
}

impl<'a> Scopes<'a> {
    pub(super) fn new(entries: &Entries<'a>) -> Self {
        let (all, of, units, nested, named) = Default::default();
        let mut scopes = Self {
            all,
            of,
            units,
            nested,
            named,
        };
        entries.iter().for_each(|(id, entry)| scopes.add(id, entry));
        let modules = entries
            .iter()
            .filter(|it| matches!(it.1.item.kind, Kind::Module(_) | Kind::ModuleType));
        let links = modules.flat_map(|(id, entry)| {
            entry.uses.iter().filter_map(move |it| match &it.what {
                What::Path(path, Reach::Alias | Reach::Whole | Reach::Applied) => Some((id, path)),
                _ => None,
            })
        });
        // One path may lead through the module that another defines.
        let (links, mut has_grown): (Vec<_>, _) = (links.collect(), true);
        while std::mem::take(&mut has_grown) {
            for &(id, path) in &links {
                for target in scopes.resolve(entries, id, path).scopes {
                    let follows = &mut scopes.all[scopes.of[id]].follows;
                    if !follows.contains(&target) {
                        follows.push(target);
                        has_grown = true;
                    }
                }
            }
        }
        scopes
    }

    fn add(&mut self, id: Id, entry: &Entry<'a>) {
        let (name, around) = (&entry.item.name, entry.parent.map(|it| self.of[it]));
        let new = || {
            let new = self.all.push(Scope {
                parent: around,
                ..Scope::default()
            });
            around
                .into_iter()
                .for_each(|it| self.all[it].children.push(new));
            new
        };
        let own = match (around, &entry.item.kind) {
            (None, _) => *self
                .units
                .entry((entry.source.private_to.as_deref(), name))
                .or_insert_with(new),
            (Some(around), kind @ (Kind::Module(_) | Kind::ModuleType)) => *self
                .nested
                .entry((around, name, *kind == Kind::ModuleType))
                .or_insert_with(new),
            (Some(around), kind) => {
                if matches!(kind, Kind::Type | Kind::Member { .. }) {
                    self.named.entry((around, name)).or_default().push(id);
                }
                self.of.push(around);
                return;
            }
        };
        self.all[own].items.push(id);
        self.of.push(own);
    }

    pub(super) fn of(&self, id: Id) -> ScopeId {
        self.of[id]
    }

    /// It may find too much, but never too little short of a module that is used as a whole.
    pub(super) fn resolve(&self, entries: &Entries, user: Id, path: &Path) -> Resolved {
        let (entry, mut found) = (&entries[user], Resolved::default());
        match &path.head {
            Head::Unit(name) => {
                let find = |folder| self.units.get(&(folder, name));
                found
                    .scopes
                    .extend(find(entry.source.private_to.as_deref()).or(find(None)));
            }
            Head::Item(item) => {
                let (item, scope) = (entries[entry.id(*item)].item, self.of[entry.id(*item)]);
                found.passed.push(scope);
                match item.kind {
                    Kind::Module(_) | Kind::ModuleType => found.scopes.push(scope),
                    _ => found
                        .items
                        .extend(self.named.get(&(scope, &item.name)).into_iter().flatten()),
                }
            }
        }
        for name in &path.rest {
            found.passed.extend(&found.scopes);
            found.items.clear();
            for scope in self.with_followed(std::mem::take(&mut found.scopes)) {
                found.scopes.extend(
                    [false, true]
                        .iter()
                        .filter_map(|&is_type| self.nested.get(&(scope, name, is_type))),
                );
                found
                    .items
                    .extend(self.named.get(&(scope, name)).into_iter().flatten());
            }
        }
        found.passed.extend(&found.scopes);
        found
    }

    pub(super) fn with_followed(&self, mut scopes: Vec<ScopeId>) -> Vec<ScopeId> {
        let mut next = 0;
        while let Some(&scope) = scopes.get(next) {
            for &other in &self.all[scope].follows {
                if !scopes.contains(&other) {
                    scopes.push(other);
                }
            }
            next += 1;
        }
        scopes
    }

    /// Whether each scope is inside one whose signature is written elsewhere, and may call for it.
    pub(super) fn under_named_signatures(&self, entries: &Entries) -> SecondaryMap<ScopeId, bool> {
        let is_named =
            |&id: &Id| matches!(entries[id].item.kind, Kind::Module(it) if it.has_named_signature);
        let mut under = SecondaryMap::new();
        for (id, scope) in &self.all {
            under[id] = scope
                .parent
                .is_some_and(|it| under[it] || self.all[it].items.iter().any(is_named));
        }
        under
    }
}

//! What stays whether or not anything uses it.

use hashbrown::HashSet;
use windrow_bytecode::typed::{Effect, Head, Kind, Member, Reach, Side, Warnings, What};
use windrow_ir::{EntityRef, EntitySet, SecondaryMap};

use super::effects::{self, Spread};
use super::index::{Entry, Id, Index};
use crate::names::source_unit;

pub(super) struct Roots {
    /// What is never reported, and so keeps all that it mentions, as long as what is around it stays.
    pub(super) kept: EntitySet<Id>,
    /// What code that cannot be seen may name.
    pub(super) public: Vec<Id>,
    pub(super) effects: SecondaryMap<Id, Option<Effect>>,
    /// The statements that a preprocessor made of tests.
    pub(super) is_inline_test: SecondaryMap<Id, bool>,
    /// The code that runs or not by a test of something generated, which another machine may set otherwise.
    pub(super) is_configured: SecondaryMap<Id, bool>,
    pub(super) has_public_library: bool,
}

impl Roots {
    pub(super) fn new(index: &Index) -> Self {
        let is_inline_test = inline_tests(index);
        let mut public = public(index);
        let has_public_library = !public.is_empty();
        let mut kept = EntitySet::new();
        let under_named_signature = index.scopes.under_named_signatures(&index.entries);
        for (id, entry) in &index.entries {
            let scope = index.scopes.of(id);
            let has = |side| {
                index.scopes.all[scope]
                    .items
                    .iter()
                    .any(|&it| index.entries[it].item.side == side)
            };
            let is_kept = match entry.item.kind {
                Kind::Module(module) if module.is_alias && !entry.item.is_required => {
                    under_named_signature[scope] && !has(Side::Export)
                }
                Kind::Module(_)
                    if !has(Side::Definition)
                        || (under_named_signature[scope] && !has(Side::Export)) =>
                {
                    true
                }
                Kind::Method if has_public_library && entry.source.private_to.is_none() => true,
                _ => is_deliberate(entry),
            };
            if is_kept {
                kept.insert(id);
            }
        }
        public.extend(named_elsewhere(index));
        let members = exposed_types(index, &public)
            .into_iter()
            .chain(phantom_types(index))
            .flat_map(|it| index.subtree(it));
        members.for_each(|it| _ = kept.insert(it));
        Self {
            kept,
            public,
            effects: effects::of(index, &is_inline_test),
            is_configured: configured(index),
            is_inline_test,
            has_public_library,
        }
    }
}

/// Whether its author has said that it may be unused, or could not delete it.
fn is_deliberate(entry: &Entry) -> bool {
    let item = entry.item;
    let (warnings, is_required) = match item.kind {
        // What had to fit a signature is known exactly for values.
        Kind::Value { .. } | Kind::Variable | Kind::External => (Warnings::VALUE, false),
        Kind::Method => (Warnings::VALUE, item.is_required),
        Kind::Parameter { .. } => (Warnings::PARAMETER, false),
        Kind::Module(_) => (
            Warnings::MODULE,
            item.is_required || item.side == Side::Requirement,
        ),
        Kind::Member {
            role: Member::Field,
            ..
        } => (Warnings::FIELD, item.is_required),
        Kind::Member {
            role: Member::Constructor,
            ..
        } => (Warnings::CONSTRUCTOR, item.is_required),
        Kind::Member {
            role: Member::Exception,
            ..
        } => (Warnings::EXCEPTION, item.is_required),
        _ => return false,
    };
    is_required
        || !entry.is_written
        || item.silenced.has_any(warnings)
        || matches!(item.name.as_bytes(), [] | [b'_', ..])
}

fn inline_tests(index: &Index) -> SecondaryMap<Id, bool> {
    const RUNTIMES: [&[u8]; 3] = [b"Ppx_inline_test", b"Ppx_expect", b"Expect_test_collector"];
    let (mut statement, mut is_test) = (SecondaryMap::<Id, Option<Id>>::new(), SecondaryMap::new());
    for (id, entry) in &index.entries {
        statement[id] = entry
            .parent
            .and_then(|it| statement[it])
            .or((entry.item.kind == Kind::Statement).then_some(id));
        let names_runtime = entry.uses.iter().any(|it| {
            matches!(&it.what, What::Path(path, _) if matches!(&path.head, Head::Unit(unit)
                if RUNTIMES.iter().any(|name| unit.as_bytes().starts_with(name))))
        });
        if let Some(statement) = statement[id].filter(|_| names_runtime) {
            is_test[statement] = true;
        }
    }
    is_test
}

/// All that public units export, and likewise for the units that they re-export any part of.
fn public(index: &Index) -> Vec<Id> {
    let (entries, scopes) = (&index.entries, &index.scopes);
    let mut units: Vec<_> = index
        .units()
        .filter(|it| it.1.source.is_public)
        .map(|it| it.0)
        .collect();
    let (mut seen, mut public) = (EntitySet::new(), Vec::new());
    while let Some(unit) = units.pop() {
        if !seen.insert(scopes.of(unit)) {
            continue;
        }
        let mut pending = scopes.all[scopes.of(unit)].items.clone();
        if pending.iter().any(|&it| entries[it].source.is_interface) {
            pending.retain(|&it| entries[it].source.is_interface);
        }
        while let Some(id) = pending.pop() {
            public.push(id);
            if matches!(
                entries[id].item.kind,
                Kind::Module(_) | Kind::ModuleType | Kind::Type | Kind::Member { .. }
            ) {
                pending.extend(&entries[id].children);
            }
            pending.extend(
                entries[id]
                    .children
                    .iter()
                    .filter(|&&it| entries[it].item.kind == Kind::Variable),
            );
            for it in &entries[id].uses {
                if let What::Path(path, Reach::Alias | Reach::Whole | Reach::Applied) = &it.what {
                    let targets = scopes.resolve(entries, id, path).scopes;
                    units.extend(
                        targets
                            .iter()
                            .map(|&it| entries[scopes.all[it].items[0]].unit),
                    );
                }
            }
        }
    }
    public
}

/// What source that is not compiled here may name: it has the word, and that of the unit.
fn named_elsewhere(index: &Index) -> Vec<Id> {
    let mut found = Vec::new();
    for (unit, entry) in index.units() {
        let name = source_unit(&entry.item.name.to_string());
        let short = name.rsplit('.').next().unwrap_or_default().as_bytes();
        for text in index
            .project
            .uncompiled
            .iter()
            .filter(|it| it.words.contains(short))
        {
            found.extend(index.subtree(unit).filter(|&id| {
                id == unit || text.words.contains(index.entries[id].item.name.as_bytes())
            }));
        }
    }
    found
}

/// The types whose members C, `Marshal`, `Obj` or a library's users can reach without naming them.
fn exposed_types(index: &Index, public: &[Id]) -> Vec<Id> {
    let types_in = |id: Id, only_exposed: bool| {
        let paths = index.entries[id]
            .uses
            .iter()
            .filter_map(move |it| match &it.what {
                What::Path(path, reach) if !only_exposed || *reach == Reach::Exposed => Some(path),
                _ => None,
            });
        paths.flat_map(move |path| index.scopes.resolve(&index.entries, id, path).items)
    };
    // A generated parser passes every value through `Obj`, and relies on no layout.
    let written = index
        .entries
        .iter()
        .filter(|it| it.1.is_written && index.entries[it.1.unit].is_written);
    let mut pending: Vec<_> = written.flat_map(|it| types_in(it.0, true)).collect();
    let is_foreign = |&it: &Id| index.entries[it].source.is_interface;
    for &id in public.iter().filter(|it| is_foreign(it)) {
        let own = index.scopes.of(index.entries[id].unit);
        pending.extend(
            types_in(id, false)
                .filter(|&it| index.scopes.of(index.entries[it].unit) != own && is_foreign(&it)),
        );
    }
    let (mut seen, mut exposed) = (EntitySet::new(), Vec::new());
    while let Some(id) = pending.pop() {
        if seen.insert(id) {
            exposed.push(id);
            pending.extend(index.subtree(id).flat_map(|it| types_in(it, false)));
        }
    }
    exposed
}

/// The variants that are named, though nothing builds them at all. Their constructors tell types apart.
fn phantom_types(index: &Index) -> Vec<Id> {
    let (mut built, mut named) = (HashSet::new(), HashSet::new());
    let mut paths = HashSet::new();
    for (id, entry) in &index.entries {
        for it in &entry.uses {
            match &it.what {
                What::Builds(place) => {
                    built.extend(index.at(place).iter().map(|&it| index.families.head(it)))
                }
                What::Path(path, _) if paths.insert((entry.unit, path)) => {
                    named.extend(index.scopes.resolve(&index.entries, id, path).items);
                }
                _ => {}
            }
        }
    }
    let is_unbuilt = |&id: &Id| {
        matches!(
            index.entries[id].item.kind,
            Kind::Member {
                role: Member::Constructor,
                ..
            }
        ) && !built.contains(&index.families.head(id))
    };
    let types = index
        .entries
        .iter()
        .filter(|(id, entry)| entry.item.kind == Kind::Type && named.contains(id));
    types
        .filter(|it| it.1.children.iter().all(is_unbuilt))
        .map(|it| it.0)
        .collect()
}

fn configured(index: &Index) -> SecondaryMap<Id, bool> {
    let mut spread = Spread::new(index.entries.len());
    for (id, entry) in &index.entries {
        if matches!(entry.item.kind, Kind::Value { .. } | Kind::Variable)
            && entry.is_definition()
            && !entry.is_written
        {
            spread.mark(id.index(), ());
        }
        entry
            .parent
            .into_iter()
            .for_each(|parent| spread.pass(id.index(), parent.index()));
        index.providers[id]
            .iter()
            .for_each(|provider| spread.pass(provider.index(), id.index()));
        for it in &entry.uses {
            if let What::Value(target, _) = &it.what {
                index
                    .targets(id, target)
                    .for_each(|target| spread.pass(target.index(), id.index()));
            }
        }
    }
    let (depends, mut is_configured) = (spread.finish(), SecondaryMap::new());
    for (id, entry) in &index.entries {
        is_configured[id] = matches!(entry.item.kind, Kind::Arm { test: Some(test) } if depends[entry.id(test).index()].is_some())
            || entry.parent.is_some_and(|it| is_configured[it]);
    }
    is_configured
}

//! From what must stay to what to tell the user.

use hashbrown::{HashMap, HashSet};
use serde::Serialize;
use windrow_bytecode::typed::{Effect, Kind as ItemKind, Member, Passed, Side, Span, What};
use windrow_ir::{EntitySet, Name};

use super::index::{Entry, Id, Index};
use super::liveness::Liveness;
use super::roots::Roots;
use crate::check::{self, Finding, Related};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "&str")]
pub enum Kind {
    Module,
    Function,
    Value,
    Exception,
    Method,
    Parameter,
    Field,
    Constructor,
    NeverPassed,
    AlwaysPassed,
    Export,
    TestOnly,
}

impl check::Kind for Kind {
    const ALL: &[Self] = &[
        Self::Module,
        Self::Function,
        Self::Value,
        Self::Exception,
        Self::Method,
        Self::Parameter,
        Self::Field,
        Self::Constructor,
        Self::NeverPassed,
        Self::AlwaysPassed,
        Self::Export,
        Self::TestOnly,
    ];

    fn describe(self) -> (&'static str, &'static str) {
        match self {
            Self::Module => (
                "unused-module",
                "Nothing uses this module, and it has no effect.",
            ),
            Self::Function => (
                "unused-function",
                "No code that can run calls this function.",
            ),
            Self::Value => ("unused-value", "No code that stays uses this value."),
            Self::Exception => ("unused-exception", "Nothing raises this exception."),
            Self::Method => ("unused-method", "Nothing sends this method."),
            Self::Parameter => ("unused-parameter", "Nothing needs this parameter."),
            Self::Field => ("unread-field", "Nothing reads this field."),
            Self::Constructor => ("unused-constructor", "Nothing builds this constructor."),
            Self::NeverPassed => (
                "optional-never-passed",
                "No call passes this optional argument.",
            ),
            Self::AlwaysPassed => (
                "optional-always-passed",
                "Every call passes this optional argument.",
            ),
            Self::Export => ("unused-export", "Only its own module uses this export."),
            Self::TestOnly => ("test-only", "Only tests need this."),
        }
    }
}

impl From<Kind> for &str {
    fn from(kind: Kind) -> Self {
        check::Kind::describe(kind).0
    }
}

struct Judge<'a> {
    index: &'a Index<'a>,
    roots: &'a Roots,
    all: &'a Liveness<'a>,
    /// The places that must change if an item goes: by the head of its family, or a method's name.
    mentions: HashMap<Id, Vec<Related>>,
    methods: HashMap<&'a Name, Vec<Related>>,
}

pub(super) fn list(
    index: &Index,
    roots: &Roots,
    all: &Liveness,
    programs: &Liveness,
) -> Vec<Finding<Kind>> {
    let mut judge = Judge {
        index,
        roots,
        all,
        mentions: HashMap::new(),
        methods: HashMap::new(),
    };
    index.entries.keys().for_each(|id| judge.note_mentions(id));
    let has_programs = index
        .project
        .sources
        .iter()
        .any(|it| it.is_public || it.linked == super::Linked::ByPrograms);
    let mut verdicts = Vec::new();
    // A file may be copied and compiled twice, and what one copy needs cannot go.
    let mut staying = HashSet::new();
    for (id, entry) in index.entries.iter().filter(|it| !it.1.item.name.is_empty()) {
        let is_test_only =
            || has_programs && !entry.source.is_test && judge.gone(id, programs).is_some();
        let kind = judge
            .gone(id, all)
            .or_else(|| judge.needless(id))
            .or_else(|| is_test_only().then_some(Kind::TestOnly));
        match kind {
            Some(kind) if entry.is_written => verdicts.push((id, kind)),
            _ if entry.parent.is_none_or(|it| all.is_live(it)) => {
                _ = staying.insert(identity(entry))
            }
            _ => {}
        }
    }
    verdicts.retain(|it| {
        index.entries[it.0].parent.is_none() || !staying.contains(&identity(&index.entries[it.0]))
    });
    let mut findings: Vec<_> = verdicts
        .into_iter()
        .map(|(id, kind)| judge.finding(id, kind))
        .collect();
    findings.sort();
    findings.dedup_by(|a, b| a.range == b.range && a.kind == b.kind);
    findings
}

fn identity<'a>(entry: &Entry<'a>) -> impl std::hash::Hash + Eq + use<'a> {
    let Span { file, start, .. } = &entry.item.name_span;
    (
        file.as_bytes().rsplit(|&it| it == b'/').next(),
        start,
        &entry.item.name,
    )
}

impl<'a> Judge<'a> {
    /// What kind of definition it is, if it could go though what is around it stays.
    fn gone(&self, id: Id, liveness: &Liveness) -> Option<Kind> {
        let entries = &self.index.entries;
        let entry = &entries[id];
        let around = entry.parent.map(|it| {
            if entry.item.kind == ItemKind::Variable {
                entries[it].parent.unwrap_or(it)
            } else {
                it
            }
        });
        if !entry.is_definition() || around.is_some_and(|it| !liveness.is_live(it)) {
            return None;
        }
        let is_unneeded = !liveness.is_needed(id);
        let (kind, is_gone) = match entry.item.kind {
            ItemKind::Module(module) => (Kind::Module, !module.is_alias && !liveness.is_live(id)),
            ItemKind::Value { arity: 0 } => (
                Kind::Value,
                is_unneeded && self.roots.effects[id] != Some(Effect::Evident),
            ),
            ItemKind::Variable => (Kind::Value, is_unneeded),
            ItemKind::Value { .. } | ItemKind::External => (Kind::Function, is_unneeded),
            ItemKind::Method => (Kind::Method, !liveness.is_live(id)),
            ItemKind::Member {
                role,
                is_repeated: false,
                ..
            } => {
                let is_in_unbuilt = around.is_some_and(|it| {
                    matches!(entries[it].item.kind, ItemKind::Member { .. })
                        && !liveness.is_needed(it)
                });
                let kind = match role {
                    Member::Field => Kind::Field,
                    Member::Constructor => Kind::Constructor,
                    Member::Exception => Kind::Exception,
                };
                (kind, is_unneeded && !is_in_unbuilt)
            }
            _ => return None,
        };
        is_gone.then_some(kind)
    }

    /// What is wrong with a part of a definition that stays.
    fn needless(&self, id: Id) -> Option<Kind> {
        let (index, all) = (self.index, self.all);
        let entry = &index.entries[id];
        let parent = entry.parent.filter(|&it| all.is_live(it))?;
        match &entry.item.kind {
            ItemKind::Value { .. } if entry.item.side == Side::Export && !all.is_needed(id) => {
                let goes_anyway = index
                    .definition(id)
                    .is_some_and(|it| index.entries[it].is_written && self.gone(it, all).is_some());
                (!goes_anyway).then_some(Kind::Export)
            }
            ItemKind::Parameter {
                index: position,
                optional,
            } if index.entries[parent].arity() > 0 && !all.escapes(parent) => {
                if !all.is_needed(id) {
                    return Some(Kind::Parameter);
                }
                let calls = optional
                    .as_ref()
                    .filter(|_| !self.roots.kept.contains(id))
                    .map(|_| &all.calls[parent])?;
                let mut passed = calls
                    .iter()
                    .map(|&(user, call)| index.entries[user].call(call).arguments.get(*position));
                match passed
                    .next()
                    .filter(|&first| passed.all(|it| it == first))??
                {
                    Passed::None => Some(Kind::NeverPassed),
                    Passed::Some => Some(Kind::AlwaysPassed),
                    Passed::Later | Passed::Value => None,
                }
            }
            _ => None,
        }
    }

    fn note_mentions(&mut self, id: Id) {
        let (index, all) = (self.index, self.all);
        let entry = &index.entries[id];
        if !entry.parent.is_none_or(|it| all.is_live(it)) {
            return;
        }
        let mut note = |about: Id, role, span| {
            self.mentions
                .entry(index.families.head(about))
                .or_default()
                .push(Related::new(role, span));
        };
        match entry.item.kind {
            ItemKind::Member { is_repeated, .. } if is_repeated || !entry.is_definition() => {
                note(id, "declaration", &entry.item.span)
            }
            ItemKind::Module(_) | ItemKind::Arm { .. } => {}
            _ if !all.is_live(id) => return,
            _ => {}
        }
        for it in &entry.uses {
            match &it.what {
                What::Path(path, _)
                    if matches!(entry.item.kind, ItemKind::Module(module) if module.is_alias)
                        && entry.is_written =>
                {
                    let scopes = index.scopes.resolve(&index.entries, id, path).passed;
                    scopes
                        .iter()
                        .flat_map(|&it| &index.scopes.all[it].items)
                        .for_each(|&about| note(about, "alias", &entry.item.span));
                }
                What::Matches {
                    place,
                    is_alternative,
                } => {
                    let (role, span) = if *is_alternative {
                        ("pattern", &it.span)
                    } else {
                        ("arm", &entry.item.span)
                    };
                    index
                        .at(place)
                        .iter()
                        .for_each(|&about| note(about, role, span));
                }
                _ if !all.is_live(id) => {}
                What::Fills(place) => index
                    .at(place)
                    .iter()
                    .for_each(|&about| note(about, "mention", &it.span)),
                What::Value(target, _) => {
                    let is_idle = |&it: &Id| {
                        matches!(index.entries[it].item.kind, ItemKind::Parameter { .. })
                            && !all.is_needed(it)
                    };
                    index
                        .targets(id, target)
                        .filter(is_idle)
                        .for_each(|about| note(about, "mention", &it.span));
                }
                What::DeclaresMethod(name) => self
                    .methods
                    .entry(name)
                    .or_default()
                    .push(Related::new("declaration", &it.span)),
                _ => {}
            }
        }
    }

    /// The declarations that go with a definition.
    fn declarations(&self, id: Id) -> Vec<Id> {
        let index = self.index;
        let is_declaration = |&it: &Id| !index.entries[it].is_definition();
        if matches!(index.entries[id].item.kind, ItemKind::Module(_)) {
            return index.scopes.all[index.scopes.of(id)]
                .items
                .iter()
                .copied()
                .filter(is_declaration)
                .collect();
        }
        let (mut seen, mut found, mut pending) = (EntitySet::new(), Vec::new(), vec![id]);
        seen.insert(id);
        while let Some(next) = pending.pop() {
            let new = index.requirers[next]
                .iter()
                .copied()
                .filter(|it| is_declaration(it) && seen.insert(*it));
            new.for_each(|it| {
                [&mut found, &mut pending]
                    .into_iter()
                    .for_each(|list| list.push(it))
            });
        }
        found
    }

    fn finding(&self, id: Id, kind: Kind) -> Finding<Kind> {
        let (index, entry) = (self.index, &self.index.entries[id]);
        let dead_calls = &self.all.dead_calls[id];
        let keeps_body = entry.item.kind == ItemKind::Variable
            || (kind == Kind::Value && self.roots.effects[id].is_some());
        let detail = match kind {
            Kind::Module
                if entry.parent.is_none() && entry.source.linked == super::Linked::Never =>
            {
                "is linked into no program or test"
            }
            Kind::Value if keeps_body => {
                "is never used; its definition may have effects, so bind that to `_`"
            }
            Kind::Function if !dead_calls.is_empty() => {
                "is called only from branches that are never taken"
            }
            Kind::Module | Kind::Function | Kind::Value => "is not used by any code that stays",
            Kind::Exception => "is never raised",
            Kind::Method => "is never sent",
            Kind::Parameter => "is never needed",
            Kind::Field => "is never read",
            Kind::Constructor => "is never built",
            Kind::NeverPassed => "is passed by no call",
            Kind::AlwaysPassed => "is passed by every call",
            Kind::Export => "is exported, but no other module uses it",
            Kind::TestOnly => "is needed only by tests",
        };
        let mut related = Vec::new();
        if kind != Kind::TestOnly {
            let declared = entry
                .parent
                .filter(|_| matches!(entry.item.kind, ItemKind::Parameter { .. }));
            related.extend(
                self.declarations(declared.unwrap_or(id))
                    .into_iter()
                    .map(|it| Related::new("declaration", &index.entries[it].item.span)),
            );
            related.extend(
                dead_calls.iter().map(|&(user, call)| {
                    Related::new("call", &index.entries[user].call(call).span)
                }),
            );
            related.extend(
                self.mentions
                    .get(&index.families.head(id))
                    .into_iter()
                    .flatten()
                    .cloned(),
            );
            related.extend(
                self.methods
                    .get(&entry.item.name)
                    .filter(|_| kind == Kind::Method)
                    .into_iter()
                    .flatten()
                    .cloned(),
            );
        }
        related.sort();
        related.dedup();
        Finding {
            unit: index.name(entry.unit),
            definition: (entry.parent.is_some() && !keeps_body).then(|| (&entry.item.span).into()),
            related,
            ..Finding::new(
                (&entry.item.name_span).into(),
                kind,
                index.name(id),
                detail.into(),
            )
        }
    }
}

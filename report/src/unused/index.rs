//! The items of all files under one numbering, with each reference resolved.

use std::path::Path;

use hashbrown::HashMap;
use windrow_bytecode::typed::{
    Call, CallId, Item, ItemId, Key, Kind, Member, Record, Side, Span, Target, Use,
};
use windrow_ir::{EntityRef, Name, PrimaryMap, SecondaryMap};

use super::families::Families;
use super::scopes::Scopes;
use super::{Project, Source};
use crate::names::{source_unit, spell};

/// An item of the project. It comes after its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Id(u32);
cranelift_entity::entity_impl!(Id);

pub(super) struct Entry<'a> {
    pub(super) item: &'a Item,
    pub(super) source: &'a Source,
    /// The first item of its file.
    pub(super) unit: Id,
    pub(super) parent: Option<Id>,
    pub(super) children: Vec<Id>,
    pub(super) uses: Vec<&'a Use>,
    pub(super) records: Vec<&'a Record>,
    /// Whether a person wrote it, or what is around it if it has no name.
    pub(super) is_written: bool,
}

impl Entry<'_> {
    pub(super) fn id(&self, item: ItemId) -> Id {
        Id::new(self.unit.index() + item.index())
    }

    pub(super) fn call(&self, call: CallId) -> &Call {
        &self.source.outline.calls[call]
    }

    pub(super) fn is_definition(&self) -> bool {
        self.item.side == Side::Definition
    }

    pub(super) fn arity(&self) -> usize {
        match self.item.kind {
            Kind::Value { arity } => arity,
            _ => 0,
        }
    }
}

pub(super) type Entries<'a> = PrimaryMap<Id, Entry<'a>>;

pub(super) struct Index<'a> {
    pub(super) project: &'a Project,
    pub(super) entries: Entries<'a>,
    places: HashMap<&'a Span, Vec<Id>>,
    /// The values that had to fit each declaration, and the reverse.
    pub(super) providers: SecondaryMap<Id, Vec<Id>>,
    pub(super) requirers: SecondaryMap<Id, Vec<Id>>,
    /// The values that had to fit a declaration outside the project.
    pub(super) required_outside: Vec<Id>,
    pub(super) scopes: Scopes<'a>,
    pub(super) families: Families,
}

/// A preprocessor gives what it makes the place of something else, so the text there is not its name.
fn is_in_text(lines: &HashMap<&Name, Vec<&[u8]>>, item: &Item) -> bool {
    let Span { file, start, end } = &item.name_span;
    let line = lines
        .get(file)
        .and_then(|lines| lines.get(start.line as usize - 1));
    let text = line.and_then(|line| line.get(start.column as usize..end.column as usize));
    let is_padding = |byte: &&u8| !b"() ~?\\".contains(byte);
    let name = item.name.as_bytes().iter().filter(is_padding);
    text.is_some_and(|text| text.iter().filter(is_padding).eq(name))
}

fn entries(project: &Project) -> Entries<'_> {
    let texts = project.texts.iter();
    let lines: HashMap<_, Vec<_>> = texts
        .map(|(file, text)| (file, text.split(|&it| it == b'\n').collect()))
        .collect();
    let mut entries = Entries::new();
    for source in &project.sources {
        let unit = entries.next_key();
        let id = |item: ItemId| Id::new(unit.index() + item.index());
        for item in source.outline.items.values() {
            let parent = item.parent.map(id);
            let is_written = match parent {
                None => lines.contains_key(&item.span.file),
                Some(_) if item.name.is_empty() => lines.contains_key(&item.span.file),
                Some(_) => is_in_text(&lines, item),
            };
            let (children, uses, records) = Default::default();
            let new = entries.push(Entry {
                item,
                source,
                unit,
                parent,
                children,
                uses,
                records,
                is_written,
            });
            parent
                .into_iter()
                .for_each(|parent| entries[parent].children.push(new));
        }
        source
            .outline
            .uses
            .iter()
            .for_each(|it| entries[id(it.owner)].uses.push(it));
        source
            .outline
            .records
            .iter()
            .for_each(|it| entries[id(it.owner)].records.push(it));
    }
    entries
}

impl<'a> Index<'a> {
    pub(super) fn new(project: &'a Project) -> Self {
        let entries = entries(project);
        let scopes = Scopes::new(&entries);
        let mut index = Self {
            project,
            places: HashMap::new(),
            providers: SecondaryMap::new(),
            requirers: SecondaryMap::new(),
            required_outside: Vec::new(),
            families: Families::new(&entries, &scopes),
            entries,
            scopes,
        };
        index.connect();
        index
    }

    fn connect(&mut self) {
        let units: Vec<_> = self.units().map(|(id, entry)| (id, entry.source)).collect();
        let mut numbers = HashMap::<(Option<&Path>, &Key), Vec<Id>>::new();
        for &(unit, source) in &units {
            for (key, item) in &source.outline.keys {
                match key {
                    Key::Place(span) => self.places.entry(span).or_default(),
                    Key::Number { .. } => numbers
                        .entry((source.private_to.as_deref(), key))
                        .or_default(),
                }
                .push(self.entries[unit].id(*item));
            }
        }
        for (_, source) in units {
            let find = |key: &'a Key| match key {
                Key::Place(span) => self.places.get(span),
                Key::Number { .. } => numbers
                    .get(&(source.private_to.as_deref(), key))
                    .or(numbers.get(&(None, key))),
            };
            for requirement in &source.outline.requirements {
                let (one, other) = (find(&requirement.provided), find(&requirement.required));
                for (provided, required) in [(one, other)]
                    .into_iter()
                    .chain(requirement.is_mutual.then_some((other, one)))
                {
                    for &provided in provided.into_iter().flatten() {
                        self.required_outside
                            .extend(required.is_none().then_some(provided));
                        for &required in required.into_iter().flatten() {
                            self.providers[required].push(provided);
                            self.requirers[provided].push(required);
                        }
                    }
                }
            }
        }
        for list in self
            .providers
            .values_mut()
            .chain(self.requirers.values_mut())
        {
            list.sort_unstable();
            list.dedup();
        }
    }

    pub(super) fn units(&self) -> impl Iterator<Item = (Id, &Entry<'a>)> {
        self.entries.iter().filter(|it| it.1.parent.is_none())
    }

    /// What is declared at a place. A file may be compiled more than once.
    pub(super) fn at(&self, place: &Span) -> &[Id] {
        self.places.get(place).map_or(&[], Vec::as_slice)
    }

    pub(super) fn targets(&self, user: Id, target: &Target) -> impl Iterator<Item = Id> {
        let (own, placed) = match target {
            Target::Item(item) => (Some(self.entries[user].id(*item)), &[][..]),
            Target::Place(place) => (None, self.at(place)),
        };
        own.into_iter().chain(placed.iter().copied())
    }

    /// The one definition behind the exports of a value.
    pub(super) fn definition(&self, mut id: Id) -> Option<Id> {
        /// Signatures nest far less deeply, unless they form a cycle.
        const DEEPEST: usize = 16;
        for _ in 0..DEEPEST {
            match (self.entries[id].item.side, &self.providers[id][..]) {
                (Side::Definition, _) => return Some(id),
                (Side::Export, &[only]) => id = only,
                _ => break,
            }
        }
        None
    }

    /// The function that a call is certain to enter.
    pub(super) fn callee(&self, user: Id, call: CallId) -> Option<Id> {
        let mut targets = self.targets(user, &self.entries[user].call(call).callee);
        let only = targets.next().filter(|_| targets.next().is_none())?;
        self.definition(only)
            .filter(|&it| self.entries[it].arity() > 0)
    }

    pub(super) fn parameters(&self, function: Id) -> impl Iterator<Item = (usize, Id)> {
        self.entries[function].children.iter().filter_map(|&child| {
            match self.entries[child].item.kind {
                Kind::Parameter { index, .. } => Some((index, child)),
                _ => None,
            }
        })
    }

    /// An item and all that is inside it.
    pub(super) fn subtree(&self, id: Id) -> impl Iterator<Item = Id> {
        let mut pending = vec![id];
        std::iter::from_fn(move || {
            pending
                .pop()
                .inspect(|&it| pending.extend(&self.entries[it].children))
        })
    }

    /// It depends only on the names around it, so that no other edit changes it.
    pub(super) fn name(&self, id: Id) -> String {
        let (mut parts, mut inner) = (Vec::new(), None);
        for id in std::iter::successors(Some(id), |&it| self.entries[it].parent) {
            let (Entry { item, parent, .. }, name) =
                (&self.entries[id], spell(&self.entries[id].item.name));
            let is_operator =
                |it: char| it.is_ascii_punctuation() && !matches!(it, '_' | '\'' | '\\');
            parts.push(match &item.kind {
                _ if parent.is_none() => source_unit(&name),
                Kind::Parameter {
                    optional: Some(label),
                    ..
                } => format!(":?{}", spell(label)),
                Kind::Type
                    if matches!(
                        inner,
                        Some(&Kind::Member {
                            role: Member::Constructor,
                            ..
                        })
                    ) =>
                {
                    continue;
                }
                _ if item.name.is_empty() => continue,
                Kind::Parameter { .. } => format!(":{name}"),
                Kind::Method => format!("#{name}"),
                _ if name.contains(is_operator) => format!(".({name})"),
                _ => format!(".{name}"),
            });
            inner = Some(&item.kind);
        }
        parts.into_iter().rev().collect()
    }
}

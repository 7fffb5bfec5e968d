//! A field, constructor or exception is declared again in each signature and re-export. Those are one family.

use hashbrown::HashMap;
use windrow_bytecode::typed::Kind;
use windrow_ir::SecondaryMap;

use super::index::{Entries, Id};
use super::scopes::Scopes;

pub(super) struct Families {
    /// An earlier member of each one's family, unless it is the first.
    elder: SecondaryMap<Id, Option<Id>>,
}

impl Families {
    pub(super) fn new(entries: &Entries, scopes: &Scopes) -> Self {
        let mut alike = HashMap::<_, Vec<Id>>::new();
        for (id, entry) in entries {
            if let Kind::Member { role, shape, .. } = &entry.item.kind {
                alike
                    .entry((role, shape, &entry.item.name))
                    .or_default()
                    .push(id);
            }
        }
        let is_original = |&id: &Id| {
            entries[id].is_definition()
                && matches!(
                    entries[id].item.kind,
                    Kind::Member {
                        is_repeated: false,
                        ..
                    }
                )
        };
        let home = |id: Id| {
            let owner = entries[id].parent.map(|it| entries[it].item);
            (
                scopes.of(id),
                owner
                    .filter(|it| !matches!(it.kind, Kind::Module(_)))
                    .map(|it| &it.name),
            )
        };
        let mut families = Self {
            elder: SecondaryMap::new(),
        };
        for group in alike.into_values() {
            let definitions = group
                .iter()
                .copied()
                .filter(|&it| entries[it].is_definition());
            let defined: HashMap<_, _> = definitions.map(|id| (home(id), id)).collect();
            let mut strays = Vec::new();
            for id in group.iter().copied().filter(|it| !is_original(it)) {
                match defined
                    .get(&home(id))
                    .filter(|_| !entries[id].is_definition())
                {
                    Some(&twin) => families.join(id, twin),
                    None => strays.push(id),
                }
            }
            // Which type one of these repeats is not known, so it stands for each of its shape.
            if let Some(&first) = strays.first() {
                (strays
                    .iter()
                    .chain(group.iter().filter(|it| is_original(it))))
                .for_each(|&it| families.join(it, first));
            }
        }
        families
    }

    fn join(&mut self, one: Id, other: Id) {
        let (one, other) = (self.head(one), self.head(other));
        if one != other {
            self.elder[one.max(other)] = Some(one.min(other));
        }
    }

    pub(super) fn head(&self, id: Id) -> Id {
        std::iter::successors(Some(id), |&it| self.elder[it])
            .last()
            .unwrap_or(id)
    }
}

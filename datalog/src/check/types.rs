//! The declared types: subsets and unions of the four basic ones.

use cranelift_entity::{PrimaryMap, entity_impl};
use hashbrown::{HashMap, HashSet};
use windrow_ir::graph::postorder;

use super::Checked;
use crate::functions::Types;
use crate::syntax::{Item, Name};
use crate::{Problem, Type};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct TypeId(u32);
entity_impl!(TypeId, "type");

struct Definition {
    name: String,
    base: Option<Type>,
    /// What it is a subset of, or the union of.
    parts: Vec<TypeId>,
    is_subset: bool,
}

pub(super) struct TypeTable {
    all: PrimaryMap<TypeId, Definition>,
    names: HashMap<String, TypeId>,
}

impl TypeTable {
    /// The rules' own types take the place of known ones.
    pub(super) fn new(known: &[Item], items: &[Item]) -> Checked<Self> {
        let mut table = Self {
            all: PrimaryMap::new(),
            names: HashMap::new(),
        };
        Type::ALL
            .into_iter()
            .for_each(|ty| _ = table.add(ty.name(), Some(ty), true));
        let mut written = Vec::new();
        for (item, is_own) in
            (items.iter().map(|it| (it, true))).chain(known.iter().map(|it| (it, false)))
        {
            match item {
                Item::Type(name, parts, is_subset) if !table.names.contains_key(&name.text) => {
                    written.push((table.add(&name.text, None, *is_subset), name, parts));
                }
                Item::Type(name, ..) if is_own => {
                    return Err((name.at, Problem::Redeclared(name.text.clone())));
                }
                _ => {}
            }
        }
        for &(id, _, parts) in &written {
            table.all[id].parts = parts
                .iter()
                .map(|it| table.find(it))
                .collect::<Checked<_>>()?;
        }
        for id in table.reach(table.all.keys(), |_| true) {
            let Some(index) = (id.0 as usize).checked_sub(Type::ALL.len()) else {
                continue;
            };
            let (_, name, parts) = written[index];
            for (part, written) in table.all[id].parts.clone().into_iter().zip(parts) {
                let base = (table.all[part].base)
                    .ok_or_else(|| (name.at, Problem::CyclicType(name.text.clone())))?;
                let wanted = *table.all[id].base.get_or_insert(base);
                if wanted != base {
                    let [found, wanted] = [base, wanted].map(|it| Types::of(it).words());
                    return Err((
                        written.at,
                        Problem::Type {
                            what: format!("`{}`", written.text),
                            found,
                            wanted,
                        },
                    ));
                }
            }
        }
        Ok(table)
    }

    fn add(&mut self, name: &str, base: Option<Type>, is_subset: bool) -> TypeId {
        let id = self.all.push(Definition {
            name: name.into(),
            base,
            parts: Vec::new(),
            is_subset,
        });
        self.names.insert(name.into(), id);
        id
    }

    /// Some types, after those that they are made from, as far as `goes_on` allows.
    fn reach(
        &self,
        from: impl IntoIterator<Item = TypeId>,
        goes_on: fn(&Definition) -> bool,
    ) -> Vec<TypeId> {
        let mut seen = HashSet::new();
        let parts = |id| {
            self.all[id]
                .parts
                .iter()
                .copied()
                .filter(move |_| goes_on(&self.all[id]))
        };
        postorder(from, |it| seen.insert(it), parts)
    }

    pub(super) fn find(&self, name: &Name) -> Checked<TypeId> {
        let unknown =
            || Problem::unknown("type", &name.text, self.names.keys().map(String::as_str));
        self.names
            .get(&name.text)
            .copied()
            .ok_or_else(|| (name.at, unknown()))
    }

    pub(super) fn name(&self, id: TypeId) -> &str {
        &self.all[id].name
    }

    pub(super) fn base(&self, id: TypeId) -> Type {
        self.all[id].base.expect("every type has one")
    }

    /// Whether a value can be of both.
    pub(super) fn overlap(&self, a: TypeId, b: TypeId) -> bool {
        let is_within = |inner, outer| {
            let above = self.reach([inner], |_| true);
            self.reach([outer], |it| !it.is_subset)
                .iter()
                .any(|it| above.contains(it))
        };
        a == b || is_within(a, b) || is_within(b, a)
    }
}

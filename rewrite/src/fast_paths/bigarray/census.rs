//! Which kinds and layouts of Bigarray a program makes, and which each access can meet.

use std::collections::BTreeSet;

use hashbrown::HashMap;
use windrow_ir::{Callee, CodeId, EntityRef, Program, Simple, StaticData, Terminator};
use windrow_runtime::{Intrinsic, Intrinsics, may_make_bigarrays};

use super::rules::origins;
use super::steps::{Item, Origin, Role, Steps};

/// The values that one operand of `caml_ba_create` takes.
#[derive(Default)]
pub(super) struct Values {
    pub(super) found: BTreeSet<i64>,
    /// Whether there can be no other.
    pub(super) is_complete: bool,
}

/// What some Bigarrays can be.
#[derive(Default)]
pub(super) struct Shapes {
    pub(super) kinds: Values,
    pub(super) layouts: Values,
}

impl Shapes {
    fn of(origins: impl Iterator<Item = Origin>) -> Self {
        let (mut kinds, mut layouts, mut unknown) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
        for origin in origins {
            match origin {
                Origin::Kind(kind) => _ = kinds.insert(kind),
                Origin::Layout(layout) => _ = layouts.insert(layout),
                Origin::Unknown(role) | Origin::Parameter(_, role) => unknown.push(role),
            }
        }
        let values = |found: BTreeSet<i64>, other| Values {
            is_complete: !found.is_empty() && unknown.iter().all(|&role| role == other),
            found,
        };
        Self {
            kinds: values(kinds, Role::Layout),
            layouts: values(layouts, Role::Kind),
        }
    }
}

#[derive(Default)]
pub(crate) struct Census {
    all: Shapes,
    /// The accessed arrays that were traced to where they are made.
    traced: HashMap<Item, Shapes>,
}

impl Census {
    pub(crate) fn of(program: &Program, intrinsics: &Intrinsics) -> Self {
        let is_access =
            |it: &Option<Intrinsic>| matches!(it, Some(Intrinsic::BigarrayAccess { .. }));
        if !intrinsics.values().any(is_access) {
            return Self::default();
        }
        let (mut created, mut accessed) = (Vec::new(), Vec::new());
        let is_suspect: Vec<_> = program.externs.values().map(may_make_bigarrays).collect();
        let mut is_closed = (program.symbols.values())
            .all(|it| !it.exported && it.data != StaticData::ImportedGlobal);
        for (id, code) in &program.codes {
            for cont in code.body.conts.values() {
                let Terminator::Call(Callee::C(function), _) = cont.terminator else {
                    continue;
                };
                is_closed &= !is_suspect[function.index()];
                match (intrinsics[function], &code.body[cont.operands]) {
                    (Some(Intrinsic::BigarrayCreate), &[kind, layout, _]) => {
                        created.extend([
                            Item::new(id, kind, Role::Kind),
                            Item::new(id, layout, Role::Layout),
                        ]);
                    }
                    (Some(Intrinsic::BigarrayAccess { .. }), &[array, ..]) => {
                        accessed.push(Item::new(id, array, Role::Array));
                    }
                    _ => {}
                }
            }
        }
        let asked = created
            .iter()
            .chain(&accessed)
            .map(|&item| (item,))
            .collect();
        let mut found = HashMap::<Item, Vec<Origin>>::new();
        for (item, origin) in origins(&Steps::new(program, intrinsics), asked) {
            found.entry(item).or_default().push(origin);
        }
        let shapes = |items: &[Item]| {
            Shapes::of(
                items
                    .iter()
                    .filter_map(|it| found.get(it))
                    .flatten()
                    .copied(),
            )
        };
        let traced = accessed.into_iter().map(|item| (item, shapes(&[item])));
        let traced = traced
            .filter(|(_, it)| it.kinds.is_complete && it.layouts.is_complete)
            .collect();
        let mut all = shapes(&created);
        all.kinds.is_complete &= is_closed;
        all.layouts.is_complete &= is_closed;
        Self { all, traced }
    }

    pub(super) fn shapes(&self, code: CodeId, array: Simple) -> &Shapes {
        let traced = self.traced.get(&Item::new(code, array, Role::Array));
        traced.unwrap_or(&self.all)
    }
}

//! Which kinds and layouts of Bigarray a program makes, and which each access can meet.

use hashbrown::HashMap;
use windrow_ir::{Callee, CodeId, EntityRef, Program, Simple, StaticData, Terminator};
use windrow_runtime::{Intrinsic, Intrinsics, may_make_bigarrays};

use super::trace::{Item, Role, Shapes, Tracer};

/// The most variables that are visited in tracing one array.
const TRACE_LIMIT: usize = 256;

#[derive(Default)]
pub(crate) struct Census {
    all: Shapes,
    /// The accessed arrays that were traced to where they are made.
    traced: HashMap<(CodeId, Simple), Option<Shapes>>,
}

impl Census {
    pub(crate) fn of(program: &Program, intrinsics: &Intrinsics) -> Self {
        let is_access =
            |it: &Option<Intrinsic>| matches!(it, Some(Intrinsic::BigarrayAccess { .. }));
        if !intrinsics.values().any(is_access) {
            return Self::default();
        }
        let mut tracer = Tracer::new(program, intrinsics);
        let (mut created, mut traced) = (Vec::new(), HashMap::new());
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
                        traced.entry((id, array)).or_insert_with(|| {
                            let shapes =
                                tracer.trace(vec![Item::new(id, array, Role::Array)], TRACE_LIMIT);
                            (shapes.kinds.is_complete && shapes.layouts.is_complete)
                                .then_some(shapes)
                        });
                    }
                    _ => {}
                }
            }
        }
        let mut all = tracer.trace(created, usize::MAX);
        all.kinds.is_complete &= is_closed;
        all.layouts.is_complete &= is_closed;
        Self { all, traced }
    }

    pub(super) fn shapes(&self, code: CodeId, array: Simple) -> &Shapes {
        let traced = self.traced.get(&(code, array));
        traced.and_then(Option::as_ref).unwrap_or(&self.all)
    }
}

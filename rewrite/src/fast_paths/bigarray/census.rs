//! Which kinds and layouts of Bigarray a program makes, and which each access can meet.

use hashbrown::HashMap;
use windrow_ir::{
    Callee, CodeId, Convention, EntityRef, Extern, Outcome, Program, Simple, StaticData, Terminator,
};

use super::trace::{Item, Role, Shapes, Tracer};
use crate::intrinsic::{Intrinsic, Intrinsics};

/// The most variables that are visited in tracing one array.
const TRACE_LIMIT: usize = 256;

/// Runtime functions whose result is not described, and which yet make no new kind of Bigarray.
const HARMLESS: &str = "alloc_dummy alloc_dummy_float alloc_stack array_concat atomic_exchange \
    ba_create ba_get_1 ba_get_2 ba_get_3 ba_get_generic ba_reshape ba_slice ba_sub \
    continuation_use_and_update_handler_noexc continuation_use_noexc convert_raw_backtrace \
    domain_dls_compare_and_set domain_dls_set domain_spawn final_register floatarray_concat \
    frexp_float gc_counters gc_get gc_quick_stat gc_stat get_current_callstack \
    get_exception_backtrace get_exception_raw_backtrace get_public_method install_signal_handler \
    lazy_make_forward lazy_read_result ml_condition_new ml_mutex_new ml_open_descriptor_in \
    ml_open_descriptor_out ml_out_channels_list modf_float obj_block obj_make_forward obj_with_tag \
    restore_raw_backtrace set_oo_id sys_argv sys_get_argv sys_get_config sys_random_seed \
    sys_read_directory uniform_array_concat unix_gettimeofday update_dummy";

/// Whether a C function may give the program a Bigarray unlike any that `caml_ba_create` made.
fn may_make_others(function: &Extern) -> bool {
    let name = function.name.as_bytes().strip_prefix(b"caml_");
    match function.outcome {
        Outcome::Unknown => !HARMLESS.split(' ').any(|it| name == Some(it.as_bytes())),
        // A stub may hand one to a callback.
        _ => name.is_none() && function.convention != Convention::NoAlloc,
    }
}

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
        let is_suspect: Vec<_> = program.externs.values().map(may_make_others).collect();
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

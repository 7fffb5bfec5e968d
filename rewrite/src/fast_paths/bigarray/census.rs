//! Which kinds and layouts of Bigarray a program makes.

use std::collections::BTreeSet;

use hashbrown::{HashMap, HashSet};
use windrow_ir::{
    Callee, CodeId, Convention, Element, EntityRef, Extern, Outcome, Program, Simple, StaticData,
    Terminator, Var,
};

use crate::intrinsic::{Intrinsic, Intrinsics};

/// The values that one operand of `caml_ba_create` takes.
#[derive(Default)]
pub(super) struct Values {
    pub(super) found: BTreeSet<i64>,
    /// Whether no Bigarray of the program can have another.
    pub(super) is_complete: bool,
}

#[derive(Default)]
pub(crate) struct Census {
    pub(super) kinds: Values,
    pub(super) layouts: Values,
}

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

type Place = (CodeId, Simple);

/// Traces operands back through parameters.
struct Tracer<'a> {
    program: &'a Program,
    /// The operands of each function's direct calls.
    callers: HashMap<CodeId, Vec<(CodeId, &'a [Simple])>>,
    in_closures: HashSet<CodeId>,
}

impl Census {
    pub(crate) fn of(program: &Program, intrinsics: &Intrinsics) -> Self {
        let is_access =
            |it: &Option<Intrinsic>| matches!(it, Some(Intrinsic::BigarrayAccess { .. }));
        if !intrinsics.values().any(is_access) {
            return Self::default();
        }
        let mut tracer = Tracer {
            program,
            callers: HashMap::new(),
            in_closures: HashSet::new(),
        };
        let (mut kinds, mut layouts, mut is_closed) = (Vec::new(), Vec::new(), true);
        let is_suspect: Vec<_> = program.externs.values().map(may_make_others).collect();
        for symbol in program.symbols.values() {
            is_closed &= !symbol.exported && symbol.data != StaticData::ImportedGlobal;
            if let StaticData::Closure(code) = symbol.data {
                tracer.in_closures.extend(code);
            }
        }
        for (id, code) in &program.codes {
            let functions = code.body.sets.values().flat_map(|set| &set.functions);
            tracer
                .in_closures
                .extend(functions.filter_map(|it| it.code));
            for cont in code.body.conts.values() {
                let operands = &code.body[cont.operands];
                match cont.terminator {
                    Terminator::Call(Callee::Direct(callee), _) => {
                        tracer
                            .callers
                            .entry(callee)
                            .or_default()
                            .push((id, operands));
                    }
                    Terminator::Call(Callee::C(function), _) => {
                        is_closed &= !is_suspect[function.index()];
                        if let (Some(Intrinsic::BigarrayCreate), &[kind, layout, _]) =
                            (intrinsics[function], operands)
                        {
                            kinds.push((id, kind));
                            layouts.push((id, layout));
                        }
                    }
                    _ => {}
                }
            }
        }
        Self {
            kinds: tracer.trace(kinds, Element::OF_KIND.len() as i64, is_closed),
            layouts: tracer.trace(layouts, 2, is_closed),
        }
    }
}

impl Tracer<'_> {
    fn trace(&self, mut work: Vec<Place>, limit: i64, mut is_complete: bool) -> Values {
        let (mut found, mut seen) = (BTreeSet::new(), HashSet::new());
        while let Some((code, operand)) = work.pop() {
            match operand {
                Simple::Int(n) if (0..limit).contains(&n) => _ = found.insert(n),
                Simple::Var(var) if seen.insert((code, var)) => {
                    is_complete &= self.inputs(code, var, &mut work);
                }
                Simple::Var(_) => {}
                _ => is_complete = false,
            }
        }
        is_complete &= !found.is_empty();
        Values { found, is_complete }
    }

    /// Adds what a variable is given, and says whether that is all.
    fn inputs(&self, code: CodeId, var: Var, work: &mut Vec<Place>) -> bool {
        let body = &self.program.codes[code].body;
        let position = |params: &[Var]| params.iter().position(|&param| param == var);
        if let Some(index) = position(body.params()) {
            let calls = self.callers.get(&code).into_iter().flatten();
            work.extend(calls.filter_map(|&(caller, args)| Some((caller, *args.get(index)?))));
            return !self.in_closures.contains(&code);
        }
        let mut conts = body.conts.iter();
        let Some((join, index)) =
            conts.find_map(|(id, it)| Some((id, position(&body[it.params])?)))
        else {
            return false;
        };
        let mut is_complete = true;
        for (from, cont) in &body.conts {
            match (cont.terminator, body[cont.operands].get(index)) {
                (Terminator::Jump(target, _), Some(&input)) if target == join => {
                    work.push((code, input));
                }
                _ => is_complete &= body.successors(from).all(|next| next != join),
            }
        }
        is_complete
    }
}

//! The functions of OCaml's runtime whose meaning the passes know.

use windrow_ir::{
    ArgumentUse, BigarrayOp, Comparison, Convention, Extern, ExternId, IntKind, Kind, Number,
    Outcome, Prim, PrimaryMap, Program, Sign,
};

use crate::Watcher;
use crate::defined::is_distributed;

/// What a C function means to the passes, beyond its description.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Intrinsic {
    /// `=`, `<` and their like, at any type.
    Test(Comparison),
    /// `compare`.
    Compare,
    /// `=` on strings, or with `false` `<>`.
    StringEqual(bool),
    /// `caml_ba_create`.
    BigarrayCreate,
    /// It gives a Bigarray of its first argument's kind and layout.
    BigarrayView,
    /// It reads a Bigarray's description.
    BigarrayProperty(BigarrayOp),
    /// It checks the indices that follow a Bigarray, and reads or writes an element.
    BigarrayAccess {
        /// Whether it writes.
        is_store: bool,
    },
    /// It lets the program tell when the argument at this index dies, or with none any value that
    /// the function can make or reach.
    Watch(Watcher, Option<usize>),
    /// After it, a signal handler, a thread or a domain may run.
    Interrupt,
    /// It gives the last exception's backtrace.
    ReadBacktrace,
    /// It changes a block's size or tag.
    ChangeHeader,
    /// It may copy a closure with all that it captures.
    MarshalClosures,
    /// It gives the method that an object has for a label.
    FindMethod,
    /// It gives a record with the numbers of collections so far, at [`COLLECTION_COUNTS`].
    Statistics,
    /// It would load bytecode.
    LoadCode,
    /// It is in the library that compresses marshalled data.
    Compress,
}

/// The positions of `minor_collections` and `major_collections` in `Gc.stat`.
pub const COLLECTION_COUNTS: [u32; 2] = [3, 4];

/// The meaning of each of a program's C functions.
pub type Intrinsics = PrimaryMap<ExternId, Option<Intrinsic>>;

/// Resolves the names of a program's C functions.
pub fn intrinsics(program: &Program) -> Intrinsics {
    program.externs.values().map(Intrinsic::of).collect()
}

fn recognise(function: &Extern) -> Option<Intrinsic> {
    let mut kinds = function.params.iter().map(|param| param.0);
    if function.result != Kind::Value || kinds.any(|kind| kind != Kind::Value) {
        return None;
    }
    Some(match (function.name.as_bytes(), function.params.len()) {
        (b"caml_final_register" | b"caml_final_register_called_without_value", 2) => {
            Intrinsic::Watch(Watcher::Finaliser, Some(1))
        }
        (b"caml_ephe_set_key", 3) => Intrinsic::Watch(Watcher::Weak, Some(2)),
        (b"caml_weak_set", _) => Intrinsic::Watch(Watcher::Weak, None),
        (b"caml_memprof_start", _) => Intrinsic::Watch(Watcher::Outside, None),
        (
            b"caml_install_signal_handler"
            | b"caml_thread_initialize"
            | b"caml_thread_new"
            | b"caml_domain_spawn",
            _,
        ) => Intrinsic::Interrupt,
        (b"caml_get_exception_raw_backtrace" | b"caml_get_exception_backtrace", _) => {
            Intrinsic::ReadBacktrace
        }
        (b"caml_obj_truncate" | b"caml_obj_set_tag", _) => Intrinsic::ChangeHeader,
        (b"caml_get_public_method", 2) => Intrinsic::FindMethod,
        (b"caml_gc_quick_stat" | b"caml_gc_stat", 1) => Intrinsic::Statistics,
        (b"caml_reify_bytecode", _) => Intrinsic::LoadCode,
        (b"caml_zstd_initialize", _) => Intrinsic::Compress,
        (name, arity @ 2..)
            if name.starts_with(b"caml_output_value")
                && function.params[arity - 2].1 == ArgumentUse::Escapes =>
        {
            Intrinsic::MarshalClosures
        }
        (b"caml_equal", 2) => Intrinsic::Test(Comparison::Eq),
        (b"caml_notequal", 2) => Intrinsic::Test(Comparison::Ne),
        (b"caml_lessthan", 2) => Intrinsic::Test(Comparison::Lt),
        (b"caml_lessequal", 2) => Intrinsic::Test(Comparison::Le),
        (b"caml_greaterthan", 2) => Intrinsic::Test(Comparison::Gt),
        (b"caml_greaterequal", 2) => Intrinsic::Test(Comparison::Ge),
        (b"caml_compare", 2) => Intrinsic::Compare,
        (b"caml_string_equal" | b"caml_bytes_equal", 2) => Intrinsic::StringEqual(true),
        (b"caml_string_notequal" | b"caml_bytes_notequal", 2) => Intrinsic::StringEqual(false),
        (b"caml_ba_create", 3) => Intrinsic::BigarrayCreate,
        (b"caml_ba_sub", 3) | (b"caml_ba_slice" | b"caml_ba_reshape", 2) => Intrinsic::BigarrayView,
        (b"caml_ba_dim_1", 1) => Intrinsic::BigarrayProperty(BigarrayOp::Dimension(0)),
        (b"caml_ba_dim_2", 1) => Intrinsic::BigarrayProperty(BigarrayOp::Dimension(1)),
        (b"caml_ba_dim_3", 1) => Intrinsic::BigarrayProperty(BigarrayOp::Dimension(2)),
        (b"caml_ba_get_1", 2) | (b"caml_ba_get_2", 3) | (b"caml_ba_get_3", 4) => {
            Intrinsic::BigarrayAccess { is_store: false }
        }
        (b"caml_ba_set_1", 3) | (b"caml_ba_set_2", 4) | (b"caml_ba_set_3", 5) => {
            Intrinsic::BigarrayAccess { is_store: true }
        }
        _ => return None,
    })
}

/// Whether it is not OCaml's own, and can get or give a pointer.
fn is_stub_on_values(function: &Extern) -> bool {
    let takes_value = function.params.iter().any(|param| param.0 == Kind::Value);
    let gives_value = function.result == Kind::Value && function.outcome == Outcome::Unknown;
    (takes_value || gives_value) && !is_distributed(function.name.as_bytes())
}

/// Runtime functions whose result is not described, and which yet make no new kind of Bigarray.
const HARMLESS: &str = "alloc_dummy alloc_dummy_float alloc_stack array_concat \
    atomic_exchange atomic_exchange_field sys_getenv_opt \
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
pub fn may_make_bigarrays(function: &Extern) -> bool {
    let name = function.name.as_bytes().strip_prefix(b"caml_");
    match function.outcome {
        Outcome::Unknown => !HARMLESS.split(' ').any(|it| name == Some(it.as_bytes())),
        // A stub may hand one to a callback.
        _ => {
            !is_distributed(function.name.as_bytes()) && function.convention != Convention::NoAlloc
        }
    }
}

impl Intrinsic {
    /// That of a function, if it has one.
    pub fn of(function: &Extern) -> Option<Self> {
        let stub = || is_stub_on_values(function).then_some(Self::Watch(Watcher::Stub, None));
        recognise(function).or_else(stub)
    }

    /// What a comparison does with two numbers of a kind, [`Kind::Value`] being integers.
    pub fn on_numbers(self, kind: Kind) -> Option<Prim> {
        let int = match kind {
            Kind::Value => Some(IntKind::Tagged),
            Kind::Naked(Number::Int32) => Some(IntKind::Int32),
            Kind::Naked(Number::Int64) => Some(IntKind::Int64),
            Kind::Naked(Number::Nativeint) => Some(IntKind::Nativeint),
            Kind::Naked(Number::Float) => None,
            // Its box is a string, and compares as one.
            Kind::Naked(_) => return None,
        };
        Some(match (self, int) {
            (Self::Test(test), Some(int)) => Prim::IntTest(int, test, Sign::Signed),
            (Self::Test(test), None) => Prim::FloatTest(test),
            (Self::Compare, Some(int)) => Prim::IntCompare(int),
            (Self::Compare, None) => Prim::FloatCompare,
            _ => return None,
        })
    }
}

//! What the runtime's C functions do with their arguments.
//!
//! A function that keeps an argument, writes its fields or gives part of it back is left out or
//! marked `Escapes`: weak arrays, finalisers, lazy values, most of `Obj`, named values and signals.

use windrow_ir::ArgumentUse::{
    self, Copied, Deep, Destination, Element, Elements, Escapes, Shallow,
};
use windrow_ir::{Convention, Extern, Kind, Number, Outcome};

const INT: Outcome = Outcome::Int;
const STRING: Outcome = Outcome::String;
const FLOAT: Outcome = Outcome::Number(Number::Float);
const INT64: Outcome = Outcome::Number(Number::Int64);
const ARRAY: Outcome = Outcome::Array;
const UNKNOWN: Outcome = Outcome::Unknown;

/// What a call does beside giving its result.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Behaviour {
    /// Anything.
    Acts,
    /// It only allocates.
    Builds,
    /// It has effects, but neither allocates nor raises.
    Writes,
    /// Nothing.
    Reads,
}

use Behaviour::{Acts, Builds, Reads, Writes};

/// Describes `symbol`, whose `name` without `caml_` is empty if the runtime does not define it.
pub(crate) fn describe(symbol: &[u8], name: &str, arity: usize) -> Extern {
    let mut function = Extern::unknown(symbol.into(), arity);
    if let Some((entry, params, result)) = unboxed(name).filter(|row| row.1.len() == arity) {
        function.name = entry.into();
        function.convention = Convention::NoAlloc;
        function.params = params.iter().map(|&kind| (kind, Shallow)).collect();
        function.result = result;
        function.outcome = match result {
            Kind::Value => INT,
            Kind::Naked(number) => Outcome::Number(number),
        };
        // Those that take a value change it.
        function.removable = !params.contains(&Kind::Value);
        return function;
    }
    let shallow =
        shallow(name).map(|(outcome, behaviour)| (vec![Shallow; arity], outcome, behaviour));
    let row =
        structured(name).map(|(uses, outcome, behaviour)| (uses.to_vec(), outcome, behaviour));
    if let Some((uses, outcome, behaviour)) = row.or(shallow).filter(|row| row.0.len() == arity) {
        function.params = uses.into_iter().map(|usage| (Kind::Value, usage)).collect();
        function.outcome = outcome;
        function.removable = matches!(behaviour, Builds | Reads);
        if matches!(behaviour, Writes | Reads) {
            function.convention = Convention::NoAlloc;
        }
    }
    if arity > 5 {
        function.convention = Convention::ArgumentArray;
    }
    function
}

/// The entries on unboxed numbers that native code calls in place of bytecode's.
fn unboxed(name: &str) -> Option<(String, &'static [Kind], Kind)> {
    const F: Kind = Kind::FLOAT;
    const I32: Kind = Kind::Naked(Number::Int32);
    let suffixed = || format!("caml_{name}_unboxed");
    let stem = name.strip_suffix("_float").unwrap_or_default();
    let (libm, wrapped) = (|| stem.to_owned(), || format!("caml_{stem}"));
    Some(match (name, stem) {
        (
            _,
            "sin" | "cos" | "tan" | "asin" | "acos" | "atan" | "sinh" | "cosh" | "tanh" | "exp"
            | "log" | "log10" | "ceil" | "floor",
        ) => (libm(), &[F], F),
        (_, "atan2" | "fmod") => (libm(), &[F, F], F),
        (_, "power") => ("pow".to_owned(), &[F, F], F),
        (
            _,
            "asinh" | "acosh" | "atanh" | "cbrt" | "erf" | "erfc" | "exp2" | "expm1" | "log1p"
            | "log2" | "round" | "trunc",
        ) => (wrapped(), &[F], F),
        (_, "copysign" | "hypot" | "nextafter") => (wrapped(), &[F, F], F),
        (_, "fma") => (wrapped(), &[F, F, F], F),
        (_, "signbit") => (wrapped(), &[F], Kind::Value),
        ("classify_float", _) => (suffixed(), &[F], Kind::Value),
        ("ldexp_float", _) => (suffixed(), &[F, Kind::Naked(Number::Nativeint)], F),
        ("int32_of_float" | "int32_bits_of_float", _) => (suffixed(), &[F], I32),
        ("int32_float_of_bits", _) => (suffixed(), &[I32], F),
        ("lxm_next", _) => (suffixed(), &[Kind::Value], Kind::Naked(Number::Int64)),
        _ => return None,
    })
}

/// Functions whose arguments are all integers, strings, boxed numbers or custom blocks.
fn shallow(name: &str) -> Option<(Outcome, Behaviour)> {
    Some(match name {
        "string_equal"
        | "string_notequal"
        | "string_compare"
        | "string_lessthan"
        | "string_lessequal"
        | "string_greaterthan"
        | "string_greaterequal"
        | "string_hash"
        | "bytes_equal"
        | "bytes_notequal"
        | "bytes_compare"
        | "bytes_lessthan"
        | "bytes_lessequal"
        | "bytes_greaterthan"
        | "bytes_greaterequal"
        | "ba_kind"
        | "ba_layout"
        | "ba_num_dims"
        | "ml_domain_id"
        | "ml_domain_index" => (INT, Reads),
        // Dropping a fresh id would renumber later objects and exceptions, and so change hashes.
        "blit_bytes" | "blit_string" | "fill_bytes" | "fill_string" | "fresh_oo_id" => {
            (INT, Writes)
        }

        "format_float"
        | "hexstring_of_float"
        | "md5_string"
        | "md5_bytes"
        | "sys_executable_name"
        | "runtime_variant"
        | "runtime_parameters" => (STRING, Builds),
        // They raise if the format is too long.
        "format_int" | "int32_format" | "int64_format" | "nativeint_format" => (STRING, Acts),
        "create_bytes" | "create_string" | "md5_chan" | "blake2_string" | "blake2_bytes"
        | "blake2_final" | "sys_getenv" | "sys_temp_dir_name" | "sys_unsafe_getenv"
        | "sys_getcwd" => (STRING, Acts),

        "float_of_string" | "sys_time" | "sys_time_include_children" | "gc_minor_words" => {
            (FLOAT, Acts)
        }
        "int32_of_string" => (Outcome::Number(Number::Int32), Acts),
        "nativeint_of_string" => (Outcome::Number(Number::Nativeint), Acts),
        "int64_of_string" | "ml_channel_size_64" | "ml_pos_in_64" | "ml_pos_out_64" => {
            (INT64, Acts)
        }
        "floatarray_create" | "make_float_vect" | "array_create_float" => (ARRAY, Acts),
        "sys_exit" => (Outcome::Never, Acts),

        "backtrace_status" | "ml_runtime_warnings_enabled" | "recommended_domain_count" => {
            (INT, Builds)
        }
        "int_of_string"
        | "channel_descriptor"
        | "ml_channel_size"
        | "ml_close_channel"
        | "ml_flush"
        | "ml_input"
        | "ml_input_bigarray"
        | "ml_input_char"
        | "ml_input_int"
        | "ml_input_scan_line"
        | "ml_output"
        | "ml_output_bigarray"
        | "ml_output_bytes"
        | "ml_output_char"
        | "ml_output_int"
        | "ml_pos_in"
        | "ml_pos_out"
        | "ml_seek_in"
        | "ml_seek_in_64"
        | "ml_seek_out"
        | "ml_seek_out_64"
        | "ml_set_binary_mode"
        | "ml_is_binary_mode"
        | "ml_set_buffered"
        | "ml_is_buffered"
        | "ml_set_channel_name"
        | "ml_enable_runtime_warnings"
        | "ml_debug_info_status"
        | "record_backtrace"
        | "marshal_data_size"
        | "set_parser_trace"
        | "sys_chdir"
        | "sys_convert_signal_number"
        | "sys_rev_convert_signal_number"
        | "sys_io_buffer_size"
        | "domain_count"
        | "sys_close"
        | "sys_file_exists"
        | "sys_is_directory"
        | "sys_is_regular_file"
        | "sys_isatty"
        | "sys_mkdir"
        | "sys_rmdir"
        | "sys_remove"
        | "sys_rename"
        | "sys_system_command"
        | "terminfo_rows"
        | "gc_compaction"
        | "gc_full_major"
        | "gc_major"
        | "gc_major_slice"
        | "gc_minor"
        | "get_minor_free"
        | "final_release"
        | "blake2_update"
        | "ba_blit"
        | "ba_dim"
        | "ba_dim_1"
        | "ba_dim_2"
        | "ba_dim_3"
        | "ml_domain_cpu_relax"
        | "ml_mutex_lock"
        | "ml_mutex_try_lock"
        | "ml_mutex_unlock"
        | "ml_condition_wait"
        | "ml_condition_signal"
        | "ml_condition_broadcast" => (INT, Acts),

        "frexp_float"
        | "modf_float"
        | "sys_argv"
        | "sys_get_argv"
        | "sys_get_config"
        | "sys_random_seed"
        | "ml_out_channels_list"
        | "gc_get"
        | "gc_counters"
        | "gc_quick_stat"
        | "ml_mutex_new"
        | "ml_condition_new"
        | "get_exception_raw_backtrace"
        | "get_current_callstack" => (UNKNOWN, Builds),
        "ml_open_descriptor_in"
        | "ml_open_descriptor_out"
        | "input_value"
        | "input_value_from_bytes"
        | "sys_read_directory"
        | "sys_getenv_opt"
        | "sys_proc_self_exe"
        | "gc_stat"
        | "obj_block"
        | "weak_create"
        | "ephe_create"
        | "blake2_create"
        | "alloc_dummy"
        | "alloc_dummy_float"
        | "ba_get_1"
        | "ba_get_2"
        | "ba_get_3"
        | "ba_sub" => (UNKNOWN, Acts),
        _ => return None,
    })
}

/// Functions that take a block.
fn structured(name: &str) -> Option<(&'static [ArgumentUse], Outcome, Behaviour)> {
    const S: ArgumentUse = Shallow;
    Some(match name {
        "equal" | "notequal" | "compare" | "lessthan" | "lessequal" | "greaterthan"
        | "greaterequal" => (&[Deep, Deep], INT, Acts),
        "hash" => (&[S, S, S, Deep], INT, Reads),
        "output_value" => (&[S, Escapes, Deep], INT, Acts),
        "output_value_to_bytes" | "output_value_to_string" => (&[Escapes, Deep], STRING, Acts),
        "output_value_to_buffer" => (&[S, S, S, Escapes, Deep], INT, Acts),

        "make_vect" | "array_make" | "floatarray_make" => (&[S, Element], ARRAY, Acts),
        // It leaves a float boxed, where an `ARRAY` of floats is flat.
        "uniform_array_make" => (&[S, Escapes], UNKNOWN, Acts),
        "array_sub" | "uniform_array_sub" | "floatarray_sub" => (&[Elements, S, S], ARRAY, Builds),
        "array_append" | "uniform_array_append" | "floatarray_append" => {
            (&[Elements, Elements], ARRAY, Acts)
        }
        "array_blit" | "uniform_array_blit" => (&[Elements, S, Destination, S, S], INT, Acts),
        "floatarray_blit" => (&[Elements, S, Destination, S, S], INT, Writes),
        "array_fill" | "uniform_array_fill" | "floatarray_fill" => {
            (&[Destination, S, S, Element], INT, Acts)
        }
        "obj_dup" | "make_array" | "array_of_uniform_array" => (&[Copied], Outcome::Copy, Builds),

        // An element may be a complex number, which is a record.
        "ba_set_1" => (&[S, S, Deep], INT, Acts),
        "ba_set_2" => (&[S, S, S, Deep], INT, Acts),
        "ba_set_3" => (&[S, S, S, S, Deep], INT, Acts),
        "ba_set_generic" => (&[S, Deep, Deep], INT, Acts),
        "ba_fill" => (&[S, Deep], INT, Acts),
        "ba_get_generic" | "ba_slice" | "ba_reshape" => (&[S, Deep], UNKNOWN, Acts),
        // It gives back an array that has the layout already.
        "ba_change_layout" => (&[Escapes, S], UNKNOWN, Acts),
        "ba_create" => (&[S, S, Deep], UNKNOWN, Acts),

        "sys_open" => (&[S, Deep, S], INT, Acts),
        "gc_set" => (&[Deep], INT, Acts),
        "register_named_value" => (&[S, Escapes], INT, Acts),
        "lex_engine" | "new_lex_engine" => (&[Deep, S, Escapes], INT, Acts),
        "parse_engine" => (&[Deep, Escapes, S, Escapes], INT, Acts),

        "set_oo_id" | "continuation_use_noexc" => (&[Escapes], UNKNOWN, Writes),
        "continuation_use_and_update_handler_noexc" => (&[Escapes; 4], UNKNOWN, Writes),
        "get_public_method" => (&[Escapes, S], UNKNOWN, Reads),
        "lazy_update_to_forcing" | "lazy_update_to_forward" | "lazy_reset_to_lazy" => {
            (&[Escapes], INT, Writes)
        }
        "atomic_exchange" => (&[Escapes; 2], UNKNOWN, Writes),
        "atomic_cas" => (&[Escapes; 3], INT, Writes),
        "atomic_fetch_add" => (&[Escapes, S], INT, Writes),
        "atomic_exchange_field" => (&[Escapes, S, Escapes], UNKNOWN, Writes),
        "atomic_cas_field" => (&[Escapes, S, Escapes, Escapes], INT, Writes),
        "atomic_fetch_add_field" => (&[Escapes, S, S], INT, Writes),
        _ => return None,
    })
}

//! What each C primitive of the runtime means. Names are resolved here, once, and nowhere else.

mod functions;
mod instructions;

use windrow_ir::{ArgumentUse, Extern, ExternId, PrimaryMap, Symbol, runtime_name};

pub(crate) use self::instructions::Inline;
use crate::Version;
use crate::constants::Constants;

/// What a call to a C primitive becomes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Lowering {
    Inline(Inline),
    /// Numbers are unboxed where the function takes them so; a `nativeint` is an untagged `int`.
    Call(ExternId),
    /// The last argument lists flags. Only with `Closures` can a closure be copied, to be called
    /// from anywhere.
    Marshal {
        data: ExternId,
        closures: ExternId,
    },
    /// Formats an integer. It raises only if its format is too long.
    Format {
        short: ExternId,
        any: ExternId,
    },
    /// Makes a stack on which nothing has run.
    NewStack(ExternId),
    /// Makes the block that a `let rec` fills later, of the size that its argument gives.
    Dummy(ExternId),
    /// The same for a function. Its size is that of a bytecode closure, which ours may exceed.
    Forwarder {
        knows_arity: bool,
    },
    /// Fills a `Dummy` or a `Forwarder`.
    Update(ExternId),
    /// It tells Dynlink of the running program, of which a native one has nothing to show.
    Constant(Symbol),
    /// Gives a new table of globals, made by this function, which no code reads.
    Globals(ExternId),
    /// Turns loaded code into a closure. Ours makes the call that fails only once it is run, where
    /// Dynlink reports that as an error of its own.
    Reify(ExternId),
}

/// Resolves a primitive, and adds the C functions that it may call.
pub(crate) fn resolve(
    symbol: &[u8],
    arity: usize,
    version: Version,
    externs: &mut PrimaryMap<ExternId, Extern>,
    constants: &mut Constants,
) -> Lowering {
    let name = runtime_name(symbol, (version.major, version.minor)).unwrap_or_default();
    if let Some(inline) = instructions::find(name, arity) {
        return Lowering::Inline(inline);
    }
    match (name, arity) {
        ("get_section_table", 1) => return Lowering::Constant(constants.empty_section_list()),
        ("dynlink_get_bytecode_sections", 1) => {
            return Lowering::Constant(constants.empty_section_record());
        }
        ("dynlink_get_current_libs", 1) => return Lowering::Constant(constants.atom(0)),
        ("realloc_global", 1) | ("dynlink_lookup_symbol", 2) => {
            return Lowering::Inline(Inline::Constant(0));
        }
        ("get_global_data", 1) => {
            let make = functions::describe(b"caml_obj_block", "obj_block", 2);
            return Lowering::Globals(externs.push(make));
        }
        _ => {}
    }
    let function = functions::describe(symbol, name, arity);
    match (name, arity) {
        ("alloc_dummy_function", 2) => Lowering::Forwarder { knows_arity: true },
        ("alloc_dummy_infix", 2) => Lowering::Forwarder { knows_arity: false },
        ("alloc_dummy" | "alloc_dummy_float", 1) => Lowering::Dummy(externs.push(function)),
        ("update_dummy", 2) => Lowering::Update(externs.push(function)),
        ("reify_bytecode", 3) => Lowering::Reify(externs.push(function)),
        ("alloc_stack", 3) => Lowering::NewStack(externs.push(function)),
        ("format_int" | "int32_format" | "int64_format" | "nativeint_format", 2) => {
            Lowering::Format {
                short: externs.push(Extern {
                    removable: true,
                    ..function.clone()
                }),
                any: externs.push(function),
            }
        }
        ("output_value", 3)
        | ("output_value_to_bytes" | "output_value_to_string", 2)
        | ("output_value_to_buffer", 5) => {
            let mut reader = function.clone();
            reader.params[arity - 2].1 = ArgumentUse::Deep;
            Lowering::Marshal {
                data: externs.push(reader),
                closures: externs.push(function),
            }
        }
        _ => Lowering::Call(externs.push(function)),
    }
}

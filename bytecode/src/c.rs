//! What each C primitive of the runtime means. Names are resolved here, once, and nowhere else.

mod functions;
mod instructions;
mod primitives;

use windrow_ir::{ArgumentUse, Extern, ExternId, PrimaryMap};

pub(crate) use self::instructions::Inline;
use crate::Version;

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
}

/// Resolves a primitive, and adds the C functions that it may call.
pub(crate) fn resolve(
    symbol: &[u8],
    arity: usize,
    version: Version,
    externs: &mut PrimaryMap<ExternId, Extern>,
) -> Lowering {
    let name = primitives::runtime_name(symbol, version).unwrap_or_default();
    if let Some(inline) = instructions::find(name, arity) {
        return Lowering::Inline(inline);
    }
    let function = functions::describe(symbol, name, arity);
    match (name, arity) {
        ("alloc_dummy_function", 2) => Lowering::Forwarder { knows_arity: true },
        ("alloc_dummy_infix", 2) => Lowering::Forwarder { knows_arity: false },
        ("alloc_dummy" | "alloc_dummy_float", 1) => Lowering::Dummy(externs.push(function)),
        ("update_dummy", 2) => Lowering::Update(externs.push(function)),
        ("alloc_stack", 3) => Lowering::NewStack(externs.push(function)),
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

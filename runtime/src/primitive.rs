//! What a call of a C function in bytecode means.

use windrow_ir::{ArgumentUse, Extern};

use crate::defined::runtime_name;
use crate::descriptions::describe;
use crate::{Inline, Release, instructions};

/// What a call of a C function in bytecode means, with the functions that it may come down to.
#[derive(Clone, Debug)]
pub enum Primitive {
    /// It is really an instruction.
    Inline(Inline),
    /// Numbers are unboxed where the function takes them so; a `nativeint` is an untagged `int`.
    Call(Extern),
    /// The last argument lists flags. Only with `Closures` can a closure be copied, to be called
    /// from anywhere.
    Marshal {
        /// The function without that flag.
        data: Extern,
        /// The function with it.
        closures: Extern,
    },
    /// Formats an integer. It raises only if its format is too long.
    Format {
        /// The function for a short format.
        short: Extern,
        /// The function for any.
        any: Extern,
    },
    /// Makes a stack on which nothing has run.
    NewStack(Extern),
    /// Makes the block that a `let rec` fills later, of the size that its argument gives.
    Dummy(Extern),
    /// The same for a function. Its size is that of a bytecode closure, which ours may exceed.
    Forwarder {
        /// Whether its second argument is its arity.
        knows_arity: bool,
    },
    /// Fills a `Dummy` or a `Forwarder`.
    Update(Extern),
    /// Gives Dynlink the program's sections, as a list by name.
    SectionList,
    /// The same, as a record.
    SectionRecord,
    /// Gives Dynlink the stub libraries that are loaded.
    LoadedLibraries,
    /// Gives Dynlink the table of globals. This function makes a block to stand for it.
    Globals(Extern),
    /// Turns loaded code into a closure, and in native code fails.
    Reify(Extern),
    /// Gives the standard library's folder that the linker recorded. Native code lacks it.
    StandardLibrary(Extern),
}

impl Primitive {
    /// As [`Self::resolve`], but a fact about the platform is some integer.
    pub fn resolve_portable(symbol: &[u8], arity: usize, release: Release) -> Self {
        match Self::resolve(symbol, arity, release) {
            Self::Inline(Inline::Constant(_)) => Self::Call(Extern {
                outcome: windrow_ir::Outcome::Int,
                ..Extern::unknown(symbol.into(), arity)
            }),
            other => other,
        }
    }

    /// A name that the release's runtime does not define is a stub, which may do anything.
    pub fn resolve(symbol: &[u8], arity: usize, release: Release) -> Self {
        let name = runtime_name(symbol, release).unwrap_or_default();
        if let Some(inline) = instructions::find(name, arity) {
            return Self::Inline(inline);
        }
        let function = describe(symbol, name, arity);
        match (name, arity) {
            ("alloc_dummy_function", 2) => Self::Forwarder { knows_arity: true },
            ("alloc_dummy_infix", 2) => Self::Forwarder { knows_arity: false },
            ("alloc_dummy" | "alloc_dummy_float", 1) => Self::Dummy(function),
            ("update_dummy", 2) => Self::Update(function),
            ("format_int" | "int32_format" | "int64_format" | "nativeint_format", 2) => {
                Self::Format {
                    short: Extern {
                        removable: true,
                        ..function.clone()
                    },
                    any: function,
                }
            }
            ("alloc_stack", 3) => Self::NewStack(function),
            ("get_section_table", 1) => Self::SectionList,
            ("dynlink_get_bytecode_sections", 1) => Self::SectionRecord,
            ("dynlink_get_current_libs", 1) => Self::LoadedLibraries,
            ("get_global_data", 1) => Self::Globals(describe(b"caml_obj_block", "obj_block", 2)),
            ("reify_bytecode", 3) => Self::Reify(function),
            ("sys_const_standard_library_default", 1) => Self::StandardLibrary(function),
            ("output_value", 3)
            | ("output_value_to_bytes" | "output_value_to_string", 2)
            | ("output_value_to_buffer", 5) => {
                let mut data = function.clone();
                data.params[arity - 2].1 = ArgumentUse::Deep;
                Self::Marshal {
                    data,
                    closures: function,
                }
            }
            _ => Self::Call(function),
        }
    }
}

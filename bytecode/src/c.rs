//! What each call of a C function becomes, with its ids in the program.

use windrow_ir::{Extern, ExternId, PrimaryMap, Symbol};
use windrow_runtime::{Inline, Primitive};

use crate::constants::Constants;

/// A [`Primitive`] whose functions and data have been added to the program.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Lowering {
    Inline(Inline),
    Call(ExternId),
    Marshal {
        data: ExternId,
        closures: ExternId,
    },
    Format {
        short: ExternId,
        any: ExternId,
    },
    NewStack(ExternId),
    Dummy(ExternId),
    Forwarder {
        knows_arity: bool,
    },
    Update(ExternId),
    /// To Dynlink, a native program has no units, primitives or libraries.
    Constant(Symbol),
    /// No code reads the table that this function makes.
    Globals(ExternId),
    /// The closure makes the call that fails only once it is run, where Dynlink reports that as an
    /// error of its own.
    Reify(ExternId),
}

/// `standard_library` is the folder that the linker recorded, if it did.
pub(crate) fn lower(
    primitive: Primitive,
    standard_library: Option<&[u8]>,
    externs: &mut PrimaryMap<ExternId, Extern>,
    constants: &mut Constants,
) -> Lowering {
    match primitive {
        Primitive::Inline(inline) => Lowering::Inline(inline),
        Primitive::Call(function) => Lowering::Call(externs.push(function)),
        Primitive::Marshal { data, closures } => Lowering::Marshal {
            data: externs.push(data),
            closures: externs.push(closures),
        },
        Primitive::Format { short, any } => Lowering::Format {
            short: externs.push(short),
            any: externs.push(any),
        },
        Primitive::NewStack(function) => Lowering::NewStack(externs.push(function)),
        Primitive::Dummy(function) => Lowering::Dummy(externs.push(function)),
        Primitive::Forwarder { knows_arity } => Lowering::Forwarder { knows_arity },
        Primitive::Update(function) => Lowering::Update(externs.push(function)),
        Primitive::SectionList => Lowering::Constant(constants.empty_section_list()),
        Primitive::SectionRecord => Lowering::Constant(constants.empty_section_record()),
        Primitive::LoadedLibraries => Lowering::Constant(constants.atom(0)),
        Primitive::Globals(function) => Lowering::Globals(externs.push(function)),
        Primitive::Reify(function) => Lowering::Reify(externs.push(function)),
        Primitive::StandardLibrary(function) => match standard_library {
            Some(folder) => Lowering::Constant(constants.string(folder)),
            None => Lowering::Call(externs.push(function)),
        },
    }
}

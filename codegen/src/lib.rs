//! Compiles Windrow programs to x86-64 and arm64 objects for OCaml's runtime.
//!
//! [`compile`] gives an ELF object. The [`Runtime`] that it is for is read from an installed
//! OCaml, which the `windrow` crate's `Toolchain` can find, and then link with.
//!
//! ```
//! use windrow_codegen::{Options, Runtime, SlotConstraints, compile};
//! use windrow_ir::{Offset, SlotId};
//!
//! let program = windrow_ir::parse_verified(
//!     "wir 1
//!      unit Main
//!      fn identity(x) { return x }
//!      init {
//!        let f = closures[identity]()
//!        ccall keep(f)
//!        return
//!      }",
//! )?;
//! let object = |runtime: &Runtime| compile(&program, runtime, &Options::default());
//!
//! // Closures are laid out alike for every runtime.
//! let offsets = SlotConstraints::of(&program).finalize()?;
//! let slot = program.function_slots.keys().next().unwrap();
//! assert!(matches!(offsets.get(SlotId::Function(slot)), Offset::Live { start: 0, .. }));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod arm64;
mod cfg;
mod check;
mod compat;
mod emit;
mod error;
mod function;
mod image;
mod machine;
mod park;
mod plan;
mod regalloc;
mod runtime;
mod select;
mod shared_slots;
mod slots;
mod stubs;
mod target;
#[cfg(test)]
mod tests;
mod value;
mod vectors;
mod x86;

use rayon::prelude::*;
use windrow_ir::{CodeId, EntityRef, KnownCallees, Program};

use cfg::Listing;
pub use error::{Error, Miscompilation};
use image::Image;
#[doc(hidden)]
pub use image::Share;
use plan::Plan;
pub use runtime::{Runtime, RuntimeFacts};
pub use shared_slots::settle_offsets;
pub use slots::{SetLayout, SlotConstraints, SlotOffsets};
use target::{Named, Target};

/// What to put in an object beside the program.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// Source positions for `Printexc` backtraces.
    pub backtraces: bool,
    /// Function names and unwind tables for gdb and perf.
    pub symbols: bool,
    /// DWARF's tables of lines and inlined calls, for gdb, perf and addr2line. It changes no code.
    pub debug_info: bool,
    /// What the graphs list at indirect calls. It changes no code.
    pub known_callees: KnownCallees,
    /// Whether to check each function's graph, register allocation and frame descriptors. It
    /// changes no code, and is the default only in debug builds.
    pub verify: bool,
    /// For tests: whether the collector and any pending handlers run at every safe point. Calls
    /// also take the form that they have in the largest programs.
    pub stress: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            backtraces: false,
            symbols: true,
            debug_info: false,
            known_callees: KnownCallees::default(),
            verify: cfg!(debug_assertions),
            stress: false,
        }
    }
}

/// Runs `work` on each function in parallel. The first function that fails gives the error.
fn each_code<T: Send>(
    program: &Program,
    work: impl Fn(CodeId) -> Result<T, Error> + Send + Sync,
) -> Result<Vec<T>, Error> {
    let ids = (0..program.codes.len())
        .into_par_iter()
        .with_max_len(16)
        .map(CodeId::new);
    ids.map(work).collect::<Vec<_>>().into_iter().collect()
}

/// Compiles each function, and again with far calls if there is too much code for near ones.
fn with_image<T>(
    program: &Program,
    runtime: &Runtime,
    options: &Options,
    listed: bool,
    finish: impl FnOnce(&Image<'_>) -> Result<T, Error>,
) -> Result<T, Error> {
    let (program, mut runtime) = (&*vectors::split(program), runtime.clone());
    runtime.far_calls = options.stress;
    loop {
        let plan = Plan::new(program, &runtime, options)?;
        let codes = each_code(program, |id| function::code(&plan, id, listed))?;
        let image = Image::gather(&plan, codes, listed)?;
        if runtime.far_calls || image.text_size <= runtime.machine().reach {
            return finish(&image);
        }
        runtime.far_calls = true;
    }
}

/// Compiles a verified, whole program to an ELF object to link with the runtime's archive.
pub fn compile(program: &Program, runtime: &Runtime, options: &Options) -> Result<Vec<u8>, Error> {
    with_image(program, runtime, options, false, |image| image.write())
}

/// The same object, and whose its bytes are. The rest are stubs that all code shares.
#[doc(hidden)]
pub fn compile_measured(
    program: &Program,
    runtime: &Runtime,
    options: &Options,
) -> Result<(Vec<u8>, Vec<Share>), Error> {
    // Only a debugger is otherwise told where each instruction came from.
    let options = Options {
        debug_info: true,
        ..options.clone()
    };
    with_image(program, runtime, &options, false, |image| {
        Ok((image.write()?, image.shares()))
    })
}

/// Shows each function's graph once its registers are allocated.
fn each_graph(
    plan: &Plan<'_>,
    show: impl Fn(Listing<'_>, usize) -> String + Send + Sync,
) -> Result<Vec<String>, Error> {
    each_code(plan.program, |id| {
        let (name, names) = (Target::Code(id), plan.names());
        // The graphs are not checked: they are where one looks up the place of a fault.
        let cfg = &function::allocate(plan, name, || select::select(plan, id))?.cfg;
        Ok(show(Listing { cfg, name, names }, id.index()))
    })
}

/// The control-flow graph of each function, as text.
pub fn cfg_text(program: &Program, runtime: &Runtime, options: &Options) -> Result<String, Error> {
    let program = &*vectors::split(program);
    let plan = Plan::new(program, runtime, options)?;
    Ok(each_graph(&plan, |listing, _| listing.to_string())?.join("\n"))
}

/// The same graphs in Graphviz's DOT language, with a cluster for each function.
pub fn cfg_dot(program: &Program, runtime: &Runtime, options: &Options) -> Result<String, Error> {
    let program = &*vectors::split(program);
    let plan = Plan::new(program, runtime, options)?;
    let clusters = each_graph(&plan, |listing, index| listing.dot(index))?.concat();
    Ok(format!(
        "digraph cfg {{\n  node [shape=box fontname=monospace];\n{clusters}}}\n"
    ))
}

/// The machine code of each function, as text.
pub fn asm_text(program: &Program, runtime: &Runtime, options: &Options) -> Result<String, Error> {
    with_image(program, runtime, options, true, |image| {
        let names = image.plan.names();
        let listings: Vec<String> = (image.functions.iter())
            .map(|it| format!("{}:\n{}", Named(it.target, names), it.code.listing))
            .collect();
        Ok(listings.join("\n"))
    })
}

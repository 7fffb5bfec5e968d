//! Compiles Windrow programs to x86-64 objects for OCaml's runtime.

mod cfg;
mod emit;
mod error;
mod function;
mod image;
mod plan;
mod regalloc;
mod runtime;
mod select;
mod slots;
mod stubs;
mod target;
mod value;
mod x86;

use rayon::prelude::*;
use windrow_ir::{CodeId, EntityRef, Program};

pub use error::Error;
use image::Image;
use plan::Plan;
pub use runtime::{Runtime, RuntimeFacts};
pub use slots::{Offset, SetLayout, SlotConstraints, SlotId, SlotOffsets};
use target::Named;

/// What to put in an object beside the program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// Source positions for `Printexc` backtraces.
    pub backtraces: bool,
    /// Function names and unwind tables for gdb and perf.
    pub symbols: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            backtraces: false,
            symbols: true,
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

fn image<'a>(plan: &'a Plan<'a>, listed: bool) -> Result<Image<'a>, Error> {
    let codes = each_code(plan.program, |id| function::code(plan, id, listed))?;
    Image::gather(plan, codes, listed)
}

/// Compiles a verified, whole program to an ELF object to link with the runtime's archive.
pub fn compile(program: &Program, runtime: &Runtime, options: &Options) -> Result<Vec<u8>, Error> {
    image(&Plan::new(program, runtime, options)?, false)?.write()
}

/// The control-flow graph of each function, as text.
pub fn cfg_text(program: &Program, runtime: &Runtime, options: &Options) -> Result<String, Error> {
    asm_text(program, runtime, options)
}

/// The machine code of each function, as text.
pub fn asm_text(program: &Program, runtime: &Runtime, options: &Options) -> Result<String, Error> {
    let plan = Plan::new(program, runtime, options)?;
    let listings: Vec<String> = (image(&plan, true)?.functions.iter())
        .map(|it| format!("{}:\n{}", Named(it.target, program), it.code.listing))
        .collect();
    Ok(listings.join("\n"))
}

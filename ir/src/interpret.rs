//! The reference interpreter. It refuses whatever native code would get wrong in silence.

mod bigarray;
mod c_calls;
mod compare;
mod fault;
mod format;
mod heap;
mod machine;
mod memory;
mod primitives;
mod runtime;

use std::io::Write;

pub use fault::{Fault, FaultCause};

use crate::{CodeId, Cont, Number, Program, Symbol, Var, verify};

/// Verifies `program`, and initialises each of its units. Its standard output goes to `out`.
///
/// As in native code, output reaches `out` only when the program flushes it. `docs/wir.md` lists
/// the C functions that can be called.
///
/// ```
/// use windrow_ir::{Exit, RunOptions, parse, run};
///
/// let program = parse(
///     r#"wir 1
///        unit Main
///        init {
///          let stdout = ccall caml_ml_open_descriptor_out(1)
///          ccall caml_ml_output(stdout, "hello", 0, 5)
///          ccall caml_ml_flush(stdout)
///          return
///        }"#,
/// )?;
/// let mut out = Vec::new();
/// assert_eq!(run(&program, &mut out, RunOptions::default())?, Exit::Finished);
/// assert_eq!(out, b"hello");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn run(program: &Program, out: &mut dyn Write, options: RunOptions) -> Result<Exit, Fault> {
    verify(program).map_err(|mut errors| {
        let error = errors.0.swap_remove(0);
        Fault::new(program, error.place, FaultCause::Invalid(error.violation))
    })?;
    machine::Machine::new(program, out, options).run()
}

/// The limits of a run, and who watches it.
pub struct RunOptions<'a> {
    /// How many continuations may be entered before the run fails. There is no limit by default.
    pub fuel: Option<u64>,
    /// How many calls and handlers may be waiting before a call raises `Stack_overflow`.
    pub max_depth: usize,
    /// Hears of every call and binding.
    pub observer: Option<&'a mut dyn Observer>,
}

impl Default for RunOptions<'_> {
    fn default() -> Self {
        Self {
            fuel: None,
            max_depth: 1 << 20,
            observer: None,
        }
    }
}

/// How a run ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Exit {
    /// The last unit was initialised.
    Finished,
    /// The program called `caml_sys_exit`.
    Exited(u8),
    /// An exception reached the top level. The runtime would print this after
    /// `Fatal error: exception `.
    Uncaught(String),
}

impl Exit {
    /// The exit code of the same program as a process.
    pub fn code(&self) -> u8 {
        match *self {
            Self::Finished => 0,
            Self::Exited(code) => code,
            Self::Uncaught(_) => 2,
        }
    }
}

/// Watches a run, to check what an analysis claims about it. An error ends the run with a fault.
pub trait Observer {
    /// `code` starts to run.
    fn enter(&mut self, code: CodeId) -> Result<(), String>;

    /// A binding or parameter of `code` gets a value.
    fn bind(&mut self, code: CodeId, var: Var, origin: Origin) -> Result<(), String>;

    /// A continuation of `code` starts to run.
    fn reach(&mut self, _code: CodeId, _cont: Cont) -> Result<(), String> {
        Ok(())
    }

    /// What was just [bound](Self::bind) is this integer.
    fn integer(&mut self, _code: CodeId, _var: Var, _value: i64) -> Result<(), String> {
        Ok(())
    }

    /// What was just [bound](Self::bind) is a block with this tag.
    fn tag(&mut self, _code: CodeId, _var: Var, _tag: u8) -> Result<(), String> {
        Ok(())
    }
}

/// Where a value was made. A copy made by C keeps the origin of its original.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// It is a tagged integer.
    Int,
    /// It is an unboxed number, or one that was boxed at run time.
    Number(Number),
    /// It is a string made at run time.
    String,
    /// It is static data.
    Symbol(Symbol),
    /// By a `MakeBlock` or `MakeClosures`.
    Allocation {
        /// The function that holds the binding.
        code: CodeId,
        /// What it binds.
        var: Var,
        /// A closure's index in its set, and 0 for a block.
        member: usize,
    },
    /// It is an array made by a C function.
    Array {
        /// The caller.
        code: CodeId,
        /// The continuation that ends in the call.
        cont: Cont,
    },
    /// By applying a closure to too few arguments.
    Partial,
    /// It is poison.
    Poison,
    /// By the runtime: a channel, or an exception that it raises.
    Outside,
}

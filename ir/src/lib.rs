//! Windrow's intermediate language: Flambda 2's terms, stored flat.
//!
//! A [`Program`] is a list of units to initialise, with the code and static data they use. A
//! function's [`Body`] is a table of continuations, each a run of [`Binding`]s and one
//! [`Terminator`]. Variables are bound once and scope is dominance.
//!
//! ```
//! use windrow_ir::{RunOptions, parse_verified, print, run};
//!
//! let program = parse_verified(
//!     "wir 1
//!      unit Main
//!      fn double(x) {
//!        let y = add(x, x)
//!        return y
//!      }
//!      init {
//!        let status = call double(21)
//!        ccall caml_sys_exit(status)
//!        return
//!      }",
//! )?;
//! assert_eq!(print(&parse_verified(&print(&program))?), print(&program));
//! let exit = run(&program, &mut std::io::sink(), RunOptions::default())?;
//! assert_eq!(exit.code(), 42);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod body;
mod builder;
mod callees;
mod control;
mod dominators;
mod external;
mod fold;
#[cfg(feature = "generate")]
mod generate;
#[doc(hidden)]
pub mod graph;
mod ids;
mod interpret;
mod name;
mod operand;
mod primitive;
mod program;
mod signature;
mod slot;
#[doc(hidden)]
pub mod stamp;
mod text;
mod verify;
mod zero_alloc;

pub use body::{
    Binding, Body, Callee, Case, ClosureFunction, ClosureSet, Continuation, Destination, Effect,
    MethodKind, RaiseKind, Role, Span, Terminator, Trap,
};
pub use builder::BodyBuilder;
pub use callees::KnownCallees;
pub use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap};
pub use dominators::Dominators;
pub use external::{ArgumentUse, Convention, Extern, Outcome};
pub use fold::{fold, fold_portably};
#[cfg(feature = "generate")]
pub use generate::generate;
pub use ids::{
    CodeId, Cont, ExternId, FunctionSlot, Local, LocationId, SetId, Symbol, UnitId, ValueSlot, Var,
};
pub use interpret::{Exit, Fault, FaultCause, Observer, Origin, RunOptions, run};
pub use name::Name;
pub use operand::{IntKind, Kind, Number, Simple};
pub use primitive::{
    ArrayKind, AtomicArith, AtomicOp, BigarrayOp, Buffer, Comparison, Element, FieldKind, FlatOp,
    Float32Op, FloatOp, FloatUnaryOp, IntOp, Marker, Mutability, Prim, RawOp, Region, RuntimeOp,
    ShiftOp, Sign, Width, tag,
};
pub use program::{Code, Location, PredefinedException, Program, Slot, Static, StaticData, Unit};
pub use signature::{Arguments, Coeffects, Effects, Signature};
pub use slot::{Linkage, Offset, SlotId, SlotLink};
#[cfg(feature = "generate")]
pub use text::primitives;
pub use text::{
    ParseCause, ParseError, ocaml_version, parse, parse_verified, print, print_code,
    print_for_ocaml,
};
pub use verify::{Place, VerifyError, VerifyErrors, Violation, verify};
pub use zero_alloc::ZeroAlloc;

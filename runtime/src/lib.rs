//! What Windrow knows of OCaml's runtime: its releases, and what each of its C functions means.
//!
//! Names are matched here and nowhere else. The reader of bytecode asks for each [`Primitive`], and
//! the passes ask for each function's [`Intrinsic`] and for a program's [`Observers`].
//!
//! ```
//! use windrow_runtime::{Feature, Intrinsic, Primitive, Release};
//!
//! let release = Release::of(5, 3).unwrap();
//! assert!(release.has(Feature::Effects));
//! let Primitive::Call(compare) = Primitive::resolve(b"caml_compare", 2, release) else { panic!() };
//! assert_eq!(Intrinsic::of(&compare), Some(Intrinsic::Compare));
//! ```

mod classes;
mod conduct;
mod defined;
mod descriptions;
mod instructions;
mod intrinsic;
mod observers;
mod primitive;
mod release;
mod routine;

pub use classes::{CLASS_UNIT, ClassFunction, method_label, shorthand_operands};
#[doc(hidden)]
pub use conduct::{Capability, Conduct, Formatting, Model};
pub use instructions::Inline;
pub use intrinsic::{COLLECTION_COUNTS, Intrinsic, Intrinsics, intrinsics, may_make_bigarrays};
pub use observers::{Observers, Watcher};
pub use primitive::Primitive;
pub use release::{Feature, Release};
pub use routine::Routine;

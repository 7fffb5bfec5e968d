//! Whole-program analysis and link-time optimisation for OCaml.

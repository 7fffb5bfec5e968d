//! Compiles Windrow programs to x86-64 objects for OCaml's runtime.

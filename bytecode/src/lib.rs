//! Reads OCaml bytecode into Windrow's intermediate language.

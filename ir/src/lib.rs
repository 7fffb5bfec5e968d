//! Windrow's intermediate language.

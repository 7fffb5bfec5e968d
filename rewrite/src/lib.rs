//! Rebuilds and simplifies Windrow programs.

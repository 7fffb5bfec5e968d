//! The `windrow` command.

// These macros panic where the stream is closed or full.
#![deny(clippy::print_stderr, clippy::print_stdout)]

mod cli;

/// Passes allocate for each function, and free on another thread, which this makes cheap.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::main()
}

//! Shows on a terminal which stage is running, and keeps the time that each takes.

use std::fmt::Write;
use std::io::{self, IsTerminal, Write as _};
use std::time::Instant;

use windrow::{Observer, Stage};

#[derive(Default)]
pub(super) struct Stages {
    starts: Vec<(Stage, Instant)>,
}

impl Observer for Stages {
    fn stage(&mut self, stage: Stage) {
        self.starts.push((stage, Instant::now()));
        let doing = match stage {
            Stage::Read => "Reading",
            Stage::Traverse => "Building the flow graph",
            Stage::Solve => "Solving",
            Stage::Emit => "Generating code",
            Stage::Link => "Linking",
            Stage::Report => "Reporting",
            _ => "Optimising",
        };
        let elapsed = self.starts[0].1.elapsed().as_secs_f64();
        show(&format!("[{elapsed:.1} s] {doing}..."));
    }
}

/// Replaces the line of progress, where there is a terminal that can.
fn show(line: &str) {
    if io::stderr().is_terminal() && std::env::var_os("TERM").is_some_and(|term| term != "dumb") {
        let _ = io::stderr().write_all(format!("\r\x1b[K{line}").as_bytes());
    }
}

/// Removes the line of progress. It must come before anything is printed.
pub(super) fn clear_progress() {
    show("");
}

impl Stages {
    /// A line for each stage so far, and one for them all.
    pub(super) fn timings(&self) -> String {
        let now = Instant::now();
        let ends = self.starts.iter().skip(1).map(|start| start.1).chain([now]);
        let stages = self.starts.iter().zip(ends);
        let stages =
            stages.map(|(&(stage, start), end)| (format!("{stage:?}").to_lowercase(), end - start));
        let total = self
            .starts
            .first()
            .map(|first| ("total".to_owned(), now - first.1));
        let mut text = String::new();
        for (name, time) in stages.chain(total) {
            let _ = writeln!(text, "{name:<10}{:>9.1} ms", time.as_secs_f64() * 1e3);
        }
        text
    }
}

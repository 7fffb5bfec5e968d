//! Keeps the time that each stage takes.

use std::fmt::Write;
use std::time::Instant;

use windrow::{Observer, Stage};

#[derive(Default)]
pub(super) struct Stages {
    starts: Vec<(Stage, Instant)>,
}

impl Observer for Stages {
    fn stage(&mut self, stage: Stage) {
        self.starts.push((stage, Instant::now()));
    }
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

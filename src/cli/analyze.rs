//! `windrow analyze`.

use std::fmt::Write;
use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use windrow::analysis::{Tally, UnitSummary};
use windrow::bytecode::Detail;
use windrow::{Observer, Stage};

use super::{Failure, Solving, Stages, output};

#[derive(Args)]
pub(super) struct Analyze {
    /// A bytecode executable or a .wir file
    input: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    solving: Solving,
}

impl Analyze {
    pub(super) fn execute(self, stages: &mut Stages) -> Result<(), Failure> {
        stages.stage(Stage::Read);
        let input = windrow::load(&self.input, Detail::Bare)?;
        let program = input.program();
        let analysis = windrow::analyze(program, self.solving.options(), stages);
        stages.stage(Stage::Report);
        let mut total = UnitSummary::default();
        let mut text = format!(
            "{:<40}{:>14}{:>14}{:>14}\n",
            "live / all", "functions", "fields", "parameters"
        );
        let mut row = |name: String, unit: UnitSummary| {
            let [a, b, c] = [unit.functions, unit.fields, unit.parameters]
                .map(|Tally { total, live }| format!("{live}/{total}"));
            let _ = writeln!(text, "{name:<40}{a:>14}{b:>14}{c:>14}");
        };
        for (unit, summary) in analysis.summary(program) {
            total += summary;
            row(program.units[unit].name.to_string(), summary);
        }
        row("total".into(), total);
        if self.json {
            let functions = json!({ "total": total.functions.total, "live": total.functions.live });
            text = format!("{:#}\n", json!({ "version": 1, "functions": functions }));
        }
        output::write(None, text.as_bytes())
    }
}

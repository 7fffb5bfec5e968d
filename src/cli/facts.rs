//! `windrow facts`.

use std::path::PathBuf;

use clap::Args;
use windrow::analysis::{Access, Input};
use windrow::bytecode::Detail;
use windrow::rules::fact_files::{Names, Writer};
use windrow::{Observer, Stage};

use super::{Failure, Solving, Stages};

#[derive(Args)]
pub(super) struct Facts {
    /// A bytecode executable or a .wir file
    input: PathBuf,
    /// The folder for the fact files
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    solving: Solving,
}

impl Facts {
    pub(super) fn execute(self, stages: &mut Stages) -> Result<(), Failure> {
        stages.stage(Stage::Read);
        let input = windrow::load(&self.input, Detail::Source)?;
        let analysis = windrow::analyze(input.program(), self.solving.options(), stages);
        stages.stage(Stage::Report);
        let graph = analysis.flow().graph();
        let names = Names::new(
            graph,
            |node| format!("{:08}:{:?}", node.index(), analysis.nodes().meaning(node)),
            |field| format!("{:?}", Access::of(field)),
            |cofield| format!("{:?}", Input::of(cofield)),
        )?;
        let mut writer = Writer::create(&self.output)?;
        writer.facts(graph, &names)?;
        writer.solution(analysis.solution(), &names)?;
        Ok(writer.commit()?)
    }
}

//! `windrow build`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use windrow::bytecode::Detail;
use windrow::{Observer, Stage, ir};

use super::opt::Passes;
use super::{Failure, Stages, output};

#[derive(Args)]
pub(super) struct Build {
    /// A bytecode executable or a .wir file
    input: PathBuf,
    /// The executable, or the file for --emit
    #[arg(short, long, value_name = "FILE", required_unless_present = "emit")]
    output: Option<PathBuf>,
    /// Stop before linking, and write this
    #[arg(long, value_enum)]
    emit: Emit,
    #[command(flatten)]
    passes: Passes,
}

#[derive(Clone, Copy, ValueEnum)]
enum Emit {
    /// The optimised program, as .wir
    Ir,
}

impl Build {
    pub(super) fn execute(self, stages: &mut Stages) -> Result<(), Failure> {
        self.output
            .iter()
            .try_for_each(|path| output::keep_input(&self.input, path))?;
        stages.stage(Stage::Read);
        let mut input = windrow::load(&self.input, Detail::Bare)?;
        self.passes.run(input.program_mut(), stages)?;
        stages.stage(Stage::Emit);
        let bytes = match self.emit {
            Emit::Ir => ir::print(input.program()).into_bytes(),
        };
        output::write(self.output.as_deref(), &bytes)
    }
}

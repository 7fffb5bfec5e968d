//! `windrow build`.

use std::mem::ManuallyDrop;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use windrow::bytecode::Detail;
use windrow::toolchain::Toolchain;
use windrow::{Input, Observer, Stage, codegen};

use super::linking::Linking;
use super::opt::Passes;
use super::profile::Profiles;
use super::{Failure, Stages, output};

#[derive(Args)]
#[command(after_help = "\
Examples:
  windrow build app.bc -o app        a native executable
  windrow build app.bc -o app -g     with source lines for gdb and perf
  windrow build app.bc --emit asm    its machine code
  windrow build app.bc -o app --instrument && ./app && windrow build app.bc -o app --profile app.profile")]
pub(super) struct Build {
    /// A bytecode executable; or .wir, .cmo and .cma files, in the order of linking
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The executable, or the file for --emit
    #[arg(
        short,
        long,
        value_name = "FILE",
        required_unless_present = "emit",
        required_if_eq("emit", "obj")
    )]
    output: Option<PathBuf>,
    /// Stop before linking, and write this
    #[arg(long, value_enum)]
    emit: Option<Emit>,
    /// Write DWARF's tables of lines and inlined calls, for gdb and perf; the code stays the same
    #[arg(short = 'g', long)]
    debug_info: bool,
    /// Inline nothing that a backtrace can show, so that it is ocamlrun's to the letter
    #[arg(long)]
    keep_frames: bool,
    /// For tests: collect, and run pending handlers, at every safe point
    #[arg(long)]
    stress: bool,
    #[command(flatten)]
    profiles: Profiles,
    #[command(flatten)]
    linking: Linking,
    #[command(flatten)]
    passes: Passes,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Emit {
    /// The optimised program, as .wir
    Ir,
    /// Each function's control-flow graph
    Cfg,
    /// The same graphs, for Graphviz
    Dot,
    /// Each function's machine code, as text
    Asm,
    /// The ELF object file
    Obj,
}

impl Build {
    pub(super) fn execute(self, stages: &mut Stages) -> Result<(), Failure> {
        let destination = self.output.as_deref();
        destination.iter().try_for_each(|path| {
            output::keep_inputs(&[&self.inputs[..], &self.profiles.profile].concat(), path)
        })?;
        stages.stage(Stage::Read);
        let is_for_reading = matches!(
            self.emit,
            Some(Emit::Ir | Emit::Cfg | Emit::Dot | Emit::Asm)
        );
        let keeps_positions = self.debug_info || self.keep_frames || !self.linking.strip;
        let detail = match keeps_positions || is_for_reading || self.profiles.need_names() {
            true => Detail::Source,
            false => Detail::Bare,
        };
        let mut input = windrow::load_linked(&self.inputs, self.passes.detail(detail))?;
        input.program_mut().keeps_frames = self.keep_frames;
        self.profiles.apply(input.program_mut())?;
        if self.emit == Some(Emit::Ir) {
            self.passes.run(input.program_mut(), stages)?;
            stages.stage(Stage::Emit);
            return output::write(destination, input.to_text().as_bytes());
        }

        let toolchain = self.linking.toolchain(&input)?;
        self.passes.run(input.program_mut(), stages)?;
        self.warn(&toolchain, &input);
        let (program, runtime) = (input.program(), toolchain.runtime());
        let mut options = codegen::Options::default();
        options.backtraces = keeps_positions && !program.locations.is_empty();
        options.symbols = !self.linking.strip;
        options.debug_info = self.debug_info && !self.linking.strip;
        options.verify = self.passes.verify;
        options.stress = self.stress;
        if matches!(self.emit, Some(Emit::Cfg | Emit::Dot)) {
            options.known_callees = self.passes.known_callees(program, stages);
        }
        stages.stage(Stage::Emit);
        let bytes = match self.emit {
            Some(Emit::Cfg) => codegen::cfg_text(program, runtime, &options)?.into_bytes(),
            Some(Emit::Dot) => codegen::cfg_dot(program, runtime, &options)?.into_bytes(),
            Some(Emit::Asm) => codegen::asm_text(program, runtime, &options)?.into_bytes(),
            _ => codegen::compile(program, runtime, &options)?,
        };
        // Freeing a large program piece by piece takes longer than exiting.
        let input = ManuallyDrop::new(input);
        match (self.emit, destination) {
            (None, Some(path)) => {
                stages.stage(Stage::Link);
                let executable = self.linking.link(
                    &toolchain,
                    &bytes,
                    &input,
                    self.last_input(),
                    self.debug_info,
                )?;
                output::write_executable(path, &executable)
            }
            _ => output::write(destination, &bytes),
        }
    }

    fn warn(&self, toolchain: &Toolchain, input: &Input) {
        let file = self.last_input().display();
        for warning in toolchain.warnings(input.program()) {
            output::warning(&format!("{file}: {warning}"));
        }
        if self.debug_info
            && matches!(input, Input::Executable(executable) if !executable.has_debug_info)
        {
            output::warning(&format!(
                "{file}: there are no source positions to keep; compile and link it with -g"
            ));
        }
    }

    fn last_input(&self) -> &PathBuf {
        self.inputs.last().expect("an input is required")
    }
}

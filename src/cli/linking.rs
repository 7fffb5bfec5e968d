//! The flags that say how to link.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::Args;
use windrow::Input;
use windrow::toolchain::{self, LinkOptions, RuntimeVariant, Toolchain};

use super::Failure;
use super::scratch::Scratch;

#[derive(Args)]
#[command(next_help_heading = "Linking")]
pub(super) struct Linking {
    /// The OCaml whose runtime to use; it must be the version that made the input
    #[arg(long, value_name = "PATH", default_value = "ocamlopt")]
    ocamlopt: PathBuf,
    /// Look here first for stub libraries and C libraries
    #[arg(short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
    /// Pass this to the linker, such as -lgmp or stubs.o
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    cclib: Vec<OsString>,
    /// The build of OCaml's runtime
    #[arg(long, value_enum, value_name = "VARIANT", default_value_t)]
    runtime_variant: RuntimeVariant,
    /// Leave out function names, source positions and unwind tables
    #[arg(short, long)]
    pub(super) strip: bool,
}

impl Linking {
    pub(super) fn toolchain(&self, input: &Input) -> Result<Toolchain, Failure> {
        Ok(Toolchain::find(&self.ocamlopt, input)?)
    }

    /// Gives the executable. `input` was read from `origin`.
    pub(super) fn link(
        &self,
        toolchain: &Toolchain,
        object: &[u8],
        input: &Input,
        origin: &Path,
        keeps_c_debug_info: bool,
    ) -> Result<Vec<u8>, Failure> {
        let scratch = Scratch::new(&env::temp_dir()).map_err(toolchain::Error::Scratch)?;
        let mut options = LinkOptions::default();
        options.origin = Some(origin.into());
        options.folders.clone_from(&self.include);
        options.c_libraries.clone_from(&self.cclib);
        options.variant = self.runtime_variant;
        options.keeps_c_debug_info = keeps_c_debug_info;
        options.strips = self.strip;
        options.scratch_folder = Some(scratch.path().into());
        Ok(toolchain.link(object, input, &options)?)
    }
}

//! `--bytes`: builds a program, to see how large each part of it comes out.

use std::path::PathBuf;

use clap::Args;
use object::{Object, ObjectSection, SectionFlags, elf};
use windrow::bytecode::Detail;
use windrow::report::Subject;
use windrow::report::bytes::{Built, Bytes};
use windrow::{Observer, Stage, codegen};

use super::linking::Linking;
use super::{Failure, Solving, Stages};

#[derive(Args)]
pub(super) struct Measuring {
    /// Build the executable, and give sizes in its bytes
    #[arg(long)]
    pub(super) bytes: bool,
    #[command(flatten)]
    linking: Linking,
}

/// What is loaded from the file.
fn sections(executable: &[u8]) -> Result<Bytes, Failure> {
    let file = object::File::parse(executable).map_err(Failure::Linked)?;
    let sizes = file.sections().filter_map(|section| {
        let (SectionFlags::Elf { sh_flags }, size) =
            (section.flags(), section.file_range()?.1 as usize)
        else {
            return None;
        };
        let has = |flag: u32| sh_flags & u64::from(flag) != 0;
        let (code, data) = if has(elf::SHF_EXECINSTR) {
            (size, 0)
        } else {
            (0, size)
        };
        has(elf::SHF_ALLOC).then_some(Bytes { code, data })
    });
    Ok(sizes.sum())
}

impl Measuring {
    pub(super) fn apply<'a>(
        &self,
        subject: Subject<'a>,
        paths: &[PathBuf],
        solving: &Solving,
        stages: &mut Stages,
    ) -> Result<Subject<'a>, Failure> {
        let Some(origin) = paths.last().filter(|_| self.bytes) else {
            return Ok(subject);
        };
        stages.stage(Stage::Read);
        let mut input = windrow::load_linked(paths, Detail::Source)?;
        let toolchain = self.linking.toolchain(&input)?;
        solving.assuming.apply(input.program_mut())?;
        windrow::optimise(input.program_mut(), solving.options(), stages);
        let (program, mut options) = (input.program(), codegen::Options::default());
        options.symbols = !self.linking.strip;
        options.backtraces = options.symbols && !program.locations.is_empty();
        stages.stage(Stage::Emit);
        let (object, shares) = codegen::compile_measured(program, toolchain.runtime(), &options)?;
        stages.stage(Stage::Link);
        let total = sections(
            &self
                .linking
                .link(&toolchain, &object, &input, origin, false)?,
        )?;
        stages.stage(Stage::Report);
        let shares = shares.iter().map(|it| {
            let unit = &program.units[program.codes[it.function].unit].name;
            (
                unit,
                it.location.map(|at| &program.locations[at]),
                Bytes {
                    code: it.code,
                    data: it.data,
                },
            )
        });
        Ok(subject.in_bytes(&Built {
            shares: shares.collect(),
            total,
        }))
    }
}

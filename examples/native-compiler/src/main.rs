//! Compiles a small stack language to a native executable, through Windrow's builder.
//!
//!     native-compiler numbers.stack numbers && ./numbers

mod translate;

use std::error::Error;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::ExitCode;

use windrow::toolchain::{LinkOptions, Toolchain};
use windrow::{Input, codegen, ir};

fn compile(source: &Path, output: &Path) -> Result<(), Box<dyn Error>> {
    let mut program = translate::program(&fs::read_to_string(source)?)?;
    ir::verify(&program)?;
    windrow::optimise(&mut program, Default::default(), &mut ());

    let input = Input::Text(program);
    let toolchain = Toolchain::find(Path::new("ocamlopt"), &input)?;
    let object = codegen::compile(input.program(), toolchain.runtime(), &Default::default())?;
    fs::write(
        output,
        toolchain.link(&object, &input, &LinkOptions::default())?,
    )?;
    Ok(fs::set_permissions(output, Permissions::from_mode(0o755))?)
}

fn main() -> ExitCode {
    let [_, source, output] = &std::env::args_os().collect::<Vec<_>>()[..] else {
        eprintln!("usage: native-compiler SOURCE EXECUTABLE");
        return ExitCode::from(2);
    };
    match compile(Path::new(source), Path::new(output)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(cause) => {
            eprintln!("error: {}: {cause}", source.display());
            ExitCode::FAILURE
        }
    }
}

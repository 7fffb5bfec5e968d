//! `windrow facts`.

use std::path::{Path, PathBuf};

use clap::Args;
use windrow::bytecode::Detail;

use super::examine::examine_all;
use super::{Failure, Solving, Stages, output};
use windrow::report::lookup::Target;

#[derive(Args)]
#[command(after_help = "\
Examples:
  windrow facts app.bc -o facts         tab-separated files, with a Soufflé schema
  windrow facts app.bc -o app.sqlite    a database for `windrow query` or sqlite3
  windrow facts app.bc --dot Parser.expr:env | dot -Tsvg > env.svg")]
pub(super) struct Facts {
    /// A bytecode executable; or .cmo, .cma and .wir files and folders of them, each unit on its own
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// A folder for fact files, a .sqlite or .db file, or the file for --dot
    #[arg(short, long, value_name = "PATH", required_unless_present = "dot")]
    output: Option<PathBuf>,
    /// Draw the graph around this function, value or node, for Graphviz
    #[arg(long, value_name = "NAME")]
    dot: Option<String>,
    /// How many edges away the drawing goes
    #[arg(long, value_name = "N", default_value_t = 2, requires = "dot")]
    radius: usize,
    #[command(flatten)]
    solving: Solving,
}

fn is_database(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    ["sqlite", "sqlite3", "db"]
        .iter()
        .any(|known| extension.eq_ignore_ascii_case(known))
        && !path.is_dir()
}

impl Facts {
    pub(super) fn execute(self, stages: &mut Stages) -> Result<(), Failure> {
        let path = self.output.as_deref();
        path.into_iter()
            .try_for_each(|path| output::keep_inputs(&self.inputs, path))?;
        examine_all(
            &self.inputs,
            Detail::Source,
            None,
            &self.solving,
            stages,
            |subject| match (&self.dot, path) {
                (Some(name), _) => match subject.find(name)? {
                    Target::Nodes(nodes) => {
                        output::write(path, subject.dot(&nodes, self.radius).as_bytes())
                    }
                    _ => Err(Failure::NotNode(name.clone())),
                },
                (None, Some(path)) if is_database(path) => {
                    output::replace(path, 0o666, |file, _| {
                        subject
                            .save_database(file)
                            .map_err(|cause| Failure::Database(path.into(), cause))
                    })
                }
                (None, folder) => {
                    let folder = folder.expect("-o is required without --dot");
                    Ok(output::replace_facts(folder, |staging| {
                        subject.write_facts(staging)
                    })?)
                }
            },
        )
    }
}

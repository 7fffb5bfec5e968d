//! `windrow query`.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use clap::Args;
use windrow::bytecode::Detail;

use super::examine::examine;
use super::{Failure, Solving, Stages, output};
use windrow::report::database;

#[derive(Args)]
#[command(after_help = "\
Tables: node, function, unit, call, finding, decision, and each relation of the flow graph and its solution.
The result is a table on a terminal, and tab-separated under a header otherwise.

Examples:
  windrow query app.bc 'SELECT name, size FROM function WHERE NOT live ORDER BY size DESC LIMIT 5'
  windrow query app.sqlite \"SELECT caller FROM call WHERE callee = 'Stdlib.List.map'\"
  windrow query app.sqlite 'SELECT sql FROM sqlite_schema'")]
pub(super) struct Query {
    /// A bytecode executable, a .wir file, or a database from `windrow facts`
    input: PathBuf,
    /// One SELECT statement, in SQLite's dialect
    sql: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    solving: Solving,
}

fn is_database(path: &Path) -> bool {
    let mut start = [0; database::MAGIC.len()];
    path.is_file()
        && File::open(path)
            .and_then(|mut file| file.read_exact(&mut start))
            .is_ok()
        && start == *database::MAGIC
}

impl Query {
    pub(super) fn execute(self, stages: &mut Stages) -> Result<(), Failure> {
        let db = match is_database(&self.input) {
            true => database::open(&self.input),
            false => examine(
                &self.input,
                Detail::Source,
                &self.solving,
                stages,
                |subject| Ok(subject.database_for(&self.sql)),
            )?,
        };
        let results = db.and_then(|db| database::query(&db, &self.sql));
        let results = results.map_err(|cause| Failure::Database(self.input, cause))?;
        output::report(
            self.json,
            &results,
            if io::stdout().is_terminal() {
                database::Results::table
            } else {
                database::Results::tab_separated
            },
        )
    }
}

//! The facts as a SQLite database.
//!
//! Each relation is a view that gives names, over an indexed table of numbers called `NAME_ids`. The copies of a node
//! are merged into it.

use std::collections::BTreeSet;
use std::path::Path;

use rusqlite::types::{ToSqlOutput, Value, ValueRef};
use rusqlite::{Connection, OpenFlags, ToSql, params_from_iter};
use windrow_rules::fact_files::escape;
use windrow_rules::{Cofield, Field, Graph, INPUTS, Kind, Node, OUTPUTS, Relation, Row};

use super::Subject;
use super::nodes::cofield_name;
use super::tables::{Cell, SIDE_TABLES, SideTable, Type};
use super::text::{BOLD, PLAIN, Table};

/// "Wdrw".
const APPLICATION_ID: i32 = 0x5764_7277;
const VERSION: i32 = 1;

/// How every SQLite file starts.
pub const MAGIC: &[u8; 16] = b"SQLite format 3\0";

#[derive(Debug, thiserror::Error)]
pub enum DatabaseError {
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error("this database was not written by `windrow facts`")]
    Foreign,
    #[error("this database is of version {0}, but this Windrow reads version {VERSION}")]
    Version(i32),
    #[error("a query must be one statement that reads and changes nothing")]
    NotAQuery,
    #[error("{0}\nThe tables are {tables}.", tables = table_names().join(", "))]
    Query(rusqlite::Error),
}

impl ToSql for Cell<'_> {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok(ToSqlOutput::Borrowed(match self {
            Self::Text(text) => ValueRef::Text(text.as_bytes()),
            Self::Number(n) => ValueRef::Integer(*n as i64),
            Self::Missing => ValueRef::Null,
        }))
    }
}

/// Two relations are both given and solved.
fn input_name(name: &str) -> String {
    let is_also_solved = OUTPUTS.iter().any(|output| output.name == name);
    format!("{}{name}", if is_also_solved { "given_" } else { "" })
}

fn relation_names() -> impl Iterator<Item = String> {
    let outputs = OUTPUTS.iter().map(|relation| relation.name.to_owned());
    outputs.chain(INPUTS.iter().map(|relation| input_name(relation.name)))
}

fn side_tables() -> impl Iterator<Item = &'static SideTable> {
    SIDE_TABLES.iter().filter(|table| table.name != "copy")
}

fn table_names() -> Vec<String> {
    side_tables()
        .map(|table| table.name.to_owned())
        .chain(relation_names())
        .collect()
}

fn insert<R: IntoIterator<Item: ToSql>>(
    db: &Connection,
    table: &str,
    width: usize,
    rows: impl Iterator<Item = R>,
) -> rusqlite::Result<()> {
    let mut statement = db.prepare(&format!(
        "INSERT INTO \"{table}\" VALUES ({})",
        vec!["?"; width].join(", ")
    ))?;
    rows.into_iter()
        .try_for_each(|row| statement.execute(params_from_iter(row)).map(drop))
}

fn index(db: &Connection, table: &str, column: &str) -> rusqlite::Result<()> {
    db.execute_batch(&format!(
        "CREATE INDEX \"{table}_by_{column}\" ON \"{table}\" (\"{column}\")"
    ))
}

/// The fields and cofields that the loaded relations name.
type Labels = [BTreeSet<u32>; 2];

fn load_relation<T>(
    db: &Connection,
    name: &str,
    relation: &Relation<T>,
    rows: Vec<Row>,
    labels: &mut Labels,
) -> rusqlite::Result<()> {
    let (table, width) = (format!("{name}_ids"), relation.columns.len());
    let (mut columns, mut names, mut joins) = (Vec::new(), Vec::new(), String::new());
    for (at, column) in relation.columns.iter().enumerate() {
        let (source, set) = match column.kind {
            Kind::Node => ("node", None),
            Kind::Field => ("field", Some(&mut labels[0])),
            Kind::Cofield => ("cofield", Some(&mut labels[1])),
        };
        set.into_iter()
            .for_each(|set| set.extend(rows.iter().map(|row| row[at])));
        columns.push(format!("\"{}\"", column.name));
        names.push(format!("t{at}.name AS {}", columns[at]));
        joins += &format!(" JOIN {source} t{at} ON t{at}.id = r.{}", columns[at]);
    }
    db.execute_batch(&format!(
        "CREATE TABLE {table} ({} INTEGER, PRIMARY KEY ({})) WITHOUT ROWID;
         CREATE VIEW \"{name}\" AS SELECT {} FROM {table} r{joins}",
        columns.join(" INTEGER, "),
        columns.join(", "),
        names.join(", "),
    ))?;
    insert(db, &table, width, rows.iter().map(|row| &row[..width]))?;
    let others = relation.columns[1..]
        .iter()
        .filter(|column| column.kind == Kind::Node);
    others
        .into_iter()
        .try_for_each(|column| index(db, &table, column.name))
}

impl Subject<'_> {
    fn is_original(&self, id: usize) -> bool {
        self.original(Node::new(id as u32)).index() == id
    }

    /// Those that only tie a copy to its original are left out.
    fn merged_inputs(&self, relation: &Relation<Graph>) -> Vec<Row> {
        let mut rows = relation.rows(self.analysis.flow().graph());
        rows.retain_mut(|row| {
            let was_loop = row[0] == row[1];
            for (id, _) in row
                .iter_mut()
                .zip(relation.columns)
                .filter(|it| it.1.kind == Kind::Node)
            {
                *id = self.original(Node::new(*id)).index() as u32;
            }
            relation.columns.len() != 2 || was_loop || row[0] != row[1]
        });
        rows.sort_unstable();
        rows.dedup();
        rows
    }

    fn load_side_table(
        &self,
        db: &Connection,
        table @ &SideTable {
            name,
            columns,
            rows,
        }: &SideTable,
    ) -> rusqlite::Result<()> {
        let declare = |&(name, ty)| {
            format!(
                "\"{name}\" {}",
                if ty == Type::Number {
                    "INTEGER"
                } else {
                    "TEXT"
                }
            )
        };
        let mut declarations: Vec<_> = columns.iter().map(declare).collect();
        let has_ids = name == "node";
        declarations.extend(has_ids.then(|| "id INTEGER PRIMARY KEY".into()));
        db.execute_batch(&format!(
            "CREATE TABLE \"{name}\" ({})",
            declarations.join(", ")
        ))?;
        let names = if table.names_nodes() {
            self.node_names()
        } else {
            Vec::new()
        };
        let rows = rows(self, &names)
            .enumerate()
            .filter(|&(id, _)| !has_ids || self.is_original(id))
            .map(|(id, row)| row.into_iter().chain(has_ids.then_some(Cell::Number(id))));
        insert(db, name, declarations.len(), rows)?;
        let mut keys = columns
            .iter()
            .filter(|column| column.0 == "name" || column.1 == Type::Node);
        keys.try_for_each(|column| index(db, name, column.0))
    }

    fn load(&self, db: &Connection, is_wanted: impl Fn(&str) -> bool) -> rusqlite::Result<()> {
        db.execute_batch(&format!(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -200000;
             PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {VERSION}; BEGIN"
        ))?;
        let has_relations = relation_names().any(|name| is_wanted(&name));
        for table in side_tables()
            .filter(|table| is_wanted(table.name) || (has_relations && table.name == "node"))
        {
            self.load_side_table(db, table)?;
        }
        let mut labels = Labels::default();
        for relation in INPUTS
            .iter()
            .filter(|relation| is_wanted(&input_name(relation.name)))
        {
            load_relation(
                db,
                &input_name(relation.name),
                relation,
                self.merged_inputs(relation),
                &mut labels,
            )?;
        }
        for relation in OUTPUTS.iter().filter(|relation| is_wanted(relation.name)) {
            load_relation(
                db,
                relation.name,
                relation,
                (relation.rows(self.analysis.merged()).into_iter())
                    .filter(|row| self.is_original(row[0] as usize))
                    .collect(),
                &mut labels,
            )?;
        }
        let spellings: [&dyn Fn(u32) -> String; 2] =
            [&|id| self.field_name(Field::new(id)), &|id| {
                cofield_name(Cofield::new(id))
            }];
        for ((table, ids), spell) in ["field", "cofield"].into_iter().zip(labels).zip(spellings) {
            db.execute_batch(&format!(
                "CREATE TABLE {table} (id INTEGER PRIMARY KEY, name TEXT UNIQUE)"
            ))?;
            insert(
                db,
                table,
                2,
                ids.into_iter()
                    .map(|id| [Cell::Number(id as usize), spell(id).into()]),
            )?;
        }
        db.execute_batch("COMMIT; PRAGMA analysis_limit = 1000; ANALYZE")
    }

    /// Writes every table to `path`, which is an empty file.
    #[doc(hidden)]
    pub fn save_database(&self, path: &Path) -> Result<(), DatabaseError> {
        let db = Connection::open(path)?;
        self.load(&db, |_| true)?;
        Ok(db.close().map_err(|(_, error)| error)?)
    }

    /// A database in memory, with the tables that `sql` can be about.
    #[doc(hidden)]
    pub fn database_for(&self, sql: &str) -> Result<Connection, DatabaseError> {
        let (db, sql) = (Connection::open_in_memory()?, sql.to_lowercase());
        let words: Vec<_> = sql
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .map(|word| word.trim_end_matches("_ids"))
            .collect();
        let wants_all = words
            .iter()
            .any(|word| word.starts_with("sqlite_") || word.starts_with("pragma"));
        let wants_labels = words.contains(&"cofield")
            || words
                .windows(2)
                .any(|pair| matches!(pair, ["from" | "join", "field"]));
        self.load(&db, |table| {
            wants_all || wants_labels || words.contains(&table)
        })?;
        Ok(db)
    }
}

pub fn open(path: &Path) -> Result<Connection, DatabaseError> {
    let db = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let pragma = |name| db.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
    match (pragma("application_id")?, pragma("user_version")?) {
        (APPLICATION_ID, VERSION) => Ok(db),
        (APPLICATION_ID, version) => Err(DatabaseError::Version(version)),
        _ => Err(DatabaseError::Foreign),
    }
}

/// What a query gave.
#[derive(serde::Serialize)]
pub struct Results {
    columns: Vec<String>,
    rows: Vec<Vec<serde_json::Value>>,
}

pub fn query(db: &Connection, sql: &str) -> Result<Results, DatabaseError> {
    let mut statement = db.prepare(sql).map_err(|error| match error {
        rusqlite::Error::MultipleStatement => DatabaseError::NotAQuery,
        _ => DatabaseError::Query(error),
    })?;
    if statement.column_count() == 0 || !statement.readonly() {
        return Err(DatabaseError::NotAQuery);
    }
    let columns: Vec<_> = statement
        .column_names()
        .into_iter()
        .map(String::from)
        .collect();
    let json = |value| match value {
        Value::Null => serde_json::Value::Null,
        Value::Integer(n) => n.into(),
        Value::Real(x) => x.into(),
        Value::Text(text) => text.into(),
        Value::Blob(bytes) => escape(&bytes).into(),
    };
    let rows = statement.query_map([], |row| {
        (0..columns.len()).map(|at| row.get(at).map(json)).collect()
    })?;
    let rows = rows.collect::<Result<_, _>>()?;
    Ok(Results { columns, rows })
}

impl Results {
    fn cells(&self) -> impl Iterator<Item = Vec<String>> {
        let text = |value: &serde_json::Value| match value {
            serde_json::Value::Null => String::new(),
            serde_json::Value::String(text) if text.contains(char::is_control) => {
                escape(text.as_bytes())
            }
            serde_json::Value::String(text) => text.clone(),
            number => number.to_string(),
        };
        self.rows
            .iter()
            .map(move |row| row.iter().map(text).collect())
    }

    pub fn table(&self) -> String {
        let is_numeric = |at: usize| self.rows.iter().any(|row| row[at].is_number());
        let alignments: String = (0..self.columns.len())
            .map(|at| if is_numeric(at) { '>' } else { '<' })
            .collect();
        let mut table = Table::new(&alignments);
        table.row(BOLD, &self.columns);
        self.cells().for_each(|row| table.row(PLAIN, row));
        table.render()
    }

    pub fn tab_separated(&self) -> String {
        std::iter::once(self.columns.clone())
            .chain(self.cells())
            .map(|row| row.join("\t") + "\n")
            .collect()
    }
}

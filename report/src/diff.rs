//! How the live code of two programs differs.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::Subject;
use super::bytes::RUNTIME;
use super::names::{ANONYMOUS, STDLIB};
use super::text::{BOLD, DIM, GREEN, PLAIN, RED, Table, number, styled};

/// The live size of each library, unit and function. Dead ones are there, with size 0.
pub struct Sizes([BTreeMap<String, usize>; 3], &'static str);

#[derive(Serialize)]
struct Change {
    name: String,
    status: &'static str,
    old: usize,
    new: usize,
    change: i64,
}

#[derive(Serialize)]
pub struct Diff {
    measure: &'static str,
    old: usize,
    new: usize,
    change: i64,
    libraries: Vec<Change>,
    units: Vec<Change>,
    functions: Vec<Change>,
}

impl Subject<'_> {
    /// An anonymous function counts towards the one around it, as nothing pairs it with its old self.
    #[doc(hidden)]
    pub fn sizes(&self, hides_stdlib: bool) -> Sizes {
        let mut sizes = Sizes(Default::default(), self.measure());
        sizes.0[0].extend(
            self.weights
                .as_ref()
                .map(|_| (RUNTIME.into(), self.runtime_bytes())),
        );
        for (code, function) in &self.functions {
            let (unit, stem) = (self.unit_of(code), function.stem());
            let named = stem.trim_end_matches(&format!(".{ANONYMOUS}"));
            let function = if named == unit.name { stem } else { named };
            if !hides_stdlib || unit.library != STDLIB {
                for (table, name) in sizes
                    .0
                    .iter_mut()
                    .zip([&unit.library, &unit.name, function])
                {
                    *table.entry(name.into()).or_default() += self.live_size(code);
                }
            }
        }
        sizes
    }
}

fn changes(old: &BTreeMap<String, usize>, new: &BTreeMap<String, usize>) -> Vec<Change> {
    let names = old
        .keys()
        .chain(new.keys().filter(|name| !old.contains_key(*name)));
    let changes = names.map(|name| {
        let sizes = (old.get(name).copied(), new.get(name).copied());
        let status = match sizes {
            (None, _) => "added",
            (_, None) => "removed",
            (Some(0), _) => "now live",
            (_, Some(0)) => "now dead",
            _ => "changed",
        };
        let (old, new) = (sizes.0.unwrap_or(0), sizes.1.unwrap_or(0));
        Change {
            name: name.clone(),
            status,
            old,
            new,
            change: new as i64 - old as i64,
        }
    });
    let mut changes: Vec<_> = changes.filter(|entry| entry.change != 0).collect();
    changes.sort_by_key(|entry| Reverse(entry.change.abs()));
    changes
}

fn signed(change: i64) -> String {
    format!(
        "{}{}",
        if change < 0 { '-' } else { '+' },
        number(change.unsigned_abs() as usize)
    )
}

impl Diff {
    pub fn new(old: &Sizes, new: &Sizes) -> Self {
        let [libraries, units, functions] =
            [0, 1, 2].map(|level| changes(&old.0[level], &new.0[level]));
        let measure = new.1;
        let [old, new] = [old, new].map(|sizes| sizes.0[0].values().sum());
        Self {
            measure,
            old,
            new,
            change: new as i64 - old as i64,
            libraries,
            units,
            functions,
        }
    }

    pub fn text(&self, top: usize) -> String {
        if self.functions.is_empty() && self.units.is_empty() && self.libraries.is_empty() {
            return format!(
                "No live function has changed in size. Both have {} {}.\n",
                number(self.new),
                self.measure
            );
        }
        let mut table = Table::new(">>><<");
        for (heading, changes) in [
            ("library", &self.libraries),
            ("unit", &self.units),
            ("function", &self.functions),
        ] {
            table.row(PLAIN, [""]);
            table.row(DIM, ["change", "old", "new", heading]);
            for Change {
                name,
                status,
                old,
                new,
                change,
            } in changes.iter().take(top)
            {
                let status = if *status == "changed" { "" } else { status };
                table.row(
                    if *change < 0 { GREEN } else { RED },
                    [
                        signed(*change),
                        number(*old),
                        number(*new),
                        name.clone(),
                        status.into(),
                    ],
                );
            }
            if let Some(rest @ [_, ..]) = changes.get(top..) {
                let change = signed(rest.iter().map(|entry| entry.change).sum());
                table.row(
                    DIM,
                    [
                        change,
                        String::new(),
                        String::new(),
                        format!("{} more", number(rest.len())),
                    ],
                );
            }
        }
        let headline = format!(
            "The live code went from {} to {} {} ({}).",
            number(self.old),
            number(self.new),
            self.measure,
            signed(self.change)
        );
        format!("{}\n{}", styled(BOLD, headline), table.render())
    }
}

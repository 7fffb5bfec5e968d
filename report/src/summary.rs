//! How much is live, by library and unit.

use std::cmp::Reverse;
use std::fmt::Write;
use std::ops::AddAssign;

use serde::Serialize;
use windrow_ir::{SecondaryMap, UnitId};

use super::Subject;
use super::findings::Kind;
use super::lookup::Selection;
use super::names::STDLIB;
use super::text::{BOLD, DIM, PLAIN, Table, count, number, percent, styled};

#[derive(Clone, Copy, Default, Serialize)]
struct Tally {
    total: usize,
    live: usize,
}

impl Tally {
    fn add(&mut self, amount: usize, is_live: bool) {
        self.total += amount;
        self.live += amount * usize::from(is_live);
    }

    fn dead(self) -> usize {
        self.total - self.live
    }
}

#[derive(Clone, Copy, Default, Serialize)]
struct Counts {
    functions: Tally,
    operations: Tally,
    fields: Tally,
    parameters: Tally,
    slots: Tally,
}

impl AddAssign for Counts {
    fn add_assign(&mut self, mut other: Self) {
        for (sum, term) in self.tallies().into_iter().zip(other.tallies()) {
            sum.total += term.total;
            sum.live += term.live;
        }
    }
}

impl Counts {
    fn tallies(&mut self) -> [&mut Tally; 5] {
        [
            &mut self.functions,
            &mut self.operations,
            &mut self.fields,
            &mut self.parameters,
            &mut self.slots,
        ]
    }

    fn row(self, name: String) -> impl Iterator<Item = String> {
        let Self {
            functions,
            operations,
            fields,
            parameters,
            slots,
        } = self;
        let numbers = [
            functions.total,
            functions.dead(),
            operations.total,
            operations.dead(),
            fields.dead(),
            parameters.dead(),
            slots.dead(),
        ];
        std::iter::once(name).chain(numbers.map(number))
    }
}

#[derive(Serialize)]
struct Unit<'a> {
    name: &'a str,
    #[serde(flatten)]
    counts: Counts,
}

#[derive(Serialize)]
struct Library<'a> {
    name: &'a str,
    #[serde(flatten)]
    counts: Counts,
    /// Those with the most dead code come first.
    units: Vec<Unit<'a>>,
}

#[derive(Serialize)]
struct SetLimit {
    limit: usize,
    sources: usize,
    usages: usize,
}

#[derive(Serialize)]
pub struct Summary<'a> {
    #[serde(flatten)]
    counts: Counts,
    set_limit: SetLimit,
    libraries: Vec<Library<'a>>,
}

impl Subject<'_> {
    #[doc(hidden)]
    pub fn summary(&self, selection: &Selection) -> Summary<'_> {
        let mut units = SecondaryMap::<UnitId, Counts>::new();
        for item in self.items(selection) {
            let counts = &mut units[self.program.codes[item.code].unit];
            let tally = match item.kind {
                Kind::Function => &mut counts.functions,
                Kind::Field => &mut counts.fields,
                Kind::Parameter => &mut counts.parameters,
                Kind::Slot => &mut counts.slots,
            };
            tally.add(1, item.is_live);
        }
        for (id, code) in &self.program.codes {
            units[code.unit]
                .operations
                .add(self.functions[id].size, self.analysis.is_live(id));
        }

        let mut chosen: Vec<_> = self
            .units
            .iter()
            .filter(|(id, _)| selection.contains(*id))
            .collect();
        chosen.sort_by_key(|(id, unit)| (&unit.library, Reverse(units[*id].operations.dead())));
        let (mut libraries, mut total) = (Vec::new(), Counts::default());
        for members in chosen.chunk_by(|a, b| a.1.library == b.1.library) {
            let mut counts = Counts::default();
            members.iter().for_each(|(id, _)| counts += units[*id]);
            total += counts;
            libraries.push(Library {
                name: &members[0].1.library,
                counts,
                units: members
                    .iter()
                    .map(|(id, unit)| Unit {
                        name: &unit.name,
                        counts: units[*id],
                    })
                    .collect(),
            });
        }
        libraries.sort_by_key(|library| {
            (
                library.name == STDLIB,
                Reverse(library.counts.operations.total),
            )
        });
        let hits = self
            .analysis
            .solution()
            .set_limit_hits(self.analysis.flow().graph());
        let set_limit = SetLimit {
            limit: self.options.set_limit,
            sources: hits.sources,
            usages: hits.usages,
        };
        Summary {
            counts: total,
            set_limit,
            libraries,
        }
    }
}

impl Summary<'_> {
    /// Unless `is_whole`, each library shows only the units with the most dead code.
    pub fn text(&self, is_whole: bool) -> String {
        let Counts {
            functions,
            operations,
            ..
        } = self.counts;
        let headline = format!(
            "{} of {} and {} of the code are dead.",
            number(functions.dead()),
            count(functions.total, "function"),
            percent(operations.dead(), operations.total),
        );
        let mut table = Table::new("<>>>>>>>");
        table.row(
            DIM,
            ["", "", "dead", "", "dead", "unread", "unused", "unused"],
        );
        table.row(
            DIM,
            [
                "",
                "functions",
                "functions",
                "size",
                "size",
                "fields",
                "params",
                "slots",
            ],
        );
        let mut is_cut = false;
        for Library {
            name,
            counts,
            units,
        } in &self.libraries
        {
            table.row(BOLD, counts.row(name.to_string()));
            let most = if *name == STDLIB || self.libraries.len() > 8 {
                3
            } else {
                10
            };
            let shown = if is_whole || units.len() <= most + 1 {
                units.len()
            } else {
                most
            };
            for unit in &units[..shown] {
                table.row(PLAIN, unit.counts.row(format!("  {}", unit.name)));
            }
            if shown < units.len() {
                let mut rest = Counts::default();
                units[shown..].iter().for_each(|unit| rest += unit.counts);
                table.row(
                    DIM,
                    rest.row(format!("  {} more units", units.len() - shown)),
                );
                is_cut = true;
            }
        }
        if self.libraries.len() > 1 {
            table.row(BOLD, self.counts.row("total".into()));
        }
        let mut text = format!("{}\n\n{}\n", styled(BOLD, headline), table.render());
        let _ = writeln!(
            text,
            "Sizes are in operations.{}",
            if is_cut {
                " --all-units shows every unit."
            } else {
                ""
            }
        );
        let _ = match self.set_limit {
            SetLimit { limit: 0, .. } => writeln!(text, "There was no set limit."),
            SetLimit {
                limit,
                sources: 0,
                usages: 0,
            } => writeln!(text, "No node hit the set limit of {limit}."),
            SetLimit {
                limit,
                sources,
                usages,
            } => writeln!(
                text,
                "{} hit the set limit of {limit}, so a higher --set-limit may find more.",
                count(sources + usages, "node"),
            ),
        };
        text
    }
}

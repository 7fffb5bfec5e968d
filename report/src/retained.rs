//! Retained size: what would go if something were no longer used.

use std::cmp::Reverse;

use serde::Serialize;
use windrow_analysis::Meaning;
use windrow_ir::{BodyBuilder, CodeId, Dominators, EntityRef, EntitySet, SecondaryMap};

use super::Subject;
use super::bytes::{Bytes, RUNTIME};
use super::lookup::{Selection, Target};
use super::names::Position;
use super::text::{BOLD, DIM, PLAIN, Table, count, number, percent, styled};

/// A graph in which each live function needs one of its predecessors. Whatever dominates a
/// function there takes it along, so it gives lower bounds for all of them at once.
struct Keepers {
    root: CodeId,
    kept: SecondaryMap<CodeId, Vec<CodeId>>,
}

impl Keepers {
    /// A function needs both a caller and its creator. Only one of the two can be an edge: the
    /// callers, unless they are unknown or take many functions, as `List.map` does.
    fn new(subject: &Subject) -> Self {
        let (calls, root) = (subject.calls(), subject.functions.next_key());
        let mut is_passed_around = EntitySet::new();
        let shared = calls
            .edges
            .iter()
            .filter(|call| call.is_shared)
            .filter_map(|call| call.callee);
        shared.for_each(|callee| _ = is_passed_around.insert(callee));
        let sole_keeper = |code: CodeId| match subject.functions[code].creator {
            creator if calls.escaping[code].is_some() || subject.is_init(code) => {
                Some(creator.unwrap_or(root))
            }
            creator => creator
                .filter(|&creator| is_passed_around.contains(code) && !subject.is_init(creator)),
        };
        let mut kept = SecondaryMap::<CodeId, Vec<CodeId>>::new();
        for code in subject
            .functions
            .keys()
            .filter(|&code| subject.analysis.is_live(code))
        {
            kept[code].extend(
                calls
                    .callees(code)
                    .filter(|&callee| sole_keeper(callee).is_none()),
            );
            if let Some(keeper) = sole_keeper(code) {
                kept[keeper].push(code);
            }
        }
        Self { root, kept }
    }

    /// The size of what is reached without passing a function that `is_gone`.
    fn size_without(&self, subject: &Subject, is_gone: impl Fn(CodeId) -> bool) -> usize {
        let (mut seen, mut pending, mut size) = (EntitySet::new(), vec![self.root], 0);
        while let Some(code) = pending.pop() {
            for &next in self.kept[code]
                .iter()
                .filter(|&&next| !is_gone(next) && seen.insert(next))
            {
                size += subject.live_size(next);
                pending.push(next);
            }
        }
        size
    }
}

#[derive(Serialize)]
struct Entry {
    name: String,
    #[serde(flatten)]
    position: Option<Position>,
    /// Its own live code.
    size: usize,
    #[serde(flatten)]
    bytes: Option<Bytes>,
    retained: usize,
}

/// Lower bounds, largest first.
#[derive(Serialize)]
pub struct Ranking {
    measure: &'static str,
    live_size: usize,
    libraries: Vec<Entry>,
    units: Vec<Entry>,
    functions: Vec<Entry>,
}

#[derive(Serialize)]
struct Lost {
    name: String,
    #[serde(flatten)]
    position: Option<Position>,
    size: usize,
}

/// The exact answer for one function, unit or library.
#[derive(Serialize)]
pub struct Removal {
    measure: &'static str,
    live_size: usize,
    #[serde(flatten)]
    entry: Entry,
    /// All that would go, largest first.
    functions: Vec<Lost>,
}

impl Subject<'_> {
    /// For each function, a size that would surely go with it.
    pub(super) fn retained_sizes(&self) -> SecondaryMap<CodeId, usize> {
        let Keepers { root, kept } = Keepers::new(self);
        let dominators =
            Dominators::of_graph(root.index() + 1, root, |code| kept[code].iter().copied());
        let (mut sizes, mut children) = (SecondaryMap::new(), SecondaryMap::<CodeId, u32>::new());
        for code in self.functions.keys() {
            sizes[code] = self.live_size(code);
            dominators
                .parent(code)
                .into_iter()
                .for_each(|parent| children[parent] += 1);
        }
        let mut complete: Vec<_> = self
            .functions
            .keys()
            .filter(|&code| children[code] == 0)
            .collect();
        while let Some(code) = complete.pop() {
            if let Some(parent) = dominators.parent(code) {
                sizes[parent] += sizes[code];
                children[parent] -= 1;
                complete.extend((children[parent] == 0).then_some(parent));
            }
        }
        sizes
    }

    #[doc(hidden)]
    pub fn ranking(&self, selection: &Selection, top: usize) -> Ranking {
        let keepers = Keepers::new(self);
        let reached = keepers.size_without(self, |_| false);
        let groups = |name_of: fn(&super::names::UnitName) -> &String| {
            let mut members: Vec<_> = self
                .units
                .iter()
                .map(|(id, unit)| (name_of(unit), id))
                .collect();
            members.sort_unstable();
            let chosen = members
                .chunk_by(|a, b| a.0 == b.0)
                .filter(|group| group.iter().any(|unit| selection.contains(unit.1)));
            let entries = chosen.map(|group| {
                let units: Selection = group.iter().map(|unit| unit.1).collect();
                let is_gone = |code: CodeId| units.contains(self.program.codes[code].unit);
                let size = self
                    .functions
                    .keys()
                    .filter(|&code| is_gone(code))
                    .map(|code| self.live_size(code))
                    .sum();
                let retained = (reached - keepers.size_without(self, is_gone)).max(size);
                Entry {
                    name: group[0].0.clone(),
                    position: None,
                    bytes: self.bytes(self.functions.keys().filter(|&code| is_gone(code))),
                    size,
                    retained,
                }
            });
            entries.collect()
        };
        let sizes = self.retained_sizes();
        let functions = self.functions.iter().filter(|&(code, _)| {
            !self.is_init(code) && selection.contains(self.program.codes[code].unit)
        });
        let functions = functions.map(|(code, function)| Entry {
            name: function.name.clone(),
            position: self.function_position(code),
            size: self.live_size(code),
            bytes: self.bytes([code].into_iter()),
            retained: sizes[code],
        });
        let mut libraries: Vec<_> = groups(|unit| &unit.library);
        libraries.extend(self.weights.iter().map(|weights| Entry {
            name: RUNTIME.into(),
            position: None,
            size: self.runtime_bytes(),
            bytes: Some(weights.runtime),
            retained: self.runtime_bytes(),
        }));
        let [libraries, units, functions] =
            [libraries, groups(|unit| &unit.name), functions.collect()].map(
                |mut entries: Vec<Entry>| {
                    entries.retain(|entry| entry.retained > 0);
                    entries.sort_by_key(|entry| Reverse(entry.retained));
                    entries.truncate(top);
                    entries
                },
            );
        Ranking {
            measure: self.measure(),
            live_size: self.total_live_size(),
            libraries,
            units,
            functions,
        }
    }

    /// Analyses the program again without the target's code. None if it has no code.
    #[doc(hidden)]
    pub fn removal(&self, target: &Target) -> Option<Removal> {
        let (name, position, removed): (_, _, Vec<CodeId>) = match target {
            Target::Units(name, units) => {
                let codes = self
                    .program
                    .codes
                    .iter()
                    .filter(|(_, code)| units.contains(code.unit));
                (name.clone(), None, codes.map(|(id, _)| id).collect())
            }
            Target::Nodes(nodes) => {
                let code = nodes.iter().find_map(|&node| match self.meaning(node) {
                    Meaning::Code(code) => Some(code),
                    _ => self.closures.get(&node).copied(),
                })?;
                (
                    self.functions[code].name.clone(),
                    self.function_position(code),
                    vec![code],
                )
            }
        };
        let (mut program, mut is_removed) = (self.program.clone(), EntitySet::new());
        for &code in &removed {
            let body = &mut program.codes[code].body;
            *body = BodyBuilder::new(body.params().iter().map(|&param| body.vars[param])).finish();
            is_removed.insert(code);
        }
        let after = windrow_analysis::traverse_with(&program, self.analysis.flow().precision())
            .solve(self.options);
        let lost = self.functions.iter().filter(|&(code, _)| {
            self.analysis.is_live(code) && (is_removed.contains(code) || !after.is_live(code))
        });
        let lost = lost.map(|(code, function)| Lost {
            name: function.name.clone(),
            position: self.function_position(code),
            size: function.size,
        });
        let mut functions: Vec<_> = lost.collect();
        functions.sort_by_key(|function| Reverse(function.size));
        let size = removed.iter().map(|&code| self.live_size(code)).sum();
        let retained = functions.iter().map(|function| function.size).sum();
        Some(Removal {
            measure: self.measure(),
            live_size: self.total_live_size(),
            entry: Entry {
                name,
                position,
                size,
                bytes: self.bytes(removed.into_iter()),
                retained,
            },
            functions,
        })
    }
}

fn place(position: &Option<Position>) -> String {
    position.as_ref().map_or(String::new(), Position::to_string)
}

impl Ranking {
    pub fn text(&self) -> String {
        let parts: &[&str] = if self.libraries.iter().any(|it| it.bytes.is_some()) {
            &["code", "data"]
        } else {
            &[]
        };
        let mut table = Table::new(&format!(">>>{}<<", ">".repeat(parts.len())));
        for (heading, entries) in [
            ("library", &self.libraries),
            ("unit", &self.units),
            ("function", &self.functions),
        ] {
            table.row(
                DIM,
                [&["retained", "share", "own"], parts, &[heading]].concat(),
            );
            for Entry {
                name,
                position,
                size,
                bytes,
                retained,
            } in entries
            {
                let sizes = [
                    number(*retained),
                    percent(*retained, self.live_size),
                    number(*size),
                ];
                let parts = bytes.iter().flat_map(|it| [it.code, it.data]).map(number);
                table.row(
                    PLAIN,
                    sizes
                        .into_iter()
                        .chain(parts)
                        .chain([name.clone(), place(position)]),
                );
            }
            table.row(PLAIN, [""]);
        }
        format!(
            "{}Each is a lower bound, in {}. Give a name for its exact figure.\n",
            table.render(),
            self.measure
        )
    }
}

impl Removal {
    pub fn text(&self, top: usize) -> String {
        let Entry {
            name,
            size,
            retained,
            ..
        } = &self.entry;
        let name = styled(BOLD, name);
        if *retained == 0 {
            return format!("{name} is dead already, so it retains nothing.\n");
        }
        let mut table = Table::new("><<");
        for Lost {
            name,
            position,
            size,
        } in self.functions.iter().take(top)
        {
            table.row(PLAIN, [number(*size), name.clone(), place(position)]);
        }
        if let Some(rest @ [_, ..]) = self.functions.get(top..) {
            table.row(
                DIM,
                [
                    number(rest.iter().map(|function| function.size).sum()),
                    format!("{} more", number(rest.len())),
                ],
            );
        }
        format!(
            "{name} retains {} in {}, {} of the live code. Its own size is {}.\n\n{}",
            count(*retained, self.measure.trim_end_matches('s')),
            count(self.functions.len(), "function"),
            percent(*retained, self.live_size),
            number(*size),
            table.render(),
        )
    }
}

//! From the derivation of a finding to the calls that lead to it.

use hashbrown::HashMap;
use windrow_analysis::sites::{Action, Model, Site, Source};
use windrow_datalog::{Derivation, Inference, Value};
use windrow_ir::{CodeId, LocationId, Var};

use crate::Subject;
use crate::check::{Range, Step, span};
use crate::names::{STDLIB, spell};
use crate::relations::SiteTables;

/// A derivation shares its parts, so that written out it could be far longer than the program.
const LONGEST: usize = 2000;

/// The relations whose derivations make up a chain.
pub(super) const FOLLOWED: [&str; 5] = ["unhandled", "reaches", "gives", "throws", "can"];

#[derive(Clone, Default)]
pub(super) struct Chain {
    pub(super) steps: Vec<Step>,
    /// For each step, its unit unless that is the standard library's.
    units: Vec<Option<String>>,
    /// What the analysis could not see on the way.
    pub(super) doubts: Vec<String>,
}

impl Chain {
    pub(super) fn rank(&self) -> (usize, usize) {
        (self.doubts.len(), self.steps.len())
    }

    /// The first or else the last step in the user's own code.
    pub(super) fn place(&self, is_first: bool) -> (Range, String) {
        let mut placed: Vec<_> = self
            .steps
            .iter()
            .zip(&self.units)
            .filter_map(|it| Some((it.0.range.clone()?, it.1.clone())))
            .collect();
        if !is_first {
            placed.reverse();
        }
        let (range, unit) = placed
            .into_iter()
            .min_by_key(|it| it.1.is_none())
            .unwrap_or_default();
        (range, unit.unwrap_or(STDLIB.into()))
    }

    fn doubt(&mut self, doubt: String) {
        self.doubts
            .extend(Some(doubt).filter(|it| !self.doubts.contains(it)));
    }
}

pub(super) struct Chains<'a, 'p> {
    subject: &'a Subject<'p>,
    tables: &'a SiteTables<'a, 'p>,
    sites: HashMap<&'a str, &'a Site>,
    mentions: HashMap<(&'a str, &'a str), (CodeId, Var)>,
}

fn cell<'a>(inference: &Inference<'a>, column: usize) -> &'a str {
    if let Some(Value::Symbol(text)) = inference.row.get(column) {
        text
    } else {
        ""
    }
}

impl<'a, 'p> Chains<'a, 'p> {
    pub(super) fn new(subject: &'a Subject<'p>, tables: &'a SiteTables<'a, 'p>) -> Self {
        let name = |code: CodeId| tables.functions[code].as_str();
        Self {
            subject,
            tables,
            sites: tables
                .names
                .iter()
                .map(String::as_str)
                .zip(&tables.sites.all)
                .collect(),
            mentions: tables
                .sites
                .mentions
                .iter()
                .map(|&(code, var, other)| ((name(code), name(other)), (code, var)))
                .collect(),
        }
    }

    pub(super) fn of(&self, derivation: &Derivation) -> Chain {
        // With each inference goes the parameter whose argument is explained next, if the walk is in that callee.
        let (all, mut chain, mut pending) =
            (&derivation.inferences, Chain::default(), vec![(0, None)]);
        while let Some((index, parameter)) = pending.pop().filter(|_| chain.steps.len() < LONGEST) {
            let inference = &all[index];
            let find = |relation| {
                inference
                    .premises
                    .iter()
                    .copied()
                    .find(|&it| all[it].relation == relation)
            };
            let (site, thrown) = (self.sites.get(cell(inference, 0)), cell(inference, 1));
            match (
                inference.relation,
                find("stands_for").map(|it| &all[it]),
                find("passes").map(|it| &all[it]),
            ) {
                ("reaches", Some(link), _) => {
                    let (source, way) = (cell(link, 1), cell(link, 2));
                    let is_bound = parameter == Some(way);
                    site.into_iter().for_each(|it| {
                        self.step(&mut chain, it, (!is_bound).then_some(source), thrown)
                    });
                    if !is_bound {
                        note_unknown(&mut chain, source);
                        pending.extend(
                            find("throws").map(|it| (it, parameter.filter(|_| way == "scope"))),
                        );
                    }
                }
                ("reaches", _, Some(call)) => {
                    site.into_iter()
                        .for_each(|it| self.step(&mut chain, it, Some(cell(call, 1)), thrown));
                    pending.extend(find("gives").map(|it| (it, parameter)));
                    pending.extend(find("throws").map(|it| (it, Some(cell(call, 2)))));
                }
                ("reaches", ..) => {
                    site.into_iter().for_each(|it| {
                        self.step(
                            &mut chain,
                            it,
                            None,
                            find("performs").map_or(thrown, |it| cell(&all[it], 1)),
                        )
                    });
                    pending.extend(find("gives").map(|it| (it, None)));
                }
                ("can", ..) => {
                    self.capability_step(&mut chain, &all[inference.premises[0]]);
                    pending.extend(find("can").map(|it| (it, None)));
                }
                _ => {
                    let next = FOLLOWED.into_iter().find_map(find);
                    pending.extend(next.map(|it| (it, parameter)));
                }
            }
        }
        chain
    }

    fn capability_step(&self, chain: &mut Chain, premise: &Inference) {
        let (first, second) = (cell(premise, 0), cell(premise, 1));
        if let Some(site) = self.sites.get(first) {
            self.step(chain, site, Some(cell(premise, 2)), "");
        } else if let Some(&(code, var)) = self.mentions.get(&(first, second)) {
            self.push(
                chain,
                code,
                self.tables.mention_location(code, var),
                format!("takes `{second}`"),
            );
        }
    }

    /// There is no source for what the caller passed in.
    fn step(&self, chain: &mut Chain, site: &Site, source: Option<&str>, thrown: &str) {
        let (thrown, sites) = (self.tables.source_name(thrown), &self.tables.sites);
        let is_caught = site
            .value
            .sources
            .iter()
            .all(|it| matches!(it.0, Source::Caught(..)));
        let deed = match (site.action, source) {
            (Action::C(id), _) => {
                let name = spell(&sites.program.externs[id].name);
                if site.value.sources.iter().any(|it| it.0 == Source::UnknownC) {
                    chain.doubt(format!("the unknown C function `{name}`"));
                }
                format!("calls the C function `{name}`")
            }
            (Action::Raise, _) if is_caught => format!("raises {thrown} again"),
            (Action::Raise | Action::Check, _) => format!("raises {thrown}"),
            (Action::Perform, Some(source)) if source.contains("%model") => {
                "performs an effect, and is discontinued".into()
            }
            (Action::Perform, _) => format!("performs {thrown}"),
            (_, None) if !site.resumes.is_empty() => "resumes a continuation".into(),
            (_, None) => "calls the function that it was given".into(),
            (_, Some("%unknown function")) => "calls a function that is not known".into(),
            (_, Some(callee)) => format!("calls `{}`", plain(callee)),
        };
        if !matches!(
            sites.models[site.code],
            Some(Model::Perform | Model::RunStack)
        ) {
            self.push(chain, site.code, self.tables.location(site), deed);
        }
    }

    fn push(&self, chain: &mut Chain, code: CodeId, location: Option<LocationId>, deed: String) {
        let (unit, program) = (self.tables.unit(code), &self.tables.sites.program);
        let text = match program.units[program.codes[code].unit].init == code {
            true => format!("the top level of `{}` {deed}", unit.name),
            false if self.tables.functions[code].starts_with('%') => format!("the runtime {deed}"),
            false => format!("`{}` {deed}", plain(&self.tables.functions[code])),
        };
        chain.steps.push(Step {
            range: location.map(|it| (&span(self.subject.program, it)).into()),
            text,
        });
        chain
            .units
            .push((unit.library != STDLIB).then(|| unit.name.clone()));
    }
}

/// A model goes by the name of what it stands for.
fn plain(function: &str) -> &str {
    function.split_once("%model").map_or(function, |it| it.0)
}

fn note_unknown(chain: &mut Chain, source: &str) {
    match source {
        "%unknown function" => chain
            .doubt("a call of a function that is not known, which may be any that escapes".into()),
        "%unknown exception" => {
            chain.doubt("an exception that is not known, which may be any that escapes".into())
        }
        "%anything" => chain.doubt("an argument that is not known".into()),
        _ => {}
    }
}

//! The relations that `sites.dl` declares.

use hashbrown::HashMap;
use rayon::prelude::*;
use windrow_analysis::sites::{
    self, Action, Capability, Model, Narrowing, Site, Sites, Source, Way,
};
use windrow_datalog::Value::{self, Number, Symbol};
use windrow_ir::{CodeId, EntityRef, LocationId, PrimaryMap, Simple, StaticData, Var};
use windrow_rules::fact_files::escape;

use super::Sink;
use crate::Subject;
use crate::names::{Numbering, source_unit, spell};

pub(crate) struct SiteTables<'a, 'p> {
    subject: &'a Subject<'p>,
    pub(crate) sites: Sites,
    pub(crate) functions: PrimaryMap<CodeId, String>,
    pub(crate) names: Vec<String>,
    /// Each one's own name, and that in the source.
    constructors: Vec<(String, String)>,
    variables: HashMap<(CodeId, Var), String>,
}

fn entry_kind(model: Model) -> Option<&'static str> {
    match model {
        Model::Thread => Some("thread"),
        Model::Spawn => Some("domain"),
        Model::Finalise | Model::FinaliseLast => Some("finaliser"),
        Model::Signal => Some("signal handler"),
        _ => None,
    }
}

impl<'a, 'p> SiteTables<'a, 'p> {
    pub(super) fn new(subject: &'a Subject<'p>) -> Self {
        let sites = Sites::new(subject.program, subject.analysis, subject.options);
        let mut functions: PrimaryMap<_, _> = subject
            .functions
            .values()
            .map(|it| it.name.clone())
            .collect();
        let mut numbering = Numbering::default();
        for code in sites.program.codes.values().skip(functions.len()) {
            let mut name = format!("{}%model", source_unit(&spell(&code.name)));
            numbering.make_unique(&mut name);
            functions.push(name);
        }
        let constructors = sites.constructors.iter().map(|it| {
            let written = spell(&it.name);
            let (unit, rest) = written.split_once('.').unwrap_or((&written, ""));
            let source = if rest.is_empty() {
                written.clone()
            } else {
                format!("{}.{rest}", source_unit(unit))
            };
            let mut name = source.clone();
            numbering.make_unique(&mut name);
            (name, source)
        });
        let constructors = constructors.collect();
        let names = sites
            .all
            .par_iter()
            .map(|it| format!("{}:%site{}", functions[it.code], it.cont.index()))
            .collect();
        let mut variables = HashMap::new();
        for site in &sites.all {
            let values = site
                .arguments
                .values()
                .chain([&site.value])
                .chain(&site.needs)
                .flat_map(|it| &it.sources);
            let named = values.flat_map(|&(source, way)| {
                let caught = if let Source::Caught(code, var) = source {
                    Some((code, var))
                } else {
                    None
                };
                caught
                    .into_iter()
                    .chain(if let Way::Parameter(code, var) = way {
                        Some((code, var))
                    } else {
                        None
                    })
            });
            for (code, var) in named
                .chain(site.handler.map(|it| (site.code, it)))
                .chain(site.passes.iter().map(|it| (it.0, it.1)))
            {
                variables
                    .entry((code, var))
                    .or_insert_with(|| match sites.models[code] {
                        Some(_) => format!("{}:%{}", functions[code], var.index()),
                        None => format!("{}:{}", functions[code], subject.var_name(code, var)),
                    });
            }
        }
        Self {
            subject,
            sites,
            functions,
            names,
            constructors,
            variables,
        }
    }

    pub(crate) fn location(&self, site: &Site) -> Option<LocationId> {
        let code = &self.sites.program.codes[site.code];
        let own = code.body.conts[site.cont]
            .location
            .filter(|_| self.sites.models[site.code].is_none());
        own.or_else(|| {
            self.subject
                .functions
                .get(site.code)
                .filter(|_| !self.subject.is_init(site.code))?
                .location
        })
    }

    pub(crate) fn unit(&self, code: CodeId) -> &'a crate::UnitName {
        &self.subject.units[self.sites.program.codes[code].unit]
    }

    pub(crate) fn has_performs(&self) -> bool {
        self.sites.all.iter().any(|it| it.action == Action::Perform)
    }

    /// What the source calls a constructor.
    pub(crate) fn source_name(&self, name: &str) -> String {
        match name {
            "%from C" => "(an exception from C)".into(),
            "%unknown effect" => "(an unknown effect)".into(),
            _ => self
                .constructors
                .iter()
                .find(|it| it.0 == name)
                .map_or(name, |it| &it.1)
                .into(),
        }
    }

    fn source(&self, source: Source) -> Option<Value<'_>> {
        Some(Symbol(match source {
            Source::Function(code) => &self.functions[code],
            // A handler around no site catches nothing.
            Source::Caught(code, var) => self.variables.get(&(code, var))?,
            Source::Constructor(index) => &self.constructors[index].0,
            Source::UnknownFunction => "%unknown function",
            Source::UnknownValue => "%unknown exception",
            Source::UnknownC => "%from C",
            Source::UnknownEffect => "%unknown effect",
            Source::Anything => "%anything",
        }))
    }

    fn placed(&self, cells: &[Value], location: Option<LocationId>, sink: Sink) {
        let position = self.subject.position(location);
        let (file, line, column) = position
            .as_ref()
            .map_or(("-", 0, 0), |it| (&*it.file, it.line, it.column));
        sink(
            &[
                cells,
                &[Symbol(file), Number(line as i32), Number(column as i32)],
            ]
            .concat(),
        );
    }

    pub(super) fn rows(&self, relation: &str, sink: Sink) {
        let Sites {
            all,
            constructors,
            program,
            ..
        } = &self.sites;
        let function = |code| Symbol(&self.functions[code]);
        let named = || {
            constructors
                .iter()
                .zip(&self.constructors)
                .map(|(it, names)| (it, Symbol(&names.0), Symbol(&names.1)))
        };
        match relation {
            "exception" | "effect" => named()
                .filter(|it| it.0.is_effect == (relation == "effect"))
                .for_each(|it| sink(&[it.1, it.2])),
            "mentions" => {
                for &(code, var, other) in &self.sites.mentions {
                    self.placed(
                        &[function(code), function(other)],
                        self.mention_location(code, var),
                        sink,
                    );
                }
            }
            "escapes" => {
                for &source in &self.sites.escaping {
                    let unknown = if matches!(source, Source::Function(_)) {
                        Source::UnknownFunction
                    } else {
                        Source::UnknownValue
                    };
                    self.source(source)
                        .zip(self.source(unknown))
                        .into_iter()
                        .for_each(|(a, b)| sink(&[a, b]));
                }
            }
            _ => {
                if relation == "owner" {
                    named().for_each(|(it, name, _)| {
                        it.maker
                            .into_iter()
                            .for_each(|maker| sink(&[name, function(maker)]))
                    });
                } else if relation == "entry" {
                    program
                        .units
                        .values()
                        .for_each(|it| sink(&[function(it.init), Symbol("top level")]));
                }
                all.iter()
                    .zip(&self.names)
                    .for_each(|(site, name)| self.site_rows(relation, site, name, sink));
            }
        }
    }

    /// A load has no position, so it takes that of the end of its continuation.
    pub(crate) fn mention_location(&self, code: CodeId, var: Var) -> Option<LocationId> {
        let body = &self.sites.program.codes[code].body;
        let cont = body
            .conts
            .values()
            .find(|it| body[it.bindings].iter().any(|it| it.var == var));
        cont?
            .location
            .or(self.subject.functions.get(code)?.location)
    }

    fn site_rows(&self, relation: &str, site: &Site, name: &str, sink: Sink) {
        let (program, own) = (&self.sites.program, Symbol(name));
        let (function, variable) = (
            |code| Symbol(&self.functions[code]),
            |code, var| Symbol(&self.variables[&(code, var)]),
        );
        let (argument, caught) = (
            |position| format!("{name}.{position}"),
            || format!("{name}.caught"),
        );
        let mut with_sources = |are_callees| {
            let is_wanted =
                |it| matches!(it, Source::Function(_) | Source::UnknownFunction) == are_callees;
            let sources = site
                .value
                .sources
                .iter()
                .filter(|it| is_wanted(it.0))
                .filter_map(|it| self.source(it.0));
            sources.for_each(|it| sink(&[own, it]));
        };
        match (relation, site.action) {
            ("call_target", Action::Call | Action::Send | Action::C(_)) => with_sources(true),
            ("raises", Action::Raise | Action::Check | Action::C(_))
            | ("performs", Action::Perform) => {
                with_sources(false);
            }
            ("site", action) => {
                let kind = match action {
                    Action::Call => "call",
                    Action::Send => "method",
                    Action::C(_) => "c",
                    Action::Raise => "raise",
                    Action::Check => "check",
                    Action::Perform => "perform",
                };
                self.placed(
                    &[
                        own,
                        function(site.code),
                        Symbol(&self.unit(site.code).name),
                        Symbol(kind),
                    ],
                    self.location(site),
                    sink,
                );
            }
            ("handler", _) => site
                .handler
                .into_iter()
                .for_each(|it| sink(&[own, variable(site.code, it)])),
            ("c_call", Action::C(id)) => {
                let is_known = !site.capabilities.contains(&Capability::UnknownC);
                sink(&[
                    own,
                    Symbol(&spell(&program.externs[id].name)),
                    Number(is_known.into()),
                ]);
            }
            ("constant", _) => {
                let body = &program.codes[site.code].body;
                for (position, &operand) in (0..).zip(&body[body.conts[site.cont].operands]) {
                    let text = match operand {
                        Simple::Int(it) => it.to_string(),
                        Simple::Symbol(it)
                            if let StaticData::String(bytes) = &program.symbols[it].data =>
                        {
                            escape(bytes)
                        }
                        _ => continue,
                    };
                    sink(&[own, Number(position), Symbol(&text)]);
                }
            }
            ("capability", _) => site
                .capabilities
                .iter()
                .for_each(|it| sink(&[own, Symbol(it.word())])),
            ("passes", _) => {
                (site.passes.iter()).for_each(|&(code, var, at)| {
                    sink(&[
                        own,
                        function(code),
                        variable(code, var),
                        Symbol(&argument(at)),
                    ])
                });
            }
            ("in_handler", _) if site.needs.is_some() => sink(&[own, Symbol(&caught())]),
            ("handles", _) => {
                for (index, _) in self
                    .sites
                    .constructors
                    .iter()
                    .enumerate()
                    .filter(|it| it.1.is_effect && site.forwards.is_some())
                {
                    let is_handled = match &site.forwards {
                        Some(Narrowing::Only(all)) => !all.contains(&index),
                        Some(Narrowing::Except(all)) => all.contains(&index),
                        None => false,
                    };
                    is_handled.then(|| sink(&[own, Symbol(&self.constructors[index].0)]));
                }
            }
            ("resumes", _) => site
                .resumes
                .iter()
                .for_each(|&it| sink(&[own, Symbol(&self.names[it])])),
            ("entry", _) => self.sites.models[site.code]
                .and_then(entry_kind)
                .into_iter()
                .for_each(|it| sink(&[own, Symbol(it)])),
            ("stands_for" | "only" | "excludes" | "owner", _) => {
                self.value_rows(relation, &site.value, own, sink);
                site.arguments.iter().for_each(|(&at, it)| {
                    self.value_rows(relation, it, Symbol(&argument(at)), sink)
                });
                site.needs
                    .iter()
                    .for_each(|it| self.value_rows(relation, it, Symbol(&caught()), sink));
            }
            _ => {}
        }
    }

    fn value_rows(&self, relation: &str, value: &sites::Value, name: Value, sink: Sink) {
        match (relation, &value.narrowing) {
            ("only", Narrowing::Only(all)) | ("excludes", Narrowing::Except(all)) => {
                all.iter()
                    .for_each(|&it| sink(&[name, Symbol(&self.constructors[it].0)]));
            }
            ("owner", _) if let Some(&(_, Way::Parameter(code, var))) = value.sources.first() => {
                sink(&[
                    Symbol(&self.variables[&(code, var)]),
                    Symbol(&self.functions[code]),
                ]);
            }
            ("stands_for", _) => {
                for &(source, way) in &value.sources {
                    let way = match way {
                        Way::Flow => "flow",
                        Way::Scope => "scope",
                        Way::Parameter(code, var) => &self.variables[&(code, var)],
                    };
                    self.source(source)
                        .into_iter()
                        .for_each(|it| sink(&[name, it, Symbol(way)]));
                }
            }
            _ => {}
        }
    }
}

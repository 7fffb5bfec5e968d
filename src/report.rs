//! Answers for people, about one program and its analysis.

pub(crate) mod accepted;
mod calls;
pub(crate) mod database;
pub(crate) mod decisions;
pub(crate) mod diff;
pub(crate) mod dot;
pub(crate) mod escapes;
pub(crate) mod findings;
pub(crate) mod html;
pub(crate) mod lookup;
mod names;
mod nodes;
pub(crate) mod retained;
pub(crate) mod summary;
pub(crate) mod tables;
pub(crate) mod text;
pub(crate) mod why;
mod words;

use std::sync::OnceLock;

use hashbrown::HashMap;
use windrow::analysis::{Analysis, Decisions, Meaning, Scope};
use windrow::ir::{Callee, CodeId, Continuation, PrimaryMap, Program, Terminator, UnitId};
use windrow::rules::provenance::Provenance;
use windrow::rules::{Node, SolveOptions};

use self::calls::Calls;
use self::names::{Function, UnitName};
use self::nodes::{Constants, Variables};

/// The version of everything that is printed as JSON. Adding a key does not change it.
pub(crate) const JSON_VERSION: u32 = 1;

/// What a report is about. What is costly to work out waits until a report asks for it.
pub(crate) struct Subject<'a> {
    program: &'a Program,
    analysis: &'a Analysis,
    options: SolveOptions,
    units: PrimaryMap<UnitId, UnitName>,
    functions: PrimaryMap<CodeId, Function>,
    /// The code of each closure.
    closures: HashMap<Node, CodeId>,
    constants: Constants,
    variables: PrimaryMap<CodeId, OnceLock<Variables>>,
    calls: OnceLock<Calls>,
    decisions: OnceLock<Decisions<'a>>,
    provenance: OnceLock<Provenance>,
}

impl<'a> Subject<'a> {
    /// `analysis` is that of `program`, and was solved with `options`.
    pub(crate) fn new(program: &'a Program, analysis: &'a Analysis, options: SolveOptions) -> Self {
        let units = names::units(program);
        let ((functions, closures), constants) = rayon::join(
            || names::functions(program, analysis, &units),
            || Constants::new(program),
        );
        Self {
            program,
            analysis,
            options,
            units,
            functions,
            closures,
            constants,
            variables: program.codes.keys().map(|_| OnceLock::new()).collect(),
            calls: OnceLock::new(),
            decisions: OnceLock::new(),
            provenance: OnceLock::new(),
        }
    }

    fn calls(&self) -> &Calls {
        self.calls.get_or_init(|| Calls::new(self))
    }

    fn decisions(&self) -> &Decisions<'a> {
        (self.decisions).get_or_init(|| Decisions::new(self.program, self.analysis, Scope::Reshape))
    }

    /// Not for use inside a parallel task, since working it out is parallel too.
    fn provenance(&self) -> &Provenance {
        let (graph, solution) = (self.analysis.flow().graph(), self.analysis.solution());
        self.provenance
            .get_or_init(|| Provenance::new(graph, solution))
    }

    fn meaning(&self, node: Node) -> Meaning {
        self.analysis.nodes().meaning(node)
    }

    fn code_node(&self, code: CodeId) -> Node {
        self.analysis.nodes().function(code).code()
    }

    fn is_init(&self, code: CodeId) -> bool {
        self.program.units[self.program.codes[code].unit].init == code
    }

    fn unit_of(&self, code: CodeId) -> &UnitName {
        &self.units[self.program.codes[code].unit]
    }

    /// The size of a function if it can run, and otherwise 0.
    fn live_size(&self, code: CodeId) -> usize {
        self.functions[code].size * usize::from(self.analysis.is_live(code))
    }

    fn total_live_size(&self) -> usize {
        self.functions.keys().map(|code| self.live_size(code)).sum()
    }

    /// The units that were compiled or linked without `-g`, which would record their calls at least.
    pub(crate) fn units_without_source(&self) -> Vec<&str> {
        let mut has_source = vec![None; self.units.len()];
        let is_call = |cont: &Continuation| {
            matches!(cont.terminator, Terminator::Call(Callee::UnknownArity, _))
        };
        for (_, code) in self
            .program
            .codes
            .iter()
            .filter(|(id, _)| !self.is_init(*id))
        {
            let known = &mut has_source[code.unit.as_u32() as usize];
            if !code.name.is_empty() || code.location.is_some() {
                *known = Some(true);
            } else if self.program.locations.is_empty() || code.body.conts.values().any(is_call) {
                known.get_or_insert(false);
            }
        }
        let units = self.units.iter().zip(has_source);
        let bare = units.filter(|(_, known)| *known == Some(false));
        bare.map(|((_, unit), _)| &*unit.name).collect()
    }
}

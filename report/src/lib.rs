//! Answers for people, about one program and its analysis.
//!
//! ```
//! use windrow_report::{FindingKind, Subject};
//! use windrow_rules::SolveOptions;
//!
//! let program = windrow_ir::parse_verified(
//!     "wir 1
//!      unit Main
//!      fn called(x) { return x }
//!      fn unused(x) { return x }
//!      init {
//!        let status = call called(0)
//!        ccall caml_sys_exit(status)
//!        return
//!      }",
//! )?;
//! let options = SolveOptions::default();
//! let analysis = windrow_analysis::traverse(&program).solve(options);
//! let subject = Subject::new(&program, &analysis, options);
//!
//! let findings = subject.findings(&subject.everything());
//! assert_eq!((findings[0].kind(), findings[0].name()), (FindingKind::Function, "unused"));
//!
//! let answers = subject.why(&subject.find("called")?, false);
//! assert!(answers.chain().any(|(sentence, _)| sentence.ends_with("calls `called`")));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The hidden modules hold the other reports of the `windrow` command, and may change.

#[doc(hidden)]
pub mod accepted;
mod arms;
#[cfg(feature = "datalog")]
#[doc(hidden)]
pub mod audit;
#[doc(hidden)]
pub mod bytes;
mod calls;
#[doc(hidden)]
pub mod check;
#[cfg(feature = "sqlite")]
#[doc(hidden)]
pub mod database;
#[doc(hidden)]
pub mod decisions;
#[doc(hidden)]
pub mod diff;
#[doc(hidden)]
pub mod dot;
#[doc(hidden)]
pub mod escapes;
#[doc(hidden)]
pub mod findings;
#[doc(hidden)]
pub mod html;
#[doc(hidden)]
pub mod lookup;
mod names;
mod nodes;
#[cfg(feature = "datalog")]
#[doc(hidden)]
pub mod relations;
#[doc(hidden)]
pub mod retained;
#[doc(hidden)]
pub mod summary;
#[doc(hidden)]
pub mod tables;
#[doc(hidden)]
pub mod text;
#[doc(hidden)]
pub mod unused;
mod why;
mod words;

use std::sync::OnceLock;

use hashbrown::HashMap;
use windrow_analysis::{Analysis, Decisions, Meaning, Precision, Refinement, Scope, traverse_with};
use windrow_ir::{Callee, CodeId, Continuation, PrimaryMap, Program, Terminator, UnitId};
use windrow_rules::provenance::{Fact, FactId, Provenance};
use windrow_rules::{Node, SolveOptions};

use self::arms::Refusals;
use self::calls::Calls;
pub use self::findings::{Finding, Kind as FindingKind};
pub use self::lookup::{LookupError, Selection, Target};
pub use self::names::Position;
use self::names::{Function, UnitName};
use self::nodes::{Constants, Variables};
pub use self::why::Answers;

/// The version of everything that is printed as JSON. Adding a key does not change it.
#[doc(hidden)]
pub const JSON_VERSION: u32 = 1;

/// What a report is about. What is costly to work out waits until a report asks for it.
pub struct Subject<'a> {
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
    refusals: OnceLock<Refusals>,
    spare: Option<&'a OnceLock<Analysis>>,
    decider: OnceLock<Box<Subject<'a>>>,
    copies: OnceLock<HashMap<Node, Vec<Node>>>,
    weights: Option<bytes::Weights>,
}

impl<'a> Subject<'a> {
    /// `analysis` is that of `program`, and was solved with `options`.
    pub fn new(program: &'a Program, analysis: &'a Analysis, options: SolveOptions) -> Self {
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
            refusals: OnceLock::new(),
            spare: None,
            decider: OnceLock::new(),
            copies: OnceLock::new(),
            weights: None,
        }
    }

    /// Copies hinder unboxing, so the optimiser decides without them. This gives reports on decisions a place
    /// for such an analysis.
    #[doc(hidden)]
    pub fn with_spare(self, spare: &'a OnceLock<Analysis>) -> Self {
        Self {
            spare: Some(spare),
            ..self
        }
    }

    fn decider(&self) -> &Self {
        let Some(spare) = self.spare.filter(|_| self.analysis.has_copies()) else {
            return self;
        };
        self.decider.get_or_init(|| {
            let analysis = spare
                .get_or_init(|| traverse_with(self.program, Precision::Arms).solve(self.options));
            Box::new(Self::new(self.program, analysis, self.options))
        })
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

    /// The earliest derivation of a mark, of its node or of any copy of that.
    fn derivation(&self, mark: fn(Node) -> Fact, node: Node) -> Option<FactId> {
        let copies = self.copies.get_or_init(|| {
            let mut copies = HashMap::<Node, Vec<Node>>::new();
            for copy in self
                .analysis
                .flow()
                .graph()
                .nodes()
                .filter(|&it| self.original(it) != it)
            {
                copies.entry(self.original(copy)).or_default().push(copy);
            }
            copies
        });
        let all = copies.get(&node).into_iter().flatten().chain([&node]);
        all.filter_map(|&it| self.provenance().id(mark(it))).min()
    }

    fn original(&self, node: Node) -> Node {
        self.analysis.nodes().original(node)
    }

    fn refinement(&self, node: Node) -> Option<Refinement> {
        self.analysis.nodes().refinement(node)
    }

    /// The function, if a node is the guard of all or part of one.
    fn guarded(&self, node: Node) -> Option<CodeId> {
        match (self.meaning(node), self.refinement(node)) {
            (Meaning::Code(code), _) | (_, Some(Refinement::Arm(code, _))) => Some(code),
            _ => None,
        }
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

    /// The size of a function if it can run or is in the executable, and otherwise 0.
    fn live_size(&self, code: CodeId) -> usize {
        self.functions[code].size
            * usize::from(self.weights.is_some() || self.analysis.is_live(code))
    }

    fn total_live_size(&self) -> usize {
        self.functions
            .keys()
            .map(|code| self.live_size(code))
            .sum::<usize>()
            + self.runtime_bytes()
    }

    /// The names that the linker knows the units by.
    #[doc(hidden)]
    pub fn linked_units(&self) -> impl Iterator<Item = &windrow_ir::Name> {
        self.program.units.values().map(|unit| &unit.name)
    }

    /// The units that were compiled or linked without `-g`, which would record their calls at least.
    #[doc(hidden)]
    pub fn units_without_source(&self) -> Vec<&str> {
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

//! What the reaper would unbox, shrink and call differently.

use serde::Serialize;
use windrow_analysis::Representation;
use windrow_ir::{Binding, CodeId, Prim};
use windrow_rules::{Node, Refusal};

use super::Subject;
use super::findings::Remark;
use super::lookup::Selection;
use super::text::{count, number};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "&str")]
pub enum Kind {
    Unboxed,
    Shrunk,
    Boxed,
    Convention,
}

impl From<Kind> for &str {
    fn from(kind: Kind) -> Self {
        ["unboxed", "shrunk", "stays-boxed", "new-convention"][kind as usize]
    }
}

pub type Decision = Remark<Kind>;

#[derive(Default, Serialize)]
pub struct DecisionCounts {
    allocations: usize,
    unboxed: usize,
    shrunk: usize,
    new_conventions: usize,
}

impl DecisionCounts {
    pub fn text(&self) -> String {
        format!(
            "Of {}, {} can be unboxed and {} shrunk; {} can be called more cheaply.\n",
            count(self.allocations, "live allocation"),
            number(self.unboxed),
            number(self.shrunk),
            count(self.new_conventions, "function"),
        )
    }
}

pub(super) fn refusal_words(refusal: Refusal) -> &'static str {
    match refusal {
        Refusal::Escapes => "it escapes",
        Refusal::Static => "it is static data",
        Refusal::Written => "it is written to",
        Refusal::ReadWhole => "it is indexed, measured, compared or read by C",
        Refusal::Mixed => "code that reads it also gets other kinds of value",
        Refusal::CalledIndirectly => "it is called indirectly",
        Refusal::Held => "it is kept in a place that holds one word",
        Refusal::FixedConvention => "it goes through a function whose calling convention is fixed",
        Refusal::TooLarge => "too many of its fields are used",
        Refusal::Shared => "code that reads it also reads an allocation that stays boxed",
    }
}

impl Subject<'_> {
    /// What becomes of the allocation that a live binding makes, if it makes one that is used.
    pub(super) fn allocation_fate(
        &self,
        code: CodeId,
        binding: &Binding,
    ) -> Option<(Kind, String)> {
        let node = self.analysis.nodes().var(code, binding.var);
        if !matches!(binding.prim, Prim::MakeBlock(..) | Prim::MakeClosures(_)) {
            return None;
        }
        let (decisions, size) = (self.decisions(), binding.args.len());
        let reason = match (decisions.refusal(node), binding.prim) {
            (Some(refusal), _) => refusal_words(refusal),
            (_, Prim::MakeClosures(_)) => {
                "its set has several functions, or very many captured values"
            }
            _ if self.analysis.cell(node, 0).is_none() => "the runtime manages it",
            _ => "it is very large",
        };
        let kept = decisions.layout(node).map_or(size, |kept| {
            (0..size).filter(|&index| kept.contains(index)).count()
        });
        Some(match decisions.representation(node) {
            Representation::Dropped | Representation::Number(_) => return None,
            Representation::Fields(unboxed) => (
                Kind::Unboxed,
                format!("into {}", count(unboxed.kinds().len(), "variable")),
            ),
            Representation::Kept if kept.max(1) < size => (
                Kind::Shrunk,
                format!("to {kept} of {size} fields; boxed because {reason}"),
            ),
            Representation::Kept => (Kind::Boxed, reason.into()),
        })
    }

    /// How a live function's parameters and results change, if they do.
    pub(super) fn convention_change(&self, code: CodeId) -> Option<String> {
        let (decisions, function) = (self.decisions(), self.analysis.nodes().function(code));
        if decisions.has_fixed_convention(code) {
            return None;
        }
        let is_unboxed = |&node: &Node| {
            matches!(
                decisions.representation(node),
                Representation::Number(_) | Representation::Fields(_)
            )
        };
        let params = || {
            function
                .params()
                .take(self.program.codes[code].arguments().len())
        };
        let changes = [
            (
                params()
                    .filter(|&param| !self.analysis.is_used(param))
                    .count(),
                "parameter",
                "dropped",
            ),
            (params().filter(is_unboxed).count(), "parameter", "unboxed"),
            (
                function.results().filter(is_unboxed).count(),
                "result",
                "unboxed",
            ),
        ];
        let changes = changes.iter().filter(|change| change.0 > 0);
        let changes: Vec<_> = changes
            .map(|&(n, noun, verb)| format!("{} {verb}", count(n, noun)))
            .collect();
        (!changes.is_empty()).then(|| changes.join(", "))
    }

    fn fates(&self, selection: &Selection) -> impl Iterator<Item = (CodeId, Node, (Kind, String))> {
        let codes = self
            .program
            .codes
            .iter()
            .filter(|(id, code)| self.analysis.is_live(*id) && selection.contains(code.unit));
        codes.flat_map(move |(id, code)| {
            let convention = self
                .convention_change(id)
                .map(|change| (id, self.code_node(id), (Kind::Convention, change)));
            let allocations = code.body.bindings().iter().filter_map(move |binding| {
                Some((
                    id,
                    self.analysis.nodes().var(id, binding.var),
                    self.allocation_fate(id, binding)?,
                ))
            });
            convention.into_iter().chain(allocations)
        })
    }

    #[doc(hidden)]
    pub fn decision_counts(&self, selection: &Selection) -> DecisionCounts {
        let mut counts = DecisionCounts::default();
        for (_, _, (kind, _)) in self.fates(selection) {
            counts.allocations += usize::from(kind != Kind::Convention);
            counts.unboxed += usize::from(kind == Kind::Unboxed);
            counts.shrunk += usize::from(kind == Kind::Shrunk);
            counts.new_conventions += usize::from(kind == Kind::Convention);
        }
        counts
    }

    #[doc(hidden)]
    pub fn decision_list(&self, selection: &Selection) -> Vec<Decision> {
        let mut decisions = self.decider().own_decisions(selection);
        let live: hashbrown::HashSet<_> = (self.functions.iter())
            .filter(|it| self.analysis.is_live(it.0))
            .map(|it| &it.1.name)
            .collect();
        decisions.retain(|decision| live.contains(&decision.function));
        decisions
    }

    fn own_decisions(&self, selection: &Selection) -> Vec<Decision> {
        let decision = |(code, node, (kind, detail))| self.remark(kind, code, node, detail);
        let mut decisions: Vec<_> = self.fates(selection).map(decision).collect();
        decisions.sort_unstable();
        decisions
    }
}

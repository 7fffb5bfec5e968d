//! The call graph of the live code, read from the solved facts.

use hashbrown::HashMap;
use windrow_analysis::Meaning;
use windrow_ir::{CodeId, SecondaryMap};
use windrow_rules::{Field, Node};

use super::Subject;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Call {
    pub(super) caller: CodeId,
    /// None for code that the analysis cannot see.
    pub(super) callee: Option<CodeId>,
    /// Whether the call site can run other functions too.
    pub(super) is_shared: bool,
}

pub(super) struct Calls {
    /// Sorted.
    pub(super) edges: Vec<Call>,
    /// For a function that unknown code can call, the closure or partial application that escapes.
    pub(super) escaping: SecondaryMap<CodeId, Option<Node>>,
}

impl Calls {
    pub(super) fn new(subject: &Subject) -> Self {
        let (facts, solution) = (
            subject.analysis.flow().graph().facts(),
            subject.analysis.solution(),
        );
        let code_of = |node| match subject.meaning(node) {
            Meaning::Code(code) => Some(code),
            _ => None,
        };
        let constructors = facts
            .constructor
            .iter()
            .filter(|fact| fact.1 == Field::CODE);
        let witnesses: Vec<_> = constructors
            .filter_map(|&(witness, _, code)| Some((witness, code_of(code)?)))
            .collect();
        let runs: HashMap<_, _> = witnesses.iter().copied().collect();
        let accessors = facts.accessor.iter().filter(|fact| fact.1 == Field::CODE);
        let widgets: HashMap<_, _> = accessors.map(|&(widget, _, link)| (link, widget)).collect();

        // An "any" mark hides a set, so both ends are asked.
        let mut targets = HashMap::<Node, Vec<Option<CodeId>>>::new();
        for (&link, &widget) in &widgets {
            let targets = targets.entry(widget).or_default();
            match solution.sources(link) {
                Some(sources) => targets.extend(
                    sources
                        .iter()
                        .filter_map(|source| runs.get(source).copied())
                        .map(Some),
                ),
                None => targets.push(None),
            }
        }
        let mut escaping = SecondaryMap::<CodeId, Option<Node>>::new();
        for &(witness, code) in &witnesses {
            let Some(usages) = solution.usages(witness) else {
                escaping[code].get_or_insert(witness);
                continue;
            };
            for widget in usages.iter().filter_map(|link| widgets.get(link)) {
                targets.entry(*widget).or_default().push(Some(code));
            }
        }
        for targets in targets.values_mut() {
            targets.sort_unstable();
            targets.dedup();
        }

        let mut edges = Vec::new();
        for &(guard, used) in facts
            .opaque_use
            .iter()
            .filter(|fact| solution.any_usage(fact.0))
        {
            let Some(caller) = code_of(guard) else {
                continue;
            };
            let direct = [code_of(used)];
            let callees = targets
                .get(&used)
                .map_or(&direct[..usize::from(direct[0].is_some())], Vec::as_slice);
            edges.extend(callees.iter().map(|&callee| Call {
                caller,
                callee,
                is_shared: callees.len() > 1,
            }));
        }
        edges.sort_unstable();
        edges.dedup();
        Self { edges, escaping }
    }

    /// The known functions that `caller` can call, perhaps twice.
    pub(super) fn callees(&self, caller: CodeId) -> impl Iterator<Item = CodeId> {
        let start = self.edges.partition_point(|call| call.caller < caller);
        let own = self.edges[start..]
            .iter()
            .take_while(move |call| call.caller == caller);
        own.filter_map(|call| call.callee)
    }
}

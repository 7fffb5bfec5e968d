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
    /// For a function, each live guard or widget that calls it, with the copy of its code that runs.
    pub(super) ways: SecondaryMap<CodeId, Vec<(Node, Node)>>,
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
            .filter_map(|&(witness, _, node)| Some((witness, (node, code_of(node)?))))
            .collect();
        let runs: HashMap<_, _> = witnesses.iter().copied().collect();
        let accessors = facts.accessor.iter().filter(|fact| fact.1 == Field::CODE);
        let widgets: HashMap<_, _> = accessors.map(|&(widget, _, link)| (link, widget)).collect();

        let mut targets = HashMap::<Node, Vec<Option<CodeId>>>::new();
        let mut ways = SecondaryMap::<CodeId, Vec<(Node, Node)>>::new();
        let mut note = |widget: Node, run: Option<(Node, CodeId)>| {
            targets
                .entry(subject.original(widget))
                .or_default()
                .push(run.map(|it| it.1));
            run.into_iter()
                .for_each(|(node, code)| ways[code].push((widget, node)));
        };
        // An "any" mark hides a set, so both ends are asked.
        for (&link, &widget) in &widgets {
            match solution.sources(link) {
                Some(sources) => (sources.iter().filter_map(|it| runs.get(it)))
                    .for_each(|&run| note(widget, Some(run))),
                None => note(widget, None),
            }
        }
        let mut escaping = SecondaryMap::<CodeId, Option<Node>>::new();
        for &(witness, run) in &witnesses {
            let Some(usages) = solution.usages(witness) else {
                escaping[run.1].get_or_insert(witness);
                continue;
            };
            (usages.iter().filter_map(|link| widgets.get(link)))
                .for_each(|&widget| note(widget, Some(run)));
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
            // A copy makes its original live, but does not call it.
            let is_call = guard == used || subject.original(guard) != used;
            let Some(caller) = subject.guarded(guard).filter(|_| is_call) else {
                continue;
            };
            let direct = [code_of(used)];
            direct[0]
                .into_iter()
                .for_each(|callee| ways[callee].push((guard, used)));
            let callees = targets
                .get(&subject.original(used))
                .map_or(&direct[..usize::from(direct[0].is_some())], Vec::as_slice);
            edges.extend(callees.iter().map(|&callee| Call {
                caller,
                callee,
                is_shared: callees.len() > 1,
            }));
        }
        edges.sort_unstable();
        edges.dedup();
        for ways in ways.values_mut() {
            ways.sort_unstable();
            ways.dedup();
        }
        Self {
            edges,
            escaping,
            ways,
        }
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

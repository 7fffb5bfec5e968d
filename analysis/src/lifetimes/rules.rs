//! The two relations, `watched` and `holds`, as Datalog over a solution.

// The lints below fire on the code that ascent generates.
#![allow(
    clippy::just_underscores_and_digits,
    clippy::collapsible_if,
    clippy::clone_on_copy,
    clippy::unused_unit,
    clippy::field_reassign_with_default,
    clippy::let_unit_value,
    clippy::unit_arg
)]

use ascent::ascent_run;
use windrow_rules::{Node, Solution};
use windrow_runtime::Watcher;

use super::Subject;
use super::flows::Flows;

/// For each node, what watches a value that it may hold.
pub(super) fn holds(subject: &Subject, flows: &Flows, solution: &Solution) -> Vec<Option<Watcher>> {
    let live = || (subject.watches.iter()).filter(|watch| watch.is_active(solution));
    // Whatever is watched has escaped, and may come back as any unknown value.
    let watchers = live().map(|watch| watch.watcher);
    let of_unknowns = watchers.min_by_key(|&watcher| (watcher != Watcher::Stub, watcher));

    let result = ascent_run! {
        relation watch(Option<Node>, Watcher) = live().map(|it| (it.value, it.watcher)).collect();

        // A stub watches only what C code makes, all of which is unknown.
        relation watches_escaped(Watcher);
        watches_escaped(w) <-- watch(value, w), if *w != Watcher::Stub,
            if value.is_none_or(|value| solution.any_source(value));

        relation reaches_watcher(Node, Watcher);
        reaches_watcher(x, w) <-- watch(?Some(x), w), if !solution.any_source(*x);
        reaches_watcher(from, w) <-- reaches_watcher(to, w), for from in flows.sources.of(*to);

        // `Gc.finalise` refuses floats.
        relation watched(Node, Watcher);
        watched(x, w) <-- reaches_watcher(x, w), if flows.is_origin(*x);
        watched(x, w) <-- watches_escaped(w), for x in flows.origins(), if solution.any_usage(x),
            if *w != Watcher::Finaliser || !flows.is_float(x);

        relation holds(Node, Watcher);
        holds(x, w) <-- watched(x, w);
        holds(whole, w) <-- if let Some(w) = of_unknowns, for (part, whole) in flows.wholes.iter(),
            if solution.any_source(part) && !solution.any_source(whole);
        holds(to, w) <-- holds(from, w), for to in flows.targets.of(*from);
        holds(whole, w) <-- holds(part, w), for whole in flows.wholes.of(*part);
    };

    let nodes = (0..solution.node_count() as u32).map(Node::new);
    let mut holds: Vec<_> = nodes
        .map(|node| of_unknowns.filter(|_| solution.any_source(node)))
        .collect();
    for (node, watcher) in result.holds {
        let known = &mut holds[node.index()];
        *known = Some(known.map_or(watcher, |other| other.min(watcher)));
    }
    holds
}

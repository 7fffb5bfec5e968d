//! The neighbourhood of a node in the flow graph, for Graphviz.

use std::collections::BTreeSet;
use std::fmt::Write;

use windrow_analysis::Meaning;
use windrow_rules::{Cofield, Field, Node};

use super::Subject;
use super::nodes::cofield_name;

/// No one can read a larger drawing.
const MOST_NODES: usize = 150;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Label {
    Alias,
    Use,
    Needs,
    Read(Field),
    Holds(Field),
    Sent(Cofield),
    Arrives(Cofield),
    If(Node),
}

/// Text that Graphviz shows as it is. It would otherwise read escapes and entities.
fn literal(text: &str) -> String {
    text.replace('\\', r"\\")
        .replace('"', "\\\"")
        .replace('&', "&amp;")
}

impl Subject<'_> {
    /// `(from, to, label)`, in the direction that values go.
    fn edges(&self) -> impl Iterator<Item = (Node, Node, Label)> {
        let facts = self.analysis.flow().graph().facts();
        let plain = [
            (&facts.alias, Label::Alias),
            (&facts.opaque_use, Label::Use),
            (&facts.needs, Label::Needs),
        ];
        let branches = self.analysis.flow().graph().branches().iter();
        let guarded = facts.propagate.iter().chain(&facts.alias_if_any_source);
        (plain
            .into_iter()
            .flat_map(|(edges, label)| edges.iter().map(move |&(to, from)| (from, to, label))))
        .chain(
            facts
                .accessor
                .iter()
                .map(|&(to, field, base)| (base, to, Label::Read(field))),
        )
        .chain(
            facts
                .constructor
                .iter()
                .map(|&(base, field, from)| (from, base, Label::Holds(field))),
        )
        .chain(
            facts
                .argument
                .iter()
                .map(|&(from, cofield, base)| (from, base, Label::Sent(cofield))),
        )
        .chain(
            facts
                .parameter
                .iter()
                .map(|&(base, cofield, to)| (base, to, Label::Arrives(cofield))),
        )
        .chain(guarded.map(|&(guard, to, from)| (from, to, Label::If(guard))))
        .chain(branches.map(|it| (it.arm, it.parent, Label::If(it.subject))))
    }

    /// The nodes within `radius` edges of `centres`, and whether some were left out.
    fn neighbourhood(&self, centres: &[Node], radius: usize) -> (BTreeSet<Node>, bool) {
        let mut shown: BTreeSet<_> = centres.iter().copied().collect();
        let mut frontier = shown.clone();
        for _ in 0..radius {
            let ends = self
                .edges()
                .flat_map(|(from, to, _)| [(from, to), (to, from)]);
            let next = ends.filter(|(near, far)| frontier.contains(near) && !shown.contains(far));
            frontier = next.map(|(_, far)| far).collect();
            let room = MOST_NODES.saturating_sub(shown.len());
            shown.extend(frontier.iter().take(room));
            if frontier.len() > room || frontier.is_empty() {
                return (shown, !frontier.is_empty());
            }
            // Half of the program is next to the node of all integers.
            frontier.retain(|&node| !matches!(self.meaning(node), Meaning::Builtin(_)));
        }
        (shown, false)
    }

    #[doc(hidden)]
    pub fn dot(&self, centres: &[Node], radius: usize) -> String {
        let (shown, is_cut) = self.neighbourhood(centres, radius);
        let (names, solution) = (self.node_names(), self.analysis.solution());
        let mut text = String::from(
            "digraph flow {\n  node [shape=box, style=filled, fontname=sans];\n  edge [fontname=sans, fontsize=10];\n",
        );
        if is_cut {
            let _ = writeln!(
                text,
                "  label=\"Only the nearest {MOST_NODES} nodes are shown.\";"
            );
        }
        for &node in &shown {
            let (kind, is_guard) = (self.node_kind(node), self.guarded(node).is_some());
            let (state, colour) = match (solution.any_usage(node), solution.has_usage(node)) {
                (true, _) if !is_guard => ("escapes", "orange"),
                (_, true) => ("live", "lightblue"),
                _ => ("dead", "gray90"),
            };
            let unknown = if solution.any_source(node) && !is_guard {
                ", unknown"
            } else {
                ""
            };
            let place = self.node_position(node).map_or(String::new(), |position| {
                format!("\\n{}", literal(&position.to_string()))
            });
            let (name, width) = (
                literal(&names[node.index()]),
                if centres.contains(&node) { 3 } else { 1 },
            );
            let _ = writeln!(
                text,
                "  n{} [label=\"{name}\\n{kind}, {state}{unknown}{place}\", fillcolor={colour}, penwidth={width}];",
                node.index()
            );
        }
        let edges: BTreeSet<_> = self
            .edges()
            .filter(|(from, to, _)| shown.contains(from) && shown.contains(to))
            .collect();
        let describe = |label| match label {
            Label::Alias => "alias".into(),
            Label::Use => "use".into(),
            Label::Needs => "needs".into(),
            Label::Read(field) => format!("accessor {}", self.field_name(field)),
            Label::Holds(field) => format!("constructor {}", self.field_name(field)),
            Label::Sent(cofield) => format!("argument {}", cofield_name(cofield)),
            Label::Arrives(cofield) => format!("parameter {}", cofield_name(cofield)),
            Label::If(guard) => format!("alias if {}", names[guard.index()]),
        };
        for parallel in Vec::from_iter(edges).chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let labels: Vec<_> = parallel
                .iter()
                .map(|edge| literal(&describe(edge.2)))
                .collect();
            let (from, to) = (parallel[0].0.index(), parallel[0].1.index());
            let _ = writeln!(
                text,
                "  n{from} -> n{to} [label=\"{}\"];",
                labels.join(r"\n")
            );
        }
        text + "}\n"
    }
}

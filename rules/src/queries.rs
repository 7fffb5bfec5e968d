//! Questions that need the graph as well as its solution.

use hashbrown::{HashMap, HashSet};

use crate::table::Table;
use crate::{Field, Graph, Node, Solution};

/// Answers which fields are read and which code a call runs.
///
/// ```
/// use windrow_rules::{Field, Graph, Queries, SolveOptions, solve};
///
/// // let pair = (f, x) in (fst pair) x
/// let mut graph = Graph::default();
/// let [main, f, x, pair, callee, raised] = std::array::from_fn(|_| graph.add_node());
/// let function = graph.add_function(1, 1);
/// graph.known_arity_witness(f, function, 1);
/// graph.constructor(pair, Field::new(0), f);
/// graph.constructor(pair, Field::new(1), x);
/// graph.accessor(callee, Field::new(0), pair);
/// let widget = graph.known_arity_widget(callee, 1, 1);
/// graph.call(main, widget.function, [x], [], raised);
/// graph.any_usage(main);
///
/// let solution = solve(&graph, SolveOptions::default());
/// let queries = Queries::new(&graph, &solution);
/// assert!(queries.field_used(pair, Field::new(0)) && !queries.field_used(pair, Field::new(1)));
/// assert_eq!(queries.call_targets(callee), Some(vec![function.code()]));
/// ```
pub struct Queries<'a> {
    solution: &'a Solution,
    /// By base, sorted: the fields that are read into something needed.
    reads: Table<Field>,
    /// For each local field, the bases of such reads.
    local_readers: HashMap<Field, HashSet<Node>>,
    /// By closure or witness: its code, or the witness that names it.
    entries: Table<(Field, Node)>,
}

impl<'a> Queries<'a> {
    /// Indexes `graph`, whose solution `solution` is.
    pub fn new(graph: &Graph, solution: &'a Solution) -> Self {
        let (facts, count) = (graph.facts(), graph.node_count());
        let reads = (facts.accessor.iter())
            .filter(|&&(to, ..)| solution.has_usage(to))
            .map(|&(_, field, base)| (base, field));
        let mut local_readers: HashMap<_, _> = (facts.local_field.iter())
            .map(|&field| (field, HashSet::new()))
            .collect();
        for (base, field) in reads.clone() {
            if let Some(readers) = local_readers.get_mut(&field) {
                readers.insert(base);
            }
        }
        let entries = (facts.constructor.iter())
            .filter(|&&(_, field, _)| field == Field::CODE || field == Field::KNOWN_ARITY)
            .map(|&(base, field, from)| (base, (field, from)));
        Self {
            solution,
            reads: Table::new(count, reads).sorted(),
            local_readers,
            entries: Table::new(count, entries),
        }
    }

    /// Whether anything that is needed may be read from this field of `allocation`.
    pub fn field_used(&self, allocation: Node, field: Field) -> bool {
        let reads_it = |&reader: &Node| self.reads.row(reader).binary_search(&field).is_ok();
        let may_get_it = |&reader: &Node| {
            (self.solution.sources(reader)).is_none_or(|all| all.binary_search(&allocation).is_ok())
        };
        match self.solution.usages(allocation) {
            Some(readers) => readers.iter().any(reads_it),
            None => (self.local_readers.get(&field)).is_none_or(|all| all.iter().any(may_get_it)),
        }
    }

    /// The [code](crate::Function::code) of each closure that `callee` can be, sorted; `None` when it may be anything.
    pub fn call_targets(&self, callee: Node) -> Option<Vec<Node>> {
        let mut targets = Vec::new();
        for &closure in self.solution.sources(callee)? {
            for &(field, entry) in self.entries.row(closure) {
                match field {
                    Field::CODE => targets.push(entry),
                    _ => targets.extend(self.entries.row(entry).iter().map(|entry| entry.1)),
                }
            }
        }
        targets.sort_unstable();
        targets.dedup();
        Some(targets)
    }
}

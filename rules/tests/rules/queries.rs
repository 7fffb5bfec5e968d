//! The questions that hosts ask.

use windrow_rules::{Field, Graph, Queries, SolveOptions, solve};

#[test]
fn an_escaping_block_keeps_only_the_local_fields_that_are_read() {
    let mut graph = Graph::default();
    let [block, contents, unknown, other, loaded] = std::array::from_fn(|_| graph.add_node());
    let [public, from_unknown, from_block, from_other] = [0, 1, 2, 3].map(Field::new);
    graph.constructor(block, public, contents);
    graph.constructor(other, from_other, contents);
    for (field, base) in [
        (from_unknown, unknown),
        (from_block, block),
        (from_other, other),
    ] {
        graph.local_field(field);
        graph.constructor(block, field, contents);
        graph.accessor(loaded, field, base);
    }
    graph.any_source(unknown);
    graph.any_usage(block);
    graph.any_usage(loaded);
    let solution = solve(&graph, SolveOptions::default());
    let queries = Queries::new(&graph, &solution);
    assert_eq!(
        [public, from_unknown, from_block, from_other].map(|f| queries.field_used(block, f)),
        [true, true, true, false]
    );
}

#[test]
fn call_targets_cover_both_kinds_of_witness() {
    let mut graph = Graph::default();
    let [curried, exact, either, unknown] = std::array::from_fn(|_| graph.add_node());
    let [f, g] = std::array::from_fn(|_| graph.add_function(2, 1));
    graph.unknown_arity_witnesses(curried, f, f.params());
    graph.known_arity_witness(exact, g, 2);
    graph.alias(either, curried);
    graph.alias(either, exact);
    graph.any_source(unknown);
    let solution = solve(&graph, SolveOptions::default());
    let queries = Queries::new(&graph, &solution);
    assert_eq!(queries.call_targets(either), Some(vec![f.code(), g.code()]));
    assert_eq!(queries.call_targets(unknown), None);
}

#[test]
fn conditional_marks_wait_for_their_function() {
    for runs in [false, true] {
        let mut graph = Graph::default();
        let (code, node) = (graph.add_function(0, 0).code(), graph.add_node());
        graph.any_usage_if(code, node);
        graph.any_source_if(code, node);
        if runs {
            graph.any_usage(code);
        }
        let solution = solve(&graph, SolveOptions::default());
        assert_eq!(
            [solution.any_usage(node), solution.any_source(node)],
            [runs; 2]
        );
    }
}

//! Every engine gives `core.dl`'s answer.

use windrow_rules::{Engine, Field, Graph, Node, OUTPUTS, Solution, SolveOptions, solve};

use crate::{datalog, random};

fn solve_on(threads: usize, graph: &Graph, engine: Engine, set_limit: usize) -> Solution {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()
        .unwrap();
    pool.install(|| solve(graph, SolveOptions { engine, set_limit }))
}

#[test]
fn engines_match_the_specification() {
    for seed in 0..300 {
        let graph = [random::graph, random::branching][seed as usize % 2](seed, 18);
        let set_limit = [0, 0, 1, 2, 4][seed as usize % 5];
        let expected = datalog::evaluate(&graph, set_limit);
        for engine in [Engine::Tuned, Engine::Ascent, Engine::Reference] {
            let solution = solve(&graph, SolveOptions { engine, set_limit });
            let labels = graph.nodes().flat_map(|node| {
                let labels = solution.labels(node).unwrap_or_default().iter();
                labels.map(move |label| vec![node.index() as u32, label.into()])
            });
            assert_eq!(
                expected["labels"],
                labels.collect(),
                "{engine:?}, seed {seed}"
            );
            for output in OUTPUTS {
                let name = output.name;
                assert_eq!(
                    datalog::tuples(output, &solution),
                    expected[name],
                    "{name}, {engine:?}, seed {seed}"
                );
            }
        }
    }
}

#[test]
fn tuned_matches_the_reference_on_many_graphs() {
    for seed in 1000..4000 {
        let graph = random::branching(seed, 40);
        let set_limit = [0, 1, 2, 3, 6, 12, 256][seed as usize % 7];
        let solution = |engine| solve(&graph, SolveOptions { engine, set_limit });
        assert!(
            solution(Engine::Tuned) == solution(Engine::Reference),
            "seed {seed}"
        );
    }
}

#[test]
fn large_graphs_have_one_answer_at_any_thread_count() {
    for seed in 0..9 {
        let graph = random::branching(seed, 12_000);
        let set_limit = [3, 20, 64][seed as usize / 3];
        let expected = solve_on(1, &graph, Engine::Tuned, set_limit);
        for (threads, engine) in [
            (2, Engine::Tuned),
            (5, Engine::Tuned),
            (1 + seed as usize % 3, Engine::Ascent),
        ] {
            assert!(
                solve_on(threads, &graph, engine, set_limit) == expected,
                "{engine:?} -j{threads}, seed {seed}"
            );
        }
    }
}

#[test]
fn the_limit_is_the_largest_set_that_is_kept() {
    let mut graph = Graph::default();
    let (contents, merged) = (graph.add_node(), graph.add_node());
    for _ in 0..3 {
        let block = graph.add_node();
        graph.constructor(block, Field::new(0), contents);
        graph.alias(merged, block);
    }
    let size = |set_limit| {
        solve_on(1, &graph, Engine::Tuned, set_limit)
            .sources(merged)
            .map(<[Node]>::len)
    };
    assert_eq!([size(0), size(2), size(3)], [Some(3), None, Some(3)]);
}

#[test]
fn a_long_chain_needs_no_stack() {
    let length = 300_000;
    let mut graph = Graph::with_nodes(length as usize);
    let (first, last) = (Node::new(0), Node::new(length - 1));
    (1..length).for_each(|i| graph.alias(Node::new(i), Node::new(i - 1)));
    let (stored, loaded) = (graph.add_node(), graph.add_node());
    graph.constructor(first, Field::new(0), stored);
    graph.accessor(loaded, Field::new(0), last);
    graph.any_usage(loaded);
    let solution = solve(&graph, SolveOptions::default());
    assert_eq!(
        (solution.sources(last), solution.usages(first)),
        (Some(&[first][..]), Some(&[last][..]))
    );
    assert!(solution.any_usage(stored));
}

#[test]
fn appending_renames_nodes_and_fields() {
    let mut fragment = Graph::with_nodes(2);
    fragment.accessor(Node::new(0), Field::new(1), Node::new(1));
    let mut graph = Graph::with_nodes(11);
    graph.append(
        &fragment,
        |node| Node::new(node.index() as u32 + 10),
        |_| Field::new(5),
    );
    assert_eq!(
        graph.facts().accessor,
        [(Node::new(10), Field::new(5), Node::new(11))]
    );
    assert_eq!(graph.missing_node(), Some(graph.add_node()));
    assert_eq!(graph.missing_node(), None);
}

#[test]
fn merging_gives_an_original_what_its_copies_have() {
    let mut graph = Graph::default();
    let [block, holder, other, block_copy, holder_copy] = std::array::from_fn(|_| graph.add_node());
    graph.constructor(block_copy, Field::new(0), other);
    graph.label(block_copy, 7);
    graph.alias(holder_copy, block_copy);
    graph.alias(other, block_copy);
    graph.any_usage(holder_copy);
    let merged = solve(&graph, SolveOptions::default()).merged(&[block, holder]);
    assert_eq!(
        [merged.sources(holder), merged.sources(other)],
        [Some(&[block][..]); 2]
    );
    assert_eq!(merged.labels(holder), Some(7.into()));
    assert!(merged.any_usage(block));
}

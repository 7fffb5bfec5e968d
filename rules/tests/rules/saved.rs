//! Saved graphs and solutions, sound and damaged.

use serde::{Deserialize, Serialize};
use windrow_rules::saved::{self, Problem, Saved};
use windrow_rules::{Graph, Node, Solution, SolveOptions, solve};

use crate::random;

#[test]
fn graphs_and_solutions_round_trip() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("saved");
    let graph = random::branching(1, 300);
    saved::save(&path, &graph).unwrap();
    assert_eq!(saved::load::<Graph>(&path).unwrap(), graph);
    let solution = solve(&graph, SolveOptions::default());
    saved::save(&path, &solution).unwrap();
    assert_eq!(saved::load::<Solution>(&path).unwrap(), solution);
    let message = saved::load::<Graph>(&path).unwrap_err().to_string();
    assert_eq!(
        message,
        format!("{}: this is a saved solution, not a graph", path.display())
    );
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn every_truncation_and_every_changed_byte_is_refused() {
    let bytes = saved::to_bytes(&random::graph(2, 30));
    for place in 0..bytes.len() {
        assert!(matches!(
            saved::from_bytes::<Graph>(&bytes[..place]),
            Err(Problem::Truncated)
        ));
        let mut changed = bytes.clone();
        changed[place] ^= 0x10;
        assert!(saved::from_bytes::<Graph>(&changed).is_err());
    }
    assert!(matches!(
        saved::from_bytes::<Graph>(b"#!/bin/sh"),
        Err(Problem::Foreign)
    ));
}

/// Saves any payload under a graph's header, with a true checksum.
#[derive(Debug, Serialize, Deserialize)]
struct AsGraph<T, const VERSION: u32 = 1>(T);

impl<T: Serialize + for<'de> Deserialize<'de>, const VERSION: u32> Saved for AsGraph<T, VERSION> {
    const KIND: &'static str = Graph::KIND;
    const VERSION: u32 = VERSION;

    fn validate(&self) -> Result<(), Problem> {
        Ok(())
    }
}

#[test]
fn contents_are_checked_even_under_a_true_checksum() {
    let error = |bytes: Vec<u8>| saved::from_bytes::<Graph>(&bytes).unwrap_err().to_string();
    assert_eq!(
        error(saved::to_bytes(&AsGraph::<_, 3>(()))),
        "saved by a newer Windrow (format 3; this one reads format 2)"
    );

    let mut dangling = Graph::with_nodes(2);
    dangling.any_usage(Node::new(2));
    assert_eq!(
        error(saved::to_bytes(&dangling)),
        "the file is corrupt: a fact names node 2 in a graph of 2"
    );

    let undecodable = "the file is corrupt: it does not decode as a graph";
    assert_eq!(
        error(saved::to_bytes(&AsGraph::<_>((u32::MAX, [0u8; 14])))),
        undecodable
    );
    assert_eq!(
        error(saved::to_bytes(&AsGraph::<_>((1u32, 0u8, 1u64 << 60)))),
        undecodable
    );
    assert!(
        saved::from_bytes::<AsGraph<String>>(&saved::to_bytes(&AsGraph::<_>(1u64 << 60))).is_err()
    );
}

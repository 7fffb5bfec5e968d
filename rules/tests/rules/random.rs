//! Seeded random graphs.

use fastrand::Rng;
use windrow_rules::{Cofield, Field, Graph, Node};

/// A graph of about `size` nodes. The mix of relations varies with the seed, from nothing escaping to nearly all.
pub(crate) fn graph(seed: u64, size: u32) -> Graph {
    let mut rng = Rng::with_seed(seed);
    let size = rng.u32(size / 2..=size).max(1);
    let mut graph = Graph::with_nodes(size as usize);
    let mut picker = rng.fork();
    let mut node = || Node::new(picker.u32(..size));
    let mut labels = rng.fork();
    // Sparse on purpose.
    let mut label = || [0, 7, u32::MAX][labels.usize(..3)];
    let mut up_to = |percent: u32| 0..rng.u32(..=(size * percent).div_ceil(100));

    up_to(130).for_each(|_| graph.alias(node(), node()));
    up_to(10).for_each(|_| graph.opaque_use(node(), node()));
    up_to(20).for_each(|_| graph.needs(node(), node()));
    up_to(80).for_each(|_| graph.accessor(node(), Field::new(label()), node()));
    up_to(80).for_each(|_| graph.constructor(node(), Field::new(label()), node()));
    up_to(50).for_each(|_| graph.argument(node(), Cofield::new(label()), node()));
    up_to(50).for_each(|_| graph.parameter(node(), Cofield::new(label()), node()));
    up_to(30).for_each(|_| graph.propagate(node(), node(), node()));
    up_to(20).for_each(|_| graph.alias_if_any_source(node(), node(), node()));
    up_to(8).for_each(|_| graph.any_usage(node()));
    up_to(6).for_each(|_| graph.any_source(node()));
    up_to(1).for_each(|_| graph.zero_alloc_source(node()));
    (0..seed % 3).for_each(|_| graph.local_field(Field::new(label())));
    graph
}

/// The same, with labels and branches.
pub(crate) fn branching(seed: u64, size: u32) -> Graph {
    let (mut graph, mut rng) = (graph(seed, size), Rng::with_seed(!seed));
    let count = graph.node_count() as u32;
    let label = |rng: &mut Rng| [0, 1, 64, 255][rng.usize(..4)];
    for _ in 0..rng.u32(..=count / 3) {
        graph.label(Node::new(rng.u32(..count)), label(&mut rng));
    }
    for _ in 0..rng.u32(..=count / 2) {
        let [arm, parent, subject] = [(); 3].map(|()| Node::new(rng.u32(..count)));
        let admitted = (0..rng.u32(..3)).map(|_| label(&mut rng)).collect();
        graph.branch(arm, parent, subject, admitted);
    }
    graph
}

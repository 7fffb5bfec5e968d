//! The analysis of one bytecode executable, stage by stage and beside its baselines.
//!
//! The executable is `$WINDROW_BENCH_INPUT`, or else the `ocamlc.byte` on `PATH`.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use criterion::{Criterion, SamplingMode};
use rayon::ThreadPoolBuilder;
use windrow::analysis::{Decisions, Precision, Scope, traverse_with};
use windrow::bytecode::Detail;
use windrow::rules::{Engine, Graph, Node, SolveOptions, solve};

/// The command's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Every edge of a graph, the way that sources travel, as compressed rows.
struct Adjacency {
    starts: Vec<u32>,
    heads: Vec<Node>,
}

impl Adjacency {
    fn new(graph: &Graph) -> Self {
        let facts = graph.facts();
        let plain = facts
            .alias
            .iter()
            .chain(&facts.opaque_use)
            .chain(&facts.needs);
        let fields = facts.accessor.iter().chain(&facts.constructor);
        let cofields = facts.argument.iter().chain(&facts.parameter);
        let guarded = facts.propagate.iter().chain(&facts.alias_if_any_source);
        let mut edges: Vec<_> = (plain.map(|&(to, from)| (from, to)))
            .chain(fields.map(|&(to, _, from)| (from, to)))
            .chain(cofields.map(|&(from, _, to)| (from, to)))
            .chain(guarded.map(|&(_, to, from)| (from, to)))
            .chain(graph.branches().iter().map(|it| (it.subject, it.arm)))
            .collect();
        edges.sort_unstable();
        let start = |node| edges.partition_point(|edge| edge.0.index() < node) as u32;
        Self {
            starts: (0..=graph.node_count()).map(start).collect(),
            heads: edges.iter().map(|edge| edge.1).collect(),
        }
    }

    /// The floor: every node and edge once, breadth first.
    fn breadth_first(&self) -> Vec<u32> {
        let mut is_seen = vec![false; self.starts.len() - 1];
        let (mut order, mut next) = (Vec::with_capacity(is_seen.len()), 0);
        for root in 0..is_seen.len() {
            if !std::mem::replace(&mut is_seen[root], true) {
                order.push(root as u32);
            }
            while let Some(&node) = order.get(next) {
                next += 1;
                let [start, end] = [node, node + 1].map(|node| self.starts[node as usize] as usize);
                for head in &self.heads[start..end] {
                    if !is_seen[head.index()] {
                        is_seen[head.index()] = true;
                        order.push(head.index() as u32);
                    }
                }
            }
        }
        order
    }
}

fn input() -> PathBuf {
    let on_path = || {
        let folders: Vec<_> = env::split_paths(&env::var_os("PATH")?).collect();
        (folders.iter().map(|folder| folder.join("ocamlc.byte"))).find(|path| path.is_file())
    };
    let chosen = env::var_os("WINDROW_BENCH_INPUT").map(PathBuf::from);
    chosen
        .or_else(on_path)
        .expect("there is no ocamlc.byte on PATH; set WINDROW_BENCH_INPUT")
}

fn stages(criterion: &mut Criterion) {
    let path = input();
    let read = || windrow::load(&path, Detail::Bare).expect("the input is bytecode");
    let (input, options) = (read(), SolveOptions::default());
    let program = input.program();
    let analysis = windrow::analyze_with(program, Precision::Contexts, options, &mut ());
    let graph = analysis.flow().graph();

    let mut group = criterion.benchmark_group("analysis");
    group.sampling_mode(SamplingMode::Flat).sample_size(20);
    group
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(3));
    let adjacency = Adjacency::new(graph);
    group.bench_function("floor", |bench| bench.iter(|| adjacency.breadth_first()));
    for threads in [1, 2] {
        let pool = ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .expect("threads start");
        let mut measure = |name, stage: &(dyn Fn() + Sync)| {
            group.bench_function(format!("{name}-j{threads}"), |bench| {
                bench.iter(|| pool.install(stage))
            });
        };
        measure("read", &|| drop(read()));
        measure("traverse", &|| {
            drop(traverse_with(program, Precision::Contexts))
        });
        measure("tuned", &|| drop(solve(graph, options)));
        measure("derived", &|| {
            drop(Decisions::new(program, &analysis, Scope::Reshape))
        });
    }
    let options = SolveOptions {
        engine: Engine::Ascent,
        ..options
    };
    let tuned = solve(graph, SolveOptions::default());
    group.sample_size(10).bench_function("ascent", |bench| {
        bench.iter(|| assert!(solve(graph, options) == tuned));
    });
    group.finish();
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    stages(&mut criterion);
    criterion.final_summary();
}

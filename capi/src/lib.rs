//! Windrow's flow graph and solver, for C and OCaml callers. `include/windrow.h` is the manual.
//!
//! A pointer that may be null is an optional reference or box here, which has the same representation.

use std::ffi::{c_char, c_int};
use std::mem::MaybeUninit;

use windrow_rules::{Cofield, Engine, Field, Graph, Node, Queries, Solution, SolveOptions, solve};

/// The header's `windrow_status`.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// The call succeeded.
    Ok,
    /// A required pointer is null.
    NullPointer,
    /// A node was never added to the graph.
    UnknownNode,
    /// The graph would have more than [`Graph::MAX_NODES`].
    TooManyNodes,
    /// The number is not an engine's.
    UnknownEngine,
    /// The threads could not be started.
    NoThreads,
}

/// The version of the header that this library implements.
#[unsafe(no_mangle)]
pub extern "C" fn windrow_api_version() -> u32 {
    1
}

/// Describes a [`Status`].
#[unsafe(no_mangle)]
pub extern "C" fn windrow_status_message(status: c_int) -> *const c_char {
    let messages = [
        (Status::Ok, c"success"),
        (Status::NullPointer, c"a required pointer is null"),
        (
            Status::UnknownNode,
            c"the node was never added to the graph",
        ),
        (Status::TooManyNodes, c"the graph has too many nodes"),
        (Status::UnknownEngine, c"there is no such engine"),
        (Status::NoThreads, c"the threads could not be started"),
    ];
    let found = messages
        .into_iter()
        .find(|&(known, _)| known as c_int == status);
    found
        .map_or(c"unknown status", |(_, message)| message)
        .as_ptr()
}

/// An empty graph.
#[unsafe(no_mangle)]
pub extern "C" fn windrow_graph_new() -> Box<Graph> {
    Box::default()
}

/// Frees a graph.
#[unsafe(no_mangle)]
pub extern "C" fn windrow_graph_free(_graph: Option<Box<Graph>>) {}

/// See [`Graph::add_nodes`].
#[unsafe(no_mangle)]
pub extern "C" fn windrow_add_nodes(
    graph: Option<&mut Graph>,
    count: u32,
    first: Option<&mut MaybeUninit<Node>>,
) -> Status {
    let (Some(graph), Some(first)) = (graph, first) else {
        return Status::NullPointer;
    };
    if count as usize > Graph::MAX_NODES - graph.node_count() {
        return Status::TooManyNodes;
    }
    first.write(graph.add_nodes(count as usize));
    Status::Ok
}

/// A column's value that a caller may have got wrong.
trait Column: Copy {
    fn is_in(self, _graph: &Graph) -> bool {
        true
    }
}

impl Column for Field {}

impl Column for Cofield {}

impl Column for Node {
    fn is_in(self, graph: &Graph) -> bool {
        self.index() < graph.node_count()
    }
}

macro_rules! adders {
    ($($name:ident = $method:ident($($column:ident: $kind:ty),+);)+) => {$(
        #[doc = concat!("See [`Graph::", stringify!($method), "`].")]
        #[unsafe(no_mangle)]
        pub extern "C" fn $name(graph: Option<&mut Graph>, $($column: $kind),+) -> Status {
            let Some(graph) = graph else { return Status::NullPointer };
            if $(!$column.is_in(graph))||+ {
                return Status::UnknownNode;
            }
            graph.$method($($column),+);
            Status::Ok
        }
    )+};
}

adders! {
    windrow_add_alias = alias(to: Node, from: Node);
    windrow_add_use = opaque_use(to: Node, from: Node);
    windrow_add_needs = needs(to: Node, from: Node);
    windrow_add_accessor = accessor(to: Node, field: Field, base: Node);
    windrow_add_constructor = constructor(base: Node, field: Field, from: Node);
    windrow_add_argument = argument(from: Node, cofield: Cofield, base: Node);
    windrow_add_parameter = parameter(base: Node, cofield: Cofield, to: Node);
    windrow_add_propagate = propagate(guard: Node, to: Node, from: Node);
    windrow_add_alias_if_any_source = alias_if_any_source(guard: Node, to: Node, from: Node);
    windrow_add_any_usage = any_usage(node: Node);
    windrow_add_any_source = any_source(node: Node);
    windrow_add_zero_alloc_source = zero_alloc_source(node: Node);
    windrow_add_local_field = local_field(field: Field);
}

/// Runs [`solve`] on a pool of its own.
#[unsafe(no_mangle)]
pub extern "C" fn windrow_solve(
    graph: Option<&Graph>,
    engine: c_int,
    set_limit: usize,
    threads: usize,
    solution: Option<&mut MaybeUninit<Box<Solution>>>,
) -> Status {
    let (Some(graph), Some(solution)) = (graph, solution) else {
        return Status::NullPointer;
    };
    let engine = match engine {
        0 => Engine::Tuned,
        1 => Engine::Ascent,
        2 => Engine::Reference,
        _ => return Status::UnknownEngine,
    };
    let Ok(pool) = rayon::ThreadPoolBuilder::new().num_threads(threads).build() else {
        return Status::NoThreads;
    };
    solution.write(Box::new(
        pool.install(|| solve(graph, SolveOptions { engine, set_limit })),
    ));
    Status::Ok
}

/// Frees a solution.
#[unsafe(no_mangle)]
pub extern "C" fn windrow_solution_free(_solution: Option<Box<Solution>>) {}

/// The header's `windrow_set`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Set {
    nodes: *const Node,
    count: usize,
}

impl From<Option<&[Node]>> for Set {
    fn from(set: Option<&[Node]>) -> Self {
        Self {
            nodes: set.map_or(std::ptr::null(), <[Node]>::as_ptr),
            count: set.map_or(0, <[Node]>::len),
        }
    }
}

macro_rules! queries {
    ($($name:ident = $method:ident or $unknown:expr => $answer:ty;)+) => {$(
        #[doc = concat!("See [`Solution::", stringify!($method), "`].")]
        #[unsafe(no_mangle)]
        pub extern "C" fn $name(solution: Option<&Solution>, node: Node) -> $answer {
            let solution = solution.filter(|solution| node.index() < solution.node_count());
            solution.map_or($unknown, |solution| solution.$method(node)).into()
        }
    )+};
}

queries! {
    windrow_any_usage = any_usage or true => bool;
    windrow_any_source = any_source or true => bool;
    windrow_has_usage = has_usage or true => bool;
    windrow_has_source = has_source or true => bool;
    windrow_sources = sources or None => Set;
    windrow_usages = usages or None => Set;
}

/// The header's `windrow_queries`.
pub struct GraphQueries<'a> {
    queries: Queries<'a>,
    node_count: usize,
}

/// See [`Queries::new`]. Null if the graph is not of the solution's size.
#[unsafe(no_mangle)]
pub extern "C" fn windrow_queries_new<'a>(
    graph: Option<&Graph>,
    solution: Option<&'a Solution>,
) -> Option<Box<GraphQueries<'a>>> {
    let (graph, solution) = (graph?, solution?);
    let node_count = graph.node_count();
    (node_count == solution.node_count()).then(|| {
        Box::new(GraphQueries {
            queries: Queries::new(graph, solution),
            node_count,
        })
    })
}

/// Frees the indexes of [`windrow_queries_new`].
#[unsafe(no_mangle)]
pub extern "C" fn windrow_queries_free(_queries: Option<Box<GraphQueries>>) {}

/// See [`Queries::field_used`].
#[unsafe(no_mangle)]
pub extern "C" fn windrow_field_used(
    queries: Option<&GraphQueries>,
    allocation: Node,
    field: Field,
) -> bool {
    let known = queries.filter(|known| allocation.index() < known.node_count);
    known.is_none_or(|known| known.queries.field_used(allocation, field))
}

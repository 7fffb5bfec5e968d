//! Turns the deferred loads, stores, calls and closures into edges.
//!
//! A popular module or function has thousands of readers, which the set limit would turn into an
//! escape. So each reader is traced back, through globals, captured values and immutable fields,
//! to a node with the same sources, and reads through that one. A callee that is traced to a
//! closure is called directly.

mod conditions;
mod trace;

use std::collections::BTreeSet;

use hashbrown::HashMap;
use rayon::prelude::*;
use windrow_rules::{Cofield, Field, Function, Graph, Node, Widget};

pub(crate) use self::trace::Tracer;
use crate::accumulator::{Accumulator, Call, CodeInterface, Definition, Read, Write};
use crate::nodes::Extra;
use crate::values::Classes;
use crate::{Access, Input, context};

/// Where an indirect call was sent.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Route {
    /// Straight to the code with this index.
    Direct(u32),
    /// Through the widget with this index.
    Widget(u32),
}

/// What the later stages need of a connected graph. It speaks only of originals, and not of their copies.
#[derive(Clone, Debug)]
pub(crate) struct Connections {
    /// One for each node that existed before connecting.
    pub(crate) definitions: Vec<Definition>,
    /// With their bases traced back.
    pub(crate) reads: Vec<Read>,
    pub(crate) writes: Vec<Write>,
    /// `(code, continuation, route)`, sorted.
    pub(crate) calls: Vec<(Node, u32, Route)>,
    /// Each with whether its calls are whole call sites, and not the rest of an over-application.
    pub(crate) widgets: Vec<(Widget, bool)>,
    pub(crate) arrays: Vec<(Node, Node)>,
    pub(crate) classes: Classes,
}

/// What becomes of the closure of a call that is traced to its code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Callees {
    /// It is needed only if the code reads it, since a rebuild makes the call direct.
    Drop,
    /// It is needed, since the caller's unit may not be able to name the code.
    Keep,
}

/// What calls must have in common to share a widget.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct WidgetKey {
    callee: Node,
    arguments: usize,
    known_arity_results: Option<u32>,
    /// A rebuild can make a whole call direct, but not the rest of an over-application.
    is_whole: bool,
}

/// The graph, with the records of its nodes.
struct Output {
    graph: Graph,
    extras: Vec<Extra>,
    /// For each of the last nodes, the one that it copies, or itself. It is empty if there are no copies.
    originals: Vec<Node>,
    shared_loads: HashMap<(Node, Field), Node>,
}

struct Connector {
    callees: Callees,
    has_arms: bool,
    out: Output,
    tracer: Tracer,
    codes: Vec<CodeInterface>,
    widgets: Vec<(Widget, bool)>,
    widget_of: HashMap<WidgetKey, u32>,
    /// The first witness of each closure, if any is copied.
    witnesses: HashMap<Node, Node>,
    /// The positions that are read or written on what may be an array.
    positions: BTreeSet<u32>,
}

/// Gives the graph, the records of its made-up nodes, the originals of its last nodes, and the rest.
pub(crate) fn connect(
    mut parts: Accumulator,
    callees: Callees,
) -> (Graph, Vec<Extra>, Vec<Node>, Connections) {
    let mut tracer = Tracer::new(&parts);
    let own = (
        parts.graph.node_count(),
        parts.reads.len(),
        parts.writes.len(),
        parts.arrays.len(),
    );
    let (own_calls, own_codes) = (parts.calls.len(), parts.codes.len());
    let copies = match parts.notes.conflation.iter().any(Option::is_some) {
        true => context::copy(&mut parts, &mut tracer),
        false => context::Copies::default(),
    };
    drop(parts.definitions);
    let Accumulator {
        graph,
        extras,
        codes,
        mut reads,
        mut writes,
        mut arrays,
        notes,
        ..
    } = parts;
    let mut connector = Connector {
        callees,
        has_arms: notes.has_arms,
        out: Output {
            graph,
            extras,
            originals: copies.originals,
            shared_loads: HashMap::new(),
        },
        tracer,
        codes,
        widgets: Vec::new(),
        widget_of: HashMap::new(),
        witnesses: HashMap::new(),
        positions: BTreeSet::new(),
    };
    connector.reads(&mut reads);
    writes.iter_mut().for_each(|write| connector.write(write));
    let (mut nodes, mut calls, mut has_known_arity_calls) =
        (&parts.call_nodes[..], Vec::with_capacity(own_calls), false);
    let original = |code: u32| {
        (code as usize)
            .checked_sub(own_codes)
            .map_or(code, |at| copies.codes[at])
    };
    for (index, call) in parts.calls.iter().enumerate() {
        let (arguments, rest) = nodes.split_at(call.arguments as usize);
        let (results, rest) = rest.split_at(call.results as usize);
        nodes = rest;
        let redirection = copies.redirections.get(index).copied().flatten();
        let redirect = |code| {
            redirection
                .filter(|it| it.0 == original(code))
                .map_or(code, |it| it.1)
        };
        if let Definition::Code(code) = connector.tracer.definition(call.callee) {
            let target = connector.codes[redirect(code) as usize].function;
            connector.run(call, target, arguments.iter().copied(), results);
            continue;
        }
        has_known_arity_calls |= call.is_known_arity;
        let route = connector.call(call, arguments, results, redirect);
        if index < own_calls {
            calls.push((connector.out.code_of(call.guard), call.cont, route));
        }
    }
    reads.truncate(own.1);
    for &(closure, code) in &parts.closures {
        connector.closure(closure, code, has_known_arity_calls, &mut reads);
    }
    arrays
        .iter()
        .for_each(|&(array, cell)| connector.array(array, cell));
    let classes = match notes.has_arms {
        true => connector.conditions(&notes, &arrays),
        false => Classes::default(),
    };
    let Connector {
        out,
        tracer: Tracer {
            mut definitions, ..
        },
        widgets,
        ..
    } = connector;
    definitions.truncate(own.0);
    writes.truncate(own.2);
    arrays.truncate(own.3);
    let connections = Connections {
        definitions,
        reads,
        writes,
        calls,
        widgets,
        arrays,
        classes,
    };
    (out.graph, out.extras, out.originals, connections)
}

impl Output {
    /// Gives a meaning to the nodes that `add` adds.
    fn adding<T>(&mut self, extra: Extra, add: impl FnOnce(&mut Graph) -> T) -> T {
        let before = self.graph.node_count();
        let result = add(&mut self.graph);
        self.extras
            .extend(std::iter::repeat_n(extra, self.graph.node_count() - before));
        if !self.originals.is_empty() {
            self.originals.extend(nodes_from(&self.graph, before));
        }
        result
    }

    fn original(&self, node: Node) -> Option<Node> {
        let at = node
            .index()
            .checked_sub(self.graph.node_count() - self.originals.len())?;
        Some(self.originals[at]).filter(|&original| original != node)
    }

    /// Notes that the nodes from `first` to the last are copies of those from `original` on.
    fn note_copies(&mut self, first: Node, original: Node) {
        let start = self.originals.len() - (self.graph.node_count() - first.index());
        (self.originals[start..].iter_mut().zip(0..))
            .for_each(|(it, by)| *it = offset(original, by));
    }

    /// The code of the function that a guard is in.
    fn code_of(&self, guard: Node) -> Node {
        let at = guard
            .index()
            .checked_sub(self.graph.node_count() - self.extras.len());
        at.and_then(|at| self.extras[at].base()).unwrap_or(guard)
    }

    /// A node of its own for a field of `base`, so that one load's usage does not keep another alive.
    fn shared_load(&mut self, base: Node, field: Field) -> Node {
        if let Some(&shared) = self.shared_loads.get(&(base, field)) {
            return shared;
        }
        let original = self
            .original(base)
            .map(|base| self.shared_load(base, field));
        let shared = self.adding(Extra::Shared(base, field), Graph::add_node);
        original
            .into_iter()
            .for_each(|original| self.note_copies(shared, original));
        self.shared_loads.insert((base, field), shared);
        self.accessor(shared, field, base);
        shared
    }

    fn accessor(&mut self, to: Node, field: Field, base: Node) {
        self.graph.accessor(to, field, base);
        if let Access::Variant { .. } = Access::of(field) {
            let new_tag = self.shared_load(base, Access::Retagged.field());
            self.graph.opaque_use(to, new_tag);
        }
    }
}

impl Connector {
    #[inline]
    fn origin(&mut self, node: Node) -> Node {
        self.tracer
            .origin(node, |base, field| Some(self.out.shared_load(base, field)))
    }

    fn note_position(&mut self, position: u32, base: Node) {
        if !matches!(self.tracer.definition(base), Definition::Block { .. }) {
            self.positions.insert(position);
        }
    }

    /// Every load meets every allocation that reaches its base, so repeated loads share one node.
    fn reads(&mut self, reads: &mut [Read]) {
        let mut loads = Vec::new();
        for read in reads {
            let origin = self.origin(read.base);
            if origin != read.base {
                self.out.graph.needs(read.to, read.base);
            }
            read.base = origin;
            match Access::of(read.field).position() {
                Some(position)
                    if !matches!(self.tracer.definition(origin), Definition::Block { .. }) =>
                {
                    self.note_position(position, origin);
                    loads.push((origin, read.field, read.to));
                }
                _ => self.out.accessor(read.to, read.field, origin),
            }
        }
        loads.par_sort_unstable();
        for alike in loads.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let (base, field, to) = alike[0];
            if alike.len() == 1 {
                self.out.accessor(to, field, base);
            } else {
                let shared = self.out.shared_load(base, field);
                alike
                    .iter()
                    .for_each(|load| self.out.graph.alias(load.2, shared));
            }
        }
    }

    fn write(&mut self, write: &mut Write) {
        let origin = self.origin(write.base);
        self.out.graph.needs(write.guard, write.base);
        self.out.graph.argument(write.from, write.cofield, origin);
        if let Input::Position(position) = Input::of(write.cofield) {
            self.note_position(position, origin);
        }
        write.base = origin;
    }

    /// [`Graph::call`], but for results that are shared with other arms.
    fn run(
        &mut self,
        call: &Call,
        target: Function,
        arguments: impl Iterator<Item = Node>,
        results: &[Node],
    ) {
        self.out
            .graph
            .call(call.guard, target, arguments, [], call.exception);
        for (&to, result) in results.iter().zip(target.results()) {
            match self.tracer.definition(to) {
                Definition::Joined => self.out.graph.propagate(call.guard, to, result),
                _ => self.out.graph.alias(to, result),
            }
        }
    }

    /// `redirect` gives the copy of some code that this call runs.
    fn call(
        &mut self,
        call: &Call,
        arguments: &[Node],
        results: &[Node],
        redirect: impl Fn(u32) -> u32,
    ) -> Route {
        let origin = self.origin(call.callee);
        if self.callees == Callees::Keep {
            self.out.graph.needs(call.guard, call.callee);
        }
        if let Definition::Closure {
            code: Some(code), ..
        } = self.tracer.definition(origin)
        {
            let CodeInterface {
                function,
                arity,
                is_tupled,
            } = self.codes[redirect(code) as usize];
            let (own, rest) = arguments.split_at(arguments.len().min(arity as usize));
            let passed = own.iter().copied().chain([call.callee]);
            if call.arguments == arity && (call.is_known_arity || !is_tupled) {
                self.run(call, function, passed, results);
                return Route::Direct(code);
            }
            if let Some(returned) = function.results().next()
                && (!rest.is_empty() && !own.is_empty() && !is_tupled && !call.is_known_arity)
            {
                self.run(call, function, passed, &[]);
                self.call_widget(call, returned, rest, results, false);
                return Route::Direct(code);
            }
        }
        self.out.graph.needs(call.guard, call.callee);
        Route::Widget(self.call_widget(call, origin, arguments, results, true))
    }

    fn call_widget(
        &mut self,
        call: &Call,
        callee: Node,
        arguments: &[Node],
        results: &[Node],
        is_whole: bool,
    ) -> u32 {
        let key = WidgetKey {
            callee,
            arguments: arguments.len(),
            known_arity_results: call.is_known_arity.then_some(call.results),
            is_whole,
        };
        let index = self.widget(key);
        self.run(
            call,
            self.widgets[index as usize].0.function,
            arguments.iter().copied(),
            results,
        );
        index
    }

    fn widget(&mut self, key: WidgetKey) -> u32 {
        if let Some(&index) = self.widget_of.get(&key) {
            return index;
        }
        let original =
            (self.out.original(key.callee)).map(|callee| self.widget(WidgetKey { callee, ..key }));
        let widget = self.out.adding(Extra::Widget(key.callee), |graph| {
            match key.known_arity_results {
                Some(results) => {
                    graph.known_arity_widget(key.callee, key.arguments, results as usize)
                }
                None => graph.unknown_arity_widget(key.callee, key.arguments),
            }
        });
        if let Some(index) = original {
            self.out.note_copies(
                widget.function.code(),
                self.widgets[index as usize].0.function.code(),
            );
        }
        self.widget_of.insert(key, self.widgets.len() as u32);
        self.widgets.push((widget, key.is_whole));
        self.widgets.len() as u32 - 1
    }

    fn closure(&mut self, closure: Node, code: u32, known_arity: bool, reads: &mut Vec<Read>) {
        let CodeInterface {
            function,
            arity,
            is_tupled,
        } = self.codes[code as usize];
        let params = function.params().take(arity as usize);
        if let Some(my_closure) = function.params().nth(arity as usize) {
            self.out
                .graph
                .propagate(function.code(), my_closure, closure);
        }
        let (first, original) = (
            Node::new(self.out.graph.node_count() as u32),
            self.out.original(closure),
        );
        let witnesses = |graph: &mut Graph, params: &mut dyn ExactSizeIterator<Item = Node>| {
            match self.has_arms {
                true => graph.curried_witnesses(closure, function, params),
                false => graph.unknown_arity_witnesses(closure, function, params),
            }
        };
        self.out.adding(Extra::Witness(closure), |graph| {
            if known_arity {
                graph.known_arity_witness(closure, function, arity as usize);
            }
            if !is_tupled {
                return witnesses(graph, &mut params.clone());
            }
            // The entry code loads every field, whether or not the body uses it.
            let tuple = graph.add_node();
            let whole = Read {
                to: function.code(),
                field: Access::Whole.field(),
                base: tuple,
            };
            graph.accessor(whole.to, whole.field, tuple);
            reads.extend(original.is_none().then_some(whole));
            for (position, param) in (0..).zip(params) {
                graph.accessor(param, Access::Position(position).field(), tuple);
            }
            witnesses(graph, &mut [tuple].into_iter());
        });
        match original.and_then(|original| self.witnesses.get(&original)) {
            Some(&original) => self.out.note_copies(first, original),
            None if !self.out.originals.is_empty() => drop(self.witnesses.insert(closure, first)),
            None => {}
        }
    }

    /// A block of unknown length has one cell, which every position reaches.
    fn array(&mut self, array: Node, cell: Node) {
        for &position in &self.positions {
            let cofield: Cofield = Input::Position(position).cofield();
            self.out
                .graph
                .constructor(array, Access::Position(position).field(), cell);
            self.out.graph.parameter(array, cofield, cell);
            if let Some(access) = Access::in_variant(0, position) {
                self.out.graph.constructor(array, access.field(), cell);
            }
        }
    }
}

/// A graph's last nodes.
pub(crate) fn nodes_from(graph: &Graph, first: usize) -> impl Iterator<Item = Node> + use<> {
    (first as u32..graph.node_count() as u32).map(Node::new)
}

/// The node so many places after `first`.
pub(crate) fn offset(first: Node, by: u32) -> Node {
    Node::new(first.index() as u32 + by)
}

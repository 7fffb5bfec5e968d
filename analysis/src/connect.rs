//! Turns the deferred loads, stores, calls and closures into edges.
//!
//! A popular module or function has thousands of readers, which the set limit would turn into an
//! escape. So each reader is traced back, through globals, captured values and immutable fields,
//! to a node with the same sources, and reads through that one. A callee that is traced to a
//! closure is called directly.

use std::collections::BTreeSet;

use hashbrown::HashMap;
use rayon::prelude::*;
use windrow_rules::{Cofield, Field, Graph, Node, Widget};

use crate::accumulator::{Accumulator, Call, CodeInterface, Definition, Read, Write};
use crate::nodes::Extra;
use crate::{Access, Input};

/// Where an indirect call was sent.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Route {
    /// Straight to the code with this index.
    Direct(u32),
    /// Through the widget with this index.
    Widget(u32),
}

/// What the later stages need of a connected graph.
#[derive(Clone, Debug)]
pub(crate) struct Connections {
    /// One for each node that existed before connecting.
    pub(crate) definitions: Vec<Definition>,
    /// With their bases traced back.
    pub(crate) reads: Vec<Read>,
    pub(crate) writes: Vec<Write>,
    /// `(guard, continuation, route)`, sorted.
    pub(crate) calls: Vec<(Node, u32, Route)>,
    /// Each with whether its calls are whole call sites, and not the rest of an over-application.
    pub(crate) widgets: Vec<(Widget, bool)>,
    pub(crate) arrays: Vec<(Node, Node)>,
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
#[derive(PartialEq, Eq, Hash)]
struct WidgetKey {
    callee: Node,
    arguments: usize,
    known_arity_results: Option<u32>,
    /// A rebuild can make a whole call direct, but not the rest of an over-application.
    is_whole: bool,
}

const UNTRACED: Node = Node::new(u32::MAX);

struct Connector {
    callees: Callees,
    graph: Graph,
    extras: Vec<Extra>,
    definitions: Vec<Definition>,
    codes: Vec<CodeInterface>,
    /// What fills each slot that is filled in only one place.
    slots: HashMap<Field, Option<Node>>,
    origins: Vec<Node>,
    shared_loads: HashMap<(Node, Field), Node>,
    widgets: Vec<(Widget, bool)>,
    widget_of: HashMap<WidgetKey, u32>,
    /// The positions that are read or written on what may be an array.
    positions: BTreeSet<u32>,
    stack: Vec<Node>,
}

pub(crate) fn connect(parts: Accumulator, callees: Callees) -> (Graph, Vec<Extra>, Connections) {
    let Accumulator {
        graph,
        extras,
        codes,
        mut reads,
        mut writes,
        arrays,
        ..
    } = parts;
    let mut definitions = vec![Definition::Opaque; graph.node_count()];
    for (node, definition) in parts.definitions {
        definitions[node.index()] = definition;
    }
    let mut slots = HashMap::with_capacity(parts.slots.len());
    for (slot, node) in parts.slots {
        slots
            .entry(slot)
            .and_modify(|place| *place = None)
            .or_insert(Some(node));
    }
    let mut connector = Connector {
        callees,
        origins: vec![UNTRACED; graph.node_count()],
        graph,
        extras,
        definitions,
        codes,
        slots,
        shared_loads: HashMap::new(),
        widgets: Vec::new(),
        widget_of: HashMap::new(),
        positions: BTreeSet::new(),
        stack: Vec::new(),
    };
    connector.reads(&mut reads);
    writes.iter_mut().for_each(|write| connector.write(write));
    let mut nodes = &parts.call_nodes[..];
    let mut calls = Vec::with_capacity(parts.calls.len());
    for call in &parts.calls {
        let (arguments, rest) = nodes.split_at(call.arguments as usize);
        let (results, rest) = rest.split_at(call.results as usize);
        nodes = rest;
        calls.push((
            call.guard,
            call.cont,
            connector.call(call, arguments, results),
        ));
    }
    let has_known_arity_calls = parts.calls.iter().any(|call| call.is_known_arity);
    for &(closure, code) in &parts.closures {
        connector.closure(closure, code, has_known_arity_calls, &mut reads);
    }
    arrays
        .iter()
        .for_each(|&(array, cell)| connector.array(array, cell));
    let Connector {
        graph,
        extras,
        definitions,
        widgets,
        ..
    } = connector;
    (
        graph,
        extras,
        Connections {
            definitions,
            reads,
            writes,
            calls,
            widgets,
            arrays,
        },
    )
}

impl Connector {
    fn definition(&self, node: Node) -> Definition {
        self.definitions
            .get(node.index())
            .copied()
            .unwrap_or_default()
    }

    /// Gives a meaning to the nodes that `add` adds.
    fn adding<T>(&mut self, extra: Extra, add: impl FnOnce(&mut Graph) -> T) -> T {
        let before = self.graph.node_count();
        let result = add(&mut self.graph);
        self.extras
            .extend(std::iter::repeat_n(extra, self.graph.node_count() - before));
        result
    }

    /// The earliest node known to have exactly the sources of `node`.
    #[inline]
    fn origin(&mut self, node: Node) -> Node {
        if self.origins[node.index()] == UNTRACED {
            // A node stands for itself while it is being traced, which ends any cycle.
            self.origins[node.index()] = node;
            self.stack.push(node);
            while let Some(&top) = self.stack.last() {
                match self.trace(top) {
                    Ok(origin) => {
                        self.origins[top.index()] = origin;
                        self.stack.pop();
                    }
                    Err(first) => {
                        self.origins[first.index()] = first;
                        self.stack.push(first);
                    }
                }
            }
        }
        self.origins[node.index()]
    }

    /// The origin of `node`, or a node to trace first.
    fn trace(&mut self, node: Node) -> Result<Node, Node> {
        let traced = |node: Node| match self.origins[node.index()] {
            UNTRACED => Err(node),
            origin => Ok(origin),
        };
        let (base, field, is_top_level) = match self.definition(node) {
            Definition::Same(other) => return traced(other),
            Definition::Load {
                base,
                field,
                is_top_level,
            } => (base, field, is_top_level),
            _ => return Ok(node),
        };
        let Some(position) = Access::of(field).position() else {
            return self
                .slots
                .get(&field)
                .copied()
                .flatten()
                .map_or(Ok(node), traced);
        };
        let origin = traced(base)?;
        if let Definition::Block { cells, size } = self.definition(origin)
            && position < size
            && let Definition::Same(initial) = self.definition(offset(cells, position))
        {
            return traced(initial);
        }
        if origin == base && !is_top_level {
            return Ok(node);
        }
        Ok(self.shared_load(origin, field))
    }

    /// A node of its own for a field of `base`, so that one load's usage does not keep another alive.
    fn shared_load(&mut self, base: Node, field: Field) -> Node {
        let next = Node::new(self.graph.node_count() as u32);
        let shared = *self.shared_loads.entry((base, field)).or_insert(next);
        if shared == next {
            self.adding(Extra::Shared(base, field), Graph::add_node);
            self.accessor(shared, field, base);
        }
        shared
    }

    fn accessor(&mut self, to: Node, field: Field, base: Node) {
        self.graph.accessor(to, field, base);
        if let Access::Variant { .. } = Access::of(field) {
            let new_tag = self.shared_load(base, Access::Retagged.field());
            self.graph.opaque_use(to, new_tag);
        }
    }

    fn note_position(&mut self, position: u32, base: Node) {
        if !matches!(self.definition(base), Definition::Block { .. }) {
            self.positions.insert(position);
        }
    }

    /// Every load meets every allocation that reaches its base, so repeated loads share one node.
    fn reads(&mut self, reads: &mut [Read]) {
        let mut loads = Vec::new();
        for read in reads {
            let origin = self.origin(read.base);
            if origin != read.base {
                self.graph.needs(read.to, read.base);
            }
            read.base = origin;
            match Access::of(read.field).position() {
                Some(position) if !matches!(self.definition(origin), Definition::Block { .. }) => {
                    self.note_position(position, origin);
                    loads.push((origin, read.field, read.to));
                }
                _ => self.accessor(read.to, read.field, origin),
            }
        }
        loads.par_sort_unstable();
        for alike in loads.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let (base, field, to) = alike[0];
            if alike.len() == 1 {
                self.accessor(to, field, base);
            } else {
                let shared = self.shared_load(base, field);
                alike
                    .iter()
                    .for_each(|load| self.graph.alias(load.2, shared));
            }
        }
    }

    fn write(&mut self, write: &mut Write) {
        let origin = self.origin(write.base);
        self.graph.needs(write.guard, write.base);
        self.graph.argument(write.from, write.cofield, origin);
        if let Input::Position(position) = Input::of(write.cofield) {
            self.note_position(position, origin);
        }
        write.base = origin;
    }

    fn call(&mut self, call: &Call, arguments: &[Node], results: &[Node]) -> Route {
        let origin = self.origin(call.callee);
        if self.callees == Callees::Keep {
            self.graph.needs(call.guard, call.callee);
        }
        if let Definition::Closure {
            code: Some(code), ..
        } = self.definition(origin)
        {
            let CodeInterface {
                function,
                arity,
                is_tupled,
            } = self.codes[code as usize];
            let (own, rest) = arguments.split_at(arguments.len().min(arity as usize));
            let passed = own.iter().copied().chain([call.callee]);
            if call.arguments == arity && (call.is_known_arity || !is_tupled) {
                let results = results.iter().copied();
                self.graph
                    .call(call.guard, function, passed, results, call.exception);
                return Route::Direct(code);
            }
            if let Some(returned) = function.results().next()
                && (!rest.is_empty() && !own.is_empty() && !is_tupled && !call.is_known_arity)
            {
                self.graph
                    .call(call.guard, function, passed, [], call.exception);
                self.call_widget(call, returned, rest, results, false);
                return Route::Direct(code);
            }
        }
        self.graph.needs(call.guard, call.callee);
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
        let next = self.widgets.len() as u32;
        let index = *self.widget_of.entry(key).or_insert(next);
        if index == next {
            let widget = self.adding(Extra::Widget(callee), |graph| match call.is_known_arity {
                true => graph.known_arity_widget(callee, arguments.len(), results.len()),
                false => graph.unknown_arity_widget(callee, arguments.len()),
            });
            self.widgets.push((widget, is_whole));
        }
        let target = self.widgets[index as usize].0.function;
        let (arguments, results) = (arguments.iter().copied(), results.iter().copied());
        self.graph
            .call(call.guard, target, arguments, results, call.exception);
        index
    }

    fn closure(&mut self, closure: Node, code: u32, known_arity: bool, reads: &mut Vec<Read>) {
        let CodeInterface {
            function,
            arity,
            is_tupled,
        } = self.codes[code as usize];
        let params = function.params().take(arity as usize);
        if let Some(my_closure) = function.params().nth(arity as usize) {
            self.graph.propagate(function.code(), my_closure, closure);
        }
        self.adding(Extra::Witness(closure), |graph| {
            if known_arity {
                graph.known_arity_witness(closure, function, arity as usize);
            }
            if !is_tupled {
                return graph.unknown_arity_witnesses(closure, function, params);
            }
            // The entry code loads every field, whether or not the body uses it.
            let tuple = graph.add_node();
            let whole = Read {
                to: function.code(),
                field: Access::Whole.field(),
                base: tuple,
            };
            graph.accessor(whole.to, whole.field, tuple);
            reads.push(whole);
            for (position, param) in (0..).zip(params) {
                graph.accessor(param, Access::Position(position).field(), tuple);
            }
            graph.unknown_arity_witnesses(closure, function, [tuple].into_iter());
        });
    }

    /// A block of unknown length has one cell, which every position reaches.
    fn array(&mut self, array: Node, cell: Node) {
        for &position in &self.positions {
            let cofield: Cofield = Input::Position(position).cofield();
            self.graph
                .constructor(array, Access::Position(position).field(), cell);
            self.graph.parameter(array, cofield, cell);
            if let Some(access) = Access::in_variant(0, position) {
                self.graph.constructor(array, access.field(), cell);
            }
        }
    }
}

/// The node so many places after `first`.
pub(crate) fn offset(first: Node, by: u32) -> Node {
    Node::new(first.index() as u32 + by)
}

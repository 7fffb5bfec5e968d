//! Functions and calls as edges: the witnesses that closures carry and the widgets that read them.
//!
//! A widget stands for every call of one callee with one number of arguments, and looks like a
//! function itself. So each call site is a direct call, of real code or of a widget, and a popular
//! closure has few readers however often it is called.

use serde::{Deserialize, Serialize};

use crate::{Cofield, Field, Graph, Node};

/// Fields and cofields from this number up belong to calls. Lower ones are the caller's to choose.
pub const FIRST_CALL_FIELD: u32 = 0xF000_0000;

impl Field {
    /// The code that calling a closure runs.
    pub const CODE: Self = Self(FIRST_CALL_FIELD);
    /// What a call raises.
    pub const EXCEPTION: Self = Self(FIRST_CALL_FIELD + 1);
    /// A closure's witness for calls of known arity.
    pub const KNOWN_ARITY: Self = Self(FIRST_CALL_FIELD + 2);

    /// One of a call's results.
    pub const fn result(index: usize) -> Self {
        Self(FIRST_CALL_FIELD + 3 + index as u32)
    }
}

impl Cofield {
    /// One of a call's arguments.
    pub const fn argument(index: usize) -> Self {
        Self(FIRST_CALL_FIELD + index as u32)
    }
}

/// A function's interface: consecutive nodes for its code, exception, results and parameters.
///
/// The code is `any_usage` exactly when the function can run, so it guards what the body forces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Function {
    code: Node,
    results: u32,
    params: u32,
}

impl Function {
    /// The node of its code.
    pub fn code(self) -> Node {
        self.code
    }

    /// What it raises.
    pub fn exception(self) -> Node {
        Node(self.code.0 + 1)
    }

    /// What it returns.
    pub fn results(self) -> impl ExactSizeIterator<Item = Node> + Clone {
        (self.code.0 + 2..self.code.0 + 2 + self.results).map(Node)
    }

    /// What it receives.
    pub fn params(self) -> impl ExactSizeIterator<Item = Node> + Clone {
        let first = self.code.0 + 2 + self.results;
        (first..first + self.params).map(Node)
    }

    /// How many nodes it has.
    pub fn node_count(self) -> usize {
        2 + self.results as usize + self.params as usize
    }

    /// The same function in a graph that this one was appended to.
    pub fn renamed(self, node: impl Fn(Node) -> Node) -> Self {
        Self {
            code: node(self.code),
            ..self
        }
    }
}

/// The calls of one callee with one number of arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Widget {
    /// What call sites call.
    pub function: Function,
    links: Node,
    link_count: u32,
}

impl Widget {
    /// The callee, once some call can run. Its sources are the closures that are called.
    pub fn callee(self) -> Node {
        self.links
    }

    /// Each node that is called: the callee, then what each argument but the last leads to.
    pub fn links(self) -> impl ExactSizeIterator<Item = Node> {
        (self.links.0..self.links.0 + self.link_count).map(Node)
    }
}

impl Graph {
    /// Adds the nodes of a function's interface.
    pub fn add_function(&mut self, params: usize, results: usize) -> Function {
        let code = self.add_nodes(2 + results + params);
        self.any_source(code);
        Function {
            code,
            results: results as u32,
            params: params as u32,
        }
    }

    /// Once `code`, a [function's](Function::code), can run, `node` may be used in any way.
    pub fn any_usage_if(&mut self, code: Node, node: Node) {
        self.opaque_use(code, node);
    }

    /// Once `code` can run, `node` may hold any value. This adds a node.
    pub fn any_source_if(&mut self, code: Node, node: Node) {
        let outside = self.add_node();
        self.any_source(outside);
        self.propagate(code, node, outside);
    }

    /// Once `guard` is `any_usage`, runs `target` with these arguments. Its results go to
    /// `results` and its exception to `exception`.
    pub fn call(
        &mut self,
        guard: Node,
        target: Function,
        arguments: impl IntoIterator<Item = Node>,
        results: impl IntoIterator<Item = Node>,
        exception: Node,
    ) {
        self.opaque_use(guard, target.code);
        for (param, argument) in target.params().zip(arguments) {
            self.propagate(guard, param, argument);
        }
        for (to, result) in results.into_iter().zip(target.results()) {
            self.alias(to, result);
        }
        self.alias(exception, target.exception());
    }

    /// Lets `closure` be called with exactly the first `arity` parameters of `function`.
    pub fn known_arity_witness(&mut self, closure: Node, function: Function, arity: usize) {
        let witness = self.add_node();
        self.constructor(closure, Field::KNOWN_ARITY, witness);
        for (index, param) in function.params().take(arity).enumerate() {
            self.parameter(witness, Cofield::argument(index), param);
        }
        self.complete_call(witness, function);
    }

    /// Lets `closure` take `params` one at a time, and then run `function`. It adds a node for
    /// each partial application; even one of those makes the code live.
    pub fn unknown_arity_witnesses(
        &mut self,
        closure: Node,
        function: Function,
        params: impl ExactSizeIterator<Item = Node>,
    ) {
        self.witnesses(closure, function, params, true);
    }

    /// Like [`unknown_arity_witnesses`](Self::unknown_arity_witnesses), but only the last argument makes the code live.
    /// A closure of dead code may then still be applied, and so must keep its arity.
    pub fn curried_witnesses(
        &mut self,
        closure: Node,
        function: Function,
        params: impl ExactSizeIterator<Item = Node>,
    ) {
        self.witnesses(closure, function, params, false);
    }

    fn witnesses(
        &mut self,
        closure: Node,
        function: Function,
        params: impl ExactSizeIterator<Item = Node>,
        is_live_if_applied: bool,
    ) {
        let count = params.len();
        let mut link = closure;
        for (index, param) in params.enumerate() {
            self.parameter(link, Cofield::argument(0), param);
            if index + 1 < count {
                let partial = self.add_node();
                if is_live_if_applied {
                    self.constructor(link, Field::CODE, function.code);
                }
                self.constructor(link, Field::result(0), partial);
                link = partial;
            }
        }
        self.complete_call(link, function);
    }

    fn complete_call(&mut self, witness: Node, function: Function) {
        self.constructor(witness, Field::CODE, function.code);
        self.constructor(witness, Field::EXCEPTION, function.exception());
        for (index, result) in function.results().enumerate() {
            self.constructor(witness, Field::result(index), result);
        }
    }

    /// Calls `callee` with exactly its parameters.
    pub fn known_arity_widget(&mut self, callee: Node, arguments: usize, results: usize) -> Widget {
        let widget = self.add_widget(callee, arguments, results, 1);
        let witness = self.add_node();
        self.accessor(witness, Field::KNOWN_ARITY, widget.callee());
        self.start_call(witness, widget.function);
        for (index, argument) in widget.function.params().enumerate() {
            self.argument(argument, Cofield::argument(index), witness);
        }
        for (index, result) in widget.function.results().enumerate() {
            self.accessor(result, Field::result(index), witness);
        }
        widget
    }

    /// Applies `callee` to one or more arguments, one at a time. Too few stop at a partial
    /// application; too many go on into what it returns.
    pub fn unknown_arity_widget(&mut self, callee: Node, arguments: usize) -> Widget {
        let widget = self.add_widget(callee, arguments, 1, arguments);
        let outcomes = widget.links().skip(1).chain(widget.function.results());
        for ((link, argument), outcome) in
            widget.links().zip(widget.function.params()).zip(outcomes)
        {
            self.start_call(link, widget.function);
            self.argument(argument, Cofield::argument(0), link);
            self.accessor(outcome, Field::result(0), link);
        }
        widget
    }

    fn add_widget(&mut self, callee: Node, params: usize, results: usize, links: usize) -> Widget {
        let function = self.add_function(params, results);
        let widget = Widget {
            function,
            links: self.add_nodes(links),
            link_count: links as u32,
        };
        self.propagate(function.code, widget.callee(), callee);
        widget
    }

    fn start_call(&mut self, witness: Node, widget: Function) {
        self.accessor(widget.code, Field::CODE, witness);
        self.accessor(widget.exception(), Field::EXCEPTION, witness);
    }
}

//! Which node stands for each part of a program.
//!
//! The built-in nodes come first, then the symbols, then each function's interface, variables and
//! locals. The nodes that the traversal makes up follow, each with its [`Meaning`] on record.

use serde::{Deserialize, Serialize};
use windrow_ir::{
    CodeId, Cont, EntityRef, Kind, Local, Number, PrimaryMap, Program, Simple, Symbol, Var,
};
use windrow_rules::{Field, Function, Graph, Node};

use crate::lifetimes::Places;
use crate::{Access, Input};

/// A node that every program has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    /// The source of values that are never inspected.
    Poison,
    /// The source of every tagged integer.
    Int,
    /// The source of every float, boxed or not.
    Float,
    /// The source of every `int32`.
    Int32,
    /// The source of every `int64`.
    Int64,
    /// The source of every `nativeint`.
    Nativeint,
    /// The source of every string.
    String,
    /// Beside an allocation, it says that the value may be a copy of that allocation.
    Copy,
    /// The outside world.
    Outside,
    /// What comparison and hashing read, to any depth.
    Inspected,
    /// What is stored into strings and boxed numbers as if they were blocks.
    RawData,
    /// It is used if the program can tell when a value dies.
    Watcher,
}

impl Builtin {
    const ALL: [Self; 12] = [
        Self::Poison,
        Self::Int,
        Self::Float,
        Self::Int32,
        Self::Int64,
        Self::Nativeint,
        Self::String,
        Self::Copy,
        Self::Outside,
        Self::Inspected,
        Self::RawData,
        Self::Watcher,
    ];
    pub(crate) const COUNT: usize = Self::ALL.len();
    const RAW: [Self; 5] = [
        Self::Float,
        Self::Int32,
        Self::Int64,
        Self::Nativeint,
        Self::String,
    ];

    /// Its node.
    pub const fn node(self) -> Node {
        Node::new(self as u32)
    }

    /// The source of every such number.
    pub fn number(number: Number) -> Self {
        match number {
            Number::Float => Self::Float,
            Number::Int32 => Self::Int32,
            Number::Int64 => Self::Int64,
            Number::Nativeint => Self::Nativeint,
            // The box of any other is a string.
            _ => Self::String,
        }
    }

    /// The source of what arithmetic of this kind gives.
    pub(crate) fn scalar(kind: Kind) -> Self {
        match kind {
            Kind::Value => Self::Int,
            Kind::Naked(number) => Self::number(number),
        }
    }

    pub(crate) fn of(node: Node) -> Option<Self> {
        Self::ALL.get(node.index()).copied()
    }

    /// Adds the edges among the built-in nodes.
    pub(crate) fn connect(graph: &mut Graph) {
        let (outside, inspected) = (Self::Outside.node(), Self::Inspected.node());
        graph.any_source(outside);
        graph.any_usage(outside);
        for source in Self::RAW
            .into_iter()
            .chain([Self::Poison, Self::Int, Self::Copy])
        {
            graph.constructor(source.node(), Access::Exists.field(), outside);
        }
        // `Obj.magic` can read and write raw data as fields, which must not look unreachable.
        graph.needs(outside, Self::RawData.node());
        for raw in Self::RAW.map(Self::node) {
            for access in [Access::Element, Access::Position(0), Access::Position(1)] {
                graph.constructor(raw, access.field(), Self::Poison.node());
            }
            for input in [Input::Element, Input::Position(0), Input::Position(1)] {
                graph.parameter(raw, input.cofield(), Self::RawData.node());
            }
        }
        graph.needs(outside, inspected);
        graph.accessor(inspected, Access::Element.field(), inspected);
        // Testing an unknown value gives a known integer, so these carry nothing in from outside.
        for access in [Access::Tag, Access::Whole, Access::Identity] {
            graph.local_field(access.field());
        }
    }
}

/// What a node stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// A node that every program has.
    Builtin(Builtin),
    /// A symbol's value.
    Symbol(Symbol),
    /// A function's code, which is `any_usage` when it can run.
    Code(CodeId),
    /// What a function raises.
    Exception(CodeId),
    /// One of a function's results.
    Result(CodeId, u32),
    /// A variable, or the allocation that it names.
    Var(CodeId, Var),
    /// A local.
    Local(CodeId, Local),
    /// The field or captured value at this index of an allocation.
    Cell(Node, u32),
    /// The tag that the outside world may give this block, if it escapes.
    NewTag(Node),
    /// The closure at this index of the set whose first closure is given.
    Member(Node, u32),
    /// What the store bound to this variable writes.
    Stored(Node),
    /// The call of C, a method or an effect operation that ends this continuation.
    Foreign(CodeId, Cont),
    /// The array that such a call makes.
    Array(Node),
    /// The elements that such a call moves.
    Moved(Node),
    /// A partial application of this closure, or the witness of its calls.
    Witness(Node),
    /// A field of this node, on behalf of all that load it.
    Shared(Node, Access),
    /// A part of the widget through which this node is called.
    Widget(Node),
}

/// What a node of a [sharper](crate::Precision) graph stands for, where [`Meaning`] has no word for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Refinement {
    /// It is `any_usage` once a test in a function can come out one way, and lead to or continue in this
    /// continuation. Its [`Meaning`] is a shared part of the function's code.
    Arm(CodeId, Cont),
    /// An integer that the program writes. Its [`Meaning`] is [`Builtin::Int`].
    Constant(i64),
    /// This closure as a method, which escapes once its name is sent.
    Method(Node),
    /// It is needed once a method with this hash of its name can be sent, or with none any method.
    Sent(Option<i32>),
}

/// The record behind a made-up node's [`Meaning`]. It names only nodes, so that graphs can be joined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Extra {
    Cell(Node, u32),
    NewTag(Node),
    Member(Node, u32),
    Stored(Node),
    Foreign(Node, u32),
    Array(Node),
    Moved(Node),
    Witness(Node),
    Shared(Node, Field),
    Widget(Node),
    Arm(Node, u32),
    Constant(i64),
    Method(Node),
    Sent(Option<crate::methods::MethodLabel>),
    /// A copy of a node that has no record.
    Copy,
}

impl Extra {
    /// The earlier node that it belongs to.
    pub(crate) fn base(self) -> Option<Node> {
        use Extra::*;
        match self {
            Cell(base, _) | Member(base, _) | Foreign(base, _) | Shared(base, _) | Arm(base, _) => {
                Some(base)
            }
            NewTag(base) | Stored(base) | Array(base) | Moved(base) | Witness(base)
            | Widget(base) | Method(base) => Some(base),
            Constant(_) | Sent(_) | Copy => None,
        }
    }

    pub(crate) fn renamed(
        self,
        node: impl Fn(Node) -> Node,
        field: impl Fn(Field) -> Field,
    ) -> Self {
        match self {
            Self::Cell(owner, index) => Self::Cell(node(owner), index),
            Self::Member(owner, index) => Self::Member(node(owner), index),
            Self::NewTag(owner) => Self::NewTag(node(owner)),
            Self::Stored(owner) => Self::Stored(node(owner)),
            Self::Foreign(code, cont) => Self::Foreign(node(code), cont),
            Self::Array(owner) => Self::Array(node(owner)),
            Self::Moved(owner) => Self::Moved(node(owner)),
            Self::Witness(owner) => Self::Witness(node(owner)),
            Self::Shared(base, read) => Self::Shared(node(base), field(read)),
            Self::Widget(callee) => Self::Widget(node(callee)),
            Self::Arm(code, cont) => Self::Arm(node(code), cont),
            Self::Method(closure) => Self::Method(node(closure)),
            Self::Constant(_) | Self::Sent(_) | Self::Copy => self,
        }
    }
}

#[derive(Clone, Copy, Debug)]
struct CodeNodes {
    function: Function,
    first_var: u32,
    first_local: u32,
    /// Where its continuations start in [`Nodes::guards`].
    first_guard: u32,
}

/// The numbering of a program's nodes.
#[derive(Clone, Debug)]
pub struct Nodes {
    codes: PrimaryMap<CodeId, CodeNodes>,
    symbol_count: usize,
    first_extra: usize,
    pub(crate) extras: Vec<Extra>,
    /// It is empty if each function has only the guard of its code.
    pub(crate) guards: Vec<Node>,
    /// For each of the last nodes, the one that it copies, or itself.
    pub(crate) originals: Vec<Node>,
}

impl Nodes {
    /// Adds the nodes of everything that `program` names to an empty graph.
    pub(crate) fn number(program: &Program, graph: &mut Graph) -> Self {
        graph.add_nodes(Builtin::COUNT + program.symbols.len());
        let mut conts = 0;
        let codes = program.codes.values().map(|code| {
            let first_guard = conts;
            conts += code.body.conts.len() as u32;
            // The parameters are the first variables, so they need no nodes of their own.
            let params = code.body.params().len();
            let function = graph.add_function(params, code.results.len());
            let first_var =
                (graph.add_nodes(code.body.vars.len() - params).index() - params) as u32;
            let first_local = graph.add_nodes(code.body.locals.len()).index() as u32;
            CodeNodes {
                function,
                first_var,
                first_local,
                first_guard,
            }
        });
        Self {
            codes: codes.collect(),
            symbol_count: program.symbols.len(),
            first_extra: graph.node_count(),
            extras: Vec::new(),
            guards: Vec::new(),
            originals: Vec::new(),
        }
    }

    /// A function's interface.
    #[inline]
    pub fn function(&self, code: CodeId) -> Function {
        self.codes[code].function
    }

    /// The node that is `any_usage` once a continuation can run.
    #[inline]
    pub fn guard(&self, code: CodeId, cont: Cont) -> Node {
        let at = self.codes[code].first_guard as usize + cont.index();
        self.guards
            .get(at)
            .copied()
            .unwrap_or(self.function(code).code())
    }

    /// The node that this one copies for the sake of [context](crate::Precision::Contexts), or else itself.
    #[inline]
    pub fn original(&self, node: Node) -> Node {
        let first = self.first_extra + self.extras.len() - self.originals.len();
        (node.index().checked_sub(first)).map_or(node, |at| self.originals[at])
    }

    /// What a node, or its original, stands for beyond its [`meaning`](Self::meaning).
    pub fn refinement(&self, node: Node) -> Option<Refinement> {
        Some(
            match self.extras[self.original(node).index().checked_sub(self.first_extra)?] {
                Extra::Arm(code, cont) => Refinement::Arm(self.owner(code), Cont::from_u32(cont)),
                Extra::Constant(value) => Refinement::Constant(value),
                Extra::Method(closure) => Refinement::Method(closure),
                Extra::Sent(label) => Refinement::Sent(label),
                _ => return None,
            },
        )
    }

    /// A variable's node.
    #[inline]
    pub fn var(&self, code: CodeId, var: Var) -> Node {
        Node::new(self.codes[code].first_var + var.as_u32())
    }

    /// A local's node.
    #[inline]
    pub fn local(&self, code: CodeId, local: Local) -> Node {
        Node::new(self.codes[code].first_local + local.as_u32())
    }

    /// A symbol's node.
    #[inline]
    pub fn symbol(&self, symbol: Symbol) -> Node {
        Node::new(Builtin::COUNT as u32 + symbol.as_u32())
    }

    /// The node of an operand in `code`.
    #[inline]
    pub fn operand(&self, code: CodeId, operand: Simple) -> Node {
        match operand {
            Simple::Var(var) => self.var(code, var),
            constant => self.constant(constant),
        }
    }

    /// The node of an operand that is not a variable.
    #[inline]
    pub(crate) fn constant(&self, operand: Simple) -> Node {
        match operand {
            Simple::Symbol(symbol) => self.symbol(symbol),
            Simple::Int(_) => Builtin::Int.node(),
            Simple::Naked(number, _) => Builtin::number(number).node(),
            Simple::Var(_) | Simple::Poison(_) => Builtin::Poison.node(),
        }
    }

    pub(crate) fn places(&self) -> Vec<Places> {
        let functions: Vec<_> = self.codes.values().map(|code| code.function).collect();
        Places::list(Builtin::COUNT, &functions, self.first_extra)
    }

    pub(crate) fn numbered_extras(&self) -> impl Iterator<Item = (Node, Extra)> {
        ((self.first_extra as u32..).map(Node::new)).zip(self.extras.iter().copied())
    }

    /// The function that owns a node of an interface, a variable or a local.
    pub(crate) fn owner(&self, node: Node) -> CodeId {
        let codes = self.codes.values().as_slice();
        CodeId::new(codes.partition_point(|code| code.function.code() <= node) - 1)
    }

    /// What a node, or its [original](Self::original), stands for.
    pub fn meaning(&self, node: Node) -> Meaning {
        let node = self.original(node);
        if let Some(builtin) = Builtin::of(node) {
            return Meaning::Builtin(builtin);
        }
        if node.index() < Builtin::COUNT + self.symbol_count {
            return Meaning::Symbol(Symbol::new(node.index() - Builtin::COUNT));
        }
        if let Some(index) = node.index().checked_sub(self.first_extra) {
            return match self.extras[index] {
                Extra::Cell(owner, index) => Meaning::Cell(owner, index),
                Extra::Member(owner, index) => Meaning::Member(owner, index),
                Extra::NewTag(owner) => Meaning::NewTag(owner),
                Extra::Stored(owner) => Meaning::Stored(owner),
                Extra::Foreign(code, cont) => {
                    Meaning::Foreign(self.owner(code), Cont::from_u32(cont))
                }
                Extra::Array(owner) => Meaning::Array(owner),
                Extra::Moved(owner) => Meaning::Moved(owner),
                Extra::Witness(owner) => Meaning::Witness(owner),
                Extra::Shared(base, field) => Meaning::Shared(base, Access::of(field)),
                Extra::Widget(callee) => Meaning::Widget(callee),
                Extra::Arm(base, _) | Extra::Method(base) => Meaning::Shared(base, Access::Code),
                Extra::Constant(_) => Meaning::Builtin(Builtin::Int),
                Extra::Sent(_) => Meaning::Builtin(Builtin::Outside),
                Extra::Copy => unreachable!("an original is no copy"),
            };
        }
        let code = self.owner(node);
        let CodeNodes {
            function,
            first_var,
            first_local,
            ..
        } = self.codes[code];
        let number = node.index() as u32;
        match number - function.code().index() as u32 {
            0 => Meaning::Code(code),
            1 => Meaning::Exception(code),
            offset if number < first_var => Meaning::Result(code, offset - 2),
            _ if number < first_local => Meaning::Var(code, Var::from_u32(number - first_var)),
            _ => Meaning::Local(code, Local::from_u32(number - first_local)),
        }
    }
}

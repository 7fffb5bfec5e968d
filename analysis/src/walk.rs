//! How each construct of the IR becomes edges.
//!
//! A body is walked whether or not it can run, so whatever it forces is guarded by its code. Plain
//! data edges force nothing, and what is unknown in dead code can leave only through a guard.

mod call;
mod low_level;

use hashbrown::HashSet;
use windrow_ir::{
    Binding, Body, Callee, CodeId, Comparison, Cont, Destination, EntitySet, FunctionSlot, IntKind,
    Local, Mutability, Prim, Program, Role, SetId, Simple, StaticData, Symbol, Terminator, Var,
    tag,
};
use windrow_rules::{Field, Node};

use crate::accumulator::{Accumulator, Definition, Read, Write};
use crate::nodes::Extra;
use crate::tags::{Entries, KnownTags};
use crate::{Access, Builtin, Input, Nodes};

/// What every part of a traversal shares.
pub(crate) struct Context<'a> {
    pub(crate) program: &'a Program,
    pub(crate) nodes: &'a Nodes,
    /// Each slot that is projected from each function slot, sorted. A set of closures gets edges
    /// only for these, which keeps large recursive sets linear.
    pub(crate) projections: Vec<(FunctionSlot, Field)>,
    /// The slots that other units may build and project.
    pub(crate) shared_slots: HashSet<Field>,
    /// Whether any C function, live or not, lets the program wait for a collection or sample it.
    pub(crate) may_await_collections: bool,
}

/// Whether the runtime gives blocks of this tag a life of their own, as it does lazy values.
pub(crate) fn is_special(block_tag: u8) -> bool {
    block_tag >= tag::FORCING && block_tag != tag::DOUBLE_ARRAY
}

impl Accumulator {
    fn block(
        &mut self,
        block: Node,
        block_tag: u8,
        mutability: Mutability,
        fields: impl ExactSizeIterator<Item = Node>,
    ) {
        if is_special(block_tag) {
            self.graph.any_source(block);
            return fields.for_each(|field| self.graph.opaque_use(block, field));
        }
        let definition = Definition::Block {
            cells: if fields.len() == 0 {
                block
            } else {
                self.next_node()
            },
            size: fields.len() as u32,
        };
        self.define(block, definition);
        for (position, initial) in (0..).zip(fields) {
            let cell = self.extra(Extra::Cell(block, position));
            self.graph.alias(cell, initial);
            self.graph
                .constructor(block, Access::Position(position).field(), cell);
            self.graph.constructor(block, Access::Element.field(), cell);
            if let Some(access) = Access::in_variant(block_tag, position) {
                self.graph.constructor(block, access.field(), cell);
            }
            if mutability == Mutability::Mutable {
                self.graph
                    .parameter(block, Input::Position(position).cofield(), cell);
                self.graph.parameter(block, Input::Element.cofield(), cell);
            } else {
                self.define(cell, Definition::Same(initial));
            }
        }
        if mutability == Mutability::Mutable {
            self.retaggable(block);
        }
    }

    fn retaggable(&mut self, block: Node) {
        let tag = self.extra(Extra::NewTag(block));
        self.graph.parameter(block, Input::Tag.cofield(), tag);
        self.graph.constructor(block, Access::Retagged.field(), tag);
    }

    fn closure(&mut self, closure: Node, code: Option<CodeId>, parts: Node) {
        let code = code.map(CodeId::as_u32);
        self.define(closure, Definition::Closure { code, parts });
        self.closures.extend(code.map(|code| (closure, code)));
        // It may have no code, or code that takes nothing and so has no witness.
        self.exists(closure);
    }

    fn exists(&mut self, node: Node) {
        self.graph
            .constructor(node, Access::Exists.field(), Builtin::Outside.node());
    }

    pub(crate) fn symbol(&mut self, context: &Context, symbol: Symbol) {
        let node = context.nodes.symbol(symbol);
        match &context.program.symbols[symbol].data {
            StaticData::Block(block_tag, mutability, fields) => {
                let fields = fields.iter().map(|&field| context.nodes.constant(field));
                self.block(node, *block_tag, *mutability, fields);
                // It may be empty, or hold nothing but itself.
                self.exists(node);
            }
            StaticData::String(_) => self.graph.alias(node, Builtin::String.node()),
            StaticData::Boxed(number, _) => self.graph.alias(node, Builtin::number(*number).node()),
            StaticData::Closure(code) => self.closure(node, *code, node),
            StaticData::Exception(_) => self.graph.any_source(node),
            StaticData::Global | StaticData::ImportedGlobal => {}
        }
    }

    pub(crate) fn code(&mut self, context: &Context, id: CodeId) {
        let code = &context.program.codes[id];
        let body = &code.body;
        let order = body.reverse_postorder();
        let mut walk = Walk {
            entries: Entries::new(body, &order),
            guard: context.nodes.function(id).code(),
            is_top_level: context.program.units[code.unit].init == id,
            scalars: EntitySet::with_capacity(body.vars.len()),
            keepers: body.keepers(),
            out: self,
            context,
            id,
            body,
        };
        if let Some(my_closure) = code.my_closure() {
            let node = walk.var(my_closure);
            walk.out.define(
                node,
                Definition::Closure {
                    code: Some(id.as_u32()),
                    parts: node,
                },
            );
        }
        let handlers = body.handlers(&order);
        let tags = KnownTags::new(body, &order, &walk.entries);
        let first_call = walk.out.calls.len();
        let mut calls = Vec::new();
        for &cont in &order {
            let continuation = &body.conts[cont];
            if continuation.role == Role::Handler {
                let exception = walk.var(body[continuation.params][0]);
                walk.out.graph.any_source(exception);
            }
            body[continuation.bindings]
                .iter()
                .for_each(|binding| walk.binding(binding, |block| tags.of(block, cont)));
            match continuation.terminator {
                Terminator::Call(Callee::KnownArity | Callee::UnknownArity, _) => calls.push(cont),
                _ => walk.terminator(cont, handlers[cont]),
            }
        }
        // A rebuild looks calls up by their continuation.
        calls.sort_unstable();
        calls
            .into_iter()
            .for_each(|cont| walk.terminator(cont, handlers[cont]));
        debug_assert!(self.calls[first_call..].is_sorted_by_key(|call| call.cont));
    }
}

struct Walk<'a> {
    out: &'a mut Accumulator,
    context: &'a Context<'a>,
    id: CodeId,
    body: &'a Body,
    guard: Node,
    is_top_level: bool,
    entries: Entries,
    /// Results of arithmetic: testing one reads no allocation.
    scalars: EntitySet<Var>,
    keepers: EntitySet<Local>,
}

impl<'a> Walk<'a> {
    fn var(&self, var: Var) -> Node {
        self.context.nodes.var(self.id, var)
    }

    fn node(&self, operand: Simple) -> Node {
        self.context.nodes.operand(self.id, operand)
    }

    fn nodes(&self, operands: &'a [Simple]) -> impl ExactSizeIterator<Item = Node> + use<'a> {
        let (nodes, id) = (self.context.nodes, self.id);
        operands
            .iter()
            .map(move |&operand| nodes.operand(id, operand))
    }

    fn needs(&mut self, to: Node, operand: Simple) {
        if matches!(operand, Simple::Var(_) | Simple::Symbol(_)) {
            let from = self.node(operand);
            self.out.graph.needs(to, from);
        }
    }

    fn read(&mut self, to: Node, access: Access, base: Simple) {
        let base = self.node(base);
        self.out.reads.push(Read {
            to,
            field: access.field(),
            base,
        });
    }

    fn inspect(&mut self, to: Node, access: Access, operand: Simple) {
        match operand {
            Simple::Var(var) if self.scalars.contains(var) => self.needs(to, operand),
            Simple::Var(_) | Simple::Symbol(_) => self.read(to, access, operand),
            _ => {}
        }
    }

    fn load(&mut self, to: Node, access: Access, base: Simple) {
        self.read(to, access, base);
        let (base, field) = (self.node(base), access.field());
        self.out.define(
            to,
            Definition::Load {
                base,
                field,
                is_top_level: self.is_top_level,
            },
        );
    }

    fn write(&mut self, from: Node, input: Input, base: Simple) {
        let (guard, base) = (self.guard, self.node(base));
        self.out.writes.push(Write {
            guard,
            from,
            cofield: input.cofield(),
            base,
        });
    }

    /// A store has a node of its own, whose usage says whether anything reads it back.
    fn store(&mut self, result: Node, input: Input, base: Simple, value: Simple) {
        let may_point = value.var().is_some_and(|var| !self.scalars.contains(var));
        let (stored, value) = (self.out.extra(Extra::Stored(result)), self.node(value));
        self.out.define(result, Definition::Store(stored));
        self.out.graph.propagate(self.guard, stored, value);
        self.write(stored, input, base);
        // What is stored gets promoted, and so drives the major collector.
        if may_point && self.context.may_await_collections {
            let (watcher, base) = (Builtin::Watcher.node(), self.node(base));
            self.out
                .graph
                .propagate(watcher, Builtin::Inspected.node(), base);
        }
    }

    fn binding(&mut self, binding: &Binding, tag_of: impl Fn(Simple) -> Option<u8>) {
        let (result, args) = (self.var(binding.var), &self.body[binding.args]);
        let nodes = self.context.nodes;
        match binding.prim {
            Prim::MakeBlock(tag, mutability) => {
                let fields = self.nodes(args);
                return self.out.block(result, tag, mutability, fields);
            }
            Prim::MakeClosures(set) => return self.closures(result, set, args),
            Prim::BlockLoad(at, ..) => {
                let in_variant = tag_of(args[0]).and_then(|tag| Access::in_variant(tag, at));
                return self.load(result, in_variant.unwrap_or(Access::Position(at)), args[0]);
            }
            Prim::ProjectValue(_, slot) => return self.load(result, Access::Value(slot), args[0]),
            Prim::ProjectFunction(_, to) => {
                return self.load(result, Access::Function(to), args[0]);
            }
            Prim::ArrayLoad(_) => {
                self.needs(result, args[1]);
                return self.read(result, Access::Element, args[0]);
            }
            Prim::AtomicLoad => {
                self.read(self.guard, Access::Whole, args[0]);
                return self.read(result, Access::Position(0), args[0]);
            }
            Prim::GlobalLoad(symbol) => {
                self.out
                    .define(result, Definition::Same(nodes.symbol(symbol)));
                return self.out.graph.alias(result, nodes.symbol(symbol));
            }
            Prim::LocalLoad(local) => {
                return self.out.graph.alias(result, nodes.local(self.id, local));
            }
            Prim::Bigarray(_)
            | Prim::Flat(_)
            | Prim::Raw(_)
            | Prim::Atomic(_)
            | Prim::Runtime(_)
            | Prim::Marker(_) => {
                return self.low_level(binding, args);
            }
            Prim::DlsGet => return self.out.graph.any_source(result),
            Prim::Box(number) => {
                self.needs(result, args[0]);
                return self.out.graph.alias(result, Builtin::number(number).node());
            }

            Prim::BlockSet(at, _) => self.store(result, Input::Position(at), args[0], args[1]),
            Prim::ArraySet(_) => {
                self.needs(self.guard, args[1]);
                self.store(result, Input::Element, args[0], args[2]);
            }
            Prim::GlobalInit(symbol) => {
                let value = self.node(args[0]);
                self.out
                    .define(nodes.symbol(symbol), Definition::Same(value));
                self.out.graph.alias(nodes.symbol(symbol), value);
            }
            // It matters only if its operand holds a watched value, and then that stays anyway.
            Prim::LocalSet(local) if self.keepers.contains(local) => {}
            Prim::LocalSet(local) => {
                let value = self.node(args[0]);
                self.out.graph.alias(nodes.local(self.id, local), value);
            }
            Prim::BufferSet(..) | Prim::Poll => {
                args.iter().for_each(|&arg| self.needs(self.guard, arg))
            }

            Prim::IsInt
            | Prim::GetTag
            | Prim::ObjTag
            | Prim::IntTest(IntKind::Tagged, Comparison::Eq | Comparison::Ne, _) => {
                args.iter()
                    .for_each(|&arg| self.inspect(result, Access::Tag, arg));
            }
            Prim::ArrayLength | Prim::IntTest(IntKind::Tagged, ..) => {
                args.iter()
                    .for_each(|&arg| self.inspect(result, Access::Whole, arg));
            }
            Prim::PhysEqual => args
                .iter()
                .for_each(|&arg| self.inspect(result, Access::Identity, arg)),
            Prim::BufferLength(_)
            | Prim::BufferLoad(..)
            | Prim::IntArith(..)
            | Prim::IntShift(..)
            | Prim::IntTest(..)
            | Prim::IntCompare(_)
            | Prim::ByteSwap(_)
            | Prim::BooleanNot
            | Prim::FloatArith(_)
            | Prim::FloatUnary(_)
            | Prim::FloatTest(_)
            | Prim::FloatCompare
            | Prim::Convert(..)
            | Prim::Float32(_)
            | Prim::BitsOfInt
            | Prim::IntOfBits
            | Prim::BitsOfFloat
            | Prim::FloatOfBits
            | Prim::Unbox(_) => args.iter().for_each(|&arg| self.needs(result, arg)),
        }
        self.scalars.insert(binding.var);
        self.out
            .graph
            .alias(result, Builtin::scalar(self.body.vars[binding.var]).node());
    }

    fn closures(&mut self, first: Node, set: SetId, captured: &'a [Simple]) {
        let set = &self.body.sets[set];
        let is_alone = set.functions.len() + captured.len() == 1;
        let parts = if is_alone {
            first
        } else {
            self.out.next_node()
        };
        let mut members = vec![first];
        members.extend(
            (1..set.functions.len()).map(|i| self.out.extra(Extra::Member(first, i as u32))),
        );
        let mut slots = Vec::with_capacity(members.len() + captured.len());
        for (function, &member) in set.functions.iter().zip(&members) {
            self.out.closure(member, function.code, parts);
            slots.push((Access::Function(function.slot).field(), member));
        }
        for (index, (&slot, value)) in (0..).zip(set.values.iter().zip(self.nodes(captured))) {
            let cell = self.out.extra(Extra::Cell(first, index));
            self.out.graph.alias(cell, value);
            self.out.define(cell, Definition::Same(value));
            slots.push((Access::Value(slot).field(), cell));
        }
        let is_shared = |slot: &mut (Field, Node)| self.context.shared_slots.contains(&slot.0);
        for (field, part) in slots.extract_if(.., is_shared) {
            (members.iter()).for_each(|&member| self.out.graph.constructor(member, field, part));
        }
        slots.sort_unstable();
        let projections = &self.context.projections;
        for (function, &member) in set.functions.iter().zip(&members) {
            let start = projections.partition_point(|&(from, _)| from < function.slot);
            for &(_, field) in projections[start..]
                .iter()
                .take_while(|p| p.0 == function.slot)
            {
                if let Ok(index) = slots.binary_search_by_key(&field, |slot| slot.0) {
                    self.out.graph.constructor(member, field, slots[index].1);
                }
            }
        }
        self.out.slots.append(&mut slots);
    }

    fn terminator(&mut self, cont: Cont, handler: Option<Cont>) {
        let continuation = &self.body.conts[cont];
        let operands = &self.body[continuation.operands];
        let function = self.context.nodes.function(self.id);
        let exception = match handler {
            Some(handler) => self.var(self.body[self.body.conts[handler].params][0]),
            None => function.exception(),
        };
        match continuation.terminator {
            Terminator::Jump(target, _) => self.pass(Destination::Cont(target), operands),
            Terminator::Return => self.pass(Destination::Tail, operands),
            Terminator::Switch(..) => self.inspect(self.guard, Access::Tag, operands[0]),
            Terminator::Raise(_) => {
                let raised = self.node(operands[0]);
                self.out.graph.alias(exception, raised);
            }
            Terminator::Call(callee, destination) => {
                self.call(cont, callee, operands, destination, exception);
            }
            Terminator::Invalid => {}
        }
    }

    fn receivers(&self, destination: Destination) -> impl Iterator<Item = Node> + use<'a> {
        let (nodes, id) = (self.context.nodes, self.id);
        let params = match destination {
            Destination::Cont(target) => &self.body[self.body.conts[target].params],
            _ => &[],
        };
        let results = (destination == Destination::Tail).then(|| nodes.function(id).results());
        params
            .iter()
            .map(move |&param| nodes.var(id, param))
            .chain(results.into_iter().flatten())
    }

    fn pass(&mut self, destination: Destination, operands: &'a [Simple]) {
        for (to, from) in self.receivers(destination).zip(self.nodes(operands)) {
            self.out.graph.alias(to, from);
        }
    }
}

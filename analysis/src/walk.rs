//! How each construct of the IR becomes edges.
//!
//! A body is walked whether or not it can run, so whatever it forces is guarded by its code or its arm.
//! Plain data edges force nothing, and what is unknown in dead code can leave only through a guard.

mod allocations;
mod call;
mod conditions;
mod guards;
mod low_level;

use hashbrown::{HashMap, HashSet};
use windrow_ir::{
    Binding, Body, Callee, CodeId, Comparison, Cont, Destination, EntitySet, FunctionSlot, IntKind,
    Local, Prim, Program, Role, SetId, Simple, Terminator, Var,
};
use windrow_rules::{Field, Node};

use self::conditions::Conditions;
use self::guards::Guards;
use crate::accumulator::{Accumulator, Definition, Read, Write};
use crate::connect::offset;
use crate::methods::{MethodLabel, MethodUses};
use crate::nodes::Extra;
use crate::tags::{Entries, KnownTags};
use crate::values::Values;
use crate::{Access, Builtin, Input, Nodes, Precision, context};

/// What every part of a traversal shares.
pub(crate) struct Context<'a> {
    pub(crate) program: &'a Program,
    pub(crate) nodes: &'a Nodes,
    pub(crate) precision: Precision,
    /// The integers that have nodes of their own, which are consecutive. It is sorted.
    pub(crate) constants: Vec<i64>,
    pub(crate) first_constant: Node,
    pub(crate) methods: HashMap<CodeId, MethodUses>,
    /// Each slot that is projected from each function slot, sorted. A set of closures gets edges
    /// only for these, which keeps large recursive sets linear.
    pub(crate) projections: Vec<(FunctionSlot, Field)>,
    /// The slots that other units may build and project.
    pub(crate) shared_slots: HashSet<Field>,
    /// Whether any C function, live or not, lets the program wait for a collection or sample it.
    pub(crate) may_await_collections: bool,
}

impl Context<'_> {
    fn has_arms(&self) -> bool {
        self.precision >= Precision::Arms
    }

    fn is_audit(&self) -> bool {
        self.precision == Precision::Audit
    }

    #[inline]
    fn constant(&self, operand: Simple) -> Node {
        match operand {
            Simple::Int(value) if let Ok(at) = self.constants.binary_search(&value) => {
                offset(self.first_constant, at as u32)
            }
            _ => self.nodes.constant(operand),
        }
    }

    /// A class gets an unknown value in place of each of its `methods`, which therefore do not escape with it.
    #[inline]
    fn operand(&self, code: CodeId, methods: &[(Var, MethodLabel)], operand: Simple) -> Node {
        match operand {
            Simple::Var(var) if methods.binary_search_by_key(&var, |it| it.0).is_ok() => {
                Builtin::Outside.node()
            }
            Simple::Var(var) => self.nodes.var(code, var),
            _ => self.constant(operand),
        }
    }
}

impl Accumulator {
    pub(crate) fn code(&mut self, context: &Context, id: CodeId) {
        let code = &context.program.codes[id];
        let body = &code.body;
        let order = body.reverse_postorder();
        let (node, uses) = (context.nodes.function(id).code(), context.methods.get(&id));
        let mut walk = Walk {
            code: node,
            guards: Guards::new(node),
            conditions: None,
            methods: uses.map_or(&[], |uses| &uses.definitions),
            valued: EntitySet::new(),
            is_unique: code.is_checked() || context.program.units[code.unit].init == id,
            entries: Entries::new(body, &order),
            guard: node,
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
        if context.has_arms() {
            walk.prepare_arms(&order, uses);
        }
        let handlers = body.handlers(&order);
        let tags = KnownTags::new(body, &order, &walk.entries);
        let mut calls = Vec::new();
        for &cont in &order {
            let continuation = &body.conts[cont];
            walk.guard = walk.guards.of(cont);
            if continuation.role == Role::Handler {
                let exception = walk.var(body[continuation.params][0]);
                match context.is_audit() {
                    true => walk.out.caught(exception),
                    false => walk.out.graph.any_source(exception),
                }
            }
            body[continuation.bindings]
                .iter()
                .for_each(|binding| walk.binding(cont, binding, |block| tags.of(block, cont)));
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
        if context.precision >= Precision::Contexts {
            let weight =
                (!walk.is_unique).then(|| context::conflation(context.program, code, &order));
            self.notes.conflation.push(weight);
        }
    }
}

struct Walk<'a> {
    out: &'a mut Accumulator,
    context: &'a Context<'a>,
    id: CodeId,
    body: &'a Body,
    code: Node,
    /// That of the continuation at hand.
    guard: Node,
    guards: Guards,
    conditions: Option<Conditions<'a>>,
    methods: &'a [(Var, MethodLabel)],
    /// The variables that are not only branched on, if arms are told apart.
    valued: EntitySet<Var>,
    /// Whether something refers to its nodes that would know nothing of copies.
    is_unique: bool,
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
        self.context.operand(self.id, self.methods, operand)
    }

    fn nodes(&self, operands: &'a [Simple]) -> impl ExactSizeIterator<Item = Node> + use<'a> {
        let (context, id, methods) = (self.context, self.id, self.methods);
        operands
            .iter()
            .map(move |&operand| context.operand(id, methods, operand))
    }

    fn conditions(&mut self) -> &Conditions<'a> {
        self.conditions
            .get_or_insert_with(|| Conditions::new(self.body))
    }

    fn prepare_arms(&mut self, order: &[Cont], uses: Option<&MethodUses>) {
        let (body, none) = (self.body, MethodUses::default());
        self.place_guards(order);
        self.out
            .notes
            .guards
            .extend(body.conts.keys().map(|cont| self.guards.of(cont)));

        let args = body
            .bindings()
            .iter()
            .filter(|it| it.prim != Prim::BooleanNot)
            .map(|it| it.args);
        let ends = body
            .conts
            .values()
            .filter(|it| !matches!(it.terminator, Terminator::Switch(..)));
        for list in args.chain(ends.map(|cont| cont.operands)) {
            body[list]
                .iter()
                .filter_map(|it| it.var())
                .for_each(|var| _ = self.valued.insert(var));
        }

        let uses = uses.unwrap_or(&none);
        for &(cont, label) in &uses.sends {
            self.out.notes.sends.push((self.guards.of(cont), label));
        }
        for &(var, label) in &uses.inherited {
            self.out
                .notes
                .sends
                .push((self.context.nodes.var(self.id, var), Some(label)));
        }
    }

    /// The guard under which a destination's receivers are reached anyway.
    fn guard_at(&self, destination: Destination) -> Node {
        match destination {
            Destination::Cont(target) => self.guards.of(target),
            _ => self.code,
        }
    }

    /// An alias into what is reached under the guard `outer`, unless the code at hand is dead.
    fn send(&mut self, outer: Node, to: Node, from: Node) {
        match outer == self.guard {
            true => self.out.graph.alias(to, from),
            false => self.out.graph.propagate(self.guard, to, from),
        }
    }

    /// The result of a test that is kept for later is each truth value that the test can have.
    fn truth(&mut self, cont: Cont, result: Var) {
        for truth in [0, 1] {
            let guard = self.guard_if(cont, result.into(), Values::of((truth, truth)));
            let (to, from) = (self.var(result), self.node(Simple::Int(truth)));
            match guard == self.guard {
                true => self.out.graph.alias(to, from),
                false => self.out.graph.propagate(guard, to, from),
            }
        }
    }

    /// A method's closure must be there to go into its table, but escapes only when its name is sent.
    fn method(&mut self, var: Var) {
        let Ok(at) = self.methods.binary_search_by_key(&var, |it| it.0) else {
            return;
        };
        let (to, field, base) = (self.guard, Access::Whole.field(), self.var(var));
        self.out.reads.push(Read { to, field, base });
        let method = self.out.extra(Extra::Method(base));
        self.out.graph.propagate(self.guard, method, base);
        self.out.notes.methods.push((self.methods[at].1, method));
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

    fn binding(&mut self, cont: Cont, binding: &Binding, tag_of: impl Fn(Simple) -> Option<u8>) {
        let (result, args) = (self.var(binding.var), &self.body[binding.args]);
        let nodes = self.context.nodes;
        match binding.prim {
            Prim::MakeBlock(tag, mutability) => {
                let fields = self.nodes(args);
                return self
                    .out
                    .block(self.context, result, tag, mutability, fields);
            }
            Prim::MakeClosures(set) => {
                self.closures(result, set, args);
                return self.method(binding.var);
            }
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
                self.send(self.code, nodes.local(self.id, local), value);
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
        let is_test = matches!(
            binding.prim,
            Prim::IsInt | Prim::BooleanNot | Prim::PhysEqual | Prim::IntTest(IntKind::Tagged, ..)
        );
        if is_test && self.valued.contains(binding.var) {
            return self.truth(cont, binding.var);
        }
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
        self.guard = self.guards.of(cont);
        let continuation = &self.body.conts[cont];
        let operands = &self.body[continuation.operands];
        let function = self.context.nodes.function(self.id);
        let exception = match handler.filter(|_| !self.context.is_audit()) {
            Some(handler) => self.var(self.body[self.body.conts[handler].params][0]),
            None => function.exception(),
        };
        match continuation.terminator {
            Terminator::Jump(target, _) => self.pass(Destination::Cont(target), operands),
            Terminator::Return => self.pass(Destination::Tail, operands),
            Terminator::Switch(..) => self.inspect(self.guard, Access::Tag, operands[0]),
            // An audit's rules follow the exception itself, so only what it carries escapes.
            Terminator::Raise(_) if self.context.is_audit() => {
                let carried = self.out.extra(Extra::Moved(self.code));
                self.read(carried, Access::Element, operands[0]);
                self.out.graph.opaque_use(self.guard, carried);
            }
            Terminator::Raise(_) => {
                let raised = self.node(operands[0]);
                // What a call raises is passed on unguarded, so dead code must raise nothing.
                match self.context.has_arms() {
                    true => self.out.graph.propagate(self.guard, exception, raised),
                    false => self.out.graph.alias(exception, raised),
                }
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
            self.send(self.guard_at(destination), to, from);
        }
    }
}

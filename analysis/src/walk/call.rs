//! How each kind of call becomes edges.

use windrow_ir::{
    ArgumentUse, Callee, Cont, Destination, Extern, Kind, MethodKind, Outcome, Simple,
};
use windrow_rules::Node;
use windrow_runtime::{Intrinsic, Watcher};

use super::Walk;
use crate::accumulator::{Call, Definition};
use crate::nodes::Extra;
use crate::{Access, Builtin, Input, methods};

impl<'a> Walk<'a> {
    pub(super) fn call(
        &mut self,
        cont: Cont,
        callee: Callee,
        operands: &'a [Simple],
        destination: Destination,
        exception: Node,
    ) {
        let (guard, mut results) = (self.guard, self.receivers(destination));
        let (site, outer) = (
            Extra::Foreign(self.code, cont.as_u32()),
            self.guard_at(destination),
        );
        match callee {
            Callee::Direct(code) => {
                let (target, arguments) = (self.context.nodes.function(code), self.nodes(operands));
                if self.context.has_arms() {
                    self.defer(cont, target.code(), true, operands, destination, exception);
                } else {
                    self.out
                        .graph
                        .call(guard, target, arguments, results, exception);
                }
                // So every call of what `printf` returns, for one, shares a widget.
                if matches!(destination, Destination::Cont(next) if self.entries.is_single(next)) {
                    for (to, result) in self.receivers(destination).zip(target.results()) {
                        self.out.define(to, Definition::Same(result));
                    }
                }
            }
            Callee::KnownArity | Callee::UnknownArity => {
                let (arguments, closure) = operands.split_at(operands.len() - 1);
                let (closure, is_known_arity) =
                    (self.node(closure[0]), callee == Callee::KnownArity);
                self.defer(
                    cont,
                    closure,
                    is_known_arity,
                    arguments,
                    destination,
                    exception,
                );
            }
            Callee::C(id) => {
                let site = self.out.extra(site);
                self.c_call(
                    site,
                    &self.context.program.externs[id],
                    operands,
                    results.next(),
                    outer,
                );
            }
            Callee::Method(_) | Callee::Effect(_) => {
                let site = self.out.extra(site);
                self.out.graph.needs(guard, site);
                self.nodes(operands)
                    .for_each(|operand| self.out.graph.opaque_use(site, operand));
                for result in results {
                    match outer == guard {
                        true => self.out.graph.any_source(result),
                        false => self.send(outer, result, Builtin::Outside.node()),
                    }
                }
                match (callee, operands.last()) {
                    (Callee::Method(MethodKind::Label), Some(&Simple::Int(label))) => {
                        self.sends(site, label.try_into().ok())
                    }
                    // The places of a class's own methods have been traced.
                    (Callee::Method(MethodKind::Index), _)
                        if self.context.methods.contains_key(&self.id) => {}
                    (Callee::Method(_), _) => self.sends(site, None),
                    _ => {}
                }
            }
        }
    }

    fn sends(&mut self, site: Node, label: Option<methods::MethodLabel>) {
        if self.context.has_arms() && !methods::is_library(self.context.program, self.id) {
            self.out.notes.sends.push((site, label));
        }
    }

    fn defer(
        &mut self,
        cont: Cont,
        callee: Node,
        is_known_arity: bool,
        arguments: &'a [Simple],
        destination: Destination,
        exception: Node,
    ) {
        let start = self.out.call_nodes.len() + arguments.len();
        let nodes = self.nodes(arguments).chain(self.receivers(destination));
        self.out.call_nodes.extend(nodes);
        if self.guard_at(destination) != self.guard {
            self.receivers(destination)
                .for_each(|result| self.out.define(result, Definition::Joined));
        }
        self.out.calls.push(Call {
            guard: self.guard,
            cont: cont.as_u32(),
            callee,
            is_known_arity,
            arguments: arguments.len() as u32,
            results: (self.out.call_nodes.len() - start) as u32,
            exception,
        });
    }

    fn c_call(
        &mut self,
        site: Node,
        c: &Extern,
        operands: &[Simple],
        result: Option<Node>,
        outer: Node,
    ) {
        let guard = self.guard;
        self.out
            .graph
            .needs(result.filter(|_| c.removable).unwrap_or(guard), site);
        let intrinsic = Intrinsic::of(c);
        if let Some(Intrinsic::Watch(..)) = intrinsic {
            self.out.graph.opaque_use(site, Builtin::Watcher.node());
            self.is_unique = true;
        }
        if let Some(
            Intrinsic::Watch(Watcher::Stub, _) | Intrinsic::FindMethod | Intrinsic::MarshalClosures,
        ) = intrinsic
        {
            self.sends(site, None);
        }
        let moves = |usage| matches!(usage, ArgumentUse::Element | ArgumentUse::Elements);
        let has_elements = c.params.iter().any(|param| moves(param.1));
        let moved = if has_elements {
            self.out.extra(Extra::Moved(site))
        } else {
            Builtin::Float.node()
        };
        for (&(kind, usage), &operand) in c.params.iter().zip(operands) {
            let node = self.node(operand);
            match usage {
                _ if kind != Kind::Value => self.needs(site, operand),
                ArgumentUse::Escapes => self.out.graph.opaque_use(site, node),
                ArgumentUse::Deep => {
                    self.out
                        .graph
                        .propagate(guard, Builtin::Inspected.node(), node)
                }
                _ => self.inspect(site, Access::Whole, operand),
            }
            match usage {
                ArgumentUse::Element => self.out.graph.propagate(guard, moved, node),
                ArgumentUse::Destination => self.write(moved, Input::Element, operand),
                ArgumentUse::Elements => {
                    let elements = self.elements(site, operand);
                    self.out.graph.propagate(guard, moved, elements);
                }
                ArgumentUse::Copied => {
                    // Making a flat float array of a block looks inside every element.
                    let elements = self.elements(site, operand);
                    self.out.graph.needs(site, elements);
                    result
                        .into_iter()
                        .for_each(|result| self.send(outer, result, node));
                }
                _ => {}
            }
        }
        let source = match c.outcome {
            Outcome::Never => return,
            Outcome::Unknown => Builtin::Outside.node(),
            Outcome::Int => Builtin::Int.node(),
            Outcome::String => Builtin::String.node(),
            Outcome::Number(number) => Builtin::number(number).node(),
            Outcome::Copy => Builtin::Copy.node(),
            Outcome::Array => self.array(site, moved),
        };
        result
            .into_iter()
            .for_each(|result| self.send(outer, result, source));
    }

    fn elements(&mut self, site: Node, array: Simple) -> Node {
        let elements = self.out.extra(Extra::Moved(site));
        self.read(elements, Access::Element, array);
        elements
    }

    fn array(&mut self, site: Node, initial: Node) -> Node {
        let array = self.out.extra(Extra::Array(site));
        let cell = self.out.extra(Extra::Cell(array, 0));
        self.out.graph.alias(cell, initial);
        self.out
            .graph
            .constructor(array, Access::Element.field(), cell);
        self.out
            .graph
            .parameter(array, Input::Element.cofield(), cell);
        self.out.exists(array);
        self.out.retaggable(array);
        self.out.arrays.push((array, cell));
        array
    }
}

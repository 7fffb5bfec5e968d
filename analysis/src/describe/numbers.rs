//! Describes where boxed numbers are made, passed and held.

use rayon::prelude::*;
use windrow_ir::{
    Callee, CodeId, Destination, EntityRef, Kind, Prim, Program, Role, Simple, Span, Terminator,
};
use windrow_rules::{Description, Node, Reading};

use crate::{Analysis, Builtin};

pub(super) fn describe(program: &Program, analysis: &Analysis, out: &mut Description) {
    let readings = &out.readings;
    let codes = (0..program.codes.len()).into_par_iter().map(CodeId::new);
    let parts: Vec<Description> = codes
        .filter(|&id| analysis.is_live(id))
        .fold(Description::default, |mut part, id| {
            code(program, analysis, readings, id, &mut part);
            part
        })
        .collect();
    for part in parts {
        out.number_flows.extend(part.number_flows);
        out.number_parameters.extend(part.number_parameters);
        out.new_boxes.extend(part.new_boxes);
        out.held_boxes.extend(part.held_boxes);
    }
}

fn code(
    program: &Program,
    analysis: &Analysis,
    readings: &[Reading],
    id: CodeId,
    out: &mut Description,
) {
    let (nodes, code) = (analysis.nodes(), &program.codes[id]);
    let (body, function) = (&code.body, nodes.function(id));
    let is_compared = |&usage: &Node| {
        readings[usage.index()] == Reading::Identity && usage != Builtin::Inspected.node()
    };
    let is_number = |node: Node| {
        analysis.number(node).is_some()
            && analysis.is_used(node)
            && analysis.watcher(node).is_none()
            && !analysis
                .solution
                .usages(node)
                .unwrap_or_default()
                .iter()
                .any(is_compared)
    };
    for (&param, node) in code.body.params().iter().zip(function.params()) {
        if body.vars[param] == Kind::Value && is_number(node) {
            out.number_parameters.push((node, function.code()));
        }
    }
    let boxes = |operands: Span<Simple>| {
        let vars = body[operands].iter().filter_map(|operand| operand.var());
        let boxed = vars.filter(|&var| body.vars[var] == Kind::Value);
        boxed
            .map(|var| nodes.var(id, var))
            .filter(|&node| is_number(node))
            .map(|node| (node,))
    };
    for binding in body.bindings() {
        match binding.prim {
            Prim::Box(_) => out.new_boxes.push((nodes.var(id, binding.var),)),
            Prim::Unbox(_) => {}
            _ => out.held_boxes.extend(boxes(binding.args)),
        }
    }
    let receivers = |destination| -> Vec<Node> {
        match destination {
            Destination::Cont(target) if body.conts[target].role != Role::Handler => body
                [body.conts[target].params]
                .iter()
                .map(|&param| nodes.var(id, param))
                .collect(),
            Destination::Tail => function.results().collect(),
            _ => Vec::new(),
        }
    };
    for continuation in body.conts.values() {
        let mut flow =
            |from: Node, kind: Kind, to: Node| match kind == Kind::Value && is_number(from) {
                true if is_number(to) => out.number_flows.push((from, to)),
                true => out.held_boxes.push((from,)),
                false => {}
            };
        if let Terminator::Call(Callee::Direct(target), destination) = continuation.terminator {
            let results = nodes
                .function(target)
                .results()
                .zip(&program.codes[target].results);
            for (at, (result, &kind)) in results
                .enumerate()
                .filter(|(_, (result, _))| is_number(*result))
            {
                receivers(destination)
                    .get(at)
                    .into_iter()
                    .for_each(|&to| flow(result, kind, to));
            }
        }
        if boxes(continuation.operands).next().is_none() {
            continue;
        }
        let places = match continuation.terminator {
            Terminator::Jump(target, _) => receivers(Destination::Cont(target)),
            Terminator::Return => receivers(Destination::Tail),
            Terminator::Call(Callee::Direct(target), _) => {
                nodes.function(target).params().collect()
            }
            _ => {
                out.held_boxes.extend(boxes(continuation.operands));
                continue;
            }
        };
        for (&operand, to) in body[continuation.operands].iter().zip(places) {
            flow(nodes.operand(id, operand), body.kind_of(operand), to);
        }
    }
}

//! Keeps checked code whole when nothing calls it, so that it cannot pass by being deleted.

use windrow_ir::{CodeId, Prim, Program};
use windrow_rules::{Function, Graph, Node, Solution};

use crate::Nodes;

#[derive(Clone, Debug)]
pub(crate) struct Checked {
    function: Function,
    /// The code of its copies, itself included. Any one of them stands for it.
    copies: Vec<Node>,
    /// Its parameters and what it captures.
    inputs: Vec<Node>,
}

pub(crate) fn checked(program: &Program, nodes: &Nodes) -> Vec<Checked> {
    let codes = program.codes.iter().filter(|(_, code)| code.is_checked());
    let ids: Vec<CodeId> = codes.map(|(id, _)| id).collect();
    let describe = |&id: &CodeId| {
        let (code, function) = (&program.codes[id], nodes.function(id));
        let is_copy = |&&other: &&CodeId| other == id || code.is_copy_of(&program.codes[other]);
        let captured = (code.body.bindings().iter())
            .filter(|it| matches!(it.prim, Prim::ProjectValue(..) | Prim::ProjectFunction(..)))
            .map(|binding| nodes.var(id, binding.var));
        Checked {
            function,
            copies: ids
                .iter()
                .filter(is_copy)
                .map(|&it| nodes.function(it).code())
                .collect(),
            inputs: function.params().chain(captured).collect(),
        }
    };
    ids.iter().map(describe).collect()
}

/// Makes roots of the functions that a solution calls dead, or else gives a source to each input
/// that has none. Says whether the graph has changed.
pub(crate) fn revive(checked: &[Checked], solution: &Solution, graph: &mut Graph) -> bool {
    let before = graph.facts().len();
    let is_live = |&code: &Node| solution.any_usage(code);
    for dead in checked.iter().filter(|it| !it.copies.iter().any(is_live)) {
        let outputs = [dead.function.code(), dead.function.exception()];
        dead.function
            .results()
            .chain(outputs)
            .for_each(|node| graph.any_usage(node));
    }
    if graph.facts().len() == before {
        let live = checked.iter().filter(|it| is_live(&it.function.code()));
        let inputs = live.flat_map(|it| &it.inputs);
        let sourceless = inputs.filter(|&&input| !solution.has_source(input));
        sourceless.for_each(|&input| graph.zero_alloc_source(input));
    }
    graph.facts().len() > before
}

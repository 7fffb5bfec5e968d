//! The whole of the compiler's use of Windrow: one pass over the IR adds edges, and the solution answers questions.

use windrow_rules::{Field, Function, Graph, Node, Solution, SolveOptions, solve};

use crate::syntax::{Operation, Program, Var};

pub(crate) struct Liveness {
    solution: Solution,
    interfaces: Vec<Function>,
}

/// Variables are the graph's first nodes.
fn node(var: Var) -> Node {
    Node::new(var as u32)
}

impl Liveness {
    pub(crate) fn of(program: &Program) -> Self {
        let mut graph = Graph::with_nodes(program.var_count);
        let interfaces: Vec<_> = program
            .functions
            .iter()
            .map(|it| graph.add_function(it.params.len(), 1))
            .collect();
        graph.any_usage(interfaces[0].code());

        for (function, interface) in program.functions.iter().zip(&interfaces) {
            // What a body forces counts only once its code can run.
            let running = interface.code();
            for (&param, received) in function.params.iter().zip(interface.params()) {
                graph.alias(node(param), received);
            }
            interface
                .results()
                .for_each(|result| graph.alias(result, node(function.result)));
            for (var, operation) in &function.body {
                let to = node(*var);
                match operation {
                    Operation::Text(_) => {}
                    Operation::Closure(index) => {
                        graph.known_arity_witness(
                            to,
                            interfaces[*index],
                            program.functions[*index].params.len(),
                        );
                    }
                    Operation::Record(fields) => {
                        fields.iter().for_each(|&(field, from)| {
                            graph.constructor(to, Field::new(field), node(from))
                        });
                    }
                    Operation::Get(base, field) => {
                        graph.accessor(to, Field::new(*field), node(*base))
                    }
                    Operation::Print(text) => graph.opaque_use(running, node(*text)),
                    Operation::Call(callee, arguments) => {
                        let widget = graph.known_arity_widget(node(*callee), arguments.len(), 1);
                        let arguments = arguments.iter().copied().map(node);
                        graph.call(
                            running,
                            widget.function,
                            arguments,
                            [to],
                            interface.exception(),
                        );
                    }
                }
            }
        }
        Self {
            solution: solve(&graph, SolveOptions::default()),
            interfaces,
        }
    }

    pub(crate) fn can_run(&self, function: usize) -> bool {
        self.solution.any_usage(self.interfaces[function].code())
    }

    pub(crate) fn is_needed(&self, var: Var) -> bool {
        self.solution.has_usage(node(var))
    }
}

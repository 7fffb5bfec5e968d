//! Tests of the traversal, of joined units and of assumptions, on programs written as text.

mod assumptions;
mod constructs;
mod units;

use windrow_analysis::{Analysis, traverse};
use windrow_ir::{CodeId, Program};
use windrow_rules::{Node, SolveOptions};

fn parse(items: &str) -> Program {
    windrow_ir::parse_verified(&format!("wir 1\n{items}")).unwrap()
}

/// A program with its analysis, to be asked by name.
struct Solved {
    program: Program,
    analysis: Analysis,
}

impl Solved {
    fn new(program: Program) -> Self {
        let analysis = traverse(&program).solve(SolveOptions::default());
        Self { program, analysis }
    }

    /// Of the declarations of one unit.
    fn unit(items: &str) -> Self {
        Self::new(parse(&format!("unit Main\n{items}")))
    }

    fn functions(&self) -> impl Iterator<Item = (CodeId, String)> {
        let codes = self.program.codes.iter();
        let functions = codes.filter(|(id, code)| self.program.units[code.unit].init != *id);
        functions.map(|(id, code)| (id, code.name.to_string()))
    }

    fn dead(&self) -> Vec<String> {
        let dead = self
            .functions()
            .filter(|&(id, _)| !self.analysis.is_live(id));
        dead.map(|function| function.1).collect()
    }

    /// The node of the first variable with this name.
    fn var(&self, name: &str) -> Node {
        let mut named = self.program.codes.iter().flat_map(|(id, code)| {
            let vars = code.body.var_names.iter();
            vars.filter(|var| var.1.as_bytes() == name.as_bytes())
                .map(move |var| (id, var.0))
        });
        let (code, var) = named.next().unwrap();
        self.analysis.nodes().var(code, var)
    }

    fn is_used(&self, name: &str) -> bool {
        self.analysis.is_used(self.var(name))
    }

    fn escapes(&self, name: &str) -> bool {
        self.analysis.solution().any_usage(self.var(name))
    }

    fn sources(&self, name: &str) -> Option<&[Node]> {
        self.analysis.sources(self.var(name))
    }
}

//! Released interfaces that newer ones have replaced.

use crate::{Derived, Description, Node, Policy, Solution, derive_with};

/// What a node is, when it is among another's sources.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Source {
    /// Something whose representation is not ours to change.
    #[default]
    Foreign,
    /// An integer, which has no fields.
    Immediate,
    /// A value that is never inspected, and so may be anything.
    Poison,
    /// A block. Blocks of one shape can be unboxed into the same variables.
    Block {
        /// Its tag and size, as the host numbers them.
        shape: u32,
    },
    /// A closure or a partial application.
    Closure {
        /// As for a block, if the closure's set may be unboxed.
        shape: Option<u32>,
        /// Its code, if it can be called.
        code: Option<Node>,
        /// How many arguments a direct call of the code would take from the call site.
        arity: Option<u32>,
    },
}

/// [`derive_with`], under the policy that [`Description::sources`] spells out.
pub fn derive(solution: &Solution, mut description: Description) -> Derived {
    let sources = Sources(std::mem::take(&mut description.sources));
    derive_with(solution, description, &sources)
}

struct Sources(Vec<Source>);

impl Policy for Sources {
    fn direct_target(&self, sources: &[Node], arguments: u32) -> Option<Node> {
        let mut targets = sources.iter().filter_map(|it| match self.0[it.index()] {
            Source::Closure { code, arity, .. } => Some((code?, arity)),
            _ => None,
        });
        let (code, arity) = targets.next()?;
        (arity? <= arguments && targets.all(|other| other == (code, arity))).then_some(code)
    }

    fn code(&self, source: Node) -> Option<Node> {
        match self.0[source.index()] {
            Source::Closure { code, .. } => code,
            _ => None,
        }
    }

    fn shape(&self, source: Node) -> Option<u32> {
        match self.0[source.index()] {
            Source::Block { shape } => Some(shape),
            Source::Closure { shape, .. } => shape,
            _ => None,
        }
    }

    fn suits_any_layout(&self, source: Node) -> bool {
        matches!(self.0[source.index()], Source::Immediate | Source::Poison)
    }

    fn suits_any_shape(&self, source: Node) -> bool {
        self.0[source.index()] == Source::Poison
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Field, Graph, SolveOptions, solve};

    #[test]
    fn a_call_is_direct_only_with_enough_arguments() {
        let mut graph = Graph::default();
        let [code, closure, full, partial] = std::array::from_fn(|_| graph.add_node());
        graph.constructor(closure, Field::CODE, code);
        graph.alias(full, closure);
        graph.alias(partial, closure);
        let mut sources = vec![Source::Foreign; 4];
        sources[closure.index()] = Source::Closure {
            shape: None,
            code: Some(code),
            arity: Some(2),
        };
        let description = Description {
            sources,
            readings: vec![Default::default(); 4],
            calls: vec![(full, 2), (partial, 1)],
            ..Description::default()
        };
        let derived = derive(&solve(&graph, SolveOptions::default()), description);
        assert_eq!(derived.call_target, [(full, code)]);
    }
}

//! What OCaml's values allow, for the derived relations.

use windrow_ir::{CodeId, Program};
use windrow_rules::{Node, Policy};

use crate::accumulator::Definition;
use crate::{Analysis, Builtin, Meaning};

pub(crate) struct Values<'a> {
    pub(super) program: &'a Program,
    pub(super) analysis: &'a Analysis,
    /// By node. It is empty if nothing may be reshaped.
    pub(super) shapes: Vec<Option<u32>>,
}

impl Values<'_> {
    /// The code of a closure or a partial application, and whether it is the closure.
    fn function(&self, source: Node) -> Option<(CodeId, bool)> {
        let code = |closure| match self.analysis.definition(closure) {
            Definition::Closure { code, .. } => code.map(CodeId::from_u32),
            _ => None,
        };
        if source.index() < self.analysis.flow.connections.definitions.len() {
            return Some((code(source)?, true));
        }
        match self.analysis.nodes().meaning(source) {
            Meaning::Witness(closure) => Some((code(closure)?, false)),
            _ => None,
        }
    }
}

impl Policy for Values<'_> {
    /// Calling anything but a closure is undefined, so other sources do not count. A partial
    /// application or a tupled function does not take the call's own arguments.
    fn direct_target(&self, sources: &[Node], arguments: u32) -> Option<Node> {
        let mut targets = sources.iter().filter_map(|&source| self.function(source));
        let target @ (id, is_closure) = targets.next()?;
        let code = &self.program.codes[id];
        let fits = is_closure && !code.is_tupled && code.arguments().len() <= arguments as usize;
        (fits && targets.all(|other| other == target))
            .then(|| self.analysis.nodes().function(id).code())
    }

    fn code(&self, source: Node) -> Option<Node> {
        let (id, _) = self.function(source)?;
        Some(self.analysis.nodes().function(id).code())
    }

    #[inline]
    fn shape(&self, source: Node) -> Option<u32> {
        *self.shapes.get(source.index())?
    }

    /// An integer has no fields.
    #[inline]
    fn suits_any_layout(&self, source: Node) -> bool {
        source == Builtin::Int.node() || self.suits_any_shape(source)
    }

    #[inline]
    fn suits_any_shape(&self, source: Node) -> bool {
        source == Builtin::Poison.node()
    }
}

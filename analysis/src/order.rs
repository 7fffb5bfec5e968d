//! What a traversal learns of a program's shape, for rebuilds that a host writes itself.

use windrow_ir::graph::postorder;
use windrow_ir::{
    Body, Callee, CodeId, Cont, Destination, EntityRef, EntitySet, Program, Role, Terminator,
};

use crate::FlowGraph;
use crate::connect::Route;

/// The continuations whose parameters are not the body's to change: its entry, its handlers, and
/// those that calls return to. To drop a parameter of one, a rebuild must put another before it.
pub fn fixed_arity_continuations(body: &Body) -> EntitySet<Cont> {
    let mut fixed = EntitySet::with_capacity(body.conts.len());
    for (id, cont) in &body.conts {
        if id == Body::ENTRY || cont.role == Role::Handler {
            fixed.insert(id);
        }
        if let Terminator::Call(_, Destination::Cont(target)) = cont.terminator {
            fixed.insert(target);
        }
    }
    fixed
}

impl FlowGraph {
    /// All the code of `program`, whose graph this is. Each comes after the code that it is known
    /// to call or makes closures of, except around cycles.
    pub fn sorted_codes(&self, program: &Program) -> Vec<CodeId> {
        let mut seen = EntitySet::new();
        let latest_first = |id| {
            self.dependencies(program, id)
                .collect::<Vec<_>>()
                .into_iter()
                .rev()
        };
        postorder(program.codes.keys(), |id| seen.insert(id), latest_first)
    }

    fn dependencies(&self, program: &Program, id: CodeId) -> impl Iterator<Item = CodeId> {
        let (body, guard) = (&program.codes[id].body, self.nodes.function(id).code());
        let closures = body.sets.values().flat_map(|set| &set.functions);
        let direct = body
            .conts
            .values()
            .filter_map(|cont| match cont.terminator {
                Terminator::Call(Callee::Direct(target), _) => Some(target),
                _ => None,
            });
        let calls = &self.connections.calls;
        let own = calls[calls.partition_point(|call| call.0 < guard)..].iter();
        let traced = own
            .take_while(move |call| call.0 == guard)
            .filter_map(|call| match call.2 {
                Route::Direct(target) => Some(CodeId::new(target as usize)),
                Route::Widget(_) => None,
            });
        closures
            .filter_map(|function| function.code)
            .chain(direct)
            .chain(traced)
    }
}

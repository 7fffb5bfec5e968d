//! Lists what each indirect call can run.

use windrow_ir::{Callee, CodeId, KnownCallees, Program, Simple, Terminator};

use crate::accumulator::Definition;
use crate::{Analysis, Builtin};

impl Analysis {
    /// The indirect calls of `program`, which this is the analysis of, that only known closures
    /// reach, and that are neither partial nor over-applications.
    pub fn known_callees(&self, program: &Program) -> KnownCallees {
        let mut known = KnownCallees::default();
        for (id, code) in program.codes.iter().filter(|code| self.is_live(code.0)) {
            for (cont, data) in code.body.conts.iter() {
                if let Terminator::Call(how @ (Callee::KnownArity | Callee::UnknownArity), _) =
                    data.terminator
                    && let [arguments @ .., closure] = &code.body[data.operands]
                    && let Some(callees) = self.codes_of(id, *closure)
                    && callees.iter().all(|&callee| {
                        let callee = &program.codes[callee];
                        callee.arguments().len() == arguments.len()
                            && (how == Callee::KnownArity || !callee.is_tupled)
                    })
                {
                    known.insert(id, cont, callees);
                }
            }
        }
        known
    }

    pub(crate) fn codes_of(&self, user: CodeId, closure: Simple) -> Option<Vec<CodeId>> {
        let sources = self.sources(self.nodes().operand(user, closure))?;
        let mut codes = (sources.iter())
            .filter(|&&source| source != Builtin::Int.node())
            .map(|&source| match self.definition(source) {
                Definition::Closure { code, .. } => code.map(CodeId::from_u32),
                _ => None,
            })
            .collect::<Option<Vec<_>>>()?;
        codes.sort_unstable();
        codes.dedup();
        (!codes.is_empty()).then_some(codes)
    }
}

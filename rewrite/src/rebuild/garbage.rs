//! Garbage is what makes the collector run, so a program that waits for it must still make some.

use windrow_analysis::Analysis;
use windrow_ir::graph::Loops;
use windrow_ir::{
    BodyBuilder, CodeId, Cont, EntitySet, Kind, Marker, Mutability, Prim, Program, Simple,
};

#[derive(Default)]
pub(super) struct Garbage {
    /// The continuations that may run again and again, if the program waits for collections.
    repeated: EntitySet<Cont>,
    is_due: bool,
}

impl Garbage {
    pub(super) fn new(program: &Program, analysis: &Analysis, id: CodeId, order: &[Cont]) -> Self {
        let mut garbage = Self::default();
        if analysis.awaits_collections() {
            let code = &program.codes[id];
            let runs_once = program.units[code.unit].init == id;
            let loops = runs_once.then(|| Loops::of(&code.body, order)).flatten();
            for &cont in order {
                if loops.as_ref().is_none_or(|it| it.is_inside(cont)) {
                    garbage.repeated.insert(cont);
                }
            }
        }
        garbage
    }

    pub(super) fn enter(&mut self, cont: Cont) {
        self.is_due = self.repeated.contains(cont);
    }

    /// An allocation that is made opaque stays, and is garbage enough.
    pub(super) fn note(&mut self, prim: Prim) {
        self.is_due &= !matches!(prim, Prim::Marker(Marker::Opaque(_)));
    }

    /// One small block stands for all the allocations that a continuation loses.
    pub(super) fn replace(&mut self, out: &mut BodyBuilder) {
        if std::mem::take(&mut self.is_due) {
            let blank = out.bind(Prim::MakeBlock(0, Mutability::Mutable), &[Simple::UNIT]);
            out.bind(Prim::Marker(Marker::Opaque(Kind::Value)), &[blank.into()]);
        }
    }
}

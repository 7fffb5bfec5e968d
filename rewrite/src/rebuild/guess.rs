//! Tests for the few closures that an indirect call is likely to run, so that they can be inlined.

use smallvec::SmallVec;
use windrow_analysis::Meaning;
use windrow_ir::stamp::Frequency;
use windrow_ir::{Body, Cont, Prim, Role, Simple, StaticData, Symbol};

use super::body::Rebuilder;
use crate::Transformation;
use crate::copy::rough_size;

/// Without a profile: the most closures that are all tested for, and their largest size.
const MOST_GUESSES: usize = 3;
const SMALL: usize = 14;
/// With one, the largest.
const SMALL_WHERE_HOT: usize = 50;

impl Rebuilder<'_> {
    fn guesses(
        &self,
        cont: Cont,
        closure: Simple,
        arguments: usize,
    ) -> Option<SmallVec<[Symbol; MOST_GUESSES]>> {
        let sources = self
            .analysis
            .sources(self.node(closure))
            .filter(|it| it.len() > 1)?;
        let known =
            sources
                .iter()
                .filter_map(|&source| match self.analysis.nodes().meaning(source) {
                    Meaning::Symbol(symbol)
                        if let StaticData::Closure(Some(code)) =
                            self.program.symbols[symbol].data =>
                    {
                        let code = &self.program.codes[code];
                        (code.arguments().len() == arguments && !code.is_tupled)
                            .then_some((symbol, &code.body))
                    }
                    _ => None,
                });
        let here = self.old.frequency(cont);
        if here == Frequency::UNKNOWN {
            let small = known.filter(|it| rough_size(it.1) <= SMALL).map(|it| it.0);
            let all: SmallVec<_> = small.take(MOST_GUESSES).collect();
            return (self.is_roomy && all.len() == sources.len()).then_some(all);
        }
        // A profile does not say which call entered a function. One that ran about as often as this call is likely.
        let (symbol, body) = known.max_by_key(|it| it.1.frequency(Body::ENTRY))?;
        let is_likely = here.is_hot()
            && body.frequency(Body::ENTRY).is_hot()
            && !body.frequency(Body::ENTRY).is_below(here, 1);
        (is_likely && rough_size(body) <= SMALL_WHERE_HOT).then(|| [symbol].into_iter().collect())
    }

    /// Ends a continuation for each guess with `call`, which gets the closure. Leaves the builder in that for any other.
    pub(super) fn guess(
        &mut self,
        cont: Cont,
        operands: &[Simple],
        mut call: impl FnMut(&mut Self, Simple),
    ) {
        let Some((&closure, arguments)) = operands.split_last() else {
            return;
        };
        for symbol in self
            .guesses(cont, closure, arguments.len())
            .unwrap_or_default()
        {
            self.counts.note(Transformation::GuessedCall);
            let is_it = self
                .out
                .bind(Prim::PhysEqual, &[self.single(closure), symbol.into()]);
            let [yes, no] = [(); 2].map(|()| self.out.declare(Role::Normal, []));
            self.out.branch(is_it.into(), yes, no);
            self.out.start(yes);
            call(self, symbol.into());
            self.out.start(no);
        }
    }
}

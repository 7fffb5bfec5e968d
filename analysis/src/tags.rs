//! Which tag a block has in each arm of a switch on its tag.

use windrow_ir::{Body, Cont, Prim, SecondaryMap, Simple, Terminator, Var};

/// How many enclosing switches are remembered. It keeps deep nests linear.
const DEPTH: usize = 8;

/// In an arm of a switch, `block` has `tag`, and the test numbered `outer` holds too.
#[derive(Clone, Copy)]
struct Test {
    block: Var,
    tag: u8,
    outer: Option<u32>,
}

/// The tests that hold in each continuation of a body.
#[derive(Default)]
pub(crate) struct KnownTags {
    tests: Vec<Test>,
    innermost: SecondaryMap<Cont, Option<u32>>,
}

impl KnownTags {
    /// Follows the tests forwards along `order`, a reverse postorder, and forgets them where paths join.
    pub(crate) fn new(body: &Body, order: &[Cont]) -> Self {
        let mut known = Self::default();
        // Each tag that is read, with its block, sorted.
        let mut tags: Vec<(Var, Var)> = (body.bindings().iter())
            .filter(|binding| binding.prim == Prim::GetTag)
            .filter_map(|binding| Some((binding.var, body[binding.args].first()?.var()?)))
            .collect();
        if tags.is_empty() {
            return known;
        }
        tags.sort_unstable();
        let mut entries = SecondaryMap::<Cont, u8>::with_capacity(body.conts.len());
        for next in order.iter().flat_map(|&cont| body.successors(cont)) {
            entries[next] = entries[next].saturating_add(1);
        }
        for &cont in order {
            let (continuation, outer) = (&body.conts[cont], known.innermost[cont]);
            for next in body.successors(cont).filter(|&next| entries[next] == 1) {
                known.innermost[next] = outer;
            }
            if let Terminator::Switch(cases, _) = continuation.terminator
                && let [Simple::Var(scrutinee)] = body[continuation.operands]
                && let Ok(index) = tags.binary_search_by_key(&scrutinee, |entry| entry.0)
            {
                let block = tags[index].1;
                for case in body[cases].iter().filter(|case| entries[case.target] == 1) {
                    if let Ok(tag) = u8::try_from(case.value) {
                        known.innermost[case.target] = Some(known.tests.len() as u32);
                        known.tests.push(Test { block, tag, outer });
                    }
                }
            }
        }
        known
    }

    /// The tag that `block` had when a switch led to `cont`.
    #[inline]
    pub(crate) fn of(&self, block: Simple, cont: Cont) -> Option<u8> {
        let test = |index: Option<u32>| Some(self.tests[index? as usize]);
        let tests = std::iter::successors(test(self.innermost[cont]), |inner| test(inner.outer));
        let found = tests.take(DEPTH).find(|test| block == test.block.into());
        found.map(|test| test.tag)
    }
}

//! What holds in a continuation because there is only one way into it, such as a block's tag in
//! an arm of a switch on that tag.

use windrow_ir::{Body, Cont, Prim, SecondaryMap, Simple, Terminator, Var};

/// How many enclosing switches are remembered. It keeps deep nests linear.
const DEPTH: usize = 8;

/// How many ways there are into each continuation.
pub(crate) struct Entries(SecondaryMap<Cont, u8>);

impl Entries {
    pub(crate) fn new(body: &Body, reachable: &[Cont]) -> Self {
        let mut counts = SecondaryMap::<Cont, u8>::new();
        counts.resize(body.conts.len());
        for &cont in reachable {
            (body.successors(cont)).for_each(|next| counts[next] = counts[next].saturating_add(1));
        }
        Self(counts)
    }

    #[inline]
    pub(crate) fn is_single(&self, cont: Cont) -> bool {
        self.0[cont] == 1
    }
}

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
    pub(crate) fn new(body: &Body, order: &[Cont], entries: &Entries) -> Self {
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
        for &cont in order {
            let (continuation, outer) = (&body.conts[cont], known.innermost[cont]);
            for next in body
                .successors(cont)
                .filter(|&next| entries.is_single(next))
            {
                known.innermost[next] = outer;
            }
            if let Terminator::Switch(cases, _) = continuation.terminator
                && let [Simple::Var(scrutinee)] = body[continuation.operands]
                && let Ok(index) = tags.binary_search_by_key(&scrutinee, |entry| entry.0)
            {
                let block = tags[index].1;
                for case in body[cases]
                    .iter()
                    .filter(|case| entries.is_single(case.target))
                {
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

//! Decides what the later turns of a loop can leave out.

use hashbrown::{HashMap, HashSet};
use windrow_ir::{
    ArrayKind, BigarrayOp, Binding, Body, Coeffects, Comparison, Cont, Effects, FieldKind, IntKind,
    IntOp, Prim, Role, Sign, Simple, Terminator, Var,
};
use windrow_runtime::Observers;

use super::region::{Region, defined};

/// A copy must save a branch, or as many loads as this, and one part in so many of the loop.
const BRANCH: usize = 3;
const LEAST_SHARE: usize = 14;

/// An integer that moves by one on each turn.
#[derive(Clone, Copy)]
pub(super) struct Counter {
    pub(super) value: Simple,
    pub(super) rises: bool,
}

/// The test that ends the loop: it goes on until the counter reaches the limit, or passes it.
pub(super) struct Limit {
    pub(super) counter: Counter,
    pub(super) limit: Simple,
    pub(super) is_inclusive: bool,
}

/// A test that an index is below a length.
pub(super) struct Check {
    pub(super) index: Counter,
    pub(super) length: Simple,
    /// Whether it comes before the loop's own test, and so runs once more than that passes.
    pub(super) is_early: bool,
}

pub(super) struct Lean {
    /// The variables that keep their value from the first turn.
    pub(super) fixed: HashSet<Var>,
    /// The one way that each of these switches goes.
    pub(super) settled: HashMap<Cont, Cont>,
    /// Those of them that need not have gone that way, and so are asked again before the copy starts.
    pub(super) assumed: Vec<Cont>,
    pub(super) limit: Option<Limit>,
    pub(super) checks: Vec<Check>,
    /// What the copy has left, with the number of ways into each.
    pub(super) entries: HashMap<Cont, u32>,
}

struct Planner<'a> {
    body: &'a Body,
    region: &'a Region,
    observers: Observers,
    varying: HashSet<Var>,
    rises: HashMap<Var, bool>,
    /// The bindings of the spine.
    bindings: HashMap<Var, &'a Binding>,
}

impl Lean {
    pub(super) fn of(body: &Body, region: &Region, observers: Observers) -> Option<Self> {
        let calls = |cont: &Cont| matches!(body.conts[*cont].terminator, Terminator::Call(..));
        if region.spine.iter().any(calls) {
            return None;
        }
        let spine = region
            .spine
            .iter()
            .flat_map(|&it| &body[body.conts[it].bindings]);
        let mut planner = Planner {
            bindings: spine.map(|it| (it.var, it)).collect(),
            varying: HashSet::new(),
            rises: HashMap::new(),
            body,
            region,
            observers,
        };
        // What a rare arm writes may be all that keeps its own test from being fixed. So start by
        // leaving out every such arm, and put back those whose tests turn out to vary.
        let mut assumed: Vec<_> = region
            .spine
            .iter()
            .filter_map(|&it| Some((it, planner.usual_arm(it)?)))
            .collect();
        loop {
            planner.find_fixed(&assumed.iter().copied().collect());
            let count = assumed.len();
            assumed.retain(|it| planner.is_fixed(planner.scrutinee(it.0)));
            if assumed.len() == count {
                return planner.finish(assumed);
            }
        }
    }
}

impl Planner<'_> {
    fn is_fixed(&self, operand: Simple) -> bool {
        operand.var().is_none_or(|var| !self.varying.contains(&var))
    }

    fn scrutinee(&self, switch: Cont) -> Simple {
        self.body[self.body.conts[switch].operands][0]
    }

    /// The arms of a switch that stay in the loop.
    fn arms(&self, cont: Cont) -> Vec<Cont> {
        let is_switch = matches!(self.body.conts[cont].terminator, Terminator::Switch(..));
        let mut arms: Vec<_> = (self
            .body
            .successors(cont)
            .filter(|it| is_switch && self.region.members().contains(it)))
        .collect();
        arms.sort_unstable();
        arms.dedup();
        arms
    }

    fn usual_arm(&self, cont: Cont) -> Option<Cont> {
        let is_cold = |arm: Cont| self.body.conts[arm].role == Role::Cold;
        match self.arms(cont)[..] {
            [usual, rare] | [rare, usual] if is_cold(rare) && !is_cold(usual) => Some(usual),
            _ => None,
        }
    }

    fn entries(&self, settled: &HashMap<Cont, Cont>) -> HashMap<Cont, u32> {
        let mut entries = HashMap::from([(self.region.header(), 1)]);
        for cont in &self.region.conts {
            if entries.contains_key(cont) {
                let is_taken = |next: &Cont| settled.get(cont).is_none_or(|only| only == next);
                (self.body.successors(*cont).filter(is_taken))
                    .for_each(|next| *entries.entry(next).or_default() += 1);
            }
        }
        entries
    }

    fn find_fixed(&mut self, settled: &HashMap<Cont, Cont>) {
        let (body, region, entries) = (self.body, self.region, self.entries(settled));
        let run = || {
            region
                .members()
                .iter()
                .filter(|it| entries.contains_key(*it))
                .map(|&it| &body.conts[it])
        };
        let is_alone = !self.observers.interrupts
            && !run().any(|it| matches!(it.terminator, Terminator::Call(..)));
        let effects = run().flat_map(|it| &body[it.bindings]).map(|it| it.prim);
        let effects: Vec<_> = effects
            .filter(|it| it.effects() == Effects::Arbitrary)
            .collect();

        self.varying = region
            .conts
            .iter()
            .flat_map(|&it| defined(body, it))
            .collect();
        for binding in region
            .spine
            .iter()
            .flat_map(|&it| &body[body.conts[it].bindings])
        {
            let is_stable = match (
                binding.prim,
                binding.prim.effects(),
                binding.prim.coeffects(),
            ) {
                (Prim::ArrayLength | Prim::GetTag, ..) => !self.observers.changes_headers,
                (_, Effects::None, Coeffects::None) => true,
                (Prim::BlockLoad(..) | Prim::ArrayLoad(ArrayKind::Of(_)), ..) => {
                    is_alone
                        && !effects
                            .iter()
                            .any(|&effect| self.may_overwrite(effect, binding))
                }
                _ => false,
            };
            if is_stable && body[binding.args].iter().all(|&arg| self.is_fixed(arg)) {
                self.varying.remove(&binding.var);
            }
        }
    }

    fn may_overwrite(&self, effect: Prim, load: &Binding) -> bool {
        let field = |prim| match prim {
            Prim::BlockLoad(at, kind, _) | Prim::BlockSet(at, kind) => Some((Some(at), kind)),
            Prim::ArrayLoad(ArrayKind::Of(kind)) | Prim::ArraySet(ArrayKind::Of(kind)) => {
                Some((None, kind))
            }
            _ => None,
        };
        match (effect, field(effect), field(load.prim)) {
            (Prim::LocalSet(_) | Prim::BufferSet(..) | Prim::Bigarray(BigarrayOp::Set(_)), ..) => {
                false
            }
            (_, Some((Some(stored), _)), Some((Some(loaded), _))) if stored != loaded => false,
            (_, Some((_, stored)), Some((_, loaded))) => {
                stored.kind() == loaded.kind()
                    && !(stored == FieldKind::Immediate && self.is_measured(load.var))
            }
            _ => true,
        }
    }

    /// Whether each turn takes its length, which shows that it is no integer.
    fn is_measured(&self, var: Var) -> bool {
        self.bindings.values().any(|it| {
            matches!(
                it.prim,
                Prim::ArrayLength
                    | Prim::BufferLength(_)
                    | Prim::Bigarray(BigarrayOp::Dimension(_))
            ) && self.body[it.args][0] == var.into()
        })
    }

    fn counter(&self, value: Simple) -> Option<Counter> {
        let rises = *self.rises.get(&value.var()?)?;
        Some(Counter { value, rises })
    }

    fn definition(&self, operand: Simple) -> Option<(Prim, &[Simple])> {
        let binding = self.bindings.get(&operand.var()?)?;
        Some((binding.prim, &self.body[binding.args]))
    }

    fn find_counters(&mut self) {
        const ADD: Prim = Prim::IntArith(IntKind::Tagged, IntOp::Add);
        const SUB: Prim = Prim::IntArith(IntKind::Tagged, IntOp::Sub);
        let (body, region) = (self.body, self.region);
        let passed = &body[body.conts[region.latch()].operands];
        for (&param, &next) in body[body.conts[region.header()].params].iter().zip(passed) {
            if let Some((ADD, &[from, Simple::Int(step @ (1 | -1))])) = self.definition(next)
                && from == param.into()
            {
                self.rises.insert(param, step > 0);
            }
        }
        for binding in region
            .spine
            .iter()
            .flat_map(|&it| &body[body.conts[it].bindings])
        {
            let rises = match (binding.prim, &body[binding.args]) {
                (ADD | SUB, &[moving, fixed]) | (ADD, &[fixed, moving]) if self.is_fixed(fixed) => {
                    self.counter(moving).map(|it| it.rises)
                }
                (SUB, &[fixed, moving]) if self.is_fixed(fixed) => {
                    self.counter(moving).map(|it| !it.rises)
                }
                _ => None,
            };
            self.rises.extend(rises.map(|rises| (binding.var, rises)));
        }
    }

    /// For a branch out of the loop: what holds of a counter and something fixed if it is not taken.
    fn condition(&self, cont: Cont) -> Option<(Counter, Comparison, Sign, Simple)> {
        use Comparison::{Eq, Ge, Gt, Le, Lt, Ne};
        let Terminator::Switch(cases, Some(if_true)) = self.body.conts[cont].terminator else {
            return None;
        };
        let ([case], &[stays], (Prim::IntTest(IntKind::Tagged, test, sign), &[a, b])) = (
            &self.body[cases],
            &self.arms(cont)[..],
            self.definition(self.scrutinee(cont))?,
        ) else {
            return None;
        };
        let test = match test {
            _ if case.value != 0 || case.target == if_true => return None,
            _ if stays == if_true => test,
            Eq => Ne,
            Ne => Eq,
            Lt => Ge,
            Le => Gt,
            Gt => Le,
            Ge => Lt,
        };
        let mirrored = match test {
            Lt => Gt,
            Le => Ge,
            Gt => Lt,
            Ge => Le,
            Eq | Ne => test,
        };
        [(a, test, b), (b, mirrored, a)]
            .into_iter()
            .filter(|it| self.is_fixed(it.2))
            .find_map(|(moving, test, fixed)| Some((self.counter(moving)?, test, sign, fixed)))
    }

    /// With its place in the spine.
    fn limit(&self) -> Option<(usize, Limit)> {
        self.region
            .spine
            .iter()
            .enumerate()
            .find_map(|(at, &cont)| {
                let (counter, test, sign, limit) = self.condition(cont)?;
                let is_inclusive = match (test, sign, counter.rises) {
                    (Comparison::Ne, ..)
                    | (Comparison::Lt, Sign::Signed, true)
                    | (Comparison::Gt, Sign::Signed, false) => false,
                    (Comparison::Le, Sign::Signed, true)
                    | (Comparison::Ge, Sign::Signed, false) => true,
                    _ => return None,
                };
                Some((
                    at,
                    Limit {
                        counter,
                        limit,
                        is_inclusive,
                    },
                ))
            })
    }

    fn finish(mut self, assumed: Vec<(Cont, Cont)>) -> Option<Lean> {
        self.find_counters();
        let (limit, mut checks) = (self.limit(), Vec::new());
        let mut settled: HashMap<_, _> = assumed.iter().copied().collect();
        for (at, &cont) in self.region.spine.iter().enumerate() {
            let [stays] = self.arms(cont)[..] else {
                continue;
            };
            match (self.condition(cont), &limit) {
                (Some((index, Comparison::Lt, Sign::Unsigned, length)), Some((last, _))) => {
                    checks.push(Check {
                        index,
                        length,
                        is_early: at < *last,
                    });
                }
                _ if self.is_fixed(self.scrutinee(cont)) => {}
                _ => continue,
            }
            settled.insert(cont, stays);
        }
        let fixed = self
            .bindings
            .values()
            .filter(|it| self.is_fixed(it.var.into()));
        let is_load = |it: &&&Binding| {
            matches!(
                it.prim,
                Prim::BlockLoad(..) | Prim::ArrayLoad(_) | Prim::ProjectValue(..) | Prim::Unbox(_)
            )
        };
        let saved = BRANCH * settled.len() + fixed.clone().filter(is_load).count();
        (saved >= BRANCH && saved * LEAST_SHARE >= self.region.size).then(|| Lean {
            fixed: fixed.map(|it| it.var).collect(),
            entries: self.entries(&settled),
            assumed: assumed.into_iter().map(|it| it.0).collect(),
            limit: limit.map(|it| it.1).filter(|_| !checks.is_empty()),
            settled,
            checks,
        })
    }
}

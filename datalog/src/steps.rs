//! Orders literals into steps, each of which needs only what those before it have bound.

use std::cell::RefCell;

use cranelift_entity::{EntitySet, PrimaryMap};
use hashbrown::HashMap;

use crate::Type;
use crate::functions::{Aggregator, Comparison, Function};
use crate::plan::Sizes;
use crate::rules::{Aggregate, Atom, Literal, Rule, Var};
use crate::tables::Lookup;
use crate::values::Word;

#[derive(Clone)]
pub(crate) struct Bound(EntitySet<Var>);

/// Where a value goes.
#[derive(Clone, Copy)]
pub(crate) enum Slot {
    Set(Var),
    /// It must be what the variable already has.
    Test(Var),
}

pub(crate) enum Step {
    Copy(Var, Slot),
    Compare(Comparison, bool, Type, Var, Var),
    Apply(Function, Type, Vec<Var>, Slot),
    Absent(Lookup),
    /// Goes on with each row that is found, whose columns at these places go to these slots.
    Each(Lookup, Vec<(usize, Slot)>),
    Fold(Box<Fold>),
}

pub(crate) struct Fold {
    pub(crate) aggregator: Aggregator,
    pub(crate) ty: Type,
    pub(crate) inputs: Vec<(Var, Var)>,
    pub(crate) body: Vec<Step>,
    pub(crate) target: Var,
    pub(crate) result: Slot,
    pub(crate) witnesses: Vec<(Var, Slot)>,
    /// Its result for each value of the inputs.
    pub(crate) known: RefCell<HashMap<Vec<Word>, Option<Word>>>,
}

impl Bound {
    pub(crate) fn constants(vars: &PrimaryMap<Var, (Type, Option<Word>)>) -> Self {
        let mut bound = Self(EntitySet::new());
        bound.add(vars.keys().filter(|&it| vars[it].1.is_some()));
        bound
    }

    pub(crate) fn has(&self, var: Var) -> bool {
        self.0.contains(var)
    }

    pub(crate) fn add(&mut self, vars: impl IntoIterator<Item = Var>) {
        vars.into_iter().for_each(|it| _ = self.0.insert(it));
    }

    /// Whether a literal needs no more, and no join.
    pub(crate) fn is_ready(&self, literal: &Literal) -> bool {
        match literal {
            Literal::Present(_) => false,
            Literal::Compare(Comparison::Equal, true, left, right) => {
                self.has(*left) || self.has(*right)
            }
            Literal::Apply(_, arguments, _) => arguments.iter().all(|&it| self.has(it)),
            Literal::Aggregate(it) => it.inputs.iter().all(|it| self.has(it.0)),
            Literal::Absent(_) | Literal::Compare(..) => {
                literal.vars().into_iter().all(|it| self.has(it))
            }
        }
    }

    fn slot(&mut self, var: Var) -> Slot {
        if self.0.insert(var) {
            Slot::Set(var)
        } else {
            Slot::Test(var)
        }
    }
}

/// What is left to do of a body.
#[derive(Clone)]
pub(crate) struct Agenda<'a> {
    rule: &'a Rule,
    sizes: &'a Sizes,
    pub(crate) bound: Bound,
    pub(crate) pending: Vec<&'a Literal>,
}

impl<'a> Agenda<'a> {
    pub(crate) fn new(rule: &'a Rule, sizes: &'a Sizes) -> Self {
        Self {
            rule,
            sizes,
            bound: Bound::constants(&rule.vars),
            pending: rule.body.iter().collect(),
        }
    }

    /// Each with its index among the pending.
    pub(crate) fn atoms(&self) -> impl Iterator<Item = (usize, &'a Atom)> {
        self.pending
            .iter()
            .enumerate()
            .filter_map(|(index, it)| match it {
                Literal::Present(atom) => Some((index, atom)),
                _ => None,
            })
    }

    /// The cheapest literal that can go without a join.
    pub(crate) fn take_ready(&mut self) -> Option<&'a Literal> {
        let cost = |literal: &Literal| match literal {
            Literal::Compare(..) => 0,
            Literal::Absent(_) => 1,
            Literal::Apply(..) => 2,
            _ => 3,
        };
        let ready = self
            .pending
            .iter()
            .enumerate()
            .filter(|it| self.bound.is_ready(it.1));
        let index = ready.min_by_key(|it| cost(it.1))?.0;
        Some(self.pending.remove(index))
    }

    pub(crate) fn ready_steps(&mut self) -> Vec<Step> {
        std::iter::from_fn(|| self.take_ready().map(|it| self.step(it))).collect()
    }

    /// All of it as nested loops over whole relations, each time over the one that gives the fewest rows.
    pub(crate) fn loops(&mut self) -> Vec<Step> {
        let mut steps = self.ready_steps();
        let rank = |atom: &Atom, bound: &Bound| {
            let size = self.sizes[atom.relation].as_ref().expect("it is complete");
            let known = atom
                .arguments
                .iter()
                .zip(&size.values)
                .filter(|it| it.0.is_some_and(|var| bound.has(var)));
            known
                .fold(size.rows as f64, |rows, it| rows / it.1)
                .to_bits()
        };
        while let Some((index, _)) = self.atoms().min_by_key(|it| rank(it.1, &self.bound)) {
            let literal = self.pending.remove(index);
            steps.push(self.step(literal));
            steps.extend(self.ready_steps());
        }
        steps
    }

    fn step(&mut self, literal: &'a Literal) -> Step {
        let (ty, bound) = (|var: Var| self.rule.vars[var].0, &mut self.bound);
        match *literal {
            Literal::Compare(Comparison::Equal, true, left, right) if bound.has(left) => {
                Step::Copy(left, bound.slot(right))
            }
            Literal::Compare(Comparison::Equal, true, left, right) => {
                Step::Copy(right, bound.slot(left))
            }
            Literal::Compare(test, holds, left, right) => {
                Step::Compare(test, holds, ty(left), left, right)
            }
            Literal::Apply(function, ref arguments, result) => Step::Apply(
                function,
                ty(arguments[0]),
                arguments.clone(),
                bound.slot(result),
            ),
            Literal::Absent(ref atom) => Step::Absent(Lookup::new(atom, bound)),
            Literal::Present(ref atom) => {
                let lookup = Lookup::new(atom, bound);
                let rest = lookup.rest().filter_map(|(place, column)| {
                    Some((place, bound.slot(atom.arguments[column]?)))
                });
                let slots = rest.collect();
                Step::Each(lookup, slots)
            }
            Literal::Aggregate(ref aggregate) => Step::Fold(self.fold(aggregate).into()),
        }
    }

    fn fold(&mut self, aggregate: &'a Aggregate) -> Fold {
        let mut inside = Self {
            pending: aggregate.body.iter().collect(),
            ..Self::new(self.rule, self.sizes)
        };
        inside.bound.add(aggregate.inputs.iter().map(|it| it.1));
        Fold {
            aggregator: aggregate.aggregator,
            ty: self.rule.vars[aggregate.target].0,
            inputs: aggregate.inputs.clone(),
            body: inside.loops(),
            target: aggregate.target,
            result: self.bound.slot(aggregate.result),
            witnesses: (aggregate
                .witnesses
                .iter()
                .map(|&(outer, inner)| (inner, self.bound.slot(outer))))
            .collect(),
            known: RefCell::default(),
        }
    }
}

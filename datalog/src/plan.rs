//! Chooses the order of a rule's joins, from the sizes of the relations that are complete.

use cranelift_entity::SecondaryMap;

use crate::functions::Comparison;
use crate::rules::{Atom, Literal, RelationId, Rule, Var};
use crate::statistics::Statistics;
use crate::steps::{Agenda, Step};
use crate::values::Word;

/// Part of a relation. Rules that read the same part by the same key share its index.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Scan {
    pub(crate) relation: RelationId,
    pub(crate) constants: Vec<(usize, Word)>,
    /// Columns that must be equal.
    pub(crate) repeats: Vec<(usize, usize)>,
    pub(crate) columns: Vec<usize>,
    /// Whether two rows may become one.
    pub(crate) is_lossy: bool,
}

pub(crate) struct Join {
    pub(crate) scan: Scan,
    /// How many columns the two sides start with in common.
    pub(crate) key: usize,
    /// The variables of its other columns.
    pub(crate) vars: Vec<Var>,
}

pub(crate) struct Stage {
    pub(crate) inputs: Vec<Var>,
    pub(crate) join: Option<Join>,
    pub(crate) steps: Vec<Step>,
    pub(crate) outputs: Vec<Var>,
    /// Whether it drops a variable, and so may repeat a row.
    pub(crate) is_lossy: bool,
}

pub(crate) struct Plan {
    /// A rule with no atom starts from one row.
    pub(crate) first: Option<Scan>,
    pub(crate) stages: Vec<Stage>,
}

pub(crate) type Sizes = SecondaryMap<RelationId, Option<Statistics>>;

/// A guess at the rows of part of a body.
#[derive(Clone)]
struct Estimate<'a> {
    agenda: Agenda<'a>,
    rows: f64,
    values: SecondaryMap<Var, f64>,
    /// The index of each atom among those that were pending.
    order: Vec<usize>,
    cost: f64,
}

struct Planner<'a> {
    rule: &'a Rule,
    sizes: &'a Sizes,
    /// The number of values that a column of an incomplete relation is taken to have.
    domain: f64,
}

impl<'a> Planner<'a> {
    /// The rows after joining an atom, and then whether it shares nothing with them.
    fn joined(&self, so_far: &Estimate, atom: &Atom) -> (f64, bool) {
        const GROWTH: f64 = 30.;
        let size = self.sizes[atom.relation].as_ref();
        let mut rows = size.map_or(
            self.domain * GROWTH.powi(atom.arguments.len() as i32 - 1),
            |it| it.rows as f64,
        );
        let (mut shares, mut fraction) = (false, 1.);
        for (column, var) in atom.arguments.iter().enumerate() {
            let values = size.map_or(self.domain, |it| it.values[column]);
            match var.filter(|&it| so_far.agenda.bound.has(it)) {
                Some(var) if self.rule.vars[var].1.is_some() => rows /= values,
                Some(var) => (shares, fraction) = (true, fraction / values.max(so_far.values[var])),
                None => {}
            }
        }
        // Columns are seldom independent, so a key is taken to have no more values than the larger side has rows.
        (
            so_far.rows * rows * fraction.max(1. / rows.max(so_far.rows).max(1.)),
            !shares && rows > 1.,
        )
    }

    fn extend(&self, estimate: &mut Estimate<'a>, index: usize) {
        let literal = estimate.agenda.pending.remove(index);
        if let Literal::Present(atom) = literal {
            estimate.rows = self.joined(estimate, atom).0.max(1.);
            for (column, var) in atom
                .arguments
                .iter()
                .enumerate()
                .filter_map(|it| Some((it.0, (*it.1)?)))
            {
                let values = self.sizes[atom.relation]
                    .as_ref()
                    .map_or(self.domain, |it| it.values[column]);
                let before = if estimate.agenda.bound.has(var) {
                    estimate.values[var]
                } else {
                    f64::MAX
                };
                estimate.values[var] = values.min(before).min(estimate.rows);
            }
        }
        estimate.agenda.bound.add(literal.vars());
        while let Some(literal) = estimate.agenda.take_ready() {
            let (known, new): (Vec<_>, Vec<_>) = literal
                .vars()
                .into_iter()
                .partition(|&it| estimate.agenda.bound.has(it));
            let values = known
                .iter()
                .map(|&it| estimate.values[it])
                .fold(1., f64::max);
            new.iter().for_each(|&it| estimate.values[it] = values);
            estimate.rows *= match literal {
                _ if !new.is_empty() => 1.,
                Literal::Compare(Comparison::Equal, true, ..) => 1. / values,
                Literal::Compare(Comparison::Equal, false, ..) => 1.,
                _ => 0.5,
            };
            estimate.agenda.bound.add(new);
        }
        estimate.order.push(index);
        estimate.cost += estimate.rows;
    }

    /// From each first atom, it takes the smallest join each time, and a product only when there is no other.
    fn order(&self, agenda: &Agenda<'a>) -> Vec<usize> {
        const MOST_TRIES: usize = 16;
        let start = Estimate {
            agenda: agenda.clone(),
            rows: 1.,
            values: SecondaryMap::new(),
            order: Vec::new(),
            cost: 0.,
        };
        let mut firsts: Vec<_> = agenda
            .atoms()
            .map(|(index, atom)| (self.joined(&start, atom).0, index))
            .collect();
        firsts.sort_by(|a, b| a.0.total_cmp(&b.0));
        let tries = firsts.into_iter().take(MOST_TRIES).map(|(_, first)| {
            let (mut estimate, mut next) = (start.clone(), Some(first));
            while let Some(index) = next {
                self.extend(&mut estimate, index);
                let options = estimate
                    .agenda
                    .atoms()
                    .map(|(index, atom)| (self.joined(&estimate, atom), index));
                next = options
                    .min_by(|(a, _), (b, _)| a.1.cmp(&b.1).then(a.0.total_cmp(&b.0)))
                    .map(|it| it.1);
            }
            // The first atom costs the same wherever it is, and the last join's rows in any order.
            estimate.cost -= estimate.rows;
            estimate
        });
        tries
            .min_by(|a, b| a.cost.total_cmp(&b.cost))
            .map(|it| it.order)
            .unwrap_or_default()
    }
}

impl Scan {
    fn new(rule: &Rule, atom: &Atom, vars: &[Var]) -> Self {
        let first = |var| atom.arguments.iter().position(|&it| it == Some(var));
        let (mut constants, mut repeats) = (Vec::new(), Vec::new());
        for (column, var) in atom
            .arguments
            .iter()
            .enumerate()
            .filter_map(|it| Some((it.0, (*it.1)?)))
        {
            match rule.vars[var].1 {
                Some(word) => constants.push((column, word)),
                None => {
                    repeats.extend(first(var).filter(|&it| it != column).map(|it| (it, column)))
                }
            }
        }
        let columns: Vec<_> = vars.iter().filter_map(|&it| first(it)).collect();
        let is_lossy = columns.len() + constants.len() + repeats.len() < atom.arguments.len();
        Self {
            relation: atom.relation,
            constants,
            repeats,
            columns,
            is_lossy,
        }
    }
}

fn filled(mut vars: Vec<Var>) -> Vec<Var> {
    vars.extend(vars.is_empty().then_some(Var::FILLER));
    vars
}

pub(crate) fn plan(rule: &Rule, sizes: &Sizes, domain: f64) -> Plan {
    let mut agenda = Agenda::new(rule, sizes);
    let order = Planner {
        rule,
        sizes,
        domain,
    }
    .order(&agenda);
    let varying = |all: Vec<Var>| {
        rule.vars
            .keys()
            .filter(|it| rule.vars[*it].1.is_none() && all.contains(it))
            .collect::<Vec<_>>()
    };
    let needed = |agenda: &Agenda| {
        varying(
            agenda
                .pending
                .iter()
                .flat_map(|it| it.vars())
                .chain(rule.head.clone())
                .collect(),
        )
    };
    let mut plan = Plan {
        first: None,
        stages: Vec::new(),
    };
    let mut first = None;
    for index in order {
        let before = needed(&agenda);
        let literal @ Literal::Present(atom) = agenda.pending.remove(index) else {
            unreachable!("only atoms are ordered")
        };
        let after = needed(&agenda);
        let (key, mut vars): (Vec<_>, Vec<_>) = varying(literal.vars())
            .into_iter()
            .partition(|&it| agenda.bound.has(it));
        vars.retain(|it| after.contains(it));
        let carried = before
            .into_iter()
            .filter(|it| agenda.bound.has(*it) && !key.contains(it));
        let inputs = filled(key.iter().copied().chain(carried).collect());
        agenda.bound.add(literal.vars());
        let steps = agenda.ready_steps();
        let kept = needed(&agenda);
        let is_lossy = inputs
            .iter()
            .chain(&after)
            .any(|it| agenda.bound.has(*it) && !kept.contains(it));
        let Some(last) = plan.stages.last_mut() else {
            first = Some(atom);
            plan.stages.push(Stage {
                inputs: vars,
                join: None,
                steps,
                outputs: Vec::new(),
                is_lossy,
            });
            continue;
        };
        last.outputs = inputs.clone();
        let join = Join {
            scan: Scan::new(rule, atom, &[&key[..], &vars].concat()),
            key: key.len(),
            vars,
        };
        plan.stages.push(Stage {
            inputs,
            join: Some(join),
            steps,
            outputs: Vec::new(),
            is_lossy,
        });
    }
    if plan.stages.is_empty() {
        plan.stages.push(Stage {
            inputs: Vec::new(),
            join: None,
            steps: agenda.ready_steps(),
            outputs: Vec::new(),
            is_lossy: false,
        });
    }
    if plan.stages.len() > 1 && plan.stages[0].steps.is_empty() {
        plan.stages.remove(0);
    }
    plan.first = first.map(|atom| {
        let vars = plan.stages[0]
            .inputs
            .iter()
            .copied()
            .filter(|&it| it != Var::FILLER);
        Scan::new(rule, atom, &vars.collect::<Vec<_>>())
    });
    plan.stages[0].inputs = filled(std::mem::take(&mut plan.stages[0].inputs));
    let last = plan.stages.last_mut().expect("there is one");
    (last.outputs, last.is_lossy) = (rule.head.clone(), false);
    plan
}

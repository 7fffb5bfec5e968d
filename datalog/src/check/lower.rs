//! Makes a flat rule of each alternative of a clause.

use hashbrown::{HashMap, HashSet};

use super::variables::{Origin, Variables};
use super::{Checked, Checker};
use crate::functions::{self, Aggregator, Comparison, Function, Signature, Types};
use crate::rules::{Aggregate, Atom, Literal, Rule, Var};
use crate::steps::Bound;
use crate::syntax::{self, Formula, Position, Term, TermKind};
use crate::{Problem, Type};

const MOST_ALTERNATIVES: usize = 1024;
/// Running a rule recurses on its steps.
const MOST_LITERALS: usize = 500;

/// Literals, each with whether it must hold or fail.
type Conjunction<'a> = Vec<(&'a syntax::Literal, bool)>;

fn alternatives(formula: &Formula, holds: bool) -> Option<Vec<Conjunction<'_>>> {
    let (parts, needs_all) = match formula {
        Formula::Literal(literal) => return Some(vec![vec![(literal, holds)]]),
        Formula::Not(inner) => return alternatives(inner, !holds),
        Formula::All(parts) => (parts, holds),
        Formula::Any(parts) => (parts, !holds),
    };
    let mut all = Vec::from_iter(needs_all.then(Vec::new));
    for part in parts {
        let part = alternatives(part, holds)?;
        if !needs_all {
            all.extend(part);
        } else {
            let pairs = all
                .iter()
                .flat_map(|left| part.iter().map(|right| [&left[..], right].concat()));
            all = pairs.take(MOST_ALTERNATIVES + 1).collect();
        }
        if all.len() > MOST_ALTERNATIVES || all.iter().any(|it| it.len() > MOST_LITERALS) {
            return None;
        }
    }
    Some(all)
}

/// The names in some terms, but not in their aggregates.
fn names<'a>(
    body: &Conjunction<'a>,
    others: impl IntoIterator<Item = &'a Term>,
) -> HashSet<&'a str> {
    let mut pending = Vec::from_iter(others);
    for (literal, _) in body {
        match literal {
            syntax::Literal::Atom(atom) => pending.extend(&atom.arguments),
            syntax::Literal::Compare(_, left, right) => pending.extend([left, right]),
        }
    }
    let mut names = HashSet::new();
    while let Some(term) = pending.pop() {
        match &term.kind {
            TermKind::Variable(name) => _ = names.insert(&**name),
            TermKind::Apply(_, arguments) => pending.extend(arguments),
            TermKind::Cast(inner, _) => pending.push(inner),
            _ => {}
        }
    }
    names
}

/// The body of a rule or of an aggregate.
#[derive(Default)]
struct Scope<'a> {
    names: HashSet<&'a str>,
    /// Those that are said to equal an aggregate.
    results: HashSet<&'a str>,
    /// As in Soufflé, the variable that an aggregate ranges over is its own, even if its result has that name.
    own: HashSet<&'a str>,
    vars: HashMap<&'a str, Var>,
    inputs: Vec<(Var, Var)>,
    body: Vec<Literal>,
}

impl<'a> Scope<'a> {
    fn new(body: &Conjunction<'a>, others: impl IntoIterator<Item = &'a Term>) -> Self {
        let sides = body.iter().filter_map(|it| match it {
            (syntax::Literal::Compare(Comparison::Equal, left, right), true) => Some([left, right]),
            _ => None,
        });
        let results = sides.filter_map(|[left, right]| match (&left.kind, &right.kind) {
            (TermKind::Variable(name), TermKind::Aggregate(..))
            | (TermKind::Aggregate(..), TermKind::Variable(name)) => Some(&**name),
            _ => None,
        });
        Self {
            names: names(body, others),
            results: results.collect(),
            ..Self::default()
        }
    }
}

struct Lowering<'a, 'b> {
    checker: &'a mut Checker<'b>,
    vars: Variables<'a>,
    scopes: Vec<Scope<'a>>,
    literals: usize,
}

impl Checker<'_> {
    pub(super) fn clause(&mut self, head: &syntax::Atom, body: &Formula) -> Checked<()> {
        let at = head.relation.at;
        for body in alternatives(body, true).ok_or((at, Problem::TooLarge))? {
            let scope = Scope::new(&body, &head.arguments);
            let mut lowering = Lowering {
                checker: self,
                vars: Variables::default(),
                scopes: vec![scope],
                literals: 0,
            };
            lowering
                .vars
                .add(Origin::Constant("0"), at, Types::of(Type::Number));
            let rule = lowering.rule(head, &body)?;
            if rule.body.is_empty() {
                let row = rule.head.iter().filter_map(|&it| rule.vars[it].1).collect();
                self.program.facts.push((rule.relation, row));
            } else {
                self.program.rules.push(rule);
            }
        }
        Ok(())
    }
}

impl<'a> Lowering<'a, '_> {
    fn rule(mut self, written: &'a syntax::Atom, body: &Conjunction<'a>) -> Checked<Rule> {
        self.conjunction(body)?;
        let Atom {
            relation,
            arguments,
            at,
        } = self.atom(written)?;
        let mut head = Vec::new();
        for (index, var) in arguments.into_iter().enumerate() {
            head.push(
                var.ok_or_else(|| (written.arguments[index].at, Problem::Unbound("_".into())))?,
            );
        }
        if self.literals > MOST_LITERALS {
            return Err((at, Problem::TooLarge));
        }
        let vars = self.vars.settle(&mut self.checker.program.symbols)?;
        let mut body = self.scopes.remove(0).body;
        let mut bound = Bound::constants(&vars);
        ground(&mut body, &mut bound);
        let is_named = |var| matches!(self.vars.0[var].origin, Origin::Named(_));
        if let Some(var) = vars
            .keys()
            .filter(|&it| !bound.has(it))
            .min_by_key(|&it| !is_named(it))
        {
            let name = if let Origin::Named(name) = self.vars.0[var].origin {
                name
            } else {
                "_"
            };
            return Err((self.vars.0[var].at, Problem::Unbound(name.into())));
        }
        Ok(Rule {
            relation,
            head,
            body,
            vars,
            at,
        })
    }

    fn push(&mut self, literal: Literal) {
        self.literals += 1;
        self.scopes
            .last_mut()
            .expect("the rule has one")
            .body
            .push(literal);
    }

    fn conjunction(&mut self, body: &Conjunction<'a>) -> Checked<()> {
        // Atoms go first, so that an error in a type is found where it is used and not where it is declared.
        for &(literal, holds) in body {
            if let syntax::Literal::Atom(atom) = literal {
                let atom = self.atom(atom)?;
                self.push(if holds {
                    Literal::Present(atom)
                } else {
                    Literal::Absent(atom)
                });
            }
        }
        for &(literal, holds) in body {
            if let syntax::Literal::Compare(test, left, right) = literal {
                self.comparison(*test, holds, left, right)?;
            }
        }
        Ok(())
    }

    fn comparison(
        &mut self,
        test: Comparison,
        holds: bool,
        left: &'a Term,
        right: &'a Term,
    ) -> Checked<()> {
        let (first, second) = (self.term(left)?, self.term(right)?);
        if matches!(test, Comparison::Matches | Comparison::Within) {
            self.vars
                .restrict(first, Types::of(Type::Symbol), left.at)?;
        }
        if let (Comparison::Matches, TermKind::Constant(_, text)) = (test, &left.kind) {
            functions::pattern(text)
                .map_err(|cause| (left.at, Problem::Pattern(cause.to_string())))?;
        }
        self.vars.unify(first, second, right.at)?;
        self.push(match test {
            Comparison::Unequal => Literal::Compare(Comparison::Equal, !holds, first, second),
            _ => Literal::Compare(test, holds, first, second),
        });
        Ok(())
    }

    fn atom(&mut self, atom: &'a syntax::Atom) -> Checked<Atom> {
        let (relation, at) = (self.checker.relation(&atom.relation)?, atom.relation.at);
        (self.checker.program.relations[relation].check_arity(atom.arguments.len()))
            .map_err(|it| (at, it))?;
        let mut arguments = Vec::from_iter(atom.arguments.is_empty().then_some(Some(Var::FILLER)));
        for (index, term) in atom.arguments.iter().enumerate() {
            let var = (!matches!(term.kind, TermKind::Wildcard))
                .then(|| self.term(term))
                .transpose()?;
            if let Some(var) = var {
                self.vars.declare(
                    var,
                    self.checker.columns[relation][index],
                    &self.checker.types,
                    term.at,
                )?;
            }
            arguments.push(var);
        }
        Ok(Atom {
            relation,
            arguments,
            at,
        })
    }

    /// The variable of a name in the scope at some depth.
    fn variable(&mut self, name: &'a str, at: Position, depth: usize) -> Checked<Var> {
        if let Some(&var) = self.scopes[depth].vars.get(name) {
            return Ok(var);
        }
        let var = self.vars.add(Origin::Named(name), at, Types::ANY);
        self.scopes[depth].vars.insert(name, var);
        if !self.scopes[depth].own.contains(name)
            && self.scopes[..depth]
                .iter()
                .any(|it| it.names.contains(name))
        {
            let outer = self.variable(name, at, depth - 1)?;
            self.vars.unify(var, outer, at)?;
            self.scopes[depth].inputs.push((outer, var));
        }
        Ok(var)
    }

    fn term(&mut self, term: &'a Term) -> Checked<Var> {
        let at = term.at;
        match &term.kind {
            TermKind::Wildcard => Ok(self.vars.add(Origin::Named("_"), at, Types::ANY)),
            TermKind::Variable(name) => self.variable(name, at, self.scopes.len() - 1),
            TermKind::Constant(ty, text) => Ok(self.vars.add(
                Origin::Constant(text),
                at,
                ty.map_or(Types::NUMERIC, Types::of),
            )),
            TermKind::Apply(name, arguments) => self.application(name, arguments, at),
            TermKind::Aggregate(aggregator, target, body) => {
                self.aggregate(*aggregator, target.as_deref(), body, at)
            }
            TermKind::Cast(inner, ty) => {
                let (inner, ty) = (self.term(inner)?, self.checker.types.find(ty)?);
                let result = self.vars.add(Origin::Computed, at, Types::ANY);
                self.vars.declare(result, ty, &self.checker.types, at)?;
                // Between types of numbers, it keeps the bits.
                match self.checker.types.base(ty) {
                    Type::Symbol => self.vars.unify(result, inner, at)?,
                    _ => self.vars.restrict(inner, Types::NUMERIC, at)?,
                }
                self.push(Literal::Compare(Comparison::Equal, true, result, inner));
                Ok(result)
            }
        }
    }

    fn application(&mut self, name: &str, arguments: &'a [Term], at: Position) -> Checked<Var> {
        let unknown = || {
            (
                at,
                Problem::unknown("function", name, Function::NAMES.into_iter()),
            )
        };
        let function = Function::named(name, arguments.len()).ok_or_else(unknown)?;
        let signature = (function.signature(arguments.len()))
            .map_err(|it| (at, Problem::Arguments(name.into(), it)))?;
        let types = match signature {
            Signature::Uniform(types) => types,
            Signature::Fixed(_, ty) | Signature::AnyTo(ty) => Types::of(ty),
        };
        let (result, mut vars) = (self.vars.add(Origin::Computed, at, types), Vec::new());
        for (index, argument) in arguments.iter().enumerate() {
            vars.push(self.term(argument)?);
            match signature {
                Signature::Uniform(_) => self.vars.unify(result, vars[index], argument.at)?,
                Signature::Fixed(types, _) => {
                    self.vars
                        .restrict(vars[index], Types::of(types[index]), argument.at)?
                }
                Signature::AnyTo(_) => {}
            }
        }
        self.push(Literal::Apply(function, vars, result));
        Ok(result)
    }

    fn aggregate(
        &mut self,
        aggregator: Aggregator,
        target: Option<&'a Term>,
        body: &'a Formula,
        at: Position,
    ) -> Checked<Var> {
        let Some([body]) = alternatives(body, true).and_then(|it| <[_; 1]>::try_from(it).ok())
        else {
            return Err((
                at,
                Problem::Unsupported("a disjunction inside an aggregate".into()),
            ));
        };
        let mut scope = Scope::new(&body, target);
        scope.own = names(&Vec::new(), target);
        let (inside, outer) = (names(&body, None), &self.scopes[self.scopes.len() - 1]);
        let is_plain = target.is_some_and(|it| matches!(it.kind, TermKind::Variable(_)));
        scope
            .own
            .retain(|it| inside.contains(it) && (is_plain || outer.results.contains(it)));
        self.scopes.push(scope);
        self.conjunction(&body)?;
        let target = target.map_or(Ok(Var::FILLER), |it| self.term(it))?;
        let Scope { inputs, body, .. } = self.scopes.pop().expect("it was pushed");
        let result = self.vars.add(Origin::Computed, at, Types::ANY);
        if matches!(aggregator, Aggregator::Sum | Aggregator::Mean) {
            self.vars.restrict(target, Types::NUMERIC, at)?;
        }
        match aggregator {
            Aggregator::Mean => self.vars.restrict(result, Types::of(Type::Float), at)?,
            _ => self.vars.unify(result, target, at)?,
        }
        self.push(Literal::Aggregate(Aggregate {
            aggregator,
            target,
            body,
            inputs,
            witnesses: Vec::new(),
            result,
        }));
        Ok(result)
    }
}

/// Binds all that a body can. What only a `min` or `max` can bind becomes its witness.
fn ground(body: &mut [Literal], bound: &mut Bound) {
    let mut pending: Vec<_> = body.iter_mut().collect();
    loop {
        let can_witness = |it: &&mut Literal| match &**it {
            Literal::Aggregate(it)
                if matches!(it.aggregator, Aggregator::Min | Aggregator::Max) =>
            {
                let is_in_atom = |var| {
                    it.body
                        .iter()
                        .any(|it| matches!(it, Literal::Present(_)) && it.vars().contains(&var))
                };
                it.inputs
                    .iter()
                    .all(|&(outer, inner)| bound.has(outer) || is_in_atom(inner))
            }
            _ => false,
        };
        let ready = pending
            .iter()
            .position(|it| matches!(it, Literal::Present(_)) || bound.is_ready(it));
        let Some(next) = ready.or_else(|| pending.iter().position(can_witness)) else {
            return;
        };
        let literal = pending.remove(next);
        if let Literal::Aggregate(it) = literal {
            it.witnesses = it.inputs.extract_if(.., |it| !bound.has(it.0)).collect();
            bound.add(it.inputs.iter().map(|it| it.1));
            ground(&mut it.body, bound);
        }
        bound.add(literal.vars());
    }
}

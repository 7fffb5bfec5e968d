//! Finds a derivation after the run. A tuple follows from those of earlier rounds, so none has to be recorded.

use std::cmp::Ordering;
use std::fmt;

use indexmap::IndexSet;

use crate::evaluate::{Evaluator, Registers, registers};
use crate::functions::order;
use crate::rules::{Atom, Literal, RelationId, Rule, Var};
use crate::steps::{Agenda, Bound};
use crate::syntax::{Sources, TermKind};
use crate::tables::Lookup;
use crate::values::Word;
use crate::{Answer, Error, Place, Problem, Type, Value};

/// How a fact follows from those that were given. It prints as a tree.
#[derive(Debug)]
#[non_exhaustive]
pub struct Derivation<'a> {
    /// The first is that of the fact. Each tuple has only one.
    pub inferences: Vec<Inference<'a>>,
}

/// Why one tuple holds.
#[derive(Debug)]
#[non_exhaustive]
pub struct Inference<'a> {
    /// Its relation.
    pub relation: &'a str,
    /// Its values.
    pub row: Vec<Value<'a>>,
    /// The rule that gives it, unless it was given.
    pub rule: Option<Place>,
    /// The inference of each positive atom of that rule, as they are written.
    pub premises: Vec<usize>,
    /// Each negated atom, as text.
    pub absences: Vec<String>,
}

type Tuple = (RelationId, Vec<Word>);

fn text(relation: &str, cells: impl Iterator<Item = String>) -> String {
    format!("{relation}({})", cells.collect::<Vec<_>>().join(", "))
}

impl Inference<'_> {
    /// As a rule would write it.
    pub fn fact(&self) -> String {
        text(self.relation, self.row.iter().map(|it| it.quoted()))
    }
}

impl fmt::Display for Derivation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        /// Past this, the depth is a number, so that a long chain does not take quadratic space.
        const DEEPEST: usize = 24;
        let margin = |depth: usize| match depth > DEEPEST {
            true => format!("{}[{depth}] ", "  ".repeat(DEEPEST)),
            false => "  ".repeat(depth),
        };
        let (mut shown, mut pending) = (vec![false; self.inferences.len()], vec![(0, 0)]);
        while let Some((index, depth)) = pending.pop() {
            let inference = &self.inferences[index];
            write!(f, "{}{}", margin(depth), inference.fact())?;
            match &inference.rule {
                None => writeln!(f, "  // given")?,
                Some(_) if std::mem::replace(&mut shown[index], true) => {
                    writeln!(f, "  // as above")?
                }
                Some(place) => {
                    writeln!(f, "  // {place}")?;
                    inference
                        .absences
                        .iter()
                        .try_for_each(|it| writeln!(f, "{}!{it}", margin(depth + 1)))?;
                    pending.extend(inference.premises.iter().rev().map(|&it| (it, depth + 1)));
                }
            }
        }
        Ok(())
    }
}

/// A rule's premises, and the values of its variables.
struct Instance {
    /// The latest round among the premises in the conclusion's stratum.
    round: Word,
    premises: Vec<Tuple>,
    registers: Registers,
}

impl Answer {
    /// A derivation of a fact that is written as in a rule, such as `path("a", 3)`. It needs [`Options::explains`](crate::Options).
    pub fn explain_text(&self, fact: &str) -> Result<Derivation<'_>, Error> {
        let mut sources = Sources::default();
        let atom = sources.parse_fact(fact)?;
        let relation =
            &self.shared.program.relations[self.shared.program.find(&atom.relation.text)?];
        (relation.check_arity(atom.arguments.len()))
            .map_err(|it| sources.error((atom.relation.at, it)))?;
        let mut row = Vec::new();
        for (term, wanted) in atom.arguments.iter().zip(relation.types()) {
            let fault = |problem| sources.error((term.at, problem));
            let (ty, text) = match &term.kind {
                TermKind::Constant(None, text) if wanted == Type::Symbol => (Type::Number, text),
                TermKind::Constant(ty, text) => (ty.unwrap_or(wanted), text),
                _ => {
                    return Err(fault(Problem::Expected(
                        "a number or a string in quotes",
                        "something else".into(),
                    )));
                }
            };
            row.push(
                ty.parse(text)
                    .ok_or_else(|| fault(Problem::Number(text.clone(), ty)))?,
            );
        }
        self.explain(&relation.name, &row, |_| true)
    }

    /// The same for a tuple. It has the fewest rounds that any has, and does not depend on the threads.
    /// The tuples of a relation that `is_followed` refuses are taken as given.
    pub fn explain(
        &self,
        relation: &str,
        row: &[Value],
        is_followed: impl Fn(&str) -> bool,
    ) -> Result<Derivation<'_>, Error> {
        let (program, symbols) = (&self.shared.program, &self.shared.symbols.given);
        let id = program.find(relation)?;
        program.relations[id].check(row).map_err(Error::Request)?;
        if !self.shared.options.explains || self.shared.options.process != 0 {
            return Err(Error::Request(Problem::NotKept(relation.into())));
        }
        let word = |value: &Value| match *value {
            Value::Symbol(text) => symbols.0.get_index_of(text).map(|it| it as Word),
            number => number.bits().ok(),
        };
        let words = row
            .iter()
            .map(word)
            .chain(row.is_empty().then_some(Some(0)))
            .collect::<Option<_>>();
        let Some(fact) = words
            .map(|it| (id, it))
            .filter(|it| self.round(it).is_some())
        else {
            return Err(Error::Request(Problem::False(text(
                relation,
                row.iter().map(|it| it.quoted()),
            ))));
        };
        let (mut tuples, mut inferences) = (IndexSet::from([fact]), Vec::new());
        while let Some(tuple) = tuples.get_index(inferences.len()).cloned() {
            let relation = &program.relations[tuple.0];
            let row = relation
                .types()
                .zip(&tuple.1)
                .map(|(ty, &it)| symbols.value(ty, it))
                .collect();
            let mut inference = Inference {
                relation: &relation.name,
                row,
                rule: None,
                premises: Vec::new(),
                absences: Vec::new(),
            };
            if let Some((rule, instance)) = is_followed(&relation.name)
                .then(|| self.derive(&tuple))
                .flatten()
            {
                inference.rule = Some(program.sources.place(rule.at));
                inference.absences = self.absences(rule, &instance.registers);
                inference.premises.extend(
                    instance
                        .premises
                        .into_iter()
                        .map(|it| tuples.insert_full(it).0),
                );
            }
            inferences.push(inference);
        }
        Ok(Derivation { inferences })
    }

    fn round(&self, (relation, row): &Tuple) -> Option<Word> {
        let registers: Registers = row.iter().copied().collect();
        let atom = Atom {
            relation: *relation,
            arguments: registers.keys().map(Some).collect(),
            at: Default::default(),
        };
        let bound = Bound::constants(&row.iter().map(|&it| (Type::Number, Some(it))).collect());
        Lookup::new(&atom, &bound)
            .find(&self.shared.tables, &registers)
            .next()?
            .last()
            .copied()
    }

    fn derive(&self, tuple: &Tuple) -> Option<(&Rule, Instance)> {
        let (program, round) = (
            &self.shared.program,
            self.round(tuple).filter(|&it| it > 0)?,
        );
        let stratum = program
            .strata
            .iter()
            .find(|it| it.relations.contains(&tuple.0))?;
        let mut rules = stratum
            .rules
            .iter()
            .map(|&it| &program.rules[it])
            .filter(|it| it.relation == tuple.0);
        rules.find_map(|rule| {
            Some((
                rule,
                self.instance(rule, &tuple.1, &stratum.relations)
                    .filter(|it| it.round < round)?,
            ))
        })
    }

    /// The least way in which a rule gives a row.
    fn instance(&self, rule: &Rule, row: &[Word], stratum: &[RelationId]) -> Option<Instance> {
        let (mut registers, mut agenda) = (registers(rule), Agenda::new(rule, &self.sizes));
        for (&var, &word) in rule.head.iter().zip(row) {
            if agenda.bound.has(var) && registers[var] != word {
                return None;
            }
            registers[var] = word;
            agenda.bound.add([var]);
        }
        let atoms: Vec<_> = agenda.atoms().map(|it| it.1).collect();
        let steps = agenda.loops();
        let lookups: Vec<_> = atoms
            .iter()
            .map(|it| (it.relation, Lookup::new(it, &agenda.bound)))
            .collect();
        let mut best: Option<Instance> = None;
        Evaluator::new(self.shared.clone()).run(&steps, &mut registers, &mut |registers| {
            // An atom with a wildcard may still have several rows.
            let premises = lookups.iter().filter_map(|(relation, lookup)| {
                let round = |row: &[Word]| {
                    if stratum.contains(relation) {
                        row[row.len() - 1]
                    } else {
                        0
                    }
                };
                let found = lookup
                    .find(&self.shared.tables, registers)
                    .map(|it| (round(it), (*relation, lookup.restore(it))));
                found.min_by(|a, b| a.0.cmp(&b.0).then_with(|| self.order(&a.1, &b.1)))
            });
            let (rounds, premises): (Vec<_>, Vec<_>) = premises.unzip();
            let round = rounds.into_iter().max().unwrap_or(0);
            let by_values = |best: &Instance| {
                premises
                    .iter()
                    .zip(&best.premises)
                    .map(|(a, b)| self.order(a, b))
                    .fold(Ordering::Equal, Ordering::then)
            };
            if best
                .as_ref()
                .is_none_or(|best| round.cmp(&best.round).then_with(|| by_values(best)).is_lt())
            {
                best = Some(Instance {
                    round,
                    premises,
                    registers: registers.clone(),
                });
            }
        });
        best
    }

    fn order(&self, a: &Tuple, b: &Tuple) -> Ordering {
        let mut cells = self.shared.program.relations[a.0]
            .types()
            .zip(a.1.iter().zip(&b.1));
        cells
            .find(|it| it.1.0 != it.1.1)
            .map_or(Ordering::Equal, |(ty, (&a, &b))| {
                order(ty, a, b, &self.shared.symbols)
            })
    }

    fn absences(&self, rule: &Rule, registers: &Registers) -> Vec<String> {
        let cell = |var: &Option<Var>| {
            var.map_or("_".into(), |it| {
                self.shared
                    .symbols
                    .given
                    .value(rule.vars[it].0, registers[it])
                    .quoted()
            })
        };
        let absent = rule.body.iter().filter_map(|literal| {
            let Literal::Absent(atom) = literal else {
                return None;
            };
            let relation = &self.shared.program.relations[atom.relation];
            Some(text(
                &relation.name,
                atom.arguments.iter().take(relation.columns.len()).map(cell),
            ))
        });
        absent.collect()
    }
}

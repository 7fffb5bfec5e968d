//! What a run found.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::plan::Sizes;
use crate::rows::Sorted;
use crate::run::{Audience, Meter, Shared};
use crate::values::{Interner, Word};
use crate::{Error, Place, Problem, Relation, Type, Value};

/// The relations that rules gave.
pub struct Answer {
    pub(crate) shared: Arc<Shared>,
    pub(crate) sizes: Sizes,
}

/// The tuples of a relation, in the order of their values.
pub struct Rows<'a> {
    relation: &'a Relation,
    symbols: &'a Interner,
    words: Vec<Word>,
}

/// The work of this process on a rule, or on keeping a relation free of repeats.
#[derive(Debug)]
#[non_exhaustive]
pub struct Cost {
    /// The relation, or that of the rule's head.
    pub relation: String,
    /// Where the rule is, if it is one.
    pub rule: Option<Place>,
    /// What all threads spent.
    pub time: Duration,
    /// A relation's tuples, or all that a rule's joins made, with their repeats.
    pub tuples: u64,
}

impl<'a> Rows<'a> {
    /// How many there are.
    pub fn len(&self) -> usize {
        self.words.len() / self.relation.width()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// The values of each.
    pub fn iter(&self) -> impl Iterator<Item = impl Iterator<Item = Value<'a>>> {
        let rows = self.words.chunks_exact(self.relation.width());
        rows.map(|row| {
            self.relation
                .types()
                .zip(row)
                .map(|(ty, &word)| self.symbols.value(ty, word))
        })
    }
}

impl Answer {
    /// Those of an output.
    pub fn rows(&self, relation: &str) -> Result<Rows<'_>, Error> {
        let (id, symbols) = (
            self.shared.program.find(relation)?,
            &self.shared.symbols.given,
        );
        if self.shared.audiences[id] == Audience::Nobody || self.shared.options.process != 0 {
            return Err(Error::Request(Problem::NotKept(relation.into())));
        }
        let relation = &self.shared.program.relations[id];
        let width = relation.width();
        let mut words = Vec::new();
        self.shared
            .tables
            .chunks(id)
            .iter()
            .for_each(|it| words.extend(&it.words));

        // Each word is changed for one in the order of the values, and back once they are sorted.
        let cells = |column| (column..words.len()).step_by(width);
        let (mut ranks, mut texts) = (Vec::new(), Vec::new());
        for (column, _) in relation
            .types()
            .enumerate()
            .filter(|it| it.1 == Type::Symbol)
        {
            ranks.resize(symbols.0.len(), 0);
            texts.extend(
                cells(column)
                    .map(|it| words[it])
                    .filter(|&it| std::mem::replace(&mut ranks[it as usize], 1) == 0),
            );
        }
        texts.sort_unstable_by_key(|&it| &symbols.0[it as usize]);
        (0..)
            .zip(&texts)
            .for_each(|(rank, &it)| ranks[it as usize] = rank);
        let change = |words: &mut [Word], how: &dyn Fn(Type, Word) -> Word| {
            for row in words.chunks_exact_mut(width) {
                row.iter_mut()
                    .zip(relation.types())
                    .for_each(|(word, ty)| *word = how(ty, *word));
            }
        };
        change(&mut words, &|ty, it| {
            if ty == Type::Symbol {
                ranks[it as usize]
            } else {
                ty.ordered(it)
            }
        });
        let mut words = Sorted::new(words, width, width).words;
        change(&mut words, &|ty, it| match ty {
            Type::Symbol => texts[it as usize],
            Type::Float if it >> 31 == 0 => !it,
            Type::Float => Type::Number.ordered(it),
            _ => ty.ordered(it),
        });
        Ok(Rows {
            relation,
            symbols,
            words,
        })
    }

    /// How many tuples an output has, or a relation with `.printsize`.
    pub fn size(&self, relation: &str) -> Result<u64, Error> {
        let size = self.sizes[self.shared.program.find(relation)?].as_ref();
        size.map(|it| it.rows)
            .ok_or_else(|| Error::Request(Problem::NotKept(relation.into())))
    }

    /// That of each rule and relation that was run, in the order of the source. A clause's alternatives count as one.
    pub fn costs(&self) -> Vec<Cost> {
        let program = &self.shared.program;
        let cost = |relation, rule, meters: &mut dyn Iterator<Item = &Meter>| {
            let (nanoseconds, tuples) = meters.fold((0, 0), |sum, it| {
                (
                    sum.0 + it.nanoseconds.load(Relaxed),
                    sum.1 + it.tuples.load(Relaxed),
                )
            });
            Cost {
                relation: program.relations[relation].name.clone(),
                rule,
                time: Duration::from_nanos(nanoseconds),
                tuples,
            }
        };
        let rules: Vec<_> = program
            .rules
            .iter()
            .filter(|it| self.sizes[it.1.relation].is_some())
            .collect();
        let clauses =
            rules.chunk_by(|a, b| (a.1.at.source, a.1.at.offset) == (b.1.at.source, b.1.at.offset));
        let clauses = clauses.map(|all| {
            let place = program.sources.place(all[0].1.at);
            cost(
                all[0].1.relation,
                Some(place),
                &mut all.iter().map(|it| &self.shared.rule_meters[it.0]),
            )
        });
        let relations = self
            .shared
            .relation_meters
            .iter()
            .filter(|it| self.sizes[it.0].is_some());
        clauses
            .chain(relations.map(|(id, meter)| cost(id, None, &mut [meter].into_iter())))
            .collect()
    }
}

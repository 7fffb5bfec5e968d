//! Runs steps on the variables of a rule.

use std::cell::RefCell;
use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use hashbrown::HashMap;
use regex_lite::Regex;

use crate::Type;
use crate::functions::{self, Comparison, Function};
use crate::rules::{Rule, Var};
use crate::run::Shared;
use crate::steps::{Fold, Slot, Step};
use crate::values::Word;

pub(crate) type Registers = PrimaryMap<Var, Word>;

pub(crate) fn registers(rule: &Rule) -> Registers {
    rule.vars.values().map(|it| it.1.unwrap_or(0)).collect()
}

impl Slot {
    #[inline]
    fn accepts(self, word: Word, registers: &mut Registers) -> bool {
        match self {
            Self::Set(var) => registers[var] = word,
            Self::Test(var) => return registers[var] == word,
        }
        true
    }
}

type Found<'a> = &'a mut dyn FnMut(&mut Registers);

pub(crate) struct Evaluator {
    pub(crate) shared: Arc<Shared>,
    patterns: RefCell<HashMap<Word, Option<Regex>>>,
}

impl Evaluator {
    pub(crate) fn new(shared: Arc<Shared>) -> Self {
        Self {
            shared,
            patterns: RefCell::default(),
        }
    }

    /// Calls `found` for each way in which the steps succeed.
    pub(crate) fn run(&self, mut steps: &[Step], registers: &mut Registers, found: Found) {
        while let [step, rest @ ..] = steps {
            steps = rest;
            let goes_on = match step {
                Step::Copy(from, slot) => slot.accepts(registers[*from], registers),
                &Step::Compare(test, holds, ty, left, right) => {
                    self.compare(test, ty, registers[left], registers[right]) == Some(holds)
                }
                Step::Absent(lookup) => {
                    lookup.find(&self.shared.tables, registers).next().is_none()
                }
                Step::Apply(Function::Range, ty, arguments, slot) => {
                    let step = arguments.get(2).map(|&it| registers[it]);
                    let words = functions::range(
                        *ty,
                        registers[arguments[0]],
                        registers[arguments[1]],
                        step,
                    );
                    for word in words.take_while(|_| !self.shared.has_failed()) {
                        if slot.accepts(word, registers) {
                            self.run(rest, registers, found);
                        }
                    }
                    return;
                }
                Step::Apply(function, ty, arguments, slot) => {
                    let result = function.apply(
                        *ty,
                        arguments.iter().map(|&it| registers[it]),
                        &self.shared.symbols,
                    );
                    if *ty == Type::Symbol && *function != Function::Length {
                        self.shared.spend(
                            arguments
                                .iter()
                                .take(1)
                                .map(|&it| self.shared.symbols.text(registers[it]).len())
                                .sum(),
                        );
                    }
                    result.is_some_and(|it| slot.accepts(it, registers))
                }
                Step::Each(lookup, slots) => {
                    for row in lookup
                        .find(&self.shared.tables, registers)
                        .take_while(|_| !self.shared.has_failed())
                    {
                        if slots
                            .iter()
                            .all(|&(place, slot)| slot.accepts(row[place], registers))
                        {
                            self.run(rest, registers, found);
                        }
                    }
                    return;
                }
                Step::Fold(fold) => return self.fold(fold, rest, registers, found),
            };
            if !goes_on {
                return;
            }
        }
        found(registers);
    }

    /// There is no answer for a bad regular expression.
    fn compare(&self, test: Comparison, ty: Type, left: Word, right: Word) -> Option<bool> {
        let symbols = &self.shared.symbols;
        let order = || functions::order(ty, left, right, symbols);
        Some(match test {
            Comparison::Equal => left == right,
            Comparison::Unequal => left != right,
            Comparison::Less => order().is_lt(),
            Comparison::AtMost => order().is_le(),
            Comparison::Greater => order().is_gt(),
            Comparison::AtLeast => order().is_ge(),
            Comparison::Within => symbols.text(right).contains(&*symbols.text(left)),
            Comparison::Matches => {
                let mut patterns = self.patterns.borrow_mut();
                let pattern = patterns
                    .entry(left)
                    .or_insert_with(|| functions::pattern(&symbols.text(left)).ok());
                pattern.as_ref()?.is_match(&symbols.text(right))
            }
        })
    }

    fn fold(&self, fold: &Fold, rest: &[Step], registers: &mut Registers, found: Found) {
        fold.inputs
            .iter()
            .for_each(|&(outer, inner)| registers[inner] = registers[outer]);
        let key = fold.inputs.iter().map(|it| registers[it.0]).collect();
        let result = *fold.known.borrow_mut().entry(key).or_insert_with(|| {
            let mut values = Vec::new();
            self.run(&fold.body, registers, &mut |it| {
                values.push(it[fold.target]);
                if values.len() % 4096 == 0 {
                    self.shared.spend(4096 * size_of::<Word>());
                }
            });
            fold.aggregator.apply(fold.ty, values, &self.shared.symbols)
        });
        let Some(result) = result.filter(|&it| fold.result.accepts(it, registers)) else {
            return;
        };
        if fold.witnesses.is_empty() {
            return self.run(rest, registers, found);
        }
        self.run(&fold.body, registers, &mut |it| {
            if it[fold.target] == result
                && fold
                    .witnesses
                    .iter()
                    .all(|&(inner, slot)| slot.accepts(it[inner], it))
            {
                self.run(rest, it, found);
            }
        });
    }
}

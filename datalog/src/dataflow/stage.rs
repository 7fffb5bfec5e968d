//! Runs one stage of a rule: on each row of a chunk, or on each pair of rows that a join finds.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use differential_dataflow::operators::join::{Fresh, JoinTactic};

use super::{Chunk, Round};
use crate::evaluate::{Evaluator, Registers, registers};
use crate::plan::Stage;
use crate::rows::{Sorted, compare};
use crate::rules::{RuleId, Var};
use crate::run::Shared;
use crate::values::Word;

pub(super) struct Runner {
    evaluator: Evaluator,
    registers: Registers,
    rule: RuleId,
    stage: Stage,
    tag: u32,
    /// If the stage only copies: the outputs that come from the right side, each with its column there.
    copies: Option<Vec<(usize, usize)>>,
    words: Vec<Word>,
}

#[inline]
fn load(registers: &mut Registers, vars: &[Var], words: &[Word]) {
    vars.iter()
        .zip(words)
        .for_each(|(&var, &word)| registers[var] = word);
}

impl Runner {
    pub(super) fn new(shared: &Arc<Shared>, rule: RuleId, stage: Stage, tag: u32) -> Self {
        let copies = stage
            .join
            .as_ref()
            .filter(|_| stage.steps.is_empty())
            .map(|join| {
                let column = |var| {
                    join.vars
                        .iter()
                        .position(|it| it == var)
                        .map(|it| join.key + it)
                };
                stage
                    .outputs
                    .iter()
                    .enumerate()
                    .filter_map(|(at, var)| Some((at, column(var)?)))
                    .collect()
            });
        let registers = registers(&shared.program.rules[rule]);
        Self {
            evaluator: Evaluator::new(shared.clone()),
            registers,
            rule,
            stage,
            tag,
            copies,
            words: Vec::new(),
        }
    }

    fn finish_row(&mut self) {
        let Self {
            evaluator,
            registers,
            stage,
            words,
            ..
        } = self;
        evaluator.run(&stage.steps, registers, &mut |registers| {
            words.extend(stage.outputs.iter().map(|&it| registers[it]));
            // One row can give any number.
            if words.len() % (Chunk::WORDS * 64) < stage.outputs.len() {
                evaluator
                    .shared
                    .spend(Chunk::WORDS * 64 * size_of::<Word>());
            }
        });
    }

    fn finish_chunk(&mut self, round: Round, start: Instant) -> Chunk {
        let words = std::mem::take(&mut self.words);
        let chunk = Chunk {
            round,
            tag: self.tag,
            ..Chunk::new(self.stage.outputs.len(), words)
        };
        let shared = &self.evaluator.shared;
        shared.spend(chunk.words.len() * size_of::<Word>());
        shared.rule_meters[self.rule].add(chunk.rows().len(), start);
        chunk
    }

    pub(super) fn map(&mut self, chunk: &Chunk, made: &mut Vec<Chunk>) {
        let start = Instant::now();
        for row in chunk.rows() {
            load(&mut self.registers, &self.stage.inputs, row);
            self.finish_row();
        }
        made.push(self.finish_chunk(chunk.round, start));
    }

    fn pair(&mut self, left: &[Word], rights: &[Word], width: usize) {
        load(&mut self.registers, &self.stage.inputs, left);
        let Some(copies) = &self.copies else {
            for right in rights.chunks_exact(width) {
                let join = self.stage.join.as_ref().expect("only a join has pairs");
                load(&mut self.registers, &join.vars, &right[join.key..]);
                self.finish_row();
            }
            return;
        };
        let (outputs, registers) = (&self.stage.outputs, &self.registers);
        if let (&[first, second], &[(at, column)]) = (&outputs[..], &copies[..]) {
            let other = registers[if at == 0 { second } else { first }];
            let words = rights.chunks_exact(width).map(|it| it[column]);
            return words.for_each(|it| {
                self.words
                    .extend_from_slice(&if at == 0 { [it, other] } else { [other, it] })
            });
        }
        for right in rights.chunks_exact(width) {
            let start = self.words.len();
            self.words.extend(outputs.iter().map(|&it| registers[it]));
            copies
                .iter()
                .for_each(|&(at, column)| self.words[start + at] = right[column]);
        }
    }
}

pub(super) struct Joiner(Rc<RefCell<Runner>>);

impl Joiner {
    pub(super) fn new(runner: Runner) -> Self {
        Self(Rc::new(RefCell::new(runner)))
    }
}

impl JoinTactic<Round, Rc<Sorted>, Rc<Sorted>, Chunk> for Joiner {
    fn prep(
        &mut self,
        lefts: Vec<Rc<Sorted>>,
        rights: Vec<Rc<Sorted>>,
        _: Fresh,
        round: Round,
    ) -> Box<dyn Iterator<Item = Chunk>> {
        let pairs = lefts
            .iter()
            .flat_map(|left| rights.iter().map(|right| (left.clone(), right.clone())));
        Box::new(Pairs {
            runner: self.0.clone(),
            round,
            batches: pairs.collect(),
            left: 0..0,
            right: 0..0,
        })
    }
}

/// A join under way.
struct Pairs {
    runner: Rc<RefCell<Runner>>,
    round: Round,
    batches: Vec<(Rc<Sorted>, Rc<Sorted>)>,
    /// In the last two batches, the rows with the current key that are still to be paired.
    left: Range<usize>,
    right: Range<usize>,
}

/// The rows with the next key that both have.
fn next_key(
    left: &Sorted,
    mut a: usize,
    right: &Sorted,
    mut b: usize,
) -> Option<(Range<usize>, Range<usize>)> {
    while a * left.width < left.words.len() && b * right.width < right.words.len() {
        let (first, second) = (left.key(a), right.key(b));
        match compare(first, second) {
            std::cmp::Ordering::Less => a = left.seek(a + 1, |it| compare(it, second).is_lt()),
            std::cmp::Ordering::Greater => b = right.seek(b + 1, |it| compare(it, first).is_lt()),
            std::cmp::Ordering::Equal => {
                let is_same = |it: &[Word]| compare(it, first).is_eq();
                return Some((a..left.seek(a + 1, is_same), b..right.seek(b + 1, is_same)));
            }
        }
    }
    None
}

impl Iterator for Pairs {
    type Item = Chunk;

    fn next(&mut self) -> Option<Chunk> {
        let (mut runner, start) = (self.runner.borrow_mut(), Instant::now());
        while let Some((left, right)) = self.batches.last() {
            if runner.words.len() >= Chunk::WORDS || runner.evaluator.shared.has_failed() {
                break;
            } else if let Some(row) = self.left.next() {
                runner.pair(
                    left.rows(row..row + 1),
                    right.rows(self.right.clone()),
                    right.width,
                );
            } else {
                let next = next_key(left, self.left.end, right, self.right.end);
                self.batches.pop_if(|_| next.is_none());
                (self.left, self.right) = next.unwrap_or_default();
            }
        }
        Some(runner.finish_chunk(self.round, start)).filter(|it| !it.words.is_empty())
    }
}

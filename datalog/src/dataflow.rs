//! The dataflow of one stratum. A time is a round: what the rules find in one is joined in the next.
//!
//! Rows have their width only at run time, so they travel in flat chunks and are arranged in batches of our own.
//! One copy of each of differential dataflow's operators then serves every rule.

mod arrange;
mod chunk;
mod distinct;
mod route;
mod stage;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use cranelift_entity::SecondaryMap;
use differential_dataflow::operators::join::join_with_tactic;
use hashbrown::HashMap;
use timely::container::NoopBuilder;
use timely::dataflow::channels::pact::Pipeline;
use timely::dataflow::operators::generic::{Operator, source};
use timely::dataflow::operators::{Concatenate, ConnectLoop, Feedback};
use timely::dataflow::{Scope, Stream};

use self::arrange::{Arrangement, arrange};
pub(crate) use self::chunk::Chunk;
use self::distinct::{Member, distinct};
pub(crate) use self::route::mix;
use self::route::{Destination, Route};
use self::stage::{Joiner, Runner};
use crate::Type;
use crate::plan::{Scan, Sizes, plan};
use crate::rules::{Literal, RelationId, RuleId, Stratum};
use crate::run::{Audience, Shared};
use crate::values::Word;

pub(crate) type Round = u32;
type Rows<'s> = Stream<'s, Round, Chunk>;

/// One worker's share of each relation.
pub(crate) type Shares = SecondaryMap<RelationId, Vec<Chunk>>;

fn emit<'s>(scope: Scope<'s, Round>, chunks: Vec<Chunk>) -> Rows<'s> {
    source::<_, NoopBuilder<Chunk>, _, _>(scope, "Emit", |capability, _| {
        let mut unsent = Some((capability, chunks));
        move |output| {
            if let Some((capability, mut chunks)) = unsent.take() {
                output
                    .session_with_builder(&capability)
                    .give_containers(chunks.iter_mut());
            }
        }
    })
}

/// It gets each chunk, and somewhere to put those that it makes.
type Logic = Box<dyn FnMut(&Chunk, &mut Vec<Chunk>)>;

fn map(rows: Rows, mut logic: Logic) -> Rows {
    rows.unary::<NoopBuilder<Chunk>, _, _, _>(Pipeline, "Map", |_, _| {
        move |input, output| {
            input.for_each(|time, chunk| {
                let mut made = Vec::new();
                logic(chunk, &mut made);
                output
                    .session_with_builder(&time)
                    .give_containers(made.iter_mut());
            });
        }
    })
}

fn collect(rows: Rows, route: Route, mut keep: Box<dyn FnMut(Chunk)>) {
    let shared = route.shared.clone();
    rows.sink(route.pact(), "Collect", move |(input, _)| {
        input.for_each(|_, chunk| keep(chunk.take(&shared.symbols)))
    });
}

/// Gives every worker what each of them has.
pub(crate) fn share(
    scope: Scope<Round>,
    shared: &Arc<Shared>,
    words: Vec<Word>,
    all: Rc<RefCell<Vec<Chunk>>>,
) {
    let rows = emit(scope, vec![Chunk::new(words.len(), words)]);
    let route = Route::new(
        shared,
        Destination::Workers((0..scope.peers()).collect()),
        vec![Vec::new()],
    );
    collect(rows, route, Box::new(move |it| all.borrow_mut().push(it)));
}

pub(crate) struct Builder<'s, 'a> {
    scope: Scope<'s, Round>,
    shared: &'a Arc<Shared>,
    shares: &'a Rc<RefCell<Shares>>,
    relations: HashMap<RelationId, Rows<'s>>,
    indexes: HashMap<(Scan, usize), Arrangement<'s>>,
}

impl<'s, 'a> Builder<'s, 'a> {
    pub(crate) fn build(
        scope: Scope<'s, Round>,
        shared: &'a Arc<Shared>,
        shares: &'a Rc<RefCell<Shares>>,
        stratum: &Stratum,
        sizes: &Sizes,
    ) {
        let mut builder = Self {
            scope,
            shared,
            shares,
            relations: HashMap::new(),
            indexes: HashMap::new(),
        };
        let program = &shared.program;
        let (handle, derived) = scope.feedback(1);
        let given = (0..)
            .zip(&stratum.relations)
            .flat_map(|(tag, &id)| builder.given(id).map(move |it| Chunk { tag, ..it }));
        let all = scope.concatenate([derived, emit(scope, given.collect())]);
        let members = stratum.relations.iter().map(|&id| Member {
            types: program.relations[id].types().collect(),
            relation: Some(id),
        });
        // All of them go through one operator, so that no relation is a round ahead of another.
        for (&id, rows) in stratum
            .relations
            .iter()
            .zip(distinct(all, shared, members.collect()))
        {
            builder.keep(id, rows.clone());
            builder.relations.insert(id, rows);
        }
        let read = stratum
            .rules
            .iter()
            .flat_map(|&it| &program.rules[it].body)
            .filter_map(|it| match it {
                Literal::Present(atom) => sizes[atom.relation].as_ref(),
                _ => None,
            });
        let domain = read
            .flat_map(|it| it.values.iter().copied())
            .fold(100., f64::max);
        let tags: HashMap<_, _> = stratum.relations.iter().copied().zip(0..).collect();
        let results: Vec<_> = (stratum
            .rules
            .iter()
            .map(|&it| builder.rule(it, tags[&program.rules[it].relation], sizes, domain)))
        .collect();
        scope.concatenate(results).connect_loop(handle);
    }

    /// This worker's part of the facts.
    fn given(&self, relation: RelationId) -> impl Iterator<Item = Chunk> + use<'a> {
        let width = self.shared.program.relations[relation].width();
        let parts = self.shared.facts[relation].chunks(Chunk::WORDS.div_ceil(width) * width);
        parts
            .skip(self.scope.index())
            .step_by(self.scope.peers())
            .map(move |it| Chunk::new(width, it.to_vec()))
    }

    fn keep(&self, relation: RelationId, rows: Rows<'s>) {
        let (shared, shares) = (self.shared.clone(), self.shares.clone());
        let firsts = (0..self.scope.peers()).step_by(shared.options.threads.get());
        let holders = match shared.audiences[relation] {
            Audience::Nobody => Vec::new(),
            Audience::First => vec![0],
            Audience::All => firsts.collect(),
        };
        if !holders.is_empty() {
            let types = shared.program.relations[relation].types().collect();
            let route = Route::new(&shared, Destination::Workers(holders), vec![types]);
            collect(
                rows.clone(),
                route,
                Box::new(move |it| shared.tables.add(relation, it)),
            );
        }
        rows.sink(Pipeline, "Keep", move |(input, _)| {
            input.for_each(|_, chunk| shares.borrow_mut()[relation].push(std::mem::take(chunk)));
        });
    }

    fn scan(&mut self, scan: &Scan) -> (Rows<'s>, Vec<Type>) {
        let columns = &self.shared.program.relations[scan.relation].columns;
        let types: Vec<_> = scan.columns.iter().map(|&it| columns[it].1).collect();
        let mut rows = match self.relations.get(&scan.relation) {
            Some(growing) => {
                let scan = scan.clone();
                map(
                    growing.clone(),
                    Box::new(move |chunk, made| made.push(chunk.select(&scan))),
                )
            }
            None => {
                let chunks = &self.shares.borrow()[scan.relation];
                emit(
                    self.scope,
                    chunks
                        .iter()
                        .map(|it| Chunk {
                            round: 0,
                            ..it.select(scan)
                        })
                        .collect(),
                )
            }
        };
        if scan.is_lossy {
            rows = self.unique(rows, &types);
        }
        (rows, types)
    }

    fn unique(&self, rows: Rows<'s>, types: &[Type]) -> Rows<'s> {
        distinct(
            rows,
            self.shared,
            vec![Member {
                types: types.into(),
                relation: None,
            }],
        )
        .remove(0)
    }

    fn index(&mut self, scan: &Scan, key: usize) -> Arrangement<'s> {
        let name = (scan.clone(), key);
        if !self.indexes.contains_key(&name) {
            let (rows, types) = self.scan(scan);
            self.indexes
                .insert(name.clone(), arrange(rows, self.shared, types, key));
        }
        self.indexes[&name].clone()
    }

    fn rule(&mut self, id: RuleId, tag: u32, sizes: &Sizes, domain: f64) -> Rows<'s> {
        let rule = &self.shared.program.rules[id];
        let plan = plan(rule, sizes, domain);
        let (mut rows, count) = (None::<Rows>, plan.stages.len());
        for (index, stage) in plan.stages.into_iter().enumerate() {
            let types = |vars: &[_]| vars.iter().map(|&it| rule.vars[it].0).collect::<Vec<_>>();
            let lossy = stage.is_lossy.then(|| types(&stage.outputs));
            let sides = stage.join.as_ref().map(|join| {
                let left = match (rows.take(), &plan.first) {
                    (None, Some(first)) => self.index(first, join.key),
                    (rows, _) => arrange(
                        rows.expect("a join follows an atom"),
                        self.shared,
                        types(&stage.inputs),
                        join.key,
                    ),
                };
                (left, self.index(&join.scan, join.key))
            });
            let mut runner = Runner::new(
                self.shared,
                id,
                stage,
                if index + 1 == count { tag } else { 0 },
            );
            let made = match (sides, &plan.first) {
                (Some((left, right)), _) => {
                    join_with_tactic(left, right, "Join", Joiner::new(runner))
                }
                (None, first) => {
                    let rows = match first {
                        Some(scan) => self.scan(scan).0,
                        None => emit(
                            self.scope,
                            Vec::from_iter(
                                (self.scope.index() == 0).then(|| Chunk::new(1, vec![0])),
                            ),
                        ),
                    };
                    map(rows, Box::new(move |chunk, made| runner.map(chunk, made)))
                }
            };
            rows = Some(match lossy {
                Some(types) => self.unique(made, &types),
                None => made,
            });
        }
        rows.expect("a plan has a stage")
    }
}

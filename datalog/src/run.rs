//! Starts the workers, takes them through the strata, and holds them to the limits.

use std::cell::RefCell;
use std::num::NonZeroUsize;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{fs, thread};

use cranelift_entity::{PrimaryMap, SecondaryMap};
use timely::worker::Worker;
use timely::{CommunicationConfig, WorkerConfig};

use crate::dataflow::{self, Builder, Round, Shares};
use crate::plan::Sizes;
use crate::rules::{Program, RelationId, RuleId, Stratum};
use crate::statistics::{self, Statistics};
use crate::tables::Tables;
use crate::values::{Symbols, Word};
use crate::{Answer, Error, cluster};

/// How to run rules. Nothing here changes their answer.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The workers of this process. By default there is one for each core.
    pub threads: NonZeroUsize,
    /// The most tuples that this process may hold.
    pub max_tuples: u64,
    /// The most memory that this process may hold, in megabytes.
    pub max_memory: u64,
    /// The most rounds that a recursion may take.
    pub max_rounds: u32,
    /// Whether to keep every relation, so that [`Answer::explain`] works.
    pub explains: bool,
    /// The `HOST:PORT` of each process that shares the run. With fewer than two, nothing listens.
    /// The link is neither authenticated nor encrypted.
    pub hosts: Vec<String>,
    /// Which of those this one is. Only the first gets the rows of the answer.
    pub process: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            threads: thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
            max_tuples: 500_000_000,
            max_memory: 8_000,
            max_rounds: 1_000_000,
            explains: false,
            hosts: Vec::new(),
            process: 0,
        }
    }
}

/// Which processes need all of a relation.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Audience {
    #[default]
    Nobody,
    First,
    All,
}

#[derive(Default)]
pub(crate) struct Meter {
    pub(crate) tuples: AtomicU64,
    pub(crate) nanoseconds: AtomicU64,
}

impl Meter {
    pub(crate) fn add(&self, tuples: usize, start: Instant) {
        self.tuples.fetch_add(tuples as u64, Relaxed);
        self.nanoseconds
            .fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
    }
}

/// The first thing that went wrong, on any thread.
#[derive(Default)]
pub(crate) struct Alarm {
    is_raised: AtomicBool,
    cause: Mutex<Option<Error>>,
}

impl Alarm {
    pub(crate) fn raise(&self, error: Error) {
        self.cause
            .lock()
            .expect("no holder panics")
            .get_or_insert(error);
        self.is_raised.store(true, Relaxed);
    }

    pub(crate) fn is_raised(&self) -> bool {
        self.is_raised.load(Relaxed)
    }
}

/// What the workers of one process share.
pub(crate) struct Shared {
    pub(crate) program: Arc<Program>,
    pub(crate) options: Options,
    pub(crate) facts: SecondaryMap<RelationId, Vec<Word>>,
    pub(crate) symbols: Symbols,
    pub(crate) tables: Tables,
    pub(crate) audiences: SecondaryMap<RelationId, Audience>,
    pub(crate) rule_meters: PrimaryMap<RuleId, Meter>,
    pub(crate) relation_meters: PrimaryMap<RelationId, Meter>,
    /// The index of the last stratum that needs each relation, if any does.
    last_uses: SecondaryMap<RelationId, Option<usize>>,
    alarm: Arc<Alarm>,
    tuples: AtomicU64,
    /// About how many bytes have been asked for since memory was last measured.
    unmeasured: AtomicUsize,
}

impl Shared {
    pub(crate) fn new(
        program: Arc<Program>,
        facts: SecondaryMap<RelationId, Vec<Word>>,
        symbols: Symbols,
        options: Options,
    ) -> Self {
        let (mut audiences, mut last_uses) =
            (SecondaryMap::new(), SecondaryMap::<_, Option<_>>::new());
        for (level, stratum) in program.strata.iter().enumerate().rev() {
            let is_wanted = |&id: &RelationId| {
                let relation = &program.relations[id];
                options.explains
                    || relation.prints_size
                    || !relation.outputs.is_empty()
                    || last_uses[id].is_some()
            };
            if !stratum.relations.iter().any(is_wanted) {
                continue;
            }
            for &id in &stratum.relations {
                last_uses[id].get_or_insert(level);
                if options.explains || !program.relations[id].outputs.is_empty() {
                    audiences[id] = Audience::First.max(audiences[id]);
                }
            }
            for literal in stratum.rules.iter().flat_map(|&it| &program.rules[it].body) {
                literal.atoms(&mut |atom, need| {
                    last_uses[atom.relation].get_or_insert(level);
                    need.into_iter()
                        .for_each(|_| audiences[atom.relation] = Audience::All);
                });
            }
        }
        Self {
            rule_meters: program.rules.keys().map(|_| Meter::default()).collect(),
            relation_meters: program.relations.keys().map(|_| Meter::default()).collect(),
            program,
            options,
            facts,
            symbols,
            audiences,
            last_uses,
            tables: Tables::default(),
            alarm: Arc::default(),
            tuples: AtomicU64::new(0),
            unmeasured: AtomicUsize::new(0),
        }
    }

    #[inline]
    pub(crate) fn has_failed(&self) -> bool {
        self.alarm.is_raised()
    }

    pub(crate) fn spend(&self, bytes: usize) {
        const BETWEEN_MEASURES: usize = 4 << 20;
        if self.unmeasured.fetch_add(bytes, Relaxed) + bytes < BETWEEN_MEASURES {
            return;
        }
        self.unmeasured.store(0, Relaxed);
        let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
        let resident = status.lines().find_map(|it| {
            it.strip_prefix("VmRSS:")?
                .trim_end_matches("kB")
                .trim()
                .parse::<u64>()
                .ok()
        });
        if resident.is_some_and(|it| it / 1000 > self.options.max_memory) {
            self.alarm.raise(Error::Memory(self.options.max_memory));
        }
    }

    /// Notes some new rows, which are tuples if they are a relation's.
    pub(crate) fn count(
        &self,
        relation: Option<RelationId>,
        round: Round,
        rows: usize,
        start: Instant,
    ) {
        self.spend(rows * 16);
        let Some(relation) = relation else { return };
        self.relation_meters[relation].add(rows, start);
        let (
            name,
            Options {
                max_tuples,
                max_rounds,
                ..
            },
        ) = (
            || self.program.relations[relation].name.clone(),
            &self.options,
        );
        if self.tuples.fetch_add(rows as u64, Relaxed) + rows as u64 > *max_tuples {
            self.alarm.raise(Error::Tuples(*max_tuples, name()));
        } else if rows > 0 && round > *max_rounds {
            self.alarm.raise(Error::Rounds(*max_rounds, name()));
        }
    }

    /// It differs between processes that would not compute the same thing.
    fn fingerprint(&self) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        let Options {
            threads,
            explains,
            hosts,
            ..
        } = &self.options;
        hasher.update(
            format!(
                "{} {threads} {explains} {}",
                env!("CARGO_PKG_VERSION"),
                hosts.len()
            )
            .as_bytes(),
        );
        let sources = self
            .program
            .sources
            .0
            .iter()
            .flat_map(|it| it.1.split_whitespace());
        for text in sources.chain(self.symbols.given.0.iter().map(|it| &**it)) {
            hasher.update(text.as_bytes());
            hasher.update(b"\n");
        }
        for (relation, words) in self.facts.iter() {
            (words.iter().chain([&relation.as_u32()]))
                .for_each(|it| hasher.update(&it.to_le_bytes()));
        }
        hasher.finalize()
    }

    pub(crate) fn solve(self) -> Result<Answer, Error> {
        let (allocators, links) = match (self.options.hosts.len(), self.options.threads.get()) {
            (2.., _) => cluster::connect(&self.options, self.fingerprint(), &self.alarm)?,
            (_, threads) => CommunicationConfig::Process(threads)
                .try_build()
                .map_err(Error::Start)?,
        };
        let shared = Arc::new(self);
        let theirs = shared.clone();
        let workers =
            timely::execute::execute_from(allocators, links, WorkerConfig::default(), move |it| {
                work(it, &theirs)
            });
        let mut sizes = workers.map_err(Error::Start)?.join();
        let mut shared = Arc::into_inner(shared).expect("the workers have ended");
        if let Some(error) = shared.alarm.cause.lock().expect("no holder panics").take() {
            return Err(error);
        }
        shared.symbols.settle();
        Ok(Answer {
            shared: shared.into(),
            sizes: sizes.remove(0).map_err(Error::Start)?,
        })
    }
}

/// Runs the worker's dataflow to its end, unless something fails.
fn finish(worker: &mut Worker, shared: &Shared) -> Option<()> {
    const PATIENCE: Duration = Duration::from_millis(50);
    while worker.has_dataflows() && !shared.has_failed() {
        worker.step_or_park(Some(PATIENCE));
    }
    worker
        .installed_dataflows()
        .into_iter()
        .for_each(|it| worker.drop_dataflow(it));
    (!shared.has_failed()).then_some(())
}

fn work(worker: &mut Worker, shared: &Arc<Shared>) -> Sizes {
    let (mut sizes, shares) = (Sizes::new(), Rc::new(RefCell::new(Shares::new())));
    let mut expiring = vec![Vec::new(); shared.program.strata.len()];
    shared
        .last_uses
        .iter()
        .for_each(|(id, last)| last.iter().for_each(|&it| expiring[it].push(id)));
    for (stratum, expiring) in shared.program.strata.iter().zip(expiring) {
        if shared.last_uses[stratum.relations[0]].is_some()
            && run(worker, shared, stratum, &shares, &mut sizes).is_none()
        {
            break;
        }
        expiring
            .into_iter()
            .for_each(|it| shares.borrow_mut()[it] = Vec::new());
    }
    sizes
}

fn run(
    worker: &mut Worker,
    shared: &Arc<Shared>,
    stratum: &Stratum,
    shares: &Rc<RefCell<Shares>>,
    sizes: &mut Sizes,
) -> Option<()> {
    worker.dataflow(|scope| Builder::build(scope, shared, shares, stratum, sizes));
    finish(worker, shared)?;
    let width = |id| shared.program.relations[id].width();
    let own: Vec<_> = stratum
        .relations
        .iter()
        .map(|&id| statistics::sketch(&shares.borrow()[id], width(id)))
        .collect();
    let all = Rc::default();
    worker.dataflow(|scope| dataflow::share(scope, shared, own.concat(), Rc::clone(&all)));
    finish(worker, shared)?;
    let (all, mut start) = (all.borrow(), 0);
    for (&id, own) in stratum.relations.iter().zip(own) {
        let sketches: Vec<_> = all
            .iter()
            .map(|it| &it.words[start..][..own.len()])
            .collect();
        sizes[id] = Some(Statistics::of(&sketches, width(id)));
        start += own.len();
    }
    Some(())
}

//! Checks that a pass has put no safe point between a load and a store, and has reused no mutable
//! load across one. It shares no reasoning with the passes.
//!
//! Every pass keeps each binding's location. So the bindings of interest get locations of their
//! own for the length of one pass, by which they are known again afterwards.

mod survey;

use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;
use windrow_ir::{Body, EntityRef, LocationId, Name, Program};
use windrow_runtime::Observers;

use self::survey::{Access, Address, Epoch, Survey};

/// A pass has changed what a signal handler, a finaliser or a thread can see.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SafePointError {
    /// In this function, other code can now run between a store and the load that decides it.
    #[error("in {0}, a safe point now lies between a store and the load that decides it")]
    SplitSection(Name),
    /// In this function, a load has been replaced by one from before a safe point.
    #[error("in {0}, a mutable load is reused across a safe point")]
    StaleLoad(Name),
}

/// What held of a binding before the pass.
#[derive(Clone, Debug, Default)]
struct Record {
    location: Option<LocationId>,
    /// For a load: its function, its address and its epoch.
    load: Option<(usize, Address, Epoch)>,
    /// For a store: the loads of its epoch that decide it, and whether one is of its own address.
    deciders: Vec<usize>,
    updates: bool,
    /// Each operand that a load of its epoch gives, by index, and how many operands it has.
    fresh: Vec<(usize, usize)>,
    operands: usize,
}

/// A check that surrounds one pass: [`begin`](Self::begin), run the pass, [`end`](Self::end).
#[derive(Debug)]
#[must_use = "the program has no valid locations until the audit ends"]
pub struct Audit {
    /// The number of the first label. Those below are true locations.
    first: usize,
    records: Vec<Record>,
}

impl Audit {
    /// Notes the sections of a verified program, if anything can interrupt it.
    pub fn begin(program: &mut Program) -> Self {
        let mut audit = Self {
            first: program.locations.len(),
            records: Vec::new(),
        };
        if Observers::of(program).interrupts {
            for (id, code) in program.codes.iter_mut() {
                audit.label(id.index(), &mut code.body);
            }
        }
        audit
    }

    fn label(&mut self, function: usize, body: &mut Body) {
        let survey = Survey::new(body);
        let mut labels = HashMap::new();
        for &index in &survey.order {
            let (binding, epoch) = (body.bindings()[index], survey.epochs[index]);
            let label = |load: usize| {
                labels
                    .get(&load)
                    .copied()
                    .filter(|_| survey.epochs[load] == epoch)
            };
            let operands = body[binding.args].iter().enumerate();
            let mut record = Record {
                location: binding.location,
                fresh: operands
                    .filter_map(|(at, &arg)| Some((at, label(survey.load_of(arg)?)?)))
                    .collect(),
                operands: binding.args.len(),
                ..Record::default()
            };
            match survey.accesses[index] {
                Some((Access::Load, address)) => record.load = Some((function, address, epoch)),
                Some((Access::Store, address)) => {
                    let loads = survey.deciders(body, index);
                    let is_own = |&load: &usize| {
                        label(load).is_some()
                            && survey.accesses[load] == Some((Access::Load, address))
                    };
                    record.updates = loads.iter().any(is_own);
                    record.deciders = loads.into_iter().filter_map(label).collect();
                }
                None if record.fresh.is_empty() => continue,
                None => {}
            }
            labels.insert(index, self.records.len());
            body.bindings_mut()[index].location =
                Some(LocationId::new(self.first + self.records.len()));
            self.records.push(record);
        }
    }

    fn label_of(&self, location: Option<LocationId>) -> Option<usize> {
        location?.index().checked_sub(self.first)
    }

    /// Checks the program that the pass has left, and gives it its locations back.
    pub fn end(self, program: &mut Program) -> Result<(), SafePointError> {
        if self.records.is_empty() {
            return Ok(());
        }
        let codes = program.codes.values_mut().into_slice().par_iter_mut();
        let verdicts = codes.map(|code| {
            let verdict = self.check(&code.body, &code.name);
            let restore = |location: &mut Option<LocationId>| {
                *location = self
                    .label_of(*location)
                    .map_or(*location, |label| self.records[label].location);
            };
            (code.body.bindings_mut().iter_mut()).for_each(|it| restore(&mut it.location));
            (code.body.conts.values_mut()).for_each(|it| restore(&mut it.location));
            verdict
        });
        verdicts.collect::<Vec<_>>().into_iter().collect()
    }

    fn check(&self, body: &Body, name: &Name) -> Result<(), SafePointError> {
        let survey = Survey::new(body);
        let label = |index: usize| self.label_of(body.bindings()[index].location);
        let mut copies = HashMap::<usize, usize>::new();
        for &index in survey
            .order
            .iter()
            .filter(|&&index| survey.accesses[index].is_some())
        {
            label(index)
                .into_iter()
                .for_each(|label| *copies.entry(label).or_default() += 1);
        }
        // The epochs in which each address has been accessed so far, and each has been stored to.
        let mut accessed = HashMap::<Address, HashSet<Epoch>>::new();
        let mut stored = HashSet::new();
        for &index in &survey.order {
            let (operands, epoch) = (&body[body.bindings()[index].args], survey.epochs[index]);
            if let Some(own) = label(index) {
                let record = &self.records[own];
                if let Some((Access::Store, address)) = survey.accesses[index] {
                    let is_blind = accessed
                        .get(&address)
                        .is_some_and(|it| !it.contains(&epoch));
                    // Among inlined copies, nothing says which load goes with which store.
                    let is_left_behind = |load: usize| {
                        survey.epochs[load] != epoch
                            && label(load)
                                .is_some_and(|it| record.deciders.contains(&it) && copies[&it] == 1)
                    };
                    if record.updates && is_blind
                        || copies[&own] == 1
                            && survey.deciders(body, index).into_iter().any(is_left_behind)
                    {
                        return Err(SafePointError::SplitSection(name.clone()));
                    }
                }
                for &(at, old) in record
                    .fresh
                    .iter()
                    .filter(|_| operands.len() == record.operands)
                {
                    if let Some(load) = survey.load_of(operands[at])
                        && survey.epochs[load] != epoch
                        && !stored.contains(&epoch)
                        && let (Some(was), Some(is)) = (
                            self.records[old].load,
                            label(load).and_then(|it| self.records[it].load),
                        )
                        && (was.0, was.1) == (is.0, is.1)
                        && was.2 != is.2
                    {
                        return Err(SafePointError::StaleLoad(name.clone()));
                    }
                }
            }
            if let Some((access, address)) = survey.accesses[index] {
                accessed.entry(address).or_default().insert(epoch);
                stored.extend((access == Access::Store).then_some(epoch));
            }
        }
        Ok(())
    }
}

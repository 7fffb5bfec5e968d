//! Local rewriting, inlining and specialisation.
//!
//! Each function goes down, which walks it with what is known and leaves a draft, and then up,
//! which removes what the whole draft shows to be needless. Functions go in waves, callees first.
//! A wave only reads the program, so the result does not depend on the threads.

mod cost;
mod down;
mod draft;
mod interest;
mod outline;
mod partial;
mod references;
mod schedule;
mod shared;
mod up;

use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;
use windrow_ir::{
    Body, Callee, Code, CodeId, Destination, EntityRef, Program, Static, StaticData, Symbol,
    Terminator,
};
use windrow_runtime::{Observers, intrinsics};

use self::outline::Outline;
use self::shared::{Additions, Pattern, Shared, Specialisation};
use crate::copy::{is_roomy, rough_size};
use crate::mentions::{Mention, body_mentions, data_mentions};
use crate::{Counts, Transformation, prune};

/// How often one function may go down and up in one pass.
const ROUNDS: usize = 4;

/// Folds, inlines, specialises and unboxes within each function.
pub fn simplify(program: &mut Program) -> Counts {
    let partials = partial::prepare(program);
    let schedule = schedule::schedule(program);
    let size = program.codes.values().map(|code| rough_size(&code.body));
    let is_roomy = is_roomy(program);
    let mut simplifier = Simplifier {
        budget: cost::specialisation_budget(size.sum()),
        shared: Shared {
            intrinsics: intrinsics(program),
            observers: Observers::of(program),
            interesting: interest::interesting(program, is_roomy),
            outlines: program.codes.keys().map(|_| None).collect(),
            mentions: schedule.mentions,
            specialised: HashMap::new(),
            partials,
            is_roomy,
            unlooped: HashMap::new(),
            program,
        },
        constants: HashMap::new(),
        versions: HashSet::new(),
        counts: Counts::default(),
    };
    simplifier.shared.unlooped = unlooped(&simplifier.shared);
    let mut jobs = Vec::new();
    let mut waves = schedule.waves.into_iter();
    loop {
        jobs.extend(
            waves
                .next()
                .into_iter()
                .flatten()
                .map(|id| (id, Vec::new())),
        );
        if jobs.is_empty() {
            break;
        }
        jobs = simplifier.wave(&jobs);
    }
    let counts = simplifier.counts;
    prune(program);
    counts
}

fn unlooped(shared: &Shared) -> HashMap<CodeId, (Body, Outline)> {
    let codes = shared
        .program
        .codes
        .iter()
        .map(|(id, code)| (id, &code.body));
    let loops = |&(id, body): &(CodeId, &Body)| {
        let own = Terminator::Call(Callee::Direct(id), Destination::Tail);
        (shared.is_roomy || body.frequency(Body::ENTRY).is_hot())
            && body.conts.values().any(|it| it.terminator == own)
    };
    (codes
        .filter(loops)
        .filter_map(|(id, body)| Some((id, (body.clone(), Outline::new(shared, id, body)?)))))
    .collect()
}

/// A function to simplify, and what is known of its arguments.
type Job = (CodeId, Vec<(u32, Pattern)>);

struct Simplified {
    id: CodeId,
    body: Body,
    outline: Option<Outline>,
    additions: Additions,
}

fn simplify_code(shared: &Shared, (id, arguments): &Job) -> Option<Simplified> {
    let (id, old) = (*id, &shared.program.codes[*id].body);

    let mut additions = Additions::default();
    let mut draft = down::walk(
        shared,
        &mut additions,
        id,
        old,
        &Outline::new(shared, id, old)?,
        arguments,
    );
    for round in 1.. {
        let is_last = round == ROUNDS;
        let (body, has_news) = up::finish(shared, &mut additions, draft, is_last);
        match Outline::new(shared, id, &body) {
            Some(outline) if !is_last && (has_news || outline.promises_more()) => {
                additions.counts.note(Transformation::Resimplified);
                draft = down::walk(shared, &mut additions, id, &body, &outline, arguments);
            }
            outline => {
                return Some(Simplified {
                    id,
                    body,
                    outline,
                    additions,
                });
            }
        }
    }
    None
}

struct Simplifier<'a> {
    shared: Shared<'a>,
    /// The constants lifted so far, which equal ones share.
    constants: HashMap<StaticData, Symbol>,
    versions: HashSet<CodeId>,
    budget: usize,
    counts: Counts,
}

impl Simplifier<'_> {
    /// Simplifies some functions, and gives the specialised copies that they ask for.
    fn wave(&mut self, jobs: &[Job]) -> Vec<Job> {
        let shared = &self.shared;
        let results: Vec<_> = jobs
            .par_iter()
            .with_max_len(4)
            .filter_map(|job| simplify_code(shared, job))
            .collect();
        let (first_symbol, first_code) = (shared.program.symbols.len(), shared.program.codes.len());
        let mut requested = Vec::new();
        for Simplified {
            id,
            mut body,
            outline,
            additions,
        } in results
        {
            self.counts += additions.counts;
            let mut symbols = Vec::new();
            let rename = |symbol: &mut Symbol, symbols: &[Symbol]| {
                if let Some(index) = symbol.index().checked_sub(first_symbol) {
                    *symbol = symbols[index];
                }
            };
            for mut data in additions.constants {
                data_mentions(&mut data, |mention| {
                    if let Mention::Symbol(symbol) = mention {
                        rename(symbol, &symbols);
                    }
                });
                symbols.push(self.constant(id, data));
            }
            if !symbols.is_empty() || !additions.requests.is_empty() {
                body_mentions(&mut body, |mention| match mention {
                    Mention::Symbol(symbol) => rename(symbol, &symbols),
                    Mention::Code(code)
                        if let Some(index) = code.index().checked_sub(first_code) =>
                    {
                        *code = self.grant(&additions.requests[index], &mut requested);
                    }
                    _ => {}
                });
            }
            self.shared.program.codes[id].body = body;
            self.shared.outlines[id.index()] = outline;
        }
        requested
    }

    fn constant(&mut self, user: CodeId, data: StaticData) -> Symbol {
        if let Some(&symbol) = self.constants.get(&data) {
            self.counts.note(Transformation::SharedConstant);
            return symbol;
        }
        self.counts.note(Transformation::LiftedConstant);
        let program = &mut *self.shared.program;
        let symbol = program.symbols.push(Static::anonymous(
            Some(program.codes[user].unit),
            data.clone(),
        ));
        self.constants.insert(data, symbol);
        symbol
    }

    fn grant(&mut self, request: &Specialisation, requested: &mut Vec<Job>) -> CodeId {
        if let Some(&code) = self.shared.specialised.get(request) {
            return code;
        }
        let program = &mut *self.shared.program;
        let generic: &Code = &program.codes[request.generic];
        let size = rough_size(&generic.body);
        let mut code = request.generic;
        if size <= self.budget.min(cost::SPECIALISATION_LIMIT) && !self.versions.contains(&code) {
            self.budget -= size;
            self.counts.note(Transformation::Specialised);
            // Its closure runs other code, unless that closure is all that this version assumes.
            let is_entry = request.arguments[0].0 as usize == generic.arguments().len();
            code = program.codes.push(Code {
                takes_closure: is_entry,
                is_tupled: generic.is_tupled && is_entry,
                ..generic.clone()
            });
            self.versions.insert(code);
            self.shared.outlines.push(None);
            requested.push((code, request.arguments.clone()));
        }
        self.shared.specialised.insert(request.clone(), code);
        code
    }
}

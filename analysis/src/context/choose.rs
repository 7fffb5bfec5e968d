//! Chooses the calls that get their own copy of the callee.

use super::Owners;
use crate::accumulator::{Accumulator, Definition};
use crate::connect::Tracer;

/// The most nodes that one call's copy may have.
const LARGEST_FAMILY: usize = 900;

/// The copies may add this many nodes, and a share of the graph's.
const BASE_BUDGET: usize = 30_000;
const BUDGET_DIVISOR: usize = 16;

/// A function that is copied, and the calls that each get a copy.
pub(super) struct Choice {
    /// It comes first, then the functions that it defines, and those that it calls which conflate too.
    pub(super) family: Vec<u32>,
    pub(super) calls: Vec<usize>,
}

/// What is known of the calls before anything is solved.
pub(super) struct CallGraph {
    /// By call: the code that it is traced to, if it has arguments enough.
    pub(super) targets: Vec<Option<u32>>,
    /// By code: what would be copied with it.
    helpers: Vec<Vec<u32>>,
    /// By code: a guess, which only keeps the budget from going to dead code.
    seems_live: Vec<bool>,
}

impl CallGraph {
    pub(super) fn new(parts: &Accumulator, owners: &Owners, tracer: &mut Tracer) -> Self {
        let weights = &parts.notes.conflation;
        let mut code_of = |node| {
            let origin = tracer.origin(node, |_, _| None);
            match tracer.definition(origin) {
                Definition::Closure { code, .. } => code,
                Definition::Code(code) => Some(code),
                _ => None,
            }
        };
        let (mut helpers, mut mentions) = (
            vec![Vec::new(); weights.len()],
            vec![Vec::new(); weights.len()],
        );
        let (mut targets, mut nodes) =
            (Vec::with_capacity(parts.calls.len()), &parts.call_nodes[..]);
        for call in &parts.calls {
            let (target, arguments) = (code_of(call.callee), &nodes[..call.arguments as usize]);
            nodes = &nodes[(call.arguments + call.results) as usize..];
            let called = target.filter(|&code| parts.codes[code as usize].arity <= call.arguments);
            targets.push(called);
            if let Some(caller) = owners.of(call.guard) {
                helpers[caller as usize]
                    .extend(called.filter(|&code| weights[code as usize] > Some(0)));
                mentions[caller as usize]
                    .extend(arguments.iter().filter_map(|&it| code_of(it)).chain(target));
            }
        }
        let roots = parts.graph.facts().any_usage.iter();
        let mut work: Vec<_> = roots
            .filter_map(|&node| owners.of(node).or_else(|| code_of(node)))
            .collect();
        work.sort_unstable();
        for &(closure, code) in &parts.closures {
            // Top-level code defines every function of a library.
            if let Some(maker) = owners
                .of(closure)
                .filter(|it| parts.notes.is_open || work.binary_search(it).is_err())
            {
                helpers[maker as usize].extend(weights[code as usize].map(|_| code));
                mentions[maker as usize].push(code);
            }
        }
        let mut seems_live = vec![false; weights.len()];
        while let Some(code) = work.pop() {
            if !std::mem::replace(&mut seems_live[code as usize], true) {
                work.append(&mut mentions[code as usize]);
            }
        }
        Self {
            targets,
            helpers,
            seems_live,
        }
    }

    /// The family of a function, with its size, unless that is too large.
    fn family(&self, root: u32, owners: &Owners) -> Option<(Vec<u32>, usize)> {
        let (mut family, mut size, mut next) = (vec![root], owners.size(root), 0);
        while let Some(&code) = family.get(next) {
            for &helper in &self.helpers[code as usize] {
                if size <= LARGEST_FAMILY && !family.contains(&helper) {
                    size += owners.size(helper);
                    family.push(helper);
                }
            }
            next += 1;
        }
        (size <= LARGEST_FAMILY).then_some((family, size))
    }

    /// Those that conflate the most for their size come first, until the budget is spent.
    pub(super) fn choose(&self, parts: &Accumulator, owners: &Owners) -> Vec<Choice> {
        let weight = |code: u32| usize::from(parts.notes.conflation[code as usize].unwrap_or(0));
        let mut sites = Vec::new();
        for (index, (call, target)) in parts.calls.iter().zip(&self.targets).enumerate() {
            if let (Some(target), Some(caller)) = (*target, owners.of(call.guard))
                && (weight(target) > 0 && self.seems_live[caller as usize])
            {
                sites.push((target, index, caller));
            }
        }
        sites.sort_unstable();
        let mut ranked = Vec::new();
        for sites in sites
            .chunk_by(|a, b| a.0 == b.0)
            .filter(|sites| sites.len() > 1)
        {
            let Some((family, size)) = self.family(sites[0].0, owners) else {
                continue;
            };
            let outside = sites.iter().filter(|site| !family.contains(&site.2));
            let calls: Vec<_> = outside.map(|site| site.1).collect();
            if calls.len() > 1 {
                let most = family.iter().map(|&code| weight(code)).max().unwrap_or(0);
                let merit = most * calls.len().ilog2() as usize * LARGEST_FAMILY / size;
                ranked.push((merit, size * calls.len(), Choice { family, calls }));
            }
        }
        ranked.sort_by_key(|entry| std::cmp::Reverse(entry.0));
        let mut budget = BASE_BUDGET + parts.graph.node_count() / BUDGET_DIVISOR;
        let affordable = ranked.into_iter().filter_map(|(_, cost, choice)| {
            budget = budget.checked_sub(cost)?;
            Some(choice)
        });
        affordable.collect()
    }
}

//! Counts how often generated programs exercise each rule of the sharper analysis.

use std::collections::BTreeMap;

use windrow::analysis::{Decisions, Meaning, Precision, Refinement, Scope};
use windrow::bytecode::Detail;
use windrow::ir::{Prim, tag};
use windrow::rules::Labels;

use super::generator;
use crate::support::{Verdict, Workspace};

/// Each rule must both let something run and hold something back, in the programs' own code.
pub(super) fn each_rule_is_exercised() -> Verdict {
    let mut counts = BTreeMap::<&str, [usize; 2]>::new();
    for seed in super::seeds(0..40) {
        let workspace = Workspace::with_program(&generator::program(seed).to_string())?;
        let input = windrow::load(&workspace.path("app.bc"), Detail::Bare)?;
        let program = input.program();
        let analysis =
            windrow::analyze_with(program, Precision::Contexts, Default::default(), &mut ());
        let (nodes, solution, graph) = (
            analysis.nodes(),
            analysis.solution(),
            analysis.flow().graph(),
        );
        let decisions = Decisions::new(program, &analysis, Scope::Prune);
        let own = program.units.keys().nth_back(1);
        let is_own = |code| Some(program.codes[code].unit) == own;
        let mut note = |rule, runs: bool| counts.entry(rule).or_default()[usize::from(runs)] += 1;

        for branch in graph
            .branches()
            .iter()
            .filter(|it| solution.any_usage(it.parent))
        {
            if matches!(nodes.refinement(branch.arm), Some(Refinement::Arm(code, _)) if is_own(code))
            {
                let rule = match analysis.admitted(branch) {
                    _ if branch.admitted == Labels::NONE => "exception",
                    Some(admitted) if admitted.integers.is_empty() => "tag",
                    _ => "constant",
                };
                note(rule, solution.passes(branch));
            }
        }
        for node in graph.nodes() {
            match (nodes.refinement(node), nodes.meaning(node)) {
                (Some(Refinement::Method(_)), _) if solution.has_source(node) => {
                    note("method", solution.any_usage(node))
                }
                (_, Meaning::Code(_)) if nodes.original(node) != node => {
                    note("copy", solution.any_usage(node))
                }
                _ => {}
            }
        }
        for (id, code) in program.codes.iter().filter(|it| is_own(it.0)) {
            if decisions.has_fixed_convention(id) && code.arguments().len() > 1 {
                note("partial application", analysis.is_live(id));
            }
            for binding in code.body.bindings() {
                let node = nodes.var(id, binding.var);
                if matches!(binding.prim, Prim::MakeBlock(tag::LAZY, _)) && analysis.is_used(node) {
                    note("lazy value", analysis.sources(node).is_none());
                }
            }
        }
    }
    println!("[held back, let run]: {counts:?}");
    assert!(
        counts.len() == 7 && counts.values().flatten().all(|&count| count > 0),
        "{counts:?}"
    );
    Ok(())
}

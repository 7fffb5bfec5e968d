//! Counts how often generated programs exercise each rule of the analysis, and each transformation.

use std::collections::BTreeMap;

use windrow::analysis::{Decisions, Meaning, Precision, Refinement, Scope};
use windrow::bytecode::Detail;
use windrow::ir::{Prim, tag};
use windrow::rewrite::Transformation;
use windrow::rules::Labels;
use windrow::toolchain::Toolchain;
use windrow::{Pass, codegen};

use super::generator;
use crate::support::{Verdict, Workspace};

const PROGRAMS: std::ops::Range<u64> = 0..40;

/// Each rule must both let something run and hold something back, in the programs' own code.
pub(super) fn each_rule_is_exercised() -> Verdict {
    let mut counts = BTreeMap::<&str, [usize; 2]>::new();
    for seed in PROGRAMS {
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

/// The last few are the code generator's, and are counted in its listing.
pub(super) fn each_transformation_is_exercised() -> Verdict {
    let mut counts = BTreeMap::<String, usize>::new();
    for seed in PROGRAMS {
        let workspace = Workspace::with_program(&generator::program(seed).to_string())?;
        let mut input = windrow::load(&workspace.path("app.bc"), Detail::Bare)?;
        for pass in Pass::ALL {
            let applied = pass.run(input.program_mut(), Default::default(), &mut ());
            for &kind in Transformation::ALL {
                *counts.entry(format!("{kind:?}")).or_default() += applied[kind];
            }
        }
        let toolchain = Toolchain::find("ocamlopt".as_ref(), &input)?;
        let listing = codegen::cfg_text(input.program(), toolchain.runtime(), &Default::default())?;
        for word in [
            "kernel ",
            "windrow_compare(",
            "windrow_compare_partial(",
            "windrow_hash(",
            "windrow_formatint(",
            "windrow_makearray(",
        ] {
            *counts.entry(word.into()).or_default() += listing.matches(word).count();
        }
    }
    println!("{counts:?}");
    assert!(counts.values().all(|&count| count > 0), "{counts:?}");
    Ok(())
}

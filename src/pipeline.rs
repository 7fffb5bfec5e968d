//! The passes, in order.

use windrow_analysis::{Analysis, Decisions, Precision, Scope, traverse_with};
use windrow_ir::Program;
use windrow_rewrite::Counts;
use windrow_rules::SolveOptions;
use windrow_runtime::Observers;

/// A pass of [`optimise`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Pass {
    /// Give each top-level functor application its own code
    Instantiate,
    /// Remove what is dead, make calls direct and find what is immutable
    Reap,
    /// Take top-level values out of closures
    Lift,
    /// Fold, inline, specialise and unbox within functions
    Simplify,
    /// Analyse again; shrink, unbox and change calling conventions
    Reshape,
    /// Do the usual case of some runtime functions inline
    FastPaths,
    /// Simplify what the passes before have left
    Resimplify,
    /// Take bounds checks and invariant loads out of inner loops
    Loops,
    /// Write out the turns of short loops
    Unroll,
}

impl Pass {
    /// Every pass, in the order that they run.
    ///
    /// Functors are instantiated while every call is indirect, so that the analysis tells their
    /// instances apart. Lifting and simplifying need its facts about mutability, and inlining in
    /// turn sharpens the second analysis, whose unboxing leaves more to simplify.
    pub const ALL: &[Self] = &[
        Self::Instantiate,
        Self::Reap,
        Self::Lift,
        Self::Simplify,
        Self::Reshape,
        Self::FastPaths,
        Self::Unroll,
        Self::Resimplify,
        Self::Loops,
    ];

    /// Whether it needs the flow analysis.
    pub fn is_reaper(self) -> bool {
        matches!(self, Self::Reap | Self::Reshape)
    }

    /// Runs it on a verified program. Any passes may run, in any order.
    pub fn run(
        self,
        program: &mut Program,
        options: SolveOptions,
        observer: &mut dyn Observer,
    ) -> Counts {
        let pass = match self {
            Self::Reap => return reap(program, Scope::Prune, options, observer),
            Self::Reshape => return reap(program, Scope::Reshape, options, observer),
            Self::Instantiate => windrow_rewrite::instantiate,
            Self::Lift => windrow_rewrite::lift,
            Self::FastPaths => windrow_rewrite::add_fast_paths,
            Self::Unroll => windrow_rewrite::unroll_loops,
            Self::Loops => windrow_rewrite::tighten_loops,
            Self::Simplify | Self::Resimplify => windrow_rewrite::simplify,
        };
        observer.stage(Stage::Simplify);
        pass(program)
    }
}

/// A step that takes time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// From a file to IR.
    Read,
    /// From IR to the flow graph.
    Traverse,
    /// The fixpoint.
    Solve,
    /// The derived relations.
    Decide,
    /// From the decisions to new IR.
    Rebuild,
    /// Local rewriting and inlining.
    Simplify,
    /// From IR to an object file.
    Emit,
    /// From an object file to an executable.
    Link,
    /// Working out and writing what was asked for.
    Report,
}

/// Hears how a pipeline is getting on. `()` ignores it.
pub trait Observer {
    /// A stage starts, and so the one before it has ended.
    fn stage(&mut self, _stage: Stage) {}
}

impl Observer for () {}

/// Solves the flow graph of a verified program.
pub fn analyze(program: &Program, options: SolveOptions, observer: &mut dyn Observer) -> Analysis {
    analyze_with(program, Precision::Functions, options, observer)
}

/// Like [`analyze`], with a choice of precision. The command line uses the highest.
pub fn analyze_with(
    program: &Program,
    precision: Precision,
    options: SolveOptions,
    observer: &mut dyn Observer,
) -> Analysis {
    observer.stage(Stage::Traverse);
    let flow = traverse_with(program, precision);
    observer.stage(Stage::Solve);
    flow.solve(options)
}

/// Rewrites a verified program into a smaller and faster one that behaves the same.
pub fn optimise(program: &mut Program, options: SolveOptions, observer: &mut dyn Observer) {
    for pass in Pass::ALL {
        pass.run(program, options, observer);
    }
}

fn reap(
    program: &mut Program,
    scope: Scope,
    options: SolveOptions,
    observer: &mut dyn Observer,
) -> Counts {
    observer.stage(Stage::Traverse);
    // By the second analysis inlining has given context, and copies would hinder unboxing.
    let precision = match scope {
        Scope::Prune => Precision::Contexts,
        Scope::Reshape => Precision::Arms,
    };
    let mut flow = traverse_with(program, precision);
    if Observers::of(program).is_open {
        flow = flow.watched_from_outside();
    }
    observer.stage(Stage::Solve);
    let analysis = flow.solve(options);
    observer.stage(Stage::Decide);
    let decisions = Decisions::new(program, &analysis, scope);
    observer.stage(Stage::Rebuild);
    windrow_rewrite::rebuild(program, &decisions)
}

//! The zero-alloc flags, and how a failed check reads.

use clap::Args;
use windrow::analysis::{Action, AllocationStep, check_zero_alloc};
use windrow::ir::{ArrayKind, CodeId, Kind, KnownCallees, LocationId, Prim, Program, ZeroAlloc};
use windrow::rules::SolveOptions;

use super::{Failure, Stages, output};
use windrow::report::Subject;

#[derive(Args)]
#[command(next_help_heading = "Allocation")]
pub(super) struct Claims {
    /// Fail if this function can allocate, unless it then raises; may be repeated
    #[arg(long, value_name = "NAME")]
    zero_alloc: Vec<String>,
    /// Fail if this function can allocate at all
    #[arg(long, value_name = "NAME")]
    zero_alloc_strict: Vec<String>,
    /// Trust that this function never allocates
    #[arg(long, value_name = "NAME")]
    assume_zero_alloc: Vec<String>,
}

impl Claims {
    fn named(&self) -> impl Iterator<Item = (&String, ZeroAlloc)> {
        let assume = ZeroAlloc::Assume {
            strict: true,
            never_returns: false,
        };
        let groups = [
            (&self.assume_zero_alloc, assume),
            (&self.zero_alloc, ZeroAlloc::Check { strict: false }),
            (&self.zero_alloc_strict, ZeroAlloc::Check { strict: true }),
        ];
        groups
            .into_iter()
            .flat_map(|(names, claim)| names.iter().map(move |name| (name, claim)))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.named().next().is_none()
    }

    /// Writes the claims into the functions that they name, as reports name them.
    pub(super) fn apply(
        &self,
        program: &mut Program,
        options: SolveOptions,
        stages: &mut Stages,
    ) -> Result<(), Failure> {
        if self.is_empty() {
            return Ok(());
        }
        let analysis = windrow::analyze(program, options, stages);
        let subject = Subject::new(program, &analysis, options);
        let found = self
            .named()
            .map(|(name, claim)| Ok((subject.function(name)?, claim)));
        let found: Result<Vec<_>, Failure> = found.collect();
        if found.is_err() && !subject.units_without_source().is_empty() {
            output::note("some functions have no names; compile and link with -g to get them");
        }
        drop(subject);
        for ((id, location), claim) in found? {
            (program.codes[id].zero_alloc, program.codes[id].location) = (Some(claim), location);
        }
        Ok(())
    }
}

pub(super) fn check(program: &Program, known: &KnownCallees) -> Result<(), Failure> {
    let describe = |chain: &Vec<AllocationStep>| {
        let steps: String = chain.iter().map(|step| describe(program, step)).collect();
        format!(
            "{} fails its zero-alloc check:{steps}",
            name(program, chain[0].code)
        )
    };
    let mut failures: Vec<_> = check_zero_alloc(program, known)
        .iter()
        .map(describe)
        .collect();
    // Copies of one function often fail alike.
    failures.sort();
    failures.dedup();
    if failures.is_empty() {
        Ok(())
    } else {
        Err(Failure::ZeroAlloc(failures))
    }
}

fn name(program: &Program, code: CodeId) -> String {
    match &program.codes[code].name {
        name if name.is_empty() => "a function with no name".into(),
        name => format!("`{name}`"),
    }
}

fn describe(program: &Program, step: &AllocationStep) -> String {
    let code = &program.codes[step.code];
    let action = match step.action {
        Action::Calls(callee) => format!("calls {}", name(program, callee)),
        Action::Allocates(Prim::MakeClosures(_)) => "allocates a closure".into(),
        Action::Allocates(Prim::Box(number)) => {
            format!("allocates a boxed {}", Kind::Naked(number))
        }
        Action::Allocates(Prim::ArrayLoad(ArrayKind::Generic)) => {
            "reads an array that may hold floats, which it would box".into()
        }
        Action::Allocates(_) => "allocates a block".into(),
        Action::CallsC(function) => format!(
            "calls the C function `{}`, which may allocate",
            program.externs[function].name
        ),
        Action::CallsUnknown => "calls a function that is not known, and may allocate".into(),
        Action::SwitchesStacks => "uses effect handlers, which allocate".into(),
        Action::IsOnlyAssumed => "is assumed not to allocate, but not strictly".into(),
        _ => "may allocate".into(),
    };
    let at = |id: LocationId| &program.locations[id];
    let position = (step.location.or(code.location).map(at))
        .map(|it| format!("{}:{}:{}: ", it.file, it.line, it.column));
    let inlined = (step.location.map(at))
        .filter(|it| !it.definition.is_empty() && it.definition != code.name)
        .filter(|it| !it.definition.as_bytes().ends_with(b"(fun)"))
        .map(|it| format!(", in `{}`", it.definition));
    let [position, inlined] = [position, inlined].map(Option::unwrap_or_default);
    format!(
        "\n  {position}{} {action}{inlined}",
        name(program, step.code)
    )
}

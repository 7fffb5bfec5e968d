//! Every place that calls, raises or performs, described for rules about what may come out of it.
//!
//! A function that calls or raises its parameter is kept apart for each caller: what comes out that way is marked with the
//! parameter, and a caller takes only what its own argument gives.

mod constructors;
mod describe;
mod effects;
mod formats;
mod lexical;
mod models;
mod narrowing;
mod targets;

use std::collections::BTreeMap;

use windrow_ir::{CodeId, Cont, ExternId, Name, Program, SecondaryMap, Var};
use windrow_rules::SolveOptions;
pub use windrow_runtime::{Capability, Model};

pub use self::narrowing::Narrowing;
use crate::{Analysis, Precision, traverse_with};

/// Something that exceptions or effects come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Source {
    /// What leaves a function.
    Function(CodeId),
    /// What a handler catches in this variable.
    Caught(CodeId, Var),
    /// The constructor at this index.
    Constructor(usize),
    /// Any function that escapes.
    UnknownFunction,
    /// Any exception that escapes.
    UnknownValue,
    /// What C code raises that OCaml does not come with.
    UnknownC,
    /// An effect that cannot be named.
    UnknownEffect,
    /// An argument of which nothing is known, and which therefore rules out nothing.
    Anything,
}

/// How a place has come by a source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    /// Through data, or from another unit.
    Flow,
    /// It is in scope, and so of the same activation.
    Scope,
    /// As this parameter, of its own function or of one around it.
    Parameter(CodeId, Var),
}

/// What is called, raised, performed or passed.
#[derive(Clone, Debug, Default)]
pub struct Value {
    /// What it may be.
    pub sources: Vec<(Source, Way)>,
    /// What tests have found it to be.
    pub narrowing: Narrowing,
}

/// What a site does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum Action {
    Call,
    Send,
    C(ExternId),
    Raise,
    /// It raises because an index or a divisor is wrong.
    Check,
    Perform,
}

/// The end of a continuation that can run.
#[derive(Clone, Debug)]
pub struct Site {
    /// Its function.
    pub code: CodeId,
    /// The continuation.
    pub cont: Cont,
    /// What it does.
    pub action: Action,
    /// What it does that to.
    pub value: Value,
    /// The variable of the innermost handler around it.
    pub handler: Option<Var>,
    /// If it is part of a handler: what that must have caught for it to run.
    pub needs: Option<Value>,
    /// Each parameter that a callee calls or raises, with the position of its argument.
    pub passes: Vec<(CodeId, Var, usize)>,
    /// Those arguments.
    pub arguments: BTreeMap<usize, Value>,
    /// If it runs code under a handler of effects: which of them go on.
    pub forwards: Option<Narrowing>,
    /// If it resumes a continuation: the index of each site that may have installed its handler.
    pub resumes: Vec<usize>,
    /// What it can do to the world.
    pub capabilities: Vec<Capability>,
}

/// That of an exception or an effect.
#[derive(Clone, Debug)]
pub struct Constructor {
    /// The name that it prints with.
    pub name: Name,
    /// The function that makes it, if that may do so more than once.
    pub maker: Option<CodeId>,
    /// Whether it is performed.
    pub is_effect: bool,
}

/// The sites of a program.
pub struct Sites {
    /// The program with its models. The original's functions keep their ids.
    pub program: Program,
    /// Which functions are models.
    pub models: SecondaryMap<CodeId, Option<Model>>,
    /// In the order of their functions.
    pub all: Vec<Site>,
    /// Those that can be made.
    pub constructors: Vec<Constructor>,
    /// The functions, and the exceptions, that unknown ones may be.
    pub escaping: Vec<Source>,
    /// The functions of other units that a function takes as values: it, the variable, and that function.
    pub mentions: Vec<(CodeId, Var, CodeId)>,
}

impl Sites {
    /// `analysis` is that of `program`. Another is made, of the program with its models.
    pub fn new(program: &Program, analysis: &Analysis, options: SolveOptions) -> Self {
        let modelled = models::apply(program, analysis);
        let analysis = traverse_with(&modelled.program, Precision::Audit).solve(options);
        let (all, constructors, escaping, mentions) = describe::all(&modelled, &analysis);
        Self {
            program: modelled.program,
            models: modelled.models,
            all,
            constructors,
            escaping,
            mentions,
        }
    }
}

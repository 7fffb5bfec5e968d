//! Rules as they are written.

use std::path::PathBuf;

use crate::functions::{Aggregator, Comparison};
use crate::{Error, File, Place, Problem, Type};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Position {
    pub(crate) source: usize,
    pub(crate) offset: usize,
}

pub(crate) type Fault = (Position, Problem);

#[derive(Default)]
pub(crate) struct Sources(pub(crate) Vec<(PathBuf, String)>);

impl Sources {
    pub(crate) fn place(&self, at: Position) -> Place {
        let (file, text) = &self.0[at.source];
        Place::new(file.clone(), text, at.offset)
    }

    pub(crate) fn error(&self, (at, problem): Fault) -> Error {
        Error::At(self.place(at).into(), problem)
    }
}

#[derive(Clone)]
pub(crate) struct Name {
    pub(crate) text: String,
    pub(crate) at: Position,
}

pub(crate) enum Item {
    /// The flag says that it is a subset of the one other, and not the union of the others.
    Type(Name, Vec<Name>, bool),
    /// Each column has its name and its type.
    Relation(Name, Vec<(Name, Name)>),
    Input(Name, Storage),
    Output(Name, Storage),
    PrintSize(Name),
    Clause(Vec<Atom>, Formula),
    Include(Name),
}

/// The parameters of an input or output.
#[derive(Clone, Default)]
pub(crate) struct Storage {
    pub(crate) file: File,
    pub(crate) is_named: bool,
}

pub(crate) struct Atom {
    pub(crate) relation: Name,
    pub(crate) arguments: Vec<Term>,
}

pub(crate) enum Formula {
    All(Vec<Formula>),
    Any(Vec<Formula>),
    Not(Box<Formula>),
    Literal(Literal),
}

pub(crate) enum Literal {
    Atom(Atom),
    Compare(Comparison, Term, Term),
}

pub(crate) struct Term {
    pub(crate) at: Position,
    pub(crate) kind: TermKind,
}

pub(crate) enum TermKind {
    Wildcard,
    Variable(String),
    /// With no type, it is an integer that fits any type of number.
    Constant(Option<Type>, String),
    /// A function or an operator.
    Apply(String, Vec<Term>),
    Cast(Box<Term>, Name),
    Aggregate(Aggregator, Option<Box<Term>>, Box<Formula>),
}

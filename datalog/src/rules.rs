//! Rules once they are checked. Terms are flat: each constant and each operation's result has a variable.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cranelift_entity::{PrimaryMap, entity_impl};
use hashbrown::HashMap;

use crate::functions::{Aggregator, Comparison, Function};
use crate::syntax::{Position, Sources};
use crate::values::{Interner, Word};
use crate::{Error, Problem, Type, check};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct RelationId(u32);
entity_impl!(RelationId, "relation");

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct RuleId(u32);
entity_impl!(RuleId, "rule");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Var(u32);
entity_impl!(Var, "var");

impl Var {
    /// The constant that fills a row which would otherwise have no column.
    pub(crate) const FILLER: Self = Self(0);
}

/// Where `.input` reads a relation, or `.output` writes it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct File {
    /// Its path, from the folder of inputs or outputs.
    pub name: PathBuf,
    /// What stands between two columns.
    pub delimiter: String,
    /// Whether its first line names the columns.
    pub has_header: bool,
    /// Whether it says `IO=stdout`.
    pub is_standard_output: bool,
}

impl Default for File {
    fn default() -> Self {
        Self {
            name: PathBuf::new(),
            delimiter: "\t".into(),
            has_header: false,
            is_standard_output: false,
        }
    }
}

/// A relation that the rules name.
#[derive(Debug)]
#[non_exhaustive]
pub struct Relation {
    /// Its name.
    pub name: String,
    /// Their names and types.
    pub columns: Vec<(String, Type)>,
    /// Whether the caller is to fill it: it is one of the known ones, and at most declared as a plain input.
    pub is_known: bool,
    /// One for each `.input`.
    pub inputs: Vec<File>,
    /// One for each `.output`.
    pub outputs: Vec<File>,
    /// Whether it has a `.printsize`.
    pub prints_size: bool,
}

impl Relation {
    pub(crate) fn width(&self) -> usize {
        self.columns.len().max(1)
    }

    pub(crate) fn types(&self) -> impl Iterator<Item = Type> + Clone {
        self.columns.iter().map(|it| it.1)
    }

    pub(crate) fn check_arity(&self, found: usize) -> Result<(), Problem> {
        let names = || self.columns.iter().map(|it| it.0.clone()).collect();
        match found == self.columns.len() {
            true => Ok(()),
            false => Err(Problem::Arity {
                name: self.name.clone(),
                names: names(),
                found,
            }),
        }
    }
}

pub(crate) struct Atom {
    pub(crate) relation: RelationId,
    /// A wildcard has none.
    pub(crate) arguments: Vec<Option<Var>>,
    pub(crate) at: Position,
}

pub(crate) enum Literal {
    Present(Atom),
    Absent(Atom),
    /// The flag says whether it must hold or fail.
    Compare(Comparison, bool, Var, Var),
    Apply(Function, Vec<Var>, Var),
    Aggregate(Aggregate),
}

/// Its body has variables of its own, which pairs link to those outside it.
pub(crate) struct Aggregate {
    pub(crate) aggregator: Aggregator,
    pub(crate) target: Var,
    pub(crate) body: Vec<Literal>,
    /// Each outer variable, with the inner one that it sets.
    pub(crate) inputs: Vec<(Var, Var)>,
    /// Each outer variable, with the inner one that sets it where the least or greatest is found.
    pub(crate) witnesses: Vec<(Var, Var)>,
    pub(crate) result: Var,
}

pub(crate) struct Rule {
    pub(crate) relation: RelationId,
    pub(crate) head: Vec<Var>,
    pub(crate) body: Vec<Literal>,
    /// Each one's type, and its value if it is a constant.
    pub(crate) vars: PrimaryMap<Var, (Type, Option<Word>)>,
    pub(crate) at: Position,
}

/// Relations that depend on each other, and otherwise only on those of earlier strata.
pub(crate) struct Stratum {
    pub(crate) relations: Vec<RelationId>,
    pub(crate) rules: Vec<RuleId>,
}

#[derive(Default)]
pub(crate) struct Program {
    pub(crate) sources: Sources,
    pub(crate) relations: PrimaryMap<RelationId, Relation>,
    pub(crate) names: HashMap<String, RelationId>,
    pub(crate) rules: PrimaryMap<RuleId, Rule>,
    /// The facts that are written out among the rules.
    pub(crate) facts: Vec<(RelationId, Vec<Word>)>,
    pub(crate) strata: Vec<Stratum>,
    pub(crate) symbols: Interner,
}

impl Program {
    pub(crate) fn find(&self, name: &str) -> Result<RelationId, Error> {
        let unknown = || Problem::unknown("relation", name, self.names.keys().map(String::as_str));
        self.names
            .get(name)
            .copied()
            .ok_or_else(|| Error::Request(unknown()))
    }
}

impl Literal {
    /// Visits each atom, with whether it needs its relation to be complete.
    pub(crate) fn atoms<'a>(&'a self, visit: &mut dyn FnMut(&'a Atom, Option<&'static str>)) {
        match self {
            Self::Present(atom) => visit(atom, None),
            Self::Absent(atom) => visit(atom, Some("the negation")),
            Self::Aggregate(it) => (it.body.iter())
                .for_each(|it| it.atoms(&mut |atom, _| visit(atom, Some("the aggregate")))),
            Self::Compare(..) | Self::Apply(..) => {}
        }
    }

    /// Its variables, but for those that an aggregate has to itself.
    pub(crate) fn vars(&self) -> Vec<Var> {
        match self {
            Self::Present(atom) | Self::Absent(atom) => {
                atom.arguments.iter().flatten().copied().collect()
            }
            Self::Compare(_, _, left, right) => vec![*left, *right],
            Self::Apply(_, arguments, result) => [arguments, &[*result][..]].concat(),
            Self::Aggregate(it) => (it.inputs.iter().chain(&it.witnesses).map(|it| it.0))
                .chain([it.result])
                .collect(),
        }
    }
}

/// A checked program. It is cheap to clone.
#[derive(Clone)]
pub struct Rules(pub(crate) Arc<Program>);

impl Rules {
    /// Reads a file, and [parses](Self::parse) it.
    pub fn read(file: impl AsRef<Path>, known: &str) -> Result<Self, Error> {
        let file = file.as_ref();
        let text = fs::read_to_string(file).map_err(|cause| Error::Read(file.into(), cause))?;
        Self::parse(file, &text, known)
    }

    /// `file` is for errors, and what it includes is found beside it. `known` declares, in the same language,
    /// types and relations that the rules may use without declaring them.
    pub fn parse(file: impl AsRef<Path>, text: &str, known: &str) -> Result<Self, Error> {
        let mut program = Program::default();
        let known = program
            .sources
            .parse("the known relations".as_ref(), known)?;
        let items = program.sources.parse(file.as_ref(), text)?;
        match check::program(&known, &items, &mut program) {
            Ok(()) => Ok(Self(program.into())),
            Err(fault) => Err(program.sources.error(fault)),
        }
    }

    /// Those that the rules declare, and then the known ones that they name.
    pub fn relations(&self) -> impl Iterator<Item = &Relation> {
        self.0.relations.values()
    }

    /// The files that the rules were read from.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.0.sources.0.iter().skip(1).map(|it| it.0.as_path())
    }
}

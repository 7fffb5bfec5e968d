//! What a project could delete from its own source.
//!
//! The typed trees say what mentions what, so that a finding can go without breaking the build. The flow
//! analysis of each executable adds what they cannot see: which calls never happen, which methods
//! are never sent, and which fields comparison, `Marshal`, C or the collector looks at.

mod effects;
mod families;
mod findings;
mod index;
mod liveness;
mod roots;
mod runs;
mod scopes;

use std::path::PathBuf;

use hashbrown::{HashMap, HashSet};
use windrow_bytecode::typed::Outline;
use windrow_ir::Name;

pub use self::findings::Kind;
use self::index::Index;
use self::liveness::{Liveness, World};
use self::roots::Roots;
pub use self::runs::{FieldNames, Runs};
use crate::check::Finding;

/// One compiled implementation or interface.
pub struct Source {
    pub unit: Name,
    pub is_interface: bool,
    pub outline: Outline,
    /// The folder of its executables, if it is theirs alone. Units of different ones may share a name.
    pub private_to: Option<PathBuf>,
    pub is_test: bool,
    pub linked: Linked,
    /// Whether its top level is what a program is for, so that it runs though nothing names it.
    pub is_main: bool,
    /// Whether code outside the project may use all that it exports.
    pub is_public: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Linked {
    Never,
    ByTests,
    ByPrograms,
}

/// Source that this platform does not compile, of which only the words are known.
pub struct Uncompiled {
    pub words: HashSet<Vec<u8>>,
}

#[derive(Default)]
pub struct Project {
    pub sources: Vec<Source>,
    /// Each file that the project's authors wrote, by the name that the compiler knew it by.
    pub texts: HashMap<Name, Vec<u8>>,
    pub uncompiled: Vec<Uncompiled>,
    pub programs: Runs,
    /// Those, and the tests.
    pub programs_and_tests: Runs,
}

impl Project {
    /// The findings, by position.
    pub fn unused(&self) -> Vec<Finding<Kind>> {
        let index = Index::new(self);
        let roots = Roots::new(&index);
        let solve = |world| Liveness::solve(&index, &roots, world);
        let (all, programs) = rayon::join(|| solve(World::All), || solve(World::Programs));
        findings::list(&index, &roots, &all, &programs)
    }
}

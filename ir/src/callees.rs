//! What indirect calls can run.

use hashbrown::HashMap;

use crate::{CodeId, Cont};

/// For some indirect calls, all the code that each can run. That code takes exactly the call's
/// arguments. The table holds for the program that it was drawn from, and for no rewriting of it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KnownCallees(HashMap<(CodeId, Cont), Vec<CodeId>>);

impl KnownCallees {
    /// Says that the call that ends `cont` runs one of `callees`.
    pub fn insert(&mut self, caller: CodeId, cont: Cont, callees: Vec<CodeId>) {
        self.0.insert((caller, cont), callees);
    }

    /// What the call that ends `cont` can run, unless that is not known.
    pub fn get(&self, caller: CodeId, cont: Cont) -> Option<&[CodeId]> {
        self.0.get(&(caller, cont)).map(Vec::as_slice)
    }
}

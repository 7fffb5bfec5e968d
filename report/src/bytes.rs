//! Sizes in bytes of the built executable, for the functions of the program as it was read.

use hashbrown::HashMap;
use serde::Serialize;
use windrow_ir::{CodeId, Location, Name, SecondaryMap};

use super::Subject;

pub(super) const RUNTIME: &str = "(runtime and C)";

#[derive(Clone, Copy, Default, Serialize)]
pub struct Bytes {
    pub code: usize,
    pub data: usize,
}

impl std::iter::Sum for Bytes {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, it| Self {
            code: sum.code + it.code,
            data: sum.data + it.data,
        })
    }
}

/// What an executable holds.
pub struct Built<'a> {
    /// Each with its unit, and its place if it has one.
    pub shares: Vec<(&'a Name, Option<&'a Location>, Bytes)>,
    /// The sizes of its sections.
    pub total: Bytes,
}

pub(super) struct Weights {
    pub(super) functions: SecondaryMap<CodeId, Bytes>,
    /// OCaml's runtime, C stubs, and the stubs that all code shares.
    pub(super) runtime: Bytes,
}

impl Subject<'_> {
    /// Inlined code counts towards the function that it was written in.
    #[doc(hidden)]
    pub fn in_bytes(mut self, built: &Built) -> Self {
        let program = self.program;
        let mut owners = HashMap::new();
        for (id, code) in &program.codes {
            let inside = (code.body.bindings().iter().map(|it| it.location))
                .chain(code.body.conts.values().map(|it| it.location));
            inside
                .flatten()
                .for_each(|it| _ = owners.entry(&program.locations[it]).or_insert(id));
            // The code around a function may have its place too.
            owners.extend(code.location.map(|it| (&program.locations[it], id)));
        }
        let inits: HashMap<_, _> = program
            .units
            .values()
            .map(|it| (&it.name, it.init))
            .collect();
        let mut functions = SecondaryMap::<CodeId, Bytes>::new();
        for &(unit, location, bytes) in &built.shares {
            if let Some(&owner) = location.and_then(|it| owners.get(it)).or(inits.get(unit)) {
                functions[owner] = [functions[owner], bytes].into_iter().sum();
            }
        }
        for (id, function) in &mut self.functions {
            function.size = functions[id].code + functions[id].data;
        }
        let own: Bytes = functions.values().copied().sum();
        let runtime = Bytes {
            code: built.total.code.saturating_sub(own.code),
            data: built.total.data.saturating_sub(own.data),
        };
        self.weights = Some(Weights { functions, runtime });
        self
    }

    /// What sizes are in.
    pub(super) fn measure(&self) -> &'static str {
        if self.weights.is_some() {
            "bytes"
        } else {
            "operations"
        }
    }

    pub(super) fn runtime_bytes(&self) -> usize {
        self.weights
            .as_ref()
            .map_or(0, |it| it.runtime.code + it.runtime.data)
    }

    pub(super) fn bytes(&self, codes: impl Iterator<Item = CodeId>) -> Option<Bytes> {
        self.weights
            .as_ref()
            .map(|weights| codes.map(|it| weights.functions[it]).sum())
    }
}

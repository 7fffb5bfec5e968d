//! Version 1 of a unit graph's format, which had no [`Notes`](crate::accumulator::Notes).

use serde::{Deserialize, Serialize};
use windrow_rules::saved::{FirstGraph, Problem, Saved};
use windrow_rules::{Field, Node};

use crate::UnitGraph;
use crate::accumulator::{Accumulator, Call, CodeInterface, Definition, Read, Write};
use crate::nodes::Extra;

/// A [`UnitGraph`] as version 1 of its format has it, for a file that holds several.
#[doc(hidden)]
#[derive(Serialize, Deserialize)]
pub struct FirstUnitGraph {
    name: Vec<u8>,
    graph: FirstGraph,
    extras: Vec<Extra>,
    definitions: Vec<(Node, Definition)>,
    codes: Vec<CodeInterface>,
    reads: Vec<Read>,
    writes: Vec<Write>,
    calls: Vec<Call>,
    call_nodes: Vec<Node>,
    closures: Vec<(Node, u32)>,
    slots: Vec<(Field, Node)>,
    arrays: Vec<(Node, Node)>,
    exports: Vec<(Vec<u8>, Node)>,
    imports: Vec<(Vec<u8>, Node)>,
    shared_slots: Vec<(Vec<u8>, Field)>,
    value_slots: u32,
    function_slots: u32,
    function_names: Vec<Option<Vec<u8>>>,
}

impl Saved for FirstUnitGraph {
    const KIND: &'static str = UnitGraph::KIND;
    const VERSION: u32 = 1;

    fn validate(&self) -> Result<(), Problem> {
        Ok(())
    }
}

macro_rules! conversions {
    ($($own:ident),*; $($part:ident),*) => {
        impl From<FirstUnitGraph> for UnitGraph {
            fn from(old: FirstUnitGraph) -> Self {
                let parts = Accumulator { graph: old.graph.into(), $($part: old.$part,)* notes: Default::default() };
                Self { parts, is_migrated: true, $($own: old.$own),* }
            }
        }

        impl FirstUnitGraph {
            pub(crate) fn of(unit: UnitGraph) -> Self {
                Self { graph: FirstGraph::of(unit.parts.graph), $($part: unit.parts.$part,)* $($own: unit.$own),* }
            }
        }
    };
}

conversions!(
    name, exports, imports, shared_slots, value_slots, function_slots, function_names;
    extras, definitions, codes, reads, writes, calls, call_nodes, closures, slots, arrays
);

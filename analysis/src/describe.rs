//! Describes a solved program's live code to the derived relations.

mod numbers;
mod policy;

use hashbrown::HashMap;
use windrow_ir::{CodeId, FlatOp, Kind, Prim, Program, StaticData, ValueSlot, tag};
use windrow_rules::{Description, Node, Policy, Positions, Reading};

use self::policy::Values;
use crate::accumulator::Definition;
use crate::connect::{nodes_from, offset};
use crate::{Access, Analysis, Builtin, Input};

/// The most variables that one allocation may become.
const UNBOX_LIMIT: u32 = 6;

/// The largest block whose fields a [`Positions`] tells apart.
const LARGEST_MOVABLE: usize = 63;

/// What allocations must have in common to be unboxed into the same variables.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Shape {
    Block(u8, usize),
    Closure(Vec<ValueSlot>),
}

impl Shape {
    pub(crate) fn kinds(&self, program: &Program) -> Vec<Kind> {
        match self {
            Self::Block(tag::DOUBLE_ARRAY, size) => vec![Kind::FLOAT; *size],
            Self::Block(_, size) => vec![Kind::Value; *size],
            Self::Closure(slots) => slots.iter().map(|&s| program.value_slots[s].kind).collect(),
        }
    }
}

pub(crate) struct Describer<'a> {
    program: &'a Program,
    analysis: &'a Analysis,
    reshapes: bool,
    out: Description,
    shapes: HashMap<Shape, u32>,
    values: Values<'a>,
}

/// The description, its policy, and the shapes that this numbers. Without `reshapes`, nothing is a candidate.
pub(crate) fn describe<'a>(
    program: &'a Program,
    analysis: &'a Analysis,
    reshapes: bool,
) -> (Description, Values<'a>, Vec<Shape>) {
    let count = analysis.solution.node_count();
    let out = Description {
        readings: vec![Reading::None; count],
        unbox_limit: UNBOX_LIMIT,
        ..Description::default()
    };
    let mut describer = Describer {
        program,
        analysis,
        reshapes,
        out,
        shapes: HashMap::new(),
        values: Values {
            program,
            analysis,
            shapes: vec![None; if reshapes { count } else { 0 }],
        },
    };
    describer.symbols();
    program.codes.keys().for_each(|id| describer.code(id));
    describer.readers();
    if reshapes {
        describer.unread_holders();
        // A caller may see only its own value come out of code that all callers share.
        let originals = &analysis.nodes().originals;
        let copies = originals
            .iter()
            .zip(nodes_from(&analysis.flow.graph, count - originals.len()));
        copies
            .filter(|it| *it.0 != it.1)
            .for_each(|it| describer.hold(it.1));
        numbers::describe(program, analysis, &mut describer.out);
    }
    let mut shapes: Vec<_> = describer.shapes.into_iter().collect();
    shapes.sort_unstable_by_key(|entry| entry.1);
    (
        describer.out,
        describer.values,
        shapes.into_iter().map(|entry| entry.0).collect(),
    )
}

impl Describer<'_> {
    fn hold(&mut self, node: Node) {
        let may_hold_candidate = |sources: &[Node]| {
            sources
                .last()
                .is_some_and(|source| Builtin::of(*source).is_none())
        };
        if self.reshapes
            && self.analysis.is_used(node)
            && self.analysis.sources(node).is_some_and(may_hold_candidate)
        {
            self.out.holders.push((node,));
        }
    }

    /// Registers an allocation whose representation may change, with its consecutive cells.
    fn candidate(&mut self, node: Node, shape: Shape, cells: Node, size: usize) {
        if !self.reshapes || size > LARGEST_MOVABLE {
            return;
        }
        let used = (0..size).filter(|&i| self.analysis.is_used(offset(cells, i as u32)));
        let used = Positions(used.map(|i| Positions::of(i).0).sum());
        self.out.candidates.push((node, used));
        let next = self.shapes.len() as u32;
        self.values.shapes[node.index()] = Some(*self.shapes.entry(shape).or_insert(next));
    }

    fn block(&mut self, node: Node, block_tag: u8) {
        let Definition::Block { cells, size } = self.analysis.definition(node) else {
            return;
        };
        if !self.analysis.is_used(node) {
            return;
        }
        self.out.blocks.push((node,));
        (0..size).for_each(|index| self.hold(offset(cells, index)));
        let size = size as usize;
        self.candidate(node, Shape::Block(block_tag, size), cells, size);
    }

    fn closure(&mut self, node: Node) {
        if self.analysis.is_used(node) {
            self.out.closures.push((node,));
        }
    }

    fn symbols(&mut self) {
        for (symbol, definition) in self.program.symbols.iter() {
            let node = self.analysis.nodes().symbol(symbol);
            match definition.data {
                StaticData::Block(block_tag, ..) => {
                    self.block(node, block_tag);
                    if self.values.shape(node).is_some() {
                        self.out.statics.push((node,));
                    }
                }
                StaticData::Closure(_) => self.closure(node),
                StaticData::Global => self.hold(node),
                _ => {}
            }
        }
    }

    fn code(&mut self, id: CodeId) {
        let (analysis, body) = (self.analysis, &self.program.codes[id].body);
        if !analysis.is_live(id) {
            return;
        }
        for binding in body.bindings() {
            let node = analysis.nodes().var(id, binding.var);
            match binding.prim {
                Prim::MakeBlock(block_tag, _) | Prim::Flat(FlatOp::MakeMixed(block_tag, _)) => {
                    self.block(node, block_tag)
                }
                Prim::MakeClosures(set) => {
                    let set = &body.sets[set];
                    let (members, size) = (set.functions.len(), set.values.len());
                    (0..size).for_each(|index| self.hold(analysis.set_part(node, members + index)));
                    if members == 1 && analysis.is_used(node) {
                        let shape = Shape::Closure(set.values.clone());
                        self.candidate(node, shape, analysis.set_part(node, 1), size);
                    }
                    (0..members).for_each(|index| self.closure(analysis.set_part(node, index)));
                }
                _ => {}
            }
        }
        if self.reshapes {
            let function = analysis.nodes().function(id);
            self.hold(function.exception());
            body.locals
                .keys()
                .for_each(|local| self.hold(analysis.nodes().local(id, local)));
            let interface = function.params().chain(function.results());
            let known = interface.filter(|&n| analysis.is_used(n) && analysis.sources(n).is_some());
            self.out
                .interfaces
                .extend(known.map(|node| (function.code(), node)));
        }
    }

    /// Only a reader makes the allocations that meet in a place agree on how they are unboxed. Where
    /// there is none, one that holds a watched value must stay whole.
    fn unread_holders(&mut self) {
        let analysis = self.analysis;
        let nodes = (0..self.out.readings.len() as u32).map(Node::new);
        for node in nodes.filter(|&node| analysis.watcher(node).is_some()) {
            let is_idle = |usage: &Node| self.out.readings[usage.index()] == Reading::None;
            if analysis
                .sources(node)
                .is_some_and(|sources| sources.len() > 1)
                && (analysis.solution.usages(node)).is_some_and(|usages| usages.iter().all(is_idle))
            {
                self.hold(node);
            }
        }
    }

    fn read(&mut self, node: Node, reading: Reading) {
        let known = &mut self.out.readings[node.index()];
        *known = reading.max(*known);
    }

    fn readers(&mut self) {
        let (analysis, connections) = (self.analysis, &self.analysis.flow.connections);
        // Marshal keeps sharing, and comparison stops at equal addresses.
        self.read(Builtin::Inspected.node(), Reading::Identity);
        for read in connections
            .reads
            .iter()
            .filter(|read| analysis.is_used(read.to))
        {
            let reading = match Access::of(read.field) {
                Access::Identity => Reading::Identity,
                Access::Element | Access::Whole => Reading::Whole,
                _ => Reading::Fields,
            };
            self.read(read.base, reading);
        }
        for write in &connections.writes {
            if analysis.solution.any_usage(write.guard) {
                let (reading, positions) = match Input::of(write.cofield) {
                    Input::Position(position) => {
                        (Reading::Fields, Positions::of(position as usize))
                    }
                    _ => (Reading::Whole, Positions::ALL),
                };
                self.read(write.base, reading);
                self.out.stores.push((write.base, positions));
            }
        }
        connections
            .arrays
            .iter()
            .for_each(|&(_, cell)| self.hold(cell));
        for &(widget, is_whole) in &connections.widgets {
            let code = widget.function.code();
            if analysis.solution.any_usage(code) && analysis.nodes().original(code) == code {
                widget
                    .links()
                    .for_each(|link| self.read(link, Reading::Fields));
                if is_whole {
                    self.out
                        .calls
                        .push((widget.callee(), widget.function.params().len() as u32));
                }
                let indirect = widget.links().skip(usize::from(is_whole));
                self.out.indirect_calls.extend(indirect.map(|link| (link,)));
            }
        }
    }
}

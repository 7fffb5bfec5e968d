//! What a rebuild may change, from the derived relations.

use hashbrown::{HashMap, HashSet};
use windrow_ir::{CodeId, Cont, EntityRef, EntitySet, Kind, Number, Program, ValueSlot};
use windrow_rules::{Node, Policy, Positions, Refusal, derive_with};

use crate::connect::Route;
use crate::describe::{Shape, describe};
use crate::{Analysis, Builtin};

/// How much a rebuild may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Remove what is dead and make calls direct; every value keeps its representation.
    Prune,
    /// Also shrink and unbox.
    Reshape,
}

/// How a variable, parameter or result is held after a rebuild.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Representation<'a> {
    /// Not at all.
    Dropped,
    /// As it was.
    Kept,
    /// As the contents of its box.
    Number(Number),
    /// As the used fields of its block or closure.
    Fields(&'a Unboxed),
}

/// The variables that an unboxed allocation becomes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unboxed {
    shape: Shape,
    kept: Positions,
    kinds: Vec<Kind>,
}

impl Unboxed {
    /// Each variable's kind.
    pub fn kinds(&self) -> &[Kind] {
        &self.kinds
    }

    /// The allocation's tag.
    pub fn tag(&self) -> u8 {
        match self.shape {
            Shape::Block(tag, _) => tag,
            Shape::Closure(_) => windrow_ir::tag::CLOSURE,
        }
    }

    /// Which variable holds the field, or captured value, at this position.
    pub fn field(&self, position: usize) -> Option<usize> {
        let rank = self.kept.rank(position) as usize;
        (self.kept.contains(position) && rank < self.kinds.len()).then_some(rank)
    }

    /// Which variable holds this slot.
    pub fn slot(&self, slot: ValueSlot) -> Option<usize> {
        let Shape::Closure(slots) = &self.shape else {
            return None;
        };
        self.field(slots.iter().position(|&other| other == slot)?)
    }
}

/// The changes that an analysis allows.
#[derive(Clone, Debug)]
pub struct Decisions<'a> {
    analysis: &'a Analysis,
    scope: Scope,
    call_targets: HashMap<Node, CodeId>,
    called_indirectly: HashSet<Node>,
    fixed_convention: EntitySet<CodeId>,
    /// By node.
    written: Vec<Positions>,
    layouts: HashMap<Node, Positions>,
    refusals: HashMap<Node, Refusal>,
    unboxed: HashMap<Node, Unboxed>,
    array_cells: HashMap<Node, Node>,
    numbers: HashMap<Node, Number>,
    /// By node.
    identified: Vec<bool>,
}

impl<'a> Decisions<'a> {
    /// Decides what can change in `program`, which `analysis` is of.
    pub fn new(program: &Program, analysis: &'a Analysis, scope: Scope) -> Self {
        let (description, values, shapes) = describe(program, analysis, scope == Scope::Reshape);
        let derived = derive_with(&analysis.solution, description, &values);
        let owner = |code| analysis.nodes().owner(code);

        let mut refusals = HashMap::new();
        for (node, refusal) in derived.boxed {
            let first = refusals.entry(node).or_insert(refusal);
            *first = refusal.min(*first);
        }
        let unboxed = derived
            .layout
            .iter()
            .filter(|(node, _)| !refusals.contains_key(node));
        let unboxed = unboxed.map(|&(node, kept)| {
            let shape = values.shape(node).expect("only candidates have a layout");
            let shape = shapes[shape as usize].clone();
            let kinds = shape.kinds(program).into_iter().enumerate();
            let kinds = kinds
                .filter(|&(i, _)| kept.contains(i))
                .map(|(_, kind)| kind)
                .collect();
            (node, Unboxed { shape, kept, kinds })
        });
        let mut fixed_convention = EntitySet::new();
        let inits = program.units.values().map(|unit| unit.init);
        for code in derived
            .fixed_convention
            .iter()
            .map(|&(code,)| owner(code))
            .chain(inits)
        {
            fixed_convention.insert(code);
        }
        let count = analysis.solution.node_count();
        let (mut written, mut identified) = (vec![Positions(0); count], vec![false; count]);
        for (block, positions) in derived.written {
            written[block.index()] = positions;
        }
        for (allocation,) in derived.identified {
            identified[allocation.index()] = true;
        }
        Self {
            analysis,
            scope,
            call_targets: derived
                .call_target
                .iter()
                .map(|&(u, code)| (u, owner(code)))
                .collect(),
            called_indirectly: derived
                .called_indirectly
                .iter()
                .map(|&(node,)| node)
                .collect(),
            fixed_convention,
            written,
            unboxed: unboxed.collect(),
            layouts: derived.layout.into_iter().collect(),
            refusals,
            array_cells: analysis.flow.connections.arrays.iter().copied().collect(),
            numbers: (derived.unboxed_number.iter())
                .filter_map(|&(node,)| Some((node, analysis.number(node)?)))
                .collect(),
            identified,
        }
    }

    /// The analysis behind them.
    pub fn analysis(&self) -> &'a Analysis {
        self.analysis
    }

    /// How much they may change.
    pub fn scope(&self) -> Scope {
        self.scope
    }

    /// The code that the indirect call ending `cont` always runs, with enough arguments.
    pub fn call_target(&self, code: CodeId, cont: Cont) -> Option<CodeId> {
        let connections = &self.analysis.flow.connections;
        match self.analysis.route(code, cont)? {
            Route::Direct(code) => Some(CodeId::new(code as usize)),
            Route::Widget(widget) => self
                .call_targets
                .get(&connections.widgets[widget as usize].0.callee())
                .copied(),
        }
    }

    /// Whether a closure must keep its code pointer.
    pub fn is_called_indirectly(&self, closure: Node) -> bool {
        self.called_indirectly.contains(&closure)
    }

    /// Whether a function must keep its parameters and results.
    pub fn has_fixed_convention(&self, code: CodeId) -> bool {
        self.fixed_convention.contains(code)
    }

    /// Whether a block never changes.
    pub fn is_immutable(&self, block: Node) -> bool {
        self.analysis.cell(block, 0).is_some() && self.written[block.index()] == Positions(0)
    }

    /// Whether nothing can tell a block or closure from an equal one.
    pub fn is_shareable(&self, allocation: Node) -> bool {
        !self.identified[allocation.index()]
    }

    /// Whether this field never changes in any block that `base` can be.
    pub fn is_field_immutable(&self, base: Node, position: u32) -> bool {
        self.all_blocks(base, |block| {
            self.analysis.cell(block, 0).is_some()
                && !self.written[block.index()].contains(position as usize)
        })
    }

    /// Whether every source of `base` but integers is known, and passes the test.
    fn all_blocks(&self, base: Node, test: impl Fn(Node) -> bool) -> bool {
        let passes = |&source: &Node| source == Builtin::Int.node() || test(source);
        self.analysis
            .sources(base)
            .is_some_and(|sources| sources.iter().all(passes))
    }

    /// Whether a value only ever comes from this source, and is never poison.
    pub fn is_only(&self, node: Node, source: Builtin) -> bool {
        self.analysis.solution.sources(node) == Some(&[source.node()])
    }

    /// Whether a value is known never to be a float, nor unknown raw data.
    pub fn is_never_float(&self, node: Node) -> bool {
        let sources = self.analysis.sources(node);
        sources.is_some_and(|all| !all.is_empty() && !all.contains(&Builtin::Float.node()))
    }

    /// Whether this field, or with no position every field, of whatever `base` is holds only integers.
    pub fn holds_only_integers(&self, base: Node, position: Option<u32>) -> bool {
        let is_int = |cell| self.is_only(cell, Builtin::Int);
        self.all_blocks(base, |block| {
            match (self.array_cells.get(&block), position) {
                (Some(&cell), _) => is_int(cell),
                (None, _) if block == Builtin::Copy.node() => true,
                (None, Some(position)) => self.analysis.cell(block, position).is_some_and(is_int),
                (None, None) => {
                    Builtin::of(block).is_none()
                        && (0..)
                            .map_while(|position| self.analysis.cell(block, position))
                            .all(is_int)
                }
            }
        })
    }

    /// Whether `base` is always an array that the runtime made of floats, and so flat.
    pub fn is_flat_float_array(&self, base: Node) -> bool {
        let is_flat = |cell: &Node| self.is_only(*cell, Builtin::Float);
        let is_flat = |array| self.array_cells.get(array).is_some_and(is_flat);
        self.analysis
            .sources(base)
            .is_some_and(|all| !all.is_empty() && all.iter().all(is_flat))
    }

    /// The fields that an allocation shrinks to, if its layout can change.
    pub fn layout(&self, allocation: Node) -> Option<Positions> {
        self.layouts.get(&allocation).copied()
    }

    /// Where this field of whatever `base` is has moved to.
    pub fn position(&self, base: Node, position: u32) -> u32 {
        // Sources are sorted, and integers come before every allocation.
        let block = self.analysis.sources(base).and_then(<[Node]>::last);
        match block.and_then(|&block| self.layout(block)) {
            Some(kept) => kept.rank(position as usize),
            None => position,
        }
    }

    /// Why an allocation that might have been unboxed is not.
    pub fn refusal(&self, allocation: Node) -> Option<Refusal> {
        self.refusals.get(&allocation).copied()
    }

    /// How a value is held.
    #[inline]
    pub fn representation(&self, node: Node) -> Representation<'_> {
        if !self.analysis.is_used(node) {
            return Representation::Dropped;
        }
        if let Some([first, rest @ ..]) = self.analysis.sources(node) {
            if Builtin::of(*first).is_some() {
                if let Some(&number) = self.numbers.get(&node) {
                    return Representation::Number(number);
                }
            } else if let Some(unboxed) = self.unboxed.get(first)
                && rest
                    .iter()
                    .all(|other| self.unboxed.get(other) == Some(unboxed))
            {
                return Representation::Fields(unboxed);
            }
        }
        Representation::Kept
    }
}

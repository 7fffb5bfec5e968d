//! What follows from the fixpoint, as stratified Datalog: call targets, which calling conventions
//! can change, which blocks are written, and what can be shrunk or unboxed.
//!
//! The rules read the solution's sets in place, so that they are never copied into relations.

// The lints below fire on the code that ascent generates.
#![allow(
    clippy::just_underscores_and_digits,
    clippy::collapsible_if,
    clippy::clone_on_copy,
    clippy::unused_unit
)]
#![allow(
    clippy::field_reassign_with_default,
    clippy::let_unit_value,
    clippy::unit_arg
)]

use ascent::{Lattice, ascent_run};

use crate::{Node, Solution, Source};

/// What the host's language allows of the values that are sources in its graph.
pub trait Policy {
    /// The code that a call with so many arguments can run directly, if its callee has these sources.
    fn direct_target(&self, sources: &[Node], arguments: u32) -> Option<Node>;

    /// The code that calling this source runs, if it can be called.
    fn code(&self, source: Node) -> Option<Node>;

    /// Allocations of one shape can be unboxed into the same variables. Those with none stay as they are.
    fn shape(&self, source: Node) -> Option<u32>;

    /// Whether no field of it is ever read, so that the allocations beside it may move theirs.
    fn suits_any_layout(&self, source: Node) -> bool;

    /// Whether nothing inspects it, so that the allocations beside it may be unboxed.
    fn suits_any_shape(&self, source: Node) -> bool;
}

/// How live code reads a node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reading {
    /// It does not.
    #[default]
    None,
    /// By its tag or by fields that it names.
    Fields,
    /// By a computed index or its size.
    Whole,
    /// By its address.
    Identity,
}

/// A set of field positions below 64.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Hash)]
pub struct Positions(pub u64);

impl Positions {
    /// Every position: a computed index can reach any.
    pub const ALL: Self = Self(u64::MAX);

    /// One position. All from 63 up count as one.
    pub fn of(position: usize) -> Self {
        Self(1 << position.min(63))
    }

    /// Whether it has this position.
    pub fn contains(self, position: usize) -> bool {
        self.0 & Self::of(position).0 != 0
    }

    /// How many of its positions are below this one.
    pub fn rank(self, position: usize) -> u32 {
        (self.0 & (Self::of(position).0 - 1)).count_ones()
    }
}

impl Lattice for Positions {
    fn meet_mut(&mut self, other: Self) -> bool {
        let old = std::mem::replace(self, Self(self.0 & other.0));
        old != *self
    }

    fn join_mut(&mut self, other: Self) -> bool {
        let old = std::mem::replace(self, Self(self.0 | other.0));
        old != *self
    }
}

/// Why an allocation stays boxed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Refusal {
    /// Code that we cannot see may use it.
    Escapes,
    /// It is static data.
    Static,
    /// A store can reach it.
    Written,
    /// It is read by a computed index, measured, compared or handed to C.
    ReadWhole,
    /// A reader may also get an unknown value, or one of another shape.
    Mixed,
    /// It is a closure that is called indirectly.
    CalledIndirectly,
    /// It is kept in a field, a global or an exception.
    Held,
    /// It is a parameter or result of a function whose convention cannot change.
    FixedConvention,
    /// Too many of its fields are used.
    TooLarge,
    /// It shares a reader with an allocation that stays boxed.
    Shared,
}

/// The host's description of its live code, in terms of the graph's nodes.
#[derive(Clone, Debug, Default)]
pub struct Description {
    /// What each node is as a source. Only [`derive`](crate::derive()) reads this; a [`Policy`] replaces it.
    pub sources: Vec<Source>,
    /// How each node is read.
    pub readings: Vec<Reading>,
    /// `(base, positions)`: a store.
    pub stores: Vec<(Node, Positions)>,
    /// `(callee, arguments)`: a call that the host could make direct.
    pub calls: Vec<(Node, u32)>,
    /// The callee of a call that it could not.
    pub indirect_calls: Vec<(Node,)>,
    /// A closure that exists at run time.
    pub closures: Vec<(Node,)>,
    /// A block that exists at run time.
    pub blocks: Vec<(Node,)>,
    /// `(allocation, used fields)`: a block or closure whose representation may be changed.
    pub candidates: Vec<(Node, Positions)>,
    /// An allocation that is static data.
    pub statics: Vec<(Node,)>,
    /// A field or other place that holds exactly one word.
    pub holders: Vec<(Node,)>,
    /// `(code, node)`: a parameter or a result.
    pub interfaces: Vec<(Node, Node)>,
    /// `(from, to)`: a boxed number is passed to a place that could do without the box.
    pub number_flows: Vec<(Node, Node)>,
    /// Those of such places that are functions' parameters, each with its code.
    pub number_parameters: Vec<(Node, Node)>,
    /// A box that is allocated at run time.
    pub new_boxes: Vec<(Node,)>,
    /// A boxed number that is stored, or passed where it needs its box.
    pub held_boxes: Vec<(Node,)>,
    /// The most variables that one allocation may become.
    pub unbox_limit: u32,
}

/// The derived relations. Their tuples are in no particular order.
#[derive(Clone, Debug, Default)]
pub struct Derived {
    /// `(callee, code)`: the call always runs this code, and passes it enough arguments.
    pub call_target: Vec<(Node, Node)>,
    /// A closure that must keep its code pointer.
    pub called_indirectly: Vec<(Node,)>,
    /// Code that must keep its calling convention.
    pub fixed_convention: Vec<(Node,)>,
    /// `(block, positions)`: the fields that can change.
    pub written: Vec<(Node, Positions)>,
    /// `(allocation, positions)`: it may shrink to these fields, as all that share its readers do.
    pub layout: Vec<(Node, Positions)>,
    /// `(allocation, reason)`: it may not be unboxed. Every other candidate may.
    pub boxed: Vec<(Node, Refusal)>,
    /// A block or closure whose address may matter, so that it cannot be shared or made static.
    pub identified: Vec<(Node,)>,
    /// A place that is better off holding a number without its box.
    pub unboxed_number: Vec<(Node,)>,
}

/// Evaluates the derived relations.
pub fn derive_with(solution: &Solution, description: Description, policy: &impl Policy) -> Derived {
    let Description {
        readings,
        unbox_limit,
        ..
    } = description;
    let has_shape = |node: &Node| policy.shape(*node).is_some();
    let reading = |node: &Node| readings[node.index()];
    let sources = |node: &Node| solution.sources(*node).unwrap_or_default().iter();
    let readers = |node: &Node| {
        let usages = solution.usages(*node).unwrap_or_default();
        usages
            .iter()
            .filter(|usage| reading(usage) != Reading::None)
    };
    let is_alike =
        |a: &Node, b: &Node| policy.suits_any_shape(*b) || policy.shape(*a) == policy.shape(*b);
    let can_move =
        |s: &Node| policy.suits_any_layout(*s) || has_shape(s) && !solution.any_usage(*s);

    let result = ascent_run! {
        relation call(Node, u32) = description.calls;
        relation indirect_call(Node) = description.indirect_calls;
        relation closure(Node) = description.closures;
        relation block(Node) = description.blocks;
        relation store(Node, Positions) = description.stores;
        relation candidate(Node, Positions) = description.candidates;
        relation is_static(Node) = description.statics;
        relation holder(Node) = description.holders;
        relation interface(Node, Node) = description.interfaces;

        relation call_target(Node, Node);
        call_target(callee, code) <--
            call(callee, arguments), if let Some(all) = solution.sources(*callee),
            if let Some(code) = policy.direct_target(all, *arguments);
        indirect_call(callee) <-- call(callee, _), !call_target(callee, _);

        relation called_indirectly(Node);
        called_indirectly(s) <-- closure(s), if solution.any_usage(*s);
        called_indirectly(s) <-- closure(s), for u in readers(s), indirect_call(u);

        relation fixed_convention(Node);
        fixed_convention(code) <-- called_indirectly(s), if let Some(code) = policy.code(*s);

        // Asked from the block's side: a base that is `any_source` does not list what reaches it.
        lattice written(Node, Positions);
        written(s, Positions::ALL) <-- block(s), if solution.any_usage(*s);
        written(s, *positions) <-- block(s), for u in readers(s), store(u, positions);

        relation identified(Node);
        identified(s) <-- (block(s) | closure(s)), if solution.any_usage(*s) || readers(s).any(|u| reading(u) == Reading::Identity);

        // A result loses nothing by leaving its box to the caller, but a parameter may have had one.
        relation number_flow(Node, Node) = description.number_flows;
        relation number_parameter(Node, Node) = description.number_parameters;
        relation new_box(Node) = description.new_boxes;
        relation held_box(Node) = description.held_boxes;
        relation keeps_box(Node);
        relation unboxed_number(Node);
        keeps_box(p) <-- number_parameter(p, code), (held_box(p) | fixed_convention(code));
        keeps_box(p) <-- keeps_box(q), number_flow(p, q), number_parameter(p, _);
        unboxed_number(to) <-- (new_box(from) | unboxed_number(from)), number_flow(from, to), !keeps_box(to);

        // Allocations that share a reader share a layout, so one that cannot move holds the rest.
        relation reader(Node);
        reader(*u) <-- candidate(s, _), for u in readers(s);
        relation fixed_reader(Node);
        relation fixed_layout(Node);
        fixed_reader(u) <-- reader(u), if reading(u) >= Reading::Whole || solution.any_source(*u) || !sources(u).all(can_move);
        fixed_layout(s) <-- candidate(s, _), if solution.any_usage(*s);
        fixed_layout(s) <-- candidate(s, _), if readers(s).any(|u| solution.any_source(*u));
        fixed_layout(*s) <-- fixed_reader(u), for s in sources(u), if has_shape(s);
        fixed_reader(*u) <-- fixed_layout(s), for u in readers(s);

        lattice layout(Node, Positions);
        lattice reader_layout(Node, Positions);
        layout(s, *used) <-- candidate(s, used), !fixed_layout(s);
        reader_layout(*u, *kept) <-- layout(s, kept), for u in readers(s);
        layout(*s, *kept) <-- reader_layout(u, kept), for s in sources(u), if has_shape(s);

        relation refused(Node, Refusal);
        refused(s, Refusal::Escapes) <-- candidate(s, _), if solution.any_usage(*s);
        refused(s, Refusal::ReadWhole) <-- candidate(s, _), if readers(s).any(|u| reading(u) >= Reading::Whole);
        refused(s, Refusal::Mixed) <-- candidate(s, _), if readers(s).any(|u| solution.any_source(*u));
        refused(s, Refusal::Mixed) <-- layout(s, _), if !readers(s).all(|u| sources(u).all(|t| is_alike(s, t)));
        refused(s, Refusal::Static) <-- is_static(s), layout(s, _);
        refused(s, Refusal::Written) <-- written(s, _), layout(s, _);
        refused(s, Refusal::CalledIndirectly) <-- called_indirectly(s), layout(s, _);
        refused(s, Refusal::TooLarge) <-- layout(s, kept), if kept.0.count_ones() > unbox_limit;
        refused(*s, Refusal::Held) <-- holder(n), for s in sources(n), if has_shape(s), layout(s, _);
        refused(*s, Refusal::FixedConvention) <--
            fixed_convention(code), interface(code, n), for s in sources(n), if has_shape(s), layout(s, _);

        relation stays_boxed(Node);
        relation boxed_reader(Node);
        stays_boxed(s) <-- refused(s, _), !fixed_layout(s);
        boxed_reader(*u) <-- stays_boxed(s), for u in readers(s);
        stays_boxed(*s) <-- boxed_reader(u), for s in sources(u), if has_shape(s);

        relation shares(Node);
        shares(s) <-- (stays_boxed(s) | fixed_layout(s)), !refused(s, _);
    };
    let mut boxed = result.refused;
    boxed.extend(result.shares.into_iter().map(|(s,)| (s, Refusal::Shared)));
    Derived {
        call_target: result.call_target,
        called_indirectly: result.called_indirectly,
        fixed_convention: result.fixed_convention,
        written: result.written,
        layout: result.layout,
        boxed,
        identified: result.identified,
        unboxed_number: result.unboxed_number,
    }
}

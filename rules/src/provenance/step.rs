//! The vocabulary of an explanation: facts, rules and steps.

use crate::{Cofield, Field, Node};

/// A tuple of one of `core.dl`'s relations, given or derived. [`Facts`](crate::Facts) describes the given ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the fields are the relations' columns")]
pub enum Fact {
    /// The node may be used in any way: it escapes.
    AnyUsage(Node),
    /// The node may hold any value.
    AnySource(Node),
    /// The node must exist at run time.
    HasUsage(Node),
    /// The node can exist at run time.
    HasSource(Node),
    /// The allocation `source` is among the sources of `node`.
    ReachedBy { node: Node, source: Node },
    /// The reader `usage` is among the usages of `node`.
    Reaches { node: Node, usage: Node },
    /// `to = from`, given or derived.
    Alias { to: Node, from: Node },
    /// `to = opaque(from)`.
    OpaqueUse { to: Node, from: Node },
    /// If `to` is needed, so is `from`.
    Needs { to: Node, from: Node },
    /// `to = base.field`.
    Accessor { to: Node, field: Field, base: Node },
    /// `base = { field = from }`.
    Constructor {
        base: Node,
        field: Field,
        from: Node,
    },
    /// `from` is sent into `base`.
    Argument {
        from: Node,
        cofield: Cofield,
        base: Node,
    },
    /// What is sent into `base` arrives in `to`.
    Parameter {
        base: Node,
        cofield: Cofield,
        to: Node,
    },
    /// `to = from` once `if_used` is `any_usage`.
    Propagate { if_used: Node, to: Node, from: Node },
    /// `to = from` once `if_any_source` is `any_source`.
    AliasIfAnySource {
        if_any_source: Node,
        to: Node,
        from: Node,
    },
    /// The node is an input of code that is checked not to allocate.
    ZeroAllocSource(Node),
    /// The outside world never builds or reads the field.
    LocalField(Field),
}

/// A rule of `core.dl`, or of the set limit. A [`Step`] lists its premises in the order shown here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rule {
    /// The conclusion is a fact of the graph.
    Given,

    /// `reached_by(x, x) :- constructor(x, _, _)`, or `parameter(x, _, _)`.
    Allocation,
    /// `reached_by(to, s) :- reached_by(from, s), alias(to, from)`.
    SourceFlows,
    /// `reaches(x, x) :- accessor(_, _, x)`, or `argument(_, _, x)`.
    Reader,
    /// `reaches(from, u) :- reaches(to, u), alias(to, from)`.
    UsageFlows,

    /// `alias(to, from) :- reached_by(u, s), accessor(to, f, u), constructor(s, f, from)`.
    /// The first premise may be the equivalent `reaches(s, u)`.
    FieldIsRead,
    /// `alias(to, from) :- reached_by(u, s), argument(from, c, u), parameter(s, c, to)`.
    /// The first premise may be the equivalent `reaches(s, u)`.
    ArgumentArrives,
    /// `alias(to, from) :- any_usage(guard), propagate(guard, to, from)`.
    GuardIsUsed,
    /// `alias(to, from) :- any_source(guard), alias_if_any_source(guard, to, from)`.
    GuardIsUnknown,
    /// `alias(to, from) :- any_usage(s), any_source(u), constructor(s, f, from), accessor(to, f, u), local_field(f)`.
    LocalFieldReturns,

    /// `any_usage(from) :- has_usage(to), use(to, from)`.
    EscapesByUse,
    /// `any_usage(from) :- any_usage(to), alias(to, from)`.
    EscapesByAlias,
    /// `any_usage(from) :- any_usage(base), constructor(base, f, from)`, where `f` is not local.
    EscapesAsField,
    /// `any_usage(from) :- any_source(base), argument(from, _, base)`.
    EscapesAsArgument,
    /// `any_usage(x)` from more `reaches(x, _)` than the set limit.
    TooManyUsages,

    /// `any_source(x) :- zero_alloc_source(x)`.
    UnknownByZeroAlloc,
    /// `any_source(to) :- has_source(from), use(to, from)`.
    UnknownByUse,
    /// `any_source(to) :- any_source(from), alias(to, from)`.
    UnknownByAlias,
    /// `any_source(to) :- any_source(base), accessor(to, f, base)`, where `f` is not local.
    UnknownAsField,
    /// `any_source(to) :- any_usage(base), parameter(base, _, to)`.
    UnknownAsParameter,
    /// `any_source(x)` from more `reached_by(x, _)` than the set limit.
    TooManySources,

    /// `has_usage(x) :- any_usage(x)`.
    UsedByEscaping,
    /// `has_usage(from) :- has_usage(to), alias(to, from)`.
    UsedByAlias,
    /// `has_usage(from) :- has_usage(to), needs(to, from)`.
    UsedByNeed,
    /// `has_usage(base) :- has_usage(to), accessor(to, _, base)`.
    UsedByField,
    /// `has_usage(base) :- has_source(from), argument(from, _, base)`.
    UsedByArgument,

    /// `has_source(x) :- any_source(x)`.
    ExistsByBeingUnknown,
    /// `has_source(to) :- has_source(from), alias(to, from)`.
    ExistsByAlias,
    /// `has_source(base) :- has_source(from), constructor(base, _, from)`.
    ExistsByField,
    /// `has_source(base) :- has_usage(to), parameter(base, _, to)`.
    ExistsByParameter,
}

/// One application of a rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    /// The rule.
    pub rule: Rule,
    /// The facts that it was applied to. Each can be explained in turn.
    pub premises: Vec<Fact>,
    /// What follows.
    pub conclusion: Fact,
}

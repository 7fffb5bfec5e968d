//! From the search's compact log to public steps. The log omits the premises that are facts of the graph; they are
//! looked up here, only for the steps that someone asks about.

use super::search::Cause::{self, *};
use super::search::{Entry, Search, Way};
use super::{Fact, FactId, Rule};
use crate::index::{Edge, Port, join};
use crate::{Cofield, Field, Node};

pub(super) fn rule(entry: &Entry) -> Rule {
    let [for_sources, for_usages] = rules(entry.cause);
    if entry.way == Way::Sources {
        for_sources
    } else {
        for_usages
    }
}

fn rules(cause: Cause) -> [Rule; 2] {
    match cause {
        AnyGiven => [Rule::Given; 2],
        AnyByZeroAlloc => [Rule::UnknownByZeroAlloc; 2],
        AnyByUse => [Rule::UnknownByUse, Rule::EscapesByUse],
        AnyByAlias => [Rule::UnknownByAlias, Rule::EscapesByAlias],
        AnyByField => [Rule::UnknownAsField, Rule::EscapesAsField],
        AnyByCofield => [Rule::UnknownAsParameter, Rule::EscapesAsArgument],
        AnyByLimit => [Rule::TooManySources, Rule::TooManyUsages],
        HasByAny => [Rule::ExistsByBeingUnknown, Rule::UsedByEscaping],
        HasByAlias => [Rule::ExistsByAlias, Rule::UsedByAlias],
        HasByNeed => [Rule::UsedByNeed; 2],
        HasByField => [Rule::ExistsByField, Rule::UsedByField],
        HasByCofield => [Rule::ExistsByParameter, Rule::UsedByArgument],
        MemberItself => [Rule::Allocation, Rule::Reader],
        MemberByAlias => [Rule::SourceFlows, Rule::UsageFlows],
        AliasByField => [Rule::FieldIsRead; 2],
        AliasByCofield => [Rule::ArgumentArrives; 2],
        AliasByGuard => [Rule::GuardIsUnknown, Rule::GuardIsUsed],
        AliasByLocalField => [Rule::LocalFieldReturns; 2],
    }
}

pub(super) fn conclusion(
    &Entry {
        cause,
        way,
        node,
        other,
        ..
    }: &Entry,
) -> Fact {
    match cause {
        AnyGiven | AnyByZeroAlloc | AnyByUse | AnyByAlias | AnyByField | AnyByCofield
        | AnyByLimit => {
            if way == Way::Sources {
                Fact::AnySource(node)
            } else {
                Fact::AnyUsage(node)
            }
        }
        HasByAny | HasByAlias | HasByNeed | HasByField | HasByCofield => {
            if way == Way::Sources {
                Fact::HasSource(node)
            } else {
                Fact::HasUsage(node)
            }
        }
        MemberItself | MemberByAlias => member(way, node, other),
        AliasByField | AliasByCofield | AliasByGuard | AliasByLocalField => {
            let Edge {
                tail: from,
                head: to,
            } = way.orient(Edge {
                tail: other,
                head: node,
            });
            Fact::Alias { to, from }
        }
    }
}

pub(super) fn premises(search: &Search, id: FactId) -> Vec<Fact> {
    let entry = &search.log[id.index()];
    let [first, second] = entry
        .premises
        .map(|known| known.get().map(|id| &search.log[id.index()]));
    match first {
        None => root_premises(search, entry, id),
        Some(first) => [
            vec![conclusion(first)],
            other_premises(search, entry, first, second),
        ]
        .concat(),
    }
}

fn root_premises(
    search: &Search,
    &Entry {
        cause, way, node, ..
    }: &Entry,
    id: FactId,
) -> Vec<Fact> {
    match cause {
        AnyByZeroAlloc => vec![Fact::ZeroAllocSource(node)],
        MemberItself => {
            let (way, index) = (way.opposite(), way.opposite().index(&search.indexes));
            let fields = index
                .fields(node)
                .iter()
                .map(|&port| field(way, node, port));
            fields
                .chain(
                    index
                        .cofields(node)
                        .iter()
                        .map(|&port| cofield(way, node, port)),
                )
                .take(1)
                .collect()
        }
        AnyByLimit => {
            let side = &search.sides[way as usize];
            let earlier = |&&other: &&Node| {
                side.slot(node, other)
                    .and_then(|slot| side.members[slot].get())
                    .is_some_and(|member| member < id)
            };
            let members = side.candidates.held(node).iter().filter(earlier);
            members
                .take(search.limit + 1)
                .map(|&other| member(way, node, other))
                .collect()
        }
        _ => Vec::new(),
    }
}

/// The premises after the first, which is about the node `origin`.
fn other_premises(
    search: &Search,
    entry: &Entry,
    first: &Entry,
    second: Option<&Entry>,
) -> Vec<Fact> {
    let &Entry {
        cause,
        way,
        node,
        other,
        ..
    } = entry;
    let (origin, back) = (first.node, way.opposite());
    let (own, opposite, locals) = (
        way.index(&search.indexes),
        back.index(&search.indexes),
        &search.indexes.locals,
    );
    let crossed = way.orient(Edge {
        tail: origin,
        head: node,
    });
    let concluded = way.orient(Edge {
        tail: other,
        head: node,
    });
    // Lists a pair of facts, one from each direction's index, with that of sources first.
    let pair = |ours, theirs| {
        if way == Way::Sources {
            vec![ours, theirs]
        } else {
            vec![theirs, ours]
        }
    };
    match cause {
        AnyGiven | AnyByZeroAlloc | AnyByLimit | MemberItself | HasByAny => Vec::new(),
        AnyByAlias | HasByAlias | MemberByAlias => vec![Fact::Alias {
            to: crossed.head,
            from: crossed.tail,
        }],
        AnyByUse => vec![Fact::OpaqueUse {
            to: crossed.head,
            from: crossed.tail,
        }],
        HasByNeed => vec![Fact::Needs {
            to: crossed.head,
            from: crossed.tail,
        }],
        AnyByField => {
            vec![field(
                way,
                origin,
                find(own.fields(origin), |port| {
                    port.node() == node && !locals.contains(port)
                }),
            )]
        }
        AnyByCofield => vec![cofield(
            back,
            origin,
            find(opposite.cofields(origin), |port| port.node() == node),
        )],
        HasByField => vec![field(
            back,
            node,
            find(opposite.fields(node), |port| port.node() == origin),
        )],
        HasByCofield => vec![cofield(
            back,
            node,
            find(opposite.cofields(node), |port| port.node() == origin),
        )],
        AliasByField => {
            let rows = (own.fields(origin), opposite.fields(first.other));
            let (ours, theirs) = find_pair(rows, |ours, theirs| {
                (ours.node(), theirs.node()) == (node, other)
            });
            pair(field(way, origin, ours), field(back, first.other, theirs))
        }
        AliasByCofield => {
            let rows = (own.cofields(origin), opposite.cofields(first.other));
            let (ours, theirs) = find_pair(rows, |ours, theirs| {
                (ours.node(), theirs.node()) == (other, node)
            });
            pair(
                cofield(way, origin, ours),
                cofield(back, first.other, theirs),
            )
        }
        AliasByGuard => {
            let Edge {
                tail: from,
                head: to,
            } = concluded;
            vec![match way {
                Way::Sources => Fact::AliasIfAnySource {
                    if_any_source: origin,
                    to,
                    from,
                },
                Way::Usages => Fact::Propagate {
                    if_used: origin,
                    to,
                    from,
                },
            }]
        }
        AliasByLocalField => {
            let reader = second.expect("the rule has two derived premises").node;
            let rows = (own.fields(origin), opposite.fields(reader));
            let (built, read) = find_pair(rows, |built, read| {
                (built.node(), read.node()) == (node, other) && locals.contains(built)
            });
            let local = Fact::LocalField(Field(built.label()));
            vec![
                Fact::AnySource(reader),
                field(way, origin, built),
                field(back, reader, read),
                local,
            ]
        }
    }
}

fn find(row: &[Port], wanted: impl Fn(Port) -> bool) -> Port {
    row.iter()
        .copied()
        .find(|&port| wanted(port))
        .expect("the search used such a port")
}

fn find_pair(
    (ours, theirs): (&[Port], &[Port]),
    wanted: impl Fn(Port, Port) -> bool,
) -> (Port, Port) {
    let mut found = None;
    join(ours, theirs, |our, their| {
        found = found.or(wanted(our, their).then_some((our, their)))
    });
    found.expect("the search used such ports")
}

fn member(way: Way, node: Node, member: Node) -> Fact {
    match way {
        Way::Sources => Fact::ReachedBy {
            node,
            source: member,
        },
        Way::Usages => Fact::Reaches {
            node,
            usage: member,
        },
    }
}

/// The fact behind a port in the fields of `way`'s index.
fn field(way: Way, base: Node, port: Port) -> Fact {
    let (label, node) = (port.label(), port.node());
    match way {
        Way::Sources => Fact::Accessor {
            to: node,
            field: Field(label),
            base,
        },
        Way::Usages => Fact::Constructor {
            base,
            field: Field(label),
            from: node,
        },
    }
}

/// The fact behind a port in the cofields of `way`'s index.
fn cofield(way: Way, base: Node, port: Port) -> Fact {
    let (label, node) = (port.label(), port.node());
    match way {
        Way::Sources => Fact::Argument {
            from: node,
            cofield: Cofield(label),
            base,
        },
        Way::Usages => Fact::Parameter {
            base,
            cofield: Cofield(label),
            to: node,
        },
    }
}

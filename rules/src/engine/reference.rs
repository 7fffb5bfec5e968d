//! The specification, rule for rule, in crepe.

use crate::labels::Labelling;
use crate::solution::Side;
use crate::{Cofield, Field, Graph, Labels, Node, Solution};

// crepe keeps inputs apart from derived relations, hence the `Given` copies.
crepe::crepe! {
    @input struct GivenAlias(Node, Node);
    @input struct OpaqueUse(Node, Node);
    @input struct Needs(Node, Node);
    @input struct Accessor(Node, Field, Node);
    @input struct Constructor(Node, Field, Node);
    @input struct Argument(Node, Cofield, Node);
    @input struct Parameter(Node, Cofield, Node);
    @input struct Propagate(Node, Node, Node);
    @input struct AliasIfAnySource(Node, Node, Node);
    @input struct GivenAnyUsage(Node);
    @input struct GivenAnySource(Node);
    @input struct ZeroAllocSource(Node);
    @input struct LocalField(Field);
    @input struct Label(Node, crate::Label);
    @input struct Branch(Node, Node, Node, Labels);

    struct Alias(Node, Node);
    struct EscapingField(Field, Node);
    struct ReadingField(Field, Node);
    struct HasLabel(Node);

    @output struct AnyUsage(Node);
    @output struct AnySource(Node);
    @output struct HasUsage(Node);
    @output struct HasSource(Node);
    @output struct ReachedBy(Node, Node);
    @output struct Reaches(Node, Node);
    @output struct Labelled(Node, crate::Label);

    ReachedBy(x, x) <- Constructor(x, _, _);
    ReachedBy(x, x) <- Parameter(x, _, _);
    ReachedBy(to, s) <- ReachedBy(from, s), Alias(to, from);
    Reaches(x, x) <- Accessor(_, _, x);
    Reaches(x, x) <- Argument(_, _, x);
    Reaches(from, u) <- Reaches(to, u), Alias(to, from);

    Alias(to, from) <- GivenAlias(to, from);
    Alias(to, from) <- ReachedBy(u, s), Accessor(to, f, u), Constructor(s, f, from);
    Alias(to, from) <- ReachedBy(u, s), Argument(from, c, u), Parameter(s, c, to);
    Alias(to, from) <- AnyUsage(guard), Propagate(guard, to, from);
    Alias(to, from) <- AnySource(guard), AliasIfAnySource(guard, to, from);

    HasLabel(x) <- Label(x, _);
    Labelled(x, l) <- Label(x, l);
    Labelled(to, l) <- Labelled(from, l), Alias(to, from), !HasLabel(to);
    Alias(parent, arm) <- Branch(arm, parent, x, admitted), Labelled(x, l), (admitted.contains(l));
    Alias(parent, arm) <- Branch(arm, parent, x, _), AnySource(x);

    EscapingField(f, from) <- AnyUsage(base), Constructor(base, f, from), LocalField(f);
    ReadingField(f, to) <- AnySource(base), Accessor(to, f, base), LocalField(f);
    Alias(to, from) <- EscapingField(f, from), ReadingField(f, to);

    AnyUsage(x) <- GivenAnyUsage(x);
    AnyUsage(from) <- HasUsage(to), OpaqueUse(to, from);
    AnyUsage(from) <- AnyUsage(to), Alias(to, from);
    AnyUsage(from) <- AnyUsage(base), Constructor(base, f, from), !LocalField(f);
    AnyUsage(from) <- AnySource(base), Argument(from, _, base);

    AnySource(x) <- GivenAnySource(x);
    AnySource(x) <- ZeroAllocSource(x);
    AnySource(to) <- HasSource(from), OpaqueUse(to, from);
    AnySource(to) <- AnySource(from), Alias(to, from);
    AnySource(to) <- AnySource(base), Accessor(to, f, base), !LocalField(f);
    AnySource(to) <- AnyUsage(base), Parameter(base, _, to);

    HasUsage(x) <- AnyUsage(x);
    HasUsage(from) <- HasUsage(to), Alias(to, from);
    HasUsage(from) <- HasUsage(to), Needs(to, from);
    HasUsage(base) <- HasUsage(to), Accessor(to, _, base);
    HasUsage(base) <- HasSource(from), Argument(from, _, base);

    HasSource(x) <- AnySource(x);
    HasSource(to) <- HasSource(from), Alias(to, from);
    HasSource(base) <- HasSource(from), Constructor(base, _, from);
    HasSource(base) <- HasUsage(to), Parameter(base, _, to);
}

/// Reruns the rules, with the nodes that are over `limit` as further roots, until there are no more.
pub(super) fn solve(graph: &Graph, limit: usize) -> Solution {
    let mut any_usage = graph.facts().any_usage.clone();
    let mut any_source = graph.facts().any_source.clone();
    loop {
        let solution = run(graph, &any_usage, &any_source, limit);
        let roots = any_usage.len() + any_source.len();
        let over_limit = |set: Option<&[Node]>| set.is_some_and(|members| members.len() > limit);
        any_usage.extend(
            graph
                .nodes()
                .filter(|&node| over_limit(solution.usages(node))),
        );
        any_source.extend(
            graph
                .nodes()
                .filter(|&node| over_limit(solution.sources(node))),
        );
        if any_usage.len() + any_source.len() == roots {
            return solution;
        }
    }
}

fn run(graph: &Graph, any_usage: &[Node], any_source: &[Node], limit: usize) -> Solution {
    let facts = graph.facts();
    let mut program = Crepe::new();
    program.extend(facts.alias.iter().map(|&(to, from)| GivenAlias(to, from)));
    program.extend(
        facts
            .opaque_use
            .iter()
            .map(|&(to, from)| OpaqueUse(to, from)),
    );
    program.extend(facts.needs.iter().map(|&(to, from)| Needs(to, from)));
    program.extend(
        facts
            .accessor
            .iter()
            .map(|&(to, f, base)| Accessor(to, f, base)),
    );
    program.extend(
        facts
            .constructor
            .iter()
            .map(|&(base, f, from)| Constructor(base, f, from)),
    );
    program.extend(
        facts
            .argument
            .iter()
            .map(|&(from, c, base)| Argument(from, c, base)),
    );
    program.extend(
        facts
            .parameter
            .iter()
            .map(|&(base, c, to)| Parameter(base, c, to)),
    );
    program.extend(
        facts
            .propagate
            .iter()
            .map(|&(guard, to, from)| Propagate(guard, to, from)),
    );
    program.extend(
        facts
            .alias_if_any_source
            .iter()
            .map(|&(guard, to, from)| AliasIfAnySource(guard, to, from)),
    );
    program.extend(any_usage.iter().copied().map(GivenAnyUsage));
    program.extend(any_source.iter().copied().map(GivenAnySource));
    program.extend(facts.zero_alloc_source.iter().copied().map(ZeroAllocSource));
    program.extend(facts.local_field.iter().copied().map(LocalField));
    program.extend(graph.labels().iter().map(|&(x, l)| Label(x, l)));
    let branches = graph.branches().iter();
    program.extend(branches.map(|it| Branch(it.arm, it.parent, it.subject, it.admitted)));

    let (any_usage, any_source, has_usage, has_source, reached_by, reaches, labelled) =
        program.run();
    Solution {
        limit,
        hits: None,
        labelling: Labelling::from_relation(
            graph.node_count(),
            labelled.into_iter().map(|Labelled(x, l)| (x, l)),
        ),
        sources: Side::from_relations(
            graph.node_count(),
            has_source.into_iter().map(|HasSource(x)| x),
            any_source.into_iter().map(|AnySource(x)| x),
            reached_by.into_iter().map(|ReachedBy(x, s)| (x, s)),
        ),
        usages: Side::from_relations(
            graph.node_count(),
            has_usage.into_iter().map(|HasUsage(x)| x),
            any_usage.into_iter().map(|AnyUsage(x)| x),
            reaches.into_iter().map(|Reaches(x, u)| (x, u)),
        ),
    }
}

//! Every step of every explanation is an instance of its rule, resting on facts that hold.

use std::collections::HashSet;

use windrow_rules::provenance::Fact::{self, *};
use windrow_rules::provenance::{Provenance, Rule, Step};
use windrow_rules::{Field, Graph, Node, Solution, SolveOptions, solve};

use crate::random;

fn given(graph: &Graph) -> HashSet<Fact> {
    let facts = graph.facts();
    let mut all = HashSet::new();
    all.extend(facts.alias.iter().map(|&(to, from)| Alias { to, from }));
    all.extend(
        facts
            .opaque_use
            .iter()
            .map(|&(to, from)| OpaqueUse { to, from }),
    );
    all.extend(facts.needs.iter().map(|&(to, from)| Needs { to, from }));
    all.extend(
        facts
            .accessor
            .iter()
            .map(|&(to, field, base)| Accessor { to, field, base }),
    );
    all.extend(
        facts
            .constructor
            .iter()
            .map(|&(base, field, from)| Constructor { base, field, from }),
    );
    all.extend(
        facts
            .argument
            .iter()
            .map(|&(from, cofield, base)| Argument {
                from,
                cofield,
                base,
            }),
    );
    all.extend(
        facts
            .parameter
            .iter()
            .map(|&(base, cofield, to)| Parameter { base, cofield, to }),
    );
    all.extend(
        facts
            .propagate
            .iter()
            .map(|&(if_used, to, from)| Propagate { if_used, to, from }),
    );
    let guarded = facts.alias_if_any_source.iter();
    all.extend(guarded.map(|&(if_any_source, to, from)| AliasIfAnySource {
        if_any_source,
        to,
        from,
    }));
    all.extend(facts.any_usage.iter().copied().map(AnyUsage));
    all.extend(facts.any_source.iter().copied().map(AnySource));
    all.extend(facts.zero_alloc_source.iter().copied().map(ZeroAllocSource));
    all.extend(facts.local_field.iter().copied().map(LocalField));
    all
}

/// What `rule` concludes from `premises`, if it applies to them.
#[rustfmt::skip]
fn apply(rule: Rule, premises: &[Fact], given: &HashSet<Fact>, limit: usize) -> Option<Fact> {
    let meet = |fact, s, u| fact == ReachedBy { node: u, source: s } || fact == Reaches { node: s, usage: u };
    let global = |field| !given.contains(&LocalField(field));
    let too_many = premises.iter().collect::<HashSet<_>>().len() > limit && limit != 0;
    Some(match (rule, premises) {
        (Rule::Allocation, &[Constructor { base, .. } | Parameter { base, .. }]) => ReachedBy { node: base, source: base },
        (Rule::Reader, &[Accessor { base, .. } | Argument { base, .. }]) => Reaches { node: base, usage: base },
        (Rule::SourceFlows, &[ReachedBy { node, source }, Alias { to, from }]) if node == from => ReachedBy { node: to, source },
        (Rule::UsageFlows, &[Reaches { node, usage }, Alias { to, from }]) if node == to => Reaches { node: from, usage },
        (Rule::FieldIsRead, &[flow, Accessor { to, field: f, base: u }, Constructor { base: s, field, from }])
            if meet(flow, s, u) && f == field => Alias { to, from },
        (Rule::ArgumentArrives, &[flow, Argument { from, cofield: c, base: u }, Parameter { base: s, cofield, to }])
            if meet(flow, s, u) && c == cofield => Alias { to, from },
        (Rule::GuardIsUsed, &[AnyUsage(x), Propagate { if_used, to, from }]) if x == if_used => Alias { to, from },
        (Rule::GuardIsUnknown, &[AnySource(x), AliasIfAnySource { if_any_source: y, to, from }]) if x == y => Alias { to, from },
        (Rule::LocalFieldReturns, &[AnyUsage(s), AnySource(u), Constructor { base, field, from }, read @ Accessor { to, .. }, LocalField(f)])
            if (s, f) == (base, field) && read == (Accessor { to, field, base: u }) => Alias { to, from },
        (Rule::EscapesByUse, &[HasUsage(x), OpaqueUse { to, from }]) if x == to => AnyUsage(from),
        (Rule::EscapesByAlias, &[AnyUsage(x), Alias { to, from }]) if x == to => AnyUsage(from),
        (Rule::EscapesAsField, &[AnyUsage(x), Constructor { base, field, from }]) if x == base && global(field) => AnyUsage(from),
        (Rule::EscapesAsArgument, &[AnySource(x), Argument { from, base, .. }]) if x == base => AnyUsage(from),
        (Rule::TooManyUsages, &[Reaches { node: x, .. }, ..])
            if too_many && premises.iter().all(|it| matches!(it, Reaches { node, .. } if *node == x)) => AnyUsage(x),
        (Rule::UnknownByZeroAlloc, &[ZeroAllocSource(x)]) => AnySource(x),
        (Rule::UnknownByUse, &[HasSource(x), OpaqueUse { to, from }]) if x == from => AnySource(to),
        (Rule::UnknownByAlias, &[AnySource(x), Alias { to, from }]) if x == from => AnySource(to),
        (Rule::UnknownAsField, &[AnySource(x), Accessor { to, field, base }]) if x == base && global(field) => AnySource(to),
        (Rule::UnknownAsParameter, &[AnyUsage(x), Parameter { base, to, .. }]) if x == base => AnySource(to),
        (Rule::TooManySources, &[ReachedBy { node: x, .. }, ..])
            if too_many && premises.iter().all(|it| matches!(it, ReachedBy { node, .. } if *node == x)) => AnySource(x),
        (Rule::UsedByEscaping, &[AnyUsage(x)]) => HasUsage(x),
        (Rule::UsedByAlias, &[HasUsage(x), Alias { to, from }]) if x == to => HasUsage(from),
        (Rule::UsedByNeed, &[HasUsage(x), Needs { to, from }]) if x == to => HasUsage(from),
        (Rule::UsedByField, &[HasUsage(x), Accessor { to, base, .. }]) if x == to => HasUsage(base),
        (Rule::UsedByArgument, &[HasSource(x), Argument { from, base, .. }]) if x == from => HasUsage(base),
        (Rule::ExistsByBeingUnknown, &[AnySource(x)]) => HasSource(x),
        (Rule::ExistsByAlias, &[HasSource(x), Alias { to, from }]) if x == from => HasSource(to),
        (Rule::ExistsByField, &[HasSource(x), Constructor { base, from, .. }]) if x == from => HasSource(base),
        (Rule::ExistsByParameter, &[HasUsage(x), Parameter { base, to, .. }]) if x == to => HasSource(base),
        _ => return None,
    })
}

fn solved(graph: &Graph, solution: &Solution) -> Vec<Fact> {
    let mut facts = Vec::new();
    for node in graph.nodes() {
        facts.extend(solution.any_usage(node).then_some(AnyUsage(node)));
        facts.extend(solution.any_source(node).then_some(AnySource(node)));
        facts.extend(solution.has_usage(node).then_some(HasUsage(node)));
        facts.extend(solution.has_source(node).then_some(HasSource(node)));
        facts.extend(
            solution
                .sources(node)
                .unwrap_or_default()
                .iter()
                .map(|&source| ReachedBy { node, source }),
        );
        facts.extend(
            solution
                .usages(node)
                .unwrap_or_default()
                .iter()
                .map(|&usage| Reaches { node, usage }),
        );
    }
    facts
}

#[test]
fn every_solved_fact_has_a_well_founded_proof() {
    let mut rules_seen = HashSet::new();
    for seed in 0..1500 {
        let graph = random::branching(seed, if seed % 50 == 0 { 2000 } else { 40 });
        let set_limit = [12, 1, 2, 4, 0][seed as usize % 5];
        let solution = solve(
            &graph,
            SolveOptions {
                set_limit,
                ..SolveOptions::default()
            },
        );
        let provenance = Provenance::new(&graph, &solution);
        let mut given = given(&graph);
        let passed = graph.branches().iter().filter(|it| solution.passes(it));
        given.extend(passed.map(|it| Alias {
            to: it.parent,
            from: it.arm,
        }));
        let mut proved = given.clone();
        for id in provenance.ids() {
            let step = provenance.step(id);
            assert!(
                step.premises.iter().all(|premise| proved.contains(premise)),
                "seed {seed}: {step:?}"
            );
            match step.rule {
                Rule::Given => assert!(given.contains(&step.conclusion)),
                rule => assert_eq!(
                    apply(rule, &step.premises, &given, set_limit),
                    Some(step.conclusion),
                    "{step:?}"
                ),
            }
            for parent in provenance
                .parent(id)
                .into_iter()
                .chain(provenance.flow_parent(id))
            {
                assert!(parent < id && step.premises.contains(&provenance.fact(parent)));
            }
            rules_seen.insert(step.rule);
            proved.insert(step.conclusion);
        }
        for fact in solved(&graph, &solution) {
            assert_eq!(
                provenance.id(fact).map(|id| provenance.fact(id)),
                Some(fact),
                "seed {seed}"
            );
        }
    }
    assert_eq!(rules_seen.len(), 30);
}

fn rules(steps: Option<Vec<Step>>) -> Vec<Rule> {
    steps.unwrap().iter().map(|step| step.rule).collect()
}

#[test]
fn the_shorter_of_two_ways_is_chosen() {
    let mut graph = Graph::with_nodes(12);
    (1..10).for_each(|i| graph.alias(Node::new(i - 1), Node::new(i)));
    graph.constructor(Node::new(1), Field::new(0), Node::new(9));
    graph.any_usage(Node::new(0));
    let provenance = Provenance::new(&graph, &solve(&graph, SolveOptions::default()));
    assert_eq!(
        rules(provenance.chain(AnyUsage(Node::new(9)))),
        [Rule::Given, Rule::EscapesByAlias, Rule::EscapesAsField]
    );
    assert_eq!(provenance.chain(AnyUsage(Node::new(11))), None);
}

#[test]
fn a_chain_passes_through_the_guard_and_a_flow_does_not() {
    let mut graph = Graph::default();
    let [caller, sink, value] = std::array::from_fn(|_| graph.add_node());
    graph.any_usage(caller);
    graph.any_usage(sink);
    graph.propagate(caller, sink, value);
    let provenance = Provenance::new(&graph, &solve(&graph, SolveOptions::default()));
    assert_eq!(
        rules(provenance.chain(AnyUsage(value))),
        [Rule::Given, Rule::GuardIsUsed, Rule::EscapesByAlias]
    );
    assert_eq!(
        provenance.flow(AnyUsage(value)).unwrap()[0].conclusion,
        AnyUsage(sink)
    );
}

#[test]
fn the_set_limit_is_blamed_only_when_it_matters() {
    for seed in 0..400 {
        let graph = random::graph(seed, 30);
        let unlimited = solve(
            &graph,
            SolveOptions {
                set_limit: 0,
                ..SolveOptions::default()
            },
        );
        let limited = solve(
            &graph,
            SolveOptions {
                set_limit: 3,
                ..SolveOptions::default()
            },
        );
        let provenance = Provenance::new(&graph, &limited);
        let blamed = provenance.ids().any(|id| {
            matches!(
                provenance.rule(id),
                Rule::TooManySources | Rule::TooManyUsages
            )
        });
        assert!(blamed || limited == unlimited, "seed {seed}");
        assert!(
            !blamed || limited.set_limit_hits(&graph) != Default::default(),
            "seed {seed}"
        );
        assert_eq!(unlimited.set_limit_hits(&graph), Default::default());
    }
}

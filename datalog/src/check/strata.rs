//! Orders the relations, so that each is complete before it is negated or aggregated.

use std::collections::VecDeque;

use cranelift_entity::{EntitySet, SecondaryMap};
use windrow_ir::graph::postorder;

use super::Checked;
use crate::Problem;
use crate::rules::{Program, RelationId, Stratum};

type Edges = SecondaryMap<RelationId, Vec<RelationId>>;

pub(super) fn of(program: &Program) -> Checked<Vec<Stratum>> {
    let (mut reads, mut readers, mut strict) = (Edges::new(), Edges::new(), Vec::new());
    for rule in program.rules.values() {
        for literal in &rule.body {
            literal.atoms(&mut |atom, need| {
                reads[rule.relation].push(atom.relation);
                readers[atom.relation].push(rule.relation);
                strict.extend(need.map(|it| (rule.relation, atom, it)));
            });
        }
    }
    let (mut seen, mut placed) = (EntitySet::new(), EntitySet::new());
    let (mut strata, mut levels) = (Vec::new(), SecondaryMap::new());
    let order = postorder(
        program.relations.keys(),
        |it| seen.insert(it),
        |it| readers[it].iter().copied(),
    );
    for first in order.into_iter().rev() {
        let relations = postorder(
            [first],
            |it| placed.insert(it),
            |it| reads[it].iter().copied(),
        );
        relations.iter().for_each(|&it| levels[it] = strata.len());
        strata.extend((!relations.is_empty()).then(|| Stratum {
            relations,
            rules: Vec::new(),
        }));
    }
    (program.rules.iter()).for_each(|(id, rule)| strata[levels[rule.relation]].rules.push(id));
    let Some((head, atom, need)) = strict
        .into_iter()
        .find(|it| levels[it.0] == levels[it.1.relation])
    else {
        return Ok(strata);
    };
    let names =
        path(&readers, head, atom.relation).map(|it| format!("`{}`", program.relations[it].name));
    let cycle = format!(
        "`{}` depends on {}",
        program.relations[head].name,
        names.collect::<Vec<_>>().join(", which depends on ")
    );
    Err((
        atom.at,
        Problem::Cycle(need, program.relations[atom.relation].name.clone(), cycle),
    ))
}

/// A shortest chain of dependencies from `reader` to `read`.
fn path(readers: &Edges, read: RelationId, reader: RelationId) -> impl Iterator<Item = RelationId> {
    let (mut next, mut pending) = (SecondaryMap::<_, Option<_>>::new(), VecDeque::from([read]));
    while let Some(relation) = pending.pop_front() {
        for &other in readers[relation].iter().filter(|&&it| it != read) {
            if next[other].is_none() {
                next[other] = Some(relation);
                pending.push_back(other);
            }
        }
    }
    std::iter::successors(Some(reader), move |&it| next[it])
}

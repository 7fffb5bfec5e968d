//! Turns the deferred tests into labels and branches, and lets each method wait for its name.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};
use windrow_ir::tag;
use windrow_rules::{Graph, Labels, Node};

use super::Connector;
use crate::accumulator::{Definition, Identity, Notes};
use crate::nodes::Extra;
use crate::values::{ANY_BLOCK, ANY_INTEGER, BLOCKS, Classes, NO_CONSTRUCTOR, block};
use crate::{Access, Builtin};

impl Connector {
    /// This comes last, since it labels every allocation.
    pub(super) fn conditions(&mut self, notes: &Notes, arrays: &[(Node, Node)]) -> Classes {
        let classes = Classes::new(notes.tests.iter().map(|test| test.range));
        let blocks = classes.admitted(BLOCKS);
        for ranges in notes.tests.chunk_by(|a, b| a.arm == b.arm) {
            let admitted =
                (ranges.iter()).fold(Labels::NONE, |all, it| all | classes.admitted(it.range));
            let test = ranges[0];
            self.out
                .graph
                .branch(test.arm, test.parent, test.subject, admitted);
            if notes.changes_headers && ![Labels::NONE, blocks].contains(&(admitted & blocks)) {
                let origin = self.origin(test.subject);
                let new_tag = self.out.shared_load(origin, Access::Retagged.field());
                self.out
                    .graph
                    .branch(test.arm, test.parent, new_tag, Labels::NONE);
            }
        }
        self.identities(notes);
        self.methods(notes);
        self.label(notes, arrays, &classes);
        classes
    }

    /// A constructor is found in an unknown value only if it flows there or has escaped, which is
    /// just what a local field says.
    fn identities(&mut self, notes: &Notes) {
        let constructors = notes.values.iter().filter(|it| it.1 == block(tag::OBJECT));
        let constructors: HashSet<_> = constructors.map(|it| it.0).collect();
        let mut fields = HashMap::new();
        for &Identity {
            arm,
            parent,
            operands,
        } in &notes.identities
        {
            let [a, b] = operands.map(|operand| self.origin(operand));
            let orders = [(a, b), (b, a)].into_iter();
            let Some((subject, constructor)) =
                orders.into_iter().find(|it| constructors.contains(&it.1))
            else {
                self.out.graph.alias(parent, arm);
                continue;
            };
            let next = Access::identity_field(fields.len());
            let field = *fields.entry(constructor).or_insert(next);
            if field == next {
                self.out.graph.local_field(field);
                self.out
                    .graph
                    .constructor(constructor, field, Builtin::Outside.node());
            }
            let found = self.out.shared_load(subject, field);
            self.out.graph.branch(arm, parent, found, Labels::NONE);
        }
    }

    fn methods(&mut self, notes: &Notes) {
        let mut sent = BTreeMap::new();
        for &(label, method) in &notes.methods {
            let add = || self.out.adding(Extra::Sent(Some(label)), Graph::add_node);
            let name = *sent.entry(label).or_insert_with(add);
            self.out.graph.opaque_use(name, method);
        }
        if sent.is_empty() {
            return;
        }
        let any = self.out.adding(Extra::Sent(None), Graph::add_node);
        sent.values()
            .for_each(|&name| self.out.graph.needs(any, name));
        for &(sender, label) in &notes.sends {
            if let Some(&name) = label.map_or(Some(&any), |label| sent.get(&label)) {
                self.out.graph.needs(sender, name);
            }
        }
    }

    fn label(&mut self, notes: &Notes, arrays: &[(Node, Node)], classes: &Classes) {
        let (poison, int) = (Builtin::Poison.node(), Builtin::Int.node());
        // Poison also stands for raw data that is read as a field.
        let mut labels = vec![
            (poison, ANY_INTEGER),
            (poison, ANY_BLOCK),
            (int, ANY_INTEGER),
        ];
        labels.extend(
            notes
                .values
                .iter()
                .map(|&(node, place)| (node, classes.label(place))),
        );
        for &(array, _) in arrays {
            labels.extend([(array, classes.label(block(0))), (array, NO_CONSTRUCTOR)]);
        }
        let mut is_labelled = vec![false; self.out.graph.node_count()];
        labels
            .iter()
            .for_each(|it| is_labelled[it.0.index()] = true);
        for &(allocation, ..) in &self.out.graph.facts().constructor {
            if !std::mem::replace(&mut is_labelled[allocation.index()], true) {
                let is_block =
                    matches!(self.tracer.definition(allocation), Definition::Block { .. });
                labels.push((
                    allocation,
                    if is_block { ANY_BLOCK } else { NO_CONSTRUCTOR },
                ));
            }
        }
        labels
            .into_iter()
            .for_each(|(node, label)| self.out.graph.label(node, label));
    }
}

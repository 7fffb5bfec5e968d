//! A derivation step, in the relations and names of the fact files.

use std::fmt;

use serde::Serialize;
use windrow_rules::Node;
use windrow_rules::provenance::{self, Fact, Rule};

use crate::Subject;
use crate::nodes::cofield_name;

/// A relation's name, and then its columns.
type Tuple = Vec<String>;

#[derive(Serialize)]
pub(super) struct Step {
    rule: &'static str,
    conclusion: Tuple,
    premises: Vec<Tuple>,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 5;
        let atom = |tuple: &Tuple| format!("{}({})", tuple[0], tuple[1..].join(", "));
        f.write_str(&atom(&self.conclusion))?;
        for (index, premise) in self.premises.iter().take(SHOWN).enumerate() {
            write!(
                f,
                "{}{}",
                if index == 0 { " :- " } else { ", " },
                atom(premise)
            )?;
        }
        f.write_str(if self.premises.len() > SHOWN {
            ", ..."
        } else {
            "."
        })
    }
}

impl Subject<'_> {
    pub(super) fn step(&self, step: provenance::Step, names: &[String]) -> Step {
        Step {
            rule: rule_name(step.rule),
            conclusion: self.tuple(step.conclusion, names),
            premises: step
                .premises
                .iter()
                .map(|&premise| self.tuple(premise, names))
                .collect(),
        }
    }

    fn tuple(&self, fact: Fact, names: &[String]) -> Tuple {
        let n = |node: Node| names[node.index()].clone();
        let (relation, columns) = match fact {
            Fact::AnyUsage(x) => ("any_usage", vec![n(x)]),
            Fact::AnySource(x) => ("any_source", vec![n(x)]),
            Fact::HasUsage(x) => ("has_usage", vec![n(x)]),
            Fact::HasSource(x) => ("has_source", vec![n(x)]),
            Fact::ZeroAllocSource(x) => ("zero_alloc_source", vec![n(x)]),
            Fact::LocalField(field) => ("local_field", vec![self.field_name(field)]),
            Fact::ReachedBy { node, source } => ("reached_by", vec![n(node), n(source)]),
            Fact::Reaches { node, usage } => ("reaches", vec![n(node), n(usage)]),
            Fact::Alias { to, from } => ("alias", vec![n(to), n(from)]),
            Fact::OpaqueUse { to, from } => ("use", vec![n(to), n(from)]),
            Fact::Needs { to, from } => ("needs", vec![n(to), n(from)]),
            Fact::Accessor { to, field, base } => {
                ("accessor", vec![n(to), self.field_name(field), n(base)])
            }
            Fact::Constructor { base, field, from } => (
                "constructor",
                vec![n(base), self.field_name(field), n(from)],
            ),
            Fact::Argument {
                from,
                cofield,
                base,
            } => ("argument", vec![n(from), cofield_name(cofield), n(base)]),
            Fact::Parameter { base, cofield, to } => {
                ("parameter", vec![n(base), cofield_name(cofield), n(to)])
            }
            Fact::Propagate { if_used, to, from } => {
                ("propagate", vec![n(if_used), n(to), n(from)])
            }
            Fact::AliasIfAnySource {
                if_any_source,
                to,
                from,
            } => (
                "alias_if_any_source",
                vec![n(if_any_source), n(to), n(from)],
            ),
        };
        [vec![relation.into()], columns].concat()
    }
}

/// These names are part of the JSON format.
fn rule_name(rule: Rule) -> &'static str {
    match rule {
        Rule::Given => "Given",
        Rule::Allocation => "Allocation",
        Rule::SourceFlows => "SourceFlows",
        Rule::Reader => "Reader",
        Rule::UsageFlows => "UsageFlows",
        Rule::FieldIsRead => "FieldIsRead",
        Rule::ArgumentArrives => "ArgumentArrives",
        Rule::GuardIsUsed => "GuardIsUsed",
        Rule::GuardIsUnknown => "GuardIsUnknown",
        Rule::LocalFieldReturns => "LocalFieldReturns",
        Rule::EscapesByUse => "EscapesByUse",
        Rule::EscapesByAlias => "EscapesByAlias",
        Rule::EscapesAsField => "EscapesAsField",
        Rule::EscapesAsArgument => "EscapesAsArgument",
        Rule::TooManyUsages => "TooManyUsages",
        Rule::UnknownByZeroAlloc => "UnknownByZeroAlloc",
        Rule::UnknownByUse => "UnknownByUse",
        Rule::UnknownByAlias => "UnknownByAlias",
        Rule::UnknownAsField => "UnknownAsField",
        Rule::UnknownAsParameter => "UnknownAsParameter",
        Rule::TooManySources => "TooManySources",
        Rule::UsedByEscaping => "UsedByEscaping",
        Rule::UsedByAlias => "UsedByAlias",
        Rule::UsedByNeed => "UsedByNeed",
        Rule::UsedByField => "UsedByField",
        Rule::UsedByArgument => "UsedByArgument",
        Rule::ExistsByBeingUnknown => "ExistsByBeingUnknown",
        Rule::ExistsByAlias => "ExistsByAlias",
        Rule::ExistsByField => "ExistsByField",
        Rule::ExistsByParameter => "ExistsByParameter",
    }
}

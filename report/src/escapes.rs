//! Ranks the escapes by how much code they keep alive.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use serde::Serialize;
use windrow_ir::{CodeId, EntitySet};
use windrow_rules::provenance::{Fact, FactId, Rule};

use super::Subject;
use super::text::{BOLD, count, number, percent, styled};
use super::why::{Line, render_lines};

#[derive(Serialize)]
struct Escape {
    size: usize,
    /// Those that it keeps alive. The first is one that escapes, to ask `why` about.
    functions: Vec<String>,
    lines: Vec<Line>,
}

#[derive(Serialize)]
pub struct Escapes {
    live_size: usize,
    /// The size of the code that no chain of known calls reaches.
    size: usize,
    count: usize,
    escapes: Vec<Escape>,
}

impl Subject<'_> {
    /// Marks, and gives, the functions not yet `seen` that calls reach from `roots`.
    fn reach(
        &self,
        roots: impl IntoIterator<Item = CodeId>,
        seen: &mut EntitySet<CodeId>,
    ) -> Vec<CodeId> {
        let mut reached: Vec<_> = roots
            .into_iter()
            .filter(|&root| seen.insert(root))
            .collect();
        let mut next = 0;
        while let Some(&caller) = reached.get(next) {
            reached.extend(
                self.calls()
                    .callees(caller)
                    .filter(|&callee| seen.insert(callee)),
            );
            next += 1;
        }
        reached
    }

    /// The facts by which a mark was passed on from its first cause, in that order.
    fn spread(&self, last: FactId) -> Vec<FactId> {
        use Rule::*;
        let provenance = self.provenance();
        let passing = [
            EscapesByAlias,
            EscapesAsField,
            EscapesAsArgument,
            UnknownByAlias,
            UnknownAsField,
            UnknownAsParameter,
        ];
        let before = |&id: &FactId| {
            provenance
                .flow_parent(id)
                .filter(|_| passing.contains(&provenance.rule(id)))
        };
        let mut facts: Vec<_> = std::iter::successors(Some(last), before).collect();
        facts.reverse();
        facts
    }

    /// The cause, the first allocation that it reaches, and the last call that hands something over.
    fn outline(&self, facts: &[FactId]) -> Vec<Line> {
        let provenance = self.provenance();
        let is_allocation = |id| matches!(provenance.fact(id), Fact::AnyUsage(node) if matches!(self.node_kind(node), "block" | "closure"));
        let allocation = facts.iter().copied().find(|&id| is_allocation(id));
        let handover = facts
            .iter()
            .copied()
            .rfind(|&id| provenance.rule(id) == Rule::EscapesAsArgument);
        let shown: BTreeSet<_> = [Some(facts[0]), allocation, handover]
            .into_iter()
            .flatten()
            .collect();
        shown
            .into_iter()
            .filter_map(|id| self.sentence(id))
            .collect()
    }

    /// A function that several escapes keep alive counts for the one with the shortest derivation.
    #[doc(hidden)]
    pub fn escapes(&self, top: usize) -> Escapes {
        let mut seen = EntitySet::new();
        self.reach(self.program.units.values().map(|unit| unit.init), &mut seen);
        let escaping = self.calls().escaping.iter();
        let mut escaping: Vec<_> = escaping
            .filter_map(|(code, &closure)| Some((self.derivation(Fact::AnyUsage, closure?)?, code)))
            .collect();
        escaping.sort_unstable();
        let mut kept = BTreeMap::<FactId, (Vec<FactId>, Vec<CodeId>)>::new();
        for (id, code) in escaping {
            if !seen.contains(code) {
                let facts = self.spread(id);
                kept.entry(facts[0])
                    .or_insert((facts, Vec::new()))
                    .1
                    .extend(self.reach([code], &mut seen));
            }
        }
        let size = |codes: &[CodeId]| {
            codes
                .iter()
                .map(|&code| self.live_size(code))
                .sum::<usize>()
        };
        let mut kept: Vec<_> = kept
            .into_values()
            .map(|(facts, codes)| (size(&codes), facts, codes))
            .collect();
        kept.sort_by_key(|entry| Reverse(entry.0));
        let escapes = kept.iter().take(top).map(|(size, facts, codes)| Escape {
            size: *size,
            functions: codes
                .iter()
                .map(|&code| self.functions[code].name.clone())
                .collect(),
            lines: self.outline(facts),
        });
        Escapes {
            live_size: self.total_live_size(),
            size: kept.iter().map(|entry| entry.0).sum(),
            count: kept.len(),
            escapes: escapes.collect(),
        }
    }
}

impl Escapes {
    pub fn text(&self) -> String {
        if self.count == 0 {
            return "No code is alive only because it escapes.\n".into();
        }
        let mut text = format!(
            "{} of the live code ({}) is reached only through {}.\n",
            percent(self.size, self.live_size),
            count(self.size, "operation"),
            count(self.count, "escape"),
        );
        for Escape {
            size,
            functions,
            lines,
        } in &self.escapes
        {
            let others = match functions.len() - 1 {
                0 => String::new(),
                others => format!(" and {}", count(others, "other function")),
            };
            let _ = write!(
                text,
                "\n{}: {}{others}\n{}",
                styled(BOLD, count(*size, "operation")),
                functions[0],
                render_lines(lines)
            );
        }
        if self.count > self.escapes.len() {
            let _ = writeln!(
                text,
                "\n{} more; --top shows them.",
                number(self.count - self.escapes.len())
            );
        }
        text
    }
}

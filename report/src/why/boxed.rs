//! Why an allocation stays boxed or a convention fixed, with the place to look at.

use windrow_analysis::{Access, Builtin, Input, Meaning};
use windrow_ir::CodeId;
use windrow_rules::provenance::Fact;
use windrow_rules::{Node, Refusal};

use super::{Line, Section, Verdict, abridged};
use crate::Subject;
use crate::decisions::Kind;

impl Subject<'_> {
    pub(super) fn representation(&self, node: Node) -> Option<Section> {
        let is_here = node.index() < self.analysis.merged().node_count();
        let (code, binding) = self.binding(Some(node).filter(|_| is_here)?)?;
        let (kind, detail) = self.allocation_fate(code, &binding)?;
        let evidence = self
            .decisions()
            .refusal(node)
            .map_or(Vec::new(), |refusal| self.evidence(node, refusal));
        Some(match kind {
            Kind::Unboxed => Section::new(
                Verdict::Unboxed,
                format!("It is unboxed {detail}"),
                Vec::new(),
            ),
            Kind::Shrunk => Section::new(
                Verdict::StaysBoxed,
                format!("It shrinks {detail}"),
                evidence,
            ),
            _ => Section::new(
                Verdict::StaysBoxed,
                format!("It stays boxed, because {detail}"),
                evidence,
            ),
        })
    }

    pub(super) fn convention(&self, code: CodeId) -> Option<Section> {
        if let Some(change) = self.convention_change(code) {
            return Some(Section::new(
                Verdict::NewConvention,
                format!("Its calling convention changes: {change}"),
                Vec::new(),
            ));
        }
        if !self.decisions().has_fixed_convention(code) || self.is_init(code) {
            return None;
        }
        let (reason, lines) = match self.calls().escaping[code] {
            Some(_) => ("it escapes", Vec::new()),
            None => ("it is called indirectly", self.indirect_callers(code)),
        };
        Some(Section::new(
            Verdict::FixedConvention,
            format!("Its calling convention is fixed, because {reason}"),
            lines,
        ))
    }

    fn indirect_callers(&self, code: CodeId) -> Vec<Line> {
        let calls = self
            .calls()
            .edges
            .iter()
            .filter(|call| call.callee == Some(code) && call.is_shared);
        let lines = calls.map(|call| {
            let text = format!(
                "a call in {} can run it, or other functions",
                self.function_words(call.caller)
            );
            Line::new(text, self.call_position(call.caller, code))
        });
        let mut lines = abridged(lines.collect());
        if lines.is_empty() {
            lines.push(Line::new(
                "it takes a tuple, or is part of a call with too few or too many arguments".into(),
                None,
            ));
        }
        lines
    }

    fn evidence(&self, allocation: Node, refusal: Refusal) -> Vec<Line> {
        let (solution, facts) = (self.analysis.merged(), self.analysis.flow().graph().facts());
        let usages = solution.usages(allocation).unwrap_or_default();
        let is_reached = |node: &Node| usages.binary_search(node).is_ok();
        let is_in_live_code = |node| {
            self.owner(node)
                .is_none_or(|code| self.analysis.is_live(code))
        };
        let who = |node| {
            self.owner(node)
                .map_or_else(|| self.words(node), |code| self.function_words(code))
        };
        let readers = || {
            usages
                .iter()
                .copied()
                .filter(|&reader| self.analysis.is_used(reader))
        };
        let holders = || {
            let used = self
                .analysis
                .flow()
                .graph()
                .nodes()
                .filter(|&node| self.analysis.is_used(node));
            used.filter(|&node| {
                self.analysis
                    .sources(node)
                    .is_some_and(|sources| sources.binary_search(&allocation).is_ok())
            })
        };
        let companions = || {
            let pairs = readers().flat_map(|reader| {
                self.analysis
                    .sources(reader)
                    .unwrap_or_default()
                    .iter()
                    .map(move |&other| (reader, other))
            });
            pairs.filter(|&(_, other)| other != allocation)
        };
        let also = |(reader, other)| {
            self.line(
                format!("{} can also be {}", self.words(reader), self.words(other)),
                reader,
            )
        };
        abridged(match refusal {
            Refusal::Escapes | Refusal::Static | Refusal::TooLarge => Vec::new(),
            Refusal::Written => {
                let stores = facts
                    .argument
                    .iter()
                    .filter(|fact| is_reached(&fact.2) && is_in_live_code(fact.0));
                let line = |&(stored, cofield, _)| match Input::of(cofield) {
                    Input::Position(position) => {
                        self.line(format!("{} writes field {position}", who(stored)), stored)
                    }
                    _ => self.line(format!("{} writes an element", who(stored)), stored),
                };
                stores.map(line).collect()
            }
            Refusal::ReadWhole => {
                let reads = facts
                    .accessor
                    .iter()
                    .filter(|fact| is_reached(&fact.2) && self.analysis.is_used(fact.0));
                let lines = reads.filter_map(|&(to, field, _)| {
                    let text = match (Access::of(field), self.meaning(to)) {
                        (_, Meaning::Builtin(Builtin::Inspected)) => {
                            "it reaches polymorphic comparison or hashing".into()
                        }
                        (_, Meaning::Foreign(..)) => {
                            format!("{} passes it to {}", who(to), self.words(to))
                        }
                        (Access::Element, _) => format!("{} reads it by index", who(to)),
                        (Access::Identity, _) => format!("{} compares its address", who(to)),
                        (Access::Whole, _) => format!("{} needs it as it was built", who(to)),
                        _ => return None,
                    };
                    Some(self.line(text, to))
                });
                lines.collect()
            }
            Refusal::Mixed => match readers().find(|&reader| solution.any_source(reader)) {
                Some(reader) => return self.chain(Fact::AnySource, reader),
                None => companions()
                    .filter(|&(_, other)| self.shape(other) != self.shape(allocation))
                    .map(also)
                    .collect(),
            },
            Refusal::Shared => companions().map(also).collect(),
            Refusal::CalledIndirectly => self
                .closures
                .get(&allocation)
                .map_or(Vec::new(), |&code| self.indirect_callers(code)),
            Refusal::Held => {
                let is_one_word = |&node: &Node| {
                    matches!(
                        self.meaning(node),
                        Meaning::Cell(..)
                            | Meaning::Symbol(_)
                            | Meaning::Exception(_)
                            | Meaning::Local(..)
                    )
                };
                holders()
                    .filter(is_one_word)
                    .map(|node| self.line(format!("it can be {}", self.words(node)), node))
                    .collect()
            }
            Refusal::FixedConvention => {
                let is_fixed = |node| {
                    self.owner(node)
                        .is_some_and(|code| self.decisions().has_fixed_convention(code))
                };
                let places = holders().filter(|&node| {
                    matches!(self.node_kind(node), "parameter" | "result") && is_fixed(node)
                });
                places
                    .map(|node| self.line(format!("it can be {}", self.words(node)), node))
                    .collect()
            }
        })
    }

    /// Something that differs between allocations that cannot share variables.
    fn shape(&self, allocation: Node) -> Option<(Result<u8, Node>, usize)> {
        let (_, binding) = self.binding(allocation)?;
        let tag = match binding.prim {
            windrow_ir::Prim::MakeBlock(tag, _) => Ok(tag),
            _ => Err(allocation),
        };
        Some((tag, binding.args.len()))
    }
}

//! Why something is live, dead, escaping or boxed.

mod boxed;
mod chain;
mod dead;
mod matching;
mod steps;

use std::fmt::Write;

use serde::Serialize;
use windrow_analysis::{Meaning, Refinement};
use windrow_ir::{CodeId, Cont};
use windrow_rules::Node;
use windrow_rules::provenance::{self, Fact, FactId, Rule};

pub(super) use self::dead::Mentions;
use self::steps::Step;
use super::Subject;
use super::lookup::{Selection, Target};
use super::names::Position;
use super::text::{BOLD, DIM, count, number, styled};

/// One sentence.
#[derive(Serialize)]
pub(super) struct Line {
    pub(super) text: String,
    #[serde(flatten)]
    pub(super) position: Option<Position>,
    /// The derived facts that it puts into words.
    #[serde(skip)]
    facts: Vec<FactId>,
    /// Any steps after those, which are not the shortest way to their conclusions.
    #[serde(skip)]
    other_steps: Vec<provenance::Step>,
    /// Those facts' steps, if they were asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    steps: Vec<Step>,
}

impl Line {
    fn new(text: String, position: Option<Position>) -> Self {
        Self {
            text,
            position,
            facts: Vec::new(),
            other_steps: Vec::new(),
            steps: Vec::new(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Verdict {
    Live,
    Dead,
    Escapes,
    Unknown,
    Unboxed,
    StaysBoxed,
    NewConvention,
    FixedConvention,
}

#[derive(Serialize)]
struct Section {
    verdict: Verdict,
    heading: String,
    lines: Vec<Line>,
}

impl Section {
    fn new(verdict: Verdict, heading: impl Into<String>, lines: Vec<Line>) -> Self {
        Self {
            verdict,
            heading: heading.into(),
            lines,
        }
    }
}

#[derive(Serialize)]
struct Answer {
    name: String,
    kind: &'static str,
    description: String,
    #[serde(flatten)]
    position: Option<Position>,
    sections: Vec<Section>,
}

/// Why something is live, dead, escaping or boxed.
#[derive(Serialize)]
pub struct Answers {
    answers: Vec<Answer>,
}

impl Subject<'_> {
    /// With `has_steps`, each sentence carries the rules and facts behind it.
    pub fn why(&self, target: &Target, has_steps: bool) -> Answers {
        let mut answers = match target {
            Target::Nodes(nodes) => nodes.iter().map(|&node| self.explain(node)).collect(),
            Target::Units(name, units) => vec![self.explain_units(name, units)],
        };
        if has_steps {
            let names = self.node_names();
            if let Target::Nodes(nodes) = target {
                for (answer, node) in answers.iter_mut().zip(nodes) {
                    answer.name.clone_from(&names[node.index()]);
                }
            }
            let sections = answers.iter_mut().flat_map(|answer| &mut answer.sections);
            for line in sections.flat_map(|section| &mut section.lines) {
                let steps = line.facts.iter().map(|&id| self.step_to(id));
                line.steps = steps
                    .chain(line.other_steps.drain(..))
                    .map(|it| self.step(it, &names))
                    .collect();
            }
        }
        Answers { answers }
    }

    fn explain(&self, node: Node) -> Answer {
        let (description, sections) = match self.meaning(node) {
            Meaning::Code(code) => (
                format!(
                    "a function of {}",
                    count(self.functions[code].size, "operation")
                ),
                self.explain_function(code),
            ),
            _ if let Some(Refinement::Arm(code, cont)) = self.refinement(node) => (
                format!("an arm of {}", self.function_words(code)),
                vec![self.explain_arm(node, code, cont)],
            ),
            _ => (self.words(node), self.explain_value(node)),
        };
        Answer {
            name: self.node_name(node),
            kind: self.node_kind(node),
            description,
            position: self.node_position(node),
            sections,
        }
    }

    fn explain_function(&self, code: CodeId) -> Vec<Section> {
        if !self.analysis.is_live(code) {
            return vec![Section::new(
                Verdict::Dead,
                "It is dead",
                self.why_dead(code, &Mentions::new(self)),
            )];
        }
        self.prepare();
        let live = self.chain(Fact::AnyUsage, self.code_node(code));
        let escapes =
            self.calls().escaping[code].map(|closure| self.chain(Fact::AnyUsage, closure));
        let is_told = |chain: &Vec<Line>| {
            let last = chain.last().and_then(|line| line.facts.last());
            live.iter()
                .flat_map(|line| &line.facts)
                .any(|id| Some(id) == last)
        };
        let mut sections = match escapes {
            Some(chain) if is_told(&chain) => vec![Section::new(
                Verdict::Live,
                "It is live, because it escapes",
                live,
            )],
            Some(chain) => vec![
                Section::new(Verdict::Live, "It is live", live),
                Section::new(Verdict::Escapes, "It also escapes", chain),
            ],
            None => vec![Section::new(Verdict::Live, "It is live", live)],
        };
        sections.extend(self.decided(|subject| subject.convention(code)));
        sections
    }

    fn explain_arm(&self, node: Node, code: CodeId, cont: Cont) -> Section {
        if self.analysis.is_used(node) {
            return Section::new(
                Verdict::Live,
                "It is live",
                self.chain(Fact::AnyUsage, node),
            );
        }
        let closed = self.closed_arms(code).into_iter().find(|it| it.0 == cont);
        let lines = match closed {
            Some((_, arm)) => vec![Line::new(
                format!("it is behind {}", self.refusal_words(arm)),
                self.arm_position(arm),
            )],
            None => self.why_unused(node),
        };
        Section::new(Verdict::Dead, "It is dead", lines)
    }

    /// A section about decisions. Its steps are left out if they are of another graph.
    fn decided(&self, explain: impl Fn(&Subject) -> Option<Section>) -> Option<Section> {
        let mut section = explain(self.decider())?;
        for line in section
            .lines
            .iter_mut()
            .filter(|_| !std::ptr::eq(self.decider(), self))
        {
            (line.facts, line.other_steps) = Default::default();
        }
        Some(section)
    }

    /// Works out side by side what explaining a live thing needs.
    fn prepare(&self) {
        rayon::join(
            || self.provenance(),
            || (self.decider().decisions(), self.calls()),
        );
    }

    fn explain_value(&self, node: Node) -> Vec<Section> {
        let solution = self.analysis.merged();
        if !self.analysis.is_used(node) {
            return vec![Section::new(
                Verdict::Dead,
                "It is never used",
                self.why_unused(node),
            )];
        }
        self.prepare();
        let mut sections = vec![match solution.any_usage(node) {
            true => Section::new(
                Verdict::Escapes,
                "It escapes",
                self.chain(Fact::AnyUsage, node),
            ),
            false => {
                let reason = self.why_kept(node).unwrap_or_else(|| "used".into());
                Section::new(
                    Verdict::Live,
                    format!("It is {reason}"),
                    self.why_used(node),
                )
            }
        }];
        if solution.any_source(node) {
            sections.push(Section::new(
                Verdict::Unknown,
                "It can hold any value",
                self.chain(Fact::AnySource, node),
            ));
        }
        let unread = self
            .cells(node)
            .into_iter()
            .filter(|&cell| !self.analysis.is_used(cell));
        let unread: Vec<_> = unread
            .map(|cell| self.line(self.words(cell), cell))
            .collect();
        sections.extend(
            (!unread.is_empty())
                .then(|| Section::new(Verdict::Dead, "These parts are never read", unread)),
        );
        sections.extend(self.decided(|subject| subject.representation(node)));
        sections
    }

    /// A store alone makes its block needed, but a field that is read is the better reason.
    fn why_used(&self, node: Node) -> Vec<Line> {
        let chain = self.chain(Fact::HasUsage, node);
        let mut facts = chain.iter().flat_map(|line| &line.facts);
        let is_by_store = facts.any(|&id| self.provenance().rule(id) == Rule::UsedByArgument);
        let read = self
            .cells(node)
            .into_iter()
            .find(|&cell| is_by_store && self.analysis.is_used(cell));
        read.map_or(chain, |cell| self.chain(Fact::HasUsage, cell))
    }

    fn explain_units(&self, name: &str, units: &Selection) -> Answer {
        let is_inside = |code: CodeId| units.contains(self.program.codes[code].unit);
        let functions: Vec<_> = self
            .functions
            .keys()
            .filter(|&code| is_inside(code) && !self.is_init(code))
            .collect();
        let mut live: Vec<_> = functions
            .iter()
            .copied()
            .filter(|&code| self.analysis.is_live(code))
            .collect();
        let description = format!(
            "{} of its {} can run",
            number(live.len()),
            count(functions.len(), "function")
        );
        live.sort_by_cached_key(|&code| self.derivation(Fact::AnyUsage, self.code_node(code)));
        let mut sections = vec![match live.first() {
            Some(&code) => {
                let heading = format!("The nearest to a root is {}", self.function_words(code));
                Section::new(
                    Verdict::Live,
                    heading,
                    self.chain(Fact::AnyUsage, self.code_node(code)),
                )
            }
            None => Section::new(
                Verdict::Dead,
                "Only its top-level code runs, as that of every linked unit does",
                Vec::new(),
            ),
        }];
        let calls = self
            .calls()
            .edges
            .iter()
            .filter(|call| !is_inside(call.caller) && !call.is_shared);
        let calls = calls.filter_map(|call| {
            Some((
                call.caller,
                call.callee.filter(|&callee| is_inside(callee))?,
            ))
        });
        let lines = calls.map(|(caller, callee)| {
            let text = format!(
                "{} calls {}",
                self.function_words(caller),
                self.function_words(callee)
            );
            Line::new(text, self.call_position(caller, callee))
        });
        let lines = abridged(lines.collect());
        sections.extend(
            (!lines.is_empty())
                .then(|| Section::new(Verdict::Live, "It is called from outside", lines)),
        );
        let is_library = self.units.values().any(|unit| unit.library == name);
        Answer {
            name: name.into(),
            kind: if is_library { "library" } else { "unit" },
            description,
            position: None,
            sections,
        }
    }

    fn line(&self, text: String, node: Node) -> Line {
        Line::new(text, self.node_position(node))
    }
}

/// The first few of a list of examples.
fn abridged(mut lines: Vec<Line>) -> Vec<Line> {
    const SHOWN: usize = 8;
    lines.dedup_by(|a, b| a.text == b.text);
    if lines.len() > SHOWN + 1 {
        let more = Line::new(format!("and {} more", number(lines.len() - SHOWN)), None);
        lines.splice(SHOWN.., [more]);
    }
    lines
}

pub(super) fn render_lines(lines: &[Line]) -> String {
    let places: Vec<_> = lines
        .iter()
        .map(|line| {
            line.position
                .as_ref()
                .map_or(String::new(), Position::to_string)
        })
        .collect();
    let width = places
        .iter()
        .map(|place| place.chars().count())
        .max()
        .unwrap_or(0);
    let mut text = String::new();
    for (line, place) in lines.iter().zip(places) {
        let place = format!("{place:<width$}");
        let gap = if place.is_empty() { "" } else { "  " };
        let _ = writeln!(text, "  {}{gap}{}", styled(DIM, place), line.text);
        for step in &line.steps {
            let _ = writeln!(text, "      {}", styled(DIM, step));
        }
    }
    text
}

impl Answers {
    /// Each sentence in turn, with the place that it is about.
    pub fn chain(&self) -> impl Iterator<Item = (&str, Option<&Position>)> {
        let sections = self.answers.iter().flat_map(|answer| &answer.sections);
        let lines = sections.flat_map(|section| &section.lines);
        lines.map(|line| (&*line.text, line.position.as_ref()))
    }

    /// All of it as `windrow why` prints it on a terminal.
    pub fn text(&self) -> String {
        let mut paragraphs = Vec::new();
        for Answer {
            name,
            description,
            position,
            sections,
            ..
        } in &self.answers
        {
            let place = position
                .as_ref()
                .map_or(String::new(), |position| format!(", at {position}"));
            paragraphs.push(format!("{}: {description}{place}\n", styled(BOLD, name)));
            for Section { heading, lines, .. } in sections {
                let heading = format!("{heading}{}", if lines.is_empty() { '.' } else { ':' });
                paragraphs.push(format!(
                    "{}\n{}",
                    styled(BOLD, heading),
                    render_lines(lines)
                ));
            }
        }
        paragraphs.join("\n")
    }
}

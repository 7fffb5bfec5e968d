//! One page that needs no other file: a treemap of the functions, each with its reasons.

use hashbrown::{HashMap, HashSet};
use serde_json::json;
use windrow_rules::provenance::{Fact, FactId};

use super::Subject;
use super::lookup::Selection;
use super::why::{Line, Mentions};

/// Every function's reasons. Chains from the same root share their first sentences.
#[derive(Default)]
struct Forest {
    /// `(the sentence before, text, position)`.
    sentences: Vec<(Option<usize>, String, Option<String>)>,
    /// The last sentence on the way to each fact.
    known: HashMap<FactId, Option<usize>>,
}

impl Forest {
    fn push(&mut self, last: Option<usize>, Line { text, position, .. }: Line) -> Option<usize> {
        if last.is_some_and(|last| self.sentences[last].1 == text) {
            return last;
        }
        self.sentences
            .push((last, text, position.map(|position| position.to_string())));
        Some(self.sentences.len() - 1)
    }

    fn chain(&mut self, subject: &Subject, code: windrow_rules::Node) -> Option<usize> {
        let provenance = subject.provenance();
        let (mut new, mut last) = (Vec::new(), None);
        for id in std::iter::successors(subject.derivation(Fact::AnyUsage, code), |&id| {
            provenance.flow_parent(id)
        }) {
            if let Some(&known) = self.known.get(&id) {
                last = known;
                break;
            }
            new.push(id);
        }
        for id in new.into_iter().rev() {
            last = subject
                .sentence(id)
                .map_or(last, |line| self.push(last, line));
            self.known.insert(id, last);
        }
        last
    }
}

impl Subject<'_> {
    #[doc(hidden)]
    pub fn html(&self, title: &str, selection: &Selection) -> String {
        let (retained, mentions, mut forest) = (
            self.retained_sizes(),
            Mentions::new(self),
            Forest::default(),
        );
        let chosen = self
            .functions
            .iter()
            .filter(|(code, _)| selection.contains(self.program.codes[*code].unit));
        let functions: Vec<_> = chosen
            .map(|(code, function)| {
                let (state, reason) = match self.analysis.is_live(code) {
                    true => (
                        1 + u8::from(self.calls().escaping[code].is_some()),
                        forest.chain(self, self.code_node(code)),
                    ),
                    false => (
                        0,
                        self.why_dead(code, &mentions)
                            .into_iter()
                            .fold(None, |last, line| forest.push(last, line)),
                    ),
                };
                let place = self
                    .function_position(code)
                    .map(|position| position.to_string());
                (
                    &function.name,
                    self.program.codes[code].unit.as_u32(),
                    function.size,
                    retained[code],
                    state,
                    place,
                    reason,
                )
            })
            .collect();
        let bare: HashSet<_> = self.units_without_source().into_iter().collect();
        let units: Vec<_> = self
            .units
            .values()
            .map(|unit| (&unit.name, &unit.library, bare.contains(&*unit.name)))
            .collect();
        let data = json!({ "title": title, "measure": self.measure(), "runtime": self.runtime_bytes(), "units": units, "functions": functions, "sentences": forest.sentences });
        // Without a `<`, no name can end the script element that holds the data.
        let data = data.to_string().replace('<', r"\u003c");
        format!(
            include_str!("page/page.html"),
            style = include_str!("page/page.css"),
            script = concat!(
                include_str!("page/treemap.js"),
                include_str!("page/tree.js"),
                include_str!("page/address.js"),
                include_str!("page/map.js"),
                include_str!("page/details.js"),
                include_str!("page/page.js")
            ),
            data = data,
        )
    }
}

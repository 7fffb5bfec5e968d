//! Three analyses in Datalog, and their answers as findings.

mod chains;

use std::collections::BTreeMap;

use serde::Serialize;
use windrow_datalog::{Answer, Error, Facts, Options, Rules, Value};
use windrow_ir::CodeId;

use self::chains::{Chain, Chains, FOLLOWED};
use crate::Subject;
use crate::check::{self, Finding};
use crate::relations::{Relations, schema};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "&str")]
pub enum Audit {
    Exceptions,
    Effects,
    Capabilities,
}

impl check::Kind for Audit {
    const ALL: &[Self] = &[Self::Exceptions, Self::Effects, Self::Capabilities];

    fn describe(self) -> (&'static str, &'static str) {
        match self {
            Self::Exceptions => (
                "uncaught-exception",
                "This exception can reach an entry of the program.",
            ),
            Self::Effects => (
                "unhandled-effect",
                "This effect can be performed with no handler.",
            ),
            Self::Capabilities => (
                "capability",
                "The live code of this library can reach outside the process.",
            ),
        }
    }
}

impl From<Audit> for &str {
    fn from(audit: Audit) -> Self {
        check::Kind::describe(audit).0
    }
}

/// What the user asks of an audit.
pub struct Request {
    /// Functions to treat as entries.
    pub roots: Vec<CodeId>,
    /// Whether to show the exceptions that nearly any code can raise.
    pub everything: bool,
    pub options: Options,
}

/// The runtime raises these with no site that says so.
const UNPLACED: [&str; 2] = ["Out_of_memory", "Stack_overflow"];

impl Audit {
    pub fn rules(self) -> &'static str {
        match self {
            Self::Exceptions => concat!(
                include_str!("audit/flow.dl"),
                "\n",
                include_str!("audit/exceptions.dl")
            ),
            Self::Effects => concat!(
                include_str!("audit/flow.dl"),
                "\n",
                include_str!("audit/effects.dl")
            ),
            Self::Capabilities => include_str!("audit/capabilities.dl"),
        }
    }

    fn solve(self, relations: &Relations, request: &Request) -> Result<Answer, Error> {
        let rules = Rules::parse(
            format!("{self:?}.dl").to_lowercase(),
            self.rules(),
            &schema(),
        )?;
        let (mut facts, mut options) = (Facts::new(&rules), request.options.clone());
        relations.fill(&rules, &mut facts)?;
        for &root in request.roots.iter().filter(|_| self != Self::Capabilities) {
            facts.add("root", &[Value::Symbol(&relations.sites().functions[root])])?;
        }
        if self == Self::Exceptions && request.everything {
            facts.add("everything", &[])?;
        }
        options.explains = true;
        facts.solve(&options)
    }
}

/// The findings of some audits, in that order.
pub fn findings(
    subject: &Subject,
    audits: &[Audit],
    request: &Request,
) -> Result<Vec<Finding<Audit>>, Error> {
    let (relations, mut all) = (Relations::new(subject), Vec::new());
    let chains = Chains::new(subject, relations.sites());
    for &audit in audits {
        if audit == Audit::Effects && !relations.sites().has_performs() {
            continue;
        }
        let answer = audit.solve(&relations, request)?;
        let relation = ["uncaught", "unhandled_effect", "library_can"][audit as usize];
        // Of all the ways to one kind of entry, the shortest is shown.
        let mut shortest = BTreeMap::<(String, String), Chain>::new();
        for row in answer.rows(relation)?.iter().map(Vec::from_iter) {
            let chain = chains.of(&answer.explain(relation, &row, |it| {
                it == relation || FOLLOWED.contains(&it)
            })?);
            let name = relations.sites().source_name(&row[0].to_string());
            let about = match row.get(2).map(Value::to_string).as_deref() {
                None => row[1].to_string(),
                Some("function") => format!("`{}`", row[1]),
                Some("top level") => "the top level".into(),
                Some(kind) => format!("the entry of a {kind}"),
            };
            let best = shortest
                .entry((name, about))
                .or_insert_with(|| chain.clone());
            if chain.rank() < best.rank() {
                *best = chain;
            }
        }
        if audit == Audit::Exceptions && request.everything {
            UNPLACED.iter().for_each(|&it| {
                _ = shortest
                    .entry((it.into(), "the top level".into()))
                    .or_default()
            });
        }
        let start = all.len();
        all.extend(
            shortest
                .into_iter()
                .map(|((name, about), chain)| finding(audit, name, about, chain)),
        );
        if audit == Audit::Capabilities {
            all[start..].sort_by(|a, b| a.library.cmp(&b.library));
        }
    }
    Ok(all)
}

fn finding(kind: Audit, name: String, about: String, chain: Chain) -> Finding<Audit> {
    let detail = match kind {
        Audit::Exceptions if chain.steps.is_empty() => "can be raised anywhere".into(),
        Audit::Exceptions => format!("can reach {about}"),
        Audit::Effects => format!("can reach {about} with no handler"),
        Audit::Capabilities => format!("is a capability of {about}"),
    };
    let (range, unit) = chain.place(kind == Audit::Capabilities);
    let library = (kind == Audit::Capabilities).then_some(about);
    Finding {
        unit,
        library,
        chain: chain.steps,
        rests_on: chain.doubts,
        ..Finding::new(range, kind, name, detail)
    }
}

//! Checks what an analysis claims against what a run does.

use windrow::analysis::{Analysis, Builtin, Constants, Meaning};
use windrow::ir::{CodeId, Cont, Observer, Origin, Program, StaticData, Var};
use windrow::rules::Node;

pub(crate) struct Claims<'a> {
    pub(crate) program: &'a Program,
    pub(crate) analysis: &'a Analysis,
}

impl Claims<'_> {
    fn allows(
        &self,
        code: CodeId,
        var: Var,
        found: i64,
        has: impl Fn(&Constants) -> bool,
    ) -> Result<(), String> {
        let node = self.analysis.nodes().var(code, var);
        match self.analysis.constants(node) {
            Some(known) if self.analysis.is_used(node) && !has(&known) => {
                Err(format!("{found} is not among {known:?}"))
            }
            _ => Ok(()),
        }
    }

    /// Whether `source` stands for the values that are made there.
    fn stands_for(&self, source: Node, origin: Origin) -> bool {
        let nodes = self.analysis.nodes();
        match origin {
            Origin::Int => source == Builtin::Int.node(),
            Origin::Number(number) => source == Builtin::number(number).node(),
            Origin::String => source == Builtin::String.node(),
            Origin::Symbol(symbol) => match self.program.symbols[symbol].data {
                StaticData::String(_) => self.stands_for(source, Origin::String),
                StaticData::Boxed(number, _) => self.stands_for(source, Origin::Number(number)),
                _ => source == nodes.symbol(symbol),
            },
            Origin::Allocation { code, var, member } => {
                source == self.analysis.set_part(nodes.var(code, var), member)
            }
            Origin::Array { code, cont } => matches!(
                nodes.meaning(source),
                Meaning::Array(site) if nodes.meaning(site) == Meaning::Foreign(code, cont)
            ),
            Origin::Partial => matches!(nodes.meaning(source), Meaning::Witness(_)),
            Origin::Poison | Origin::Outside => false,
        }
    }
}

impl Observer for Claims<'_> {
    fn enter(&mut self, code: CodeId) -> Result<(), String> {
        match self.analysis.is_live(code) {
            true => Ok(()),
            false => Err("it runs, but the analysis calls it dead".into()),
        }
    }

    fn reach(&mut self, code: CodeId, cont: Cont) -> Result<(), String> {
        match self.analysis.can_reach(code, cont) {
            true => Ok(()),
            false => Err(format!("{cont} runs, but the analysis calls it dead")),
        }
    }

    fn integer(&mut self, code: CodeId, var: Var, value: i64) -> Result<(), String> {
        self.allows(code, var, value, |known| {
            known.integers.iter().any(|it| it.contains(&value))
        })
    }

    fn tag(&mut self, code: CodeId, var: Var, tag: u8) -> Result<(), String> {
        self.allows(code, var, tag.into(), |known| {
            known.tags.iter().any(|it| it.contains(&tag))
        })
    }

    fn bind(&mut self, code: CodeId, var: Var, origin: Origin) -> Result<(), String> {
        let node = self.analysis.nodes().var(code, var);
        if origin == Origin::Poison || !self.analysis.is_used(node) {
            return Ok(());
        }
        if !self.analysis.can_exist(node) {
            return Err(format!(
                "{origin:?} arrives where the analysis says that nothing can"
            ));
        }
        match self.analysis.sources(node) {
            Some(sources)
                if !sources
                    .iter()
                    .any(|&source| self.stands_for(source, origin)) =>
            {
                let meanings = sources
                    .iter()
                    .map(|&source| self.analysis.nodes().meaning(source));
                Err(format!(
                    "{origin:?} is not among the sources {:?}",
                    meanings.collect::<Vec<_>>()
                ))
            }
            _ => Ok(()),
        }
    }
}

//! The constructors of exceptions and effects, and the values that are made of them.

use hashbrown::{HashMap, HashSet};
use windrow_ir::graph::Loops;
use windrow_ir::{
    CodeId, Cont, EntitySet, Prim, Program, Role, SecondaryMap, Simple, StaticData, tag,
};
use windrow_rules::Node;

use super::{Constructor, Source};
use crate::Analysis;

pub(super) struct Constructors<'a> {
    analysis: &'a Analysis,
    pub(super) all: Vec<Constructor>,
    /// What each allocation is, if it is a constructor, a value of one, or what a handler caught.
    pub(super) values: HashMap<Node, Vec<Source>>,
    pub(super) indices: HashMap<Node, usize>,
}

/// Which places run at most once.
pub(super) struct Repetition<'a> {
    pub(super) program: &'a Program,
    pub(super) callers: SecondaryMap<CodeId, Vec<(CodeId, Cont)>>,
    pub(super) escaping: &'a EntitySet<CodeId>,
    pub(super) loops: HashMap<CodeId, Option<Loops>>,
}

impl Repetition<'_> {
    fn runs_once(&mut self, mut code: CodeId, mut cont: Cont) -> bool {
        for _ in self.program.codes.keys() {
            let function = &self.program.codes[code];
            let loops = self
                .loops
                .entry(code)
                .or_insert_with(|| Loops::of(&function.body, &function.body.reverse_postorder()));
            match self.callers[code][..] {
                _ if loops.as_ref().is_none_or(|it| it.is_inside(cont))
                    || self.escaping.contains(code) =>
                {
                    break;
                }
                [] => return true,
                [caller] => (code, cont) = caller,
                _ => break,
            }
        }
        false
    }
}

impl<'a> Constructors<'a> {
    pub(super) fn new(analysis: &'a Analysis, mut repetition: Repetition) -> Self {
        let (program, nodes) = (repetition.program, analysis.nodes());
        let mut this = Self {
            analysis,
            all: Vec::new(),
            values: HashMap::new(),
            indices: HashMap::new(),
        };
        let mut blocks = Vec::new();
        for (symbol, definition) in &program.symbols {
            match &definition.data {
                StaticData::Exception(it) => {
                    this.add(nodes.symbol(symbol), it.name().as_bytes(), None)
                }
                StaticData::Block(0, _, fields) if fields.len() > 1 => {
                    blocks.push((nodes.symbol(symbol), nodes.constant(fields[0])))
                }
                _ => {}
            }
        }
        for (code, body) in program
            .codes
            .iter()
            .filter(|it| analysis.is_live(it.0))
            .map(|it| (it.0, &it.1.body))
        {
            for (cont, data) in body
                .conts
                .iter()
                .filter(|it| analysis.can_reach(code, it.0))
            {
                if data.role == Role::Handler {
                    let var = body[data.params][0];
                    this.values
                        .insert(nodes.var(code, var), vec![Source::Caught(code, var)]);
                }
                for binding in &body[data.bindings] {
                    match (binding.prim, &body[binding.args]) {
                        (Prim::MakeBlock(tag::OBJECT, _), &[Simple::Symbol(name), _])
                            if let StaticData::String(name) = &program.symbols[name].data =>
                        {
                            let maker = (!repetition.runs_once(code, cont)).then_some(code);
                            this.add(nodes.var(code, binding.var), name, maker);
                        }
                        (Prim::MakeBlock(0, _), &[first, _, ..]) => {
                            blocks.push((nodes.var(code, binding.var), nodes.operand(code, first)))
                        }
                        _ => {}
                    }
                }
            }
        }
        for (block, first) in blocks {
            let found = analysis
                .sources(first)
                .map(|all| all.iter().filter_map(|it| this.indices.get(it)));
            let sources = found.map_or(vec![Source::UnknownValue], |all| {
                all.map(|&it| Source::Constructor(it)).collect()
            });
            this.values
                .extend((!sources.is_empty()).then_some((block, sources)));
        }
        this
    }

    fn add(&mut self, node: Node, name: &[u8], maker: Option<CodeId>) {
        self.indices.insert(node, self.all.len());
        self.values
            .insert(node, vec![Source::Constructor(self.all.len())]);
        self.all.push(Constructor {
            name: name.into(),
            maker,
            is_effect: false,
        });
    }

    /// What a value may be, unless that is unknown.
    pub(super) fn of(&self, node: Node) -> Option<Vec<Source>> {
        let mut all: Vec<_> = self
            .analysis
            .sources(node)?
            .iter()
            .filter_map(|it| self.values.get(it))
            .flatten()
            .copied()
            .collect();
        all.sort_unstable();
        all.dedup();
        Some(all)
    }

    pub(super) fn named(&self, name: &str) -> Option<usize> {
        self.all
            .iter()
            .position(|it| it.name.as_bytes() == name.as_bytes())
    }

    /// What an unknown exception may be: one that escapes, or meets an unknown value.
    pub(super) fn strays(&self, raised: impl Iterator<Item = Node>) -> Vec<Source> {
        let solution = self.analysis.merged();
        let blocks = raised
            .filter_map(|it| self.analysis.sources(it))
            .flatten()
            .filter(|it| !self.indices.contains_key(*it));
        // Raising a block lets its constructor escape, though that is no exception by itself.
        let has_arguments: HashSet<_> = blocks
            .filter_map(|it| self.values.get(it))
            .flatten()
            .collect();
        let is_stray = |node| {
            solution
                .usages(node)
                .is_none_or(|all| all.iter().any(|&it| solution.any_source(it)))
        };
        let is_value = |node, sources: &[Source]| {
            !(self.indices.contains_key(node) && has_arguments.contains(&sources[0]))
        };
        let strays = self
            .values
            .iter()
            .filter(|it| is_stray(*it.0) && is_value(it.0, it.1))
            .flat_map(|it| it.1);
        let mut all: Vec<_> = strays
            .copied()
            .filter(|&it| it != Source::UnknownValue)
            .collect();
        all.sort_unstable();
        all.dedup();
        all
    }
}

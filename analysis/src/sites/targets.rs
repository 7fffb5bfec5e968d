//! Which functions run when a value is applied.

use hashbrown::{HashMap, HashSet};
use windrow_ir::{Callee, CodeId, Cont, EntityRef, EntitySet, Program, Simple};
use windrow_rules::{Field, Node, Widget};

use super::Source;
use crate::accumulator::Definition;
use crate::connect::Route;
use crate::{Analysis, Meaning, Refinement};

#[derive(Default)]
pub(super) struct Targets {
    /// Sorted. The flag says that the call's first arguments are that function's parameters.
    pub(super) codes: Vec<(CodeId, bool)>,
    pub(super) has_unknown: bool,
    /// The arguments that a format calls.
    pub(super) printers: Vec<Source>,
    /// Those that are written in the call. They only seem to escape, by meeting other formats' arguments.
    pub(super) literal_printers: Vec<CodeId>,
}

pub(super) struct Callables<'a> {
    program: &'a Program,
    analysis: &'a Analysis,
    /// Each closure and partial application, with its code and how many arguments that still waits for.
    waiting: HashMap<Node, (CodeId, usize)>,
    /// The known ones among the values of a node that is unknown, and so lists none.
    hidden: HashMap<Node, Vec<Node>>,
    /// The widget for the arguments that are left once a function has returned this node.
    rests: HashMap<(Node, usize), Widget>,
    pub(super) methods: Vec<(Option<i32>, CodeId)>,
    /// What unknown code can call, other than as a method.
    pub(super) escaping: EntitySet<CodeId>,
}

impl<'a> Callables<'a> {
    pub(super) fn new(program: &'a Program, analysis: &'a Analysis) -> Self {
        let (nodes, solution, facts) = (
            analysis.nodes(),
            analysis.merged(),
            analysis.flow().graph().facts(),
        );
        let code_of = |closure| match analysis.definition(closure) {
            Definition::Closure { code, .. } => code.map(CodeId::from_u32),
            _ => None,
        };
        let is_partial = |it: &&(Node, Field, Node)| {
            it.1 == Field::result(0) && matches!(nodes.meaning(it.2), Meaning::Witness(_))
        };
        let next: HashMap<_, _> = facts
            .constructor
            .iter()
            .filter(is_partial)
            .map(|it| (it.0, it.2))
            .collect();
        let methods = facts.opaque_use.iter().filter_map(|&(name, method)| {
            match (nodes.refinement(name)?, nodes.refinement(method)?) {
                (Refinement::Sent(label), Refinement::Method(closure)) => {
                    Some((label, code_of(nodes.original(closure))?))
                }
                _ => None,
            }
        });
        let mut this = Self {
            program,
            analysis,
            waiting: HashMap::new(),
            hidden: HashMap::new(),
            rests: HashMap::new(),
            methods: methods.filter(|it| analysis.is_live(it.1)).collect(),
            escaping: EntitySet::new(),
        };
        let is_method: HashSet<_> = this.methods.iter().map(|it| it.1).collect();
        for (closure, code) in facts
            .constructor
            .iter()
            .filter_map(|it| Some((it.0, code_of(it.0)?)))
        {
            if this.waiting.contains_key(&closure) {
                continue;
            }
            let links: Vec<_> =
                std::iter::successors(Some(closure), |it| next.get(it).copied()).collect();
            for (given, &link) in links.iter().enumerate() {
                this.waiting.insert(link, (code, links.len() - given));
                match solution.usages(link) {
                    None if analysis.is_live(code) && !is_method.contains(&code) => {
                        _ = this.escaping.insert(code)
                    }
                    usages => (usages
                        .into_iter()
                        .flatten()
                        .filter(|&&it| solution.any_source(it)))
                    .for_each(|&it| this.hidden.entry(it).or_default().push(link)),
                }
            }
        }
        for &(widget, _) in analysis
            .flow
            .connections
            .widgets
            .iter()
            .filter(|it| !it.1 && nodes.original(it.0.callee()) == it.0.callee())
        {
            if let Meaning::Widget(callee) = nodes.meaning(widget.callee()) {
                this.rests.insert((callee, widget.links().len()), widget);
            }
        }
        this
    }

    /// The functions that a value is known to be, with or without some of their arguments.
    pub(super) fn functions(&self, node: Node) -> impl Iterator<Item = CodeId> {
        self.analysis
            .sources(node)
            .into_iter()
            .flatten()
            .filter_map(|it| Some(self.waiting.get(it)?.0))
    }

    /// Those of a value that is given so many arguments.
    pub(super) fn of_value(&self, node: Node, arguments: usize) -> Targets {
        let mut targets = Targets::default();
        self.apply(node, arguments, true, &mut targets);
        targets.settled()
    }

    fn apply(&self, node: Node, arguments: usize, is_first: bool, targets: &mut Targets) {
        let (mut pending, mut seen) = (vec![(node, arguments, is_first)], HashSet::new());
        while let Some((node, arguments, is_first)) = pending.pop() {
            let sources = self.analysis.sources(node);
            targets.has_unknown |= sources.is_none();
            for &(code, waits) in sources
                .into_iter()
                .flatten()
                .filter_map(|it| self.waiting.get(it))
                .filter(|it| it.1 <= arguments)
            {
                let function = &self.program.codes[code];
                targets.codes.push((
                    code,
                    is_first && !function.is_tupled && waits == function.arguments().len(),
                ));
                let result = self
                    .analysis
                    .nodes()
                    .function(code)
                    .results()
                    .next()
                    .filter(|_| waits < arguments);
                pending.extend(
                    result
                        .map(|it| (it, arguments - waits, false))
                        .filter(|&it| seen.insert(it)),
                );
            }
        }
    }

    /// Those of the call that ends a continuation.
    pub(super) fn of_call(
        &self,
        code: CodeId,
        cont: Cont,
        callee: Callee,
        operands: &[Simple],
    ) -> Targets {
        let (mut targets, nodes) = (Targets::default(), self.analysis.nodes());
        let arguments = operands.len().saturating_sub(1);
        let widget = match (callee, self.analysis.route(code, cont)) {
            (Callee::Direct(target), _) => {
                return Targets {
                    codes: vec![(target, true)],
                    ..Targets::default()
                };
            }
            (_, Some(Route::Direct(target))) => {
                let target = CodeId::new(target as usize);
                targets.codes.push((target, true));
                let rest = arguments - self.program.codes[target].arguments().len();
                let result = nodes.function(target).results().next().filter(|_| rest > 0);
                result
                    .into_iter()
                    .for_each(|it| self.apply(it, rest, false, &mut targets));
                result.and_then(|it| self.rests.get(&(it, rest)).copied())
            }
            (_, Some(Route::Widget(index))) => {
                self.apply(
                    nodes.operand(code, operands[arguments]),
                    arguments,
                    true,
                    &mut targets,
                );
                Some(self.analysis.flow.connections.widgets[index as usize].0)
            }
            (_, None) => None,
        };
        for link in widget
            .iter()
            .filter(|_| targets.has_unknown)
            .flat_map(|it| it.links())
            .map(|it| nodes.original(it))
            .collect::<Vec<_>>()
        {
            let sources = self
                .analysis
                .sources(link)
                .or_else(|| Some(self.hidden.get(&link)?));
            let called = sources
                .into_iter()
                .flatten()
                .filter_map(|it| self.waiting.get(it));
            targets.codes.extend(
                called
                    .filter(|it| it.1 == 1 || callee == Callee::KnownArity)
                    .map(|it| (it.0, false)),
            );
        }
        targets.settled()
    }
}

impl Targets {
    fn settled(mut self) -> Self {
        self.codes.sort_unstable();
        self.codes.dedup_by_key(|it| it.0);
        self
    }
}

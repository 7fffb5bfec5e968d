//! Finds the sites, and says what each works on.

use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;
use windrow_ir::{
    Binding, Callee, CodeId, Cont, ExternId, MethodKind, Prim, Program, Role, SecondaryMap, Simple,
    StaticData, Terminator, Var,
};
use windrow_rules::Node;
use windrow_runtime::{Capability, Conduct, Model};

use super::constructors::{Constructors, Repetition};
use super::lexical::{Definition, Lexical, Scopes};
use super::models::Modelled;
use super::narrowing::{Known, Tests, narrowing};
use super::targets::{Callables, Targets};
use super::{Action, Constructor, Site, Source, Value, Way, formats};
use crate::{Analysis, Meaning};

/// A site, before the constructors are known.
pub(super) struct Draft {
    pub(super) code: CodeId,
    pub(super) cont: Cont,
    action: Action,
    pub(super) operands: Vec<Simple>,
    pub(super) targets: Targets,
    pub(super) handler: Option<Var>,
}

pub(super) struct Describer<'a> {
    pub(super) program: &'a Program,
    pub(super) models: &'a SecondaryMap<CodeId, Option<Model>>,
    pub(super) analysis: &'a Analysis,
    pub(super) scopes: &'a Scopes<'a>,
    pub(super) callables: &'a Callables<'a>,
    constructors: &'a Constructors<'a>,
    pub(super) drafts: &'a [Draft],
    pub(super) known: Vec<SecondaryMap<Cont, Option<Known>>>,
}

fn drafts(
    modelled: &Modelled,
    analysis: &Analysis,
    scopes: &Scopes,
    callables: &Callables,
    code: CodeId,
) -> Vec<Draft> {
    let body = &modelled.program.codes[code].body;
    let order = body.reverse_postorder();
    let handlers = body.handlers(&order);
    let draft = |cont: Cont| {
        let (data, mut targets) = (&body.conts[cont], Targets::default());
        let mut operands = body[data.operands].to_vec();
        let action = match data.terminator {
            Terminator::Raise(_)
                if data.role == Role::Cold && matches!(operands[0], Simple::Symbol(_)) =>
            {
                Action::Check
            }
            Terminator::Raise(_) => Action::Raise,
            Terminator::Call(Callee::C(function), _) => Action::C(function),
            Terminator::Call(Callee::Method(kind), _) => {
                let label = operands.last().filter(|_| kind == MethodKind::Label);
                let is_sent = |own: Option<i32>| !matches!((label, own), (Some(&Simple::Int(it)), Some(own)) if it != own.into());
                let methods = callables.methods.iter().filter(|it| is_sent(it.0));
                // The library's own closures serve for the simplest methods.
                targets = Targets {
                    codes: methods.map(|it| (it.1, false)).collect(),
                    has_unknown: true,
                    ..Targets::default()
                };
                Action::Send
            }
            Terminator::Call(Callee::Effect(_), _) => {
                targets.has_unknown = true;
                Action::Call
            }
            Terminator::Call(callee, _) => {
                targets = callables.of_call(code, cont, callee, &operands);
                // `x |> f a` applies `f` in two steps, which are put together again.
                if let (Callee::UnknownArity, [last @ .., partial]) = (callee, &operands[..])
                    && let Definition::Applied(first) = scopes.define(code, *partial).1
                    && let [first @ .., function] = &body[first]
                    && let node = analysis.nodes().operand(code, *function)
                    && let (begun, whole) = (
                        callables.of_value(node, first.len()),
                        callables.of_value(node, first.len() + last.len()),
                    )
                    && begun.codes.is_empty()
                    && !whole.has_unknown
                {
                    (operands, targets) = ([first, last, &[*function]].concat(), whole);
                }
                if callee == Callee::UnknownArity {
                    formats::separate(
                        &modelled.program,
                        analysis.nodes(),
                        callables,
                        code,
                        &operands,
                        &mut targets,
                    );
                }
                match callee {
                    Callee::Direct(it) if modelled.models[it] == Some(Model::Perform) => {
                        Action::Perform
                    }
                    _ => Action::Call,
                }
            }
            _ => return None,
        };
        let handler = handlers[cont].map(|it| body[body.conts[it].params][0]);
        Some(Draft {
            code,
            cont,
            action,
            operands,
            targets,
            handler,
        })
    };
    order
        .iter()
        .filter(|&&it| analysis.can_reach(code, it))
        .filter_map(|&it| draft(it))
        .collect()
}

type Described = (
    Vec<Site>,
    Vec<Constructor>,
    Vec<Source>,
    Vec<(CodeId, Var, CodeId)>,
);

pub(super) fn all(modelled: &Modelled, analysis: &Analysis) -> Described {
    let program = &modelled.program;
    let (scopes, callables) = rayon::join(
        || Scopes::new(program),
        || Callables::new(program, analysis),
    );
    let codes: Vec<_> = program.codes.keys().collect();
    let live = || codes.par_iter().copied().filter(|&it| analysis.is_live(it));
    let drafts: Vec<_> = live()
        .flat_map_iter(|it| drafts(modelled, analysis, &scopes, &callables, it))
        .collect();
    let mut callers = SecondaryMap::<_, Vec<_>>::new();
    drafts.iter().for_each(|draft| {
        draft
            .targets
            .codes
            .iter()
            .for_each(|it| callers[it.0].push((draft.code, draft.cont)))
    });
    let constructors = Constructors::new(
        analysis,
        Repetition {
            program,
            callers,
            escaping: &callables.escaping,
            loops: HashMap::new(),
        },
    );
    let tests = Tests {
        analysis,
        scopes: &scopes,
        constructors: &constructors,
    };
    let known = |&code: &CodeId| {
        let body = &program.codes[code].body;
        tests.known(
            code,
            body,
            &if analysis.is_live(code) {
                body.reverse_postorder()
            } else {
                Vec::new()
            },
        )
    };
    let describer = Describer {
        program,
        models: &modelled.models,
        analysis,
        scopes: &scopes,
        callables: &callables,
        constructors: &constructors,
        drafts: &drafts,
        known: codes.par_iter().map(known).collect(),
    };
    let mut sites: Vec<_> = drafts.par_iter().map(|it| describer.site(it)).collect();
    describer.pass_arguments(&mut sites);
    describer.install_handlers(&mut sites);

    let mut all = constructors.all.clone();
    for (source, _) in sites
        .iter()
        .filter(|it| it.action == Action::Perform)
        .flat_map(|it| &it.value.sources)
    {
        if let Source::Constructor(index) = *source {
            all[index].is_effect = true;
        }
    }
    let raised = drafts
        .iter()
        .filter(|it| matches!(it.action, Action::Raise | Action::Check));
    let mut escaping = constructors.strays(raised.map(|it| describer.node(it, 0)));
    escaping.retain(|it| !matches!(it, Source::Constructor(index) if all[*index].is_effect));
    let literal: HashSet<_> = drafts
        .iter()
        .flat_map(|it| &it.targets.literal_printers)
        .collect();
    escaping.extend(
        codes
            .iter()
            .copied()
            .filter(|&it| {
                callables.escaping.contains(it)
                    && !formats::is_stage(program, it)
                    && !literal.contains(&it)
            })
            .map(Source::Function),
    );
    (
        sites,
        all,
        escaping,
        live().flat_map_iter(|it| describer.mentions(it)).collect(),
    )
}

impl Describer<'_> {
    pub(super) fn node(&self, draft: &Draft, position: usize) -> Node {
        self.analysis
            .nodes()
            .operand(draft.code, draft.operands[position])
    }

    pub(super) fn known_at(&self, code: CodeId, cont: Cont) -> &Known {
        const NOTHING: &Known = &Known::new();
        self.known[code.as_u32() as usize][cont]
            .as_ref()
            .unwrap_or(NOTHING)
    }

    /// An operand that may be these things.
    fn value(
        &self,
        draft: &Draft,
        operand: Simple,
        sources: impl IntoIterator<Item = Source>,
    ) -> Value {
        let lexical = self.scopes.resolve(draft.code, operand);
        let way = |source| match (lexical, source) {
            (Lexical::Parameter(code, var), _) => Way::Parameter(code, var),
            (Lexical::Closure(code), Source::Function(other)) if code == other => Way::Scope,
            (Lexical::Caught(..), Source::Caught(..))
            | (Lexical::Constructor, Source::Constructor(_)) => Way::Scope,
            _ => Way::Flow,
        };
        Value {
            sources: sources.into_iter().map(|it| (it, way(it))).collect(),
            narrowing: narrowing(
                self.known_at(draft.code, draft.cont),
                self.scopes.define(draft.code, operand).0,
            ),
        }
    }

    fn site(&self, draft: &Draft) -> Site {
        let callees = draft.targets.codes.iter().map(|it| Source::Function(it.0));
        let callees = callees.chain(draft.targets.has_unknown.then_some(Source::UnknownFunction));
        let flowing = |sources: &mut dyn Iterator<Item = Source>| Value {
            sources: sources.map(|it| (it, Way::Flow)).collect(),
            ..Value::default()
        };
        let thrown = |unknown| {
            let sources = self
                .constructors
                .of(self.node(draft, 0))
                .unwrap_or(vec![Source::UnknownValue]);
            self.value(
                draft,
                draft.operands[0],
                sources.into_iter().map(|it| {
                    if it == Source::UnknownValue {
                        unknown
                    } else {
                        it
                    }
                }),
            )
        };
        let mut capabilities = Vec::new();
        let value = match (
            draft.action,
            self.program.codes[draft.code].body.conts[draft.cont].terminator,
        ) {
            (Action::Raise | Action::Check, _) => thrown(Source::UnknownValue),
            (Action::Perform, _) => {
                let mut value = thrown(Source::UnknownEffect);
                value.sources.extend(callees.map(|it| (it, Way::Flow)));
                value
            }
            (Action::C(function), _) => {
                flowing(&mut self.conduct(draft, function, &mut capabilities).into_iter())
            }
            (_, Terminator::Call(Callee::KnownArity | Callee::UnknownArity, _)) => {
                let mut value =
                    self.value(draft, draft.operands[draft.operands.len() - 1], callees);
                value
                    .sources
                    .extend(draft.targets.printers.iter().map(|&it| (it, Way::Flow)));
                value
            }
            _ => flowing(&mut { callees }),
        };
        let is_caught = |it: &&(Var, _)| {
            matches!(
                self.scopes.define(draft.code, it.0.into()).1,
                Definition::Caught
            )
        };
        let needs = self
            .known_at(draft.code, draft.cont)
            .iter()
            .rfind(is_caught);
        Site {
            code: draft.code,
            cont: draft.cont,
            action: draft.action,
            value,
            handler: draft.handler,
            needs: needs
                .map(|it| self.value(draft, it.0.into(), [Source::Caught(draft.code, it.0)])),
            passes: Vec::new(),
            arguments: Default::default(),
            forwards: None,
            resumes: Vec::new(),
            capabilities,
        }
    }

    fn conduct(
        &self,
        draft: &Draft,
        function: ExternId,
        capabilities: &mut Vec<Capability>,
    ) -> Vec<Source> {
        let Some(conduct) = Conduct::of(&self.program.externs[function]) else {
            capabilities.push(Capability::UnknownC);
            return vec![Source::UnknownC, Source::UnknownFunction];
        };
        *capabilities = conduct.capabilities;
        if let Some((position, reading, writing)) =
            conduct.flags.filter(|it| it.0 < draft.operands.len())
            && let Some(flags) = self.elements(self.node(draft, position))
        {
            // With no flag for writing, a file is opened for reading.
            let is_read_only = flags.iter().all(|it| reading.contains(it));
            let is_write_only =
                flags.contains(&writing[0]) && flags.iter().all(|it| writing.contains(it));
            capabilities.retain(|&it| {
                !(if it == Capability::ReadFiles {
                    is_write_only
                } else {
                    is_read_only
                })
            });
        }
        conduct
            .raises
            .iter()
            .filter_map(|it| self.constructors.named(it))
            .map(Source::Constructor)
            .collect()
    }

    /// The constants in any of the lists that a value may be, if all are known.
    fn elements(&self, list: Node) -> Option<Vec<i64>> {
        let (mut pending, mut seen, mut found) = (vec![list], HashSet::new(), Vec::new());
        while let Some(node) = pending.pop() {
            for &cell in self
                .analysis
                .sources(node)?
                .iter()
                .filter(|&&it| seen.insert(it))
            {
                let Some((head, tail)) =
                    self.analysis.cell(cell, 0).zip(self.analysis.cell(cell, 1))
                else {
                    continue;
                };
                let written = match self.analysis.nodes().meaning(cell) {
                    Meaning::Symbol(it)
                        if let StaticData::Block(_, _, fields) = &self.program.symbols[it].data =>
                    {
                        fields[0]
                    }
                    Meaning::Var(code, var)
                        if let Definition::Binding(it) = self.scopes.define(code, var.into()).1 =>
                    {
                        self.program.codes[code].body[it.args][0]
                    }
                    _ => return None,
                };
                match written {
                    Simple::Int(flag) => found.push(flag),
                    _ => found.extend(
                        self.analysis
                            .constants(head)?
                            .integers
                            .into_iter()
                            .flat_map(|it| it.take(64)),
                    ),
                }
                pending.push(tail);
            }
        }
        Some(found)
    }

    /// Describes the argument for each parameter that is called or raised, or passed on to one that is.
    fn pass_arguments(&self, sites: &mut [Site]) {
        let mut callers = SecondaryMap::<_, Vec<_>>::new();
        let mut pending = Vec::new();
        for (index, (draft, site)) in self.drafts.iter().zip(&*sites).enumerate() {
            draft
                .targets
                .codes
                .iter()
                .filter(|it| it.1)
                .for_each(|it| callers[it.0].push(index));
            if let Some(&(_, Way::Parameter(code, var))) = site.value.sources.first() {
                pending.push((
                    code,
                    var,
                    if site.action == Action::Call {
                        draft.operands.len() - 1
                    } else {
                        0
                    },
                ));
            }
        }
        // For each parameter and each argument, the most arguments that it is given in turn.
        let (mut parameters, mut arguments) = (HashMap::new(), HashMap::<_, usize>::new());
        while let Some((code, var, count)) = pending.pop() {
            let before = parameters.get(&(code, var)).copied();
            let position = self.program.codes[code]
                .arguments()
                .iter()
                .position(|&it| it == var);
            let Some(position) = position.filter(|_| before < Some(count)) else {
                continue;
            };
            parameters.insert((code, var), count);
            for &index in &callers[code] {
                let draft = &self.drafts[index];
                let lexical = self.scopes.resolve(draft.code, draft.operands[position]);
                // What comes out can carry only one origin, and a callee that is a parameter says more than data does.
                let calls_parameter = matches!(
                    sites[index].value.sources[..],
                    [(_, Way::Parameter(..)), ..]
                );
                if calls_parameter
                    && !matches!(lexical, Lexical::Closure(_))
                    && self.models[draft.code].is_none()
                {
                    continue;
                }
                sites[index]
                    .passes
                    .extend(before.is_none().then_some((code, var, position)));
                arguments
                    .entry((index, position))
                    .and_modify(|it| *it = count.max(*it))
                    .or_insert(count);
                if let Lexical::Parameter(code, var) = lexical {
                    pending.push((code, var, count));
                }
            }
        }
        for ((index, position), count) in arguments {
            let draft = &self.drafts[index];
            let node = self.node(draft, position);
            let (targets, thrown) = (
                self.callables.of_value(node, count),
                self.constructors.of(node).unwrap_or_default(),
            );
            let sources = match targets.has_unknown || thrown.contains(&Source::UnknownValue) {
                true => vec![Source::Anything],
                false => targets
                    .codes
                    .iter()
                    .map(|it| Source::Function(it.0))
                    .chain(thrown)
                    .collect(),
            };
            sites[index].arguments.insert(
                position,
                self.value(draft, draft.operands[position], sources),
            );
        }
    }

    fn mentions(&self, code: CodeId) -> Vec<(CodeId, Var, CodeId)> {
        let body = &self.program.codes[code].body;
        let (mut from_globals, mut called, mut found) =
            (HashSet::new(), HashSet::new(), Vec::new());
        for data in body
            .conts
            .values()
            .filter(|it| matches!(it.terminator, Terminator::Call(Callee::UnknownArity, _)))
        {
            let arguments = data.operands.len() - 1;
            let callee = body[data.operands][arguments];
            // A partial application only takes it as a value.
            called.extend(
                (!self
                    .callables
                    .of_value(self.analysis.nodes().operand(code, callee), arguments)
                    .codes
                    .is_empty())
                .then_some(callee),
            );
        }
        for &Binding {
            var, prim, args, ..
        } in body.bindings()
        {
            if matches!(prim, Prim::GlobalLoad(_))
                || (matches!(prim, Prim::BlockLoad(..)) && from_globals.contains(&body[args][0]))
            {
                from_globals.insert(Simple::Var(var));
                let node = self.analysis.nodes().var(code, var);
                if !called.contains(&Simple::Var(var)) && self.analysis.is_used(node) {
                    found.extend(
                        self.callables
                            .functions(node)
                            .filter(|&it| self.analysis.is_live(it))
                            .map(|it| (code, var, it)),
                    );
                }
            }
        }
        found
    }
}

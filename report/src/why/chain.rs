//! A derivation in words. Steps through nodes that the source does not show join the next sentence.

use windrow_analysis::Watcher;
use windrow_analysis::{Access, Builtin, Input, Meaning, Refinement};
use windrow_ir::{Callee, CodeId, Cont, Continuation, StaticData};
use windrow_rules::Node;
use windrow_rules::provenance::{Fact, FactId, Rule};

use super::Line;
use super::matching::Link;
use crate::Subject;
use crate::names::Position;
use crate::nodes::Definition;

impl Subject<'_> {
    /// From a root to a mark that holds of `node`.
    pub(super) fn chain(&self, mark: fn(Node) -> Fact, node: Node) -> Vec<Line> {
        let provenance = self.provenance();
        let links = self.derivation(mark, node).map(|id| self.links(id));
        let (mut lines, mut facts) = (Vec::<Line>::new(), Vec::new());
        for link in links.into_iter().flatten() {
            let id = match link {
                Link::Derived(id) => id,
                Link::Told(line) => {
                    lines.push(Line {
                        facts: std::mem::take(&mut facts),
                        ..line
                    });
                    continue;
                }
            };
            // How a stored value came to exist says nothing of why its block is needed.
            if provenance.rule(id) == Rule::UsedByArgument {
                facts.splice(..0, lines.drain(..).flat_map(|line| line.facts));
            }
            facts.push(id);
            if let Some(line) = self
                .sentence(id)
                .filter(|line| lines.last().is_none_or(|last| last.text != line.text))
            {
                lines.push(Line {
                    facts: std::mem::take(&mut facts),
                    ..line
                });
            }
        }
        if let Some(last) = lines.last_mut() {
            last.facts.append(&mut facts);
        }
        lines
    }

    /// What one step says, unless it is bookkeeping.
    pub(crate) fn sentence(&self, id: FactId) -> Option<Line> {
        let step = self.step_to(id);
        let (Fact::AnyUsage(node) | Fact::AnySource(node) | Fact::HasUsage(node)) = step.conclusion
        else {
            return None;
        };
        let (exact, node) = (node, self.original(node));
        let is_from_copy = |other| other != exact && self.original(other) == node;
        if matches!(step.premises.get(1), Some(&(Fact::OpaqueUse { to, .. } | Fact::Needs { to, .. })) if is_from_copy(to))
        {
            return None;
        }
        let (it, limit) = (self.words(node), self.options.set_limit);
        let text = match (step.rule, step.premises.get(1).copied()) {
            (Rule::Given, _) if step.conclusion == Fact::AnyUsage(exact) => {
                return Some(self.given_usage(node));
            }
            (Rule::Given | Rule::UnknownByZeroAlloc, _) => self.given_source(node)?,
            (Rule::TooManyUsages, _) => format!(
                "{it} is read in more places than the set limit of {limit}, so it counts as escaping"
            ),
            (Rule::TooManySources, _) => format!(
                "{it} has more sources than the set limit of {limit}, so it counts as unknown"
            ),
            (Rule::EscapesByUse, Some(Fact::OpaqueUse { to, .. })) => {
                return Some(self.opaque_use(to, node));
            }
            (Rule::EscapesByAlias | Rule::UsedByAlias, Some(Fact::Alias { to, .. }))
                if self.node_kind(node) == "function" =>
            {
                let is_told = self
                    .sole_target(to)
                    .is_some_and(|target| self.code_node(target) == node);
                (!is_told).then(|| format!("that call can run {it}"))?
            }
            (Rule::EscapesAsField, Some(Fact::Constructor { field, .. })) => {
                match Access::of(field) {
                    Access::Code => format!("so unknown code can call {it}"),
                    _ => self
                        .is_notable(node)
                        .then(|| format!("with it escapes {it}"))?,
                }
            }
            (Rule::EscapesAsArgument, Some(Fact::Argument { cofield, .. })) => {
                match Input::of(cofield) {
                    Input::Argument(_) => format!(
                        "{} is called, and its argument escapes to unknown code",
                        self.called_words(node)
                    ),
                    _ => format!("{it} goes into an unknown block, and so escapes"),
                }
            }
            (Rule::UnknownAsParameter, Some(Fact::Parameter { cofield, .. })) => {
                match Input::of(cofield) {
                    Input::Argument(_) => format!("so unknown code can pass anything as {it}"),
                    _ => format!("so unknown code can store anything in {it}"),
                }
            }
            (Rule::UsedByField, Some(Fact::Accessor { to, field, .. })) => {
                return self.reading(to, Access::of(field), node);
            }
            (Rule::UsedByArgument, Some(Fact::Argument { from, cofield, .. })) => {
                return Some(match Input::of(cofield) {
                    Input::Argument(_) => self.line(
                        format!("{} is given an argument", self.called_words(node)),
                        node,
                    ),
                    _ => self.line(format!("{} goes into {it}", self.words(from)), from),
                });
            }
            (Rule::UsedByNeed, Some(Fact::Needs { to, .. })) => return self.need(to, node),
            _ if !self.is_notable(node) => return None,
            (Rule::EscapesByAlias | Rule::UsedByAlias, _) => format!("that can come from {it}"),
            (Rule::UnknownByAlias, _) => format!("the unknown value can reach {it}"),
            (Rule::UnknownAsField | Rule::UnknownByUse, _) => format!("so {it} is unknown too"),
            _ => return None,
        };
        Some(self.line(text, node))
    }

    fn given_usage(&self, node: Node) -> Line {
        let text = match self.meaning(node) {
            Meaning::Code(code) if self.is_init(code) => {
                return Line::new(format!("{} runs", self.words(node)), None);
            }
            Meaning::Exception(_) => format!(
                "{} goes to the runtime, as an uncaught exception",
                self.words(node)
            ),
            Meaning::Builtin(_) => "C code can do anything with what it holds".into(),
            _ => format!(
                "{} is a root: code outside the program can use it",
                self.words(node)
            ),
        };
        self.line(text, node)
    }

    fn given_source(&self, node: Node) -> Option<String> {
        let it = self.words(node);
        Some(match self.meaning(node) {
            Meaning::Code(_) | Meaning::Widget(_) => return None,
            Meaning::Builtin(_) => "C code can return any value".into(),
            Meaning::Var(code, var) => match self.definition(code, var) {
                Definition::Caught => {
                    format!("{it} can be any, since signal handlers and the runtime raise too")
                }
                Definition::Result(_) => {
                    format!("{it} comes from a method or an effect handler, and is unknown")
                }
                _ => format!("{it} is managed by the runtime, so its contents are unknown"),
            },
            Meaning::Symbol(symbol)
                if self.program.symbols[symbol].data == StaticData::ImportedGlobal =>
            {
                format!("{it} is outside the program, so its contents are unknown")
            }
            _ => format!("{it} comes from the runtime, and is unknown"),
        })
    }

    /// The first call in `caller` whose code node, of a function or a widget, passes the test.
    fn call_site(&self, caller: CodeId, test: impl Fn(Node) -> bool) -> Option<&Continuation> {
        let sites = self.program.codes[caller].body.conts.iter();
        let sites = sites.filter(|&(cont, _)| self.analysis.can_reach(caller, cont));
        let sites = sites.filter(|&(cont, _)| self.called_node(caller, cont).is_some_and(&test));
        sites.map(|(_, data)| data).min_by_key(|data| {
            data.location
                .map_or(u32::MAX, |at| self.program.locations[at].line)
        })
    }

    pub(super) fn called_node(&self, caller: CodeId, cont: Cont) -> Option<Node> {
        match self.callee(caller, cont)? {
            Callee::Direct(callee) => Some(self.code_node(callee)),
            _ => self.analysis.called_node(caller, cont),
        }
    }

    /// Where `caller` has a call that can run `callee`.
    pub(super) fn call_position(&self, caller: CodeId, callee: CodeId) -> Option<Position> {
        let runs = |used| {
            used == self.code_node(callee) || self.targets(used).any(|target| target == callee)
        };
        let site = self.call_site(caller, runs).and_then(|site| site.location);
        self.position(site)
            .or_else(|| self.function_position(caller))
    }

    /// The functions that a widget's callee is known to be.
    fn targets(&self, widget: Node) -> impl Iterator<Item = CodeId> {
        let sources = match self.meaning(widget) {
            Meaning::Widget(callee) => self.analysis.sources(callee),
            _ => None,
        };
        sources
            .unwrap_or_default()
            .iter()
            .filter_map(|&source| match self.meaning(source) {
                Meaning::Witness(closure) => self.closures.get(&closure).copied(),
                _ => self.closures.get(&source).copied(),
            })
    }

    /// The function that a widget's callee always is.
    fn sole_target(&self, widget: Node) -> Option<CodeId> {
        let mut targets = self.targets(widget);
        let first = targets.next()?;
        targets.all(|other| other == first).then_some(first)
    }

    fn called_words(&self, widget: Node) -> String {
        match self.meaning(widget) {
            Meaning::Widget(callee) => self.words(callee),
            _ => "it".into(),
        }
    }

    fn opaque_use(&self, user: Node, used: Node) -> Line {
        let it = self.words(used);
        let text = match self.meaning(user) {
            _ if let Some(Refinement::Sent(_)) = self.refinement(user) => {
                format!("so {it} can run")
            }
            _ if let Some(caller) = self.guarded(user) => {
                // The rest of an over-application is at the call whose result it applies.
                let applied = match self.meaning(used) {
                    Meaning::Widget(callee) => self.owner(callee).map(|code| self.code_node(code)),
                    _ => None,
                };
                let site = self
                    .call_site(caller, |node| node == used)
                    .or_else(|| self.call_site(caller, |node| Some(node) == applied));
                let callee = match (self.meaning(used), self.sole_target(used)) {
                    (Meaning::Widget(_), Some(target)) => self.function_words(target),
                    (Meaning::Widget(callee), None) => {
                        let operand = site
                            .and_then(|site| self.program.codes[caller].body[site.operands].last());
                        self.words(operand.map_or(callee, |&operand| {
                            self.analysis.nodes().operand(caller, operand)
                        }))
                    }
                    _ => it,
                };
                let caller_words = self.function_words(caller);
                let text = format!("{caller_words} calls {}", within(callee, &caller_words));
                let position = self.position(site.and_then(|site| site.location));
                return Line::new(text, position.or_else(|| self.node_position(user)));
            }
            Meaning::Foreign(caller, _) => {
                let caller = self.function_words(caller);
                format!(
                    "{caller} passes {} to {}, where it escapes",
                    within(it, &caller),
                    self.words(user)
                )
            }
            Meaning::Cell(block, _) => format!(
                "{} can be forced or read, so {it} escapes",
                self.words(block)
            ),
            _ => format!(
                "{it} goes into {}, which the runtime manages, and so escapes",
                self.words(user)
            ),
        };
        self.line(text, user)
    }

    /// Why a place stays though nothing reads it, if it does.
    pub(super) fn why_kept(&self, node: Node) -> Option<String> {
        let watcher = self
            .analysis
            .watcher(node)
            .filter(|_| self.analysis.is_only_kept(node))?;
        let value = match watcher {
            Watcher::Finaliser => "a finaliser watches",
            Watcher::Weak => "a weak array or an ephemeron watches",
            Watcher::Stub => "a C stub may free or have the address of",
            _ => "code outside the program may watch",
        };
        let holds = if self.analysis.merged().any_source(node) {
            "may hold"
        } else {
            "holds"
        };
        Some(format!("kept because it {holds} a value that {value}"))
    }

    fn need(&self, user: Node, needed: Node) -> Option<Line> {
        let it = self.words(needed);
        match (self.meaning(user), self.meaning(needed)) {
            _ if let Some(reason) = self.why_kept(needed) => {
                Some(self.line(format!("{it} is {reason}"), needed))
            }
            _ if let Some(Refinement::Sent(_)) = self.refinement(needed) => {
                let sender = self
                    .owner(user)
                    .map_or("code outside the program".into(), |it| {
                        self.function_words(it)
                    });
                let is_told = matches!(self.refinement(user), Some(Refinement::Sent(_)));
                (!is_told).then(|| self.line(format!("{sender} can send {it}"), user))
            }
            (_, Meaning::Foreign(..)) => None,
            (Meaning::Builtin(Builtin::Outside), _) => {
                Some(Line::new(format!("{it} is always needed"), None))
            }
            (Meaning::Foreign(caller, _), _) => {
                let caller = self.function_words(caller);
                Some(self.line(
                    format!(
                        "{caller} passes {} to {}",
                        within(it, &caller),
                        self.words(user)
                    ),
                    user,
                ))
            }
            _ if self.guarded(user).is_some() => {
                let user = self.words(user);
                let it = Some(within(it, &user)).filter(|it| it != "a value")?;
                Some(self.line(format!("{user} uses {it}"), needed))
            }
            _ => self
                .is_notable(needed)
                .then(|| self.line(format!("computing that needs {it}"), needed)),
        }
    }

    fn reading(&self, reader: Node, access: Access, base: Node) -> Option<Line> {
        let verb = match (access, self.meaning(reader)) {
            (_, Meaning::Foreign(..)) => return self.need(reader, base),
            _ if let Some(position) = access.position() => format!("reads field {position} of"),
            (Access::Element, _) => "reads an element of".into(),
            (Access::Tag, _) => "tests".into(),
            (Access::Exception | Access::Result(_), _) => {
                return Some(self.line(
                    format!("that can come out of a call of {}", self.called_words(base)),
                    base,
                ));
            }
            (Access::Whole | Access::Identity, _) => "inspects".into(),
            (Access::Value(_), _) => "reads a captured value of".into(),
            _ => return None,
        };
        let who = self
            .owner(reader)
            .map_or("the runtime".into(), |code| self.function_words(code));
        let place = if self.guarded(reader).is_some() {
            base
        } else {
            reader
        };
        Some(self.line(
            format!("{who} {verb} {}", within(self.words(base), &who)),
            place,
        ))
    }
}

/// A phrase without its last words, if they only repeat the function that the sentence is about.
fn within(phrase: String, function: &str) -> String {
    let rest = phrase.strip_suffix(function);
    match rest.and_then(|rest| {
        rest.strip_suffix(" in ").or(rest
            .strip_suffix(" of ")
            .filter(|rest| rest.contains("parameter")))
    }) {
        Some(rest) if rest.starts_with("parameter") => format!("its {rest}"),
        Some(rest) => rest.strip_suffix(" built").unwrap_or(rest).into(),
        None => phrase,
    }
}

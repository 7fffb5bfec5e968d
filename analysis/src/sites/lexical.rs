//! What an operand is by its scope alone. Unlike its sources, that tells one activation of a function from another.

use hashbrown::HashMap;
use windrow_ir::{
    Binding, Body, Callee, CodeId, Destination, FunctionSlot, Prim, PrimaryMap, Program, Role,
    SecondaryMap, Simple, Span, Terminator, ValueSlot, Var, tag,
};

/// How many captures and loads are followed.
const FARTHEST: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lexical {
    Parameter(CodeId, Var),
    Caught(CodeId, Var),
    Closure(CodeId),
    /// A constructor that is made in this scope, or a value of it.
    Constructor,
    Other,
}

#[derive(Clone, Copy, Default)]
pub(super) enum Definition {
    Parameter,
    OwnClosure,
    Caught,
    Binding(Binding),
    /// The parameter of a continuation that only one jump leads to.
    Same(Simple),
    /// The result of applying the last of these operands to the others.
    Applied(Span<Simple>),
    #[default]
    Other,
}

pub(super) struct Scopes<'a> {
    program: &'a Program,
    definitions: PrimaryMap<CodeId, SecondaryMap<Var, Definition>>,
    /// What fills each slot, unless several things do.
    captured: HashMap<ValueSlot, Option<(CodeId, Simple)>>,
    functions: HashMap<FunctionSlot, Option<CodeId>>,
}

fn definitions(body: &Body, own_closure: Option<Var>) -> SecondaryMap<Var, Definition> {
    let (mut definitions, mut entries) = (
        SecondaryMap::with_capacity(body.vars.len()),
        SecondaryMap::<_, usize>::new(),
    );
    body.conts
        .keys()
        .flat_map(|it| body.successors(it))
        .for_each(|it| entries[it] += 1);
    for data in body.conts.values() {
        if data.role == Role::Handler {
            definitions[body[data.params][0]] = Definition::Caught;
        }
        if let Terminator::Call(Callee::UnknownArity, Destination::Cont(target)) = data.terminator
            && let (&[result], 1) = (&body[body.conts[target].params], entries[target])
        {
            definitions[result] = Definition::Applied(data.operands);
        }
        if let Terminator::Jump(target, _) = data.terminator
            && entries[target] == 1
        {
            (body[body.conts[target].params]
                .iter()
                .zip(&body[data.operands]))
            .for_each(|(&var, &it)| definitions[var] = Definition::Same(it));
        }
    }
    body.params()
        .iter()
        .for_each(|&it| definitions[it] = Definition::Parameter);
    own_closure
        .into_iter()
        .for_each(|it| definitions[it] = Definition::OwnClosure);
    body.bindings()
        .iter()
        .for_each(|it| definitions[it.var] = Definition::Binding(*it));
    definitions
}

impl<'a> Scopes<'a> {
    pub(super) fn new(program: &'a Program) -> Self {
        let (mut captured, mut functions) = (HashMap::new(), HashMap::new());
        for (id, body) in program.codes.iter().map(|it| (it.0, &it.1.body)) {
            for binding in body.bindings() {
                let Prim::MakeClosures(set) = binding.prim else {
                    continue;
                };
                for (&slot, &value) in body.sets[set].values.iter().zip(&body[binding.args]) {
                    captured
                        .entry(slot)
                        .and_modify(|it| *it = None)
                        .or_insert(Some((id, value)));
                }
                for function in &body.sets[set].functions {
                    functions
                        .entry(function.slot)
                        .and_modify(|it| *it = None)
                        .or_insert(function.code);
                }
            }
        }
        let definitions = program
            .codes
            .values()
            .map(|it| definitions(&it.body, it.my_closure()))
            .collect();
        Self {
            program,
            definitions,
            captured,
            functions,
        }
    }

    /// An operand under its first name in its function, with how that is defined.
    pub(super) fn define(&self, code: CodeId, mut operand: Simple) -> (Simple, Definition) {
        // Code that cannot be reached may go round in a circle.
        for _ in 0..self.program.codes[code].body.vars.len() {
            match operand
                .var()
                .map(|it| self.definitions[code][it])
                .unwrap_or_default()
            {
                Definition::Same(earlier) => operand = earlier,
                definition => return (operand, definition),
            }
        }
        (operand, Definition::Other)
    }

    pub(super) fn resolve(&self, mut code: CodeId, mut operand: Simple) -> Lexical {
        // The fields that are still to be loaded from it, as from a local module.
        let (mut is_in_block, mut path) = (false, Vec::new());
        for _ in 0..FARTHEST {
            let (body, (first, definition)) =
                (&self.program.codes[code].body, self.define(code, operand));
            let is_own = |closure| matches!(self.define(code, closure).1, Definition::OwnClosure);
            let closure = |code: Option<CodeId>| code.map_or(Lexical::Other, Lexical::Closure);
            let found = match (definition, first) {
                (Definition::Parameter, Simple::Var(var)) => Lexical::Parameter(code, var),
                (Definition::Caught, Simple::Var(var)) => Lexical::Caught(code, var),
                (Definition::OwnClosure, _) => Lexical::Closure(code),
                (Definition::Binding(Binding { prim, args, .. }), _) => match (prim, &body[args]) {
                    (Prim::BlockLoad(at, ..), &[base]) => {
                        path.push(at as usize);
                        operand = base;
                        continue;
                    }
                    (Prim::MakeBlock(0, _), fields)
                        if let Some(&field) = path.last().and_then(|&it| fields.get(it)) =>
                    {
                        // The field may have changed, which only the sources of a constructor would show.
                        (operand, is_in_block) = (field, true);
                        path.pop();
                        continue;
                    }
                    (Prim::MakeBlock(tag::OBJECT, _), [_, _]) if path.is_empty() => {
                        return Lexical::Constructor;
                    }
                    (Prim::MakeBlock(block_tag @ (0 | tag::LAZY), _), &[inner, ..])
                        if !is_in_block && path.is_empty() =>
                    {
                        (operand, is_in_block) = (inner, block_tag == 0);
                        continue;
                    }
                    (Prim::ProjectValue(_, slot), &[base])
                        if is_own(base)
                            && let Some(&Some(outer)) = self.captured.get(&slot) =>
                    {
                        (code, operand) = outer;
                        continue;
                    }
                    (Prim::MakeClosures(set), _) => closure(body.sets[set].functions[0].code),
                    (Prim::ProjectFunction(_, slot), &[base])
                        if is_own(base) || self.is_made_here(code, base) =>
                    {
                        closure(self.functions.get(&slot).copied().flatten())
                    }
                    _ => Lexical::Other,
                },
                _ => Lexical::Other,
            };
            return if is_in_block || !path.is_empty() {
                Lexical::Other
            } else {
                found
            };
        }
        Lexical::Other
    }

    fn is_made_here(&self, code: CodeId, closure: Simple) -> bool {
        matches!(
            self.define(code, closure).1,
            Definition::Binding(Binding {
                prim: Prim::MakeClosures(_),
                ..
            })
        )
    }
}

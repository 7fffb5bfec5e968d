//! Makes the program that an audit analyses, in which lazy values, effects, threads and atomics are plain calls and stores.

use hashbrown::HashMap;
use windrow_ir::{
    Body, Callee, Code, CodeId, Effect, Kind, Mutability, Prim, Program, SecondaryMap, Simple,
    Static, StaticData, Symbol, Terminator,
};
use windrow_runtime::Model;

use crate::Analysis;

pub(super) struct Modelled {
    pub(super) program: Program,
    pub(super) models: SecondaryMap<CodeId, Option<Model>>,
}

struct Library {
    models: Program,
    shared: Symbol,
}

impl Library {
    /// A model's body, for a caller with so many arguments. Any beyond the model's own come before its last, and are ignored.
    fn body(&self, model: Model, arguments: usize, takes_closure: bool) -> Option<Body> {
        let name = format!("{model:?}");
        let is_named = |it: &&Code| it.name.to_string().trim_end_matches(char::is_numeric) == name;
        let mut body = self.models.codes.values().find(is_named)?.body.clone();
        let mut params = body.params().to_vec();
        let closure = params.pop().filter(|_| takes_closure);
        for _ in 0..arguments.checked_sub(params.len())? {
            let at = params.len() - usize::from(model == Model::DiscontinueWith);
            params.insert(at, body.vars.push(Kind::Value));
        }
        body.set_params(params.into_iter().chain(closure));
        for operand in body
            .operands_mut()
            .iter_mut()
            .filter(|it| matches!(it, Simple::Symbol(_)))
        {
            *operand = Simple::Symbol(self.shared);
        }
        Some(body)
    }
}

/// Whether each call needs a copy of the model, to keep its handlers or its entry apart from the others'.
fn is_copied(model: Model) -> bool {
    use Model::*;
    matches!(
        model,
        MatchWith
            | TryWith
            | ContinueWith
            | DiscontinueWith
            | AllocStack
            | RunStack
            | Thread
            | Spawn
            | Join
    )
}

/// The program's own functions keep their ids, variables and continuations, unless a model replaces them.
pub(super) fn apply(original: &Program, analysis: &Analysis) -> Modelled {
    let (mut program, mut models) = (original.clone(), SecondaryMap::new());
    let mut cells = |count| {
        let block = StaticData::Block(0, Mutability::Mutable, vec![Simple::UNIT; count]);
        program.symbols.push(Static::anonymous(None, block))
    };
    let (shared, domain_state) = (cells(3), cells(1));
    let library = Library {
        models: windrow_ir::parse_verified(include_str!("models.wir"))
            .expect("the models are valid"),
        shared,
    };
    for (id, code) in program.codes.iter_mut() {
        let model = Model::of_library(code.name.as_bytes())
            .filter(|_| code.takes_closure && !code.is_tupled);
        if let Some(body) = model.and_then(|it| library.body(it, code.arguments().len(), true)) {
            (code.body, models[id]) = (body, model);
        }
        let states = code
            .body
            .bindings_mut()
            .iter_mut()
            .filter(|it| it.prim == Prim::DlsGet);
        states.for_each(|it| it.prim = Prim::GlobalLoad(domain_state));
    }
    let mut added = HashMap::new();
    for (id, code) in &original.codes {
        for (cont, data) in code
            .body
            .conts
            .iter()
            .filter(|_| models[id].is_none())
            .collect::<Vec<_>>()
        {
            let Terminator::Call(callee, destination) = data.terminator else {
                continue;
            };
            let (count, mut called) = (data.operands.len(), None);
            let model = match callee {
                Callee::C(function) => Model::of_c(&program.externs[function]),
                Callee::Effect(Effect::Perform) => Some(Model::Perform),
                Callee::Effect(Effect::Reperform) => Some(Model::Reperform),
                Callee::Effect(Effect::RunStack) => Some(Model::RunStack),
                Callee::UnknownArity
                    if let Some(&[target]) = analysis
                        .codes_of(id, code.body[data.operands][count - 1])
                        .as_deref() =>
                {
                    let target = called.insert(&program.codes[target]);
                    Model::of_library(target.name.as_bytes())
                        .filter(|&it| is_copied(it) && target.body.params().len() == count)
                }
                _ => None,
            };
            let Some(model) = model else { continue };
            let (key, called) = (
                (model, count, is_copied(model).then_some((id, cont))),
                called.cloned(),
            );
            if !added.contains_key(&key) {
                let primitive = || {
                    let (name, unit) = (
                        format!("%{model:?}").to_lowercase().into(),
                        program.units.keys().next()?,
                    );
                    let (body, results) = (library.body(model, count, false)?, vec![Kind::Value]);
                    Some(Code {
                        name,
                        unit,
                        location: None,
                        takes_closure: false,
                        is_tupled: false,
                        zero_alloc: None,
                        results,
                        body,
                    })
                };
                let Some(code) = called.or_else(primitive) else {
                    continue;
                };
                added.insert(key, program.codes.push(code));
                models[added[&key]] = Some(model);
            }
            program.codes[id].body.conts[cont].terminator =
                Terminator::Call(Callee::Direct(added[&key]), destination);
        }
    }
    Modelled { program, models }
}

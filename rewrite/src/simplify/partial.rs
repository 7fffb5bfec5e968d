//! Code for partial applications of known functions, which otherwise take one closure and one
//! indirect call for each argument.

use hashbrown::HashMap;
use rayon::prelude::*;
use windrow_ir::{
    Body, BodyBuilder, Callee, ClosureFunction, ClosureSet, Code, CodeId, Destination, Kind, Prim,
    Program, SecondaryMap, Simple, Slot, StaticData, Terminator, Var,
};

/// For a function and a number of arguments, the set that captures them, and then the function's
/// closure if it takes one.
pub(super) type Partials = HashMap<(CodeId, usize), ClosureSet>;

/// Adds the code for each partial application that is in plain sight.
pub(super) fn prepare(program: &mut Program) -> Partials {
    let codes = program.codes.values().as_slice().par_iter();
    let mut wanted: Vec<_> = codes
        .flat_map_iter(|code| applications(program, &code.body))
        .collect();
    wanted.sort_unstable();
    wanted.dedup();
    (wanted
        .into_iter()
        .map(|key| (key, add(program, key.0, key.1))))
    .collect()
}

/// Each function that a body applies to too few arguments, with their number.
fn applications(program: &Program, body: &Body) -> Vec<(CodeId, usize)> {
    let mut wanted = Vec::new();
    let mut made = SecondaryMap::<Var, Option<CodeId>>::new();
    for binding in body.bindings().iter().filter(|_| !body.sets.is_empty()) {
        if let Prim::MakeClosures(set) = binding.prim {
            made[binding.var] = body.sets[set].functions[0].code;
        }
    }
    for continuation in body.conts.values() {
        let (Terminator::Call(Callee::UnknownArity, _), [arguments @ .., callee]) =
            (continuation.terminator, &body[continuation.operands])
        else {
            continue;
        };
        let code = match *callee {
            Simple::Var(var) => made[var],
            Simple::Symbol(symbol)
                if let StaticData::Closure(code) = program.symbols[symbol].data =>
            {
                code
            }
            _ => None,
        };
        let is_partial = |&code: &CodeId| {
            let code = &program.codes[code];
            arguments.len() < code.arguments().len() && is_curried(code)
        };
        wanted.extend(code.filter(is_partial).map(|code| (code, arguments.len())));
    }
    wanted
}

/// Whether a call of unknown arity passes a function its parameters as they are.
pub(super) fn is_curried(code: &Code) -> bool {
    let is_value = |&param: &Var| code.body.vars[param] == Kind::Value;
    !code.is_tupled && code.results == [Kind::Value] && code.arguments().iter().all(is_value)
}

fn add(program: &mut Program, target: CodeId, applied: usize) -> ClosureSet {
    let code = &program.codes[target];
    let (missing, captured) = (
        code.arguments().len() - applied,
        applied + usize::from(code.takes_closure),
    );
    let slot = program.function_slots.push(code.name.clone());
    let values: Vec<_> = (0..captured)
        .map(|_| program.value_slots.push(Slot::default()))
        .collect();

    let mut out = BodyBuilder::new(vec![Kind::Value; missing + 1]);
    let mut params: Vec<Simple> = out
        .body()
        .params()
        .iter()
        .map(|&param| param.into())
        .collect();
    let closure = params.split_off(missing);
    let project = |&value| out.bind(Prim::ProjectValue(slot, value), &closure).into();
    let mut operands: Vec<Simple> = values.iter().map(project).collect();
    operands.splice(applied..applied, params);
    out.call(Callee::Direct(target), &operands, Destination::Tail);
    let code = program.codes.push(Code {
        name: code.name.clone(),
        unit: code.unit,
        location: code.location,
        takes_closure: true,
        is_tupled: false,
        zero_alloc: None,
        results: vec![Kind::Value],
        body: out.finish(),
    });
    ClosureSet {
        functions: vec![ClosureFunction {
            slot,
            code: Some(code),
        }],
        values,
    }
}

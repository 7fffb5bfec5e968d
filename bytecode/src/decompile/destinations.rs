//! Finds the field that tail-mod-cons functions fill.
//!
//! `[@tail_mod_cons]`, which much of `List` uses since OCaml 5.1, gives a function a twin that takes
//! a block and a position and stores its result there. A store at an unknown position would mix up
//! a list's elements with its cells, but the position is nearly always one constant.

use hashbrown::HashMap;
use windrow_ir::{
    ArrayKind, Callee, Code, CodeId, EntityRef, FieldKind, FunctionSlot, Prim, Program, Simple,
    Terminator,
};

use crate::MAX_FIELDS;
use crate::instruction::Pc;
use crate::layout::{Function, Role};

/// What the calls of a set's twins pass as the position.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Position {
    Only(u32),
    Any,
}

/// The functions whose second argument is always the same position, with that position.
pub(super) fn find(program: &Program, functions: &[Function]) -> Vec<(CodeId, u32)> {
    // The closure of a set's later function is reached only from a sibling, or as its own.
    let twin = |id: CodeId| match functions[id.index()].role {
        Role::Member(set, member @ 1..) if stores_at_argument(&program.codes[id]) => {
            Some((set.function_slot(member), (id, set.pc)))
        }
        _ => None,
    };
    let twins: HashMap<FunctionSlot, (CodeId, Pc)> =
        program.codes.keys().filter_map(twin).collect();
    if twins.is_empty() {
        return Vec::new();
    }
    let sets: HashMap<CodeId, Pc> = twins.values().copied().collect();
    let mut positions = HashMap::new();
    for (id, code) in &program.codes {
        observe(code, sets.get(&id).copied(), &twins, |set, position| {
            let known = positions.entry(set).or_insert(position);
            if *known != position {
                *known = Position::Any;
            }
        });
    }
    let found = sets
        .iter()
        .filter_map(|(&id, set)| match positions.get(set)? {
            Position::Only(position) => Some((id, *position)),
            Position::Any => None,
        });
    found.collect()
}

fn stores_at_argument(code: &Code) -> bool {
    let &[block, position, ..] = code.arguments() else {
        return false;
    };
    code.body.bindings().iter().any(|binding| {
        binding.prim == Prim::ArraySet(ArrayKind::Of(FieldKind::Value))
            && code.body[binding.args][..2] == [block.into(), position.into()]
    })
}

/// Notes what `code` does with the closures of twins. It is itself a twin if it has an `own` set.
fn observe(
    code: &Code,
    own: Option<Pc>,
    twins: &HashMap<FunctionSlot, (CodeId, Pc)>,
    mut note: impl FnMut(Pc, Position),
) {
    let body = &code.body;
    let siblings = body
        .bindings()
        .iter()
        .filter_map(|binding| match binding.prim {
            Prim::ProjectFunction(_, slot) => Some((binding.var, twins.get(&slot)?.1)),
            _ => None,
        });
    let closures: HashMap<_, _> = siblings.chain(code.my_closure().zip(own)).collect();
    if closures.is_empty() {
        return;
    }
    let set_of = |operand: &Simple| closures.get(&operand.var()?).copied();
    let keepers = body.keepers();
    for binding in body.bindings() {
        let is_keep = matches!(binding.prim, Prim::LocalSet(local) if keepers.contains(local));
        if !is_keep
            && !matches!(
                binding.prim,
                Prim::ProjectFunction(..) | Prim::ProjectValue(..)
            )
        {
            body[binding.args]
                .iter()
                .filter_map(set_of)
                .for_each(|set| note(set, Position::Any));
        }
    }
    for cont in body.conts.values() {
        let mut operands = &body[cont.operands];
        if let Terminator::Call(Callee::UnknownArity, _) = cont.terminator
            && let [arguments @ .., closure] = operands
            && let (Some(set), Some(&position)) = (set_of(closure), arguments.get(1))
        {
            match position {
                Simple::Int(n) if (0..MAX_FIELDS as i64).contains(&n) => {
                    note(set, Position::Only(n as u32))
                }
                Simple::Var(var) if own == Some(set) && var == code.arguments()[1] => {}
                _ => note(set, Position::Any),
            }
            operands = arguments;
        }
        operands
            .iter()
            .filter_map(set_of)
            .for_each(|set| note(set, Position::Any));
    }
}

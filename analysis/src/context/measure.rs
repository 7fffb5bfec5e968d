//! How much a function mixes up the values of its callers.

use windrow_ir::{
    ArgumentUse, Callee, Code, Cont, Destination, EntitySet, Outcome, Prim, Program, Simple,
    Terminator, Var,
};

/// A way in which one caller's value can come out at another.
#[derive(Clone, Copy)]
enum Channel {
    /// An argument, a part of one, or a new block is returned.
    Returns,
    /// Two arguments go into one call or one closure.
    Forwards,
    /// An argument is stored, or put in a new array.
    Stores,
    /// An argument is called.
    Calls,
}

/// The weight of its channels. One that has none gains nothing from being copied.
pub(crate) fn conflation(program: &Program, code: &Code, order: &[Cont]) -> u8 {
    let (body, mut has) = (&code.body, [false; 4]);
    // The variables that may be or hold something of a caller's, or that a caller gets.
    let mut carriers = EntitySet::<Var>::with_capacity(body.vars.len());
    code.arguments()
        .iter()
        .for_each(|&var| _ = carriers.insert(var));
    let count = |carriers: &EntitySet<Var>, operands: &[Simple]| {
        (operands.iter().filter_map(|it| it.var()))
            .filter(|&var| carriers.contains(var))
            .count()
    };
    for &cont in order {
        let continuation = &body.conts[cont];
        for binding in &body[continuation.bindings] {
            let args = &body[binding.args];
            let carries = match binding.prim {
                Prim::BlockLoad(..) | Prim::ArrayLoad(_) => count(&carriers, &args[..1]) > 0,
                Prim::MakeBlock(..) | Prim::LocalLoad(_) => true,
                Prim::MakeClosures(_) => {
                    has[Channel::Forwards as usize] |= count(&carriers, args) > 0;
                    count(&carriers, args) > 0
                }
                Prim::BlockSet(..) | Prim::ArraySet(_) => {
                    has[Channel::Stores as usize] |= count(&carriers, &args[args.len() - 1..]) > 0;
                    false
                }
                _ => false,
            };
            if carries {
                carriers.insert(binding.var);
            }
        }
        let operands = &body[continuation.operands];
        let carried = count(&carriers, operands);
        let (destination, carries) = match continuation.terminator {
            Terminator::Return => (Destination::Tail, carried > 0),
            Terminator::Jump(target, _) => (Destination::Cont(target), carried > 0),
            Terminator::Call(Callee::C(function), destination) => {
                let function = &program.externs[function];
                let makes = matches!(function.outcome, Outcome::Array | Outcome::Copy);
                let writes = function
                    .params
                    .iter()
                    .any(|it| it.1 == ArgumentUse::Destination);
                has[Channel::Stores as usize] |= makes || writes;
                (destination, makes)
            }
            Terminator::Call(callee, destination) => {
                let is_indirect = matches!(callee, Callee::KnownArity | Callee::UnknownArity);
                has[Channel::Calls as usize] |=
                    is_indirect && count(&carriers, &operands[operands.len() - 1..]) > 0;
                has[Channel::Forwards as usize] |= carried > 1;
                (destination, carried > 0)
            }
            _ => continue,
        };
        match destination {
            Destination::Tail => has[Channel::Returns as usize] |= carries,
            Destination::Cont(next) if carries => {
                body[body.conts[next].params]
                    .iter()
                    .for_each(|&var| _ = carriers.insert(var));
            }
            _ => {}
        }
    }
    has.into_iter()
        .zip([1, 1, 4, 4])
        .map(|(has, weight)| u8::from(has) * weight)
        .sum()
}

//! Every place where code or data names another part of the program.

use windrow_ir::{
    Body, Callee, CodeId, ExternId, FunctionSlot, Prim, Simple, StaticData, Symbol, Terminator,
    ValueSlot,
};

pub(crate) enum Mention<'a> {
    Code(&'a mut CodeId),
    Symbol(&'a mut Symbol),
    Extern(&'a mut ExternId),
    FunctionSlot(&'a mut FunctionSlot),
    ValueSlot(&'a mut ValueSlot),
}

fn operand_mentions(operands: &mut [Simple], visit: &mut impl FnMut(Mention)) {
    for operand in operands {
        if let Simple::Symbol(symbol) = operand {
            visit(Mention::Symbol(symbol));
        }
    }
}

pub(crate) fn body_mentions(body: &mut Body, mut visit: impl FnMut(Mention)) {
    operand_mentions(body.operands_mut(), &mut visit);
    for binding in body.bindings_mut() {
        match &mut binding.prim {
            Prim::GlobalLoad(symbol) | Prim::GlobalInit(symbol) => visit(Mention::Symbol(symbol)),
            Prim::ProjectValue(from, slot) => {
                visit(Mention::FunctionSlot(from));
                visit(Mention::ValueSlot(slot));
            }
            Prim::ProjectFunction(from, to) => {
                visit(Mention::FunctionSlot(from));
                visit(Mention::FunctionSlot(to));
            }
            _ => {}
        }
    }
    for set in body.sets.values_mut() {
        set.values
            .iter_mut()
            .for_each(|slot| visit(Mention::ValueSlot(slot)));
        for function in &mut set.functions {
            visit(Mention::FunctionSlot(&mut function.slot));
            function
                .code
                .iter_mut()
                .for_each(|code| visit(Mention::Code(code)));
        }
    }
    for cont in body.conts.values_mut() {
        match &mut cont.terminator {
            Terminator::Call(Callee::Direct(code), _) => visit(Mention::Code(code)),
            Terminator::Call(Callee::C(function), _) => visit(Mention::Extern(function)),
            _ => {}
        }
    }
}

pub(crate) fn data_mentions(data: &mut StaticData, mut visit: impl FnMut(Mention)) {
    match data {
        StaticData::Block(_, _, fields) => operand_mentions(fields, &mut visit),
        StaticData::Closure(Some(code)) => visit(Mention::Code(code)),
        _ => {}
    }
}

//! Keeps the callers of `printf` apart, though all their arguments pass through the same few closures.
//!
//! A call answers at once for its continuation, which is a parameter, and for the printers among its arguments.
//! Those closures, which would do the same later for every caller, are then left out.

use windrow_ir::{CodeId, Prim, Program, Simple, StaticData};
use windrow_runtime::Formatting;

use super::Source;
use super::targets::{Callables, Targets};
use crate::Nodes;

/// A printer for `%a` takes two.
const PRINTER_ARGUMENTS: usize = 2;

/// How many printers an operand takes, if it is a format that is written out and has no format among its arguments.
fn printer_count(program: &Program, operand: Simple) -> Option<usize> {
    let data = |operand| {
        if let Simple::Symbol(it) = operand {
            Some(&program.symbols[it].data)
        } else {
            None
        }
    };
    let StaticData::Block(0, _, fields) = data(operand)? else {
        return None;
    };
    let StaticData::String(text) = data(*fields.get(1).filter(|_| fields.len() == 2)?)? else {
        return None;
    };
    let count = |letters: &[u8]| {
        text.windows(2)
            .filter(|it| it[0] == b'%' && letters.contains(&it[1]))
            .count()
    };
    (text.contains(&b'%') && count(b"({") == 0).then(|| count(b"at"))
}

pub(super) fn is_stage(program: &Program, code: CodeId) -> bool {
    Formatting::of(program.codes[code].name.as_bytes()) == Some(Formatting::Stage)
}

pub(super) fn separate(
    program: &Program,
    nodes: &Nodes,
    callables: &Callables,
    code: CodeId,
    operands: &[Simple],
    targets: &mut Targets,
) {
    let role = |code: CodeId| Formatting::of(program.codes[code].name.as_bytes());
    let is_stage = |it: &(CodeId, bool)| is_stage(program, it.0);
    let firsts = || targets.codes.iter().filter(|it| it.1 && !is_stage(it));
    let is_entry = |it: &(CodeId, bool)| {
        role(it.0) == Some(Formatting::Entry)
            && program.codes[it.0].arguments().len() + 1 < operands.len()
    };
    let calls_printf = firsts().next().is_some() && firsts().all(is_entry);
    let gives_arguments = calls_printf || targets.codes.iter().any(is_stage);
    targets.codes.retain(|it| !is_stage(it));
    targets.has_unknown &= !calls_printf && role(code) != Some(Formatting::Output);
    if !gives_arguments || role(code).is_some_and(|it| it != Formatting::Entry) {
        return;
    }
    let wanted = operands.iter().find_map(|&it| printer_count(program, it));
    if wanted == Some(0) {
        return;
    }
    let arguments = operands[..operands.len() - 1].iter();
    let found: Vec<_> = arguments
        .map(|&it| callables.of_value(nodes.operand(code, it), PRINTER_ARGUMENTS))
        .collect();
    let printers = found
        .iter()
        .flat_map(|it| &it.codes)
        .filter(|it| !is_stage(it));
    targets
        .printers
        .extend(printers.map(|it| Source::Function(it.0)));
    if calls_printf {
        let is_anonymous = |it: &CodeId| program.codes[*it].name.as_bytes().ends_with(b"(fun)");
        let body = &program.codes[code].body;
        let made = body
            .bindings()
            .iter()
            .filter(|it| operands.contains(&it.var.into()))
            .filter_map(|it| match it.prim {
                Prim::MakeClosures(set) => body.sets[set].functions[0].code,
                _ => None,
            });
        targets.literal_printers.extend(made.filter(is_anonymous));
    }
    let are_all_known = wanted
        .is_some_and(|wanted| found.iter().filter(|it| !it.codes.is_empty()).count() == wanted);
    targets.printers.extend(
        (!are_all_known && found.iter().any(|it| it.has_unknown))
            .then_some(Source::UnknownFunction),
    );
}

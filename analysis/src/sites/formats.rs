//! Keeps the callers of `printf` apart, though all their arguments pass through the same few closures.
//!
//! A call answers at once for its continuation, which is a parameter, and for the printers among its arguments.
//! Those closures, which would do the same later for every caller, are then left out.

use windrow_ir::{CodeId, Program, Simple, StaticData};
use windrow_runtime::Formatting;

use super::Source;
use super::targets::{Callables, Targets};
use crate::Nodes;

/// A printer for `%a` takes two.
const PRINTER_ARGUMENTS: usize = 2;

/// Whether an operand is a format that is written out, and takes no function.
fn is_plain_format(program: &Program, operand: Simple) -> bool {
    let data = |operand| {
        if let Simple::Symbol(it) = operand {
            Some(&program.symbols[it].data)
        } else {
            None
        }
    };
    let Some(StaticData::Block(0, _, fields)) = data(operand) else {
        return false;
    };
    let text = if let [_, text] = fields[..] {
        data(text)
    } else {
        None
    };
    matches!(text, Some(StaticData::String(text)) if text.contains(&b'%') && !text.windows(2).any(|it| matches!(it, [b'%', b'a' | b't' | b'(' | b'{'])))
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
    let is_stage = |it: &(CodeId, bool)| role(it.0) == Some(Formatting::Stage);
    let firsts = || targets.codes.iter().filter(|it| it.1 && !is_stage(it));
    let is_entry = |it: &(CodeId, bool)| {
        role(it.0) == Some(Formatting::Entry)
            && program.codes[it.0].arguments().len() + 1 < operands.len()
    };
    let calls_printf = firsts().next().is_some() && firsts().all(is_entry);
    let gives_arguments = calls_printf || targets.codes.iter().any(is_stage);
    targets.codes.retain(|it| !is_stage(it));
    targets.has_unknown &= !calls_printf && role(code) != Some(Formatting::Output);
    if !gives_arguments
        || role(code).is_some_and(|it| it != Formatting::Entry)
        || operands.iter().any(|&it| is_plain_format(program, it))
    {
        return;
    }
    for &operand in &operands[..operands.len() - 1] {
        let found = callables.of_value(nodes.operand(code, operand), PRINTER_ARGUMENTS);
        targets.printers.extend(
            found
                .codes
                .iter()
                .filter(|it| !is_stage(it))
                .map(|it| Source::Function(it.0)),
        );
        targets
            .printers
            .extend(found.has_unknown.then_some(Source::UnknownFunction));
    }
}

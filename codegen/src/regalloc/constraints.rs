//! The registers that calls fix, and which register suits each variable.

use smallvec::SmallVec;
use windrow_ir::EntityRef;

use crate::cfg::{Cfg, Class, Function, Label, Operand, Order, Terminator, VReg};
use crate::machine::{FLOATS, Machine, Reg, RegSet, WORDS};

pub(super) fn registers_for(is_float: bool) -> RegSet {
    if is_float { FLOATS } else { WORDS }
}

/// The register of each of a terminator's arguments, if it fixes them.
pub(super) fn argument_registers(
    machine: &Machine,
    cfg: &Cfg,
    terminator: Terminator,
    args: &[Operand],
) -> Option<SmallVec<[Reg; 16]>> {
    let (mut convention, has_holder) = match terminator {
        Terminator::Call(function) | Terminator::TailCall(function) => (
            machine.registers.ocaml,
            !matches!(function, Function::Direct(_)),
        ),
        Terminator::Return | Terminator::Raise(_) => (machine.registers.ocaml, false),
        Terminator::External(_) | Terminator::CallNoReturn(_) => (machine.registers.c, false),
        _ => return None,
    };
    let (passed, holder) = args.split_at(args.len() - usize::from(has_holder));
    let next = |&arg: &Operand| convention.next(cfg.is_float(arg));
    let mut registers: SmallVec<[Reg; 16]> = passed.iter().filter_map(next).collect();
    if let [holder] = holder {
        let shared = passed.iter().rposition(|arg| arg == holder);
        registers.push(shared.map_or(machine.registers.holder, |index| registers[index]));
    }
    Some(registers)
}

/// The registers in which a block's parameters arrive from a caller, a callee or a raise.
pub(super) fn received_registers<'a>(
    machine: &Machine,
    cfg: &'a Cfg,
    label: Label,
) -> impl Iterator<Item = Reg> + use<'a> {
    let mut convention = machine.registers.ocaml;
    (cfg[label].params())
        .filter_map(move |param| convention.next(cfg.classes[param] == Class::Float))
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Hint {
    #[default]
    None,
    Reg(Reg),
    /// Wherever this parameter is.
    Like(VReg),
}

/// What each variable's first demanding use asks for.
pub(super) fn hints(machine: &Machine, cfg: &Cfg, order: &Order) -> Vec<Hint> {
    let mut hints = vec![Hint::None; cfg.classes.len()];
    for &label in order.blocks.iter().rev() {
        let block = &cfg[label];
        let suggest = |hints: &mut [Hint], arg: Operand, hint: Hint, firmly: bool| {
            let Some(var) = arg.var().filter(|&var| hint != Hint::Like(var)) else {
                return;
            };
            if firmly && !block.cold || hints[var.index()] == Hint::None {
                hints[var.index()] = hint;
            }
        };
        let args = cfg.args(block.exit.args);
        if block.exit.terminator.is_jump() {
            for (&arg, param) in args.iter().zip(cfg[block.successors[0]].params()) {
                suggest(&mut hints, arg, Hint::Like(param), true);
            }
        } else if let Some(registers) =
            argument_registers(machine, cfg, block.exit.terminator, args)
        {
            for (&arg, reg) in args.iter().zip(registers) {
                suggest(&mut hints, arg, Hint::Reg(reg), true);
            }
        }
        for instruction in cfg.body(label).iter().rev() {
            let args = cfg.args(instruction.args);
            if let Some(reg) = machine.constraints.natural_second(instruction.op, args) {
                suggest(&mut hints, args[1], Hint::Reg(reg), true);
            }
            if let (Some(result), [tied, ..]) = (
                instruction.result.var(),
                machine.constraints.tied_arguments(instruction.op),
            ) {
                let hint = hints[result.index()];
                suggest(&mut hints, args[*tied], hint, false);
            }
        }
    }
    hints
}

//! What the machine asks of each instruction's operands, and which register suits each variable.

use smallvec::SmallVec;
use windrow_ir::EntityRef;

use crate::Runtime;
use crate::cfg::{
    Arith, Cfg, Class, Function, Label, Op, Operand, Order, Single, Terminator, Test, VECTORS, VReg,
};
use crate::x86::{
    Convention, DOMAIN, FIRST_VECTOR, FLOAT_SCRATCH, R8, R9, R10, R12, R13, RAX, RBP, RBX, RCX,
    RDI, RDX, RSI, RSP, Reg, SCRATCH, YOUNG,
};

pub(super) const WORDS: u32 = 0xffff;
pub(super) const FLOATS: u32 = !WORDS;

/// The registers that C functions preserve, but for `rbx`, which keeps our stack pointer.
pub(super) const PRESERVED_BY_C: u32 = RBP.bit() | R12.bit() | R13.bit();

/// For variables that no register suits better: those that are seldom arguments come first.
pub(super) const SPARE_ORDER: [Reg; 12] =
    [R10, R9, R8, RCX, RDX, RSI, R13, RDI, RBX, RAX, R12, RBP];

pub(super) fn allocatable(runtime: &Runtime) -> u32 {
    // There, the collector can update a root neither in `rbp` nor in the scratch register.
    let loses_rbp = runtime.frame_pointers && runtime.fibers.is_none();
    let fixed = RSP.bit() | SCRATCH.bit() | DOMAIN.bit() | YOUNG.bit() | FLOAT_SCRATCH.bit();
    !(fixed | if loses_rbp { RBP.bit() } else { 0 })
}

pub(super) fn registers_for(class: Class) -> u32 {
    if class == Class::Float { FLOATS } else { WORDS }
}

/// Whether an argument cannot be a constant or a word of memory.
pub(super) fn needs_register(op: Op, args: &[Operand], index: usize) -> bool {
    match (op, index) {
        (Op::Lea(_) | Op::Load(..) | Op::Store(..) | Op::Modify(..), 0) => {
            !matches!(args, [Operand::Address(_), Operand::None, ..])
        }
        (Op::Lea(_) | Op::Load(..) | Op::Store(..), 1) | (Op::Modify(..), _) => true,
        (Op::Set(Test::Int(..)) | Op::Select(_) | Op::Order | Op::Reserve, 0) => true,
        (Op::Kernel { addresses, .. }, _) => index <= addresses.into(),
        _ => false,
    }
}

/// The registers that an instruction overwrites, beside its result.
pub(super) fn clobbers(op: Op, args: &[Operand]) -> u32 {
    match (op, args) {
        (Op::Arith(Arith::Div | Arith::Mod | Arith::MulHigh), _) => RAX.bit() | RDX.bit(),
        (Op::Kernel { .. }, _) => FIRST_VECTOR.bit() * ((1 << VECTORS) - 1),
        (_, [_, Operand::Int(_)]) => 0,
        (Op::Arith(Arith::Shl | Arith::Shr | Arith::Sar | Arith::Ror), _) => RCX.bit(),
        _ => 0,
    }
}

/// The arguments whose register the result should take over, to save a move.
pub(super) fn tied_arguments(op: Op) -> &'static [usize] {
    match op {
        Op::Arith(Arith::Div | Arith::Mod | Arith::MulHigh) => &[],
        Op::Arith(op) if op.commutes() => &[0, 1],
        Op::Arith(_)
        | Op::Move
        | Op::Single(Single::Widen | Single::Narrow)
        | Op::ByteSwap
        | Op::FloatArith(_)
        | Op::FloatUnary(_) => &[0],
        Op::Select(_) => &[3, 2],
        _ => &[],
    }
}

/// The register that the machine leaves a result in.
pub(super) fn natural_result(op: Op) -> Option<Reg> {
    match op {
        Op::Arith(Arith::Div) => Some(RAX),
        Op::Arith(Arith::Mod | Arith::MulHigh) => Some(RDX),
        _ => None,
    }
}

/// The register of each of a terminator's arguments, if it fixes them.
pub(super) fn argument_registers(
    cfg: &Cfg,
    terminator: Terminator,
    args: &[Operand],
) -> Option<SmallVec<[Reg; 16]>> {
    let (mut convention, has_holder) = match terminator {
        Terminator::Call(function) | Terminator::TailCall(function) => {
            (Convention::OCAML, !matches!(function, Function::Direct(_)))
        }
        Terminator::Return | Terminator::Raise(_) => (Convention::OCAML, false),
        Terminator::External(_) | Terminator::CallNoReturn(_) => (Convention::C, false),
        _ => return None,
    };
    let (passed, holder) = args.split_at(args.len() - usize::from(has_holder));
    let next = |&arg: &Operand| convention.next(cfg.is_float(arg));
    let mut registers: SmallVec<[Reg; 16]> = passed.iter().filter_map(next).collect();
    if let [holder] = holder {
        let shared = passed.iter().rposition(|arg| arg == holder);
        registers.push(shared.map_or(R10, |index| registers[index]));
    }
    Some(registers)
}

/// The registers in which a block's parameters arrive from a caller, a callee or a raise.
pub(super) fn received_registers(cfg: &Cfg, label: Label) -> impl Iterator<Item = Reg> {
    let mut convention = Convention::OCAML;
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
pub(super) fn hints(cfg: &Cfg, order: &Order) -> Vec<Hint> {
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
        } else if let Some(registers) = argument_registers(cfg, block.exit.terminator, args) {
            for (&arg, reg) in args.iter().zip(registers) {
                suggest(&mut hints, arg, Hint::Reg(reg), true);
            }
        }
        for instruction in cfg.body(label).iter().rev() {
            let args = cfg.args(instruction.args);
            if clobbers(instruction.op, args) == RCX.bit() {
                suggest(&mut hints, args[1], Hint::Reg(RCX), true);
            }
            if let (Some(result), [tied, ..]) =
                (instruction.result.var(), tied_arguments(instruction.op))
            {
                let hint = hints[result.index()];
                suggest(&mut hints, args[*tied], hint, false);
            }
        }
    }
    hints
}

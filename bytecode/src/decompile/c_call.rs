//! Translates calls to C primitives.

use windrow_ir::{
    AtomicOp, Callee, Comparison, ExternId, IntKind, IntOp, Kind, Mutability, Number, Outcome,
    Prim, Sign, Simple, StaticData,
};
use windrow_runtime::Inline;

use super::translate::{Origin, Translator};
use crate::c::Lowering;
use crate::instruction::Pc;

impl Translator<'_> {
    pub(super) fn call_c(
        &mut self,
        pc: Pc,
        primitive: (u32, u32),
        arguments: &mut [Simple],
    ) -> Simple {
        match self.layout.lowerings[&primitive] {
            Lowering::Inline(inline) => self.inline(inline, arguments),
            Lowering::Call(function) => self.call(function, arguments),
            Lowering::Marshal { data, closures } => {
                let is_data = self.rules_out_closures(arguments[arguments.len() - 1]);
                self.call(if is_data { data } else { closures }, arguments)
            }
            Lowering::Format { short, any } => {
                let is_short = self.is_short_format(arguments[0]);
                self.call(if is_short { short } else { any }, arguments)
            }
            Lowering::NewStack(function) => {
                let stack = self.call(function, arguments);
                self.mark(stack, Origin::NewStack)
            }
            Lowering::Dummy(function) => self.dummy(pc, function, arguments[0]),
            Lowering::Constant(symbol) => symbol.into(),
            Lowering::Globals(make) => {
                // Only the constants of a unit that names no other are ever stored there.
                const ROOM: i64 = 1 << 16;
                self.call(make, &mut [Simple::Int(0), Simple::Int(ROOM)])
            }
            Lowering::Reify(_) => {
                let closure = self
                    .builder
                    .closures(self.layout.set_at(pc).closures(), &[]);
                self.bind(
                    Prim::MakeBlock(0, Mutability::Immutable),
                    &[Simple::UNIT, closure.into()],
                )
            }
            Lowering::Forwarder { .. } => self.forwarder(pc),
            Lowering::Update(function) => self.update(function, arguments[0], arguments[1]),
        }
    }

    /// Whether `format` is a constant that fits the runtime's buffer, with its size modifier.
    fn is_short_format(&self, format: Simple) -> bool {
        const LONGEST: usize = 28;
        let Simple::Symbol(format) = format else {
            return false;
        };
        let data = &self.layout.program.symbols[format].data;
        matches!(data, StaticData::String(bytes) if bytes.len() <= LONGEST)
    }

    /// Whether `flags` is a constant list without `Marshal.Closures`.
    fn rules_out_closures(&self, mut flags: Simple) -> bool {
        const CLOSURES: Simple = Simple::Int(1);
        const LONGEST: usize = 4;
        for _ in 0..LONGEST {
            if let Simple::Symbol(list) = flags
                && let StaticData::Block(_, _, fields) = &self.layout.program.symbols[list].data
                && let [head, tail] = fields[..]
                && head != CLOSURES
            {
                flags = tail;
            }
        }
        flags == Simple::UNIT
    }

    pub(super) fn call(&mut self, id: ExternId, arguments: &mut [Simple]) -> Simple {
        let function = &self.layout.program.externs[id];
        for (argument, &(kind, _)) in arguments.iter_mut().zip(&function.params) {
            *argument = match kind {
                Kind::Naked(Number::Nativeint) => {
                    self.bind(Prim::Convert(Kind::Value, kind), &[*argument])
                }
                _ => self.unboxed(kind, *argument),
            };
        }
        let result = self
            .builder
            .call_then(Callee::C(id), arguments, function.result)
            .into();
        match function.outcome {
            Outcome::Int => self.mark(result, Origin::Arithmetic),
            _ => self.boxed(result),
        }
    }

    fn unboxed(&mut self, kind: Kind, value: Simple) -> Simple {
        match kind {
            Kind::Value => value,
            Kind::Naked(number) => self.bind(Prim::Unbox(number), &[value]),
        }
    }

    fn boxed(&mut self, operand: Simple) -> Simple {
        match self.builder.body().kind_of(operand) {
            Kind::Value => operand,
            Kind::Naked(number) => self.bind(Prim::Box(number), &[operand]),
        }
    }

    /// Applies a primitive to values, and gives a value. Arguments beyond its own are ignored.
    pub(super) fn boxing(&mut self, prim: Prim, arguments: &mut [Simple]) -> Simple {
        let expected = prim
            .signature(self.builder.body(), &self.layout.program.value_slots)
            .arguments;
        let count = expected.count().unwrap_or(arguments.len());
        let kinds = [0, 1, 2].map(|index| expected.kind(index));
        for (argument, kind) in arguments[..count].iter_mut().zip(kinds) {
            *argument = self.unboxed(kind, *argument);
        }
        let result = self.bind(prim, &arguments[..count]);
        match prim {
            Prim::BlockSet(..) | Prim::ArraySet(_) | Prim::BufferSet(..) => Simple::UNIT,
            Prim::ArrayLoad(_) | Prim::AtomicLoad | Prim::Atomic(_) | Prim::DlsGet => {
                self.boxed(result)
            }
            _ => {
                self.mark(result, Origin::Arithmetic);
                self.boxed(result)
            }
        }
    }

    fn inline(&mut self, inline: Inline, arguments: &mut [Simple]) -> Simple {
        let (int, op, operands) = match inline {
            Inline::Constant(n) => return Simple::Int(n),
            Inline::Identity => return arguments[0],
            // That is how `Atomic.get` reads, and the analysis follows it.
            Inline::Prim(Prim::Atomic(AtomicOp::Load)) if arguments[1] == Simple::Int(0) => {
                return self.boxing(Prim::AtomicLoad, arguments);
            }
            Inline::Prim(prim) => return self.boxing(prim, arguments),
            Inline::Checked(prim) => {
                self.check_bounds(prim, arguments[0], arguments[1]);
                return self.boxing(prim, arguments);
            }
            Inline::Negate(int) => (
                int,
                IntOp::Sub,
                [int.constant(0), self.unboxed(int.kind(), arguments[0])],
            ),
            Inline::Divide(int, op) => {
                let operands = [0, 1].map(|index| self.unboxed(int.kind(), arguments[index]));
                self.check_divisor(int, operands[1]);
                (int, op, operands)
            }
        };
        let result = self.bind(Prim::IntArith(int, op), &operands);
        self.boxed(result)
    }

    pub(super) fn check_divisor(&mut self, int: IntKind, divisor: Simple) {
        let is_nonzero = match divisor {
            Simple::Int(n) if n != 0 => return,
            _ if int == IntKind::Tagged => divisor,
            _ => self.bind(
                Prim::IntTest(int, Comparison::Ne, Sign::Signed),
                &[divisor, int.constant(0)],
            ),
        };
        self.check(is_nonzero, self.layout.division_by_zero);
    }

    fn check_bounds(&mut self, access: Prim, container: Simple, index: Simple) {
        const IS_BELOW: Prim = Prim::IntTest(IntKind::Tagged, Comparison::Lt, Sign::Unsigned);
        let (length, extra) = match access {
            Prim::BufferLoad(buffer, width) | Prim::BufferSet(buffer, width) => {
                (Prim::BufferLength(buffer), width.bytes() as i64 - 1)
            }
            _ => (Prim::ArrayLength, 0),
        };
        let length = self.bind(length, &[container]);
        let fits = self.bind(IS_BELOW, &[index, length]);
        self.check(fits, self.layout.out_of_bounds);
        if extra > 0 {
            let last = self.bind(
                Prim::IntArith(IntKind::Tagged, IntOp::Add),
                &[index, Simple::Int(extra)],
            );
            let fits = self.bind(IS_BELOW, &[last, length]);
            self.check(fits, self.layout.out_of_bounds);
        }
    }
}

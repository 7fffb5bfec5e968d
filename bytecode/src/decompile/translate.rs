//! Writes a function's body, one instruction at a time.

use hashbrown::HashMap;
use windrow_ir::{
    ArrayKind, Body, BodyBuilder, Buffer, Comparison, Cont, FieldKind, IntKind, IntOp, Kind, Local,
    MethodKind, Mutability, Number, Prim, SecondaryMap, Sign, Simple, StaticData, Symbol, Var,
    Width, tag,
};

use super::recursion::Shapes;
use super::split::{ACCUMULATOR, BlockId, Graph, SlotId, Step};
use super::ssa::Ssa;
use crate::debug::Event;
use crate::instruction::{Instruction, Op, Pc};
use crate::layout::{Function, Layout, Role, Set};
use crate::{Damage, Error, MAX_FIELDS};

const TAGGED: IntKind = IntKind::Tagged;
const VALUES: ArrayKind = ArrayKind::Of(FieldKind::Value);

/// What made a variable, where a later instruction depends on it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Origin {
    #[default]
    Other,
    Arithmetic,
    Block {
        tag: u8,
        size: u32,
    },
    /// The allocation here, of a block that a `let rec` fills later.
    Dummy {
        pc: Pc,
        size: u32,
    },
    Forwarder(Pc),
    NewStack,
}

pub(super) struct Translator<'a> {
    pub(super) layout: &'a Layout<'a>,
    function: &'a Function,
    pub(super) graph: &'a Graph<'a>,
    pub(super) ssa: &'a Ssa,
    events: &'a [Event],
    pub(super) builder: BodyBuilder,
    pub(super) block: BlockId,
    pub(super) conts: Vec<Cont>,
    /// What each slot holds now.
    pub(super) values: Vec<Simple>,
    /// What blocks have left in slots for others, in the order of `Ssa::exports`.
    pub(super) exported: Vec<Simple>,
    locals: HashMap<SlotId, Local>,
    pub(super) origins: SecondaryMap<Var, Origin>,
    /// The continuation that raises each exception to each handler.
    pub(super) failures: HashMap<(Symbol, Option<BlockId>), Cont>,
    /// Set when the accumulator names a method and holds no closure.
    pub(super) method: Option<MethodKind>,
    pub(super) shapes: Shapes,
}

impl<'a> Translator<'a> {
    pub(super) fn new(
        layout: &'a Layout<'a>,
        function: &'a Function,
        graph: &'a Graph<'a>,
        ssa: &'a Ssa,
        events: &'a [Event],
        shapes: Shapes,
    ) -> Self {
        let params = graph.arity + u32::from(matches!(function.role, Role::Member(..)));
        let mut builder = BodyBuilder::new((0..params).map(|_| Kind::Value));
        Self {
            layout,
            function,
            graph,
            ssa,
            events,
            locals: ssa
                .locals
                .iter()
                .map(|&slot| (slot, builder.local(Kind::Value)))
                .collect(),
            builder,
            block: 0,
            conts: vec![Body::ENTRY; graph.blocks.len()],
            values: vec![Simple::UNIT; graph.slots.len()],
            exported: vec![Simple::UNIT; ssa.exports.len()],
            origins: SecondaryMap::new(),
            failures: HashMap::new(),
            method: None,
            shapes,
        }
    }

    /// Also gives the shapes that were found for the blocks of a `let rec`.
    pub(super) fn run(mut self, position: Option<u32>) -> Result<(Body, Shapes), Error> {
        let graph = self.graph;
        for (index, slot) in (1..=graph.arity).rev().enumerate() {
            self.write(slot, self.builder.params(Body::ENTRY)[index].into());
        }
        if let Some(position) = position {
            self.write(graph.arity - 1, Simple::Int(position.into()));
        }
        let mut operands = Vec::new();
        for &block in &graph.order {
            self.enter(block);
            let steps = graph.steps(block);
            for (index, step) in steps.iter().enumerate() {
                self.locate(step.instruction);
                let done = self.step(step, &steps[index + 1..], &mut operands);
                done.map_err(|damage| self.layout.code.damaged(step.instruction.pc, damage))?;
            }
            if self.builder.current().is_some() {
                self.jump(graph.successors(block)[0], None);
            }
        }
        Ok((self.builder.finish(), self.shapes))
    }

    pub(super) fn has_locations(&self) -> bool {
        !self.events.is_empty()
    }

    /// An event may follow what it describes, and may have been moved past a push. A `raise` has
    /// its event just before it.
    #[inline]
    fn locate(&mut self, Instruction { pc, next, op, .. }: Instruction) {
        if !self.has_locations() {
            return;
        }
        let (before, after) = self
            .events
            .split_at(self.events.partition_point(|event| event.pc <= pc));
        let is_call = matches!(op, Op::Apply { .. } | Op::CallC { .. } | Op::Effect { .. });
        let following = after.first().filter(|event| match is_call {
            true => event.pc <= next + 1,
            false => event.pc == next && event.looks_back && op.falls_through(),
        });
        let event = following
            .filter(|_| op.falls_through())
            .or(before.last())
            .or(after.first());
        self.builder.locate(event.map(|event| event.location));
    }

    #[inline]
    fn read(&mut self, slot: SlotId) -> Simple {
        match self.local(slot) {
            Some(local) => self.bind(Prim::LocalLoad(local), &[]),
            None => self.values[slot as usize],
        }
    }

    #[inline]
    pub(super) fn write(&mut self, slot: SlotId, value: Simple) {
        if let (Some(name), Simple::Var(var)) = (self.graph.slots[slot as usize].name, value) {
            self.builder.name(var, name.clone());
        }
        match self.local(slot) {
            Some(local) => drop(self.bind(Prim::LocalSet(local), &[value])),
            None => self.values[slot as usize] = value,
        }
    }

    #[inline]
    fn local(&self, slot: SlotId) -> Option<Local> {
        if self.locals.is_empty() {
            None
        } else {
            self.locals.get(&slot).copied()
        }
    }

    #[inline]
    pub(super) fn bind(&mut self, prim: Prim, args: &[Simple]) -> Simple {
        self.builder.bind(prim, args).into()
    }

    pub(super) fn mark(&mut self, value: Simple, origin: Origin) -> Simple {
        if let Simple::Var(var) = value {
            self.origins[var] = origin;
        }
        value
    }

    pub(super) fn origin(&self, value: Simple) -> Origin {
        match value {
            Simple::Var(var) => self.origins[var],
            Simple::Int(_) => Origin::Arithmetic,
            _ => Origin::Other,
        }
    }

    fn arithmetic(&mut self, prim: Prim, args: &[Simple]) -> Simple {
        let result = self.bind(prim, args);
        self.mark(result, Origin::Arithmetic)
    }

    #[inline]
    fn step(
        &mut self,
        step: &Step,
        rest: &[Step],
        operands: &mut Vec<Simple>,
    ) -> Result<(), Damage> {
        let Instruction { pushes, op, .. } = step.instruction;
        let (accumulator, slots) = (self.values[ACCUMULATOR as usize], self.graph.operands(step));
        if pushes {
            self.write(step.pushed, accumulator);
        }
        let result = match op {
            Op::Pop(_) if !slots.is_empty() => {
                operands.clear();
                operands.extend(slots.iter().map(|&slot| self.read(slot)));
                self.leave_unit(operands, accumulator);
                return Ok(());
            }
            Op::Nothing | Op::Pop(_) | Op::PushReturn | Op::Grab(_) => return Ok(()),
            Op::Access(_) => {
                let value = self.read(slots[0]);
                self.keep_if_discarded(value, rest);
                value
            }
            Op::Assign(_) => {
                self.write(slots[0], accumulator);
                Simple::UNIT
            }
            Op::Constant(n) => Simple::Int(n.into()),
            _ => {
                operands.clear();
                operands.push(accumulator);
                operands.extend(slots.iter().map(|&slot| self.read(slot)));
                if op.ends_block() {
                    return self.terminate(op, operands);
                }
                self.compute(step, rest, operands)?
            }
        };
        self.values[ACCUMULATOR as usize] = result;
        Ok(())
    }

    /// The new value of the accumulator, which is the first of `operands`.
    fn compute(
        &mut self,
        step: &Step,
        rest: &[Step],
        operands: &mut Vec<Simple>,
    ) -> Result<Simple, Damage> {
        let Instruction { pc, op, .. } = step.instruction;
        let first = operands[0];
        let field = |at| Prim::BlockLoad(at, FieldKind::Value, Mutability::Mutable);
        Ok(match op {
            Op::Captured(offset) => {
                let (set, member, closure) = self.closure()?;
                let slot = set
                    .value_at(member, offset)
                    .ok_or(Damage::Operand("captured value"))?;
                self.bind(
                    Prim::ProjectValue(set.function_slot(member), slot),
                    &[closure],
                )
            }
            Op::Sibling(offset) => self.sibling(offset)?,
            Op::Closures { recursive, .. } => self.closures(step, recursive, operands),
            Op::GetGlobal { global, field } => self.global(global, field),
            Op::Atom(tag) => self.layout.atoms[&tag].into(),
            Op::MakeBlock { tag, size } => {
                self.allocate_if_discarded(size, rest);
                let block = self.make_block(tag, rest, operands);
                self.keep_if_discarded(block, rest);
                self.mark(block, Origin::Block { tag, size })
            }
            Op::GetField(at) => self.bind(field(at), operands),
            Op::GetFloatField(at) => self.boxing(
                Prim::BlockLoad(at, FieldKind::Float, Mutability::Mutable),
                operands,
            ),
            Op::SetField(at) => self.boxing(Prim::BlockSet(at, FieldKind::Value), operands),
            Op::SetFloatField(at) => self.boxing(Prim::BlockSet(at, FieldKind::Float), operands),
            Op::Length => self.arithmetic(Prim::ArrayLength, operands),
            Op::GetItem => self.bind(Prim::ArrayLoad(VALUES), operands),
            Op::SetItem => match operands[1] {
                Simple::Int(at) if (0..MAX_FIELDS as i64).contains(&at) => self.boxing(
                    Prim::BlockSet(at as u32, FieldKind::Value),
                    &mut [first, operands[2]],
                ),
                _ => self.boxing(Prim::ArraySet(VALUES), operands),
            },
            Op::GetByte => self.arithmetic(Prim::BufferLoad(Buffer::Bytes, Width::W8), operands),
            Op::SetByte => self.boxing(Prim::BufferSet(Buffer::Bytes, Width::W8), operands),
            Op::Not => self.arithmetic(Prim::BooleanNot, operands),
            Op::IsInt => self.arithmetic(Prim::IsInt, operands),
            Op::Negate => {
                self.arithmetic(Prim::IntArith(TAGGED, IntOp::Sub), &[Simple::Int(0), first])
            }
            Op::Arith(op) => {
                if matches!(op, IntOp::Div | IntOp::Mod) {
                    self.check_divisor(TAGGED, operands[1]);
                }
                self.arithmetic(Prim::IntArith(TAGGED, op), operands)
            }
            Op::Shift(op) => self.arithmetic(Prim::IntShift(TAGGED, op), operands),
            Op::Test(comparison, sign) => self.test(comparison, sign, operands),
            Op::OffsetInt(n) => self.offset(first, n),
            Op::OffsetRef(n) => {
                let old = self.bind(
                    Prim::BlockLoad(0, FieldKind::Immediate, Mutability::Mutable),
                    operands,
                );
                let new = self.offset(old, n);
                self.boxing(Prim::BlockSet(0, FieldKind::Immediate), &mut [first, new])
            }
            Op::Method(kind, label) => {
                let next = rest.first().map(|step| step.instruction.op);
                if !matches!(next, Some(Op::Apply { .. } | Op::TailApply { .. })) {
                    return Err(Damage::Misplaced);
                }
                self.method = Some(kind);
                label.map_or(first, |label| Simple::Int(label.into()))
            }
            Op::CallC {
                primitive,
                arguments,
            } => self.call_c(pc, (primitive, arguments), operands),
            Op::Apply { .. } | Op::Effect { .. } => {
                let callee = self.callee(op, operands);
                self.builder.call_then(callee, operands, Kind::Value).into()
            }
            _ => return Err(Damage::Misplaced),
        })
    }

    fn offset(&mut self, int: Simple, n: i32) -> Simple {
        self.arithmetic(
            Prim::IntArith(TAGGED, IntOp::Add),
            &[int, Simple::Int(n.into())],
        )
    }

    fn test(&mut self, comparison: Comparison, sign: Sign, operands: &[Simple]) -> Simple {
        let has_int = operands
            .iter()
            .any(|&operand| self.origin(operand) == Origin::Arithmetic);
        match comparison {
            Comparison::Eq if !has_int => self.arithmetic(Prim::PhysEqual, operands),
            Comparison::Ne if !has_int => {
                let equal = self.bind(Prim::PhysEqual, operands);
                self.arithmetic(Prim::BooleanNot, &[equal])
            }
            _ => self.arithmetic(Prim::IntTest(TAGGED, comparison, sign), operands),
        }
    }

    fn make_block(&mut self, tag: u8, rest: &[Step], fields: &mut [Simple]) -> Simple {
        if tag == tag::DOUBLE_ARRAY {
            for field in &mut *fields {
                *field = self.bind(Prim::Unbox(Number::Float), &[*field]);
            }
        }
        let next = rest
            .iter()
            .map(|step| step.instruction.op)
            .find(|op| !matches!(op, Op::Pop(_)));
        let is_unit = matches!(next, Some(Op::SetGlobal(_)));
        let mutability = if is_unit {
            Mutability::Immutable
        } else {
            Mutability::Mutable
        };
        self.bind(Prim::MakeBlock(tag, mutability), fields)
    }

    /// The symbol of a global that is a compilation unit.
    pub(super) fn unit_symbol(&self, global: u32) -> Option<Symbol> {
        let Some(&Some(Simple::Symbol(symbol))) = self.layout.globals.get(global as usize) else {
            return None;
        };
        let data = &self.layout.program.symbols[symbol].data;
        matches!(data, StaticData::Global | StaticData::ImportedGlobal).then_some(symbol)
    }

    fn global(&mut self, global: u32, field: Option<u32>) -> Simple {
        let (value, mutability) = match self.unit_symbol(global) {
            Some(symbol) => (
                self.bind(Prim::GlobalLoad(symbol), &[]),
                Mutability::Immutable,
            ),
            None => (
                self.layout.globals[global as usize].unwrap_or(Simple::UNIT),
                Mutability::Mutable,
            ),
        };
        field.map_or(value, |at| {
            self.bind(Prim::BlockLoad(at, FieldKind::Value, mutability), &[value])
        })
    }

    /// This function's set, its position there and its closure.
    fn closure(&self) -> Result<(Set, u32, Simple), Damage> {
        let Role::Member(set, member) = self.function.role else {
            return Err(Damage::Misplaced);
        };
        Ok((
            set,
            member,
            self.builder.params(Body::ENTRY)[self.graph.arity as usize].into(),
        ))
    }

    fn sibling(&mut self, offset: i32) -> Result<Simple, Damage> {
        let (set, member, closure) = self.closure()?;
        let sibling = member
            .checked_add_signed(offset / 3)
            .filter(|&index| index < set.functions);
        Ok(self.project(
            set,
            closure,
            member,
            sibling.ok_or(Damage::Operand("function"))?,
        ))
    }

    fn project(&mut self, set: Set, closure: Simple, from: u32, to: u32) -> Simple {
        let prim = Prim::ProjectFunction(set.function_slot(from), set.function_slot(to));
        if from == to {
            closure
        } else {
            self.bind(prim, &[closure])
        }
    }

    fn closures(&mut self, step: &Step, recursive: bool, operands: &[Simple]) -> Simple {
        let set = self.layout.set_at(step.instruction.pc);
        let first = self
            .builder
            .closures(set.closures(), &operands[..set.captured as usize])
            .into();
        for member in (0..set.functions).filter(|_| recursive) {
            let closure = self.project(set, first, 0, member);
            self.write(step.pushed + member, closure);
        }
        first
    }
}

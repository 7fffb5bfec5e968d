//! Moves arithmetic, lengths and constants that never change out of tight loops.

use smallvec::SmallVec;
use windrow_ir::EntityRef;

use super::{
    Arith, Cfg, Chunk, Class, Exit, Instruction, Label, Mode, Op, Operand, Operands, Order, Span,
    Terminator, Test,
};
use crate::machine::Machine;
use crate::target::{Table, Target};

const HEADER: Op = Op::Load(
    Chunk::Word,
    Mode {
        scale: 1,
        offset: -8,
    },
);

/// The last byte of a string, which gives its length.
const PADDING: Op = Op::Load(
    Chunk::U8,
    Mode {
        scale: 8,
        offset: -1,
    },
);

struct Hoister<'a> {
    cfg: &'a mut Cfg,
    machine: &'a Machine,
    reads_headers: bool,
    /// The header of the last loop to define each variable.
    homes: Vec<Option<Label>>,
    /// What stands for each variable whose instruction has left its loop.
    replacements: Vec<Option<Operand>>,
    hoisted: SmallVec<[(Op, Operands, Operand); 12]>,
}

impl Cfg {
    pub(crate) fn hoist(&mut self, order: &Order, machine: &Machine, reads_headers: bool) {
        let header_of = |label: Label| {
            order.places[label]
                .header
                .filter(|&header| self[header].is_tight)
        };
        let mut members: Vec<_> = order
            .blocks
            .iter()
            .filter_map(|&label| Some((header_of(label)?, label)))
            .collect();
        if members.is_empty() {
            return;
        }
        members.sort_by_key(|member| member.0);
        let count = self.classes.len();
        let mut hoister = Hoister {
            cfg: self,
            machine,
            reads_headers,
            homes: vec![None; count],
            replacements: vec![None; count],
            hoisted: SmallVec::new(),
        };
        for members in members.chunk_by(|a, b| a.0 == b.0) {
            hoister.hoist_from(order, members);
        }
        let replacements = hoister.replacements;
        for operand in &mut self.operands {
            // A later loop may have hoisted what an earlier one's new instructions read.
            while let Some(new) = operand
                .var()
                .and_then(|var| *replacements.get(var.index())?)
            {
                *operand = new;
            }
        }
    }
}

impl Hoister<'_> {
    /// The one block that leads into a loop, if nothing else does.
    fn entrance(&self, order: &Order, members: &[(Label, Label)]) -> Option<Label> {
        let header = members[0].0;
        let is_outside = |from: &&Label| order.places[**from].header != Some(header);
        let mut ways_in = members
            .iter()
            .flat_map(|member| order.predecessors(member.1).iter().filter(is_outside));
        let entrance = *ways_in.next()?;
        let is_plain = self.cfg[entrance].exit.terminator == Terminator::Always
            && self.cfg[entrance].handler == self.cfg[header].handler;
        (is_plain && ways_in.next().is_none()).then_some(entrance)
    }

    fn hoist_from(&mut self, order: &Order, members: &[(Label, Label)]) {
        let Some(entrance) = self.entrance(order, members) else {
            return;
        };
        let header = Some(members[0].0);
        let mut may_set_roots = false;
        for &(_, label) in members {
            let (block, body) = (&self.cfg[label], self.cfg.body(label));
            let results = body
                .iter()
                .filter_map(|instruction| instruction.result.var());
            block
                .params()
                .chain(results)
                .for_each(|var| self.homes[var.index()] = header);
            may_set_roots |= block.exit.terminator.is_call()
                || body.iter().any(|it| {
                    matches!(
                        (it.op, self.cfg.args(it.args)),
                        (Op::Modify(..), [Operand::Address(_), ..])
                    )
                });
        }
        self.hoisted.clear();
        for &(_, label) in members {
            let body = self.cfg[label].body.range();
            let mut end = body.start;
            for index in body.clone() {
                let instruction = self.cfg.instructions[index];
                if self.cfg[label].cold || !self.try_hoist(instruction, header, may_set_roots) {
                    self.cfg.instructions[end] = instruction;
                    end += 1;
                }
            }
            self.cfg[label].body = Span::new(body.start, end);
        }
        for &(_, label) in members {
            if self.machine.hoists_constants && !self.cfg[label].cold {
                self.hoist_constants(label, may_set_roots);
            }
        }
        let start = self.cfg.instructions.len();
        self.cfg
            .instructions
            .extend_from_within(self.cfg.blocks[entrance].body.range());
        for (op, args, result) in self.hoisted.drain(..) {
            let args = Span::append(&mut self.cfg.operands, args);
            self.cfg.instructions.push(Instruction {
                op,
                result,
                args,
                stamp: None.into(),
            });
        }
        self.cfg[entrance].body = Span::new(start, self.cfg.instructions.len());
    }

    /// Each result may need a register all through the loop.
    fn has_room(&self) -> bool {
        self.hoisted.len() < self.machine.registers.spare_order.len()
    }

    /// Those that the block would otherwise load into a register on each turn.
    fn hoist_constants(&mut self, label: Label, may_set_roots: bool) {
        let (cfg, asked) = (&*self.cfg, self.machine.constraints);
        let mut wanted = SmallVec::<[usize; 16]>::new();
        for &Instruction { op, args, .. } in cfg.body(label) {
            let needs =
                |&at: &usize| asked.needs_register(op, cfg.args(args), at - args.range().start);
            wanted.extend(args.range().filter(needs));
        }
        let Exit {
            terminator, args, ..
        } = cfg[label].exit;
        if matches!(terminator, Terminator::IntTest(_) | Terminator::FloatTest) {
            let needs = |&at: &usize| {
                asked.exit_needs_register(terminator, cfg.args(args), at - args.range().start)
            };
            wanted.extend(args.range().filter(needs));
        }
        for at in wanted {
            let constant = self.cfg.operands[at];
            let class = match constant {
                Operand::Int(_) | Operand::Address(_) => Class::Int,
                Operand::Float(_) => Class::Float,
                Operand::Cell(_) if !may_set_roots => Class::Value,
                _ => continue,
            };
            if self.has_room() {
                self.cfg.operands[at] =
                    self.add(Op::Move, Operands::from_slice(&[constant]), class);
            }
        }
    }

    fn try_hoist(
        &mut self,
        Instruction {
            op, result, args, ..
        }: Instruction,
        header: Option<Label>,
        may_set_roots: bool,
    ) -> bool {
        let is_harmless = match op {
            Op::Arith(op) => !matches!(op, Arith::Div | Arith::Mod),
            Op::Shifted { .. }
            | Op::Accumulate(_)
            | Op::Address(_)
            | Op::Extend(_)
            | Op::FloatArith(_)
            | Op::FloatOfInt => true,
            HEADER | PADDING => self.reads_headers,
            _ => false,
        };
        let invariant = |&arg: &Operand| match arg {
            Operand::Var(var) if self.homes[var.index()] == header => {
                self.replacements[var.index()]
            }
            Operand::Cell(_) if may_set_roots => None,
            _ => Some(arg),
        };
        let Some(var) = result.var().filter(|_| is_harmless && self.has_room()) else {
            return false;
        };
        let Some(mut args) = self
            .cfg
            .args(args)
            .iter()
            .map(invariant)
            .collect::<Option<Operands>>()
        else {
            return false;
        };
        if op == HEADER || op == PADDING {
            // The loop may never use it as a block, so an integer is swapped for the empty array.
            let choice = [
                args[0],
                Operand::None,
                Operand::Cell(Target::Table(Table::Atom)),
                args[0],
            ];
            args[0] = self.add(
                Op::Select(Test::Odd),
                Operands::from_slice(&choice),
                Class::Int,
            );
        }
        self.replacements[var.index()] = Some(self.add(op, args, self.cfg.classes[var]));
        true
    }

    fn add(&mut self, op: Op, args: Operands, class: Class) -> Operand {
        if let Some(same) = self.hoisted.iter().find(|it| it.0 == op && it.1 == args) {
            return same.2;
        }
        let result = Operand::Var(self.cfg.classes.push(class));
        self.hoisted.push((op, args, result));
        result
    }
}

//! Writes a draft's live part as a body. It merges straight runs of blocks, skips empty ones and
//! lifts constant blocks.

use smallvec::SmallVec;
use windrow_ir::{
    Body, BodyBuilder, Case, Cont, Destination, EntityRef, EntitySet, Local, Mutability, Prim,
    Role, Simple, StaticData, Trap, Var,
};

use super::boxes::Point;
use crate::Transformation;
use crate::copy::Operands;
use crate::simplify::draft::{Draft, Exit, Run};
use crate::simplify::shared::{Additions, Shared};
use crate::values::plain_fields;

struct Emitter<'a> {
    shared: &'a Shared<'a>,
    additions: &'a mut Additions,
    draft: &'a Draft,
    live: &'a EntitySet<Var>,
    boxes: &'a [(Point, Var)],
    /// The variables that are not bound where the draft has them.
    moved: EntitySet<Var>,
    /// Where each block leads, if it does nothing else.
    forwarded: Vec<Cont>,
    entries: Vec<u32>,
    values: Vec<Simple>,
    conts: Vec<Option<Cont>>,
    locals: Vec<Option<Local>>,
    out: BodyBuilder,
}

pub(super) fn emit(
    shared: &Shared,
    additions: &mut Additions,
    draft: &Draft,
    live: &EntitySet<Var>,
    boxes: &[(Point, Var)],
) -> Body {
    let params = draft.params(Body::ENTRY).iter();
    let mut emitter = Emitter {
        moved: EntitySet::new(),
        forwarded: draft.blocks.keys().collect(),
        entries: vec![0; draft.blocks.len()],
        values: draft
            .vars
            .values()
            .map(|variable| Simple::Poison(variable.kind))
            .collect(),
        conts: vec![None; draft.blocks.len()],
        locals: vec![None; draft.locals.len()],
        out: BodyBuilder::new(params.map(|&param| draft.vars[param].kind)),
        shared,
        additions,
        draft,
        live,
        boxes,
    };
    boxes
        .iter()
        .for_each(|&(_, var)| _ = emitter.moved.insert(var));
    emitter.out.inlined_calls().clone_from(&draft.inlined_calls);
    emitter.forward();
    emitter.conts[0] = Some(Body::ENTRY);
    for &block in &draft.order {
        if let Some(cont) = emitter.conts[block.index()] {
            emitter.run(block, cont);
        }
    }
    for (var, name) in &draft.names {
        if let Simple::Var(new) = emitter.values[var.index()] {
            emitter.out.name(new, name.clone());
        }
    }
    let lasting = draft.lasting.iter().map(|var| emitter.values[var.index()]);
    lasting
        .filter_map(Simple::var)
        .for_each(|var| emitter.out.mark_lasting(var));
    emitter.out.finish()
}

impl<'a> Emitter<'a> {
    fn params(&self, block: Cont) -> impl Iterator<Item = Var> + use<'a> {
        let (live, is_join) = (self.live, self.draft.blocks[block].is_join);
        (self.draft.params(block).iter().copied())
            .filter(move |&param| !is_join || live.contains(param))
    }

    /// The boxes that move into a block, each with the index of the binding that it precedes.
    fn boxes(&self, block: Cont) -> impl Iterator<Item = (usize, Var)> + use<'a> {
        let boxes = &self.boxes[self.boxes.partition_point(|entry| entry.0.0 < block)..];
        let own = boxes.iter().take_while(move |entry| entry.0.0 == block);
        own.map(|&((_, at), var)| (at, var))
    }

    fn stays(&self, var: Var) -> bool {
        self.live.contains(var) && !self.moved.contains(var)
    }

    /// Finds the empty blocks, and counts the edges into the others.
    fn forward(&mut self) {
        let draft = self.draft;
        let mut is_later = EntitySet::new();
        for &block in draft.order[1..].iter().rev() {
            if let Exit::Jump(target, None) = draft.blocks[block].exit
                && is_later.contains(target)
                && draft.blocks[block].role == Role::Normal
                && self
                    .params(block)
                    .chain(self.params(target))
                    .chain(self.boxes(block).map(|entry| entry.1))
                    .next()
                    .is_none()
                && !draft.bindings(block).iter().any(|&var| self.stays(var))
            {
                self.forwarded[block.index()] = self.forwarded[target.index()];
            }
            is_later.insert(block);
        }
        for &block in draft
            .order
            .iter()
            .filter(|block| self.forwarded[block.index()] == **block)
        {
            let mut targets = draft
                .successors(block)
                .map(|next| self.forwarded[next.index()]);
            let Some(first) = targets.next() else {
                continue;
            };
            self.entries[first.index()] += 1;
            targets
                .filter(|&next| next != first)
                .for_each(|next| self.entries[next.index()] += 1);
        }
    }

    fn target(&mut self, block: Cont) -> Cont {
        let block = self.forwarded[block.index()];
        let kinds = self.params(block).map(|param| self.draft.vars[param].kind);
        *self.conts[block.index()]
            .get_or_insert_with(|| self.out.declare(self.draft.blocks[block].role, kinds))
    }

    fn local(&mut self, local: Local) -> Local {
        *self.locals[local.index()].get_or_insert_with(|| self.out.local(self.draft.locals[local]))
    }

    fn operand(&self, operand: Simple) -> Simple {
        operand
            .var()
            .map_or(operand, |var| self.values[var.index()])
    }

    fn operands(&self, run: Run) -> Operands {
        self.draft[run]
            .iter()
            .map(|&operand| self.operand(operand))
            .collect()
    }

    fn binding(&mut self, var: Var) {
        let variable = &self.draft.vars[var];
        let (Some(prim), args) = (variable.prim, self.operands(variable.args)) else {
            return;
        };
        self.out.stamp(variable.stamp);
        self.values[var.index()] = match prim {
            Prim::MakeBlock(tag, Mutability::Immutable)
                if plain_fields(tag).is_some() && args.iter().all(|arg| arg.var().is_none()) =>
            {
                let data = StaticData::Block(tag, Mutability::Immutable, args.to_vec());
                self.shared.add_constant(self.additions, data).into()
            }
            _ if self.draft.is_keep(var) => {
                args.iter()
                    .filter_map(|arg| arg.var())
                    .for_each(|kept| self.out.keep(kept));
                Simple::UNIT
            }
            Prim::LocalLoad(local) => {
                let prim = Prim::LocalLoad(self.local(local));
                self.out.bind(prim, &args).into()
            }
            Prim::LocalSet(local) => {
                let prim = Prim::LocalSet(self.local(local));
                self.out.bind(prim, &args).into()
            }
            Prim::MakeClosures(set) => self
                .out
                .closures(self.draft.sets[set].clone(), &args)
                .into(),
            _ => self.out.bind_as(variable.kind, prim, args).into(),
        };
    }

    /// Emits a block, and those that follow it alone.
    fn run(&mut self, mut block: Cont, cont: Cont) {
        let draft = self.draft;
        if cont != Body::ENTRY {
            self.out.start(cont);
        }
        for (param, &new) in self.params(block).zip(self.out.params(cont)) {
            self.values[param.index()] = new.into();
        }
        loop {
            let mut boxes = self.boxes(block).peekable();
            for (at, &var) in draft.bindings(block).iter().enumerate() {
                while let Some((_, moved)) = boxes.next_if(|entry| entry.0 == at) {
                    self.binding(moved);
                }
                if self.stays(var) {
                    self.binding(var);
                } else if !self.live.contains(var) {
                    self.additions.counts.note(Transformation::RemovedBinding);
                }
            }
            boxes.for_each(|(_, moved)| self.binding(moved));
            match self.exit(block) {
                Some(next) => block = next,
                None => return,
            }
        }
    }

    /// Ends the continuation, or else gives the block that it goes on with.
    fn exit(&mut self, block: Cont) -> Option<Cont> {
        let draft = self.draft;
        let mut operands = self.operands(draft.blocks[block].operands);
        self.out.stamp(draft.blocks[block].stamp);
        let mut targets = draft
            .successors(block)
            .map(|next| self.forwarded[next.index()]);
        let only = targets
            .next()
            .filter(|&first| targets.all(|other| other == first));
        let exit = match (draft.blocks[block].exit, only) {
            (Exit::Switch(..), Some(only)) => {
                operands.clear();
                Exit::Jump(only, None)
            }
            (Exit::Jump(target, trap), _) => {
                let mut params = draft.params(target).iter();
                operands.retain(|_| {
                    params
                        .next()
                        .is_some_and(|&param| self.live.contains(param))
                });
                Exit::Jump(self.forwarded[target.index()], trap)
            }
            (exit, _) => exit,
        };
        match exit {
            Exit::Jump(target, None) if self.entries[target.index()] == 1 => {
                (self.params(target).zip(operands))
                    .for_each(|(param, value)| self.values[param.index()] = value);
                return Some(target);
            }
            Exit::Jump(target, trap) => {
                let trap = match trap {
                    Some(Trap::Push(handler)) => Some(Trap::Push(self.target(handler))),
                    other => other,
                };
                let target = self.target(target);
                self.out.jump(target, &operands, trap);
            }
            Exit::Switch(cases, default) => {
                let default = default.map(|default| self.target(default));
                let cases = draft.cases[cases.range()].iter().map(|case| Case {
                    target: self.target(case.target),
                    ..*case
                });
                let cases: SmallVec<[Case; 4]> =
                    cases.filter(|case| Some(case.target) != default).collect();
                self.out.switch(operands[0], cases, default);
            }
            Exit::Call(callee, Destination::Cont(target)) => {
                let target = self.target(target);
                self.out.call(callee, &operands, Destination::Cont(target));
            }
            Exit::Call(callee, destination) => self.out.call(callee, &operands, destination),
            Exit::Return => self.out.ret(&operands),
            Exit::Raise(kind) => self.out.raise(kind, operands[0]),
            Exit::Invalid => self.out.invalid(),
        }
        None
    }
}

//! A body between the downward and the upward pass. Unlike a finished one, it can be edited.
//!
//! Only jumps lead to a join, and every other edge has a continuation to itself.

use std::ops::{Index, IndexMut, Range};

use windrow_ir::stamp::{InlinedCalls, Stamp};
use windrow_ir::{
    Body, Callee, Case, ClosureSet, Cont, Destination, Kind, Local, Name, Prim, PrimaryMap,
    RaiseKind, Role, SetId, Simple, Trap, Var,
};

/// A stretch of one of a draft's pools.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Run {
    start: u32,
    end: u32,
}

impl Run {
    pub(super) fn append<T>(pool: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Self {
        let start = pool.len() as u32;
        pool.extend(items);
        Self {
            start,
            end: pool.len() as u32,
        }
    }

    pub(super) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) enum Exit {
    Jump(Cont, Option<Trap>),
    Switch(Run, Option<Cont>),
    Call(Callee, Destination),
    Return,
    Raise(RaiseKind),
    #[default]
    Invalid,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Block {
    pub(super) role: Role,
    /// Whether jumps, and not a call or a raise, give its parameters.
    pub(super) is_join: bool,
    pub(super) params: Run,
    pub(super) bindings: Run,
    pub(super) exit: Exit,
    pub(super) operands: Run,
    pub(super) stamp: Stamp,
    /// Its immediate dominator, one further up to skip to, and how many it has.
    parent: Cont,
    skip: Cont,
    depth: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Variable {
    pub(super) kind: Kind,
    pub(super) home: Cont,
    /// What it is bound to. A parameter has no primitive.
    pub(super) prim: Option<Prim>,
    pub(super) args: Run,
    pub(super) stamp: Stamp,
}

#[derive(Default)]
pub(super) struct Draft {
    pub(super) blocks: PrimaryMap<Cont, Block>,
    /// The blocks in reverse postorder.
    pub(super) order: Vec<Cont>,
    pub(super) vars: PrimaryMap<Var, Variable>,
    pub(super) names: Vec<(Var, Name)>,
    pub(super) lasting: Vec<Var>,
    pub(super) inlined_calls: InlinedCalls,
    pub(super) locals: PrimaryMap<Local, Kind>,
    /// The local of its keeps, which here may have any number of operands.
    keeper: Option<Local>,
    pub(super) sets: PrimaryMap<SetId, ClosureSet>,
    /// The pool of parameters and bound variables.
    pub(super) listed: Vec<Var>,
    pub(super) operands: Vec<Simple>,
    pub(super) cases: Vec<Case>,
}

impl Index<Run> for Draft {
    type Output = [Simple];

    #[inline]
    fn index(&self, run: Run) -> &[Simple] {
        &self.operands[run.range()]
    }
}

impl IndexMut<Run> for Draft {
    #[inline]
    fn index_mut(&mut self, run: Run) -> &mut [Simple] {
        &mut self.operands[run.range()]
    }
}

impl Draft {
    pub(super) fn sized_for(body: &Body) -> Self {
        let (conts, vars) = (body.conts.len() * 2, body.vars.len() * 2);
        Self {
            blocks: PrimaryMap::with_capacity(conts),
            order: Vec::with_capacity(conts),
            vars: PrimaryMap::with_capacity(vars),
            listed: Vec::with_capacity(vars),
            operands: Vec::with_capacity(body.operands().len() * 2),
            ..Self::default()
        }
    }

    pub(super) fn declare(&mut self, role: Role) -> Cont {
        self.blocks.push(Block {
            role,
            is_join: false,
            params: Run::default(),
            bindings: Run::default(),
            exit: Exit::Invalid,
            operands: Run::default(),
            stamp: Stamp::default(),
            parent: Body::ENTRY,
            skip: Body::ENTRY,
            depth: 0,
        })
    }

    /// Starts to fill a block, given its immediate dominator.
    pub(super) fn start(
        &mut self,
        block: Cont,
        parent: Cont,
        params: impl IntoIterator<Item = Kind>,
    ) {
        self.order.push(block);
        let params = params.into_iter().map(|kind| {
            self.vars.push(Variable {
                kind,
                home: block,
                prim: None,
                args: Run::default(),
                stamp: Stamp::default(),
            })
        });
        let params = Run::append(&mut self.listed, params);
        // Skips of skew-binary lengths reach any ancestor in logarithmic time.
        let above = self.blocks[parent];
        let far = self.blocks[above.skip];
        let is_even = above.depth - far.depth == far.depth - self.blocks[far.skip].depth;
        let new = &mut self.blocks[block];
        new.params = params;
        new.bindings = Run {
            start: params.end,
            end: params.end,
        };
        new.parent = parent;
        new.skip = if is_even { far.skip } else { parent };
        new.depth = above.depth + u32::from(block != Body::ENTRY);
    }

    /// The block being filled.
    #[inline]
    pub(super) fn current(&self) -> Cont {
        self.order[self.order.len() - 1]
    }

    #[inline]
    pub(super) fn bind(&mut self, kind: Kind, prim: Prim, args: &[Simple], stamp: Stamp) -> Var {
        let (home, args) = (self.current(), self.pool(args));
        let var = self.vars.push(Variable {
            kind,
            home,
            prim: Some(prim),
            args,
            stamp,
        });
        self.listed.push(var);
        self.blocks[home].bindings.end += 1;
        var
    }

    /// The primitive of a keep.
    pub(super) fn keep(&mut self) -> Prim {
        Prim::LocalSet(
            *self
                .keeper
                .get_or_insert_with(|| self.locals.push(Kind::Value)),
        )
    }

    #[inline]
    pub(super) fn is_keep(&self, var: Var) -> bool {
        self.keeper
            .is_some_and(|keeper| self.vars[var].prim == Some(Prim::LocalSet(keeper)))
    }

    #[inline]
    pub(super) fn pool(&mut self, operands: &[Simple]) -> Run {
        Run::append(&mut self.operands, operands.iter().copied())
    }

    pub(super) fn params(&self, block: Cont) -> &[Var] {
        &self.listed[self.blocks[block].params.range()]
    }

    pub(super) fn bindings(&self, block: Cont) -> &[Var] {
        &self.listed[self.blocks[block].bindings.range()]
    }

    pub(super) fn kind_of(&self, operand: Simple) -> Kind {
        match operand {
            Simple::Var(var) => self.vars[var].kind,
            Simple::Symbol(_) | Simple::Int(_) => Kind::Value,
            Simple::Naked(number, _) => Kind::Naked(number),
            Simple::Poison(kind) => kind,
        }
    }

    /// The primitive that gave an operand, with its arguments.
    #[inline]
    pub(super) fn definition(&self, operand: Simple) -> Option<(Prim, &[Simple])> {
        let variable = &self.vars[operand.var()?];
        Some((variable.prim?, &self[variable.args]))
    }

    /// A handler follows the jump that pushes it.
    pub(super) fn successors(&self, block: Cont) -> impl Iterator<Item = Cont> + '_ {
        let (cases, rest) = match self.blocks[block].exit {
            Exit::Jump(target, Some(Trap::Push(handler))) => (0..0, [Some(target), Some(handler)]),
            Exit::Jump(target, _) | Exit::Call(_, Destination::Cont(target)) => {
                (0..0, [Some(target), None])
            }
            Exit::Switch(cases, default) => (cases.range(), [default, None]),
            _ => (0..0, [None, None]),
        };
        (self.cases[cases].iter().map(|case| case.target)).chain(rest.into_iter().flatten())
    }

    pub(super) fn parent(&self, block: Cont) -> Cont {
        self.blocks[block].parent
    }

    /// The dominator of `block` that is `below` levels under `top`, or `block` if it is higher.
    pub(super) fn ancestor(&self, mut block: Cont, top: Cont, below: u32) -> Cont {
        let depth = self.blocks[top].depth + below;
        while self.blocks[block].depth > depth {
            let Block { parent, skip, .. } = self.blocks[block];
            block = if self.blocks[skip].depth >= depth {
                skip
            } else {
                parent
            };
        }
        block
    }

    #[inline]
    pub(super) fn dominates(&self, above: Cont, below: Cont) -> bool {
        above == below || self.ancestor(below, above, 0) == above
    }

    /// The lowest block that dominates both.
    pub(super) fn common_dominator(&self, a: Cont, b: Cont) -> Cont {
        let (mut a, mut b) = (self.ancestor(a, b, 0), self.ancestor(b, a, 0));
        while a != b {
            let (x, y) = (&self.blocks[a], &self.blocks[b]);
            (a, b) = if x.skip == y.skip {
                (x.parent, y.parent)
            } else {
                (x.skip, y.skip)
            };
        }
        a
    }
}

/// Where a switch goes for an integer, or with none for a pointer.
pub(super) fn select(cases: &[Case], default: Option<Cont>, value: Option<i64>) -> Option<Cont> {
    let index = value.and_then(|value| cases.binary_search_by_key(&value, |case| case.value).ok());
    index.map(|index| cases[index].target).or(default)
}

/// The jumps to each join of a draft.
pub(super) struct Jumps(Vec<(Cont, Cont)>);

impl Jumps {
    pub(super) fn of(draft: &Draft) -> Self {
        let jumps = draft
            .order
            .iter()
            .filter_map(|&from| match draft.blocks[from].exit {
                Exit::Jump(to, _) if !draft.params(to).is_empty() => Some((to, from)),
                _ => None,
            });
        let mut jumps: Vec<_> = jumps.collect();
        jumps.sort_unstable();
        Self(jumps)
    }

    /// The blocks that jump to a join with parameters.
    pub(super) fn to(&self, join: Cont) -> impl Iterator<Item = Cont> + Clone + '_ {
        let jumps = &self.0[self.0.partition_point(|jump| jump.0 < join)..];
        jumps
            .iter()
            .take_while(move |jump| jump.0 == join)
            .map(|jump| jump.1)
    }

    /// Each block that gives a join's parameter, and where in the pool its argument is.
    pub(super) fn inputs<'a>(
        &'a self,
        draft: &'a Draft,
        param: Var,
    ) -> impl Iterator<Item = (Cont, usize)> + 'a {
        let join = draft.vars[param].home;
        // The downward pass numbers a block's parameters consecutively.
        let index = (param.as_u32() - draft.params(join)[0].as_u32()) as usize;
        self.to(join)
            .map(move |from| (from, draft.blocks[from].operands.range().start + index))
    }
}

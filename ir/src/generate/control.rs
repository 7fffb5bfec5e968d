//! Branches, loops and exceptions.

use std::iter::once;

use super::types::{Ty, Type, kinds};
use super::{Generator, Typed};
use crate::{
    Case, Comparison, Cont, FieldKind, IntKind, IntOp, Kind, Mutability, Prim, RaiseKind, Role,
    Sign, Simple, StaticData, Trap, tag,
};

impl Generator {
    pub(super) fn label(&mut self) -> Cont {
        let role = if self.one_in(12) {
            Role::Cold
        } else {
            Role::Normal
        };
        self.frame.out.declare(role, [])
    }

    pub(super) fn join(&mut self, types: &[Ty]) -> Cont {
        self.frame.out.declare(Role::Normal, kinds(types))
    }

    /// Goes on in a continuation, with its parameters in scope.
    pub(super) fn enter(&mut self, cont: Cont, types: &[Ty]) -> Vec<Typed> {
        self.frame.out.start(cont);
        let params = self.frame.out.params(cont).iter().zip(types);
        let params: Vec<_> = params
            .map(|(&var, ty)| Typed {
                operand: var.into(),
                ty: ty.clone(),
            })
            .collect();
        self.frame.scope.extend(params.iter().cloned());
        params
    }

    /// Fills a continuation and those that it leads to. What they bind goes out of scope after.
    pub(super) fn arm(&mut self, cont: Cont, fill: impl FnOnce(&mut Self)) {
        let (scope, locals) = (self.frame.scope.len(), self.frame.locals.len());
        self.frame.out.start(cont);
        self.frame.depth += 1;
        fill(self);
        self.frame.depth -= 1;
        self.frame.scope.truncate(scope);
        self.frame.locals.truncate(locals);
    }

    /// Ends with a branch, and gives its targets for true and for false.
    pub(super) fn fork(&mut self, condition: Simple) -> [Cont; 2] {
        let arms = [self.label(), self.label()];
        self.frame.out.branch(condition, arms[0], arms[1]);
        arms
    }

    /// Ends with a switch on an integer below `count`, and gives the target of each.
    fn dispatch(&mut self, scrutinee: Simple, count: usize) -> Vec<Cont> {
        let arms: Vec<_> = (0..count).map(|_| self.label()).collect();
        let default = arms.last().copied().filter(|_| self.one_in(2));
        let cases = (0..).zip(&arms[..count - usize::from(default.is_some())]);
        let cases = cases.map(|(value, &target)| Case { value, target });
        self.frame.out.switch(scrutinee, cases, default);
        arms
    }

    fn some_types(&mut self) -> Vec<Ty> {
        (0..self.rng.usize(..4)).map(|_| self.any_type()).collect()
    }

    pub(super) fn conditional(&mut self) {
        let types = self.some_types();
        let join = self.join(&types);
        let arms = if self.one_in(4) {
            let count = self.rng.usize(2..8);
            let scrutinee = self.below(count);
            self.dispatch(scrutinee, count)
        } else {
            let condition = self.condition();
            self.fork(condition).into()
        };
        for arm in arms {
            self.arm(arm, |this| {
                this.statements(2);
                let values = this.values(&types);
                this.frame.out.jump(join, &values, None);
            });
        }
        self.enter(join, &types);
    }

    /// A `for` loop along an array, which stops early if it leaves it.
    fn scan(&mut self) {
        let (ints, size) = ([Type::int()], self.rng.usize(1..14));
        let elements = self.values(&vec![Type::int(); size]);
        let array = self.bind(Prim::MakeBlock(0, Mutability::Mutable), &elements);
        let (first, step) = (self.rng.i64(0..size as i64), [1, -1][self.rng.usize(..2)]);
        let last = Simple::Int(first + step * self.rng.i64(0..14));
        let (head, done) = (
            self.frame.out.declare(Role::Normal, [Kind::Value; 2]),
            self.join(&ints),
        );
        self.frame
            .out
            .jump(head, &[Simple::Int(first), Simple::Int(1)], None);
        self.frame.out.start(head);
        let [counter, sum] = [0, 1].map(|index| Simple::Var(self.frame.out.params(head)[index]));
        let go_on_if = |this: &mut Self, test, sign, args: [Simple; 2], sum| {
            let holds = this.bind(Prim::IntTest(IntKind::Tagged, test, sign), &args);
            let [next, exit] = this.fork(holds);
            this.arm(exit, |this| this.frame.out.jump(done, &[sum], None));
            this.frame.out.start(next);
        };
        let offset = Simple::Int(self.rng.i64(-1..2));
        let (index, length) = (
            self.tagged(IntOp::Add, counter, offset),
            self.bind(Prim::ArrayLength, &[array]),
        );
        go_on_if(self, Comparison::Lt, Sign::Unsigned, [index, length], sum);
        let kind = crate::ArrayKind::Of(FieldKind::Value);
        let fixed = self.bind(Prim::ArrayLoad(kind), &[array, Simple::Int(0)]);
        let element = self.bind(Prim::ArrayLoad(kind), &[array, index]);
        let sum = self.mix(sum, fixed);
        let sum = self.mix(sum, element);
        if self.rng.bool() {
            self.bind(Prim::ArraySet(kind), &[array, index, sum]);
        }
        let next = self.tagged(IntOp::Add, counter, Simple::Int(step));
        go_on_if(self, Comparison::Ne, Sign::Signed, [last, counter], sum);
        self.frame.out.jump(head, &[next, sum], None);
        self.enter(done, &ints);
    }

    pub(super) fn counted_loop(&mut self) {
        if self.rng.u8(..3) == 0 {
            return self.scan();
        }
        let types: Vec<_> = once(Type::int()).chain(self.some_types()).collect();
        let (head, mut initial) = (self.join(&types), self.values(&types[1..]));
        initial.insert(0, Simple::Int(self.rng.i64(0..4)));
        self.frame.out.jump(head, &initial, None);
        let counter = self.enter(head, &types)[0].operand;
        let test = Prim::IntTest(IntKind::Tagged, Comparison::Gt, Sign::Signed);
        let goes_on = self.bind(test, &[counter, Simple::Int(0)]);
        let [body, exit] = self.fork(goes_on);
        self.arm(body, |this| {
            this.statements(4);
            let mut next = this.values(&types[1..]);
            next.insert(0, this.tagged(IntOp::Sub, counter, Simple::Int(1)));
            this.frame.out.jump(head, &next, None);
        });
        self.frame.out.start(exit);
    }

    pub(super) fn digest_variant(
        &mut self,
        value: Simple,
        constants: usize,
        blocks: &[Vec<Ty>],
        depth: usize,
    ) -> Simple {
        let join = self.join(&[Type::int()]);
        if constants > 0 {
            let is_int = self.bind(Prim::IsInt, &[value]);
            let [constant, block] = self.fork(is_int);
            self.frame.out.start(constant);
            for (arm, n) in self.dispatch(value, constants).into_iter().zip(100..) {
                self.arm(arm, |this| {
                    this.frame.out.jump(join, &[Simple::Int(n)], None)
                });
            }
            self.frame.out.start(block);
        }
        let tag = self.bind(Prim::GetTag, &[value]);
        for (arm, fields) in self.dispatch(tag, blocks.len()).into_iter().zip(blocks) {
            self.arm(arm, |this| {
                let position = this.rng.usize(..fields.len());
                let field = this.field(value, position, &fields[position]);
                let digest = this.digest(&field, depth);
                this.frame.out.jump(join, &[digest], None);
            });
        }
        self.enter(join, &[Type::int()])[0].operand
    }

    pub(super) fn digest_list(&mut self, list: Simple, element: &Ty, depth: usize) -> Simple {
        let head = self.frame.out.declare(Role::Normal, [Kind::Value; 2]);
        self.frame.out.jump(head, &[list, Simple::Int(1)], None);
        self.frame.out.start(head);
        let [rest, sum] = [0, 1].map(|index| Simple::Var(self.frame.out.params(head)[index]));
        let [cons, exit] = self.fork(rest);
        self.arm(cons, |this| {
            let first = this.field(rest, 0, element);
            let digest = this.digest(&first, depth);
            let load = Prim::BlockLoad(1, FieldKind::Value, Mutability::Mutable);
            let next = [this.bind(load, &[rest]), this.mix(sum, digest)];
            this.frame.out.jump(head, &next, None);
        });
        self.frame.out.start(exit);
        sum
    }

    pub(super) fn declare_exception(&mut self) {
        let id = self.exceptions.len() as i64;
        let name = self.symbol(StaticData::String(format!("Error{id}").into()));
        let fields = vec![name.into(), Simple::Int(id)];
        let constructor = self.symbol(StaticData::Block(
            tag::OBJECT,
            Mutability::Immutable,
            fields,
        ));
        let argument = self.value_type();
        self.exceptions.push((constructor, argument));
    }

    pub(super) fn raise_sometimes(&mut self) {
        let Some((constructor, ty)) = self.rng.choice(&self.exceptions).cloned() else {
            return;
        };
        let condition = self.condition();
        let [raises, goes_on] = self.fork(condition);
        self.arm(raises, |this| {
            let argument = this.value(&ty);
            let exception = this.block(0, false, &[constructor.into(), argument]);
            let kind = this.choose(&[RaiseKind::Regular, RaiseKind::NoTrace]);
            this.frame.out.raise(kind, exception);
        });
        self.frame.out.start(goes_on);
    }

    /// A `try` whose handler reads a local that its body assigns.
    pub(super) fn guarded_statements(&mut self) {
        let (ty, types) = (self.any_type(), self.some_types());
        let (local, initial) = (self.frame.out.local(ty.kind()), self.value(&ty));
        self.bind(Prim::LocalSet(local), &[initial]);
        self.frame.locals.push((local, ty.clone()));
        self.guarded(&types, |this| {
            for _ in 0..2 {
                this.statements(2);
                let value = this.value(&ty);
                this.bind(Prim::LocalSet(local), &[value]);
                this.raise_sometimes();
            }
            this.values(&types)
        });
    }

    /// Gives the values of `body`, or others of the same types if it raises.
    pub(super) fn guarded(
        &mut self,
        types: &[Ty],
        body: impl FnOnce(&mut Self) -> Vec<Simple>,
    ) -> Vec<Typed> {
        let (start, join) = (self.label(), self.join(types));
        let handler = self.frame.out.declare(Role::Handler, [Kind::Value]);
        self.frame.out.jump(start, &[], Some(Trap::Push(handler)));
        let was_guarded = std::mem::replace(&mut self.frame.is_guarded, true);
        self.arm(start, |this| {
            let values = body(this);
            this.frame.out.jump(join, &values, Some(Trap::Pop));
        });
        self.frame.is_guarded = was_guarded;
        self.arm(handler, |this| {
            this.catch(this.frame.out.params(handler)[0].into());
            if let Some((local, ty)) = this.frame.locals.last().cloned() {
                let operand = this.bind(Prim::LocalLoad(local), &[]);
                let digest = this.digest(&Typed { operand, ty }, 0);
                this.print(digest);
            }
            let values = this.values(types);
            this.frame.out.jump(join, &values, None);
        });
        self.enter(join, types)
    }

    /// Prints the argument of one exception. Any other is ignored, or passed on.
    fn catch(&mut self, exception: Simple) {
        let Some((constructor, ty)) = self.rng.choice(&self.exceptions).cloned() else {
            return;
        };
        let found = self.bind(
            Prim::BlockLoad(0, FieldKind::Value, Mutability::Mutable),
            &[exception],
        );
        let matches = self.bind(Prim::PhysEqual, &[found, constructor.into()]);
        let ([caught, other], join) = (self.fork(matches), self.label());
        self.arm(caught, |this| {
            let argument = this.field(exception, 1, &ty);
            // A digest may call, and a call at top level has a handler like this one.
            let rank = std::mem::take(&mut this.frame.rank);
            let digest = this.digest(&argument, 2);
            this.frame.rank = rank;
            this.print(digest);
            this.frame.out.jump(join, &[], None);
        });
        self.arm(other, |this| {
            match this.one_in(if this.frame.rank < super::TOP_RANK {
                2
            } else {
                30
            }) {
                true => this.frame.out.raise(RaiseKind::Reraise, exception),
                false => this.frame.out.jump(join, &[], None),
            }
        });
        self.frame.out.start(join);
    }
}

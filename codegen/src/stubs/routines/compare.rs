//! Polymorphic comparison of integers, `int64`s, floats, strings and the plain blocks that hold them.

use windrow_ir::tag;

use super::{BELOW, DIFFERENT, EQUAL, LESS, Writer, int};
use crate::cfg::{Arith, Builder, Chunk, Class, Function, Mode, Op, Operand, Return, Terminator};
use crate::plan::Plan;
use crate::target::{RuntimeSymbol, Stub};
use crate::value::tagged;

/// C takes over beyond this many fields, and this many blocks that are not the last of their parent.
pub(crate) const COMPARISON_FUEL: i64 = 1 << 14;
pub(crate) const COMPARISON_DEPTH: i64 = 24;

/// C compares longer strings faster, in words.
const LONGEST_STRING: i32 = 32;

/// Takes two values, fuel and depth. Gives their tagged order, and if that is 0 the fuel that is left.
///
/// A total order, as `compare`'s, takes a value to equal itself. The others must look for NaN and closures in it.
pub(in crate::stubs) fn structural(plan: &Plan<'_>, is_total: bool) -> Builder {
    Writer::write(plan, |this, [a, b, fuel, depth]| {
        let (start, [a, b, fuel]) = this.repeat([a, b, fuel]);
        let give = |this: &mut Writer, order| this.out.ret(&[int(tagged(order)), fuel]);
        if is_total {
            this.when(EQUAL, a, b, |this| give(this, 0));
        }
        this.when_integer(a, |this| {
            this.when_integer(b, |this| this.give_order(a, b, &[fuel]));
            this.require_plain(b);
            give(this, -1);
        });
        this.when_integer(b, |this| {
            this.require_plain(a);
            give(this, 1);
        });
        let tags = [a, b].map(|block| this.tag(block));
        this.when(DIFFERENT, tags[0], tags[1], |this| {
            tags.iter()
                .for_each(|&it| this.require(BELOW, it, int(tag::FORCING)));
            this.give_order(tags[0], tags[1], &[fuel]);
        });
        this.when(BELOW, tags[0], int(tag::FORCING), |this| {
            let (last, fuel) = this.same_size(a, b, fuel);
            let (fields, [at, fuel]) = this.repeat([int(0), fuel]);
            let [x, y] = [a, b].map(|block| this.load(Chunk::Word, [block, at], 8, 0));
            this.when(EQUAL, at, last, |this| this.out.jump(start, &[x, y, fuel]));
            let next = this.with(Arith::Add, at, 1);
            let both = this.out.arith(Arith::And, x, y);
            this.when_integer(both, |this| {
                this.when(EQUAL, x, y, |this| this.out.jump(fields, &[next, fuel]));
                this.give_order(x, y, &[fuel]);
            });
            this.require(LESS, int(0), depth);
            let (inner, back) = (
                this.with(Arith::Add, depth, -1),
                this.out.block([Class::Int; 2]),
            );
            let itself = Function::Direct(Stub::Compare { is_total }.into());
            this.out
                .call(itself, &[x, y, fuel, inner], None, Return::To(back));
            this.out.start(back);
            let [order, fuel] = [0, 1].map(|at| this.out.param(back, at));
            this.when(EQUAL, order, int(tagged(0)), |this| {
                this.out.jump(fields, &[next, fuel])
            });
            this.out.ret(&[order]);
        });
        this.when(EQUAL, tags[0], int(tag::STRING), |this| {
            this.order_strings(a, b, &[fuel])
        });
        this.when(EQUAL, tags[0], int(tag::DOUBLE), |this| {
            this.same_float(a, b, Operand::None);
            give(this, 0);
        });
        this.when(EQUAL, tags[0], int(tag::CUSTOM), |this| {
            let int64 = Operand::Address(RuntimeSymbol::Int64Ops.into());
            let [x, y] = [a, b].map(|block| {
                let operations = this.out.field(Class::Int, block, 0);
                this.require(EQUAL, operations, int64);
                this.out.field(Class::Int, block, 1)
            });
            this.give_order(x, y, &[fuel]);
        });
        this.require(EQUAL, tags[0], int(tag::DOUBLE_ARRAY));
        let (last, fuel) = this.same_size(a, b, fuel);
        let (floats, [at]) = this.repeat([int(0)]);
        this.same_float(a, b, at);
        this.when(DIFFERENT, at, last, |this| {
            let next = this.with(Arith::Add, at, 1);
            this.out.jump(floats, &[next]);
        });
        this.out.ret(&[int(tagged(0)), fuel]);
    })
}

impl Writer {
    fn require_plain(&mut self, block: Operand) {
        let found = self.tag(block);
        self.require(BELOW, found, int(tag::FORCING));
    }

    /// Returns the order of two signed words, and then `rest`.
    fn give_order(&mut self, a: Operand, b: Operand, rest: &[Operand]) {
        let order = self.out.compute(Class::Int, Op::Order, &[a, b]);
        let order = self.tagged(order);
        self.out.ret(&[&[order], rest].concat());
    }

    /// Goes on if two blocks have one size, which is not 0. Gives their last index, and the fuel after them.
    fn same_size(&mut self, a: Operand, b: Operand, fuel: Operand) -> (Operand, Operand) {
        let [size, other] = [a, b].map(|block| self.words(block));
        self.when(DIFFERENT, size, other, |this| {
            this.give_order(size, other, &[])
        });
        self.when(EQUAL, size, int(0), |this| {
            this.out.ret(&[int(tagged(0)), fuel])
        });
        let fuel = self.out.arith(Arith::Sub, fuel, size);
        self.require(LESS, int(0), fuel);
        (self.with(Arith::Add, size, -1), fuel)
    }

    /// Goes on if the floats at an index are equal. C knows what to make of NaN.
    fn same_float(&mut self, a: Operand, b: Operand, at: Operand) {
        let load = Op::Load(
            Chunk::Word,
            Mode {
                scale: 8,
                offset: 0,
            },
        );
        let floats = [a, b].map(|block| self.out.compute(Class::Float, load, &[block, at]));
        let [less, equal, greater] = [(); 3].map(|()| self.out.block([]));
        (self.out).end(
            Terminator::FloatTest,
            &floats,
            &[less, equal, greater, self.declined],
        );
        for (label, order) in [(less, -1), (greater, 1)] {
            self.out.start(label);
            self.out.ret(&[int(tagged(order))]);
        }
        self.out.start(equal);
    }

    /// A string is padded with zeros up to its last byte. So words decide until the shorter string's
    /// last; then the first seven bytes of that; and then the lengths.
    pub(super) fn order_strings(&mut self, a: Operand, b: Operand, rest: &[Operand]) {
        let sizes = [a, b].map(|string| self.words(string));
        let least = (self.out).compute(
            Class::Int,
            Op::Select(LESS),
            &[sizes[0], sizes[1], sizes[0], sizes[1]],
        );
        let (words, [count]) = self.repeat([int(1)]);
        let pair = [a, b].map(|string| self.load(Chunk::Word, [string, count], 8, -8));
        let ordered =
            |this: &mut Self| pair.map(|word| this.out.compute(Class::Int, Op::ByteSwap, &[word]));
        self.when(DIFFERENT, count, least, |this| {
            this.when(DIFFERENT, pair[0], pair[1], |this| {
                let [x, y] = ordered(this);
                let order = [x, y, int(tagged(-1)), int(tagged(1))];
                let order = this.out.compute(Class::Int, Op::Select(BELOW), &order);
                this.out.ret(&[order]);
            });
            this.require(LESS, count, int(LONGEST_STRING));
            let next = this.with(Arith::Add, count, 1);
            this.out.jump(words, &[next]);
        });
        let [x, y] = ordered(self).map(|word| self.with(Arith::Shr, word, 8));
        self.when(DIFFERENT, x, y, |this| this.give_order(x, y, &[]));
        let [x, y] = [self.length(a, sizes[0]), self.length(b, sizes[1])];
        self.give_order(x, y, rest);
    }
}

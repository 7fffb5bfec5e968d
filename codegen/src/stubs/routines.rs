//! The usual cases of some of the runtime's functions, which save the way into C and back.
//!
//! Each gives what C would, or else [`DECLINED`] before it has changed anything, and its caller then
//! asks C. None collects, polls or runs for long, so all may hold pointers as plain words.

mod allocation;
mod compare;
mod hash;

use windrow_ir::{Comparison, Sign};
use windrow_runtime::Routine;

pub(super) use self::compare::structural;
pub(crate) use self::compare::{COMPARISON_DEPTH, COMPARISON_FUEL};
use crate::cfg::{Arith, Builder, Chunk, Class, Label, Mode, Op, Operand, Test};
use crate::plan::Plan;
use crate::value::UNIT;

/// No value is this word.
pub(crate) const DECLINED: Operand = Operand::Int(0);

const EQUAL: Test = Test::Int(Comparison::Eq, Sign::Signed);
const DIFFERENT: Test = Test::Int(Comparison::Ne, Sign::Signed);
const LESS: Test = Test::Int(Comparison::Lt, Sign::Signed);
const BELOW: Test = Test::Int(Comparison::Lt, Sign::Unsigned);

fn int(n: impl Into<i64>) -> Operand {
    Operand::Int(n.into())
}

struct Writer {
    out: Builder,
    declined: Label,
}

pub(super) fn routine(plan: &Plan<'_>, routine: Routine) -> Builder {
    match routine {
        Routine::CreateBytes => Writer::write(plan, Writer::create_bytes),
        Routine::BlitBytes => Writer::write(plan, Writer::blit),
        Routine::CompareBytes => Writer::write(plan, |this, [a, b]| this.order_strings(a, b, &[])),
        Routine::FormatInt => Writer::write(plan, Writer::decimal),
        Routine::MakeArray => Writer::write(plan, Writer::make_array),
        Routine::SubArray => Writer::write(plan, Writer::sub_array),
        Routine::Duplicate => Writer::write(plan, Writer::duplicate),
        Routine::Flatten => Writer::write(plan, Writer::flatten),
        Routine::Hash => Writer::write(plan, Writer::hash),
    }
}

impl Writer {
    fn write<const N: usize>(
        plan: &Plan<'_>,
        body: impl FnOnce(&mut Self, [Operand; N]),
    ) -> Builder {
        let (mut out, params) = Builder::new(&[Class::Int; N], plan.runtime);
        out.cfg.options.never_poll = true;
        let declined = out.block([]);
        let mut writer = Self { out, declined };
        body(&mut writer, std::array::from_fn(|at| params[at]));
        writer.out.start_cold(declined);
        writer.out.ret(&[DECLINED]);
        writer.out
    }

    /// Declines unless the test holds.
    fn require(&mut self, test: Test, a: Operand, b: Operand) {
        let next = self.out.block([]);
        self.out.branch(test, [a, b], next, self.declined);
        self.out.start(next);
    }

    /// Goes on unless the test holds. `then` ends the other way.
    fn when(&mut self, test: Test, a: Operand, b: Operand, then: impl FnOnce(&mut Self)) {
        let (yes, no) = (self.out.block([]), self.out.block([]));
        self.out.branch(test, [a, b], yes, no);
        self.out.start(yes);
        then(self);
        self.out.start(no);
    }

    fn when_integer(&mut self, value: Operand, then: impl FnOnce(&mut Self)) {
        self.when(Test::Odd, value, Operand::None, then);
    }

    /// Starts a loop, and gives its header and its variables.
    fn repeat<const N: usize>(&mut self, first: [Operand; N]) -> (Label, [Operand; N]) {
        let header = self.out.block([Class::Int; N]);
        self.out.jump(header, &first);
        self.out.start(header);
        (header, std::array::from_fn(|at| self.out.param(header, at)))
    }

    fn with(&mut self, op: Arith, a: Operand, n: impl Into<i64>) -> Operand {
        self.out.arith_with(op, a, n.into())
    }

    fn untag(&mut self, value: Operand) -> Operand {
        self.with(Arith::Sar, value, 1)
    }

    fn tagged(&mut self, raw: Operand) -> Operand {
        self.out.scaled_sum(raw, raw, 1, 1)
    }

    /// The memory at `base + index * scale + offset`.
    fn load(
        &mut self,
        chunk: Chunk,
        [base, index]: [Operand; 2],
        scale: u8,
        offset: i32,
    ) -> Operand {
        (self.out).compute(
            Class::Int,
            Op::Load(chunk, Mode { scale, offset }),
            &[base, index],
        )
    }

    fn store(
        &mut self,
        chunk: Chunk,
        [base, index]: [Operand; 2],
        scale: u8,
        offset: i32,
        value: Operand,
    ) {
        (self.out).effect(
            Op::Store(chunk, Mode { scale, offset }),
            &[base, index, value],
        );
    }

    fn tag(&mut self, block: Operand) -> Operand {
        self.out.load(Class::Int, Chunk::U8, block, -8)
    }

    fn words(&mut self, block: Operand) -> Operand {
        let header = self.out.field(Class::Int, block, -1);
        self.with(Arith::Shr, header, 10)
    }

    fn length(&mut self, string: Operand, words: Operand) -> Operand {
        let padding = self.load(Chunk::U8, [string, words], 8, -1);
        let last = self.out.scaled_sum(Operand::None, words, 8, -1);
        self.out.arith(Arith::Sub, last, padding)
    }

    /// Reads all before it writes any, since the two may overlap.
    fn blit(&mut self, [from, start, to, at, length]: [Operand; 5]) {
        let [from, to] = [(from, start), (to, at)].map(|(string, offset)| {
            let offset = self.untag(offset);
            self.out.arith(Arith::Add, string, offset)
        });
        let length = self.untag(length);
        self.require(BELOW, length, int(33));
        for (chunk, size, count) in [
            (Chunk::Word, 8, 2),
            (Chunk::Word, 8, 1),
            (Chunk::U32, 4, 1),
            (Chunk::U16, 2, 1),
            (Chunk::U8, 1, 1),
        ] {
            let enough = Test::Int(Comparison::Ge, Sign::Unsigned);
            self.when(enough, length, int(size * count), |this| {
                let ends =
                    (0..count).flat_map(|n| [(Operand::None, size * n), (length, -size * (n + 1))]);
                let pieces: Vec<_> = ends
                    .map(|(index, offset)| {
                        (index, offset, this.load(chunk, [from, index], 1, offset))
                    })
                    .collect();
                for (index, offset, piece) in pieces {
                    this.store(chunk, [to, index], 1, offset, piece);
                }
                this.out.ret(&[int(UNIT)]);
            });
        }
        self.out.ret(&[int(UNIT)]);
    }
}

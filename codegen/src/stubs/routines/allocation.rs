//! Small strings and arrays, in the minor heap if it has room.

use windrow_ir::tag;

use super::{BELOW, DIFFERENT, EQUAL, LESS, Writer, int};
use crate::cfg::{Arith, Chunk, Class, Op, Operand};

/// C fills anything longer faster. Every runtime's minor heap takes blocks of this many words.
const LONGEST: i32 = 64;

/// The only word of the string `"%d"`.
const DECIMAL_FORMAT: i64 = i64::from_le_bytes(*b"%d\0\0\0\0\0\x05");

impl Writer {
    /// A new block of one or more words, with nothing in them.
    fn allocate(&mut self, words: Operand, tag: Operand) -> Operand {
        let beyond_first = self.with(Arith::Add, words, -1);
        self.require(BELOW, beyond_first, int(LONGEST));
        let bytes = self.out.scaled_sum(Operand::None, words, 8, 8);
        let start = self.out.compute(Class::Int, Op::Reserve, &[bytes]);
        self.require(DIFFERENT, start, int(0));
        let size = self.with(Arith::Shl, words, 10);
        let header = self.out.arith(Arith::Or, size, tag);
        self.out.store(start, 0, header);
        self.with(Arith::Add, start, 8)
    }

    /// Gives the block, once it has filled each word from the last to the first.
    fn fill(
        &mut self,
        block: Operand,
        words: Operand,
        word: impl FnOnce(&mut Self, Operand) -> Operand,
    ) {
        let (header, [count]) = self.repeat([words]);
        let word = word(self, count);
        self.store(Chunk::Word, [block, count], 8, -8, word);
        let left = self.with(Arith::Add, count, -1);
        self.when(DIFFERENT, left, int(0), |this| {
            this.out.jump(header, &[left])
        });
        self.out.ret(&[block]);
    }

    fn string(&mut self, length: Operand) -> Operand {
        let full = self.with(Arith::Shr, length, 3);
        let words = self.with(Arith::Add, full, 1);
        let string = self.allocate(words, int(tag::STRING));
        let used = self.with(Arith::And, length, 7);
        let padding = self.with(Arith::Xor, used, 7);
        let last = self.with(Arith::Shl, padding, 56);
        self.store(Chunk::Word, [string, full], 8, 0, last);
        string
    }

    pub(super) fn create_bytes(&mut self, [length]: [Operand; 1]) {
        let length = self.untag(length);
        let string = self.string(length);
        self.out.ret(&[string]);
    }

    pub(super) fn decimal(&mut self, [format, n]: [Operand; 2]) {
        const TENTH: i64 = 0x6666_6666_6666_6667;
        let format = self.out.field(Class::Int, format, 0);
        self.require(EQUAL, format, int(DECIMAL_FORMAT));
        let n = self.untag(n);
        let sign = self.with(Arith::Shr, n, 63);
        let negated = self.out.arith(Arith::Sub, int(0), n);
        let size = (self.out).compute(Class::Int, Op::Select(LESS), &[n, int(0), negated, n]);
        let first = self.with(Arith::Add, sign, 1);
        // The greatest power of ten that this reaches fits 64 bits, unsigned.
        let (count, [length, power]) = self.repeat([first, int(10)]);
        let (longer, enough) = (self.out.block([]), self.out.block([]));
        self.out.branch(BELOW, [size, power], enough, longer);
        self.out.start(longer);
        let next = [
            self.with(Arith::Add, length, 1),
            self.with(Arith::Mul, power, 10),
        ];
        self.out.jump(count, &next);
        self.out.start(enough);

        let string = self.string(length);
        // The digits overwrite this if there is no sign.
        self.store(Chunk::U8, [string, Operand::None], 1, 0, int(b'-'));
        let (digits, [end, rest]) = self.repeat([length, size]);
        let high = self.out.arith(Arith::MulHigh, rest, int(TENTH));
        let quotient = self.with(Arith::Sar, high, 2);
        let whole = self.with(Arith::Mul, quotient, -10);
        let digit = self.out.scaled_sum(rest, whole, 1, b'0'.into());
        self.store(Chunk::U8, [string, end], 1, -1, digit);
        self.when(DIFFERENT, quotient, int(0), |this| {
            let end = this.with(Arith::Add, end, -1);
            this.out.jump(digits, &[end, quotient]);
        });
        self.out.ret(&[string]);
    }

    pub(super) fn make_array(&mut self, [length, element]: [Operand; 2]) {
        let (words, known) = (self.untag(length), self.out.block([Class::Int; 2]));
        self.when_integer(element, |this| this.out.jump(known, &[int(0), element]));
        let found = self.tag(element);
        self.when(DIFFERENT, found, int(tag::DOUBLE), |this| {
            this.out.jump(known, &[int(0), element])
        });
        let bits = self.out.field(Class::Int, element, 0);
        self.out.jump(known, &[int(tag::DOUBLE_ARRAY), bits]);
        self.out.start(known);
        let [tag, word] = [0, 1].map(|at| self.out.param(known, at));
        let array = self.allocate(words, tag);
        self.fill(array, words, |_, _| word);
    }

    fn copy(&mut self, from: Operand, words: Operand, tag: Operand) {
        let block = self.allocate(words, tag);
        self.fill(block, words, |this, count| {
            this.load(Chunk::Word, [from, count], 8, -8)
        });
    }

    pub(super) fn sub_array(&mut self, [array, start, length]: [Operand; 3]) {
        let (found, flat) = (self.tag(array), int(tag::DOUBLE_ARRAY));
        let tag = (self.out).compute(Class::Int, Op::Select(EQUAL), &[found, flat, flat, int(0)]);
        let (from, words) = (self.out.scaled_sum(array, start, 4, -4), self.untag(length));
        self.copy(from, words, tag);
    }

    pub(super) fn duplicate(&mut self, [block]: [Operand; 1]) {
        self.when_integer(block, |this| this.out.jump(this.declined, &[]));
        let (found, plain) = (self.tag(block), self.out.block([]));
        self.when(BELOW, found, int(tag::FORCING), |this| {
            this.out.jump(plain, &[])
        });
        self.require(EQUAL, found, int(tag::DOUBLE_ARRAY));
        self.out.jump(plain, &[]);
        self.out.start(plain);
        let words = self.words(block);
        self.copy(block, words, found);
    }

    pub(super) fn flatten(&mut self, [array]: [Operand; 1]) {
        let words = self.words(array);
        self.require(DIFFERENT, words, int(0));
        let first = self.out.field(Class::Int, array, 0);
        self.when_integer(first, |this| this.out.ret(&[array]));
        let found = self.tag(first);
        self.when(DIFFERENT, found, int(tag::DOUBLE), |this| {
            this.out.ret(&[array])
        });
        let flat = self.allocate(words, int(tag::DOUBLE_ARRAY));
        self.fill(flat, words, |this, count| {
            let boxed = this.load(Chunk::Word, [array, count], 8, -8);
            this.out.field(Class::Int, boxed, 0)
        });
    }
}

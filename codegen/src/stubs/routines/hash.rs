//! The runtime's hash, MurmurHash3, of an integer, a short string or a block of integers.

use windrow_ir::tag;

use super::{BELOW, DIFFERENT, EQUAL, LESS, Writer, int};
use crate::cfg::{Arith, Chunk, Class, Op, Operand, Test};
use crate::value::COLOUR_BITS;

/// In words. The runtime's queue holds more fields than this.
const LONGEST: i32 = 32;

/// Only the low half of each word matters here.
impl Writer {
    fn times(&mut self, word: Operand, factor: u32) -> Operand {
        self.with(Arith::Mul, word, factor as i32)
    }

    fn rotate_left(&mut self, word: Operand, bits: i32) -> Operand {
        let low = self
            .out
            .compute(Class::Int, Op::Extend(Chunk::U32), &[word]);
        let [up, down] = [
            self.with(Arith::Shl, word, bits),
            self.with(Arith::Shr, low, 32 - bits),
        ];
        self.out.arith(Arith::Or, up, down)
    }

    fn mix(&mut self, hash: Operand, word: Operand) -> Operand {
        let word = self.times(word, 0xcc9e_2d51);
        let word = self.rotate_left(word, 15);
        let word = self.times(word, 0x1b87_3593);
        let hash = self.out.arith(Arith::Xor, hash, word);
        let hash = self.rotate_left(hash, 13);
        self.out.scaled_sum(hash, hash, 4, 0xe654_6b64_u32 as i32)
    }

    fn mix_integer(&mut self, hash: Operand, value: Operand) -> Operand {
        let [high, sign] = [32, 63].map(|bits| self.with(Arith::Sar, value, bits));
        let folded = self.out.arith(Arith::Xor, high, sign);
        let folded = self.out.arith(Arith::Xor, folded, value);
        self.mix(hash, folded)
    }

    fn finish(&mut self, mut hash: Operand) {
        for (bits, factor) in [(16, 0x85eb_ca6b), (13, 0xc2b2_ae35), (16, 1)] {
            let low = self
                .out
                .compute(Class::Int, Op::Extend(Chunk::U32), &[hash]);
            let high = self.with(Arith::Shr, low, bits);
            let mixed = self.out.arith(Arith::Xor, low, high);
            hash = self.times(mixed, factor);
        }
        let hash = self.with(Arith::And, hash, 0x3fff_ffff);
        let hash = self.tagged(hash);
        self.out.ret(&[hash]);
    }

    pub(super) fn hash(&mut self, [meaningful, total, seed, value]: [Operand; 4]) {
        let (seed, meaningful) = (self.untag(seed), self.untag(meaningful));
        self.require(LESS, int(0), meaningful);
        self.when_integer(value, |this| {
            let hash = this.mix_integer(seed, value);
            this.finish(hash);
        });
        let (found, words) = (self.tag(value), self.words(value));
        self.require(BELOW, words, int(LONGEST));
        self.when(EQUAL, found, int(tag::STRING), |this| {
            this.hash_string(seed, value, words)
        });

        self.require(BELOW, found, int(tag::FORCING));
        let (total, fewer) = (self.untag(total), self.with(Arith::Add, words, -1));
        self.require(BELOW, fewer, meaningful);
        self.require(LESS, words, total);
        let header = self.out.field(Class::Int, value, -1);
        let header = self.with(Arith::And, header, !COLOUR_BITS);
        let first = self.mix(seed, header);
        let (fields, [at, hash]) = self.repeat([int(0), first]);
        let field = self.load(Chunk::Word, [value, at], 8, 0);
        self.require(Test::Odd, field, Operand::None);
        let next = [self.with(Arith::Add, at, 1), self.mix_integer(hash, field)];
        self.when(DIFFERENT, next[0], words, |this| {
            this.out.jump(fields, &next)
        });
        self.finish(next[1]);
    }

    fn hash_string(&mut self, seed: Operand, string: Operand, words: Operand) {
        let (length, done) = (self.length(string, words), self.out.block([Class::Int]));
        let (pieces, [at, hash]) = self.repeat([int(0), seed]);
        let (piece, end) = (
            self.load(Chunk::U32, [string, at], 1, 0),
            self.with(Arith::Add, at, 3),
        );
        self.when(LESS, end, length, |this| {
            let next = [this.with(Arith::Add, at, 4), this.mix(hash, piece)];
            this.out.jump(pieces, &next);
        });
        self.when(EQUAL, at, length, |this| this.out.jump(done, &[hash]));
        // The padding is zeros, but for its last byte.
        let piece = self.with(Arith::And, piece, 0xff_ffff);
        let hash = self.mix(hash, piece);
        self.out.jump(done, &[hash]);
        self.out.start(done);
        let hash = self.out.arith(Arith::Xor, self.out.param(done, 0), length);
        self.finish(hash);
    }
}

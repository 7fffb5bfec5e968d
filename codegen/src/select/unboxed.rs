//! 32-bit floats, and unboxed numbers in blocks, arrays and raw memory. Vectors are split by now.

use windrow_ir::{
    Buffer, FlatOp, Float32Op, FloatUnaryOp, IntKind, Kind, Number, RawOp, Simple, tag,
};

use super::memory::Address;
use super::primitive::{NOTHING, Selected};
use super::{Form, Selector, class};
use crate::cfg::{Arith, Chunk, Class, Label, Op, Operand, Operands, Single, Stored, Test};
use crate::value::COLOUR_BITS;

fn chunk(kind: Kind) -> Chunk {
    match kind.bytes() {
        1 => Chunk::I8,
        2 => Chunk::I16,
        4 => Chunk::I32,
        _ => Chunk::Word,
    }
}

impl Selector<'_> {
    /// Working in 64 bits and then rounding gives the same results as working in 32.
    pub(super) fn float32(&mut self, op: Float32Op, args: &[Simple]) -> Selected {
        let args = self.operands(args);
        let mut wide = || [0, args.len() - 1].map(|at| self.single(Single::Widen, args[at]));
        let (op, wide) = match op {
            Float32Op::Arith(op) => (Op::FloatArith(op), Operands::from_slice(&wide())),
            Float32Op::Unary(op @ FloatUnaryOp::Sqrt) => {
                (Op::FloatUnary(op), Operands::from_slice(&wide()[..1]))
            }
            Float32Op::Test(comparison) => {
                let wide = wide();
                return self.test(Test::Float(comparison), wide);
            }
            Float32Op::Compare => {
                let [a, b] = wide();
                return self.float_compare(a, b);
            }
            Float32Op::Unary(op) => {
                let bits = self.moved(Class::Int, args[0]);
                let bits = match op {
                    FloatUnaryOp::Neg => self.out.arith_with(Arith::Xor, bits, i32::MIN.into()),
                    _ => self.out.arith_with(Arith::And, bits, i32::MAX.into()),
                };
                return (self.moved(Class::Float, bits), Form::Plain);
            }
            Float32Op::Bits => {
                let bits = self.moved(Class::Int, args[0]);
                return (self.narrow(IntKind::Int32, bits), Form::Plain);
            }
            Float32Op::OfBits => return (self.moved(Class::Float, args[0]), Form::Plain),
        };
        let result = self.out.compute(Class::Float, op, &wide);
        (self.single(Single::Narrow, result), Form::Plain)
    }

    /// A value here is a tagged integer.
    pub(super) fn load_raw(&mut self, kind: Kind, at: Address) -> Operand {
        let class = if kind == Kind::Value {
            Class::Int
        } else {
            class(kind)
        };
        let raw = self.load(class, chunk(kind), at);
        match kind {
            Kind::Naked(Number::Untagged) => self.narrow(IntKind::Untagged, raw),
            _ => raw,
        }
    }

    pub(super) fn store_raw(&mut self, at: Address, contents: Simple) -> Operand {
        self.store(
            chunk(self.body.kind_of(contents)),
            at,
            self.operand(contents),
        );
        NOTHING
    }

    /// The words that hold these numbers, each in `stride` bytes.
    fn pack(&mut self, numbers: &[Simple], stride: usize) -> Operands {
        let mut words = Operands::from_elem(Operand::Int(0), (numbers.len() * stride).div_ceil(8));
        for (&number, offset) in numbers.iter().zip((0..).step_by(stride)) {
            let mut bits = self.moved(Class::Int, self.operand(number));
            let size = self.body.kind_of(number).bytes();
            if size < 8 {
                bits = self.out.arith_with(Arith::And, bits, (1 << (8 * size)) - 1);
            }
            let word = &mut words[offset / 8];
            *word = match offset % 8 {
                0 => bits,
                byte => {
                    let shifted = self.out.arith_with(Arith::Shl, bits, 8 * byte as i64);
                    self.out.arith(Arith::Or, *word, shifted)
                }
            };
        }
        words
    }

    pub(super) fn make_packed(&mut self, element: Number, numbers: &[Simple]) -> Operand {
        let (mut words, length) = (
            self.pack(numbers, element.bytes()),
            numbers.len() * element.bytes(),
        );
        words.resize(length / 8 + 1, Operand::Int(0));
        let padding = (7 - length as i64 % 8) << 56;
        words[length / 8] = match words[length / 8] {
            Operand::Int(_) => Operand::Int(padding),
            partial => self.out.arith_with(Arith::Or, partial, padding),
        };
        self.make_block(tag::STRING, &words)
    }

    fn packed_address(&mut self, element: Number, args: &[Simple]) -> Address {
        let (array, size) = (self.operand(args[0]), element.bytes());
        if size <= 16 {
            return self.indexed(array, args[1], size as u8);
        }
        let index = self.untag(args[1]);
        let offset = self.out.arith_with(Arith::Shl, index, size.ilog2().into());
        Address::new(array, offset, 1, 0)
    }

    /// Where a block's last field is, and its size.
    pub(super) fn last_field(&mut self, block: Operand) -> (Address, Operand) {
        let header = self.out.field(Class::Int, block, -1);
        let size = self.out.arith_with(Arith::Shr, header, 10);
        (Address::new(block, size, 8, -8), size)
    }

    /// A flat part is an abstract block whose first word is null.
    fn flat_address(&mut self, block: Simple, word: u32) -> Address {
        let (last, _) = self.last_field(self.operand(block));
        let flat = self.load(Class::Value, Chunk::Word, last);
        Address::at(flat, 8 * (i64::from(word) + 1))
    }

    /// Goes on with a mixed block's flat part, and leaves for `otherwise` with any other block.
    pub(super) fn expect_flat_part(&mut self, block: Operand, otherwise: Label) -> Operand {
        let tag = self.tag_of(block);
        self.expect_below([tag, Operand::Int(tag::FORCING.into())], otherwise);
        let (last, size) = self.last_field(block);
        self.expect_below([Operand::Int(0), size], otherwise);
        let flat = self.load(Class::Value, Chunk::Word, last);
        self.expect_pointer(flat, otherwise);
        let tag = self.tag_of(flat);
        self.expect_equal([tag, Operand::Int(tag::ABSTRACT.into())], otherwise);
        let marked = [self.out.field(Class::Int, flat, 0), self.null()];
        self.expect_equal(marked, otherwise);
        flat
    }

    pub(super) fn flat(&mut self, op: FlatOp, args: &[Simple]) -> Selected {
        let result = match op {
            FlatOp::MakeMixed(tag, _) => {
                let is_value = |&&arg: &&Simple| self.body.kind_of(arg) == Kind::Value;
                let (values, numbers) = args.split_at(args.iter().take_while(is_value).count());
                let mut words = self.pack(numbers, 8);
                words.insert(0, self.null());
                let mut fields = self.operands(values);
                fields.push(self.make_block(tag::ABSTRACT, &words));
                self.make_block(tag, &fields)
            }
            FlatOp::Load(word, number, _) => {
                let at = self.flat_address(args[0], word);
                self.load_raw(Kind::Naked(number), at)
            }
            FlatOp::Set(word, _) => {
                let at = self.flat_address(args[0], word);
                self.store_raw(at, args[1])
            }
            FlatOp::MakePacked(element) => self.make_packed(element, args),
            FlatOp::PackedLength(element) => {
                let bytes = self.buffer_length(Buffer::Bytes, self.operand(args[0]));
                let length =
                    (self.out).arith_with(Arith::Shr, bytes, element.bytes().ilog2().into());
                return self.exact(length);
            }
            FlatOp::PackedLoad(element, kind) => {
                let at = self.packed_address(element, args);
                self.load_raw(kind, at)
            }
            FlatOp::PackedSet(element, _) => {
                let at = self.packed_address(element, args);
                self.store_raw(at, args[2])
            }
        };
        (result, Form::Plain)
    }

    pub(super) fn raw_memory(&mut self, op: RawOp, args: &[Simple]) -> Operand {
        let first = self.operand(args[0]);
        match op {
            RawOp::Peek(kind) => self.load_raw(kind, Address::at(first, 0)),
            RawOp::Poke(_) => self.store_raw(Address::at(first, 0), args[1]),
            RawOp::ReadOffset(kind, _) | RawOp::WriteOffset(kind) => self.at_offset(kind, args),
            RawOp::IntAsPointer => self.out.compute(
                Class::Value,
                Op::Arith(Arith::Add),
                &[first, Operand::Int(-1)],
            ),
            RawOp::Header => {
                let header = self.out.field(Class::Int, first, -1);
                self.out
                    .arith_with(Arith::And, header, (!COLOUR_BITS).into())
            }
        }
    }

    /// Reads, or writes the third operand if there is one.
    fn at_offset(&mut self, kind: Kind, args: &[Simple]) -> Operand {
        let (base, offset) = (self.operand(args[0]), self.operand(args[1]));
        let join = self.out.block([if args.len() > 2 {
            Class::Int
        } else {
            class(kind)
        }]);
        let access = |this: &mut Self, at, is_scanned: bool| {
            let result = match args.get(2) {
                Some(&new) if is_scanned => {
                    this.modify(Stored::Unknown, at, this.operand(new));
                    NOTHING
                }
                Some(&new) => this.store_raw(at, new),
                None if is_scanned => this.load(Class::Value, Chunk::Word, at),
                None => this.load_raw(kind, at),
            };
            this.out.jump(join, &[result]);
        };
        let (in_block, null) = (self.out.block([]), self.null());
        self.expect_equal([base, null], in_block);
        access(self, Address::at(offset, 0), false);
        self.out.start(in_block);
        let raw = self.out.block([]);
        if kind == Kind::Value {
            let tag = self.tag_of(base);
            self.expect_below([tag, Operand::Int(tag::ABSTRACT.into())], raw);
            access(self, Address::new(base, offset, 1, 0), true);
        } else {
            let flat = self.expect_flat_part(base, raw);
            // The block has one field more than values, and the flat part one word before its numbers.
            let (_, size) = self.last_field(base);
            let size = self.out.arith_with(Arith::Shl, size, 3);
            let rest = self.out.arith(Arith::Sub, offset, size);
            access(self, Address::new(flat, rest, 1, 16), false);
        }
        self.out.start(raw);
        access(self, Address::new(base, offset, 1, 0), false);
        self.out.start(join);
        self.out.param(join, 0)
    }
}

//! The packed form of data that holds pointers. Each machine has a stub that expands it before `main`.
//!
//! It is a list of numbers, each with a [`Kind`] in its low three bits. A number is signed and
//! big-endian, with seven bits in each byte above a bit that says whether another follows.

use hashbrown::HashMap;

/// One word of expanded data.
#[derive(Clone, Copy, Debug)]
pub(super) enum Word {
    Literal(i64),
    /// The address so many bytes into each kind of section.
    Unpacked(u32),
    Plain(u32),
    Text(u32),
}

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Literal,
    /// A literal whose top byte has been rotated to the bottom, as suits a closure's arity.
    Rotated,
    /// Eight bytes follow.
    Raw,
    /// In words from here.
    Unpacked,
    /// In words from the last such address.
    Plain,
    /// In bytes from the last such address.
    Text,
    /// So many frame descriptors follow, each a distance as for `Text` and a shape's offset.
    Frames,
    End,
}

#[derive(Default)]
pub(super) struct Packer {
    packed: Vec<u8>,
    /// Each is a 16-bit count of words, then those words.
    shapes: Vec<u8>,
    /// The bytes that it expands to.
    size: u32,
    last_plain: u32,
    last_text: u32,
}

impl Packer {
    pub(super) fn size(&self) -> u32 {
        self.size
    }

    pub(super) fn packed_size(&self) -> u32 {
        self.packed.len() as u32
    }

    fn number(&mut self, n: i64) {
        let bits = 65 - (n ^ n >> 63).leading_zeros();
        for group in (0..bits.div_ceil(7)).rev() {
            self.packed
                .push(((n >> (7 * group)) as u8) << 1 | u8::from(group > 0));
        }
    }

    fn item(&mut self, kind: Kind, n: i64) {
        self.number(n << 3 | kind as i64);
    }

    fn text_distance(&mut self, offset: u32) -> i64 {
        i64::from(offset) - i64::from(std::mem::replace(&mut self.last_text, offset))
    }

    pub(super) fn word(&mut self, word: Word) {
        let is_short = |n: i64| n.unsigned_abs() < 1 << 48;
        let words_from = |from: u32, to: u32| (i64::from(to) - i64::from(from)) / 8;
        match word {
            Word::Literal(n) if is_short(n) => self.item(Kind::Literal, n),
            Word::Literal(n) if is_short(n.rotate_left(8)) => {
                self.item(Kind::Rotated, n.rotate_left(8))
            }
            Word::Literal(n) => {
                self.item(Kind::Raw, 0);
                self.packed.extend(n.to_le_bytes());
            }
            Word::Unpacked(offset) => self.item(Kind::Unpacked, words_from(self.size, offset)),
            Word::Plain(offset) => {
                self.item(Kind::Plain, words_from(self.last_plain, offset));
                self.last_plain = offset;
            }
            Word::Text(offset) => {
                let distance = self.text_distance(offset);
                self.item(Kind::Text, distance);
            }
        }
        self.size += 8;
    }

    /// Bytes, padded with zeros to a whole word.
    pub(super) fn bytes(&mut self, bytes: &[u8]) {
        for chunk in bytes.chunks(8) {
            let mut word = [0; 8];
            word[..chunk.len()].copy_from_slice(chunk);
            self.word(Word::Literal(i64::from_le_bytes(word)));
        }
    }

    /// Frame descriptors: each a return address and what follows it.
    pub(super) fn frames(&mut self, frames: &[(u32, &[u8])]) {
        if frames.is_empty() {
            return;
        }
        self.item(Kind::Frames, frames.len() as i64);
        let mut offsets: HashMap<&[u8], usize> = HashMap::new();
        for &(address, shape) in frames {
            let words = shape.len().div_ceil(8);
            let offset = *offsets.entry(shape).or_insert_with(|| {
                let offset = self.shapes.len();
                self.shapes.extend((words as u16).to_le_bytes());
                self.shapes.extend_from_slice(shape);
                offset
            });
            let distance = self.text_distance(address);
            self.number(distance);
            self.number(offset as i64);
            self.size += 8 + 8 * words as u32;
        }
    }

    /// The packed bytes, and where among them the shapes start.
    pub(super) fn finish(mut self) -> (Vec<u8>, u32) {
        self.item(Kind::End, 0);
        let shapes = self.packed.len() as u32;
        // A shape is copied in whole words, whose last bytes the runtime ignores.
        self.packed.extend(self.shapes.into_iter().chain([0; 8]));
        (self.packed, shapes)
    }
}

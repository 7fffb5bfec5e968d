//! The rows that travel together.

use std::io::Write;
use std::slice::ChunksExact;

use timely::Accountable;
use timely::bytes::arc::Bytes;
use timely::dataflow::channels::ContainerBytes;

use super::Round;
use crate::plan::Scan;
use crate::values::{Symbols, Word};

#[derive(Clone, Default)]
pub(crate) struct Chunk {
    pub(crate) round: Round,
    /// Which of a stratum's relations the rows are for.
    pub(super) tag: u32,
    pub(super) width: usize,
    pub(crate) words: Vec<Word>,
    /// On the way to another process: the place of each symbol that rules made. Its word is then the length of its text.
    pub(super) made: Vec<u32>,
    pub(super) texts: Vec<u8>,
}

impl Chunk {
    /// About how many make a full one.
    pub(super) const WORDS: usize = 1 << 14;

    pub(super) fn new(width: usize, words: Vec<Word>) -> Self {
        Self {
            width,
            words,
            ..Self::default()
        }
    }

    pub(super) fn with_words(&self, words: Vec<Word>) -> Self {
        Self {
            round: self.round,
            tag: self.tag,
            ..Self::new(self.width, words)
        }
    }

    pub(crate) fn rows(&self) -> ChunksExact<'_, Word> {
        self.words.chunks_exact(self.width.max(1))
    }

    pub(super) fn select(&self, scan: &Scan) -> Self {
        let width = scan.columns.len().max(1);
        let mut words = Vec::with_capacity(if scan.constants.is_empty() {
            self.rows().len() * width
        } else {
            0
        });
        for row in self.rows() {
            if scan.constants.iter().all(|&(at, word)| row[at] == word)
                && scan.repeats.iter().all(|&(a, b)| row[a] == row[b])
            {
                words.extend(scan.columns.iter().map(|&it| row[it]));
                words.extend(scan.columns.is_empty().then_some(0));
            }
        }
        Self {
            round: self.round,
            ..Self::new(width, words)
        }
    }

    pub(super) fn spell(&mut self, columns: &[usize], symbols: &Symbols) {
        for start in (0..self.words.len()).step_by(self.width) {
            for place in columns.iter().map(|it| start + it) {
                if symbols.is_made(self.words[place]) {
                    let text = symbols.text(self.words[place]);
                    self.made.push(place as u32);
                    self.words[place] = text.len() as Word;
                    self.texts.extend(text.as_bytes());
                }
            }
        }
    }

    /// What has arrived, in this process's words.
    pub(super) fn take(&mut self, symbols: &Symbols) -> Self {
        let mut texts = &self.texts[..];
        for &place in &self.made {
            let (text, rest) = texts.split_at(self.words[place as usize] as usize);
            (self.words[place as usize], texts) =
                (symbols.intern(&String::from_utf8_lossy(text)), rest);
        }
        let words = std::mem::take(&mut self.words);
        let taken = self.with_words(words);
        *self = Self::default();
        taken
    }

    fn header(&self) -> [Word; 6] {
        let [width, words, made, texts] = [
            self.width,
            self.words.len(),
            self.made.len(),
            self.texts.len(),
        ]
        .map(|it| it as Word);
        [self.round, self.tag, width, words, made, texts]
    }
}

impl Accountable for Chunk {
    fn record_count(&self) -> i64 {
        self.rows().len() as i64
    }
}

impl ContainerBytes for Chunk {
    fn from_bytes(bytes: Bytes) -> Self {
        let mut words = bytes
            .as_chunks()
            .0
            .iter()
            .map(|&it| Word::from_le_bytes(it));
        let [round, tag, width, count, made, texts] =
            std::array::from_fn(|_| words.next().unwrap_or(0));
        let start = (6 + count as usize + made as usize) * size_of::<Word>();
        Self {
            round,
            tag,
            width: width as usize,
            words: words.by_ref().take(count as usize).collect(),
            made: words.take(made as usize).collect(),
            texts: bytes[start..][..texts as usize].into(),
        }
    }

    fn length_in_bytes(&self) -> usize {
        ((6 + self.words.len() + self.made.len()) * size_of::<Word>() + self.texts.len())
            .next_multiple_of(8)
    }

    fn into_bytes<W: Write>(&self, writer: &mut W) {
        let header = self.header();
        let mut bytes: Vec<_> = header
            .iter()
            .chain(&self.words)
            .chain(&self.made)
            .flat_map(|it| it.to_le_bytes())
            .collect();
        bytes.extend(&self.texts);
        bytes.resize(self.length_in_bytes(), 0);
        writer
            .write_all(&bytes)
            .expect("it has the room that was asked for");
    }
}
